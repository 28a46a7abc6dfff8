"""The held-out rows' losses along a path, with their means and standard errors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from sparseda.core.data import Array

ALL = slice(None)
LAST = slice(-1, None)


@dataclass(frozen=True, eq=False)
class Losses:
    """Each tested row's loss at each λ, `values` of shape (L, rows).

    A row has its share of the mean in `shares`, and counts as `weights` samples. Those that were tested stand
    for `n_distinct` samples in all, so repeated folds do not shrink an error.
    """

    values: Array
    shares: Array
    weights: Array
    n_distinct: float

    @cached_property
    def means(self) -> Array:
        """The mean loss at each λ."""
        return self.values @ self.shares

    def standard_errors(self, places: slice = ALL) -> Array:
        """The standard errors of the means at some `places`."""
        return self._standard_errors_of(self.values[places])

    def errors_of_difference(self, baseline: int, places: slice = ALL) -> Array:
        """The standard errors of those means' paired differences from the mean at the place `baseline`."""
        return self._standard_errors_of(self.values[places] - self.values[baseline])

    def error_of_last_difference(self, baseline: int) -> float:
        """The same for the last mean alone."""
        return float(self.errors_of_difference(baseline, LAST)[0])

    def _standard_errors_of(self, values: Array) -> Array:
        deviations = values - (values @ self.shares)[:, None]
        deviations *= deviations
        variances = deviations @ (self.shares**2 / self.weights) * self.weights.sum()
        return np.sqrt(variances / max(self.n_distinct - 1, 1))


def log_losses(scores: Array, y: Array, priors: Array) -> Array:
    """Minus each row's log-probability of its own class, (L, rows), from the class `scores`, (L, K, rows)."""
    shifted = scores - scores.max(axis=1, keepdims=True)
    own = shifted[:, y, np.arange(len(y))]
    log_totals = np.log(np.exp(shifted, out=shifted).sum(axis=1))
    # A row of a class that is ruled out has no share of the loss, and must not make it infinite.
    return np.where(priors[y] > 0, log_totals - own, 0)


def brier_losses(scores: Array, y: Array) -> Array:
    """Each row's squared distance of its probabilities from the truth."""
    is_true_class = np.arange(scores.shape[1])[:, None] == y
    return ((softmax(scores, axis=1) - is_true_class) ** 2).sum(axis=1)
