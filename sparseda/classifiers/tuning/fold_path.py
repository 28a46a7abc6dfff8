"""One fold's path, which keeps in step with the path of all the rows."""

from typing import NamedTuple

from sparseda.classifiers.model import Model
from sparseda.classifiers.preparing.covariates import Covariates
from sparseda.classifiers.tuning.folds import TooLittleDataError
from sparseda.core.data import Array, Data
from sparseda.core.errors import InputError
from sparseda.core.memory import TooLargeError
from sparseda.core.solution import Path
from sparseda.fast._common.grid import RATIO
from sparseda.fast._data.design import SharedScatter


class Stretch(NamedTuple):
    """Some falling values of λ, and the number of features that the model of all the rows has at each.

    `start` is the number of values that come before them on the path.
    """

    lams: Array
    sizes: Array
    start: int = 0


class FoldProblem(NamedTuple):
    """All that a fold takes from the fit to all the rows. It holds no X, so it is cheap to send away."""

    model: Model
    covariates: Covariates | None
    total_weight: float
    shared_scatter: SharedScatter | None
    grid: Array


class FoldPath:
    """The `design` of some training rows, and their path at the values of λ that correspond to all rows'.

    If the first stretch is out of step with all the rows, the fold `uses_own_grid` from then on. That starts
    at its own λ_max, and stands in step by step.
    """

    def __init__(self, problem: FoldProblem, data: Data, train: Array, uses_own_grid: bool = False) -> None:
        self.uses_own_grid = uses_own_grid
        share = data.weight(train).sum() / problem.total_weight
        self._factor, model = problem.model._for_share(share)
        try:
            self.design = model._prepare(data, train, problem.covariates, problem.shared_scatter)
        except TooLargeError:
            raise
        except InputError as error:  # All the rows passed these same checks.
            raise TooLittleDataError(str(error)) from None
        self._follower = model._follower(self.design, rough=True)
        self._has_threshold = model.formulation.has_threshold
        self._grid = problem.grid * self._factor

    def advance(self, stretch: Stretch) -> Path | None:
        """Solve as much of the next stretch as has a solution, if any of it has."""
        if not self.uses_own_grid:
            path = self._follower.advance_while_possible(stretch.lams * self._factor)
            if stretch.start > 0 or not self._is_out_of_step(path, stretch.sizes):
                return path
            self.uses_own_grid = True
        ratio = self._grid[-1] / self._grid[0] if self._grid[-1] else RATIO
        own_grid = self._follower.default_grid(len(self._grid), ratio)
        return self._follower.advance_while_possible(own_grid[stretch.start :][: len(stretch.lams)])

    def _is_out_of_step(self, path: Path | None, sizes: Array) -> bool:
        """Whether the first stretch shows that the fold has solutions at other λ than all the rows have.

        Solutions may exist only between λ_max and a threshold. With few rows, a fold's span can lie beside
        that of all the rows.
        """
        if path is None:
            return True
        if not self._has_threshold:
            return False
        features_reached = sizes[: len(path)].max()
        ends_too_soon = features_reached < min(self.design.n_classes - 1, sizes.max())
        stays_empty = sizes.any() and self._follower.lambda_max <= self._grid[-1]
        return bool(ends_too_soon or stays_empty)
