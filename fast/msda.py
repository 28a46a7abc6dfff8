"""MSDA, multi-class sparse discriminant analysis: a group lasso on the Bayes rule's directions.

    min Σ_k (½θ_kᵀΣ̂θ_k − (μ_k − μ₁)ᵀθ_k) + λ·Σ_j‖θ_·j‖₂,    over k = 2, ..., K

Σ̂ is the pooled within-class covariance, with `ridge` added to its diagonal. Times n − K, the objective is the
group-lasso engine's `Discriminant`. With a singular Σ̂ it is unbounded under a threshold, so each λ is first
shown to lie above that.
"""

from sparseda.core import options
from sparseda.core.data import Array
from sparseda.core.errors import UnboundedError
from sparseda.core.solution import Path, PathWithScatters, Solution
from sparseda.core.types import Labels, Matrix, Numbers
from sparseda.fast._common.accuracy import POLISH, TOL, checked_gaps
from sparseda.fast._common.follower import SizeAwareFollower
from sparseda.fast._common.grid import N_LAMS, RATIO
from sparseda.fast._data.design import Design, prepare
from sparseda.fast._group.path import GroupLassoPath
from sparseda.fast._group.problem import Discriminant
from sparseda.fast._lp import covariance
from sparseda.fast._lp.threshold import Threshold

_FINISH_UP_TO = 200  # features, up to which Newton's method finishes a single λ at little cost


def solve(
    X: Matrix, y: Labels, lam: float, *, ridge: float = 0.0, tol: float = TOL, polish: bool = POLISH
) -> Solution:
    """Solve MSDA at one λ.

    It minimises Σ_k (½θ_kᵀΣ̂θ_k − (μ_k − μ₁)ᵀθ_k) + λ·Σ_j‖θ_·j‖₂, over k = 2, ..., K.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, p)
        The samples. They are not standardised.
    y : array-like of shape (n,)
        Each sample's class. There must be two or more, and they are taken in sorted order.
    lam : float
        λ, which is at least 0.
    ridge : float, default 0.0
        What is added to Σ̂'s diagonal. Any ridge above 0 gives every λ a solution.
    tol : float, default 1e-10
        The relative duality gap to reach.
    polish : bool, default True
        Whether to use splitting and Newton's method. False is block coordinate descent alone.

    Returns
    -------
    Solution
        The θ_k as the rows of `coef`, of shape (K − 1, p), with the `objective` and the `gap`.

    Raises
    ------
    InputError
        If the data or an argument cannot be used.
    UnboundedError
        If λ is under `threshold`. The error carries that, and a ray that proves it.
    NotUniqueError
        If λ is 0 and Σ̂ is singular.
    SolverError
        If `tol` cannot be reached, or rounding hides on which side of the threshold λ lies.

    Examples
    --------
    >>> from sparseda.fast import msda
    >>> X = [[0, 1], [1, 0], [2, 1], [3, 1], [4, 0], [5, 2]]
    >>> y = [0, 0, 1, 1, 2, 2]
    >>> msda.solve(X, y, 2.0).coef.round(3).tolist()
    [[2.211, 0.0], [4.422, 0.0]]
    """
    return path(X, y, [options.nonnegative(lam)], ridge=ridge, tol=tol, polish=polish)[0]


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
    polish: bool = POLISH,
) -> Path:
    """Solve MSDA at many values of λ.

    At each it minimises Σ_k (½θ_kᵀΣ̂θ_k − (μ_k − μ₁)ᵀθ_k) + λ·Σ_j‖θ_·j‖₂, over k = 2, ..., K.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, p)
        The samples. They are not standardised.
    y : array-like of shape (n,)
        Each sample's class. There must be two or more, and they are taken in sorted order.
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
        The relative duality gap to reach.
    polish : bool, default True
        Whether to use splitting and Newton's method. False is block coordinate descent alone.

    Returns
    -------
    Path
        The solution at each λ, in the order of `lams`.

    Raises
    ------
    InputError
        If the data or an argument cannot be used.
    UnboundedError
        If λ is under `threshold`. The error carries that, and a ray that proves it.
    NotUniqueError
        If λ is 0 and Σ̂ is singular.
    SolverError
        If `tol` cannot be reached, or rounding hides on which side of the threshold λ lies.

    Examples
    --------
    >>> from sparseda.fast import msda
    >>> X = [[0, 1], [1, 0], [2, 1], [3, 1], [4, 0], [5, 2]]
    >>> y = [0, 0, 1, 1, 2, 2]
    >>> msda.path(X, y, n_lams=3).sizes.tolist()
    [0, 2, 2]
    """
    follower = PathFollower(prepare(X, y, "msda"), ridge, tol, polish)
    return follower.advance(follower.chosen_grid(lams, n_lams, ratio), max_features)


def lambda_max(X: Matrix, y: Labels, *, ridge: float = 0.0) -> float:
    """Find the smallest λ at which MSDA selects no feature.

    It is max_j √(Σ_k (μ_kj − μ_1j)²), whatever the ridge.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, p)
        The samples. They are not standardised.
    y : array-like of shape (n,)
        Each sample's class. There must be two or more, and they are taken in sorted order.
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
    >>> from sparseda.fast import msda
    >>> X = [[0, 1], [1, 0], [2, 1], [3, 1], [4, 0], [5, 2]]
    >>> y = [0, 0, 1, 1, 2, 2]
    >>> round(msda.lambda_max(X, y), 3)
    4.472
    """
    return covariance.lambda_max(prepare(X, y, "msda"))


def threshold(X: Matrix, y: Labels, *, ridge: float = 0.0) -> float:
    """Find the λ under which MSDA is unbounded below.

    It is above 0 if the classes differ in a direction with no within-class variance, as is usual with p > n.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, p)
        The samples. They are not standardised.
    y : array-like of shape (n,)
        Each sample's class. There must be two or more, and they are taken in sorted order.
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
    >>> from sparseda.fast import msda
    >>> X = [[0, 0], [1, 0], [3, 1], [4, 1]]  # The second column separates the classes.
    >>> round(msda.threshold(X, [0, 0, 1, 1]), 3)
    1.0
    """
    return Threshold(prepare(X, y, "msda"), options.nonnegative(ridge, "ridge")).value()


class PathFollower(SizeAwareFollower):
    """MSDA's path, a stretch of λ at a time. Each stretch starts warm from where the last one ended."""

    def __init__(self, design: Design, ridge: float = 0.0, tol: float = TOL, polish: bool = POLISH) -> None:
        ridge = options.nonnegative(ridge, "ridge")
        self._tol = options.nonnegative(tol, "tol", positive=True)
        self._problem = Discriminant(design, ridge)
        self._engine = GroupLassoPath(self._problem, self._tol, polish, _FINISH_UP_TO)
        self.threshold = Threshold(design, ridge)

    @property
    def lambda_max(self) -> float:
        """The smallest λ that selects no feature."""
        return self.threshold.lambda_max

    def default_grid(self, n_lams: int = N_LAMS, ratio: float = RATIO) -> Array:
        """The geometric grid, which ends just above the threshold if it would otherwise cross that."""
        return self.threshold.default_grid(n_lams, ratio)

    def advance(self, lams: Array, max_features: int | None = None) -> Path:
        """The solutions at `lams`, down to the first with more than `max_features` features."""
        problem = self._problem
        self.threshold.require_solution(lams.min(), _unbounded_error)
        fits, is_solved = self._engine.advance(lams * problem.dof, max_features)
        lams = lams[is_solved]
        problem.require_accuracy(fits.features, fits.values, lams * problem.dof)
        return PathWithScatters(
            lams,
            problem.design.p,
            fits.features,
            fits.values,
            fits.quadratics,
            objective=fits.objectives / problem.dof,
            gap=checked_gaps(fits.gaps, self._tol),
        )


def _unbounded_error(bounds: Threshold) -> UnboundedError:
    return UnboundedError(f"MSDA is unbounded below {bounds.reason}", bounds.ray, bounds.lower)
