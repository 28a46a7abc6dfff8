"""What the pictures share: colours, legends, and names that stay text."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from sparseda.core.data import Array

COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#B0B0B0"
_MARKERS, _DASHES = "os^Dv", ("-", "--", ":", "-.")


def dot(k: int) -> dict[str, Any]:
    """The marks of the k-th class. The first 35 differ."""
    return {"color": COLORS[k % len(COLORS)], "marker": _MARKERS[k % len(_MARKERS)], "linewidths": 0}


def line(k: int) -> dict[str, Any]:
    """The k-th curve's style. The first 28 differ."""
    return {"color": COLORS[k % len(COLORS)], "linestyle": _DASHES[k % len(_DASHES)]}


def axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    return ax


def legend(ax: Axes, handles: list[Any], texts: list[str], title: str | None = None) -> None:
    """It stands beside the axes."""
    if handles:  # the texts are set afterwards, as a legend leaves out a label that starts with "_"
        box = ax.legend(
            handles, [" "] * len(handles), title=title, frameon=False, loc="upper left",
            bbox_to_anchor=(1, 1), fontsize="small" if len(handles) > 10 else None,
            ncols=1 + len(handles) // 24,
        )  # fmt: skip
        for entry, text in zip(box.get_texts(), texts, strict=True):
            entry.set(text=text, parse_math=False)


def classes_across(ax: Axes, places: Array, classes: Array) -> None:
    """Name the classes along the x axis, at a slant if they would crowd."""
    texts = list(map(short, classes))
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(places, texts, parse_math=False, **slant if max(map(len, texts)) * len(texts) > 56 else {})


def strips(ax: Axes, values: Array, codes: Array, classes: Array) -> None:
    """A row of dots for each class."""
    heights = codes + np.random.default_rng(0).uniform(-0.25, 0.25, len(codes))
    for k in range(len(classes)):
        ax.scatter(values[codes == k], heights[codes == k], size(len(codes)), alpha=0.8, **dot(k))
    ax.set_yticks(np.arange(len(classes)), list(map(short, classes)), parse_math=False)


def size(n: int) -> float:
    """The area of each of n dots."""
    return float(np.clip(7200 / n, 3, 36))


def short(name: Any) -> str:
    text = "".join(char if char.isprintable() else " " for char in str(name))
    return text if len(text) <= 28 else f"{text[:27]}…"


def feature_names(names: Any, features: Array) -> list[str]:
    """Some features' names, or their numbers if there are none."""
    return [f"x{j}" for j in features] if names is None else list(map(short, np.asarray(names)[features]))
