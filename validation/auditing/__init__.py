"""Judge a whole solver: search for an input on which it fails, and make that input small."""

import time
from collections.abc import Callable, Iterable
from contextlib import closing
from copy import deepcopy
from functools import lru_cache
from itertools import chain, cycle, groupby
from typing import Any

import numpy as np

from sparseda.core.options import count, nonnegative
from sparseda.validation import strategies
from sparseda.validation.auditing.counterexample import Counterexample
from sparseda.validation.auditing.invariance import VARIANTS
from sparseda.validation.auditing.judge import Candidate, Judge, Outcome
from sparseda.validation.auditing.report import Report, Tally
from sparseda.validation.auditing.search import search
from sparseda.validation.auditing.shrink import smallest
from sparseda.validation.strategies import Case

__all__ = ["Counterexample", "Report", "audit", "audit_path"]

_BATCH = 25  # cases of one family that are held at a time


def audit(
    name: str,
    solve: Candidate,
    *,
    seed: int = 0,
    families: Iterable[str] | None = None,
    cases: int = 20,
    tol: float = 1e-8,
    convention: str | None = None,
    patience: float = 8.0,
    progress: Callable[[Report], None] | None = None,
    **options: Any,
) -> Report:
    """Certify `solve(X, y, lam)` on `cases` inputs of each family, and on variants of them.

    `solve` declines an input by raising `NotImplementedError`. It is passed those of the formulation's
    `options` that it takes. Once it has failed, the audit spends `patience` more seconds on it at most,
    apart from a call in progress. `progress` is called with the unfinished report after each case.
    """
    judge = Judge(name, tol, convention, options)
    return _run(judge, solve, False, seed, families, cases, patience, progress)


def audit_path(
    name: str,
    path: Candidate,
    *,
    seed: int = 0,
    families: Iterable[str] | None = None,
    cases: int = 10,
    tol: float = 1e-8,
    convention: str | None = None,
    patience: float = 8.0,
    progress: Callable[[Report], None] | None = None,
    **options: Any,
) -> Report:
    """As `audit`, for `path(X, y, lams)`, which returns one answer per λ in the order given."""
    judge = Judge(name, tol, convention, options)
    return _run(judge, path, True, seed, families, cases, patience, progress)


def _run(
    judge: Judge, candidate: Candidate, path: bool, seed: int, families: Iterable[str] | None,
    cases: int, patience: float, progress: Callable[[Report], None] | None,
) -> Report:  # fmt: skip
    keys = strategies.applicable(judge.name, families, path=path)
    seed, cases, patience = count(seed, "seed", 0), count(cases, "cases"), nonnegative(patience, "patience")
    report = Report(judge, path, seed, {key: Tally() for key in keys})
    failures: list[tuple[Case, Outcome]] = []
    deadline = np.inf

    def attempt(case: Case) -> Outcome:
        nonlocal deadline
        outcome = judge(candidate, case)
        report.record(case, outcome)
        if outcome.failed:
            deadline = min(deadline, time.monotonic() + 0.6 * patience)
            if len(failures) < 500:
                failures.append((deepcopy(case), outcome))
        if progress:
            progress(report)
        return outcome

    problem = (judge.name, path, tuple(keys), tuple(judge.problem.items()))
    batches = (_batch(*problem, seed, start, min(_BATCH, cases - start)) for start in range(0, cases, _BATCH))
    variants = cycle(VARIANTS.items())
    for i, case in enumerate(chain.from_iterable(batches)):
        if time.monotonic() > deadline:
            report.complete = False
            break
        if {"hung", "crashed"} & set(report.families[case.family].failures):
            continue
        if attempt(case).kind == "passed" and i % 2:
            change, transform = next(variants)
            if strategies.sound(judge.name, variant := transform(judge.name, case)):
                report.changes[change] += attempt(variant).failed

    # A solver that is only just inexact shows it on few inputs, so hypothesis now climbs toward them.
    if not failures and (answered := [key for key in keys if report.families[key].worst_gap > 0]):
        mixed = (strategies.paths if path else strategies.problems)(judge.name, answered, **judge.problem)
        with closing(search({"steered": mixed}, cases * min(5, len(answered)), seed, steer=True)) as steps:
            for case, score in steps:
                if (outcome := attempt(case)).failed:
                    break
                score(np.log10(max(outcome.gap, 1e-20)))

    if failures:
        report.counterexample = smallest(judge, candidate, failures, 0.4 * patience)
    return report


@lru_cache(maxsize=1)  # drawing costs more than a fast solver does, and a test suite audits several in a row
def _batch(
    name: str, path: bool, keys: tuple[str, ...], options: Any, seed: int, start: int, size: int
) -> list[Case]:
    """Cases of every family, the cheapest first, so that a slow solver's faults show early."""
    draw = strategies.paths if path else strategies.problems
    each = {key: draw(name, [key], **dict(options)) for key in keys}
    # Hypothesis always begins with its simplest case, which the first batch is enough to cover.
    skip = 1 if start else 0
    drawn = groupby((case for case, _ in search(each, skip + size, (seed, start))), lambda case: case.family)
    batch = [case for _, family in drawn for case in list(family)[skip:]]
    return sorted(batch, key=lambda case: case.X.size * len(case.lams))
