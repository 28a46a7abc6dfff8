"""An honest estimate of a classifier's error: predictions from fits that never saw the row."""

from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from scipy.special import log_softmax
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.utils import _safe_indexing, check_random_state

from sparseda.classifiers import folds, gaps, inputs, pipelines
from sparseda.classifiers.assessment import Assessment
from sparseda.classifiers.base import Classifier
from sparseda.classifiers.covariates import Covariates
from sparseda.classifiers.transforms import CPM, Transform
from sparseda.core import options
from sparseda.core.data import Array, Data, has_nan, scan
from sparseda.core.errors import InputError


def held_out_proba(
    model: Any, X: Any, y: Any, *, cv: Any = 10, groups: Any = None, sample_weight: Any = None,
    covariates: Any = None, progress: folds.Progress | None = None,
) -> Array:  # fmt: skip
    """Each row's class probabilities, (n, K), from a whole fit, tuning included, to the other folds of `cv`.

    This is `cross_val_predict` with no copy of X, with a given `lam` carried into each fold, and with the
    priors of all the rows. `model`, a classifier or a Pipeline that ends in one, is left as it is.
    """
    proba = assess(
        model, X, y, cv=cv, repeats=1, groups=groups, sample_weight=sample_weight, covariates=covariates,
        random_state=pipelines.parts(model)[1].random_state, progress=progress,
    ).proba  # fmt: skip
    if len(proba) > 1:
        raise InputError("cv must test every row exactly once")
    return proba[0]


def assess(
    model: Any, X: Any, y: Any, *, cv: Any = 5, repeats: int | None = None, groups: Any = None,
    sample_weight: Any = None, covariates: Any = None, random_state: Any = None,
    progress: folds.Progress | None = None,
) -> Assessment:  # fmt: skip
    """`held_out_proba` over `repeats` dealings of `cv` folds, with the error and how often features are kept.

    By default there are as many as test about 2,000 rows, and at most 20. The folds depend only on y,
    `groups` and `random_state`, so that two models' assessments can be compared.
    """
    steps, model = pipelines.parts(model)
    while steps and isinstance(steps[0], Transform):
        if isinstance(steps[0], CPM) and has_nan(inputs.numbers(X)):  # it learns what the gaps would hold
            break
        X, steps = clone(steps[0]).fit_transform(X), steps[1:]
    # Steps that learn are given X as it is, which may hold text.
    data = inputs.training(
        np.empty((np.shape(X)[0], 1)) if steps else X, y, model.formulation.name, sample_weight
    )
    if not steps and not model.impute:
        gaps.refuse(data.X, data.column_names, gaps.REMEDY)
    tuned = model.lam is None and model.n_features is None
    if (tuned or covariates is not None) and not (
        np.isscalar(model.cv) or hasattr(model.cv, "split") or folds.numbered(model.cv)
    ):
        raise InputError(
            "to be tuned inside other folds, the model's cv must be a number or a splitter, or fold numbers"
        )
    n, parts = len(data.y), _dealt(replace(data, weights=None), cv, repeats, groups, random_state)
    times = np.bincount(np.concatenate([test for _, test in parts]), minlength=n)
    if np.ptp(times):
        raise InputError("cv must test every row exactly once, or as often as every other")
    prepare = partial(_through, make_pipeline(*steps), X) if steps else None
    job = partial(_fold, replace(model, n_jobs=1), prepare, groups, model._covariates(covariates, n))
    found = folds.run(job, data, parts, "outer", model.n_jobs, np.prod(np.shape(X)) > 10**5, progress)
    log_proba, seen = np.empty((times[0], n, len(data.classes))), np.zeros(n, np.intp)
    for (_, test), (scores, _, _) in zip(parts, found, strict=True):
        log_proba[seen[test], test] = scores
        seen[test] += 1
    chosen, p = [features for _, features, _ in found], np.shape(X)[1]
    alike = all(width == p for *_, width in found)
    frequency = np.bincount(np.concatenate(chosen), minlength=p) / len(parts) if alike else None
    return Assessment(
        data.classes, data.y, log_proba, data.weights, groups, len(parts) / times[0], frequency,
        np.array(list(map(len, chosen))),
    )  # fmt: skip


def _dealt(data: Data, cv: Any, repeats: int | None, groups: Any, random_state: Any) -> list[folds.Fold]:
    rows, dealt = np.arange(len(data.y)), isinstance(cv, Integral)
    if repeats is None:
        repeats = min(-(-2048 // len(rows)), 20) if dealt else 1
    if options.count(repeats, "repeats") > 1 and not dealt:
        raise InputError("repeats needs cv to be a number of folds; a splitter can have repeats of its own")
    seeds = check_random_state(random_state or 0).randint(2**31, size=repeats - 1)
    return [fold for seed in (random_state, *seeds) for fold in folds.split(data, rows, cv, groups, seed)]


def _through(steps: Any, X: Any, data: Data, train: Array) -> Data:
    """The data after a Pipeline's steps, fitted to the rows `train`."""
    train = data.used(train)
    fitted = clone(steps).fit(_safe_indexing(X, train), data.classes[data.y[train]])
    return replace(data, X=inputs.numbers(fitted.transform(X)))


def _fold(
    model: Classifier, prepare: Any, groups: Any, covariates: Covariates | None,
    data: Data, train: Array, test: Array,
) -> tuple[Array, Array, int]:  # fmt: skip
    """The test rows' log-probabilities, the features selected, and the number that there were."""
    data = prepare(data, train) if prepare else data
    factor, method = model._method(data).in_fold(data.weight(train).sum() / data.weight().sum())
    lam = model.lam if model.lam in (None, "paper") else options.nonnegative(model.lam) * factor
    lams = None if model.lams is None else options.grid(model.lams) * factor
    fitted = replace(model, lam=lam, lams=lams, **method.options)._fit(data, train, groups, covariates)
    if model.impute or prepare:
        scan(X := gaps.filled(data.X[test], fitted.center_) if model.impute else data.X[test])
        scores = fitted._rule.scores(X)
    else:
        scores = fitted._rule.scores(data.X, test)
    if covariates and fitted._effect:
        scores += fitted._effect.scores(covariates.Z[test])
    return log_softmax(scores, axis=1), fitted._rule.features, fitted.n_features_in_
