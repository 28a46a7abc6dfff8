"""What the pictures share: colours, legends, and names that stay text."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from sparseda.core.data import Array
from sparseda.core.text import display_width
from sparseda.core.types import Labels
from sparseda.plots.fonts import fonts_for

COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#B0B0B0"
DARK_GREY = "0.3"
_MARKERS = "os^Dv"
_DASHES = ("-", "--", ":", "-.")

# What fits on a figure of matplotlib's default size.
_CHARACTERS_IN_A_NAME = 28
_CHARACTERS_ACROSS = 56
_ENTRIES_AT_FULL_SIZE = 10
_WIDEST_AT_FULL_SIZE = 20
_ENTRIES_IN_A_COLUMN = 24

# Areas in square points. The dots share a fixed amount of ink, between a speck and matplotlib's default.
_AREA_OF_ALL_DOTS = 7200
_SMALLEST_DOT = 3
_LARGEST_DOT = 36

# Dots stray this far from their class's row. Rows are 1 apart, so half of the space between stays clear.
_JITTER = 0.25


def color(k: int) -> str:
    """The colour of the k-th class or curve."""
    return COLORS[k % len(COLORS)]


def dot(k: int) -> dict[str, Any]:
    """The arguments of `scatter` for the k-th class. With 7 colours and 5 markers, the first 35 differ."""
    return {"color": color(k), "marker": _MARKERS[k % len(_MARKERS)], "linewidths": 0, "alpha": 0.8}


def line(k: int) -> dict[str, Any]:
    """The arguments of `plot` for the k-th curve. With 7 colours and 4 dashes, the first 28 differ."""
    return {"color": color(k), "linestyle": _DASHES[k % len(_DASHES)]}


def dot_area(n_dots: int) -> float:
    """The area of each dot, which is smaller where there are many."""
    return float(np.clip(_AREA_OF_ALL_DOTS / n_dots, _SMALLEST_DOT, _LARGEST_DOT))


def axes(ax: Axes | None) -> Axes:
    """The given axes, or those of a new figure. Only the latter need pyplot and its backend."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    _, new_axes = pyplot.subplots(layout="constrained")
    return new_axes


def legend(ax: Axes, handles: Sequence[Artist], texts: list[str], title: str | None = None) -> None:
    """Put a legend beside the axes, if there is anything to list."""
    if not handles:
        return
    is_crowded = len(handles) > _ENTRIES_AT_FULL_SIZE or max(map(display_width, texts)) > _WIDEST_AT_FULL_SIZE
    # A legend leaves out a label that starts with "_", so the texts are set afterwards.
    box = ax.legend(
        handles,
        [" "] * len(handles),
        title=title,
        frameon=False,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        fontsize="small" if is_crowded else None,
        ncols=1 + len(handles) // _ENTRIES_IN_A_COLUMN,
    )
    properties = as_text(texts)
    for entry, text in zip(box.get_texts(), texts, strict=True):
        entry.set(text=text, **properties)


def classes_across(ax: Axes, places: Array, classes: Array) -> None:
    """Name the classes along the x axis, at a slant if they would crowd."""
    texts = class_names(classes)
    if max(map(display_width, texts)) * len(texts) > _CHARACTERS_ACROSS:
        slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        ax.set_xticks(places, texts, fontsize="small", **slant, **as_text(texts))
    else:
        ax.set_xticks(places, texts, **as_text(texts))


def strips(ax: Axes, values: Array, codes: Array, classes: Array) -> Array:
    """Draw a row of dots for each class, and return their heights. `codes` are positions in `classes`."""
    heights = codes + np.random.default_rng(0).uniform(-_JITTER, _JITTER, len(codes))
    for k in range(len(classes)):
        ax.scatter(values[codes == k], heights[codes == k], dot_area(len(codes)), **dot(k))
    texts = class_names(classes)
    ax.set_yticks(np.arange(len(classes)), texts, **as_text(texts))
    ax.yaxis.set_inverted(True)  # The first class is at the top, as in a table.
    return heights


def as_text(texts: Sequence[str]) -> dict[str, Any]:
    """The properties of a `Text` that draw users' names as they are spelt."""
    return {"parse_math": False, "fontfamily": list(fonts_for(texts).families)}


def class_names(classes: Array) -> list[str]:
    """The classes' names, as they are drawn."""
    return _drawn_names(classes, [f"class {k + 1}" for k in range(len(classes))])


def feature_names(names: Labels | None, features: Array) -> list[str]:
    """Some features' names as they are drawn, or their numbers if there are none."""
    if names is None:
        return [f"x{j}" for j in features]
    return _drawn_names(np.asarray(names)[features], [f"feature {j + 1}" for j in features])


def _drawn_names(names: Array, stand_ins: list[str]) -> list[str]:
    """Short texts, which differ if the names do. A stand-in replaces a name that no font can draw."""
    whole_names = [str(name) for name in names]
    names_by_text = Counter(_shortened(name) for name in set(whole_names))
    lacking = fonts_for(whole_names).lacking
    texts = []
    for name, stand_in in zip(whole_names, stand_ins, strict=True):
        text = _shortened(name)
        if not lacking.isdisjoint(text):
            texts.append(stand_in)
        elif names_by_text[text] > 1:
            texts.append(f"{text} ({stand_in})")
        else:
            texts.append(text)
    return texts


def _shortened(name: str) -> str:
    """A name on one line that leaves room for the picture. Names often differ at the end, so that is kept."""
    text = "".join(char if char.isprintable() else " " for char in name)
    if display_width(text) <= _CHARACTERS_IN_A_NAME:
        return text
    start = _start(text, _CHARACTERS_IN_A_NAME // 2)
    room_for_end = _CHARACTERS_IN_A_NAME - display_width(start) - 1
    end = _start(text[::-1], room_for_end)[::-1]
    return f"{start.rstrip()}…{end.lstrip()}"


def _start(text: str, width: int) -> str:
    """The longest start of the text that fits `width`, in which a Chinese character counts twice."""
    start = text[:width]
    while display_width(start) > width:
        start = start[:-1]
    return start
