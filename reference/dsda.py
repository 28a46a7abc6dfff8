"""Direct sparse discriminant analysis: a lasso on recoded labels (Mai & Zou 2012, Section 2)."""

from typing import Any

import cvxpy as cp
import numpy as np

from sparseda.core.options import nonnegative
from sparseda.core.solution import Solution
from sparseda.reference.existence import require_unique
from sparseda.reference.sample import describe
from sparseda.reference.solver import run


def problem(X: Any, y: Any, lam: float) -> cp.Problem:
    """min ‖y − β₀ − Xβ‖² + λ‖β‖₁, with y = −n/n₁ in the first class and n/n₂ in the second."""
    s, lam = describe(X, y, "dsda"), nonnegative(lam)
    response = s.Y @ ([-s.n, s.n] / s.counts)
    beta0 = cp.Variable(name="beta0")
    beta = cp.Variable(s.p, name="beta")
    objective = cp.sum_squares(response - beta0 - s.X @ beta) + lam * cp.norm1(beta)  # eq. 3, unexpanded
    return cp.Problem(cp.Minimize(objective))


def solve(X: Any, y: Any, lam: float) -> Solution:
    """The minimiser β, with β₀ as `intercept`. Moving X's origin to its mean changes only β₀."""
    s, lam = describe(X, y, "dsda"), nonnegative(lam)
    require_unique(s, s.centred, lam)
    solved = run(problem(s.centred, y, lam), {"beta": s.sizes(lam / s.n)})
    beta, beta0 = solved.var_dict["beta"].value, solved.var_dict["beta0"].value
    return Solution(beta, lam, float(solved.value), intercept=float(beta0 - s.mean @ beta))


def lambda_max(X: Any, y: Any) -> float:
    """The smallest λ at which β = 0: 2n·max|δ_j|."""
    s = describe(X, y, "dsda")
    return float(2 * s.n * np.abs(s.delta).max())
