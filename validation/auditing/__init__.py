"""Judge a whole solver: search for an input on which it fails, and make that input small."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import takewhile
from numbers import Integral
from typing import Any

import numpy as np

from sparseda.core.data import Data, checked
from sparseda.core.errors import InputError
from sparseda.core.formulations import Formulation
from sparseda.core.options import count, nonnegative
from sparseda.validation import strategies
from sparseda.validation.auditing import tightening
from sparseda.validation.auditing.conclusion import conclude
from sparseda.validation.auditing.counterexample import Counterexample
from sparseda.validation.auditing.judge import Candidate, Judge, Outcome
from sparseda.validation.auditing.report import Report, Tally
from sparseda.validation.auditing.workers import Attempt, trials
from sparseda.validation.strategies import Case, Name
from sparseda.validation.strategies.families import OWN

__all__ = ["Counterexample", "Report", "audit", "audit_path"]

# The default cases of each family and seconds of patience, for a solver and for a path.
_USUAL, _COSTLY = [(20, 8.0), (10, 8.0)], [(10, 30.0), (3, 30.0)]
_BATCH = 20  # cases of one family that are held at a time
_CLOSE = 1e-3  # a gap above this share of the tolerance earns its family a second round


def audit(
    name: Name,
    solve: Candidate,
    *,
    seed: int = 0,
    families: Iterable[str] | None = None,
    data: Iterable[tuple[Any, Any]] = (),
    cases: int | None = None,
    tol: float = 1e-8,
    convention: str | None = None,
    tolerance: str | None = None,
    patience: float | None = None,
    n_jobs: int | None = None,
    progress: Callable[[Report], None] | None = None,
    **options: Any,
) -> Report:
    """Certify `solve(X, y, lam)` on `cases` inputs of each family, and on variants of them.

    `solve` declines an input by raising `NotImplementedError`. It is passed those of the formulation's
    `options` that it takes. After a failure it is called again with a tighter `tol`, if it takes one, or
    with the parameter that `tolerance` names. Once it is worse than inexact, the audit spends `patience`
    more seconds on it at most, apart from a case in progress. `progress` is called with the unfinished
    report after each case.

    Each (X, y) in `data` gets `cases` values of λ, in the family "own_data". `n_jobs` is joblib's: by default
    all runs in this process, unless a `parallel_config` says otherwise.
    """
    judge = Judge(name, tol, convention, options, tolerance)
    return _run(judge, solve, False, seed, families, data, cases, patience, n_jobs, progress)


def audit_path(
    name: Name,
    path: Candidate,
    *,
    seed: int = 0,
    families: Iterable[str] | None = None,
    data: Iterable[tuple[Any, Any]] = (),
    cases: int | None = None,
    tol: float = 1e-8,
    convention: str | None = None,
    tolerance: str | None = None,
    patience: float | None = None,
    n_jobs: int | None = None,
    progress: Callable[[Report], None] | None = None,
    **options: Any,
) -> Report:
    """As `audit`, for `path(X, y, lams)`, which returns one answer per λ in the order given."""
    judge = Judge(name, tol, convention, options, tolerance)
    return _run(judge, path, True, seed, families, data, cases, patience, n_jobs, progress)


def _run(
    judge: Judge, candidate: Candidate, path: bool, seed: int, families: Iterable[str] | None,
    data: Iterable[tuple[Any, Any]], cases: int | None, patience: float | None, n_jobs: int | None,
    progress: Callable[[Report], None] | None,
) -> Report:  # fmt: skip
    row, own = judge.row, _own(judge.row, data)
    keys = strategies.applicable(row, families, path=path, own=bool(own), **judge.problem)
    usual_cases, usual_patience = _COSTLY[path] if row.costly else _USUAL[path]
    seed, cases = count(seed, "seed", 0), count(usual_cases if cases is None else cases, "cases")
    patience = nonnegative(usual_patience if patience is None else patience, "patience")
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or not n_jobs):
        raise InputError(f"n_jobs must be a number of workers, or -1 for one on each core, not {n_jobs!r}")
    tightening.settings(candidate, judge.tolerance)  # refuses a name that the candidate lacks
    report = Report(judge, path, seed, {key: Tally() for key in keys})
    failures: list[tuple[Case, Outcome]] = []
    deadline = np.inf

    def record(attempt: Attempt, drawn: bool) -> None:
        nonlocal deadline
        case, outcome, change = attempt
        report.record(case, outcome, drawn and not change)
        if outcome.gross:
            deadline = min(deadline, time.monotonic() + 0.6 * patience)
        if outcome.failed and report.families[case.family].failures[outcome.kind] <= 60:
            failures.append((case, outcome))
        if progress:
            progress(report)

    def abandoned(case: Case) -> bool:
        return bool({"hung", "crashed"} & set(report.families[case.family].failures))

    def first_round() -> Iterator[tuple[int, Case]]:
        for number, draft in _cheapest_first(series, keys, cases, len(own)):
            if time.monotonic() > deadline:
                report.complete = False
                return
            if not abandoned(draft):
                yield number, draft

    # Workers run ahead of the report, so what is asked before a trial is asked again after it.
    series = {key: strategies.drafts(row, key, seed, path, own) for key in keys}
    for attempts in trials(judge, candidate, first_round(), n_jobs):
        for attempt in () if abandoned(attempts[0].case) else attempts:
            record(attempt, drawn=True)
            if attempt.change and not attempts[0].outcome.failed:
                report.changes[attempt.change] += attempt.outcome.failed

    # A solver that is only just inexact shows it on few inputs.
    gaps = {key: tally.worst_gap for key, tally in report.families.items()}
    closest = sorted((key for key in keys if gaps[key] > _CLOSE * judge.tol), key=lambda key: -gaps[key])
    if closest and deadline == np.inf:
        again = ((0, draft) for _, draft in _cheapest_first(series, closest[:5], cases, len(own)))
        for (attempt,) in trials(judge, candidate, takewhile(lambda _: deadline == np.inf, again), n_jobs):
            if deadline == np.inf:
                record(attempt, drawn=False)

    if failures:
        conclude(report, candidate, failures, 0.4 * patience)
    return report


def _own(row: Formulation, data: Iterable[tuple[Any, Any]]) -> list[Data]:
    pairs = list(data)
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise InputError("data must be a list of pairs, as in data=[(X, y)]")
    return [checked(X, y, row) for X, y in pairs]


def _cheapest_first(
    series: Mapping[str, Iterator[Case]], keys: list[str], cases: int, n_own: int
) -> Iterator[tuple[int, Case]]:
    """The next `cases` of some families, numbered, in an order that shows a slow solver's faults early."""
    sizes = {key: cases * n_own if key == OWN else cases for key in keys}
    for start in range(0, max(sizes.values()), _BATCH):
        batch = [
            (i, next(series[key])) for key in keys for i in range(start, min(start + _BATCH, sizes[key]))
        ]
        yield from sorted(batch, key=lambda item: item[1].X.size * len(item[1].lams))
