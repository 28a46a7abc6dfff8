"""What a table's rows and columns are: samples or features, names, labels or measurements."""

import re
from collections.abc import Sequence, Set

import numpy as np

from sparseda.core.errors import InputError
from sparseda.io.dataset import Dataset, Request
from sparseda.io.grid import TEXT, Grid, number
from sparseda.io.labels import label_column, read_labels
from sparseda.io.names import find
from sparseda.io.table import FEATURE_HEADER, MISSING, SAMPLE_HEADER, Table, find_table, is_counter

_AMOUNT = re.compile(r"[-+$€£ ]*[0-9][0-9., ]*[%€]?")


def from_grid(grid: Grid, want: Request) -> Dataset:
    """The data set in a grid, in either layout."""
    known = want.known_features or want.known_samples
    table = find_table(grid, want.words, known)
    dropped = {j for name in want.drop for j in find(name, table.names)}
    later = [name for name in want.drop if not find(name, table.names)]
    table = table.without(dropped)
    if not table.names:
        raise InputError(f"{grid.name} has no column left")
    namers = _name_columns(table, want)
    rows = table.texts(namers[0]) if namers else []
    columns = [name for j, name in enumerate(table.names) if j not in namers]
    corner = table.names[namers[0]] if namers else ""
    if table.headed and features_in_rows(grid.name, rows, columns, want, corner):
        table, samples = _transposed(table, namers, want)
        namers = []
    else:
        if not namers and want.id_column is None and table.headed:
            namers = _numeric_names(table, want)
        samples = table.texts(namers[0]) if namers else []

    label = label_column(table, want.label, guess=not (want.known_features or want.known_samples))
    groups = table.position(want.groups) if want.groups else None
    others = {*namers, label, groups, *(table.position(name) for name in later)}
    if any(name.casefold() in want.known_features for name in table.names):
        others |= {j for j, name in enumerate(table.names) if name.casefold() not in want.known_features}
    elif want.known_features and table.headed:  # the caller says which features are missing
        others |= set(np.flatnonzero(~table.is_numeric()).tolist())
    features = table.without({j for j in others if j is not None})
    if not features.names:
        raise InputError(f"{grid.name} has no column of features")
    return Dataset(
        features.numbers(want.decimal),
        read_labels(table, label) if want.label or want.features is None else None,
        np.array(features.names) if table.headed else None,
        np.array(samples) if samples else None,
        groups=read_labels(table, groups),
    )


def features_in_rows(
    name: str, rows: Sequence[str], columns: Sequence[str], want: Request, corner: str = ""
) -> bool:
    """Whether the names down the side are those of features, and those across the top of samples."""
    if want.rows:
        return want.rows == "features"
    if want.label and (find(want.label, columns) or find(want.label, rows)):
        return not find(want.label, columns)
    if want.known_features:
        yes, no = (float(_hits(names, want.known_features)) for names in (rows, columns))
    else:
        yes, no = (_hits(names, want.known_samples) / max(len(names), 1) for names in (columns, rows))
    if yes == no > 0 and not (corner and SAMPLE_HEADER.fullmatch(corner)) and not _names_features(corner):
        raise InputError(
            f"the row names and the column names of {name} match equally well; "
            "give --rows samples or --rows features"
        )
    return yes > no if yes != no else _names_features(corner)


def _names_features(header: str) -> bool:
    return bool(FEATURE_HEADER.fullmatch(header))


def _hits(names: Sequence[str], known: Set[str]) -> int:
    return len(known & set(map(str.casefold, names))) if known else 0


def _name_columns(table: Table, want: Request) -> list[int]:
    """The columns that name the rows, the one to use first."""
    if want.id_column == "none":
        return []
    label = label_column(table, want.label if want.label and not table.headed else None, guess=not want.label)
    free = {j for j, name in enumerate(table.names) if name.casefold() not in want.known_features}
    if want.label:
        free -= set(find(want.label, table.names))
    free -= {label}
    found = [j for j in sorted(free) if table.headed and SAMPLE_HEADER.fullmatch(table.names[j])]
    found += [j for j in (0, 1) if j in free and _names_features(table.names[j]) and j not in found]
    if want.id_column:
        chosen = table.position(want.id_column)
        return [chosen, *(j for j in found if j != chosen)]

    known = want.known_samples | want.known_features
    texts = {j: table.texts(j) for j in found}
    numbering = {j for j in found if is_counter(texts[j])}
    text_columns = [j for j in np.flatnonzero(~table.is_numeric()).tolist() if j in free]
    for j in [j for j in [*text_columns[:20], *{0} & free] if j not in found]:
        cells = table.texts(j)
        distinct = len(set(cells)) == len(cells) and not all(map(_AMOUNT.fullmatch, cells))
        named_elsewhere = known and 2 * _hits(cells, known) > min(len(cells), len(known))
        has_label = want.label and j == 0 and find(want.label, cells)
        if named_elsewhere or has_label or (distinct and j in text_columns and set(texts) <= numbering):
            texts[j] = cells
    return sorted(texts, key=lambda j: (-_hits(texts[j], known), j in numbering, -len(set(texts[j])), j))


def _numeric_names(table: Table, want: Request) -> list[int]:
    """A first column of distinct whole numbers, under a header that we do not know, may hold names."""
    first = [j for j, name in enumerate(table.names[:3]) if name.casefold() not in want.words][:1]
    if not first or first[0] == label_column(table, None, guess=True):
        return []
    name, cells = table.names[first[0]], table.texts(first[0])
    if not all(map(str.isdecimal, cells)) or len(set(cells)) < len(cells):
        return []
    if want.known_features:
        return [] if name.casefold() in want.known_features else first
    stem = name.rstrip("0123456789")
    if len(cells) < 4 or (
        stem != name and sum(other.rstrip("0123456789") == stem for other in table.names) > 1
    ):
        return []  # x1 beside x2
    values = [int(cell) for cell in cells]
    if any(re.match(r"0.", cell) for cell in cells) or max(values) - min(values) + 1 == len(values) >= 10:
        return first
    rest = table.grid.numbers[table.rows[0], table.columns]
    if (
        values == sorted(values)
        or max(values) < 2 * min(values)
        or 2 * np.count_nonzero(rest % 1) >= len(rest) - 2
    ):
        raise InputError(
            f"{table.grid.name}: column {name!r} holds a different whole number for each sample, so it may "
            f"hold their names; give --id {name!r} if it does, or --id none if it is a feature"
        )
    return []


def _transposed(table: Table, namers: list[int], want: Request) -> tuple[Table, list[str]]:
    """The table with a row per sample, less the columns that describe the features, and the samples' names."""
    key = namers[0] if namers else 0
    notes = [j for j in np.flatnonzero(~table.is_numeric()).tolist() if _describes(table.texts(j))]
    others = {j for j in (*namers, *notes) if table.names[j].casefold() not in want.known_samples}
    samples = table.without({key, *others})
    if not samples.names:
        raise InputError(f"{table.grid.name} has no column of numbers")
    return Table(table.grid.transpose(), samples.columns, table.rows, table.texts(key)), samples.names


def _describes(cells: list[str]) -> bool:
    """Whether a column has words in it, and is not a sample with a label and many missing values."""
    words = sum(cell not in MISSING and number(cell)[1] == TEXT for cell in cells[:1000])
    return words > min(2, len(cells) - 1)
