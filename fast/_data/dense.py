"""The centred columns of a dense X, and products with them, without a centred copy of X.

A vector v that sums to 0 has vᵀ(x − x̄) = vᵀx. So a product centres the vectors, and then reads X as it is.
That loses about log₁₀(|mean|/SD) digits, so where a mean is far above its SD, X is centred block by block.
"""

from collections.abc import Iterator

import numpy as np

from sparseda.core.data import Array, Data
from sparseda.fast._common.cached import cached_property
from sparseda.fast._common.jit import ordered_kernel
from sparseda.fast._common.thin import times
from sparseda.fast._data.moments import dense_moments

BLOCK = 2**20  # cells of X in one step of a pass, which bounds both the memory and the wait for Ctrl-C
LEAST_WIDTH = 64  # columns in one step, so that the overhead of a step stays small on tall data

_MOST_FLOAT32_CELLS = 24 * 10**6  # A float32 copy of X is kept only if it takes at most 96 MB.
_MOST_OFFSET = 1e3  # Up to this mean²/variance, a product with raw X loses a digit and a half at most.
_MOST_GRAM_PRODUCTS = 2**35  # One call to BLAS with more multiplications would hold up Ctrl-C for a second.

# Within these bounds on an entry and on a sum of squares, float32 products neither overflow nor underflow.
_FLOAT32_LARGEST = 1e20
_FLOAT32_LEAST_SQUARES = 1e-40
_FLOAT32_ROUND_OFF = 2.0**-24

_GATHERED_ROWS = 32  # Columns are copied this many rows at a time, so that those rows stay in the cache.


class Dense:
    """The columns of a dense X, centred over some `rows`, which may repeat.

    `y` has a class code for every row of X. `weights`, one for each of `rows`, enter the statistics below,
    but neither `columns` nor `products`.

    - `center`, `means`: x̄, and μ_k − x̄ as (K, p).
    - `within`, `total`: the sums of squares about the class means and about x̄; exactly 0 if nothing varies.
    - `largest`: a bound on the size of any entry of weight 1 or more. It is not finite if some entry is not.
    - `has_float32`: whether X is at hand in float32.

    `means` and `within` are the caller's to scale in place: nothing here reads them again.
    """

    def __init__(self, X: Array, y: Array, rows: Array, weights: Array | None, n_classes: int) -> None:
        self._X = X
        self._y = y
        self._rows = rows
        self._is_weighted = weights is not None
        self._total_weight = float(len(rows) if weights is None else weights.sum())

        moments = dense_moments(X, y, rows, weights, n_classes)
        self._origin = moments.origin
        self._offset = moments.offset
        self.center = moments.origin + moments.offset
        self.means = moments.means
        self.within = moments.within
        self.total = moments.total
        self.largest = np.sqrt(self.total.max()) + np.abs(self.center).max()

        self.has_float32 = X.dtype == np.float32
        self._X_for_float32 = X

    def columns(self, features: Array, rows: Array, scale: Array, shifts: Array, out: Array) -> None:
        """Set out[m, i] = (x − x̄)·scale[m] − shifts[m, class], where x = X[rows[i], features[m]]."""
        # x̄ is origin + offset, and their rounded sum would lose the digits that the offset holds.
        shifts = self._offset[features, None] * scale[:, None] + shifts
        _gather(self._X, rows, self._y[rows], features, self._origin[features], scale, shifts, out)

    def products(self, vectors: Array, dtype: type) -> Iterator[tuple[slice, Array]]:
        """Yield `vectors @ (X[rows] − x̄)` in `dtype`, for one block of features after another."""
        X = self._X_for_float32 if dtype is np.float32 else self._X
        centred = vectors - vectors.sum(axis=1, keepdims=True) / len(self._rows)
        centred = self._over_all_rows(centred).astype(dtype, copy=False)

        must_centre = self._largest_offset > _MOST_OFFSET
        has_unit_stride = X.itemsize in X.strides
        is_read_in_place = not must_centre and X.dtype == dtype and has_unit_stride
        # A step that copies nothing is bounded only by the wait. Its result should fit in the cache.
        cells_read = 64 * BLOCK if is_read_in_place else BLOCK
        cells_written = BLOCK // 4
        width = max(LEAST_WIDTH, min(cells_read // len(X), cells_written // len(centred)))

        for start in range(0, X.shape[1], width):
            features = slice(start, start + width)
            if is_read_in_place:
                yield features, times(centred, X, features)
            else:
                block = X[:, features] - self.center[features] if must_centre else X[:, features]
                yield features, centred @ block.astype(dtype, copy=False)

    @cached_property
    def float32_error(self) -> float:
        """A bound on the error of `products` in float32, over the lengths of the vector and centred column.

        It is infinite if X is outside float32's range.
        """
        if self.largest >= _FLOAT32_LARGEST or self.total[self.total > 0].min() <= _FLOAT32_LEAST_SQUARES:
            return np.inf
        # A dot product rounds once for each term. Four more roundings cover the conversion of its operands.
        error = (len(self._rows) + 4) * _FLOAT32_ROUND_OFF
        if self._largest_offset > _MOST_OFFSET:
            return error
        # The product is with the raw column, which is longer than the centred one by this factor at most.
        return error * (1 + self._largest_offset) ** 0.5

    def cache_float32(self, data: Data) -> None:
        """Use the float32 copy of X's `data` for the products to come, if it is small and accurate enough."""
        if self.has_float32 or self._X.size > _MOST_FLOAT32_CELLS:
            return
        if self.float32_error < np.inf and self._largest_offset <= _MOST_OFFSET:
            self._X_for_float32 = data.float32_copy
            self.has_float32 = True

    def gram(self) -> Array | None:
        """The uncentred XᵀX of `rows`, or None unless one short call can give it without a copy of X."""
        X = self._X
        needs_copy = X.dtype != np.float64 or self._is_weighted or not self._uses_all_rows
        if needs_copy or X.size * X.shape[1] > _MOST_GRAM_PRODUCTS:
            return None
        return X.T @ X

    def _over_all_rows(self, vectors: Array) -> Array:
        """Vectors over `rows`, laid out over all the rows of X with 0 on the others."""
        if self._uses_all_rows:
            return vectors
        padded = np.zeros((len(vectors), len(self._X)))
        if self._repeats_a_row:
            np.add.at(padded.T, self._rows, vectors.T)
        else:
            padded[:, self._rows] = vectors
        return padded

    @cached_property
    def _largest_offset(self) -> float:
        """The largest mean²/variance of a column that varies."""
        squares = np.where(self.total > 0, self.total, np.inf)
        return self._total_weight * float((self.center**2 / squares).max())

    @cached_property
    def _uses_all_rows(self) -> bool:
        """Whether `rows` are all of X's, in order."""
        return np.array_equal(self._rows, np.arange(len(self._X)))

    @cached_property
    def _repeats_a_row(self) -> bool:
        """Whether a row comes twice, as in a bootstrap sample."""
        return bool(np.bincount(self._rows).max() > 1)


def project(X: Array, rows: Array | None, features: Array, center: Array, weights: Array) -> Array:
    """`weights @ (X[rows, features] − center).T`, on all the rows if `rows` is None."""
    if rows is None:
        centred = X[:, features].astype(np.float64, copy=False)
        centred -= center
        return weights @ centred.T

    # NumPy picks rows and columns together at a third of the kernel's speed.
    rows = np.arange(len(X))[rows]  # The kernel checks no index, and takes no negative one.
    one_class = np.zeros(len(rows), dtype=np.intp)
    no_scale = np.ones(len(features))
    no_shifts = np.zeros((len(features), 1))
    centred = np.empty((len(features), len(rows)))
    _gather(X, rows, one_class, features, center, no_scale, no_shifts, centred)
    return weights @ centred


@ordered_kernel
def _gather(
    X: Array,
    rows: Array,
    codes: Array,
    features: Array,
    origins: Array,
    scale: Array,
    shifts: Array,
    out: Array,
) -> None:
    """Set out[m, i] = (X[rows[i], features[m]] − origins[m])·scale[m] − shifts[m, codes[i]].

    Indices are cast to `np.uint64` to spare numba its test for a negative index.
    """
    for start in range(0, len(rows), _GATHERED_ROWS):
        stop = min(start + _GATHERED_ROWS, len(rows))
        for m in range(len(features)):
            j = np.uint64(features[m])
            origin = origins[m]
            factor = scale[m]
            for i in range(np.uint64(start), np.uint64(stop)):
                out[m, i] = (X[np.uint64(rows[i]), j] - origin) * factor - shifts[m, np.uint64(codes[i])]
