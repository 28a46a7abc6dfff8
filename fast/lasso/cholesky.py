"""An upper-triangular factor U, with UᵀU the Gram matrix of the support, kept up as features come and go.

The factor is the leading `size` × `size` corner of a larger array. Every inner loop runs along a row.
"""

import numpy as np

from sparseda.core.data import Array
from sparseda.fast.jit import inner_kernel


@inner_kernel
def forward(U: Array, size: int, rhs: Array, count: int) -> None:
    """Solve Uᵀx = b in place, for each b in the first `count` rows of `rhs`, reading U once."""
    for top in range(0, size, 4):
        end = min(top + 4, size)
        for k in range(count):
            for i in range(top, end):
                rhs[k, i] /= U[i, i]
                for j in range(i + 1, end):
                    rhs[k, j] -= rhs[k, i] * U[i, j]
            if end < size:
                a, b, c, d = rhs[k, top], rhs[k, top + 1], rhs[k, top + 2], rhs[k, top + 3]
                for j in range(np.uint64(end), np.uint64(size)):
                    rhs[k, j] -= a * U[top, j] + b * U[top + 1, j] + c * U[top + 2, j] + d * U[top + 3, j]


@inner_kernel
def backward(U: Array, size: int, b: Array, x: Array) -> None:
    """Solve Ux = b."""
    for i in range(size - 1, -1, -1):
        total = 0.0
        for j in range(np.uint64(i + 1), np.uint64(size)):
            total += U[i, j] * x[j]
        x[i] = (b[i] - total) / U[i, i]


@inner_kernel
def delete(U: Array, size: int, position: int, rhs: Array, removed: Array) -> None:
    """Remove one feature by Givens rotations. The first two `rhs`, results of `forward`, stay valid."""
    one, last = np.uint64(1), np.uint64(size - 1)
    for j in range(np.uint64(position), last):
        removed[j] = U[position, j + one]
    for i in range(position):
        for j in range(np.uint64(position), last):
            U[i, j] = U[i, j + one]
    for i in range(position, size - 1):
        length = np.sqrt(removed[i] ** 2 + U[i + 1, i + 1] ** 2)
        cos, sin = U[i + 1, i + 1] / length, removed[i] / length
        row, below = U[i], U[i + 1]
        for j in range(np.uint64(i), last):
            a, b = below[j + one], removed[j]
            row[j], removed[j] = cos * a + sin * b, cos * b - sin * a
        for k in range(2):
            a, b = rhs[k, i + 1], rhs[k, i]
            rhs[k, i], rhs[k, i + 1] = cos * a + sin * b, cos * b - sin * a
