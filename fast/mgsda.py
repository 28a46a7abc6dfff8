"""MGSDA, multi-group sparse discriminant analysis: a group-lasso regression on fixed class scores.

    min ‖YΘ − X̃Vᵀ‖² + λ·Σ_j w_j‖V_·j‖₂ + ridge·‖V‖²

Y holds the class indicators, Θ holds Helmert's K − 1 scores, and X̃ is X with centred columns. V is (K − 1,
p). Half of that objective is the group-lasso engine's `Regression`, with μ = λ/2. With two classes the
problem is SOS's, whose lasso has a quicker exact finish.
"""

import numpy as np

from sparseda.core import options
from sparseda.core.data import Array
from sparseda.core.solution import Path, PathWithScatters, Solution
from sparseda.core.types import Labels, Matrix, Numbers, NumbersByName
from sparseda.fast import sos
from sparseda.fast._common.accuracy import POLISH, TOL, checked_gaps
from sparseda.fast._common.follower import SizeAwareFollower
from sparseda.fast._common.grid import N_LAMS, RATIO
from sparseda.fast._data.design import Design, prepare
from sparseda.fast._data.penalty import prepare_weighted
from sparseda.fast._group.path import GroupLassoPath
from sparseda.fast._group.problem import Regression
from sparseda.fast._group.residuals import replace_nearly_spanned

_FINISH_UP_TO = 1000  # features, up to which Newton's method can afford to finish a single λ
_CLOSE_FIT = 1e-4  # An objective under this share of ‖YΘ‖² has lost four digits, and is recomputed.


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
    """Solve MGSDA at one λ.

    It minimises ‖YΘ − X̃Vᵀ‖² + λ·Σ_j w_j‖V_·j‖₂ + ridge·‖V‖², where Θ holds Helmert's scores.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, p)
        The samples. They are not standardised.
    y : array-like of shape (n,)
        Each sample's class. There must be two or more, and they are taken in sorted order.
    lam : float
        λ, which is at least 0.
    weights : array-like of shape (p,) or mapping, optional
        The factors w_j on λ, by position or by column name; by default 1. A weight of 0 leaves a feature
        unpenalised, and infinity removes it.
    ridge : float, default 0.0
        The penalty on ‖V‖².
    tol : float, default 1e-10
        The relative duality gap to reach.
    polish : bool, default True
        Whether to use splitting and Newton's method. False is block coordinate descent alone.

    Returns
    -------
    Solution
        V as `coef`, of shape (K − 1, p), with Θᵀ as `theta`, the `objective` and the `gap`.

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
    >>> from sparseda.fast import mgsda
    >>> X = [[0, 1], [1, 0], [2, 1], [3, 1], [4, 0], [5, 2]]
    >>> y = [0, 0, 1, 1, 2, 2]
    >>> mgsda.solve(X, y, 10.0).coef.round(3).tolist()
    [[0.137, 0.0], [0.237, 0.0]]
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
    max_features: int | None = None,
    tol: float = TOL,
    polish: bool = POLISH,
) -> Path:
    """Solve MGSDA at many values of λ.

    At each it minimises ‖YΘ − X̃Vᵀ‖² + λ·Σ_j w_j‖V_·j‖₂ + ridge·‖V‖², where Θ holds Helmert's scores.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, p)
        The samples. They are not standardised.
    y : array-like of shape (n,)
        Each sample's class. There must be two or more, and they are taken in sorted order.
    lams : array-like of shape (n_lams,), optional
        The values of λ, in any order. By default, a geometric grid down from `lambda_max`.
    weights : array-like of shape (p,) or mapping, optional
        The factors w_j on λ, by position or by column name; by default 1. A weight of 0 leaves a feature
        unpenalised, and infinity removes it.
    ridge : float, default 0.0
        The penalty on ‖V‖².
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
    NotUniqueError
        If the unpenalised features are linearly dependent and there is no ridge. At λ = 0 none is penalised.
    SolverError
        If `tol` cannot be reached.

    Examples
    --------
    >>> from sparseda.fast import mgsda
    >>> X = [[0, 1], [1, 0], [2, 1], [3, 1], [4, 0], [5, 2]]
    >>> y = [0, 0, 1, 1, 2, 2]
    >>> mgsda.path(X, y, n_lams=3).sizes.tolist()
    [0, 1, 2]
    """
    design = prepare(X, y, "mgsda")
    if design.n_classes == 2 and max_features is None:
        return sos.path(
            design, y, lams, weights=weights, ridge=ridge, n_lams=n_lams, ratio=ratio, tol=tol, polish=polish
        )
    follower = PathFollower(design, weights, ridge, tol, polish)
    return follower.advance(follower.chosen_grid(lams, n_lams, ratio), max_features)


def lambda_max(X: Matrix, y: Labels, *, weights: NumbersByName | None = None, ridge: float = 0.0) -> float:
    """Find the smallest λ at which MGSDA selects no penalised feature.

    With no weight of 0, it is 2n·max_j √(Σ_k π_k(μ_kj − x̄_j)²)/w_j.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, p)
        The samples. They are not standardised.
    y : array-like of shape (n,)
        Each sample's class. There must be two or more, and they are taken in sorted order.
    weights : array-like of shape (p,) or mapping, optional
        The factors w_j on λ, by position or by column name; by default 1. A weight of 0 leaves a feature
        unpenalised, and infinity removes it.
    ridge : float, default 0.0
        The penalty on ‖V‖².

    Returns
    -------
    float
        λ_max.

    Raises
    ------
    InputError
        If the data or an argument cannot be used.
    NotUniqueError
        If the unpenalised features are linearly dependent and there is no ridge.

    Examples
    --------
    >>> from sparseda.fast import mgsda
    >>> X = [[0, 1], [1, 0], [2, 1], [3, 1], [4, 0], [5, 2]]
    >>> y = [0, 0, 1, 1, 2, 2]
    >>> round(mgsda.lambda_max(X, y), 3)
    19.596
    """
    return PathFollower(prepare(X, y, "mgsda"), weights, ridge).lambda_max


class PathFollower(SizeAwareFollower):
    """MGSDA's path, a stretch of λ at a time. Each stretch starts warm from where the last one ended."""

    def __init__(
        self,
        design: Design,
        weights: NumbersByName | None = None,
        ridge: float = 0.0,
        tol: float = TOL,
        polish: bool = POLISH,
    ) -> None:
        design, checked = prepare_weighted(design, None, "mgsda", weights=weights, ridge=ridge)
        self._tol = options.nonnegative(tol, "tol", positive=True)
        self._change_of_variables = replace_nearly_spanned(design, **checked)
        if self._change_of_variables is not None:
            design = self._change_of_variables.design
        self._problem = Regression(design, _helmert_scores(design.counts), **checked)
        self._engine = GroupLassoPath(self._problem, self._tol, polish, _FINISH_UP_TO)

    @property
    def lambda_max(self) -> float:
        """The smallest λ that selects no penalised feature."""
        return 2 * self._engine.mu_max

    def advance(self, lams: Array, max_features: int | None = None) -> Path:
        """The solutions at `lams`, down to the first with more than `max_features` features."""
        problem = self._problem
        design = problem.design
        fits, is_solved = self._engine.advance(lams / 2, max_features)
        features, values = fits.features, fits.values
        lams = lams[is_solved]
        objectives = problem.total + 2 * fits.objectives
        # The quadratics are the scatter of XVᵀ, which is that within the classes plus that between them.
        class_means = values @ design.means[:, features].T
        scatters = fits.quadratics - (class_means * design.counts) @ class_means.mT
        close = np.flatnonzero(objectives < _CLOSE_FIT * problem.total)
        if len(close):
            scatters[close] = design.projected_scatter(features, values[close])
            objectives[close] = _objectives(problem, features, values[close], scatters[close], lams[close])
        if self._change_of_variables is not None:
            features, values = self._change_of_variables.restored(features, values)
        return PathWithScatters(
            lams,
            design.p,
            features,
            values,
            scatters,
            objective=objectives,
            theta=[problem.scores] * len(lams),
            gap=checked_gaps(fits.gaps, self._tol),
        )


def _helmert_scores(counts: Array) -> Array:
    """Θᵀ, of shape (K − 1, K). Row r sets class r + 1 against those before it, with mean 0 and variance 1."""
    n_classes = len(counts)
    scores = np.zeros((n_classes - 1, n_classes))
    for r in range(n_classes - 1):
        scores[r, : r + 1] = -counts[r + 1]
        scores[r, r + 1] = counts[: r + 1].sum()
    variances = scores**2 @ counts / counts.sum()
    return scores / np.sqrt(variances)[:, None]


def _objectives(problem: Regression, features: Array, values: Array, scatters: Array, lams: Array) -> Array:
    """The objective as a sum of positive terms. The squared error is within and between classes."""
    design = problem.design
    within = scatters.trace(axis1=1, axis2=2)
    mean_residuals = problem.scores - values @ design.means[:, features].T
    between = (mean_residuals**2 @ design.counts).sum(axis=1)
    sizes = np.linalg.norm(values, axis=1)
    penalties = lams * (sizes @ problem.weights[features]) + problem.ridge * (sizes**2).sum(axis=1)
    return within + between + penalties
