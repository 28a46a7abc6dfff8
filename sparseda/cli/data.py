"""The DATA argument and the reader's flags, which every command that takes data shares."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from sparseda import io

Command = Callable[..., Any]

_FLAGS = {
    "label": {"metavar": "COLUMN", "help": "The column that holds the classes."},
    "labels": {"metavar": "FILE", "help": "A second file with the classes, matched by sample name."},
}


def data_argument(default: str | None = None) -> Callable[[Command], Command]:
    """Add DATA and the reader's flags to a command, which receives `dataset`.

    DATA as it was typed is `click.get_current_context().params["data"]`.
    """

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_dataset(data: str, **params: Any) -> Any:
            flags = {name: params.pop(name) for name in _FLAGS}
            return command(dataset=io.read(data, **flags), **params)

        for name, settings in reversed(_FLAGS.items()):
            click.option(f"--{name}", **settings)(with_dataset)
        return (click.argument("data", default=default) if default else click.argument("data"))(with_dataset)

    return decorate
