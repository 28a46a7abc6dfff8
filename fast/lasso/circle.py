"""The global minimum of SOS's first direction with three classes, by branch and bound on a circle of scores.

Each score's β-step leaves a residual u, which is a dual point: for any target t, the β-step's minimum is at
least 2tᵀu − ‖u‖². So is any mix of two such points. Along an arc, the mix of those at its ends gives a bound
that is quadratic in the share of each, and an arc is split where that bound is lowest.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import SolverError
from sparseda.core.solution import merged
from sparseda.fast.lasso import Piece
from sparseda.fast.lasso.alternation import Alternation
from sparseda.fast.lasso.minimise import follow
from sparseda.fast.lasso.state import STATUS
from sparseda.fast.lasso.working_set import Crowded, WorkingSet

FIRST = 5  # the evenly spaced scores that the search begins with, on half of the circle as −θ is as good as θ
MOST = 10_000


class Survey(NamedTuple):
    """Scores around the circle with their β, between which none is lower than the `lowest` by tol·n."""

    scores: Array
    features: Array
    values: Array
    lowest: int


def survey(alternate: Alternation, basis: Array, a: Array, mu: float) -> Survey:
    """Search the scores that the two rows of `basis` span, beginning at `a @ basis`."""
    members = alternate.members
    slack = max(members.state.tol, 1e-12) * members.design.n
    new = np.arctan2(a[1], a[0]) + np.pi * np.arange(FIRST) / FIRST
    angles, known = np.empty(0), []
    while len(angles) < MOST:
        angles = np.concatenate([angles, new])
        features, values = merged([*known, *_beta_steps(alternate, _at(new) @ basis, mu)])
        order = angles.argsort()
        angles, values = angles[order], values[order]
        known, ends = [(features, values)], np.append(angles, angles[0] + np.pi)
        scores, betas = _at(ends) @ basis, np.vstack([values, -values[:1]])
        minima, bounds, shares = _bounds(members, scores, features, betas)
        arcs = [
            i
            for i in np.flatnonzero(bounds < minima.min() - slack)
            if betas[i : i + 2].any() or not _idle(members, scores[i], scores[i + 1], mu)
        ]
        if not arcs:
            return Survey(scores[:-1], features, values, int(minima.argmin()))
        new = ends[arcs] + np.clip(shares[arcs], 0.05, 0.95) * np.diff(ends)[arcs]
    raise SolverError(f"the search for SOS's best score had not closed after {MOST:,} of them")


def _at(angles: Array) -> Array:
    return np.array([np.cos(angles), np.sin(angles)]).T


def _bounds(members: WorkingSet, scores: Array, features: Array, betas: Array) -> tuple[Array, Array, Array]:
    """For each arc: the minimum at its start, a lower bound along it, and the share at which that is met."""
    design = members.design
    pairs = np.stack([betas[:-1], betas[1:]], axis=1)
    targets = np.stack([scores[:-1], scores[1:]], axis=1)
    misses = targets - pairs @ design.means[:, features].T
    tu = (targets * design.counts) @ misses.mT
    uu = (misses * design.counts) @ misses.mT + design.spread(features, pairs)
    if members.ridge:
        uu += members.ridge * pairs @ pairs.mT
    start, cross, end = tu[:, 0, 0], (tu[:, 0, 1] + tu[:, 1, 0]) / 2, tu[:, 1, 1]
    least, bulge = np.minimum(np.minimum(start, end), cross), 1 - (scores[:-1] * scores[1:]) @ design.priors
    # The bound's Bézier coefficients. The arc lies outside its chord, which lifts the middle one.
    first, middle, last = (
        2 * start - uu[:, 0, 0],
        2 * cross - uu[:, 0, 1] + least * bulge,
        2 * end - uu[:, 1, 1],
    )
    down, up = np.maximum(first - middle, 0), np.maximum(last - middle, 0)
    shares = down / np.maximum(down + up, 1e-300)
    bounds = np.where(up > 0, first - shares * down, np.minimum(first, last))
    return first, np.where(least < 0, 0, np.maximum(bounds, 0)), np.where(least < 0, 0.5, shares)


def _idle(members: WorkingSet, start: Array, end: Array, mu: float) -> bool:
    """Whether β = 0 on the whole triangle that an arc's ends make with its tangents."""
    corners = np.array([start, end, (start + end) / (1 + (start * end) @ members.design.priors)])
    return bool((np.abs(members.correlations(corners)) <= mu * members.weights).all())


def _beta_steps(alternate: Alternation, scores: Array, mu: float) -> list[Piece]:
    """The β of each score. One product with X checks them all, and the hard ones are solved alone."""
    members, design = alternate.members, alternate.members.design
    found: dict[int, Piece] = {}
    pending, mus = np.arange(len(scores)), np.array([mu])
    with suppress(Crowded):
        if mu == 0:
            members.take_all()
        while len(pending):
            features = members.features
            C = (scores[pending] * design.counts) @ design.means[:, features]
            betas, statuses = np.empty(C.shape), np.empty(len(C), STATUS)
            for i, c in enumerate(C):
                into = betas[i : i + 1], statuses[i : i + 1]
                while not follow(members.state, members.plain, c, design.n**0.5, mus, design.p, *into):
                    members.resume()
            passed = np.ones(len(C), dtype=bool)
            if not members.complete:
                design.matrix.hold()
                passed = members.check(
                    members.residuals(scores[pending], betas), mus.repeat(len(C)), statuses["noise"]
                )
            for i in np.flatnonzero(passed & ~statuses["cancelling"]):
                found[pending[i]] = features[betas[i] != 0], betas[i][None, betas[i] != 0]
            pending = pending[~passed]
    for i in set(range(len(scores))) - set(found):
        _, features, beta, _ = alternate(scores[i : i + 1], np.ones(1), mu)
        found[i] = features, beta[None]
    return [found[i] for i in range(len(scores))]
