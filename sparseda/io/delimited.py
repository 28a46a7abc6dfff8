"""CSV and its relatives, split by pyarrow.

pyarrow spends time on every column, and a table may have 50,000. So it is given one long column.
"""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from sparseda.core.errors import InputError
from sparseda.io.grid import Grid, from_lists, holds, in_threads, matching
from sparseda.io.numbers import NUMBER

BLOCK_BYTES = 2**20
_QUOTED = re.compile(rb'"(?<![^\s;,|]")(?:[^"]++|"")*+"(?![^\s;,|])')


def utf8(name: str, data: bytes, encoding: str | None) -> bytes:
    """A text file's bytes as UTF-8, with no byte-order mark."""
    try:
        if encoding or not data.isascii():
            data = data.decode(encoding or "utf-8").removeprefix("\ufeff").encode()
        if b"\0" in data:
            raise UnicodeError("it holds zero bytes")
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{name} is not {encoding or 'UTF-8'} text ({error}). Save it as CSV UTF-8, or give "
            "--encoding: Excel's plain CSV is usually cp1252, and its Unicode text is utf-16"
        ) from None
    return data


def grid(name: str, data: bytes) -> Grid:
    """The cells of delimited UTF-8 text, whose separator is inferred."""
    separator = _separator(data[-(2**21) :])  # titles and notes come first
    found = from_lists(name, in_threads(partial(_rows, separator), _blocks(data or b"\n")), separator)
    if b'"' in data:
        _check_quotes(found)
    return found


def _separator(end: bytes) -> str:
    """The first mark that is on most lines and sets off its share of the numbers and quoted cells."""
    lines = _QUOTED.sub(b"0", end).strip().splitlines()[-20:]
    rows = [line[:2000].decode(errors="ignore").strip(" ") for line in lines]
    counts = {mark: sum(mark in line for line in rows) for mark in "\t;,| "}
    counts[" "] *= 2 * counts[" "] > len(rows)  # names and titles have spaces too, as in "grade 2"
    numbers = {
        mark: matching(NUMBER, re.split(f" *[{mark}\n] *", "\n".join(rows))).sum() - len(rows) * (mark == " ")
        for mark, count in counts.items()
        if count and 2 * count >= max(counts.values())
    }
    return next(
        (mark for mark in numbers if 2 * numbers[mark] >= max(numbers.values())), next(iter(numbers), ",")
    )


def _blocks(data: bytes) -> Iterator[bytes]:
    """Runs of whole lines. None ends between a pair of quotes."""
    start = stop = quotes = 0
    while stop < len(data):
        reached, stop = stop, data.find(b"\n", stop + BLOCK_BYTES) + 1 or len(data)
        quotes += data.find(b'"', reached, stop) >= 0 and data.count(b'"', reached, stop)
        if quotes % 2 == 0 or stop == len(data):
            yield data[start:stop]
            start = stop


def _rows(separator: str, text: bytes) -> pa.Array:
    """A list of cells for each row."""
    if b'"' not in text and separator != " ":
        return pc.split_pattern(pa.array(text.splitlines(), pa.binary()).view(pa.string()), separator)
    mark = separator.encode()
    if separator != " " and b' "' in text:
        text = re.sub(rb'(?m)(^|[%b]) +(?="[^"])' % mark, rb"\1", text)  # padding would hide the quote
    # Each cell becomes a record, and each row is followed by a record that is a zero byte.
    records = b"\n\0\n".join([*text.splitlines(), b""]).translate(bytes.maketrans(mark, b"\n"))
    cells = csv.read_csv(
        pa.py_buffer(records),
        csv.ReadOptions(column_names=["cell"], use_threads=False, block_size=len(records) + 1),
        csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=separator == " "),
        csv.ConvertOptions(column_types={"cell": pa.string()}, check_utf8=False),
    )["cell"].combine_chunks()
    last = np.asarray(pc.equal(cells, "\0"))
    ends, cells = np.flatnonzero(np.r_[last[:-1], True]), cells.filter(~last)
    if holds(cells, "\n"):  # between quotes, separators and line breaks were text
        for stand_in, meant in (("\n\0\n", "\0"), ("\n", separator), ("\0", "\n")):
            cells = pc.replace_substring(cells, stand_in, meant)
    return pa.ListArray.from_arrays(np.r_[0, ends[:-1] - np.arange(len(ends) - 1), len(cells)], cells)


def _check_quotes(found: Grid) -> None:
    """A stray quote swallows the rows up to the next one: their line breaks, separators and numbers."""
    height, width = found.filled.shape
    if not any(holds(cells, "\n") for cells in found.blocks):
        return
    for i, j in np.argwhere(found.each(partial(matching, "(?s:.*\n.*)"), range(height), range(width))):
        pieces = (text := found.texts(i, j)[0]).split(found.separator)
        if (
            len(pieces) >= max(2, found.filled[i].sum())
            and matching(NUMBER, "\n".join(pieces).split("\n")).any()
        ):
            raise InputError(
                f"{found.name}, row {i + 1}: a quote before {text[:20]!r} is not closed on its line, and "
                "takes in the rows below; remove it"
            )
