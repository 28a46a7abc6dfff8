"""The path of a centroid method, which stores only the contrasts d and shrinks them to d̂ on demand.

A sample x is standardised as z = (x − x̄)/(s + s₀), and class k's shrunken centroid is then m_k·d̂_k, where
m_k = √(1/n_k − 1/n). The class's log-density −½‖z − m_k·d̂_k‖² is, but for a term that all classes share,

    m_k·⟨z, d̂_k⟩ − ½·m_k²·‖d̂_k‖².

Both terms are sums over the features, so they are accumulated block by block, for every λ at once.
"""

import numpy as np

from sparseda.core import options
from sparseda.core.data import Array, is_sparse, matrix, scan
from sparseda.core.errors import InputError
from sparseda.core.solution import Path, Solution
from sparseda.core.types import Matrix, Numbers
from sparseda.fast._centroids.shrinker import LEAST_BLOCK, Shrinker
from sparseda.fast._common import grid
from sparseda.fast._common.cached import cached_property
from sparseda.fast._data import dense, sparse

_LEAST_SPARSE_BLOCK = 1024  # Each slice of a sparse X has a large overhead, so its blocks are wider.


class CentroidPath(Path):
    """The solutions of one `shrinker` at `lams`. Its memory does not grow with their number."""

    def __init__(self, shrinker: Shrinker, lams: Array) -> None:
        self.shrinker = shrinker
        self.lams = lams

    def _solution(self, i: int) -> Solution:
        return self.shrinker.solve(self.lams[i])

    def coefs(self, features: Numbers) -> Array:
        """d̂ on some features along the path, of shape (len(path), K, len(features))."""
        shrinker = self.shrinker
        wanted = np.asarray(features, dtype=np.intp)
        can_be_selected = shrinker.critical[wanted] > 0
        candidates = wanted[can_be_selected]
        magnitudes = shrinker.shrink(candidates, self.lams).swapaxes(0, 1)
        out = np.zeros((len(self), len(shrinker.d), len(wanted)))
        out[..., can_be_selected] = shrinker.signed(candidates, magnitudes)
        return out

    @cached_property
    def features(self) -> Array:
        """The sorted indices of the features that are selected anywhere on the path."""
        lams, _ = grid.descending(self.lams)
        is_selected = np.zeros(len(self.shrinker.critical), dtype=bool)
        for features, magnitudes in self.shrinker.blocks(lams):
            is_selected[features] = magnitudes.any(axis=(0, 1))
        return np.flatnonzero(is_selected)

    @property
    def sizes(self) -> Array:
        """The number of selected features at each λ."""
        return self.shrinker.sizes(self.lams)

    def predict(self, X: Matrix) -> Array:
        """The class of each row at each λ, with the training shares as priors: (len(path), rows)."""
        log_posteriors = self.scores(X) + np.log(self.shrinker.priors)
        return self.shrinker.classes[log_posteriors.argmax(axis=2)]

    def scores(self, X: Matrix, rows: Array | None = None) -> Array:
        """Each class's log-density at each λ, up to a constant per row: (len(path), rows, K).

        Add the log priors and take the softmax to get the probabilities.
        """
        scores, _ = self.evidence(X, rows)
        return scores

    def evidence(self, X: Matrix, rows: Array | None) -> tuple[Array, Array]:
        """The `scores` of some rows or all, and each λ's training separation Σ_k π_k·m_k²·⟨d̂_k, d_k⟩."""
        shrinker = self.shrinker
        samples = matrix(X)
        n_classes, n_features = shrinker.d.shape
        if samples.shape[1] != n_features:
            raise InputError(f"X has {samples.shape[1]} columns, but the path has {n_features} features")
        n_rows = samples.shape[0] if rows is None else len(rows)
        project = sparse.project if is_sparse(samples) else dense.project
        least_features = _LEAST_SPARSE_BLOCK if is_sparse(samples) else LEAST_BLOCK

        lams, given_order = grid.descending(self.lams)
        products = np.zeros((n_classes, len(lams), n_rows))  # ⟨z, d̂_k⟩
        squares = np.zeros((n_classes, len(lams)))  # ‖d̂_k‖²
        overlaps = np.zeros((n_classes, len(lams)))  # ⟨d̂_k, d_k⟩
        for features, magnitudes in shrinker.blocks(lams, n_rows, least_features):
            selecting = slice(len(lams) - magnitudes.shape[1], None)  # At the earlier λ, the block is all 0.
            d = shrinker.d.take(features, axis=1)
            squares[:, selecting] += np.vecdot(magnitudes, magnitudes)
            overlaps[:, selecting] += np.vecdot(magnitudes, np.abs(d)[:, None])
            # The magnitudes become d̂/(s + s₀) in place, since they are the largest array here.
            magnitudes *= np.copysign(1 / shrinker.spread[features], d)[:, None]
            weights = magnitudes.reshape(-1, len(features))
            projections = project(samples, rows, features, shrinker.center[features], weights)
            products[:, selecting] += projections.reshape(n_classes, -1, n_rows)
        if not np.isfinite(products).all():
            scan(samples)  # This names the value at fault.

        m = shrinker.m[:, None, None]
        products *= m
        products -= m**2 * squares[..., None] / 2
        scores = products.transpose(1, 2, 0)
        separations = (shrinker.priors * shrinker.m**2) @ overlaps
        return scores[given_order], separations[given_order]


def centroid_path(shrinker: Shrinker, lams: Numbers | None, n_lams: int, ratio: float | None) -> CentroidPath:
    """The solutions at `lams`, or else at `n_lams` geometric values from λ_max down to `ratio`·λ_max."""
    if lams is not None:
        return CentroidPath(shrinker, options.grid(lams))
    if ratio is None:
        ratio = shrinker.default_ratio
    return CentroidPath(shrinker, grid.geometric(shrinker.lambda_max(), n_lams, ratio))
