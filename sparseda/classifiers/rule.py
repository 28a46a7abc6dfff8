"""The linear decision rule that every classifier comes down to."""

from itertools import product
from typing import NamedTuple, Self

import numpy as np

from sparseda.core.data import Array, is_sparse
from sparseda.fast import sparse

FLOOR = 1e-9  # the least within-class variance, as a share of the total; a perfect separator has none
_TILE = 256  # rows and columns of X in one step of a product


class Rule(NamedTuple):
    """Each class scores weights·(x[features] − center) + bias + log(priors)."""

    features: Array
    center: Array
    weights: Array
    bias: Array
    priors: Array

    def scores(self, X: Array, rows: Array | None = None) -> Array:
        """The log-probabilities, up to a constant per row."""
        return project(X, rows, self.features, self.center, self.weights).T + self.bias + log(self.priors)

    def cooled(self, temperature: float) -> Self:
        """The rule whose scores are these over `temperature`, and whose predictions are thus the same."""
        shift = np.log(np.where(self.priors > 0, self.priors, 1)) * (1 / temperature - 1)
        return self._replace(weights=self.weights / temperature, bias=self.bias / temperature + shift)


def log(priors: Array) -> Array:
    """The logarithms, with −∞ for a class that is ruled out."""
    with np.errstate(divide="ignore"):
        return np.log(priors)


def log_odds(scores: Array) -> Array:
    """Scores as scikit-learn's `decision_function` has them: with two classes, one number per row."""
    return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores


def project(X: Array, rows: Array | None, features: Array, center: Array, weights: Array) -> Array:
    """`weights @ (X[rows, features] − center).T`, without a copy of more than a tile of X."""
    if is_sparse(X):
        return sparse.project(X, rows, features, center, weights)
    out = np.zeros((len(weights), len(X if rows is None else rows)))
    for a, b in product(range(0, out.shape[1], _TILE), range(0, len(features), _TILE)):
        down, across = slice(a, a + _TILE), slice(b, b + _TILE)
        tile = X[down if rows is None else rows[down, None], features[across]].astype(float, copy=False)
        tile -= center[across]
        out[:, down] += weights[:, across] @ tile.T
    return out


def lda(means: Array, within: Array, shares: Array) -> tuple[Array, Array]:
    """LDA's slopes, (L, q, K), and biases, (L, K), from the means and covariances of L sets of q axes."""
    total = (within.diagonal(axis1=1, axis2=2) + means**2 @ shares)[..., None]
    total[total == 0] = 1
    if means.shape[1] == 1:
        slopes = means / np.maximum(within, FLOOR * total)
    else:
        unit = total**-0.5
        variances, axes = np.linalg.eigh(unit * within * unit.mT)
        slopes = (unit * axes) @ ((unit * axes).mT @ means / np.maximum(variances, FLOOR)[..., None])
    return slopes, -(slopes * means).sum(axis=1) / 2
