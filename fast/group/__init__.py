"""The path of a group lasso that has a solution at every μ.

It moves in stages. A forecast of a stage's last solution shows which features the stage needs, and gives its
other values of μ a start. They are solved on those features, and one product with X checks them all.

Three solvers take turns, each on what the one before has left: `rows` where that is cheap, then `splitting`,
then `exact`, which is slow but sure. Splitting needs a closer forecast, and makes it by a rough solve.
"""

from collections.abc import Iterator
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import NotUniqueError
from sparseda.core.solution import merged
from sparseda.fast import blas
from sparseda.fast.group import exact, rows
from sparseda.fast.group.problem import Block, Problem, lengths
from sparseda.fast.group.splitting import split

_SPAN, _STRIDE = 0.6, 16  # a stage ends at this share of its first μ, or after this many values
_ROWS_STRIDE = 8
_ROUGH = 3e-3  # the tolerance of a rough solution
_LIKELY, _NEAR = 0.85, 0.95  # the share of μ at which a forecast gradient earns a place, and a measured one
_NEWTON = 1000  # the most features on which Newton's method is a choice, and not the last resort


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

    def __init__(self, problem: Problem, tol: float, polish: bool) -> None:
        self.problem, self.tol, self.polish = problem, tol, polish
        free = np.flatnonzero(problem.costs == 0)
        B, g = np.zeros((len(problem.targets), len(free))), problem.targets
        if len(free):
            B = exact.Plain(block := Block(problem, free), B, 0.0).solution()
            g = problem.pulls(block, B[None], np.zeros(1))[1][0]
            g *= lengths(g) > 50 * block.rounding(B[None])
        self.top = float(problem.reach(lengths(g)).max())
        self.start = Knot(self.top, free, B, g)

    def path(self, mus: Array, most: int) -> Fits:
        """The solutions at the descending `mus`, as far as the first with more than `most` features."""
        stages = []
        with blas.single_threaded() if self.problem.design.X.size <= 2**22 else nullcontext():
            for features, values, *rest in self._stages(mus, most):
                over = np.flatnonzero(values.any(axis=1).sum(axis=1) > most)
                kept = slice(over[0] + 1 if len(over) else None)
                stages.append(
                    ((features, values[kept] * self.problem.unit[features]), np.array(rest)[:, kept])
                )
                if len(over):
                    break
        return Fits(*merged([fits for fits, _ in stages]), *np.hstack([rest for _, rest in stages]))

    def _stages(self, asked: Array, most: int) -> Iterator[Fits]:
        before = knot = self.start
        top = self.top * (1 - 1e-14)  # λ_max, computed any other way, also gives exact zeros
        if len(mus := asked[(asked >= top) & (asked > 0)]):
            block, B = Block(self.problem, knot.features), np.tile(knot.B, (len(mus), 1, 1))
            yield Fits(knot.features, B, *block.measure(B, block.gradient(B), mus))
        mus, span = asked[(asked < top) & (asked > 0)], _SPAN
        while len(mus):
            count = min(int(np.count_nonzero(mus >= span * knot.mu)), _STRIDE)
            if most < self.problem.design.p:  # features can flood in, so a stage ends near the limit
                full = -np.partition(-self.problem.reach(lengths(knot.g)), most)[most]
                count = min(count, 1 + int(np.count_nonzero(mus >= full)))
            by_rows = count > 1 and self._by_rows(knot, mus[:count])
            count = min(count, _ROWS_STRIDE) if by_rows else count
            end = _forecast(before, knot, mus[count - 1] if count else span * knot.mu)
            end = end if by_rows else self._scout(knot, end)
            if count:
                fits, ends = self._fill(knot, end, mus[:count], by_rows, len(asked) == 1)
                yield fits
                (before, knot), mus, span = [knot, *ends][-2:], mus[count:], _SPAN
            else:  # no μ is asked for here, so hurry if little is happening
                settled = len(np.setxor1d(knot.features, end.features)) <= len(end.features) // 50
                before, knot, span = knot, end, max(span**2, 1e-3) if settled else _SPAN
        if asked[-1] == 0:
            yield self._unpenalised()

    def _by_rows(self, knot: Knot, mus: Array) -> bool:
        """Whether `rows` applies, and its factorisations cost less than splitting's steps."""
        problem, n, (q, m) = self.problem, self.problem.design.n, knot.B.shape
        plain = self.polish and not (problem.ridge or problem.design.sparse or len(self.start.features))
        m, digits = m + 30, -np.log10(self.tol)
        steps = (m**2 / 3 + m * n + 2 * n**2 + n**3 / m) / (4 * n * q)
        fine = (mus > 0.85 * np.r_[knot.mu, mus[:-1]]).all()
        return plain and fine and m <= _NEWTON and steps < 35 + 8 * digits

    def _scout(self, knot: Knot, forecast: Knot) -> Knot:
        """A rough solution in place of the forecast. It may lack a few features."""
        problem, mus = self.problem, np.array([forecast.mu])
        features, B, reach = knot.features, knot.B[None], problem.reach(lengths(forecast.g))
        while True:
            block = Block(problem, _grown(features, reach, _LIKELY * forecast.mu))
            B = self._minimise(block, _spread(B, features, block.features), mus, _ROUGH)[0]
            (pulls,), (g,) = problem.pulls(block, B, mus)
            features, reach, used = (
                block.features,
                problem.reach(pulls),
                B[0].any(axis=0) | (block.costs == 0),
            )
            reach[features] = 0
            if np.count_nonzero(reach > 1.02 * forecast.mu) <= used.sum() // 10:
                return Knot(forecast.mu, features[used], B[0][:, used], g)

    def _fill(self, knot: Knot, end: Knot, mus: Array, by_rows: bool, lone: bool) -> tuple[Fits, list[Knot]]:
        """The solutions at `mus`, which lie between two knots, and one or two knots to go on from."""
        problem, near = self.problem, _LIKELY if by_rows else _NEAR
        nearness = problem.reach(lengths(end.g)) / end.mu
        features = _grown(np.union1d(knot.features, end.features), nearness, near)
        shares = np.column_stack([mus - end.mu, knot.mu - mus]) / (knot.mu - end.mu)

        def line(shares: Array) -> Array:
            return np.tensordot(shares, [knot.on(features), end.on(features)], 1)

        B, left, measures, last = line(shares), np.arange(len(mus)), np.empty((2, len(mus))), None
        while len(left):
            block, some = Block(problem, features), B[left]
            if by_rows:
                aims = np.full(len(left), 0.7 * self.tol)
                rows.follow(block.columns, problem.T, block.costs, mus[left], aims, lengths(some), some)
            some, g = self._minimise(block, some, mus[left], self.tol, lone and len(features) <= _NEWTON)
            B[left], measures[:, left] = some, block.measure(some, g, mus[left])
            if block.sparse:
                change, known = some - line(shares[left]), np.array([knot.g, end.g])
                pulls = problem.pulls_near(block, change, shares[left], known, mus[left])
            else:
                pulls, gradients = problem.pulls(block, some, mus[left])
                last = gradients if last is None else last
            pulls[:, features] = 0
            nearness = problem.reach(pulls) / mus[left, None]
            if len(left := left[failed := nearness.max(axis=1) > 1]):
                grown = _grown(features, nearness[failed].max(axis=0), near)
                B, features = _spread(B, features, grown), grown
        used = B.any(axis=1) | (problem.costs[features] == 0)
        fits = Fits(features[used.any(axis=0)], B.compress(used.any(axis=0), axis=2), *measures)
        if last is None or problem.design.sparse:  # `pulls_near` needs a g that is exactly that of its B
            return fits, [end]
        return fits, [
            Knot(mus[i], features[used[i]], B[i][:, used[i]], last[i]) for i in range(-len(last), 0)
        ]

    def _minimise(
        self, block: Block, B: Array, mus: Array, tol: float, finish: bool = False
    ) -> tuple[Array, Array]:
        """B and g on the block. With `finish`, Newton's method has the last word."""
        g = block.gradient(B)
        if self.polish:
            B, g = split(block, B, g, mus, tol)
        for i in np.flatnonzero((finish and self.polish) | (block.misfit(B, g, mus, tol) > 1)):
            B[i] = (exact.newton if self.polish else exact.descent)(block, B[i], mus[i], tol)
            g[i] = block.gradient(B[i, None])[0]
        return B, g

    def _unpenalised(self) -> Fits:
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
        if block.wide:
            outer = (block.columns.T / block.ridges) @ block.columns + np.eye(n)
            B[0] = np.linalg.solve(outer, problem.T.T).T @ block.columns.T / block.ridges
        else:
            B[0] = exact.Plain(block, B[0], 0.0).solution()
        return Fits(block.features, B, *block.measure(B, block.gradient(B), mus))


def _forecast(before: Knot, knot: Knot, mu: float) -> Knot:
    """The straight line through two knots, at `mu`."""
    ahead = (mu - knot.mu) / (knot.mu - before.mu) if before.mu > knot.mu * (1 + 1e-3) else 0.0
    B = knot.B + ahead * (knot.B - before.on(knot.features))
    return Knot(mu, knot.features, B * (np.vecdot(B.T, knot.B.T) > 0), knot.g + ahead * (knot.g - before.g))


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
