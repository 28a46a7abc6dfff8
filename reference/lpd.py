"""The linear programming discriminant: the sparsest β that nearly solves Σ̂β = δ (Cai & Liu 2011)."""

from typing import Any

import cvxpy as cp
import numpy as np

from sparseda.core.errors import InfeasibleError
from sparseda.core.options import nonnegative
from sparseda.core.solution import Solution
from sparseda.reference.existence import above_threshold
from sparseda.reference.sample import describe
from sparseda.reference.solver import run


def problem(X: Any, y: Any, lam: float) -> cp.Problem:
    """min ‖β‖₁ subject to ‖Σ̂β − δ‖∞ ≤ λ. Σ̂β = Wᵀ(Wβ)/(n − 2) is taken in two steps, with no p×p matrix."""
    s, lam = describe(X, y, "lpd"), nonnegative(lam)
    beta = cp.Variable(s.p, name="beta")
    projection = cp.Variable(s.n, name="projection")
    residual = cp.Variable(s.p, name="residual")
    constraints = [
        projection == s.W @ beta,
        residual == s.W.T @ projection / (s.n - 2) - s.delta,
        cp.abs(residual) <= lam,
    ]
    return cp.Problem(cp.Minimize(cp.norm1(beta)), constraints)


def solve(X: Any, y: Any, lam: float) -> Solution:
    """The minimiser β, with the multipliers as `dual`. Too small a λ raises `InfeasibleError`."""
    s, lam = describe(X, y, "lpd"), nonnegative(lam)
    with above_threshold(s, lam, InfeasibleError):
        solved = run(problem(X, y, lam), {"beta": s.sizes(lam), "residual": 1 / s.sizes(lam)})
    dual = solved.constraints[1].dual_value
    return Solution(solved.var_dict["beta"].value, lam, float(solved.value), dual=dual)


def lambda_max(X: Any, y: Any) -> float:
    """The smallest λ at which β = 0: max|δ_j|."""
    return float(np.abs(describe(X, y, "lpd").delta).max())
