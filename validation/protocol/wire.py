"""The text that passes between an audit and a solver's process. docs/appendix/formats.md has it all.

A request is lines of words, which any language can read:

    solve|path  FORMULATION  N_ROWS  N_COLUMNS  OPTION=VALUE ...
    the values of λ
    the class of each row, coded from 0
    then a line for each row of X

A reply is one line: `MARK`, and then a JSON object with one of "answers", "decline", "refuse" and "error".
"""

import json
from collections.abc import Mapping
from typing import NamedTuple, TextIO

import numpy as np

from sparseda.core.data import Array
from sparseda.validation.protocol.call import Parameters, Reply, UnreadableError, parts

MARK = "sparseda:"
READY = {"ready": 1}  # what a process sends first; the number is the protocol's version


class Request(NamedTuple):
    """One problem, as the solver's process reads it. `lam` is an array for a path."""

    X: Array
    y: Array
    lam: float | Array
    options: dict[str, object]


class Greeting(NamedTuple):
    """What a process says when it starts. It need not list its solver's parameters."""

    parameters: Parameters | None


def read_greeting(text: str) -> Greeting | None:
    """The greeting in this JSON, or None if it is none."""
    try:
        fields = json.loads(text)
    except ValueError:
        return None
    if not isinstance(fields, dict) or fields.get("ready") != READY["ready"]:
        return None
    listed = fields.get("parameters")
    if not isinstance(listed, dict):
        return Greeting(None)
    defaults = {name: value if isinstance(value, int | float) else None for name, value in listed.items()}
    return Greeting(defaults)


def write_request(name: str, X: Array, y: Array, lam: float | Array, options: Mapping[str, object]) -> str:
    """The text of a request. Python prints a float with enough digits to read it back exactly."""
    kind = "path" if np.ndim(lam) else "solve"
    settings = [f"{key}={_word(value)}" for key, value in options.items() if value is not None]
    header = [kind, name, *X.shape, *settings]
    lines = [header, np.atleast_1d(lam).tolist(), y.tolist(), *X.tolist()]
    return "".join(" ".join(map(str, line)) + "\n" for line in lines)


def read_request(stream: TextIO) -> Request | None:
    """The next request, or None at the end of the input."""
    header = stream.readline().split()
    if not header:
        return None
    kind, _name, n_rows, _n_columns, *settings = header
    lam_words = stream.readline().split()
    y = _read_numbers(stream).astype(np.intp)
    X = np.array([_read_numbers(stream) for _ in range(int(n_rows))])

    options = {}
    for setting in settings:
        key, value = setting.split("=")
        options[key] = number_or_word(value)
    # One value is a float, unless it is a number of features.
    return Request(X, y, np.array(lam_words, float) if kind == "path" else json.loads(lam_words[0]), options)


def write_reply(reply: Reply) -> dict[str, object]:
    """The JSON object of a reply."""
    if reply.status == "answered":
        answers = [{name: part.tolist() for name, part in answer.items()} for answer in reply.answers]
        return {"answers": answers, "changed": reply.changed}
    if reply.status == "declined":
        return {"decline": reply.message}
    if reply.status == "refused":
        return {"refuse": reply.message}
    return {"error": reply.message}


def read_reply(text: str) -> Reply:
    """The reply in this JSON. Text that is no reply gives one whose status is "unreadable"."""
    try:
        match json.loads(text):
            case {"answers": list(answers), **rest}:
                changed = str(rest.get("changed", ""))
                return Reply("answered", [parts(answer) for answer in answers], changed=changed)
            case {"decline": reason}:
                return Reply("declined", message=str(reason))
            case {"refuse": reason}:
                return Reply("refused", message=str(reason))
            case {"error": message}:
                return Reply("raised", message=str(message))
        raise UnreadableError('a reply needs a list of "answers", or "decline", "refuse" or "error"')
    except (ValueError, UnreadableError) as error:
        return Reply("unreadable", message=f"{error}; the reply was {text.strip():.200}")


def _read_numbers(stream: TextIO) -> Array:
    return np.array(stream.readline().split(), dtype=np.float64)


def _word(value: object) -> str:
    return json.dumps(value) if isinstance(value, bool) else str(value)


def number_or_word(text: str) -> object:
    """The value of an option: a number, `true` or `false` as JSON has them, or else the word itself."""
    try:
        return json.loads(text)
    except ValueError:
        return text
