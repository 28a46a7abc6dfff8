"""The statistics in which the formulations are written."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparseda.core.data import Array, checked, unscanned
from sparseda.core.errors import InputError
from sparseda.core.formulations import formulation

MAX_CLASSES = 100
MAX_CELLS = 10_000_000  # rows × columns × (classes − 1), for a direction method
MAX_CENTROID_CELLS = 1_000_000  # classes × columns, for a centroid method


@dataclass(frozen=True, eq=False)
class Sample:
    """n rows of p features in K classes."""

    X: Array  # (n, p), as given
    Y: Array  # (n, K), the class indicators
    mean: Array  # (p,), x̄
    centred: Array  # (n, p), X̃ = X − x̄
    means: Array  # (K, p), μ_k − x̄
    W: Array  # (n, p), X with each row's class mean removed
    counts: Array  # (K,), n_k
    n: int
    p: int
    K: int

    @property
    def delta(self) -> Array:
        """δ = μ₂ − μ₁."""
        return self.means[1] - self.means[0]

    def sizes(self, floor: float) -> Array:
        """A rough size for each coefficient: 1 over its column's SD, or over `floor` if that is larger."""
        spread = np.maximum(self.centred.std(axis=0), floor)
        return 1 / np.where(spread > 0, spread, spread.max())


def describe(X: Any, y: Any, name: str) -> Sample:
    """The statistics of (X, y), checked for the formulation `name`."""
    shapes = unscanned(X, y, name)
    (n, p), K = shapes.X.shape, len(shapes.classes)
    if K > MAX_CLASSES:
        raise InputError(f"y has {K:,} classes, and the limit in cvxpy is {MAX_CLASSES}; use sparseda.fast")
    centroid = formulation(name).family == "centroid"
    cells, limit = (K * p, MAX_CENTROID_CELLS) if centroid else (n * p * (K - 1), MAX_CELLS)
    if cells > limit:
        raise InputError(
            f"{n:,} rows and {p:,} columns in {K} classes give {name.upper()} {cells:,} cells, and the "
            f"limit in cvxpy is {limit:,}; use sparseda.fast, whose answers can be certified at any size"
        )
    data = checked(X, y, name)
    Y = np.eye(K)[data.y]
    # Subtracting a row first makes equal values cancel exactly, and makes an offset cost no digits.
    shifted = data.X - data.X[0]
    centred = shifted - shifted.mean(axis=0)
    means = Y.T @ centred / data.counts[:, None]
    means[np.abs(means) <= 8 * np.finfo(float).eps * np.abs(centred).max(axis=0)] = 0  # mere rounding
    W = data.X - data.X[Y.argmax(axis=0)][data.y]
    W -= Y @ (Y.T @ W / data.counts[:, None])
    return Sample(data.X, Y, data.X[0] + shifted.mean(axis=0), centred, means, W, data.counts, n, p, K)
