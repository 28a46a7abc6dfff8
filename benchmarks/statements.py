"""Pass each convex formulation in as a plain statement, and compare its verdicts with its own certificate's.

python benchmarks/statements.py [--answers 2000] [--seed 0] [--verbose] [FORMULATION ...]
"""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice
from types import SimpleNamespace
from typing import Any

import click
import numpy as np

from sparseda import validation
from sparseda.core.formulations import FORMULATIONS, Formulation
from sparseda.validation import strategies
from sparseda.validation.strategies.drafts import seeded_drafts
from sparseda.validation.strategies.placement import make_well_posed, place_lam

KINDS = SAME, GRADE, LENIENT, STRICT, OPEN = (
    "same verdict",
    "both fail: inexact or wrong",
    "only the statement passes",
    "only the certificate passes",
    "inconclusive",
)


def convex() -> list[str]:
    """The formulations that have one cvxpy problem."""
    rows = FORMULATIONS.values()
    return [row.name for row in rows if row.convex and hasattr(row.witness("reference"), "problem")]


def answers(row: Formulation, case: strategies.Case, rng: np.random.Generator) -> dict[str, Any]:
    """Three right answers and seven perturbed ones. A perturbed one may be right too, as where all is 0."""
    solve = row.witness("fast").solve
    coef = solve(case.X, case.y, case.lam).coef
    columns = rng.permutation(coef.shape[-1])
    return {
        "fast's": coef,
        "from shuffled columns": solve(case.X[:, columns], case.y, case.lam).coef[..., np.argsort(columns)],
        "rounded to 13 digits": coef * (1 + 1e-13 * rng.uniform(-1, 1, coef.shape)),
        "at 2λ": solve(case.X, case.y, 2 * case.lam).coef,
        "times 1.5": 1.5 * coef,
        "negated": -coef,
        "without its largest entry": np.where(np.abs(coef) == np.abs(coef).max(), 0, coef),
        "zero": 0 * coef,
        "with noise as large as itself": coef + np.abs(coef).max() * rng.standard_normal(coef.shape),
        "with each entry off by about 3%": coef * (1 + 0.03 * rng.standard_normal(coef.shape)),
    }


def compared(name: str, seed: int) -> Iterator[tuple[str, str]]:
    """How each answer's two verdicts compare, and a line about it. The families take turns, without end."""
    row, rng = FORMULATIONS[name], np.random.default_rng(seed)
    statement = validation.Statement(row.witness("reference").problem)
    keys = [key for key in strategies.applicable(row) if strategies.FAMILIES[key].solvable]
    # The sizes are those of a statement's audit, but λ is placed by our own certificate, with no solver.
    for drafts in cycle([seeded_drafts(replace(row, costly=True), key, seed, False) for key in keys]):
        case = place_lam(row, make_well_posed(row, next(drafts), {}), {}).case
        # A statement fixes any class scores, so the certificate is held to the same ones.
        scores = row.witness("fast").solve(case.X, case.y, case.lam).theta
        for label, coef in answers(row, case, rng).items():
            answer = SimpleNamespace(coef=coef, theta=scores)
            own, stated = (
                validation.certify(judge, case.X, case.y, case.lam, answer, diagnose=False)
                for judge in (row, statement)
            )
            if "inconclusive" in (own.verdict, stated.verdict):
                kind = OPEN
            elif own.ok != stated.ok:
                kind = LENIENT if stated.ok else STRICT
            else:
                kind = SAME if own.verdict == stated.verdict else GRADE
            yield kind, f"{case.family} {case.X.shape}, {label}: {own!r}, {stated!r}"


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(convex()))
@click.option("--answers", "number", default=2000, show_default=True, help="Ten share each problem.")
@click.option("--seed", default=0, show_default=True)
@click.option("--verbose", is_flag=True, help="List those that one judge passes alone, or cannot settle.")
def main(names: tuple[str, ...], number: int, seed: int, verbose: bool) -> None:
    print("| |", " | ".join(KINDS), "| CPU seconds |")
    for name in names or convex():
        start, found = time.process_time(), Counter[str]()
        for kind, about in islice(compared(name, seed), number):
            found[kind] += 1
            if verbose and kind not in (SAME, GRADE):
                print(f"  {kind}: {about}")
        counts = " | ".join(f"{found[kind]:,}" for kind in KINDS)
        print(f"| {name.upper()} | {counts} | {time.process_time() - start:.0f} |", flush=True)


if __name__ == "__main__":
    main()
