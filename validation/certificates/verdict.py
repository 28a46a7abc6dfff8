"""The oracle's judgement of one answer, for people and for programs."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from sparseda.core import display

_MEANINGS = {
    "optimal": "a global minimum",
    "stationary": "each block is optimal given the other",
    "matches": "the result of the published iteration",
    "inexact": "close to a solution, but not within the tolerance",
    "wrong": "not a solution",
    "inconclusive": "rounding, or a solver's limits, hide whether it is a solution",
}

_CONDITIONS = {
    "stationarity": "a selected feature's gradient is {:.2g}·λ from balancing its penalty",
    "dual feasibility": "an unselected feature's gradient exceeds λ by {:.2g}·λ",
    "normal equations": "the residual is not orthogonal to the columns, by {:.2g}",
    "removed feature": "a feature of infinite weight is not 0, and moves the fit by {:.2g}",
    "constraint": "not met, by {:.2g}",
    "equations": "a feature's equation is off by {:.2g} of its terms",
    "complementary slackness": "no multipliers on the tight constraints come closer than {:.2g}",
    "zero direction": "a direction is 0 although λ is below its own λ_max, by {:.2g} of it",
    "no worse than 0": "a direction's objective is worse than that of β = 0, by {:.2g}·e",
    "shrinkage": "a feature is shrunk by the wrong amount, and has a gap of {:.2g}",
    "selection": "a feature is wrongly kept or dropped, and has a gap of {:.2g}",
    "intercept": "off by {:.2g} from the least-squares one; the one that classifies is `decision_intercept`",
    "predictions": "not the classes that the coefficients give",
    "numbers": "not an array of numbers",
    "shape": "not the expected one",
    "finite": "NaN or infinity",
    "domain": "outside the values that the statement allows",
    "existence": "the problem has no solution",
    "ray": "it does not prove that there is no solution",
}


@dataclass(frozen=True, repr=False)
class Certificate:
    """A verdict, with the figures behind it. It is true if `ok`, and `str()` explains it.

    - `verdict`: "optimal", "stationary", "matches", "inexact", "wrong" or "inconclusive".
    - `lam`: λ on the papers' scale.
    - `gap`: a bound on the relative excess objective; infinity if there is none, or a condition is broken.
    - `distance`: the gap or the worst broken condition, whichever is larger.
    - `allowance`: what rounding adds to `tol`.
    - `violations`: the size of each condition that fails, by name.
    - `wrongly_in`, `wrongly_out`: feature indices, counting from 0.
    - `diagnosis`: why it fails, if that is known and confirmed.
    - `explained`: whether `diagnosis` names a mistake, as opposed to what might have happened.
    - `notes`: anything else that bears on the verdict.
    - `checked`, `unchecked`: the parts of the answer that were judged, and those that were not.
    - `spurious`: how many entries are non-zero where the solution has zeros; None if that is not known.
    - `above_best`: how far a stationary answer's objective is above the best known, in the first direction
      that differs; None if none was sought.
    - `path`: for several λ, the certificate at each. The other fields are then those of the worst.
    """

    formulation: str
    lam: float
    verdict: str
    ok: bool
    gap: float
    tol: float
    allowance: float = 0.0
    objective: float = math.nan
    violations: dict[str, float] = field(default_factory=dict)
    wrongly_in: tuple[int, ...] = ()
    wrongly_out: tuple[int, ...] = ()
    diagnosis: str | None = None
    notes: tuple[str, ...] = ()
    checked: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()
    spurious: int | None = None
    distance: float = math.inf
    explained: bool = False
    above_best: float | None = None
    path: tuple["Certificate", ...] = ()

    def _repr_html_(self) -> str:
        return display.verdict(str(self), self.ok)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return f"Certificate({self.formulation!r}, verdict={self.verdict!r}, gap={self.gap:.2g})"

    def __str__(self) -> str:
        return self.explain()

    def explain(self, feature_names: Sequence[str] | None = None) -> str:
        """The report, with features by name if `feature_names` is given."""
        verdict = f"{self.verdict} ({_MEANINGS[self.verdict]})"
        rounding = f" + {self.allowance:.2g} for rounding" if self.allowance > self.tol / 100 else ""
        gap = f"{self.gap:.2g}" if math.isfinite(self.gap) else "no bound"
        lines = [("diagnosis", self.diagnosis)] if self.diagnosis else []
        lines.append(("gap", f"{gap} (tolerance {self.tol:g}{rounding})"))
        for name, size in self.violations.items():
            lines.append(("violated", f"{name}: {_CONDITIONS.get(name, 'off by {:.2g}').format(size)}"))
        for label, features in (("wrongly in", self.wrongly_in), ("wrongly out", self.wrongly_out)):
            if features:
                shown = [
                    str(j) if feature_names is None else repr(str(feature_names[j])) for j in features[:8]
                ]
                more = f" and {len(features) - 8:,} more" if len(features) > 8 else ""
                lines.append((label, f"feature{'s' * (len(features) > 1)} {', '.join(shown)}{more}"))
        if self.spurious:
            entries = "entry is" if self.spurious == 1 else "entries are"
            lines.append(("spurious", f"{self.spurious:,} {entries} non-zero where the solution has zeros"))
        if self.checked:
            left = f" (not {', '.join(map(repr, self.unchecked))})" if self.unchecked else ""
            lines.append(("checked", ", ".join(self.checked) + left))
        lines += [("note", note) for note in self.notes]
        title = f"{self.formulation.upper()} at λ = {self.lam:.6g}: {verdict}"
        return "\n".join([title, *(f"  {label + ':':<13}{text}" for label, text in lines)])

    def to_dict(self) -> dict[str, Any]:
        """The fields as strict JSON takes them: a figure that is not finite is None."""
        return json.loads(json.dumps(asdict(self)), parse_constant=lambda _: None)


def apart(value: float, other: float, digits: int) -> str:
    """`value` to so many digits, or to as many more as tell it from `other`."""
    while digits < 17 and value != other and f"{value:.{digits}g}" == f"{other:.{digits}g}":
        digits += 1
    return f"{float(f'{value:.{digits}g}'):.{max(digits, 6)}g}"
