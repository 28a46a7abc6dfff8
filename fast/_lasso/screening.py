"""Whether solutions on the working set are solutions on all features, from one product with X.

A solution with residual r at the penalty μ has the dual point u = r/μ. A feature outside the working set is
optimal at 0 if its *ratio* |x_jᵀu|/w_j is at most 1.

Of a run of solutions, only a few dual points, the *anchors*, are multiplied with X. Each other point u is
within a known radius of a point ū on the chord between two anchors (see `anchors.py`). Then x_jᵀū is found
by interpolation, and by the Cauchy–Schwarz inequality

    |x_jᵀu|/w_j ≤ |x_jᵀū|/w_j + radius·‖x_j‖/w_j.

Where this bound is over 1, feature j puts that solution *in doubt*. A solution that no feature puts in doubt
is proved to hold. The features in doubt join the working set, where they can be checked exactly.
"""

from typing import NamedTuple

import numpy as np

from sparseda.core.data import Array
from sparseda.fast._common.jit import kernel
from sparseda.fast._common.thin import FEW
from sparseda.fast._common.vectors import dot
from sparseda.fast._lasso.state import Stretch
from sparseda.fast._lasso.working_set import WorkingSet

# A gradient may exceed μ·w_j by this many times the estimate of its rounding error. That is twice what the
# solver forgives, so that a feature which it has accepted at 0 is not put in doubt again.
FORGIVEN_ROUNDING = 4
# Products are taken in float32 only if that moves no ratio by more than this, so that few more are in doubt.
MAX_FLOAT32_ERROR = 2e-3
# The ratio of a feature whose product overflowed in float32.
HUGE_RATIO = 1e300


class DualPoints(NamedTuple):
    """The dual points of a run of solutions."""

    anchors: Array  # (anchors, n), times the working set's `longest_norm`, to stay in float32's range
    places: Array  # for each solution; 1.25 means a quarter of the way from anchor 1 to anchor 2
    radii: Array  # for each solution, the distance from that place less the rounding error that is forgiven


class Screening(NamedTuple):
    """What one product with X showed of each of the p features."""

    ratios: Array  # the largest at any anchor; at least 1 if the feature may be needed
    first_doubts: Array  # the first solution that the feature puts in doubt, or else the number of solutions
    last_ratios: Array  # at the last anchor, with the sign of x_jᵀu
    last_changes: Array  # in that signed ratio, since the anchor before


def screen(working_set: WorkingSet, points: DualPoints) -> Screening:
    """Multiply the anchors with X, and find the features that are in doubt or nearly so."""
    working_set.require_small_support(max(working_set.support_size, working_set.n_unpenalised))
    design = working_set.design
    ratios = np.zeros(design.p)
    first_doubts = np.full(design.p, len(points.places), dtype=np.int32)
    last_ratios = np.empty(design.p)
    last_changes = np.empty(design.p)
    error = _float32_error(working_set, points.anchors)
    dtype = np.float32 if error else np.float64
    for part, products in design.products(points.anchors, working_set.between, dtype):
        scales = working_set.ratio_scales[part]
        _record_ratios(products, scales, ratios[part], last_ratios[part], last_changes[part])
        _find_doubts(
            products,
            scales,
            error,
            points.places,
            points.radii,
            working_set.weighted_norms[part],
            working_set.is_outside[part],
            ratios[part],
            first_doubts[part],
        )
    return Screening(ratios, first_doubts, last_ratios, last_changes)


def screen_residuals(working_set: WorkingSet, residuals: Array, mu: float, roundings: Array) -> Screening:
    """Screen solutions at one μ, each as an anchor. `roundings` are those of their statuses."""
    anchors = residuals * (working_set.longest_norm / mu)
    places = np.arange(len(residuals), dtype=np.float64)
    return screen(working_set, DualPoints(anchors, places, -FORGIVEN_ROUNDING * roundings / mu))


def count_verified(
    working_set: WorkingSet, stretch: Stretch, c: Array, screening: Screening, slots: Array
) -> int:
    """Count the solutions, from the first, that hold on all features. `c` is Xᵀt on all of them.

    The features at `slots` have come in since `screening`, and are checked exactly on the Gram matrix.
    Any other feature in doubt is taken for a violator.
    """
    state = working_set.state
    return _count_verified(
        stretch,
        screening.first_doubts,
        working_set.is_outside,
        c,
        slots,
        working_set.features,
        state.gram,
        state.weights,
        state.norms,
    )


def _float32_error(working_set: WorkingSet, anchors: Array) -> float:
    """Bound the error of a ratio in float32; or return 0 if float64 should be used."""
    matrix = working_set.design.matrix
    # Converting X to float32 on the way pays only for many anchors.
    if len(anchors) <= 2 * FEW and not matrix.has_float32:
        return 0.0
    longest_anchor = max(np.vecdot(anchors, anchors).tolist()) ** 0.5
    error = matrix.float32_error * max(working_set.between, 1) * longest_anchor
    return error if error < MAX_FLOAT32_ERROR else 0.0


@kernel
def _record_ratios(
    products: Array, scales: Array, ratios: Array, last_ratios: Array, last_changes: Array
) -> None:
    """Fill in those fields of `Screening`. Anchor k gives feature j the ratio |products[k, j]|·scales[j]."""
    for k in range(len(products)):
        for j in range(len(scales)):
            ratio = abs(products[k, j]) * scales[j]
            ratio = ratio if ratio < HUGE_RATIO else HUGE_RATIO  # NaN too
            ratios[j] = ratio if ratio > ratios[j] else ratios[j]

    last = len(products) - 1
    previous = max(last - 1, 0)
    for j in range(len(scales)):
        last_ratios[j] = products[last, j] * scales[j]
        last_changes[j] = (products[last, j] - products[previous, j]) * scales[j]


@kernel
def _find_doubts(
    products: Array,
    scales: Array,
    error: float,
    places: Array,
    radii: Array,
    weighted_norms: Array,
    is_outside: Array,
    ratios: Array,
    first_doubts: Array,
) -> None:
    """Fill in `first_doubts`, allowing each ratio an `error` from its product.

    Most features are cleared at once, by their largest ratio and the largest radius. Of the others, those in
    the working set have their ratio raised to 1, since they may be selected between two anchors and must not
    be evicted. So do those in doubt, which must come in.
    """
    last = len(products) - 1
    largest_radius = 0.0
    for i in range(len(radii)):
        largest_radius = max(largest_radius, radii[i])
    for j in range(np.uint64(len(scales))):
        if ratios[j] + error + largest_radius * weighted_norms[j] <= 1:
            continue
        if not is_outside[j]:
            ratios[j] = max(ratios[j], 1.0)
            continue
        for i in range(len(places)):
            anchor = int(places[i])
            chord = products[min(anchor + 1, last), j] - products[anchor, j]
            product = products[anchor, j] + (places[i] - anchor) * chord
            if not abs(product) * scales[j] + error + radii[i] * weighted_norms[j] <= 1:
                first_doubts[j] = i
                ratios[j] = max(ratios[j], 1.0)
                break


@kernel
def _count_verified(
    stretch: Stretch,
    first_doubts: Array,
    is_outside: Array,
    c: Array,
    slots: Array,
    features: Array,
    gram: Array,
    weights: Array,
    norms: Array,
) -> int:
    """Do the work of `count_verified`. The last four arrays are indexed by slot, not by feature."""
    count = len(stretch.mus)
    for j in range(len(first_doubts)):
        if first_doubts[j] < count and is_outside[j]:
            count = first_doubts[j]
    for slot in slots:
        j = features[slot]
        for i in range(first_doubts[j], count):
            status = stretch.statuses[i]
            gradient = status.nu * c[j] - dot(gram[slot], stretch.betas[i], stretch.betas.shape[1])
            limit = stretch.mus[i] * weights[slot] + FORGIVEN_ROUNDING * status.rounding * norms[slot]
            if not abs(gradient) <= limit:
                count = i
                break
    return count
