"""The flags for the formulations' options, which come from the table and which several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sparseda.core.declaration import FILE
from sparseda.core.errors import InputError
from sparseda.core.formulations import FORMULATIONS, Formulation, Option, formulation

if TYPE_CHECKING:
    from sparseda.io import Dataset

# The function of a command, before click has wrapped it.
Command = Callable[..., Any]

# The formulations that have an option of one name, by their names in capitals, each with its own declaration.
Owners = dict[str, Option]


def named(text: str) -> Formulation:
    """One of our formulations by name, or a user's statement as file.py:function or module:function."""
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


def standardizing_flags(command: Command) -> Command:
    """Add the flags that describe a solver under test which standardises inside."""
    standardize = click.option(
        "--standardize",
        is_flag=True,
        default=None,
        help="The solver standardises the columns inside, and returns coefficients in X's units.",
    )
    ddof = click.option(
        "--ddof", type=click.IntRange(0, 1), help="Its variances are over n − DDOF.  [default: 1]"
    )
    return standardize(ddof(command))


methods_flag = click.option(
    "-m",
    "--method",
    "methods",
    multiple=True,
    metavar="FORMULATION",
    help="One that `sparseda show` lists; repeat it for more.  [default: all that apply]",
)


def formulation_options(command: Command) -> Command:
    """Add a flag for each option in the table, and pass the command `options`: those that were given."""
    owners_by_name: dict[str, Owners] = {}
    for each in FORMULATIONS.values():
        for name, option in each.options.items():
            if option.flag:
                owners_by_name.setdefault(name, {})[each.name.upper()] = option

    @wraps(command)
    def with_options(*args: object, **kwargs: object) -> object:
        values = {name: kwargs.pop(name) for name in owners_by_name}
        given = {name: value for name, value in values.items() if value is not None}
        return command(*args, options=given, **kwargs)

    # click lists first the flag that was added last.
    for name, owners in reversed(owners_by_name.items()):
        add_flag = click.option(f"--{name.replace('_', '-')}", type=_flag_type(owners), help=_help(owners))
        add_flag(with_options)
    return with_options


def with_files(options: dict[str, Any], dataset: "Dataset") -> dict[str, Any]:
    """The options, with each file read as a number for each of the data's features."""
    from sparseda.io.answers import read_weights

    names = None if dataset.feature_names is None else dataset.feature_names.tolist()
    return {
        name: read_weights(value, names) if isinstance(value, Path) else value
        for name, value in options.items()
    }


class _WordOrFile(click.Choice):
    """Anything but one of the words is a file's name."""

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str | Path:
        word = str(value).lower()
        if word in self.choices:
            return word
        from sparseda.io.files import locate

        file, _part = locate(value)
        if not Path(file).exists():
            self.fail(f"{value!r} is neither a file nor one of {', '.join(self.choices)}.", param, ctx)
        return Path(value)

    def get_metavar(self, *args: object, **kwargs: object) -> str:
        """The arguments differ between versions of click."""
        return f"[{'|'.join([*self.choices, FILE])}]"


class Numbers(click.ParamType):
    """Numbers between commas."""

    name = "number,..."

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> list[float]:
        return [click.FLOAT(part, param, ctx) for part in value.split(",")]


def _flag_type(owners: Owners) -> click.ParamType | type:
    """The type that the owners share, or a choice among the words that any of them accepts."""
    words: list[str] = []
    for option in owners.values():
        if option.flag is list:
            return Numbers()
        if isinstance(option.flag, type):
            return option.flag
        words += [word for word in option.flag or () if word not in words]
    if FILE in words:
        words.remove(FILE)
        return _WordOrFile(words)
    return click.Choice(words, case_sensitive=False)


def _help(owners: Owners) -> str:
    """Each distinct sentence of help, after the formulations that it is for."""
    names_by_sentence: dict[str, list[str]] = {}
    for name, option in owners.items():
        default = "" if option.default is None else f" ({option.default} by default)"
        names_by_sentence.setdefault(f"{option.help}{default}.", []).append(name)
    return " ".join(f"{', '.join(names)}: {sentence}" for sentence, names in names_by_sentence.items())
