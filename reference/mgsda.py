"""Multi-group sparse discriminant analysis: a group lasso on class scores (Gaynanova, Booth & Wells 2016)."""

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


def helmert(n_k: np.ndarray) -> np.ndarray:
    """Θ, whose columns each set one class against those before it, so that (YΘ)ᵀYΘ = nI."""
    n = n_k.sum()
    Theta = np.zeros((len(n_k), len(n_k) - 1))
    for k in range(1, len(n_k)):
        before = n_k[:k].sum()
        Theta[:k, k - 1] = -np.sqrt(n * n_k[k] / (before * (before + n_k[k])))
        Theta[k, k - 1] = np.sqrt(n * before / (n_k[k] * (before + n_k[k])))
    return Theta


def statement(X: np.ndarray, y: np.ndarray, lam: float) -> cp.Problem:
    """min ‖YΘ − X̃Vᵀ‖² + λΣ_j‖V_·j‖₂.

    The class labels are 0, …, K − 1.
    """
    K = y.max() + 1
    Y = np.eye(K)[y]
    X_centred = X - X.mean(axis=0)

    V = cp.Variable((K - 1, X.shape[1]), name="V")
    loss = cp.sum_squares(Y @ helmert(np.bincount(y)) - X_centred @ V.T)
    return cp.Problem(cp.Minimize(loss + lam * cp.sum(cp.norm(V, 2, axis=0))))


# --- End of the statement ---


def problem(
    X: Matrix,
    y: Labels,
    lam: float,
    *,
    weights: NumbersByName | Literal["unit"] | None = None,
    ridge: float = 0.0,
) -> cp.Problem:
    """MGSDA's statement for checked data, as the problem that `solve` solves.

    It minimises ‖YΘ − X̃Vᵀ‖² + λ·Σ_j w_j‖V_·j‖₂ + ridge·‖V‖². Here Y holds the class indicators, Θ Helmert's
    scores, and X̃ the centred data.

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

    Returns
    -------
    cvxpy.Problem
        The unsolved problem, with the variable `V`.

    Raises
    ------
    InputError
        If an argument is not valid, or the data are too large for cvxpy.

    Examples
    --------
    >>> from sparseda import reference
    >>> X = [[0, 1], [1, 3], [2, 2], [4, 2], [6, 3], [8, 1]]
    >>> y = [0, 0, 1, 1, 2, 2]
    >>> problem = reference.mgsda.problem(X, y, 10)
    >>> round(float(reference.run(problem).value), 4)
    9.4237
    """
    sample, penalty, _ = penalised_input("mgsda", X, y, weights=weights, ridge=ridge)
    return _stated(sample, nonnegative(lam), penalty)


def solve(
    X: Matrix,
    y: Labels,
    lam: float,
    *,
    weights: NumbersByName | Literal["unit"] | None = None,
    ridge: float = 0.0,
) -> Solution:
    """Solve MGSDA at one λ, through cvxpy.

    It minimises ‖YΘ − X̃Vᵀ‖² + λ·Σ_j w_j‖V_·j‖₂ + ridge·‖V‖². Here Y holds the class indicators, Θ Helmert's
    scores, and X̃ the centred data.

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

    Returns
    -------
    Solution
        V as `coef`, of shape (K − 1, p), with a row for each of the scores in the rows of `theta`.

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
    >>> reference.mgsda.solve(X, y, 10).coef.round(3).tolist()
    [[0.089, 0.0], [0.215, 0.0]]
    """
    sample, penalty, _ = penalised_input("mgsda", X, y, weights=weights, ridge=ridge)
    lam = nonnegative(lam)
    require_unique(sample, sample.centred, lam, penalty)
    solved = run(_stated(sample, lam, penalty))
    return Solution(solved.var_dict["V"].value, lam, float(solved.value), theta=helmert(sample.counts).T)


def published(
    X: Matrix,
    y: Labels,
    lam: float,
    *,
    weights: NumbersByName | Literal["unit"] | None = None,
    ridge: float = 0.0,
) -> Solution:
    """Solve MGSDA in its authors' own form, which is `problem` over 2n.

    It minimises ½‖WVᵀ‖²/n + ½‖VD − I‖² + λ·Σ_j w_j‖V_·j‖₂ + ridge·‖V‖², where W is X less each row's class
    mean, and D = X̃ᵀYΘ/n.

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

    Returns
    -------
    Solution
        V as `coef`, of shape (K − 1, p). It is `solve`'s at 2n times this λ and ridge.

    Raises
    ------
    InputError
        If an argument is not valid, or the data are too large for cvxpy.
    SolverError
        If no answer passes the check of its optimality conditions.

    Examples
    --------
    >>> from sparseda import reference
    >>> X = [[0, 1], [1, 3], [2, 2], [4, 2], [6, 3], [8, 1]]
    >>> y = [0, 0, 1, 1, 2, 2]
    >>> reference.mgsda.published(X, y, 10 / 12).coef.round(3).tolist()
    [[0.089, 0.0], [0.215, 0.0]]
    """
    sample, penalty, _ = penalised_input("mgsda", X, y, weights=weights, ridge=ridge)
    lam = nonnegative(lam)
    solved = run(penalty.around(lambda at: _published_statement(sample, at), "V", lam))
    return Solution(solved.var_dict["V"].value, lam, float(solved.value))


def lambda_max(
    X: Matrix, y: Labels, *, weights: NumbersByName | Literal["unit"] | None = None, ridge: float = 0.0
) -> float:
    """The smallest λ at which every penalised column of V is 0.

    With no weights it is 2·max_j‖X̃_jᵀYΘ‖₂, for the centred data X̃ and the rows' scores YΘ.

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
    >>> round(reference.mgsda.lambda_max(X, y), 4)
    32.1248
    """
    sample, penalty, _ = penalised_input("mgsda", X, y, weights=weights, ridge=ridge)
    Theta = helmert(sample.counts)
    fitted = sample.centred @ penalty.unpenalised_fit(sample.centred, sample.Y @ Theta)
    # Row k of YᵀX̃ is n_k times that class's centred mean.
    gradients = 2 * (fitted.T @ sample.centred - (Theta.T * sample.counts) @ sample.means)
    return largest_ratio(np.linalg.norm(gradients, axis=0), penalty.weights)


def _stated(sample: Sample, lam: float, penalty: Penalty) -> cp.Problem:
    return penalty.around(lambda at: statement(sample.centred, sample.y, at), "V", lam)


def _published_statement(sample: Sample, lam: float) -> cp.Problem:
    D = sample.means.T @ (sample.counts[:, None] * helmert(sample.counts)) / sample.n
    V = cp.Variable((sample.K - 1, sample.p), name="V")
    within = cp.sum_squares(sample.W @ V.T) / sample.n
    between = cp.sum_squares(V @ D - np.eye(sample.K - 1))
    return cp.Problem(cp.Minimize(within / 2 + between / 2 + lam * cp.sum(cp.norm(V, 2, axis=0))))
