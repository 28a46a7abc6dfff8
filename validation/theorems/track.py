"""One formulation's `fast` solutions on one data set, found by λ or by their number of features.

A search by size starts from a walk down from λ_max, in geometric steps, until the model is as large as is
wanted. Some formulations have a threshold, under which no solution exists. It is expensive to find, and most
walks end well above it. One that does step under it learns it from the error, and then approaches it in place
of 0: what shrinks by a constant factor at each step is λ's height above the threshold.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import BelowThresholdError, NoSolutionError, SolverError
from sparseda.core.formulations import Formulation
from sparseda.core.solution import Solution
from sparseda.fast._common.follower import Follower, follow
from sparseda.fast._common.sizes import Point, SizeSearch, points_of
from sparseda.fast._data.design import prepare

MOST_FEATURES = 40  # by default; a picture of more is no longer legible
# The factor on the height at each step. Among thousands of noisy features, it can still triple the size.
_STRIDE = 0.85
_DEPTH = 1e-7  # The walk ends at this share of λ_max at the latest.
_CLEARANCE = 0.01  # It keeps this share above a threshold, near which the solution grows without bound.
_TAIL = 0.1  # Once every feature is in, it goes on to this share of the height, to show the path's end.


class Track:
    """Solves each λ once, on one follower, so that every solve starts warm.

    `row` is the formulation, and `most` is the largest size that will be asked for.
    """

    def __init__(self, row: Formulation, X: Array, y: Array, most: int | None = None, **options: Any) -> None:
        self.row = row
        self.X = X
        self.y = y
        self._options = options
        self._n_varying = int(np.count_nonzero(np.ptp(X, axis=0)))
        if not most:
            # Near n features the direction methods fit the labels exactly, and are slow or have no solution.
            most = min(MOST_FEATURES, max(len(y) // 2, 2))
        self.most = min(most, self._n_varying)
        self._solved: dict[float, Point | None] = {}  # None marks a λ that could not be solved.
        self._threshold = 0.0  # as far as is known
        self._design = prepare(X, y, row.name)
        self._follower: Follower | None = None

    @property
    def follower(self) -> Follower:
        """The path's follower, which is started when it is first needed."""
        if self._follower is None:
            self._follower = follow(self.row, self._design, **self._options)
        return self._follower

    def solutions(self, lams: Sequence[float]) -> list[Solution]:
        """Those at `lams` that exist, and that the solver can reach. A λ that repeats gets one."""
        return [point.path[point.place] for point in self._points(lams)]

    def of_sizes(self, sizes: Iterable[int]) -> list[float | None]:
        """A λ for each size, or None if the path ends sooner. See `SizeSearch.lams_of_sizes`."""
        return self._search.lams_of_sizes(sizes)

    @cached_property
    def _search(self) -> SizeSearch:
        return SizeSearch(self._walk_down(), self._points)

    def _walk_down(self) -> list[Point]:
        try:
            lambda_max = self.follower.lambda_max or 1.0
        except (NoSolutionError, SolverError):
            return []
        # A formulation that never drops its last feature has a stretch above λ_max too.
        walk = self._points([lambda_max / _STRIDE])
        least_height = _DEPTH * lambda_max
        while walk:
            threshold = self._threshold
            height = walk[-1].lam - threshold
            if walk[-1].size == self._n_varying == self.most:
                least_height = max(least_height, _TAIL * height)
            elif walk[-1].size >= self.most:
                break
            if _STRIDE * height < max(least_height, _CLEARANCE * threshold):
                break
            found = self._points([threshold + _STRIDE * height])
            if not found and self._threshold == threshold:  # A shorter step would not help.
                break
            walk += found
        return walk

    def _points(self, lams: Sequence[float]) -> list[Point]:
        """The point at each distinct λ that can be solved."""
        unsolved = sorted(set(lams) - set(self._solved), reverse=True)
        if unsolved:
            self._solve(unsolved)
        points = [self._solved[lam] for lam in dict.fromkeys(lams)]
        return [point for point in points if point is not None]

    def _solve(self, lams: list[float]) -> None:
        try:
            path = self.follower.advance(np.array(lams))
        except (NoSolutionError, SolverError) as error:
            if isinstance(error, BelowThresholdError):
                self._threshold = max(self._threshold, error.threshold or 0.0)
            else:  # A solve that broke off has left no sound warm start.
                self._follower = None
            if len(lams) == 1:
                self._solved[lams[0]] = None
            else:  # One λ that fails must not cost the others.
                for lam in lams:
                    self._solve([lam])
        else:
            self._solved.update(zip(lams, points_of(path), strict=True))
