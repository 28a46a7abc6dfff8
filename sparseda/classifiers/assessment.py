"""What held-out predictions say of a classifier: its error and an interval, and whether another is better."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.metrics import auc, confusion_matrix, roc_curve

from sparseda.core.data import Array
from sparseda.core.errors import InputError

_Z = 1.959964  # 95% of a normal distribution lies this close to its mean


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """`log_proba` is (repeats, n, K), and `y` has each row's place in `classes`.

    It comes from `folds` folds in each repeat, or from one model if that is None. `frequency` is the share
    of the fits that selected each feature, and `sizes` how many each fit selected. Figures are means over
    the repeats.
    """

    classes: Array
    y: Array
    log_proba: Array
    weights: Array | None = None
    groups: Any = None
    folds: float | None = None
    frequency: Array | None = None
    sizes: Array | None = None

    @cached_property
    def proba(self) -> Array:
        """Each repeat's probabilities."""
        return np.exp(self.log_proba)

    @cached_property
    def confusion(self) -> Array:
        """How many rows of each class, down, got each prediction, across."""
        repeats, codes = len(self.proba), np.arange(len(self.classes))
        pairs = np.tile(self.y, repeats), self.proba.argmax(axis=2).ravel()
        return confusion_matrix(*pairs, labels=codes, sample_weight=np.tile(self._weights, repeats)) / repeats

    @property
    def error(self) -> float:
        """The share of the rows that are misclassified."""
        return float(np.average(self._wrong.mean(axis=0), weights=self._weights))

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the error, in which a group is one row, widened as folds share rows.

        A model of all the rows can be better than the folds' by as much as it has more rows.
        """
        errors = self.error * np.array([1 if self.folds is None else 1 - 1 / self.folds, 1])
        ratio = _Z**2 * self._inflation * (self._shares**2).sum()
        halves = np.sqrt(ratio * errors * (1 - errors) + ratio**2 / 4) * [-1, 1]
        low, high = np.clip((errors + ratio / 2 + halves) / (1 + ratio), 0, 1).tolist()
        return low, high

    @property
    def balanced_accuracy(self) -> float:
        """The mean of the classes' accuracies."""
        totals = self.confusion.sum(axis=1)
        return float(np.mean(self.confusion.diagonal()[totals > 0] / totals[totals > 0]))

    @property
    def auc(self) -> float:
        """The area under the ROC curve; with more classes, the mean of each against the rest."""
        areas = [auc(*curve) for repeats in self.roc_curves.values() for curve in repeats]
        return float(np.mean(areas)) if areas else np.nan

    @cached_property
    def roc_curves(self) -> dict[int, list[tuple[Array, Array]]]:
        """Each repeat's false and true positive rates, for the second class or for each that has rows."""
        present, curves = np.flatnonzero(self.confusion.sum(axis=1)).tolist(), {}
        for k in present[1:] if len(self.classes) == 2 or len(present) == 1 else present:
            # Log-odds keep the order that probabilities lose near 1.
            rest = np.logaddexp.reduce(np.delete(self.log_proba, k, axis=2), axis=2)
            odds = np.clip(self.log_proba[..., k] - rest, -1e300, 1e300)
            curves[k] = [roc_curve(self.y == k, repeat, sample_weight=self.weights)[:2] for repeat in odds]
        return curves

    def versus(self, other: "Assessment") -> tuple[float, float, float]:
        """This error less another's on the same folds, and the ends of a 95% interval for that.

        If the interval holds 0, these data cannot tell the two apart.
        """
        if self.log_proba.shape != other.log_proba.shape or not np.array_equal(self.y, other.y):
            raise InputError("only assessments of the same rows, on the same folds, can be compared")
        difference = self.error - other.error
        excess = (self._wrong * 1.0 - other._wrong - difference) * self._weights / self._weights.sum()
        by_group = np.array([np.bincount(self._group, repeat) for repeat in excess])
        # A disagreement is added each way, so that a few in one direction prove nothing.
        variance = (by_group**2).sum(axis=1).mean() + 2 * (self._shares**2).sum() ** 2
        half = float(_Z * np.sqrt(self._inflation * variance))
        return difference, difference - half, difference + half

    def __repr__(self) -> str:
        low, high = self.interval
        return (
            f"Assessment(error {self.error:.1%}, 95% interval {low:.1%} to {high:.1%}; "
            f"balanced accuracy {self.balanced_accuracy:.1%}; AUC {self.auc:.3f})"
        )

    @cached_property
    def _wrong(self) -> Array:
        return self.proba.argmax(axis=2) != self.y

    @property
    def _weights(self) -> Array:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @cached_property
    def _group(self) -> Array:
        return (
            np.arange(len(self.y)) if self.groups is None else np.unique(self.groups, return_inverse=True)[1]
        )

    @property
    def _shares(self) -> Array:
        return np.bincount(self._group, self._weights) / self._weights.sum()

    @property
    def _inflation(self) -> float:
        """Nadeau and Bengio's variance of repeated folds, over that of as many independent predictions."""
        return 1 if self.folds is None else self.folds / (self.folds - 1) + 1 / len(self.proba)
