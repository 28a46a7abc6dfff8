"""DALASS, for two classes: max δᵀa subject to aᵀΣ̂a ≤ 1 and ‖a‖₁ ≤ 1/λ.

δ is the difference between the class means, and Σ̂ is the pooled covariance. FSDA minimises a multiple of
bᵀΣ̂b, plus a *penalty* times ‖b‖₁, subject to δᵀb = 1. Its KKT conditions are those of DALASS, rescaled. So
its solution b, divided by its *deviation* √(bᵀΣ̂b), is DALASS's at

    λ = √(bᵀΣ̂b)/‖b‖₁,

which rises with the penalty. For a λ beyond either end of FSDA's path, one constraint is slack, and the
answer is that end's b, scaled to meet the other. In every case a = b/max(√(bᵀΣ̂b), λ‖b‖₁).

FSDA's path is piecewise linear, so two of its points with the same signs give every answer between them. The
method is to solve FSDA at more and more penalties, until each λ asked for lies between two such points. The
path is followed only a little past the smallest λ, as its far end has the most features.
"""

from contextlib import suppress

import numpy as np

from sparseda.core import options
from sparseda.core.data import Array
from sparseda.core.errors import InfeasibleError, NotUniqueError, SolverError
from sparseda.core.solution import Path, Solution, StoredPath, merged
from sparseda.core.types import Labels, Matrix, Numbers
from sparseda.fast import fsda
from sparseda.fast._common import grid
from sparseda.fast._common.accuracy import TOL
from sparseda.fast._common.follower import Follower
from sparseda.fast._common.grid import N_LAMS, RATIO
from sparseda.fast._data.design import Design, prepare

# Two points whose λ or penalties differ by this share are one, and so small a share of a penalty is none.
CLOSE = 1e-11
# A deviation under this share of Σ_j |b_j|·SD_j is rounding error.
ZERO_DEVIATION = 1e-13
# FSDA's least variance at δᵀb = 1 has no units, and under this it is rounding error.
ZERO_VARIANCE = 1e-14

# A bracket is cut on each side of the estimated answer, this share of the way to that side's end.
MARGIN_PER_ROUND = 0.05
# The share grows with each round until a round halves the bracket, however poor the estimate is.
LARGEST_MARGIN = 0.5
# This many rounds are then far more than float64 can use.
MAX_ROUNDS = 200

# FSDA's path is extended by this many penalties at a time, and by one more for each λ that is in reach.
EXTENSION_POINTS = 3
# An extension ends no lower than this share of its start, as rounding makes tiny penalties hard to solve.
LEAST_SHARE = 0.01
# It goes to this share of the estimated penalty, so as to pass the λ that it aims at.
BOLD_MARGIN = 0.5
CAUTIOUS_MARGIN = 0.85
# A path that can never hold more features than this is cheap all the way down.
FEW_FEATURES = 256
# Above this many times bᵀΣ̂b/‖b‖₁, a penalty keeps out features whose |δ_j| is under about 0.9 of the largest.
HIGH_PENALTY = 20


def solve(X: Matrix, y: Labels, lam: float, *, tol: float = TOL) -> Solution:
    """Solve DALASS at one λ.

    It maximises δᵀa subject to aᵀΣ̂a ≤ 1 and ‖a‖₁ ≤ 1/λ, where Σ̂ is the pooled covariance and δ is the
    difference between the class means.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, p)
        The samples. They are not standardised.
    y : array-like of shape (n,)
        Each sample's class. There must be two, and they are taken in sorted order.
    lam : float
        λ, which is at least 0.
    tol : float, default 1e-10
        The relative duality gap to reach in the solves of FSDA, on whose path the answers lie.

    Returns
    -------
    Solution
        a as `coef`, of shape (p,), with −δᵀa as the `objective`. The `gap` is that of FSDA's solves.

    Raises
    ------
    InputError
        If the data or an argument cannot be used.
    NotUniqueError
        If λ = 0 and Σ̂ is singular.
    SolverError
        If `tol` cannot be reached.

    Examples
    --------
    >>> from sparseda.fast import dalass
    >>> X = [[0, 1], [1, 0], [2, 1], [3, 1], [4, 0], [5, 2]]
    >>> y = [0, 0, 0, 1, 1, 1]
    >>> dalass.solve(X, y, 2.0).coef.round(3).tolist()
    [0.5, 0.0]
    """
    return path(X, y, [options.nonnegative(lam)], tol=tol)[0]


def path(
    X: Matrix,
    y: Labels,
    lams: Numbers | None = None,
    *,
    n_lams: int = N_LAMS,
    ratio: float = RATIO,
    tol: float = TOL,
) -> Path:
    """Solve DALASS at many values of λ.

    It maximises δᵀa subject to aᵀΣ̂a ≤ 1 and ‖a‖₁ ≤ 1/λ, where Σ̂ is the pooled covariance and δ is the
    difference between the class means.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, p)
        The samples. They are not standardised.
    y : array-like of shape (n,)
        Each sample's class. There must be two, and they are taken in sorted order.
    lams : array-like of shape (n_lams,), optional
        The values of λ, in any order. By default, the images of FSDA's default grid, which need no search.
    n_lams : int, default 100
        The number of values in the default grid.
    ratio : float, default 0.01
        Where the default grid ends, as in `fsda.path`.
    tol : float, default 1e-10
        The relative duality gap to reach in the solves of FSDA, on whose path the answers lie.

    Returns
    -------
    Path
        The solution at each λ, in the order of `lams`.

    Raises
    ------
    InputError
        If the data or an argument cannot be used.
    NotUniqueError
        If λ = 0 and Σ̂ is singular.
    SolverError
        If `tol` cannot be reached.

    Examples
    --------
    >>> from sparseda.fast import dalass
    >>> X = [[0, 1], [1, 0], [2, 1], [3, 1], [4, 0], [5, 2]]
    >>> y = [0, 0, 0, 1, 1, 1]
    >>> dalass.path(X, y, [2.0, 0.5]).sizes.tolist()
    [1, 2]
    """
    follower = PathFollower(prepare(X, y, "dalass"), tol=tol)
    if lams is None:
        return follower.image_of_fsda_path(n_lams, ratio)
    return follower.advance(options.grid(lams))


def lambda_max(X: Matrix, y: Labels) -> float:
    """Find the smallest λ from which DALASS uses only the feature whose class means differ most.

    It is that feature's pooled within-class standard deviation, unless several are tied.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, p)
        The samples. They are not standardised.
    y : array-like of shape (n,)
        Each sample's class. There must be two, and they are taken in sorted order.

    Returns
    -------
    float
        λ_max, which is 0 if the class means are equal.

    Raises
    ------
    InputError
        If the data or an argument cannot be used.

    Examples
    --------
    >>> from sparseda.fast import dalass
    >>> X = [[0, 1], [1, 0], [2, 1], [3, 1], [4, 0], [5, 2]]
    >>> y = [0, 0, 0, 1, 1, 1]
    >>> round(dalass.lambda_max(X, y), 3)
    1.0
    """
    return PathFollower(prepare(X, y, "dalass")).lambda_max


class PathFollower(Follower):
    """Follows the path a stretch of λ at a time, and goes down FSDA's path only as far as each needs."""

    def __init__(self, design: Design, tol: float = TOL) -> None:
        self._design = design
        self._known: _KnownPoints | None = None
        with suppress(InfeasibleError):  # If δ = 0, FSDA has no path, and no a gains anything.
            self._known = _KnownPoints(design, tol)

    @property
    def lambda_max(self) -> float:
        """The smallest λ from which the solution stays at its sparsest."""
        return 0.0 if self._known is None else float(self._known.lams[0])

    def advance(self, lams: Array) -> Path:
        """Solve at the next values of λ."""
        if not lams.all():
            _require_bounded(self._design)
        if self._known is None:
            zeros = np.zeros((len(lams), 0))
            return StoredPath(lams, self._design.p, np.arange(0), zeros, objective=np.zeros(len(lams)))
        return self._known.solutions_at(lams)

    def image_of_fsda_path(self, n_lams: int, ratio: float) -> Path:
        """Solve at the images of FSDA's default grid, which need no search. It must be the first call."""
        if self._known is not None:
            self._known.add_default_grid(n_lams, ratio)
            if self._known.lams.all():  # A point with no deviation has no λ of its own.
                return self._known.own_solutions()
        return self.advance(self.default_grid(n_lams, ratio))


class _KnownPoints:
    """Every point of FSDA's path that has been solved, from its λ_max down, with DALASS's `lams` for them."""

    def __init__(self, design: Design, tol: float) -> None:
        self._design = design
        self._tol = tol
        self._fsda = fsda.PathFollower(design, tol=tol)
        self._column_sds = design.norms() / design.size**0.5
        self._n_varying = int(np.count_nonzero(design.scale))
        self._end_may_be_at_zero = self._n_varying < design.n - 1
        self._gap = 0.0
        self._features = np.arange(0)
        self._points = np.empty((0, 0))  # a row of b on `_features` for each
        self._penalties = np.empty(0)
        self._deviations = np.empty(0)
        self.lams = np.empty(0)
        self._solve_fsda(self._fsda.default_grid(n_lams=1, ratio=1))

    def add_default_grid(self, n_lams: int, ratio: float) -> None:
        """Solve the rest of FSDA's default grid, whose first penalty is known from the start."""
        penalties = self._fsda.default_grid(n_lams, ratio)[1:]
        if len(penalties):
            self._solve_fsda(penalties)

    def own_solutions(self) -> Path:
        """Give DALASS's solutions at `lams`."""
        return self._solutions(self.lams, self._points, self._deviations)

    def solutions_at(self, lams: Array) -> Path:
        """Give DALASS's solutions at any values of λ, solving more points where they need them."""
        self._extend_to(lams)
        points = self._points_at(lams)
        return self._solutions(lams, points, self._deviations_of(points))

    def _solutions(self, lams: Array, points: Array, deviations: Array) -> Path:
        """Scale FSDA's points to DALASS's constraints."""
        coefs = points / np.maximum(deviations, lams * np.abs(points).sum(axis=1))[:, None]
        objective = -coefs @ self._design.delta[self._features]
        gaps = np.full(len(lams), self._gap)
        return StoredPath(lams, self._design.p, self._features, coefs, objective=objective, gap=gaps)

    def _extend_to(self, lams: Array) -> None:
        """Go down FSDA's path past all of `lams`, or to its end, where the ℓ₁ constraint is slack."""
        last_size = 0
        while self.lams[-1] > lams.min():
            last_penalty = self._penalties[-1]
            # At the penalty bᵀΣ̂b/‖b‖₁, FSDA's two terms would be equal.
            balancing_penalty = self.lams[-1] * self._deviations[-1]
            if last_penalty <= CLOSE * balancing_penalty:
                return
            share_of_lam = lams.min() / self.lams[-1]
            if self._may_grow_large():
                # Where many weak features enter together, λ falls about as the square of the penalty.
                start = min(last_penalty, HIGH_PENALTY * balancing_penalty)
                share = CAUTIOUS_MARGIN * np.sqrt(share_of_lam) * start / last_penalty
                size = np.count_nonzero(self._points[-1])
                if size == last_size:  # While no feature enters, λ hardly moves.
                    share = min(share, BOLD_MARGIN)
                last_size = int(size)
            elif self._end_may_be_at_zero:
                self._try_zero_penalty()
                continue
            else:
                # Otherwise it falls no faster than the penalty, as a rule.
                share = BOLD_MARGIN * share_of_lam
            share = max(share, LEAST_SHARE)
            is_in_reach = (share * self.lams[-1] < lams) & (lams < self.lams[-1])
            n_points = EXTENSION_POINTS + np.count_nonzero(is_in_reach)
            self._solve_fsda(last_penalty * np.geomspace(1, share, n_points + 1)[1:])

    def _may_grow_large(self) -> bool:
        """Whether a step too far could bring in many features, and over twice as many as there are now."""
        largest_size = min(self._n_varying, self._design.n)
        size = int(np.count_nonzero(self._points[-1]))
        return largest_size > max(FEW_FEATURES, 2 * size)

    def _try_zero_penalty(self) -> None:
        """Find the end of the path if Σ̂ is regular. A solve that fails must not disturb the warm start."""
        self._end_may_be_at_zero = False
        with suppress(NotUniqueError, SolverError):
            self._insert(fsda.path(self._design, self._design.y, [0.0], tol=self._tol))

    def _points_at(self, lams: Array) -> Array:
        """Find FSDA's point for each of `lams`, or the end of the path for a λ that is beyond it."""
        for n_rounds in range(1, MAX_ROUNDS):
            high, low = self._brackets(lams)
            widths = self._penalties[high] - self._penalties[low]
            has_knot = (np.sign(self._points[low]) != np.sign(self._points[high])).any(axis=1)
            has_knot &= self.lams[high] - self.lams[low] > CLOSE * lams
            has_knot &= widths > CLOSE * self._penalties[high]
            if not has_knot.any():
                shares = self._shares_at(lams, low, high)
                # A λ that differs from a known point's by round-off gets that point, with its exact zeros.
                shares[self.lams[high] - lams <= grid.ROUND_OFF * lams] = 1
                return self._points[low] + shares[:, None] * (self._points[high] - self._points[low])

            low = low[has_knot]
            high = high[has_knot]
            estimates = (lams[has_knot] - self.lams[low]) / (self.lams[high] - self.lams[low])
            margin = min(MARGIN_PER_ROUND * n_rounds, LARGEST_MARGIN)
            cuts = np.array([estimates - margin * estimates, estimates + margin * (1 - estimates)])
            self._solve_fsda(np.unique(self._penalties[low] + cuts * widths[has_knot]))
        raise SolverError("the search along FSDA's path did not end")

    def _brackets(self, lams: Array) -> tuple[Array, Array]:
        """Find the points just above and below each λ. Beyond an end of the path, both are that end."""
        # Rounding may have put the points' λ slightly out of order.
        n_above = np.searchsorted(-np.minimum.accumulate(self.lams), -lams)
        return np.maximum(n_above - 1, 0), np.minimum(n_above, len(self.lams) - 1)

    def _shares_at(self, lams: Array, low: Array, high: Array) -> Array:
        """Find the share s in [0, 1] of the step from `low` to `high` at which bᵀΣ̂b = (λ‖b‖₁)².

        If no sign changes on the way, ‖b‖₁ is linear in s. The equation is then A·s² + 2B·s + C = 0, with C ≤
        0. Its first positive root is written as −C/(B + √(B² − AC)), which holds at A = 0 too.
        """
        starts = self._points[low]
        steps = self._points[high] - starts
        start_l1 = np.abs(starts).sum(axis=1)
        step_l1 = np.abs(starts + steps).sum(axis=1) - start_l1
        start_fits, step_fits = np.split(self._within_class_fits(np.vstack([starts, steps])), 2)
        A = np.vecdot(step_fits, step_fits) - (lams * step_l1) ** 2
        B = np.vecdot(start_fits, step_fits) - (lams * start_l1) * (lams * step_l1)
        C = np.vecdot(start_fits, start_fits) - (lams * start_l1) ** 2
        divisors = B + np.sqrt(np.maximum(B**2 - A * C, 0))
        roots = np.divide(-C, divisors, out=np.zeros(len(lams)), where=divisors > 0)
        return np.clip(roots, 0, 1)

    def _within_class_fits(self, points: Array) -> Array:
        """Compute Wb/√(n − 2) for each b, with W for X less its class means. Their products are bᵀΣ̂b′."""
        return self._design.fitted(self._features, points, between=0) / (self._design.size - 2) ** 0.5

    def _deviations_of(self, points: Array) -> Array:
        """Compute √(bᵀΣ̂b) for each b, or 0 where it is only rounding."""
        fits = self._within_class_fits(points)
        deviations = np.sqrt(np.vecdot(fits, fits))
        rounding = ZERO_DEVIATION * np.abs(points) @ self._column_sds[self._features]
        return np.where(deviations > rounding, deviations, 0.0)

    def _solve_fsda(self, penalties: Array) -> None:
        self._insert(self._fsda.advance(penalties))

    def _insert(self, found: Path) -> None:
        """Add some of FSDA's solutions to the points that are known."""
        n_known = len(self._penalties)
        self._gap = max(self._gap, found[-1].gap or 0)
        pieces = [(self._features, self._points), (found.features, found.coefs(found.features))]
        self._features, points = merged(pieces)
        penalties = np.concatenate([self._penalties, found.lams])
        deviations = np.concatenate([self._deviations, self._deviations_of(points[n_known:])])

        order = np.argsort(-penalties)
        self._points = points[order]
        self._penalties = penalties[order]
        self._deviations = deviations[order]
        self.lams = self._deviations / np.abs(self._points).sum(axis=1)


def _require_bounded(design: Design) -> None:
    """Refuse λ = 0 unless Σ̂ is regular.

    FSDA's own check refuses dependent columns. That leaves a b which varies only between the classes.
    """
    with suppress(InfeasibleError):
        if fsda.solve(design, design.y, 0).objective < ZERO_VARIANCE:
            raise NotUniqueError("lam = 0 has no answer, as some direction has no within-class variance")
