"""Sparse optimal scoring: regress on class scores that are themselves fitted (Clemmensen et al. 2011).

    min ‖Yθ − X̃β‖² + λ‖β‖₁   subject to   θᵀDθ = 1 and θᵀD1 = 0,   where D = YᵀY/n

This is the problem of Mai & Zou (2012), Section 2, where Y holds the class indicators and X̃ the centred
data. It is not convex, so two convex steps alternate. Directions come one at a time, each with a score that
is D-orthogonal to the earlier ones. With three classes, the first starts from the best of all scores, and so
ends at the global minimum.
"""

from collections.abc import Sequence
from typing import Literal

import cvxpy as cp
import numpy as np

from sparseda.core.data import Array
from sparseda.core.options import nonnegative
from sparseda.core.solution import Solution
from sparseda.core.types import Labels, Matrix, Numbers, NumbersByName
from sparseda.reference._support.existence import require_unique
from sparseda.reference._support.inputs import checked_input, penalised_input
from sparseda.reference._support.penalty import Penalty
from sparseda.reference._support.sample import Sample
from sparseda.reference._support.scores import ScoreSearch
from sparseda.reference._support.weights import largest_ratio

# --- The statement ---


def beta_statement(X: np.ndarray, y: np.ndarray, lam: float, theta: np.ndarray) -> cp.Problem:
    """With θ fixed, min ‖Yθ − X̃β‖² + λ‖β‖₁ is a lasso in β.

    The class labels are 0, …, K − 1.
    """
    Y = np.eye(y.max() + 1)[y]
    X_centred = X - X.mean(axis=0)

    beta = cp.Variable(X.shape[1], name="beta")
    loss = cp.sum_squares(Y @ theta - X_centred @ beta)
    return cp.Problem(cp.Minimize(loss + lam * cp.norm1(beta)))


def theta_statement(X: np.ndarray, y: np.ndarray, beta: np.ndarray, earlier: tuple = ()) -> cp.Problem:
    """With β fixed, the loss is linear in θ on the sphere θᵀDθ = 1, so the ball has the same optimum."""
    K = y.max() + 1
    Y = np.eye(K)[y]
    X_centred = X - X.mean(axis=0)
    D = Y.T @ Y / len(y)
    used = np.vstack([np.ones(K), *earlier])  # the constant score, and the earlier directions' scores

    theta = cp.Variable(K, name="theta")
    constraints = [cp.quad_form(theta, D) <= 1, used @ D @ theta == 0]
    return cp.Problem(cp.Maximize(theta @ (Y.T @ X_centred @ beta)), constraints)


# --- End of the statement ---


def beta_step(
    X: Matrix,
    y: Labels,
    lam: float,
    theta: Numbers,
    *,
    weights: NumbersByName | Literal["unit"] | None = None,
    ridge: float = 0.0,
) -> cp.Problem:
    """SOS's problem in β for checked data, with θ fixed.

    It is the elastic net min ‖Yθ − X̃β‖² + λ·Σ_j w_j|β_j| + ridge·‖β‖², where Y holds the class indicators
    and X̃ the centred data.

    Parameters
    ----------
    X : array-like of shape (n, p)
        The data, with a row for each sample. They are not standardised.
    y : array-like of shape (n,)
        Each row's class. The K classes are taken in sorted order.
    lam : float
        λ, which is 0 or more.
    theta : array-like or cvxpy.Parameter of shape (K,)
        θ, a score for each class.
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
    >>> X = [[0, 1], [1, 3], [2, 2], [4, 2], [6, 3], [8, 1]]
    >>> y = [0, 0, 1, 1, 2, 2]
    >>> problem = reference.sos.beta_step(X, y, 10, [-1, 0, 1])
    >>> round(float(reference.run(problem).value), 4)
    2.6526
    """
    sample, penalty, _ = penalised_input("sos", X, y, weights=weights, ridge=ridge)
    return _beta_step(sample, nonnegative(lam), theta, penalty)


def theta_step(X: Matrix, y: Labels, beta: Numbers, earlier: Matrix | Sequence[Numbers] = ()) -> cp.Problem:
    """SOS's problem in θ for checked data, with β fixed.

    It is max θᵀYᵀX̃β subject to θᵀDθ ≤ 1 and θᵀD1 = 0, where Y holds the class indicators, X̃ the centred
    data, and D = YᵀY/n.

    Parameters
    ----------
    X : array-like of shape (n, p)
        The data, with a row for each sample. They are not standardised.
    y : array-like of shape (n,)
        Each row's class. The K classes are taken in sorted order.
    beta : array-like or cvxpy.Parameter of shape (p,)
        β, a coefficient for each feature.
    earlier : sequence of array-like of shape (K,), default ()
        The scores of the earlier directions, to which θ must be D-orthogonal.

    Returns
    -------
    cvxpy.Problem
        The unsolved problem, with the variable `theta`.

    Raises
    ------
    InputError
        If an argument is not valid, or the data are too large for cvxpy.

    Examples
    --------
    >>> from sparseda import reference
    >>> X = [[0, 1], [1, 3], [2, 2], [4, 2], [6, 3], [8, 1]]
    >>> y = [0, 0, 1, 1, 2, 2]
    >>> problem = reference.sos.theta_step(X, y, [1, 0])
    >>> reference.run(problem).var_dict["theta"].value.round(3).tolist()
    [-1.121, -0.187, 1.307]
    """
    sample, _ = checked_input("sos", X, y)
    return theta_statement(sample.centred, sample.y, _array_or_expression(beta), tuple(np.asarray(earlier)))


def solve(
    X: Matrix,
    y: Labels,
    lam: float,
    *,
    weights: NumbersByName | Literal["unit"] | None = None,
    ridge: float = 0.0,
    starts: Matrix | Numbers | None = None,
) -> Solution:
    """Solve SOS at one λ, through cvxpy.

    Each direction minimises ‖Yθ − X̃β‖² + λ·Σ_j w_j|β_j| + ridge·‖β‖² subject to θᵀDθ = 1, with θ
    D-orthogonal to 1 and to the earlier scores. Here Y holds the class indicators, X̃ the centred data, and D
    = YᵀY/n.

    Parameters
    ----------
    X : array-like of shape (n, p)
        The data, with a row for each sample. They are not standardised.
    y : array-like of shape (n,)
        Each row's class. The K classes are taken in sorted order.
    lam : float
        λ, which is 0 or more.
    weights : array-like of shape (p,), optional
        A factor w_j on λ for each feature, in order or by name; by default 1. A weight of 0 leaves a feature
        unpenalised, and infinity removes it.
    ridge : float, default 0.0
        The factor on the sum of the squared coefficients, which is added to the objective.
    starts : array-like of shape (K,) or (m, K), optional
        Class scores to alternate from. By default they are the class means of the strongest feature, and each
        class's indicator.

    Returns
    -------
    Solution
        The directions as the rows of `coef`, of shape (K − 1, p), with their scores `theta` and their
        `objectives`. With more than three classes, or your own starts, it is stationary and need not be
        global.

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
    >>> X = [[0, 1], [1, 3], [2, 2], [4, 2], [6, 3], [8, 1]]
    >>> y = [0, 0, 1, 1, 2, 2]
    >>> reference.sos.solve(X, y, 10).coef.round(3).tolist()
    [[0.233, 0.0], [0.0, 0.0]]
    """
    sample, penalty, options = penalised_input("sos", X, y, weights=weights, ridge=ridge, starts=starts)
    lam = nonnegative(lam)
    require_unique(sample, sample.centred, lam, penalty)
    found = ScoreSearch(sample, penalty, options["starts"]).directions(
        beta_step=lambda theta: _beta_step(sample, lam, theta, penalty),
        theta_step=lambda beta, earlier: theta_statement(sample.centred, sample.y, beta, tuple(earlier)),
    )
    betas = np.array([direction.beta for direction in found])
    thetas = np.array([direction.theta for direction in found])
    objectives = np.array([direction.objective for direction in found])
    return Solution(betas, lam, float(objectives.sum()), theta=thetas, objectives=objectives)


def lambda_max(
    X: Matrix,
    y: Labels,
    *,
    weights: NumbersByName | Literal["unit"] | None = None,
    ridge: float = 0.0,
    starts: Matrix | Numbers | None = None,
) -> float:
    """The λ from which no score selects a penalised feature.

    With no weights it is 2n·max_j √(Σ_k π_k(μ_kj − x̄_j)²), for the class shares π_k, the class means μ_k and
    the overall mean x̄. The starts do not change it.

    Parameters
    ----------
    X : array-like of shape (n, p)
        The data, with a row for each sample. They are not standardised.
    y : array-like of shape (n,)
        Each row's class. The K classes are taken in sorted order.
    weights : array-like of shape (p,), optional
        A factor w_j on λ for each feature, in order or by name; by default 1. A weight of 0 leaves a feature
        unpenalised, and infinity removes it.
    ridge : float, default 0.0
        The factor on the sum of the squared coefficients, which is added to the objective.
    starts : array-like of shape (K,) or (m, K), optional
        Class scores to alternate from. By default they are the class means of the strongest feature, and each
        class's indicator.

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
    >>> X = [[0, 1], [1, 3], [2, 2], [4, 2], [6, 3], [8, 1]]
    >>> y = [0, 0, 1, 1, 2, 2]
    >>> round(reference.sos.lambda_max(X, y), 4)
    32.1248
    """
    sample, penalty, _ = penalised_input("sos", X, y, weights=weights, ridge=ridge, starts=starts)
    fitted = sample.centred @ penalty.unpenalised_fit(sample.centred, sample.Y)
    # These are the class means of what the unpenalised features leave unexplained.
    means = sample.means - fitted.T @ sample.centred / sample.counts[:, None]
    return largest_ratio(2 * sample.n * np.sqrt(sample.priors @ means**2), penalty.weights)


def _beta_step(sample: Sample, lam: float, theta: Numbers, penalty: Penalty) -> cp.Problem:
    scores = _array_or_expression(theta)
    return penalty.around(lambda at: beta_statement(sample.centred, sample.y, at, scores), "beta", lam)


def _array_or_expression(values: Numbers) -> Array | cp.Expression:
    return values if isinstance(values, cp.Expression) else np.asarray(values)
