"""The data as the solvers see them: the class statistics of chosen rows, perhaps standardised.

Write X̃ = (X − x̄)·scale for the centred and scaled data, M for the matrix in which each row of X̃ is replaced
by its class mean, and W = X̃ − M for the residuals within the classes. W is orthogonal to M. The solvers
work with the columns of

    Z = W + between·M,

which is X̃ at `between` = 1 and W at 0. Z is never stored: its columns and products come from X on demand.

A row of weight w counts as w rows. Its row of Z is multiplied by √w, so that plain sums of products are the
weighted ones, and so is anything else here that runs over the rows.
"""

from collections.abc import Iterator, Mapping
from copy import copy
from typing import Any, Self

import numpy as np

from sparseda.core.data import (
    LEAST_VARIANCE,
    MAX_MAGNITUDE,
    Array,
    Data,
    check_classes,
    is_sparse,
    refuse_constant,
    scan,
    stored,
)
from sparseda.core.errors import InputError
from sparseda.core.formulations import formulation
from sparseda.core.labelled import by_position
from sparseda.core.memory import FLOAT_BYTES, require_memory
from sparseda.fast._common.cached import cached_property
from sparseda.fast._data.dense import BLOCK as BLOCK
from sparseda.fast._data.dense import Dense
from sparseda.fast._data.sparse import MOST_OFFSET, Sparse, project

_LEAST_BATCH = 16  # columns that are made dense together, however many rows there are


class Columns:
    """Class statistics from one pass over some rows of X, and access to the columns of Z.

    `name` is the formulation, which may limit the number of classes. `rows` are all by default, and may
    repeat.

    - `matrix`: the layer through which X is read. If that is `sparse`, `columns` cost far more than `gram`,
      `fitted` and `dot`, which make few.
    - `rows`, `y`, `n`: the rows in use (none of weight 0), their class codes, and their number.
    - `size`, `counts`, `priors`: the total weight, which is the n of every statistic; n_k; and n_k/n.
    - `center`: x̄, in the caller's units.
    - `scale`: 1, or 1/SD (ddof 1) when standardising; 0 for a constant column.
    - `means`: μ_k − x̄, scaled, of shape (K, p).
    - `within`: the diagonal of WᵀW; exactly 0 where no class varies.
    """

    def __init__(
        self,
        data: Data,
        name: str,
        rows: Array | None = None,
        standardize: bool = False,
    ) -> None:
        self.data = data
        self.X = data.X
        self.sparse = is_sparse(data.X)
        self.p = data.X.shape[1]
        self.classes = data.classes
        self.n_classes = len(data.classes)

        self.rows = data.used(None if rows is None else np.asarray(rows, dtype=np.intp))
        self.y = data.y[self.rows]
        self.n = len(self.rows)
        weights = self.row_weights(self.rows)
        self._root_weights = None if weights is None else np.sqrt(weights)
        self.counts = np.bincount(self.y, weights, self.n_classes)
        self.size = self.n if weights is None else float(self.counts.sum())
        if weights is not None:
            _check_class_weights(self.classes, self.counts)
        elif rows is not None:
            check_classes(self.classes[self.counts > 0], self.counts, name)
        self.priors = self.counts / self.size

        layer = Sparse if self.sparse else Dense
        self.matrix = layer(data.X, data.y, self.rows, weights, self.n_classes)
        _check_values(data, self.matrix)
        varies = self.matrix.total > 0
        if not varies.any():
            refuse_constant()

        self.center = self.matrix.center
        self.means = self.matrix.means
        self.within = self.matrix.within
        self.scale = varies.astype(np.float64)
        if standardize:
            np.divide(np.sqrt(self.size - 1), np.sqrt(self.matrix.total), out=self.scale, where=varies)
            self.means *= self.scale
            self.within *= self.scale  # twice, since scale² could overflow
            self.within *= self.scale

    @property
    def shape(self) -> tuple[int, int]:
        """(n, p). It makes a design a `Matrix`, so `solve(design, design.y, lam)` is well typed."""
        return self.n, self.p

    def checked_options(self, name: str, given: Mapping[str, object]) -> dict[str, Any]:
        """Every option of the formulation `name`, checked against these data."""
        declared = formulation(name)
        ordered = by_position(declared, given, self.data.column_names, self.classes)
        return declared.checked(ordered, self.n_classes, self.p)

    def as_if_constant(self, features: Array) -> Self:
        """A design that shares X with this one, but in which `features` are constant columns.

        It also shares whatever is known of WᵀW, which stays right on the other features.
        """
        is_kept = np.ones(self.p, dtype=bool)
        is_kept[features] = False
        design = copy(self)
        design.scale = self.scale * is_kept
        design.means = self.means * is_kept
        design.within = self.within * is_kept
        design.delta = self.delta * is_kept
        return design

    # Statistics of each column

    @cached_property
    def delta(self) -> Array:
        """δ = μ₂ − μ₁, scaled."""
        return self.means[1] - self.means[0]

    def uncentred_means(self) -> Array:
        """μ_k, scaled, of shape (K, p)."""
        return self.means + self.center * self.scale

    @cached_property
    def has_large_means(self) -> Array:
        """For each column, whether taking the class means out of sums over raw X loses over a digit."""
        return self.counts @ self.uncentred_means() ** 2 > MOST_OFFSET * self.within

    def norms(self, between: float = 1.0) -> Array:
        """The length of each column of Z."""
        return np.sqrt(self.within + between**2 * (self.counts @ self.means**2))

    def floored_variances(self, variances: Array) -> Array:
        """Within-class variances, raised to a tiny share of the total one; or 1 for a constant column."""
        least = LEAST_VARIANCE / self.size * self.norms() ** 2
        return np.where(least > 0, np.maximum(variances, least), 1)

    def within_class(self, k: int) -> Array:
        """Class k's part of `within`, from a pass over its rows."""
        rows = self.rows[self.y == k]
        layer = Sparse if self.sparse else Dense
        one_class = layer(self.X, self.data.y, rows, self.row_weights(rows), self.n_classes)
        return one_class.within * self.scale**2

    # Columns of Z, and products with them

    def columns(
        self, features: Array, between: float = 1.0, rows: Array | None = None, out: Array | None = None
    ) -> Array:
        """Z[:, features]ᵀ in float64, written to `out` if that is given.

        `rows` are any rows of X, in place of those in use. They are centred and scaled as those in use are.
        """
        wanted_rows = self.rows if rows is None else rows
        if out is None:
            n_bytes = FLOAT_BYTES * len(features) * len(wanted_rows)
            require_memory(n_bytes, f"a dense copy of {len(features):,} columns")
            out = np.empty((len(features), len(wanted_rows)))
        class_shifts = (1 - between) * self.means.T[features]
        self.matrix.columns(features, wanted_rows, self.scale[features], class_shifts, out)
        return self.times_root_weights(out, rows)

    def by_row(self, scores: Array) -> Array:
        """Give each row its class's score, so that (..., K) becomes (..., n)."""
        return self.times_root_weights(scores.take(self.y, axis=-1))

    def fitted(self, features: Array, values: Array, between: float = 1.0) -> Array:
        """Zβ for each row β of `values`, which are coefficients on `features`: (len(values), n)."""
        if self.sparse:
            # Only the columns with large means are made dense.
            is_dense = self.has_large_means[features]
            out = self._sparse_fitted(features[~is_dense], values[:, ~is_dense], between)
            features = features[is_dense]
            values = values[:, is_dense]
        else:
            out = np.zeros((len(values), self.n))
        for batch in self.batches(len(features)):
            out += values[:, batch] @ self.columns(features[batch], between)
        return out

    def _sparse_fitted(self, features: Array, values: Array, between: float) -> Array:
        """`fitted` from the stored values of X, as X̃β − (1 − between)·Mβ."""
        out = project(self.X, None, features, self.center[features], values * self.scale[features])
        out = out[:, self.rows]
        if between != 1:
            class_shifts = (1 - between) * values @ self.means[:, features].T
            out -= class_shifts[:, self.y]
        return self.times_root_weights(out)

    def products(
        self, vectors: Array, between: float = 1.0, dtype: type = np.float64
    ) -> Iterator[tuple[slice, Array]]:
        """Yield `vectors @ Z` for `vectors` of shape (m, n), for one block of features after another.

        The blocks are not yet scaled: the caller multiplies by `scale[features]`, as `dot` does.
        """
        if between != 1:
            # Z = (I − (1 − between)·P)·X̃, where P averages within classes. P is applied to the vectors.
            indicators = self.by_row(np.eye(self.n_classes))
            vectors = vectors - (1 - between) * (vectors @ indicators.T / self.counts) @ indicators
        roots = self._root_weights
        if roots is not None:
            # The layer knows no weights. Vectors that sum to 0 give the same product however X is centred.
            vectors = (vectors - np.outer(vectors @ roots / self.size, roots)) * roots
        return self.matrix.products(vectors, dtype)

    def cache_float32(self) -> None:
        """Get ready for many `products` in float32."""
        self.matrix.cache_float32(self.data)

    def dot(self, vectors: Array, between: float = 1.0) -> Array:
        """`vectors @ Z`, of shape (m, p)."""
        out = np.empty((len(vectors), self.p))
        for features, block in self.products(vectors, between):
            np.multiply(block, self.scale[features], out=out[:, features])
        return out

    def gram(self, features: Array, others: Array | None = None, between: float = 1.0) -> Array:
        """Z[:, features]ᵀ·Z[:, others]. By default `others` are `features`."""
        if others is None:
            others = features
        if isinstance(self.matrix, Sparse):
            out = from_uncentred(self, self.matrix.gram(features, others), features, others)
            out += (between**2 * self.means[:, features].T * self.counts) @ self.means[:, others]
            return out
        columns = self.columns(features, between)
        other_columns = columns if others is features else self.columns(others, between)
        return columns @ other_columns.T

    # Rows and batches

    def row_weights(self, rows: Array) -> Array | None:
        """The weights of any rows of X, or None if the data have none."""
        return None if self.data.weights is None else self.data.weights[rows]

    def times_root_weights(self, values: Array, rows: Array | None = None) -> Array:
        """Multiply float `values` by √weight in place. Their last axis runs over `rows`, or those in use."""
        if self.data.weights is not None:
            values *= self._root_weights if rows is None else np.sqrt(self.data.weights[rows])
        return values

    def batches(self, n_features: int) -> Iterator[slice]:
        """Slices that cover range(n_features), each so short that its `columns` take little memory."""
        width = max(_LEAST_BATCH, BLOCK // self.n)
        return (slice(start, start + width) for start in range(0, n_features, width))


def from_uncentred(design: Columns, block: Array, features: Array, others: Array) -> Array:
    """Turn the unscaled `block` X[:, features]ᵀ·X[:, others] into that of WᵀW, in place.

    WᵀW = XᵀX − Σ_k n_k·μ_k·μ_kᵀ, where the class means μ_k are not centred.
    """
    block *= design.scale[features, None]
    block *= design.scale[others]
    means = design.uncentred_means()
    block -= (means[:, features].T * design.counts) @ means[:, others]
    _recompute_cancelled_rows(design, block, features, others)
    _recompute_cancelled_rows(design, block.T, others, features)
    return block


def _recompute_cancelled_rows(design: Columns, block: Array, features: Array, others: Array) -> None:
    """Overwrite the rows of `block` whose features have large class means with products of W's columns."""
    cancelled = np.flatnonzero(design.has_large_means[features])
    for batch in design.batches(len(cancelled)):
        places = cancelled[batch]
        columns = design.columns(features[places], between=0)
        for other_batch in design.batches(len(others)):
            block[places, other_batch] = columns @ design.columns(others[other_batch], between=0).T


def _check_class_weights(classes: Array, counts: Array) -> None:
    """Refuse weights that leave a class empty, or no degree of freedom within the classes."""
    if not counts.all():
        raise InputError(f"class {classes.tolist()[counts.argmin()]!r} has no row with a weight above 0")
    if counts.sum() <= len(classes):
        raise InputError(
            f"a total weight of {counts.sum():g} in {len(classes)} classes leaves no within-class variance; "
            "weights count as rows, and more rows than classes are needed"
        )


def _check_values(data: Data, matrix: Dense | Sparse) -> None:
    """Refuse NaN, infinity and huge values. X is searched for them only if its sums leave room for one."""
    if data.weights is not None and data.weights.min() < 1:
        # The sums do not bound the entries of a light row.
        values = stored(data.X)
        matrix.largest = np.max([matrix.largest, values.max(initial=0), -values.min(initial=0)])
    if not matrix.largest <= MAX_MAGNITUDE:  # Written so, NaN fails too.
        scan(data.X, data.column_names)
