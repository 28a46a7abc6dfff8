"""Direct sparse discriminant analysis: a lasso on recoded labels (Mai & Zou 2012, Section 2)."""

import cvxpy as cp
import numpy as np

from sparseda.core.data import Array
from sparseda.core.solution import Solution
from sparseda.reference.existence import require_unique
from sparseda.reference.inputs import checked
from sparseda.reference.sample import statistics
from sparseda.reference.solver import run


@checked
def problem(X: Array, y: Array, lam: float) -> cp.Problem:
    """min ‖y − β₀ − Xβ‖² + λ‖β‖₁, with y = −n/n₁ in the first class and n/n₂ in the second."""
    s = statistics(X, y)
    response = s.Y @ ([-s.n, s.n] / s.counts)
    beta0 = cp.Variable(name="beta0")
    beta = cp.Variable(s.p, name="beta")
    objective = cp.sum_squares(response - beta0 - X @ beta) + lam * cp.norm1(beta)  # eq. 3, unexpanded
    return cp.Problem(cp.Minimize(objective))


@checked
def solve(X: Array, y: Array, lam: float) -> Solution:
    """The minimiser β, with β₀ as `intercept`. Moving X's origin to its mean changes only β₀."""
    s = statistics(X, y)
    require_unique(s, s.centred, lam)
    solved = run(problem(s.centred, y, lam))
    beta, beta0 = solved.var_dict["beta"].value, solved.var_dict["beta0"].value
    return Solution(beta, lam, float(solved.value), intercept=float(beta0 - s.mean @ beta))


@checked
def lambda_max(X: Array, y: Array) -> float:
    """The smallest λ at which β = 0: 2n·max|δ_j|."""
    s = statistics(X, y)
    return float(2 * s.n * np.abs(s.delta).max())
