"""Shrunken centroids with an adaptive hierarchical penalty (Wang & Zhu 2007).

    min ½‖d − d̂‖² + λ_γ·Σ_j w^γ_j·γ_j + λ·Σ_kj w^θ_kj·|θ_kj|,   with d̂_kj = γ_j·θ_kj and γ_j ≥ 0

It is not convex, so two convex steps alternate. Equation numbers are those of Blagus & Lusa's supplement.
"""

from typing import Any

import cvxpy as cp
import numpy as np

from sparseda.core.data import Array
from sparseda.core.options import ahp_weights, count, penalty
from sparseda.core.solution import Solution
from sparseda.reference import hierarchy
from sparseda.reference.centroids import differences, finite, quotient, removed, sizes
from sparseda.reference.solver import run


def gamma_step(d: Array, theta: Array, lam_gamma: float, w_gamma: Array) -> cp.Problem:
    """With θ fixed, a non-negative garrotte in γ, whose solution is eq. 11."""
    gamma = cp.Variable(d.shape[1], name="gamma")
    objective = cp.sum_squares(d - cp.multiply(gamma[None], theta)) / 2 + lam_gamma * finite(w_gamma) @ gamma
    return cp.Problem(cp.Minimize(objective), [gamma >= 0, *removed(gamma, w_gamma)])


def theta_step(d: Array, gamma: Array, lam: float, w_theta: Array) -> cp.Problem:
    """With γ fixed, a weighted lasso in θ, whose solution is eq. 12."""
    theta = cp.Variable(d.shape, name="theta")
    loss = cp.sum_squares(d - cp.multiply(gamma[None], theta)) / 2
    objective = loss + cp.sum(cp.multiply(lam * finite(w_theta), cp.abs(theta)))
    return cp.Problem(cp.Minimize(objective), removed(theta, w_theta))


def solve(
    X: Any, y: Any, lam: float, *, lam_gamma: float = 1.0, weights: Any = "adaptive", rounds: Any = None
) -> Solution:
    """The global minimum d̂, or the published iteration's d̂ after `rounds` rounds.

    With λ_γ = 0, γ grows without bound and the penalty vanishes. The answer is then the iteration's limit:
    a feature that survives one round is kept unshrunk.
    """
    (d, w_gamma, w_theta), lam = _weighted(X, y, weights), penalty(lam)
    lam_gamma = penalty(lam_gamma, "lam_gamma")

    def alternate(theta: Array, j: Any = slice(None)) -> tuple[Array, Array]:
        """One round on the features j."""
        length, target = np.linalg.norm(theta, axis=0), np.abs(d[:, j]).max(axis=0)
        size = quotient(sizes(target, quotient(lam_gamma * finite(w_gamma[j]), length, 0)), length, 0)
        gamma = (
            run(gamma_step(d[:, j], theta, lam_gamma, w_gamma[j]), {"gamma": size}).var_dict["gamma"].value
        )
        size = quotient(sizes(d[:, j], quotient(lam * finite(w_theta[:, j]), gamma, 0)), gamma, 0)
        return gamma, run(theta_step(d[:, j], gamma, lam, w_theta[:, j]), {"theta": size}).var_dict[
            "theta"
        ].value

    allowed = np.isfinite(w_theta) & np.isfinite(w_gamma)
    gamma_cost, theta_cost = lam_gamma * finite(w_gamma), lam * finite(w_theta)
    if rounds is None and lam_gamma > 0:
        coef, gamma, theta = hierarchy.best_of_starts(alternate, d * allowed, gamma_cost, theta_cost)
    else:
        theta = np.sign(d)
        for _ in range(1 if rounds is None else count(rounds, "rounds")):
            gamma, theta = alternate(theta)
        if rounds is None:
            coef = d * allowed * theta.any(axis=0)
            return Solution(coef, lam, float(((d - coef) ** 2).sum() / 2))
        coef = gamma * theta
    objective = ((d - coef) ** 2).sum() / 2 + gamma_cost @ gamma + (theta_cost * np.abs(theta)).sum()
    return Solution(coef, lam, float(objective), theta=theta, gamma=gamma)


def lambda_max(
    X: Any, y: Any, *, lam_gamma: float = 1.0, weights: Any = "adaptive", rounds: Any = None
) -> float:
    """The smallest λ at which every penalised entry of d̂ is 0."""
    d, w_gamma, w_theta = _weighted(X, y, weights)
    if penalty(lam_gamma, "lam_gamma") > 0 and rounds is None:
        return float(quotient(hierarchy.break_even(d, w_theta), lam_gamma * w_gamma, 0).max())
    gamma = np.abs(d).mean(axis=0)
    return float(quotient(np.abs(d) * gamma * np.isfinite(w_gamma), w_theta, 0).max())  # the root of eq. 15


def _weighted(X: Any, y: Any, weights: Any) -> tuple[Array, Array, Array]:
    d = differences(X, y, "ahp")
    adaptive = quotient(1, np.abs(d).max(axis=0), np.inf), quotient(1, np.abs(d), np.inf)
    return d, *(ahp_weights(weights, *d.shape) or adaptive)
