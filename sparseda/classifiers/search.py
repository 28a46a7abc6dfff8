"""Finding the solution that a fit settles on: by its λ, by its number of features, or by cross-validation.

Each search follows the path from λ_max down, a stretch at a time, and only as far as it needs.
"""

from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from numbers import Integral
from time import perf_counter
from typing import NamedTuple

import numpy as np

from sparseda.classifiers.model import Model
from sparseda.classifiers.preparing.design import PreparedDesign
from sparseda.classifiers.tuning import choice, folds, scoring
from sparseda.classifiers.tuning.calibration import Calibration
from sparseda.classifiers.tuning.cross_validation import CrossValidation
from sparseda.classifiers.tuning.fold_path import FoldProblem, Stretch
from sparseda.classifiers.tuning.folds import TooLittleDataError
from sparseda.classifiers.tuning.footprint import paths_that_fit
from sparseda.classifiers.tuning.parallel import FoldRunner
from sparseda.classifiers.tuning.stopping import Plan
from sparseda.classifiers.tuning.validation import Validation
from sparseda.core import options
from sparseda.core.data import Array
from sparseda.core.solution import Path
from sparseda.core.types import Labels, Progress
from sparseda.fast._common.follower import Follower, Forgetful
from sparseda.fast._common.sizes import SizeSearch, points_of

# On a small X, NumPy's calls are so short that threads mostly wait for the interpreter's lock. They then cost
# more than they save unless one stretch of all the rows takes this many seconds.
WORTH_THREADS = 30e-3
FEW_CELLS = 2**20  # the most that a small X stores
USUAL_PATHS = 5  # Memory is short if it cannot hold the paths of half of the usual ten folds.
COST_OF_COLD_START = 4  # A stretch that starts cold has about this many times the fixed cost.


class Chosen(NamedTuple):
    """The solution that a fit settles on, `path[place]`, and what its folds say of it."""

    path: Path
    place: int
    calibration: Calibration | None = None
    noise_share: float = 0.0
    cv_results: dict[str, Array] | None = None


@dataclass
class Search:
    """A model's search on the `design` of all its rows, or of the `rows` of an outer fold.

    `started` is when the work began that a fold will repeat, by `perf_counter`.
    """

    model: Model
    design: PreparedDesign
    rows: Array | None
    groups: Labels | None
    progress: Progress | None
    started: float

    def run(self) -> Chosen:
        """Search in the way that the model's parameters ask for."""
        model = self.model
        self.design.expects_folds = model._is_tuned or model._needs_folds(self.design.covariates)
        start = partial(model._follower, self.design)
        if model._is_tuned:
            return self._tuned(Forgetful(start) if self._is_short_of_memory else start())
        follower = start()
        if model.n_features is not None:
            return self._calibrated(self._of_size(follower, options.count(model.n_features, "n_features")))
        is_by_paper = isinstance(model.lam, str) and model.lam == "paper"
        lam = model._paper_lam(self.design) if is_by_paper else options.nonnegative(model.lam)
        return self._calibrated(Chosen(follower.advance(np.array([lam])), 0))

    @property
    def _is_short_of_memory(self) -> bool:
        """Whether paths that would start warm must start each stretch cold."""
        return self.model.formulation.has_follower and paths_that_fit(self.design) < USUAL_PATHS

    def _of_size(self, follower: Follower, most: int) -> Chosen:
        """The last model before the path outgrows `most` features."""
        model = self.model
        plan = Plan.open_ended(self._grid(follower), model._most_stretches(self.design))
        n_varying = np.count_nonzero(self.design.scale)
        stretches = [follower.advance(plan.stretch(0))]
        n_solved = len(stretches[0])
        # The grid is followed until a model is too large, and what lies past it until one is large enough.
        while stretches[-1].sizes.max() < (most + 1 if n_solved < plan.n_grid else min(most, n_varying)):
            stretch = follower.advance_while_possible(plan.stretch(n_solved))
            if stretch is None:
                break
            stretches.append(stretch)
            n_solved += len(stretch)

        points = points_of(follower.joined(stretches))
        search = SizeSearch(points, lambda lams: points_of(follower.advance_while_possible(np.array(lams))))
        found = search.last_within(most)
        return Chosen(found.path, found.place)

    def _calibrated(self, textbook: Chosen) -> Chosen:
        """The model of `lam` or `n_features`. Folds at that one λ calibrate it, and measure any drift."""
        if not self.model._needs_folds(self.design.covariates):
            return textbook
        alone = Stretch(textbook.path.lams[[textbook.place]], textbook.path.sizes[[textbook.place]])
        runner = self._runner(self.progress)
        try:
            validation = self._validation(alone.lams)
            validation.advance(alone, runner)
        except TooLittleDataError:
            if self.design.covariates:
                raise
            return textbook  # No row can be held out, so there is nothing to calibrate on.
        calibration = validation.calibration(0) if self.model._is_calibrated else None
        return textbook._replace(calibration=calibration, noise_share=validation.noise_share(0))

    def _tuned(self, follower: Follower) -> Chosen:
        """The λ with the best cross-validated score."""
        model = self.model
        calibrate = bool(model.calibrate)
        path, validation = self._cross_validated_path(follower)
        n_scored = validation.n_scored
        scores = validation.scores(model.scoring, calibrate, path, self._runner(None))
        ranked = scores
        if model.one_se or model.scoring not in scoring.LOSSES:  # These take the sparsest of many good λ.
            lags = validation.lags_behind_folds(path, calibrate)
            ranked = scores if lags.all() else scores._replace(means=np.where(lags, np.nan, scores.means))
        place = choice.by_score(ranked, path.sizes[:n_scored], model.one_se)
        path = model._with_final_solution(self.design, path, place)
        cv_results = {
            "lam": path.lams[:n_scored],
            "mean_score": scores.means,
            "std_error": scores.standard_errors,
            "n_features": path.sizes[:n_scored],
        }
        calibration = validation.calibration(place) if calibrate else None
        return Chosen(path, place, calibration, validation.noise_share(place), cv_results)

    def _cross_validated_path(self, follower: Follower) -> tuple[Path, Validation]:
        """Advance all the rows and then the folds, a stretch at a time, until the plan has seen enough."""
        plan = self._plan_for_tuning(follower)
        lams = plan.stretch(0, plan.patience + 1)
        # If no value has a solution, the solver's own error says why.
        stretch: Path | None = follower.advance_while_possible(lams) or follower.advance(lams)
        validation = self._validation(plan.lams[: plan.n_grid])
        stretches: list[Path] = []
        sizes = np.empty(0, dtype=int)
        while stretch is not None:
            stretches.append(stretch)
            sizes = np.concatenate([sizes, stretch.sizes])
            n_solved = len(sizes)
            n_stretches_left = ceil(max(plan.n_grid - n_solved, 0) / max(plan.least_stretch, plan.patience))
            runner = self._runner(_within(self.progress, len(stretches) - 1, n_stretches_left))
            may_go_on = n_solved < len(plan.lams)
            validation.advance(Stretch(stretch.lams, stretch.sizes, validation.n_scored), runner, may_go_on)
            if validation.n_scored < n_solved:  # A fold's solutions have ended.
                break
            lams = plan.next_for_tuning(validation.log_losses(), sizes)
            self.started = perf_counter()
            stretch = follower.advance_while_possible(lams, plan.size_limit(sizes[-1]))
        if self.progress and n_stretches_left:
            n_runs = len(stretches) * validation.n_folds
            self.progress(n_runs, n_runs)
        return follower.joined(stretches), validation

    def _plan_for_tuning(self, follower: Follower) -> Plan:
        """A grid that the caller gives is solved whole. So is any grid for a scoring function."""
        model = self.model
        if model.lams is not None:
            return Plan.whole(np.unique(options.grid(model.lams))[::-1])
        if model.n_lams is not None or model.ratio is not None or scoring.needs_model(model.scoring):
            return Plan.whole(self._grid(follower))
        most_stretches = model._most_stretches(self.design)
        if self._is_short_of_memory:
            most_stretches = ceil(most_stretches / COST_OF_COLD_START)
        # A closed form costs the same at any size.
        many_features = model._many_features if model.formulation.has_follower else np.inf
        return Plan.open_ended(self._grid(follower), most_stretches, many_features)

    def _grid(self, follower: Follower) -> Array:
        settings = self.model._default_grid(self.design)
        if self.model.n_lams is not None:
            settings["n_lams"] = self.model.n_lams
        if self.model.ratio is not None:
            settings["ratio"] = self.model.ratio
        return follower.default_grid(**settings)

    def _validation(self, grid: Array) -> Validation:
        model = self.model
        design = self.design
        data = design.given
        among = np.arange(len(data.y)) if self.rows is None else self.rows
        parts = folds.deal(data, among, model.cv, self.groups, model.random_state)
        if design.covariates and self.rows is None:  # Inside outer folds, those have warned already.
            design.covariates.warn_of_unseen_levels(parts, "tuning")
        portable = replace(model, cv=len(parts))  # A generator of folds cannot be sent to another process.
        problem = FoldProblem(portable, design.covariates, design.size, design.scatter_for_folds(), grid)
        # A score other than a loss takes its standard error from the spread between the folds.
        is_scored_by_fold = model._is_tuned and model.scoring not in scoring.LOSSES
        are_interchangeable = isinstance(model.cv, Integral) and self.groups is None and not is_scored_by_fold
        return Validation(CrossValidation(problem, design, parts, are_interchangeable), model._priors(data))

    def _runner(self, progress: Progress | None) -> FoldRunner:
        """How to run folds that each repeat the work since `started`."""
        model = self.model
        is_large = self.design.X.size > FEW_CELLS
        is_slow = perf_counter() - self.started > WORTH_THREADS or model._is_slow_to_score(self.design)
        # A scoring function holds the interpreter's lock, so threads would gain it nothing.
        worth_threads = (is_large or is_slow) and not scoring.needs_model(model.scoring)
        return FoldRunner("tuning", model.n_jobs, worth_threads, progress)


def _within(progress: Progress | None, n_before: int, n_after: int) -> Progress | None:
    """A run of the folds' `progress`, as a part of that many runs before it and after it."""
    if progress is None:
        return None
    return lambda done, n_folds: progress(n_before * n_folds + done, (n_before + 1 + n_after) * n_folds)
