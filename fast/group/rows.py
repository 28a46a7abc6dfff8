"""Newton's method along a fine path, for data with few rows, with one unknown a_j ≥ 0 for each feature.

With M = I + Aᵀ·diag(a)·A, the residual is R = T·M⁻¹, the gradient is g = RAᵀ, and B_j = a_j·g_j. At the
minimum ‖g_j‖ = μ·w_j wherever a_j > 0. The Hessian H is AM⁻¹Aᵀ times the cosines between the g_j, entry by
entry. M and H are factorised in float32, about once for each μ, and steps on float64's errors do the rest.
There is no line search, so the caller must check the answer.
"""

import numpy as np

from sparseda.core.data import Array
from sparseda.fast.group import lapack
from sparseda.fast.jit import inner_kernel, kernel

_SPARE = 48  # features that may come in between two factorisations


@kernel
def follow(A: Array, T: Array, costs: Array, mus: Array, aims: Array, guesses: Array, B: Array) -> None:
    """Solve into `B` at each μ, to its aim for the optimality conditions. `guesses` are at each ‖B_j‖.

    A has the features in its rows. Each guess is corrected by the errors in the two before it.
    """
    a, last, before = np.empty(len(A)), np.zeros(len(A)), np.zeros(len(A))
    held, Z = np.empty(A.shape), np.empty(A.shape, np.float32)
    words, M = lapack.scratch(), np.empty((A.shape[1], A.shape[1]), np.float32)
    for i, mu in enumerate(mus):
        for j in range(len(A)):
            a[j] = max(guesses[i, j] + 2 * last[j] - before[j], 0.0) / (mu * costs[j])
        for _ in range(5):
            if not _factor(words, A, a, Z, M):
                return
            if _steps(words, A, T, mu * costs, aims[i], a, held, Z, M, B[i]):
                break
        else:
            return
        for j in range(len(A)):
            before[j], last[j] = last[j], a[j] * mu * costs[j] - guesses[i, j]


@inner_kernel
def _factor(words: Array, A: Array, a: Array, Z: Array, M: Array) -> bool:
    m = 0
    for j in range(len(A)):
        if a[j] != 0:
            root = np.sqrt(a[j])
            for i in range(len(M)):
                Z[m, i] = root * A[j, i]
            m += 1
    lapack.square(words, Z[:m], False, M)
    for i in range(len(M)):
        M[i, i] += 1
    return lapack.cholesky(words, M, len(M))


@inner_kernel
def _steps(
    words: Array, A: Array, T: Array, limits: Array, aim: float, a: Array, held: Array, Z: Array, M: Array,
    B: Array,
) -> bool:  # fmt: skip
    """Improve `a` with one factor of H, while that pays. The features `free` to move are `held` in order."""
    u = T.astype(np.float32)
    lapack.divide(words, M, u, False)
    lapack.divide(words, M, u, True)
    R, q = u.astype(np.float64), len(T)
    outer, free, m = R @ A.T, np.empty(len(A), np.intp), 0
    pulls, inside = _lengths(outer), np.zeros(len(A), np.bool_)
    for j in np.argsort(-a):  # those that may meet their bound come last, where that costs least
        if a[j] > 0 or pulls[j] > limits[j]:
            free[m], m = j, m + 1
    room = min(m + _SPARE, len(A))
    L, U = np.empty((room, room), np.float32), np.empty((q, room), np.float32)
    _hold(words, A, M, outer, pulls, free, 0, m, inside, held, Z, U)
    lapack.square(words, Z[:m], True, L)
    for i in range(m):
        _cosines(L[i], U, i)
    if not lapack.cholesky(words, L, m):
        return False
    before, least = np.inf, limits.min()
    for step in range(20):
        g = R @ held[:m].T
        sizes, b, error = _lengths(g), np.empty((q, m)), 0.0
        for i in range(m):
            excess = sizes[i] / limits[free[i]] - 1
            error = max(error, abs(excess) if a[free[i]] else excess)
            for k in range(q):
                b[k, i] = a[free[i]] * g[k, i]
        misses, square = b @ held[:m], 0.0
        for k in range(q):
            for i in range(len(M)):
                u[k, i] = miss = T[k, i] - R[k, i] - misses[k, i]
                square += miss**2
        error += 0.4 * np.sqrt(square) / least
        if step > 3 and not error < 0.7 * before and not error <= aim:
            return False
        before = error
        if step == 1 or error <= aim:
            outer, old = R @ A.T, m
            pulls = _lengths(outer)
            for j in range(len(A)):
                if not inside[j] and pulls[j] > limits[j] * (1 + aim):
                    if m == room:
                        return False
                    free[m], m = j, m + 1
            if m > old:
                _hold(words, A, M, outer, pulls, free, old, m, inside, held, Z, U)
                _append(L, Z, U, old, m)
                before = np.inf
                continue
            if error <= aim:
                B[:] = 0.0
                for k in range(q):
                    for i in range(m):
                        B[k, free[i]] = b[k, i]
                return True

        lapack.divide(words, M, u, False)
        change, wish, floor = u @ Z[:m].T, np.empty(m), np.empty(m)
        for i in range(m):
            along = 0.0
            for k in range(q):
                along += g[k, i] * change[k, i]
            # The step is on 1/‖g_j‖, which is nearly linear in a_j, as in a secular equation.
            wish[i] = sizes[i] * (sizes[i] / limits[free[i]] - 1) + along / sizes[i]
            floor[i] = -a[free[i]] * sizes[i]
        move = _bounded(L, wish, floor)
        for i in range(m):
            new = a[free[i]] + move[i] / sizes[i] if move[i] > floor[i] else 0.0
            for k in range(q):
                change[k, i] = (new - a[free[i]]) * g[k, i]
            a[free[i]] = new
        u -= change @ Z[:m]
        lapack.divide(words, M, u, True)
        R += u
    return False


@inner_kernel
def _lengths(g: Array) -> Array:
    out = np.full(g.shape[1], 1e-300)
    for k in range(len(g)):
        for j in range(len(out)):
            out[j] += g[k, j] ** 2
    return np.sqrt(out)


@inner_kernel
def _hold(
    words: Array, A: Array, M: Array, g: Array, pulls: Array, free: Array, start: int, stop: int,
    inside: Array, held: Array, Z: Array, U: Array,
) -> None:  # fmt: skip
    """For some of the `free` features: the row of A, that row over M's factor, and g's direction."""
    for i in range(start, stop):
        j = free[i]
        inside[j] = True
        for k in range(len(M)):
            held[i, k] = Z[i, k] = A[j, k]
        for k in range(len(g)):
            U[k, i] = g[k, j] / pulls[j]
    lapack.divide(words, M, Z[start:stop], False)


@inner_kernel
def _cosines(row: Array, U: Array, i: int) -> None:
    """Make row i of ZZᵀ that of H, damped for the sake of duplicate columns."""
    cosines = np.zeros(i, np.float32)
    for k in range(len(U)):
        weight, others = U[k, i], U[k]
        for j in range(i):
            cosines[j] += weight * others[j]
    for j in range(i):
        row[j] *= cosines[j]
    row[i] *= 1 + 2e-5


@inner_kernel
def _append(L: Array, Z: Array, U: Array, start: int, stop: int) -> None:
    for i in range(start, stop):
        row = L[i]
        np.dot(Z[: i + 1], Z[i], row[: i + 1])
        _cosines(row, U, i)
        _forward(L, row[:i], 0)
        row[i] = np.sqrt(max(row[i] - _dot(row[:i], row), 1e-5 * row[i]))


@inner_kernel
def _bounded(L: Array, wish: Array, floor: Array) -> Array:
    """The x ≥ `floor` that minimises ½xᵀLLᵀx − wishᵀx, by Hildreth's ascent on the bounds that it meets.

    A bound that is already met starts with the multiplier that cancels its wish, so float32 loses nothing.
    """
    m, count = len(wish), 0
    y, forces = np.empty(m, np.float32), np.zeros(m)
    pinned, new = np.empty(m, np.intp), np.zeros(m, np.bool_)
    for i in range(m):
        new[i] = floor[i] == 0
        forces[i] = max(-wish[i], 0.0) * new[i]
        y[i] = wish[i] + forces[i]
    _forward(L, y, 0)
    normals, x, seen = np.empty((m, m), np.float32), np.empty(m, np.float32), np.zeros(m, np.bool_)
    lengths, scale = np.empty(m), _dot(y, y)
    while True:
        for i in range(m):
            if new[i]:
                normal = normals[count]
                normal[i:] = 0
                normal[i] = 1
                _forward(L, normal, i)
                pinned[count], lengths[count], seen[i] = i, _dot(normal[i:], normal[i:]), True
                count += 1
        for _ in range(100):
            gain = 0.0
            for c in range(count):
                i = pinned[c]
                normal, tail = normals[c, i:], y[i:]
                push = max((floor[i] - _dot(normal, tail)) / lengths[c], -forces[i])
                forces[i], gain = forces[i] + push, gain + push**2 * lengths[c]
                _add(tail, push, normal)
            if gain <= 1e-7 * scale:
                break
        x[:] = y
        for i in range(m - 1, -1, -1):
            x[i] /= L[i, i]
            _add(x[:i], -x[i], L[i])
        crossed = False
        for i in range(m):
            new[i] = x[i] < floor[i] and not seen[i]
            crossed |= new[i]
        if not crossed:
            for i in range(m):
                wish[i] = floor[i] if forces[i] > 0 else x[i]
            return wish


@inner_kernel
def _forward(L: Array, y: Array, start: int) -> None:
    """y ← L⁻¹y, for a y that is 0 before `start`."""
    for i in range(start, len(y)):
        y[i] = (y[i] - _dot(y[start:i], L[i, start:])) / L[i, i]


@inner_kernel
def _dot(a: Array, b: Array) -> np.float32:
    total = np.float32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inner_kernel
def _add(out: Array, weight: float, other: Array) -> None:
    single = np.float32(weight)
    for i in range(len(out)):
        out[i] += single * other[i]
