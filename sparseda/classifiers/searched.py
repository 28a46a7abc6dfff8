"""Tuning a formulation that is not convex, where each λ's answer is a search from many starts."""

from typing import Any

import numpy as np

from sparseda.classifiers.direction import RoughFolds
from sparseda.core.data import Array
from sparseda.core.solution import Path, Solution
from sparseda.fast.design import Design


class WarmPaths(RoughFolds):
    """The values of λ are ranked on the solver's `warm` paths, and only a λ on its own is searched."""

    def path(self, design: Design, lams: Any, **grid: Any) -> Path:
        return super().path(design, lams, warm=lams is None or len(lams) > 1, **grid)

    def finished(self, design: Design, path: Path, i: int) -> Path:
        return _Spliced(path, i, self.path(design, path.lams[i : i + 1]))


class _Spliced(Path):
    """A path with the solution at one `place` taken from another, of that λ alone."""

    def __init__(self, path: Path, place: int, one: Path) -> None:
        self.lams, self._path, self._place, self._one = path.lams, path, place, one

    def _solution(self, i: int) -> Solution:
        return self._one[0] if i == self._place else self._path[i]

    def coefs(self, features: Any) -> Array:
        values = self._path.coefs(features)
        values[self._place] = self._one.coefs(features)[0]
        return values

    @property
    def features(self) -> Array:
        either = np.union1d(self._path.features, self._one.features)
        return either[self.coefs(either).any(axis=(0, 1))]

    @property
    def sizes(self) -> Array:
        return np.where(np.arange(len(self)) == self._place, self._one.sizes[0], self._path.sizes)
