"""What a solver is given: the `Columns` of the data, and their within-class scatter matrix WᵀW.

W is X, scaled, with each row's class mean μ_k removed, and with a row of weight w multiplied by √w.
`design.columns(features, between=0)` gives rows of Wᵀ. n_k is a class's total weight. WᵀW comes by the
cheapest of three routes that keeps its digits:

1. From the raw data: WᵀW = XᵀX − Σ_k n_k·μ_k·μ_kᵀ. It cancels where the means are large beside W.
2. For a fold, from the scatter S of all the rows. Let the rows that the fold leaves out have the residuals
   r_i about the fold's class means, with the sum s_k in class k. About those means, all the rows have the
   scatter WᵀW + Σ_i r_i·r_iᵀ. Their own class means lie s_k/N_k away, where N_k counts all the rows, so

       WᵀW = S − Σ_i r_i·r_iᵀ + Σ_k s_k·s_kᵀ/N_k.

   It cancels where most of a feature's variation is in the rows left out.
3. From W itself, a block of rows at a time. It is always accurate, but copies X.
"""

from typing import NamedTuple

import numpy as np

from sparseda.core.data import Array, Data, unscanned
from sparseda.core.memory import require_square_matrices
from sparseda.core.types import Labels, Matrix
from sparseda.fast._common.cached import cached_property
from sparseda.fast._data.columns import Columns, from_uncentred
from sparseda.fast._data.dense import BLOCK, Dense

ScatterBlock = tuple[Array, Array]  # some features, sorted, and their block of WᵀW

_MOST_CANCELLATION = 16  # A difference this much smaller than its first term has lost about one digit.
_SMALL_SCATTER = 8  # A p × p matrix is small if the rows in use store this many times as many values.
_LEAST_ROWS = 1024  # in one block of route 3, since BLAS is slow on shorter products


class SharedScatter(NamedTuple):
    """A block of WᵀW with all that a fold needs to use it. It goes to other processes without X."""

    rows: Array  # the rows of X that it sums over
    scale: Array  # the factor on each of the p columns
    features: Array
    block: Array


class Design(Columns):
    """The `Columns` of some rows of X, with what is known of WᵀW.

    `shared_scatter` comes to a fold from `scatter_for_folds` on the design of all the rows.

    - `single_use`: whether it serves one call, so that no fold will share its `scatter`.
    - `expects_folds`: whether its folds are yet to be made, so that they can still use a `scatter_block`.
    - `scatter_block`: a block of WᵀW that a solver has left here for the folds.
    """

    def __init__(
        self,
        data: Data,
        name: str,
        rows: Array | None = None,
        standardize: bool = False,
        shared_scatter: SharedScatter | None = None,
        single_use: bool = False,
    ) -> None:
        super().__init__(data, name, rows, standardize)
        self.single_use = single_use
        self.expects_folds = False
        self.scatter_block: ScatterBlock | None = None
        self._shared_scatter = shared_scatter

    @property
    def scatter_is_small(self) -> bool:
        """Whether a p × p matrix is small beside the values that X stores in the rows in use."""
        return self.n * self.X.size >= _SMALL_SCATTER * self.p**2 * self.X.shape[0]

    @cached_property
    def scatter(self) -> Array:
        """All of WᵀW, of shape (p, p)."""
        return _whole_scatter(self)

    @property
    def has_scatter(self) -> bool:
        """Whether `scatter` has been formed."""
        return "scatter" in vars(self)

    def scatter_for_folds(self) -> SharedScatter | None:
        """What is known of WᵀW, for the designs of this one's folds to start from."""
        self.expects_folds = False
        if self.has_scatter:
            return SharedScatter(self.rows, self.scale, np.arange(self.p), self.scatter)
        if self.scatter_block is not None:
            return SharedScatter(self.rows, self.scale, *self.scatter_block)
        return None

    def inherited_scatter(self) -> ScatterBlock | None:
        """The block of a fold's WᵀW that follows cheaply and accurately from the shared one, if any does."""
        if self._shared_scatter is None or self.sparse:
            return None
        return _downdated_scatter(self, self._shared_scatter)

    def projected_scatter(self, features: Array, values: Array) -> Array:
        """B·WᵀW·Bᵀ for each of L matrices B of q directions on `features`: (L, q, q)."""
        return _projected_scatter(self, features, values)


def prepare(X: Matrix, y: Labels | None, name: str) -> Design:
    """The design of (X, y) for the formulation `name`. X may be a `Design` already, and y is then unused."""
    if isinstance(X, Design):
        return X
    return Design(unscanned(X, y, name), name, single_use=True)


def _whole_scatter(design: Design) -> Array:
    """WᵀW on all p features."""
    require_square_matrices(2, design.p, f"the scatter matrix of {design.p:,} features")  # a sum and a term
    features = np.arange(design.p)
    if not isinstance(design.matrix, Dense):
        return design.gram(features, between=0)

    inherited = design.inherited_scatter()
    if inherited is not None:
        inherited_features, block = inherited
        if len(inherited_features) == design.p:
            return block

    uncentred = None if design.has_large_means.any() else design.matrix.gram()
    if uncentred is not None:
        return from_uncentred(design, uncentred, features, features)

    scatter = np.zeros((design.p, design.p))
    for rows in _row_blocks(design, design.rows):
        residuals = design.columns(features, between=0, rows=rows)
        scatter += residuals @ residuals.T
    return scatter


def _downdated_scatter(fold: Design, shared: SharedScatter) -> ScatterBlock | None:
    """Route 2, on those of the shared features for which it is accurate.

    The result is None unless the fold is the shared rows less some, and keeps more than it leaves out.
    """
    left_out = shared.rows[np.isin(shared.rows, fold.rows, invert=True)]
    if len(left_out) + fold.n != len(shared.rows) or len(left_out) >= fold.n:
        return None

    # The fold may be standardised by its own standard deviations.
    rescale = np.divide(fold.scale, shared.scale, out=np.zeros(fold.p), where=shared.scale > 0)
    features = shared.features
    rescale = rescale[features]
    block = shared.block
    is_accurate = block.diagonal() * rescale * rescale <= _MOST_CANCELLATION * fold.within[features]
    if not is_accurate.all():
        features = features[is_accurate]
        rescale = rescale[is_accurate]
        block = block[np.ix_(is_accurate, is_accurate)]

    block = block * rescale * rescale[:, None]
    class_sums = np.zeros((len(features), fold.n_classes))
    for rows in _row_blocks(fold, left_out):
        residuals = fold.columns(features, between=0, rows=rows)
        indicators = fold.times_root_weights(np.eye(fold.n_classes)[:, fold.data.y[rows]], rows)
        block -= residuals @ residuals.T
        class_sums += residuals @ indicators.T
    shared_counts = np.bincount(fold.data.y[shared.rows], fold.row_weights(shared.rows))
    block += (class_sums / shared_counts) @ class_sums.T
    return features, block


def _projected_scatter(design: Design, features: Array, values: Array) -> Array:
    """B·WᵀW·Bᵀ for each B in `values`, which has shape (L, q, len(features)). The result is (L, q, q)."""
    n_sets, n_directions, _ = values.shape
    directions = values.reshape(n_sets * n_directions, -1)
    block = _cheap_block(design, features, len(directions))
    if block is not None:
        return (directions @ block).reshape(values.shape) @ values.mT
    projections = design.fitted(features, directions, between=0).reshape(n_sets, n_directions, -1)
    return np.vecdot(projections[:, None], projections[:, :, None])


def _cheap_block(design: Design, features: Array, n_directions: int) -> Array | None:
    """The features' block of WᵀW, if it is at hand or costs less than projecting W on the directions."""
    if design.scatter_is_small or design.has_scatter:
        return design.scatter[np.ix_(features, features)]
    if design.sparse and len(features) ** 2 <= n_directions * design.n:
        return design.gram(features, between=0)
    return None


def _row_blocks(design: Design, rows: Array) -> list[Array]:
    """`rows` in runs so short that their part of W takes little memory."""
    height = max(_LEAST_ROWS, BLOCK // 2 // design.p)
    return [rows[start : start + height] for start in range(0, len(rows), height)]
