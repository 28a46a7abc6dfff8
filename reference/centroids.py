"""What the three centroid methods share. Equation numbers are those of the supplement on λ_max."""

from typing import Any

import cvxpy as cp
import numpy as np

from sparseda.core.data import Array
from sparseda.reference.sample import describe


def differences(X: Any, y: Any, name: str) -> Array:
    """d_kj = (μ_kj − x̄_j)/(m_k(s_j + s₀)), of shape (K, p): eq. 1, solved for d."""
    s = describe(X, y, name)
    sd = np.sqrt((s.W**2).sum(axis=0) / (s.n - s.K))
    total = s.centred.std(axis=0, ddof=1)
    s0 = np.median(sd) or np.median(sd[sd > 0] if sd.any() else total[total > 0])
    m = np.sqrt(1 / s.counts - 1 / s.n)
    return s.means / (m[:, None] * (sd + s0))


def quotient(top: Any, bottom: Any, at_zero: float) -> Array:
    """top/bottom, or `at_zero` where bottom is 0."""
    return np.divide(
        top, bottom, out=np.full(np.broadcast(top, bottom).shape, at_zero, float), where=bottom != 0
    )


def finite(weights: Array) -> Array:
    """The weights with 0 for infinity, which `removed` states as a constraint instead."""
    return np.where(np.isinf(weights), 0, weights)


def removed(variable: cp.Variable, weights: Array) -> list[cp.Constraint]:
    """An entry of infinite weight is 0."""
    mask = np.broadcast_to(np.isinf(weights), variable.shape)
    return [variable[mask] == 0] if mask.any() else []


def sizes(target: Array, cost: Any, factor: Any = 1.0) -> Array:
    """A rough size for the x that minimises ½(target − factor·x)² + cost·|x|."""
    return quotient(target**2, np.maximum(np.abs(target * factor), cost), 0)
