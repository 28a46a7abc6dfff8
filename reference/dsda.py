"""Direct sparse discriminant analysis: a lasso on recoded labels (Mai & Zou 2012, Section 2)."""

from typing import Literal

import cvxpy as cp
import numpy as np

from sparseda.core.options import nonnegative
from sparseda.core.solution import Solution
from sparseda.core.types import Labels, Matrix, NumbersByName
from sparseda.reference._support.existence import require_unique
from sparseda.reference._support.inputs import penalised_input
from sparseda.reference._support.solver import run
from sparseda.reference._support.weights import largest_ratio

# --- The statement ---


def statement(X: np.ndarray, y: np.ndarray, lam: float) -> cp.Problem:
    """min ‖y − β₀ − Xβ‖² + λ‖β‖₁, with y recoded as −n/n₁ or n/n₂.

    The class labels are 0 and 1.
    """
    n, p = X.shape
    n1, n2 = np.bincount(y)
    response = np.where(y == 0, -n / n1, n / n2)

    beta0 = cp.Variable(name="beta0")
    beta = cp.Variable(p, name="beta")
    loss = cp.sum_squares(response - beta0 - X @ beta)
    return cp.Problem(cp.Minimize(loss + lam * cp.norm1(beta)))  # Mai & Zou, eq. 3


# --- End of the statement ---


def problem(
    X: Matrix,
    y: Labels,
    lam: float,
    *,
    weights: NumbersByName | Literal["unit"] | None = None,
    ridge: float = 0.0,
) -> cp.Problem:
    """DSDA's statement for checked data, as the problem that `solve` solves.

    It minimises ‖y − β₀ − Xβ‖² + λ·Σ_j w_j|β_j| + ridge·‖β‖², with y = −n/n₁ in the first class and n/n₂ in
    the second.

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
        The unsolved problem, with the variables `beta` and `beta0`.

    Raises
    ------
    InputError
        If an argument is not valid, or the data are too large for cvxpy.

    Examples
    --------
    >>> from sparseda import reference
    >>> X = [[0, 1], [1, 3], [2, 2], [4, 2], [6, 3]]
    >>> y = [0, 0, 0, 1, 1]
    >>> problem = reference.dsda.problem(X, y, 10)
    >>> round(float(reference.run(problem).value), 4)
    11.1351
    """
    sample, penalty, _ = penalised_input("dsda", X, y, weights=weights, ridge=ridge)
    return penalty.around(lambda at: statement(sample.X, sample.y, at), "beta", nonnegative(lam))


def solve(
    X: Matrix,
    y: Labels,
    lam: float,
    *,
    weights: NumbersByName | Literal["unit"] | None = None,
    ridge: float = 0.0,
) -> Solution:
    """Solve DSDA at one λ, through cvxpy.

    It minimises ‖y − β₀ − Xβ‖² + λ·Σ_j w_j|β_j| + ridge·‖β‖², with y = −n/n₁ in the first class and n/n₂ in
    the second.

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
        β as `coef`, of shape (p,), and β₀ as `intercept`.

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
    >>> reference.dsda.solve(X, y, 10).coef.round(3).tolist()
    [0.647, 0.0]
    """
    sample, penalty, _ = penalised_input("dsda", X, y, weights=weights, ridge=ridge)
    lam = nonnegative(lam)
    require_unique(sample, sample.centred, lam, penalty)
    # Centring X changes only β₀, and stops an offset from costing digits.
    solved = run(penalty.around(lambda at: statement(sample.centred, sample.y, at), "beta", lam))
    beta = solved.var_dict["beta"].value
    intercept = solved.var_dict["beta0"].value - sample.mean @ beta
    return Solution(beta, lam, float(solved.value), intercept=float(intercept))


def lambda_max(
    X: Matrix, y: Labels, *, weights: NumbersByName | Literal["unit"] | None = None, ridge: float = 0.0
) -> float:
    """The smallest λ at which every penalised β_j is 0.

    With no weights it is 2n·max|δ_j|, where δ is the difference of the class means.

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

    Examples
    --------
    >>> from sparseda import reference
    >>> X = [[0, 1], [1, 3], [2, 2], [4, 2], [6, 3]]
    >>> y = [0, 0, 0, 1, 1]
    >>> round(reference.dsda.lambda_max(X, y), 4)
    40.0
    """
    sample, penalty, _ = penalised_input("dsda", X, y, weights=weights, ridge=ridge)
    response = sample.Y @ ([-sample.n, sample.n] / sample.counts)
    fitted = sample.centred @ penalty.unpenalised_fit(sample.centred, response)
    # The centred data's product with the response is nδ.
    gradients = 2 * (sample.centred.T @ fitted - sample.n * sample.delta)
    return largest_ratio(gradients, penalty.weights)
