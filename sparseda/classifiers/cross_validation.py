"""Cross-validation: each fold solves the whole path, and scores its test rows at every λ."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sparseda.classifiers import scoring
from sparseda.classifiers.calibration import calibrated
from sparseda.classifiers.folds import Fold
from sparseda.classifiers.method import Fit, Method
from sparseda.classifiers.rule import log
from sparseda.core.data import Array, Data
from sparseda.core.errors import InputError
from sparseda.core.formulations import formulation
from sparseda.core.solution import Path
from sparseda.fast.design import Design, Whole
from sparseda.fast.grid import RATIO

_KEPT = 4096  # rows whose scores at every λ are kept, which is plenty for one temperature


class OutOfFold(NamedTuple):
    """`results` is `cv_results_`. `scores` has each fold's (L, rows, K), for `rows` in that order."""

    results: dict[str, Array]
    rows: Array
    scores: list[Array]

    def at(self, i: int) -> Array:
        return np.concatenate([scores[i] for scores in self.scores])


def cross_validate(
    method: Method, design: Design, path: Path, folds: list[Fold], by: Any,
    as_model: Callable[[Design, Fit], Any], run: Callable[..., list[Any]],
) -> OutOfFold:  # fmt: skip
    """The scores, by the scoring `by`, of those λ on `path` that have a solution in every fold."""
    y, tests, sizes = design.data.y, [test for _, test in folds], path.sizes
    tested = np.array([np.bincount(y[test], minlength=design.n_classes) for test in tests])
    scorer = None if by in scoring.BUILT_IN else scoring.Scorer(by, design.classes)
    pooled = scorer if scorer and not scorer.needs_model and not tested.all() else None
    kept = np.bincount(np.concatenate(tests), minlength=len(y)) > 0
    if not pooled and kept.sum() > _KEPT:
        kept[np.random.default_rng(0).permutation(np.flatnonzero(kept))[_KEPT:]] = False

    in_fold = None if pooled else scorer
    job = partial(_fold, method, design.n, design.whole(), path.lams, sizes, kept, in_fold, as_model)
    found = run(job, design.data, folds)
    solved = min(len(values) for values, _ in found)
    values = np.array([values[:solved] for values, _ in found], dtype=np.float64)
    scores, rows = [scores[:solved] for _, scores in found], np.concatenate([t[kept[t]] for t in tests])
    if pooled:
        numbers = np.repeat(np.arange(len(tests)), tested.sum(axis=1))
        mean, error = pooled.pooled(np.hstack(scores), y[rows], rows, numbers)
    elif by in ("likelihood", "brier"):
        losses = calibrated(np.hstack(scores), y[rows], method.priors, design.n)[1][by]
        mean, error = -losses.mean(axis=1), losses.std(axis=1) / np.sqrt(max(len(np.unique(rows)) - 1, 1))
    elif by == "gmean":
        mean, values = scoring.gmean(values, tested)
        error = scoring.standard_error(values, tests)
    else:
        values = values if scorer else values.sum(axis=2) / tested.sum(axis=1)[:, None]
        mean, error = values.mean(axis=0), scoring.standard_error(values, tests)
    if not np.isfinite(mean).any():
        raise InputError(f"scoring={by!r} gave no finite score; does a test fold lack a class?")
    results = {
        "lam": path.lams[:solved],
        "mean_score": mean,
        "std_error": error,
        "n_features": sizes[:solved],
    }
    return OutOfFold(results, rows, scores)


def _fold(
    method: Method, n: int, whole: Whole | None, lams: Array, sizes: Array, kept: Array,
    scorer: scoring.Scorer | None, as_model: Callable[[Design, Fit], Any],
    data: Data, train: Array, test: Array,
) -> tuple[Any, Array]:  # fmt: skip
    """At each λ: the scorer's value, or else each class's right predictions; and the `kept` rows' scores.

    `sizes` are those of the models of all `n` rows. Where that model is empty, so is the fold's.
    """
    factor, method = method.in_fold(len(train) / n)
    design, y, lams = method.design(data, train, whole), data.y[test], lams * factor
    path = method.solvable(design, lams)
    if path is None or (formulation(method.name).has_threshold and _misses(path, sizes, design)):
        ratio = lams[-1] / lams[0] if lams[-1] else RATIO
        path = method.path(
            design, None, n_lams=len(lams), ratio=ratio
        )  # its own path stands in, step by step
    scores = method.log_densities(design, path, test)
    scores[sizes[: len(path)] == 0] = 0
    scores += log(method.priors)
    if scorer is None:
        values: Any = (scores.argmax(axis=2) == y) @ np.eye(design.n_classes)[y]
    elif not scorer.needs_model:
        values = scorer.of_scores(scores, y)
    else:
        X, values = data.X[test], []
        for solution, size in zip(path, sizes, strict=False):
            solution = solution if size else replace(solution, coef=np.zeros_like(solution.coef))
            model = as_model(design, method.fit(design, path, solution))
            model._scanned = X
            values.append(scorer.of_model(model, X, y))
    return values, scores.compress(kept[test], axis=1)


def _misses(path: Path, sizes: Array, design: Design) -> bool:
    """With few rows, the span from a fold's λ_max to its threshold can lie beside that of all the rows."""
    ends_early = sizes[: len(path)].max() < min(design.n_classes - 1, sizes.max())
    return bool(ends_early or (sizes.any() and not path.sizes.any()))
