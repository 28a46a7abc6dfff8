"""Make a failing case small and easy to read, while it keeps failing for the same reason.

The method is greedy delta debugging. Simpler cases are proposed, the boldest first: fewer values of λ, fewer
columns, fewer rows, and fewer digits. The first that still fails in the same way replaces the case, and the
proposals start again. That ends when none fails so, or the time or the allowance of calls runs out.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from sparseda.core.data import Array
from sparseda.validation.auditing.groups import cause_of
from sparseda.validation.auditing.invariance import sorted_by_class
from sparseda.validation.auditing.judge import Candidate, Judge
from sparseda.validation.auditing.outcome import Failure, Outcome
from sparseda.validation.strategies import Case
from sparseda.validation.strategies.drafts import is_informative
from sparseda.validation.strategies.placement import is_fair
from sparseda.validation.strategies.traits import class_means

_MAX_CALLS = 400  # This ends the work on a quick solver at the same point on every machine.

# A simpler case must keep this share of the gap, or a gap of this size, lest it fail only by rounding.
_KEPT_SHARE_OF_GAP = 0.1
_CLEAR_GAP = 1e-4

_PIECES = (2, 4, 8, 16, 32)  # A proposal leaves out one of this many runs of columns, rows or λ.
_MOST_DIGITS_OF_X = 4  # With more significant digits than these, rounding makes nothing easier to read.
_MOST_DIGITS_OF_LAM = 3

# Gives the outcome of a failing case its diagnosis.
Diagnose = Callable[[Case, Outcome], Outcome]


def shrink(
    judge: Judge, candidate: Candidate, failure: Failure, diagnose: Diagnose, seconds: float
) -> Failure:
    """The simplest failure found in about `seconds` to which `diagnose` gives the same cause."""
    deadline = time.monotonic() + seconds
    if failure.outcome.kind == "hung":  # Each try would cost the whole time limit.
        return failure
    if not judge.run(candidate, failure.case).failed:
        note = "The same input passed when tried again: the solver is random, or keeps state between calls."
        return Failure(failure.case, replace(failure.outcome, message=f"{failure.outcome.message}\n{note}"))

    shrinker = _Shrinker(judge, candidate, failure, diagnose, deadline)
    while True:
        simpler = shrinker.simpler_failure(failure.case)
        if simpler is None:
            return failure
        failure = simpler


class _Shrinker:
    """Holds each proposal to the `original` failure, and counts the solver's calls."""

    def __init__(
        self,
        judge: Judge,
        candidate: Candidate,
        original: Failure,
        diagnose: Diagnose,
        deadline: float,
    ) -> None:
        self.judge = judge
        self.candidate = candidate
        self.diagnose = diagnose
        self.deadline = deadline
        self.needs_features = original.outcome.has_features  # An empty answer would show less.
        self.cause = cause_of(original.outcome)
        self.allowed_traits = _special_traits(judge, original.case)
        self.least_gap = min(_KEPT_SHARE_OF_GAP * original.outcome.gap, _CLEAR_GAP)
        self.n_calls = 0

    def simpler_failure(self, case: Case) -> Failure | None:
        """The first proposal that fails as the original did, if one is found in time."""
        for proposal in _proposals(self.judge, case):
            if self.n_calls >= _MAX_CALLS or time.monotonic() > self.deadline:
                return None
            if not _special_traits(self.judge, proposal).issubset(self.allowed_traits):
                continue
            self.n_calls += 1
            outcome = self.judge.run(self.candidate, proposal)
            if not outcome.failed or outcome.gap < self.least_gap:
                continue
            if self.needs_features and not outcome.has_features:
                continue
            outcome = self.diagnose(proposal, outcome)
            if cause_of(outcome) == self.cause:
                return Failure(proposal, outcome)
        return None


def _special_traits(judge: Judge, case: Case) -> set[str]:
    """The traits of special families of input that this case has.

    Shrinking adds none, or it could drift to another fault, or to input that the audit was to leave out.
    """
    n_rows, n_columns = case.X.shape
    class_sizes = np.bincount(case.y)
    lambda_max = judge.lambda_max(case)
    varies = np.ptp(case.X, axis=0) > 0
    varies_within = np.any([np.ptp(case.X[case.y == k], axis=0) for k in range(len(class_sizes))], axis=0)
    mean_ranges = np.sort(np.ptp(class_means(case.X, case.y), axis=0))
    traits = {
        "constant": not varies.all(),
        "separator": (varies & ~varies_within).any(),
        # The two strongest columns are equally strong, but for rounding.
        "ties": n_columns > 1 and np.isclose(mean_ranges[-1], mean_ranges[-2], rtol=1e-9, atol=0),
        # The family "small_lam" spans these two shares, and no family goes lower.
        "small_lam": case.lams.min() < 0.01 * lambda_max,
        "smaller_lam": case.lams.min() < 1e-4 * lambda_max,
        "large_lam": case.lams.max() >= lambda_max,
        "repeated_lams": len(set(case.lams)) < len(case.lams),
        "one_feature": n_columns == 1,
        "wide": n_columns > n_rows,
        "tiny_class": class_sizes.min() == 1,
        "unequal": class_sizes.min() < class_sizes.max(),
    }
    return {trait for trait, is_present in traits.items() if is_present}


def _proposals(judge: Judge, case: Case) -> Iterator[Case]:
    """Simpler cases that are still fair to the solver, the boldest first."""

    def is_usable(proposal: Case) -> bool:
        if not is_informative(proposal.X, proposal.y):  # It may have too few rows to standardise.
            return False
        return is_fair(judge.formulation, judge.as_solved(proposal), judge.problem_options)

    lambda_max = judge.lambda_max(case)
    for simpler in filter(is_usable, _simplifications(case)):
        yield simpler
        # With less data λ_max moves, and the fault may need λ to keep its place on the path.
        if simpler.X.size < case.X.size and lambda_max > 0:
            ratio = judge.lambda_max(simpler) / lambda_max
            moved = replace(simpler, lam=case.lam * ratio)
            if ratio > 0 and ratio != 1 and is_usable(moved):
                yield moved


def _simplifications(case: Case) -> Iterator[Case]:
    for kept in _without_one_run(len(case.lams)):
        yield replace(case, lam=case.lams[kept])
    for kept in _without_one_run(case.X.shape[1]):
        yield replace(case, X=case.X[:, kept])
    if (np.diff(case.y) < 0).any():
        yield sorted_by_class(case)
    for kept in _row_subsets(case.y):
        _, codes = np.unique(case.y[kept], return_inverse=True)
        yield replace(case, X=case.X[kept], y=codes)
    yield from _with_fewer_digits(case)


def _row_subsets(y: Array) -> Iterator[Array]:
    """Masks that leave out a whole class, then the same places in every class, then any run of rows."""
    for k in range(y.max() + 1):
        yield y != k
    place_in_class = np.array([np.sum(y[:row] == y[row]) for row in range(len(y))])
    for kept_places in _without_one_run(place_in_class.max() + 1):
        yield kept_places[place_in_class]
    yield from _without_one_run(len(y))


def _without_one_run(size: int) -> Iterator[Array]:
    """Masks that each leave out one run of neighbours: halves first, then ever shorter runs."""
    for n_pieces in sorted({min(size, n_pieces) for n_pieces in _PIECES} - {1}):
        piece_of_each = np.arange(size) * n_pieces // size
        for piece in reversed(range(n_pieces)):
            yield piece_of_each != piece


def _with_fewer_digits(case: Case) -> Iterator[Case]:
    """The case with X rounded, and then with λ rounded, each from the coarsest rounding to the finest."""
    # A column is rounded relative to its range. A constant one has only its value, or else 1.
    ranges = np.ptp(case.X, axis=0)
    magnitudes = np.where(ranges > 0, ranges, _size_or_one(case.X[0]))
    for digits in range(1, _MOST_DIGITS_OF_X + 1):
        X = _rounded(case.X, magnitudes, digits)
        if np.array_equal(X, case.X):
            break
        yield replace(case, X=X)

    for digits in range(1, _MOST_DIGITS_OF_LAM + 1):
        lams = _rounded(case.lams, _size_or_one(case.lams), digits)
        if np.array_equal(lams, case.lams):
            break
        yield replace(case, lam=lams if case.is_path else float(lams[0]))


def _size_or_one(values: Array) -> Array:
    return np.where(values == 0, 1.0, np.abs(values))


def _rounded(values: Array, magnitudes: Array, digits: int) -> Array:
    """The values rounded to the place at which their magnitudes have `digits` significant digits."""
    decimals = digits - 1 - np.floor(np.log10(magnitudes))
    # Negative powers of ten are inexact, so they are avoided. One of these two factors is 1.
    up = 10 ** np.maximum(decimals, 0)
    down = 10 ** np.maximum(-decimals, 0)
    return np.round(values * up / down) * down / up + 0.0  # Adding 0 turns −0.0 into 0.0.
