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
_STEPS = 20


def refine(conic: Conic, x: Array, v: Array, tolerance: float) -> tuple[Array, Array] | None:
    """A pair (x, z) that meets the conditions to `tolerance`, or None if none is found from (x, v)."""
    P, A, n = conic.P, conic.A, len(x)
    At = A.T
    best, least, pieces = None, tolerance, None
    for _ in range(_STEPS):
        if not np.abs(np.concatenate([x, v])).max() < 1e100:
            break
        z, piece, derivative = _project(conic, v)
        residual = np.concatenate([P @ x + conic.q + At @ z, A @ x + (z - v) - conic.b])
        size = np.repeat([np.abs(z).max(initial=1), np.abs(x).max(initial=1)], [n, len(v)])
        error = np.abs(residual / size).max()
        settled = best is not None and error > least / 2
        if error <= least:
            best, least = (x, z), error
        if settled or error < 1e-15:
            break
        if not np.array_equal(piece, pieces):
            try:
                pieces, solve = piece, _factorize(conic, derivative())
            except RuntimeError:  # a pivot of 0
                break
        step = solve(residual)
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
