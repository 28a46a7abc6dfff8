"""The search for the hierarchical penalty's global minimum, feature by feature.

Costs are weights times their λ. For a given d̂ = γθ the two penalties are least when they are equal, and
they then add up to 2√(gamma_cost·Σ_k theta_cost_k·|d̂_k|).
"""

from collections.abc import Callable

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import SolverError
from sparseda.reference.centroids import finite, quotient

MAX_ROUNDS = 300


def best_of_starts(
    alternate: Callable[[Array, Array], tuple[Array, Array]], d: Array, gamma_cost: Array, theta_cost: Array
) -> tuple[Array, Array, Array]:
    """(d̂, γ, θ) at each feature's best end point, zero included. Every start is a column of one problem.

    An entry that costs nothing is d. If it needs γ → 0 or γ → ∞ for that, its γ and θ are given as 0.
    """
    K, p = d.shape
    free = (theta_cost == 0) | (gamma_cost == 0)
    paid = np.where(free, 0, d)
    knots = quotient(np.abs(paid), theta_cost, 0)
    starts = [np.zeros((K, p)), paid, *(_soft(paid, knot, theta_cost) for knot in knots)]
    ends, feature = np.hstack(starts), np.tile(np.arange(p), len(starts))

    def balanced(coef: Array, j: Array) -> Array:
        return np.sqrt(quotient((theta_cost[:, j] * np.abs(coef)).sum(axis=0), gamma_cost[j], 0))

    moving = ends.any(axis=0)
    for _ in range(MAX_ROUNDS):
        if not moving.any():
            break
        old, j = ends[:, moving], feature[moving]
        gamma, theta = alternate(quotient(old, balanced(old, j), 0), j)
        ends[:, moving] = new = gamma * theta * ~free[:, j]
        moving[moving] = new.any(axis=0) & (np.abs(new - old) > 1e-11 * np.abs(paid[:, j])).any(axis=0)

    values = ((paid[:, feature] - ends) ** 2).sum(axis=0) / 2 + 2 * gamma_cost[feature] * balanced(
        ends, feature
    )
    values = values.reshape(-1, p)
    best = np.where(values.min(axis=0) < values[0] * (1 - 1e-13), values.argmin(axis=0), 0) * p + np.arange(p)
    if moving[best].any():
        raise SolverError(f"AHP's alternation had not settled after {MAX_ROUNDS} rounds")
    coef = np.where(free, d, ends[:, best]) + 0.0
    gamma = balanced(coef, np.arange(p))
    return coef, gamma, quotient(coef, gamma, 0)


def break_even(d: Array, w_theta: Array) -> Array:
    """For each feature, the λ·λ_γ·w^γ at which zero is as good as the best other d̂ = soft(d, t·w^θ).

    There the loss saved equals the penalty 2t·Σw|d̂|, which on each support is a quadratic in t.
    """
    w = finite(w_theta)
    size = np.where(w > 0, np.abs(d), 0)
    knots, out = quotient(size, w, 0), np.zeros(d.shape[1])
    for knot in knots:
        ww, wd, dd = (((knots >= knot) * term).sum(axis=0) for term in (w * w, w * size, size * size))
        t = quotient(dd, 2 * wd + np.sqrt(np.maximum(4 * wd**2 - 3 * ww * dd, 0)), 0)
        coef = _soft(size, t, w)
        saved = (coef * (size - coef / 2)).sum(axis=0)
        out = np.maximum(out, quotient(saved**2, 4 * (w * coef).sum(axis=0), 0))
    return out


def _soft(d: Array, t: Array, w: Array) -> Array:
    return np.sign(d) * w * np.maximum(quotient(np.abs(d), w, 0) - t, 0)
