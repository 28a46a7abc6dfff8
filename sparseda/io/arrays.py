"""The data set in a file of named arrays: a matrix, and beside it the labels and names."""

from dataclasses import replace
from typing import Any

import numpy as np

from sparseda.core.data import Array, matrix, scan
from sparseda.core.errors import InputError
from sparseda.io.dataset import Dataset, Request, Stored
from sparseda.io.files import Parts, pick
from sparseda.io.grid import Grid, from_rows, texts
from sparseda.io.header import LABEL_HEADERS
from sparseda.io.labels import as_labels, attach
from sparseda.io.layout import features_in_rows
from sparseda.io.names import find, listing

_FEATURE_NAMES = ("feature_names", "geneid", "genenames")  # the later names are pamr's
_SAMPLE_NAMES = ("sample_names", "samplelabels")


def from_arrays(path: str, stored: Stored, parts: Parts, want: Request) -> Dataset:
    """The matrix `stored` with a row per sample, and the names that `parts` has for it."""
    X = stored.values
    if X.ndim != 2:
        raise InputError(f"{path} holds no matrix of data, only an array of shape {X.shape}")
    rows, columns = texts(stored.rows), texts(stored.columns)
    features, samples = (texts(_vector(parts, *names)) for names in (_FEATURE_NAMES, _SAMPLE_NAMES))
    y = _vector(parts, *([want.label] if want.label else LABEL_HEADERS))
    if stored.from_r and not want.rows and y is not None and X.shape.count(len(y)) == 1:
        transposed = len(y) == X.shape[1]
    elif stored.from_r and not want.rows and _vector(parts, *_FEATURE_NAMES[1:]) is not None:
        transposed = True
    else:
        transposed = features_in_rows(path, rows, columns, replace(want, label=None))
    if transposed:
        X, rows, columns = X.T, columns, rows
    features, samples = columns or features, rows or samples
    for names, length, what in ((features, X.shape[1], "features"), (samples, len(X), "samples")):
        if names and len(names) != length:
            raise InputError(f"{path} has {length:,} {what} but {len(names):,} names for them")
    data = Dataset(X, None, np.array(features) if features else None, np.array(samples) if samples else None)
    data = without_features(path, data, want)
    try:
        scan(X := matrix(data.X), data.feature_names)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return replace(data, X=np.require(data.X if data.X.dtype == X.dtype else X, requirements=["C", "W"]))


def without_features(path: str, data: Dataset, want: Request) -> Dataset:
    """The data less the features in `want.drop`."""
    if unknown := [name for name in want.drop if not find(name, texts(data.feature_names))]:
        raise InputError(f"{path} has no feature called {listing(unknown)}")
    return data.without(want.drop)


def with_vectors(path: str, data: Dataset, parts: Parts, label: str | None, groups: str | None) -> Dataset:
    """The data with the labels, groups and test set that are stored beside them."""
    found: dict[str, Any] = {}
    for field, name in (("y", label), ("groups", groups), ("is_test", "is_test")):
        if not name:
            continue
        if not isinstance(part := pick(parts, name), Stored):
            if field == "is_test":
                continue
            raise InputError(f"{path} has no array {name!r}; it has {listing(parts)}")
        values = part.values[:, 0] if part.values.shape[1:] == (1,) else part.values
        if part.rows is not None and data.sample_names is not None:
            values = attach(data, path, as_grid(f"{path}:{name}", part), None, None).y  # type: ignore[assignment]
        elif values.shape != (len(data.X),):
            raise InputError(f"{path} has {len(data.X):,} samples, but {name} has shape {values.shape}")
        elif values.dtype.kind not in "biuU":  # NumPy's text is as a program meant it
            values = as_labels(texts(values), f"{path}:{name}, entry {{}} counting from 0".format)
        found[field] = values
    return replace(data, **found)


def usual_label(parts: Parts) -> str | None:
    """The name of the array that holds the labels by convention."""
    return next(
        (name for name in sorted(LABEL_HEADERS, reverse=True) if _vector(parts, name) is not None), None
    )


def as_grid(name: str, part: Grid | Stored) -> Grid:
    """A vector or a small matrix as a table, with its names."""
    if isinstance(part, Grid):
        return part
    rows = part.values.reshape(len(part.values), -1).tolist()
    header = texts(part.columns) or ["label"] * (part.values.ndim == 1)
    if part.rows is not None:
        header, rows = ["sample", *header], [[key, *row] for key, row in zip(part.rows, rows, strict=True)]
    return from_rows(name, [header, *rows])


def _vector(parts: Parts, *names: str) -> Array | None:
    found = (pick(parts, name) for name in names)
    return next((part.values.ravel() for part in found if isinstance(part, Stored)), None)
