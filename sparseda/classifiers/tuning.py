"""Choosing λ: by its cross-validated score, or by the number of features."""

from typing import NamedTuple

import numpy as np

from sparseda.classifiers.cross_validation import OutOfFold
from sparseda.classifiers.method import Fit, Method
from sparseda.core.data import Array
from sparseda.core.errors import InputError
from sparseda.core.solution import Path
from sparseda.fast.design import Design

TIE = 1e-12  # scores this close are equal, since a mean over folds depends on their order
_STARTED = 256  # features, past which a model is too far down its path to lag behind the folds'


class Choice(NamedTuple):
    """`fit` is the model of `path[place]`."""

    path: Path
    place: int
    fit: Fit


def choose(results: dict[str, Array], one_se: bool) -> int:
    """The sparsest model with the best score, or within one standard error of it."""
    score = np.fmax(results["mean_score"], -np.inf)  # NaN is the worst

    def sparsest(least: float) -> int:
        good = np.flatnonzero(score >= least - TIE * abs(least))
        return int(good[results["n_features"][good].argmin()])

    best = sparsest(score.max())
    return sparsest(score[best] - results["std_error"][best]) if one_se else best


def by_score(method: Method, design: Design, path: Path, held: OutOfFold, one_se: bool) -> Choice:
    """The place on the path that `choose` gives, and its model.

    Near λ_max, the folds can be further along their paths than all the rows are. A model that classifies
    its own rows two standard errors worse than the folds did unseen has not earned their score, and the
    choice moves to the smaller λ. Folds of a few rows can also miss a plain separation, so the empty model
    gives way to the first with features, if that scores no worse and classifies every row.
    """
    y, rows, start, first = design.data.y, np.unique(held.rows), 0, None
    score, entry = held.results["mean_score"], int(np.argmax(held.results["n_features"] > 0))

    def right(scores: Array, rows: Array) -> float:
        return float(np.average(scores.argmax(axis=1) == y[rows], weights=design.data.weight(rows)))

    def at(i: int) -> Choice:
        finished = method.finished(design, path, i)
        return Choice(finished, i, method.fit(design, finished, finished[i]))

    def accuracy(choice: Choice) -> float:
        return right(choice.fit.rule.scores(design.X, rows), rows)

    while start < len(held.results["lam"]):
        i = start + choose({name: values[start:] for name, values in held.results.items()}, one_se)
        choice = at(i)
        rivalled = i < entry and score[entry] >= score[i] - TIE
        if rivalled and accuracy(rival := at(entry)) == 1:
            return rival
        if len(choice.fit.rule.features) > _STARTED:
            return choice
        unseen = right(held.at(i), held.rows)
        if accuracy(choice) >= unseen - 2 * (unseen * (1 - unseen) / design.data.weight(rows).sum()) ** 0.5:
            return choice
        start, first = i + 1, first or choice
    return first or choice


def by_size(method: Method, design: Design, path: Path, most: int) -> Fit:
    """The last model before the path outgrows `most` features."""
    if path.sizes.max() < min(most, np.count_nonzero(design.scale)):
        span = path.lams[-1] / path.lams[0] if path.lams[-1] else 1
        path = method.solvable(design, path.lams[-1] * np.geomspace(1, min(span, 0.1), 21)) or path
    while len(over := np.flatnonzero(path.sizes > most)):
        last = max(int(over[0]) - 1, 0)
        high, low = path.lams[last], path.lams[over[0]]
        if path.sizes[last] == most or high - low <= 1e-9 * high:
            if not 0 < path.sizes[last] <= most:
                least = path.sizes[over[0]]
                raise InputError(
                    f"n_features is {most}, but the smallest model has {least}, which enter together"
                )
            return method.fit(design, path, path[last])
        path = method.path(design, np.linspace(high, low, 9))
    sizes = path.sizes
    first = int(sizes.argmax())
    last = first + int(np.flatnonzero(sizes[first:] == sizes[first])[-1])
    return method.fit(design, path, path[last])
