"""A candidate solver in a process of its own, which is started when needed and replaced when it fails."""

import json
import os
import re
import shlex
import signal
import sys
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from queue import Empty
from typing import NamedTuple, Self

from sparseda.core.data import Array
from sparseda.core.errors import InputError
from sparseda.core.options import nonnegative
from sparseda.validation.protocol import wire
from sparseda.validation.protocol.call import Parameters, Reply
from sparseda.validation.protocol.child import Child

_LEAST_STARTUP_SECONDS = 30  # Loading libraries may take longer than a solve.
_GRACE_SECONDS = 1  # the time that a process has to exit by itself before it is killed

# "module:function", "file.py:function" or "file.R:function"
_FUNCTION = re.compile(r"(?P<place>[\w.]+|.+\.(?:py|R|r)):(?P<name>[\w.]+)")

_R_WORKER = str(Path(__file__).with_name("worker.R"))


class RFunction(NamedTuple):
    """Where a solver in R is defined."""

    file: str
    name: str


class Command:
    """A solver in a process of its own, in any language, to pass to an audit.

    Use it in a `with` block, which ends the process. The process starts at the first request, and again only
    after it has crashed or run out of time. The manual's page on the protocol says what it reads and writes.

    Parameters
    ----------
    words : str or sequence of str
        A command line, or a function as "module:function", "file.py:function" or "file.R:function".
    timeout : float, default=60.0
        The seconds allowed for one call.

    Raises
    ------
    InputError
        If the command is empty or cannot be parsed, or the function's file does not exist.

    Examples
    --------
    >>> from pathlib import Path
    >>> from sparseda import validation
    >>> _ = Path("solver.py").write_text("def solve(X, y, lam): return 0 * X[0]")
    >>> with validation.Command("solver.py:solve") as solver:
    ...     report = validation.audit("dsda", solver, families=["balanced"], cases=1, patience=0)
    >>> report.verdict
    'failed'
    """

    def __init__(self, words: str | Sequence[str], timeout: float = 60.0) -> None:
        self.argv = _command_line([words] if isinstance(words, str) else list(words))
        self.folder: str | None = None  # where it starts, if not in the current folder
        self.timeout = min(nonnegative(timeout, "timeout", positive=True), threading.TIMEOUT_MAX)
        self._child: Child | None = None
        self._greeting: wire.Greeting | None = None

    @property
    def parameters(self) -> Parameters | None:
        """The solver's parameters, if its process lists them when it starts. To ask may start the process."""
        if self._greeting is None:
            self._start()
        return self._greeting.parameters if self._greeting else None

    @property
    def r_function(self) -> RFunction | None:
        """The file and the name of the solver, if it was given as an R function."""
        return RFunction(*self.argv[2:]) if self.argv[1:2] == [_R_WORKER] else None

    def __getstate__(self) -> dict[str, object]:
        """A copy starts a process of its own, in this one's folder."""
        return {**vars(self), "folder": self.folder or os.getcwd(), "_child": None}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_details: object) -> None:
        self._stop(grace=0 if error_type else _GRACE_SECONDS)

    def ask(self, name: str, X: Array, y: Array, lam: float | Array, options: Mapping[str, object]) -> Reply:
        """Send one problem to the solver, and wait for its reply.

        Parameters
        ----------
        name : str
            The formulation.
        X : ndarray of shape (n_samples, n_features)
            The data.
        y : ndarray of shape (n_samples,)
            The classes, coded from 0.
        lam : float or ndarray of shape (n_lams,)
            One λ, or those of a path.
        options : mapping
            The formulation's options. Those that are None are not sent.

        Returns
        -------
        Reply
            Its `status`, and either the `answers` or a `message` that says why there are none.

        Raises
        ------
        InputError
            If the process cannot start, or does not speak the protocol.

        Examples
        --------
        >>> import numpy as np
        >>> from pathlib import Path
        >>> from sparseda import validation
        >>> _ = Path("solver.py").write_text("def solve(X, y, lam): return lam * X[0]")
        >>> with validation.Command("solver.py:solve") as solver:
        ...     reply = solver.ask("dsda", np.eye(2), np.array([0, 1]), 3.0, {})
        >>> reply.status, reply.answers
        ('answered', [{'coef': array([3., 0.])}])
        """
        child = self._child or self._start()
        child.send(wire.write_request(name, X, y, lam, options))
        received = self._receive(child, self.timeout)
        if isinstance(received, Reply):
            return received
        return replace(wire.read_reply(received), noise=child.take_noise())

    def _start(self) -> Child:
        """Start the process, and wait until it says that it is ready."""
        try:
            child = Child(self.argv, self.folder)
        except OSError as error:
            raise InputError(
                f"could not start {self.argv[0]!r}: {error.strerror}. A candidate is a command, "
                "module:function, file.py:function or file.R:function"
            ) from None
        self._child = child

        received = self._receive(child, max(self.timeout, _LEAST_STARTUP_SECONDS))
        greeting = wire.read_greeting(received) if isinstance(received, str) else None
        if greeting is not None:
            self._greeting = greeting
            child.take_noise()  # What it printed while loading belongs to no request.
            return child
        self._stop(grace=0)
        happened = received.message if isinstance(received, Reply) else f"it sent {received.strip():.200}"
        expected = f"{wire.MARK} {json.dumps(wire.READY)}"
        raise InputError(f"the candidate did not start with `{expected}`: {happened}")

    def _receive(self, child: Child, timeout: float) -> str | Reply:
        """The text of the next reply. If none comes, the process is ended and a `Reply` says why."""
        try:
            text = child.next_reply(timeout)
        except Empty:
            self._stop(grace=0)
            return Reply("hung", message=f"no reply within {timeout:g} s\n{child.take_noise()}".strip())
        if text is not None:
            return text

        code = self._stop(grace=_GRACE_SECONDS)
        if code < 0:
            ending = f"was ended by signal {-code} ({signal.strsignal(-code)})"
        else:
            ending = f"exited with code {code}"
        return Reply("crashed", message=f"the process {ending}\n{child.take_noise()}".strip())

    def _stop(self, grace: float) -> int:
        """End the process, if there is one, and return its exit code."""
        child = self._child
        self._child = None
        return 0 if child is None else child.stop(grace)


def _command_line(words: list[str]) -> list[str]:
    """The program and its arguments. A single word may be a function, a program's file or a whole line."""
    if len(words) == 1:
        function = _FUNCTION.fullmatch(words[0])
        if function:
            return _worker_command(function["place"], function["name"])
        if not os.path.isfile(words[0]):
            words = _split(words[0])
    if not words:
        raise InputError("the candidate's command is empty")
    return words


def _worker_command(place: str, name: str) -> list[str]:
    """The command that serves the function `name` of a module or file over the protocol."""
    if place.endswith((".py", ".R", ".r")) and not os.path.isfile(place):
        raise InputError(f"there is no file {place!r}")
    if place.endswith((".R", ".r")):
        rscript = os.environ.get("SPARSEDA_RSCRIPT") or "Rscript"
        return [rscript, _R_WORKER, place, name]
    # -u turns buffering off, and -P keeps files in the current folder from shadowing our imports.
    return [sys.executable, "-u", "-P", "-m", f"{__package__}.worker", place, name]


def _split(line: str) -> list[str]:
    """The words of a command line, as this system's shell would find them."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    if sys.platform == "win32":  # There, \ and ' are ordinary letters of a path.
        lexer.escape = ""
        lexer.quotes = '"'
    try:
        return list(lexer)
    except ValueError as error:
        raise InputError(f"could not read the command {line!r}: {error}") from None
