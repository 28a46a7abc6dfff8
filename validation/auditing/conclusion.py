"""What an audit's failures say about the solver: a cause for each group of them.

A solver is called wrong only on evidence. Any of these is enough:

- a failure that explains itself, such as an error, a NaN or a wrong intercept, which must recur if slight;
- an objective that is far above the minimum, unless a tighter tolerance mends it or an iteration limit fits;
- a mistake that explains one answer, and then *predicts* the answers to fresh cases;
- a gap that stays as that tolerance is tightened, in fresh cases that are well conditioned.

With none of it, the solver is right but inexact, and the report gives the tolerance at which it passes.
"""

from collections import Counter
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from sparseda.validation.auditing.causes import Cause
from sparseda.validation.auditing.counterexample import Counterexample, origin_of
from sparseda.validation.auditing.groups import Group, cause_of
from sparseda.validation.auditing.inquiry import PLAIN, FreshCases, Inquiry
from sparseda.validation.auditing.judge import Candidate, Judge
from sparseda.validation.auditing.outcome import Failure, Outcome
from sparseda.validation.auditing.report import Report
from sparseda.validation.auditing.shrink import shrink
from sparseda.validation.auditing.symptoms import Syndrome
from sparseda.validation.auditing.witness import Mistake, Witness, witness_of
from sparseda.validation.diagnosis import sufficient
from sparseda.validation.diagnosis.guesses import Guess
from sparseda.validation.strategies import FAMILIES, Case

_CONVERGED_ELSEWHERE = "it has converged to something else"
_DID_NOT_RECUR = "the error is small, and fresh cases do not show it"
_VARIES = "the amount differs from case to case"


class _Finding(NamedTuple):
    """A failure with its diagnosis, and what that rests on. Groups with the same `key` have one cause."""

    key: object
    failure: Failure
    explanation: Mistake | Syndrome | None = None
    varies_by_case: bool = False  # whether the numbers in the diagnosis hold for its own case alone


def conclude(
    report: Report, candidate: Candidate, groups: list[Group], fresh_cases: FreshCases, seconds: float
) -> None:
    """Give the report its causes. Their cases are shrunk for about `seconds` in all."""
    judge = report.judge
    groups = sorted(groups, key=_order_of_inquiry)
    findings: dict[object, _Finding] = {}
    counts: dict[object, Counter[str]] = {}
    for group, finding in zip(groups, _findings(judge, candidate, groups, fresh_cases), strict=True):
        findings.setdefault(finding.key, finding)
        counts.setdefault(finding.key, Counter())[group.family] += group.count

        outcome = finding.failure.outcome
        report.tightened |= bool(outcome.tightening)
        if outcome.gap_stays and not outcome.is_serious:
            report.stuck.append(group.family)

    has_wrong_answers = any(each.failure.outcome.kind == "wrong" for each in findings.values())
    for key, (_, failure, explanation, varies_by_case) in findings.items():
        diagnose = partial(_diagnosed, judge, candidate, explanation)
        case, outcome = shrink(judge, candidate, failure, diagnose, seconds / len(findings))
        if key == _CONVERGED_ELSEWHERE:
            outcome = outcome.with_diagnosis("wrong", f"{_CONVERGED_ELSEWHERE}: {outcome.tightening}")
        elif varies_by_case and outcome.certificate is not None:
            outcome = outcome.with_diagnosis("wrong", f"{outcome.certificate.diagnosis} ({_VARIES})")
        elif key == "inexact" and has_wrong_answers and not outcome.tightening:
            outcome = outcome.with_diagnosis("inexact", "smaller errors, from an early stop or another cause")
        counterexample = Counterexample(judge, case, outcome, origin=origin_of(candidate))
        is_core = any(map(report.is_core, counts[key]))
        report.causes.append(Cause(dict(counts[key].most_common()), is_core, counterexample))
    report.causes.sort(key=lambda cause: (not cause.is_core, cause.kind == "inexact", -cause.count))

    if report.finding == "inexact":
        report.passes_at = _passing_tolerance(report, [group.worst for group in groups])


def _order_of_inquiry(group: Group) -> tuple[bool, bool, int, float]:
    """Empty answers say least, so they come last. Before them, serious groups come before inexact ones.

    Among serious groups the plainest come first. Among inexact ones the plain do, and then the worst.
    """
    place = list(FAMILIES).index(group.family) if group.is_serious else 0
    if group.family in PLAIN:
        place = PLAIN.index(group.family) - len(PLAIN)
    return not group.clearest.outcome.has_features, not group.is_serious, place, -group.worst.outcome.gap


@np.errstate(all="ignore")  # A mistake that is only tried may divide by 0, or overflow.
def _findings(
    judge: Judge, candidate: Candidate, groups: list[Group], fresh_cases: FreshCases
) -> list[_Finding]:
    """The finding on one failure of each group."""
    failures = [_representative(group) for group in groups]
    witnesses = {
        place: witness_of(judge, candidate, case, outcome)
        for place, (case, outcome) in enumerate(failures)
        if not outcome.explained
    }
    inquiry = Inquiry(judge, candidate, fresh_cases, list(witnesses.values()))
    explanations = inquiry.explanations()

    @cache
    def has_converged_elsewhere() -> bool:
        stuck = [each for each in inquiry.witnesses if each.outcome.gap_stays and each.case.family in PLAIN]
        return any(inquiry.staying_gap_recurs(each) for each in stuck if each not in explanations)

    def finding_on(witness: Witness) -> _Finding:
        explanation = explanations.get(witness)
        outcome = _diagnosed(judge, candidate, explanation, witness.case, witness.outcome)
        failure = Failure(witness.case, outcome)
        if explanation is not None:
            varies_by_case = not isinstance(explanation, Syndrome) and inquiry.varies_by_case(explanation)
            return _Finding(explanation.name, failure, explanation, varies_by_case)
        rests_on_small_error = outcome.is_serious and not witness.outcome.is_serious
        if rests_on_small_error and not inquiry.own_fault_recurs(witness):
            assert outcome.certificate is not None
            outcome = outcome.with_diagnosis("inexact", f"{outcome.certificate.diagnosis} ({_DID_NOT_RECUR})")
            return _Finding(cause_of(outcome), Failure(witness.case, outcome))
        if outcome.gap_stays and not outcome.explained and has_converged_elsewhere():
            return _Finding(_CONVERGED_ELSEWHERE, failure)
        is_merely_inexact = not (outcome.is_serious or outcome.explained or outcome.has_stalled)
        return _Finding("inexact" if is_merely_inexact else cause_of(outcome), failure)

    return [
        finding_on(witnesses[place]) if place in witnesses else _Finding(cause_of(failure.outcome), failure)
        for place, failure in enumerate(failures)
    ]


def _representative(group: Group) -> Failure:
    """A fault that needs special input shows in the worst case of its family."""
    is_special = not group.is_serious and group.family not in PLAIN
    return group.worst if is_special else group.clearest


@np.errstate(all="ignore")
def _diagnosed(
    judge: Judge, candidate: Candidate, explanation: Mistake | Syndrome | None, case: Case, outcome: Outcome
) -> Outcome:
    """The outcome with the explanation as its diagnosis, if that holds here. No other mistake is sought."""
    if isinstance(explanation, Guess):
        return judge.diagnose(candidate, case, outcome, [explanation])
    outcome = judge.diagnose(candidate, case, outcome, [])
    if explanation is None:
        return outcome
    witness = Witness(judge, candidate, case, outcome)
    if witness.exhibit is None:
        return outcome
    if isinstance(explanation, Syndrome):
        text = explanation.name if explanation.shows_in(witness) else None
    else:
        fault = explanation.on(witness.exhibit)
        text = fault.text if fault else None
    return outcome if text is None else outcome.with_diagnosis("wrong", text)


def _passing_tolerance(report: Report, worst: list[Failure]) -> float | None:
    """The least power of ten at which the worst answers pass, if there is one."""
    judge = report.judge
    largest_gap = max(tally.worst_gap for tally in report.families.values())
    return sufficient(
        largest_gap or judge.tol, lambda tol: all(judge.would_pass(each, tol) for each in worst)
    )
