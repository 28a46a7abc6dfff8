"""The regularised optimal affine discriminant: FSDA's constraint as a penalty (Fan, Feng & Tong 2012)."""

from typing import Any

import cvxpy as cp
import numpy as np

from sparseda.core.options import nonnegative
from sparseda.core.solution import Solution
from sparseda.reference.existence import require_unique
from sparseda.reference.sample import describe
from sparseda.reference.solver import run


def problem(X: Any, y: Any, lam: float, *, gamma: float = 10.0) -> cp.Problem:
    """min ½wᵀΣ̂w + λ‖w‖₁ + ½γ(wᵀδ/2 − 1)², where Σ̂ = WᵀW/(n − 2)."""
    s, lam, gamma = describe(X, y, "road"), nonnegative(lam), nonnegative(gamma, "gamma", positive=True)
    w = cp.Variable(s.p, name="w")
    variance = cp.sum_squares(s.W @ w) / (s.n - 2)
    objective = variance / 2 + lam * cp.norm1(w) + gamma / 2 * cp.square(w @ s.delta / 2 - 1)
    return cp.Problem(cp.Minimize(objective))


def solve(X: Any, y: Any, lam: float, *, gamma: float = 10.0) -> Solution:
    """The minimiser w."""
    s, lam, stated = describe(X, y, "road"), nonnegative(lam), problem(X, y, lam, gamma=gamma)
    require_unique(s, s.centred, lam)
    solved = run(stated, {"w": min(gamma, 1) * s.sizes(lam / gamma)})
    return Solution(solved.var_dict["w"].value, lam, float(solved.value))


def lambda_max(X: Any, y: Any, *, gamma: float = 10.0) -> float:
    """The smallest λ at which w = 0: γ·max|δ_j|/2."""
    return float(nonnegative(gamma, "gamma", positive=True) * np.abs(describe(X, y, "road").delta).max() / 2)
