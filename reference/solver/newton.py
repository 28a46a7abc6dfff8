"""Newton's method on a conic problem's optimality conditions, from an interior-point answer.

An interior point leaves errors of 1e-6 at a kink. With z the projection of v on the dual cone and
s = z − v, both lie in their cones and sᵀz = 0, so (x, z, s) is optimal exactly when

    Px + q + Aᵀz = 0    and    Ax + s − b = 0.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from sparseda.core.data import Array
from sparseda.reference.solver.conic import Conic

_DAMPING = 1e-7  # keeps a step short along directions in which the minimiser is not unique
_STEPS = 100
_LOST_STEPS = 8  # far from the answer


def refine(conic: Conic, x: Array, v: Array, tolerance: float) -> tuple[Array, Array] | None:
    """A pair (x, z) that meets the conditions to `tolerance`, or None if none is found from (x, v)."""
    n, signed = len(x), slice(conic.zero, conic.zero + conic.nonneg)
    best, least, previous, pieces, lost = None, tolerance, np.inf, np.empty(0), 0
    solve = None
    for _ in range(_STEPS):
        z, piece, derivative = _project(conic, v)
        residual, error = conic.residual(x, z - v, z)
        slow, previous, lost = error > previous / 2, error, lost + (not error < 1e-4)
        if error <= least:
            best, least = (x, z), error
        if (best and slow) or error < 1e-15 or lost > _LOST_STEPS or not error < 1e10:
            break
        if solve is None or not np.array_equal(piece, pieces):
            try:
                pieces, solve, slow = piece, _factorize(conic, derivative()), False
            except RuntimeError:  # a pivot of 0
                break
        step = solve(residual)
        if slow:  # nearly parallel constraints cannot all be tight: slide until one of them lets go
            rate = np.divide(step[n:], v, out=np.zeros(len(v)), where=v != 0)[signed].max(initial=0)
            step *= 1 + 1 / rate if 1e-9 < rate < 1 else 1
        x, v = x - step[:n], v - step[n:]
    return best


def _project(conic: Conic, v: Array) -> tuple[Array, Array, Callable[[], Any]]:
    """The projection of v on the dual cone, the smooth piece on which v lies, and the derivative there."""
    m, head = len(v), conic.cones
    tail = head != np.arange(m)
    t, radius = v[head], np.sqrt(np.bincount(head, tail * v**2, m))[head]  # a half-line has no tail
    inside = (t > radius) | (np.arange(m) < conic.zero)
    edge = ~inside & (t > -radius)
    radius = np.where(edge, radius, 1)
    ray = edge * np.where(tail, v / radius, 1)
    z = inside * v + ray * (t + radius) / 2

    def derivative() -> Any:
        shrink = edge * tail * (1 + t / radius) / 2
        out = sparse.diags_array(inside + shrink)
        if not edge.any():
            return out
        along, across = (
            sparse.csr_array((u, (np.arange(m), head)), (m, m)) for u in (ray, ray * shrink**0.5)
        )
        return out + along @ along.T / 2 - across @ across.T

    return z, 2 * inside + edge, derivative


def _factorize(conic: Conic, D: Any) -> Callable[[Array], Array]:
    """The damped Jacobian's inverse. It needs no pivoting, and dense rows go last so that it stays sparse."""
    (m, n), eye = conic.A.shape, sparse.eye_array
    blocks = [[conic.P + _DAMPING * eye(n), conic.A.T @ D], [conic.A, (1 - _DAMPING) * D - eye(m)]]
    J = sparse.block_array(blocks, format="coo")
    order = np.argsort(np.maximum(np.bincount(J.row), np.bincount(J.col)), kind="stable")
    place = np.argsort(order)
    lu = splu(sparse.csc_array((J.data, (place[J.row], place[J.col]))), "NATURAL", diag_pivot_thresh=0)
    return lambda residual: lu.solve(residual[order])[place]
