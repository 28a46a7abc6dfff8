"""The lasso kernel: min ½βᵀGβ − ν·cᵀβ + μ‖β‖₁ on a working set, given its Gram matrix G.

ν is 1, or, where `constrained`, the multiplier that keeps cᵀβ at its starting value.

A round sweeps coordinate steps over the features that break their optimality condition, to choose
those that come in. A Cholesky factor of the support then finishes exactly, stepping back to the first
sign change. Without `polish`, rounds are plain cyclic coordinate descent.
"""

from typing import NamedTuple

import numpy as np

from sparseda.core.data import Array
from sparseda.fast.jit import kernel
from sparseda.fast.lasso.cholesky import backward, delete, forward
from sparseda.fast.vectors import dot, subtract_rows

EPS = 2.0**-52
ENTERING = 32  # the most features that come in at once
PAUSE = 3e8  # multiplications after which a kernel returns to Python, which then sees Ctrl-C
SIZE, ROUNDS, WORK, CHANGES, NU, NOISE = range(6)  # the entries of `State.tally`


class State(NamedTuple):
    """What the kernel keeps between calls. Arrays have room to spare; `m` features are in use.

    `tally` holds the size of the support, the rounds spent on this problem, the work since the last
    pause, a count of changes to the support, ν, and the rounding error of a unit column's gradient.
    """

    gram: Array
    norms: Array
    beta: Array
    grad: Array
    factor: Array
    active: Array
    signs: Array
    sides: Array
    spare: Array
    tally: Array
    m: int
    tol: float
    polish: bool
    constrained: bool


@kernel
def follow(state: State, c: Array, length: float, mus: Array, most: int, betas: Array, notes: Array) -> int:
    """Solve at each of `mus` into the rows of `betas` and `notes`, and return how many were solved.

    It stops early at a pause, or once a support has more than `most` features.
    """
    for i in range(len(mus)):
        if not minimise(state, c, length, mus[i], i > 0):
            return i
        record(state, c, betas[i], notes[i])
        if state.tally[SIZE] > most:
            return i + 1
    return len(mus)


@kernel
def record(state: State, c: Array, beta: Array, note: Array) -> None:
    """Copy out β, and note ν, the rounding error of a unit column's gradient, and βᵀGβ."""
    nu, square = state.tally[NU], 0.0
    for j in range(state.m):
        beta[j] = state.beta[j]
        square += beta[j] * (nu * c[j] - state.grad[j])
    note[0], note[1], note[2] = nu, state.tally[NOISE], square


@kernel
def minimise(state: State, c: Array, length: float, mu: float, current: bool) -> bool:
    """Go on from `state.beta`; False means a pause. `length` is ‖t‖ for the target t with c = Xᵀt.

    `current` says that the gradient in `state` is the one for this c.

    It ends when no optimality condition is off by more than tol·μ/4, which bounds the relative duality
    gap by tol, or by more than rounding can explain.
    """
    beta, grad, tally, m = state.beta, state.grad, state.tally, state.m
    norms, excess, doubt = state.norms, state.spare[0], 2.0
    while tally[WORK] < PAUSE:
        if not current:
            _gradient(state, c, length, mu)
        current, slack, error = False, 0.25 * state.tol * mu, doubt * tally[NOISE]
        broken, unsettled = 0, 0
        for j in range(m):
            off = abs(grad[j]) - mu if beta[j] == 0 else abs(grad[j] - np.copysign(mu, beta[j]))
            excess[j] = off - slack - error * norms[j]
            broken += not excess[j] <= 0
            unsettled += (excess[j] > 0) & (beta[j] != 0)
        if not broken:
            tally[ROUNDS], tally[NOISE] = 0, error / 2
            return True
        if state.polish:
            before = tally[CHANGES]
            # Until the support has caught up with a new μ, most violations are false alarms.
            waiting = broken == unsettled or (unsettled > 0 and tally[ROUNDS] == 0)
            _enter(state, c, mu, 0 if waiting else _enlist(state, excess))
            _finish(state)
            # Exact steps that change nothing, or that go round in circles, are chasing rounding errors.
            # The wider allowance is noted, and a wide one has the answer refined on the columns.
            if (tally[CHANGES] == before and tally[ROUNDS] > 0) or tally[ROUNDS] > 100 + m:
                doubt *= 2
        else:
            _sweep(state, c, mu)
        tally[ROUNDS] += 1
    return False


@kernel
def _gradient(state: State, c: Array, length: float, mu: float) -> None:
    """grad = ν·c − Gβ, afresh."""
    beta, grad, tally, m = state.beta, state.grad, state.tally, state.m
    size, mass, l1 = int(tally[SIZE]), 0.0, 0.0
    weights = state.spare[0]
    for i in range(size):
        j = state.active[i]
        weights[i] = beta[j]
        mass += abs(beta[j]) * state.norms[j]
        l1 += abs(beta[j])
    for j in range(m):
        grad[j] = 0.0
    subtract_rows(grad, state.gram, state.active[:size], weights, 0, m)
    nu = (mu * l1 - dot(grad, beta, m)) / dot(c, beta, m) if state.constrained else 1.0
    for j in range(m):
        grad[j] += nu * c[j]
    tally[NU], tally[NOISE] = nu, EPS * (mass + nu * length)
    tally[WORK] += (size + 20) * m + 1000


@kernel
def _enlist(state: State, excess: Array) -> int:
    """List the worst violators in order, after the support in `active`, and return their number."""
    listed, priorities, count = state.active[int(state.tally[SIZE]) :], state.spare[1], 0
    for j in range(state.m):
        if excess[j] > 0 and state.beta[j] == 0:
            i, priority = count, excess[j] / state.norms[j]
            while i > 0 and priorities[i - 1] < priority:
                priorities[i], listed[i] = priorities[i - 1], listed[i - 1]
                i -= 1
            priorities[i], listed[i], count = priority, j, min(count + 1, ENTERING)
    return count


@kernel
def _enter(state: State, c: Array, mu: float, count: int) -> None:
    """Add violators to the factor at β_j = 0, and forward-solve the two sides that `_finish` needs."""
    G, U, active, signs, sides = state.gram, state.factor, state.active, state.signs, state.sides
    old, steps = int(state.tally[SIZE]), state.spare[1]
    new = old
    for i in range(old, old + count):
        j = active[i]
        pull = state.grad[j]
        for k in range(old, new):
            pull -= G[j, active[k]] * steps[k]
        sign = np.copysign(1.0, state.grad[j])
        if sign * pull > mu and new < len(U):
            active[new], signs[new], steps[new] = j, sign, (pull - sign * mu) / G[j, j]
            for k in range(old):
                sides[2 + new - old, k] = G[j, active[k]]
            new += 1
    for i in range(new):
        sides[0, i], sides[1, i] = state.grad[active[i]] - mu * signs[i], c[active[i]]
    forward(U, old, sides, 2 + new - old if new > old or state.constrained else 1)

    size = old
    for i in range(old, new):
        j, column = active[i], sides[2 + i - old]
        for k in range(old, size):
            column[k] = (G[j, active[k]] - dot(sides[2 + k - old], column, k)) / U[k, k]
        pivot = G[j, j] - dot(column, column, size)
        # A feature in the span of the support comes in alone, on a floored pivot. The Newton step then
        # runs along the null direction to the first sign change, which swaps it for another feature.
        dependent = pivot < 1e-9 * G[j, j]
        if dependent and size > old:
            break
        column[size] = np.sqrt(max(pivot, EPS * G[j, j]))
        for k in range(size + 1):
            U[k, size] = column[k]
        for k in range(2):
            sides[k, size] = (sides[k, size] - dot(column, sides[k], size)) / column[size]
        size += 1
        if dependent:
            break
    state.tally[SIZE] = size
    state.tally[WORK] += (2 + new - old) * size * size / 2


@kernel
def _finish(state: State) -> None:
    """Move to the exact minimum on the support, dropping each feature whose sign would change."""
    beta, active, signs, sides, tally = state.beta, state.active, state.signs, state.sides, state.tally
    size, step, u, v = int(tally[SIZE]), state.spare[0], sides[0], sides[1]
    while size > 0:
        if state.constrained:
            shift = dot(u, v, size) / dot(v, v, size)
            for i in range(size):
                u[i] -= shift * v[i]
        backward(state.factor, size, u, step)
        reach, blocking = 1.0, -1
        for i in range(size):
            if signs[i] * (beta[active[i]] + reach * step[i]) <= 0:
                reach, blocking = (min(reach, -beta[active[i]] / step[i]) if step[i] else 0.0), i
        for i in range(size):
            j = active[i]
            moved = 0.0 if i == blocking else signs[i] * max(signs[i] * (beta[j] + reach * step[i]), 0.0)
            if (moved == 0) != (beta[j] == 0):
                tally[CHANGES] += 1
            beta[j] = moved + 0.0
            u[i] *= 1 - reach
        tally[WORK] += size * size
        if blocking < 0:
            break
        delete(state.factor, size, blocking, sides, state.spare[1])
        size -= 1
        for i in range(blocking, size):
            active[i], signs[i] = active[i + 1], signs[i + 1]
    tally[SIZE] = size


@kernel
def _sweep(state: State, c: Array, mu: float) -> None:
    """One cycle of coordinate descent. Under the constraint, the leading feature k offsets each step."""
    G, beta, grad, m = state.gram, state.beta, state.grad, state.m
    k = 0
    for j in range(m):
        if abs(c[j] * beta[j]) > abs(c[k] * beta[k]):
            k = j
    for j in range(m):
        if state.constrained and (j == k or beta[k] == 0):
            continue
        r = c[j] / c[k] if state.constrained else 0.0
        curvature = max(G[j, j] - 2 * r * G[j, k] + r * r * G[k, k], 1e-12 * G[j, j])
        pull = grad[j] - r * (grad[k] - np.copysign(mu, beta[k])) + curvature * beta[j]
        step = ((pull - np.copysign(mu, pull)) / curvature if abs(pull) > mu else 0.0) - beta[j]
        offset = -r * step
        if beta[k] * (beta[k] + offset) < 0:
            step, offset = beta[k] / r, -beta[k]
        if step:
            beta[j] += step
            beta[k] += offset
            for i in range(m):
                grad[i] -= step * G[j, i] + offset * G[k, i]
    size = 0
    for j in range(m):
        if beta[j]:
            state.active[size] = j
            size += 1
    state.tally[SIZE] = size
    state.tally[WORK] += size * m
