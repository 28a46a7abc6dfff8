"""The centred columns of a sparse X, and products with them, without making X dense.

X is in CSC form with sorted rows: column j has the `values` at indptr[j]:indptr[j + 1], in the rows that
`indices` holds there. A vector v that sums to 0 has vᵀ(x − x̄) = vᵀx, so a product centres the vectors and
reads only the stored values. That loses digits where a mean is far above the column's SD. Such a column has
hardly any zeros, so it is made dense and centred at little cost.

In the kernels, indices are cast to `np.uint64` to spare numba its test for a negative index.
"""

from collections.abc import Iterator

import numpy as np

from sparseda.core.data import Array, Data, SparseArray
from sparseda.fast._common.jit import kernel, ordered_kernel
from sparseda.fast._data.dense import BLOCK, LEAST_WIDTH
from sparseda.fast._data.moments import sparse_moments

MOST_OFFSET = 16  # Up to this mean²/variance, a sum of squares of raw values loses about a digit at most.

_GROUP = 5  # vectors that are multiplied together; `_add_products` keeps this many sums in registers
# Each column reads from all over the other factor of a product. So products go by bands of rows, which are
# short enough for that factor's part to stay in the processor's cache.
_PRODUCT_BAND = 2**13
_GRAM_BAND = 2**10
_NEARLY_FULL = 0.9  # With a smaller share of its values stored, a column's mean²/variance is under 9.
_MANY_VECTORS = 32  # SciPy multiplies this many quicker by rows, even after a conversion to CSR.


class Sparse:
    """The columns of a CSC matrix, centred over some `rows`, which may repeat.

    `y` has a class code for every row of X. `weights`, one for each of `rows`, enter `gram` and the
    statistics below, but neither `columns` nor `products`. The interface is that of `dense.Dense`.

    - `center`, `means`: x̄, and μ_k − x̄ as (K, p).
    - `within`, `total`: the sums of squares about the class means and about x̄; exactly 0 if nothing varies.
    - `largest`: a bound on the size of any entry of weight 1 or more. It is not finite if some entry is not.
    """

    # Products are always in float64.
    float32_error = np.inf
    has_float32 = False

    def __init__(self, X: SparseArray, y: Array, rows: Array, weights: Array | None, n_classes: int) -> None:
        self._X = X
        self._y = y
        self._rows = rows
        self._row_weights = np.bincount(rows, weights, len(y)).astype(np.float64)  # for every row of X

        with np.errstate(all="ignore"):  # Bad values show in `largest`, which the caller checks.
            moments = sparse_moments(X, y, self._row_weights, n_classes)
            self.center = moments.origin + moments.offset
            self.largest = np.sqrt(moments.total.max()) + np.abs(self.center).max()
            self._must_centre = self._row_weights.sum() * self.center**2 > MOST_OFFSET * moments.total
        self._origin = moments.origin
        self._offset = moments.offset
        self.means = moments.means
        self.within = moments.within
        self.total = moments.total

    def columns(self, features: Array, rows: Array, scale: Array, shifts: Array, out: Array) -> None:
        """Set out[m, i] = (x − x̄)·scale[m] − shifts[m, class], where x = X[rows[i], features[m]]."""
        X = self._X
        # x̄ is origin + offset, and their rounded sum would lose the digits that the offset holds.
        shifts = self._offset[features, None] * scale[:, None] + shifts
        _gather(X.indptr, X.indices, X.data, rows, self._y, features, self._origin, scale, shifts, out)

    def cache_float32(self, data: Data) -> None:
        """Do nothing, since there are no float32 products."""

    def products(self, vectors: Array, dtype: type) -> Iterator[tuple[slice, Array]]:
        """Yield `vectors @ (X[rows] − x̄)` in float64, for one block of features after another."""
        X = self._X
        n_vectors = len(vectors)
        n_groups = (n_vectors + _GROUP - 1) // _GROUP
        groups = np.zeros((n_groups, X.shape[0], _GROUP))
        _centre_into_groups(groups, self._rows, np.ascontiguousarray(vectors), vectors.mean(axis=1))

        width = max(LEAST_WIDTH, BLOCK // (n_vectors + _GROUP))
        for start in range(0, X.shape[1], width):
            n_features = min(width, X.shape[1] - start)
            sums = np.zeros((n_groups, n_features, _GROUP))
            for group_sums, group in zip(sums, groups, strict=True):
                _add_products(group_sums, X.indptr[start:], X.indices, X.data, group)
            block = np.ascontiguousarray(sums.mT.reshape(-1, n_features)[:n_vectors])

            features = slice(start, start + width)
            inexact = np.flatnonzero(self._must_centre[features])
            if len(inexact):
                for part in np.array_split(inexact, 1 + len(inexact) * len(self._rows) // BLOCK):
                    block[:, part] = vectors @ self._centred_columns(start + part).T
            yield features, block

    def gram(self, features: Array, others: Array) -> Array:
        """The block X[:, features]ᵀ·X[:, others], weighted and over `rows`, but not centred."""
        X = self._X
        out = np.zeros((len(features), len(others)))
        if out.size:
            R = X[:, others].tocsr()
            _add_gram(
                X.indptr, X.indices, X.data, features, self._row_weights, R.indptr, R.indices, R.data, out
            )
        return out

    def _centred_columns(self, features: Array) -> Array:
        """(X[rows, features] − x̄)ᵀ, dense."""
        out = np.empty((len(features), len(self._rows)))
        no_shifts = np.zeros((len(features), len(self.means)))
        self.columns(features, self._rows, np.ones(len(features)), no_shifts, out)
        return out


def project(X: SparseArray, rows: Array | None, features: Array, center: Array, weights: Array) -> Array:
    """`weights @ (X[rows, features] − center).T`, on all the rows if `rows` is None."""
    part = X[:, features] if rows is None else X[:, features][rows]
    is_full = np.diff(part.indptr) > _NEARLY_FULL * part.shape[0]

    sparse_weights = weights * ~is_full
    factor = part if len(weights) < _MANY_VECTORS else part.tocsr()
    out = (factor @ sparse_weights.T).T
    out -= (sparse_weights @ center)[:, None]
    if is_full.any():
        out += weights[:, is_full] @ (part[:, is_full].toarray() - center[is_full]).T
    return out


@ordered_kernel
def _gather(
    indptr: Array,
    indices: Array,
    values: Array,
    rows: Array,
    y: Array,
    features: Array,
    origin: Array,
    scale: Array,
    shifts: Array,
    out: Array,
) -> None:
    """Set out[m, place] = (X[i, j] − origin[j])·scale[m] − shifts[m, y[i]].

    Here i = rows[place] and j = features[m]. Each column is spread into a dense one, which is then cleared.
    """
    column = np.zeros(len(y))
    for m, j in enumerate(features):
        for entry in range(indptr[j], indptr[j + 1]):
            column[indices[entry]] = values[entry]
        for place, i in enumerate(rows):
            out[m, place] = (column[i] - origin[j]) * scale[m] - shifts[m, y[i]]
        for entry in range(indptr[j], indptr[j + 1]):
            column[indices[entry]] = 0.0


@kernel
def _centre_into_groups(groups: Array, rows: Array, vectors: Array, means: Array) -> None:
    """Add each vector less its mean to a column of one of `groups`, whose rows are all those of X."""
    for k, vector in enumerate(vectors):
        for place, i in enumerate(rows):
            groups[k // _GROUP, i, k % _GROUP] += vector[place] - means[k]


@kernel
def _add_products(out: Array, indptr: Array, indices: Array, values: Array, group: Array) -> None:
    """out += Xᵀ·group, for the first len(out) columns of X and a `group` of five columns."""
    next_entry = indptr[: len(out)].copy()  # for each column, its first entry below the bands done so far
    for band_start in range(0, len(group), _PRODUCT_BAND):
        band_stop = band_start + _PRODUCT_BAND
        for j in range(len(out)):
            entry = np.int64(next_entry[j])
            column_end = indptr[j + 1]
            sum0 = sum1 = sum2 = sum3 = sum4 = 0.0
            while entry < column_end and indices[np.uint64(entry)] < band_stop:
                x = values[np.uint64(entry)]
                i = np.uint64(indices[np.uint64(entry)])
                sum0 += x * group[i, 0]
                sum1 += x * group[i, 1]
                sum2 += x * group[i, 2]
                sum3 += x * group[i, 3]
                sum4 += x * group[i, 4]
                entry += 1
            for k, total in enumerate((sum0, sum1, sum2, sum3, sum4)):
                out[j, k] += total
            next_entry[j] = entry


@kernel
def _add_gram(
    indptr: Array,
    indices: Array,
    values: Array,
    features: Array,
    weights: Array,
    r_indptr: Array,
    r_indices: Array,
    r_values: Array,
    out: Array,
) -> None:
    """out += X[:, features]ᵀ·diag(weights)·R, where the three `r_` arrays hold R in CSR form."""
    next_entry = indptr[features]  # for each feature, its first entry below the bands done so far
    for band_start in range(0, len(weights), _GRAM_BAND):
        band_stop = band_start + _GRAM_BAND
        for m, j in enumerate(features):
            entry = np.int64(next_entry[m])
            out_row = out[m]
            while entry < indptr[j + 1] and indices[entry] < band_stop:
                i = indices[entry]
                if weights[i]:
                    factor = weights[i] * values[entry]
                    for r_entry in range(np.uint64(r_indptr[i]), np.uint64(r_indptr[i + 1])):
                        out_row[np.uint64(r_indices[r_entry])] += factor * r_values[r_entry]
                entry += 1
            next_entry[m] = entry
