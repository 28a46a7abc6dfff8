"""A classifier's held-out evidence along the path so far, and all that a fit takes from it."""

from dataclasses import replace
from functools import partial

import numpy as np

from sparseda.classifiers.rule import log_priors, tie_breaks
from sparseda.classifiers.tuning import scoring
from sparseda.classifiers.tuning.calibration import Calibration, fit_calibration, shares_by_prior
from sparseda.classifiers.tuning.cross_validation import CrossValidation
from sparseda.classifiers.tuning.fold_path import FoldPath, FoldProblem, Stretch
from sparseda.classifiers.tuning.folds import Fold
from sparseda.classifiers.tuning.losses import Losses, brier_losses, log_losses
from sparseda.classifiers.tuning.parallel import FoldRunner
from sparseda.classifiers.tuning.scoring import Scores, Scoring
from sparseda.classifiers.tuning.tested import HeldOut
from sparseda.core.data import Array, Data
from sparseda.core.errors import InputError
from sparseda.core.solution import Path

CLEARLY = 2  # binomial standard errors


class Validation:
    """What the folds have shown at the first `n_scored` values of λ."""

    def __init__(self, folds: CrossValidation, priors: Array) -> None:
        self.n_scored = 0
        self.n_folds = len(folds.folds)
        self._folds = folds
        self._design = folds.design
        self._priors = priors
        self._y = folds.design.given.y[folds.tested.rows]
        self._constants = log_priors(priors) + tie_breaks(folds.design.given, priors)
        self._stretches: list[HeldOut] = []
        self._slopes = np.empty(0)
        self._offsets = np.empty((0, len(priors)))
        self._log_losses = np.empty((0, len(self._y)))

    def advance(self, stretch: Stretch, runner: FoldRunner, may_go_on: bool = False) -> None:
        """Run the folds on the next stretch, and calibrate each of its λ that all of them can solve."""
        held = self._folds.advance(stretch, runner, may_go_on)
        if held is None:
            return
        evidence = _over_separation(held.evidence, held.separations)
        weights = self._folds.tested.weights
        slopes, offsets = fit_calibration(evidence, self._y, weights, self._priors, self._design.size)
        losses = log_losses(self._scaled(evidence, slopes, offsets), self._y, self._priors)

        self._stretches.append(held)
        self._slopes = np.concatenate([self._slopes, slopes])
        self._offsets = np.concatenate([self._offsets, offsets])
        self._log_losses = np.concatenate([self._log_losses, losses])
        self.n_scored = len(self._slopes)

    def calibration(self, place: int) -> Calibration:
        """The calibration that the test rows give at one λ."""
        return Calibration(float(self._slopes[place]), self._offsets[place])

    def noise_share(self, place: int) -> float:
        """With covariates, the share of one λ's training separation that the test rows do not show."""
        return float(np.concatenate([held.noise_shares for held in self._stretches])[place])

    def log_losses(self) -> Losses:
        """The log-losses of the calibrated probabilities."""
        return self._losses(self._log_losses)

    def scores(self, by: Scoring, calibrate: bool, path: Path, runner: FoldRunner) -> Scores:
        """The score of each λ. A loss always judges calibrated probabilities, as the textbook's mislead."""
        data = self._design.given
        tested = self._folds.tested
        if by == "likelihood":
            scores = scoring.of_losses(self.log_losses())
        elif by == "brier":
            scores = scoring.of_losses(self._losses(brier_losses(self._held_out_scores(True), self._y)))
        elif scoring.needs_model(by):
            # Its models must be calibrated, which takes all the folds. So they are solved a second time.
            calibrations = [self.calibration(place) if calibrate else None for place in range(self.n_scored)]
            stretch = Stretch(path.lams, path.sizes)
            job = partial(_score_models, self._folds.problem, stretch, scoring.Scorer(by, data), calibrations)
            values = runner.run(job, data, self._folds.all_folds)
            scores = scoring.of_folds(np.array(values, dtype=np.float64), tested, data)
        else:
            scores = scoring.of_predictions(by, self._held_out_scores(calibrate), tested, data)
        if not np.isfinite(scores.means).any():
            raise InputError(f"scoring={by!r} gave no finite score; does a test fold lack a class?")
        return scores

    def lags_behind_folds(self, path: Path, calibrate: bool) -> Array:
        """For each λ, whether the model of all the rows classifies them clearly worse than the folds did.

        Near λ_max the folds can be further along their paths than all the rows are. The sparsest
        λ with a good score would then be such a model.
        """
        tested = self._folds.tested
        own = self._folds.problem.model._evidence(self._design, path, tested.rows)
        own_evidence = own.scores[: self.n_scored].mT
        own_separations = own.separations[: self.n_scored, None]

        def accuracy(scores: Array) -> Array:
            return np.average(scores.argmax(axis=1) == self._y, axis=1, weights=tested.weights)

        seen = accuracy(self._class_scores(own_evidence, own_separations, calibrate))
        unseen = accuracy(self._held_out_scores(calibrate))
        standard_errors = np.sqrt(np.maximum(unseen * (1 - unseen), 0) / self._design.size)
        return seen < unseen - CLEARLY * standard_errors

    def _losses(self, values: Array) -> Losses:
        data = self._design.given
        tested = self._folds.tested
        shares = shares_by_prior(self._y, tested.weights, self._priors)
        return Losses(values, shares, data.weight(tested.rows), data.weight(np.unique(tested.rows)).sum())

    def _held_out_scores(self, calibrate: bool) -> Array:
        evidence = np.concatenate([held.evidence for held in self._stretches])
        separations = np.concatenate([held.separations for held in self._stretches])
        return self._class_scores(evidence, separations, calibrate)

    def _class_scores(self, evidence: Array, separations: Array, calibrate: bool) -> Array:
        """The scores by which the model would classify, from its textbook `evidence`: (L, K, rows)."""
        if calibrate:
            return self._scaled(_over_separation(evidence, separations), self._slopes, self._offsets)
        return evidence + self._constants[:, None]

    def _scaled(self, evidence: Array, slopes: Array, offsets: Array) -> Array:
        """The calibrated scores of `evidence` that is already over its separation."""
        scores = evidence * slopes[:, None, None]
        scores += (offsets + self._constants)[:, :, None]
        return scores


def _over_separation(evidence: Array, separations: Array) -> Array:
    """The evidence, (L, K, rows), over the separation of each row's model. That puts all on one scale."""
    return evidence / np.where(separations > 0, separations, np.inf)[:, None]


def _score_models(
    problem: FoldProblem,
    stretch: Stretch,
    scorer: scoring.Scorer,
    calibrations: list[Calibration | None],
    data: Data,
    fold: Fold,
) -> list[float]:
    """A scoring function's value for the fold's model at each λ."""
    fold_path = FoldPath(problem, data, fold.train)
    path = fold_path.advance(stretch)
    assert path is not None  # The fold solved this stretch for its calibration.
    X = fold_path.design.X[fold.test]
    values = []
    for place, calibration in enumerate(calibrations):
        solution = path[place]
        if stretch.sizes[place] == 0:
            solution = replace(solution, coef=np.zeros_like(solution.coef))
        model = problem.model._scorable(fold_path.design, path, solution, calibration)
        model._checked_rows = X
        values.append(scorer.of_model(model, X, fold.test, data.weight(fold.test)))
    return values
