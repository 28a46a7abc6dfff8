"""The text that passes between an audit and a command. docs/protocol.md describes it."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TextIO

import numpy as np

from sparseda.core.data import Array
from sparseda.validation.protocol.call import Reply, Unreadable, parts

MARK = "sparseda:"
READY = {"ready": 1}  # the protocol's version


def write_request(name: str, X: Array, y: Array, lam: Any, options: Mapping[str, Any]) -> str:
    settings = [f"{key}={value}" for key, value in options.items() if value is not None]
    header = ["path" if np.ndim(lam) else "solve", name, *X.shape, *settings]
    lines = [header, np.atleast_1d(lam).tolist(), y.tolist(), *X.tolist()]
    return "".join(" ".join(map(str, line)) + "\n" for line in lines)


def read_request(stream: TextIO) -> tuple[Array, Array, Any, dict[str, Any]] | None:
    """X, y, λ and the options, or None at the end of the input."""
    if not (header := stream.readline().split()):
        return None
    lams, y, *rows = (np.array(stream.readline().split(), np.float64) for _ in range(2 + int(header[2])))
    options = dict(setting.split("=") for setting in header[4:])
    for key, value in options.items():
        with suppress(ValueError):
            options[key] = json.loads(value)
    return np.array(rows), y.astype(np.intp), lams if header[0] == "path" else float(lams[0]), options


def write_reply(reply: Reply) -> dict[str, Any]:
    if reply.status != "answered":
        return {{"declined": "decline", "refused": "refuse"}.get(reply.status, "error"): reply.message}
    answers = [{name: part.tolist() for name, part in answer.items()} for answer in reply.answers]
    return {"answers": answers, "changed": reply.changed}


def read_reply(text: str) -> Reply:
    try:
        match json.loads(text):
            case {"answers": list(answers), **rest}:
                return Reply(
                    "answered", [parts(each) for each in answers], changed=str(rest.get("changed", ""))
                )
            case {"decline": reason}:
                return Reply("declined", message=str(reason))
            case {"refuse": reason}:
                return Reply("refused", message=str(reason))
            case {"error": message}:
                return Reply("raised", message=str(message))
        raise Unreadable('a reply needs a list of "answers", or "decline", "refuse" or "error"')
    except (ValueError, Unreadable) as error:
        return Reply("unreadable", message=f"{error}; the reply was {text.strip():.200}")
