"""From a file to the tables and arrays in it. Its first bytes tell the format, whatever its extension."""

import bz2
import gzip
import lzma
import os
import re
import zipfile
from collections.abc import Callable, Mapping
from io import BytesIO
from typing import Any, BinaryIO

import numpy as np

from sparseda.core.errors import InputError
from sparseda.io import delimited
from sparseda.io.dataset import Stored
from sparseda.io.grid import BLANK, Grid, check_shape, from_rows
from sparseda.io.names import find, listing

Source = str | os.PathLike[str]
Parts = Mapping[str, Grid | Stored]

MAX_BYTES = 4 * 10**9  # on disk or unpacked; the scanner's offsets have 32 bits
MAX_RATIO, ANY_RATIO_BYTES = 200, 250 * 10**6  # beyond the second, a file may unpack to the first × its size

_PACKERS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_R_FILE = re.compile(rb"RD[XAB][23]\r?\n|[XB]\n[\0\2\3]\0|A\r?\n[23]\r?\n\d{6}")


def locate(source: Source) -> tuple[str, str | None]:
    """The file and the part of it that `FILE` or `FILE:PART` names."""
    whole = os.fspath(source)
    file, _, part = whole.rpartition(":")
    return (file, part) if not os.path.exists(whole) and os.path.isfile(file) else (whole, None)


def parts(path: str, encoding: str | None = None) -> Parts:
    """The sheets, R objects or NumPy arrays of a file by name; the one table of a text file is named ""."""
    try:
        with open(path, "rb", buffering=0) as file:
            stream: Any = file if file.seekable() else _bounded(path, file, MAX_BYTES)
            size = stream.seek(0, os.SEEK_END)
            _check_size(path, size, MAX_BYTES)
            limit = min(MAX_BYTES, max(ANY_RATIO_BYTES, MAX_RATIO * size))
            for magic, unpack in _PACKERS.items():
                if re.match(magic, _head(stream)):
                    return _parse(path, _bounded(path, unpack(stream), limit), limit, encoding)
            return _parse(path, stream, limit, encoding)
    except InputError:
        raise
    except Exception as error:  # each format's library has its own errors for a damaged file
        cause = getattr(error, "strerror", None) or f"it is damaged or of an unknown kind ({error!r})"
        raise InputError(f"cannot read {path}: {cause}") from error


def main_part(path: str, found: Parts, part: str | None) -> Grid | Stored:
    """The part with the given name, or else the matrix called X, or else the only table."""
    if (named := pick(found, part or "X")) is not None and (part or _is_table(named)):
        return named
    tables = [key for key, value in found.items() if _is_table(value)] or list(found)
    if part is None and len(tables) == 1:
        return found[tables[0]]
    if not found:
        raise InputError(f"{path} holds no table, matrix or vector")
    problem = f"has no part {part!r}" if part else "has several parts that could be the data"
    raise InputError(f"{path} {problem}; write {path}:NAME with one of {listing(found if part else tables)}")


def pick(found: Parts, name: str) -> Grid | Stored | None:
    """The one part with this name, where `y` will do for R's `study$y`."""
    hits = find(name, list(found)) or find(name, [key.rpartition("$")[2] for key in found])
    return list(found.values())[hits[0]] if len(hits) == 1 else None


def _parse(path: str, stream: BinaryIO, limit: int, encoding: str | None) -> Parts:
    head = _head(stream)
    if head.startswith(b"\x93NUMPY"):
        return {"": Stored(_array(path, stream))}
    if head.startswith(b"PK\3\4"):
        with zipfile.ZipFile(stream) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()), limit)
            names = archive.namelist()
            if all(name.endswith(".npy") for name in names):
                return {
                    name[:-4]: Stored(_array(f"{path}:{name[:-4]}", archive.open(name))) for name in names
                }
            if "xl/workbook.xml" not in names:
                raise InputError(f"{path} is a zip archive, but neither .npz nor .xlsx; unpack it first")
            _check_sheets(path, archive)
        return _sheets(path, stream)
    if _R_FILE.match(head):
        from sparseda.io import rfile

        return rfile.parts(path, stream.read())
    if head.startswith((b"\xd0\xcf\x11\xe0", b"\x89HDF")):
        raise InputError(f"{path} is an .xls, encrypted or HDF5 file; save it as plain .xlsx, CSV or .npz")
    return {"": delimited.grid(path, stream.read(), encoding)}


def _array(name: str, stream: Any) -> Any:
    try:
        return np.lib.format.read_array(stream, allow_pickle=False)
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise InputError(
            f"{name} holds Python objects, and loading those could run code; save text with .astype(str)"
        ) from None


def _check_sheets(path: str, archive: zipfile.ZipFile) -> None:
    """A sheet is read as a dense rectangle, which one stray cell can make enormous."""
    for member in archive.namelist():
        with archive.open(member) as xml:
            if corner := re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', xml.read(4096)):
                width = sum((letter - 64) * 26**k for k, letter in enumerate(reversed(corner[1])))
                check_shape(path, (int(corner[2]), width), archive.getinfo(member).file_size)


def _sheets(path: str, stream: BinaryIO) -> Parts:
    from python_calamine import CalamineWorkbook

    stream.seek(0)
    book = CalamineWorkbook.from_filelike(stream)
    sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
    cells = ((sheet.name, sheet.to_python(skip_empty_area=False)) for sheet in sheets)
    return {name: from_rows(f"{path}:{name}", rows) for name, rows in cells if rows}


def _is_table(part: Grid | Stored) -> bool:
    if isinstance(part, Stored):
        return part.values.ndim == 2
    return bool(((part.kinds > BLANK).sum(axis=1) > 1).sum() > 1)


def _head(stream: BinaryIO) -> bytes:
    stream.seek(0)
    head = stream.read(16)
    stream.seek(0)
    return head


def _bounded(path: str, stream: Any, limit: int) -> BytesIO:
    held = BytesIO()
    while chunk := stream.read(2**24):
        held.write(chunk)
        _check_size(path, held.tell(), limit)
    return held


def _check_size(path: str, size: int, limit: int) -> None:
    if size > limit:
        ratio = "" if limit == MAX_BYTES else " for a packed file of its size; unpack it first"
        raise InputError(f"{path} holds more than {limit / 10**6:,.0f} MB, which is the limit{ratio}")
