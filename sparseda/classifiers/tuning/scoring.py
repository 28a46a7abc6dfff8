"""From the held-out rows' class scores to a score, and its standard error, at each λ."""

import inspect
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer, get_scorer_names

from sparseda.classifiers.rule import log_odds
from sparseda.classifiers.tuning.losses import Losses
from sparseda.classifiers.tuning.tested import Tested
from sparseda.core.data import Array, Data
from sparseda.core.errors import InputError

Scoring: TypeAlias = str | Callable[..., float] | None

LOSSES = ("likelihood", "brier")  # These judge the calibrated probabilities, row by row.
BUILT_IN = (*LOSSES, "accuracy", "gmean", None)  # As in scikit-learn, None is the accuracy.
JACKKNIFE_BLOCKS = 10  # A pooled scorer is called once for each block and λ.


class Scores(NamedTuple):
    """The score at each λ, of which the highest is best, and its standard error.

    For a loss, `standard_error_of_gain` is that of the paired difference from the first λ.
    """

    means: Array
    standard_errors: Array
    standard_error_of_gain: Array | None = None


def of_losses(losses: Losses) -> Scores:
    """Minus the mean of the rows' losses."""
    return Scores(-losses.means, losses.standard_errors(), losses.errors_of_difference(0))


def of_predictions(scoring: Scoring, scores: Array, held: Tested, data: Data) -> Scores:
    """The accuracy, the g-mean or a scikit-learn scorer's value of the class `scores`, (L, K, rows)."""
    y = data.y[held.rows]
    weight_in_class = np.eye(len(data.classes))[y] * held.weights[:, None]
    folds = [held.fold_numbers == number for number in np.unique(held.fold_numbers)]
    tested = np.array([weight_in_class[fold].sum(axis=0) for fold in folds])

    if scoring not in BUILT_IN:
        scorer = Scorer(scoring, data)
        if not tested.all():  # Many scorers are undefined on a fold that lacks a class.
            return _pooled(scorer, scores, held, y)
        values = [scorer.of_scores(scores[..., fold], held.rows[fold], held.weights[fold]) for fold in folds]
        return of_folds(np.array(values), held, data)

    is_right = scores.argmax(axis=1) == y
    right = np.array([is_right[:, fold] @ weight_in_class[fold] for fold in folds])
    if scoring == "gmean":
        means, pseudo_values = _gmean(right, tested)
        return Scores(means, of_folds(pseudo_values, held, data).standard_errors)
    return of_folds(right.sum(axis=2) / tested.sum(axis=1)[:, None], held, data)


def of_folds(values: Array, held: Tested, data: Data) -> Scores:
    """The mean of the folds' values, (folds, L). Its error counts only the folds that test each row once."""
    times_tested = data.weight(held.rows).sum() / data.weight(np.unique(held.rows)).sum()
    n_folds = len(values) / times_tested
    return Scores(values.mean(axis=0), values.std(axis=0) / np.sqrt(max(n_folds - 1, 1)))


def check(scoring: Scoring) -> None:
    """Refuse a name that is neither ours nor scikit-learn's."""
    if not (callable(scoring) or scoring in BUILT_IN or scoring in get_scorer_names()):
        ours = ", ".join(repr(name) for name in BUILT_IN if name)
        raise InputError(f"scoring must be {ours} or a scikit-learn scorer, not {scoring!r}")


def needs_model(scoring: Scoring) -> bool:
    """Whether it is a plain function `(model, X, y)`, which may look at more than the predictions."""
    return callable(scoring) and not isinstance(scoring, type(get_scorer("accuracy")))


class Scorer:
    """A scikit-learn scorer, or any function `(model, X, y)`, with the labels that it expects."""

    def __init__(self, scoring: Scoring, data: Data) -> None:
        self.scoring = scoring
        self.function = get_scorer(scoring)
        self.y = data.y
        self.takes_weights = (
            not needs_model(scoring) or "sample_weight" in inspect.signature(self.function).parameters
        )
        # Named scorers such as "f1" look for the label 1. If there is none, the second class stands for it.
        uses_codes = isinstance(scoring, str) and 1 not in data.classes.tolist()
        self.classes = np.arange(len(data.classes)) if uses_codes else data.classes

    def of_model(self, model: object, X: Array, rows: Array, weights: Array) -> float:
        """The value of a model on some rows of the data, whose values are X."""
        is_weighted = self.takes_weights and (weights != 1).any()
        extra = {"sample_weight": weights} if is_weighted else {}
        try:
            return self.function(model, X, self.classes[self.y[rows]], **extra)
        except ValueError as error:
            raise InputError(f"scoring={self.scoring!r} does not suit these data: {error}") from error

    def of_scores(self, scores: Array, rows: Array, weights: Array) -> Array:
        """A value for each λ, from some rows' class scores: (L, K, rows)."""
        model = _GivenScores()
        model.classes_ = self.classes
        return np.array([self.of_model(model, at_lam.T, rows, weights) for at_lam in scores])


class _GivenScores(ClassifierMixin, BaseEstimator):
    """A classifier whose X is already its class scores."""

    classes_: Array

    def decision_function(self, X: Array) -> Array:
        return log_odds(X)

    def predict_log_proba(self, X: Array) -> Array:
        return log_softmax(X, axis=1)

    def predict_proba(self, X: Array) -> Array:
        return softmax(X, axis=1)

    def predict(self, X: Array) -> Array:
        return self.classes_[X.argmax(axis=1)]


def _pooled(scorer: Scorer, scores: Array, held: Tested, y: Array) -> Scores:
    """The values on all the predictions together, with jackknife standard errors.

    A row stays in the block of the first fold that tested it, so repeats do not shrink the error.
    """
    _, first_test, row_of_test = np.unique(held.rows, return_index=True, return_inverse=True)
    blocks = held.fold_numbers[first_test][row_of_test] % JACKKNIFE_BLOCKS
    without_a_block = []
    for block in np.unique(blocks):
        rest = blocks != block
        if set(y[rest]) == set(y):
            without_a_block.append(scorer.of_scores(scores[..., rest], held.rows[rest], held.weights[rest]))
    errors = np.zeros(len(scores))
    if without_a_block:
        errors = np.std(without_a_block, axis=0) * np.sqrt(len(without_a_block) - 1)
    return Scores(scorer.of_scores(scores, held.rows, held.weights), errors)


def _gmean(right: Array, tested: Array) -> tuple[Array, Array]:
    """The geometric mean of class accuracies over all folds together, and each fold's jackknife value.

    `right` is (folds, L, K) and `tested` (folds, K). A fold's own g-mean would mostly be 0 for a small class.
    """

    def geometric_mean(right: Array, tested: Array) -> Array:
        accuracies = np.divide(right, tested, out=np.ones(right.shape), where=tested > 0)
        n_classes = np.maximum(np.count_nonzero(tested, axis=-1), 1)
        return accuracies.prod(axis=-1) ** (1 / n_classes)

    all_right = right.sum(axis=0)
    all_tested = tested.sum(axis=0)
    of_all = geometric_mean(all_right, all_tested)
    without_a_fold = geometric_mean(all_right - right, (all_tested - tested)[:, None])
    return of_all, of_all + (len(right) - 1) * (of_all - without_a_fold)
