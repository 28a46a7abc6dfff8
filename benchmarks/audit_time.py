"""The CPU time of the default audit of `fast`'s solvers. To time another checkout, put it in PYTHONPATH.

python benchmarks/audit_time.py [--statement] [--wrong] FORMULATION ...
"""

import time
from functools import partial
from typing import Any

import click

from sparseda import fast, reference, validation


def _doubled(solve: Any, X: Any, y: Any, lam: float) -> Any:
    return solve(X, y, 2 * lam)


@click.command(help=__doc__)
@click.argument("names", nargs=-1, required=True)
@click.option("--statement", is_flag=True, help="Pass the formulation in as a plain statement.")
@click.option("--wrong", is_flag=True, help="Double the solver's λ, so that the audit diagnoses and shrinks.")
def main(names: tuple[str, ...], statement: bool, wrong: bool) -> None:
    for name in names:
        solve = getattr(fast, name).solve
        validation.audit(name, solve, cases=2)  # loads the kernels
        start = time.process_time()
        report = validation.audit(
            getattr(reference, name).problem if statement else name,
            partial(_doubled, solve) if wrong else solve,
        )
        print(f"{name}: {time.process_time() - start:.1f} s, {report.counts}", flush=True)


if __name__ == "__main__":
    main()
