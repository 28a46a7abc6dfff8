"""Checked data: any matrix and labels in, and a float matrix and class codes out.

SciPy, pandas and NumPy's masked arrays are slow to import. A caller who passes one of their objects has
imported them already, so this module looks in `sys.modules` and imports none of them for itself.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from sparseda.core.errors import InputError
from sparseda.core.formulations import FORMULATIONS, Formulation, formulation
from sparseda.core.memory import require_memory
from sparseda.core.options import Array as Array

# SciPy's `csc_array`, with sorted rows and no duplicates. SciPy publishes no types for it.
SparseArray = Any

# A data frame's `columns`, or None.
ColumnNames = Any

# The most memory that a sparse matrix may take where it has to be made dense.
MAX_DENSE_BYTES = 4 * 2**30

# Below this, sums of squares and their products stay finite.
MAX_MAGNITUDE = 1e100

# Where a method divides by a within-class variance, that is at least this share of the total variance.
LEAST_VARIANCE = 1e-6

# A value must pass a hard threshold by this factor, so that rounding decides no tie.
MARGIN = 1 + 1e-12

# A float32 holds every whole number up to this exactly.
_FLOAT32_WHOLE_NUMBERS = 2**24

# X is scanned in blocks of about this many values, so that no temporary array is as large as X.
_BLOCK_VALUES = 2**20
# A narrower block would waste most of each read from a row.
_LEAST_BLOCK_WIDTH = 64


@dataclass(frozen=True, eq=False)
class Data:
    """A labelled data set. `X` is as `matrix` gives it, and `y` has each row's place in the sorted `classes`.

    `counts` are the classes' sizes. `weights` say how many times each row counts: they are finite float64,
    0 or more, and not always whole.
    """

    X: Array
    y: Array
    classes: Array
    counts: Array
    column_names: ColumnNames = None
    weights: Array | None = None

    @cached_property
    def float32_copy(self) -> Array:
        """A dense X in float32. It is made once, for all the folds that screen features with it."""
        return self.X.astype(np.float32)

    def weight(self, rows: Array | slice = slice(None)) -> Array:
        """The weights of some rows or all, which are 1 if none were given."""
        return np.ones(len(self.y[rows])) if self.weights is None else self.weights[rows]

    def used(self, rows: Array | None = None) -> Array:
        """Those of some rows or all that have any weight."""
        if rows is None:
            rows = np.arange(len(self.y))
        return rows if self.weights is None else rows[self.weights[rows] > 0]


def checked(X: object, y: object, name: str | Formulation) -> Data:
    """Dense float64 data that the formulation `name` can take, or an `InputError` that says why not."""
    data = unscanned(X, y, name)
    values = dense(data.X)
    scan(values, data.column_names)
    if all((block == block[0]).all() for _, block in _column_blocks(values)):
        refuse_constant()
    return Data(values.astype(np.float64, copy=False), data.y, data.classes, data.counts, data.column_names)


def unscanned(X: object, y: object, name: str | Formulation) -> Data:
    """As `checked`, for a caller that makes its own pass over X: no value is read, and X keeps its form."""
    values = matrix(X)
    classes, codes, counts = labels(y)
    check_row_counts(values.shape[0], len(codes))
    check_classes(classes, counts, name)
    return Data(values, codes, classes, counts, _column_names(X))


def check_row_counts(n_rows: int, n_labels: int) -> None:
    """Refuse an X and a y that have different numbers of rows."""
    if n_rows != n_labels:
        raise InputError(f"X has {n_rows} rows but y has {n_labels} labels")


def check_classes(classes: Array, counts: Array, name: str | Formulation) -> None:
    """Refuse class counts that the formulation `name` cannot take."""
    n_rows = int(counts.sum())
    n_classes = len(classes)
    if n_classes == 1:
        raise InputError(f"y has only one class, {classes.tolist()[0]!r}; at least two are needed")
    if n_classes > 2 and formulation(name).two_class:
        asked = formulation(name).name.upper()
        others = ", ".join(each.name.upper() for each in FORMULATIONS.values() if not each.two_class)
        raise InputError(f"{asked} is for two classes, but y has {n_classes}; use one of {others}")
    if n_rows <= n_classes:
        raise InputError(
            f"{n_rows} rows in {n_classes} classes leave no within-class variance; "
            "more rows than classes are needed"
        )


def is_sparse(X: object) -> bool:
    """Whether X is one of SciPy's sparse arrays or matrices."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(X)


def stored(X: Array | SparseArray) -> Array:
    """The values that X holds, which for a sparse one are not its zeros."""
    return np.asarray(X.data) if is_sparse(X) else X


def has_nan(X: Array | SparseArray) -> bool:
    """Whether a value is missing. The minimum is NaN if any value is, and needs no array as large as X."""
    return bool(np.isnan(stored(X).min(initial=0)))


def count_nan(X: Array | SparseArray) -> int:
    """How many values are missing."""
    return int(np.count_nonzero(np.isnan(stored(X)))) if has_nan(X) else 0


def dense(X: SparseArray) -> Array:
    """A sparse X as an array, for work that needs one. Any other X is returned as it is."""
    if not is_sparse(X):
        return X
    n_rows, n_columns = X.shape
    n_bytes = np.dtype(np.float64).itemsize * n_rows * n_columns
    if n_bytes > MAX_DENSE_BYTES:
        raise InputError(
            f"this sparse {n_rows:,} × {n_columns:,} matrix would need {n_bytes / 2**30:,.1f} GiB "
            f"once dense, and the limit is {MAX_DENSE_BYTES / 2**30:g} GiB; select features first"
        )
    require_memory(n_bytes, f"making this sparse {n_rows:,} × {n_columns:,} matrix dense")
    return X.toarray()


def matrix(X: Any) -> Array:
    """Anything as a read-only float32 or float64 array, or `SparseArray`, copied only if it is not one."""
    values = X if is_sparse(X) else _as_array(X)
    if values.ndim != 2 or 0 in values.shape:
        raise InputError(f"X must be a non-empty matrix with a row per sample, but has shape {values.shape}")
    if values.dtype.kind in "cmMV":  # These are complex numbers, durations, dates and records.
        raise InputError(f"X must hold real numbers, not {values.dtype}")
    if is_sparse(values):
        return _sparse_by_columns(values)
    if values.dtype == object and hasattr(X, "isna"):  # pandas' NA cannot be converted to a float.
        values = np.where(X.isna(), np.nan, values)
    if values.dtype not in (np.float32, np.float64):
        values = _as_floats(values, _column_names(X))
    return _read_only(values)


def _as_array(X: Any) -> Array:
    """A masked value becomes NaN."""
    try:
        if "numpy.ma" in sys.modules and np.ma.is_masked(X):
            return np.where(X.mask, np.nan, X.data)
        return np.asarray(X)
    except ValueError as error:
        raise InputError(f"X is not a matrix: its rows differ in length ({error})") from None


def _as_floats(values: Array, column_names: ColumnNames) -> Array:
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


def _sparse_by_columns(X: SparseArray) -> SparseArray:
    from scipy.sparse import csc_array

    columns = X.tocsc()
    if not columns.has_canonical_format:
        if columns is X:  # The caller's matrix must not change.
            columns = columns.copy()
        columns.sum_duplicates()
    values = columns.data
    if values.dtype not in (np.float32, np.float64):
        fits_float32 = values.dtype.kind != "f" and _all_within(values, _FLOAT32_WHOLE_NUMBERS)
        values = values.astype(np.float32 if fits_float32 else np.float64)
    parts = (_read_only(values), _read_only(columns.indices), _read_only(columns.indptr))
    result = csc_array(parts, shape=X.shape)
    result.has_canonical_format = True
    return result


def _read_only(values: Array) -> Array:
    view = values.view()
    view.flags.writeable = False
    return view


def _column_names(X: object) -> ColumnNames:
    return getattr(X, "columns", None)


def scan(X: Array, column_names: ColumnNames = None) -> None:
    """Refuse NaN, infinity and values too large to square, naming the first."""
    blocks = _first_unusable_column(X) if is_sparse(X) else _column_blocks(X)
    for first_column, block in blocks:
        if _all_within(block, MAX_MAGNITUDE):
            continue
        i, j = np.argwhere(_is_unusable(block))[0]
        value = block[i, j]
        where = _place(i, first_column + j, column_names)
        if np.isfinite(value):
            raise InputError(f"X has {value:g} at {where}; the limit is ±{MAX_MAGNITUDE:g}")
        raise InputError(f"X has {'NaN' if np.isnan(value) else 'infinity'} at {where}")


def _column_blocks(X: Array) -> Iterator[tuple[int, Array]]:
    """X in blocks of whole columns, each with the index of its first."""
    width = max(_LEAST_BLOCK_WIDTH, _BLOCK_VALUES // len(X))
    for start in range(0, X.shape[1], width):
        yield start, X[:, start : start + width]


def _first_unusable_column(X: SparseArray) -> Iterator[tuple[int, Array]]:
    """That column's index and its values as a dense block, if there is such a column."""
    if not _all_within(X.data, MAX_MAGNITUDE):
        position = _is_unusable(X.data).argmax()
        j = int(np.searchsorted(X.indptr, position, side="right")) - 1
        yield j, X[:, [j]].toarray()


def _all_within(values: Array, limit: float) -> bool:
    """Whether every value is within ±limit, which NaN is not."""
    return float(values.min(initial=0)) >= -limit and float(values.max(initial=0)) <= limit


def _is_unusable(values: Array) -> Array:
    return ~(np.abs(values, dtype=np.float64) <= MAX_MAGNITUDE)  # NaN fails every comparison.


def _place(i: int, j: int, column_names: ColumnNames) -> str:
    name = "" if column_names is None else f" ({str(column_names[j])!r})"
    return f"row {i}, column {j}{name}, counting from 0"


def refuse_constant() -> NoReturn:
    """Raise the error for data with nothing to learn from."""
    raise InputError("all columns of X are constant, so nothing tells the classes apart")


def labels(y: object) -> tuple[Array, Array, Array]:
    """The sorted classes, each row's position among them, and the class sizes."""
    if y is None:
        raise InputError("y is None, but a class label is needed for each row")
    values = np.asarray(y)
    if values.dtype.kind in "US" and not isinstance(y, np.ndarray):
        values = np.asarray(y, dtype=object)  # NumPy would turn a NaN among strings into "nan".
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise InputError(f"y must hold one label per row, but has shape {values.shape}")
    if values.dtype.kind not in "biu":  # Booleans and integers cannot be missing.
        for i, label in enumerate(values.tolist()):
            if _is_missing(label):
                raise InputError(f"y has a missing label at row {i} (counting from 0)")
    try:
        return np.unique(values, return_inverse=True, return_counts=True)
    except TypeError:
        kinds = " and ".join(sorted({type(label).__name__ for label in values}))
        raise InputError(f"y mixes labels of types {kinds}, which have no order") from None


def _is_missing(label: object) -> bool:
    if label is None:
        return True
    if isinstance(label, str):
        return not label.strip()
    # NaN and NaT differ from themselves, and pandas' NA answers a comparison with NA.
    equals_itself = label == label
    if not isinstance(equals_itself, bool | np.bool_) or not equals_itself:
        return True
    return label in (np.inf, -np.inf)
