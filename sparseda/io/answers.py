"""A solver's answer in a file: bare numbers, which may be NaN or of the wrong shape."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow.compute as pc

from sparseda.core.data import Array
from sparseda.core.errors import InputError
from sparseda.io import files
from sparseda.io.dataset import Stored
from sparseda.io.grid import Grid, matching
from sparseda.io.header import FEATURE, find_table, is_counter
from sparseda.io.names import align, find, listing, places, texts

_NOT_FINITE = "(?i:[+-]?(nan|na|inf|infinity))"


def read_array(source: files.Source, feature_names: Sequence[str] | None = None) -> dict[str, Array]:
    """The arrays in a file by name; the only one, or the numbers in a table, are "coef".

    A single row or column is a vector. A row called "(Intercept)" is "intercept". Rows or columns that
    carry `feature_names` are put in that order, along the last axis, and any that are not listed are 0.
    """
    return _read(source, feature_names, None)


def read_weights(source: files.Source, feature_names: Sequence[str] | None) -> Array:
    """A number for each feature, in order or by name. One that is not listed is 1."""
    return np.atleast_1d(_read(source, feature_names, 1.0)["coef"].squeeze())


def _read(
    source: files.Source, feature_names: Sequence[str] | None, default: float | None
) -> dict[str, Array]:
    """With a `default` for the features that are not listed, any names on the values must be the data's."""
    path, part = files.locate(source)
    parts = files.parts(path)
    main = files.main_part(path, parts, part) if part or len(parts) < 2 else files.pick(parts, "coef")
    if main is None:
        raise InputError(f"{path} has no array called 'coef'; it has {listing(parts)}")
    others = {
        name.rpartition("$")[2]: other.values
        for name, other in parts.items()
        if isinstance(other, Stored) and other is not main
    }
    stored = main if isinstance(main, Stored) else _numbers(main)
    coef, rows, columns = stored.values, texts(stored.rows), texts(stored.columns)
    if at := find("(Intercept)", rows):
        others["intercept"] = np.squeeze(coef[at[0]])
        coef, rows = np.delete(coef, at[0], axis=0), rows[: at[0]] + rows[at[0] + 1 :]
    features = texts(feature_names)
    if _are_features(rows, features) or (
        default and rows and not is_counter(rows) and len(rows) == coef.size
    ):
        coef = _spread(path, coef.T, rows, features, default or 0)
    elif _are_features(columns, features) and not len(columns) < len(features) == len(coef):  # as V1 may be
        coef = _spread(path, coef, columns, features, default or 0)
    elif default and len(columns) == coef.size > 1 and not is_counter(columns):
        raise InputError(f"{path} names features that the data lack: {listing(columns)}")
    if isinstance(main, Grid) and 1 in coef.shape:
        coef = coef.ravel()
    return {**others, "coef": coef}


def _are_features(names: list[str], features: list[str]) -> bool:
    return not set(names).isdisjoint(features) and (set(names) == set(features) or not is_counter(names))


def _spread(path: str, values: Array, names: list[str], features: list[str], default: float) -> Array:
    if unknown := [name for name, at in zip(names, places(names, features), strict=True) if not at]:
        raise InputError(f"{path} names features that the data lack: {listing(unknown)}")
    coef = np.full((*values.shape[:-1], len(features)), float(default))
    coef[..., align(names, range(len(names)), features)] = values
    return coef


def _numbers(grid: Grid) -> Stored:
    # For finding the table, what is not finite counts as a number.
    blocks = [pc.replace_substring_regex(cells, f"^{_NOT_FINITE}$", "0") for cells in grid.blocks]
    table, _ = find_table(replace(grid, blocks=blocks))
    rows = None
    if len(table.names) > 2 and not table.names[0] and 1 in table.textual:
        table = table.without({0})  # R's row numbers, before a column of names
    # R's write.table puts one word over a numbered vector, and that word looks like a title.
    numbered = len(table.names) == 2 and table.rows[0] > 0 and is_counter(table.texts(0)) and not table.headed
    if len(table.names) > 1 and (numbered or 0 in {*table.textual, *table.called(f"|{FEATURE}")}):
        rows, table = np.array(table.texts(0)), table.without({0})
    values = replace(table, grid=grid).numbers(allowed=partial(matching, _NOT_FINITE))
    return Stored(values, rows, np.array(table.names) if table.headed else None)
