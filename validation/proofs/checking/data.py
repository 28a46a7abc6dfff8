"""The data as exact numbers. Every float64 is a whole number times a power of 2.

Only the columns that matter are converted. The rest are ruled out in float64, with a bound on its error.
"""

from functools import cached_property
from typing import Any

import numpy as np
from flint import arb, fmpq

from sparseda.core.data import Array, Data, dense, is_sparse
from sparseda.validation.proofs.checking.numbers import ONE, balls, rationals, require

MANTISSA_BITS = 53
EPS = 2.0**-52  # twice the largest relative error of one rounding
TINY = float(np.finfo(np.float64).tiny)  # more than the absolute error of one underflow
MOST_CELLS = 2 * 10**7  # of X that are converted. They take some seconds, and 1 GB.


class ExactData:
    """X and its classes, and the most features that a support may have.

    With S for the K × p sums of X over each class, δ = Sᵀ·`difference` is μ₂ − μ₁, and Sᵀ·`between`·S is the
    between-class scatter.
    """

    def __init__(self, data: Data, max_features: int) -> None:
        self.X: Any = data.X.astype(np.float64, copy=False)  # an array, or SciPy's `csc_array`
        self.n, self.p = self.X.shape
        self.codes = data.y
        self.counts = rationals(data.counts)
        self.n_classes = len(data.counts)
        self.max_features = max_features
        self.difference = np.array([[-1 / self.counts[0]], [1 / self.counts[1]]])
        self.between = np.diag(1 / self.counts) - ONE / self.n

    def require_small(self, support_size: int) -> None:
        """Refuse a support that would take too long."""
        reason = (
            f"the support has {support_size:,} features or more, and max_features is {self.max_features:,}"
        )
        require(support_size <= self.max_features, reason)

    def require_convertible(self, n_columns: int) -> None:
        """Refuse to convert too much of X."""
        reason = f"it needs {self.n * n_columns:,} cells of X exactly, and the limit is {MOST_CELLS:,}"
        require(self.n * n_columns <= MOST_CELLS, reason)

    def integers(self, features: Array) -> tuple[Array, fmpq]:
        """Some columns, as Python's integers and the power of 2 that multiplies them all."""
        self.require_convertible(len(features))
        fractions, exponents = np.frexp(dense(self.X[:, features]))
        mantissas = np.ldexp(fractions, MANTISSA_BITS).astype(np.int64)
        least = int(exponents.min(initial=0))
        integers = mantissas.astype(object) << (exponents - least).astype(object)
        return integers, fmpq(2) ** (least - MANTISSA_BITS)

    def class_sums(self, values: Array) -> Array:
        """The sums of an (n, m) array over each class, of shape (K, m)."""
        return np.array([values[self.codes == k].sum(axis=0) for k in range(self.n_classes)])

    def product_bounds(self, residuals: Array) -> Array:
        """For each column x of X, a float that is above ‖xᵀR‖. R is (n, q), in balls or rationals.

        In any order of summation, float64 gives xᵀr to within n·EPS·|x|ᵀ|r|, and n underflows. The factor 2
        and the last one cover the rounding of the bound itself.
        """
        residuals = balls(residuals)
        centres = residuals.astype(np.float64)
        radii = np.vectorize(arb.abs_upper, otypes=[object])(residuals - balls(centres)).astype(np.float64)
        errors = (radii + TINY + self.n * EPS * np.abs(centres)).sum(axis=0)
        bounds = np.abs(self.X.T @ centres) + 2 * np.outer(self._largest, errors) + self.n * TINY
        return np.hypot.reduce(bounds, axis=1) * (1 + 4 * (residuals.shape[1] + 2) * EPS)

    @cached_property
    def _largest(self) -> Array:
        """max_i |x_ij| for each column."""
        least, greatest = column_ranges(self.X)
        return np.maximum(-least, greatest)


def column_ranges(X: Any) -> tuple[Array, Array]:
    """The least and the greatest value of each column."""
    least = X.min(axis=0)
    greatest = X.max(axis=0)
    return (least.toarray().ravel(), greatest.toarray().ravel()) if is_sparse(X) else (least, greatest)
