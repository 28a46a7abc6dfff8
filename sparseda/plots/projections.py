"""The samples in one or two dimensions, as a model sees them."""

from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes

from sparseda.classifiers import Assessment, pipelines
from sparseda.classifiers.rule import log_odds
from sparseda.core.data import Array, labels
from sparseda.core.errors import InputError
from sparseda.plots import style


def samples(model: Any, X: Any, y: Any = None, ax: Axes | None = None, *, covariates: Any = None) -> Axes:
    """The samples on the first two discriminant axes, or on the only one with a row per class.

    They are marked by `y`, or by their predicted class. The axes of a centroid method, or of a model with
    covariates, are the principal components of its class scores. Training samples look better separated
    than new ones will be: see `held_out_samples`.
    """
    steps, model = pipelines.parts(model)
    X = pipelines.applied(steps, X)
    if model.formulation.family == "centroid" or model.covariates_:
        z, title = _of_scores(model.decision_function(X, covariates))
    else:
        z, title = np.asarray(model.transform(X)), "discriminant axis {}"
    classes, codes, _ = labels(model.predict(X, covariates) if y is None else y)
    if len(codes) != len(z):
        raise InputError(f"X has {len(z)} rows but y has {len(codes)} labels")
    return _drawn(style.axes(ax), z, title, codes, classes, "predicted class" if y is None else "class")


def held_out_samples(found: Assessment, ax: Axes | None = None) -> Axes:
    """The same by each sample's class scores from a fit that left it out, in the first repeat."""
    z, title = _of_scores(log_odds(found.log_proba[0]))
    return _drawn(style.axes(ax), z, f"held-out {title}", found.y, found.classes, "class")


def _of_scores(scores: Array) -> tuple[Array, str]:
    if scores.ndim == 1:
        return scores[:, None], "log-odds of the second class"
    scores = np.nan_to_num(scores, neginf=0)
    scores = scores - scores.mean(axis=1, keepdims=True)
    u, lengths, _ = np.linalg.svd(scores - scores.mean(axis=0), full_matrices=False)
    return u * lengths, "component {} of the class scores"


def _drawn(ax: Axes, z: Array, title: str, codes: Array, classes: Array, kind: str) -> Axes:
    if not np.isfinite(z).all():
        raise InputError("a class with prior 0 has no finite score to draw")
    ax.set_xlabel(title.format(1))
    if z.shape[1] == 1 or not z[:, 1].any():
        style.strips(ax, z[:, 0], codes, classes)
        ax.set_ylabel(kind)
        return ax
    texts, crowded = list(map(style.short, classes)), len(classes) > len(style.COLORS)
    dots = [
        ax.scatter(z[codes == k, 0], z[codes == k, 1], style.size(len(z)), alpha=0.8, **style.dot(k))
        for k in range(len(classes))
    ]
    if crowded:  # colours repeat, so each class also has its number at its middle
        texts = [f"{k + 1}: {text}" for k, text in enumerate(texts)]
        halo = [patheffects.withStroke(linewidth=3, foreground="white")]
        for k in np.unique(codes):
            middle = tuple(np.median(z[codes == k, :2], axis=0))
            ax.annotate(str(k + 1), middle, ha="center", va="center", weight="bold", path_effects=halo)
    style.legend(ax, dots, texts, kind)
    ax.set_ylabel(title.format(2))
    return ax
