"""The data set in a file of named arrays: a matrix, and beside it the labels and names."""

from dataclasses import replace

import numpy as np

from sparseda.core.data import Array, is_sparse, matrix, scan
from sparseda.core.errors import InputError
from sparseda.io.dataset import Dataset, Request, Stored
from sparseda.io.files import NOT_GENES, Parts, pick
from sparseda.io.grid import Grid, from_rows, matching
from sparseda.io.header import LABELS
from sparseda.io.labels import as_labels, attach
from sparseda.io.layout import NOT_FEATURES, features_in_rows
from sparseda.io.names import find, key, listing, texts

_FEATURE_NAMES = ("feature_names", "geneid", "genenames")  # the later names are pamr's
_SAMPLE_NAMES = ("sample_names", "samplelabels")


def from_arrays(path: str, stored: Stored, parts: Parts, want: Request) -> Dataset:
    """The matrix `stored` with a row per sample, and the names that `parts` has for it."""
    X, rows, columns = stored.values, texts(stored.rows), texts(stored.columns)
    if X.ndim != 2:
        raise InputError(f"{path} holds no matrix of data, only an array of shape {X.shape}")
    y, unsure = _vector(parts, *([want.label] if want.label else LABELS)), stored.from_r and not want.rows
    if unsure and y is not None and X.shape.count(len(y)) == 1:
        transposed = len(y) == X.shape[1]
    else:
        pamr = unsure and _vector(parts, *_FEATURE_NAMES[1:]) is not None
        transposed = pamr or features_in_rows(path, rows, columns, replace(want, label=None))
    if transposed:
        X, rows, columns = X.T, columns, rows
    features = columns or texts(_vector(parts, *_FEATURE_NAMES))
    samples = rows or texts(_vector(parts, *_SAMPLE_NAMES))
    for names, length, what in ((features, X.shape[1], "features"), (samples, X.shape[0], "samples")):
        if names and len(names) != length:
            raise InputError(f"{path} has {length:,} {what} but {len(names):,} names for them")
    data = Dataset(X, None, np.array(features) if features else None, np.array(samples) if samples else None)
    if (others := _vector(parts, NOT_GENES)) is not None:
        kept = want.known_features | want.words
        data = data.less(
            [j for j in np.flatnonzero(others).tolist() if key(features[j]) not in kept], listed=True
        )
    data = without_features(path, data, want)
    try:
        scan(X := matrix(data.X), data.feature_names)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if is_sparse(X):
        return replace(data, X=X)
    return replace(data, X=np.require(data.X if data.X.dtype == X.dtype else X, requirements=["C", "W"]))


def without_features(path: str, data: Dataset, want: Request) -> Dataset:
    """The data less the features in `want.drop`, and less what is never a feature."""
    names, kept = texts(data.feature_names), want.known_features | want.words
    if unknown := [name for name in want.drop if not find(name, names)]:
        raise InputError(f"{path} has no feature called {listing(unknown)}")
    never = [name for name in np.compress(matching(NOT_FEATURES, names), names) if key(name) not in kept]
    return data.without(want.drop).without(never, listed=True)


def beside(path: str, data: Dataset, parts: Parts, name: str) -> Array | None:
    """The array with this name, which has a value for each sample."""
    if not isinstance(part := pick(parts, name), Stored):
        raise InputError(f"{path} has no array {name!r}; it has {listing(parts)}")
    if part.rows is not None and data.sample_names is not None:
        return attach(data, path, as_grid(f"{path}:{name}", part), None, None).y
    values = part.values[:, 0] if part.values.shape[1:] == (1,) else part.values
    if values.shape != data.X.shape[:1]:
        raise InputError(f"{path} has {data.X.shape[0]:,} samples, but {name} has shape {values.shape}")
    if values.dtype.kind in "biuU":  # NumPy's text is as a program meant it
        return values
    return as_labels(texts(values), lambda i: f"{path}:{name}, entry {i} counting from 0")


def as_grid(name: str, part: Grid | Stored) -> Grid:
    """A vector or a small matrix as a table, with its names."""
    if isinstance(part, Grid):
        return part
    rows = part.values.reshape(len(part.values), -1).tolist()
    header = texts(part.columns) or ["label"] * (part.values.ndim == 1)
    if part.rows is not None:
        header, rows = ["sample", *header], [[at, *row] for at, row in zip(part.rows, rows, strict=True)]
    return from_rows(name, [header, *rows])


def _vector(parts: Parts, *names: str) -> Array | None:
    found = (pick(parts, name) for name in names)
    return next((part.values.ravel() for part in found if isinstance(part, Stored)), None)
