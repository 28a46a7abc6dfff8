"""Faults in the data that a solver works on: it solves the right problem, for another X or y."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

import numpy as np
from numpy.linalg import norm, qr

from sparseda.core.data import Array
from sparseda.validation.diagnosis.exhibit import Exhibit
from sparseda.validation.diagnosis.imitation import Imitation, Imitations

# Each is a change in words, and its result.
_Changed = Iterator[tuple[str, Array]]

_LIMITS = (10, 20, 50, 100, 128, 256, 1000, 1024, 4096)  # the sizes of buffers and blocks that authors choose
_DECIMALS = range(4)
_MOST_COLUMNS_SOLVED_ALONE = 100  # Each costs a solve.


def data_faults(exhibit: Exhibit) -> Imitations:
    """Some rows or columns lost, other labels, other values, and columns on other scales."""
    X = exhibit.X
    y = exhibit.y
    for text, rows in _other_rows(y):
        yield Imitation(f"optimal {text}", partial(exhibit.solve, X[rows], y[rows]))
    for text, is_kept in _fewer_columns(exhibit):
        yield Imitation(f"it solves the problem {text}", partial(exhibit.solve_on, is_kept))
    for text, labels in _other_labels(y):
        yield Imitation(f"optimal {text}", partial(exhibit.solve, X, labels))
    for text, values in chain(_other_values(X), _other_class_statistics(X, y)):
        yield Imitation(f"optimal {text}", partial(exhibit.solve, values))

    if X.shape[1] <= _MOST_COLUMNS_SOLVED_ALONE:
        text = "it solves for each feature alone, as if the columns were uncorrelated"
        single_columns = np.eye(X.shape[1], dtype=bool)
        yield Imitation(text, lambda: np.sum([exhibit.solve_on(each) for each in single_columns], axis=0))

    def solve_scaled(scales: Array, power: int) -> Array:
        return exhibit.solve(X / scales) * scales**power

    endings = {"": 0}
    if exhibit.asked.formulation.family == "direction":
        endings[", with the coefficients put back in X's units"] = -1
        endings[", with the coefficients then multiplied by it where they should be divided"] = 1
    for name, scales in _column_scales(X, y):
        for ending, power in endings.items():
            answer = partial(solve_scaled, np.where((scales > 0) & (scales < np.inf), scales, 1.0), power)
            yield Imitation(f"optimal for columns that are divided by {name}{ending}", answer)


def _other_rows(y: Array) -> _Changed:
    rows = np.arange(len(y))
    by_class = [rows[y == k] for k in range(y.max() + 1)]
    smallest_class = min(map(len, by_class))
    yield "without the first row of the data", rows[1:]
    yield "without the last row of the data", rows[:-1]
    yield "without the first row of each class", np.concatenate([each[1:] for each in by_class])
    yield "without the last row of each class", np.concatenate([each[:-1] for each in by_class])
    yield "with the first row counted twice", np.append(rows, 0)
    yield "with the last row counted twice", np.append(rows, rows[-1])
    yield "for every other row of the data", rows[::2]
    yield "for the first half of the rows", rows[: len(y) // 2]
    balanced = np.concatenate([each[:smallest_class] for each in by_class])
    yield "with each class cut to the size of the smallest", balanced
    for limit in _LIMITS:
        if limit < len(y):
            yield f"for the first {limit} rows alone", rows[:limit]


def _fewer_columns(exhibit: Exhibit) -> _Changed:
    data = exhibit.asked.data
    columns = np.arange(data.n_features)
    yield "without the first column", columns > 0
    yield "without the last column", columns < columns[-1]
    for limit in _LIMITS:
        if limit < data.n_features:
            yield f"with only the first {limit} of the columns", columns < limit


def _other_labels(y: Array) -> _Changed:
    counts = np.bincount(y)
    first_rows = np.unique(y, return_index=True)[1]
    classes = np.arange(len(counts))
    sort_keys = {
        "in reverse order": -classes,
        "in order of first appearance": first_rows,
        "from the largest to the smallest": -counts,
        "from the smallest to the largest": counts,
        "with the last one first": np.roll(classes, -1),
        "with the first one last": np.roll(classes, 1),
    }
    for name, keys in sort_keys.items():
        codes = np.argsort(np.argsort(keys, kind="stable"))
        yield f"for the classes numbered {name}", codes[y]
    yield "for labels that are sorted without their rows, as if the rows came class by class", np.sort(y)
    yield "with each label one row too late", np.roll(y, 1)
    yield "with each label one row too early", np.roll(y, -1)


def _other_values(X: Array) -> _Changed:
    yield "for X cut to whole numbers, as by an integer array", np.trunc(X)
    for decimals in _DECIMALS:
        yield f"for X rounded to {decimals} decimals", X.round(decimals)
    yield "for X in single precision", X.astype(np.float32).astype(float)
    yield "for X with its signs lost", np.abs(X)
    yield "for X with its negative values set to 0", np.maximum(X, 0)
    yield "for X written out by columns and read back by rows", X.T.reshape(X.shape)
    yield "for X written out by rows and read back by columns", X.reshape(X.shape[::-1]).T

    yield "for columns that are centred on their medians", X - np.median(X, axis=0)
    centred_rows = X - X.mean(axis=1, keepdims=True)
    yield "for X with its rows centred, and not its columns", centred_rows
    yield "for X with its rows standardised", centred_rows / X.std(axis=1, keepdims=True)
    yield "for X with each row scaled to length 1", X / norm(X, axis=1, keepdims=True)
    reach = 3 * X.std(axis=0)
    centre = X.mean(axis=0)
    yield "for X clipped at three standard deviations", X.clip(centre - reach, centre + reach)


def _other_class_statistics(X: Array, y: Array) -> _Changed:
    """Data that have the class means and the pooled covariance which the solver computes."""
    counts = np.bincount(y)
    n = len(y)
    n_classes = len(counts)
    classes = np.arange(n_classes)
    centres = _by_class(np.mean, X, y)
    within = X - centres
    yield "with the class medians in place of the class means", within + _by_class(np.median, X, y)
    yield "with the class sums in place of the class means", within + centres * counts[y, None]
    means = centres[np.unique(y, return_index=True)[1]]
    against_overall = np.vstack([X.mean(axis=0), means[1:]])
    yield "with each class compared with the overall mean, not with the first", within + against_overall[y]
    against_previous = np.diff(means, axis=0, prepend=means[:1])
    yield "with each class compared with the one before, and not with the first", within + against_previous[y]

    # A class's covariance has a weight in the pooled one, which is the square of a factor on its residuals.
    weightings = {
        "the classes' covariances averaged equally": np.full(n_classes, 1 / n_classes),
        "the classes' covariances added": np.ones(n_classes),
        "the classes' covariances weighted by their sizes": counts / n,
        "the first class's covariance alone": classes == 0,
        "the last class's covariance alone": classes == classes[-1],
    }
    for name, weights in weightings.items():
        for ddof in (0, 1):
            for pooled_divisor in (n - n_classes, n):  # Formulations differ in this.
                factors = np.sqrt(pooled_divisor * weights / np.maximum(counts - ddof, 1))
                text = f"with {name} (ddof {ddof}), in place of the pooled covariance"
                yield text, centres + factors[y, None] * within

    if X.shape[1] <= n - n_classes:  # There is then room for residuals that are orthogonal.
        uncorrelated = qr(within)[0] * norm(within, axis=0)
        yield "with only the diagonal of the within-class covariance", centres + uncorrelated


def _column_scales(X: Array, y: Array) -> _Changed:
    within = X - _by_class(np.mean, X, y)
    yield "their standard deviation (ddof 0)", X.std(axis=0)
    yield "their standard deviation (ddof 1)", X.std(axis=0, ddof=1)
    yield "their within-class standard deviation", norm(within, axis=0) / np.sqrt(len(y) - y.max() - 1)
    yield "their within-class standard deviation (divisor n)", within.std(axis=0)
    yield "their variance (ddof 0)", X.var(axis=0)
    yield "their variance (ddof 1)", X.var(axis=0, ddof=1)
    yield "the inverse of their standard deviation", 1 / X.std(axis=0)
    yield "their range", np.ptp(X, axis=0)
    yield "their largest size", np.abs(X).max(axis=0)
    yield "their length before centring", norm(X, axis=0)
    yield "their root mean square", norm(X, axis=0) / np.sqrt(len(y))


def _by_class(statistic: Callable[..., Array], X: Array, y: Array) -> Array:
    """For each row, the statistic of each column over that row's class."""
    return np.array([statistic(X[y == k], axis=0) for k in range(y.max() + 1)])[y]
