"""One compiled pass over large delimited text, which splits it into cells and reads their numbers.

Cells are split as `csv.reader(skipinitialspace=True)` splits them. A number is read only if it is
certain to be the float that Python would give; any other cell is left UNREAD.
"""

from contextlib import suppress
from fractions import Fraction

import numba
import numpy as np
from numba.extending import register_jitable

from sparseda.core.data import Array
from sparseda.io.grid import BLANK, COMMA, COMMA_OR_GROUP, PLAIN, POINT, POINT_OR_GROUP, TEXT, UNREAD

_LF, _CR, _SPACE, _QUOTE, _PLUS, _COMMA, _MINUS, _POINT, _ZERO, _NINE, _A, _E, _Z = b'\n\r "+,-.09aez'
_LOWER = 32  # the bit that makes an ASCII letter lower case
_REACH = 120
# Each power of ten within reach, as the sum of two floats.
_TENS = np.array(
    [
        (float(x), float(x - Fraction(float(x))))
        for x in (Fraction(10) ** e for e in range(-_REACH, _REACH + 1))
    ]
)


@numba.njit(nogil=True, no_cfunc_wrapper=True, _nrt=False)  # nothing is allocated, so nothing is counted
def scan(data: Array, separator: int, numbers: Array, kinds: Array, starts: Array) -> tuple[int, int]:
    """Fill the arrays as far as they reach, and return the shape that the text needs.

    `data` ends with a line feed. Cell (i, j) is `data[starts[i, j] : starts[i, j + 1] - 1]`.
    """
    at = row = column = width = 0
    while at < len(data):
        start = at
        while _byte(data, at) == _SPACE:
            at += 1
        first = at
        quoted = _byte(data, at) == _QUOTE
        value, kind, at = _number(data, at + quoted, quoted or separator != _COMMA)
        if quoted and _byte(data, at) == _QUOTE and _byte(data, at + 1) != _QUOTE:
            at += 1
        elif quoted:
            kind, at = UNREAD, _past_quotes(data, at)
        if not _ends(_byte(data, at), separator):
            kind = TEXT if _A <= _byte(data, first) | _LOWER <= _Z else UNREAD
            while not _ends(_byte(data, at), separator):
                at += 1
        if row < kinds.shape[0] and column < kinds.shape[1]:
            numbers[row, column], kinds[row, column] = value, kind
            starts[row, column], starts[row, column + 1] = start, at + 1
        column += 1
        if _byte(data, at) != separator:
            at += _byte(data, at) == _CR and _byte(data, at + 1) == _LF
            row, column, width = row + 1, 0, max(width, column)
        at += 1
    return row, width


with suppress(RuntimeError):  # no cache folder is writable
    scan.enable_caching()


@register_jitable(forceinline=True)
def _number(data: Array, at: int, comma: bool) -> tuple[float, int, int]:
    """The value and kind of the number that starts at `at`, and where it stops."""
    start, negative = at, _byte(data, at) == _MINUS
    at += negative | (_byte(data, at) == _PLUS)
    first, mark, exponent, kind = at, -1, 0, PLAIN
    head, tail, unit = 0, 0.0, 1.0  # the first 18 significant digits, and the rest as a fraction
    while True:
        byte = _byte(data, at)
        if _ZERO <= byte <= _NINE and head < 10**17:
            head = 10 * head + (byte - _ZERO)
        elif _ZERO <= byte <= _NINE:
            exponent, unit = exponent + 1, unit * 0.1
            tail += unit * (byte - _ZERO)
        elif mark < 0 and (byte == _POINT or (comma and byte == _COMMA)):
            mark, kind = at, POINT if byte == _POINT else COMMA
        else:
            break
        at += 1
    if at - first == (mark >= 0):  # no digit
        return 0.0, BLANK if at == start else UNREAD, at
    if mark >= 0:
        exponent -= at - mark - 1
    if byte | _LOWER == _E:
        sign = -1 if _byte(data, at + 1) == _MINUS else 1
        at += 1 + (sign < 0 or _byte(data, at + 1) == _PLUS)
        power, digits = 0, at
        while _ZERO <= _byte(data, at) <= _NINE and at < digits + 4:
            power, at = 10 * power + (_byte(data, at) - _ZERO), at + 1
        exponent = exponent + sign * power if at > digits else 2 * _REACH
    elif at - mark == 4 and 1 <= mark - first <= 3 and _byte(data, first) != _ZERO:
        kind = POINT_OR_GROUP if kind == POINT else COMMA_OR_GROUP
    if abs(exponent) > _REACH:
        return 0.0, UNREAD, at
    value, certain = _scaled(head, tail, exponent)
    return value * (1 - 2 * negative), kind if certain else UNREAD, at


@register_jitable(forceinline=True)
def _scaled(head: int, tail: float, exponent: int) -> tuple[float, bool]:
    """(head + tail)·10^exponent to about 100 bits, and whether that settles its rounding to 53."""
    x, ten = float(head), _TENS[exponent + _REACH, 0]
    (a, b), (c, d) = _halves(x), _halves(ten)
    high = x * ten
    low = a * c - high + a * d + b * c + b * d  # Dekker's product: high + low is exactly x·ten
    low += x * _TENS[exponent + _REACH, 1] + (head - np.int64(x) + tail) * ten
    slack = high * 2.0**-90
    return high + low, high + (low - slack) == high + (low + slack)


@register_jitable(forceinline=True)
def _halves(x: float) -> tuple[float, float]:
    spread = x * (2.0**27 + 1)
    high = spread - (spread - x)
    return high, x - high


@register_jitable(forceinline=True)
def _past_quotes(data: Array, at: int) -> int:
    while at < len(data) - 1:
        if _byte(data, at) == _QUOTE:
            if _byte(data, at + 1) != _QUOTE:
                return at + 1
            at += 1
        at += 1
    return at


@register_jitable(forceinline=True)
def _ends(byte: int, separator: int) -> bool:
    return (byte == separator) | (byte == _LF) | (byte == _CR)


@register_jitable(forceinline=True)
def _byte(data: Array, at: int) -> int:
    return data[np.uint64(at)]  # an unsigned index spares the test for counting from the end
