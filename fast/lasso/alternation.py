"""SOS's alternation for one direction, from one start.

The scores are θ = a @ basis, for a unit vector a and a D-orthonormal basis of the scores still free.
With C = basis·YᵀX̃, the β-step is the lasso with c = a @ C, and the θ-step is a ← Cβ/‖Cβ‖.
"""

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import SolverError
from sparseda.fast.jit import inner_kernel, kernel
from sparseda.fast.lasso.minimise import minimise
from sparseda.fast.lasso.refine import refine
from sparseda.fast.lasso.ridge import RowSpace
from sparseda.fast.lasso.state import STATUS, State
from sparseda.fast.lasso.working_set import Crowded, WorkingSet
from sparseda.fast.vectors import dot

SETTLED = 1e-10  # the alternation ends when θ moves by less
CREEP = 1e-2  # steps shorter than this may be lengthened, up to `LEAP`
LEAP = 2e-2
MAX_ROUNDS = 10**6
UNSETTLED = f"SOS's scores did not settle in {MAX_ROUNDS:,} rounds"

Settled = tuple[Array, Array, Array, float]  # the scores, the selected features, their β and its gap


class Alternation:
    """Runs on the working set, and in row space from the μ at which a ridge first crowds that."""

    def __init__(self, members: WorkingSet) -> None:
        self.members = members
        self._crowded: tuple[float, RowSpace] | None = None

    def __call__(self, basis: Array, a: Array, mu: float) -> Settled:
        if mu == 0 and len(a) > 1:  # the alternation is then a power iteration, perhaps a very slow one
            design, one = self.members.design, np.ones(1)
            fits = [self(scores[None], one, mu) for scores in basis]
            centres = np.array([design.means[:, used] @ beta for _, used, beta, _ in fits])
            M = centres @ (basis * design.counts).T
            return self(np.linalg.eigh(M)[1][:, -1:].T @ basis, one, mu)
        if self._crowded is None or mu > self._crowded[0]:
            try:
                return _on_members(self.members, basis, a.copy(), mu)
            except Crowded:
                self._crowded = mu, RowSpace(self.members)
        return _in_row_space(self._crowded[1], basis, a, mu)


def _in_row_space(solver: RowSpace, basis: Array, a: Array, mu: float) -> Settled:
    for _ in range(MAX_ROUNDS):
        beta, gap = solver.solve(a @ basis, mu)
        new = (basis * solver.design.counts) @ (solver.design.means @ beta)
        if not _normalise(new) or np.linalg.norm(new - a) < SETTLED:
            return a @ basis, np.flatnonzero(beta), beta[beta != 0], gap
        a = new
    raise SolverError(UNSETTLED)


def _on_members(members: WorkingSet, basis: Array, a: Array, mu: float) -> Settled:
    """Every β-step is checked against all features, so the route is that of exact alternation."""
    design = members.design
    members.clear()
    if len(a) > 1:  # every round will be checked
        design.matrix.hold()
    if mu == 0:
        members.take_all()
    stride, rounds, length, correlations = 16, 0, np.sqrt(design.n), members.correlations(basis)
    while rounds < MAX_ROUNDS:
        features = members.features
        stride = 256 if members.complete else stride
        betas, route = np.empty((stride, len(features))), np.empty((stride, len(a)))
        C, statuses = correlations.take(features, axis=1), np.empty(stride, STATUS)
        count, settled = _rounds(members.state, members.plain, C, length, mu, a, betas, statuses, route)
        members.resume()
        rounds += count
        if count and not members.complete:
            residuals = members.residuals(route[:count] @ basis, betas[:count])
            passed = members.check(residuals, np.full(count, mu), statuses["noise"][:count])
            if not passed.all():
                a, stride = route[passed.argmin()].copy(), max(4, stride // 2)
                continue
            stride = min(2 * stride, 64)
        if settled:
            theta, beta, status = route[count - 1] @ basis, betas[count - 1], statuses[count - 1]
            if status["cancelling"]:
                features, beta = refine(members, theta, mu, features, beta, status)
            return theta, features[beta != 0], beta[beta != 0], status["gap"]
    raise SolverError(UNSETTLED)


@kernel
def _rounds(
    state: State, plain: bool | None, C: Array, length: float, mu: float, a: Array, betas: Array,
    statuses: Array, route: Array,
) -> tuple[int, bool]:  # fmt: skip
    """Alternate from `a` until it settles, the kernel pauses or `route` is full; `a` is where to go on.

    While the support and signs stay put, a round is a smooth map of `a`, and short steps are lengthened
    by a secant rule. A lengthened step that changes the support is taken back.
    """
    q, m = len(a), state.m
    c, step, trial = np.empty(m), np.zeros(q), np.empty(q)
    count, stretch, limit, pattern = 0, 1.0, np.inf, 0
    for k in range(q):
        trial[k] = a[k]
    while count < len(route):
        for j in range(m):
            c[j] = 0.0
        for k in range(q):
            for j in range(m):
                c[j] += trial[k] * C[k, j]
        if not minimise(state, plain, c, length, mu, False):
            break
        before, now = pattern, _pattern(state.beta, state.active, state.status.size)
        if stretch > 1 and now != before:
            stretch = limit = max(1.0, stretch / 4)
        else:
            for j in range(m):
                betas[count, j] = state.beta[j]
            statuses[count] = state.status
            pattern, count = now, count + 1
            for k in range(q):
                route[count - 1, k], a[k] = trial[k], dot(C[k], state.beta, m)
            if not _normalise(a):
                return count, True  # β = 0, which gives the θ-step nothing to go on
            old, cross = dot(step, step, q), 0.0
            for k in range(q):
                cross += step[k] * (a[k] - trial[k])
                step[k] = a[k] - trial[k]
            moved = np.sqrt(dot(step, step, q))
            if moved < SETTLED:
                return count, True
            straight = cross**2 > 0.9999 * old * moved**2
            if straight and now == before and moved < CREEP:
                secant = stretch * old / (old - cross) if old > cross else np.inf
                limit *= 2
                stretch = max(1.0, min(secant, limit, LEAP / moved))
            else:
                stretch = 1.0
        for k in range(q):
            trial[k] = route[count - 1, k] + stretch * step[k]
        _normalise(trial)
    return count, False


@inner_kernel
def _pattern(beta: Array, active: Array, size: int) -> int:
    """A hash of the support and its signs."""
    total = 0
    for i in range(size):
        j = active[i]
        mixed = (2 * j + 1 + (beta[j] > 0)) * 6364136223846793005
        total += mixed ^ (mixed >> 29)
    return total


@kernel
def _normalise(a: Array) -> bool:
    norm = np.sqrt(dot(a, a, len(a)))
    if norm > 0:
        for k in range(len(a)):
            a[k] /= norm
    return norm > 0
