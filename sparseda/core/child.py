"""Long calls of compiled code, made in a child process so that Ctrl-C can stop them at once.

Python sees Ctrl-C only when compiled code returns. A thread is no way round that. Clarabel holds the GIL
while it sets a problem up, and its termination callback comes only between iterations, which can take
seconds each. SuperLU and LAPACK have no callback. Killing a process stops them all, and frees their memory.

The child runs this file. It reads pickled calls from its standard input, and writes each outcome to its
standard output. Its imports can take a second, so it is kept for the next call. It is not forked, since a
fork would lack the threads that Clarabel has started. Nor does `multiprocessing` start it, since that would
run the user's script again.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import IO, NamedTuple, TypeVar, cast

from sparseda.core.errors import SolverError
from sparseda.core.options import Array

Result = TypeVar("Result")

# The work of a decomposition is its matrix's longer side times the square of the shorter. The slowest, the
# SVD, takes about half a second for this much, and beside that it costs little to send the matrix.
_MOST_WORK_IN_PROCESS = 2**30

_WAKE_SECONDS = 0.1  # On Windows, Ctrl-C does not end a wait, so the caller wakes this often to look for one.


class _Reply(NamedTuple):
    """What a call returned, or else what it raised."""

    value: object
    error: Exception | None


class _Child:
    """A process that makes one call at a time."""

    def __init__(self) -> None:
        # It finds modules where this process does, and -P keeps it from looking beside this file first.
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        command = [sys.executable, "-P", __file__]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
        )
        self._calls = cast(IO[bytes], self.process.stdin)
        self._replies = cast(IO[bytes], self.process.stdout)

    def ask(self, call: Callable[[], object]) -> _Reply:
        """Send a call, and wait for its reply in a way that Ctrl-C can end."""
        reply: Future[_Reply] = Future()
        # An executor's thread would keep Python from exiting until the reply came.
        threading.Thread(target=self._exchange, args=(call, reply), daemon=True).start()
        while not reply.done():
            wait([reply], _WAKE_SECONDS)
        return reply.result()

    def _exchange(self, call: Callable[[], object], reply: Future[_Reply]) -> None:
        try:
            _send(call, self._calls)
            reply.set_result(_Reply(*pickle.load(self._replies)))
        except (OSError, EOFError, pickle.UnpicklingError):
            message = "the solver's child process ended with no answer, perhaps for want of memory"
            reply.set_exception(SolverError(message))
        except Exception as error:
            reply.set_exception(error)

    def end(self) -> None:
        """Kill the process, whatever it is doing."""
        self.process.kill()
        self.process.wait()
        self._replies.close()
        with suppress(OSError):  # Part of a call may be left in the buffer, with no one to read it.
            self._calls.close()


# Each thread that is solving has a child of its own. These are the children that no thread is using.
_idle: list[_Child] = []

if sys.platform != "win32":
    os.register_at_fork(after_in_child=_idle.clear)  # A fork must not talk to its parent's children.


def in_child_process(call: Callable[[], Result]) -> Result:
    """Return what `call()` returns in a child process, or raise what it raises. It must be picklable."""
    child = _take_child()
    try:
        reply = child.ask(call)
    except BaseException:
        child.end()
        raise
    _idle.append(child)
    if reply.error is not None:
        raise reply.error
    return cast(Result, reply.value)


def decompose(function: Callable[..., Result], matrix: Array, **settings: object) -> Result:
    """Return `function(matrix, **settings)`, such as an SVD, from a child process if that would take long."""
    call = partial(function, matrix, **settings)
    work = matrix.size * min(matrix.shape)
    return call() if work <= _MOST_WORK_IN_PROCESS else in_child_process(call)


def _take_child() -> _Child:
    """An idle child that is still alive, or else a new one."""
    while True:
        try:
            child = _idle.pop()
        except IndexError:
            return _Child()
        if child.process.poll() is None:
            return child
        child.end()


@atexit.register
def _end_idle_children() -> None:
    while _idle:
        _idle.pop().end()


def _send(message: object, stream: IO[bytes]) -> None:
    pickle.dump(message, stream, pickle.HIGHEST_PROTOCOL)
    stream.flush()


def _serve() -> None:
    """Make the calls that come in on standard input. This is all that the child does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # A terminal signals both processes, and the parent decides.
    # The replies keep a private copy of standard output, and what a library prints goes to standard error.
    with open(os.dup(sys.stdout.fileno()), "wb") as replies:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        calls: SimpleQueue[Callable[[], object]] = SimpleQueue()
        threading.Thread(target=_receive_until_the_parent_ends, args=(calls,), daemon=True).start()
        while True:
            # Here the class is `__main__._Reply`, which the parent could not unpickle.
            _send(tuple(_reply_to(calls.get())), replies)


def _receive_until_the_parent_ends(calls: SimpleQueue[Callable[[], object]]) -> None:
    """Queue each call. The input ends when the parent does, even if it is killed, and so does the child."""
    try:
        while True:
            calls.put(pickle.load(sys.stdin.buffer))
    except (EOFError, pickle.UnpicklingError):
        pass
    except Exception:  # The parent would wait for ever for a call that could not be read.
        traceback.print_exc()
    os._exit(0)


def _reply_to(call: Callable[[], object]) -> _Reply:
    try:
        return _Reply(call(), None)
    except Exception as error:
        return _Reply(None, error)


if __name__ == "__main__":
    _serve()
