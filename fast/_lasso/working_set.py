"""The few features that the lasso's kernels see, their Gram matrix, and the point reached on them.

The problem is min ½‖t − Xβ‖² + ½·ridge·‖β‖² + μ·Σ_j w_j|β_j|. X stands for `design.columns(…, between)`: the
centred data, with each row's class mean multiplied by `between`. The target t gives each row its class's
score. This file stores the working set, and `selection.py` decides what is in it.
"""

from typing import NamedTuple

import numpy as np

from sparseda.core import options
from sparseda.core.data import Array
from sparseda.core.errors import SolverError
from sparseda.core.memory import FLOAT_BYTES, require_memory
from sparseda.fast._common.cached import cached_property
from sparseda.fast._common.thin import times
from sparseda.fast._data.design import Design
from sparseda.fast._data.penalty import require_independent
from sparseda.fast._lasso.gram import add_dense_columns, between_class_gram, write_rows
from sparseda.fast._lasso.state import MAX_CELLS_AT_ONCE, empty_state, enlarged, enlarged_state

# Up to this many features, their whole Gram matrix costs less than finding out which of them are needed.
FEW_FEATURES = 256
# A support is too large for a Gram matrix of features once it is past this size, and past 2n.
LARGE_SUPPORT = 512
# A class mean may be taken out of a Gram matrix if that leaves 1/16 of its diagonal: a loss of one digit.
MAX_CANCELLATION = 16
# Without a ridge a support has under n features, and for a moment a few more while one is swapped in.
SPARE_RANK = 8

# A solve has stalled after this many rounds, or this many multiplications of coordinate descent.
# Both are far beyond what an exact solve would need.
MAX_ROUNDS = 10_000
MAX_ROUNDS_PER_FEATURE = 20
MAX_DESCENT_WORK = 1e10
MAX_DESCENT_WORK_PER_CUBE = 2e3  # times the cube of the support's size, the order of a factorisation's work


class SupportTooLarge(Exception):
    """A ridge has let the support grow far past n. The caller should go on with `RowSpaceSolver`."""


class Checkpoint(NamedTuple):
    """A point to come back to. It stays valid while no feature leaves the working set."""

    beta: Array
    support: Array
    signs: Array
    factor: Array


class WorkingSet:
    """Some columns of X, their Gram matrix plus the ridge, and the kernels' state.

    Parameters
    ----------
    design : Design
        The data, as `prepare_weighted` gives them.
    tol : float
        The relative duality gap to reach.
    polish : bool
        Whether to use the active-set method, and not coordinate descent.
    between : float
        The factor on the class means in X.
    ridge : float
        The factor on ½‖β‖².
    constrained : bool
        Whether tᵀXβ keeps the value that it has at the start; see `start_at`.
    weights : ndarray of shape (p,), or None
        The finite w_j. None means 1 for each.

    Attributes
    ----------
    features : ndarray of shape (m,)
        The feature in each slot. It is replaced, never changed in place, when features are added.
    is_outside : ndarray of shape (p,)
        Whether each feature could be added: it is not constant, and is not in the working set.
    norms : ndarray of shape (p,)
        ‖x_j‖, without the ridge.
    has_many_rows : bool
        Whether p ≤ 2n. Adding a feature is then expensive and few leave the support, so none is evicted.
    """

    def __init__(
        self,
        design: Design,
        tol: float,
        polish: bool,
        between: float = 1.0,
        ridge: float = 0.0,
        constrained: bool = False,
        weights: Array | None = None,
    ) -> None:
        self.design = design
        self.between = between
        self.ridge = ridge
        self.use_descent = None if polish else True  # `minimise.py` says why this is never False
        self.state = empty_state(options.nonnegative(tol, "tol", positive=True), constrained)
        self.features = np.empty(0, dtype=np.intp)
        self._columns = np.empty((0, design.n))  # a row for each slot; not kept for a sparse X

        self.norms = design.norms(between)
        self.is_weighted = weights is not None
        self.weights = np.ones(design.p) if weights is None else weights
        self.n_unpenalised = 0 if weights is None else int(np.count_nonzero(weights == 0))
        self.is_outside = design.scale > 0
        self.n_usable = int(np.count_nonzero(self.is_outside))
        self.max_support = max(LARGE_SUPPORT, 2 * design.n)
        self.has_many_rows = FEW_FEATURES < self.n_usable <= 2 * design.n and (
            polish or design.scatter_is_small
        )

    @property
    def is_complete(self) -> bool:
        """Whether every feature that varies is in the working set, so that none is left to screen."""
        return self.state.m == self.n_usable

    @property
    def support_size(self) -> int:
        """The number of features selected at the current point."""
        return int(self.state.status["support_size"])

    @cached_property
    def weighted_norms(self) -> Array:
        """‖x_j‖/w_j, or 0 for an unpenalised feature."""
        return self._over_weights(self.norms)

    @cached_property
    def longest_norm(self) -> float:
        """A bound on ‖x_j‖/w_j, which holds for the column with its class means in full too."""
        return float(self.weighted_norms.max() or 1) / min(self.between, 1)

    @cached_property
    def ratio_scales(self) -> Array:
        """What turns `design.products` of u·`longest_norm` into x_jᵀu/w_j."""
        return self._over_weights(self.design.scale) * (1 / self.longest_norm)

    def correlations(self, scores: Array) -> Array:
        """Compute c = Xᵀt on all features, for class `scores` of shape (..., K)."""
        return (self.between * scores * self.design.counts) @ self.design.means

    def residuals(self, scores: Array, betas: Array) -> Array:
        """Compute t − Xβ for each row of class `scores` and of `betas`, which are on the working set."""
        if self.design.sparse:
            fitted = self.design.fitted(self.features, betas, self.between)
        else:
            fitted = times(betas, self._columns[: betas.shape[1]])
        return self.design.by_row(scores) - fitted

    def add(self, features: Array, evicted: Array | None = None, scatter: Array | None = None) -> Array:
        """Bring in `features`, and return their slots. They fill the `evicted` slots first.

        The first features of a working set may come with their block of WᵀW, as `scatter`.
        """
        if not len(features):
            return features
        design = self.design
        old_m = self.state.m
        slots = self._assign_slots(features, evicted)
        m = self.state.m
        gram = self.state.gram

        if self.is_complete and design.scatter_is_small:  # nothing is screened, so no column is needed
            scatter = design.scatter[np.ix_(features, self.features)]
        elif scatter is not None:
            design.columns(features, self.between, out=self._columns[:m])

        if scatter is not None:
            write_rows(
                gram, slots, scatter + between_class_gram(design, self.between, features, self.features)
            )
        elif design.sparse:
            batch_size = max(1, MAX_CELLS_AT_ONCE // m)
            for start in range(0, len(slots), batch_size):
                batch = slice(start, start + batch_size)
                write_rows(gram, slots[batch], design.gram(features[batch], self.features, self.between))
        else:
            add_dense_columns(design, self.between, gram, self._columns, features, slots, old_m)
        if self.ridge:
            gram[slots, slots] += self.ridge
        self.state.weights[:m] = self.weights[self.features]
        np.sqrt(gram.diagonal()[:m], out=self.state.norms[:m])
        return slots

    def add_all(self) -> Array:
        """Bring in every feature that is still outside, and return their slots."""
        return self.add(self.is_outside.nonzero()[0])

    def prepare_for_zero_penalty(self) -> None:
        """Bring in every feature, as μ = 0 needs. Without a ridge, they must be independent."""
        p = self.n_usable
        self.require_small_support(p)

        def whole_gram() -> Array:
            self.add_all()
            return self.state.gram[:p, :p]

        if self.ridge:
            self.add_all()
        else:
            require_independent(self.design.n, p, whole_gram)

    def require_small_support(self, size: int) -> None:
        """Raise `SupportTooLarge` if a support of this size is better solved in the space of the rows."""
        if self.ridge and size > self.max_support:
            raise SupportTooLarge

    def start_at(self, feature: int, coefficient: float) -> None:
        """Move from β = 0 to the point with this one coefficient."""
        if self.is_outside[feature]:
            self.add(np.array([feature]))
        state = self.state
        slot = (self.features == feature).argmax()
        state.beta[slot] = coefficient
        state.support[0] = slot
        state.signs[0] = np.sign(coefficient)
        state.factor[0, 0] = state.norms[slot]
        state.status["support_size"] = 1

    def reset(self) -> None:
        """Go back to β = 0."""
        self.state.beta[:] = 0
        self.state.status["support_size"] = 0
        self.state.status["rounds"] = 0
        self.state.status["is_prediction"] = False

    def checkpoint(self) -> Checkpoint:
        """Copy the current point."""
        state = self.state
        size = self.support_size
        return Checkpoint(
            beta=state.beta[: state.m].copy(),
            support=state.support[:size].copy(),
            signs=state.signs[:size].copy(),
            factor=state.factor[:size, :size].copy(),
        )

    def restore(self, point: Checkpoint) -> None:
        """Go back to an earlier point, and keep the features that have been added since."""
        self.reset()
        state = self.state
        size = len(point.support)
        state.beta[: len(point.beta)] = point.beta
        state.support[:size] = point.support
        state.signs[:size] = point.signs
        state.factor[: len(point.factor), : len(point.factor)] = point.factor
        state.status["support_size"] = size

    def resume(self) -> None:
        """Let a kernel that has paused go on, or raise `SolverError` if it has stalled on one problem."""
        status = self.state.status
        status["work"] = 0
        if not status["rounds"]:
            return
        max_rounds = MAX_ROUNDS + MAX_ROUNDS_PER_FEATURE * self.state.m
        max_work = MAX_DESCENT_WORK + MAX_DESCENT_WORK_PER_CUBE * self.support_size**3
        if status["rounds"] > max_rounds or status["descent_work"] > max_work:
            advice = "; the exact finish (polish=True) copes with such data" if self.use_descent else ""
            raise SolverError(f"the solver stalled short of tol = {self.state.tol:g}{advice}")

    def cache_scatter_for_folds(self) -> None:
        """Leave the working set's block of WᵀW with the design, so that its folds can start from it."""
        design = self.design
        slots = self.features.argsort()
        keeps_digits = self.state.norms[slots] ** 2 <= MAX_CANCELLATION * design.within[self.features[slots]]
        slots = slots[keeps_digits]
        features = self.features[slots]
        scatter = self.state.gram[np.ix_(slots, slots)]
        scatter -= between_class_gram(design, self.between, features, features)
        scatter[np.diag_indices(len(slots))] -= self.ridge
        design.scatter_block = (features, scatter)

    def _over_weights(self, values: Array) -> Array:
        if not self.is_weighted:
            return values
        return values / np.where(self.weights > 0, self.weights, np.inf)

    def _assign_slots(self, features: Array, evicted: Array | None) -> Array:
        """Give `features` the `evicted` slots and then new ones, and record who is in the working set."""
        old_m = self.state.m
        n_new = len(features) - (0 if evicted is None else len(evicted))
        self._resize(old_m + n_new)
        slots = np.arange(old_m, old_m + n_new)
        if evicted is not None:
            self.is_outside[self.features[evicted]] = True
            slots = np.concatenate([evicted, slots])
        self.is_outside[features] = False
        self.features = np.concatenate([self.features, np.empty(n_new, dtype=np.intp)])
        self.features[slots] = features
        return slots

    def _resize(self, m: int) -> None:
        """Set the number of slots in use, and enlarge the arrays if they are full."""
        design = self.design
        if m > len(self.state.beta):
            # Small arrays grow fourfold, so that few copies are made, and large ones by half.
            capacity = min(max(4 * m, 512), max(m + m // 2, 2048), self.n_usable)
            # Rows whose length is a power of two would all compete for the same sets of the cache.
            capacity |= 8
            max_support = capacity if self.ridge else min(capacity, design.n + SPARE_RANK)
            n_cells = capacity**2 + max_support**2 + (0 if design.sparse else capacity * design.n)
            require_memory(FLOAT_BYTES * n_cells, f"a lam so small that it brings in {m:,} features")
            if not design.sparse:
                self._columns = enlarged(self._columns[: self.state.m], capacity, design.n)
            self.state = enlarged_state(self.state, capacity, max_support)
        self.state = self.state._replace(m=m)
