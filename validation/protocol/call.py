"""One call of a candidate, and all that came of it."""

import inspect
import io
import sys
import traceback
import warnings
from collections.abc import Callable, Mapping
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from sparseda.core.data import Array
from sparseda.core.solution import Solution

Answer = dict[str, Array]

_PARTS = [part.name for part in fields(Solution) if part.name not in ("lam", "objective", "objectives")]


@dataclass(frozen=True)
class Reply:
    """`answers` has one entry per λ. Without them, `message` says why."""

    status: Literal["answered", "declined", "raised", "unreadable", "hung", "crashed"]
    answers: list[Answer] = field(default_factory=list)
    message: str = ""
    changed: str = ""  # the arguments that the candidate wrote to
    noise: str = ""


def call(function: Callable[..., Any], X: Array, y: Array, lam: Any, options: Mapping[str, Any]) -> Reply:
    """Call `function` on copies of the input, with the `options` that it takes. An array `lam` is a path."""
    given = {"X": X, "y": y, "lams": lam} if np.ndim(lam) else {"X": X, "y": y}
    copies = {name: np.array(value, order="C") for name, value in given.items()}
    try:
        result = function(copies["X"], copies["y"], copies.get("lams", lam), **_taken(function, options))
        # A path may be lazy, so its own code can still raise here.
        results = [parts(each) for each in result] if np.ndim(lam) else [parts(result)]
    except NotImplementedError as error:
        return Reply("declined", message=str(error))
    except Unreadable as error:
        return Reply("unreadable", message=str(error))
    except (Exception, SystemExit) as error:
        return Reply("raised", message=_describe(error))
    changed = [name for name in given if not np.array_equal(given[name], copies[name])]
    return Reply("answered", results, changed=" and ".join(changed))


def quietly(function: Callable[..., Any], X: Array, y: Array, lam: Any, options: Mapping[str, Any]) -> Reply:
    """As `call`, keeping what the candidate prints or warns in the reply."""
    output = io.TextIOWrapper(io.BytesIO(), "utf-8", "replace", write_through=True)
    with redirect_stdout(output), redirect_stderr(output), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        reply = call(function, X, y, lam, options)
    output.seek(0)
    noise = output.read(2000) + "".join(f"{each.category.__name__}: {each.message}\n" for each in caught[:3])
    return replace(reply, noise=noise.strip())


class Unreadable(Exception):
    """What the candidate returned is not an answer."""


def parts(answer: Any) -> Answer:
    """Copies of the arrays in an answer, which is an array, a mapping or an object like a `Solution`."""
    if isinstance(answer, Mapping):
        found = {name: answer.get(name) for name in _PARTS}
    elif hasattr(answer, "coef"):
        found = {name: getattr(answer, name, None) for name in _PARTS}
    else:
        found = {"coef": answer.toarray() if hasattr(answer, "toarray") else answer}
    try:
        if found["coef"] is not None and not np.iscomplexobj(found["coef"]):
            return {name: np.array(part, np.float64) for name, part in found.items() if part is not None}
    except (TypeError, ValueError, OverflowError):
        pass
    raise Unreadable(f"expected real coefficients, or a mapping with 'coef', but got {answer!r:.200}")


def _taken(function: Callable[..., Any], options: Mapping[str, Any]) -> dict[str, Any]:
    try:
        takes = inspect.signature(function).parameters if options else {}
    except ValueError:  # a compiled function may have no signature
        return {}
    takes_all = any(each.kind is each.VAR_KEYWORD for each in takes.values())
    return {name: value for name, value in options.items() if takes_all or name in takes}


def _describe(error: BaseException) -> str:
    """The error, and the deepest line of the candidate's own code that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [frame for frame in frames if not frame.filename.startswith((sys.prefix, sys.base_prefix))]
    place = "".join(f" ({Path(frame.filename).name}, line {frame.lineno})" for frame in (own or frames)[-1:])
    return f"{type(error).__name__}: {error!s:.500}{place}"
