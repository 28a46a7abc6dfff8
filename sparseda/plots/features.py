"""A model's highest ranked features: their shrunken centroids, and their values."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from sklearn.pipeline import Pipeline

from sparseda.classifiers import Classifier, pipelines
from sparseda.classifiers.centroid import CentroidClassifier
from sparseda.classifiers.preparing import inputs
from sparseda.core.data import Array, check_row_counts, dense, labels
from sparseda.core.errors import InputError
from sparseda.core.formulations import FORMULATIONS
from sparseda.core.options import count
from sparseda.core.types import Labels, Matrix
from sparseda.plots import style
from sparseda.plots.names import classifier_and_names

# A class's column reaches this many longest bars to each side, so that neighbours never touch.
_HALF_COLUMN = 1.15

# The colours end at this many standard deviations, so that an outlier does not wash out the rest.
_COLOR_LIMIT = 3

# That many names fit down the side in small type. More get smaller type still.
_NAMES_IN_SMALL_TYPE = 25


def centroids(
    model: Classifier | Pipeline, ax: Axes | None = None, *, names: Labels | None = None, top: int = 25
) -> Axes:
    """Draw a column of bars for each class: its shrunken centroid less the overall mean.

    The unit is s + s₀: the feature's within-class standard deviation, plus the median of those.

    Parameters
    ----------
    model : Classifier or Pipeline
        A fitted centroid method.
    ax : Axes, optional
        Where to draw. By default, on a new figure.
    names : array of str, of shape (p,), optional
        The features' names. By default they are those that the model saw, or x0, x1 and so on.
    top : int, default 25
        How many of the highest ranked features to draw.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Raises
    ------
    InputError
        If the model is not a centroid method.

    Examples
    --------
    >>> from sparseda import PAM, io, plots
    >>> wine = io.load("wine")
    >>> model = PAM(lam=2, standardize=True).fit(wine.X, wine.y)
    >>> plots.centroids(model, names=wine.feature_names, top=5).get_ylabel()
    'features: the first 5 of 13'
    """
    classifier, names = classifier_and_names(model, names)
    if not isinstance(classifier, CentroidClassifier):
        *others, last = [name.upper() for name, each in FORMULATIONS.items() if each.family == "centroid"]
        asked = classifier.formulation.name.upper()
        raise InputError(f"{asked} has no shrunken centroids; {', '.join(others)} and {last} have")
    features = classifier.ranking()[: count(top, "top")]
    offsets = classifier.centroids_[:, features] - classifier.center_[features]
    bars_by_class = offsets / classifier.spread_[features]
    longest = np.abs(bars_by_class).max(initial=0) or 1.0
    half_column = _HALF_COLUMN * longest
    origins = 2 * half_column * np.arange(len(bars_by_class))

    ax = style.axes(ax)
    for k, bars in enumerate(bars_by_class):
        ax.barh(np.arange(len(bars)), bars, left=origins[k], color=style.color(k))
        ax.axvline(origins[k], color=style.DARK_GREY, linewidth=0.6)
    ax.set_xlim(-half_column, origins[-1] + half_column)
    last_row = max(len(features) - 1, 0)
    ax.set_ylim(last_row + 0.6, -0.6)  # The first feature is at the top.
    style.classes_across(ax, origins, classifier.classes_)
    _label_features(ax, classifier, names, features)
    if len(features):
        ax.set_xlabel(f"(shrunken centroid − overall mean) / (s + s₀); the longest bar is {longest:.2g}")
    else:
        ax.set_xlabel("every centroid is shrunk to the overall mean")
    return ax


def heatmap(
    model: Classifier | Pipeline,
    X: Matrix,
    y: Labels,
    ax: Axes | None = None,
    *,
    names: Labels | None = None,
    top: int = 40,
) -> Axes:
    """Draw the leading features' values, in standard deviations from their means.

    The samples are in order of class, and the features in order of the class in which they are highest.
    A missing value is grey.

    Parameters
    ----------
    model : Classifier or Pipeline
        A fitted model.
    X : array, sparse matrix or data frame of shape (n, p)
        The samples to draw. They pass through a Pipeline's steps.
    y : array of shape (n,)
        Their classes.
    ax : Axes, optional
        Where to draw. By default, on a new figure.
    names : array of str, of shape (p,), optional
        The features' names. By default they are those that the model saw, or x0, x1 and so on.
    top : int, default 40
        How many of the highest ranked features to draw.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Raises
    ------
    InputError
        If the model selected no feature, or X does not match it or y.

    Examples
    --------
    >>> from sparseda import PAM, io, plots
    >>> wine = io.load("wine")
    >>> model = PAM(lam=2, standardize=True).fit(wine.X, wine.y)
    >>> plots.heatmap(model, wine.X, wine.y, top=5).get_images()[0].get_array().shape
    (5, 178)
    """
    steps, _ = pipelines.parts(model)
    classifier, names = classifier_and_names(model, names)
    features = classifier.ranking()[: count(top, "top")]
    classes, codes, class_sizes = labels(y)
    if not len(features):
        raise InputError("the model has no features to draw")
    values = inputs.as_wide(inputs.aligned(pipelines.applied(steps, X), classifier), classifier)
    check_row_counts(values.shape[0], len(codes))

    observed = np.ma.masked_invalid(dense(values[:, features]))
    z_scores = (observed - observed.mean(axis=0)) / observed.std(axis=0)
    class_means = np.ma.vstack([z_scores[codes == k].mean(axis=0) for k in range(len(classes))])
    feature_order = np.argsort(class_means.argmax(axis=0), kind="stable")
    sample_order = np.argsort(codes, kind="stable")

    ax = style.axes(ax)
    bottom = len(features) - 0.5
    image = ax.imshow(
        z_scores[sample_order].T[feature_order],
        colormaps["RdBu_r"].with_extremes(bad=style.GREY),
        vmin=-_COLOR_LIMIT,
        vmax=_COLOR_LIMIT,
        aspect="auto",
        interpolation="nearest",
        extent=(0, len(codes), bottom, -0.5),
    )
    class_ends = np.cumsum(class_sizes)
    ax.vlines(class_ends[:-1], -0.5, bottom, color="black", linewidth=0.8)
    style.classes_across(ax, class_ends - class_sizes / 2, classes)
    _label_features(ax, classifier, names, features[feature_order])
    ax.figure.colorbar(image, ax=ax, label="SDs from the mean", extend="both", shrink=0.6)
    return ax


def _label_features(ax: Axes, classifier: Classifier, names: Labels | None, features: Array) -> None:
    """Name a feature in each row, and say how many the model has in all."""
    size = "x-small" if len(features) > _NAMES_IN_SMALL_TYPE else "small"
    texts = style.feature_names(names, features)
    ax.set_yticks(np.arange(len(features)), texts, fontsize=size, **style.as_text(texts))
    ax.set_ylabel(f"features: the first {len(features)} of {len(classifier.ranking()):,}")
