"""Audit solvers that are right, at length. Each failure is a fault in a solver or in the oracle.

python benchmarks/false_alarms.py [--cases 50] [--seed 0] [--out FOLDER] [FORMULATION ...]
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import numpy as np

from sparseda import validation
from sparseda.core.errors import InputError
from sparseda.core.formulations import FORMULATIONS

LARGE = {"large_p", "large_support", "many_classes"}  # left out for `reference`, which can take minutes there


def other_options(name: str) -> Iterator[dict[str, Any]]:
    """Each option that has a flag, away from its default, and at 0 if it may be."""
    for key, option in FORMULATIONS[name].options.items():
        values: Any = {float: (0.0, 0.5), int: (3,), list: (), None: ()}.get(option.flag, option.flag)  # type: ignore[arg-type]
        for value in values:
            with suppress(InputError):
                option.check(value, 2, 1)
                if value != option.default:
                    yield {key: value}


def disguised(name: str) -> Callable[..., Any]:
    """`fast` with harmless changes: other orders, dust for zeros, a bare list, SOS's sign."""

    def solve(X: Any, y: Any, lam: float) -> Any:
        rng = np.random.default_rng(X.shape)
        rows, columns = rng.permutation(len(X)), rng.permutation(X.shape[1])
        solution = FORMULATIONS[name].witness("fast").solve(X[rows][:, columns], y[rows], lam)
        coef = solution.coef[..., np.argsort(columns)]
        coef += 1e-15 * np.abs(coef).max() * rng.uniform(-1, 1, coef.shape)
        return (coef if solution.objectives is None else -coef).tolist()

    return solve


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(FORMULATIONS)))
@click.option("--cases", default=50, show_default=True, help="Cases per family for `fast`; others get fewer.")
@click.option("--seed", default=0, show_default=True)
@click.option("--only", help="Run only the groups whose name contains this, such as reference.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Save counterexamples here.")
def main(names: tuple[str, ...], cases: int, seed: int, only: str | None, out: Path | None) -> None:
    totals: dict[str, Counter[str]] = {}
    for name in names or FORMULATIONS:
        ours, literal = (FORMULATIONS[name].witness(kind) for kind in ("fast", "reference"))
        small = set(validation.strategies.FAMILIES) - LARGE
        runs: list[tuple[str, Any, Any, int, dict[str, Any]]] = [
            ("fast", validation.audit, ours.solve, cases, {}),
            ("fast paths", validation.audit_path, ours.path, cases // 5, {}),
            ("fast, disguised", validation.audit, disguised(name), cases // 3, {}),
            *(("fast, options", validation.audit, ours.solve, cases // 5, o) for o in other_options(name)),
            ("reference", validation.audit, literal.solve, cases // 10, {"families": small}),
        ]
        for i, (group, audit, solver, size, settings) in enumerate(runs):
            if only and only not in group:
                continue
            report = audit(name, solver, seed=100 * seed + i, cases=max(size, 2), patience=600, **settings)
            totals.setdefault(group, Counter()).update(report.counts)
            print(f"{group:<16}{report!r}", flush=True)
            if report.counterexample:
                print("  in", {key: tally.failures for key, tally in report.families.items() if tally.failed})
                print(report.counterexample, flush=True)
                if out:
                    out.mkdir(parents=True, exist_ok=True)
                    report.counterexample.save(out / f"{name}-{report.seed}.json")
    totals["all"] = sum(totals.values(), Counter())
    for group, counts in totals.items():
        print(f"{group:<16}{counts.total():>7,} cases: {dict(counts)}")
    sys.exit(1 if totals["all"]["failed"] else 0)


if __name__ == "__main__":
    main()
