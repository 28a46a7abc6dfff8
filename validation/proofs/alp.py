"""ALP, exactly: min ½‖d − d̂‖² + λ·Σ_j w_j·max_k|d̂_kj|, which is strictly convex.

The minimiser clips |d_j| at the level that cuts off a total of λw_j, or at 0 if there is not that much. If
the m largest entries are clipped, that level is (their sum − λw_j)/m, and the true m maximises it.
"""

from itertools import accumulate

import numpy as np
from flint import arb, fmpq

from sparseda.core.data import Array
from sparseda.validation.proofs.checking import centroids
from sparseda.validation.proofs.checking.centroids import Score, positive_part
from sparseda.validation.proofs.checking.data import ExactData
from sparseda.validation.proofs.checking.minimiser import Minimiser
from sparseda.validation.proofs.checking.numbers import ZERO, Number, rational
from sparseda.validation.proofs.searching.hint import FindHint


def minimiser(data: ExactData, lam: fmpq, hint: FindHint, weights: Array | None) -> Minimiser:
    """The exact d̂. Weights of None are the adaptive ones, 1/max_k|d_kj|. A closed form needs no hint."""

    def shrunken_sizes(feature: int, scores: list[Score]) -> list[Number]:
        falling = [score.size for score in sorted(scores, key=lambda score: score.rank, reverse=True)]
        if falling[0] == 0 or (weights is not None and np.isinf(weights[feature])):
            return [ZERO] * len(scores)
        penalty = lam / falling[0] if weights is None else lam * rational(weights[feature])
        sums = list(accumulate(falling))
        if positive_part(sums[-1] - penalty) == 0:
            return [ZERO] * len(scores)
        level: Number = ZERO
        for n_clipped, total in enumerate(sums, start=1):
            level = _larger(level, (total - penalty) / n_clipped)
        return [-_larger(-score.size, -level) for score in scores]

    return centroids.minimiser(data, shrunken_sizes)


def _larger(first: Number, second: Number) -> Number:
    """max(first, second), which for balls that overlap is a ball around both."""
    if first >= second:
        return first
    if second >= first:
        return second
    return arb(first).max(arb(second))
