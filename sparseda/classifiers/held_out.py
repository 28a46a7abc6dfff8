"""An honest estimate of a classifier's error: predictions from fits that never saw the row."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax

from sparseda.classifiers import folds, inputs
from sparseda.classifiers.base import Classifier
from sparseda.core import options
from sparseda.core.data import Array, Data, scan
from sparseda.core.errors import InputError


def held_out_proba(
    model: Classifier,
    X: Any,
    y: Any,
    *,
    cv: Any = 10,
    groups: Any = None,
    progress: folds.Progress | None = None,
) -> Array:
    """Each row's class probabilities, (n, K), from a whole fit, tuning included, to the other folds of `cv`.

    This is `cross_val_predict` with no copy of X, with a given `lam` carried into each fold, and with the
    priors of all the rows. `model` is left as it is.
    """
    data = inputs.training(X, y, model.formulation.name)
    scan(data.X, data.column_names)
    tuned = model.lam is None and model.n_features is None
    if tuned and not (np.isscalar(model.cv) or hasattr(model.cv, "split") or folds.numbered(model.cv)):
        raise InputError(
            "to be tuned inside other folds, the model's cv must be a number or a splitter, or fold numbers"
        )
    rows = np.arange(len(data.y))
    parts = folds.split(data, rows, cv, groups, model.random_state)
    tested = np.concatenate([test for _, test in parts])
    if not np.array_equal(np.sort(tested), rows):
        raise InputError("cv must test every row exactly once")
    job = partial(_fold, replace(model, n_jobs=1), groups)
    proba = np.empty((len(rows), len(data.classes)))
    proba[tested] = np.vstack(
        folds.run(job, data, parts, "outer", model.n_jobs, data.X.size > 10**5, progress)
    )
    return proba


def _fold(model: Classifier, groups: Any, data: Data, train: Array, test: Array) -> Array:
    factor, method = model._method(data).in_fold(len(train) / len(data.y))
    lam = model.lam if model.lam in (None, "paper") else options.nonnegative(model.lam) * factor
    lams = None if model.lams is None else options.grid(model.lams) * factor
    fitted = replace(model, lam=lam, lams=lams, **method.options)._fit(data, train, groups, None)
    return softmax(fitted._rule.scores(data.X, test), axis=1)
