"""Cross-validation: the folds advance together, a stretch of λ at a time, and score their test rows.

A fold's path is kept between stretches where memory allows. One that is not kept, or that runs in another
process, starts each stretch cold. Its solutions are the same, to the tolerance of the folds.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from sparseda.classifiers.preparing.covariates import class_contrasts
from sparseda.classifiers.preparing.design import PreparedDesign
from sparseda.classifiers.rule import Evidence
from sparseda.classifiers.tuning.fold_path import FoldPath, FoldProblem, Stretch
from sparseda.classifiers.tuning.folds import Fold
from sparseda.classifiers.tuning.footprint import paths_that_fit
from sparseda.classifiers.tuning.parallel import FoldRunner
from sparseda.classifiers.tuning.tested import HeldOut, Tested, fewest_needed, with_sampled_tests
from sparseda.core.data import Array, Data


class CrossValidation:
    """The `folds` of `design`, each of which solves `problem`.

    `folds` test only the rows in `tested`, which may be a sample of those that `all_folds` test. If the folds
    `are_interchangeable`, that sample comes from as few of them as can hold it.
    """

    def __init__(
        self, problem: FoldProblem, design: PreparedDesign, folds: list[Fold], are_interchangeable: bool
    ) -> None:
        self.problem = problem
        self.design = design
        self.all_folds = folds
        data = design.given
        self.folds = folds
        if not design.covariates:  # The drift that covariates cause is measured on all the rows.
            needed = fewest_needed(folds, data.y) if are_interchangeable else folds
            self.folds = with_sampled_tests(needed, data.y)
        self.tested = Tested.of(data, folds, self.folds)
        self._runs = [_FoldRun(fold) for fold in self.folds]

    def advance(self, stretch: Stretch, runner: FoldRunner, may_go_on: bool) -> HeldOut | None:
        """The held-out evidence at the λ of the next stretch, as far as every fold can solve them."""
        design = self.design
        # A closed form has no working set, so what its folds keep does not grow with the model.
        n_selected = stretch.sizes.max() if self.problem.model.formulation.has_follower else 0
        n_kept = paths_that_fit(design, n_selected) if may_go_on else 0
        for number, run in enumerate(self._runs):
            run.keeps_path = number < n_kept
        results = runner.run(partial(_test_fold, self.problem, stretch), design.given, self._runs)
        for run, result in zip(self._runs, results, strict=True):
            run.uses_own_grid = result.uses_own_grid
        n_solved = min(len(result.separations) for result in results)
        return self._collected(results, n_solved) if n_solved else None

    def _collected(self, results: list["_FoldResult"], n_solved: int) -> HeldOut:
        design = self.design
        evidence = [result.test_scores[:n_solved] for result in results]
        separations = np.array([result.separations[:n_solved] for result in results])
        noise_shares = np.zeros(n_solved)
        if design.covariates:
            tests = [fold.test for fold in self.folds]
            contrasts = np.array([result.training_contrasts[:n_solved] for result in results])
            noise_shares, evidence = design.covariates.remove_drift(
                design.given, design.rows, tests, evidence, contrasts
            )
        by_class = np.ascontiguousarray(np.hstack(evidence).mT)
        return HeldOut(by_class, separations[self.tested.fold_numbers].T, noise_shares)


@dataclass
class _FoldRun:
    """A fold, with its path if that is kept. A path holds X, so it is never sent to another process."""

    fold: Fold
    uses_own_grid: bool = False
    keeps_path: bool = False
    path: FoldPath | None = None

    def __reduce__(self) -> tuple[type, tuple[Fold, bool]]:
        return _FoldRun, (self.fold, self.uses_own_grid)


class _FoldResult(NamedTuple):
    test_scores: Array
    separations: Array
    training_contrasts: Array  # the training rows' `class_contrasts`; empty unless there are covariates
    uses_own_grid: bool


def _test_fold(problem: FoldProblem, stretch: Stretch, data: Data, run: _FoldRun) -> _FoldResult:
    """Take one fold through a stretch."""
    fold = run.fold
    fold_path = run.path or FoldPath(problem, data, fold.train, run.uses_own_grid)
    run.path = fold_path if run.keeps_path else None
    path = fold_path.advance(stretch)
    if path is None:
        return _FoldResult(np.empty(0), np.empty(0), np.empty(0), fold_path.uses_own_grid)

    def evidence(rows: Array) -> Evidence:
        """Where the model of all the rows is empty, there is none."""
        found = problem.model._evidence(fold_path.design, path, rows)
        found.scores[stretch.sizes[: len(path)] == 0] = 0
        return found

    tested = evidence(fold.test)
    contrasts = np.empty(0)
    if problem.covariates:
        contrasts = class_contrasts(data, fold.train, evidence(fold.train).scores)
    return _FoldResult(tested.scores, tested.separations, contrasts, fold_path.uses_own_grid)
