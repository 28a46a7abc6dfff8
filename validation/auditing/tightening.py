"""A solver's own tolerance. As that is tightened, a right solver's gap falls and a wrong one's stays."""

import inspect
from typing import Any

from sparseda.core.errors import InputError

_TIGHTEST = 1e-12  # under this, rounding may keep a solver from ever stopping


def settings(candidate: Any, name: str | None) -> list[dict[str, float]]:
    """Ever tighter values of the parameter `name`, by default of a `tol` that the candidate shows."""
    try:
        takes = inspect.signature(candidate).parameters
    except (TypeError, ValueError):  # a command, or a compiled function
        return [{name: _TIGHTEST}] if name else []
    parameter = takes.get(name or "tol")
    if parameter is None:
        if name and all(each.kind is not each.VAR_KEYWORD for each in takes.values()):
            raise InputError(f"the solver has no parameter {name!r} to take its tolerance")
        return [{name: _TIGHTEST}] if name else []
    given = parameter.default if isinstance(parameter.default, float) else float("inf")
    values = (float(f"{given / 1000:.3g}"), _TIGHTEST)
    return [{parameter.name: value} for value in dict.fromkeys(values) if _TIGHTEST <= value < given]
