"""The inverse of a Cholesky factor, with which the group lasso's solvers turn each solve into a product."""

import numpy as np
from scipy.linalg.blas import get_blas_funcs
from scipy.linalg.lapack import get_lapack_funcs

from sparseda.core.data import Array

# Solving for the identity takes three times the arithmetic of LAPACK's inversion. But OpenBLAS has tuned it
# far better, so it is the quicker up to about this order.
LARGEST_TO_SOLVE = 512


def inverse_factor(matrix: Array) -> Array | None:
    """U⁻¹, where UᵀU is the matrix of this upper triangle; or None if that is not definite.

    A `matrix` in Fortran's order is overwritten.
    """
    if not matrix.size:  # LAPACK refuses an empty matrix.
        return matrix
    cholesky, invert = get_lapack_funcs(["potrf", "trtri"], [matrix])
    U, failed = cholesky(matrix, overwrite_a=True)
    if failed:
        return None
    if len(U) > LARGEST_TO_SOLVE:
        inverse, _ = invert(U, overwrite_c=True)
        return inverse
    solve = get_blas_funcs("trsm", [U])
    identity = np.eye(len(U), dtype=U.dtype, order="F")
    return solve(1.0, U, identity, overwrite_b=True)
