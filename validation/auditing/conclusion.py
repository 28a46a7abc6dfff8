"""What an audit's failures say about the solver: a cause for each group of them.

A solver is called wrong only on evidence. Any of these is enough:

- a failure that explains itself, such as an error, a NaN or a wrong intercept;
- an objective that is far above the minimum, and that the solver's own tolerance does not mend;
- a mistake that explains one answer, and then *predicts* the answers to fresh cases;
- a gap that stays as that tolerance is tightened, in fresh cases that are well conditioned.

With none of it, the solver is right but inexact, and the report gives the tolerance at which it passes.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

from sparseda.validation.auditing.causes import Cause
from sparseda.validation.auditing.counterexample import Counterexample, origin_of
from sparseda.validation.auditing.groups import Group, cause_of
from sparseda.validation.auditing.judge import Candidate, Judge
from sparseda.validation.auditing.outcome import Failure, Outcome
from sparseda.validation.auditing.report import Report
from sparseda.validation.auditing.shrink import shrink
from sparseda.validation.diagnosis import sufficient
from sparseda.validation.diagnosis.guesses import Guess
from sparseda.validation.strategies import FAMILIES, Case

# The families with few columns and nothing special, where no iteration limit should bite. Unequal classes
# come first, since several mistakes look the same with equal ones.
_PLAIN = ("unequal", "balanced")

_MOST_DIAGNOSES = 15  # A search of all the guesses is slow, so only this many groups get one.
_FRESH_CASES = 20  # the most on which one prediction is tried
_DECISIVE = 3  # A prediction stands once it has held this often, and falls once it has failed this often.

_CONVERGED_ELSEWHERE = "it has converged to something else"

# An endless series of cases of one family, which the audit has not yet used.
FreshCases = Callable[[str], Iterator[Case]]


class _Explanation(NamedTuple):
    """A failure with its diagnosis. Groups with the same `key` have one cause."""

    key: object
    failure: Failure
    mistake: Guess | None = None


def conclude(
    report: Report, candidate: Candidate, groups: list[Group], fresh_cases: FreshCases, seconds: float
) -> None:
    """Give the report its causes. Their cases are shrunk for about `seconds` in all."""
    judge = report.judge
    inquiry = _Inquiry(judge, candidate, fresh_cases)
    explanations: dict[object, _Explanation] = {}
    counts: dict[object, Counter[str]] = {}
    for group in sorted(groups, key=_order_of_inquiry):
        # A fault that needs special input shows in the worst case of its family.
        is_special = not group.is_serious and group.family not in _PLAIN
        explanation = inquiry.explain(group.worst if is_special else group.clearest)
        explanations.setdefault(explanation.key, explanation)
        counts.setdefault(explanation.key, Counter())[group.family] += group.count

        outcome = explanation.failure.outcome
        report.tightened |= bool(outcome.tightening)
        if outcome.gap_stays and not outcome.is_serious:
            report.stuck.append(group.family)

    has_wrong_answers = any(each.failure.outcome.kind == "wrong" for each in explanations.values())
    for key, (_, failure, mistake) in explanations.items():
        mistakes = [] if mistake is None else [mistake]
        case, outcome = shrink(judge, candidate, failure, mistakes, seconds / len(explanations))
        if key == _CONVERGED_ELSEWHERE:
            outcome = _with_diagnosis(outcome, "wrong", f"{_CONVERGED_ELSEWHERE}: {outcome.tightening}")
        elif key == "inexact" and has_wrong_answers and not outcome.tightening:
            outcome = _with_diagnosis(
                outcome, "inexact", "smaller errors, from an early stop or another cause"
            )
        counterexample = Counterexample(judge, case, outcome, origin=origin_of(candidate))
        is_core = any(map(report.is_core, counts[key]))
        report.causes.append(Cause(dict(counts[key].most_common()), is_core, counterexample))
    report.causes.sort(key=lambda cause: (not cause.is_core, cause.kind == "inexact", -cause.count))

    if all(cause.kind == "inexact" for cause in report.causes):
        report.passes_at = _passing_tolerance(report, [group.worst for group in groups])


def _order_of_inquiry(group: Group) -> tuple[bool, bool, int, float]:
    """Empty answers say least, so they come last. Before them, serious groups come before inexact ones.

    Among serious groups the plainest come first. Among inexact ones the plain do, and then the worst.
    """
    place = list(FAMILIES).index(group.family) if group.is_serious else 0
    if group.family in _PLAIN:
        place = _PLAIN.index(group.family) - len(_PLAIN)
    return not group.clearest.outcome.has_features, not group.is_serious, place, -group.worst.outcome.gap


@dataclass
class _Inquiry:
    """Explains failures one by one, and remembers what fresh cases have confirmed."""

    judge: Judge
    candidate: Candidate
    fresh_cases: FreshCases
    mistakes: list[Guess] = field(default_factory=list)
    has_converged_elsewhere: bool = False
    n_diagnoses: int = 0

    def explain(self, failure: Failure) -> _Explanation:
        """The cause of one failure."""
        case, outcome = failure
        if outcome.explained:
            return _Explanation(cause_of(outcome), failure)

        outcome = self.judge.tightened(self.candidate, case, outcome)
        mistake = self._find_mistake(case, outcome)
        outcome = self.judge.diagnose(self.candidate, case, outcome, [] if mistake is None else [mistake])
        failure = Failure(case, outcome)
        if mistake is not None:
            return _Explanation(mistake.name, failure, mistake)
        if outcome.gap_stays and not outcome.explained and self._has_converged_elsewhere(case.family):
            return _Explanation(_CONVERGED_ELSEWHERE, failure)
        return _Explanation(
            cause_of(outcome) if outcome.is_serious or outcome.explained else "inexact", failure
        )

    def _find_mistake(self, case: Case, outcome: Outcome) -> Guess | None:
        """A mistake that is confirmed already and explains this answer, or else a new one that is."""
        known = self.judge.suspect(case, outcome, among=self.mistakes) if self.mistakes else None
        if known is not None or not outcome.most_accurate.failed or self.n_diagnoses >= _MOST_DIAGNOSES:
            return known
        self.n_diagnoses += 1
        suspect = self.judge.suspect(case, outcome, among=None)
        if suspect is None:
            return None

        def predicts(fresh_case: Case, fresh_outcome: Outcome) -> bool:
            return self.judge.suspect(fresh_case, fresh_outcome, among=[suspect]) is not None

        if not self._is_borne_out(predicts, case.family):
            return None
        self.mistakes.append(suspect)
        return suspect

    def _has_converged_elsewhere(self, family: str) -> bool:
        if not self.has_converged_elsewhere and family in _PLAIN:
            self.has_converged_elsewhere = self._is_borne_out(lambda _, outcome: outcome.gap_stays, family)
        return self.has_converged_elsewhere

    def _is_borne_out(self, prediction: Callable[[Case, Outcome], bool], family: str) -> bool:
        """Whether a prediction holds in a family's fresh failures. A fault may not show in every case."""
        held: Counter[bool] = Counter()
        for case in islice(self.fresh_cases(family), _FRESH_CASES):
            outcome = self.judge.run(self.candidate, case)
            if outcome.kind in ("hung", "crashed"):
                break
            if outcome.explained:  # It has passed, or has failed in some plainer way.
                continue
            outcome = self.judge.tightened(self.candidate, case, outcome)
            if not outcome.most_accurate.has_features and outcome.most_accurate.failed:
                continue  # An empty answer fits any mistake that raises λ enough.
            held[prediction(case, outcome)] += 1
            if max(held.values()) == _DECISIVE:
                break
        return held[True] == _DECISIVE or (held[True] > 1 and not held[False])


def _passing_tolerance(report: Report, worst: list[Failure]) -> float:
    """The least power of ten at which the worst answers pass."""
    judge = report.judge
    largest_gap = max(tally.worst_gap for tally in report.families.values())
    return sufficient(
        largest_gap or judge.tol, lambda tol: all(judge.would_pass(each, tol) for each in worst)
    )


def _with_diagnosis(outcome: Outcome, verdict: str, diagnosis: str) -> Outcome:
    assert outcome.certificate is not None
    return outcome.with_certificate(replace(outcome.certificate, verdict=verdict, diagnosis=diagnosis))
