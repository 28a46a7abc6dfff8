"""Three float32 routines of SciPy's BLAS and LAPACK, for kernels. Matrices are in C order.

Fortran takes every argument by its address, and sees a lower triangle in C order as an upper one.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import binding

from sparseda.core.data import Array
from sparseda.fast.jit import inner_kernel

_L, _N, _T, _U = b"LNTU"


def _routine(library: str, name: str, arguments: int) -> Any:
    """A kernel that calls a routine by name can be cached, unlike one that holds its address."""
    address = numba.extending.get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    binding.add_symbol(f"sparseda_{name}", address)
    return numba.types.ExternalFunction(f"sparseda_{name}", numba.void(*[numba.uintp] * arguments))


_syrk, _trsm = _routine("blas", "ssyrk", 10), _routine("blas", "strsm", 11)
_potrf = _routine("lapack", "spotrf", 5)


@inner_kernel
def _place(words: Array, *values: int) -> tuple[int, ...]:
    """Write six letters or sizes, then 1.0 and 0.0, into the caller's `words`, and give their addresses."""
    for i, value in enumerate(values):
        words[i] = value
    words[6], words[7], a = 0x3F800000, 0, words.ctypes.data
    return a, a + 4, a + 8, a + 12, a + 16, a + 20, a + 24, a + 28


@inner_kernel
def square(words: Array, Z: Array, of_rows: bool, out: Array) -> None:
    """The lower triangle of ZZᵀ, or else of ZᵀZ, into the corner of `out`."""
    m, n = Z.shape
    size, depth = (m, n) if of_rows else (n, m)
    uplo, trans, a, b, lda, ldc, one, zero = _place(
        words, _U, _T if of_rows else _N, size, depth, n, len(out)
    )
    _syrk(uplo, trans, a, b, one, Z.ctypes.data, lda, zero, out.ctypes.data, ldc)


@inner_kernel
def cholesky(words: Array, matrix: Array, size: int) -> bool:
    """Replace the lower triangle in the corner of `matrix` by its factor L, and say whether it has one."""
    uplo, n, lda, info, _, _, _, _ = _place(words, _U, size, len(matrix), 0)
    _potrf(uplo, n, matrix.ctypes.data, lda, info)
    return words[3] == 0


@inner_kernel
def divide(words: Array, L: Array, rows: Array, transposed: bool) -> None:
    """Replace each of `rows` by L⁻¹ times it, or by L⁻ᵀ times it."""
    left, uplo, trans, diag, n, m, one, _ = _place(
        words, _L, _U, _N if transposed else _T, _N, len(L), len(rows)
    )
    _trsm(left, uplo, trans, diag, n, m, one, L.ctypes.data, n, rows.ctypes.data, n)


@inner_kernel
def scratch() -> Array:
    """The `words` that each routine needs."""
    return np.empty(8, np.int32)
