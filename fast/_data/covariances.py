"""The search for the pairs of features whose covariance is above a cut in size.

The covariance is Σ̂ = WᵀW/(n − 2), where W is X less its two class means. Every pair must be looked at, but
Σ̂ is never held whole. It is formed a part at a time, by one of three routes:

1. A dense X: tile by tile in float32, and then in float64 for the few entries that may pass.
2. A sparse X: row by row from the stored values, as WᵀW = XᵀX − Σ_k n_k·μ_k·μ_kᵀ.
3. A sparse X with class means so large that this would cancel: tile by tile, from `design.gram`.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from sparseda.core.data import MARGIN, Array
from sparseda.fast._common.jit import kernel
from sparseda.fast._data.dense import BLOCK, LEAST_WIDTH
from sparseda.fast._data.design import Design

_TILE = 1024  # features on a side of a tile of Σ̂, which then takes 8 MB
_TILE_COLUMN_CELLS = 4 * BLOCK  # With many dense rows a tile is narrower, so that its columns take 32 MB.
_FEW_SURVIVORS = 0.01  # With a larger share of a tile to compute again, one product for all is quicker.
_FLOAT32_ROUND_OFF = 2.0**-24
_RUN = 64  # entries of a row that are tested at once, with no branch, so that the loop is vectorised
_WORK_BEFORE_PAUSE = 10**8  # entries and multiplications, which take about a tenth of a second


class Pairs(NamedTuple):
    """Some entries of Σ̂ off its diagonal. Each stands for its mirror image too."""

    firsts: Array
    seconds: Array
    covariances: Array

    def above(self, cut: float) -> "Pairs":
        """Those whose size is above `cut`."""
        is_kept = np.abs(self.covariances) > MARGIN * cut  # With this margin, rounding decides no tie.
        return Pairs(self.firsts[is_kept], self.seconds[is_kept], self.covariances[is_kept])


def joined(parts: list[Pairs]) -> Pairs:
    """The pairs of all the parts, of which there may be none."""
    no_features = np.empty(0, dtype=np.intp)
    return Pairs(
        np.concatenate([no_features, *(part.firsts for part in parts)]),
        np.concatenate([no_features, *(part.seconds for part in parts)]),
        np.concatenate([np.empty(0), *(part.covariances for part in parts)]),
    )


def pairs_above(design: Design, cut: float) -> Iterator[tuple[Pairs, float]]:
    """Yield the pairs above `cut` in one part of Σ̂ after another, and the share of Σ̂ then covered."""
    least_product = cut * (design.size - 2)  # the cut, for the entries of WᵀW
    # By the Cauchy–Schwarz inequality, the other features have no covariance above the cut.
    lengths = np.sqrt(design.within)
    candidates = np.flatnonzero(lengths * lengths.max() > least_product)
    if not len(candidates):
        return

    by_rows = design.sparse and not design.has_large_means[candidates].any()
    search = _search_rows if by_rows else _search_tiles
    for firsts, seconds, products, share_done in search(design, candidates, least_product):
        yield Pairs(firsts, seconds, products / (design.size - 2)).above(cut), share_done


# The two features and the entry of WᵀW for each pair that was found, and the share of WᵀW covered so far.
_Found = tuple[Array, Array, Array, float]


def _search_tiles(design: Design, features: Array, least_product: float) -> Iterator[_Found]:
    """Routes 1 and 3, over the tiles on or above the diagonal.

    Each group of features is spread evenly over all of them, so the tiles done so far are a fair sample.
    """
    width = _TILE if design.sparse else max(LEAST_WIDTH, min(_TILE, _TILE_COLUMN_CELLS // design.n))
    n_groups = math.ceil(len(features) / width)
    groups = [features[first::n_groups] for first in range(n_groups)]
    n_covered = 0
    for position, rows in enumerate(groups):
        left = None if design.sparse else _Gathered(design, rows)
        for columns in groups[position:]:
            if left is None:
                i, j, products = _entries_above(design.gram(rows, columns, between=0), least_product)
            else:
                right = left if columns is rows else _Gathered(design, columns)
                i, j, products = _screened_entries(design, left, right, least_product)

            if columns is rows:
                n_covered += 1
                is_upper = i < j
                yield rows[i[is_upper]], rows[j[is_upper]], products[is_upper], n_covered / n_groups**2
            else:
                n_covered += 2
                yield rows[i], columns[j], products, n_covered / n_groups**2


class _Gathered:
    """Some columns of W, as rows. `rounded` has them in float32, divided by the `longest` one's length."""

    def __init__(self, design: Design, features: Array) -> None:
        self.exact = design.columns(features, between=0)
        self.longest = math.sqrt(design.within[features].max())
        self.rounded = np.divide(self.exact, self.longest, out=np.empty(self.exact.shape, np.float32))


def _screened_entries(
    design: Design, left: _Gathered, right: _Gathered, least_product: float
) -> tuple[Array, Array, Array]:
    """`_entries_above` for a tile of a dense X. It may give some that are just too small."""
    # The rounded columns are no longer than 1. Their product rounds once for each term, and four more
    # roundings cover the conversion of the operands and of the bound.
    error = (design.n + 4) * _FLOAT32_ROUND_OFF
    least_rounded = least_product / left.longest / right.longest - error
    i, j, _ = _entries_above(left.rounded @ right.rounded.T, least_rounded)
    if len(i) > _FEW_SURVIVORS * len(left.exact) * len(right.exact):
        return _entries_above(left.exact @ right.exact.T, least_product)

    products = np.empty(len(i))
    for batch in design.batches(len(i)):
        products[batch] = np.vecdot(left.exact[i[batch]], right.exact[j[batch]])
    return i, j, products


def _entries_above(tile: Array, least: float) -> tuple[Array, Array, Array]:
    """The rows, columns and values of a tile's entries whose size is above `least`."""
    i, j = np.divmod(np.flatnonzero(np.abs(tile) > least), tile.shape[1])
    return i, j, tile[i, j]


def _search_rows(design: Design, features: Array, least_product: float) -> Iterator[_Found]:
    """Route 2, over the entries to the right of the diagonal."""
    # With each row of X times √weight, and each column scaled, WᵀW = XᵀX − meansᵀ·means.
    by_column = sparse.csc_array(design.X[:, features][design.rows], dtype=np.float64)
    by_column.data *= np.repeat(design.scale[features], np.diff(by_column.indptr))
    by_column.data *= design.times_root_weights(np.ones(design.n))[by_column.indices]
    by_row = by_column.tocsr()
    by_row.sort_indices()
    means = np.ascontiguousarray(np.sqrt(design.counts)[:, None] * design.uncentred_means()[:, features])
    mean_effects = np.abs(means).max(axis=1) @ np.abs(means)  # a bound on each row of meansᵀ·means

    count = len(features)
    places = np.empty((2, BLOCK + count), dtype=np.intp)
    products = np.empty(BLOCK + count)
    next_entry = by_row.indptr[:-1].copy()
    n_scanned = 0
    while n_scanned < count:
        n_scanned, n_found = _scan_rows(
            (by_column.indptr, by_column.indices, by_column.data),
            (by_row.indptr, by_row.indices, by_row.data),
            next_entry,
            means,
            mean_effects,
            n_scanned,
            least_product,
            places,
            products,
        )
        firsts, seconds = features[places[:, :n_found]]
        yield firsts, seconds, products[:n_found], 1 - (1 - n_scanned / count) ** 2


@kernel
def _scan_rows(
    by_column: tuple[Array, Array, Array],
    by_row: tuple[Array, Array, Array],
    next_entry: Array,
    means: Array,
    mean_effects: Array,
    start: int,
    least: float,
    places: Array,
    products: Array,
) -> tuple[int, int]:
    """Find the entries (j, k) of XᵀX − meansᵀ·means above `least` in size, for k > j, from row `start` on.

    They are written to `places` and `products`. It stops before those can overflow, or to let Python see
    Ctrl-C, and returns the next row and the number found. X comes in CSC and CSR form. For each row of X,
    `next_entry` is its first entry in a column that has not yet been scanned.
    Indices are cast to `np.uint64` to spare numba its test for a negative index.
    """
    column_starts, row_numbers, column_values = by_column
    row_starts, column_numbers, row_values = by_row
    n_features = means.shape[1]
    sums = np.zeros(n_features + _RUN)  # row j of XᵀX, and room for a last whole run
    n_found = 0
    work = 0
    for j in range(start, n_features):
        if n_found + n_features > len(products) or work > _WORK_BEFORE_PAUSE:
            return j, n_found
        work += n_features - j
        for entry in range(column_starts[j], column_starts[j + 1]):
            i = row_numbers[entry]
            value = column_values[entry]
            next_entry[i] += 1  # It was at X[i, j] itself.
            work += row_starts[i + 1] - next_entry[i]
            for other in range(np.uint64(next_entry[i]), np.uint64(row_starts[i + 1])):
                sums[np.uint64(column_numbers[other])] += value * row_values[other]

        # The means can move an entry only so far. A run with no sum that near to `least` is passed over.
        least_sum = least - mean_effects[j]
        for first in range(j + 1, n_features, _RUN):
            run = range(np.uint64(first), np.uint64(first + _RUN))
            is_near = False
            for k in run:
                is_near |= abs(sums[k]) > least_sum
            if is_near:
                for later in range(first, min(first + _RUN, n_features)):
                    product = sums[later] - means[0, j] * means[0, later] - means[1, j] * means[1, later]
                    if abs(product) > least:
                        places[0, n_found] = j
                        places[1, n_found] = later
                        products[n_found] = product
                        n_found += 1
        sums[j + 1 :] = 0
    return n_features, n_found
