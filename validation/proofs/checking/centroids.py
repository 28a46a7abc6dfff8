"""The shrunken-centroid methods' scores, and their minimiser from a closed form for each feature.

    d_kj = (μ_kj − x̄_j)/(m_k·(s_j + s₀)),    where m_k² = 1/n_k − 1/n.

The means and the variances s_j² are rational, so the median s₀ can be placed exactly. It is the mean of two
of the s_j. The denominator is then a sum of three square roots, which is rational only if each of them is.
So d_kj is an exact rational whenever it can be one, and a ball otherwise.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from flint import fmpq

from sparseda.core.data import Array
from sparseda.validation.proofs.checking.data import ExactData
from sparseda.validation.proofs.checking.minimiser import Minimiser
from sparseda.validation.proofs.checking.numbers import ZERO, Number, sign, square_root

BLOCK_CELLS = 2**18  # of X, converted at a time


class Score(NamedTuple):
    """One class's d for one feature. `rank` is d² over a factor that all the feature's classes share.

    The ranks are rational, so they put the classes in order of |d| even where those are equal.
    """

    sign: int
    size: Number
    rank: fmpq


def minimiser(data: ExactData, shrunken_sizes: Callable[[int, list[Score]], list[Number]]) -> Minimiser:
    """The d̂ that has the signs of d, and the sizes that `shrunken_sizes(j, scores)` gives each feature."""
    differences, variances, total_variances = _moments(data)
    squared_m = 1 / data.counts - fmpq(1, data.n)
    low, high = _middle_variances(variances, total_variances)
    m_times_s0 = [(square_root(square * low) + square_root(square * high)) / 2 for square in squared_m]

    features = []
    rows = []
    for j, variance in enumerate(variances):
        scores = [
            _score(difference, variance, square, offset)
            for difference, square, offset in zip(differences[:, j], squared_m, m_times_s0, strict=True)
        ]
        sizes = shrunken_sizes(j, scores)
        if any(sign(size) for size in sizes):
            features.append(j)
            rows.append([score.sign * size for score, size in zip(scores, sizes, strict=True)])
    return Minimiser(np.array(features, dtype=int), np.array(rows, dtype=object).reshape(-1, data.n_classes))


def positive_part(value: Number) -> Number:
    """max(value, 0)."""
    return value if sign(value) > 0 else ZERO


def _score(difference: fmpq, variance: fmpq, squared_m: fmpq, m_times_s0: Number) -> Score:
    if difference == 0:
        return Score(0, ZERO, ZERO)
    size = abs(difference) / (square_root(squared_m * variance) + m_times_s0)
    return Score(sign(difference), size, difference**2 / squared_m)


def _moments(data: ExactData) -> tuple[Array, Array, Array]:
    """μ_kj − x̄_j, and each feature's variance within the classes and about x̄_j."""
    data.require_convertible(data.p)
    sums = []
    squares = []
    n_blocks = min(1 + data.n * data.p // BLOCK_CELLS, data.p)
    for features in np.array_split(np.arange(data.p), n_blocks):
        integers, unit = data.integers(features)
        sums.append(data.class_sums(integers) * unit)
        squares.append((integers * integers).sum(axis=0) * unit**2)
    class_sums = np.hstack(sums)
    sum_of_squares = np.concatenate(squares)

    means = class_sums / data.counts[:, None]
    overall_means = class_sums.sum(axis=0) / data.n
    within = sum_of_squares - (class_sums * means).sum(axis=0)
    total = sum_of_squares - data.n * overall_means**2
    return means - overall_means, within / (data.n - data.n_classes), total / (data.n - 1)


def _middle_variances(variances: Array, total_variances: Array) -> tuple[fmpq, fmpq]:
    """The two variances whose roots have the mean s₀.

    If the median is 0, it is taken over the positive variances, or else over the positive total ones.
    """
    ordered = sorted(variances)
    if ordered[len(ordered) // 2] == 0:
        ordered = sorted(variances[variances > 0]) or sorted(total_variances[total_variances > 0])
    return ordered[(len(ordered) - 1) // 2], ordered[len(ordered) // 2]
