"""ROAD, the regularised optimal affine discriminant, for two classes.

    min ½wᵀΣ̂w + λ·Σ_j weights_j·|w_j| + ridge·‖w‖² + ½γ(wᵀδ/2 − 1)².

δ = μ₂ − μ₁ is the difference between the class means, and Σ̂ = WᵀW/(n − 2), where W is X less each row's
class mean. Times n − 2, the smooth part without the ridge is ½‖Ww‖² + ½(n − 2)γ(wᵀδ/2 − 1)².

That is a lasso's squared error. Let X_b be W plus b times each row's centred class mean, which is −π₂δ or π₁δ
for the classes' shares π. Let the target t be −2b·π₂ or 2b·π₁ by class. The two parts of X_b are orthogonal,
so

    ‖t − X_b·w‖² = ‖Ww‖² + 4b²·n·π₁π₂·(wᵀδ/2 − 1)².

So b² = (n − 2)γ/(4n·π₁π₂) gives ROAD. The lasso engine calls b `between`, and gets μ = (n − 2)λ and a ridge
of 2(n − 2)·ridge, since its own ridge term has a factor of ½.
"""

import numpy as np

from sparseda.core import options
from sparseda.core.data import Array
from sparseda.core.solution import Path, PathWithScatters, Solution
from sparseda.core.types import Labels, Matrix, Numbers, NumbersByName
from sparseda.fast._common.accuracy import POLISH, TOL
from sparseda.fast._common.follower import SizeAwareFollower
from sparseda.fast._common.grid import N_LAMS, RATIO
from sparseda.fast._data.design import Design, prepare
from sparseda.fast._data.penalty import null_gradients, prepare_weighted
from sparseda.fast._lasso import LassoPath
from sparseda.fast._lasso.working_set import WorkingSet


def solve(
    X: Matrix,
    y: Labels,
    lam: float,
    *,
    gamma: float = 10.0,
    weights: NumbersByName | None = None,
    ridge: float = 0.0,
    tol: float = TOL,
    polish: bool = POLISH,
) -> Solution:
    """Solve ROAD at one λ.

    It minimises ½wᵀΣ̂w + λ·Σ_j weights_j·|w_j| + ridge·‖w‖² + ½γ(wᵀδ/2 − 1)², where Σ̂ is the pooled
    covariance and δ is the difference between the class means.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, p)
        The samples. They are not standardised.
    y : array-like of shape (n,)
        Each sample's class. There must be two, and they are taken in sorted order.
    lam : float
        λ, which is at least 0.
    gamma : float, default 10.0
        γ, the weight of the term that stands in for the constraint wᵀδ/2 = 1. It must be positive.
    weights : array-like of shape (p,) or mapping, optional
        Each feature's factor on λ, by position or by column name; by default 1. A weight of 0 leaves a
        feature unpenalised, and infinity removes it.
    ridge : float, default 0.0
        The penalty on ‖w‖².
    tol : float, default 1e-10
        The relative duality gap to reach.
    polish : bool, default True
        Whether to finish exactly, by an active-set method. False is coordinate descent alone.

    Returns
    -------
    Solution
        w as `coef`, of shape (p,), with the `objective` and the `gap`.

    Raises
    ------
    InputError
        If the data or an argument cannot be used.
    NotUniqueError
        If the unpenalised features are linearly dependent and there is no ridge. At λ = 0 none is penalised.
    SolverError
        If `tol` cannot be reached.

    Examples
    --------
    >>> from sparseda.fast import road
    >>> X = [[0, 1], [1, 0], [2, 1], [3, 1], [4, 0], [5, 2]]
    >>> y = [0, 0, 0, 1, 1, 1]
    >>> road.solve(X, y, 7.5).coef.round(3).tolist()
    [0.319, 0.0]
    """
    lams = [options.nonnegative(lam)]
    return path(X, y, lams, gamma=gamma, weights=weights, ridge=ridge, tol=tol, polish=polish)[0]


def path(
    X: Matrix,
    y: Labels,
    lams: Numbers | None = None,
    *,
    gamma: float = 10.0,
    weights: NumbersByName | None = None,
    ridge: float = 0.0,
    n_lams: int = N_LAMS,
    ratio: float = RATIO,
    tol: float = TOL,
    polish: bool = POLISH,
) -> Path:
    """Solve ROAD at many values of λ.

    It minimises ½wᵀΣ̂w + λ·Σ_j weights_j·|w_j| + ridge·‖w‖² + ½γ(wᵀδ/2 − 1)², where Σ̂ is the pooled
    covariance and δ is the difference between the class means.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, p)
        The samples. They are not standardised.
    y : array-like of shape (n,)
        Each sample's class. There must be two, and they are taken in sorted order.
    lams : array-like of shape (n_lams,), optional
        The values of λ, in any order. By default, a geometric grid down from `lambda_max`.
    gamma : float, default 10.0
        γ, the weight of the term that stands in for the constraint wᵀδ/2 = 1. It must be positive.
    weights : array-like of shape (p,) or mapping, optional
        Each feature's factor on λ, by position or by column name; by default 1. A weight of 0 leaves a
        feature unpenalised, and infinity removes it.
    ridge : float, default 0.0
        The penalty on ‖w‖².
    n_lams : int, default 100
        The number of values in the default grid.
    ratio : float, default 0.01
        The default grid's last λ over its first.
    tol : float, default 1e-10
        The relative duality gap to reach.
    polish : bool, default True
        Whether to finish exactly, by an active-set method. False is coordinate descent alone.

    Returns
    -------
    Path
        The solution at each λ, in the order of `lams`.

    Raises
    ------
    InputError
        If the data or an argument cannot be used.
    NotUniqueError
        If the unpenalised features are linearly dependent and there is no ridge. At λ = 0 none is penalised.
    SolverError
        If `tol` cannot be reached.

    Examples
    --------
    >>> from sparseda.fast import road
    >>> X = [[0, 1], [1, 0], [2, 1], [3, 1], [4, 0], [5, 2]]
    >>> y = [0, 0, 0, 1, 1, 1]
    >>> road.path(X, y, n_lams=3).lams.round(3).tolist()
    [15.0, 1.5, 0.15]
    """
    return PathFollower(prepare(X, y, "road"), gamma, weights, ridge, tol, polish).path(lams, n_lams, ratio)


def lambda_max(
    X: Matrix, y: Labels, *, gamma: float = 10.0, weights: NumbersByName | None = None, ridge: float = 0.0
) -> float:
    """Find the smallest λ at which ROAD selects no penalised feature.

    With no weights it is γ·max_j |δ_j|/2, where δ is the difference between the class means.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, p)
        The samples. They are not standardised.
    y : array-like of shape (n,)
        Each sample's class. There must be two, and they are taken in sorted order.
    gamma : float, default 10.0
        γ, the weight of the term that stands in for the constraint wᵀδ/2 = 1. It must be positive.
    weights : array-like of shape (p,) or mapping, optional
        Each feature's factor on λ, by position or by column name; by default 1. A weight of 0 leaves a
        feature unpenalised, and infinity removes it.
    ridge : float, default 0.0
        The penalty on ‖w‖².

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
    >>> from sparseda.fast import road
    >>> X = [[0, 1], [1, 0], [2, 1], [3, 1], [4, 0], [5, 2]]
    >>> y = [0, 0, 0, 1, 1, 1]
    >>> round(road.lambda_max(X, y), 3)
    15.0
    """
    design, checked = prepare_weighted(X, y, "road", gamma=gamma, weights=weights, ridge=ridge)
    return _lambda_max(design, **checked)


class PathFollower(SizeAwareFollower):
    """Follows the path a stretch of λ at a time, keeping its warm start and working set in between."""

    def __init__(
        self,
        design: Design,
        gamma: float = 10.0,
        weights: NumbersByName | None = None,
        ridge: float = 0.0,
        tol: float = TOL,
        polish: bool = POLISH,
    ) -> None:
        design, checked = prepare_weighted(design, None, "road", gamma=gamma, weights=weights, ridge=ridge)
        self._design = design
        self._gamma = checked["gamma"]
        self._weights = checked["weights"]
        self._ridge = checked["ridge"]
        between, scores = _as_lasso(design, self._gamma)
        lasso_ridge = 2 * (design.size - 2) * self._ridge
        working_set = WorkingSet(design, tol, polish, between, lasso_ridge, weights=self._weights)
        self._lasso = LassoPath(working_set, scores)

    @property
    def lambda_max(self) -> float:
        """The smallest λ that selects no penalised feature."""
        return _lambda_max(self._design, self._gamma, self._weights, self._ridge)

    def advance(self, lams: Array, max_features: int | None = None) -> Path:
        """Solve at the next values of λ, down to the first with more than `max_features` features."""
        degrees_of_freedom = self._design.size - 2
        fits = self._lasso.advance(degrees_of_freedom * lams, max_features)
        lams = lams[: len(fits.gaps)]
        variance = fits.within / degrees_of_freedom
        w_delta = fits.class_means[:, 1] - fits.class_means[:, 0]
        penalty = lams * fits.l1 + self._ridge * np.vecdot(fits.betas, fits.betas)
        objective = variance / 2 + penalty + self._gamma / 2 * (w_delta / 2 - 1) ** 2
        return PathWithScatters(
            lams,
            self._design.p,
            fits.features,
            fits.betas,
            fits.within[:, None, None],
            objective=objective,
            gap=fits.gaps,
        )


def _as_lasso(design: Design, gamma: float) -> tuple[float, Array]:
    """Compute b, and the target's value in each class."""
    first_share, second_share = design.priors
    between = float(np.sqrt((design.size - 2) * gamma / (4 * design.size * first_share * second_share)))
    return between, 2 * between * np.array([-second_share, first_share])


def _lambda_max(design: Design, gamma: float, weights: Array | None, ridge: float) -> float:
    """A feature stays at 0 while |x_jᵀr| ≤ μ·weights_j, with r from the unpenalised features' fit."""
    degrees_of_freedom = design.size - 2
    between, scores = _as_lasso(design, gamma)
    gradients = null_gradients(design, scores[None], weights, 2 * degrees_of_freedom * ridge, between)
    return float(np.abs(gradients).max()) / degrees_of_freedom
