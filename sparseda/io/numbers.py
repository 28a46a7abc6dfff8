"""Numbers as they are spelt in cells."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparseda.core.data import Array
from sparseda.io.grid import holds, matching

_SPELT = r"[-+−]?((\d+M?\d*|M\d+)([eE][-+−]?\d+)?|[1-9]\d{0,2}([G'’\pZ]\d{3})+(M\d+)?)"
WITH_POINT = _SPELT.replace("M", "[.]").replace("G", ",")  # M is the decimal mark, and G groups thousands
WITH_COMMA = _SPELT.replace("M", ",").replace("G", ".")
NUMBER = f"{WITH_POINT}|{WITH_COMMA}"
_GAPS = ("", "NA", "na", "<NA>", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "NULL", "null", "?", ".")
MISSING = "|".join(map(re.escape, _GAPS))
WHOLE = r"\d+([.,]0+)?"
# A measurement in a spelling that is not read, such as 12%, <0.1, 5 mg or TRUE: neither a name nor a remark.
AMOUNT = rf"{NUMBER}|(?i:[-+<>$€£( ]*[\d.,][\d., ]*([-)%€]| [^\d ]{{1,6}})?|true|false)"


def is_missing(cells: pa.Array | Sequence[str]) -> Array:
    """Which cells match `MISSING`."""
    cells = cells if isinstance(cells, pa.Array) else pa.array(cells, pa.string())
    return np.asarray(pc.is_in(cells, pa.array(_GAPS, cells.type)))


def floats(mark: str, cells: pa.Array) -> Array:
    """The cells' values, given the decimal mark; NaN for what is not a number."""
    if mark == ",":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "'"), ",", ".")
    with suppress(pa.ArrowInvalid):
        return np.asarray(cells.cast(pa.float64()))
    try:
        return np.asarray(pc.if_else(is_missing(cells), None, cells).cast(pa.float64()))
    except pa.ArrowInvalid:
        cells = pc.if_else(matching(f"{WITH_POINT}|(?i:[-+]?inf(inity)?)", cells), cells, None)
        cells = pc.replace_substring(pc.replace_substring_regex(cells, r"[,'’\pZ]", ""), "−", "-")
        return np.asarray(cells.cast(pa.float64()))


def decimal_mark(blocks: Iterable[pa.Array], separator: str) -> str | None:
    """The mark that the first telling cells have, or None if each mark may as well group thousands."""
    points = commas = wholes = 0
    for cells in blocks:
        if marked := holds(cells, ".", ","):
            if lead := matching(WITH_POINT, cells).sum() - matching(WITH_COMMA, cells).sum():
                return "." if lead > 0 else ","
            points += matching(r"\S*\d\.\d{3}", cells).sum()
            commas += matching(r"\S*\d,\d{3}", cells).sum()
        wholes += matching(r"[^.,]*\d", cells).sum() if marked else len(cells)
    if commas:
        return "," if separator == ";" and not points else None
    return None if points and wholes and separator not in (",", "") else "."
