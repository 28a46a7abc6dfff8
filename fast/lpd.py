"""LPD, the linear programming discriminant: the Dantzig selector for the equations Σ̂β = δ.

    min ‖β‖₁ subject to ‖Σ̂β − δ‖∞ ≤ λ

Σ̂ is the pooled within-class covariance, with `ridge` added to its diagonal, and δ = μ₂ − μ₁. With a singular
Σ̂ the programme is infeasible under a threshold, so each λ is first shown to lie above that.
"""

import numpy as np

from sparseda.core import options
from sparseda.core.data import Array
from sparseda.core.errors import InfeasibleError
from sparseda.core.solution import Path, Solution, StoredPath, merged
from sparseda.core.types import Labels, Matrix, Numbers
from sparseda.fast._common import blas, grid
from sparseda.fast._common.accuracy import TOL, checked_gaps
from sparseda.fast._common.follower import SizeAwareFollower
from sparseda.fast._common.grid import N_LAMS, RATIO
from sparseda.fast._data.design import Design, prepare
from sparseda.fast._lp import covariance
from sparseda.fast._lp.dantzig import Dantzig
from sparseda.fast._lp.threshold import Threshold


def solve(X: Matrix, y: Labels, lam: float, *, ridge: float = 0.0, tol: float = TOL) -> Solution:
    """Solve LPD at one λ.

    It minimises ‖β‖₁ subject to ‖Σ̂β − δ‖∞ ≤ λ.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, p)
        The samples. They are not standardised.
    y : array-like of shape (n,)
        Each sample's class. There must be two, and they are taken in sorted order.
    lam : float
        λ, which is at least 0.
    ridge : float, default 0.0
        What is added to Σ̂'s diagonal. Any ridge above 0 gives every λ a solution.
    tol : float, default 1e-10
        The relative violation that is allowed in any constraint, of the problem or of its dual.

    Returns
    -------
    Solution
        β as `coef`, of shape (p,), with the multipliers as `dual`, the `objective` and the `gap`.

    Raises
    ------
    InputError
        If the data or an argument cannot be used.
    InfeasibleError
        If λ is under `threshold`. The error carries that, and a ray that proves it.
    NotUniqueError
        If λ is 0 and Σ̂ is singular.
    SolverError
        If `tol` cannot be reached, or rounding hides on which side of the threshold λ lies.

    Examples
    --------
    >>> from sparseda.fast import lpd
    >>> X = [[0, 1], [1, 0], [2, 1], [3, 1], [4, 0], [5, 2]]
    >>> y = [0, 0, 0, 1, 1, 1]
    >>> lpd.solve(X, y, 1.0).coef.round(3).tolist()
    [2.0, 0.0]
    """
    return path(X, y, [options.nonnegative(lam)], ridge=ridge, tol=tol)[0]


def path(
    X: Matrix,
    y: Labels,
    lams: Numbers | None = None,
    *,
    ridge: float = 0.0,
    n_lams: int = N_LAMS,
    ratio: float = RATIO,
    max_features: int | None = None,
    tol: float = TOL,
) -> Path:
    """Solve LPD at many values of λ.

    At each it minimises ‖β‖₁ subject to ‖Σ̂β − δ‖∞ ≤ λ.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, p)
        The samples. They are not standardised.
    y : array-like of shape (n,)
        Each sample's class. There must be two, and they are taken in sorted order.
    lams : array-like of shape (n_lams,), optional
        The values of λ, in any order. By default, a geometric grid down from `lambda_max`, which ends
        early if it would pass `threshold`.
    ridge : float, default 0.0
        What is added to Σ̂'s diagonal. Any ridge above 0 gives every λ a solution.
    n_lams : int, default 100
        The number of values in the default grid.
    ratio : float, default 0.01
        The default grid's last λ over its first.
    max_features : int, optional
        The path ends at the first solution with more features than this. By default there is no limit.
    tol : float, default 1e-10
        The relative violation that is allowed in any constraint, of the problem or of its dual.

    Returns
    -------
    Path
        The solution at each λ, in the order of `lams`.

    Raises
    ------
    InputError
        If the data or an argument cannot be used.
    InfeasibleError
        If λ is under `threshold`. The error carries that, and a ray that proves it.
    NotUniqueError
        If λ is 0 and Σ̂ is singular.
    SolverError
        If `tol` cannot be reached, or rounding hides on which side of the threshold λ lies.

    Examples
    --------
    >>> from sparseda.fast import lpd
    >>> X = [[0, 1], [1, 0], [2, 1], [3, 1], [4, 0], [5, 2]]
    >>> y = [0, 0, 0, 1, 1, 1]
    >>> lpd.path(X, y, [3.0, 1.0, 0.01]).sizes.tolist()
    [0, 1, 2]
    """
    follower = PathFollower(prepare(X, y, "lpd"), ridge, tol)
    return follower.advance(follower.chosen_grid(lams, n_lams, ratio), max_features)


def lambda_max(X: Matrix, y: Labels, *, ridge: float = 0.0) -> float:
    """Find the smallest λ at which LPD selects no feature.

    It is max_j |δ_j|, whatever the ridge.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, p)
        The samples. They are not standardised.
    y : array-like of shape (n,)
        Each sample's class. There must be two, and they are taken in sorted order.
    ridge : float, default 0.0
        What is added to Σ̂'s diagonal. Any ridge above 0 gives every λ a solution.

    Returns
    -------
    float
        λ_max.

    Raises
    ------
    InputError
        If the data or an argument cannot be used.

    Examples
    --------
    >>> from sparseda.fast import lpd
    >>> X = [[0, 1], [1, 0], [2, 1], [3, 1], [4, 0], [5, 2]]
    >>> y = [0, 0, 0, 1, 1, 1]
    >>> round(lpd.lambda_max(X, y), 3)
    3.0
    """
    return covariance.lambda_max(prepare(X, y, "lpd"))


def threshold(X: Matrix, y: Labels, *, ridge: float = 0.0) -> float:
    """Find the λ under which LPD is infeasible.

    It is above 0 if the classes differ in a direction with no within-class variance, as is usual with p > n.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, p)
        The samples. They are not standardised.
    y : array-like of shape (n,)
        Each sample's class. There must be two, and they are taken in sorted order.
    ridge : float, default 0.0
        What is added to Σ̂'s diagonal. Any ridge above 0 gives every λ a solution.

    Returns
    -------
    float
        The threshold, to a relative 1e-6 at worst. It is 0 with a ridge, or if Σ̂ is regular.

    Raises
    ------
    InputError
        If the data or an argument cannot be used.
    SolverError
        If the columns are so nearly collinear that rounding hides the threshold.

    Examples
    --------
    >>> from sparseda.fast import lpd
    >>> X = [[0, 0], [1, 0], [3, 1], [4, 1]]  # The second column separates the classes.
    >>> round(lpd.threshold(X, [0, 0, 1, 1]), 3)
    1.0
    """
    return Threshold(prepare(X, y, "lpd"), options.nonnegative(ridge, "ridge")).value()


class PathFollower(SizeAwareFollower):
    """LPD's path, a stretch of λ at a time. Each stretch starts from the last one's basis."""

    def __init__(self, design: Design, ridge: float = 0.0, tol: float = TOL) -> None:
        ridge = options.nonnegative(ridge, "ridge")
        self._tol = options.nonnegative(tol, "tol", positive=True)
        self._p = design.p
        self._solver = Dantzig(design, self._tol, ridge)
        self.threshold = Threshold(design, ridge)

    @property
    def lambda_max(self) -> float:
        """The smallest λ that selects no feature."""
        return self.threshold.lambda_max

    def default_grid(self, n_lams: int = N_LAMS, ratio: float = RATIO) -> Array:
        """The geometric grid, which ends just above the threshold if it would otherwise cross that."""
        return self.threshold.default_grid(n_lams, ratio)

    @blas.single_threaded()
    def advance(self, lams: Array, max_features: int | None = None) -> Path:
        """The solutions at `lams`, down to the first with more than `max_features` features."""
        most = self._p if max_features is None else options.count(max_features, "max_features")
        self.threshold.require_solution(lams.min(), _infeasible_error)
        distinct_lams, places = grid.descending(lams)
        answers = []
        for lam in distinct_lams:
            answer = self._solver.solve(lam)
            answers.append(answer)
            if np.count_nonzero(answer.beta) > most:
                break
        is_solved = places < len(answers)
        lams = lams[is_solved]
        places = places[is_solved]

        features, pairs = merged([(one.features, np.array([[one.beta, one.dual]])) for one in answers])
        betas = pairs[places, 0]
        objectives = np.abs(betas).sum(axis=1)
        gaps = checked_gaps(np.array([one.gap for one in answers])[places], self._tol)
        duals = StoredPath(lams, self._p, features, pairs[places, 1], objective=objectives)
        return StoredPath(lams, self._p, features, betas, objective=objectives, gap=gaps, dual=duals)


def _infeasible_error(bounds: Threshold) -> InfeasibleError:
    return InfeasibleError(f"LPD is infeasible {bounds.reason}", bounds.lower, bounds.ray)
