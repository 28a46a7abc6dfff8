"""What can be said of a wrong solver whose mistake is none that we know.

A *symptom* is a statement that one failure can bear out or refute. It is a pattern in the answer, something
that the answer should depend on or should not, or a change of the case that cures the failure. Symptoms never
make a solver wrong. They only describe one that other evidence has shown to be.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.linalg import norm, qr

from sparseda.core.data import Array
from sparseda.validation.auditing.witness import Witness, witness_of
from sparseda.validation.diagnosis.exhibit import Exhibit
from sparseda.validation.diagnosis.patterns import PATTERNS
from sparseda.validation.standardizing import column_deviations
from sparseda.validation.strategies import Case
from sparseda.validation.strategies.drafts import is_informative
from sparseda.validation.strategies.placement import is_fair

_LEAST_WITNESSES = 3  # A symptom is named once this many failures have borne it out,
_MOST_EXCEPTIONS = 1  # and only this many have refuted it, since a failure may have another cause.
_MOST_SECONDS = 10.0  # Most tests call the solver, so a slow one has only the first few symptoms tried.


class Symptom(NamedTuple):
    """A statement, and its test. The test gives None for a failure that can say nothing about it."""

    text: str
    test: Callable[[Witness], bool | None]


class Syndrome(NamedTuple):
    """The symptoms that a solver's failures share."""

    symptoms: tuple[Symptom, ...]

    @property
    def name(self) -> str:
        """All of them in words, which is the diagnosis."""
        statements = "; ".join(symptom.text for symptom in self.symptoms)
        return f"no known mistake fits, but its failures have this in common: {statements}"

    def shows_in(self, witness: Witness) -> bool:
        """Whether a failure has the first of the symptoms that it can speak to."""
        if witness.clear_exhibit is None:
            return False
        results = (symptom.test(witness) for symptom in self.symptoms)
        return next((result for result in results if result is not None), False)


def shared_syndrome(witnesses: Sequence[Witness]) -> Syndrome | None:
    """From each list of symptoms, the first that the failures bear out. Each has a clear exhibit."""
    deadline = time.monotonic() + _MOST_SECONDS

    def is_shared(symptom: Symptom) -> bool:
        results: list[bool | None] = []
        for witness in witnesses:
            if results.count(False) > _MOST_EXCEPTIONS or time.monotonic() > deadline:
                return False
            results.append(symptom.test(witness))
        n_exceptions = results.count(False)
        return n_exceptions <= _MOST_EXCEPTIONS and results.count(True) >= _LEAST_WITNESSES + n_exceptions

    first_of_each = (next(filter(is_shared, symptoms), None) for symptoms in _SYMPTOMS)
    shared = tuple(filter(None, first_of_each))
    return Syndrome(shared) if shared else None


def _has_pattern(pattern: Callable[[Exhibit], bool], witness: Witness) -> bool:
    assert witness.exhibit is not None
    return pattern(witness.exhibit)


def _answers_alike(witness: Witness, case: Case, columns: slice = slice(None)) -> bool | None:
    """Whether the solver gives the same wrong answer to another case, whose `columns` are this one's."""
    assert witness.exhibit is not None
    outcome = witness.judge.run(witness.candidate, case)
    if outcome.kind == "passed":
        return False
    other = (
        witness_of(witness.judge, witness.candidate, case, outcome).exhibit if outcome.certificate else None
    )
    if other is None or other.lam != witness.exhibit.lam:  # On a path, another answer may now be the worst.
        return None
    return witness.exhibit.is_reproduced_by(other.coef[..., columns])


def _depends_on_order(rows: slice, columns: slice, witness: Witness) -> bool | None:
    case = witness.case
    alike = _answers_alike(witness, replace(case, X=case.X[rows, columns].copy(), y=case.y[rows]), columns)
    return None if alike is None else not alike


def _ignores_row(row: int, witness: Witness) -> bool | None:
    X = witness.case.X.copy()
    X[row] += np.ptp(X, axis=0)
    return _answers_alike(witness, replace(witness.case, X=X))


def _is_cured_by(cure: Callable[[Case], Case], witness: Witness) -> bool | None:
    """Whether the solver passes once the case is changed. λ keeps its share of λ_max."""
    judge = witness.judge
    cured = cure(witness.case)
    if not (is_informative(cured.X, cured.y) and is_fair(judge.formulation, cured, judge.problem_options)):
        return None
    cured = replace(cured, lam=cured.lam * judge.lambda_max(cured) / (judge.lambda_max(witness.case) or 1))
    if not is_fair(judge.formulation, judge.as_solved(cured), judge.problem_options):
        return None
    outcome = judge.run(witness.candidate, cured)
    if outcome.kind == "passed":
        return True
    return False if outcome.failed else None


def _centred(case: Case) -> Case:
    return replace(case, X=case.X - case.X.mean(axis=0))


def _standardised(case: Case) -> Case:
    X = _centred(case).X
    return replace(case, X=X / column_deviations(X, ddof=0))


def _uncorrelated(case: Case) -> Case:
    """Orthogonal columns of the same lengths, and only as many as leave the classes room to vary."""
    X = _centred(case).X[:, : len(case.y) - case.y.max() - 1]
    return replace(case, X=qr(X)[0] * norm(X, axis=0))


def _with_rows(case: Case, is_kept: Array) -> Case:
    return replace(case, X=case.X[is_kept], y=case.y[is_kept])


def _with_equal_classes(case: Case) -> Case:
    place_in_class = np.array([np.sum(case.y[:row] == code) for row, code in enumerate(case.y)])
    return _with_rows(case, place_in_class < np.bincount(case.y).min())


def _unpenalised(case: Case) -> Case:
    """λ = 0, with so few columns that the solution is unique."""
    return replace(case, X=case.X[:, : len(case.y) // 3].copy(), lam=0 * case.lam)


def _cure(text: str, cure: Callable[[Case], Case]) -> Symptom:
    return Symptom(text, partial(_is_cured_by, cure))


_SAME = slice(None)
_REVERSED = slice(None, None, -1)

# In each list, a later symptom would often follow from an earlier one, and so add nothing to it.
# The patterns come first, since they need no call of the solver.
_SYMPTOMS = (
    [Symptom(text, partial(_has_pattern, pattern)) for text, pattern in PATTERNS.items()],
    [
        Symptom("it answers the same input differently each time", partial(_depends_on_order, _SAME, _SAME)),
        Symptom("its answer ignores the first row", partial(_ignores_row, 0)),
        Symptom("its answer ignores the last row", partial(_ignores_row, -1)),
        Symptom("its answer depends on the order of the rows", partial(_depends_on_order, _REVERSED, _SAME)),
        Symptom(
            "its answer depends on the order of the columns", partial(_depends_on_order, _SAME, _REVERSED)
        ),
    ],
    [
        _cure("it is right once the columns are centred", _centred),
        _cure("it is right once the columns are standardised", _standardised),
        _cure("it is right once the columns are uncorrelated", _uncorrelated),
    ],
    [_cure("it is right once the classes are equal in size", _with_equal_classes)],
    [_cure("it is right with two classes", lambda case: _with_rows(case, case.y < 2))],
    [_cure("it is right at λ = 0", _unpenalised)],
)
