"""A whole lasso path, exactly: every λ at which the support changes.

On one support with fixed signs, β and the gradient g are affine in λ. So each optimality condition holds on
a half-line, and all of them on an interval with rational ends. The path is a chain of such *segments*. They
are checked in rationals on a working set. The other features are cleared at each segment's ends, which
clears them in between, since |g_j| − λw_j is convex in λ.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from sparseda.core.data import Array
from sparseda.core.errors import InputError, SolverError
from sparseda.core.formulations import FORMULATIONS, Name, formulation
from sparseda.core.options import count, nonnegative
from sparseda.core.types import Labels, Matrix
from sparseda.validation.certificates import options_by_position
from sparseda.validation.proofs.checking.data import ExactData
from sparseda.validation.proofs.checking.numbers import (
    ONE,
    ZERO,
    NotProvedError,
    high_precision,
    nearest_float,
    rational,
    rationals,
    signs,
    solve,
    zeros,
)
from sparseda.validation.proofs.checking.quadratic import WorkingSet
from sparseda.validation.proofs.proving import checked_data
from sparseda.validation.proofs.searching import lasso
from sparseda.validation.proofs.searching.hint import Hint

MAX_FEATURES = 150  # The time grows as the fifth power of the support, and is about a minute here.
STEP_RATIO = 32  # between one try and the next, at finding the support just below a knot where features tie


@dataclass(frozen=True, eq=False)
class Knots:
    """The values of λ at which a path's support changes, from the largest down.

    `knots` returns one. Between two knots the coefficients are linear in λ. Each number is the exact one,
    rounded to the nearest float64.

    Parameters
    ----------
    lams : ndarray of shape (n_knots,)
        The knots.
    entering, leaving : tuple of tuple of int
        For each knot, the features that are selected only just below it, and those only just above it.
    features : ndarray of int
        The sorted features that have a coefficient at any knot.
    coefs : ndarray of shape (n_knots, len(features))
        Their coefficients at each knot.
    end : float
        Every knot above this λ is listed. It is 0 for the whole path.

    Examples
    --------
    >>> from sparseda import validation
    >>> X, y = [[0.0, 1.0], [1.0, 0.0], [2.0, 1.0], [4.0, 1.0]], [0, 0, 1, 1]
    >>> found = validation.knots("dsda", X, y)
    >>> found.entering, found.end
    (((0,), (1,)), 0.0)
    """

    lams: Array
    entering: tuple[tuple[int, ...], ...]
    leaving: tuple[tuple[int, ...], ...]
    features: Array
    coefs: Array
    end: float


@np.errstate(all="ignore")  # A bound that overflows clears no feature, and that is all that it does.
def knots(
    name: Name, X: Matrix, y: Labels, *, ratio: float = 0.0, max_features: int = MAX_FEATURES, **options: Any
) -> Knots:
    """Find every λ at which the support of DSDA or FSDA changes, in exact arithmetic.

    Where the minimiser is not unique, as with copied columns, these are the knots of one path of minimisers.

    Parameters
    ----------
    name : {"dsda", "fsda"}
        The formulation.
    X : array-like or sparse matrix of shape (n, p)
        The samples. They are not standardised.
    y : array-like of shape (n,)
        Their class labels, of which there must be two.
    ratio : float, default 0.0
        The path is followed down to this share of its first knot. By default it is followed to 0.
    max_features : int, default 150
        It ends sooner, at the knot below which it would have more features than this.
    **options
        The formulation's `weights` and `ridge`.

    Returns
    -------
    Knots
        Each knot, what enters or leaves there, the coefficients, and the λ at which the search ended.

    Raises
    ------
    InputError
        If the formulation is another, or the data or an argument is not valid.
    SolverError
        If not even the top of the path can be proved within the limits.

    Examples
    --------
    >>> from sparseda import validation
    >>> X, y = [[0.0, 1.0], [1.0, 0.0], [2.0, 1.0], [4.0, 1.0]], [0, 0, 1, 1]
    >>> validation.knots("dsda", X, y).lams.tolist()
    [20.0, 2.5]
    """
    problem = formulation(name)
    if not problem.has_knots:
        covered = " and ".join(each.name.upper() for each in FORMULATIONS.values() if each.has_knots)
        raise InputError(f"knots are found for {covered}, and not for {problem.name.upper()}")
    data = checked_data(X, y, problem)
    options = options_by_position(problem, options, X, y)
    exact = ExactData(data, count(max_features, "max_features"))
    quadratic = problem.witness("validation.proofs").quadratic(exact, **problem.checked(options, 2, exact.p))
    share = rational(nonnegative(ratio, "ratio"))

    # The hint penalises every feature, since `fast` refuses unpenalised ones that are dependent.
    options["weights"] = np.where(quadratic.all_weights == 0, 1, quadratic.all_weights)
    solver = problem.witness("fast")
    high_lam = 2 * solver.lambda_max(data.X, data.y, **options) or 1.0
    hint = Hint(solver.solve(data.X, data.y, high_lam, **options).coef[:, None])
    with high_precision():
        try:
            top = _top_segment(*lasso.start(quadratic, hint), rational(high_lam))
        except NotProvedError as error:
            raise SolverError(f"the top of the path was not proved: {error}") from None
        return _listed(top, share)


class _Segment(NamedTuple):
    """A minimiser `line`·(1, λ) with a row for each feature and then ν, for all λ from `low` to `high`.

    `high` is None if there is no upper end. `signs_below` guesses the signs just below `low`.
    """

    working_set: WorkingSet
    line: Array
    low: fmpq
    high: fmpq | None
    signs_below: Array

    @property
    def support(self) -> set[int]:
        return set(self.working_set.features[(self.line[:-1] != 0).any(axis=1)].tolist())

    def at(self, lam: fmpq) -> Array:
        """β and then ν."""
        return self.line[:, 0] + self.line[:, 1] * lam

    def covers(self, lam: fmpq) -> bool:
        """Whether it holds at λ and just below."""
        return self.low < lam and (self.high is None or lam <= self.high)


def _listed(top: _Segment, share: fmpq) -> Knots:
    """The knots from the top segment down to `share` of the first."""
    found: list[tuple[fmpq, _Segment, _Segment]] = []
    above = top
    for below in _segments_below(top):
        if below.support != above.support:  # Otherwise only a tie has begun or ended.
            found.append((above.low, above, below))
        above = below
        if found and below.low < share * found[0][0]:
            break

    features = np.array(sorted(set().union(*(upper.support for _, upper, _ in found))), dtype=int)
    coefs = np.zeros((len(found), len(features)))
    for row, (lam, upper, _) in zip(coefs, found, strict=True):
        beta = upper.at(lam)[:-1]
        places = np.searchsorted(features, upper.working_set.features[beta != 0])
        row[places] = [nearest_float(value) for value in beta[beta != 0]]
    return Knots(
        lams=np.array([nearest_float(lam) for lam, _, _ in found]),
        entering=tuple(tuple(sorted(lower.support - upper.support)) for _, upper, lower in found),
        leaving=tuple(tuple(sorted(upper.support - lower.support)) for _, upper, lower in found),
        features=features,
        coefs=coefs,
        end=nearest_float(above.low),
    )


def _top_segment(working_set: WorkingSet, beta: Array, lam: fmpq) -> _Segment:
    """The segment with no upper end. There the slope of g must clear the features outside too."""
    while True:
        working_set, beta, _ = lasso.minimise(working_set, beta, lam, ONE)
        segment = _segment(working_set, signs(beta))
        slope = segment.line[:, 1:]
        missing = segment.working_set.in_doubt(slope[:-1], [slope[-1, 0]], ONE)
        if segment.high is None and not len(missing):
            return segment
        working_set = segment.working_set.grown(missing)
        beta = working_set.padded(beta)
        lam *= 2


def _segments_below(segment: _Segment) -> Iterator[_Segment]:
    """The rest of the path, down to 0 or as far as the limits on size allow."""
    while segment.low > 0:
        try:
            segment = _next_segment(segment)
        except NotProvedError:
            return
        yield segment


def _next_segment(above: _Segment) -> _Segment:
    """The segment that goes on from the low end of another."""
    knot = above.low
    try:
        guess = _segment(above.working_set, above.signs_below)
        if guess.covers(knot):
            return guess
    except ZeroDivisionError:
        pass

    # Several features tie at this knot. So solve ever closer below it, until a segment reaches up to it.
    working_set = above.working_set
    beta = above.at(knot)[:-1]
    step = knot / STEP_RATIO**2
    while True:
        working_set, beta, _ = lasso.minimise(working_set, beta, knot - step, ONE)
        segment = _segment(working_set, signs(beta))
        if segment.covers(knot):
            return segment
        step /= STEP_RATIO


def _segment(working_set: WorkingSet, active_signs: Array) -> _Segment:
    """The interval on which these signs give a minimiser, with the features outside cleared at its low end.

    It is empty, with `low` above `high`, if there is none.
    """
    active = np.flatnonzero(active_signs)
    right_sides = zeros(len(active) + 1, 2)
    right_sides[-1, 0] = ONE
    right_sides[:-1, 1] = -working_set.weights[active] * rationals(active_signs[active])
    solution = solve(lasso.stationarity_matrix(working_set, active), right_sides)
    while True:
        m = len(working_set.features)
        line = zeros(m + 1, 2)
        line[np.append(active, m)] = solution
        active_signs = np.pad(active_signs, (0, m - len(active_signs)))
        segment = _interval(working_set, line, active_signs)
        missing = _in_doubt_at_low_end(segment)
        if not len(missing):
            return segment
        working_set = working_set.grown(missing)


def _interval(working_set: WorkingSet, line: Array, active_signs: Array) -> _Segment:
    """Where every condition a + b·λ ≥ 0 holds on the working set."""
    g = working_set.gradient(line[:-1, :1], [line[-1, 0]]), working_set.gradient(line[:-1, 1:], [line[-1, 1]])
    conditions = []  # Each has its a and b, its place, and the sign that it has there once it fails.
    for place, (weight, s) in enumerate(zip(working_set.weights, active_signs.tolist(), strict=True)):
        constant, slope = g[0][place, 0], g[1][place, 0]
        if not s:
            conditions += [(-constant, weight - slope, place, 1), (constant, weight + slope, place, -1)]
        elif weight > 0:
            conditions.append((s * line[place, 0], s * line[place, 1], place, 0))

    low = ZERO
    high = None
    signs_below = active_signs.copy()
    for a, b, place, new_sign in conditions:
        if b > 0 and a + b * low < 0:
            low = -a / b
            signs_below = active_signs.copy()
            signs_below[place] = new_sign
        elif b < 0 and (high is None or a + b * high < 0):
            high = -a / b
        elif b == 0 and a < 0:
            high = -ONE
    return _Segment(working_set, line, low, high, signs_below)


def _in_doubt_at_low_end(segment: _Segment) -> Array:
    point = segment.at(segment.low)[:, None]
    beta, nu = point[:-1], [point[-1, 0]]
    # A perfect fit at λ = 0 leaves every gradient exactly 0, which no bound in floats can show.
    if segment.low == 0 and (segment.working_set.residuals(beta, nu) == 0).all():
        return np.zeros(0, dtype=int)
    return segment.working_set.in_doubt(beta, nu, segment.low)
