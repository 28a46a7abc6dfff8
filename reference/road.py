"""The regularised optimal affine discriminant: FSDA's constraint as a penalty (Fan, Feng & Tong 2012)."""

from typing import Literal

import cvxpy as cp
import numpy as np

from sparseda.core.options import nonnegative
from sparseda.core.solution import Solution
from sparseda.core.types import Labels, Matrix, NumbersByName
from sparseda.reference._support.existence import require_unique
from sparseda.reference._support.inputs import penalised_input
from sparseda.reference._support.penalty import Penalty
from sparseda.reference._support.sample import Sample
from sparseda.reference._support.solver import run
from sparseda.reference._support.weights import largest_ratio

# --- The statement ---


def statement(X: np.ndarray, y: np.ndarray, lam: float, gamma: float = 10.0) -> cp.Problem:
    """min ½wᵀΣ̂w + λ‖w‖₁ + ½γ(wᵀδ/2 − 1)².

    The class labels are 0 and 1.
    """
    n = len(y)
    mu = np.array([X[y == 0].mean(axis=0), X[y == 1].mean(axis=0)])
    delta = mu[1] - mu[0]
    W = X - mu[y]  # the pooled covariance is Σ̂ = WᵀW/(n − 2)

    w = cp.Variable(X.shape[1], name="w")
    variance = cp.sum_squares(W @ w) / (n - 2)
    violation = cp.square(w @ delta / 2 - 1)
    return cp.Problem(cp.Minimize(variance / 2 + lam * cp.norm1(w) + gamma / 2 * violation))


# --- End of the statement ---


def problem(
    X: Matrix,
    y: Labels,
    lam: float,
    *,
    gamma: float = 10.0,
    weights: NumbersByName | Literal["unit"] | None = None,
    ridge: float = 0.0,
) -> cp.Problem:
    """ROAD's statement for checked data, as the problem that `solve` solves.

    It minimises ½wᵀΣ̂w + λ‖w‖₁ + ½γ(wᵀδ/2 − 1)² + ridge·‖w‖², where the ℓ₁ norm may have weights. Here δ is
    the difference of the class means, and Σ̂ the pooled within-class covariance.

    Parameters
    ----------
    X : array-like of shape (n, p)
        The data, with a row for each sample. They are not standardised.
    y : array-like of shape (n,)
        Each row's class. There must be two, and they are taken in sorted order.
    lam : float
        λ, which is 0 or more.
    gamma : float, default 10.0
        γ, the weight of the constraint, which is above 0.
    weights : array-like of shape (p,), optional
        A factor w_j on λ for each feature, in order or by name; by default 1. A weight of 0 leaves a feature
        unpenalised, and infinity removes it.
    ridge : float, default 0.0
        The factor on the sum of the squared coefficients, which is added to the objective.

    Returns
    -------
    cvxpy.Problem
        The unsolved problem, with the variable `w`.

    Raises
    ------
    InputError
        If an argument is not valid, or the data are too large for cvxpy.

    Examples
    --------
    >>> from sparseda import reference
    >>> X = [[0, 1], [1, 3], [2, 2], [4, 2], [6, 3]]
    >>> y = [0, 0, 0, 1, 1]
    >>> problem = reference.road.problem(X, y, 1)
    >>> round(float(reference.run(problem).value), 4)
    0.6331
    """
    sample, penalty, options = penalised_input("road", X, y, gamma=gamma, weights=weights, ridge=ridge)
    return _stated(sample, nonnegative(lam), options["gamma"], penalty)


def solve(
    X: Matrix,
    y: Labels,
    lam: float,
    *,
    gamma: float = 10.0,
    weights: NumbersByName | Literal["unit"] | None = None,
    ridge: float = 0.0,
) -> Solution:
    """Solve ROAD at one λ, through cvxpy.

    It minimises ½wᵀΣ̂w + λ‖w‖₁ + ½γ(wᵀδ/2 − 1)² + ridge·‖w‖², where the ℓ₁ norm may have weights. Here δ is
    the difference of the class means, and Σ̂ the pooled within-class covariance.

    Parameters
    ----------
    X : array-like of shape (n, p)
        The data, with a row for each sample. They are not standardised.
    y : array-like of shape (n,)
        Each row's class. There must be two, and they are taken in sorted order.
    lam : float
        λ, which is 0 or more.
    gamma : float, default 10.0
        γ, the weight of the constraint, which is above 0.
    weights : array-like of shape (p,), optional
        A factor w_j on λ for each feature, in order or by name; by default 1. A weight of 0 leaves a feature
        unpenalised, and infinity removes it.
    ridge : float, default 0.0
        The factor on the sum of the squared coefficients, which is added to the objective.

    Returns
    -------
    Solution
        w as `coef`, of shape (p,).

    Raises
    ------
    InputError
        If an argument is not valid, or the data are too large for cvxpy.
    NotUniqueError
        If the unpenalised features are linearly dependent, as at λ = 0 with p > n.
    SolverError
        If no answer passes the check of its optimality conditions.

    Examples
    --------
    >>> from sparseda import reference
    >>> X = [[0, 1], [1, 3], [2, 2], [4, 2], [6, 3]]
    >>> y = [0, 0, 0, 1, 1]
    >>> reference.road.solve(X, y, 1).coef.round(3).tolist()
    [0.46, 0.0]
    """
    sample, penalty, options = penalised_input("road", X, y, gamma=gamma, weights=weights, ridge=ridge)
    lam = nonnegative(lam)
    require_unique(sample, sample.centred, lam, penalty)
    solved = run(_stated(sample, lam, options["gamma"], penalty))
    return Solution(solved.var_dict["w"].value, lam, float(solved.value))


def lambda_max(
    X: Matrix,
    y: Labels,
    *,
    gamma: float = 10.0,
    weights: NumbersByName | Literal["unit"] | None = None,
    ridge: float = 0.0,
) -> float:
    """The smallest λ at which every penalised coefficient is 0.

    With no weights it is γ·max|δ_j|/2, where δ is the difference of the class means.

    Parameters
    ----------
    X : array-like of shape (n, p)
        The data, with a row for each sample. They are not standardised.
    y : array-like of shape (n,)
        Each row's class. There must be two, and they are taken in sorted order.
    gamma : float, default 10.0
        γ, the weight of the constraint, which is above 0.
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

    Examples
    --------
    >>> from sparseda import reference
    >>> X = [[0, 1], [1, 3], [2, 2], [4, 2], [6, 3]]
    >>> y = [0, 0, 0, 1, 1]
    >>> round(reference.road.lambda_max(X, y), 4)
    20.0
    """
    sample, penalty, options = penalised_input("road", X, y, gamma=gamma, weights=weights, ridge=ridge)
    # The loss is ‖b − Aw‖², with a row for each sample and one for the constraint.
    root = np.sqrt(options["gamma"] / 2)
    A = np.vstack([sample.W / np.sqrt(2 * (sample.n - 2)), root * sample.delta / 2])
    b = np.append(np.zeros(sample.n), root)
    gradients = 2 * A.T @ (A @ penalty.unpenalised_fit(A, b) - b)
    return largest_ratio(gradients, penalty.weights)


def _stated(sample: Sample, lam: float, gamma: float, penalty: Penalty) -> cp.Problem:
    return penalty.around(lambda at: statement(sample.shifted(), sample.y, at, gamma), "w", lam)
