"""The regularised optimal affine discriminant: FSDA's constraint as a penalty (Fan, Feng & Tong 2012)."""

import cvxpy as cp
import numpy as np

from sparseda.core.data import Array
from sparseda.core.solution import Solution
from sparseda.reference.existence import require_unique
from sparseda.reference.inputs import checked
from sparseda.reference.sample import statistics
from sparseda.reference.solver import run


@checked
def problem(X: Array, y: Array, lam: float, *, gamma: float) -> cp.Problem:
    """min ½wᵀΣ̂w + λ‖w‖₁ + ½γ(wᵀδ/2 − 1)², where Σ̂ = WᵀW/(n − 2)."""
    s = statistics(X, y)
    w = cp.Variable(s.p, name="w")
    variance = cp.sum_squares(s.W @ w) / (s.n - 2)
    objective = variance / 2 + lam * cp.norm1(w) + gamma / 2 * cp.square(w @ s.delta / 2 - 1)
    return cp.Problem(cp.Minimize(objective))


@checked
def solve(X: Array, y: Array, lam: float, *, gamma: float) -> Solution:
    """The minimiser w."""
    s = statistics(X, y)
    require_unique(s, s.centred, lam)
    solved = run(problem(X, y, lam, gamma=gamma))
    return Solution(solved.var_dict["w"].value, lam, float(solved.value))


@checked
def lambda_max(X: Array, y: Array, *, gamma: float) -> float:
    """The smallest λ at which w = 0: γ·max|δ_j|/2."""
    return float(gamma * np.abs(statistics(X, y).delta).max() / 2)
