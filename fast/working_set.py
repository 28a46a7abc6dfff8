"""The few features that the lasso kernel sees, and the check that no other feature belongs among them."""

import numpy as np

from sparseda.core import options
from sparseda.core.data import Array
from sparseda.core.errors import NotUniqueError, SolverError
from sparseda.fast.descent import ENTERING, ROUNDS, SIZE, WORK, State
from sparseda.fast.design import Design
from sparseda.fast.jit import kernel

import os
NEAR = float(os.environ.get("NEAR", 0.85))  # a feature is worth a place once its gradient reaches this share of μ
STALE = float(os.environ.get("STALE", 0.75))


class WorkingSet:
    """Columns of `design.columns(between)`, their Gram matrix plus `ridge`, and the kernel's state."""

    def __init__(
        self, design: Design, tol: float, polish: bool, between: float = 1.0, ridge: float = 0.0,
        constrained: bool = False,
    ) -> None:  # fmt: skip
        self.design, self.between, self.ridge = design, between, ridge
        self.norms = design.norms(between)
        self.outside = design.scale.copy()  # zeroed for members
        self.usable = np.count_nonzero(self.outside)
        self.features = np.empty(0, dtype=np.intp)
        self.columns = np.empty((0, design.n))
        vector, matrix = np.empty(0), np.empty((0, 0))
        self.state = State(
            matrix, vector, vector, vector, matrix, self.features, vector, matrix, matrix, np.zeros(6),
            0, options.penalty(tol, "tol", positive=True), bool(polish), constrained,
        )  # fmt: skip

    @property
    def complete(self) -> bool:
        return self.state.m == self.usable

    @property
    def size(self) -> int:
        """The size of the current support."""
        return int(self.state.tally[SIZE])

    def start(self, scores: Array) -> None:
        """Take the features with the highest `scores`, or all of them if that costs less than checking."""
        if self.usable <= max(256, self.design.n // 8):
            self.add(np.flatnonzero(self.outside))
        else:
            self.add(_highest(np.flatnonzero(self.outside), scores, 64))

    def seed(self, feature: int, value: float) -> None:
        """Move from β = 0 to the point with this one coefficient."""
        if self.outside[feature]:
            self.add(np.array([feature]))
        state, slot = self.state, np.flatnonzero(self.features == feature)[0]
        state.beta[slot], state.active[0], state.signs[0] = value, slot, np.sign(value)
        state.factor[0, 0], state.tally[SIZE] = np.sqrt(state.gram[slot, slot]), 1

    def clear(self) -> None:
        """Go back to β = 0."""
        self.state.beta[:], self.state.tally[SIZE] = 0, 0

    def require_unique(self) -> None:
        """Prepare for λ = 0, which needs every feature, and independent ones unless there is a ridge."""
        n, p = self.design.n, self.usable
        if self.ridge or p < n:
            self.add(np.flatnonzero(self.outside))
            if self.ridge or np.linalg.matrix_rank(self.columns[:p] / self.norms[self.features, None], rtol=1e-7) == p:
                return
        raise NotUniqueError(
            f"lam = 0 has no unique answer, because the {p} non-constant columns are linearly dependent "
            f"over these {n} rows; use lam > 0"
        )

    def add(self, features: Array, stale: Array | None = None) -> None:
        """Bring in `features`, in the places of the members at positions `stale` as far as those go."""
        if not len(features):
            return
        old = self.state.m
        slots = np.empty(0, dtype=np.intp) if stale is None else stale[: len(features)]
        m = old + len(features) - len(slots)
        self._resize(m)
        leaving = self.features[slots]
        self.outside[leaving], self.outside[features] = self.design.scale[leaving], 0.0
        slots = np.concatenate([slots, np.arange(old, m)])
        self.features = np.concatenate([self.features, features[: m - old]])
        self.features[slots] = features
        self.state.norms[slots] = np.sqrt(self.norms[features] ** 2 + self.ridge)
        if old == 0:
            self.design.columns(features, self.between, self.columns[:m])
            gram = self.state.gram[:m, :m]
            gram[:] = 0
            rows = max(64, 2**34 // m**2)  # a bounded step, for Ctrl-C
            for start in range(0, self.design.n, rows):
                block = self.columns[:m, start : start + rows]
                gram += block @ block.T
        else:
            self.columns[slots] = columns = self.design.columns(features, self.between)
            rows = max(8, 2**33 // (m * self.design.n))
            for start in range(0, len(slots), rows):
                part = slice(start, start + rows)
                _scatter(self.state.gram, slots[part], columns[part] @ self.columns[:m].T)
        if self.ridge:
            self.state.gram[slots, slots] += self.ridge

    def correlations(self, scores: Array) -> Array:
        """c = Xᵀt on the members, for targets t that give each row its class's score."""
        return (self.between * scores * self.design.counts) @ self.design.means[:, self.features]

    def fitted(self, betas: Array) -> Array:
        return betas @ self.columns[: betas.shape[1]]

    def resume(self) -> None:
        """Allow the kernel another spell of work, unless it has had too many rounds at one problem."""
        self.state.tally[WORK] = 0
        if self.state.tally[ROUNDS] > (10_000 + 20 * self.state.m if self.state.polish else 1e7):
            advice = "" if self.state.polish else "; the exact finish (polish=True) copes with such data"
            raise SolverError(f"coordinate descent did not reach tol = {self.state.tol:g}{advice}")

    def check(self, residuals: Array, mus: Array, noise: Array) -> Array:
        """Which residuals leave every outside feature optimal at 0? The worst features are brought in.

        One product with X serves all the residuals.
        """
        violations, scores = np.zeros(len(mus)), np.zeros(self.design.p)
        for part, block in self.design.products(residuals, self.between):
            _scan(block, mus, noise, self.design.scale[part], self.outside[part], self.norms[part], violations, scores[part])  # fmt: skip
        wanted = np.flatnonzero(scores > NEAR)
        wanted = _highest(wanted[self.outside[wanted] > 0], scores, max(64, self.size))
        stale = None
        if self.state.m + len(wanted) > 768:
            stale = np.flatnonzero((scores[self.features] < STALE) & (self.state.beta[: self.state.m] == 0))
            stale = stale[np.argsort(scores[self.features[stale]])]
        self.add(wanted, stale)
        return violations == 0

    def _resize(self, m: int) -> None:
        state, old, size = self.state, self.state.m, self.size
        if m > len(state.beta):
            room = min(max(2 * m, 512), max(m + m // 2, 2048), self.usable) | 8  # not a power of two, for the cache
            rank = room if self.ridge else min(room, self.design.n + 8)
            self.columns = _grown(self.columns[:old], room, self.design.n)
            state = state._replace(
                gram=_grown(state.gram[:old, :old], room, room),
                norms=_grown(state.norms, room),
                beta=np.concatenate([state.beta, np.zeros(room - len(state.beta))]),
                grad=np.empty(room),
                factor=_grown(state.factor[:size, :size], rank, rank),
                active=_grown(state.active, room + ENTERING + 1),
                signs=_grown(state.signs, room),
                sides=np.zeros((ENTERING + 2, rank)),
                spare=np.empty((2, room + ENTERING + 1)),
            )
        self.state = state._replace(m=m)


def _grown(array: Array, *shape: int) -> Array:
    out = np.empty(shape, dtype=array.dtype)
    out[tuple(map(slice, array.shape))] = array
    return out


def _highest(features: Array, scores: Array, count: int) -> Array:
    if len(features) <= count:
        return features
    return np.sort(features[np.argpartition(scores[features], -count)[-count:]])


@kernel
def _scatter(gram: Array, slots: Array, block: Array) -> None:
    for i in range(len(slots)):
        for j in range(block.shape[1]):
            gram[slots[i], j] = block[i, j]
    for j in range(block.shape[1]):
        for i in range(len(slots)):
            gram[j, slots[i]] = block[i, j]


@kernel
def _scan(
    block: Array, mus: Array, noise: Array, scale: Array, outside: Array, norms: Array, violations: Array, scores: Array
) -> None:  # fmt: skip
    """Each feature's largest |gradient|/μ into `scores`; and each residual's count of outside `violations`."""
    for i in range(len(mus)):
        inverse, error, violated = 1 / mus[i], 4 * noise[i], 0
        for j in range(len(scale)):
            ratio = (abs(block[i, j]) * scale[j] - error * norms[j]) * inverse
            scores[j] = ratio if ratio > scores[j] else scores[j]
            violated += (ratio > 1) & (outside[j] > 0)
        violations[i] += violated
