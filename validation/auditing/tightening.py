"""Calling a solver again with tighter settings of its own, and what that shows.

A large duality gap has two possible causes: the solver stopped early, or it solves another problem. If the
solver has a tolerance of its own, calling it again with a tighter one tells them apart. A right solver's gap
then falls, and a wrong one's stays. On a hard problem a right solver's gap can stay too, since it meets its
iteration limit. Its answer is then still on its way to the solution, or else is off only along a direction in
which the loss is flat.
"""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from sparseda.core.errors import InputError
from sparseda.validation.auditing.outcome import Outcome
from sparseda.validation.diagnosis.exhibit import Exhibit
from sparseda.validation.protocol.call import ANY, Parameters, parameters_of
from sparseda.validation.protocol.process import Command

_TIGHTEST = 1e-12  # Under this, rounding may keep a solver from ever stopping.
_FIRST_STEP = 1000  # A gap must visibly fall over this factor, which costs far less than the tightest value.

# A tighter tolerance needs more iterations. So the last try also raises a limit with a name such as these.
_ITERATION_LIMIT = re.compile(r"max[._]?it(e|ers?|erations)?", re.IGNORECASE)
_MORE_ITERATIONS = 10  # times the usual number, which even a sublinear method turns into a visible fall

_LEAST_FALL = 2  # A gap "stays" unless a tighter tolerance divides it by more than this.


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


def after_tries(
    first: Outcome,
    tries: list[dict[str, float]],
    call: Callable[[dict[str, float]], Outcome],
    exhibit_of: Callable[[Outcome], Exhibit | None],
) -> Outcome:
    """The failure `first`, with what each of the `tries` at tighter settings does to its gap."""
    outcome = first
    previous = first
    for setting in tries:
        retry = call(setting)
        if retry.kind not in ("passed", "inconclusive", "lacks zeros", "inexact", "wrong"):
            break
        previous = outcome.most_accurate
        is_mended = retry.certificate is None
        gap_stays = not is_mended and not retry.gap < previous.gap / _LEAST_FALL
        given = ", ".join(f"{name}={value:g}" for name, value in setting.items())
        effect = "is still" if gap_stays else "falls to"
        outcome = replace(
            first,
            kind=first.kind if gap_stays and retry.kind == "wrong" else "inexact",
            tightest=retry,
            tightening=f"with the solver's {given}, the gap {effect} {retry.gap:.2g}",
            gap_stays=gap_stays,
        )
        if is_mended:
            break
    if _may_have_met_limit(outcome, previous, exhibit_of):
        return replace(outcome, kind="inexact")
    return outcome


def _may_have_met_limit(
    outcome: Outcome, previous: Outcome, exhibit_of: Callable[[Outcome], Exhibit | None]
) -> bool:
    """Whether an iteration limit accounts for an answer that no tighter tolerance has brought near.

    `previous` is the outcome of the last call but one.
    """
    if outcome.kind != "wrong" or not outcome.gap_stays or outcome.explained:
        return False
    exhibit = exhibit_of(outcome)
    if exhibit is None:
        return False
    if exhibit.is_off_along_flat_direction:
        return True
    earlier = exhibit_of(previous)
    return earlier is not None and exhibit.is_still_approaching(earlier)


def _raised_limits(arguments: Mapping[str, Any]) -> dict[str, int]:
    """A higher value for each of these arguments that limits the iterations."""
    return {
        name: int(_MORE_ITERATIONS * limit)
        for name, limit in arguments.items()
        if _ITERATION_LIMIT.fullmatch(name) and isinstance(limit, int | float) and 0 < limit < math.inf
    }


def _parameters(candidate: Callable[..., object] | Command) -> Parameters | None:
    return candidate.parameters if isinstance(candidate, Command) else parameters_of(candidate)
