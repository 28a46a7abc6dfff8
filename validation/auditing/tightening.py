"""A solver's own settings. At a tighter tolerance, a right solver's gap falls and a wrong one's stays."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

from sparseda.core.errors import InputError
from sparseda.validation.protocol.call import ANY, Parameters, parameters_of
from sparseda.validation.protocol.process import Command

_TIGHTEST = 1e-12  # Under this, rounding may keep a solver from ever stopping.
_FIRST_STEP = 1000  # A gap must visibly fall over this factor, which costs far less than the tightest value.

# A tighter tolerance needs more iterations. So the last try also raises a limit with a name such as these.
_ITERATION_LIMIT = re.compile(r"max[._]?it(e|ers?|erations)?", re.IGNORECASE)
_MORE_ITERATIONS = 10  # times the usual number, which even a sublinear method turns into a visible fall


def check_parameters(candidate: Callable[..., object] | Command, names: list[str]) -> None:
    """Refuse a name that the candidate is known to have no parameter for. It would be ignored otherwise."""
    parameters = _parameters(candidate) if names else None
    if parameters is None or ANY in parameters:
        return
    for name in names:
        if name not in parameters:
            raise InputError(f"the solver has no parameter {name!r}; it has {', '.join(parameters)}")


def tighter_settings(
    candidate: Callable[..., object] | Command, name: str | None, settings: Mapping[str, Any]
) -> list[dict[str, float]]:
    """Keyword arguments with ever tighter values of the candidate's parameter `name`.

    With no `name`, the parameter is "tol" if the candidate has one. Otherwise there are none. The last of
    them also allow the candidate more iterations, if it has a limit on those.
    """
    parameters = _parameters(candidate) or {}
    if name is None and "tol" not in (*parameters, *settings):
        return []
    name = name or "tol"
    usual = settings.get(name, parameters.get(name))
    if not isinstance(usual, float):
        usual = math.inf
    first = float(f"{usual / _FIRST_STEP:.3g}")
    values = [first, _TIGHTEST] if first > _TIGHTEST else [_TIGHTEST]
    tries = [{name: value} for value in values if value < usual] or [{}]
    tries[-1] |= _raised_limits({**parameters, **settings})
    return [arguments for arguments in tries if arguments]


def _raised_limits(arguments: Mapping[str, Any]) -> dict[str, int]:
    """A higher value for each of these arguments that limits the iterations."""
    return {
        name: int(_MORE_ITERATIONS * limit)
        for name, limit in arguments.items()
        if _ITERATION_LIMIT.fullmatch(name) and isinstance(limit, int | float) and 0 < limit < math.inf
    }


def _parameters(candidate: Callable[..., object] | Command) -> Parameters | None:
    return candidate.parameters if isinstance(candidate, Command) else parameters_of(candidate)
