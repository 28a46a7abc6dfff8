"""Multi-group sparse discriminant analysis: a group lasso on class scores (Gaynanova, Booth & Wells 2016)."""

import cvxpy as cp
import numpy as np

from sparseda.core.data import Array
from sparseda.core.solution import Solution
from sparseda.reference.existence import require_unique
from sparseda.reference.inputs import checked
from sparseda.reference.sample import statistics
from sparseda.reference.solver import run


def helmert(counts: Array) -> Array:
    """Θ, (K, K − 1). Column r sets class r + 1 against those before it, and (YΘ)ᵀYΘ = nI."""
    theta = np.zeros((len(counts), len(counts) - 1))
    for r in range(1, len(counts)):
        before, n = counts[:r].sum(), counts.sum()
        theta[:r, r - 1] = -np.sqrt(n * counts[r] / (before * (before + counts[r])))
        theta[r, r - 1] = np.sqrt(n * before / (counts[r] * (before + counts[r])))
    return theta


@checked
def problem(X: Array, y: Array, lam: float, *, ridge: float) -> cp.Problem:
    """min ‖YΘ − X̃Vᵀ‖² + λΣ_j‖V_·j‖₂ + ridge·‖V‖², where Θ holds Helmert's scores."""
    s = statistics(X, y)
    V = cp.Variable((s.K - 1, s.p), name="V")
    loss = cp.sum_squares(s.Y @ helmert(s.counts) - s.centred @ V.T)
    return cp.Problem(cp.Minimize(loss + lam * cp.sum(cp.norm(V, 2, axis=0)) + ridge * cp.sum_squares(V)))


@checked
def solve(X: Array, y: Array, lam: float, *, ridge: float) -> Solution:
    """The minimiser V, a row for each of the scores in the rows of `theta`."""
    s = statistics(X, y)
    require_unique(s, s.centred, lam + ridge)
    solved = run(problem(X, y, lam, ridge=ridge))
    return Solution(solved.var_dict["V"].value, lam, float(solved.value), theta=helmert(s.counts).T)


@checked
def lambda_max(X: Array, y: Array, *, ridge: float) -> float:
    """The smallest λ at which V = 0: 2·max_j ‖X̃_jᵀYΘ‖."""
    s = statistics(X, y)
    return float(2 * np.linalg.norm((helmert(s.counts).T * s.counts) @ s.means, axis=0).max())
