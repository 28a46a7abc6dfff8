"""Following a path a stretch of λ at a time, so that the caller can stop when it has enough.

The end of a path at small λ has the most features. It costs the most to solve, and is seldom wanted.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sparseda.core import options
from sparseda.core.data import Array
from sparseda.core.errors import BelowThresholdError
from sparseda.core.formulations import Formulation
from sparseda.core.solution import JoinedPath, Path, PathHead
from sparseda.core.types import Numbers
from sparseda.fast._common import grid
from sparseda.fast._common.grid import N_LAMS, RATIO
from sparseda.fast._data.design import Design


class Follower(ABC):
    """One problem's path. What a stretch has found is kept, so that the next one starts warm."""

    @property
    @abstractmethod
    def lambda_max(self) -> float:
        """The λ from which the solution is at its sparsest."""

    @abstractmethod
    def advance(self, lams: Array) -> Path:
        """Solve at `lams`, which may come in any order. It is quickest just below the last ones."""

    def default_grid(self, n_lams: int = N_LAMS, ratio: float = RATIO) -> Array:
        """The falling values of λ that a path has unless its caller gives some."""
        return grid.geometric(self.lambda_max, n_lams, ratio)

    def path(self, lams: Numbers | None, n_lams: int, ratio: float) -> Path:
        """Solve at a caller's `lams`, or else on the default grid."""
        return self.advance(self.chosen_grid(lams, n_lams, ratio))

    def chosen_grid(self, lams: Numbers | None, n_lams: int, ratio: float) -> Array:
        """A caller's `lams`, checked, or else the default grid."""
        return self.default_grid(n_lams, ratio) if lams is None else options.grid(lams)

    def advance_to_size(self, lams: Array, max_features: int) -> Path:
        """The solutions at the falling `lams`, down to the first with more than `max_features` features.

        This solves them all. A `SizeAwareFollower` saves the work on the rest.
        """
        path = self.advance(lams)
        too_large = np.flatnonzero(path.sizes[:-1] > max_features)
        return PathHead(path, too_large[0] + 1) if len(too_large) else path

    def advance_while_possible(self, lams: Array, max_features: int | None = None) -> Path | None:
        """Solve at as many of the falling `lams` as have a solution, if any has, within a size if given."""
        while len(lams):
            try:
                if max_features is None:
                    return self.advance(lams)
                return self.advance_to_size(lams, max_features)
            except BelowThresholdError as error:
                if error.threshold is None:
                    raise
                lams = lams[:-1]
                lams = lams[lams > error.threshold]
        return None

    def joined(self, stretches: Sequence[Path]) -> Path:
        """Some stretches that this follower has solved, as one path."""
        return JoinedPath(stretches)


class SizeAwareFollower(Follower):
    """The follower of a solver that can stop at a size, and so saves the work on larger models."""

    @abstractmethod
    def advance(self, lams: Array, max_features: int | None = None) -> Path:
        """Solve at `lams`; or if they fall, only down to the first with more than `max_features` features."""

    def advance_to_size(self, lams: Array, max_features: int) -> Path:
        return self.advance(lams, max_features)


def follow(formulation: Formulation, design: Design, **settings: Any) -> Follower:
    """Start a formulation's path. `settings` are its options, and any others that its solver takes."""
    if formulation.has_follower:
        return formulation.witness("fast").PathFollower(design, **settings)
    return _OfPathFunction(formulation, design, settings)


class Forgetful(Follower):
    """A path that holds no memory between calls. Each goes to a new follower, which `start` makes."""

    def __init__(self, start: Callable[[], Follower]) -> None:
        self._start = start

    @property
    def lambda_max(self) -> float:
        return self._start().lambda_max

    def default_grid(self, n_lams: int = N_LAMS, ratio: float = RATIO) -> Array:
        return self._start().default_grid(n_lams, ratio)

    def advance(self, lams: Array) -> Path:
        return self._start().advance(lams)

    def advance_to_size(self, lams: Array, max_features: int) -> Path:
        return self._start().advance_to_size(lams, max_features)


class _OfPathFunction(Follower):
    """The follower of a solver that has nothing to keep, such as a closed form. It calls `path` afresh."""

    def __init__(self, formulation: Formulation, design: Design, settings: dict[str, Any]) -> None:
        self._solver = formulation.witness("fast")
        self._design = design
        self._settings = settings

    @property
    def lambda_max(self) -> float:
        return self._solver.lambda_max(self._design, None, **self._settings)

    def default_grid(self, n_lams: int = N_LAMS, ratio: float | None = None) -> Array:
        """The solver's own grid, which by default ends where that solver ends it."""
        end = {} if ratio is None else {"ratio": ratio}
        return self._solver.path(self._design, None, n_lams=n_lams, **end, **self._settings).lams

    def advance(self, lams: Array) -> Path:
        return self._solver.path(self._design, None, lams, **self._settings)

    def joined(self, stretches: Sequence[Path]) -> Path:
        """The solver's own kind of path, which may offer more than its solutions."""
        if len(stretches) == 1:
            return stretches[0]
        return self.advance(np.concatenate([stretch.lams for stretch in stretches]))
