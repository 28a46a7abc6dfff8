"""Shrunken centroids with an adaptive L∞ penalty, which drops a feature whole (Wang & Zhu 2007).

Equation numbers are those of Blagus & Lusa's supplement on λ_max.
"""

from typing import Any

import cvxpy as cp
import numpy as np

from sparseda.core.data import Array
from sparseda.core.options import feature_weights, nonnegative
from sparseda.core.solution import Solution
from sparseda.reference.centroids import differences, finite, quotient, removed, sizes
from sparseda.reference.solver import run


def problem(X: Any, y: Any, lam: float, *, weights: Any = "adaptive") -> cp.Problem:
    """min ½‖d − d̂‖² + λΣ_j w_j·max_k|d̂_kj|. The loss is that of eq. 4, less a constant."""
    (d, w), lam = _weighted(X, y, weights), nonnegative(lam)
    d_hat = cp.Variable(d.shape, name="d_hat")
    objective = cp.sum_squares(d - d_hat) / 2 + lam * finite(w) @ cp.norm(d_hat, "inf", axis=0)  # eq. 4
    return cp.Problem(cp.Minimize(objective), removed(d_hat, w))


def solve(X: Any, y: Any, lam: float, *, weights: Any = "adaptive") -> Solution:
    """The minimiser d̂, of shape (K, p). `weights` is "adaptive", "unit" or a number for each feature."""
    (d, w), lam = _weighted(X, y, weights), nonnegative(lam)
    solved = run(
        problem(X, y, lam, weights=weights), {"d_hat": sizes(np.abs(d).max(axis=0), lam * finite(w))}
    )
    return Solution(solved.var_dict["d_hat"].value, lam, float(solved.value))


def lambda_max(X: Any, y: Any, *, weights: Any = "adaptive") -> float:
    """The smallest λ at which every penalised feature has d̂ = 0."""
    d, w = _weighted(X, y, weights)
    return float(quotient(np.abs(d).sum(axis=0), w, 0).max())  # eq. 10


def _weighted(X: Any, y: Any, weights: Any) -> tuple[Array, Array]:
    d = differences(X, y, "alp")
    given = feature_weights(weights, d.shape[1])
    return d, quotient(1, np.abs(d).max(axis=0), np.inf) if given is None else given
