"""The matrices of `rows.py` at one point, in float32, and the Newton moves that they give at points nearby.

A is (m, n), with a row for each feature, and T is (q, n). For unknowns a ≥ 0, one for each feature,

    M = I + Aᵀ·diag(a)·A,    R = T·M⁻¹,    g = RAᵀ.

The aim is ‖g_j‖ = l_j wherever a_j > 0, for limits l. Differentiating gives ∂g_j/∂a_i = −(AM⁻¹Aᵀ)_ji·g_i, so

    ∂‖g_j‖/∂a_i = −H_ji·‖g_i‖,    where H = (AM⁻¹Aᵀ) ∘ (the cosines between the g_j).

With ‖g_i‖ ≈ l_i, Newton's move Δa therefore solves H·(l ∘ Δa) = ‖g‖ − l, subject to a + Δa ≥ 0.

**Nearby points.** Along the path, a changes mostly in scale. Where Σa is 1/s times that of the factorised
point, an eigenvalue h of M⁻¹ becomes about h·(s + (1 − s)·h), which is right to first order at h = 0 and
exact at h = 1. The same rule is applied to H's diagonal, by scaling H on both sides. So with h_j = H_jj and
u_j = 1/√(s + (1 − s)·h_j), the move is Δa = u ∘ x/l, where x minimises

    ½xᵀHx − wᵀx  over x ≥ −a ∘ l/u,  with w = u ∘ (‖g‖ − l).

**The bounds.** The first features, the core c, are far from a_j = 0, so their bounds are ignored. The rest
are the fringe f. Let H_cc⁻¹ = VᵀV, with V triangular, and K = H_fc·Vᵀ. Eliminating the core leaves the same
problem on the fringe, for S = H_ff − KKᵀ and w_f − K·V·w_c. Projected sweeps solve that, and then
x_c = Vᵀ(V·w_c − Kᵀx_f).
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import ssyrk, strmm

from sparseda.core.data import Array
from sparseda.fast._common.jit import inner_kernel, kernel
from sparseda.fast._group.factors import inverse_factor

DAMPING = 2e-5  # of H's diagonal on the core, so that duplicate columns leave it a factor in float32
LEAST_SCHUR = 1e-4  # S_jj is kept above this share of H_jj, for the same reason.
TINY = np.float32(1e-15)  # keeps a gradient of 0 from dividing by 0
DIAGONAL_SHARE = np.float32(0.6)  # A move on H's diagonal alone overshoots, so only this share is taken.

MOST_SWEEPS = 12  # The move is only approximate, and the next one corrects it.
OVER_RELAXATION = np.float32(1.2)
LAST_GAIN = 0.01  # The sweeps end with one that gains less than this share of what all have gained.


class Factors(NamedTuple):
    """V, K and S of the module's docstring. If they are empty, H is taken to be its diagonal."""

    V: Array
    K: Array
    S: Array


class Linearisation(NamedTuple):
    """All that is computed at the one point a."""

    total: float  # Σa
    inverse: Array  # M⁻¹
    R: Array
    g: Array
    h: Array  # H's diagonal
    factors: Factors


def linearise(A: Array, T: Array, a: Array, n_core: int, diagonal_only: bool) -> Linearisation | None:
    """The matrices at `a`, for float32 A and T; or None if float32 cannot factorise them."""
    support = np.flatnonzero(a)
    weighted = A[support]
    weighted *= np.sqrt(a[support, None]).astype(np.float32)
    M = _upper_gram(weighted.T)
    M.flat[:: len(M) + 1] += 1
    root = inverse_factor(M)  # M⁻¹ = root·rootᵀ
    if root is None:
        return None
    inverse = root @ root.T
    R = T @ inverse
    g = R @ A.T
    Z = strmm(1.0, root, A.T, trans_a=True).T  # A·root, so AM⁻¹Aᵀ = ZZᵀ
    h = np.vecdot(Z, Z)
    empty = np.empty((0, 0), np.float32)
    factors = Factors(empty, empty, empty) if diagonal_only else _factorise(Z, g, h, n_core)
    return None if factors is None else Linearisation(a.sum(), inverse, R, g, h, factors)


def _upper_gram(rows: Array) -> Array:
    """The upper triangle of rows·rowsᵀ, in Fortran's order, with no copy of `rows` in either order."""
    if not rows.size:  # BLAS refuses an empty matrix.
        return np.zeros((len(rows), len(rows)), np.float32, order="F")
    if rows.flags.f_contiguous:
        return ssyrk(1.0, rows)
    return ssyrk(1.0, rows.T, trans=True)


def _factorise(Z: Array, g: Array, h: Array, n_core: int) -> Factors | None:
    """The factors of H = ZZᵀ ∘ cosines. Its blocks are in Fortran's order, so LAPACK needs no copies."""
    directions = g / (np.sqrt((g * g).sum(axis=0)) + TINY)
    core_directions = np.ascontiguousarray(directions[:, :n_core])
    fringe_directions = np.ascontiguousarray(directions[:, n_core:])

    core_block = _upper_gram(Z[:n_core])
    _multiply_by_cosines(core_block.T, core_directions, core_directions, True)
    core_block.flat[:: n_core + 1] = h[:n_core] * (1 + DAMPING)
    V_transposed = inverse_factor(core_block)
    if V_transposed is None:
        return None

    K = Z[n_core:] @ Z[:n_core].T
    _multiply_by_cosines(K, fringe_directions, core_directions, False)
    if K.size:
        K = strmm(1.0, V_transposed, K.T, trans_a=True, overwrite_b=True).T

    upper_S = _upper_gram(Z[n_core:])
    _multiply_by_cosines(upper_S.T, fringe_directions, fringe_directions, True)
    upper_S -= _upper_gram(K)
    S = np.add(upper_S, upper_S.T, order="C")
    fringe_h = h[n_core:]
    S.flat[:: len(S) + 1] = np.maximum(fringe_h - np.vecdot(K, K), LEAST_SCHUR * fringe_h)
    return Factors(V_transposed.T, K, S)


@kernel
def _multiply_by_cosines(block: Array, row_directions: Array, column_directions: Array, lower: bool) -> None:
    """Multiply entry (i, j) by the product of two unit columns. With `lower`, only where j ≤ i."""
    cosines = np.empty(block.shape[1], np.float32)
    for i in range(len(block)):
        width = i + 1 if lower else block.shape[1]
        cosines[:width] = 0
        for k in range(len(row_directions)):
            weight = row_directions[k, i]
            for j in range(width):
                cosines[j] += weight * column_directions[k, j]
        for j in range(width):
            block[i, j] *= cosines[j]


@inner_kernel
def newton_moves(at: Linearisation, scales: Array, excesses: Array, floors: Array, limits: Array) -> Array:
    """The move Δa for each of several points, as the rows of a float32 array.

    A point has its s in `scales`, and a row of `excesses` (‖g‖ − l), of `floors` (−a) and of `limits` (l).
    A move that ends at its bound equals its floor exactly.
    """
    V, K, S = at.factors
    h = at.h
    n_points, m = excesses.shape
    n_core = len(V)
    one = np.float32(1)
    u = np.empty((n_points, m), np.float32)
    for i in range(n_points):
        for j in range(m):
            u[i, j] = one / np.sqrt(scales[i] + (one - scales[i]) * h[j])
    if n_core + len(S) == 0:
        return _diagonal_moves(h, u, excesses, floors, limits)

    core_w = np.empty((n_points, n_core), np.float32)
    for i in range(n_points):
        for j in range(n_core):
            core_w[i, j] = u[i, j] * excesses[i, j]
    half_solved = core_w @ V.T
    moves = np.empty((n_points, m), np.float32)
    fringe_x = _solve_fringe(S, half_solved @ K.T, u, excesses, floors, limits, moves)
    from_fringe = fringe_x @ K
    for i in range(n_points):
        for j in range(n_core):
            half_solved[i, j] -= from_fringe[i, j]
    core_x = half_solved @ V
    for i in range(n_points):
        for j in range(n_core):
            moves[i, j] = u[i, j] * core_x[i, j] / limits[i, j]
    return moves


@inner_kernel
def _diagonal_moves(h: Array, u: Array, excesses: Array, floors: Array, limits: Array) -> Array:
    """The moves if H were its diagonal, for which x_j = w_j/h_j."""
    moves = np.empty(excesses.shape, np.float32)
    for i in range(len(moves)):
        for j in range(len(h)):
            x = u[i, j] * excesses[i, j] / h[j]
            moves[i, j] = max(DIAGONAL_SHARE * u[i, j] * x / limits[i, j], floors[i, j])
    return moves


@inner_kernel
def _solve_fringe(
    S: Array, from_core: Array, u: Array, excesses: Array, floors: Array, limits: Array, moves: Array
) -> Array:
    """x on the fringe, with a row for each point, given K·V·w_c. It also writes the fringe's `moves`."""
    n_points, n_fringe = from_core.shape
    n_core = u.shape[1] - n_fringe
    x = np.zeros((n_points, n_fringe), np.float32)
    w = np.empty(n_fringe, np.float32)
    least_x = np.empty(n_fringe, np.float32)
    for i in range(n_points):
        for f in range(n_fringe):
            j = n_core + f
            w[f] = u[i, j] * excesses[i, j] - from_core[i, f]
            least_x[f] = floors[i, j] * limits[i, j] / u[i, j]
        _projected_sweeps(S, w, least_x, x[i])
        for f in range(n_fringe):
            j = n_core + f
            moves[i, j] = x[i, f] * u[i, j] / limits[i, j] if x[i, f] > least_x[f] else floors[i, j]
    return x


@inner_kernel
def _projected_sweeps(S: Array, residual: Array, least_x: Array, x: Array) -> None:
    """From x = 0, roughly minimise ½xᵀSx − wᵀx over x ≥ `least_x`. `residual` starts as w, and is w − Sx."""
    total_gain = 0.0
    for _ in range(MOST_SWEEPS):
        gain = 0.0
        for j in range(len(x)):
            if residual[j] <= 0 and x[j] == least_x[j]:
                continue
            new = max(x[j] + OVER_RELAXATION * residual[j] / S[j, j], least_x[j])
            change = new - x[j]
            x[j] = new
            gain += change * change * S[j, j]
            for k in range(len(x)):
                residual[k] -= change * S[j, k]
        total_gain += gain
        if gain <= LAST_GAIN * total_gain:
            return
