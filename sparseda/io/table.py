"""The table in a grid: its header, its body, and the numbers in that."""

import re
from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import InputError
from sparseda.io.grid import ABSENT, BLANK, COMMA, COMMA_OR_GROUP, PLAIN, POINT, POINT_OR_GROUP, Grid
from sparseda.io.names import find, listing

MISSING = frozenset({"", "NA", "<NA>", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"})
LABEL_HEADERS = frozenset({"y", "label", "labels", "class"})
# Headers over names and not over measurements, even when the names are numbers. ID1 and BID are genes.
SAMPLE_HEADER = re.compile(
    r"(?i:(sample|subject|patient|participant|specimen|individual|animal|mouse|donor|case|array|record|row"
    r"|obs|observation)s?[ _.-]*(id|ids|names?|no\.?|nr\.?|num|number|code|#)?"
    r"|id|ids|identifier|names?|index|barcode|accession|no\.|nr\.|#|unnamed: 0|\.\.\.1|.*[ _.-]id|id[ _.-]\D+|)"
    r"|.*[a-z](ID|Id)"
)
FEATURE_HEADER = re.compile(
    r"(?i)(gene|probe|probeset|feature|protein|transcript|variable|ensembl|ensembl.gene|entrez|hugo)s?"
    r"[ _.-]*(id|name|symbol)?|symbol|id_ref"
)


@dataclass(frozen=True)
class Table:
    """Some rows and columns of a grid. `names` are all blank if it is not `headed`."""

    grid: Grid
    rows: Array
    columns: Array
    names: list[str]
    headed: bool = True
    _texts: dict[int, list[str]] = field(default_factory=dict, init=False)

    def texts(self, j: int) -> list[str]:
        """One column as text."""
        if j not in self._texts:
            self._texts[j] = self.grid.texts(self.rows, self.columns[j])
        return self._texts[j]

    def is_numeric(self, j: Any = slice(None)) -> Array:
        """Whether at least half the cells of a column, or of each column, are numbers."""
        return 2 * (_block(self.grid.kinds, self.rows, self.columns[j]) >= PLAIN).sum(axis=0) >= len(
            self.rows
        )

    def position(self, name: str) -> int:
        """The column with this name, or with this number if there is no header."""
        found = find(name, self.names)
        if not self.headed and name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        if len(found) > 1:
            raise InputError(f"{self.grid.name} has {len(found)} columns called {name!r}")
        if not found:
            hint = f"it has {listing(self.names)}" if self.headed else "it has no header, so count from 1"
            raise InputError(f"{self.grid.name} has no column {name!r}; {hint}")
        return found[0]

    def without(self, dropped: Set[int]) -> "Table":
        """The table less some columns."""
        kept = [j for j in range(len(self.names)) if j not in dropped]
        return Table(self.grid, self.rows, self.columns[kept], [self.names[j] for j in kept], self.headed)

    def place(self, i: int, j: int) -> str:
        """Where a cell is in the file, counting from 1 as a spreadsheet does."""
        name = f" ({self.names[j]!r})" if self.names[j] else ""
        down, across = f"{self.rows[i] + 1}", f"{self.columns[j] + 1}{name}"
        row, column = (across, down) if self.grid.transposed else (down, across)
        return f"{self.grid.name}, row {row}, column {column}"

    def numbers(self, decimal: str | None = None) -> Array:
        """Every cell as a number, in a new C-ordered matrix."""
        kinds = _block(self.grid.kinds, self.rows, self.columns)
        if kinds.min() < PLAIN:
            where, text, j = self._first(kinds < PLAIN)
            problem = "a value is missing" if text in MISSING else f"{text[:60]!r} is not a finite number"
            hint = f". If that is not a feature, give --drop {self.names[j]!r}"
            raise InputError(f"{where}: {problem}{'' if self.is_numeric([j])[0] else hint}")
        values = np.array(_block(self.grid.numbers, self.rows, self.columns), order="C")
        grouped = kinds == (COMMA_OR_GROUP if self._decimal(kinds, decimal) == "." else POINT_OR_GROUP)
        if grouped.any():
            values[grouped] = np.rint(1000 * values[grouped])
        return values

    def _decimal(self, kinds: Array, given: str | None) -> str:
        """The table's one decimal mark."""
        shown = {mark: at for mark, kind in ((".", POINT), (",", COMMA)) if (at := kinds == kind).any()}
        if given or shown:
            mark = given or max(shown, key=lambda mark: np.count_nonzero(shown[mark]))
            for other in shown.keys() - {mark}:
                where, text, _ = self._first(shown[other])
                raise InputError(f"{where}: {text!r} does not fit the table's decimal mark, {mark!r}")
            return mark
        points, commas = kinds == POINT_OR_GROUP, kinds == COMMA_OR_GROUP
        if commas.any():
            if self.grid.separator == ";" and not points.any():
                return ","
        elif not points.any() or self.grid.separator == "," or not (kinds == PLAIN).any():
            return "."
        where, text, _ = self._first(commas if commas.any() else points)
        raise InputError(
            f"{where}: the mark in {text!r} may be decimal or may group thousands, and no other cell says "
            "which; give --decimal . or --decimal ,"
        )

    def _first(self, cells: Array) -> tuple[str, str, int]:
        i, j = divmod(int(cells.argmax()), cells.shape[1])
        return self.place(i, j), self.grid.texts(self.rows[i], self.columns[j])[0], j


def find_table(grid: Grid, words: Set[str] = frozenset(), known: Set[str] = frozenset()) -> Table:
    """The table under any titles and notes, without its empty rows and columns.

    A row is recognised as the header if it has one of `words`, or is mostly `known` names; both are
    case-folded. Failing that, it is the first of the fullest rows above the numbers.
    """
    filled = grid.kinds > BLANK
    counts = np.count_nonzero(filled, axis=1)
    if not counts.any():
        raise InputError(f"{grid.name} is empty")
    rows = np.flatnonzero(counts)
    typical = int(
        np.sort(counts[counts >= min(2, counts.max())])[(counts >= min(2, counts.max())).sum() // 2]
    )
    margin = int(filled[counts >= typical].any(axis=0).argmax())
    if typical > 1:
        rows = _without_notes(grid, rows, counts, typical)

    best: tuple[Any, ...] = ()
    for row in rows[:200]:
        numeric = 2 * np.count_nonzero(grid.kinds[row] >= PLAIN) > counts[row]
        count = min(typical, counts[row] + (not filled[row, margin]))
        if numeric and best and best[0]:
            break
        if 2 * count >= typical:
            texts = [text.casefold() for text in grid.texts(row, np.flatnonzero(filled[row]))]
            named = not (words | LABEL_HEADERS).isdisjoint(texts[int(counts[row] >= typical > 1) :])
            named = named or 2 * sum(text in known for text in texts) > len(texts)
            rank = (named or 2 * count > typical, not _is_note(texts[0]), named, count, -row)
            best = max(best, rank)
            if numeric and rank[0]:
                break
    top = -best[-1] if best else rows[0]
    return _headed(grid, filled, rows[rows >= top], bool(best and best[2]), words)


def is_counter(texts: Sequence[str]) -> bool:
    """Whether these are the row or column numbers that R and pandas write when there are no names."""
    return texts[0] in ("0", "1") and all(text == str(k) for k, text in enumerate(texts, int(texts[0])))


def _without_notes(grid: Grid, rows: Array, counts: Array, typical: int) -> Array:
    """Comments anywhere, and lone cells that a gap sets off below the table."""
    short = [row for row in rows[2 * counts[rows] <= typical] if grid.kinds[row, 0] > BLANK]
    rows = np.setdiff1d(rows, [row for row in short if _is_note(grid.texts(row, 0)[0])])
    last = np.flatnonzero(counts > 1)[-1]
    return rows[rows <= last] if last + 1 < len(counts) and not counts[last + 1] else rows


def _is_note(text: str) -> bool:
    return text.startswith(("#", "!")) and text != "#"


def _headed(grid: Grid, filled: Array, rows: Array, named: bool, words: Set[str]) -> Table:
    columns = np.flatnonzero(filled[rows].any(axis=0))
    names = grid.texts(rows[0], columns)
    names[0] = names[0].removeprefix("# ")  # as numpy.savetxt writes a header
    corner = bool(SAMPLE_HEADER.fullmatch(names[0]) or FEATURE_HEADER.fullmatch(names[0]))
    # Text over text and numbers over numbers, with no name that we know, is a first row of data.
    top, below = grid.kinds[rows[[0, min(1, len(rows) - 1)]]][:, columns]
    alike = top.min() > BLANK and not ((top < PLAIN) & (below >= PLAIN)).any() and top.max() >= PLAIN
    if alike and not (named or corner or names[0].casefold() in words | LABEL_HEADERS):
        if len(names) < 3 or len(rows) < 2 or not is_counter(names):
            return Table(grid, rows, columns, [""] * len(columns), headed=False)
    if len(rows) == 1:
        raise InputError(f"{grid.name} has a header, {listing(names)}, and no rows under it")

    table = Table(grid, rows[1:], columns, names)
    if (
        names[0]
        and not names[-1]
        and not corner
        and 2 * filled[table.rows, columns[-1]].sum() > len(rows) - 1
    ):
        first = table.texts(0)
        if len(set(first)) == len(first) and grid.kinds[table.rows, columns[0]].max() <= PLAIN:
            table = Table(grid, table.rows, columns, ["", *names[:-1]])  # write.table heads no row names
    for j in [j for j, name in enumerate(table.names) if j and not name][:1]:
        raise InputError(
            f"{table.place(int(filled[table.rows, columns[j]].argmax()), j)}: this cell has no header over it; "
            f"name its column in row {rows[0] + 1}, or look in its own row for a stray separator"
        )
    for i in np.flatnonzero(grid.kinds[table.rows, columns[-1]] == ABSENT)[:1]:
        raise InputError(
            f"{table.place(i, -1)}: the row ends before this column, so a cell is missing from it"
        )
    return table


def _block(cells: Array, rows: Array, columns: Array) -> Array:
    """`cells[rows][:, columns]` for increasing indices, as a view where they have no gaps."""
    for axis, index in enumerate((rows, np.atleast_1d(columns))):
        unbroken = len(index) and index[-1] - index[0] == len(index) - 1
        cells = cells[(slice(None),) * axis + (slice(index[0], index[-1] + 1) if unbroken else index,)]
    return cells
