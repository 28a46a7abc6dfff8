"""Nearest shrunken centroids: min ½‖d − d̂‖² + λ·Σ|d̂_kj|, solved by soft-thresholding d at λ."""

from functools import cached_property
from typing import Any

import numpy as np

from sparseda.core.data import Array
from sparseda.core.solution import Solution
from sparseda.fast.centroids import CentroidPath, Shrinker
from sparseda.fast.grid import N_LAMS, RATIO


def solve(X: Any, y: Any, lam: float) -> Solution:
    """The minimiser d̂, of shape (K, p)."""
    return _SoftThreshold(X, y, "pam").solve(lam)


def path(X: Any, y: Any, lams: Any = None, *, n_lams: int = N_LAMS, ratio: float = RATIO) -> CentroidPath:
    """The solutions at `lams`, or at `n_lams` geometric values from λ_max down to `ratio`·λ_max."""
    return _SoftThreshold(X, y, "pam").path(lams, n_lams, ratio)


def lambda_max(X: Any, y: Any) -> float:
    """The smallest λ at which d̂ = 0: max |d_kj|."""
    return _SoftThreshold(X, y, "pam").lambda_max()


class _SoftThreshold(Shrinker):
    @cached_property
    def critical(self) -> Array:
        return np.abs(self.d).max(axis=0)

    def shrink(self, features: Array, lams: Array) -> Array:
        size = np.abs(self.d.take(features, axis=1))[:, None] - lams[:, None]
        return np.maximum(size, 0, out=size)

    def penalty(self, features: Array, size: Array, lam: float) -> tuple[float, dict[str, Any]]:
        return lam * size.sum(), {}
