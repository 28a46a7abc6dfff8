"""The search for a λ at which a model has a given size, which is its number of features.

The size is a step function of λ. It mostly rises as λ falls, but it may drop, and it may jump over a value
where features enter together. The search keeps a table of solved points, from the largest λ down. While two
neighbours in that table leave the answer open, it solves more points in the gap between them.

It answers two questions. A classifier asks for the last model that is not too large. A comparison of
formulations asks for λ well inside the stretch of the path that has a size, where solvers agree on the size.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby, takewhile
from typing import NamedTuple

import numpy as np

from sparseda.core.errors import InputError
from sparseda.core.solution import Path

# For the last model within a size.
_ZOOM_STEPS = 9  # A short path costs little more than one solve, and narrows a gap eightfold.
_SAME_LAM = 1e-9  # Features that enter within this share of λ of each other enter together.

# For the inside of a stretch.
_NARROWEST_STRETCH = 1e-4  # One that spans a smaller share of λ is taken for a jump.
_END_ACCURACY = 0.05  # Its ends are found to this share of λ, which is enough to spread values over it.


class Point(NamedTuple):
    """One solved λ, with its size, and the path and the place on it that hold its solution."""

    lam: float
    size: int
    path: Path
    place: int


def points_of(path: Path | None) -> list[Point]:
    """Every point of a path, if there is one."""
    if path is None:
        return []
    sizes = path.sizes
    return [Point(float(lam), int(sizes[place]), path, place) for place, lam in enumerate(path.lams)]


class _Stretch(NamedTuple):
    """The table's points in three parts: until a size is first reached, while it holds, and afterwards."""

    before: list[Point]
    inside: list[Point]
    after: list[Point]


class SizeSearch:
    """A table that starts with `points`, and that `solve` adds to.

    `solve(lams)` takes falling values, and gives a point for each that has a solution.
    """

    def __init__(self, points: Iterable[Point], solve: Callable[[list[float]], Iterable[Point]]) -> None:
        self._table = {point.lam: point for point in points}
        self._tried = set(self._table)
        self._solve = solve

    def last_within(self, most: int) -> Point:
        """The last point before the size first exceeds `most`. If it never does, the last of the largest."""

        def next_lams() -> list[float]:
            allowed, rest = self._split(lambda size: size <= most)
            if not allowed or not rest or allowed[-1].size == most:
                return []
            if not _are_apart(allowed[-1], rest[0], _SAME_LAM):
                return []
            return np.linspace(allowed[-1].lam, rest[0].lam, _ZOOM_STEPS).tolist()

        self._refine(next_lams)
        allowed, rest = self._split(lambda size: size <= most)
        if not rest:
            return max(reversed(allowed), key=lambda point: point.size)
        if not allowed or allowed[-1].size == 0:
            raise InputError(
                f"n_features is {most}, but the smallest model has {rest[0].size}, which enter together"
            )
        return allowed[-1]

    def lams_of_sizes(self, sizes: Iterable[int]) -> list[float | None]:
        """A λ for each size. A size that repeats is spread along the first stretch of the path that has it.

        Where the path jumps over a size, it gets the last λ before the jump, or the first after it if that
        would select nothing. It gets None if the path ends sooner.
        """
        runs = [(size, len(list(repeats))) for size, repeats in groupby(sizes)]

        def next_lams() -> list[float]:
            return [lam for size, n_repeats in runs for lam in _midpoints(self._stretch(size), n_repeats)]

        self._refine(next_lams)
        return [lam for size, n_repeats in runs for lam in _spread(self._stretch(size), n_repeats)]

    def _refine(self, next_lams: Callable[[], list[float]]) -> None:
        """Solve the λ that `next_lams` proposes, until it proposes none that is new."""
        while True:
            lams = set(next_lams())
            if lams.issubset(self._tried):
                return
            self._tried |= lams
            for point in self._solve(sorted(lams, reverse=True)):
                self._table[point.lam] = point

    def _split(self, holds: Callable[[int], bool]) -> tuple[list[Point], list[Point]]:
        """The points from the largest λ down for as long as their size passes a test, and then the rest."""
        points = [self._table[lam] for lam in sorted(self._table, reverse=True)]
        leading = list(takewhile(lambda point: holds(point.size), points))
        return leading, points[len(leading) :]

    def _stretch(self, size: int) -> _Stretch:
        before, rest = self._split(lambda each: each < size)
        inside = list(takewhile(lambda point: point.size == size, rest))
        return _Stretch(before, inside, rest[len(inside) :])


def _are_apart(high: Point, low: Point, share: float) -> bool:
    return high.lam - low.lam > share * high.lam


def _midpoints(stretch: _Stretch, n_repeats: int) -> list[float]:
    """Where to look next: for the stretch itself, or for its ends if several values must share it."""
    before, inside, after = stretch
    if not inside:
        return _midpoint(before, after, _NARROWEST_STRETCH)
    if n_repeats > 1:
        return _midpoint(before, inside, _END_ACCURACY) + _midpoint(inside, after, _END_ACCURACY)
    return []


def _midpoint(above: Sequence[Point], below: Sequence[Point], accuracy: float) -> list[float]:
    """The geometric middle of the gap between two runs of points, if that gap is wider than `accuracy`."""
    if not above or not below or not _are_apart(above[-1], below[0], accuracy):
        return []
    high = above[-1].lam
    low = below[0].lam
    return [high * (low / high) ** 0.5]


def _spread(stretch: _Stretch, n_repeats: int) -> list[float | None]:
    """The values of λ for one size."""
    before, inside, after = stretch
    if inside and n_repeats > 1:
        # Cut the stretch into equal parts on a logarithmic scale, and take the middle of each.
        places = (np.arange(n_repeats) + 0.5) / n_repeats
        return (inside[0].lam * (inside[-1].lam / inside[0].lam) ** places).tolist()
    if inside:
        return [inside[len(inside) // 2].lam]
    if not after:
        return [None] * n_repeats
    nearest = before[-1] if before and before[-1].size > 0 else after[0]
    return [nearest.lam] * n_repeats
