"""Whether a minimiser is unique, and if not, which features can stand in for each other.

Near one minimiser, the others are reached by the moves d in a cone: some equalities E·d = 0 and some
inequalities G·d ≥ 0. The minimisers form a convex set, so a coefficient differs between them exactly if
some move in that cone changes it.
"""

import numpy as np

from sparseda.core.data import Array
from sparseda.validation.proofs.checking.minimiser import StandIns
from sparseda.validation.proofs.checking.numbers import ONE, appended, null_space, product, zeros
from sparseda.validation.proofs.checking.simplex import maximise


def stand_ins(features: Array, equalities: Array, inequalities: Array) -> StandIns:
    """The groups of features that the cone's moves change together. E and G have a column for each."""
    while True:
        moves = null_space(equalities)
        slopes = product(inequalities, moves)
        can_bind = (slopes != 0).any(axis=1)
        is_forced = _forced_to_zero(slopes[can_bind])
        if not is_forced.any():  # Some move then meets every inequality strictly, so the cone spans `moves`.
            return grouped(features, moves != 0)
        equalities = np.vstack([equalities, inequalities[can_bind][is_forced]])


def grouped(features: Array, is_moved: Array) -> StandIns:
    """The features that some move changes, joined wherever one move, a column of `is_moved`, changes both."""
    groups: list[set[int]] = []
    for move in is_moved.T:
        moved = set(features[move].tolist())
        joined = moved.union(*(group for group in groups if group & moved))
        groups = [group for group in groups if not group & moved] + [joined]
    return tuple(sorted(tuple(sorted(group)) for group in groups))


def _forced_to_zero(slopes: Array) -> Array:
    """Some rows that are 0 at every z with slopes·z ≥ 0. There are none only if some z makes all positive.

    By Gordan's theorem, they are the rows with a weight in a non-negative sum of rows that vanishes.
    """
    ones = np.full(len(slopes), ONE)
    limits = appended(zeros(2 * slopes.shape[1]), ONE)
    solved = maximise(ones, np.vstack([slopes.T, -slopes.T, ones]), limits)
    assert solved is not None  # The weights add up to at most 1.
    return solved[0] > 0
