"""The path of a group lasso that has a solution at every μ.

It moves in stages. A rough solution at a stage's last μ shows which features the stage needs, and gives its
other values a start. They are solved together on those features, and one product with X checks them all.
"""

from contextlib import nullcontext
from typing import NamedTuple

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import NotUniqueError
from sparseda.core.solution import merged
from sparseda.fast import blas
from sparseda.fast.group import exact
from sparseda.fast.group.problem import Block, Problem, lengths
from sparseda.fast.group.splitting import split

_SPAN, _STRIDE = 0.6, 16  # a stage ends at this share of its first μ, or after this many values
_ROUGH = 3e-3  # the tolerance of a rough solution
_LIKELY, _NEAR = 0.85, 0.95  # the share of μ at which a forecast gradient earns a place, and a measured one
_NEWTON = 1000  # the most features on which Newton's method finishes a lone μ that splitting has solved


class Fits(NamedTuple):
    """Solutions in the design's units: `values` is (L, q, len(features))."""

    features: Array
    values: Array
    objective: Array
    gap: Array


class Knot(NamedTuple):
    """A point of the path: B on the sorted `features`, and g on all of them."""

    mu: float
    features: Array
    B: Array
    g: Array

    def on(self, features: Array) -> Array:
        return _spread(self.B, self.features, features)


class GroupLasso:
    """`top` is the μ from which only the unpenalised features are in use."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.d, self.polish = problem, 1.0, True
        free = np.flatnonzero(problem.costs == 0)
        B, g = np.zeros((len(problem.targets), len(free))), problem.targets
        if len(free):
            B = exact.Plain(block := Block(problem, free), B, 0.0).solution()
            g = problem.gradient(block, B)
            g *= lengths(g) > 50 * block.rounding(B[None])
        self.top = float(self._reach(lengths(g)).max())
        self.start = Knot(self.top, free, B, g)

    def path(self, mus: Array, tol: float, polish: bool, most: int) -> Fits:
        """The solutions at the descending `mus`, up to the first with more than `most` features."""
        self.polish, self.lone = polish, len(mus) == 1
        with blas.single_threaded() if self.problem.design.X.size <= 2**22 else nullcontext():
            stages = self._stages(mus, tol, most)
        features, values = merged([stage[:2] for stage in stages])
        values *= self.problem.unit[features]
        count = 1 + np.append(values.any(axis=1).sum(axis=1)[:-1] > most, True).argmax()
        used = values[:count].any(axis=(0, 1))
        objective, gap = np.hstack([stage[2:] for stage in stages])[:, :count]
        return Fits(features[used], values[:count].compress(used, axis=2), objective, gap)

    def _stages(self, mus: Array, tol: float, most: int) -> list[Fits]:
        stages, knot, before, span = [], self.start, None, _SPAN
        if above := np.count_nonzero((mus >= self.top) & (mus > 0)):
            block, B = Block(self.problem, knot.features), np.tile(knot.B, (above, 1, 1))
            stages.append(Fits(knot.features, B, *block.measure(B, block.gradient(B), mus[:above])))
        last = [self._unpenalised(tol)] if mus[-1] == 0 else []
        mus = mus[above : len(mus) - len(last)]
        while len(mus):
            count = min(np.count_nonzero(mus >= span * knot.mu), _STRIDE)
            if most < self.problem.design.p:  # features can flood in, so a stage ends near the limit
                full = -np.partition(-self._reach(lengths(knot.g)), most)[most]
                count = min(count, 1 + np.count_nonzero(mus >= full))
            end = self._scout(knot, before, mus[count - 1] if count else span * knot.mu)
            if count:
                stages.append(self._fill(knot, end, mus[:count], tol))
                if stages[-1].values[-1].any(axis=0).sum() > most:
                    return stages
            settled = len(np.setxor1d(knot.features, end.features)) <= len(end.features) // 50
            span = max(span**2, 1e-3) if settled and not count else _SPAN
            before, knot, mus = knot, end, mus[count:]
        return stages + last

    def _reach(self, pulls: Array) -> Array:
        """The μ at which each penalised feature would come in, if its gradient's length stayed at `pulls`."""
        costs = self.problem.costs
        return np.divide(pulls, costs, out=np.zeros(len(costs)), where=costs > 0)

    def _scout(self, knot: Knot, before: Knot | None, mu: float) -> Knot:
        """A rough solution at `mu`, which may lack a few features."""
        g, features, B = knot.g, knot.features, knot.B
        if before is not None:
            g = g + (g - before.g) * ((mu - knot.mu) / (knot.mu - before.mu))
        reach = self._reach(lengths(g))
        while True:
            grown = _grown(features, reach, _LIKELY * mu)
            block, B = Block(self.problem, grown), _spread(B, features, grown)[None]
            B = self._minimise(block, B, np.array([mu]), _ROUGH, False)[0]
            g, used = self.problem.gradient(block, B[0]), B[0].any(axis=0) | (block.costs == 0)
            reach = self._reach(lengths(g) - 50 * block.rounding(B))
            reach[grown] = 0
            features, B = grown, B[0]
            if np.count_nonzero(reach > 1.02 * mu) <= used.sum() // 10:
                break
        end = Knot(mu, features[used], B[:, used], g)
        if size := lengths(end.B).sum():  # the best d follows the penalty's curvature
            self.d = float(np.clip(0.25 * mu * block.costs[used].sum() / size, 1e-3, 0.7))
        return end

    def _fill(self, knot: Knot, end: Knot, mus: Array, tol: float) -> Fits:
        """The solutions at `mus`, which lie between two knots."""
        nearness = np.maximum(*(self._reach(lengths(one.g)) / one.mu for one in (knot, end)))
        features = _grown(np.union1d(knot.features, end.features), nearness, _NEAR)
        share = ((mus - end.mu) / (knot.mu - end.mu))[:, None, None]
        B, left = share * knot.on(features) + (1 - share) * end.on(features), np.arange(len(mus))
        objective, gap = np.empty((2, len(mus)))
        while True:
            block = Block(self.problem, features)
            B[left], g = self._minimise(block, B[left], mus[left], tol, self.lone)
            objective[left], gap[left] = block.measure(B[left], g, mus[left])
            if block.sparse:
                shares = np.hstack([share[left, 0], 1 - share[left, 0]])
                change = B[left] - np.tensordot(shares, [knot.on(features), end.on(features)], 1)
                pulls = self.problem.pulls_near(block, change, shares, np.array([knot.g, end.g]), mus[left])
            else:
                pulls = self.problem.pulls(block, B[left], mus[left])
            pulls -= block.rounding(B[left])[:, None]
            pulls[:, features] = 0
            nearness = pulls / mus[left, None]
            if not (failed := (nearness > self.problem.costs).any(axis=1)).any():
                used = B.any(axis=(0, 1))
                return Fits(features[used], B[..., used], objective, gap)
            grown = _grown(features, self._reach(nearness[failed].max(axis=0)), _NEAR)
            B, features, left = _spread(B, features, grown), grown, left[failed]

    def _minimise(self, block: Block, B: Array, mus: Array, tol: float, finish: bool) -> tuple[Array, Array]:
        """B and g on the block. With `finish`, Newton's method has the last word if it can be afforded."""
        g = block.gradient(B)
        if self.polish:
            B, g = split(block, B, g, mus, tol, self.d)
        finish &= self.polish and len(block.features) <= _NEWTON
        for i in np.flatnonzero(finish | (block.misfit(B, g, mus, tol) > 1)):
            B[i] = (exact.newton if self.polish else exact.descent)(block, B[i], mus[i], tol)
            g[i] = block.gradient(B[i, None])[0]
        return B, g

    def _unpenalised(self, tol: float) -> Fits:
        """At μ = 0, which needs every feature, and independent ones unless there is a ridge."""
        problem, mus = self.problem, np.zeros(1)
        block = Block(problem, np.flatnonzero(problem.usable))
        n, (q, p) = problem.design.n, block.targets.shape
        if not problem.ridge and p and (p >= n or np.linalg.eigvalsh(block.gram)[0] <= 1e-13):
            raise NotUniqueError(
                f"lam = 0 has no unique answer, because the {p} non-constant columns are linearly dependent "
                f"over these {n} rows; use lam > 0"
            )
        B = np.zeros((1, q, p))
        if block.wide and p > _NEWTON:
            self.d = max(float(np.median(block.ridges)), 1e-3)
            B = self._minimise(block, B, mus, tol, False)[0]
        else:
            B[0] = exact.Plain(block, B[0], 0.0).solution()
        return Fits(block.features, B, *block.measure(B, block.gradient(B), mus))


def _grown(features: Array, scores: Array, least: float) -> Array:
    """`features`, and up to about as many again of those with the highest `scores` above `least`."""
    wanted = scores > least
    wanted[features] = False
    new, most = np.flatnonzero(wanted), len(features) + 32
    if len(new) > most:
        new = new[np.argpartition(scores[new], -most)[-most:]]
    return np.sort(np.concatenate([features, new]))


def _spread(B: Array, features: Array, others: Array) -> Array:
    """B on the sorted `others`, with 0 for those that are not among its `features`."""
    out = np.zeros((*B.shape[:-1], len(others)))
    _, mine, theirs = np.intersect1d(features, others, assume_unique=True, return_indices=True)
    out[..., theirs] = B[..., mine]
    return out
