"""Shrunken centroids with an adaptive L∞ penalty: min ½‖d − d̂‖² + λ·Σ_j w_j·max_k|d̂_kj|.

Each feature's contrasts are clipped at the level that cuts off λ·w_j of them in total.
"""

from functools import cached_property
from typing import Any

import numpy as np

from sparseda.core.data import Array
from sparseda.core.options import feature_weights
from sparseda.core.solution import Solution
from sparseda.fast.centroids import CentroidPath, Shrinker
from sparseda.fast.design import prepare


def solve(X: Any, y: Any, lam: float, *, weights: Any = "adaptive") -> Solution:
    """The minimiser d̂, of shape (K, p). `weights` is "adaptive", "unit" or one number per feature."""
    return _Clip(X, y, weights).solve(lam)


def path(
    X: Any,
    y: Any,
    lams: Any = None,
    *,
    n_lams: int = 100,
    ratio: float | None = None,
    weights: Any = "adaptive",
) -> CentroidPath:
    """The solutions at `lams`, or at `n_lams` geometric values from λ_max down to `ratio`·λ_max.

    By default the path ends where contrasts of a hundredth of the largest come in.
    """
    clip = _Clip(X, y, weights)
    power = 2 if clip.weights is None else 1
    return clip.path(lams, n_lams, 0.01**power if ratio is None else ratio)


def lambda_max(X: Any, y: Any, *, weights: Any = "adaptive") -> float:
    """The smallest λ that drops every penalised feature: max_j Σ_k|d_kj| / w_j."""
    return _Clip(X, y, weights).lambda_max()


class _Clip(Shrinker):
    def __init__(self, X: Any, y: Any, weights: Any) -> None:
        super().__init__(design := prepare(X, y, "alp"))
        self.weights = feature_weights(weights, design.p)

    @cached_property
    def exits(self) -> Array:
        size = np.abs(self.d)
        total = size.sum(axis=0)
        if self.weights is None:
            return total * size.max(axis=0)
        with np.errstate(divide="ignore", over="ignore"):
            return np.divide(total, self.weights, out=total, where=total > 0)

    def shrink(self, features: Array, lams: Array) -> Array:
        size = np.abs(self.d.take(features, axis=1))
        below = np.sort(size, axis=0).cumsum(axis=0)
        # Σ|d| − λw, written so that it changes sign exactly at the feature's exit.
        with np.errstate(over="ignore"):
            left = 1 - lams[:, None] / self.exits[features]
            left *= below[-1]
        level = np.maximum(left / len(size), 0)
        for spared in range(1, len(size)):  # the smallest contrasts may lie under the level
            np.maximum(level, (left - below[spared - 1]) * (1 / (len(size) - spared)), out=level)
        return np.minimum(size[:, None], level)

    def penalty(self, features: Array, size: Array, lam: float) -> tuple[float, dict[str, Any]]:
        w = 1 / np.abs(self.d[:, features]).max(axis=0) if self.weights is None else self.weights[features]
        return lam * w @ size.max(axis=0), {}
