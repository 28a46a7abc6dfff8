"""W for a sparse X: the part of an array's interface that certificates use, with no dense copy."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sparseda.core.data import Array, SparseArray, dense


@dataclass(frozen=True, eq=False)
class Within:
    """`stored` less, in each row, its class's row of `offsets`. The classes follow one another."""

    stored: SparseArray
    offsets: Array
    counts: Array

    __array_ufunc__ = None  # so that `array @ within` comes here

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def shape(self) -> tuple[int, int]:
        return self.stored.shape

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def T(self) -> "_Transposed":
        return _Transposed(self)

    def __getitem__(self, key: tuple[slice, Array]) -> Array:
        """Some columns, dense."""
        rows, features = key
        return (dense(self.stored[:, features]) - self._by_row(self.offsets[:, features]))[rows]

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return self[:, np.arange(self.shape[1])]

    def __matmul__(self, right: Array) -> Array:
        return self.stored @ right - self._by_row(self.offsets @ right)

    def __rmatmul__(self, left: Array) -> Array:
        sums = np.add.reduceat(left, np.cumsum(self.counts) - self.counts, axis=-1)
        return left @ self.stored - sums @ self.offsets

    def __mul__(self, factor: Any) -> Self:
        """Times a number, or one for each column."""
        factors = np.broadcast_to(factor, (1, self.shape[1]))
        return replace(self, stored=self.stored.multiply(factors).tocsc(), offsets=self.offsets * factor)

    def __truediv__(self, divisor: Any) -> Self:
        return self * (1 / divisor)

    def plus(self, by_class: Array) -> Self:
        """With a row of `by_class` added to every row of that class."""
        return replace(self, offsets=self.offsets - by_class)

    def squares(self) -> Array:
        """Each column's sum of squares in each class."""
        found = []
        for stop, count, offset in zip(np.cumsum(self.counts), self.counts, self.offsets, strict=True):
            block = self.stored[stop - count : stop]
            filled = np.diff(block.indptr)
            block.data = (block.data - np.repeat(offset, filled)) ** 2
            found.append(block.sum(axis=0) + (count - filled) * offset**2)
        return np.array(found)

    def _by_row(self, by_class: Array) -> Array:
        return np.repeat(by_class, self.counts, axis=0)


@dataclass(frozen=True)
class _Transposed:
    within: Within

    __array_ufunc__ = None

    def __matmul__(self, right: Array) -> Array:
        return (right.T @ self.within).T

    def __rmatmul__(self, left: Array) -> Array:
        return (self.within @ left.T).T


def centred(X: SparseArray, y: Array, counts: Array) -> tuple[Within, Array, Array]:
    """W, and the class means as the sum of two parts, of which the first holds any large offset.

    Where a class fills most of a column, its mean could dwarf its spread, so it is taken from each entry.
    """
    from scipy import sparse  # a dense X is certified with NumPy alone

    blocks, (firsts, means, offsets) = [], np.zeros((3, len(counts), X.shape[1]))
    for k, count in enumerate(counts):
        block = X[y == k].astype(np.float64)
        full = np.diff(block.indptr) > count / 2
        means[k] = offsets[k] = block.sum(axis=0) / count * ~full
        values = block[:, full].toarray()
        firsts[k, full] = values[0]
        values -= firsts[k, full]
        means[k, full] = values.mean(axis=0)
        both = sparse.hstack([block[:, ~full], sparse.csc_array(values - means[k, full])], format="csc")
        blocks.append(both[:, np.argsort(np.argsort(full, kind="stable"))])
    return Within(sparse.vstack(blocks, format="csc"), offsets, counts), firsts, means
