"""Whatever a candidate solver returned, as arrays that a certificate can examine.

An answer has *parts*, which make up a solution: `coef`, and perhaps an intercept, scores or multipliers. It
may also make *claims* about its objective, λ_max and how it classifies, which `claims.py` checks. And it may
report the λ that it is for. Anything else that it holds is listed as not checked.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import fields
from difflib import get_close_matches
from typing import Any

import numpy as np

from sparseda.core.data import Array, is_sparse
from sparseda.core.errors import InputError
from sparseda.core.formulations import Formulation
from sparseda.core.solution import Solution
from sparseda.validation.certificates.declaration import Layout, Shape, certifier
from sparseda.validation.certificates.evidence import Answer
from sparseda.validation.certificates.moments import Moments

# A `Solution`'s report on itself, which is no part of the solution. An object's is never read: a wrapper may
# have got that object from another solver, on another scale.
ABOUT = ("lam", "objective", "objectives", "gap")
PARTS = [field.name for field in fields(Solution) if field.name not in ABOUT]
RULE_CLAIMS = ("decision_intercept", "predictions", "probabilities")
CLAIMS = ("objective", "lambda_max", *RULE_CLAIMS)

# A key is taken for a misspelling if it shares this much with a known one, as "coefs" does with "coef".
_MISSPELT_SIMILARITY = 0.8

# Entries are read as round-off only if they move a discriminant score by no more than this.
_MAX_ROUND_OFF_EFFECT = 1e-3

# NumPy's codes for booleans, signed and unsigned integers, floats, and Python objects that may be numbers.
_REAL_KINDS = "biufO"


class MalformedError(Exception):
    """The answer breaks `condition`, so there is nothing to examine."""

    def __init__(self, condition: str, message: str) -> None:
        super().__init__(message)
        self.condition = condition


class MisspeltError(InputError):
    """A key looks like that of a part. To leave it unchecked would give false comfort."""


def layout(formulation: Formulation, data: Moments, lam: float, options: Mapping[str, Any]) -> Layout:
    """The shape of `coef`, and whether answers come transposed, with a row for each feature."""
    own_layout = certifier(formulation).layout
    if own_layout is not None:
        return own_layout(data, lam, **options)
    return Layout(formulation.coef_shape(*data.means.shape), transposed=False)


def unpack(answer: object, other_parts: Iterable[str] = ()) -> dict[str, Any]:
    """An answer's parts by name, as they came and without its claims.

    An answer is a mapping, an object like a `Solution`, or else the coefficients alone. An object is asked
    for a `Solution`'s parts and for `other_parts`, and those that it lacks are None.
    """
    if isinstance(answer, Mapping):
        return {name: value for name, value in answer.items() if name not in CLAIMS}
    if hasattr(answer, "coef"):
        return {name: getattr(answer, name, None) for name in (*other_parts, *PARTS)}
    return {"coef": answer}


def claims(answer: object) -> dict[str, Any]:
    """Those of `CLAIMS` that an answer makes. A method with the name of one is no claim."""
    found = {}
    for name in CLAIMS:
        if isinstance(answer, Mapping):
            value = answer.get(name)
        else:
            value = None if name in ABOUT else getattr(answer, name, None)
        if value is not None and not callable(value):
            found[name] = value
    return found


def reported_lam(answer: object) -> float | None:
    """The λ that a mapping says it is for, on its own scale."""
    if not isinstance(answer, Mapping) or answer.get("lam") is None:
        return None
    lam = float(finite_array("lam", answer["lam"], ()))
    if lam < 0:
        raise MalformedError("domain", f"it reports a negative lam, {lam:g}")
    return lam


def parse(
    answer: object, formulation: Formulation, data: Moments, form: Layout, directions: int | None = None
) -> tuple[Answer, list[str]]:
    """The parts that the certificate checks, as finite arrays, and the names of the other parts.

    With `directions`, only so many are kept of each part that has a row for each direction.
    """
    declared = certifier(formulation)
    n_classes, n_features = data.means.shape
    transposed = form.transposed and not isinstance(answer, Solution)  # ours always have the features last
    shapes = {"coef": form.shape[::-1] if transposed else form.shape}
    shapes.update(declared.parts(n_classes, n_features))
    shapes.update(form.variables)

    given = {name: value for name, value in unpack(answer, shapes).items() if value is not None}
    if "coef" not in given:
        message = "the answer is None" if answer is None else 'the answer has no "coef"'
        raise MalformedError("numbers", message)

    unchecked = [name for name in given if name not in (*shapes, "lam")]
    for name in unchecked:
        _refuse_misspelling(name, [*shapes, *CLAIMS, "lam"], formulation)

    if directions:
        for name in declared.by_direction:
            has_every_direction = np.asarray(given.get(name), dtype=object).shape == shapes[name]
            if has_every_direction:
                given[name] = np.asarray(given[name])[:directions]
            shapes[name] = (min(directions, n_classes - 1), *shapes[name][1:])

    parts = {name: finite_array(name, given[name], shape) for name, shape in shapes.items() if name in given}
    if transposed:
        parts["coef"] = parts["coef"].T
    return parts, unchecked


def _refuse_misspelling(name: object, known: list[str], formulation: Formulation) -> None:
    if name in (*PARTS, *ABOUT):  # One solver may serve several formulations, and give the parts of all.
        return
    similar = get_close_matches(str(name).lower(), known, n=1, cutoff=_MISSPELT_SIMILARITY)
    if similar:
        raise MisspeltError(
            f"{formulation.name.upper()} does not check {name!r:.60}, which looks like {similar[0]!r}; "
            f"an answer's keys are: {', '.join(known)}"
        )


def without_round_off(coef: Array, formulation: Formulation, data: Moments, share: float) -> Array:
    """`coef` with zeros for its tiny entries, provided that alone and together they hardly move a score.

    An entry is tiny if it is at most `share` of the largest, or of 1 if that is more.
    """
    sizes = np.abs(coef)
    is_direction = formulation.family == "direction"
    effects = sizes * data.spread if is_direction else sizes
    is_tiny = (sizes <= share * max(1.0, sizes.max())) & (effects <= _MAX_ROUND_OFF_EFFECT)
    round_off = coef * is_tiny
    if is_direction and round_off.any():
        squares_within = ((round_off @ data.within.T) ** 2).sum()
        squares_between = ((round_off @ data.means.T) ** 2 @ data.counts).sum()
        if squares_within + squares_between > data.n * _MAX_ROUND_OFF_EFFECT**2:
            return coef
    return coef - round_off


def finite_array(name: str, value: object, shape: Shape) -> Array:
    """The part `name` as a finite array of that shape. A first size of −1 stands for any number of rows."""
    array = _reshaped(name, _real_array(name, value, shape), shape)
    is_bad = ~np.isfinite(array)
    if not is_bad.any():
        return array
    message = f"{name} is {'NaN' if np.isnan(array[is_bad][0]) else 'infinite'}"
    if array.ndim > 0:
        places = np.argwhere(is_bad)
        message += f" at {places[0].tolist()}"
        if len(places) > 1:
            message += f" and {len(places) - 1} more"
    raise MalformedError("finite", message)


def _real_array(name: str, value: Any, shape: Shape) -> Array:
    """`value` in float64. A sparse one is made dense only if it has the right size, since it may be huge."""
    if is_sparse(value) and np.prod(value.shape) == np.prod(shape):
        value = value.toarray()
    with suppress(TypeError, ValueError, OverflowError):
        array = np.asarray(value)
        if array.dtype.kind in _REAL_KINDS and not np.ma.is_masked(value):
            return array.astype(np.float64)
    message = f"{name} is not an array of real numbers, but this {type(value).__name__}: {value!r:.60}"
    raise MalformedError("numbers", message)


def _reshaped(name: str, array: Array, shape: Shape) -> Array:
    """`array` in that shape. A vector may come flat, as a row or as a column, and R has no scalars."""
    if shape[:1] == (-1,):
        n_rows = max(len(np.atleast_2d(array)), 1)
        shape = (n_rows, *shape[1:])
    long_sizes = tuple(size for size in shape if size > 1)
    if array.ndim <= 2 and array.squeeze().shape == long_sizes:
        return array.reshape(shape)
    if array.shape == shape:
        return array

    message = f"{name} has shape {array.shape}, not {shape}"
    if len(shape) == 1 and array.squeeze().shape == (shape[0] + 1,):
        message += "; is an intercept among the coefficients?"
    elif array.shape[::-1] == shape:
        message += "; it looks transposed"
    raise MalformedError("shape", message)
