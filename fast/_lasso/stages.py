"""The lasso's path in stages, each of which costs one product with X.

The problem is min ½‖t − Xβ‖² + ½·ridge·‖β‖² + μ·Σ_j w_j|β_j|, at falling values of μ. A stage

1. solves the next few values of μ on the working set alone;
2. screens those solutions against every other feature, whose KKT condition is |x_jᵀr| ≤ μ·w_j;
3. brings in the features that may violate it, and those that `forecast.py` expects the next stage to need;
4. keeps the solutions up to the first that fails. The next stage starts from that μ.

The stages' lengths affect only the speed, and were chosen by timing.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sparseda.core.data import Array
from sparseda.fast._lasso import selection
from sparseda.fast._lasso.anchors import dual_points
from sparseda.fast._lasso.forecast import Trend, forecast_stage
from sparseda.fast._lasso.minimise import solve_stretch
from sparseda.fast._lasso.screening import DualPoints, count_verified, screen
from sparseda.fast._lasso.state import STATUS, Stretch
from sparseda.fast._lasso.working_set import WorkingSet

# The values of μ in a stage: as a rule, and where the working set is unlikely to lack a feature.
STAGE_LENGTH = 25
LONG_STAGE_LENGTH = 128
# The last stage may be this much longer, which spares a product with X for a short remainder.
LAST_STAGE_FACTOR = 1.4
# The cells of X up to which a float32 copy pays within one path.
SMALL_MATRIX = 2**21
# A path of up to this many values is not worth a first solve at its last one.
SHORT_PATH = 4
# If a column of mere noise typically has |x_jᵀr|/(μ·w_j) this large, about half of all features will come in.
CROWDING_RATIO = 1.2


class Solutions(NamedTuple):
    """Solutions that hold on all features, with a row of `betas` and a STATUS record for each."""

    features: Array
    betas: Array
    statuses: Array


class StagedSolver:
    """Solves the lasso whose target t gives each row its class's score. Each call goes on from the last."""

    def __init__(self, working_set: WorkingSet, scores: Array) -> None:
        self.working_set = working_set
        self.scores = scores
        self.c = working_set.correlations(scores)
        self.target_norm = float(working_set.design.counts @ scores**2) ** 0.5
        self._has_started = False
        self._trend: Trend | None = None
        self._forecast_mu: float | None = None  # down to which features have been brought in

    def solve(self, mus: Array, max_features: int) -> Iterator[Solutions]:
        """Yield the solutions at the falling `mus`, a stage at a time, until one exceeds `max_features`."""
        working_set = self.working_set
        self._prepare(mus)
        while len(mus):
            features = working_set.features  # the check may change them
            stretch = self._solve_stage(mus, max_features)
            is_too_large = np.count_nonzero(stretch.betas[-1]) > max_features
            later_mus = mus[:0] if is_too_large else mus[len(stretch.mus) :]
            count = len(stretch.mus) if working_set.is_complete else self._check(stretch, later_mus)
            betas = stretch.betas[:count]
            used = np.nonzero(betas.any(axis=0))[0]
            yield Solutions(features[used], betas.take(used, axis=1), stretch.statuses[:count])
            mus = later_mus if count == len(stretch.mus) else mus[count:]

    def solve_on_working_set(self, mus: Array, max_support: int) -> Stretch:
        """Solve with no regard to other features, as far as the first support larger than `max_support`."""
        working_set = self.working_set
        c = self.c[working_set.features]
        shape = (len(mus), working_set.state.m)
        stretch = Stretch(mus, np.empty(shape), np.empty(shape), np.empty(len(mus), STATUS))
        done = 0
        while done == 0 or (done < len(mus) and working_set.support_size <= max_support):
            rest = stretch.rows(done, len(mus)) if done else stretch
            done += solve_stretch(
                working_set.state, working_set.use_descent, c, self.target_norm, max_support, rest
            )
            working_set.resume()
        return stretch if done == len(mus) else stretch.rows(0, done)

    def _prepare(self, mus: Array) -> None:
        """Get the working set ready for the stages that will solve `mus`."""
        working_set = self.working_set
        design = working_set.design
        if not working_set.state.m:
            selection.choose_first_features(working_set, np.abs(self.c))
        if mus[-1] == 0:
            working_set.prepare_for_zero_penalty()
        if self._trend is not None and not working_set.is_complete:
            selection.admit(working_set, self._forecast(self._trend, mus), keep_small=True)
        elif working_set.has_many_rows and len(mus) > SHORT_PATH:
            self._gather_features_for(mus[-1:])
        pays_within_path = len(mus) > STAGE_LENGTH and design.X.size <= SMALL_MATRIX
        pays_over_folds = len(mus) > SHORT_PATH and not design.single_use
        if not working_set.is_complete and (pays_within_path or pays_over_folds):
            design.cache_float32()
        if not self._has_started and mus[0] > 0 and working_set.n_unpenalised:
            # The unpenalised features are fitted first, at a larger μ. A feature that came in beside them
            # at λ_max would be left with a coefficient of round-off, in place of 0.
            self.solve_on_working_set(2 * mus[:1], design.p)
        self._has_started = True

    def _gather_features_for(self, last_mu: Array) -> None:
        """Bring in the features that the last μ needs, and go back to the present point.

        With many rows few features leave the support as μ falls, so larger values of μ need few others.
        """
        working_set = self.working_set
        design = working_set.design
        start = working_set.checkpoint()
        while not working_set.is_complete and 2 * working_set.state.m <= design.n:
            points, _ = self._dual_points(self.solve_on_working_set(last_mu, design.p))
            if design.scatter_is_small and self._ratio_of_noise(points) > CROWDING_RATIO:
                working_set.add_all()
                break
            screening = screen(working_set, points)
            slots = selection.admit(working_set, screening.ratios, screening.first_doubts)
            # Another round is unlikely to find much once all violators are in, and they were few.
            violators_are_in = screening.first_doubts[working_set.is_outside].all()
            if violators_are_in and 4 * len(slots) <= working_set.state.m:
                break
        working_set.restore(start)

    def _ratio_of_noise(self, points: DualPoints) -> float:
        """Estimate |x_jᵀu|/w_j at the one dual point u, for a column that points in a random direction."""
        working_set = self.working_set
        dual_norm = np.linalg.norm(points.anchors) / working_set.longest_norm
        return float(dual_norm * np.median(working_set.weighted_norms) / working_set.design.n**0.5)

    def _solve_stage(self, mus: Array, max_features: int) -> Stretch:
        """Solve as many of `mus` as the working set is likely to be enough for."""
        working_set = self.working_set
        if working_set.is_complete:
            return self.solve_on_working_set(self._longest_stage(mus), max_features)
        if self._forecast_mu is not None:
            mus = mus[mus >= min(self._forecast_mu, mus[0])]
        max_support = max_features
        if not working_set.has_many_rows:
            # Once half of the unselected features have entered, the next is likely to be outside.
            max_support = min(max_features, (working_set.support_size + working_set.state.m) // 2)
        return self.solve_on_working_set(self._longest_stage(mus), max_support)

    def _longest_stage(self, mus: Array) -> Array:
        """Take the most of `mus` that one stage may have."""
        working_set = self.working_set
        if working_set.is_complete or working_set.has_many_rows:
            length = LONG_STAGE_LENGTH
        else:
            # Descent takes longer to solve a μ again, so it has more to lose in a long stage.
            length = STAGE_LENGTH // 2 if working_set.use_descent else STAGE_LENGTH
        return mus if len(mus) < LAST_STAGE_FACTOR * length else mus[:length]

    def _check(self, stretch: Stretch, later_mus: Array) -> int:
        """Screen a stage, and count the solutions that hold on all features.

        The features in doubt join the working set, with those that the first of `later_mus` will need.
        """
        points, anchors = self._dual_points(stretch)
        screening = screen(self.working_set, points)
        if len(anchors) > 1:
            earlier_mu, mu = stretch.mus[anchors[-2:]].tolist()
            self._trend = Trend(earlier_mu, mu, screening.last_ratios, screening.last_changes)
        ratios = screening.ratios
        if self._trend is not None and len(later_mus):
            ratios = np.maximum(ratios, self._forecast(self._trend, later_mus))
        slots = selection.admit(self.working_set, ratios, screening.first_doubts, keep_small=True)
        return count_verified(self.working_set, stretch, self.c, screening, slots)

    def _forecast(self, trend: Trend, mus: Array) -> Array:
        """Decide where among `mus` the next stage ends, and forecast the features' ratios there."""
        self._forecast_mu, ratios = forecast_stage(self.working_set, trend, self._longest_stage(mus))
        return ratios

    def _dual_points(self, stretch: Stretch) -> tuple[DualPoints, Array]:
        c = self.c[self.working_set.features]
        return dual_points(self.working_set, stretch, self.scores, self.target_norm, c)
