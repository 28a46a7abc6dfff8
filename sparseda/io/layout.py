"""What a table's rows and columns are: samples or features, names, labels or measurements."""

import re
from collections.abc import Sequence, Set

import numpy as np

from sparseda.core.errors import InputError
from sparseda.io.dataset import Dataset, Request
from sparseda.io.grid import Grid, any_of, matching
from sparseda.io.header import BATCH, FEATURE, ID, LABELS, UNIT, find_table, is_batch, is_counter, is_gct
from sparseda.io.labels import usual
from sparseda.io.names import find, key
from sparseda.io.numbers import AMOUNT, MISSING, WHOLE, is_missing
from sparseda.io.sheets import Found, of_table
from sparseda.io.table import Table

# Rows that are never features: the classes, and the reads that HTSeq and STAR gave to no gene.
NOT_FEATURES = (
    "(?i:labels?|class)|__(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    "|N_(unmapped|multimapping|noFeature|ambiguous)"
)
_ANNOTATION = "(?i:description|chr|chrom|chromosome|start|end|strand|length|gene[ _.-]?length)"
_OVER_NAMES = f"{ID}|{UNIT}|{FEATURE}"


def from_grid(grid: Grid, want: Request, alone: bool) -> Found:
    """The data in a grid, in either layout. If it is `alone`, it must have the columns that are wanted."""
    whole, ignored = find_table(grid, want.words, want.known_features or want.known_samples)
    table = whole.without(j for name in want.drop for j in find(name, whole.names))
    namer = _name_column(table, want)
    rows, corner = (table.texts(namer[0]), table.names[namer[0]]) if namer else ([], "")
    columns = [name for j, name in enumerate(table.names) if j not in namer]
    samples: list[str] = []
    notes: dict[str, list[str]] = {}
    if (is_gct(grid) and not want.rows) or features_in_rows(grid.name, rows, columns, want, corner):
        by_gene, (table, samples, about) = table, _transposed(table, namer, want)
        notes = {by_gene.names[j]: by_gene.texts(j) for j in sorted(about) if by_gene.names[j]}
        namer, ignored = [], ignored + _titles(by_gene, about)
    elif re.fullmatch(FEATURE, corner) and not (want.id_column or _hits(rows, want.known_samples)):
        namer = [j for j in namer if j in table.textual]  # over numbers, "protein" is a measurement

    label = None if want.label or want.known_features or want.known_samples else usual(table.names)
    asked = [name for name in (label, *want.columns) if name and (alone or find(name, table.names))]
    used = set(map(table.position, [*asked, *(name for name in want.drop if not find(name, whole.names))]))
    settled = used.union(namer, (table.position(name) for name in want.keep if not find(name, samples)))
    batches = _batches(table, want)
    unused = (_not_features(table, want) | batches) - settled
    if not samples and table.headed and want.id_column != "none":
        named = bool(want.id_column or (namer and not is_counter(rows)))
        numberings = _numberings(table, settled | batches | table.called(NOT_FEATURES), want, named)
        unused.update(numberings, () if want.id_column else set(namer).difference(table.textual))
        namer = namer if named else numberings[:1] or namer
    samples = table.texts(namer[0]) if namer else samples
    features = table.without(used.union(unused, namer))
    kept = np.isin(table.columns, features.columns)
    data = Dataset(
        features.numbers(want.decimal),
        feature_names=np.array(features.names) if any(features.names) else None,
        sample_names=np.array(samples) if any(samples) else None,
        ignored=(*ignored, *_titles(table, unused - used)),
        annotations={header: np.array(cells, object)[kept] for header, cells in notes.items()},
    )
    return Found(data, of_table(table, kept), features.place)


def features_in_rows(
    name: str, rows: Sequence[str], columns: Sequence[str], want: Request, corner: str = ""
) -> bool:
    """Whether the names down the side are those of features, and those across the top of samples."""
    if want.rows:
        return want.rows == "features"
    if want.label and ((across := find(want.label, columns)) or find(want.label, rows)):
        return not across
    if want.known_features:
        hits = ((_hits(names, want.known_features), len(names)) for names in (rows, columns))
        yes, no = (found + found / max(length, 1) for found, length in hits)
    elif count := want.sample_count:  # a few columns more may describe the features
        yes, no = len(rows) not in (0, count) and count <= len(columns) < count + 10, False
    else:
        yes, no = (_hits(names, want.known_samples) / max(len(names), 1) for names in (columns, rows))
    if yes == no > 0 and not (corner and re.fullmatch(_OVER_NAMES, corner)):
        raise InputError(
            f"the row names and the column names of {name} match equally well; "
            "give --rows samples or --rows features"
        )
    if yes != no or matching(any_of(LABELS), columns).any():
        return yes > no
    return bool(re.fullmatch(FEATURE, corner) or matching(NOT_FEATURES, rows).any())


def _hits(names: Sequence[str], known: Set[str]) -> int:
    return len(known & set(map(key, names))) if known else 0


def _titles(table: Table, columns: Set[int]) -> list[str]:
    line = "row" if table.grid.transposed else "column"
    return [table.names[j] or f"{line} {table.columns[j] + 1}" for j in sorted(columns)]


def _batches(table: Table, want: Request) -> set[int]:
    found = (j for j in table.called(BATCH) if key(table.names[j]) not in want.known_features)
    return {j for j in found if is_batch(table.names[j], table.texts(j))}


def _name_column(table: Table, want: Request) -> list[int]:
    """The column that names the rows, if there is one."""
    if want.id_column:
        return [] if want.id_column == "none" else [table.position(want.id_column)]
    known, ranks = want.known_samples | want.known_features, {}
    taken = want.known_features | {
        *map(key, [*want.keep, *want.covariates, *([want.label] if want.label else LABELS)])
    }
    headed = table.called(_OVER_NAMES)
    for j in sorted({0, *table.textual[:20], *sorted(headed)[:20]} - _batches(table, want)):
        if (key(table.names[j]) in taken) if table.headed else (want.label == str(j + 1)):
            continue
        cells = table.texts(j)
        hits, distinct = _hits(cells, known), len(set(cells))
        if j in table.textual:
            likely = j in headed or (
                distinct == len(cells) and not matching(f"{AMOUNT}|{MISSING}", cells).all()
            )
        else:
            likely = j in headed - table.called(UNIT) and all(matching(WHOLE, cells))
        has_label = j == 0 and not likely and _hits(cells, want.words | {*LABELS[1:]})
        if likely or has_label or 2 * hits > min(len(cells), len(known)):
            ranks[j] = (-hits, is_counter(cells), j not in headed, -distinct)
    return sorted(ranks, key=ranks.__getitem__)[:1]


def _numberings(table: Table, settled: Set[int], want: Request, named: bool) -> list[int]:
    """The columns of whole numbers that count the samples and measure nothing. In doubt, it asks."""
    ids, units = table.called(ID), table.called(f"{UNIT}|[yY]")
    free = np.setdiff1d(np.arange(len(table.names)), [*settled, *ids]).tolist()
    whole = f"{WHOLE}|{MISSING}"
    found = [j for j in sorted(ids - settled - {*table.textual}) if j < 2 or table.matches(whole, j).all()]
    serial = []
    for j in sorted({*free[:1], *free[-1:], *units} - settled):
        name, cells = table.names[j], table.texts(j)
        if (gaps := is_missing(cells)).all() or not matching(whole, cells).all():
            continue
        values = [int(re.split("[.,]", cell)[0]) for cell in np.compress(~gaps, cells)]
        siblings = table.called(re.escape(name.rstrip("0123456789")) + r"\d+")  # x1 beside x2 is a feature
        distinct = len(set(values)) == len(values) and not (j in siblings and len(siblings) > 1)
        unbroken = distinct and max(values) - min(values) < len(cells)
        first = distinct and j == free[0] and len(free) > 1
        if unbroken and len(values) >= 10 and j not in units:
            serial.append(j)
        elif (unbroken and j in units) or (first and (want.known_features or matching(r"0\d+", cells).any())):
            found.append(j)
        elif not want.known_features and (j in units or (first and not named and _stands_out(table, values))):
            raise InputError(
                f"{table.grid.name}: column {name!r} may name or group the samples, or be a feature; give "
                f"--id {name!r} if it names them, --keep {name!r} if it is a feature, or --drop {name!r}"
            )
    found += serial if len(serial) == 1 < len(free) else []  # in a table of ranks, both ends are serial
    return [j for j in found if key(table.names[j]) not in want.known_features]


def _stands_out(table: Table, values: list[int]) -> bool:
    """Whether distinct whole numbers are unlike counts: sorted, close together, or beside fractions."""
    fractions = matching(r".*[.,]\d*[1-9].*", table.grid.texts(table.rows[0], table.columns)).sum()
    alone = 2 * fractions >= len(table.names) - 2 > 0
    return len(values) >= 4 and (alone or values == sorted(values) or max(values) < 2 * min(values))


def _not_features(table: Table, want: Request) -> set[int]:
    """The columns that a model does not know; without one, those that hold words and not one amount."""
    if _hits(table.names, want.known_features):
        return {j for j, name in enumerate(table.names) if key(name) not in want.known_features}
    unused = table.called(NOT_FEATURES)
    if textual := [j for j in table.textual if table.names[j]]:
        words = ~table.matches(AMOUNT, textual).any(axis=0) & ~table.matches(MISSING, textual).all(axis=0)
        unused.update(np.compress(words, textual).tolist())
    return unused


def _transposed(table: Table, namer: list[int], want: Request) -> tuple[Table, list[str], set[int]]:
    """The table with a row per sample; the samples' names; and the columns that only described features."""
    notes = table.called(f"{_OVER_NAMES}|{_ANNOTATION}")
    if table.textual:  # a sample may have a label or two, and missing values
        words = (~table.matches(f"{AMOUNT}|{MISSING}", table.textual)).sum(axis=0)
        most = min(2 + len(want.covariates), len(table.rows) - 1)
        notes.update(np.compress(words > most, table.textual).tolist())
    wanted = want.known_samples | set(map(key, want.keep))
    notes = {j for j in notes if key(table.names[j]) not in wanted}
    namer = namer or list({0} & notes - table.called(_ANNOTATION))
    samples = table.without({*namer, *notes})
    names = table.texts(namer[0]) if namer else [""] * len(table.rows)
    by_sample = Table(table.grid.transpose(), samples.columns, table.rows, names)
    return by_sample, samples.names, notes.difference(namer)
