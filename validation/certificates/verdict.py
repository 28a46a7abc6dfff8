"""The oracle's judgement of one answer, for people and for programs."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from sparseda.core import display

_FEATURES_SHOWN = 8  # in a report, so that a list of them fits on one line
_FLOAT_DIGITS = 17  # enough to tell any two float64 values apart
_NUMBERS = re.compile(r"( ?-?\d[\d.,]*(e[-+]?\d+)?)+")  # one number, or a list of them

_MEANINGS = {
    "optimal": "a global minimum",
    "stationary": "each block is optimal given the other",
    "matches": "the result of the published iteration",
    "inexact": "close to a solution, but not within the tolerance",
    "wrong": "not a solution",
    "inconclusive": "rounding, or a solver's limits, hide whether it is a solution",
}

# What to say of each violated condition. The placeholder takes the size of the violation.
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
    """A verdict, with the figures behind it.

    `certify` returns one. It is true if `ok`, and `str()` explains it.

    Parameters
    ----------
    formulation : str
        The name of the problem.
    lam : float
        The penalty λ at which the answer was judged, on the papers' scale.
    verdict : str
        One of "optimal", "stationary", "matches", "inexact", "wrong" and "inconclusive".
    ok : bool
        Whether the answer passes.
    gap : float
        A bound on the relative excess objective. It is infinite if there is none, or a condition is broken.
    tol : float
        The gap that passes.
    allowance : float, default 0.0
        What rounding adds to `tol`.
    objective : float, default NaN
        The answer's objective.
    violations : dict of str to float, default {}
        The size of each condition that fails, by name.
    wrongly_in : tuple of int, default ()
        The features that are selected and should not be, counting from 0.
    wrongly_out : tuple of int, default ()
        The features that should be selected and are not.
    proved : bool, default False
        Whether the exact minimiser was proved. The two lists of features then come from it, and may name
        some although the answer passes.
    error : float, optional
        The largest error in a coefficient, over the largest exact coefficient. It is None unless the
        minimiser was proved, and is unique.
    diagnosis : str, optional
        Why the answer fails, if that is known.
    notes : tuple of str, default ()
        Anything else that bears on the verdict.
    checked : tuple of str, default ()
        The parts of the answer that were judged.
    unchecked : tuple of str, default ()
        The parts that came with it and were not.
    spurious : int, optional
        How many entries are non-zero where the solution has zeros, if that is known.
    distance : float, default inf
        The gap or the worst broken condition, whichever is larger.
    explained : bool, default False
        Whether `diagnosis` names a mistake, as opposed to what might have happened.
    above_best : float, optional
        How far a stationary answer's objective is above the best known, in the first direction that differs.
        It is None if no better answer was sought.
    path : tuple of Certificate, default ()
        For several λ, the certificate at each. The other fields are then those of the worst.

    Examples
    --------
    >>> from sparseda import validation
    >>> X, y = [[0.0], [1.0], [2.0], [3.0]], [0, 0, 1, 1]
    >>> certificate = validation.certify("dsda", X, y, 6.0, [1.0])
    >>> certificate.ok, certificate.verdict
    (True, 'optimal')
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
    proved: bool = False
    error: float | None = None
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
        """Write the verdict and its reasons for a person to read.

        Parameters
        ----------
        feature_names : sequence of str, optional
            A name for each column of X. Without them, features are numbered from 0.

        Returns
        -------
        str
            A title, and then a line for each finding.

        Examples
        --------
        >>> from sparseda import validation
        >>> X, y = [[0.0], [1.0], [2.0], [3.0]], [0, 0, 1, 1]
        >>> print(validation.certify("dsda", X, y, 6.0, [0.0]).explain(["height"]))
        DSDA at λ = 6: wrong (not a solution)
        ...
          wrongly out: feature 'height'
        ...
        """
        title = f"{self.formulation.upper()} at λ = {self.lam:.6g}: {self.verdict}"
        lines = [f"{title} ({_MEANINGS[self.verdict]})"]
        for label, text in self._findings(feature_names):
            lines.append(f"  {label + ':':<13}{text}")
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        """Give the fields as strict JSON takes them.

        Returns
        -------
        dict
            Each field by name. Tuples become lists, and a figure that is not finite becomes None.

        Examples
        --------
        >>> from sparseda import validation
        >>> X, y = [[0.0], [1.0], [2.0], [3.0]], [0, 0, 1, 1]
        >>> validation.certify("dsda", X, y, 6.0, [1.0]).to_dict()["checked"]
        ['coef']
        """
        return json.loads(json.dumps(asdict(self)), parse_constant=lambda _: None)

    def _findings(self, feature_names: Sequence[str] | None) -> Iterator[tuple[str, str]]:
        """The label and the text of each line of the report."""
        if self.diagnosis:
            yield "diagnosis", self.diagnosis
        yield "gap", self._describe_gap()
        if self.error is not None:
            yield "error", f"{self.error:.2g} of the largest coefficient of the proved minimiser"
        for name, size in self.violations.items():
            template = _CONDITIONS.get(name, "off by {:.2g}")
            yield "violated", f"{name}: {template.format(size)}"
        if self.wrongly_in:
            yield "wrongly in", _list_features(self.wrongly_in, feature_names)
        if self.wrongly_out:
            yield "wrongly out", _list_features(self.wrongly_out, feature_names)
        if self.spurious:
            entries = "entry is" if self.spurious == 1 else "entries are"
            yield "spurious", f"{self.spurious:,} {entries} non-zero where the solution has zeros"
        if self.checked:
            yield "checked", self._describe_parts()
        for note in self.notes:
            yield "note", note

    def _describe_gap(self) -> str:
        gap = f"{self.gap:.2g}" if math.isfinite(self.gap) else "no bound"
        if self.allowance > self.tol / 100:  # a smaller allowance is not worth a mention
            return f"{gap} (tolerance {self.tol:g} + {self.allowance:.2g} for rounding)"
        return f"{gap} (tolerance {self.tol:g})"

    def _describe_parts(self) -> str:
        text = ", ".join(self.checked)
        if self.unchecked:
            text += f" (not {', '.join(map(repr, self.unchecked))})"
        return text


def _list_features(features: tuple[int, ...], names: Sequence[str] | None) -> str:
    """The first few features, by name if they have names, and how many more there are."""
    shown = [str(j) if names is None else repr(str(names[j])) for j in features[:_FEATURES_SHOWN]]
    noun = "feature" if len(features) == 1 else "features"
    text = f"{noun} {', '.join(shown)}"
    if len(features) > len(shown):
        text += f" and {len(features) - len(shown):,} more"
    return text


def without_numbers(text: str) -> str:
    """The words of a diagnosis or a message, which stay the same from case to case."""
    return _NUMBERS.sub("#", text)


def format_distinct(value: float, other: float, digits: int) -> str:
    """`value` to so many significant digits, or to as many more as tell it from `other`."""
    while digits < _FLOAT_DIGITS and value != other and f"{value:.{digits}g}" == f"{other:.{digits}g}":
        digits += 1
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:.{max(digits, 6)}g}"  # with room for six digits, 12,300 needs no exponent
