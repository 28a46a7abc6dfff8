"""The samples in one or two dimensions, as a model sees them."""

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from sklearn.pipeline import Pipeline

from sparseda.classifiers import Assessment, Classifier, pipelines
from sparseda.classifiers.rule import log_odds
from sparseda.core.data import Array, check_row_counts, labels
from sparseda.core.errors import InputError
from sparseda.core.types import Labels, Matrix, Sheet
from sparseda.plots import style

# From this many classes on, two principal components hide too much, and the classes go on a unit circle.
_CLASSES_FOR_A_POLYGON = 5

# There, confident samples would all hide one another at a corner, so each is moved by up to this much.
_JITTER = 0.04

# The classes' numbers stand at this radius, and the picture ends a little further out.
_NUMBER_RADIUS = 1.15
_PICTURE_RADIUS = 1.25


def samples(
    model: Classifier | Pipeline,
    X: Matrix,
    y: Labels | None = None,
    ax: Axes | None = None,
    *,
    covariates: Sheet | None = None,
) -> Axes:
    """Draw the samples on the first two discriminant axes, or on the only one with a row for each class.

    The axes of a centroid method, or of a model with covariates, are the principal components of its class
    scores. Training samples look better separated than new ones will be: see `held_out_samples`.

    Parameters
    ----------
    model : Classifier or Pipeline
        A fitted model.
    X : array, sparse matrix or data frame of shape (n, p)
        The samples to draw.
    y : array of shape (n,), optional
        The classes to mark them by. By default, those that the model predicts.
    ax : Axes, optional
        Where to draw. By default, on a new figure.
    covariates : data frame, mapping or array, optional
        The samples' covariates, if the model was fitted with some.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Raises
    ------
    InputError
        If X does not match the model or y, or a score is infinite because a class has prior 0.

    Examples
    --------
    >>> from sparseda import PAM, io, plots
    >>> wine = io.load("wine")
    >>> model = PAM(lam=2, standardize=True).fit(wine.X, wine.y)
    >>> plots.samples(model, wine.X, wine.y).get_xlabel()
    'component 1 of the class scores'
    """
    steps, classifier = pipelines.parts(model)
    X = pipelines.applied(steps, X)
    if classifier.formulation.family == "centroid" or classifier.covariates_:
        points, axis_title = _components(classifier.decision_function(X, covariates))
    else:
        points = np.asarray(classifier.transform(X))
        axis_title = "discriminant axis {}"
    classes, codes, _ = labels(classifier.predict(X, covariates) if y is None else y)
    check_row_counts(len(points), len(codes))
    ax = style.axes(ax)
    _draw(ax, points, axis_title, codes, classes, "predicted class" if y is None else "class")
    return ax


def held_out_samples(found: Assessment, ax: Axes | None = None) -> Axes:
    """Draw each sample by its class scores from a fit that left it out, in the first repeat.

    The axes are the scores' principal components. Five or more classes stand on a circle instead, and each
    sample is at their mean, weighted by its probabilities.

    Parameters
    ----------
    found : Assessment
        What `assess` returned.
    ax : Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Raises
    ------
    InputError
        If a score is infinite because a class has prior 0.

    Examples
    --------
    >>> from sparseda import PAM, assess, io, plots
    >>> wine = io.load("wine")
    >>> found = assess(PAM(lam=2, standardize=True), wine.X, wine.y, repeats=1)
    >>> plots.held_out_samples(found).get_xlabel()
    'held-out component 1 of the class scores'
    """
    ax = style.axes(ax)
    n_classes = len(found.classes)
    if n_classes < _CLASSES_FOR_A_POLYGON:
        points, axis_title = _components(log_odds(found.log_proba[0]))
        _draw(ax, points, f"held-out {axis_title}", found.y, found.classes, "class")
        return ax
    angles = 2 * np.pi * np.arange(n_classes) / n_classes
    corners = np.column_stack([np.sin(angles), np.cos(angles)])
    jitter = np.random.default_rng(0).uniform(-_JITTER, _JITTER, (len(found.y), 2))
    points = found.proba[0] @ corners + jitter
    ax.fill(*corners.T, fill=False, edgecolor=style.GREY, linewidth=0.8)
    _draw(ax, points, "", found.y, found.classes, "class", number_places=_NUMBER_RADIUS * corners)
    limits = (-_PICTURE_RADIUS, _PICTURE_RADIUS)
    ax.set(xticks=[], yticks=[], xlim=limits, ylim=limits, frame_on=False)
    ax.set(xlabel="each corner pulls by its class's held-out probability", ylabel="")
    return ax


def _components(scores: Array) -> tuple[Array, str]:
    """The principal components of class scores, and their axes' title with {} for the number.

    Two classes have only one score for each sample, the log-odds.
    """
    if scores.ndim == 1:
        return scores[:, None], "log-odds of the second class"
    scores = np.nan_to_num(scores, neginf=0)  # A class with prior 0 scores −∞ for every sample.
    scores = scores - scores.mean(axis=1, keepdims=True)  # Only the differences between classes matter.
    left_vectors, singular_values, _ = np.linalg.svd(scores - scores.mean(axis=0), full_matrices=False)
    return left_vectors * singular_values, "component {} of the class scores"


def _draw(
    ax: Axes,
    points: Array,
    axis_title: str,
    codes: Array,
    classes: Array,
    legend_title: str,
    number_places: Array | None = None,
) -> None:
    """Draw the first two columns of `points` by class, where `codes` has each row's position in `classes`.

    The classes are numbered at `number_places`, or at their medians if they outnumber the colours.
    """
    if not np.isfinite(points).all():
        raise InputError("a class with prior 0 has no finite score to draw")
    ax.set_xlabel(axis_title.format(1))
    if points.shape[1] == 1 or not points[:, 1].any():
        style.strips(ax, points[:, 0], codes, classes)
        ax.set_ylabel(legend_title)
        return
    ax.set_ylabel(axis_title.format(2))
    by_class = [points[codes == k, :2] for k in range(len(classes))]
    area = style.dot_area(len(points))
    dots = [ax.scatter(own[:, 0], own[:, 1], area, **style.dot(k)) for k, own in enumerate(by_class)]
    texts = style.class_names(classes)
    if number_places is None and len(classes) > len(style.COLORS):
        number_places = np.array([np.median(own, axis=0) for own in by_class])
    if number_places is not None:
        texts = [f"{number}: {text}" for number, text in enumerate(texts, start=1)]
        halo = [patheffects.withStroke(linewidth=3, foreground="white")]
        for number, (across, up) in enumerate(number_places, start=1):
            ax.text(across, up, str(number), ha="center", va="center", weight="bold", path_effects=halo)
    style.legend(ax, dots, texts, legend_title)
