"""Whether solutions on a working set hold on all features. Feature j may stay at 0 while ‖g_j‖ ≤ μ·c_j.

The symbols are those of `problem.py`: g = C − BG = O + RAᵀ, where R = T − BA and no row of A is longer
than 1. B is (L, q, m) on the working set, for L falling values of μ.

A product with X gives g, and costs as much again for each further μ. But g is affine in R. So if a residual
is a mixture of others, whose g is known, plus E, then

    ‖g_j‖ ≤ (the same mixture of their ‖g_j‖) + ‖E‖₂.

This clears most features. The rest are *in doubt*, and only their columns are read. A feature that is wrongly
taken for a violator costs only time, since it joins the working set and is checked exactly there.
"""

from typing import NamedTuple

import numpy as np

from sparseda.core.data import Array
from sparseda.fast._common.jit import kernel
from sparseda.fast._group.bounds import bounds_from_residuals, forgiven_rounding, gradient_bounds
from sparseda.fast._group.knots import Knot, interpolated, shares_of_knots
from sparseda.fast._group.problem import Problem, lengths
from sparseda.fast._group.working_set import WorkingSet, as_rows

N_ANCHORS = 3  # With the middle of a stage beside its ends, ‖E‖₂ is seldom over a tenth of μ·c_j.
FIXED_COST_OF_ANCHORS = 5e6  # the multiplications that BLAS does in the time of their extra calls
COST_TO_READ_A_COLUMN = 150  # Picking a column out of X takes as long as its products with this many vectors.
COST_OF_A_SPARSE_TERM = 4  # in G, over that of a term in a product, where the terms are adjacent in memory
CELLS_IN_A_BLOCK = 2**23  # of G, read from a sparse X at once: 64 MB
LEAST_BLOCK_WIDTH = 512  # A feature of a block also takes about this many cells of working memory.


class Screening(NamedTuple):
    """What the features outside the working set show of L solutions."""

    lacks_features: Array  # (L,): whether some feature may violate its condition
    nearness: Array  # (p,): about the largest ‖g_j‖/(μ·c_j), and at least 1 for a feature that is lacked
    gradients: dict[int, Array]  # g, (q, p), at the last solution and an earlier one, by their places


def by_anchors(working_set: WorkingSet, B: Array, mus: Array) -> Screening:
    """Screen with a product for only a few solutions, the *anchors*. The others are near their mixtures."""
    problem = working_set.problem
    n_mus, q, _ = B.shape
    saved_work = (n_mus - N_ANCHORS) * q * problem.design.n * problem.design.p
    if saved_work <= FIXED_COST_OF_ANCHORS or problem.full_gram is not None:
        return by_product(working_set, B, mus)
    residuals = working_set.residuals(B)
    rounding = forgiven_rounding(problem, B)
    anchors = np.arange(N_ANCHORS) * (n_mus - 1) // (N_ANCHORS - 1)
    bounds, last_g = bounds_from_residuals(problem, residuals[anchors], mus[anchors], rounding[anchors])

    shares = _shares_of_anchors(mus, anchors)
    mixtures = shares @ residuals[anchors].reshape(N_ANCHORS, -1)
    E = residuals - mixtures.reshape(residuals.shape)
    radii = _spectral_norms(E @ E.mT)
    inverse_costs = problem.inverse_costs.copy()
    inverse_costs[working_set.features] = 0  # These have been checked already.
    nearness, in_doubt = _find_doubts(bounds, mus[anchors], shares, radii, inverse_costs, mus)
    n_vectors = n_mus * q
    if len(in_doubt) * (COST_TO_READ_A_COLUMN + n_vectors) > problem.design.p * n_vectors:
        return by_product(working_set, B, mus)

    lacks_features = np.zeros(n_mus, dtype=bool)
    for batch in problem.design.batches(len(in_doubt)):
        features = in_doubt[batch]
        g_lengths = lengths(_gradients(problem, residuals, features)) - rounding[:, None]
        exact_nearness = g_lengths * inverse_costs[features] / mus[:, None]
        lacks_features |= exact_nearness.max(axis=1) > 1
        nearness[features] = exact_nearness.max(axis=0)
    gradients = dict(zip(anchors[-len(last_g) :].tolist(), last_g, strict=True))
    return Screening(lacks_features, nearness, gradients)


def by_product(working_set: WorkingSet, B: Array, mus: Array) -> Screening:
    """Screen with a product for every solution."""
    bounds, last_g = gradient_bounds(working_set, B, mus)
    gradients = dict(enumerate(last_g, start=len(mus) - len(last_g)))
    return _from_bounds(working_set, bounds, mus, gradients)


def by_knots(working_set: WorkingSet, B: Array, mus: Array, start: Knot, end: Knot) -> Screening:
    """Screen solutions near the line between two knots whose gradients are exact.

    If a solution is a change away from that line, E is −change·A. Neither A nor a residual is needed, which
    suits a sparse X.
    """
    problem = working_set.problem
    design = problem.design
    shares = shares_of_knots(start, end, mus)
    change = B - interpolated(start, end, mus, working_set.features)
    known_g = np.array([start.g, end.g])
    change_times_gram = (as_rows(change) @ working_set.gram).reshape(change.shape)
    radii = _spectral_norms(change_times_gram @ change.mT)
    bounds = shares @ lengths(known_g) + radii[:, None]
    bounds[:, working_set.features] = 0

    in_doubt = np.flatnonzero((problem.entry_mus(bounds) > mus[:, None]).any(axis=0))
    changed = change.any(axis=(0, 1))
    # Each stored value of a column in doubt meets those that the changed features have in its row.
    changed_in_a_row = changed.sum() * design.X.size / (design.X.shape[0] * design.p)
    if len(in_doubt) * changed_in_a_row * COST_OF_A_SPARSE_TERM > design.p * len(as_rows(B)):
        return by_product(working_set, B, mus)

    n_blocks = 1 + len(in_doubt) * (changed.sum() + LEAST_BLOCK_WIDTH) // CELLS_IN_A_BLOCK
    for part in np.array_split(in_doubt, n_blocks):
        moves = problem.gram_block(part, working_set.features[changed]) @ as_rows(change)[:, changed].T
        mixed_g = np.tensordot(shares, known_g[..., part], 1)
        bounds[:, part] = lengths(mixed_g - moves.T.reshape(mixed_g.shape))
    return _from_bounds(working_set, bounds, mus, {})


def _from_bounds(
    working_set: WorkingSet, bounds: Array, mus: Array, gradients: dict[int, Array]
) -> Screening:
    """What `bounds` on every ‖g_j‖, (L, p), show. They are overwritten."""
    bounds[:, working_set.features] = 0
    entry_mus = working_set.problem.entry_mus(bounds)
    lacks_features = entry_mus.max(axis=1) > mus
    nearness = (entry_mus[lacks_features] / mus[lacks_features, None]).max(axis=0, initial=0)
    return Screening(lacks_features, nearness, gradients)


def _gradients(problem: Problem, residuals: Array, features: Array) -> Array:
    """g = O + RAᵀ on some features, in float64."""
    n_mus, q, _ = residuals.shape
    g = (as_rows(residuals) @ problem.columns(features).T).reshape(n_mus, q, -1)
    if len(problem.offset):
        g += problem.offset[:, features]
    return g


def _spectral_norms(squares: Array) -> Array:
    """Each ‖E‖₂, from the matrices EEᵀ."""
    return np.sqrt(np.abs(np.linalg.eigvalsh(squares)[:, -1]))


@kernel
def _shares_of_anchors(mus: Array, anchors: Array) -> Array:
    """Each μ as a mixture of the two anchors' on either side of it: (L, anchors)."""
    shares = np.zeros((len(mus), len(anchors)))
    for k in range(len(anchors) - 1):
        first = anchors[k]
        last = anchors[k + 1]
        for i in range(first, last + 1):
            shares[i, k] = (mus[i] - mus[last]) / (mus[first] - mus[last])
            shares[i, k + 1] = 1 - shares[i, k]
    return shares


@kernel
def _find_doubts(
    bounds: Array, anchor_mus: Array, shares: Array, radii: Array, inverse_costs: Array, mus: Array
) -> tuple[Array, Array]:
    """Each feature's largest nearness at an anchor, and the features that are in doubt at any μ.

    `bounds` are the anchors', and `radii` are the solutions' ‖E‖₂. Most features are cleared at once, by that
    nearness and the largest radius.
    """
    p = len(inverse_costs)
    nearness = np.zeros(p)
    for k in range(len(bounds)):
        for j in range(p):
            nearness[j] = max(nearness[j], bounds[k, j] * inverse_costs[j] / anchor_mus[k])
    largest_radius = 0.0
    for i in range(len(mus)):
        largest_radius = max(largest_radius, radii[i] / mus[i])

    in_doubt = np.empty(p, np.intp)
    count = 0
    for j in range(p):
        if nearness[j] + largest_radius * inverse_costs[j] <= 1:
            continue
        for i in range(len(mus)):
            bound = radii[i]
            for k in range(len(bounds)):
                bound += shares[i, k] * bounds[k, j]
            if bound * inverse_costs[j] > mus[i]:
                in_doubt[count] = j
                count += 1
                break
    return nearness, in_doubt[:count]
