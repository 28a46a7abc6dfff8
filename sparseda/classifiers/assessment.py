"""What held-out predictions say of a classifier: its error and an interval, and whether another is better."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sklearn.metrics import auc, confusion_matrix, roc_curve

from sparseda.core.data import Array
from sparseda.core.errors import InputError
from sparseda.core.types import Labels

Z_95 = 1.959964  # 95% of a normal distribution lies this many SDs from its mean.
LARGEST_LOG_ODDS = 1e300  # A class that is ruled out has infinite log-odds, which `roc_curve` refuses.


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """Held-out predictions, as `assess` returns them. Each figure is a mean over the repeats.

    Parameters
    ----------
    classes : ndarray of shape (K,)
        The sorted labels.
    y : ndarray of shape (n,)
        Each row's place in `classes`.
    log_proba : ndarray of shape (repeats, n, K)
        Each row's log-probabilities, from fits that did not see it.
    weights : ndarray of shape (n,), optional
        How many times each row counts.
    groups : array of shape (n,), optional
        Rows with the same value, such as those of one patient, count as one in the intervals.
    folds : float, optional
        The number of folds in each repeat, or None if one model predicted a test set.
    frequency : ndarray of shape (p,), optional
        The share of the fits that selected each feature.
    sizes : ndarray, optional
        How many features each fit selected.

    Examples
    --------
    >>> from sparseda import PAM, assess, io
    >>> wine = io.load("wine")
    >>> found = assess(PAM(lam=2, standardize=True), wine.X, wine.y, repeats=2)
    >>> low, high = found.interval
    >>> low < found.error < high < 0.2
    True
    """

    classes: Array
    y: Array
    log_proba: Array
    weights: Array | None = None
    groups: Labels | None = None
    folds: float | None = None
    frequency: Array | None = None
    sizes: Array | None = None

    @cached_property
    def proba(self) -> Array:
        """Each repeat's probabilities, (repeats, n, K)."""
        return np.exp(self.log_proba)

    @cached_property
    def confusion(self) -> Array:
        """How many rows of each class, down, got each prediction, across."""
        n_repeats = len(self.proba)
        counts = confusion_matrix(
            np.tile(self.y, n_repeats),
            self.proba.argmax(axis=2).ravel(),
            labels=np.arange(len(self.classes)),
            sample_weight=np.tile(self._row_weights, n_repeats),
        )
        return counts / n_repeats

    @property
    def error(self) -> float:
        """The share of the rows that are misclassified."""
        return float(np.average(self._is_wrong.mean(axis=0), weights=self._row_weights))

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the error, in which a group is one row, widened as folds share rows.

        A model of all the rows can be better than the folds' by as much as it has more rows. So the lower
        end starts from that share of the error.
        """
        training_share = 1 if self.folds is None else 1 - 1 / self.folds
        n_effective = 1 / (self._variance_inflation * (self._group_shares**2).sum())
        low, _ = wilson_interval(self.error * training_share, n_effective)
        _, high = wilson_interval(self.error, n_effective)
        return low, high

    @property
    def times_misclassified(self) -> Array:
        """The number of repeats in which each row was misclassified, (n,)."""
        return self._is_wrong.sum(axis=0)

    @property
    def sensitivity(self) -> Array:
        """The share of each class's rows that are classified rightly, (K,). It is NaN if there are none."""
        class_sizes = self.confusion.sum(axis=1)
        return self.confusion.diagonal() / np.where(class_sizes > 0, class_sizes, np.nan)

    @property
    def sensitivity_intervals(self) -> Array:
        """A 95% interval for each sensitivity, (K, 2), from the `interval` of that class's rows."""
        intervals = np.full((len(self.classes), 2), np.nan)
        for k in np.flatnonzero(self.confusion.sum(axis=1)):
            lowest_error, highest_error = self._of_rows(self.y == k).interval
            intervals[k] = 1 - highest_error, 1 - lowest_error
        return intervals

    @property
    def balanced_accuracy(self) -> float:
        """The mean of the classes' sensitivities."""
        return float(np.nanmean(self.sensitivity))

    @property
    def auc(self) -> float:
        """The area under the ROC curve; with more classes, the mean of each against the rest."""
        areas = [auc(*curve) for curves in self.roc_curves.values() for curve in curves]
        return float(np.mean(areas)) if areas else np.nan

    @cached_property
    def roc_curves(self) -> dict[int, list[tuple[Array, Array]]]:
        """Each repeat's false and true positive rates, for the second class or for each that has rows."""
        present = np.flatnonzero(self.confusion.sum(axis=1)).tolist()
        if len(present) < 2:
            return {}
        curves = {}
        for k in present[1:] if len(self.classes) == 2 else present:
            # Log-odds keep the order that probabilities lose near 1.
            log_proba_of_rest = np.logaddexp.reduce(np.delete(self.log_proba, k, axis=2), axis=2)
            log_odds = np.clip(
                self.log_proba[..., k] - log_proba_of_rest, -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS
            )
            curves[k] = [roc_curve(self.y == k, odds, sample_weight=self.weights)[:2] for odds in log_odds]
        return curves

    def versus(self, other: "Assessment") -> tuple[float, float, float]:
        """Compare this error with another model's on the same folds.

        Parameters
        ----------
        other : Assessment
            The other model's, from the same `y`, `groups`, `cv`, `repeats` and `random_state`.

        Returns
        -------
        difference : float
            This error less the other.
        low, high : float
            A 95% interval for that. If it holds 0, these data cannot tell the two models apart.

        Examples
        --------
        >>> from sparseda import PAM, assess, io
        >>> wine = io.load("wine")
        >>> empty, good = (assess(PAM(lam=lam), wine.X, wine.y, repeats=1) for lam in (100, 2))
        >>> difference, low, high = empty.versus(good)
        >>> low > 0
        True
        """
        if self.log_proba.shape != other.log_proba.shape or not np.array_equal(self.y, other.y):
            raise InputError("only assessments of the same rows, on the same folds, can be compared")
        difference = self.error - other.error
        row_shares = self._row_weights / self._row_weights.sum()
        deviations = (self._is_wrong.astype(float) - other._is_wrong - difference) * row_shares
        by_group = np.array([np.bincount(self._group_of_row, repeat) for repeat in deviations])
        variance = (by_group**2).sum(axis=1).mean()
        # One disagreement is added each way, so that a few in one direction prove nothing.
        variance += 2 * (self._group_shares**2).sum() ** 2
        half_width = float(Z_95 * np.sqrt(self._variance_inflation * variance))
        return difference, difference - half_width, difference + half_width

    def __repr__(self) -> str:
        low, high = self.interval
        return (
            f"Assessment(error {self.error:.1%}, 95% interval {low:.1%} to {high:.1%}; "
            f"balanced accuracy {self.balanced_accuracy:.1%}; AUC {self.auc:.3f})"
        )

    def _of_rows(self, rows: Array) -> "Assessment":
        return replace(
            self,
            y=self.y[rows],
            log_proba=self.log_proba[:, rows],
            weights=self._row_weights[rows],
            groups=self._group_of_row[rows],
        )

    @cached_property
    def _is_wrong(self) -> Array:
        return self.proba.argmax(axis=2) != self.y

    @property
    def _row_weights(self) -> Array:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @cached_property
    def _group_of_row(self) -> Array:
        if self.groups is None:
            return np.arange(len(self.y))
        return np.unique(np.asarray(self.groups), return_inverse=True)[1]

    @property
    def _group_shares(self) -> Array:
        return np.bincount(self._group_of_row, self._row_weights) / self._row_weights.sum()

    @property
    def _variance_inflation(self) -> float:
        """Nadeau and Bengio's variance of repeated folds, over that of as many independent predictions."""
        if self.folds is None:
            return 1
        return self.folds / (self.folds - 1) + 1 / len(self.proba)


def wilson_interval(share: float, n: float) -> tuple[float, float]:
    """Wilson's 95% interval for a binomial `share` of `n` trials."""
    pseudo_count = Z_95**2 / n
    centre = (share + pseudo_count / 2) / (1 + pseudo_count)
    half_width = np.sqrt(pseudo_count * share * (1 - share) + pseudo_count**2 / 4) / (1 + pseudo_count)
    return max(float(centre - half_width), 0.0), min(float(centre + half_width), 1.0)
