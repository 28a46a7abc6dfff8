"""Nearest shrunken centroids: min ½‖d − d̂‖² + λ·Σ_kj t_k·|d̂_kj|.

d holds the standardised contrasts between the K class means and the overall mean, and t_k > 0 is a factor for
class k. The problem separates by entry, and its solution is the soft threshold |d̂_kj| = (|d_kj| − λ·t_k)₊.
"""

from typing import Literal

import numpy as np

from sparseda.core.data import Array
from sparseda.core.solution import Solution
from sparseda.core.types import Labels, Matrix, Numbers, NumbersByName
from sparseda.fast._centroids import CentroidPath, Penalty, Shrinker, centroid_path
from sparseda.fast._centroids.false_discoveries import FalseDiscoveries, estimate
from sparseda.fast._common.cached import cached_property
from sparseda.fast._common.grid import N_LAMS, RATIO
from sparseda.fast._data.design import Design, prepare


def solve(X: Matrix, y: Labels, lam: float, *, threshold_scale: NumbersByName | None = None) -> Solution:
    """Shrink the class centroids by soft-thresholding: min ½‖d − d̂‖² + λ·Σ_kj t_k·|d̂_kj|.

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
    threshold_scale : array or mapping of shape (K,), optional
        The factor t_k on λ for each class, which is above 0. By default each is 1.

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
    >>> fast.pam.solve(wine.X, wine.y, lam=5).support.tolist()
    [0, 1, 3, 5, 6, 9, 11, 12]
    """
    return _SoftThreshold(prepare(X, y, "pam"), threshold_scale).solve(lam)


def path(
    X: Matrix,
    y: Labels,
    lams: Numbers | None = None,
    *,
    n_lams: int = N_LAMS,
    ratio: float = RATIO,
    threshold_scale: NumbersByName | None = None,
) -> CentroidPath:
    """Solve PAM at many values of λ. See `solve` for the problem.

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
    ratio : float, default 0.01
        The default grid's last λ, as a share of λ_max.
    threshold_scale : array or mapping of shape (K,), optional
        The factor t_k on λ for each class, which is above 0. By default each is 1.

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
    >>> fast.pam.path(wine.X, wine.y, n_lams=5).sizes.tolist()
    [0, 6, 11, 13, 13]
    """
    shrinker = _SoftThreshold(prepare(X, y, "pam"), threshold_scale)
    return centroid_path(shrinker, lams, n_lams, ratio)


def lambda_max(X: Matrix, y: Labels, *, threshold_scale: NumbersByName | None = None) -> float:
    """Find the smallest λ at which d̂ = 0, which is max |d_kj|/t_k.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n, p)
        The samples. They are not standardised.
    y : array of shape (n,)
        Their labels, of K classes, which are taken in sorted order.
    threshold_scale : array or mapping of shape (K,), optional
        The factor t_k on λ for each class, which is above 0. By default each is 1.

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
    >>> round(fast.pam.lambda_max(wine.X, wine.y), 2)
    20.04
    """
    return _SoftThreshold(prepare(X, y, "pam"), threshold_scale).lambda_max()


def fdr(
    X: Matrix,
    y: Labels,
    lams: Numbers | None = None,
    *,
    permutations: int = 100,
    random_state: int | np.random.Generator | None = 0,
    q_from: Literal["mean", "median"] = "mean",
    threshold_scale: NumbersByName | None = None,
) -> FalseDiscoveries:
    """Estimate the false discovery rates along `path(X, y, lams)`, by permuting the labels.

    The rows must be exchangeable, so neither grouped by patient nor in batches.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n, p)
        The samples. They are not standardised.
    y : array of shape (n,)
        Their labels, of K classes, which are taken in sorted order.
    lams : array of shape (L,), optional
        The values of λ, in any order. By default they fall geometrically from λ_max.
    permutations : int, default 100
        The number of permutations.
    random_state : int or Generator, default 0
        The source of the permutations.
    q_from : {"mean", "median"}, default "mean"
        The rate that gives the q-values. The median is that of `pamr.fdr`, and marks genes in pure noise.
    threshold_scale : array or mapping of shape (K,), optional
        The factor t_k on λ for each class, which is above 0. By default each is 1.

    Returns
    -------
    FalseDiscoveries
        The rates at each λ, and each feature's q-value.

    Raises
    ------
    InputError
        If the data or a setting is not valid, or if the rows have weights.

    Examples
    --------
    >>> import numpy as np
    >>> from sparseda import fast
    >>> y = np.arange(40) % 2
    >>> X = np.random.default_rng(0).standard_normal((40, 500))
    >>> X[:, :3] += 3 * y[:, None]
    >>> np.flatnonzero(fast.pam.fdr(X, y).q <= 0.01).tolist()
    [0, 1, 2]
    """
    design = prepare(X, y, "pam")
    shrinker = _SoftThreshold(design, threshold_scale)
    solutions = centroid_path(shrinker, lams, N_LAMS, RATIO)
    return estimate(design, solutions, shrinker.scales, permutations, random_state, q_from)


class _SoftThreshold(Shrinker):
    """PAM's way to shrink the contrasts. `scales` is t."""

    def __init__(self, design: Design, threshold_scale: NumbersByName | None) -> None:
        super().__init__(design, "pam", {"threshold_scale": threshold_scale})
        self.scales: Array = self.options["threshold_scale"]

    def _critical_by_entry(self, d: Array) -> Array:
        """|d_kj|/t_k, the λ at which each of some contrasts becomes 0."""
        critical = np.abs(d)
        critical /= self.scales[:, None]
        return critical

    @cached_property
    def critical(self) -> Array:
        return self._critical_by_entry(self.d).max(axis=0)

    def shrink(self, features: Array, lams: Array) -> Array:
        # |d| − λt is written as (|d|/t − λ)·t, so that it is 0 exactly at the critical λ.
        magnitudes = self._critical_by_entry(self.d.take(features, axis=1))[:, None] - lams[:, None]
        if (self.scales != 1).any():
            magnitudes *= self.scales[:, None, None]
        return np.maximum(magnitudes, 0, out=magnitudes)

    def penalty(self, features: Array, magnitudes: Array, lam: float) -> Penalty:
        return Penalty(float(lam * self.scales @ magnitudes.sum(axis=1)))
