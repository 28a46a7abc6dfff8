"""Finding the header and the body of a table among titles, notes and empty cells."""

import re
from collections.abc import Sequence, Set
from statistics import median_high

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import InputError
from sparseda.io.grid import ABSENT, BLANK, PLAIN, Grid
from sparseda.io.names import listing
from sparseda.io.table import Table

LABEL_HEADERS = frozenset({"y", "label", "labels", "class"})
# Headers over names and not over measurements, even when the names are numbers. ID1 and BID are genes.
SAMPLE_HEADER = re.compile(
    r"(?i:(sample|subject|patient|participant|specimen|individual|animal|mouse|donor|case|array|record|row"
    r"|obs|observation)s?[ _.-]*(ids?|names?|no\.?|nr\.?|num|number|code|#)?"
    r"|ids?|identifier|names?|index|barcode|accession|no\.|nr\.|#|.*[ _.-]id|id[ _.-]\D+"
    r"|unnamed: 0|\.\.\.1|)"  # what pandas and readr call an unnamed column, and no name at all
    r"|.*[a-z](ID|Id)"
)
FEATURE_HEADER = re.compile(
    r"(?i)(gene|probe|probeset|feature|protein|transcript|variable|ensembl|ensembl.gene|entrez|hugo)s?"
    r"[ _.-]*(id|name|symbol)?|symbol|id_ref"
)
_TOTAL = re.compile(r"(?i)(grand )?totals?:?|sum")
_DEEPEST = 200  # the filled rows in which a header is sought


def find_table(grid: Grid, words: Set[str] = frozenset(), known: Set[str] = frozenset()) -> Table:
    """The table under any titles and notes, without its empty rows and columns.

    A row is recognised as the header if it has one of `words`, or is mostly `known` names; both are
    case-folded. Failing that, it is the first of the fullest rows above the numbers.
    """
    filled = grid.kinds > BLANK
    counts = np.count_nonzero(filled, axis=1)
    rows = np.flatnonzero(counts)
    if not len(rows):
        raise InputError(f"{grid.name} is empty")
    width = median_high(counts[counts > 1].tolist() or [1])
    margin = filled[counts >= width].any(axis=0).argmax()
    if width > 1:
        rows = _without_notes(grid, rows, counts, width)

    best = (False, False, False, 0, -rows[0])
    for row in rows[:_DEEPEST]:
        numbers = np.count_nonzero(grid.kinds[row] >= PLAIN)
        count = min(width, counts[row] + (not filled[row, margin]))  # the corner may be empty
        if 2 * count < width:
            continue
        texts = [text.casefold() for text in grid.texts(row, np.flatnonzero(filled[row]))]
        # With genes in rows, the label's name is the first cell of a row under the header.
        under = best[3] >= width and filled[row, margin]
        headers = texts[1:] if width > 1 and (counts[row] >= width or under) else texts
        named = not words.isdisjoint(headers)
        if named or not (numbers and best[0]):  # only the caller's word puts numbers over a row of text
            named = named or not LABEL_HEADERS.isdisjoint(headers)
            named = named or 2 * sum(text in known for text in texts) > len(texts)
            best = max(best, (named or 2 * count > width, not _is_note(texts[0]), named, count, -row))
        is_data = count == width and numbers and (2 * numbers > width or best[-1] != -row)
        if is_data or all(best[:3]):
            break
    *_, named, _, top = best
    return _checked(_headed(grid, filled, rows[rows >= -top], named, words | LABEL_HEADERS))


def is_counter(texts: Sequence[str]) -> bool:
    """Whether these are the row or column numbers that R and pandas write when there are no names."""
    return texts[0] in ("0", "1") and all(text == str(k) for k, text in enumerate(texts, int(texts[0])))


def _without_notes(grid: Grid, rows: Array, counts: Array, width: int) -> Array:
    """The rows less comments, lone cells that a gap sets off below the table, and a last row of totals."""
    short = [row for row in rows[2 * counts[rows] <= width] if grid.kinds[row, 0] > BLANK]
    rows = np.setdiff1d(rows, [row for row in short if _is_note(grid.texts(row, 0)[0])])
    last = np.flatnonzero(counts > 1)[-1]
    if last + 1 < len(counts) and not counts[last + 1]:
        rows = rows[rows <= last]
    if not len(rows):
        raise InputError(f"{grid.name} has nothing but comments")
    if _TOTAL.fullmatch(grid.texts(rows[-1], (grid.kinds[rows[-1]] > BLANK).argmax())[0]):
        columns = np.flatnonzero(grid.kinds[rows[-1]] >= PLAIN)
        values = np.where(grid.kinds >= PLAIN, grid.numbers, 0)[np.ix_(rows[1:], columns)]
        if values.size and np.allclose(values[:-1].sum(axis=0), values[-1], rtol=1e-3):
            return rows[:-1]
    return rows


def _is_note(text: str) -> bool:
    return text.startswith(("#", "!")) and text != "#"


def _headed(grid: Grid, filled: Array, rows: Array, named: bool, words: Set[str]) -> Table:
    """The table whose first row is its header, unless that row is data."""
    columns = np.flatnonzero(filled[rows].any(axis=0))
    names = grid.texts(rows[0], columns)
    names[0] = names[0].removeprefix("# ")  # as numpy.savetxt writes a header
    corner = SAMPLE_HEADER.fullmatch(names[0]) or FEATURE_HEADER.fullmatch(names[0])
    numbered = len(names) > 2 and len(rows) > 1 and is_counter(names)
    # Text over text and numbers over numbers, with no name that we know, is a first row of data.
    top, below = (grid.kinds[row, columns] for row in (rows[0], rows[:2][-1]))
    alike = top.min() > BLANK and top.max() >= PLAIN and not ((top < PLAIN) & (below >= PLAIN)).any()
    if alike and not (named or corner or numbered or names[0].casefold() in words):
        return Table(grid, rows, columns, [""] * len(columns), headed=False)
    if len(rows) == 1:
        raise InputError(f"{grid.name} has a header, {listing(names)}, and no rows under it")

    table = Table(grid, rows[1:], columns, names)
    one_short = not (corner or names[-1]) and filled[table.rows, columns[-1]].mean() > 0.5
    if one_short and grid.kinds[table.rows, columns[0]].max() <= PLAIN and are_distinct(table.texts(0)):
        return Table(grid, table.rows, columns, ["", *names[:-1]])  # R's write.table heads no row names
    return table


def are_distinct(texts: Sequence[str]) -> bool:
    """Whether no text repeats."""
    return len(set(texts)) == len(texts)


def _checked(table: Table) -> Table:
    """A row that is too long or too short has cells under the wrong headers."""
    if table.headed and "" in table.names[1:]:
        j = table.names.index("", 1)
        i = int((table.grid.kinds[table.rows, table.columns[j]] > BLANK).argmax())
        raise InputError(
            f"{table.place(i, j)}: this cell has no header over it; name its column, or look in its row "
            "for a stray separator"
        )
    for i in np.flatnonzero(table.grid.kinds[table.rows, table.columns[-1]] == ABSENT)[:1]:
        raise InputError(f"{table.place(i, -1)}: the row ends before this column, so it lacks a cell")
    return table
