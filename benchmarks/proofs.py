"""How long proofs take, and how many of an audit's cases they cover.

`python -m benchmarks.proofs` prints the tables in docs/appendix/proofs.md. It needs SPARSEDA_TEST_DATA.
"""

import time
from collections import Counter
from itertools import islice

import click

from benchmarks.shapes import load
from sparseda import FORMULATIONS, validation
from sparseda.validation.strategies import FAMILIES, applicable, series

TIMED = [
    ("dsda", "prostate", (0.5, 0.1, 0.01, 1e-10)),
    ("dsda", "colon", (0.01,)),
    ("dsda", "1000x20000-weak", (0.5, 0.1, 0.03)),
    ("mgsda", "srbct", (0.5, 0.1, 0.01)),
    ("pam", "prostate", (0.5, 0.01)),
]


def times() -> None:
    """Each is the best of two, with the solver's hint on the clock."""
    print("| formulation | data | λ/λ_max | features | seconds |\n|---|---|---|---|---|")
    for name, shape, shares in TIMED:
        problem = load(shape)
        lambda_max = FORMULATIONS[name].witness("fast").lambda_max(problem.X, problem.y)
        for share in shares:
            seconds = []
            for _ in range(2):
                start = time.perf_counter()
                proof = validation.prove(name, problem.X, problem.y, share * lambda_max)
                seconds.append(time.perf_counter() - start)
            size = "not proved" if proof.support is None else f"{len(proof.support):,}"
            print(f"| {name.upper()} | {shape} | {share:g} | {size} | {min(seconds):.2g} |", flush=True)

    prostate = load("prostate")
    start = time.perf_counter()
    found = validation.knots("dsda", prostate.X, prostate.y, ratio=0.01)
    print(f"| DSDA's {len(found.lams)} knots | prostate | 1 to 0.01 | | {time.perf_counter() - start:.2g} |")


def coverage(cases_per_family: int) -> None:
    """The cases that have a minimiser. Those of SOS count only if they have two classes."""
    print("| formulation | cases | proved | of those, not unique | reasons for the rest |")
    print("|---" * 5 + "|")
    for name in [name for name, row in FORMULATIONS.items() if row.has_proof]:
        families = [family for family in applicable(name) if FAMILIES[family].solvable]
        cases = [case for family in families for case in islice(series(name, family, 0), cases_per_family)]
        cases = [case for case in cases if name != "sos" or case.y.max() == 1]
        proofs = [validation.prove(name, case.X, case.y, float(case.lam)) for case in cases]
        reasons = Counter(proof.reason for proof in proofs if not proof)
        n_not_unique = sum(proof.unique is False for proof in proofs)
        share = 1 - reasons.total() / len(cases)
        why = "; ".join(f"{reason} ({count})" for reason, count in reasons.items())
        print(f"| {name.upper()} | {len(cases)} | {share:.1%} | {n_not_unique} | {why} |", flush=True)


@click.command(help=__doc__)
@click.option("--cases", default=20, show_default=True, help="Cases per family; 0 leaves that table out.")
@click.option("--times/--no-times", "with_times", default=True, help="Whether to time the proofs.")
def main(cases: int, with_times: bool) -> None:
    if with_times:
        times()
    if cases:
        print()
        coverage(cases)


if __name__ == "__main__":
    main()
