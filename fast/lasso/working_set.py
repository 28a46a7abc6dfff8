"""The few features that the lasso kernel sees, and the check that no other feature belongs among them."""

from functools import cached_property

import numpy as np

from sparseda.core import options
from sparseda.core.data import Array
from sparseda.core.errors import NotUniqueError, SolverError
from sparseda.fast.design import Design
from sparseda.fast.jit import kernel
from sparseda.fast.lasso.active_set import COLUMNS, ENTERING
from sparseda.fast.lasso.state import STATUS, State

NEAR = 0.9  # a feature is worth a place once its gradient reaches this share of μ
STALE = 0.8  # and may lose it under this one
STEP = 2**34  # multiplications in one product, which bounds the wait for Ctrl-C


class Crowded(Exception):
    """A ridge has let the support grow far past n, where a Gram matrix of features is the wrong tool."""


class WorkingSet:
    """Columns of `design.columns(between)`, their Gram matrix plus `ridge`, and the kernel's state.

    `design` and `weights` are as `penalty.weighted` gives them. Unpenalised features are always members.
    """

    def __init__(
        self, design: Design, tol: float, polish: bool, between: float = 1.0, ridge: float = 0.0,
        constrained: bool = False, weights: Array | None = None,
    ) -> None:  # fmt: skip
        self.design, self.between, self.ridge = design, between, ridge
        self.norms = design.norms(between)
        self.weighted = weights is not None
        self.weights = np.ones(design.p) if weights is None else weights
        # A gradient is measured against μ·w_j, so the check sees each column over its weight.
        self._scale, self._norms, self._free = design.scale, self.norms, 0
        if weights is not None:
            divisors, self._free = np.where(weights > 0, weights, np.inf), int((weights == 0).sum())
            self._scale, self._norms = design.scale / divisors, self.norms / divisors
        self.outside = design.scale > 0
        self.usable = int(np.count_nonzero(self.outside))
        self.features = np.empty(0, dtype=np.intp)
        self._columns = np.empty((0, design.n))
        self._intake = max(128, design.p // 1000)  # the dearer a check, the more features it brings in
        self._crowd = max(512, 2 * design.n)
        vector, matrix = np.empty(0), np.empty((0, 0))
        self.plain = None if polish else True
        self.status = np.zeros(1, STATUS)[0]
        self.state = State(
            gram=matrix, norms=vector, weights=vector, beta=vector, grad=vector, active=self.features,
            signs=vector, factor=matrix, right_sides=matrix, scratch=matrix, status=self.status, m=0,
            tol=options.nonnegative(tol, "tol", positive=True), constrained=constrained,
        )  # fmt: skip

    @cached_property
    def _longest(self) -> float:
        """No centred column, over its weight, is longer."""
        return float(self._norms.max() or 1) / min(self.between, 1)

    @property
    def complete(self) -> bool:
        """Whether every feature that varies is a member, so that nothing is left to check."""
        return self.state.m == self.usable

    @property
    def size(self) -> int:
        """The size of the current support."""
        return int(self.status["size"])

    def start(self, scores: Array, many_checks: bool = False) -> None:
        """Take the features with the highest `scores`, or all of them if that costs less than the checks."""
        candidates = self.outside.nonzero()[0]
        few = self.usable <= max(256, many_checks * min(self.design.n, 4096)) or self.design.tall
        if self.weighted:
            scores = np.divide(scores, self.weights, out=np.full(len(scores), np.inf), where=self.weights > 0)
        count = self._intake + min(self._free, self._crowd)
        self._add(candidates if few else _highest(candidates, scores, count))

    def seed(self, feature: int, value: float) -> None:
        """Move from β = 0 to the point with this one coefficient."""
        if self.outside[feature]:
            self._add(np.array([feature]))
        state, slot = self.state, (self.features == feature).argmax()
        state.beta[slot], state.active[0], state.signs[0] = value, slot, np.sign(value)
        state.factor[0, 0], self.status["size"] = state.norms[slot], 1

    def clear(self) -> None:
        """Go back to β = 0."""
        self.state.beta[:], self.status["size"], self.status["rounds"] = 0, 0, 0

    def take_all(self) -> None:
        """Prepare for λ = 0, which needs every feature, and independent ones unless there is a ridge."""
        self._refuse_crowd(self.usable)
        n, p = self.design.n, self.usable
        if self.ridge or p < n:
            self._add(self.outside.nonzero()[0])
            norms = self.state.norms[:p]
            if self.ridge or np.linalg.eigvalsh(self.state.gram[:p, :p] / norms / norms[:, None])[0] > 1e-13:
                return
        raise NotUniqueError(
            f"lam = 0 has no unique answer, because the {p} non-constant columns are linearly dependent "
            f"over these {n} rows; use lam > 0"
        )

    def correlations(self, scores: Array) -> Array:
        """c = Xᵀt, for targets t that give each row its class's score."""
        return (self.between * scores * self.design.counts) @ self.design.means

    def residuals(self, scores: Array, betas: Array) -> Array:
        """t − Xβ for each row of class `scores` and of `betas`."""
        if self.design.sparse:
            return self.design.by_row(scores) - self.design.fitted(self.features, betas, self.between)
        used = np.flatnonzero(betas.any(axis=0))
        return self.design.by_row(scores) - betas.take(used, axis=1) @ self._columns[used]

    def resume(self) -> None:
        """Allow the kernel another spell of work, unless it has had too many rounds at one problem."""
        status = self.status
        status["work"], rounds = 0, status["rounds"]
        if rounds and (rounds > 10_000 + 20 * self.state.m or status["swept"] > 1e10 + 2e3 * self.size**3):
            advice = "; the exact finish (polish=True) copes with such data" if self.plain else ""
            raise SolverError(f"the solver stalled short of tol = {self.state.tol:g}{advice}")

    def check(self, residuals: Array, mus: Array, noise: Array) -> Array:
        """Which residuals leave every outside feature optimal at 0? The nearest features are brought in.

        One product with X serves all the residuals. `noise` is each one's rounding error.
        """
        self._refuse_crowd(max(self.size, self._free))
        violations, scores = np.zeros(len(mus)), np.zeros(self.design.p)
        # float32 is quicker for many residuals. A feature within its error of the bound counts as a violator.
        matrix, lengths = self.design.matrix, np.sqrt(np.vecdot(residuals, residuals))
        blur = matrix.rough * max(self.between, 1) * self._longest * lengths / mus
        single = (len(mus) >= 10 or matrix.held) and blur.max() < 2e-3
        margins = blur if single else np.zeros(len(mus))
        vectors, errors = residuals * (self._longest / mus)[:, None], 4 * noise / mus
        for part, block in self.design.products(vectors, self.between, np.float32 if single else np.float64):
            scale, norms, outside = self._scale[part], self._norms[part], self.outside[part]
            _scan(block, self._longest, margins, errors, scale, norms, outside, violations, scores[part])
        wanted = _highest(((scores > NEAR) & self.outside).nonzero()[0], scores, self._intake + self.size)
        stale = None
        if self.state.m + len(wanted) > 768:
            nearness = np.where(self.weights[self.features] > 0, scores[self.features], np.inf)
            stale = ((nearness < STALE) & (self.state.beta[: self.state.m] == 0)).nonzero()[0]
            stale = stale[np.argsort(nearness[stale])[: len(wanted)]]
        self._add(wanted, stale)
        return violations == 0

    def _refuse_crowd(self, size: int) -> None:
        if self.ridge and size > self._crowd:
            raise Crowded

    def _add(self, features: Array, stale: Array | None = None) -> None:
        """Bring in `features`, first in the places of the members at positions `stale`."""
        if not len(features):
            return
        design, old = self.design, self.state.m
        m = old + len(features) - (0 if stale is None else len(stale))
        self._resize(m)
        slots = np.arange(old, m)
        if stale is not None:
            self.outside[self.features[stale]] = True
            slots = np.concatenate([stale, slots])
        self.outside[features] = False
        self.features = np.concatenate([self.features, features[: m - old]])
        self.features[slots] = features
        gram, self.state.weights[:m] = self.state.gram, self.weights[self.features]
        if old == 0 and design.tall:
            means = self.between * design.means[:, features]
            gram[:m, :m] = design.scatter[np.ix_(features, features)] + (means.T * design.counts) @ means
        elif design.sparse:
            _scatter(gram, slots, design.gram(features, self.features, self.between))
        elif old == 0:
            self._columns[:m] = columns = design.columns(features, self.between)
            np.matmul(columns, columns.T, out=gram[:m, :m])
        else:
            self._columns[slots] = columns = design.columns(features, self.between)
            step = max(8, STEP // (m * design.n))
            for a in range(0, len(slots), step):
                _scatter(gram, slots[a : a + step], columns[a : a + step] @ self._columns[:m].T)
        if self.ridge:
            gram[slots, slots] += self.ridge
        np.sqrt(gram.diagonal()[:m], out=self.state.norms[:m])

    def _resize(self, m: int) -> None:
        state, old = self.state, self.state.m
        if m <= len(state.beta):
            self.state = state._replace(m=m)
            return
        # Rows whose length is a power of two would all compete for the same cache sets.
        room = min(max(4 * m, 512), max(m + m // 2, 2048), self.usable) | 8
        rank, size = room if self.ridge else min(room, self.design.n + 8), self.size
        if not self.design.sparse:
            self._columns = _grown(self._columns[:old], room, self.design.n)
        beta = np.zeros(room)
        beta[:old] = state.beta[:old]
        self.state = State(
            gram=_grown(state.gram[:old, :old], room, room), norms=np.empty(room), weights=np.empty(room),
            beta=beta, grad=np.empty(room), active=_grown(state.active, room + ENTERING + 1),
            signs=_grown(state.signs, room), factor=_grown(state.factor[:size, :size], rank, rank),
            right_sides=np.zeros((COLUMNS + ENTERING, rank)), scratch=np.empty((2, room + ENTERING + 1)),
            status=self.status, m=m, tol=state.tol, constrained=state.constrained,
        )  # fmt: skip


def _grown(array: Array, *shape: int) -> Array:
    out = np.empty(shape, dtype=array.dtype)
    if array.size:
        out[tuple(map(slice, array.shape))] = array
    return out


def _highest(features: Array, scores: Array, count: int) -> Array:
    if len(features) <= count:
        return features
    return np.sort(features[np.argpartition(scores[features], -count)[-count:]])


@kernel
def _scatter(gram: Array, slots: Array, block: Array) -> None:
    for i in range(len(slots)):
        row = gram[slots[i]]
        for j in range(block.shape[1]):
            row[j] = block[i, j]
    for a in range(0, len(slots), 16):
        for j in range(block.shape[1]):
            for i in range(np.uint64(a), np.uint64(min(a + 16, len(slots)))):
                gram[j, slots[i]] = block[i, j]


@kernel
def _scan(
    block: Array, unit: float, margins: Array, noise: Array, scale: Array, norms: Array, outside: Array,
    violations: Array, scores: Array,
) -> None:  # fmt: skip
    """Each feature's largest |gradient|/μ into `scores`, and each residual's outside `violations`."""
    inverse = 1 / unit
    for i in range(len(block)):
        margin, error, violated = margins[i], noise[i], 0
        for j in range(len(scale)):
            ratio = abs(block[i, j]) * scale[j] * inverse + margin - error * norms[j]
            ratio = ratio if ratio < 1e300 else 1e300  # an overflow in float32 may have left NaN
            scores[j] = ratio if ratio > scores[j] else scores[j]
            violated += (ratio > 1) & outside[j]
        violations[i] += violated
