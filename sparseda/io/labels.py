"""Class labels, from a column or from a second file."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import InputError
from sparseda.io.dataset import Dataset
from sparseda.io.grid import Grid
from sparseda.io.header import LABEL_HEADERS, SAMPLE_HEADER, find_table, is_counter
from sparseda.io.names import listing, places
from sparseda.io.table import MISSING, Table

_WHOLE = re.compile(r"([+-]?(?:0|[1-9][0-9]{0,14}))(?:[.,]0+)?|[+-]?[0-9]\.0+e\+00")


def as_labels(texts: Sequence[str], place: Callable[[int], str]) -> Array:
    """Integers if all are whole numbers, so that 2 sorts before 10; otherwise the text itself."""
    spellings: dict[str, str] = {}
    for i, text in enumerate(texts):
        if text in MISSING:
            raise InputError(f"{place(i)}: the label is missing{f' ({text})' if text else ''}")
        if (earlier := spellings.setdefault(text.casefold(), text)) != text:
            raise InputError(
                f"{place(i)}: {text!r} differs from {earlier!r} only in letter case; spell them alike if "
                "they are the same, or rename one"
            )
    if all(map(_WHOLE.fullmatch, texts)):
        return np.array([int(float(text.replace(",", "."))) for text in texts])
    return np.array(texts)


def read_labels(table: Table, j: int | None) -> Array | None:
    """The labels in column `j`, if there is one."""
    return None if j is None else as_labels(table.texts(j), lambda i: table.place(i, j))


def label_column(table: Table, name: str | None, guess: bool) -> int | None:
    """The column called `name`; or, if that is None and we may guess, the only one with a usual header."""
    if name:
        return table.position(name)
    usual = [j for j, header in enumerate(table.names) if guess and header.casefold() in LABEL_HEADERS]
    return usual[0] if len(usual) == 1 else None


def attach(data: Dataset, source: str, grid: Grid, label: str | None, groups: str | None) -> Dataset:
    """The data with labels, and perhaps groups, from the rows of `grid` that have their samples' names."""
    if data.sample_names is None:
        raise InputError(
            f"{source} has no sample names to match with {grid.name}, and labels are never matched by "
            "position; name the samples in both files, or put the labels in a column of the data"
        )
    samples = data.sample_names.tolist()
    table, key = _keyed(grid, samples, {word.casefold() for word in (label, groups) if word})
    found = places(samples, table.texts(key))
    if unmatched := [name for name, at in zip(samples, found, strict=True) if not at]:
        raise InputError(
            f"{grid.name} has no label for {len(unmatched)} of the {len(samples)} samples in {source}: "
            f"{listing(unmatched)}. It names {listing(table.texts(key), 3)}. --drop leaves out a column"
        )

    def column(j: int) -> Array:
        texts = table.texts(j)
        for name, at in zip(samples, found, strict=True):
            if len(given := dict.fromkeys(texts[i] for i in at)) > 1:
                raise InputError(f"{table.place(at[-1], j)}: sample {name!r} is labelled {listing(given)}")
        return as_labels([texts[at[0]] for at in found], lambda i: table.place(found[i][0], j))

    by = table.position(groups) if groups else None
    chosen = label_column(table, label, guess=True)
    others = [
        j for j, name in enumerate(table.names) if j not in (key, by) and (name or j or not table.headed)
    ]
    if chosen is None and len(others) != 1:
        raise InputError(
            f"say with --label which column of {grid.name} has the classes: {listing(table.names)}"
        )
    chosen = others[0] if chosen is None else chosen
    copies = [table.names[j] for j in (chosen, by) if j is not None and table.names[j]]
    data = data.without(copies)  # labels that are in both files must not be learnt from
    return replace(data, y=column(chosen), groups=data.groups if by is None else column(by))


def _keyed(grid: Grid, samples: list[str], words: set[str]) -> tuple[Table, int]:
    """The table with a row per sample, and its column of sample names."""
    wanted = {name.casefold() for name in samples}
    height, width = grid.kinds.shape
    hits = np.array(
        [[text.casefold() in wanted for text in grid.texts(i, range(width))] for i in range(height)]
    )
    if hits.size and hits.sum(axis=1).max() > max(2, hits.sum(axis=0).max()):  # the names run across
        grid, hits = grid.transpose(), hits.T
    if not hits.any():
        raise InputError(
            f"{grid.name} has none of the samples' names ({listing(samples, 3)}), and labels are never "
            "matched by position"
        )
    table = find_table(grid, words)
    if table.headed and hits[: table.rows[0]].sum() and not words & set(map(str.casefold, table.names)):
        rows = np.r_[np.flatnonzero(hits[: table.rows[0]].any(axis=1)), table.rows]
        table = Table(grid, rows, table.columns, [""] * len(table.columns), headed=False)

    ranks = {}
    for j, header in enumerate(table.names):
        texts = table.texts(j)
        if header.casefold() not in words and (header or not table.headed or not is_counter(texts)):
            ranks[j] = (
                len(wanted & set(map(str.casefold, texts))),
                bool(header and SAMPLE_HEADER.fullmatch(header)),
            )
    best = [j for j in ranks if ranks[j] == max(ranks.values())]
    if not best or not ranks[best[0]][0]:
        raise InputError(
            f"{grid.name} numbers its rows but does not name them, and labels are never matched by position"
        )
    if len({tuple(table.texts(j)) for j in best}) > 1:
        raise InputError(f"{grid.name} has the samples' names in two columns; head the right one 'sample'")
    return table, best[0]
