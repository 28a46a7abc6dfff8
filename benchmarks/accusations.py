"""Whether default audits call right solvers wrong, and how well they name mistakes that are new to them.

`PYTHONPATH=tests python -m benchmarks.accusations peers|honest|blind` prints the manual's figures.
"""

import time
from collections import Counter
from collections.abc import Callable
from functools import partial, wraps
from importlib import import_module

import click

from sparseda import validation
from sparseda.core.data import Array

PEERS = [("dsda", "glmnet"), ("dsda", "sklearn"), ("mgsda", "sklearn"), ("dsda", "celer"), ("dsda", "skglm")]

TIMEOUT = 300.0  # seconds. skglm can take a minute to run out of iterations.
MOST_COLUMNS = 500  # The honest solvers form a p × p matrix, and decline wider data.


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.option("--seeds", default=20, show_default=True)
@click.option("--skip", multiple=True, metavar="FAMILY", help="Leave out a family of input.")
@click.argument("only", nargs=-1)
def peers(seeds: int, skip: tuple[str, ...], only: tuple[str, ...]) -> None:
    """Audit each lasso package at its defaults."""
    for name, peer in PEERS:
        if only and peer not in only:
            continue
        command, convention = validation.peers.adapter(peer, name, timeout=TIMEOUT)
        families = [family for family in validation.strategies.applicable(name) if family not in skip]
        with command:
            audit = partial(
                validation.audit, name, command, families=families, convention=convention, patience=0
            )
            _print_findings(f"{peer} for {name.upper()}", audit, seeds)


@main.command()
@click.option("--seeds", default=1, show_default=True)
@click.option("--cases", default=5, show_default=True)
@click.option("--tol", default=1e-4, show_default=True, help="The solvers' own tolerance.")
@click.argument("only", nargs=-1)
def honest(seeds: int, cases: int, tol: float, only: tuple[str, ...]) -> None:
    """Audit the tests' own iterative solvers.

    They do not check that there is a solution, so they are spared the family that has none.
    """
    for key, solve in import_module("support.iterative_solvers").HONEST.items():
        if only and key not in only:
            continue
        name = key.split("_")[0]
        families = set(validation.strategies.applicable(name)) - {"no_solution"}
        candidate = partial(_declining_the_widest(solve), tol=tol)
        audit = partial(validation.audit, name, candidate, families=families, cases=cases, patience=0)
        _print_findings(key, audit, seeds)


def _declining_the_widest(solve: Callable[..., Array]) -> Callable[..., Array]:
    @wraps(solve)
    def declining(X: Array, y: Array, lam: float, **settings: float) -> Array:
        if X.shape[1] > MOST_COLUMNS:
            raise NotImplementedError("too many columns for a p × p matrix")
        return solve(X, y, lam, **settings)

    return declining


@main.command()
@click.option("--second", is_flag=True, help="Take the second set of mistakes.")
@click.argument("only", nargs=-1)
def blind(second: bool, only: tuple[str, ...]) -> None:
    """Print each planted mistake beside the causes that its audit gives."""
    mistakes = import_module("support.second_blind_mistakes" if second else "support.blind_mistakes").BLIND
    for key, (formulation, solve, truth) in mistakes.items():
        if only and key not in only:
            continue
        report = validation.audit(formulation, solve)
        print(f"{key}: {report.finding}\n  truth: {truth}")
        for cause in report.causes:
            print(
                f"  {cause.count} {cause.kind} in {', '.join(cause.families):.60}: {cause.summary}",
                flush=True,
            )


def _print_findings(title: str, audit: partial[validation.Report], seeds: int) -> None:
    start = time.perf_counter()
    findings: Counter[str] = Counter()
    for seed in range(seeds):
        report = audit(seed=seed)
        findings[report.finding] += 1
        if report.finding == "wrong":
            print(f"  seed {seed}: {report!r} {[cause.families for cause in report.causes]}", flush=True)
    print(f"{title}: {dict(findings)} ({time.perf_counter() - start:.0f} s)", flush=True)


if __name__ == "__main__":
    main()
