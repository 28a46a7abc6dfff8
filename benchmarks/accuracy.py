"""Held-out accuracy, balanced accuracy and log-loss of every classifier at its defaults.

`python -m benchmarks.accuracy [NAME ...]` prints the table in docs/appendix/accuracy.md. It needs
SPARSEDA_TEST_DATA. With `--each`, it prints a row for every real set too.
"""

import argparse
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.metrics import accuracy_score, balanced_accuracy_score, log_loss
from sklearn.model_selection import RepeatedStratifiedKFold

from benchmarks.shapes import real
from sparseda.classifiers import CLASSIFIERS
from sparseda.core.data import Array

TWO_CLASS_SETS = ("prostate", "colon", "golub")
MANY_CLASS_SETS = ("srbct", "su", "sorlie", "gds1615", "christensen", "penicillium", "nakayama")
SMALLEST_CLASS = 6  # rows; a smaller class cannot be in every outer and inner fold, so it is dropped
RARE_PERCENTS = (10, 25, 50)
DRAWS = 12


class Split(NamedTuple):
    """A training set, and the rows on which its model is judged."""

    X: Array
    y: Array
    X_new: Array
    y_new: Array


def real_splits(name: str) -> Iterator[Split]:
    """Two repeats of five stratified folds of a real set."""
    problem = real(name)
    kept = np.bincount(problem.y)[problem.y] >= SMALLEST_CLASS
    X = problem.X[kept]
    y = np.unique(problem.y[kept], return_inverse=True)[1]
    for train, test in RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0).split(X, y):
        yield Split(X[train], y[train], X[test], y[test])


def simulated_splits(rare_percent: int) -> Iterator[Split]:
    """Draws of 100 × 1,000 noise, with 20 genes shifted by 0.8 in the rare class, and 2,000 new rows."""
    rng = np.random.default_rng(rare_percent)
    y = (np.arange(2100) % 100 < rare_percent).astype(int)
    for _ in range(DRAWS):
        X = rng.standard_normal((len(y), 1000))
        X[y == 1, :20] += 0.8
        yield Split(X[:100], y[:100], X[100:], y[100:])


def figures(method: str, splits: Iterator[Split]) -> Array:
    """The accuracy, balanced accuracy and log-loss of all the splits' predictions together."""
    truths = []
    probabilities = []
    for split in splits:
        model = CLASSIFIERS[method]().fit(split.X, split.y)
        truths.append(split.y_new)
        probabilities.append(model.predict_proba(split.X_new))
    y = np.concatenate(truths)
    proba = np.concatenate(probabilities)
    predicted = proba.argmax(axis=1)
    return np.array([accuracy_score(y, predicted), balanced_accuracy_score(y, predicted), log_loss(y, proba)])


def cell(values: Array) -> str:
    return ", ".join(f"{value:.3f}" for value in values)


def mean_over_sets(method: str, names: tuple[str, ...], show_each: bool) -> Array:
    """The mean of `figures` over some real sets."""
    by_set = {name: figures(method, real_splits(name)) for name in names}
    if show_each:
        for name, values in by_set.items():
            print(f"{method.upper()} on {name}: {cell(values)}")
    return np.mean(list(by_set.values()), axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=list(CLASSIFIERS))
    parser.add_argument("--each", action="store_true")
    arguments = parser.parse_args()
    ratios = [f"{percent}:{100 - percent}" for percent in RARE_PERCENTS]
    print("| | two classes | more classes |", " | ".join(ratios), "|")
    print("|---" * (3 + len(ratios)) + "|")
    for method in arguments.methods:
        cells = [cell(mean_over_sets(method, TWO_CLASS_SETS, arguments.each)), ""]
        if not CLASSIFIERS[method].formulation.two_class:
            cells[1] = cell(mean_over_sets(method, MANY_CLASS_SETS, arguments.each))
        cells += [cell(figures(method, simulated_splits(percent))) for percent in RARE_PERCENTS]
        print(f"| {method.upper()} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
