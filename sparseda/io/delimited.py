"""CSV and its relatives."""

import csv
import io
import re

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import InputError
from sparseda.io.grid import PLAIN, UNREAD, Grid, check_shape, from_rows, number

SCAN_FROM = 500_000  # bytes; below this, loading the compiled scanner would take longer than it saves


def grid(name: str, data: bytes, encoding: str | None = None) -> Grid:
    """The cells of delimited text, whose separator is inferred."""
    if encoding or not data.isascii():
        try:
            data = data.decode(encoding or "utf-8").removeprefix("\ufeff").encode()
        except UnicodeError as error:
            raise InputError(
                f"{name} is not {encoding or 'UTF-8'} text ({error}). Save it as CSV UTF-8, or give "
                "--encoding: Excel's plain CSV is usually cp1252, and its Unicode text is utf-16"
            ) from None
        except LookupError:
            raise InputError(f"{encoding!r} is not the name of a text encoding") from None
    lines = data[-(2**21) :].strip().splitlines()[-20:]  # the end, as titles and notes come first
    separator = _separator([line[:2000].decode(errors="ignore") for line in lines])
    try:
        if len(data) < SCAN_FROM:
            return from_rows(name, _rows(data.decode(), separator), separator)
        width = 1 + max((line.count(separator.encode()) for line in lines), default=0)
        return _scanned(name, data if data.endswith(b"\n") else data + b"\n", separator, width)
    except csv.Error as error:
        raise InputError(f"{name} is not a table, or has a quote that is never closed ({error})") from None


def _rows(text: str, separator: str) -> list[list[str]]:
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True))


def _separator(lines: list[str]) -> str:
    bare = [re.sub(r'"[^"]*"?', "text", line).strip(" ") for line in lines]
    counts = {mark: sum(mark in line for line in bare) for mark in "\t;,| "}
    counts[" "] *= 2 * counts[" "] > len(bare)  # names and titles have spaces too
    common = [mark for mark, count in counts.items() if count and 2 * count >= max(counts.values())]

    def numbers(mark: str) -> int:
        return sum(number(cell)[1] >= PLAIN for line in bare for cell in line.split(mark))

    if common[:2] == [";", ","] and numbers(",") > numbers(";"):  # the semicolons are inside names
        return ","
    return common[0] if common else ","


def _scanned(name: str, data: bytes, separator: str, width: int) -> Grid:
    from sparseda.io.scanner import scan

    view = np.frombuffer(data, np.uint8)
    height = sum(np.count_nonzero(view[at : at + 2**18] == ord("\n")) for at in range(0, len(view), 2**18))
    shape, needed = (0, 0), (int(height), width)
    while needed[0] > shape[0] or needed[1] > shape[1]:  # a second pass only if the guess was too small
        shape = needed
        check_shape(name, shape, len(data) // 2)
        numbers, kinds = np.zeros(shape), np.zeros(shape, np.uint8)
        starts = np.zeros((shape[0], shape[1] + 1), np.uint32)
        needed = scan(view, ord(separator), numbers, kinds, starts)

    def cells(i: Array, j: Array) -> list[str]:
        spans = zip(starts[i, j].tolist(), (np.maximum(starts[i, j + 1], 1) - 1).tolist(), strict=True)
        texts = [data[start:stop].decode().lstrip(" ") for start, stop in spans]
        return [unquoted(text) if text[:1] == '"' else text for text in texts]

    def unquoted(text: str) -> str:
        return text[1:-1] if text.find('"', 1) == len(text) - 1 else _rows(text, separator)[0][0]

    i, j = np.divmod(np.flatnonzero(kinds == UNREAD), shape[1])
    if len(i):
        numbers[i, j], kinds[i, j] = zip(*map(number, cells(i, j)), strict=True)
    return Grid(name, numbers, kinds, cells, separator)
