"""Class labels, from a column or from a second file."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from sparseda.core.data import Array, is_sparse
from sparseda.core.errors import InputError
from sparseda.io.dataset import Dataset
from sparseda.io.grid import Grid, any_of
from sparseda.io.header import ID, LABELS, find_table, is_counter
from sparseda.io.names import key, listing, places
from sparseda.io.numbers import MISSING
from sparseda.io.table import Table

_WHOLE = re.compile(r"([+-]?(?:0|[1-9][0-9]{0,14}))(?:[.,]0+)?|[+-]?[0-9]\.0+e\+00")


def as_labels(texts: Sequence[str], place: Callable[[int], str]) -> Array:
    """Integers if all are whole numbers, so that 2 sorts before 10; otherwise the text itself."""
    spellings: dict[str, str] = {}
    for i, text in enumerate(texts):
        if re.fullmatch(MISSING, text):
            raise InputError(f"{place(i)}: the label is missing{f' ({text})' if text else ''}")
        if (earlier := spellings.setdefault(text.casefold(), text)) != text:
            raise InputError(
                f"{place(i)}: {text!r} differs from {earlier!r} only in letter case; spell them alike if "
                "they are the same, or rename one"
            )
    whole = all(map(_WHOLE.fullmatch, texts))
    return np.array([int(float(text.replace(",", "."))) for text in texts] if whole else texts)


def read_labels(table: Table, j: int | None) -> Array | None:
    """The labels in column `j`, if there is one."""
    return None if j is None else as_labels(table.texts(j), lambda i: table.place(i, j))


def label_column(table: Table, name: str | None, guess: bool) -> int | None:
    """The column called `name`; or, if that is None and we may guess, the only one with a usual header."""
    if name:
        return table.position(name)
    usual = table.called(any_of(LABELS))
    return usual.pop() if guess and len(usual) == 1 else None


def attach(data: Dataset, source: str, sheet: Grid, label: str | None, groups: str | None) -> Dataset:
    """The data with labels, and perhaps groups, from the rows of `sheet` that have their samples' names."""
    samples = [] if data.sample_names is None else data.sample_names.tolist()
    if is_sparse(data.X) and not samples:  # SciPy's format has no place for names
        table = _in_order(sheet, data.X.shape[0], source)
        return _labelled(data, table, None, label, groups, partial(read_labels, table))
    table, namer = _by_sample(sheet, samples, {key(word) for word in (label, groups) if word})
    if namer is None:
        raise InputError(
            f"{sheet.name} and {source} have no sample names in common, and labels are never matched by "
            "position; name the samples in both files, or put the labels in a column of the data"
        )
    found = places(samples, table.texts(namer))
    if unmatched := [name for name, at in zip(samples, found, strict=True) if not at]:
        raise InputError(
            f"{sheet.name} has no label for {len(unmatched)} of the {len(samples)} samples in {source}: "
            f"{listing(unmatched)}. It names {listing(table.texts(namer), 3)}. --drop leaves out a column"
        )

    def column(j: int) -> Array:
        texts = table.texts(j)
        for name, at in zip(samples, found, strict=True):
            if len(given := dict.fromkeys(texts[i] for i in at)) > 1:
                raise InputError(f"{table.place(at[-1], j)}: sample {name!r} is labelled {listing(given)}")
        return as_labels([texts[at[0]] for at in found], lambda i: table.place(found[i][0], j))

    return _labelled(data, table, namer, label, groups, column)


def _labelled(
    data: Dataset, table: Table, namer: int | None, label: str | None, groups: str | None,
    column: Callable[[int], Array | None],
) -> Dataset:  # fmt: skip
    by = table.position(groups) if groups else None
    if (chosen := label_column(table, label, guess=True)) is None:
        if len(others := set(range(len(table.names))) - {namer, by} - table.called("")) != 1:
            raise InputError(
                f"say with --label which column of {table.grid.name} has the classes: {listing(table.names)}"
            )
        chosen = others.pop()
    copies = [table.names[j] for j in (chosen, by) if j is not None and table.names[j]]
    data = data.without(copies, listed=True)  # labels that are in both files must not be learnt from
    return replace(data, y=column(chosen), groups=data.groups if by is None else column(by))


def _in_order(sheet: Grid, count: int, source: str) -> Table:
    """The table with a row for each of `count` samples. A lone column has a header unless its top recurs."""
    if not sheet.filled.any():
        raise InputError(f"{sheet.name} is empty")
    rows, columns = (np.flatnonzero(sheet.filled.any(axis=axis)) for axis in (1, 0))
    table = Table(sheet, np.arange(rows[0], rows[-1] + 1), columns, [""] * len(columns), headed=False)
    top = [table.texts(j)[0] for j in range(len(columns))]
    if len(top) > 1 or top[0] not in table.texts(0)[1:]:
        table = Table(sheet, table.rows[1:], columns, top, headed=True)
    if (found := len(table.rows)) != count:
        below = f" under the header {listing(top)}" if table.headed else ""
        raise InputError(f"{source} has {count:,} rows, but {sheet.name} has {found:,} labels{below}")
    return table


def _by_sample(sheet: Grid, samples: list[str], words: set[str]) -> tuple[Table, int | None]:
    """The table with a row per sample, and its column of sample names."""
    wanted = set(map(key, samples))
    hits = np.reshape([key(text) in wanted for text in sheet.texts(..., ...)], sheet.filled.shape)
    if hits.sum(axis=1).max() > max(2, hits.sum(axis=0).max()):  # the names run across
        sheet, hits = sheet.transpose(), hits.T
    table, _ = find_table(sheet, words)
    if len(above := np.flatnonzero(hits[: table.rows[0]].any(axis=1))) and words.isdisjoint(
        map(key, table.names)
    ):
        table = Table(sheet, np.r_[above, table.rows], table.columns, [""] * len(table.names), headed=False)
    ranks, ids = {}, table.called(ID) - table.called("")
    for j in np.flatnonzero(hits[:, table.columns].any(axis=0)).tolist():
        if key(table.names[j]) not in words and not (j in table.called("") and is_counter(table.texts(j))):
            ranks[j] = len(wanted & set(map(key, table.texts(j)))), j in ids
    best = [j for j in ranks if ranks[j] == max(ranks.values())]
    if len({tuple(table.texts(j)) for j in best}) > 1:
        raise InputError(f"{sheet.name} has the samples' names in two columns; head the right one 'sample'")
    return table, best[0] if best else None
