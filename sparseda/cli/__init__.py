"""The `sparseda` command. Each subcommand is the `command` of the module with its name, loaded on use.

Exit codes: 0 for success, 1 for an answer that fails its check, 2 for input that cannot be used or a
run that cannot finish, 3 for an inconclusive check or proof, and 130 for Ctrl-C.
"""

import atexit
import gc
import io
import os
import signal
import sys
import threading
import traceback
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn

import click

from sparseda import __version__
from sparseda.core.errors import InputError, SolverError

COMMANDS = {
    "compare": "Solve every formulation with cvxpy and with the fast solvers.",
    "prove": "Find the exact minimiser, and prove it.",
    "check": "Judge one answer, and say why it is wrong.",
    "audit": "Search for a small input on which a solver fails.",
    "replay": "Run a solver again on a saved counterexample.",
    "vectors": "Export certified test cases.",
    "fit": "Tune and save a classifier, and rank its features.",
    "predict": "Classify new samples with a saved model.",
    "pathways": "Test which gene sets tell two classes apart.",
    "show": "Print formulations side by side.",
    "explore": "Write a page on which one slider moves several formulations.",
    "lessons": "Copy out the course, as Jupyter notebooks.",
    "reproduce": "Redraw the figures of Mai & Zou (2012).",
}

# A shell reports a process that a signal ended as 128 plus the signal's number, which for Ctrl-C is 2.
_INTERRUPTED = 130

# A Ctrl-C that Python has dropped is sent again after this many seconds, when the callback has returned.
_RESEND_SECONDS = 0.1

# Python searches for garbage after this many new objects, in place of its default of some hundreds.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


class _Failure(click.ClickException):
    """The input cannot be used, or the run cannot finish."""

    exit_code = 2


def _write_utf8() -> None:
    """The mathematics needs more letters than a Windows code page has."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def _collect_garbage_seldom() -> None:
    """Most objects belong to imported libraries, and searching them takes a fifth of a short command."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


class _Commands(click.Group):
    """Imports only the subcommand that is run, and turns errors into messages and exit codes."""

    _was_interrupted = False

    def main(self, *args: Any, **kwargs: Any) -> Any:
        self._was_interrupted = False
        _write_utf8()
        # A caller in Python passes the arguments, and the settings of its process are not ours to change.
        if not args and "args" not in kwargs:
            _collect_garbage_seldom()
            atexit.register(self._leave_if_interrupted)  # The handlers of later imports run before this one.
            sys.unraisablehook = self._resend_dropped_interrupt
        try:
            return super().main(*args, **kwargs)
        except Exception:  # This is our fault, and Python's own exit code would read as a failed check.
            if self._was_interrupted:  # numba fails if one of its callbacks was cut short.
                self._report_interruption()
            traceback.print_exc()
            sys.exit(_Failure.exit_code)

    def _resend_dropped_interrupt(self, dropped: "sys.UnraisableHookArgs") -> None:
        """Python drops what is raised in a finaliser, or in a callback such as those of numba's compiler."""
        if dropped.exc_type is not KeyboardInterrupt:
            sys.__unraisablehook__(dropped)
            return
        self._was_interrupted = True
        timer = threading.Timer(_RESEND_SECONDS, signal.raise_signal, [signal.SIGINT])
        timer.daemon = True
        timer.start()

    def _report_interruption(self) -> NoReturn:
        self._was_interrupted = True
        click.echo("\nInterrupted.", err=True)
        sys.exit(_INTERRUPTED)

    def _leave_if_interrupted(self) -> None:
        """End the process without unloading BLAS, which would crash or wait for a thread still using it."""
        if not self._was_interrupted:
            return
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):  # Ctrl-C may have ended the reader of a pipe too.
                stream.flush()
        os._exit(_INTERRUPTED)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return import_module(f"{__name__}.{name}").command if name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # click ends quietly on this one.
            raise
        except KeyboardInterrupt:
            self._report_interruption()
        except MemoryError as error:  # NumPy's says how much was asked for, and Python's own says nothing.
            raise _Failure(f"out of memory. {error}".strip()) from error
        except (InputError, SolverError, OSError) as error:
            raise _Failure(str(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="sparseda")
def main() -> None:
    """Sparse discriminant analysis whose answers can be proved right."""
