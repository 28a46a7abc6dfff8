"""What a table's rows and columns are: samples or features, names, labels or measurements."""

import re
from collections.abc import Sequence, Set

import numpy as np

from sparseda.core.errors import InputError
from sparseda.io.dataset import Dataset, Request
from sparseda.io.grid import PLAIN, TEXT, Grid, number
from sparseda.io.header import (
    FEATURE_HEADER,
    LABEL_HEADERS,
    SAMPLE_HEADER,
    are_distinct,
    find_table,
    is_counter,
)
from sparseda.io.labels import label_column, read_labels
from sparseda.io.names import find
from sparseda.io.table import MISSING, Table

# A measurement in a spelling that is not read, such as 12%, <0.1, 5 mg or TRUE: neither a name nor a remark.
_AMOUNT = re.compile(r"(?i)[-+<>$€£( ]*[\d.,][\d., ]*([-)%€]| [^\d ]{1,6})?|true|false")
_LOCUS = re.compile(
    r"(?i)chr|chrom|chromosome|start|end|strand|length|gene[ _.-]?length"
)  # as featureCounts writes


def from_grid(grid: Grid, want: Request) -> Dataset:
    """The data set in a grid, in either layout."""
    whole = find_table(grid, want.words, want.known_features or want.known_samples)
    table = whole.without({j for name in want.drop for j in find(name, whole.names)})
    if not table.names:
        raise InputError(f"{grid.name} has no column left")
    namers = _name_columns(table, want)
    rows, corner = (table.texts(namers[0]), table.names[namers[0]]) if namers else ([], "")
    columns = [name for j, name in enumerate(table.names) if j not in namers]
    if table.headed and features_in_rows(grid.name, rows, columns, want, corner):
        table, samples = _transposed(table, namers, want)
        namers = []
    else:
        if want.id_column is None and table.headed:
            namers = [j for j in namers if not (_names_features(table.names[j]) and table.is_numeric(j)[0])]
        if want.id_column != "none" and table.headed:
            named = bool(want.id_column) or not all(is_counter(table.texts(j)) for j in namers)
            numeric = _numeric_names(table, namers, want, named)
            namers = namers + numeric if named else numeric + namers
        samples = table.texts(namers[0]) if namers else []

    label = label_column(table, want.label, guess=not (want.known_features or want.known_samples))
    groups = table.position(want.groups) if want.groups else None
    used = {label, groups, *(table.position(name) for name in want.drop if not find(name, whole.names))}
    evident = {j for j in namers[:1] if not table.is_numeric(j)[0] or SAMPLE_HEADER.fullmatch(table.names[j])}
    ignored = {*namers, *_not_features(table, want)} - used - evident
    features = table.without({j for j in (*used, *namers, *ignored) if j is not None})
    if not features.names:
        raise InputError(f"{grid.name} has no column of features")
    return Dataset(
        features.numbers(want.decimal),
        read_labels(table, label) if want.label or want.features is None else None,
        np.array(features.names) if table.headed and any(features.names) else None,
        np.array(samples) if samples else None,
        groups=read_labels(table, groups),
        ignored=tuple(table.names[j] for j in sorted(ignored) if table.names[j]),
    )


def features_in_rows(
    name: str, rows: Sequence[str], columns: Sequence[str], want: Request, corner: str = ""
) -> bool:
    """Whether the names down the side are those of features, and those across the top of samples."""
    if want.rows:
        return want.rows == "features"
    if want.label and (find(want.label, columns) or find(want.label, rows)):
        return not find(want.label, columns)
    if not (
        want.known_features or want.known_samples or LABEL_HEADERS.isdisjoint(map(str.casefold, columns))
    ):
        return False
    if want.known_features:
        hits = ((_hits(names, want.known_features), len(names)) for names in (rows, columns))
        yes, no = (count + count / max(length, 1) for count, length in hits)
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
    found = [j for j in found if j < 2 or not _has_fractions(table, j)]  # a measurement called Index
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
        distinct = are_distinct(cells) and not all(map(_AMOUNT.fullmatch, cells))
        named_elsewhere = known and 2 * _hits(cells, known) > min(len(cells), len(known))
        has_label = want.label and j == 0 and find(want.label, cells)
        if named_elsewhere or has_label or (distinct and j in text_columns and set(texts) <= numbering):
            texts[j] = cells
    return sorted(texts, key=lambda j: (-_hits(texts[j], known), j in numbering, -len(set(texts[j])), j))


def _numeric_names(table: Table, namers: list[int], want: Request, named: bool) -> list[int]:
    """The first or last column, if it numbers the samples under an unknown header.

    If they are `named` already, only serial numbers and leading zeros count as evidence.
    """
    taken = want.words | LABEL_HEADERS
    free = [j for j, name in enumerate(table.names) if j not in namers and name.casefold() not in taken]
    if len(free) < 2 or (named and want.known_features):
        return []
    first, name = free[0], table.names[free[0]]
    values, last = (_distinct_wholes(table, j) for j in (first, free[-1]))
    if want.known_features:
        return [first] if values and name.casefold() not in want.known_features else []
    stems = [other.rstrip("0123456789") for other in table.names] if values or last else []
    values, last = (  # x1 beside x2 is a feature
        [] if found and stems[j] != table.names[j] and stems.count(stems[j]) > 1 else found
        for j, found in ((first, values), (free[-1], last))
    )
    serial = [len(found) >= 10 and max(found) - min(found) + 1 == len(found) for found in (values, last)]
    if any(serial):
        return [] if all(serial) else [first if serial[0] else free[-1]]  # both are, in a table of ranks
    if len(values) < 4:
        return []
    if any(re.match(r"0[0-9]", cell) for cell in table.texts(first)):
        return [first]
    if named:
        return []
    fractions = np.count_nonzero(table.grid.numbers[table.rows[0], table.columns[free]] % 1)
    if values == sorted(values) or max(values) < 2 * min(values) or 2 * fractions >= len(free):
        raise InputError(
            f"{table.grid.name}: column {name!r} holds a different whole number for each sample, so it may "
            f"hold their names; give --id {name!r} if it does, or --id none if it is a feature"
        )
    return []


def _has_fractions(table: Table, j: int) -> bool:
    return bool(table.is_numeric(j)[0]) and not all(number(cell)[0].is_integer() for cell in table.texts(j))


def _distinct_wholes(table: Table, j: int) -> list[float]:
    cells = [number(cell) for cell in table.texts(j)]
    values = [value for value, kind in cells if kind >= PLAIN and value >= 0 and value.is_integer()]
    return values if len(set(values)) == len(cells) else []


def _not_features(table: Table, want: Request) -> list[int]:
    """The columns that a model does not know, or else those that hold words and not one number."""
    unknown = [j for j, name in enumerate(table.names) if name.casefold() not in want.known_features]
    if len(unknown) < len(table.names):
        return unknown

    def is_words(cells: list[str]) -> bool:
        given = [cell for cell in cells if cell not in MISSING]
        return bool(given) and all(number(cell)[1] == TEXT and not _AMOUNT.fullmatch(cell) for cell in given)

    texts = np.flatnonzero(~table.is_numeric()).tolist()
    return [j for j in texts if table.names[j] and is_words(table.texts(j))]


def _transposed(table: Table, namers: list[int], want: Request) -> tuple[Table, list[str]]:
    """The table with a row per sample, less the columns that describe features; and the samples' names."""
    if not namers and not table.is_numeric(0)[0]:
        namers = [0]
    notes = [j for j in np.flatnonzero(~table.is_numeric()).tolist() if _describes(table.texts(j))]
    notes += [j for j, name in enumerate(table.names) if _names_features(name) or _LOCUS.fullmatch(name)]
    others = {j for j in (*namers, *notes) if table.names[j].casefold() not in want.known_samples}
    samples = table.without({*namers[:1], *others})
    if not samples.names:
        raise InputError(f"{table.grid.name} has no column of numbers")
    names = table.texts(namers[0]) if namers else [""] * len(table.rows)
    return Table(table.grid.transpose(), samples.columns, table.rows, names), samples.names


def _describes(cells: list[str]) -> bool:
    """Whether a column has words in it, and is not a sample with a label and many missing values."""
    words = sum(cell not in MISSING and number(cell)[1] == TEXT for cell in cells[:1000])
    return words > min(2, len(cells) - 1)
