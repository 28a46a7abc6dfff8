"""The rows that cross-validation tests, and what the folds' models made of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparseda.classifiers.tuning.folds import Fold
from sparseda.core.data import Array, Data

# With more held-out rows than this, tuning tests a fixed sample. That is plenty to compare values of λ,
# and it bounds the memory for every row's evidence at every λ.
MOST_TESTED_ROWS = 4096
LEAST_TESTED_PER_CLASS = 256


class Tested(NamedTuple):
    """The test rows of one fold after another. Repeated folds repeat a row.

    `weights` say how much each counts. If rows were sampled, each also stands for those left out.
    """

    rows: Array
    fold_numbers: Array
    weights: Array

    @classmethod
    def of(cls, data: Data, folds: Sequence[Fold], sampled: Sequence[Fold]) -> "Tested":
        """The test rows of the `sampled` folds, weighted so that each class counts as it does in `folds`."""
        all_rows = np.concatenate([fold.test for fold in folds])
        class_totals = np.bincount(data.y[all_rows], data.weight(all_rows))
        rows = np.concatenate([fold.test for fold in sampled])
        y = data.y[rows]
        weights = data.weight(rows)
        weights = weights * (class_totals[y] / np.bincount(y, weights)[y])
        fold_numbers = np.repeat(np.arange(len(sampled)), [len(fold.test) for fold in sampled])
        return cls(rows, fold_numbers, weights)


class HeldOut(NamedTuple):
    """What the folds' models made of the tested rows, at L values of λ.

    - `evidence`: the class scores less the log priors, (L, K, rows).
    - `separations`: the training separation of the model that scored each row, (L, rows).
    - `noise_shares`: with covariates, the share of each λ's training separation that held-out rows lack.
    """

    evidence: Array
    separations: Array
    noise_shares: Array


def fewest_needed(folds: list[Fold], y: Array) -> list[Fold]:
    """The first few folds that can fill the sample of every class. Each further fold would cost a whole fit.

    This is a fair sample only if the rows were dealt into the folds at random, one by one.
    """
    n_classes = y.max() + 1
    n_tested = np.zeros(n_classes, dtype=int)
    for n_folds, fold in enumerate(folds, start=1):
        n_tested += np.bincount(y[fold.test], minlength=n_classes)
        if n_tested.min() >= _sample_of_class(n_classes):
            return folds[:n_folds]
    return folds


def with_sampled_tests(folds: list[Fold], y: Array) -> list[Fold]:
    """The folds, testing only a fixed sample of each class if they have very many test rows."""
    tested = np.unique(np.concatenate([fold.test for fold in folds]))
    if len(tested) <= MOST_TESTED_ROWS:
        return folds
    n_classes = y.max() + 1
    quota = _sample_of_class(n_classes)
    shuffled = np.random.default_rng(0).permutation(tested)
    is_sampled = np.zeros(len(y), dtype=bool)
    for k in range(n_classes):
        is_sampled[shuffled[y[shuffled] == k][:quota]] = True
    sampled = [Fold(fold.train, fold.test[is_sampled[fold.test]]) for fold in folds]
    return [fold for fold in sampled if len(fold.test)]


def _sample_of_class(n_classes: int) -> int:
    """The most rows of one class that are tested."""
    return max(MOST_TESTED_ROWS // n_classes, LEAST_TESTED_PER_CLASS)
