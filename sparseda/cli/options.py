"""The flags for a formulation's options, which several commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

_FLAGS: dict[str, dict[str, Any]] = {
    "ridge": {"type": float, "help": "SOS: the ridge penalty.  [default: 0]"},
    "weights": {
        "type": click.Choice(["adaptive", "unit"], case_sensitive=False),
        "help": "ALP and AHP: the penalty weights.  [default: adaptive]",
    },
    "lam_gamma": {"type": float, "help": "AHP: the penalty on γ.  [default: 1]"},
    "rounds": {"type": int, "help": "AHP: this many rounds of the published iteration, not the minimum."},
    "gamma": {"type": float, "help": "ROAD: the weight of its constraint.  [default: 10]"},
}


def formulation_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags, and pass the command `options`, a dict of those that were given."""

    @wraps(command)
    def with_options(*args: Any, **kwargs: Any) -> Any:
        flags = {name: kwargs.pop(name) for name in _FLAGS}
        given = {name: value for name, value in flags.items() if value is not None}
        return command(*args, options=given, **kwargs)

    for name, settings in reversed(_FLAGS.items()):
        click.option(f"--{name.replace('_', '-')}", **settings)(with_options)
    return with_options
