"""The DATA argument and the reader's flags, which every command that takes data shares."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from sparseda import io
from sparseda.core.errors import InputError
from sparseda.io.names import listing

Command = Callable[..., Any]

_FLAGS: dict[str, dict[str, Any]] = {
    "label": {"metavar": "COLUMN", "help": "The column with the classes."},
    "labels": {"metavar": "FILE", "help": "A second file with the classes, matched by sample name."},
    "only_labelled": {"is_flag": True, "help": "Leave out the samples that have no class."},
    "id_column": {
        "metavar": "COLUMN",
        "help": "The column that names the rows, or none.  [default: inferred]",
    },
    "drop": {"metavar": "COLUMN", "multiple": True, "help": "A column to leave out; may be repeated."},
    "keep": {"metavar": "COLUMN", "multiple": True, "help": "A column that is a feature; may be repeated."},
    "rows": {
        "type": click.Choice(["samples", "features"], case_sensitive=False),
        "help": "What the rows of DATA are.  [default: inferred]",
    },
    "decimal": {"type": click.Choice([".", ","]), "help": "The decimal mark.  [default: inferred]"},
    "encoding": {"metavar": "NAME", "help": "The encoding of text files.  [default: utf-8]"},
}


def reader_flags(command: Command) -> Command:
    """Add the reader's flags to a command, which receives them as `reading`, a dict for `io.read`."""

    @wraps(command)
    def with_reading(**params: Any) -> Any:
        reading = {name: params.pop(name) for name in _FLAGS}
        return command(reading=reading, **params)

    for name, settings in reversed(_FLAGS.items()):
        flag = "--" + name.removesuffix("_column").replace("_", "-")
        click.option(flag, name, **settings)(with_reading)
    return with_reading


def data_name(default: str | None) -> Callable[[Command], Command]:
    """Add the argument DATA to a command. It is required unless it has a default."""
    return click.argument("data", default=default) if default else click.argument("data")


def data_argument(default: str | None = None) -> Callable[[Command], Command]:
    """Add DATA and the reader's flags to a command, which receives `dataset`, with its labels.

    DATA as it was typed is `click.get_current_context().params["data"]`.
    """

    def decorate(command: Command) -> Command:
        @reader_flags
        @wraps(command)
        def with_dataset(data: str, reading: dict[str, Any], **params: Any) -> Any:
            return command(dataset=labelled(data, **reading), **params)

        return data_name(default)(with_dataset)

    return decorate


def labelled(data: str, **reading: Any) -> io.Dataset:
    """Read data that must have labels, and say what was left out."""
    dataset = io.read(data, **reading)
    if dataset.y is None:
        hint = f" (left out are {listing(dataset.ignored, 40)})" if dataset.ignored else ""
        raise InputError(f"{data} has no labels; name their column with --label{hint}, or give --labels FILE")
    if dataset.ignored:
        click.echo(f"Left out, as they are not features: {listing(dataset.ignored)}", err=True)
    batches = [name for name in dataset.ignored if name in dataset.batches]
    if batches:
        click.echo(
            f"Taken for batches: {listing(batches)}. A batch is adjusted for only if a note says so, or on "
            "request. If such a column is really a measurement, --keep NAME makes it a feature.",
            err=True,
        )
    report_unlabelled(dataset)
    return dataset


def report_unlabelled(dataset: io.Dataset) -> None:
    """Say which samples --only-labelled has left out."""
    names = dataset.unlabelled
    if names:
        total = len(names) + dataset.X.shape[0]
        click.echo(
            f"Left out, with no class, {len(names):,} of {total:,} samples: {listing(names)}", err=True
        )
