"""Missing values, filled from the training rows alone."""

from dataclasses import replace

import numpy as np

from sparseda.core.data import Array, Data, SparseArray, count_nan, dense, has_nan, scan
from sparseda.core.errors import InputError
from sparseda.fast._common.jit import kernel

IMPUTERS = ("mean", "knn")
REMEDY = 'impute="mean" or "knn" fills them'
NEIGHBOURS = 5  # as in scikit-learn's `KNNImputer`

_MOST_DISTANCES = 2**22  # held at once, which is 32 MiB


def refuse_nonfinite(X: Array, column_names: Array | None, remedy: str) -> None:
    """Raise an `InputError` if X has a value that is not finite. It counts those that are missing."""
    try:
        scan(X, column_names)
    except InputError as error:
        n_missing = count_nan(X)
        if not n_missing:
            raise
        raise InputError(f"{error}; values missing in all: {n_missing:,}. {remedy}") from None


def filled(X: Array | SparseArray, values: Array) -> Array:
    """X with each column's entry of `values` where it has NaN. X is copied only if it has any."""
    if not has_nan(X):
        return X
    if isinstance(X, np.ndarray):
        return np.where(np.isnan(X), values, X)
    X = X.astype(np.float64)
    positions = np.flatnonzero(np.isnan(X.data))
    columns = np.searchsorted(X.indptr, positions, side="right") - 1
    X.data[positions] = values[columns]
    return X


def imputed(data: Data, rows: Array, how: str) -> Data:
    """The data with the training `rows` imputed among themselves. Other rows get the means of those.

    A column that fewer than two of `rows` have is set to 0, since its mean would be one sample's value.
    """
    if not has_nan(data.X):
        return data
    X = np.array(dense(data.X), dtype=np.float64)
    weights = data.weight(rows)
    training = X[rows]
    observed = ~np.isnan(training)
    zero_filled = np.where(observed, training, 0)
    scan(zero_filled)
    empty_rows = rows[~observed.any(axis=1)]
    if len(empty_rows):
        raise InputError(f"row {empty_rows[0]} (counting from 0) has no values at all; leave that sample out")

    usable = observed.sum(axis=0) >= 2
    means = np.divide(weights @ zero_filled, weights @ observed, out=np.zeros(X.shape[1]), where=usable)
    completed = filled(training, means)
    if how == "knn":
        _add_neighbour_means(completed, training - means, weights)
    completed[:, ~usable] = 0

    X[rows] = completed
    X = filled(X, weights @ completed / weights.sum())
    X.flags.writeable = False
    return replace(data, X=X)


def _add_neighbour_means(completed: Array, centred: Array, weights: Array) -> None:
    """Where `centred` has NaN, add to `completed` the mean of the nearest rows that have that value.

    This is `KNNImputer` taken row by row. Its own loop over the columns takes seconds in a fold of a wide X.
    """
    missing = np.isnan(centred)
    incomplete_rows = np.flatnonzero(missing.any(axis=1))
    values = np.where(missing, 0, centred)
    observed = (~missing).astype(np.float64)
    # These two have a row for each feature. A donor that lacks the feature has a weight of 0.
    donor_values = np.ascontiguousarray(values.T)
    donor_weights = np.ascontiguousarray(observed.T * weights)

    block_size = max(_MOST_DISTANCES // len(centred), 1)
    for start in range(0, len(incomplete_rows), block_size):
        block = incomplete_rows[start : start + block_size]
        for row, distances in zip(block, _mean_square_differences(values, observed, block), strict=True):
            # The distance to a row with no feature in common is NaN, which sorts last.
            n_comparable = np.count_nonzero(~np.isnan(distances))
            nearest = np.argsort(distances, kind="stable")[:n_comparable]
            features = np.flatnonzero(missing[row])
            completed[row, features] += _donor_means(features, nearest, donor_values, donor_weights)


def _mean_square_differences(values: Array, observed: Array, block: Array) -> Array:
    """Between each row of the `block` and every row, over the features that both have; NaN if there are none.

    `observed` is 1 or 0, and `values` is 0 wherever that is. This orders the rows as scikit-learn's
    `nan_euclidean_distances` does, but it counts the common features in floating point, which is far faster.
    """
    squares = values**2
    sums = squares[block] @ observed.T + observed[block] @ squares.T - 2 * (values[block] @ values.T)
    n_common = observed[block] @ observed.T
    return np.divide(sums, n_common, out=np.full(sums.shape, np.nan), where=n_common > 0)


@kernel
def _donor_means(features: Array, nearest: Array, donor_values: Array, donor_weights: Array) -> Array:
    """For each of the `features`, its mean over the first of the `nearest` rows that have it, or else 0.

    Rows are taken until their weights add up to `NEIGHBOURS`, so the last may count only in part.
    """
    means = np.zeros(len(features))
    for i, feature in enumerate(features):
        weighted_sum = 0.0
        total_weight = 0.0
        for donor in nearest:
            weight = min(donor_weights[feature, donor], NEIGHBOURS - total_weight)
            weighted_sum += weight * donor_values[feature, donor]
            total_weight += weight
            if total_weight >= NEIGHBOURS:
                break
        if total_weight > 0:
            means[i] = weighted_sum / total_weight
    return means
