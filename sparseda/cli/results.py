"""What `fit` and `predict` report, as rows that serve both the terminal and CSV files."""

from pathlib import Path
from typing import Any

import numpy as np

from sparseda.cli.output import Rows, table
from sparseda.core.data import Array
from sparseda.io import Dataset
from sparseda.io.atomic import atomic

TABLES = ("features", "tuning", "confusion", "held_out")
PLOTS = ("paths", "tuning", "centroids", "samples")


def confusion(model: Any, y: Array, proba: Array) -> Rows:
    """A row per true class: how its samples were classified, and the share that is right."""
    classes, truth, predicted = model.classes_.astype(str), y.astype(str), proba.argmax(axis=1)
    rows: list[list[Any]] = [["true \\ predicted", *classes.tolist(), "accuracy"]]
    for label in dict.fromkeys([*classes.tolist(), *truth.tolist()]):
        if (counts := np.bincount(predicted[truth == label], minlength=len(classes))).any():
            rows.append([label, *counts.tolist(), float(counts[classes == label].sum() / counts.sum())])
    return rows


def performance(model: Any, y: Array, proba: Array) -> str:
    """The confusion table and its summary, for the terminal."""
    header, *rows = confusion(model, y, proba)
    wrong = int((model.classes_.astype(str)[proba.argmax(axis=1)] != y.astype(str)).sum())
    gmean = np.prod([row[-1] ** (1 / len(rows)) for row in rows])
    shown = table([header, *([*row[:-1], f"{row[-1]:.1%}"] for row in rows)])
    return f"{shown}\nError {wrong / len(y):.1%} ({wrong:,} of {len(y):,}); g-mean of accuracies {gmean:.1%}"


def predictions(model: Any, proba: Array, samples: Array, y: Array | None) -> Rows:
    """A row per sample: its name, any known label, its predicted class and each class's probability."""
    columns = {"sample": samples, "label": y, "predicted": model.classes_[proba.argmax(axis=1)]}
    columns |= {f"p({label})": column for label, column in zip(model.classes_, proba.T, strict=True)}
    return _rows(columns)


def features(model: Any, names: Array | None) -> Rows:
    """The selected features, most important first. `position` counts from 1, and tells repeats apart."""
    order = model.ranking()
    coef = np.atleast_2d(model.coef_)[:, order] + 0.0  # no −0
    headers = ["coefficient"] if len(coef) == 1 else [f"direction {k + 1}" for k in range(len(coef))]
    if model.formulation.family == "centroid":
        headers = [f"d({label})" for label in model.classes_]
    columns = {"rank": np.arange(len(order)) + 1, "feature": None if names is None else names[order]}
    columns |= {"position": order + 1, "importance": model.feature_importances_[order]}
    return _rows(columns | dict(zip(headers, coef, strict=True)))


def tuning(model: Any) -> Rows:
    """The cross-validated score at each λ."""
    return _rows(model.cv_results_)


def sample_names(data: Dataset) -> Array:
    """The samples' names, or their row numbers from 1."""
    return np.arange(data.X.shape[0]) + 1 if data.sample_names is None else data.sample_names


def save_plots(model: Any, X: Array, y: Array, names: Array | None, folder: Path, suffix: str) -> None:
    """Those of `PLOTS` that apply to this model."""
    from matplotlib.figure import Figure

    from sparseda import plots

    names = np.array([f"feature {j + 1}" for j in range(X.shape[1])]) if names is None else names
    drawings = {
        "paths": len(model.path_) > 1 and (lambda ax: plots.coefficient_paths(model, ax, names=names)),
        "tuning": model.cv_results_ and (lambda ax: plots.cv_curve(model, ax)),
        "centroids": hasattr(model, "spread_") and (lambda ax: plots.centroids(model, ax, names=names)),
        "samples": model.priors_.all()
        and (lambda ax: plots.samples(model, X, y, ax).set_title("Training samples")),
    }
    for name, draw in drawings.items():
        if callable(draw):
            figure = Figure(figsize=(7.5, 5), dpi=150, layout="constrained")
            draw(figure.subplots())
            with atomic(folder / f"{name}.{suffix}") as file:
                figure.savefig(file, format=suffix)


def _rows(columns: dict[str, Any]) -> Rows:
    columns = {header: values.tolist() for header, values in columns.items() if values is not None}
    return [list(columns), *zip(*columns.values(), strict=True)]
