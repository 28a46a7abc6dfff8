"""The checks that come before every statement, so that the statement holds only mathematics."""

from typing import Any

from sparseda.core import data
from sparseda.core.data import Array
from sparseda.core.errors import InputError
from sparseda.core.formulations import Formulation, formulation
from sparseda.core.labelled import by_position
from sparseda.core.memory import require_memory
from sparseda.core.types import Labels, Matrix
from sparseda.reference._support.penalty import Penalty
from sparseda.reference._support.sample import Sample, statistics

# What cvxpy and Clarabel take at their peak, as measured. Each cell of a centroid method is a variable.
BYTES_PER_CELL = 400
BYTES_PER_CENTROID_CELL = 6_000

# These keep that to a few gigabytes.
MAX_CLASSES = 100
MAX_CELLS = 10_000_000  # rows × columns × (classes − 1), for a direction method
MAX_CENTROID_CELLS = 1_000_000  # classes × columns, for a centroid method


def checked_input(name: str, X: Matrix, y: Labels, **options: object) -> tuple[Sample, dict[str, Any]]:
    """The data's statistics, and these options as the formulation `name` checks and converts them."""
    row = formulation(name)
    classes = data.labels(y)[0]
    column_names = getattr(X, "columns", None)
    ordered = by_position(row, options, column_names, classes)
    sample = statistics(*checked_data(X, y, row))
    converted = row.checked(ordered, sample.K, sample.p)
    return sample, {option: converted[option] for option in options}


def penalised_input(
    name: str, X: Matrix, y: Labels, **options: object
) -> tuple[Sample, Penalty, dict[str, Any]]:
    """As `checked_input`, with the options `weights` and `ridge` as a penalty, and then the other options."""
    sample, converted = checked_input(name, X, y, **options)
    penalty = Penalty(converted.pop("weights"), converted.pop("ridge"))
    return sample, penalty, converted


def checked_data(X: Matrix, y: Labels, row: Formulation) -> tuple[Array, Array]:
    """X as float64, and y as the codes 0, …, K − 1. Data too large for cvxpy are refused unread."""
    unread = data.unscanned(X, y, row)
    n, p = unread.X.shape
    K = len(unread.classes)
    if K > MAX_CLASSES:
        raise InputError(f"y has {K:,} classes, and the limit in cvxpy is {MAX_CLASSES}; use sparseda.fast")

    is_centroid = row.family == "centroid"
    cells = K * p if is_centroid else n * p * (K - 1)
    limit = MAX_CENTROID_CELLS if is_centroid else MAX_CELLS
    if cells > limit:
        raise InputError(
            f"{n:,} rows and {p:,} columns in {K} classes give {row.name.upper()} {cells:,} cells, and the "
            f"limit in cvxpy is {limit:,}; use sparseda.fast, whose answers can be certified at any size"
        )
    n_bytes = cells * (BYTES_PER_CENTROID_CELL if is_centroid else BYTES_PER_CELL)
    require_memory(n_bytes, f"{row.name.upper()} in cvxpy, on {n:,} rows and {p:,} columns,")
    read = data.checked(X, y, row)
    return read.X, read.y
