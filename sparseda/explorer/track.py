"""One formulation's solutions on one data set, found by λ or by their number of features."""

from functools import cached_property
from itertools import product, takewhile

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import NoSolutionError, SolverError
from sparseda.core.formulations import Formulation
from sparseda.core.solution import Solution

MOST_FEATURES = 40
STRIDE = 0.7  # from one λ to the next, on the way down from λ_max
DEPTH = 1e-7  # of λ_max, at which the way ends at the latest
TAIL = 0.1  # how much further λ falls once every feature is in
END = 0.05  # the ends of a stretch are found to within this share of λ
TIE = 1e-4  # features that enter within this share of λ enter together


class Track:
    """Solves each λ once. A λ with no solution, or none within the solver's tolerance, gives None."""

    def __init__(self, row: Formulation, X: Array, y: Array) -> None:
        self.row, self.X, self.y, self.fast = row, X, y, row.witness("fast")
        self.usable = int(np.count_nonzero(np.ptp(X, axis=0)))
        # Near n features the direction methods fit the labels exactly, and are slow or have no solution.
        self.most = min(self.usable, MOST_FEATURES, max(len(y) // 2, 2))
        self._solved: dict[float, Solution | None] = {}

    def at(self, lam: float) -> Solution | None:
        """The solution at `lam`."""
        if lam not in self._solved:
            try:
                self._solved[lam] = self.fast.solve(self.X, self.y, lam)
            except (NoSolutionError, SolverError):
                self._solved[lam] = None
        return self._solved[lam]

    def of_size(self, size: int, count: int = 1) -> list[float | None]:
        """`count` values of λ, spread along the first stretch of the path that selects `size` features.

        Where the path jumps over that size, each is the last λ before the jump, or the first after it if
        that would select nothing. They are None if the path ends sooner.
        """
        sizes = self._sizes
        while True:
            lams = sorted(sizes, reverse=True)
            fewer = list(takewhile(lambda lam: sizes[lam] < size, lams))
            stretch = list(takewhile(lambda lam: sizes[lam] == size, lams[len(fewer) :]))
            more = lams[len(fewer) + len(stretch) :]
            if stretch:
                ends = [*product(fewer[-1:], stretch[:1]), *product(stretch[-1:], more[:1])]
                if count == 1 or not any(self._split(*end, END) for end in ends):
                    break
            elif not more:
                return [None] * count
            elif not (fewer and self._split(fewer[-1], more[0], TIE)):
                return [fewer[-1] if fewer and sizes[fewer[-1]] else more[0]] * count
        if count == 1:
            return [stretch[len(stretch) // 2]]
        return (stretch[0] * (stretch[-1] / stretch[0]) ** ((np.arange(count) + 0.5) / count)).tolist()

    def _split(self, above: float, below: float, closest: float) -> bool:
        """Learn the size halfway between two λ, if they are not too close and there is one."""
        middle = above * (below / above) ** 0.5
        if below > (1 - closest) * above or (solution := self.at(middle)) is None:
            return False
        self._sizes[middle] = len(solution.support)
        return True

    @cached_property
    def _sizes(self) -> dict[float, int]:
        """The size at each λ of the search, which starts with a walk down from λ_max."""
        try:
            top = self.fast.lambda_max(self.X, self.y) or 1.0
            least = self.fast.threshold(self.X, self.y) if self.row.has_threshold else 0.0
        except (NoSolutionError, SolverError):
            return {}
        sizes, room = {}, max(top - least, top / 100)
        end = max(DEPTH * room, least / 100)
        room /= STRIDE  # a formulation that never drops its last feature has a stretch above λ_max too
        while room >= end and (solution := self.at(least + room)) is not None:
            size = sizes[least + room] = len(solution.support)
            if size == self.usable <= self.most:
                end = max(end, TAIL * room)
            elif size >= self.most:
                break
            room *= STRIDE
        return sizes
