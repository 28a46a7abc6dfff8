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
    """The same by each sample's class scores from a fit that left it out, in the first repeat.

    Two components hide much of five or more classes. Those stand on a circle, and each pulls a sample
    towards itself by its probability.
    """
    ax, k = style.axes(ax), len(found.classes)
    if k < 5:
        z, title = _of_scores(log_odds(found.log_proba[0]))
        return _drawn(ax, z, f"held-out {title}", found.y, found.classes, "class")
    angles = 2 * np.pi * np.arange(k) / k
    corners = np.c_[np.sin(angles), np.cos(angles)]
    z = found.proba[0] @ corners + np.random.default_rng(0).uniform(-0.04, 0.04, (len(found.y), 2))
    ax.fill(*corners.T, fill=False, edgecolor=style.GREY, linewidth=0.8)
    _drawn(ax, z, "", found.y, found.classes, "class", 1.15 * corners)
    ax.set(xticks=[], yticks=[], xlim=(-1.25, 1.25), ylim=(-1.25, 1.25), frame_on=False)
    ax.set(xlabel="each corner pulls by its class's held-out probability", ylabel="")
    return ax


def _of_scores(scores: Array) -> tuple[Array, str]:
    if scores.ndim == 1:
        return scores[:, None], "log-odds of the second class"
    scores = np.nan_to_num(scores, neginf=0)
    scores = scores - scores.mean(axis=1, keepdims=True)
    u, lengths, _ = np.linalg.svd(scores - scores.mean(axis=0), full_matrices=False)
    return u * lengths, "component {} of the class scores"


def _drawn(
    ax: Axes, z: Array, title: str, codes: Array, classes: Array, kind: str, places: Any = None
) -> Axes:
    """The classes are numbered at `places`, or at their middles if they outnumber the colours."""
    if not np.isfinite(z).all():
        raise InputError("a class with prior 0 has no finite score to draw")
    ax.set_xlabel(title.format(1))
    if z.shape[1] == 1 or not z[:, 1].any():
        style.strips(ax, z[:, 0], codes, classes)
        ax.set_ylabel(kind)
        return ax
    texts = list(map(style.short, classes))
    dots = [
        ax.scatter(z[codes == k, 0], z[codes == k, 1], style.size(len(z)), alpha=0.8, **style.dot(k))
        for k in range(len(classes))
    ]
    if places is None and len(classes) > len(style.COLORS):
        places = [np.median(z[codes == k, :2], axis=0) for k in range(len(classes))]
    if places is not None:
        texts = [f"{k + 1}: {text}" for k, text in enumerate(texts)]
        halo = [patheffects.withStroke(linewidth=3, foreground="white")]
        for k, (across, up) in enumerate(places):
            ax.text(across, up, str(k + 1), ha="center", va="center", weight="bold", path_effects=halo)
    style.legend(ax, dots, texts, kind)
    ax.set_ylabel(title.format(2))
    return ax
