"""How far along a path to tune: the next stretch of λ to solve, given the held-out log-loss so far.

Tuning goes on until the loss is clearly worse than its best. A small model must stay so for a while. It also
stops if the loss has been drifting upwards for longer, since with few rows it may never be clearly worse.
Once models are expensive, or λ is past the end of the grid, it goes on only while the loss clearly improves.
"Clearly" means by more than the standard error of the paired difference over the held-out rows.
"""

from math import ceil
from typing import NamedTuple

import numpy as np

from sparseda.classifiers.tuning.losses import LAST, Losses
from sparseda.core.data import Array
from sparseda.fast._common.grid import RATIO

# "A while" is this share of the grid. On the default one, λ falls by nearly a third in that many steps.
PATIENCE = 0.08
# A loss seldom recovers once it has drifted upwards for this many whiles, and by this share of the standard
# error of the paired difference.
WHILES_IN_A_DRIFT = 2
LEAST_DRIFT = 0.5
# Where a path has all but converged, even a clear gain is tiny. It must be this share of the loss's own
# standard error to be worth more features.
LEAST_GAIN = 0.1
MOST_STRETCHES = 25  # in a grid. A stretch is then half a while, which is as finely as tuning need stop.
# One feature can move the loss of a small model, which may then recover. With more features than this, the
# loss is smooth in λ, and one clearly worse value is enough.
SMALL_MODEL = 300
# Features of mere noise can flood in, and the work grows as the cube of their number. So a stretch ends with
# the first model that is not both small and cheap, and after that once the model has grown by this factor.
MOST_GROWTH = 1.25


class Plan(NamedTuple):
    """The falling values of λ that a search may solve, of which the first `n_grid` are its grid.

    A stretch has at least `least_stretch` values. A model with over `many_features` is expensive.
    """

    lams: Array
    n_grid: int
    least_stretch: int
    many_features: float = np.inf

    @classmethod
    def whole(cls, lams: Array) -> "Plan":
        """Solve these values in one stretch, and no others."""
        return cls(lams, len(lams), len(lams))

    @classmethod
    def open_ended(cls, grid: Array, most_stretches: int, many_features: float = np.inf) -> "Plan":
        """Follow a grid in up to that many stretches. As many values again lie past its end."""
        lams = grid
        if grid[-1] > 0:
            span = min(grid[-1] / grid[0], RATIO)
            lams = np.concatenate([grid, grid[-1] * np.geomspace(1, span, len(grid) + 1)[1:]])
        return cls(lams, len(grid), ceil(len(grid) / min(most_stretches, MOST_STRETCHES)), many_features)

    @property
    def patience(self) -> int:
        """The number of values over which the loss is seen to worsen or to improve."""
        return max(ceil(PATIENCE * self.n_grid), 2)

    def stretch(self, n_solved: int, length: int = 0) -> Array:
        """The values after the first `n_solved`: at least `length`, unless the grid or the plan ends."""
        end = self.n_grid if n_solved < self.n_grid else len(self.lams)
        return self.lams[n_solved : min(n_solved + max(length, self.least_stretch), end)]

    def next_for_tuning(self, losses: Losses, sizes: Array) -> Array:
        """The stretch after those whose models have these `losses` and `sizes`, or no values."""
        n_solved = len(sizes)
        if sizes[-1] > self.many_features:  # Its last growth must have paid.
            n_since_growth = int(np.count_nonzero(sizes * MOST_GROWTH > sizes[-1]))
            n_needed = int(self._has_improved(losses, min(n_since_growth, self.patience)))
        elif n_solved >= self.n_grid:
            n_needed = int(self._has_improved(losses, self.patience))
        elif self._has_drifted_upwards(losses):
            n_needed = 0
        elif sizes[-1] > SMALL_MODEL:
            n_needed = 0 if self._count_clearly_worse(losses) else self.patience
        else:  # Tuning cannot stop any sooner than this.
            n_needed = self.patience - self._count_clearly_worse(losses)
        if not n_needed:
            return np.empty(0)
        return self.stretch(n_solved, n_needed)

    def size_limit(self, last_size: int) -> int | None:
        """The size past which a stretch of tuning is cut short, when the last model had `last_size`."""
        if self.many_features == np.inf:
            return None
        first_limit = min(SMALL_MODEL, self.many_features)
        return int(max(first_limit, MOST_GROWTH * last_size))

    def _count_clearly_worse(self, losses: Losses) -> int:
        """How many of the last values of λ in a row, up to `patience`, are clearly worse than the best."""
        best = int(losses.means.argmin())
        recent = slice(-self.patience, None)
        is_worse = losses.means[recent] - losses.means[best] > losses.errors_of_difference(best, recent)
        return int(np.logical_and.accumulate(is_worse[::-1]).sum())

    def _has_drifted_upwards(self, losses: Losses) -> bool:
        """Whether the best loss is long past, and the last is the highest of the recent ones."""
        n_recent = WHILES_IN_A_DRIFT * self.patience
        best = int(losses.means.argmin())
        is_long_past = best + n_recent < len(losses.means)
        is_at_highest = losses.means[-1] == losses.means[-n_recent - 1 :].max()
        if not (is_long_past and is_at_highest):
            return False
        rise = losses.means[-1] - losses.means[best]
        return bool(rise > LEAST_DRIFT * losses.error_of_last_difference(best))

    def _has_improved(self, losses: Losses, n_recent: int) -> bool:
        """Whether the last loss is the best, and is clearly under the best before the `n_recent` last."""
        if losses.means[-1] > losses.means.min():
            return False
        earlier = int(losses.means[: max(len(losses.means) - n_recent, 1)].argmin())
        gain = losses.means[earlier] - losses.means[-1]
        is_clear = gain > losses.error_of_last_difference(earlier)
        return bool(is_clear and gain > LEAST_GAIN * losses.standard_errors(LAST)[0])
