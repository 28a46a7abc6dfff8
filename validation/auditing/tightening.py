"""A solver's own settings. At a tighter tolerance, a right solver's gap falls and a wrong one's stays."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from sparseda.core.errors import InputError
from sparseda.validation.protocol.call import ANY, Parameters, parameters_of
from sparseda.validation.protocol.process import Command

_TIGHTEST = 1e-12  # Under this, rounding may keep a solver from ever stopping.
_FIRST_STEP = 1000  # A gap must visibly fall over this factor, which costs far less than the tightest value.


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

    With no `name`, the parameter is "tol" if the candidate has one. Otherwise there are none.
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
    return [{name: value} for value in values if value < usual]


def _parameters(candidate: Callable[..., object] | Command) -> Parameters | None:
    return candidate.parameters if isinstance(candidate, Command) else parameters_of(candidate)
