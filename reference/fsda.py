"""ℓ₁ Fisher's discriminant analysis: the least within-class variance at a fixed separation (Wu et al. 2009).

Equation numbers are those of Mai & Zou (2012).
"""

from typing import Literal

import cvxpy as cp
import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import InfeasibleError
from sparseda.core.options import nonnegative
from sparseda.core.solution import Solution
from sparseda.core.types import Labels, Matrix, NumbersByName
from sparseda.reference._support.existence import require_unique
from sparseda.reference._support.inputs import penalised_input
from sparseda.reference._support.penalty import Penalty
from sparseda.reference._support.sample import Sample
from sparseda.reference._support.solver import run
from sparseda.reference._support.sparsest import fsda_end

# --- The statement ---


def statement(X: np.ndarray, y: np.ndarray, lam: float) -> cp.Problem:
    """min βᵀ((n − 2)/n·Σ̂)β + λ‖β‖₁ subject to δᵀβ = 1.

    The class labels are 0 and 1.
    """
    n = len(y)
    mu = np.array([X[y == 0].mean(axis=0), X[y == 1].mean(axis=0)])
    delta = mu[1] - mu[0]
    W = X - mu[y]  # the pooled covariance is Σ̂ = WᵀW/(n − 2)

    beta = cp.Variable(X.shape[1], name="beta")
    objective = cp.sum_squares(W @ beta) / n + lam * cp.norm1(beta)
    return cp.Problem(cp.Minimize(objective), [delta @ beta == 1])  # eq. 2


# --- End of the statement ---


def problem(
    X: Matrix,
    y: Labels,
    lam: float,
    *,
    weights: NumbersByName | Literal["unit"] | None = None,
    ridge: float = 0.0,
) -> cp.Problem:
    """FSDA's statement for checked data, as the problem that `solve` solves.

    It minimises βᵀ((n − 2)/n·Σ̂)β + λ·Σ_j w_j|β_j| + ridge·‖β‖² subject to δᵀβ = 1. Here δ is the difference
    of the class means, and Σ̂ the pooled within-class covariance.

    Parameters
    ----------
    X : array-like of shape (n, p)
        The data, with a row for each sample. They are not standardised.
    y : array-like of shape (n,)
        Each row's class. There must be two, and they are taken in sorted order.
    lam : float
        λ, which is 0 or more.
    weights : array-like of shape (p,), optional
        A factor w_j on λ for each feature, in order or by name; by default 1. A weight of 0 leaves a feature
        unpenalised, and infinity removes it.
    ridge : float, default 0.0
        The factor on the sum of the squared coefficients, which is added to the objective.

    Returns
    -------
    cvxpy.Problem
        The unsolved problem, with the variable `beta`.

    Raises
    ------
    InputError
        If an argument is not valid, or the data are too large for cvxpy.

    Examples
    --------
    >>> from sparseda import reference
    >>> X = [[0, 1], [1, 3], [2, 2], [4, 2], [6, 3]]
    >>> y = [0, 0, 0, 1, 1]
    >>> problem = reference.fsda.problem(X, y, 0.01)
    >>> round(float(reference.run(problem).value), 4)
    0.0408
    """
    sample, penalty, _ = penalised_input("fsda", X, y, weights=weights, ridge=ridge)
    return _stated(sample, nonnegative(lam), penalty)


def solve(
    X: Matrix,
    y: Labels,
    lam: float,
    *,
    weights: NumbersByName | Literal["unit"] | None = None,
    ridge: float = 0.0,
) -> Solution:
    """Solve FSDA at one λ, through cvxpy.

    It minimises βᵀ((n − 2)/n·Σ̂)β + λ·Σ_j w_j|β_j| + ridge·‖β‖² subject to δᵀβ = 1. Here δ is the difference
    of the class means, and Σ̂ the pooled within-class covariance.

    Parameters
    ----------
    X : array-like of shape (n, p)
        The data, with a row for each sample. They are not standardised.
    y : array-like of shape (n,)
        Each row's class. There must be two, and they are taken in sorted order.
    lam : float
        λ, which is 0 or more.
    weights : array-like of shape (p,), optional
        A factor w_j on λ for each feature, in order or by name; by default 1. A weight of 0 leaves a feature
        unpenalised, and infinity removes it.
    ridge : float, default 0.0
        The factor on the sum of the squared coefficients, which is added to the objective.

    Returns
    -------
    Solution
        β as `coef`, of shape (p,), and the constraint's `multiplier`.

    Raises
    ------
    InputError
        If an argument is not valid, or the data are too large for cvxpy.
    InfeasibleError
        If the two classes have the same mean.
    NotUniqueError
        If the unpenalised features are linearly dependent, as at λ = 0 with p > n.
    SolverError
        If no answer passes the check of its optimality conditions.

    Examples
    --------
    >>> from sparseda import reference
    >>> X = [[0, 1], [1, 3], [2, 2], [4, 2], [6, 3]]
    >>> y = [0, 0, 0, 1, 1]
    >>> reference.fsda.solve(X, y, 0.01).coef.round(3).tolist()
    [0.271, -0.168]
    """
    sample, penalty, _ = penalised_input("fsda", X, y, weights=weights, ridge=ridge)
    lam = nonnegative(lam)
    _require_feasible(sample, penalty)
    require_unique(sample, sample.centred, lam, penalty)
    solved = run(_stated(sample, lam, penalty))
    multiplier = -float(solved.constraints[0].dual_value)
    beta = solved.var_dict["beta"].value
    # Rounding leaves δᵀβ a little off 1, and the multiplier is the objective's rate of change with δᵀβ.
    objective = float(solved.value) - multiplier * _excess_separation(sample, beta)
    return Solution(beta, lam, objective, multiplier=multiplier)


def lambda_max(
    X: Matrix, y: Labels, *, weights: NumbersByName | Literal["unit"] | None = None, ridge: float = 0.0
) -> float:
    """The λ from which β stays at its sparsest.

    β is never 0. From this λ on it uses only the features with the largest |δ_j|/w_j, where δ is the
    difference of the class means.

    Parameters
    ----------
    X : array-like of shape (n, p)
        The data, with a row for each sample. They are not standardised.
    y : array-like of shape (n,)
        Each row's class. There must be two, and they are taken in sorted order.
    weights : array-like of shape (p,), optional
        A factor w_j on λ for each feature, in order or by name; by default 1. A weight of 0 leaves a feature
        unpenalised, and infinity removes it.
    ridge : float, default 0.0
        The factor on the sum of the squared coefficients, which is added to the objective.

    Returns
    -------
    float
        λ_max.

    Raises
    ------
    InputError
        If an argument is not valid, or the data are too large for cvxpy.
    InfeasibleError
        If the two classes have the same mean.

    Examples
    --------
    >>> from sparseda import reference
    >>> X = [[0, 1], [1, 3], [2, 2], [4, 2], [6, 3]]
    >>> y = [0, 0, 0, 1, 1]
    >>> round(reference.fsda.lambda_max(X, y), 4)
    0.1333
    """
    sample, penalty, _ = penalised_input("fsda", X, y, weights=weights, ridge=ridge)
    _require_feasible(sample, penalty)
    return fsda_end(sample, penalty)


def _stated(sample: Sample, lam: float, penalty: Penalty) -> cp.Problem:
    return penalty.around(lambda at: statement(sample.shifted(), sample.y, at), "beta", lam)


def _excess_separation(sample: Sample, beta: Array) -> float:
    """δᵀβ − 1, in extended precision, since nearly collinear columns give huge terms that cancel."""
    columns = sample.X[:, beta != 0].astype(np.longdouble)
    scores = (columns - columns[0]) @ beta[beta != 0]
    return float(scores[sample.y == 1].mean() - scores[sample.y == 0].mean() - 1)


def _require_feasible(sample: Sample, penalty: Penalty) -> None:
    usable = sample.delta if penalty.weights is None else sample.delta[penalty.weights < np.inf]
    if not usable.any():
        raise InfeasibleError("the two classes have the same mean, so no β has δᵀβ = 1")
