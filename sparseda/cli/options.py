"""The flags for the formulations' options, which come from the table and which several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from sparseda.core.declaration import FILE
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


def standardizing_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    """The oracle's flags for a solver that standardises inside."""
    about = "The solver standardises the columns inside, and returns coefficients in X's units."
    ddof = click.option(
        "--ddof", type=click.IntRange(0, 1), help="Its variances are over n − DDOF.  [default: 1]"
    )
    return click.option("--standardize", is_flag=True, default=None, help=about)(ddof(command))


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


def with_files(options: dict[str, Any], dataset: Any) -> dict[str, Any]:
    """The options, with each file read as a number for each of the data's features."""
    from sparseda.io.answers import read_weights

    return {
        name: read_weights(value, dataset.feature_names) if isinstance(value, Path) else value
        for name, value in options.items()
    }


class _WordOrFile(click.Choice):
    """Anything but one of the words is a file's name."""

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        if str(value).lower() in self.choices:
            return str(value).lower()
        from sparseda.io.files import locate

        if not Path(locate(value)[0]).exists():
            self.fail(f"{value!r} is neither a file nor one of {', '.join(self.choices)}.", param, ctx)
        return Path(value)

    def get_metavar(self, *args: Any, **kwargs: Any) -> str:
        return f"[{'|'.join([*self.choices, FILE])}]"


class _Numbers(click.ParamType):
    name = "number,..."

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        return [click.FLOAT.convert(part, param, ctx) for part in value.split(",")]


def _type(owners: dict[str, Option]) -> Any:
    kinds = [option.flag for option in owners.values()]
    words = dict.fromkeys(word for kind in kinds if isinstance(kind, tuple) for word in kind)
    if FILE in words:
        return _WordOrFile([word for word in words if word != FILE])
    if kinds[0] is list:
        return _Numbers()
    return click.Choice(list(words), case_sensitive=False) if words else kinds[0]


def _help(owners: dict[str, Option]) -> str:
    sentences: dict[str, list[str]] = {}
    for owner, option in owners.items():
        default = "" if option.default is None else f" ({option.default} by default)"
        sentences.setdefault(f"{option.help}{default}.", []).append(owner)
    return " ".join(f"{', '.join(names)}: {sentence}" for sentence, names in sentences.items())
