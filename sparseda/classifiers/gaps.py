"""Missing values, filled from the training rows alone."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics.pairwise import nan_euclidean_distances

from sparseda.core.data import Array, Data, dense, has_nan, is_sparse, scan, stored
from sparseda.core.errors import InputError

IMPUTERS = ("mean", "knn")
REMEDY = 'impute="mean" or "knn" fills them'
NEIGHBOURS = 5  # as in scikit-learn's `KNNImputer`
_CELLS = 2**22  # distances held at once


def refuse(X: Array, column_names: Array | None, remedy: str) -> None:
    """As `scan`, but missing values are counted."""
    try:
        scan(X, column_names)
    except InputError as error:
        if not (count := np.count_nonzero(np.isnan(stored(X)))):
            raise
        raise InputError(f"{error}; values missing in all: {count:,}. {remedy}") from None


def filled(X: Any, values: Array) -> Array:
    """X with each column's value in its gaps. It is copied only if it has any."""
    if not has_nan(X):
        return X
    if not is_sparse(X):
        return np.where(np.isnan(X), values, X)
    X, gaps = X.astype(np.float64), np.flatnonzero(np.isnan(X.data))
    X.data[gaps] = values[np.searchsorted(X.indptr, gaps, side="right") - 1]
    return X


def imputed(data: Data, rows: Array, how: str) -> Data:
    """The data with the gaps of `rows` imputed among themselves. Other rows get the means of those.

    A column that fewer than two of `rows` have is set to 0, since its mean would be one sample's value.
    """
    if not has_nan(data.X):
        return data
    X, weights = np.array(dense(data.X), np.float64), data.weight(rows)
    train = X[rows]
    known = ~np.isnan(train)
    zeroed, empty = np.where(known, train, 0), known.sum(axis=0) < 2
    scan(zeroed)
    for i in rows[~known.any(axis=1)][:1]:
        raise InputError(f"row {i} (counting from 0) has no values at all; leave that sample out")
    means = weights @ zeroed / np.where(empty, np.inf, weights @ known)
    done = filled(train, means)
    if how == "knn":
        _from_neighbours(train - means, known, weights, done)
    done[:, empty] = 0
    X[rows] = done
    X = filled(X, weights @ done / weights.sum())
    X.flags.writeable = False
    return replace(data, X=X)


def _from_neighbours(centred: Array, known: Array, weights: Array, out: Array) -> None:
    """Add to each gap the mean of the nearest rows that have that value.

    This is `KNNImputer` by rows, as its loop over columns takes seconds in each fold of a wide X.
    """
    needy, values = np.flatnonzero(~known.all(axis=1)), np.ascontiguousarray(np.nan_to_num(centred).T)
    offers = np.ascontiguousarray(known.T * weights)
    for part in np.array_split(needy, 1 + len(needy) * len(known) // _CELLS) if len(needy) else ():
        for i, distances in zip(part, nan_euclidean_distances(centred[part], centred), strict=True):
            nearest = np.argsort(distances, kind="stable")[: np.count_nonzero(~np.isnan(distances))]
            gaps, reach = np.flatnonzero(~known[i]), 2 * NEIGHBOURS
            while len(gaps) and len(nearest):  # most gaps need only the first few
                donors = np.ix_(gaps, nearest[:reach])
                taken = np.minimum(np.cumsum(offers[donors], axis=1), NEIGHBOURS)
                ready = (taken[:, -1] == NEIGHBOURS) | (reach >= len(nearest))
                sums = np.vecdot(np.diff(taken, axis=1, prepend=0), values[donors])
                out[i, gaps[ready]] += (sums / np.where(taken[:, -1] > 0, taken[:, -1], 1))[ready]
                gaps, reach = gaps[~ready], 4 * reach
