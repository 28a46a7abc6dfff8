"""Nearest shrunken centroids: an ℓ₁ penalty on the class differences (Tibshirani et al. 2002)."""

import cvxpy as cp
import numpy as np

from sparseda.core.data import Array
from sparseda.core.solution import Solution
from sparseda.reference.centroids import differences
from sparseda.reference.inputs import checked
from sparseda.reference.solver import run


@checked
def problem(X: Array, y: Array, lam: float) -> cp.Problem:
    """min ½‖d − d̂‖² + λΣ_kj|d̂_kj|, whose solution is the soft threshold of the supplement's eq. 2."""
    d = differences(X, y)
    d_hat = cp.Variable(d.shape, name="d_hat")
    objective = cp.sum_squares(d - d_hat) / 2 + lam * cp.sum(cp.abs(d_hat))
    return cp.Problem(cp.Minimize(objective))


@checked
def solve(X: Array, y: Array, lam: float) -> Solution:
    """The minimiser d̂, of shape (K, p)."""
    solved = run(problem(X, y, lam))
    return Solution(solved.var_dict["d_hat"].value, lam, float(solved.value))


@checked
def lambda_max(X: Array, y: Array) -> float:
    """The smallest λ at which d̂ = 0: max|d_kj|."""
    return float(np.abs(differences(X, y)).max())
