"""Named columns of a grid, and the numbers in them."""

from collections.abc import Set
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import InputError
from sparseda.io.grid import COMMA, COMMA_OR_GROUP, PLAIN, POINT, POINT_OR_GROUP, Grid
from sparseda.io.names import find, listing

MISSING = frozenset({"", "NA", "<NA>", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"})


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
            raise InputError(
                f"{where}: {problem}{hint if self.names[j] and not self.is_numeric(j)[0] else ''}"
            )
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


def _block(cells: Array, rows: Array, columns: Array) -> Array:
    """`cells[rows][:, columns]` for increasing indices, as a view where they have no gaps."""
    for axis, index in enumerate((rows, np.atleast_1d(columns))):
        unbroken = len(index) and index[-1] - index[0] == len(index) - 1
        cells = cells[(slice(None),) * axis + (slice(index[0], index[-1] + 1) if unbroken else index,)]
    return cells
