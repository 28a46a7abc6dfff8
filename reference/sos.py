"""Sparse optimal scoring: regress on class scores that are themselves fitted (Clemmensen et al. 2011).

    min ‖Yθ − X̃β‖² + λ‖β‖₁ + ridge·‖β‖²   subject to   θᵀDθ = 1 and θᵀD1 = 0,   where D = YᵀY/n

This is the problem of Mai & Zou (2012), Section 2. It is not convex, so two convex steps alternate.
Directions come one at a time, each with a score that is D-orthogonal to the earlier ones.
"""

from typing import Any

import cvxpy as cp
import numpy as np

from sparseda.core.data import Array
from sparseda.core.options import nonnegative, starting_scores
from sparseda.core.solution import Solution
from sparseda.reference.existence import require_unique
from sparseda.reference.sample import describe
from sparseda.reference.scores import Round, best_direction
from sparseda.reference.solver import run


def beta_step(X: Any, y: Any, lam: float, theta: Any, *, ridge: float = 0.0) -> cp.Problem:
    """With θ fixed, an elastic net in β."""
    s, lam, ridge = describe(X, y, "sos"), nonnegative(lam), nonnegative(ridge, "ridge")
    beta = cp.Variable(s.p, name="beta")
    loss = cp.sum_squares(s.Y @ theta - s.centred @ beta)
    return cp.Problem(cp.Minimize(loss + lam * cp.norm1(beta) + ridge * cp.sum_squares(beta)))


def theta_step(X: Any, y: Any, beta: Any, earlier: Any = ()) -> cp.Problem:
    """With β fixed, the loss is linear in θ on the sphere θᵀDθ = 1, so the ball has the same optimum."""
    s = describe(X, y, "sos")
    D = s.Y.T @ s.Y / s.n
    theta = cp.Variable(s.K, name="theta")
    constraints = [cp.quad_form(theta, D) <= 1, np.vstack([np.ones(s.K), *earlier]) @ D @ theta == 0]
    return cp.Problem(cp.Maximize(theta @ (s.Y.T @ s.centred @ beta)), constraints)


def solve(X: Any, y: Any, lam: float, *, ridge: float = 0.0, starts: Any = None) -> Solution:
    """K − 1 directions as the rows of `coef`, with their scores `theta` and their `objectives`."""
    s, lam, ridge = describe(X, y, "sos"), nonnegative(lam), nonnegative(ridge, "ridge")
    starts = starting_scores(starts, s.K)
    require_unique(s, s.centred, lam + ridge)
    sizes = {"beta": s.sizes(max(lam / s.n, np.sqrt(ridge / s.n)))}
    found: list[Round] = []

    def alternate(theta: Array) -> Round:
        fit = run(beta_step(X, y, lam, theta, ridge=ridge), sizes)
        beta = fit.var_dict["beta"].value
        if not beta.any():
            return Round(theta, beta, fit.value, theta)
        scoring = run(theta_step(X, y, beta, [done.theta for done in found]))
        return Round(theta, beta, fit.value, scoring.var_dict["theta"].value)

    for _ in range(s.K - 1):
        found.append(best_direction(alternate, s, [done.theta for done in found], starts))
    theta, beta, objectives, _ = map(np.array, zip(*found, strict=True))
    return Solution(beta, lam, float(objectives.sum()), theta=theta, objectives=objectives)


def lambda_max(X: Any, y: Any, *, ridge: float = 0.0, starts: Any = None) -> float:
    """The smallest λ at which β = 0 for every θ, whatever the options: 2n·max_j √(Σ_k π_k(μ_kj − x̄_j)²)."""
    s = describe(X, y, "sos")
    nonnegative(ridge, "ridge"), starting_scores(starts, s.K)
    return float(2 * s.n * np.sqrt(s.counts / s.n @ s.means**2).max())
