"""Judging one case: call the candidate solver, and certify what it returns.

If an answer is far off, `tightening.py` decides whether the solver has only stopped early.

`outcome.py` lists the kinds of outcome. A failed answer is "inexact" if it is within `NEAR` of feasible and
of the minimum, and otherwise "wrong". An outcome's gap is its certificate's `distance`: the gap, or a broken
condition if that is larger.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import InputError, NoSolutionError, SolverError
from sparseda.core.formulations import Name, formulation
from sparseda.core.options import nonnegative
from sparseda.validation import conventions, judging
from sparseda.validation.auditing.outcome import Failure, Notes, Outcome
from sparseda.validation.auditing.tightening import after_tries, tighter_settings
from sparseda.validation.certificates import lambda_max, obstacle
from sparseda.validation.certificates.answers import MisspeltError
from sparseda.validation.certificates.evidence import CLEARLY_SELECTED
from sparseda.validation.certificates.verdict import Certificate
from sparseda.validation.diagnosis.exhibit import Exhibit
from sparseda.validation.diagnosis.guesses import Guess
from sparseda.validation.judging import Effort, Question, certify_answer
from sparseda.validation.oracle import ask
from sparseda.validation.protocol.call import Answer, Reply, call
from sparseda.validation.protocol.capture import captured
from sparseda.validation.protocol.process import Command
from sparseda.validation.standardizing import checked_ddof, column_deviations
from sparseda.validation.strategies import FAMILIES, Case

# The solver under audit: a function of (X, y, λ), or a process.
Candidate = Callable[..., Any] | Command

# These options tell the certificate what to accept. They are no part of the problem that a solver is given.
# The first two accept a local minimum, and judge only the first few directions.
_CERTIFICATE_OPTIONS = ("stationary", "directions", "standardize", "ddof")

# These are for the audit alone. One fails missing zeros, and one asks for a number of features in place of λ.
_AUDIT_OPTIONS = ("exact_zeros", "by_size")

# A solver may look for a size on a grid of λ. The steps of glmnet's default grid are at most this ratio.
_GRID_STEP = 1.1


class Judge:
    """What a candidate is held to: a formulation and its options, a tolerance and a convention.

    `tol` is the largest relative gap that passes. `convention` names the package whose scale the candidate
    uses. `tolerance_name` is the candidate's parameter for its own tolerance, if that is not called "tol".
    `settings` are further arguments for the candidate, which are no part of the problem.
    """

    def __init__(
        self,
        name: Name,
        tol: float,
        convention: str | None,
        options: Mapping[str, Any],
        tolerance_name: str | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.formulation = formulation(name)
        self.name = self.formulation.name
        self.tol = nonnegative(tol, "tol", positive=True)
        self.convention = convention
        self.tolerance_name = tolerance_name
        self.options = {key: _scalar(key, value) for key, value in options.items()}
        self.oracle_options = {key: value for key, value in self.options.items() if key not in _AUDIT_OPTIONS}
        self.problem_options = {
            key: value for key, value in self.oracle_options.items() if key not in _CERTIFICATE_OPTIONS
        }
        self.settings = {key: _setting(key, value) for key, value in dict(settings or {}).items()}
        for key in self.settings.keys() & self.formulation.options.keys():
            raise InputError(f"{key} is an option of the problem, and not a setting of the solver")

        # Bad settings are refused now, before a candidate can be blamed for them. Any shape serves for that.
        self.formulation.checked(self.problem_options, n_classes=2, n_features=1)
        checked_ddof(self.options.get("ddof", 1))
        if convention is not None:
            conventions.convention(convention, self.formulation)

    def run(self, candidate: Candidate, case: Case, prove: bool = False) -> Outcome:
        """The outcome of a case. An answer that is far off is wrong only if a tighter tolerance agrees.

        With `prove`, one answer is also set beside the exact minimiser.
        """
        outcome = self._call_once(candidate, case, {}, prove)
        return self.tightened(candidate, case, outcome) if outcome.kind == "wrong" else outcome

    def tightened(self, candidate: Candidate, case: Case, first: Outcome) -> Outcome:
        """The failure `first`, with what ever tighter tolerances of the solver's own do to its gap."""
        if first.tightest is not None:
            return first
        tries = tighter_settings(candidate, self.tolerance_name, self.settings)
        return after_tries(
            first, tries, partial(self._call_once, candidate, case), partial(self.exhibit, case)
        )

    def exhibit(self, case: Case, outcome: Outcome) -> Exhibit | None:
        """The most accurate answer beside the true solution, if that answer fails."""
        accurate = outcome.most_accurate
        if accurate.certificate is None:
            return None
        return judging.exhibit_of(self._question(case), self._lam(case, accurate), accurate.answer)

    def diagnose(
        self, candidate: Candidate, case: Case, outcome: Outcome, mistakes: Sequence[Guess] | None = None
    ) -> Outcome:
        """The outcome with a diagnosis, which is sought among the `mistakes` alone if those are given."""
        if outcome.certificate is None:
            return outcome
        outcome = self.tightened(candidate, case, outcome)
        effort = Effort(excess=True, prove=True, diagnose=True, mistakes=mistakes)
        tightest = outcome.tightest
        if tightest is None:  # The solver has no tolerance to tighten.
            return outcome.with_certificate(self._certify(case, outcome, effort))

        own = self._certify(case, outcome, replace(effort, mistakes=[]))
        if tightest.certificate is not None:
            clearest = self._certify(case, tightest, replace(effort, prove=False))
            if clearest.explained:  # The diagnosis has found the problem that it solves instead.
                own = replace(own, verdict=clearest.verdict, diagnosis=clearest.diagnosis, explained=True)
                return outcome.with_certificate(own)

        if outcome.has_stalled:
            diagnosis = f"it stalls on hard input, as at an iteration limit: {outcome.tightening}"
        elif outcome.gap_stays:
            diagnosis = f"it has converged to something else, or met an iteration limit: {outcome.tightening}"
        else:
            diagnosis = f"it stopped early: {outcome.tightening}"
        return outcome.with_certificate(
            replace(own, verdict=outcome.kind, diagnosis=diagnosis, explained=False)
        )

    def would_pass(self, failure: Failure, tol: float) -> bool:
        """Whether the answer in a failure would pass at another tolerance."""
        case, outcome = failure
        question = replace(self._question(case), tol=tol)
        return certify_answer(question, self._lam(case, outcome), outcome.answer, Effort()).ok

    def as_solved(self, case: Case) -> Case:
        """The case as the candidate solves it, which differs if the candidate standardises the columns."""
        if not self.options.get("standardize"):
            return case
        return replace(case, X=case.X / column_deviations(case.X, self.options.get("ddof", 1)))

    def lambda_max(self, case: Case) -> float:
        """The top of the range of λ for the case as the candidate solves it, roughly."""
        X = self.as_solved(case).X
        return lambda_max(self.formulation, X, case.y, rough=True, **self.problem_options)

    def candidate_lam(self, case: Case) -> float | Array:
        """The case's λ, which is on the papers' scale, on the candidate's scale."""
        if self.convention is None:
            return case.lam
        lam = conventions.convention(self.convention, self.formulation).from_paper_lam(case.lam, case.y)
        return lam if case.is_path else float(lam)

    def candidate_coef(self, case: Case, coef: Array) -> Array:
        """Coefficients of the case as it is solved, as the candidate would return them."""
        if self.options.get("standardize") and self.formulation.family == "direction":
            coef = coef / column_deviations(case.X, self.options.get("ddof", 1))
        if self.convention is None:
            return coef
        return conventions.convention(self.convention, self.formulation).from_paper_coef(coef, case.y)

    def argument(self, case: Case) -> float | Array:
        """What the candidate gets after X and y: its λ, or the number of features that this λ selects."""
        if not self.options.get("by_size"):
            return self.candidate_lam(case)
        return max(self._size_at(case, float(case.lam)), 1)

    def _size_at(self, case: Case, lam: float) -> int:
        """How many features the solution has at a λ on the papers' scale."""
        X = self.as_solved(case).X
        coef = self.formulation.witness("fast").solve(X, case.y, lam, **self.problem_options).coef
        effects = np.abs(np.atleast_2d(coef)).max(axis=0) * X.std(axis=0)
        return int(np.count_nonzero(effects > CLEARLY_SELECTED * effects.max()))

    def _wrong_size(self, case: Case, coef: Array, lam: float) -> str | None:
        """In words, how an answer at λ misses the size asked for, unless a step of a grid would reach it."""
        asked = self.argument(case)
        size = int(np.atleast_2d(coef).any(axis=0).sum())
        if size == asked:
            return None
        try:
            sizes = [size, self._size_at(case, lam * _GRID_STEP), self._size_at(case, lam / _GRID_STEP)]
        except (NoSolutionError, SolverError):  # The path ends within a step.
            return None
        if min(sizes) <= asked <= max(sizes):
            return None
        return f"the answer has too {'many' if size > asked else 'few'} features: {size}, and not {asked}"

    def _call_once(
        self, candidate: Candidate, case: Case, tighter: Mapping[str, float], prove: bool = False
    ) -> Outcome:
        try:
            self.candidate_lam(case)
        except InputError as error:  # The convention does not cover this many classes.
            return Outcome("declined", str(error), asked=False)

        lam = self.argument(case)
        options = {**self.problem_options, **self.settings, **tighter}
        if isinstance(candidate, Command):
            reply = candidate.ask(self.name, case.X, case.y, lam, options)
        elif callable(candidate):
            with captured() as read_noise:
                reply = call(candidate, case.X, case.y, lam, options)
            reply = replace(reply, noise=read_noise().strip())
        else:
            raise InputError(f"the candidate must be a function, not {candidate!r:.100}")

        if reply.status == "answered":
            outcome = self._judge_answers(case, reply, prove)
        else:
            outcome = self._judge_lack_of_answer(case, reply)
        return replace(outcome, noise=reply.noise)

    def _judge_lack_of_answer(self, case: Case, reply: Reply) -> Outcome:
        family = FAMILIES[case.family]
        if reply.status == "refused" and not family.solvable:  # Such a family is built to have no answer.
            return Outcome("passed", reply.message)
        reason = obstacle(self.formulation, case.X, case.y, case.lams, **self.problem_options)
        if reason is not None:  # We cannot show that there is a solution.
            return Outcome("inconclusive", reason)
        if reply.status in ("refused", "raised"):
            is_excused = family.solvable and family.may_refuse  # as at λ = 0, which a solver need not support
            return Outcome("declined" if is_excused else "raised", reply.message)
        return Outcome(reply.status, reply.message)

    def _judge_answers(self, case: Case, reply: Reply, prove: bool) -> Outcome:
        answers = reply.answers
        if judging.lams_along(case.lams, answers) is None:
            return Outcome("unreadable", f"{len(answers)} answers came for {len(case.lams)} values of λ")
        if self.options.get("by_size") and "lam" not in answers[0]:
            return Outcome("unreadable", 'a solver that is asked for a size must report its "lam"')
        try:
            certificates = self._certificates(case, answers, prove)
        except MisspeltError as error:
            return Outcome("unreadable", str(error))

        notes = self._notes(case, answers, certificates)
        outcome = replace(_worst(case, answers, certificates), notes=notes)
        if reply.changed and outcome.kind != "wrong":
            quality = "nearly right" if outcome.failed else "right"
            message = f"the answer is {quality}, but the solver wrote to {reply.changed}"
            return Outcome("changed its input", message)
        if self.options.get("by_size") and outcome.kind in ("passed", "inexact"):
            wrong_size = self._wrong_size(case, answers[0]["coef"], certificates[0].lam)
            if wrong_size:
                return Outcome("missed the size", wrong_size)
        if outcome.kind != "passed":
            return outcome
        if notes.n_spurious and self.options.get("exact_zeros"):
            message = f"the answer is not 0 in {notes.n_spurious} of the places where the solution is"
            return replace(outcome, kind="lacks zeros", message=message)
        if notes.has_own_lam and not any(answer["coef"].any() for answer in answers):
            return replace(
                outcome, kind="inconclusive", message="it chose a λ at which no feature is selected"
            )
        return outcome

    def _certificates(self, case: Case, answers: list[Answer], prove: bool) -> list[Certificate]:
        """Those of the answers up to the first wrong one. With `prove`, the middle one has a proof."""
        question = self._question(case)
        lams = np.atleast_1d(self.candidate_lam(case))
        certificates = []
        for index, answer in enumerate(answers):
            effort = Effort(excess=True, prove=prove and index == len(answers) // 2)
            certificates.append(certify_answer(question, lams[_place(case, index)], answer, effort))
            if certificates[-1].verdict == "wrong":
                break
        return certificates

    def _notes(self, case: Case, answers: list[Answer], certificates: list[Certificate]) -> Notes:
        judged_lams = [certificate.lam for certificate in certificates]
        has_own_lam = len(answers) != len(case.lams) or any(
            map(judging.is_another_lam, judged_lams, case.lams)
        )
        return Notes(
            unchecked=certificates[0].unchecked,
            has_own_lam=has_own_lam and not self.options.get("by_size"),
            has_zeros=not all(answer["coef"].all() for answer in answers),
            n_spurious=sum(certificate.spurious or 0 for certificate in certificates),
            proved=next((certificate for certificate in certificates if certificate.proved), None),
        )

    def _question(self, case: Case) -> Question:
        return ask(
            self.formulation, case.X, case.y, tol=self.tol, convention=self.convention, **self.oracle_options
        )

    def _lam(self, case: Case, outcome: Outcome) -> float:
        return float(np.atleast_1d(self.candidate_lam(case))[outcome.index])

    def _certify(self, case: Case, outcome: Outcome, effort: Effort) -> Certificate:
        return certify_answer(self._question(case), self._lam(case, outcome), outcome.answer, effort)


def _place(case: Case, index: int) -> int:
    """The place of the λ that was asked for with an answer. A solver's own grid may be the longer."""
    return min(index, len(case.lams) - 1)


def _worst(case: Case, answers: list[Answer], certificates: list[Certificate]) -> Outcome:
    """The worst failure. If there is none, the largest gap that passed."""
    failing = [
        index for index, each in enumerate(certificates) if not each.ok and each.verdict != "inconclusive"
    ]
    if failing:
        index = max(
            failing, key=lambda at: (certificates[at].verdict != "inexact", certificates[at].distance)
        )
        certificate = certificates[index]
        failure = Outcome("wrong", gap=certificate.distance, index=_place(case, index), answer=answers[index])
        return failure.with_certificate(certificate)  # which may lower its kind to "inexact"

    largest_gap = max((certificate.gap for certificate in certificates if certificate.ok), default=0.0)
    for certificate in certificates:
        if certificate.verdict == "inconclusive":
            reason = (
                certificate.notes[0] if certificate.notes else "rounding hides whether the answer is right"
            )
            return Outcome("inconclusive", reason, gap=largest_gap)
    return Outcome("passed", gap=largest_gap)


def _setting(key: str, value: object) -> Any:
    """A setting as one word of a request."""
    if not re.fullmatch(r"[A-Za-z_][\w.]*", str(key)):
        raise InputError(f"{key!r} cannot be the name of a solver's parameter")
    if not isinstance(value, Real | np.bool_) and not (
        isinstance(value, str) and re.fullmatch(r"[^\s=]+", value)
    ):
        raise InputError(f"the setting {key} must be one number or one word, not {value!r:.100}")
    return _scalar(key, value)


def _scalar(key: str, value: object) -> Any:
    """An option as a plain Python value, which a request and a counterexample's file can hold."""
    if not (value is None or isinstance(value, str | Real | np.bool_)):
        raise InputError(f"an audit varies the size of the problem, so {key} must be one number or a word")
    return value.item() if isinstance(value, np.generic) else value
