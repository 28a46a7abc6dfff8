"""SOS, sparse optimal scoring: K − 1 directions for K classes, found one at a time.

    min ‖Yθ − Xβ‖² + λ·Σ_j w_j|β_j| + ridge·‖β‖²    subject to θᵀDθ = 1 and θᵀDq = 0,

for q = 1 and each earlier direction's θ. Y holds the class indicators, θ holds a score for each class, X is
centred, and D = YᵀY/n is the diagonal matrix of the classes' shares π.

- With two classes the constraints fix θ = (−√(π₂/π₁), √(π₁/π₂)), and what is left is one lasso, at μ = λ/2.
- With three, a search of the circle of scores finds the global minimum.
- With more, or from the caller's starts, each direction is the best stationary point that alternating between
  β and θ reaches.

`_nonconvex/directions.py` has the last two. A solution's `gap` is the largest of its directions' lasso gaps.
"""

import numpy as np

from sparseda.core import options
from sparseda.core.data import Array
from sparseda.core.solution import Path, PathWithScatters, Solution, StoredPath, merged
from sparseda.core.types import Labels, Matrix, Numbers, NumbersByName
from sparseda.fast._common import grid
from sparseda.fast._common.accuracy import POLISH, TOL, checked_gaps
from sparseda.fast._common.follower import Follower
from sparseda.fast._common.grid import N_LAMS, RATIO
from sparseda.fast._data.design import Design, prepare
from sparseda.fast._data.penalty import null_gradients, prepare_weighted
from sparseda.fast._lasso import LassoPath, selection
from sparseda.fast._lasso.working_set import WorkingSet
from sparseda.fast._nonconvex.alternation import Alternation
from sparseda.fast._nonconvex.circle import search_circle
from sparseda.fast._nonconvex.directions import DirectionFinder

# The further starts of `best_known`, with more than three classes.
RANDOM_STARTS = 30
# A proof is solved a digit beyond the default tolerance, so that its own error does not use that up.
PROOF_TOL = 1e-11


def solve(
    X: Matrix,
    y: Labels,
    lam: float,
    *,
    weights: NumbersByName | None = None,
    ridge: float = 0.0,
    starts: Matrix | Numbers | None = None,
    tol: float = TOL,
    polish: bool = POLISH,
) -> Solution:
    """Solve SOS at one λ.

    Each direction minimises ‖Yθ − Xβ‖² + λ·Σ_j w_j|β_j| + ridge·‖β‖², for centred X and the class indicators
    Y. Its scores Yθ have a mean of 0 and a mean square of 1, and are orthogonal to the earlier directions'.
    With four or more classes, or from `starts`, the answer is stationary, and need not be the minimum.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, p)
        The samples. They are not standardised.
    y : array-like of shape (n,)
        Each sample's class. The K classes are taken in sorted order.
    lam : float
        λ, which is at least 0.
    weights : array-like of shape (p,) or mapping, optional
        The factors w_j on λ, by position or by column name; by default 1. A weight of 0 leaves a feature
        unpenalised, and infinity removes it.
    ridge : float, default 0.0
        The penalty on ‖β‖².
    starts : array-like of shape (starts, K), optional
        Rows of class scores to alternate from, in place of the standard starts.
    tol : float, default 1e-10
        The relative duality gap to reach.
    polish : bool, default True
        Whether to finish exactly, by an active-set method. False is coordinate descent alone.

    Returns
    -------
    Solution
        A row of `coef`, (K − 1, p), and of `theta`, (K − 1, K), for each direction; their `objectives`, whose
        sum is the `objective`; and the `gap`.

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
    >>> from sparseda.fast import sos
    >>> X = [[0, 1], [1, 0], [2, 1], [3, 1], [4, 0], [5, 2]]
    >>> y = [0, 0, 1, 1, 2, 2]
    >>> solution = sos.solve(X, y, 10.0)
    >>> solution.coef.shape, solution.support.tolist()
    ((2, 2), [0])
    """
    lams = [options.nonnegative(lam)]
    return path(X, y, lams, weights=weights, ridge=ridge, starts=starts, tol=tol, polish=polish)[0]


def path(
    X: Matrix,
    y: Labels,
    lams: Numbers | None = None,
    *,
    weights: NumbersByName | None = None,
    ridge: float = 0.0,
    starts: Matrix | Numbers | None = None,
    n_lams: int = N_LAMS,
    ratio: float = RATIO,
    warm: bool = False,
    tol: float = TOL,
    polish: bool = POLISH,
) -> Path:
    """Solve SOS at many values of λ.

    Each direction minimises ‖Yθ − Xβ‖² + λ·Σ_j w_j|β_j| + ridge·‖β‖², for centred X and the class indicators
    Y. Its scores Yθ have a mean of 0 and a mean square of 1, and are orthogonal to the earlier directions'.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, p)
        The samples. They are not standardised.
    y : array-like of shape (n,)
        Each sample's class. The K classes are taken in sorted order.
    lams : array-like of shape (n_lams,), optional
        The values of λ, in any order. By default, a geometric grid down from `lambda_max`.
    weights : array-like of shape (p,) or mapping, optional
        The factors w_j on λ, by position or by column name; by default 1. A weight of 0 leaves a feature
        unpenalised, and infinity removes it.
    ridge : float, default 0.0
        The penalty on ‖β‖².
    starts : array-like of shape (starts, K), optional
        Rows of class scores to alternate from, in place of the standard starts.
    n_lams : int, default 100
        The number of values in the default grid.
    ratio : float, default 0.01
        The default grid's last λ over its first.
    warm : bool, default False
        Whether, with four or more classes, each direction goes on from its scores at the λ before, with no
        search. That is much quicker. Its points are stationary too, but need not be those of `solve`.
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
    >>> from sparseda.fast import sos
    >>> X = [[0, 1], [1, 0], [2, 1], [3, 1], [4, 0], [5, 2]]
    >>> y = [0, 0, 1, 1, 2, 2]
    >>> sos.path(X, y, [25.0, 10.0, 0.1]).sizes.tolist()
    [0, 1, 2]
    """
    follower = PathFollower(prepare(X, y, "sos"), weights, ridge, starts, warm, tol, polish)
    return follower.path(lams, n_lams, ratio)


def lambda_max(
    X: Matrix,
    y: Labels,
    *,
    weights: NumbersByName | None = None,
    ridge: float = 0.0,
    starts: Matrix | Numbers | None = None,
) -> float:
    """Find the smallest λ at which SOS selects no penalised feature, whatever the scores.

    If all are penalised it is 2n·max_j √(Σ_k π_k·(μ_kj − x̄_j)²)/w_j, for the class means μ_k and shares π_k.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, p)
        The samples. They are not standardised.
    y : array-like of shape (n,)
        Each sample's class. The K classes are taken in sorted order.
    weights : array-like of shape (p,) or mapping, optional
        The factors w_j on λ, by position or by column name; by default 1. A weight of 0 leaves a feature
        unpenalised, and infinity removes it.
    ridge : float, default 0.0
        The penalty on ‖β‖².
    starts : array-like of shape (starts, K), optional
        It does not affect the result, and is accepted so that every function takes the same options.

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
    >>> from sparseda.fast import sos
    >>> X = [[0, 1], [1, 0], [2, 1], [3, 1], [4, 0], [5, 2]]
    >>> y = [0, 0, 1, 1, 2, 2]
    >>> round(sos.lambda_max(X, y), 3)
    19.596
    """
    design, checked = prepare_weighted(X, y, "sos", weights=weights, ridge=ridge, starts=starts)
    return _lambda_max(design, checked["weights"], checked["ridge"])


def best_known(
    X: Matrix,
    y: Labels,
    lam: float,
    *,
    weights: NumbersByName | None = None,
    ridge: float = 0.0,
    starts: Matrix | Numbers | None = None,
) -> dict[str, Array]:
    """Search thoroughly for SOS's lowest objective, so that other answers can be ranked against it.

    With four or more classes, 30 seeded random starts are added to the standard ones.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, p)
        The samples. They are not standardised.
    y : array-like of shape (n,)
        Each sample's class. The K classes are taken in sorted order.
    lam : float
        λ, which is at least 0.
    weights : array-like of shape (p,) or mapping, optional
        The factors w_j on λ, by position or by column name; by default 1. A weight of 0 leaves a feature
        unpenalised, and infinity removes it.
    ridge : float, default 0.0
        The penalty on ‖β‖².
    starts : array-like of shape (starts, K), optional
        It does not affect the result, and is accepted so that every function takes the same options.

    Returns
    -------
    dict of str to ndarray
        "coef" and "theta", as `solve` gives them. With three classes there is a "proof" too. Each of its rows
        has three scores and then their β, from which the certificate bounds the objective of all other
        scores.

    Raises
    ------
    InputError
        If the data or an argument cannot be used.
    NotUniqueError
        If the unpenalised features are linearly dependent and there is no ridge. At λ = 0 none is penalised.
    SolverError
        If the default tolerance cannot be reached.

    Examples
    --------
    >>> from sparseda.fast import sos
    >>> X = [[0, 1], [1, 0], [2, 1], [3, 1], [4, 0], [5, 2]]
    >>> y = [0, 0, 1, 1, 2, 2]
    >>> sorted(sos.best_known(X, y, 10.0))
    ['coef', 'proof', 'theta']
    """
    design, checked = prepare_weighted(X, y, "sos", weights=weights, ridge=ridge, starts=None)
    best = solve(X, y, lam, weights=weights, ridge=ridge)
    if design.n_classes > 3:
        random_starts = np.random.default_rng(0).standard_normal((RANDOM_STARTS, design.n_classes))
        all_starts = np.vstack([np.asarray(best.theta), random_starts])
        best = solve(X, y, lam, weights=weights, ridge=ridge, starts=all_starts)
    parts = {"coef": best.coef, "theta": np.asarray(best.theta)}
    if design.n_classes == 3:
        parts["proof"] = _proof(design, checked["weights"], checked["ridge"], parts["theta"], best.lam)
    return parts


class PathFollower(Follower):
    """Follows the path a stretch of λ at a time, keeping its warm start and working set in between."""

    def __init__(
        self,
        design: Design,
        weights: NumbersByName | None = None,
        ridge: float = 0.0,
        starts: Matrix | Numbers | None = None,
        warm: bool = False,
        tol: float = TOL,
        polish: bool = POLISH,
    ) -> None:
        design, checked = prepare_weighted(design, None, "sos", weights=weights, ridge=ridge, starts=starts)
        self._design = design
        self._weights = checked["weights"]
        self._ridge = checked["ridge"]
        working_set = WorkingSet(design, tol, polish, ridge=self._ridge, weights=self._weights)
        self._tol = working_set.state.tol
        self._engine: LassoPath | DirectionFinder
        if design.n_classes == 2:
            self._engine = LassoPath(working_set, _two_class_scores(design))
        else:
            self._engine = DirectionFinder(working_set, checked["starts"], warm)

    @property
    def lambda_max(self) -> float:
        """The smallest λ that selects no penalised feature, whatever the scores."""
        return _lambda_max(self._design, self._weights, self._ridge)

    def advance(self, lams: Array) -> Path:
        """Solve at the next values of λ."""
        if isinstance(self._engine, LassoPath):
            return self._one_direction(self._engine, lams)
        return self._several_directions(self._engine, lams)

    def advance_to_size(self, lams: Array, max_features: int) -> Path:
        """Solve down to the first λ with more than `max_features` features. The lasso goes no further."""
        if isinstance(self._engine, LassoPath):
            return self._one_direction(self._engine, lams, max_features)
        return super().advance_to_size(lams, max_features)

    def _one_direction(self, lasso: LassoPath, lams: Array, max_features: int | None = None) -> Path:
        design = self._design
        scores = _two_class_scores(design)
        fits = lasso.advance(lams / 2, max_features)
        lams = lams[: len(fits.gaps)]
        squared_error = fits.within + (scores - fits.class_means) ** 2 @ design.counts
        objective = squared_error + lams * fits.l1 + self._ridge * np.vecdot(fits.betas, fits.betas)
        return PathWithScatters(
            lams,
            design.p,
            fits.features,
            fits.betas[:, None],
            fits.within[:, None, None],
            objective=objective,
            objectives=objective[:, None],
            theta=[scores[None]] * len(lams),
            gap=fits.gaps,
        )

    def _several_directions(self, finder: DirectionFinder, lams: Array) -> Path:
        design = self._design
        falling, given_order = grid.descending(lams)
        found = finder.advance(falling)
        solutions = [found[i] for i in given_order]
        directions = [direction for solution in solutions for direction in solution]

        shape = (len(lams), design.n_classes - 1)
        features, betas = merged([(direction.features, direction.beta[None]) for direction in directions])
        thetas = np.reshape([direction.theta for direction in directions], (*shape, design.n_classes))
        objectives = np.reshape([direction.objective for direction in directions], shape)
        gaps = np.reshape([direction.gap for direction in directions], shape)
        return StoredPath(
            lams,
            design.p,
            features,
            betas.reshape(*shape, len(features)),
            objective=objectives.sum(axis=1),
            objectives=objectives,
            theta=thetas,
            gap=checked_gaps(gaps.max(axis=1), self._tol),
        )


def _two_class_scores(design: Design) -> Array:
    first_share, second_share = design.priors
    return np.array([-np.sqrt(second_share / first_share), np.sqrt(first_share / second_share)])


def _lambda_max(design: Design, weights: Array | None, ridge: float) -> float:
    """A feature stays at 0 while |x_jᵀr|/w_j ≤ λ/2, for the residual r of the unpenalised features' fit.

    x_jᵀr is linear in θ. Its largest value over θᵀDθ = 1 is the norm of its values on a
    D-orthonormal basis.
    """
    gradients = null_gradients(design, np.diag(design.priors**-0.5), weights, ridge)
    return 2 * float(np.sqrt((gradients**2).sum(axis=0).max()))


def _proof(design: Design, weights: Array | None, ridge: float, theta: Array, lam: float) -> Array:
    """Search the circle from the best scores, `theta[0]`, and list each score tried beside its dense β."""
    working_set = WorkingSet(design, PROOF_TOL, polish=True, ridge=ridge, weights=weights)
    selection.choose_first_features(working_set, np.abs(working_set.correlations(theta[0])))
    search = search_circle(Alternation(working_set), basis=theta, a=np.array([1, 0]), mu=lam / 2)
    betas = np.zeros((len(search.scores), design.p))
    betas[:, search.features] = search.betas
    return np.hstack([search.scores, betas])
