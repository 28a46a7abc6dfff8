"""Cross-validation: each fold solves the whole path, and scores its test rows at every λ."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sparseda.classifiers import scoring
from sparseda.classifiers.calibration import calibrated
from sparseda.classifiers.covariates import Covariates, separation
from sparseda.classifiers.folds import Fold
from sparseda.classifiers.method import Fit, Method, Prepared
from sparseda.classifiers.rule import log
from sparseda.core.data import Array, Data
from sparseda.core.errors import InputError
from sparseda.core.formulations import formulation
from sparseda.core.solution import Path
from sparseda.fast.design import Design, Whole
from sparseda.fast.grid import RATIO

_KEPT = 4096  # rows whose scores at every λ are kept, which is plenty for one temperature


class OutOfFold(NamedTuple):
    """`results` is `cv_results_`. `scores` has each fold's (L, rows, K), for `rows` in that order.

    With covariates, `noise` is the share of each λ's training separation that held-out rows do not show.
    """

    results: dict[str, Array]
    rows: Array
    scores: list[Array]
    noise: Array | None

    def at(self, i: int) -> Array:
        return np.concatenate([scores[i] for scores in self.scores])


def cross_validate(
    method: Method, design: Prepared, path: Path, folds: list[Fold], by: Any,
    as_model: Callable[[Design, Fit], Any], run: Callable[..., list[Any]],
) -> OutOfFold:  # fmt: skip
    """The scores, by the scoring `by`, of those λ on `path` that have a solution in every fold."""
    data, tests, sizes = design.given, [test for _, test in folds], path.sizes
    y, covariates = data.y, method.covariates
    tested = np.array([np.bincount(y[test], data.weight(test), design.n_classes) for test in tests])
    scorer = None if by in scoring.BUILT_IN else scoring.Scorer(by, data)
    needs_model = scorer and scorer.needs_model
    pooled = scorer if not needs_model and not tested.all() else None
    kept = np.bincount(np.concatenate(tests), minlength=len(y)) > 0
    if not pooled and not covariates and kept.sum() > _KEPT:
        kept[np.random.default_rng(0).permutation(np.flatnonzero(kept))[_KEPT:]] = False

    in_fold = scorer if needs_model or not (pooled or covariates) else None
    job = partial(_fold, method, design.size, design.whole(), path.lams, sizes, kept, in_fold, as_model)
    found = run(job, data, folds)
    solved, noise = min(len(values) for values, *_ in found), None
    values = np.array([values[:solved] for values, *_ in found], dtype=np.float64)
    scores, rows = [scores[:solved] for _, scores, _ in found], np.concatenate([t[kept[t]] for t in tests])
    if covariates:
        trained = np.array([part[:solved] for *_, part in found])
        noise, scores = _without_drift(covariates, design, method.priors, tests, scores, trained)
        if not needs_model and not pooled:
            values = np.array([_values(scorer, data, *pair) for pair in zip(scores, tests, strict=True)])
    if pooled:
        numbers = np.repeat(np.arange(len(tests)), list(map(len, tests)))
        mean, error = pooled.pooled(np.hstack(scores), rows, numbers)
    elif by in ("likelihood", "brier"):
        w, distinct = data.weight(rows), data.weight(np.unique(rows)).sum()
        losses = calibrated(np.hstack(scores), y[rows], w, method.priors, design.size)[1][by]
        mean = -losses @ w / w.sum()
        error = np.sqrt((losses + mean[:, None]) ** 2 @ w / w.sum() / max(distinct - 1, 1))
    elif by == "gmean":
        mean, values = scoring.gmean(values, tested)
        error = scoring.standard_error(values, tests, data)
    else:
        values = values if scorer else values.sum(axis=2) / tested.sum(axis=1)[:, None]
        mean, error = values.mean(axis=0), scoring.standard_error(values, tests, data)
    if not np.isfinite(mean).any():
        raise InputError(f"scoring={by!r} gave no finite score; does a test fold lack a class?")
    results = {
        "lam": path.lams[:solved],
        "mean_score": mean,
        "std_error": error,
        "n_features": sizes[:solved],
    }
    return OutOfFold(results, rows, scores, noise)


def _without_drift(
    covariates: Covariates, design: Prepared, priors: Array, tests: list[Array], scores: list[Array],
    trained: Array,
) -> tuple[Array, list[Array]]:  # fmt: skip
    """Each λ's share of noise in the folds' `trained` separations, and their scores less its drift."""
    data, units = design.given, np.linalg.norm(trained, axis=(2, 3), keepdims=True)
    units[units == 0] = np.inf  # folds' scores can differ widely in size, so each has its own unit
    plain = (np.nan_to_num(part, neginf=0) - np.log(priors + (priors == 0)) for part in scores)
    held_out = np.hstack([part / unit for part, unit in zip(plain, units, strict=True)])
    noise = covariates.noise(data, np.concatenate(tests), held_out, (trained / units).mean(axis=0))
    Z = covariates.Z - covariates.center(data, design.rows)
    drifts = covariates.drift(data, design.rows, trained) * noise[:, None, None]
    return noise, [part - Z[test] @ drift for part, test, drift in zip(scores, tests, drifts, strict=True)]


def _fold(
    method: Method, n: float, whole: Whole | None, lams: Array, sizes: Array, kept: Array,
    scorer: scoring.Scorer | None, as_model: Callable[[Design, Fit], Any],
    data: Data, train: Array, test: Array,
) -> tuple[Any, Array, Any]:  # fmt: skip
    """The fold's `_values`, the `kept` rows' scores and, with covariates, the training rows' `separation`.

    `sizes` are those of the models of all `n` rows. Where that model is empty, so is the fold's.
    """
    factor, method = method.in_fold(data.weight(train).sum() / n)
    design, lams = method.design(data, train, whole), lams * factor
    path = method.solvable(design, lams)
    if path is None or (formulation(method.name).has_threshold and _misses(path, sizes, design)):
        ratio = lams[-1] / lams[0] if lams[-1] else RATIO
        path = method.path(design, None, n_lams=len(lams), ratio=ratio)  # its own stands in, step by step
    scores = method.log_densities(design, path, test)
    scores[sizes[: len(path)] == 0] = 0
    scores += log(method.priors)
    if scorer is None or not scorer.needs_model:
        values: Any = _values(scorer, data, scores, test)
    else:
        X, values = design.X[test], []
        for solution, size in zip(path, sizes, strict=False):
            solution = solution if size else replace(solution, coef=np.zeros_like(solution.coef))
            model = as_model(design, method.fit(design, path, solution))
            model._scanned = X
            values.append(scorer.of_model(model, X, test))
    trained = None
    if method.covariates:
        trained = separation(data, train, method.log_densities(design, path, train))
        trained[sizes[: len(path)] == 0] = 0
    return values, scores.compress(kept[test], axis=1), trained


def _values(scorer: scoring.Scorer | None, data: Data, scores: Array, test: Array) -> Array:
    """At each λ: the scorer's value, or else each class's right predictions."""
    if scorer:
        return scorer.of_scores(scores, test)
    y = data.y[test]
    return (scores.argmax(axis=2) == y) @ (np.eye(len(data.classes))[y] * data.weight(test)[:, None])


def _misses(path: Path, sizes: Array, design: Design) -> bool:
    """With few rows, the span from a fold's λ_max to its threshold can lie beside that of all the rows."""
    ends_early = sizes[: len(path)].max() < min(design.n_classes - 1, sizes.max())
    return bool(ends_early or (sizes.any() and not path.sizes.any()))
