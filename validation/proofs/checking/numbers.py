"""Exact rationals, and balls: intervals that FLINT guarantees to hold the true value.

Arrays of either have NumPy's object dtype. A rational stays exact until it meets a ball. A comparison of
balls is true only if it holds at all their points, so `a < b` and `a >= b` can both be false.
"""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from flint import arb, arb_mat, ctx, fmpq, fmpq_mat

from sparseda.core.data import Array

Number = fmpq | arb

PRECISION = 256  # bits in a ball, which leaves float64's 53 even after a condition number of 1e40
ZERO = fmpq(0)
ONE = fmpq(1)

_precision_lock = threading.RLock()


@contextmanager
def high_precision() -> Iterator[None]:
    """Give balls `PRECISION` bits. python-flint has one precision for the process, so threads take turns."""
    with _precision_lock, ctx.workprec(PRECISION):
        yield


class NotProvedError(Exception):
    """A proof cannot be completed. The message is the reason."""


def require(holds: object, reason: str) -> None:
    """End the proof, for this reason, unless a condition holds."""
    if not holds:
        raise NotProvedError(reason)


def rational(value: float) -> fmpq:
    """The rational number that a finite float is."""
    return fmpq(*float(value).as_integer_ratio())


rationals = np.vectorize(rational, otypes=[object])
balls = np.vectorize(arb, otypes=[object])


def zeros(*shape: int) -> Array:
    """An array of rational zeros."""
    return np.full(shape, ZERO, dtype=object)


def appended(vector: Array, last: Number) -> Array:
    """A vector with one more number at its end."""
    return np.array([*vector.flat, last], dtype=object)


def square_root(value: fmpq) -> Number:
    """A rational if the root is one, so that it can be found equal to another. Otherwise a ball."""
    if value.p.is_square() and value.q.is_square():
        return value.sqrt()
    return arb(value).sqrt()


def sign(value: Number) -> int:
    """The sign, which a ball around 0 does not have."""
    if value > 0:
        return 1
    if value < 0:
        return -1
    require(value == 0, "two irrational numbers agree to all the digits computed, and may be equal")
    return 0


signs = np.vectorize(sign, otypes=[int])


def as_matrix(values: Array) -> fmpq_mat | arb_mat:
    """A two-dimensional array as FLINT's matrix of rationals, or of balls if it holds any."""
    n_rows, n_columns = values.shape
    entries = values.ravel().tolist()
    has_balls = arb in set(map(type, entries))
    return (arb_mat if has_balls else fmpq_mat)(n_rows, n_columns, entries)


def as_array(matrix: fmpq_mat | arb_mat) -> Array:
    """One of FLINT's matrices as an array."""
    entries = matrix.entries()
    return np.fromiter(entries, dtype=object, count=len(entries)).reshape(matrix.nrows(), matrix.ncols())


def product(left: Array, right: Array) -> Array:
    """`left @ right`, for a matrix and a matrix or a vector. FLINT is far quicker at it than NumPy's loop."""
    if right.ndim == 1:
        return product(left, right[:, None])[:, 0]
    return as_array(as_matrix(left) * as_matrix(right))


def solve(matrix: Array, right_sides: Array) -> Array:
    """matrix⁻¹·right_sides. Success proves that the matrix is regular, at every point of its balls.

    It raises `ZeroDivisionError` otherwise.
    """
    left = as_matrix(matrix)
    right = as_matrix(right_sides)
    if isinstance(left, fmpq_mat) and isinstance(right, fmpq_mat):
        return as_array(left.solve(right))
    return as_array(arb_mat(left).solve(arb_mat(right)))


def null_space(matrix: Array) -> Array:
    """A basis of the vectors that a rational matrix sends to 0, in columns, each with the fewest entries."""
    n_rows, n_columns = matrix.shape
    exact = fmpq_mat(n_rows, n_columns, matrix.ravel().tolist())
    if exact.numer_denom()[0].rank() == n_columns:  # The rank takes far less time than the echelon form.
        return zeros(n_columns, 0)
    echelon, rank = exact.rref()
    rows = as_array(echelon)[:rank]
    pivots = (rows != 0).argmax(axis=1)
    free = np.setdiff1d(np.arange(n_columns), pivots)
    basis = zeros(n_columns, len(free))
    basis[free, np.arange(len(free))] = ONE
    basis[pivots] = -rows[:, free]
    return basis


def ends(value: Number) -> tuple[fmpq, fmpq]:
    """The least and the greatest point of a ball, or a rational twice."""
    if isinstance(value, fmpq):
        return value, value
    require(value.is_finite(), "the precision ran out")
    return value.lower().fmpq(), value.upper().fmpq()


def nearest_float(value: fmpq) -> float:
    """The nearest float64. Python rounds the quotient of two integers correctly."""
    try:
        return int(value.p) / int(value.q)
    except OverflowError:
        raise NotProvedError("a number is beyond the range of float64") from None


def float_below(value: fmpq) -> float:
    """The greatest float64 that is not above the value."""
    nearest = nearest_float(value)
    return nearest if rational(nearest) <= value else math.nextafter(nearest, -math.inf)


def float_above(value: fmpq) -> float:
    """The least float64 that is not below the value."""
    return 0.0 - float_below(-value)  # Plain negation would turn 0 into −0.
