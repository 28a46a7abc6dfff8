"""A candidate in a process of its own."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any, Self

from sparseda.core.data import Array
from sparseda.core.errors import InputError
from sparseda.core.options import nonnegative
from sparseda.validation.protocol import wire
from sparseda.validation.protocol.call import Reply

_LINE = 2**26  # bytes in one reply; the largest that an audit asks for is under half of this


class Command:
    """A candidate that speaks the protocol, for use in a `with` block.

    `words` is a command line, or one of "module:function", "file.py:function" and "file.R:function".
    The process starts once, and again only after it has crashed or run past `timeout` seconds.
    """

    def __init__(self, words: str | Sequence[str], timeout: float = 60.0) -> None:
        self.argv = _command_line([words] if isinstance(words, str) else list(words))
        self.folder: str | None = None  # where it starts, if not in the current folder
        self.timeout = min(nonnegative(timeout, "timeout", positive=True), threading.TIMEOUT_MAX)
        self._process: subprocess.Popen[bytes] | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts a process of its own, in this folder."""
        return {
            "argv": self.argv,
            "timeout": self.timeout,
            "folder": self.folder or os.getcwd(),
            "_process": None,
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: Any, *_: Any) -> None:
        self._stop(grace=0 if error else 1)

    def ask(self, name: str, X: Array, y: Array, lam: Any, options: Mapping[str, Any]) -> Reply:
        """The reply to one request."""
        process = self._process or self._start()
        request = wire.write_request(name, X, y, lam, options).encode()
        # A candidate that reads nothing would block this write, and with it the time limit.
        threading.Thread(target=_send, args=(process.stdin, request), daemon=True).start()
        line = self._line(self.timeout)
        return line if isinstance(line, Reply) else replace(wire.read_reply(line), noise=self._output())

    def _start(self) -> "subprocess.Popen[bytes]":
        # The protocol is UTF-8, and a solver in Python must not fail because it prints a λ.
        pipe, env = subprocess.PIPE, {**os.environ, "PYTHONIOENCODING": "utf-8:backslashreplace"}
        try:
            process = subprocess.Popen(
                self.argv,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                env=env,
                cwd=self.folder,
                start_new_session=True,
            )
        except OSError as error:
            raise InputError(
                f"could not start {self.argv[0]!r}: {error.strerror}. A candidate is a command, "
                "module:function, file.py:function or file.R:function"
            ) from None
        self._process = process
        self._lines: SimpleQueue[str | None] = SimpleQueue()
        self._noise: deque[str] = deque(maxlen=12)
        self._readers = [
            threading.Thread(target=_read, args=(stream, lines, self._noise), daemon=True)
            for stream, lines in ((process.stdout, self._lines), (process.stderr, None))
        ]
        for reader in self._readers:
            reader.start()
        line = self._line(max(self.timeout, 30))  # loading libraries may take longer than a solve
        with suppress(ValueError):
            if isinstance(line, str) and json.loads(line) == wire.READY:
                self._output()
                return process
        self._stop(grace=0)
        happened = line.message if isinstance(line, Reply) else f"it sent {line.strip():.200}"
        raise InputError(
            f"the candidate did not start with `{wire.MARK} {json.dumps(wire.READY)}`: {happened}"
        )

    def _line(self, timeout: float) -> str | Reply:
        """The next marked line, or the reason that none came."""
        try:
            if (line := self._lines.get(timeout=timeout)) is not None:
                return line
        except Empty:
            self._stop(grace=0)
            return Reply("hung", message=f"no reply within {timeout:g} s\n{self._output()}".strip())
        code = self._stop(grace=1)
        end = (
            f"was ended by signal {-code} ({signal.strsignal(-code)})"
            if code < 0
            else f"exited with code {code}"
        )
        return Reply("crashed", message=f"the process {end}\n{self._output()}".strip())

    def _output(self) -> str:
        return "\n".join(self._noise.popleft() for _ in range(len(self._noise)))

    def _stop(self, grace: float) -> int:
        """End the process and any that it started. With `grace` it may first leave by itself."""
        process, self._process = self._process, None
        if process is None:
            return 0
        try:
            if grace:
                threading.Thread(target=_send, args=(process.stdin, None), daemon=True).start()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(grace)
        finally:
            if sys.platform == "win32":
                process.kill()
            else:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
        for reader in self._readers:
            reader.join(1)
        _send(process.stdin, None)
        return process.wait()


def _command_line(words: list[str]) -> list[str]:
    if len(words) == 1 and (found := re.fullmatch(r"([\w.]+|.+\.(?:py|R|r)):([\w.]+)", words[0])):
        place, function = found.groups()
        if place.endswith((".py", ".R", ".r")) and not os.path.isfile(place):
            raise InputError(f"there is no file {place!r}")
        if place.endswith((".R", ".r")):
            rscript = os.environ.get("SPARSEDA_RSCRIPT") or "Rscript"
            return [rscript, str(Path(__file__).with_name("worker.R")), place, function]
        return [sys.executable, "-u", "-P", "-m", f"{__package__}.worker", place, function]
    if len(words) == 1 and not os.path.isfile(words[0]):
        lexer = shlex.shlex(words[0], posix=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        if sys.platform == "win32":  # where \ and ' are ordinary letters of a path
            lexer.escape, lexer.quotes = "", '"'
        try:
            words = list(lexer)
        except ValueError as error:
            raise InputError(f"could not read the command {words[0]!r}: {error}") from None
    if not words:
        raise InputError("the candidate's command is empty")
    return words


def _send(stream: Any, request: bytes | None) -> None:
    """Write a request, or close the stream. If the process is gone, its reader says so."""
    with suppress(OSError, ValueError):
        if request is None:
            stream.close()
        else:
            stream.write(request)
            stream.flush()


def _read(stream: IO[bytes], lines: "SimpleQueue[str | None] | None", noise: deque[str]) -> None:
    with stream:
        while text := stream.readline(_LINE).decode(errors="replace"):
            before, marked, reply = (text, "", "") if lines is None else text.partition(f"{wire.MARK} {{")
            if stray := (before if marked else text).rstrip():
                noise.append(stray[:300])
            if marked and lines is not None:
                lines.put("{" + reply)
    if lines is not None:
        lines.put(None)
