"""A few vectors times a large matrix. BLAS would first copy the matrix, which takes longer than this."""

import numpy as np

from sparseda.core.data import Array
from sparseda.fast.jit import kernel

FEW = 8  # vectors, past which the copy pays


def times(vectors: Array, X: Array, columns: slice = slice(None)) -> Array:
    """`vectors @ X[:, columns]`, for operands of one float type and adjacent columns."""
    count, block = len(vectors), X[:, columns]
    if not (1 < count <= FEW and (X.flags.c_contiguous or X.flags.f_contiguous)):
        return vectors @ block
    rows = vectors.any(axis=0).nonzero()[0] if X.flags.c_contiguous else slice(None)
    vectors = vectors[:, rows]
    fours = np.zeros((count + -count % 4, vectors.shape[1] + 3), X.dtype)
    fours[:count, :-3], out = vectors, np.zeros((len(fours), block.shape[1]), X.dtype)
    if isinstance(rows, slice):
        _along_columns(fours, X, columns.start or 0, out)
    else:
        _along_rows(fours, X, rows, columns.start or 0, out)
    return out[:count]


@kernel
def _along_rows(vectors: Array, X: Array, rows: Array, start: int, out: Array) -> None:
    """Four vectors meet four of `rows` at a time. Past the last of those, the vectors hold zeros."""
    last, v = len(rows) - 1, np.empty((4, 4), X.dtype)
    for top in range(0, len(rows), 4):
        a, b = np.uint64(rows[top]), np.uint64(rows[min(top + 1, last)])
        c, d = np.uint64(rows[min(top + 2, last)]), np.uint64(rows[min(top + 3, last)])
        for k in range(0, len(out), 4):
            for h in range(4):
                for i in range(4):
                    v[h, i] = vectors[k + h, top + i]
            for j in range(np.uint64(out.shape[1])):
                at = j + np.uint64(start)
                xa, xb, xc, xd = X[a, at], X[b, at], X[c, at], X[d, at]
                for h in range(4):
                    out[k + h, j] += v[h, 0] * xa + v[h, 1] * xb + v[h, 2] * xc + v[h, 3] * xd


@kernel
def _along_columns(vectors: Array, X: Array, start: int, out: Array) -> None:
    for j in range(out.shape[1]):
        for k in range(0, len(out), 4):
            a, b, c, d = out[k, j], out[k + 1, j], out[k + 2, j], out[k + 3, j]
            for i in range(np.uint64(len(X))):
                x = X[i, start + j]
                a, b = a + x * vectors[k, i], b + x * vectors[k + 1, i]
                c, d = c + x * vectors[k + 2, i], d + x * vectors[k + 3, i]
            out[k, j], out[k + 1, j], out[k + 2, j], out[k + 3, j] = a, b, c, d
