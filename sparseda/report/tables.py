"""A study's tables, as rows under a header, which serve the terminal, CSV files and the page."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparseda.core.data import Array
from sparseda.io import Dataset
from sparseda.report.study import Study

Rows = Sequence[Sequence[Any]]
_CORNER = "true \\ predicted"
_SHARES = (
    "balanced accuracy",
    "error",
    "low",
    "high",
    "frequency",
    "excess",
    "excess low",
    "excess high",
)


def of(study: Study) -> dict[str, Rows]:
    """Those that apply, by name."""
    model, found = study.model, study.assessment
    made = {"features": features(study)}
    if model.cv_results_:
        made["tuning"] = _rows(model.cv_results_)
    if found:
        judged, y = slice(None) if study.test is None else study.test, found.classes[found.y]
        made["confusion"] = confusion(model, y, found.proba, found.weights)
        made["held_out"] = predictions(model, found.proba[0], sample_names(study.dataset)[judged], y)
        made["performance"] = performance(study)
    if (resampled := study.resampled) and (frequency := resampled.frequency) is not None:
        order = np.argsort(-frequency, kind="stable")[: np.count_nonzero(frequency)]
        columns = {"frequency": frequency[order], "in the model": model.get_support()[order]}
        made["stability"] = _rows(_named(study, order) | columns | _annotations(study, order, columns))
    if study.fdr:
        made["fdr"] = _rows(
            {name: values for name, values in study.fdr._asdict().items() if name not in ("q", "pi0")}
        )
    return made


def confusion(model: Any, y: Array, proba: Array, weights: Array | None = None) -> Rows:
    """A row per true class: how its samples were classified, and the share that is right.

    `proba` is (repeats, n, K), and the counts are means over several repeats.
    """
    classes, truth, predicted = model.classes_.astype(str), y.astype(str), proba.argmax(axis=2)
    rows: list[list[Any]] = [[_CORNER, *classes.tolist(), "accuracy"]]
    for label in dict.fromkeys([*classes.tolist(), *truth.tolist()]):
        each = None if weights is None else np.tile(weights[truth == label], len(proba))
        if (counts := np.bincount(predicted[:, truth == label].ravel(), each, len(classes))).any():
            means = (counts / len(proba)).round(2) if len(proba) > 1 else counts
            rows.append([label, *means.tolist(), float(counts[classes == label].sum() / counts.sum())])
    return rows


def predictions(model: Any, proba: Array, samples: Array, y: Array | None) -> Rows:
    """A row per sample: its name, any known label, its predicted class and each class's probability."""
    columns = {"sample": samples, "label": y, "predicted": model.classes_[proba.argmax(axis=1)]}
    columns |= {f"p({label})": column for label, column in zip(model.classes_, proba.T, strict=True)}
    return _rows(columns)


def performance(study: Study) -> Rows:
    """A row per method. With several, each one's excess over the lowest error, and whether that is real."""
    best = min(study.assessments, key=lambda found: found.error)
    rows: list[list[Any]] = [["method", "error", "low", "high", "balanced accuracy", "AUC", "features"]]
    if several := len(study.assessments) > 1:
        rows[0] += ["excess", "excess low", "excess high", "verdict"]
    for model, found in zip(study.models, study.assessments, strict=True):
        row = [found.error, *found.interval, found.balanced_accuracy, found.auc]
        rows.append([type(model).__name__, *row, round(np.median(np.asarray(found.sizes)))])
        if several and found is best:
            rows[-1] += ["", "", "", "lowest error"]
        elif several:
            excess = found.versus(best)
            rows[-1] += [*excess, "worse" if excess[1] > 0 else "cannot be told apart"]
    return rows


def features(study: Study, fdr: bool = True, brief: bool = False) -> Rows:
    """The selected features, most important first. `position` counts from 1, and tells repeats apart.

    A feature marks the class whose mean is the most standard errors from the rest; of two, the higher.
    If `brief`, the coefficients are left out where there are many to a feature.
    """
    model, (_, design) = study.model, study.prepared
    order = model.ranking()
    coef = np.atleast_2d(model.coef_)[:, order] + 0.0  # no −0
    headers = ["coefficient"] if len(coef) == 1 else [f"direction {k + 1}" for k in range(len(coef))]
    if model.formulation.family == "centroid":
        headers = [f"d({label})" for label in model.classes_]
    contrasts = design.means[:, order] / np.sqrt(1 / design.counts - 1 / design.size)[:, None]
    marked = (np.abs(contrasts) if len(contrasts) > 2 else contrasts).argmax(axis=0)
    columns = {"rank": np.arange(len(order)) + 1, **_named(study, order)}
    columns["importance"] = model.feature_importances_[order]
    if not brief or len(coef) <= 4:
        columns |= zip(headers, coef, strict=True)
    columns["marks"] = model.classes_[marked]
    columns["direction"] = np.where(contrasts[marked, np.arange(len(order))] > 0, "up", "down")
    if study.resampled and study.resampled.frequency is not None:
        columns["frequency"] = study.resampled.frequency[order]
    if fdr and study.fdr:
        columns["q"] = study.fdr.q[order]
    return _rows(columns | _annotations(study, order, columns))


def sample_names(data: Dataset) -> Array:
    """The samples' names, or their row numbers from 1."""
    return np.arange(data.X.shape[0]) + 1 if data.sample_names is None else data.sample_names


def shown(rows: Rows) -> list[list[str]]:
    """The cells as a reader wants them, with shares as percentages."""
    header, *body = rows

    styles = [".1%" if name in _SHARES else ".3f" if name == "AUC" else ".4g" for name in header]
    if header[0] == _CORNER:  # the headers are the user's classes
        styles = [*[".6g"] * (len(header) - 1), ".1%"]

    def text(cell: Any, style: str) -> str:
        return format(cell, style) if isinstance(cell, float) else str(cell)

    return [list(header), *([text(*pair) for pair in zip(row, styles, strict=True)] for row in body)]


def _named(study: Study, order: Array) -> dict[str, Any]:
    return {"feature": None if study.names is None else study.names[order], "position": order + 1}


def _annotations(study: Study, order: Array, taken: dict[str, Any]) -> dict[str, Array]:
    return {
        f"{name} (annotation)" if name in (*taken, "feature", "position") else name: values[order]
        for name, values in study.dataset.annotations.items()
    }


def _rows(columns: dict[str, Any]) -> Rows:
    columns = {header: values.tolist() for header, values in columns.items() if values is not None}
    return [list(columns), *zip(*columns.values(), strict=True)]
