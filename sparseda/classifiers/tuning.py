"""Choosing λ: by cross-validation along a path, or by the number of features."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names

from sparseda.classifiers import folds
from sparseda.core.data import Array, Data
from sparseda.core.errors import InfeasibleError, InputError, UnboundedError
from sparseda.core.solution import Path
from sparseda.fast.design import Design, Whole

if TYPE_CHECKING:
    from sparseda.classifiers.base import Classifier

TIE = 1e-12  # scores this close are equal, since a mean over folds depends on their order


def solvable(model: "Classifier", design: Design, lams: Array) -> Path | None:
    """The path over as many of the descending `lams` as have a solution, if any has."""
    while len(lams):
        try:
            return model._path(design, lams)
        except (InfeasibleError, UnboundedError) as error:
            if error.threshold is None:
                raise
            lams = lams[:-1][lams[:-1] > error.threshold]
    return None


def cross_validate(
    model: "Classifier",
    design: Design,
    path: Path,
    groups: Any,
    worth_threads: bool,
    progress: folds.Progress | None,
) -> dict[str, Array]:
    """The scores of those λ on `path` that have a solution in every fold."""
    data, scorer = design.data, _scorer(model.scoring)
    parts = folds.split(data, design.rows, model.cv, groups, model.random_state)
    job = partial(_fold, replace(model, cv=None), design.n, path.lams, scorer, design.whole())
    found = folds.run(job, data, parts, model.n_jobs, worth_threads and scorer is None, progress)
    kept = min(map(len, found))
    values = np.array([scores[:kept] for scores in found], dtype=np.float64)
    tested = np.array([np.bincount(data.y[test], minlength=design.n_classes) for _, test in parts])
    if model.scoring == "gmean":
        mean, error = _pooled_gmean(values, tested)
    else:
        values = values if scorer else values.sum(axis=2) / tested.sum(axis=1)[:, None]
        mean, error = values.mean(axis=0), values.std(axis=0) / np.sqrt(max(len(parts) - 1, 1))
    if not np.isfinite(mean).any():
        raise InputError(f"scoring={model.scoring!r} gave no finite score; does a test fold lack a class?")
    return {"lam": path.lams[:kept], "mean_score": mean, "std_error": error, "n_features": path.sizes[:kept]}


def choose(results: dict[str, Array], one_se: bool) -> int:
    """The sparsest model with the best score, or within one standard error of it."""
    score = np.nan_to_num(results["mean_score"], nan=-np.inf)

    def sparsest(least: float) -> int:
        good = np.flatnonzero(score >= least - TIE * abs(least))
        return int(good[results["n_features"][good].argmin()])

    best = sparsest(score.max())
    return sparsest(score[best] - results["std_error"][best]) if one_se else best


def by_size(model: "Classifier", design: Design, path: Path, most: int) -> tuple[Path, int]:
    """The last model before the path outgrows `most` features, as a path and a place on it."""
    if path.sizes.max() < min(most, np.count_nonzero(design.scale)):
        span = path.lams[-1] / path.lams[0] if path.lams[-1] else 1
        path = solvable(model, design, path.lams[-1] * np.geomspace(1, min(span, 0.1), 21)) or path
    while len(over := np.flatnonzero(path.sizes > most)):
        last = max(int(over[0]) - 1, 0)
        high, low = path.lams[last], path.lams[over[0]]
        if path.sizes[last] == most or high - low <= 1e-9 * high:
            if not 0 < path.sizes[last] <= most:
                least = path.sizes[over[0]]
                raise InputError(f"n_features is {most}, but the smallest model has {least}, which tie")
            return path, last
        path = model._path(design, np.linspace(high, low, 9))
    sizes = path.sizes
    first = int(sizes.argmax())
    return path, first + int(np.flatnonzero(sizes[first:] == sizes[first])[-1])


def _scorer(scoring: Any) -> Any:
    """None for the scorings that judge a whole path at once."""
    if callable(scoring):
        return scoring
    if scoring in (None, "accuracy", "gmean"):
        return None
    if scoring not in get_scorer_names():
        raise InputError(f'scoring must be "accuracy", "gmean" or a scikit-learn scorer, not {scoring!r}')
    return get_scorer(scoring)


def _fold(
    model: "Classifier", n: int, lams: Array, scorer: Any, whole: Whole | None, data: Data,
    train: Array, test: Array,
) -> Any:  # fmt: skip
    """For each λ with a solution: the scorer's value, or else the right predictions in each class."""
    model = replace(model, lams=lams)._carried(len(train) / n)
    design = model._design(data, train, whole)
    # Where even the first λ has no solution, the fold's own sparsest model stands for it.
    path = solvable(model, design, model.lams) or model._path(design, None, n_lams=1)
    if scorer is None:
        predicted = (model._path_scores(design, path, test) + model._log_priors(design)).argmax(axis=2)
        return (predicted == data.y[test]) @ np.eye(design.n_classes)[data.y[test]]
    # Named scorers such as "f1" look for the label 1. Where there is none, the second class stands for it.
    coded = isinstance(model.scoring, str) and 1 not in data.classes.tolist()
    classes = np.arange(design.n_classes) if coded else data.classes
    X, y, scores = data.X[test], classes[data.y[test]], []
    model._scanned = X
    for i in range(len(path)):
        model._adopt(design, path, i).classes_ = classes
        try:
            scores.append(scorer(model, X, y))
        except ValueError as error:
            raise InputError(f"scoring={model.scoring!r} does not suit these data: {error}") from error
    return scores


def _pooled_gmean(hits: Array, tested: Array) -> tuple[Array, Array]:
    """The geometric mean of class accuracies over all folds together, and its jackknife standard error.

    A mean of each fold's own value would be mostly zeros for a small class.
    """

    def gmean(right: Array, rows: Array) -> Array:
        recall = np.divide(right, rows, out=np.ones(right.shape), where=rows > 0)
        return recall.prod(axis=-1) ** (1 / np.maximum(np.count_nonzero(rows, axis=-1), 1))

    right, rows = hits.sum(axis=0), tested.sum(axis=0)
    without = gmean(right - hits, (rows - tested)[:, None])
    return gmean(right, rows), without.std(axis=0) * np.sqrt(len(hits) - 1)
