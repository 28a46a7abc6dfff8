"""From the folds' predictions to a score and a standard error at each λ."""

import inspect
from typing import Any

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer, get_scorer_names

from sparseda.classifiers.rule import log_odds
from sparseda.core.data import Array, Data
from sparseda.core.errors import InputError

BUILT_IN = (None, "accuracy", "gmean", "likelihood", "brier")  # these score a whole path at once
_BLOCKS = 10  # in the jackknife of a pooled scorer, which is called for each


class Scorer:
    """A scikit-learn scorer, or any function `(model, X, y)`, which alone needs a whole model."""

    def __init__(self, scoring: Any, data: Data) -> None:
        if not callable(scoring) and scoring not in get_scorer_names():
            named = ", ".join(map(repr, BUILT_IN[1:]))
            raise InputError(f"scoring must be {named} or a scikit-learn scorer, not {scoring!r}")
        self.scoring, self.function = scoring, get_scorer(scoring)
        self.needs_model = not isinstance(self.function, type(get_scorer("accuracy")))
        self.y, self.weights, classes = data.y, data.weights, data.classes
        if self.needs_model and "sample_weight" not in inspect.signature(self.function).parameters:
            self.weights = None
        # Named scorers such as "f1" look for the label 1. If there is none, the second class stands for it.
        coded = isinstance(scoring, str) and 1 not in classes.tolist()
        self.classes = np.arange(len(classes)) if coded else classes

    def of_model(self, model: Any, X: Array, rows: Array) -> float:
        """The value on some rows of the data, whose values are X."""
        model.classes_ = self.classes
        weighted = {} if self.weights is None else {"sample_weight": self.weights[rows]}
        try:
            return self.function(model, X, self.classes[self.y[rows]], **weighted)
        except ValueError as error:
            raise InputError(f"scoring={self.scoring!r} does not suit these data: {error}") from error

    def of_scores(self, scores: Array, rows: Array) -> Array:
        """A value for each λ, from the class scores: (L, rows, K)."""
        return np.array([self.of_model(_Scored(), at_lam, rows) for at_lam in scores])

    def pooled(self, scores: Array, rows: Array, folds: Array) -> tuple[Array, Array]:
        """The values on all the predictions together, and their jackknife standard errors.

        A row stays in the block of the first fold that tested it, so repeats do not shrink the error.
        """
        _, first, back = np.unique(rows, return_index=True, return_inverse=True)
        blocks, y = folds[first][back] % _BLOCKS, self.y[rows]
        rests = [blocks != block for block in np.unique(blocks)]
        without = [self.of_scores(scores[:, rest], rows[rest]) for rest in rests if set(y[rest]) == set(y)]
        error = np.std(without, axis=0) * np.sqrt(len(without) - 1) if without else np.zeros(len(scores))
        return self.of_scores(scores, rows), error


class _Scored(ClassifierMixin, BaseEstimator):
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


def gmean(hits: Array, tested: Array) -> tuple[Array, Array]:
    """The geometric mean of class accuracies over all folds together, and each fold's jackknife value.

    `hits` is (folds, L, K) and `tested` (folds, K). A fold's own g-mean would be mostly 0 for a small class.
    """

    def of(right: Array, rows: Array) -> Array:
        recall = np.divide(right, rows, out=np.ones(right.shape), where=rows > 0)
        return recall.prod(axis=-1) ** (1 / np.maximum(np.count_nonzero(rows, axis=-1), 1))

    right, rows = hits.sum(axis=0), tested.sum(axis=0)
    whole, without = of(right, rows), of(right - hits, (rows - tested)[:, None])
    return whole, whole + (len(hits) - 1) * (whole - without)


def standard_error(values: Array, tests: list[Array], data: Data) -> Array:
    """That of the mean of the folds' values, counting only as many folds as test each row once."""
    rows = np.concatenate(tests)
    folds = len(tests) * data.weight(np.unique(rows)).sum() / data.weight(rows).sum()
    return values.std(axis=0) / np.sqrt(max(folds - 1, 1))
