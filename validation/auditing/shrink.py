"""From many failures to one small one that fails in the same way."""

import re
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sparseda.core.data import Array
from sparseda.validation import certificates
from sparseda.validation.auditing.counterexample import Counterexample
from sparseda.validation.auditing.judge import Candidate, Judge, Outcome
from sparseda.validation.strategies import FAMILIES, Case, sound

_MAX_CALLS = 400

Failure = tuple[Case, Outcome]


def smallest(
    judge: Judge, candidate: Candidate, case: Case, outcome: Outcome, seconds: float
) -> Counterexample:
    """Shrink a failure that has its diagnosis, for about `seconds` at most."""
    deadline = time.monotonic() + seconds
    if outcome.kind == "hung":  # each try would cost the whole time limit
        return Counterexample(judge, case, outcome)
    if not judge(candidate, case).failed:
        note = "\nThe same input passed when tried again: the solver is random, or keeps state between calls."
        return Counterexample(judge, case, replace(outcome, message=outcome.message + note))

    cause, traits, least_gap = _cause(outcome), _traits(judge, case), min(outcome.gap / 10, 1e-4)
    calls, improved = 0, True
    while improved:
        improved = False
        for simpler in _proposals(judge, case):
            if calls >= _MAX_CALLS or time.monotonic() > deadline:
                break
            if _traits(judge, simpler) <= traits:
                calls += 1
                found = judge(candidate, simpler)
                if not found.failed or found.gap < least_gap:
                    continue
                if _cause(found := judge.explain(simpler, found, candidate)) == cause:
                    case, outcome, improved = simpler, found, True
                    break
    return Counterexample(judge, case, outcome)


def plainest(failures: list[Failure]) -> list[Failure]:
    """The few failures that are best worth a diagnosis.

    An answer with one feature is optimal at some other λ whatever the bug, so only the richest vote.
    """

    def rank(outcome: Outcome) -> tuple[bool, int]:
        selected = np.atleast_2d(outcome.answer.get("coef", [])).any(axis=0).sum()
        return outcome.certificate is not None, min(selected, 3)

    best = max((rank(outcome) for _, outcome in failures), default=None)
    voters = [(case, outcome) for case, outcome in failures if rank(outcome) == best]
    # The plainest families come first in the table, and theirs are the easiest cases to read.
    voters.sort(key=lambda voter: (max(voter[0].X.size, 300), list(FAMILIES).index(voter[0].family)))
    return voters[:9]


def telling(votes: list[Failure]) -> Failure:
    """A failure with the commonest cause, and with a known one if a third of them have that."""
    known = [vote for vote in votes if vote[1].explained]
    votes = known if 3 * len(known) >= len(votes) else votes
    commonest = Counter(_cause(outcome) for _, outcome in votes).most_common(1)[0][0]
    return next(vote for vote in votes if _cause(vote[1]) == commonest)


def _cause(outcome: Outcome) -> str:
    """The kind of failure and the words of its diagnosis or error, without the numbers."""
    text = outcome.message.split("\n")[0] if outcome.certificate is None else outcome.certificate.diagnosis
    text = re.sub(r"nearly | \(gap .*?\)", "", text or "")
    return re.sub(r"-?\d[\d.,]*(e[-+]?\d+)?", "#", f"{outcome.kind}: {text}")


def _traits(judge: Judge, case: Case) -> set[str]:
    """Shrinking adds none of these, or it could drift to another fault, or to input that was left out."""
    X, y, top = case.X, case.y, _top(judge, case)
    groups = [X[y == k] for k in range(y.max() + 1)]
    varies = np.ptp(X, axis=0) > 0
    spreads = np.sort(np.ptp([group.mean(axis=0) for group in groups], axis=0))
    found = {
        "constant": not varies.all(),
        "separator": (varies & ~np.any([np.ptp(group, axis=0) for group in groups], axis=0)).any(),
        "ties": len(spreads) > 1 and np.isclose(spreads[-1], spreads[-2], rtol=1e-9, atol=0),
        "small_lam": case.lams.min() < 0.01 * top,
        "smaller_lam": case.lams.min() < 1e-4 * top,
        "large_lam": case.lams.max() >= top,
        "repeated_lams": len(set(case.lams)) < len(case.lams),
        "one_feature": X.shape[1] == 1,
        "wide": X.shape[1] > len(X),
        "tiny_class": min(map(len, groups)) == 1,
        "unequal": len(set(map(len, groups))) > 1,
    }
    return {trait for trait, present in found.items() if present}


def _top(judge: Judge, case: Case) -> float:
    return certificates.lambda_max(judge.row, judge.seen(case).X, case.y, rough=True, **judge.problem)


def _proposals(judge: Judge, case: Case) -> Iterator[Case]:
    """Simpler cases that still have a solution, the boldest first."""
    top = _top(judge, case)
    for simpler in _simplifications(case):
        if sound(judge.row, judge.seen(simpler), **judge.problem):
            yield simpler
            # With less data λ_max moves, and the fault may need λ to keep its place on the path.
            if simpler.X.size < case.X.size and top > 0 and 0 < (ratio := _top(judge, simpler) / top) != 1:
                moved = replace(simpler, lam=case.lam * ratio)
                if sound(judge.row, judge.seen(moved), **judge.problem):
                    yield moved


def _simplifications(case: Case) -> Iterator[Case]:
    X, y = case.X, case.y
    for keep in _subsets(len(case.lams)):
        yield replace(case, lam=case.lams[keep])
    for keep in _subsets(X.shape[1]):
        yield replace(case, X=X[:, keep])
    if (np.diff(y) < 0).any():
        order = np.argsort(y, kind="stable")
        yield replace(case, X=X[order], y=y[order])
    places = np.array([np.sum(y[:i] == y[i]) for i in range(len(y))])  # each row's place in its class
    by_place = (keep[places] for keep in _subsets(places.max() + 1))
    for keep in (*(y != k for k in range(y.max() + 1)), *by_place, *_subsets(len(y))):
        yield replace(case, X=X[keep], y=np.unique(y[keep], return_inverse=True)[1])
    spreads = np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), np.abs(X[0]) + (X[0] == 0))
    for digits in range(4):
        if np.array_equal(short := _rounded(X, spreads, digits), X):
            break
        yield replace(case, X=short)
    for digits in range(3):
        if np.array_equal(short := _rounded(case.lams, case.lams + (case.lams == 0), digits), case.lams):
            break
        yield replace(case, lam=short if np.ndim(case.lam) else float(short[0]))


def _subsets(size: int) -> Iterator[Array]:
    """Masks that each leave out one run: halves first, then shorter runs, down to a 32nd."""
    for pieces in sorted({min(size, pieces) for pieces in (2, 4, 8, 16, 32)} - {1}):
        piece = np.arange(size) * pieces // size
        yield from (piece != i for i in reversed(range(pieces)))


def _rounded(values: Array, magnitudes: Array, digits: int) -> Array:
    """Values rounded to `digits` places after the leading digit of their magnitudes."""
    places = digits - np.floor(np.log10(magnitudes))
    up, down = 10 ** np.maximum(places, 0), 10 ** np.maximum(-places, 0)
    return np.round(values * up / down) * down / up + 0.0
