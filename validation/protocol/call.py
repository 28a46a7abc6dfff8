"""One call of a candidate that is a Python function, and all that came of it.

A candidate is the solver under audit. Whatever it does (return an answer, return nonsense, raise, or write to
its arguments) becomes a `Reply`, so that nothing it does can end the audit.
"""

import dis
import inspect
import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import TracebackType
from typing import Any, Literal

import numpy as np

from sparseda.core.data import Array, is_sparse
from sparseda.core.errors import NoSolutionError
from sparseda.validation.certificates.answers import CLAIMS, PARTS, claims, unpack

# The arrays of one solution by name: "coef", and perhaps others such as "intercept".
Answer = dict[str, Array]

Status = Literal["answered", "declined", "refused", "raised", "unreadable", "hung", "crashed"]

# A solver's parameters by name, each with its default if that is a number. `ANY` stands for all others.
Parameters = dict[str, float | None]
ANY = "..."

_MOST_FRAMES = 8  # of a traceback, the innermost, which is as many as a report has room for

# These signal a fault in a program even when its own `raise` statement raises them.
_PROGRAMMING_ERRORS = (
    NameError,
    TypeError,
    AttributeError,
    LookupError,
    AssertionError,
    ImportError,
    OSError,
    SystemExit,
)

# An error from inside one of these, such as "Singular matrix", is one that the candidate tripped over.
_NUMERICAL_LIBRARIES = ("numpy", "scipy")


@dataclass(frozen=True)
class Reply:
    """What a candidate did with one request.

    The status is "declined" if the candidate does not support such input, "refused" if it raised an error
    on purpose, and "raised" if it did so by accident. Only a process of its own can be "hung" or "crashed".
    """

    status: Status
    answers: list[Answer] = field(default_factory=list)  # one for each λ, if it answered
    message: str = ""  # why there are no answers
    changed: str = ""  # the arguments that the candidate wrote to
    noise: str = ""  # what it printed or warned


class UnreadableError(Exception):
    """What the candidate returned is not an answer."""


def call(
    function: Callable[..., Any], X: Array, y: Array, lam: float | Array, options: Mapping[str, object]
) -> Reply:
    """Call `function` on copies of the input, with the `options` that it takes. An array `lam` is a path."""
    is_path = np.ndim(lam) > 0
    originals = {"X": X, "y": y}
    if is_path:
        originals["lams"] = np.asarray(lam)
    copies = {name: np.array(array, order="C") for name, array in originals.items()}

    try:
        result = function(copies["X"], copies["y"], copies.get("lams", lam), **taken(function, options))
        # A path may be lazy, so the candidate's own code can still raise while it is read.
        results = result if is_path else [result]
        answers = [parts(each) for each in results]
    except NotImplementedError as error:
        return Reply("declined", message=str(error))
    except UnreadableError as error:
        return Reply("unreadable", message=str(error))
    except (Exception, SystemExit) as error:
        message = "\n".join([describe(error), *_frames(error)])
        return Reply("refused" if _is_deliberate(error) else "raised", message=message)

    changed = [name for name in originals if not np.array_equal(originals[name], copies[name])]
    return Reply("answered", answers, changed=" and ".join(changed))


def parts(answer: Any) -> Answer:
    """Copies of the arrays in an answer, which is an array, a mapping or an object like a `Solution`.

    A mapping may hold anything else, such as a solver's status. What is not numbers becomes an empty array.
    """
    given = unpack(answer.toarray() if is_sparse(answer) else answer) | claims(answer)
    arrays = {str(name): _numbers(value) for name, value in given.items() if value is not None}
    unreadable = {name for name, array in arrays.items() if array is None}
    if "coef" not in arrays or unreadable.intersection([*PARTS, *CLAIMS, "lam"]):
        raise UnreadableError(
            f"expected real coefficients, or a mapping with 'coef', but got {answer!r:.200}"
        )
    return {name: np.zeros(0) if array is None else array for name, array in arrays.items()}


def _numbers(value: Any) -> Array | None:
    try:
        return None if np.iscomplexobj(value) else np.array(value, np.float64)
    except (TypeError, ValueError, OverflowError):
        return None


def parameters_of(function: Callable[..., object]) -> Parameters | None:
    """Its parameters, or None for a compiled function that has no signature."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return None
    found: Parameters = {}
    for name, parameter in signature.parameters.items():
        default = parameter.default if isinstance(parameter.default, int | float) else None
        found[ANY if parameter.kind is parameter.VAR_KEYWORD else name] = default
    return found


def taken(function: Callable[..., object], options: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `options` that `function` has a parameter for."""
    parameters = (parameters_of(function) or {}) if options else {}
    return {name: value for name, value in options.items() if ANY in parameters or name in parameters}


def describe(error: BaseException) -> str:
    """The error, and the deepest line of the candidate's own code that it passed through."""
    text = f"{type(error).__name__}: {error!s:.500}"
    frames = traceback.extract_tb(error.__traceback__)[1:]  # The first frame is ours, which caught it.
    if not frames:
        return text
    installed = (sys.prefix, sys.base_prefix)
    own_frames = [frame for frame in frames if not frame.filename.startswith(installed)]
    deepest = (own_frames or frames)[-1]
    return f"{text} ({Path(deepest.filename).name}, line {deepest.lineno})"


def _frames(error: BaseException) -> list[str]:
    """A line for each call that the error passed through, the innermost last."""
    frames = traceback.extract_tb(error.__traceback__)[1:][-_MOST_FRAMES:]
    return [
        f"  {Path(each.filename).name}, line {each.lineno}, in {each.name}: {each.line}" for each in frames
    ]


def _is_deliberate(error: BaseException) -> bool:
    """Whether the candidate meant this error, and did not trip over Python, NumPy or SciPy."""
    if isinstance(error, NoSolutionError):
        return True
    origin = error.__traceback__
    if origin is None or isinstance(error, _PROGRAMMING_ERRORS):
        return False
    while origin.tb_next is not None:
        origin = origin.tb_next
    module = origin.tb_frame.f_globals.get("__name__", "")
    package = module.partition(".")[0]
    return package not in _NUMERICAL_LIBRARIES and _stopped_at_raise_statement(origin)


def _stopped_at_raise_statement(origin: TracebackType) -> bool:
    """Whether a frame was running `raise`, rather than an operation that failed, such as `X @ X`.

    Both give a plain `ValueError`, and the source may not be at hand, so only the bytecode can tell. That
    is CPython's own and may change between versions, which a test would show.
    """
    instructions = dis.get_instructions(origin.tb_frame.f_code)
    return any(each.offset == origin.tb_lasti and each.opname == "RAISE_VARARGS" for each in instructions)
