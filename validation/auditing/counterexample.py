"""A failing case: its file, its replay and its snippet."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent
from typing import Any

import numpy as np

from sparseda.core.data import Array, checked
from sparseda.core.errors import InputError
from sparseda.core.formulations import FORMULATIONS, Formulation, Name, Option
from sparseda.core.options import grid, nonnegative
from sparseda.io.atomic import atomic
from sparseda.validation.auditing.judge import Candidate, Judge, Outcome
from sparseda.validation.strategies import FAMILIES, Case

_FORMAT = "sparseda-counterexample"
_OF_OURS, _OF_A_STATEMENT = 1, 2  # the versions: in the second, "formulation" is only a function's name
_PRINTED = 200  # the most cells of X that a snippet spells out
_REFUSE = (
    "No solution exists at this λ, so the solver should refuse on purpose: "
    'by its own `raise ValueError`, R\'s `stop`, or the reply "refuse".'
)


class _Unnamed(Formulation):
    """All that a file says of a statement."""


@dataclass
class Counterexample:
    """A case, and how a solver failed on it. `X`, `y` and `lam` are the arguments that the solver got."""

    judge: Judge
    case: Case
    outcome: Outcome
    file: str | None = None
    diagnosis: str | None = None  # as the file has it

    @property
    def X(self) -> Array:
        return self.case.X

    @property
    def y(self) -> Array:
        return self.case.y

    @property
    def lam(self) -> Any:
        return self.judge.lam(self.case)

    def replay(self, candidate: Candidate, statement: Name | None = None) -> Outcome:
        """What `candidate` does with this case. A file holds no code, so its `statement` is named again."""
        judge = self.judge
        if statement is not None:
            if self._named:
                raise InputError(f"this case is one of {judge.name.upper()}, so it takes no statement")
            judge = Judge(statement, judge.tol, judge.convention, judge.options)
        elif isinstance(judge.row, _Unnamed):
            raise InputError(
                f"this case is one of the statement {judge.name}, and a file holds no code: name it again, "
                f"with statement={judge.name} or --statement FILE.py:{judge.name}"
            )
        return judge.explain(self.case, judge(candidate, self.case), candidate)

    @property
    def _named(self) -> bool:
        """Whether the formulation's name is enough to find it again."""
        return FORMULATIONS.get(self.judge.name) is self.judge.row

    def to_dict(self) -> dict[str, Any]:
        """The contents of the file."""
        certificate = self.outcome.certificate
        return {
            "format": _FORMAT,
            "version": _OF_OURS if self._named else _OF_A_STATEMENT,
            "formulation": self.judge.name,
            "options": self.judge.options,
            "tol": self.judge.tol,
            "convention": self.judge.convention,
            "failure": self.outcome.kind,
            "message": self.outcome.message,
            "diagnosis": self.diagnosis if certificate is None else certificate.diagnosis,
            "family": self.case.family,
            "lam": np.asarray(self.case.lam).tolist(),
            "y": self.y.tolist(),
            "X": self.X.tolist(),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the case as JSON."""
        fields = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in self.to_dict().items())
        with atomic(path) as file:
            file.write(("{\n" + ",\n".join(fields) + "\n}\n").encode())
        self.file = os.fspath(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Counterexample":
        """Read a saved case. The file names no solver, and reading it runs no code."""
        try:
            saved = json.loads(Path(path).read_bytes())
            if not isinstance(saved, dict) or saved.get("format") != _FORMAT:
                raise InputError(f'it lacks "format": "{_FORMAT}"')
            if saved["version"] not in (_OF_OURS, _OF_A_STATEMENT):
                raise InputError(f"it has version {saved['version']!r}, which needs a newer sparseda")
            name, options = saved["formulation"], dict(saved["options"])
            if saved["version"] == _OF_A_STATEMENT:
                declared = dict.fromkeys(filter(str.isidentifier, options), Option(None))
                name = _Unnamed(printable(name), "A statement", "direction", options=declared)
            judge = Judge(name, saved["tol"], saved["convention"], options)
            data = checked(saved["X"], saved["y"], judge.row)
            lam = grid(saved["lam"]) if isinstance(saved["lam"], list) else nonnegative(saved["lam"])
            if saved["family"] not in FAMILIES:
                raise InputError(f"its family, {saved['family']!r}, is unknown")
            outcome = Outcome(str(saved["failure"]), str(saved["message"]))
        except (ValueError, TypeError, KeyError) as error:
            why = f"it lacks the field {error}" if isinstance(error, KeyError) else error
            raise InputError(f"could not read {path} as a counterexample: {why}") from None
        case = Case(np.array(data.X), data.y, lam, saved["family"])
        return cls(judge, case, outcome, os.fspath(path), saved.get("diagnosis"))

    def snippet(self) -> str:
        """Python that fails in the same way, given the solver as `solve` (or `path`) and any `statement`."""
        judge, is_path = self.judge, np.ndim(self.lam) > 0
        lam = "lams" if is_path else "lam"
        lines = ["import numpy as np", "from sparseda import validation", ""]
        if self.X.size > _PRINTED:
            if self.file is None:
                lines.append(
                    '# First write the file, with report.counterexample.save("counterexample.json").'
                )
            lines.append(f"saved = validation.Counterexample.load({self.file or 'counterexample.json'!r})")
            lines.append(f"X, y, {lam} = saved.X, saved.y, saved.lam")
        else:
            lines += ["X = np.array([", *(f"    {row}," for row in self.X.tolist()), "])"]
            lines.append(f"y = np.array({self.y.tolist()})")
            lines.append(f"lams = np.array({self.lam.tolist()})" if is_path else f"lam = {self.lam}")
        call = f"{'path' if is_path else 'solve'}(X, y, {lam})"
        if self.outcome.kind == "changed its input":
            names = "X, y, lams" if is_path else "X, y"
            check = f"assert all(map(np.array_equal, before, ({names})))"
            return "\n".join([*lines, f"before = [a.copy() for a in ({names})]", call, check])
        settings = {
            **judge.options,
            "tol": None if judge.tol == 1e-8 else judge.tol,
            "convention": judge.convention,
        }
        extra = "".join(f", {key}={value!r}" for key, value in settings.items() if value is not None)
        name = f'"{judge.name}"' if self._named else "statement"
        check = f"validation.assert_optimal({name}, X, y, lam, answer{extra})"
        call = call.replace("X,", "X.copy(),")
        if is_path:
            return "\n".join([*lines, f"for lam, answer in zip(lams, {call}, strict=True):", f"    {check}"])
        return "\n".join([*lines, f"answer = {call}", check])

    def __str__(self) -> str:
        outcome, (n, p) = self.outcome, self.X.shape
        sizes = ", ".join(map(str, np.bincount(self.y)))
        lams = np.atleast_1d(self.lam)
        where = (
            f"λ = {lams[outcome.index]:.6g}"
            if outcome.answer or len(lams) == 1
            else f"{len(lams)} values of λ"
        )
        if self.judge.convention:
            where += f" on the {self.judge.convention} scale"
        if outcome.answer and np.ndim(self.lam):
            where += f", which is lams[{outcome.index}]"
        details = [f"{outcome.kind}: {outcome.message}" if outcome.certificate is None else outcome.message]
        if not FAMILIES[self.case.family].solvable:
            details.append(_REFUSE)
        if outcome.answer and outcome.answer["coef"].size <= 24:
            details.append(
                "It returned " + np.array2string(outcome.answer["coef"], separator=", ", prefix=" " * 12)
            )
        title = f"Counterexample from {self.case.family!r}: {n} × {p}, classes of {sizes}, at {where}"
        body = indent("\n".join(details), "  ")
        return printable(f"{title}\n{body}\n\n{indent(self.snippet(), '    ')}")


def printable(text: str) -> str:
    """A candidate's words with no control characters, which a terminal would obey."""
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", text)
