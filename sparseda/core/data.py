"""Checked data: any matrix and labels in, a float matrix and class codes out."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from sparseda.core.errors import InputError
from sparseda.core.formulations import FORMULATIONS, Formulation, formulation
from sparseda.core.options import Array as Array

MAX_DENSE_BYTES = 4 * 2**30  # the most that a sparse matrix may need once dense
MAX_MAGNITUDE = 1e100  # sums of squares, and their products, stay finite below this


@dataclass(frozen=True, eq=False)
class Data:
    """A labelled data set. `X` is read-only, and `y` holds each row's position in the sorted `classes`."""

    X: Array
    y: Array
    classes: Array
    counts: Array
    column_names: Any = None


def checked(X: Any, y: Any, name: str | Formulation) -> Data:
    """Float64 data that the formulation `name` can take, or an `InputError` that says why not."""
    data = unscanned(X, y, name)
    scan(data.X, data.column_names)
    if not any((block != block[0]).any() for _, block in _blocks(data.X)):
        refuse_constant()
    return Data(data.X.astype(np.float64, copy=False), data.y, data.classes, data.counts, data.column_names)


def unscanned(X: Any, y: Any, name: str | Formulation) -> Data:
    """As `checked`, for a caller that makes its own pass over X: no value is read, and float32 stays."""
    values = matrix(X)
    classes, codes, counts = labels(y)
    if len(codes) != len(values):
        raise InputError(f"X has {len(values)} rows but y has {len(codes)} labels")
    check_classes(classes, counts, name)
    return Data(values, codes, classes, counts, getattr(X, "columns", None))


def check_classes(classes: Array, counts: Array, name: str | Formulation) -> None:
    """Refuse class counts that the formulation `name` cannot take."""
    n, k = int(counts.sum()), len(classes)
    if k == 1:
        raise InputError(f"y has only one class, {classes.tolist()[0]!r}; at least two are needed")
    if k > 2 and (asked := formulation(name)).two_class:
        others = ", ".join(row.name.upper() for row in FORMULATIONS.values() if not row.two_class)
        raise InputError(f"{asked.name.upper()} is for two classes, but y has {k}; use one of {others}")
    if n <= k:
        raise InputError(
            f"{n} rows in {k} classes leave no within-class variance; more rows than classes are needed"
        )


def matrix(X: Any) -> Array:
    """X as a read-only float32 or float64 matrix, copied only if it is neither."""
    sparse = sys.modules.get("scipy.sparse")  # X cannot be sparse unless its owner imported that
    if sparse is not None and sparse.issparse(X):
        if (size := 8 * X.shape[0] * X.shape[-1]) > MAX_DENSE_BYTES:
            raise InputError(
                f"this sparse {X.shape[0]:,} × {X.shape[-1]:,} matrix would need {size / 2**30:,.1f} GiB "
                f"once dense, and the limit is {MAX_DENSE_BYTES / 2**30:g} GiB; select features first"
            )
        X = X.toarray()
    try:
        masked = "numpy.ma" in sys.modules and np.ma.is_masked(X)
        values = np.where(X.mask, np.nan, X.data) if masked else np.asarray(X)
    except ValueError as error:
        raise InputError(f"X is not a matrix: its rows differ in length ({error})") from None
    if values.ndim != 2 or values.size == 0:
        raise InputError(f"X must be a non-empty matrix with a row per sample, but has shape {values.shape}")
    if values.dtype.kind in "cmMV":
        raise InputError(f"X must hold real numbers, not {values.dtype}")
    if values.dtype not in (np.float32, np.float64):
        values = _floats(values, getattr(X, "columns", None))
    values = values.view()
    values.flags.writeable = False
    return values


def scan(X: Array, column_names: Any = None) -> None:
    """Refuse NaN, infinity and values too large to square, naming the first."""
    for start, block in _blocks(X):
        if not (float(block.min()) >= -MAX_MAGNITUDE and float(block.max()) <= MAX_MAGNITUDE):
            i, j = np.argwhere(~(np.abs(block, dtype=np.float64) <= MAX_MAGNITUDE))[0]
            value = block[i, j]
            what = "NaN" if np.isnan(value) else "infinity" if np.isinf(value) else f"{value:g}"
            limit = f"; the limit is ±{MAX_MAGNITUDE:g}" if np.isfinite(value) else ""
            raise InputError(f"X has {what} at {_place(i, start + j, column_names)}{limit}")


def refuse_constant() -> NoReturn:
    """The error for data with nothing to learn from."""
    raise InputError("all columns of X are constant, so nothing tells the classes apart")


def labels(y: Any) -> tuple[Array, Array, Array]:
    """The sorted classes, each row's position among them, and the class sizes."""
    if y is None:
        raise InputError("y is None, but a class label is needed for each row")
    values = np.asarray(y)
    if values.dtype.kind in "US" and not isinstance(y, np.ndarray):
        values = np.asarray(y, dtype=object)  # NumPy would turn a NaN among strings into "nan"
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise InputError(f"y must hold one label per row, but has shape {values.shape}")
    if values.dtype.kind not in "biu":
        for i, label in enumerate(values.tolist()):
            if _missing(label):
                raise InputError(f"y has a missing label at row {i} (counting from 0)")
    try:
        return np.unique(values, return_inverse=True, return_counts=True)
    except TypeError:
        kinds = " and ".join(sorted({type(label).__name__ for label in values}))
        raise InputError(f"y mixes labels of types {kinds}, which have no order") from None


def _missing(label: Any) -> bool:
    if isinstance(label, str):
        return not label.strip()
    # NaN and NaT differ from themselves, and pandas' NA answers a comparison with itself.
    same = label == label
    return label is None or not isinstance(same, bool | np.bool_) or not same or label in (np.inf, -np.inf)


def _floats(values: Array, column_names: Any) -> Array:
    try:
        return values.astype(np.float64)
    except (TypeError, ValueError):
        for (i, j), cell in np.ndenumerate(values):
            try:
                float(cell)
            except (TypeError, ValueError):
                where = _place(i, j, column_names)
                raise InputError(f"X has {str(cell)!r} at {where}, which is not a number") from None
        raise


def _blocks(X: Array) -> Iterator[tuple[int, Array]]:
    width = max(64, 2**20 // len(X))
    return ((start, X[:, start : start + width]) for start in range(0, X.shape[1], width))


def _place(i: int, j: int, column_names: Any) -> str:
    name = "" if column_names is None else f" ({str(column_names[j])!r})"
    return f"row {i}, column {j}{name}, counting from 0"
