"""FSDA, Fisher's sparse discriminant analysis, for two classes.

    min ‖Wβ‖²/n + λ·Σ_j w_j|β_j| + ridge·‖β‖²    subject to δᵀβ = 1.

W is X less each row's class mean, and δ = μ₂ − μ₁ is the difference between the class means.

For centred X, ‖Xβ‖² = ‖Wβ‖² + n·π₁π₂·(δᵀβ)², where π holds the classes' shares. On the constraint the last
term is constant. And δ = Xᵀt for the target t that is −1/n₁ or 1/n₂ by class. So n/2 times the objective is,
up to a constant, that of the lasso engine's constrained problem, with μ = nλ/2 and a ridge of n·ridge.
The constraint's multiplier only rescales t, which is why FSDA's directions are DSDA's (Mai and Zou 2012,
Theorem 1).

β is never 0. As λ grows, it ends on the features with the largest |δ_j|/w_j, which meet the constraint at the
least penalty. λ_max is the λ from which it stays there.
"""

import numpy as np

from sparseda.core import options
from sparseda.core.data import Array
from sparseda.core.errors import InfeasibleError
from sparseda.core.solution import Path, PathWithScatters, Solution
from sparseda.core.types import Labels, Matrix, Numbers, NumbersByName
from sparseda.fast._common import grid
from sparseda.fast._common.accuracy import POLISH, TOL
from sparseda.fast._common.follower import SizeAwareFollower
from sparseda.fast._common.grid import N_LAMS, RATIO
from sparseda.fast._data.design import Design, prepare
from sparseda.fast._data.penalty import null_gradients, prepare_weighted, unpenalised_fit
from sparseda.fast._lasso import LassoPath, selection
from sparseda.fast._lasso.working_set import WorkingSet

# Values of |δ_j|/w_j that differ by under this share are tied.
TIE = 1e-12
# A sum is taken for 0 if it is under this share of a bound on its terms.
ROUND_OFF = 1e-14
# SciPy's `nnls` allows 3 iterations for each unknown by default, which nearly dependent columns can exceed.
NNLS_ITERATIONS = 50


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
    """Solve FSDA at one λ.

    It minimises ‖Wβ‖²/n + λ·Σ_j w_j|β_j| + ridge·‖β‖² subject to δᵀβ = 1, where W is X less each row's class
    mean, and δ is the difference between the class means.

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
        β as `coef`, of shape (p,), with the constraint's `multiplier`, the `objective` and the `gap`.

    Raises
    ------
    InputError
        If the data or an argument cannot be used.
    InfeasibleError
        If the two class means are equal.
    NotUniqueError
        If the unpenalised features are linearly dependent and there is no ridge. At λ = 0 none is penalised.
    SolverError
        If `tol` cannot be reached.

    Examples
    --------
    >>> from sparseda.fast import fsda
    >>> X = [[0, 1], [1, 0], [2, 1], [3, 1], [4, 0], [5, 2]]
    >>> y = [0, 0, 0, 1, 1, 1]
    >>> fsda.solve(X, y, 1.0).coef.round(3).tolist()
    [0.333, 0.0]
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
    """Solve FSDA at many values of λ.

    It minimises ‖Wβ‖²/n + λ·Σ_j w_j|β_j| + ridge·‖β‖² subject to δᵀβ = 1, where W is X less each row's class
    mean, and δ is the difference between the class means.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, p)
        The samples. They are not standardised.
    y : array-like of shape (n,)
        Each sample's class. There must be two, and they are taken in sorted order.
    lams : array-like of shape (n_lams,), optional
        The values of λ, in any order. By default, a grid down from `lambda_max` that spans the same
        directions as DSDA's.
    weights : array-like of shape (p,) or mapping, optional
        The factors w_j on λ, by position or by column name; by default 1. A weight of 0 leaves a feature
        unpenalised, and infinity removes it.
    ridge : float, default 0.0
        The penalty on ‖β‖².
    n_lams : int, default 100
        The number of values in the default grid.
    ratio : float, default 0.01
        About where the default grid ends, as a share of DSDA's λ_max.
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
    InfeasibleError
        If the two class means are equal.
    NotUniqueError
        If the unpenalised features are linearly dependent and there is no ridge. At λ = 0 none is penalised.
    SolverError
        If `tol` cannot be reached.

    Examples
    --------
    >>> from sparseda.fast import fsda
    >>> X = [[0, 1], [1, 0], [2, 1], [3, 1], [4, 0], [5, 2]]
    >>> y = [0, 0, 0, 1, 1, 1]
    >>> fsda.path(X, y, [1.0, 0.01]).sizes.tolist()
    [1, 2]
    """
    return PathFollower(prepare(X, y, "fsda"), weights, ridge, tol, polish).path(lams, n_lams, ratio)


def lambda_max(X: Matrix, y: Labels, *, weights: NumbersByName | None = None, ridge: float = 0.0) -> float:
    """Find the smallest λ from which FSDA's solution stays at its sparsest.

    It then uses only the features with the largest |δ_j|/w_j, where δ is the difference between the class
    means; or only the unpenalised features, if they can meet the constraint.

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
    InfeasibleError
        If the two class means are equal.

    Examples
    --------
    >>> from sparseda.fast import fsda
    >>> X = [[0, 1], [1, 0], [2, 1], [3, 1], [4, 0], [5, 2]]
    >>> y = [0, 0, 0, 1, 1, 1]
    >>> round(fsda.lambda_max(X, y), 3)
    0.056
    """
    design, checked = prepare_weighted(X, y, "fsda", weights=weights, ridge=ridge)
    return _lambda_max(_working_set(design, **checked, tol=TOL, polish=POLISH))


class PathFollower(SizeAwareFollower):
    """Follows the path a stretch of λ at a time, keeping its warm start and working set in between.

    The default grid takes the classes to be well apart. If they are not, its first step brings in many
    features at once. With `paced_as_dsda` it allows for that, and they come in as on DSDA's grid.
    """

    def __init__(
        self,
        design: Design,
        weights: NumbersByName | None = None,
        ridge: float = 0.0,
        tol: float = TOL,
        polish: bool = POLISH,
        paced_as_dsda: bool = False,
    ) -> None:
        design, checked = prepare_weighted(design, None, "fsda", weights=weights, ridge=ridge)
        self._design = design
        self._ridge = checked["ridge"]
        working_set = _working_set(design, **checked, tol=tol, polish=polish)
        self._lambda_max = _lambda_max(working_set)
        strengths = _strengths(working_set)
        strongest = int(strengths.argmax())
        # At a λ of this size, the penalty on the sparsest β is about as large as the rest of DSDA's
        # objective.
        self._lambda_unit = 2 * design.priors[0] * design.priors[1] * strengths[strongest]
        self._grid_unit = self._lambda_unit
        if paced_as_dsda:
            # By Theorem 1, u is then exactly DSDA's λ/λ_max for as long as one feature is selected.
            within_variance = design.within[strongest] / design.size + self._ridge
            self._grid_unit += 2 * strengths[strongest] * within_variance / design.delta[strongest] ** 2

        # The engine keeps δᵀβ as it is at the start.
        selection.choose_first_features(working_set, np.abs(design.delta))
        working_set.start_at(strongest, 1 / design.delta[strongest])
        self._lasso = LassoPath(working_set, np.array([-1, 1]) / design.counts)

    @property
    def lambda_max(self) -> float:
        """The smallest λ from which the solution stays at its sparsest."""
        return self._lambda_max

    def default_grid(self, n_lams: int = N_LAMS, ratio: float = RATIO) -> Array:
        """Make a grid that is geometric in u = λ/(λ + unit), about DSDA's λ/λ_max for the same direction."""
        unit = self._grid_unit
        if self._lambda_max == 0:
            return np.array([unit])  # any λ gives the same point, and 0 might not have a unique one
        ratio = options.nonnegative(ratio, "ratio", positive=True)
        first_u = self._lambda_max / (self._lambda_max + unit)
        # u ends at `ratio`; or lower, if it would otherwise fall by less than a factor of √ratio.
        later_u = grid.geometric(first_u, n_lams, min(ratio / first_u, np.sqrt(ratio)))[1:]
        return np.concatenate([[self._lambda_max], unit * later_u / (1 - later_u)])

    def advance(self, lams: Array, max_features: int | None = None) -> Path:
        """Solve at the next values of λ, down to the first with more than `max_features` features."""
        design = self._design
        # Past λ_max the answer stays put, and a larger λ would only drown the quadratic term in rounding.
        capped_lams = np.minimum(lams, 2 * self._lambda_max + self._lambda_unit)
        fits = self._lasso.advance(design.size / 2 * capped_lams, max_features)
        lams = lams[: len(fits.gaps)]

        # Rounding lets δᵀβ drift from 1, so each β is divided by it.
        delta_beta = fits.betas @ design.delta[fits.features]
        betas = fits.betas / delta_beta[:, None]
        within = fits.within / delta_beta**2
        quadratic = within / design.size + self._ridge * np.vecdot(betas, betas)
        objective = quadratic + lams * fits.l1 / delta_beta
        # The KKT conditions, times β, give the multiplier as 2·quadratic + λ·Σ_j w_j|β_j|.
        multiplier = objective + quadratic
        return PathWithScatters(
            lams,
            design.p,
            fits.features,
            betas,
            within[:, None, None],
            objective=objective,
            multiplier=multiplier,
            gap=fits.gaps,
        )


def _working_set(design: Design, weights: Array | None, ridge: float, tol: float, polish: bool) -> WorkingSet:
    """Pose FSDA as the engine's constrained problem."""
    return WorkingSet(design, tol, polish, ridge=design.size * ridge, constrained=True, weights=weights)


def _strengths(working_set: WorkingSet) -> Array:
    """Compute |δ_j|/w_j, with the largest weight standing in for 0."""
    differences = np.abs(working_set.design.delta)
    if not working_set.is_weighted:
        return differences
    weights = working_set.weights
    return differences / np.where(weights > 0, weights, weights.max() or 1)


def _lambda_max(working_set: WorkingSet) -> float:
    """Find λ_max, or raise `InfeasibleError` if δ = 0."""
    design = working_set.design
    means_differ = np.abs(design.delta) > ROUND_OFF * working_set.norms / design.size**0.5
    if not means_differ.any():
        raise InfeasibleError("FSDA is infeasible: the two class means are equal, so no β has δᵀβ = 1")
    unpenalised = np.flatnonzero(working_set.weights == 0)
    if means_differ[unpenalised].any():
        return _lambda_max_from_dsda(working_set, unpenalised)
    return _lambda_max_from_sparsest(working_set, unpenalised)


def _lambda_max_from_dsda(working_set: WorkingSet, unpenalised: Array) -> float:
    """Find λ_max where the unpenalised features meet the constraint alone.

    Theorem 1 maps DSDA's λ_max to FSDA's, on division by n·δᵀβ. That is tᵀXβ for DSDA's target and solution.
    """
    design = working_set.design
    scores = np.array([-1, 1]) / design.priors
    target = design.by_row(scores)
    fitted = unpenalised_fit(design, target, unpenalised, working_set.ridge)
    gradients = null_gradients(design, scores[None], working_set.weights, working_set.ridge)
    return float(2 * np.abs(gradients).max() / (fitted @ target))


def _lambda_max_from_sparsest(working_set: WorkingSet, unpenalised: Array) -> float:
    """Find the smallest λ at which the sparsest β meets the KKT conditions.

    Let s be the largest |δ_j|/w_j, and q = ‖Wβ‖²/n + ridge·‖β‖². That β has Σ_j w_j|β_j| = 1/s, so the
    multiplier is 2q + λ/s. With h_j = 2·(WᵀWβ)_j/n − 2q·δ_j, feature j is optimal at 0 while
    |h_j − λ·δ_j/s| ≤ λ·w_j; that is, while λ ≥ s·|h_j|/(s·w_j + sign(h_j)·δ_j).
    """
    design = working_set.design
    n = design.size
    strengths = _strengths(working_set)
    s = strengths.max()
    tied = np.flatnonzero(strengths >= (1 - TIE) * s)
    used = np.concatenate([tied, unpenalised])
    beta = _sparsest_solution(working_set, tied, unpenalised)

    deviations = beta @ design.columns(used, between=0)  # Wβ
    q = (deviations @ deviations + working_set.ridge * beta @ beta) / n
    h = 2 * design.dot(deviations[None], between=0)[0] / n - 2 * q * design.delta
    size_of_terms = (np.abs(beta) @ working_set.norms[used]) * working_set.norms / n
    h[np.abs(h) <= ROUND_OFF * size_of_terms] = 0
    h[unpenalised] = 0
    h[used[beta != 0]] = 0

    # A tied feature that β does not use has a divisor of 0, and stays at 0 for every λ.
    divisors = s * working_set.weights + np.sign(h) * design.delta
    divisors[divisors <= TIE * s * working_set.weights] = np.inf
    return float(s * (np.abs(h) / divisors).max())


def _sparsest_solution(working_set: WorkingSet, tied: Array, unpenalised: Array) -> Array:
    """Find β at a very large λ, on the `tied` features and then the `unpenalised` ones, whose δ_j are 0.

    The penalty is the same for any shares δ_j·β_j ≥ 0 that sum to 1, so the quadratic term decides among
    them. As in Theorem 1, its minimiser is a multiple of the non-negative least-squares fit to DSDA's target.
    """
    design = working_set.design
    used = np.concatenate([tied, unpenalised])
    if len(used) == 1:
        return 1 / design.delta[used]
    from scipy.optimize import nnls  # it is slow to import, and seldom needed

    columns = design.columns(used)
    target = design.by_row(np.array([-1, 1]) / design.priors)
    if working_set.ridge:
        columns = np.hstack([columns, working_set.ridge**0.5 * np.eye(len(used))])
        target = np.concatenate([target, np.zeros(len(used))])
    units = np.concatenate([design.delta[tied], working_set.norms[unpenalised]])
    columns /= units[:, None]

    # An unpenalised coefficient may have either sign, so its column comes again, negated.
    both_signs = np.vstack([columns, -columns[len(tied) :]])
    solution, _ = nnls(both_signs.T, target, maxiter=NNLS_ITERATIONS * len(used))
    shares = solution[: len(used)]
    shares[len(tied) :] -= solution[len(used) :]
    return shares / (units * shares[: len(tied)].sum())
