"""How good the held-out probabilities of an `Assessment` are."""

import numpy as np
from matplotlib.axes import Axes
from sklearn.metrics import auc

from sparseda.classifiers import Assessment
from sparseda.plots import style

_RATES = np.linspace(0, 1, 501)


def roc(found: Assessment, ax: Axes | None = None) -> Axes:
    """The ROC curve of the second class, or of each against the rest, averaged over the repeats."""
    ax, curves, texts = style.axes(ax), [], []
    ax.plot([0, 1], [0, 1], color=style.GREY, linewidth=0.8)
    for k, repeats in found.roc_curves.items():
        heights = np.mean([np.interp(_RATES, *curve) for curve in repeats], axis=0)
        curves += ax.plot(
            np.r_[0, _RATES], np.r_[0, heights], **style.line(k if len(found.classes) > 2 else 0)
        )
        texts.append(f"{style.short(found.classes[k])} ({np.mean([auc(*curve) for curve in repeats]):.2f})")
    ax.set(xlabel="false positive rate", ylabel="true positive rate")
    style.legend(ax, curves, texts, "class (AUC)")
    return ax


def probabilities(found: Assessment, ax: Axes | None = None) -> Axes:
    """Each sample's probability of the second class, or with more of its own, averaged over the repeats."""
    ax, two = style.axes(ax), len(found.classes) == 2
    values = found.proba[:, np.arange(len(found.y)), 1 if two else found.y].mean(axis=0)
    style.strips(ax, values, found.y, found.classes)
    ax.axvline(1 / len(found.classes), color=style.GREY, linewidth=0.8, zorder=0)
    what = style.short(found.classes[1]) if two else "the true class"
    ax.set_xlabel(f"held-out probability of {what}", parse_math=False)
    ax.set(ylabel="class", xlim=(-0.02, 1.02))
    return ax
