"""The flags for the formulations' options, which come from the table and which several commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from sparseda.core.errors import InputError
from sparseda.core.formulations import FORMULATIONS, Formulation, Option, formulation


def named(text: str) -> Formulation:
    """The row of one of our formulations, or of a statement given as file.py:function or module:function."""
    place, _, name = text.rpartition(":")
    if not place:
        return formulation(text)
    from sparseda.validation.protocol.worker import load

    try:
        found = load(place, name, keep=False)
    except (Exception, SystemExit) as error:
        raise InputError(f"could not load the statement {text}: {type(error).__name__}: {error}") from error
    if not (callable(found) or isinstance(found, Formulation)):
        raise InputError(f"{text} is neither a function nor a Statement")
    return formulation(found)


standardize_flag = click.option(
    "--standardize/--no-standardize",
    default=True,
    help="Standardise the columns for the direction methods.  [default: yes]",
)


methods_flag = click.option(
    "-m",
    "--method",
    "methods",
    multiple=True,
    metavar="FORMULATION",
    help="One that `sparseda show` lists; repeat it for more.  [default: all that apply]",
)


def formulation_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags, and pass the command `options`, a dict of those that were given."""
    flags: dict[str, dict[str, Option]] = {}
    for row in FORMULATIONS.values():
        for name, option in row.options.items():
            if option.flag:
                flags.setdefault(name, {})[row.name.upper()] = option

    @wraps(command)
    def with_options(*args: Any, **kwargs: Any) -> Any:
        given = {name: value for name in flags if (value := kwargs.pop(name)) is not None}
        return command(*args, options=given, **kwargs)

    for name, owners in reversed(flags.items()):
        click.option(f"--{name.replace('_', '-')}", type=_type(owners), help=_help(owners))(with_options)
    return with_options


def _type(owners: dict[str, Option]) -> Any:
    kinds = [option.flag for option in owners.values()]
    words = dict.fromkeys(word for kind in kinds if isinstance(kind, tuple) for word in kind)
    return click.Choice(list(words), case_sensitive=False) if words else kinds[0]


def _help(owners: dict[str, Option]) -> str:
    sentences: dict[str, list[str]] = {}
    for owner, option in owners.items():
        default = "" if option.default is None else f" ({option.default} by default)"
        sentences.setdefault(f"{option.help}{default}.", []).append(owner)
    return " ".join(f"{', '.join(names)}: {sentence}" for sentence, names in sentences.items())
