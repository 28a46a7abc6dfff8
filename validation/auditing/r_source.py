"""Values written as R source, with enough digits to give back the same doubles."""

import json
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike


def r_numbers(values: ArrayLike, row_break: str = " ") -> str:
    """A number, a vector or a matrix. `row_break` comes before each row of a matrix."""
    array = np.asarray(values)
    if array.ndim == 0:
        return _listed(array.reshape(1))
    if array.ndim == 1:
        return f"c({_listed(array)})"
    rows = ",".join(row_break + _listed(row) for row in array).lstrip(" ")
    return f"matrix(c({rows}), nrow = {len(array)}, byrow = TRUE)"


def r_arguments(arguments: Mapping[str, object]) -> list[str]:
    """`name = value` for each word, truth value or number that is not None."""
    return [f"{name} = {r_scalar(value)}" for name, value in arguments.items() if value is not None]


def r_scalar(value: object) -> str:
    """A word, a truth value or a number. R reads JSON's escapes in a string as JSON means them."""
    if isinstance(value, bool):
        return str(value).upper()
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)


def _listed(vector: np.ndarray) -> str:
    return ", ".join(repr(value).removesuffix(".0") for value in (vector + 0).tolist())
