"""DSDA, direct sparse discriminant analysis: a lasso regression on the coded labels of two classes.

    min ‖t − β₀ − Xβ‖² + λ·Σ_j w_j|β_j| + ridge·‖β‖².

The target t is −n/n₁ in the first class and n/n₂ in the second. It sums to 0, so β₀ = −x̄ᵀβ, and what is left
is a regression on centred X. Half of that objective is the lasso engine's, with μ = λ/2.

The squared error splits into its parts within and between the classes. With W for X less each row's class
mean μ_k, it is ‖Wβ‖² + Σ_k n_k·(t_k − (μ_k − x̄)ᵀβ)².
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
    weights: NumbersByName | None = None,
    ridge: float = 0.0,
    tol: float = TOL,
    polish: bool = POLISH,
) -> Solution:
    """Solve DSDA at one λ.

    It minimises ‖t − β₀ − Xβ‖² + λ·Σ_j w_j|β_j| + ridge·‖β‖², where t is −n/n₁ or n/n₂ by class.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, p)
        The samples. They are not standardised.
    y : array-like of shape (n,)
        Each sample's class. There must be two, and they are taken in sorted order.
    lam : float
        λ, which is at least 0.
    weights : array-like of shape (p,) or mapping, optional
        The factors w_j on λ, by position or by column name; by default 1. A weight of 0 leaves a feature
        unpenalised, and infinity removes it.
    ridge : float, default 0.0
        The penalty on ‖β‖².
    tol : float, default 1e-10
        The relative duality gap to reach.
    polish : bool, default True
        Whether to finish exactly, by an active-set method. False is coordinate descent alone.

    Returns
    -------
    Solution
        β as `coef`, of shape (p,), with β₀ as `intercept`, the `objective` and the `gap`.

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
    >>> from sparseda.fast import dsda
    >>> X = [[0, 1], [1, 0], [2, 1], [3, 1], [4, 0], [5, 2]]
    >>> y = [0, 0, 0, 1, 1, 1]
    >>> dsda.solve(X, y, 18.0).coef.round(3).tolist()
    [0.514, 0.0]
    """
    lams = [options.nonnegative(lam)]
    return path(X, y, lams, weights=weights, ridge=ridge, tol=tol, polish=polish)[0]


def path(
    X: Matrix,
    y: Labels,
    lams: Numbers | None = None,
    *,
    weights: NumbersByName | None = None,
    ridge: float = 0.0,
    n_lams: int = N_LAMS,
    ratio: float = RATIO,
    tol: float = TOL,
    polish: bool = POLISH,
) -> Path:
    """Solve DSDA at many values of λ.

    At each it minimises ‖t − β₀ − Xβ‖² + λ·Σ_j w_j|β_j| + ridge·‖β‖², where t is −n/n₁ or n/n₂ by class.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, p)
        The samples. They are not standardised.
    y : array-like of shape (n,)
        Each sample's class. There must be two, and they are taken in sorted order.
    lams : array-like of shape (n_lams,), optional
        The values of λ, in any order. By default, a geometric grid down from `lambda_max`.
    weights : array-like of shape (p,) or mapping, optional
        The factors w_j on λ, by position or by column name; by default 1. A weight of 0 leaves a feature
        unpenalised, and infinity removes it.
    ridge : float, default 0.0
        The penalty on ‖β‖².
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
    >>> from sparseda.fast import dsda
    >>> X = [[0, 1], [1, 0], [2, 1], [3, 1], [4, 0], [5, 2]]
    >>> y = [0, 0, 0, 1, 1, 1]
    >>> dsda.path(X, y, n_lams=3).sizes.tolist()
    [0, 1, 2]
    """
    return PathFollower(prepare(X, y, "dsda"), weights, ridge, tol, polish).path(lams, n_lams, ratio)


def lambda_max(X: Matrix, y: Labels, *, weights: NumbersByName | None = None, ridge: float = 0.0) -> float:
    """Find the smallest λ at which DSDA selects no penalised feature.

    If all are penalised it is 2n·max_j |δ_j|/w_j, where δ is the difference between the class means.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, p)
        The samples. They are not standardised.
    y : array-like of shape (n,)
        Each sample's class. There must be two, and they are taken in sorted order.
    weights : array-like of shape (p,) or mapping, optional
        The factors w_j on λ, by position or by column name; by default 1. A weight of 0 leaves a feature
        unpenalised, and infinity removes it.
    ridge : float, default 0.0
        The penalty on ‖β‖².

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
    >>> from sparseda.fast import dsda
    >>> X = [[0, 1], [1, 0], [2, 1], [3, 1], [4, 0], [5, 2]]
    >>> y = [0, 0, 0, 1, 1, 1]
    >>> round(dsda.lambda_max(X, y), 3)
    36.0
    """
    design, checked = prepare_weighted(X, y, "dsda", weights=weights, ridge=ridge)
    return _lambda_max(design, **checked)


class PathFollower(SizeAwareFollower):
    """Follows the path a stretch of λ at a time, keeping its warm start and working set in between."""

    def __init__(
        self,
        design: Design,
        weights: NumbersByName | None = None,
        ridge: float = 0.0,
        tol: float = TOL,
        polish: bool = POLISH,
    ) -> None:
        design, checked = prepare_weighted(design, None, "dsda", weights=weights, ridge=ridge)
        self._design = design
        self._weights = checked["weights"]
        self._ridge = checked["ridge"]
        self._scores = _class_scores(design)
        self._lasso = LassoPath(WorkingSet(design, tol, polish, **checked), self._scores)

    @property
    def lambda_max(self) -> float:
        """The smallest λ that selects no penalised feature."""
        return _lambda_max(self._design, self._weights, self._ridge)

    def advance(self, lams: Array, max_features: int | None = None) -> Path:
        """Solve at the next values of λ, down to the first with more than `max_features` features."""
        design = self._design
        fits = self._lasso.advance(lams / 2, max_features)
        lams = lams[: len(fits.gaps)]
        squared_error = fits.within + (self._scores - fits.class_means) ** 2 @ design.counts
        objective = squared_error + lams * fits.l1 + self._ridge * np.vecdot(fits.betas, fits.betas)
        column_means = design.center[fits.features] * design.scale[fits.features]
        intercept = -(fits.betas @ column_means)
        return PathWithScatters(
            lams,
            design.p,
            fits.features,
            fits.betas,
            fits.within[:, None, None],
            objective=objective,
            intercept=intercept,
            gap=fits.gaps,
        )


def _class_scores(design: Design) -> Array:
    """Compute the target's two values, −n/n₁ and n/n₂."""
    return np.array([-1, 1]) / design.priors


def _lambda_max(design: Design, weights: Array | None, ridge: float) -> float:
    """A feature stays at 0 while |x_jᵀr|/w_j ≤ λ/2, for the residual r of the unpenalised features' fit."""
    gradients = null_gradients(design, _class_scores(design)[None], weights, ridge)
    return 2 * float(np.abs(gradients).max())
