"""AHP, exactly. For each feature, with the best γ put in, the problem is

    min ½‖d − d̂‖² + 2√(Λ·N),    where N = Σ_k w_k|d̂_k| and Λ = λ·λ_γ·w^γ.

A minimiser has N = 0, or else is stationary: |d̂_k| = (|d_k| − t·w_k)₊ at t = √(Λ/N). On a support, let
a = Σw|d| and b = Σw². Then N = a − t·b, and so t²(a − t·b) = Λ. The objective falls with t below the smaller
positive root and above the larger, so only the smaller can be a minimum, and only if it is a simple root.
Entries leave in the order of their knots |d_k|/w_k, so there are at most K supports to try.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from flint import arb, fmpq

from sparseda.core.data import Array
from sparseda.validation.proofs.checking import centroids
from sparseda.validation.proofs.checking.centroids import Score, positive_part
from sparseda.validation.proofs.checking.data import ExactData
from sparseda.validation.proofs.checking.minimiser import Minimiser
from sparseda.validation.proofs.checking.numbers import ZERO, Number, rational, require, sign
from sparseda.validation.proofs.searching.hint import FindHint


class _Entry(NamedTuple):
    """A penalised class of one feature: its |d|, its weight, and a rational in the order of its knot."""

    k: int
    size: Number
    weight: Number
    knot_rank: fmpq


def minimiser(
    data: ExactData,
    lam: fmpq,
    hint: FindHint,
    lam_gamma: float,
    weights: tuple[Array, Array] | None,
    rounds: int | None,
) -> Minimiser:
    """The exact d̂. Weights of None are the adaptive ones, 1/max_k|d_k| and 1/|d_k|. It needs no hint."""
    require(
        rounds is None and lam_gamma > 0, "with rounds, or with lam_gamma=0, AHP's answer is no minimiser"
    )

    def shrunken_sizes(feature: int, scores: list[Score]) -> list[Number]:
        largest = max(scores, key=lambda score: score.rank).size
        sizes: list[Number] = [ZERO] * len(scores)
        if largest == 0 or (weights is not None and np.isinf(weights[0][feature])):
            return sizes
        w_gamma = 1 / largest if weights is None else rational(weights[0][feature])
        entries = []
        for k, score in enumerate(scores):
            given = None if weights is None else weights[1][k, feature]
            if score.sign == 0 or given == np.inf:
                continue
            if given == 0 or lam == 0 or w_gamma == 0:
                sizes[k] = score.size
            elif given is None:
                entries.append(_Entry(k, score.size, 1 / score.size, score.rank))
            else:
                entries.append(_Entry(k, score.size, rational(given), score.rank / rational(given) ** 2))

        t = _best_threshold(entries, lam * rational(lam_gamma) * w_gamma)
        if t is not None:
            for entry in entries:
                sizes[entry.k] = positive_part(entry.size - t * entry.weight)
        return sizes

    return centroids.minimiser(data, shrunken_sizes)


def _best_threshold(entries: list[_Entry], cost: Number) -> Number | None:
    """The t of the one global minimiser at Λ = `cost`, or None if that drops every penalised entry."""
    best = None
    least_change: Number = ZERO
    for t, change in _local_minima(entries, cost):
        if sign(change - least_change) < 0:  # Balls that overlap end the proof, so a winner is unique.
            best = t
            least_change = change
    return best


def _local_minima(entries: list[_Entry], cost: Number) -> Iterator[tuple[Number, Number]]:
    """Each support's smaller root t, if it gives that support, and its objective less that at N = 0."""
    for least_rank in sorted({entry.knot_rank for entry in entries}):
        kept = [entry for entry in entries if entry.knot_rank >= least_rank]
        a = sum((entry.weight * entry.size for entry in kept), ZERO)
        b = sum((entry.weight**2 for entry in kept), ZERO)
        # With t = x·a/b, the cubic is x²(1 − x) = Λb²/a³, whose left side peaks at 4/27.
        share_of_peak = 27 * cost * b**2 / (4 * a**3)
        if sign(1 - share_of_peak) <= 0:
            continue
        angle = arb(share_of_peak).sqrt().asin() / 3
        t = 4 * angle.sin() * (angle + arb.pi() / 3).sin() / 3 * a / b  # Viète's formula
        support = [entry.k for entry in entries if sign(entry.size - t * entry.weight) > 0]
        if support != [entry.k for entry in kept]:
            continue
        gain = (sum((entry.size**2 for entry in kept), ZERO) - t**2 * b) / 2
        yield t, 2 * cost / t - gain  # √(ΛN) = Λ/t
