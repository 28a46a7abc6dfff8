"""A rectangle of cells, as a text file, a sheet or an R data frame holds it."""

import datetime
import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import InputError

MAX_CELLS = 300_000_000

# What a cell holds. ABSENT is past the end of a short row, and UNREAD is a cell that the scanner leaves
# to `number`. From PLAIN up they are numbers, by the decimal mark that their spelling implies. The last
# two are spelt 1.234 and 1,234, where the mark may as well be grouping thousands.
ABSENT, BLANK, TEXT, UNREAD, PLAIN, POINT, COMMA, POINT_OR_GROUP, COMMA_OR_GROUP = range(9)

_NUMBER = re.compile(r"[+-]?(?:[0-9]+([.,])?[0-9]*|([.,])[0-9]+)(?:[eE][+-]?[0-9]+)?")
_EITHER = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,'’\s])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?")


@dataclass(frozen=True)
class Grid:
    """`kinds` says what each cell is, and `numbers` holds the value of each that is a number.

    `cells(rows, columns)` is the text at some places. `separator` is empty unless the source is text.
    """

    name: str
    numbers: Array
    kinds: Array
    cells: Callable[[Array, Array], list[str]]
    separator: str = ""
    transposed: bool = False

    def texts(self, rows: Any, columns: Any) -> list[str]:
        """Part of a row or of a column, as `tidy` text."""
        rows, columns = np.broadcast_arrays(np.atleast_1d(rows), columns)
        return [tidy(text) for text in self.cells(*((columns, rows) if self.transposed else (rows, columns)))]

    def transpose(self) -> "Grid":
        """The same cells with rows for columns."""
        return Grid(self.name, self.numbers.T, self.kinds.T, self.cells, self.separator, not self.transposed)


def from_rows(name: str, rows: Sequence[Sequence[Any]], separator: str = "") -> Grid:
    """The grid of Python values, in rows of any lengths."""
    shape = len(rows), max(map(len, rows), default=0)
    check_shape(name, shape, sum(map(len, rows)))
    numbers, kinds = np.zeros(shape), np.zeros(shape, np.uint8)
    for i, row in enumerate(rows):
        if row:
            numbers[i, : len(row)], kinds[i, : len(row)] = zip(*map(_value, row), strict=True)

    def cells(i: Array, j: Array) -> list[str]:
        return [as_text(rows[a][b]) if b < len(rows[a]) else "" for a, b in zip(i, j, strict=True)]

    return Grid(name, numbers, kinds, cells, separator)


def check_shape(name: str, shape: tuple[int, ...], content: int = MAX_CELLS) -> None:
    """Refuse a rectangle that is too large, or that is almost all padding around `content` cells."""
    cells, size = math.prod(shape), " × ".join(f"{length:,}" for length in shape)
    if cells > MAX_CELLS:
        raise InputError(f"{name} spans {size} cells, and the limit is {MAX_CELLS:,}")
    if cells > max(20 * content, 10**7):
        raise InputError(f"{name} is not a table: it spans {size} cells, but most rows are far shorter")


def number(text: str) -> tuple[float, int]:
    """The value and the kind of a cell's text."""
    text = text.strip().replace("−", "-")
    if found := _NUMBER.fullmatch(text):
        value, mark = float(text.replace(",", ".")), found[1] or found[2]
        if not mark or math.isinf(value):
            return value, TEXT if math.isinf(value) else PLAIN
        if _EITHER.fullmatch(text):
            return value, POINT_OR_GROUP if mark == "." else COMMA_OR_GROUP
        return value, POINT if mark == "." else COMMA
    if found := _GROUPED.fullmatch(text):
        value, kind = number(text.replace(found[1], ""))
        return value, {",": POINT, ".": COMMA}.get(found[1], kind)
    return 0.0, TEXT if text else BLANK


def tidy(text: str) -> str:
    """Text without padding, and with one spelling for spaces and accents that look the same."""
    return unicodedata.normalize("NFC", text.strip().replace("\xa0", " "))


def texts(values: Any) -> list[str]:
    """Stored names, if there are any, as `tidy` text."""
    return [] if values is None else [tidy(as_text(value)) for value in np.asarray(values, object).tolist()]


def as_text(value: Any) -> str:
    """A stored value as a spreadsheet shows it: the name 1001 does not become 1001.0."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _value(cell: Any) -> tuple[float, int]:
    if type(cell) in (float, int) and math.isfinite(cell):
        return cell, PLAIN
    return number(cell if isinstance(cell, str) else as_text(cell))
