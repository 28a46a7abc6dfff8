"""Whatever a candidate returned, as arrays that a certificate can examine."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from sparseda.core.data import Array
from sparseda.core.formulations import Formulation
from sparseda.validation import certificates
from sparseda.validation.certificates.evidence import Answer
from sparseda.validation.certificates.moments import Moments


class MalformedError(Exception):
    """The answer breaks `condition`, so there is nothing to examine."""

    def __init__(self, condition: str, message: str) -> None:
        super().__init__(message)
        self.condition = condition


def parse(answer: Any, row: Formulation, n_classes: int, n_features: int) -> Answer:
    """The parts of an array, a mapping with "coef", or an object with `.coef`."""
    module = certificates.module(row.name)
    parts = module.parts(n_classes, n_features) if hasattr(module, "parts") else {}
    shapes = {"coef": row.coef_shape(n_classes, n_features), **parts}
    if isinstance(answer, Mapping):
        given = {name: answer.get(name) for name in shapes}
    elif hasattr(answer, "coef"):
        given = {name: getattr(answer, name, None) for name in shapes}
    else:
        given = {"coef": answer}
    if given["coef"] is None:
        raise MalformedError(
            "numbers", "the answer is None" if answer is None else 'the answer has no "coef"'
        )
    return {name: _array(name, value, shapes[name]) for name, value in given.items() if value is not None}


def without_dust(coef: Array, row: Formulation, data: Moments, limit: float) -> Array:
    """`coef` with zeros for the entries up to `limit` that hardly move a prediction."""
    reach = data.spread if row.family == "direction" else 1.0
    dust = (np.abs(coef) <= limit * max(1.0, np.abs(coef).max())) & (np.abs(coef) * reach <= 1e-3)
    return np.where(dust, 0.0, coef)


def _array(name: str, value: Any, shape: tuple[int, ...]) -> Array:
    sparse = sys.modules.get("scipy.sparse")
    try:
        if sparse is not None and sparse.issparse(value) and np.prod(value.shape) == np.prod(shape):
            value = value.toarray().reshape(shape) if len(shape) == 1 else value.toarray()
        array = np.asarray(value)
        if array.dtype.kind not in "biufO" or np.ma.is_masked(value):
            raise TypeError
        array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        message = f"{name} is not an array of real numbers, but this {type(value).__name__}: {value!r:.60}"
        raise MalformedError("numbers", message) from None
    # One direction needs no axis of its own, and R has no scalars.
    if (1, *array.shape) == shape or (not shape and array.size == 1):
        array = array.reshape(shape)
    if array.shape != shape:
        hint = "; it looks transposed" if array.shape[::-1] == shape else ""
        if len(shape) == 1 and array.shape == (shape[0] + 1,):
            hint = "; is an intercept among the coefficients?"
        raise MalformedError("shape", f"{name} has shape {array.shape}, not {shape}{hint}")
    if not np.isfinite(array).all():
        bad = np.argwhere(~np.isfinite(np.atleast_1d(array)))
        first = np.atleast_1d(array)[tuple(bad[0])]
        where = f" at {bad[0].tolist()}" + f" and {len(bad) - 1} more" * (len(bad) > 1) if shape else ""
        raise MalformedError("finite", f"{name} is {'NaN' if np.isnan(first) else 'infinite'}{where}")
    return array
