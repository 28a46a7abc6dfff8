"""Which features are in the lasso's working set: the first ones, those that come in, and those that leave.

A feature's *ratio* is |x_jᵀr|/(μ·w_j) for the residual r. At a ratio over 1 it violates its KKT condition, so
features with a ratio near 1 are the next to be needed. These choices affect only the speed: `screening.py`
checks every feature that is outside. The shares and counts here were chosen by timing.
"""

import numpy as np

from sparseda.core.data import Array
from sparseda.fast._lasso.working_set import FEW_FEATURES, WorkingSet

# The ratio at which a feature comes in. With many rows a feature costs more, so it must be closer to 1.
ENTRY_RATIO = 0.9
ENTRY_RATIO_WITH_MANY_ROWS = 0.96
# The ratio under which a feature may lose its slot to one that comes in.
EVICTION_RATIO = 0.8
# A working set this large evicts features even if its caller would rather keep them.
LARGE_WORKING_SET = 768

# The features that come in at once, beyond the size of the support. The more a pass over X costs beside one
# feature's row of the Gram matrix, the more it should bring in.
INTAKE_WITH_MANY_ROWS = 48
MIN_INTAKE = 96
FEATURES_PER_INTAKE = 1000

# Where the p × p matrix WᵀW is small beside X, it is formed and all features come in: if there are this few,
FEW_FEATURES_IF_TALL = 384
# or if this share of them is needed anyway,
MAX_SHARE_IF_TALL = 0.6
# or if copies of the working set's columns would have more cells than this, which is 128 MB.
MAX_COPIED_CELLS = 2**24
# A caller that screens many times takes all features if p ≤ n, up to a Gram matrix of that same size.
MAX_FEATURES_TO_AVOID_SCREENING = 4096


def choose_first_features(working_set: WorkingSet, strengths: Array, screens_often: bool = False) -> None:
    """Fill an empty working set with the features of the greatest `strengths`/w_j, or with all of them.

    Unpenalised features come first. A fold starts with the features that the fit to all the rows needed.
    """
    if screens_often:
        working_set.has_many_rows = False  # different targets need different features, so allow evictions
    if _all_features_are_cheap(working_set, screens_often):
        working_set.add_all()
        return
    if working_set.has_many_rows and not working_set.n_unpenalised:
        _add_inherited_features(working_set)
    if working_set.state.m:
        return

    if working_set.is_weighted:
        weights = working_set.weights
        strengths = np.divide(strengths, weights, out=np.full(len(weights), np.inf), where=weights > 0)
    candidates = working_set.is_outside.nonzero()[0]
    count = _intake(working_set) + min(working_set.n_unpenalised, working_set.max_support)
    working_set.add(_highest(candidates, strengths[candidates], count))


def admit(
    working_set: WorkingSet, ratios: Array, first_doubts: Array | None = None, keep_small: bool = False
) -> Array:
    """Bring in the features that will be needed soonest, and return their slots.

    `ratios` come from a `Screening`, with its `first_doubts`, or from a forecast.
    If the working set is large, or is to be kept small, they replace features that are far from selection.
    """
    design = working_set.design
    candidates = (ratios > entry_ratio(working_set)).nonzero()[0]
    candidates = candidates[working_set.is_outside[candidates]]
    if not len(candidates):
        return candidates

    entering = candidates
    count = _intake(working_set) + working_set.support_size
    if len(candidates) > count:
        # Sort by the first solution that a feature puts in doubt, and then by its ratio, mapped into (0, 1).
        priorities = ratios[candidates] / (1 + ratios[candidates])
        if first_doubts is not None:
            priorities -= first_doubts[candidates]
        entering = _highest(candidates, priorities, count)

    new_size = working_set.state.m + len(entering)
    max_size_if_tall = min(MAX_SHARE_IF_TALL * working_set.n_usable, MAX_COPIED_CELLS / design.n)
    if design.scatter_is_small and new_size > max_size_if_tall:
        return working_set.add_all()
    if not working_set.has_many_rows and (keep_small or new_size > LARGE_WORKING_SET):
        return working_set.add(
            entering, _evictable_slots(working_set, ratios[working_set.features])[: len(entering)]
        )
    return working_set.add(entering)


def entry_ratio(working_set: WorkingSet) -> float:
    """The ratio above which a feature is brought in."""
    return ENTRY_RATIO_WITH_MANY_ROWS if working_set.has_many_rows else ENTRY_RATIO


def _evictable_slots(working_set: WorkingSet, ratios: Array) -> Array:
    """List the slots of penalised features whose `ratios`, by slot, are far from 1, the farthest first."""
    state = working_set.state
    slots = ((ratios < EVICTION_RATIO) & (state.beta[: state.m] == 0)).nonzero()[0]
    if working_set.n_unpenalised:
        slots = slots[state.weights[slots] > 0]
    return slots[ratios[slots].argsort()]


def _all_features_are_cheap(working_set: WorkingSet, screens_often: bool) -> bool:
    """Say whether the Gram matrix of all features costs less than the screening that it would save."""
    design = working_set.design
    p = working_set.n_usable
    if p <= FEW_FEATURES:
        return True
    if screens_often and p <= min(design.n, MAX_FEATURES_TO_AVOID_SCREENING):
        return True
    if not design.scatter_is_small:
        return False
    # WᵀW is passed over only for a single path on many dense columns.
    is_single_dense_path = design.single_use and not screens_often and not design.sparse
    columns_are_too_long = 2 * _intake(working_set) * design.n > MAX_COPIED_CELLS
    return not is_single_dense_path or p <= FEW_FEATURES_IF_TALL or columns_are_too_long


def _add_inherited_features(working_set: WorkingSet) -> None:
    """If the design is a fold, add the features whose block of WᵀW it can derive from that of all rows."""
    inherited = working_set.design.inherited_scatter()
    if inherited is None:
        return
    features, scatter = inherited
    varies = working_set.is_outside[features]
    if not varies.all():
        scatter = scatter[np.ix_(varies, varies)]
    working_set.add(features[varies], scatter=scatter)


def _intake(working_set: WorkingSet) -> int:
    if working_set.has_many_rows:
        return INTAKE_WITH_MANY_ROWS
    return max(MIN_INTAKE, working_set.design.p // FEATURES_PER_INTAKE)


def _highest(features: Array, priorities: Array, count: int) -> Array:
    """Pick the `count` of the sorted `features` with the highest `priorities`, and keep them sorted."""
    if len(features) <= count:
        return features
    chosen = features[priorities.argpartition(-count)[-count:]]
    chosen.sort()
    return chosen
