"""The page of `sparseda explore`. Python solves and certifies; the scripts in `page/` only draw.

- `matching`: which solution each formulation shows at each step of the slider.
- `column`: what the page holds about one formulation.
- `geometry`, `circle`: the numbers for the pictures that only some formulations have.
- `typeset`: the mathematics and the code, as HTML.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from sparseda import __version__, web
from sparseda.core.data import Array, checked, labels
from sparseda.core.errors import InputError
from sparseda.explorer import matching, typeset
from sparseda.explorer.column import Json, column, unshrunk
from sparseda.io import Dataset
from sparseda.validation.certificates.moments import moments
from sparseda.validation.standardizing import z_scores
from sparseda.validation.theorems.comparison import chosen
from sparseda.validation.theorems.track import Track

# More classes cannot be told apart in the pictures.
MAX_CLASSES = 10

# Each of several hundred solutions is certified against all of X.
MAX_VALUES = 20_000_000

# About this many samples are drawn. Their places are stored for every solution.
MOST_SAMPLES = 300

# The columns that show when the page opens: as many as fit if they were named, and otherwise fewer.
OPENING_COLUMNS_IF_NAMED = 4
OPENING_COLUMNS = 3

SCRIPTS = ("state.js", "panels.js", "special.js", "features.js", "main.js")


def page(
    dataset: Dataset,
    title: str,
    names: Sequence[str] = (),
    *,
    standardize: bool = True,
    progress: Callable[[str], None] = lambda name: None,
    manual: str | None = None,
) -> str:
    """Solve some formulations along their paths, and return the page on which one slider moves them all.

    Parameters
    ----------
    dataset : Dataset
        The samples and their classes.
    title : str
        The page's heading.
    names : sequence of str, optional
        At least two formulations. By default, all that take this many classes.
    standardize : bool, default True
        Whether the direction methods get columns of standard deviation 1.
    progress : callable, optional
        It is called with each formulation's name, before that is solved.
    manual : str, optional
        The address of the manual's page on the explorer, to which this page then links.

    Returns
    -------
    str
        The HTML, which works offline.

    Raises
    ------
    InputError
        If a formulation cannot take the data, or there are over 10 classes or 20 million values.

    Examples
    --------
    >>> from sparseda import explorer, io
    >>> dataset = io.Dataset([[0, 1], [1, 3], [2, 2], [4, 4]], ["a", "a", "b", "b"])
    >>> "<h1>Four samples</h1>" in explorer.page(dataset, "Four samples", ["pam", "alp"])
    True
    """
    classes, y, _ = labels(dataset.y)
    _check_size(len(classes), len(y) * np.shape(dataset.X)[1])
    formulations = chosen(names, len(classes))
    if len(formulations) < 2:
        raise InputError("the explorer sets formulations side by side, so name at least two")
    for each in formulations:  # Bad input fails before any long solve.
        X = checked(dataset.X, dataset.y, each).X
    X_of_family = {"direction": z_scores(X) if standardize else X, "centroid": X}
    tracks = [Track(each, X_of_family[each.family], y) for each in formulations]
    # Certificates and theorems take these statistics in place of X, so one pass over X serves them all.
    moments_of_family = {
        family: moments(values, y, formulations[0]) for family, values in X_of_family.items()
    }

    matchings = matching.matchings(tracks, moments_of_family["direction"], progress)
    drawn_rows = _rows_to_draw(y)
    columns = {
        track.row.name: column(track, moments_of_family[track.row.family], matchings, drawn_rows)
        for track in tracks
    }
    features = _selected_anywhere(columns)
    for track in tracks:
        if track.row.family == "centroid":
            columns[track.row.name]["unshrunk"] = unshrunk(track, moments_of_family["centroid"], features)
    n_opening = OPENING_COLUMNS_IF_NAMED if names else OPENING_COLUMNS
    data = {
        "classes": [str(label) for label in classes],
        "labels": y[drawn_rows].tolist(),
        "names": _feature_names(dataset.feature_names, features),
        "matchings": list(matchings),
        "order": list(columns),
        "columns": columns,
        "opening": list(columns)[:n_opening],
    }
    return web.render(
        __name__,
        SCRIPTS,
        data,
        title=title,
        shape=X.shape,
        standardize=standardize,
        manual=manual,
        plane_axes=_plane_axes(dataset.feature_names, columns),
        statements=[typeset.statement(each) for each in formulations],
        version=__version__,
    )


def _check_size(n_classes: int, n_values: int) -> None:
    if n_values > MAX_VALUES or n_classes > MAX_CLASSES:
        raise InputError(
            f"the explorer takes up to {MAX_CLASSES} classes and {MAX_VALUES:,} values, but the data have "
            f"{n_classes:,} classes and {n_values:,} values"
        )


def _selected_anywhere(columns: dict[str, Json]) -> list[int]:
    features: set[int] = set()
    for each in columns.values():
        for solution in each["solutions"]:
            features.update(solution["features"])
    return sorted(features)


def _feature_names(given: Array | None, features: list[int]) -> dict[int, str]:
    """A name that repeats is told apart by its position, from 1."""
    names = {j: f"feature {j + 1}" if given is None else str(given[j]) for j in features}
    counts = Counter(names.values())
    return {j: name if counts[name] == 1 else f"{name} ({j + 1})" for j, name in names.items()}


def _plane_axes(given_names: Array | None, columns: dict[str, Json]) -> list[str]:
    """The names of the plane's two axes, or none if no column draws the plane."""
    solutions = [solution for each in columns.values() for solution in each["solutions"]]
    if not any("geometry" in solution for solution in solutions):
        return []
    return list(_feature_names(given_names, [0, 1]).values())


def _rows_to_draw(y: Array) -> Array:
    """All the rows, or the same share of each class, evenly spaced."""
    stride = math.ceil(len(y) / MOST_SAMPLES)
    rows_by_class = [np.flatnonzero(y == k)[::stride] for k in range(y.max() + 1)]
    return np.sort(np.concatenate(rows_by_class))
