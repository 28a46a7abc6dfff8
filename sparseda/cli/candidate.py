"""The arguments that name a candidate, which `audit` and `replay` share."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from sparseda.validation import peers
from sparseda.validation.protocol.process import Command

EXIT_CODES = {"passed": 0, "failed": 1, "inconclusive": 3}


def candidate_arguments(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add CANDIDATE, --peer and --timeout."""
    for add in (
        click.option("--timeout", default=60.0, show_default=True, help="Seconds allowed for one call."),
        click.option(
            "--peer",
            type=click.Choice(list(peers.PEERS), case_sensitive=False),
            metavar="NAME",
            help=f"Run another package in place of CANDIDATE: {', '.join(peers.PEERS)}.",
        ),
        click.argument("candidate", nargs=-1),
    ):
        command = add(command)
    return command


@contextmanager
def running(
    name: str, candidate: tuple[str, ...], peer: str | None, timeout: float
) -> Iterator[tuple[Command, str | None]]:
    """The candidate and, for a peer, its convention. Its process ends with the block, however that ends."""
    if bool(candidate) == bool(peer):
        raise click.UsageError("give either CANDIDATE, such as solver.py:solve, or --peer")
    command, convention = peers.adapter(peer, name, timeout) if peer else (Command(candidate, timeout), None)
    # By default these signals would end this process at once, and leave a hung candidate running.
    fatal = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    fatal = [number for number in fatal if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        with command:
            yield command, convention
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
