"""The lasso path that serves DSDA, FSDA, ROAD and SOS: min ½‖t − Xβ‖² + ½·ridge·‖β‖² + μ‖β‖₁.

The target t gives each row its class's score. Several μ are solved on the working set, one product
with X checks them all, and those that fail are solved again with the features that they lacked.
"""

from typing import NamedTuple

import numpy as np

from sparseda.core.data import Array
from sparseda.fast import grid
from sparseda.fast.descent import follow
from sparseda.fast.working_set import WorkingSet
import os
EVENTS = float(os.environ.get("EVENTS", 60))
LOG = os.environ.get("LOG")

class Fits(NamedTuple):
    """Lasso solutions: `values` is (L, len(features)), and `spread` is ‖Wβ‖² for each."""

    features: Array
    values: Array
    spread: Array


def lasso(members: WorkingSet, scores: Array, mus: Array) -> Fits:
    """The solutions at `mus`, in the order given, going on from the working set's state."""
    design = members.design
    mus, back = grid.descending(mus)
    length = float(np.sqrt(design.counts @ scores**2))
    if not members.state.m:
        members.start(np.abs((scores * design.counts) @ design.means))
    if mus[-1] == 0:
        members.require_unique()
    pending, stride = np.arange(len(mus)), 16
    solved, spread = [], np.empty(len(mus))
    while len(pending):
        batch, pending = np.split(pending, [len(pending) if members.complete else stride])
        features, size = members.features, members.size
        betas, notes = np.empty((len(batch), len(features))), np.empty((len(batch), 2))
        c, done = members.correlations(scores), 0
        while (done := follow(members.state, c, length, mus[batch], done, betas, notes)) < len(batch):
            members.resume()
        fitted = members.fitted(betas)
        within = fitted - (members.between * betas @ design.means[:, features].T)[:, design.y]
        spread[batch] = np.einsum("ij,ij->i", within, within)
        passed = np.ones(len(batch), dtype=bool)
        if not members.complete:
            residuals, at, noise = notes[:, :1] * scores[design.y] - fitted, mus[batch], notes[:, 1]
            stride = int(np.clip(EVENTS * (len(batch) / (1 + abs(members.size - size)))**.5/3, 4, 16))
            if len(pending) and len(batch) > 1:
                # The residual is piecewise linear in μ, so its last piece tells which features come next.
                ahead = mus[pending[:stride][-1]]
                slope = (residuals[-1] - residuals[-2]) / (at[-1] - at[-2])
                residuals = np.vstack([residuals, residuals[-1] + (ahead - at[-1]) * slope])
                at, noise = np.append(at, ahead), np.append(noise, noise[-1])
            passed = members.check(residuals, at, np.ascontiguousarray(noise))[: len(batch)]
            pending = np.concatenate([batch[~passed], pending])
            stride += np.count_nonzero(~passed)
            if LOG: print(batch, (~passed).sum(), members.size, members.state.m, np.isin(members.features, features, invert=True).sum())
        used = np.flatnonzero(betas[passed].any(axis=0))
        solved.append((batch[passed], features[used], betas[passed][:, used]))

    features = np.unique(np.concatenate([part[1] for part in solved]))
    values = np.zeros((len(mus), len(features)))
    for rows, used, betas in solved:
        values[rows[:, None], np.searchsorted(features, used)] = betas
    return Fits(features, values[back], spread[back])
