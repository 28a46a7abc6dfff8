"""Shrunken centroids with an adaptive L∞ penalty: min ½‖d − d̂‖² + λ·Σ_j w_j·max_k|d̂_kj|.

d holds the standardised contrasts between the K class means and the overall mean. The problem separates by
feature. A feature's contrasts are clipped, |d̂_k| = min(|d_k|, level), at the level that cuts off λ·w in all:

    Σ_k (|d_k| − level)₊ = λ·w.

If the i smallest lie under it, the level is (Σ_k|d_k| − λ·w − their sum)/(K − i). Any other i gives a lower
value, so the level is the largest of those K values and 0. It is 0 from the critical λ = Σ_k|d_k|/w.
"""

from typing import Literal

import numpy as np

from sparseda.core.data import Array
from sparseda.core.solution import Solution
from sparseda.core.types import Labels, Matrix, Numbers, NumbersByName
from sparseda.fast._centroids import CentroidPath, Penalty, Shrinker, centroid_path
from sparseda.fast._common.cached import cached_property
from sparseda.fast._common.grid import N_LAMS
from sparseda.fast._data.design import Design, prepare

Weights = Literal["adaptive", "unit"] | float | NumbersByName


def solve(X: Matrix, y: Labels, lam: float, *, weights: Weights = "adaptive") -> Solution:
    """Shrink the class centroids with an L∞ penalty: min ½‖d − d̂‖² + λ·Σ_j w_j·max_k|d̂_kj|.

    The contrasts are d_kj = (μ_kj − x̄_j)/(m_k·(s_j + s₀)). Here s_j is the pooled within-class standard
    deviation, s₀ is the median of those, and m_k = √(1/n_k − 1/n).

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n, p)
        The samples. They are not standardised.
    y : array of shape (n,)
        Their labels, of K classes, which are taken in sorted order.
    lam : float
        The penalty λ, which is 0 or more.
    weights : {"adaptive", "unit"}, or array or mapping of shape (p,), default "adaptive"
        The w_j. The adaptive ones are 1/max_k|d_kj|. A weight of 0 leaves a feature unpenalised, and
        infinity removes it.

    Returns
    -------
    Solution
        Its `coef` is the minimiser d̂, of shape (K, p).

    Raises
    ------
    InputError
        If the data or a setting is not valid.

    Examples
    --------
    >>> from sparseda import fast, io
    >>> wine = io.load("wine")
    >>> fast.alp.solve(wine.X, wine.y, lam=100).support.tolist()
    [0, 6, 9, 11, 12]
    """
    return _Clip(prepare(X, y, "alp"), weights).solve(lam)


def path(
    X: Matrix,
    y: Labels,
    lams: Numbers | None = None,
    *,
    n_lams: int = N_LAMS,
    ratio: float | None = None,
    weights: Weights = "adaptive",
) -> CentroidPath:
    """Solve ALP at many values of λ. See `solve` for the problem.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n, p)
        The samples. They are not standardised.
    y : array of shape (n,)
        Their labels, of K classes, which are taken in sorted order.
    lams : array of shape (L,), optional
        The values of λ, in any order. By default they fall geometrically from λ_max.
    n_lams : int, default 100
        The length of the default grid.
    ratio : float, optional
        The default grid's last λ, as a share of λ_max. By default the grid ends where contrasts of a
        hundredth of the largest come in.
    weights : {"adaptive", "unit"}, or array or mapping of shape (p,), default "adaptive"
        The w_j. The adaptive ones are 1/max_k|d_kj|. A weight of 0 leaves a feature unpenalised, and
        infinity removes it.

    Returns
    -------
    Path
        The solutions, in the order of `lams`. It stores only the contrasts, whatever its length. Its
        `predict(X)` and `scores(X)` classify new samples at every λ at once.

    Raises
    ------
    InputError
        If the data or a setting is not valid.

    Examples
    --------
    >>> from sparseda import fast, io
    >>> wine = io.load("wine")
    >>> fast.alp.path(wine.X, wine.y, n_lams=5).sizes.tolist()
    [0, 6, 11, 13, 13]
    """
    shrinker = _Clip(prepare(X, y, "alp"), weights)
    return centroid_path(shrinker, lams, n_lams, ratio)


def lambda_max(X: Matrix, y: Labels, *, weights: Weights = "adaptive") -> float:
    """Find the smallest λ that drops every penalised feature, which is max_j Σ_k|d_kj|/w_j.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n, p)
        The samples. They are not standardised.
    y : array of shape (n,)
        Their labels, of K classes, which are taken in sorted order.
    weights : {"adaptive", "unit"}, or array or mapping of shape (p,), default "adaptive"
        The w_j. The adaptive ones are 1/max_k|d_kj|. A weight of 0 leaves a feature unpenalised, and
        infinity removes it.

    Returns
    -------
    float
        λ_max, which starts the default path.

    Raises
    ------
    InputError
        If the data or a setting is not valid.

    Examples
    --------
    >>> from sparseda import fast, io
    >>> wine = io.load("wine")
    >>> round(fast.alp.lambda_max(wine.X, wine.y), 2)
    798.18
    """
    return _Clip(prepare(X, y, "alp"), weights).lambda_max()


class _Clip(Shrinker):
    """ALP's way to shrink the contrasts."""

    def __init__(self, design: Design, weights: Weights) -> None:
        super().__init__(design, "alp", {"weights": weights})
        self._weights: Array | None = self.options["weights"]  # None for the adaptive 1/max_k|d_kj|

    @cached_property
    def critical(self) -> Array:
        unshrunk = np.abs(self.d)
        totals = unshrunk.sum(axis=0)
        if self._weights is None:
            return totals * unshrunk.max(axis=0)
        with np.errstate(divide="ignore", over="ignore"):  # A weight of 0 gives infinity.
            return np.divide(totals, self._weights, out=totals, where=totals > 0)

    def shrink(self, features: Array, lams: Array) -> Array:
        unshrunk = np.abs(self.d.take(features, axis=1))
        n_classes = len(unshrunk)
        smallest_sums = np.sort(unshrunk, axis=0).cumsum(axis=0)  # Row i sums the i + 1 smallest.
        # This is Σ|d| − λ·w, written so that it changes sign exactly at the feature's critical λ.
        with np.errstate(over="ignore"):
            remaining = 1 - lams[:, None] / self.critical[features]
            remaining *= smallest_sums[-1]

        level = np.maximum(remaining / n_classes, 0)
        for n_under in range(1, n_classes):
            candidate = remaining - smallest_sums[n_under - 1]
            candidate *= 1 / (n_classes - n_under)
            np.maximum(level, candidate, out=level)
        return np.minimum(unshrunk[:, None], level)

    def penalty(self, features: Array, magnitudes: Array, lam: float) -> Penalty:
        if self._weights is None:
            weights = 1 / np.abs(self.d[:, features]).max(axis=0)
        else:
            weights = self._weights[features]
        return Penalty(float(lam * weights @ magnitudes.max(axis=0)))
