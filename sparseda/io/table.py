"""Named columns of a grid, and the numbers in them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import InputError
from sparseda.io.grid import Grid, matching
from sparseda.io.names import find, listing
from sparseda.io.numbers import NUMBER, decimal_mark, floats, is_missing


@dataclass(frozen=True)
class Table:
    """Some rows and columns of a grid. `names` are all blank if it is not `headed`."""

    grid: Grid
    rows: Array
    columns: Array
    names: list[str]
    headed: bool = True

    def texts(self, j: int) -> list[str]:
        """One column as text."""
        return self.grid.texts(self.rows, self.columns[j])

    def matches(self, pattern: str, j: Any) -> Array:
        """Which cells of some columns match a pattern."""
        return self.grid.each(partial(matching, pattern), self.rows, self.columns[j])

    def called(self, pattern: str) -> set[int]:
        """The columns whose headers match a pattern."""
        return set(np.flatnonzero(matching(pattern, self.names)).tolist()) if self.headed else set()

    @cached_property
    def textual(self) -> list[int]:
        """The columns with more words than numbers, or no number. Five rows tell, unless they have gaps."""
        spread = np.unique(self.rows[np.linspace(0, len(self.rows) - 1, 5).astype(int)])
        unseen, textual = np.arange(len(self.columns)), np.ones(len(self.columns), bool)
        for rows in (spread, self.rows):
            if len(unseen):
                kinds = self.grid.each(_kinds, rows, self.columns[unseen], np.int8)
                textual[unseen] = (kinds.sum(axis=0) < 0) | ~kinds.any(axis=0)
                unseen = unseen[textual[unseen] & ~kinds.all(axis=0)]
        return np.flatnonzero(textual).tolist()

    def position(self, name: str) -> int:
        """The column with this name, or with this number if there is no header."""
        if not self.headed and name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        if len(found := find(name, self.names)) != 1:
            hint = f"it has {listing(self.names)}" if self.headed else "it has no header, so count from 1"
            problem = f"{len(found)} columns called {name!r}" if found else f"no column {name!r}; {hint}"
            raise InputError(f"{self.grid.name} has {problem}")
        return found[0]

    def without(self, dropped: Iterable[int]) -> "Table":
        """The table less some columns."""
        names = np.delete(np.array(self.names, object), at := list(dropped)).tolist()
        if not names:
            raise InputError(f"{self.grid.name} has no column of numbers; it has {listing(self.names)}")
        return replace(self, columns=np.delete(self.columns, at), names=names)

    def place(self, i: int, j: int) -> str:
        """Where a cell is in the file, counting from 1 as a spreadsheet does."""
        name = f" ({self.names[j]!r})" if self.names[j] else ""
        down, across = f"{self.rows[i] + 1}", f"{self.columns[j] + 1}{name}"
        row, column = (across, down) if self.grid.transposed else (down, across)
        return f"{self.grid.name}, row {row}, column {column}"

    def numbers(self, decimal: str | None = None, allowed: Callable[[Any], Array] = is_missing) -> Array:
        """Every cell as a number. Only cells that are `allowed` may be NaN or infinite."""
        mark = decimal or decimal_mark(self.grid.cells(self.rows, self.columns), self.grid.separator)
        if mark is None:
            where, text, _ = self._first(self.matches(r".*\d[.,]\d.*", slice(None)))
            raise InputError(
                f"{where}: the mark in {text!r} may be decimal or may group thousands, and no other cell "
                "says which; give --decimal . or --decimal ,"
            )
        values = self.grid.each(partial(floats, mark), self.rows, self.columns, float)
        if (good := np.isfinite(values)).all():
            return values
        if (good := good | self.grid.each(allowed, self.rows, self.columns)).all():
            return values
        where, text, j = self._first(~good)
        if matching(NUMBER, [text])[0] and np.isnan(values[~good][0]):
            problem = f"{text!r} does not fit the table's decimal mark, {mark!r}"
        else:
            problem = f"{text[:60]!r} is not a finite number"
        hint = f". If that is not a feature, give --drop {self.names[j]!r}"
        raise InputError(f"{where}: {problem}{hint if self.names[j] and good[:, j].mean() < 0.5 else ''}")

    def _first(self, cells: Array) -> tuple[str, str, int]:
        i, j = divmod(int(cells.argmax()), cells.shape[1])
        return self.place(i, j), self.texts(j)[i], j


def _kinds(cells: Any) -> Array:
    """1 for a number, 0 for a missing value and −1 for a word."""
    return 2 * matching(NUMBER, cells) + is_missing(cells) - 1
