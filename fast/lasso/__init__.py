"""The least-squares formulations' lasso path: min ½‖t − Xβ‖² + ½·ridge·‖β‖² + μ·Σ_j w_j|β_j|.

The target t gives each row its class's score. Several μ are solved on the working set, one product
with X checks them all, and those that fail are solved again with the features that they lacked.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from sparseda.core.data import Array
from sparseda.core.solution import merged
from sparseda.fast import accuracy, grid
from sparseda.fast.lasso.minimise import follow
from sparseda.fast.lasso.refine import refine
from sparseda.fast.lasso.ridge import RowSpace
from sparseda.fast.lasso.state import STATUS
from sparseda.fast.lasso.working_set import Crowded, WorkingSet
from sparseda.fast.vectors import EPS

STRIDE = 28  # the most values of μ between two checks

Piece = tuple[Array, Array]  # features, and a row of their coefficients for each solution


class Fits(NamedTuple):
    """Lasso solutions, one in each row."""

    features: Array
    values: Array  # β on `features`
    centres: Array  # (μ_k − x̄)ᵀβ for each class
    spread: Array  # ‖Wβ‖²
    l1: Array  # Σ_j w_j|β_j|
    gap: Array


def lasso(members: WorkingSet, scores: Array, asked: Array) -> Fits:
    """The solutions at the values of μ `asked` for, in the order given, from the working set's state."""
    mus, back = grid.descending(asked)
    solved, pieces, statuses = [], [], np.zeros(len(mus), STATUS)
    with suppress(Crowded):
        for batch, piece in _on_members(members, scores, mus, statuses):
            solved.append(batch)
            pieces.append(piece)
    if sum(map(len, solved)) < len(mus):
        solved.append(np.delete(np.arange(len(mus)), [i for batch in solved for i in batch]))
        pieces.extend(_in_row_space(RowSpace(members), scores, mus, solved[-1], statuses))

    features, values = pieces[0]
    if len(pieces) > 1:
        features, values = merged(pieces)
        values = values[np.concatenate(solved).argsort()]
    inexact = statuses["cancelling"] if members.plain else statuses["cancelling"] | statuses["faint"]
    if np.count_nonzero(inexact):
        pieces = [
            refine(members, scores, mu, features, beta, status) if again else (features, beta)
            for mu, beta, status, again in zip(mus, values, statuses, inexact, strict=True)
        ]
        features, values = merged([(used, beta.reshape(1, -1)) for used, beta in pieces])
    fits = _measured(members, features, values, mus, statuses)
    return fits if mus is asked else Fits(features, *(part[back] for part in fits[1:]))


def _on_members(
    members: WorkingSet, scores: Array, mus: Array, statuses: Array
) -> Iterator[tuple[Array, Piece]]:
    """Batches of places in `mus`, with their solutions. `statuses` is filled in."""
    design = members.design
    c, length = members.correlations(scores), float(design.counts @ scores**2) ** 0.5
    if not members.state.m:
        members.start(np.abs(c))
    if mus[-1] == 0:
        members.take_all()
    pending = np.arange(len(mus))
    while len(pending):
        features, size = members.features, members.size
        batch = pending if members.complete else pending[:STRIDE]
        # Once a good share of the unused members has come in, the next ones are unlikely to be members.
        most = design.p if members.complete else size + (len(features) - size) // 8
        betas, latest = np.empty((len(batch), len(features))), np.empty(len(batch), STATUS)
        count = follow(members.state, members.plain, c[features], length, mus[batch], most, betas, latest)
        members.resume()
        batch, pending, betas, latest = batch[:count], pending[count:], betas[:count], latest[:count]
        statuses.put(batch, latest)
        if count and not members.complete:
            # A float32 copy pays at once if X is small, and else when many checks are still to come.
            if len(pending) > (count if design.X.size <= 2**21 else 6 * count):
                design.matrix.hold()
            ahead = mus[pending[: min(count, STRIDE // 2)][-1]] if len(pending) else None
            passed = _check(members, scores, betas, mus[batch], latest, ahead)
            batch, pending, betas = batch[passed], np.concatenate([batch[~passed], pending]), betas[passed]
        used = betas.any(axis=0)
        yield batch, (features[used], betas.compress(used, axis=1))


def _in_row_space(
    solver: RowSpace, scores: Array, mus: Array, places: Array, statuses: Array
) -> Iterator[Piece]:
    for i in places:
        beta, gap = solver.solve(scores, mus[i])
        statuses[i] = 0
        square = solver.fitted @ solver.fitted + solver.ridge * beta @ beta
        statuses[["gap", "l1", "square"]][i] = gap, solver.weights @ np.abs(beta), square
        yield np.flatnonzero(beta), beta[None, beta != 0]


def _check(
    members: WorkingSet, scores: Array, betas: Array, mus: Array, statuses: Array, ahead: float | None
) -> Array:
    """Which solutions hold on all features. The features that come in are those needed down to `ahead`."""
    # While the signs stay put the residual is linear in μ, so the ends of such a run vouch for all of it.
    signs = np.sign(betas)
    turns = (signs[1:] != signs[:-1]).any(axis=1)
    ends = np.ones(len(mus), dtype=bool)
    ends[1:-1] = turns[1:] | turns[:-1]
    residuals = members.residuals(statuses["nu"][ends, None] * scores, betas[ends])
    mus, noise = mus[ends], statuses["noise"][ends]
    if ahead is not None and len(mus) > 1 and ahead < mus[-1]:
        slope = (residuals[-1] - residuals[-2]) / (mus[-1] - mus[-2])
        residuals = np.concatenate([residuals, [residuals[-1] + (ahead - mus[-1]) * slope]])
        mus, noise = np.concatenate([mus, [ahead]]), np.concatenate([noise, noise[-1:]])
    passed, before = members.check(residuals, mus, noise), np.cumsum(ends) - 1
    return passed[before] & passed[before + ~ends]


def _measured(members: WorkingSet, features: Array, values: Array, mus: Array, statuses: Array) -> Fits:
    """‖Wβ‖² is from βᵀGβ where the subtraction leaves the objective 11 digits, and else from the columns."""
    design, l1 = members.design, statuses["l1"]
    centres = values @ design.means.take(features, axis=1).T
    spread = statuses["square"] - centres**2 @ (members.between**2 * design.counts)
    if members.ridge:
        spread -= members.ridge * np.vecdot(values, values)
    blurred = statuses["noise"] ** 2 > 1e-11 * EPS * (spread + mus * l1)
    if np.count_nonzero(blurred):
        spread[blurred] = np.square(values[blurred] @ design.columns(features, between=0)).sum(axis=1)
    gaps = accuracy.reached(statuses["gap"], members.state.tol)
    return Fits(features, values, centres, np.maximum(spread, 0), l1, gaps)
