"""How good the held-out probabilities of an `Assessment` are."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.metrics import auc

from sparseda.classifiers import Assessment
from sparseda.core.data import Array
from sparseda.plots import style

# The repeats' curves are averaged at these false positive rates, which are about a pixel apart.
_RATES = np.linspace(0, 1, 501)

# A ring is this many times as wide as its dot, so that it clears the corners of a square one.
_RING_OVER_DOT = 1.8
_HEAVY_RING: dict[str, Any] = {"color": "black", "markeredgewidth": 1.3}
_LIGHT_RING: dict[str, Any] = {"color": style.DARK_GREY, "markeredgewidth": 0.5}


def roc(found: Assessment, ax: Axes | None = None) -> Axes:
    """Draw the ROC curve of the second class, or of each against the rest, averaged over the repeats.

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

    Examples
    --------
    >>> from sparseda import PAM, assess, io, plots
    >>> wine = io.load("wine")
    >>> found = assess(PAM(lam=2, standardize=True), wine.X, wine.y, repeats=1)
    >>> plots.roc(found).get_xlabel()
    'false positive rate'
    """
    ax = style.axes(ax)
    ax.plot([0, 1], [0, 1], color=style.GREY, linewidth=0.8)
    class_names = style.class_names(found.classes)
    curves = []
    texts = []
    for k, repeats in found.roc_curves.items():
        true_positive_rates = np.mean([np.interp(_RATES, *curve) for curve in repeats], axis=0)
        look = style.line(k if len(found.classes) > 2 else 0)
        curves += ax.plot(np.r_[0, _RATES], np.r_[0, true_positive_rates], **look)
        mean_area = np.mean([auc(*curve) for curve in repeats])
        texts.append(f"{class_names[k]} ({mean_area:.2f})")
    ax.set(xlabel="false positive rate", ylabel="true positive rate")
    style.legend(ax, curves, texts, "class (AUC)")
    return ax


def probabilities(found: Assessment, ax: Axes | None = None) -> Axes:
    """Draw each sample's held-out probability, averaged over the repeats, in a row for each class.

    With two classes it is the probability of the second, and with more it is that of the sample's own.
    A misclassified sample has a ring, which is heavy if that happened in more than half of the repeats.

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

    Examples
    --------
    >>> from sparseda import PAM, assess, io, plots
    >>> wine = io.load("wine")
    >>> found = assess(PAM(lam=2, standardize=True), wine.X, wine.y, repeats=1)
    >>> plots.probabilities(found).get_xlabel()
    'held-out probability of the true class'
    """
    if len(found.classes) == 2:
        by_repeat = found.proba[:, :, 1]
        which = style.class_names(found.classes)[1]
    else:
        by_repeat = found.proba[:, np.arange(len(found.y)), found.y]
        which = "the true class"
    ax = style.axes(ax)
    means = by_repeat.mean(axis=0)
    heights = style.strips(ax, means, found.y, found.classes)
    _ring_misclassified(ax, found, means, heights)
    if len(found.classes) == 2:  # With more classes, no one probability parts the right from the wrong.
        ax.axvline(0.5, color=style.GREY, linewidth=0.8, zorder=0)
    ax.set_xlabel(f"held-out probability of {which}", **style.as_text([which]))
    ax.set(ylabel="class", xlim=(-0.03, 1.03))
    return ax


def _ring_misclassified(ax: Axes, found: Assessment, across: Array, heights: Array) -> None:
    """Ring the dots of the misclassified samples, and count them in a legend above the axes."""
    n_repeats = len(found.proba)
    times = found.times_misclassified
    is_usually_wrong = times > n_repeats / 2
    if n_repeats == 1:
        kinds = [("misclassified", is_usually_wrong, _HEAVY_RING)]
    else:
        kinds = [
            ("misclassified in most repeats", is_usually_wrong, _HEAVY_RING),
            ("in fewer", (times > 0) & ~is_usually_wrong, _LIGHT_RING),
        ]
    diameter = _RING_OVER_DOT * np.sqrt(style.dot_area(len(times)))
    rings = []
    for text, is_ringed, look in kinds:
        label = f"{text} ({is_ringed.sum():,})"
        rings += ax.plot(
            across[is_ringed],
            heights[is_ringed],
            "o",
            markersize=diameter,
            fillstyle="none",
            label=label,
            **look,
        )
    ax.legend(
        handles=rings, loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, fontsize="small"
    )
