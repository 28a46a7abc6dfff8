"""A case on which a solver fails: its file, its replay and its description.

The file is JSON. It holds the data, λ on the papers' scale, and what the solver was held to. It names no
solver and holds no code. In version 1 "formulation" is one of ours. In version 2 it is only the name of the
function that was a user's own statement, so a replay must be given that statement again.
"""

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
from sparseda.validation.auditing.judge import Candidate, Judge
from sparseda.validation.auditing.outcome import Failure, Outcome
from sparseda.validation.auditing.snippet import python_snippet, r_snippet
from sparseda.validation.diagnosis.faults import fault_named_in
from sparseda.validation.protocol.process import Command, RFunction
from sparseda.validation.strategies import FAMILIES, Case

_FORMAT = "sparseda-counterexample"
_VERSION_FOR_OURS = 1
_VERSION_FOR_A_STATEMENT = 2

_MOST_COEFFICIENTS_SHOWN = 24  # They fit on a few lines.
_HOW_TO_REFUSE = (
    "No solution exists at this λ, so the solver should refuse on purpose: "
    'by its own `raise ValueError`, R\'s `stop`, or the reply "refuse".'
)

# Control characters other than the tab and the line feed, and surrogates, which cannot be encoded.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


class _SavedStatement(Formulation):
    """All that a file says of a user's statement: its name, and the names of its options."""


@dataclass
class Counterexample:
    """A case on which a solver failed, and how. An audit makes one, and `load` reads one from a file.

    Its `X`, `y` and `lam` are the arguments that the solver got, and `str()` explains it.

    Parameters
    ----------
    judge : Judge
        What the solver was held to: the formulation, its options, the tolerance and the convention.
    case : Case
        The data, and λ on the papers' scale.
    outcome : Outcome
        The `kind` of failure, its `message` and, for an answer, its `certificate`.
    file : str, optional
        Where it was last saved to, or loaded from.
    diagnosis : str, optional
        The diagnosis in that file.
    origin : RFunction, optional
        The solver's file and name, if it is in R. A saved case names no solver.

    Examples
    --------
    >>> from sparseda import validation
    >>> def zeros(X, y, lam):
    ...     return 0 * X[0]
    >>> report = validation.audit("dsda", zeros, families=["balanced"], cases=1, patience=0)
    >>> report.counterexample.outcome.kind
    'wrong'
    """

    judge: Judge
    case: Case
    outcome: Outcome
    file: str | None = None
    diagnosis: str | None = None
    origin: RFunction | None = None

    @property
    def X(self) -> Array:
        """The data, with a row for each sample."""
        return self.case.X

    @property
    def y(self) -> Array:
        """The classes, coded from 0."""
        return self.case.y

    @property
    def lam(self) -> float | Array:
        """λ on the solver's scale, an array of them for a path, or a number of features for `by_size`."""
        return self.judge.argument(self.case)

    @property
    def reproduction(self) -> str:
        """Source for a bug report: in R for a solver in R, and otherwise that of `snippet()`."""
        if self.origin is None:
            return self.snippet()
        return r_snippet(self.judge, Failure(self.case, self.outcome), self.file, self.origin)

    @property
    def _is_ours(self) -> bool:
        """Whether the formulation is in our table, so that its name is enough to find it again."""
        return FORMULATIONS.get(self.judge.name) is self.judge.formulation

    def replay(self, candidate: Candidate, statement: Name | None = None) -> Outcome:
        """Run a solver on this case, and judge it as the audit did.

        Parameters
        ----------
        candidate : callable or Command
            The solver, as for `audit` or `audit_path`.
        statement : Statement or callable, optional
            Your own statement, if the audit was of one. A file holds no code, so a loaded case needs it.

        Returns
        -------
        Outcome
            Whether it `failed`, the `kind` of result, a `message` and, for a failing answer, a `certificate`.

        Raises
        ------
        InputError
            If a statement is needed and is not given, or is given for one of our formulations.

        Examples
        --------
        >>> from sparseda import validation
        >>> def zeros(X, y, lam):
        ...     return 0 * X[0]
        >>> report = validation.audit("dsda", zeros, families=["balanced"], cases=1, patience=0)
        >>> from sparseda import fast
        >>> report.counterexample.replay(fast.dsda.solve).kind
        'passed'
        """
        judge = self.judge
        if statement is not None:
            if self._is_ours:
                raise InputError(f"this case is one of {judge.name.upper()}, so it takes no statement")
            judge = Judge(
                statement, judge.tol, judge.convention, judge.options, judge.tolerance_name, judge.settings
            )
        elif isinstance(judge.formulation, _SavedStatement):
            raise InputError(
                f"this case is one of the statement {judge.name}, and a file holds no code: name it again, "
                f"with statement={judge.name} or --statement FILE.py:{judge.name}"
            )
        outcome = judge.diagnose(candidate, self.case, judge.run(candidate, self.case))

        # One case cannot confirm an imitation, but the audit has confirmed the one that it named.
        exhibit = judge.exhibit(self.case, outcome)
        fault = fault_named_in(self._named_cause or "", exhibit) if exhibit else None
        return outcome.with_diagnosis("wrong", fault.text) if fault else outcome

    @property
    def _named_cause(self) -> str | None:
        """The audit's diagnosis. A case that was loaded has no certificate, and keeps only the words."""
        certificate = self.outcome.certificate
        return self.diagnosis if certificate is None else certificate.diagnosis

    def to_dict(self) -> dict[str, Any]:
        """The contents of the file.

        Returns
        -------
        dict
            Plain values, ready for JSON. Its "lam" is on the papers' scale.

        Examples
        --------
        >>> from sparseda import validation
        >>> def zeros(X, y, lam):
        ...     return 0 * X[0]
        >>> report = validation.audit("dsda", zeros, families=["balanced"], cases=1, patience=0)
        >>> report.counterexample.to_dict()["family"]
        'balanced'
        """
        for_the_solver = {"tolerance": self.judge.tolerance_name, "settings": self.judge.settings}
        return {
            "format": _FORMAT,
            "version": _VERSION_FOR_OURS if self._is_ours else _VERSION_FOR_A_STATEMENT,
            "formulation": self.judge.name,
            "options": self.judge.options,
            "tol": self.judge.tol,
            "convention": self.judge.convention,
            **{key: value for key, value in for_the_solver.items() if value},
            "failure": self.outcome.kind,
            "message": self.outcome.message,
            "diagnosis": self._named_cause,
            "family": self.case.family,
            "lam": np.asarray(self.case.lam).tolist(),
            "y": self.y.tolist(),
            "X": self.X.tolist(),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the case as JSON, with one field to a line.

        Parameters
        ----------
        path : str or path-like
            The file, which is replaced whole or not at all.

        Examples
        --------
        >>> from sparseda import validation
        >>> def zeros(X, y, lam):
        ...     return 0 * X[0]
        >>> report = validation.audit("dsda", zeros, families=["balanced"], cases=1, patience=0)
        >>> report.counterexample.save("case.json")
        """
        fields = [f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in self.to_dict().items()]
        text = "{\n" + ",\n".join(fields) + "\n}\n"
        with atomic(path) as file:
            file.write(text.encode())
        self.file = os.fspath(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Counterexample":
        """Read a saved case. The file names no solver, and reading it runs no code.

        Parameters
        ----------
        path : str or path-like
            A file that `save` or `sparseda audit` wrote.

        Returns
        -------
        Counterexample
            The case, ready for `replay`.

        Raises
        ------
        InputError
            If the file is no counterexample, or is of a newer version.

        Examples
        --------
        >>> from sparseda import validation
        >>> def zeros(X, y, lam):
        ...     return 0 * X[0]
        >>> report = validation.audit("dsda", zeros, families=["balanced"], cases=1, patience=0)
        >>> report.counterexample.save("case.json")
        >>> validation.Counterexample.load("case.json").replay(zeros).failed
        True
        """
        problem = f"could not read {path} as a counterexample"
        try:
            saved = json.loads(Path(path).read_bytes())
            _check_format(saved)
            judge = _read_judge(saved)
            case = _read_case(saved, judge.formulation)
            outcome = Outcome(str(saved["failure"]), str(saved["message"]))
        except KeyError as error:
            raise InputError(f"{problem}: it lacks the field {error}") from None
        except (ValueError, TypeError) as error:
            raise InputError(f"{problem}: {error}") from None
        return cls(judge, case, outcome, os.fspath(path), saved.get("diagnosis"))

    def snippet(self) -> str:
        """Python source that fails in the same way.

        Returns
        -------
        str
            A program that expects the solver as `solve` or `path`, and your own statement as `statement`.

        Examples
        --------
        >>> from sparseda import validation
        >>> def zeros(X, y, lam):
        ...     return 0 * X[0]
        >>> report = validation.audit("dsda", zeros, families=["balanced"], cases=1, patience=0)
        >>> report.counterexample.snippet().splitlines()[-1]
        'validation.assert_optimal("dsda", X, y, lam, answer)'
        """
        return python_snippet(self.judge, Failure(self.case, self.outcome), self.file, self._is_ours)

    def __str__(self) -> str:
        n_rows, n_columns = self.X.shape
        class_sizes = ", ".join(map(str, np.bincount(self.y)))
        title = (
            f"Counterexample from {self.case.family!r}: {n_rows} × {n_columns}, "
            f"classes of {class_sizes}, at {self._describe_lam()}"
        )
        details = indent(self._describe_failure(), "  ")
        source = indent(self.reproduction, "    ")
        return without_controls(f"{title}\n{details}\n\n{source}")

    def _describe_lam(self) -> str:
        lams = np.atleast_1d(self.judge.candidate_lam(self.case))
        index = self.outcome.index
        has_answer = bool(self.outcome.answer)
        text = f"λ = {lams[index]:.6g}" if has_answer or len(lams) == 1 else f"{len(lams)} values of λ"
        if self.judge.convention:
            text += f" on the {self.judge.convention} scale"
        if has_answer and self.case.is_path:
            text += f", which is lams[{index}]"
        return text

    def _describe_failure(self) -> str:
        outcome = self.outcome
        lines = [f"{outcome.kind}: {outcome.message}" if outcome.certificate is None else outcome.message]
        if not FAMILIES[self.case.family].solvable:
            lines.append(_HOW_TO_REFUSE)
        if outcome.answer and outcome.answer["coef"].size <= _MOST_COEFFICIENTS_SHOWN:
            prefix = "It returned "
            lines.append(prefix + np.array2string(outcome.answer["coef"], separator=", ", prefix=prefix))
        return "\n".join(lines)


def origin_of(candidate: Candidate) -> RFunction | None:
    """Where the candidate is defined, if it is an R function."""
    return candidate.r_function if isinstance(candidate, Command) else None


def without_controls(text: str) -> str:
    """Lines that quote a candidate, with none of the control characters that a terminal would obey."""
    return _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def _check_format(saved: object) -> None:
    if not isinstance(saved, dict) or saved.get("format") != _FORMAT:
        raise InputError(f'it lacks "format": "{_FORMAT}"')
    if saved["version"] not in (_VERSION_FOR_OURS, _VERSION_FOR_A_STATEMENT):
        raise InputError(f"it has version {saved['version']!r}, which needs a newer sparseda")


def _read_judge(saved: dict[str, Any]) -> Judge:
    name = saved["formulation"]
    options = dict(saved["options"])
    if saved["version"] == _VERSION_FOR_A_STATEMENT:
        # A snippet spells out the options' names, so one that is no identifier is left to be refused.
        declared = {key: Option(None) for key in options if key.isidentifier()}
        name = _SavedStatement(without_controls(name), "A statement", "direction", options=declared)
    return Judge(
        name, saved["tol"], saved["convention"], options, saved.get("tolerance"), saved.get("settings")
    )


def _read_case(saved: dict[str, Any], formulation: Formulation) -> Case:
    data = checked(saved["X"], saved["y"], formulation)
    lam = grid(saved["lam"]) if isinstance(saved["lam"], list) else nonnegative(saved["lam"])
    if saved["family"] not in FAMILIES:
        raise InputError(f"its family, {saved['family']!r}, is unknown")
    return Case(np.array(data.X), data.y, lam, saved["family"])
