"""Nearest shrunken centroids: an ℓ₁ penalty on the class differences (Tibshirani et al. 2002)."""

from typing import Any

import cvxpy as cp
import numpy as np

from sparseda.core.options import nonnegative
from sparseda.core.solution import Solution
from sparseda.reference.centroids import differences, sizes
from sparseda.reference.solver import run


def problem(X: Any, y: Any, lam: float) -> cp.Problem:
    """min ½‖d − d̂‖² + λΣ_kj|d̂_kj|, whose solution is the soft threshold of the supplement's eq. 2."""
    d, lam = differences(X, y, "pam"), nonnegative(lam)
    d_hat = cp.Variable(d.shape, name="d_hat")
    objective = cp.sum_squares(d - d_hat) / 2 + lam * cp.sum(cp.abs(d_hat))
    return cp.Problem(cp.Minimize(objective))


def solve(X: Any, y: Any, lam: float) -> Solution:
    """The minimiser d̂, of shape (K, p)."""
    d, lam = differences(X, y, "pam"), nonnegative(lam)
    solved = run(problem(X, y, lam), {"d_hat": sizes(d, lam)})
    return Solution(solved.var_dict["d_hat"].value, lam, float(solved.value))


def lambda_max(X: Any, y: Any) -> float:
    """The smallest λ at which d̂ = 0: max|d_kj|."""
    return float(np.abs(differences(X, y, "pam")).max())
