"""Judge a whole solver: search for an input on which it fails, and make that input small."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from sparseda.core.options import count, nonnegative
from sparseda.validation import strategies
from sparseda.validation.auditing.counterexample import Counterexample
from sparseda.validation.auditing.invariance import variant
from sparseda.validation.auditing.judge import Candidate, Judge, Outcome
from sparseda.validation.auditing.report import Report, Tally
from sparseda.validation.auditing.shrink import smallest
from sparseda.validation.strategies import Case, Name

__all__ = ["Counterexample", "Report", "audit", "audit_path"]

_BATCH = 20  # cases of one family that are held at a time
_CLOSE = 1e-3  # a gap above this share of the tolerance earns its family a second round


def audit(
    name: Name,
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
    name: Name,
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
    keys = strategies.applicable(judge.row, families, path=path)
    seed, cases, patience = count(seed, "seed", 0), count(cases, "cases"), nonnegative(patience, "patience")
    report = Report(judge, path, seed, {key: Tally() for key in keys})
    failures: list[tuple[Case, Outcome]] = []
    deadline = np.inf

    def attempt(case: Case, drawn: bool = False) -> Outcome:
        nonlocal deadline
        outcome = judge(candidate, case)
        report.record(case, outcome, drawn)
        if outcome.failed:
            deadline = min(deadline, time.monotonic() + 0.6 * patience)
            if len(failures) < 500:
                failures.append((case, outcome))
        if progress:
            progress(report)
        return outcome

    series = {key: strategies.series(judge.row, key, seed, path, **judge.problem) for key in keys}
    for number, case in _cheapest_first(list(series.values()), cases):
        if time.monotonic() > deadline:
            report.complete = False
            break
        if {"hung", "crashed"} & set(report.families[case.family].failures):
            continue
        if attempt(case, drawn=True).kind == "passed" and number % 2:
            change, changed = variant(judge.row, case, number // 2)
            if strategies.sound(judge.row, changed):
                report.changes[change] += attempt(changed).failed

    # A solver that is only just inexact shows it on few inputs.
    gaps = {key: tally.worst_gap for key, tally in report.families.items()}
    closest = sorted((key for key in keys if gaps[key] > _CLOSE * judge.tol), key=lambda key: -gaps[key])
    if not failures:
        for _, case in _cheapest_first([series[key] for key in closest[:5]], cases):
            if attempt(case).failed:
                break

    if failures:
        report.counterexample = smallest(judge, candidate, failures, 0.4 * patience)
    return report


def _cheapest_first(series: list[Iterator[Case]], cases: int) -> Iterator[tuple[int, Case]]:
    """The next `cases` of each series, numbered, in an order that shows a slow solver's faults early."""
    for start in range(0, cases, _BATCH):
        batch = [(i, next(each)) for each in series for i in range(start, min(start + _BATCH, cases))]
        yield from sorted(batch, key=lambda item: item[1].X.size * len(item[1].lams))
