"""The `sparseda` command. Each subcommand is the `command` of the module with its name, loaded on use.

Exit codes: 0 for success, 1 for an answer that fails its check, 2 for input that cannot be used or a
run that cannot finish, 3 for an inconclusive check, and 130 for Ctrl-C.
"""

import atexit
import gc
import io
import sys
import traceback
from importlib import import_module
from typing import Any

import click

from sparseda import __version__
from sparseda.core.errors import InputError, SolverError

COMMANDS = {
    "compare": "Solve every formulation with cvxpy and with the fast solvers.",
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


class _Failure(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        for stream in (sys.stdout, sys.stderr):  # the mathematics needs more letters than a code page has
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        if not args and "args" not in kwargs:  # the process is ours, and most of it is imported libraries
            gc.set_threshold(100_000)  # searching those for garbage would take a fifth of a short command
            atexit.register(gc.freeze)
        try:
            return super().main(*args, **kwargs)
        except Exception:  # a fault of ours; Python's own exit code for it would read as a failed check
            traceback.print_exc()
            sys.exit(_Failure.exit_code)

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
        except BrokenPipeError:  # click ends quietly on this one
            raise
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            sys.exit(130)
        except (InputError, SolverError, OSError) as error:
            raise _Failure(str(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="sparseda")
def main() -> None:
    """Sparse discriminant analysis whose answers can be proved right."""
