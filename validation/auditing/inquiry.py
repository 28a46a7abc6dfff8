"""Which mistake explains which failure.

A mistake that fits one answer is only a suspect. It is confirmed once it has predicted the answers to fresh
cases. Confirmed mistakes then compete: a failure goes to the one, of those that explain it, which predicts
the most. A mistake that explains only some failures of its family is dropped. If none is left, the failures'
symptoms are named instead.

An answer that has stalled short of the solution fits any mistake that shrinks the coefficients. So it
neither raises a suspect nor confirms one, though a mistake that is confirmed elsewhere may explain it.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from operator import methodcaller

from sparseda.validation.auditing.judge import Candidate, Judge
from sparseda.validation.auditing.symptoms import Syndrome, shared_syndrome
from sparseda.validation.auditing.witness import Mistake, Prediction, Witness, witness_of
from sparseda.validation.diagnosis import likeliest_fit
from sparseda.validation.diagnosis.faults import faults_among, further_imitations, simple_imitations
from sparseda.validation.strategies import Case

# The families with few columns and nothing special, where no iteration limit should bite. Unequal classes
# come first, since several mistakes look the same with equal ones.
PLAIN = ("unequal", "balanced")

_MOST_SEARCHES_OF_GUESSES = 15  # A search of all the guesses is slow, so only this many failures get one.
_MOST_COSTLY_SEARCHES = 6  # the same for a statement, where each guess takes a solve
_MOST_SEARCHES_OF_IMITATIONS = 3  # This one takes hundreds of solves.
_FRESH_CASES = 20  # the most that are drawn from one family
_FRESH_FAILURES = 5  # A prediction is tried on this many failures among them,
_DECISIVE = 3  # and stands if it holds for most of that number.
_SECONDS_FOR_FRESH_FAILURES = 20.0  # After this, a slow solver is asked for only the decisive number.
_STRAY_REFITS = 0.2  # Hard input makes even a constant need a refit, up to this often for each time it holds.
_WITNESSES_OF_SYMPTOMS = 8  # A symptom is true or false, and so needs more failures than a prediction does.

# An endless series of cases of one family, which the audit has not yet used.
FreshCases = Callable[[str], Iterator[Case]]


@dataclass
class Inquiry:
    """The inquiry into some failures, the `witnesses`, which come with the most telling first."""

    judge: Judge
    candidate: Candidate
    fresh_cases: FreshCases
    witnesses: list[Witness]
    _family_of: dict[Mistake, str] = field(default_factory=dict)  # where each mistake was confirmed
    _fresh: dict[str, list[Witness]] = field(default_factory=dict)
    _n_searches_of_guesses: int = 0
    _n_searches_of_imitations: int = 0

    def explanations(self) -> dict[Witness, Mistake | Syndrome]:
        """The explanation of each witness that has one."""
        for witness in self.witnesses:
            if not (witness.outcome.has_stalled or self._is_explained(witness)):
                self._seek_mistake(witness)

        mistakes = self._winners()
        if mistakes:  # The few failures that they leave come from hard input, and have nothing in common.
            firsts = {each: next(filter(each.is_explained_by, mistakes), None) for each in self.witnesses}
            return {witness: mistake for witness, mistake in firsts.items() if mistake is not None}
        syndrome = self._syndrome()
        return {each: syndrome for each in self.witnesses if syndrome is not None and syndrome.shows_in(each)}

    def varies_by_case(self, mistake: Mistake) -> bool:
        """Whether its numbers have to be fitted again for more than a few failures."""
        predictions = [witness.prediction_by(mistake) for witness in self._all_witnesses]
        n_refitted = predictions.count(Prediction.HOLDS_IF_REFITTED)
        return n_refitted > _STRAY_REFITS * predictions.count(Prediction.HOLDS)

    def own_fault_recurs(self, witness: Witness) -> bool:
        """Whether fresh failures, too, show a fault by themselves, as a wrong intercept does."""

        def shows_own_fault(fresh: Witness) -> bool:
            return self.judge.diagnose(self.candidate, fresh.case, fresh.outcome, []).explained

        return self._is_borne_out(shows_own_fault, witness)

    def staying_gap_recurs(self, witness: Witness) -> bool:
        """Whether fresh failures, too, keep their gap when the solver's tolerance is tightened."""
        return self._is_borne_out(lambda fresh: fresh.outcome.gap_stays, witness)

    def _is_borne_out(self, prediction: Callable[[Witness], bool], witness: Witness) -> bool:
        """Whether what one failure suggests holds in fresh ones. A fault may not show in every case."""
        held = [prediction(fresh) for fresh in self._fresh_failures(witness.case.family)]
        if len(held) > 1 and all(held):
            return True
        # If the fault is rare, wrong answers in other families make up the number.
        others = [each for each in self._wrong_answers if each is not witness]
        held += map(prediction, others[: _FRESH_FAILURES - len(held)])
        return sum(held) >= _DECISIVE

    @property
    def _wrong_answers(self) -> list[Witness]:
        return [witness for witness in self.witnesses if witness.outcome.is_serious]

    @property
    def _all_witnesses(self) -> list[Witness]:
        return list(chain(self.witnesses, *self._fresh.values()))

    def _winners(self) -> list[Mistake]:
        """The confirmed mistakes from the best down. Each explains failures that the better ones do not."""
        left = self._all_witnesses
        mistakes = [mistake for mistake in self._family_of if not self._is_partial(mistake)]
        mistakes.sort(key=lambda mistake: sum(each.prediction_by(mistake) for each in left), reverse=True)
        winners: list[Mistake] = []
        for mistake in mistakes:
            still_left = [witness for witness in left if not witness.is_explained_by(mistake)]
            if not winners or len(left) - len(still_left) >= _DECISIVE:
                winners.append(mistake)
                left = still_left
        return winners

    def _is_explained(self, witness: Witness) -> bool:
        return any(map(witness.is_explained_by, self._family_of))

    def _seek_mistake(self, witness: Witness) -> None:
        """Confirm each suspect that fresh cases bear out, until one predicts them all as it stands."""
        family = witness.case.family
        for suspect in self._suspects(witness):
            if self._is_borne_out(methodcaller("is_explained_by", suspect), witness):
                self._family_of[suspect] = family
                predictions = {fresh.prediction_by(suspect) for fresh in self._fresh_failures(family)}
                if predictions <= {Prediction.HOLDS}:
                    return

    def _suspects(self, witness: Witness) -> Iterator[Mistake]:
        """The mistakes that fit one answer, the simplest first."""
        exhibit = witness.exhibit
        most = _MOST_COSTLY_SEARCHES if self.judge.formulation.costly else _MOST_SEARCHES_OF_GUESSES
        if exhibit is None or self._n_searches_of_guesses >= most:
            return
        self._n_searches_of_guesses += 1
        fit = likeliest_fit(exhibit.failed, mistakes=None)
        guess = fit.guess if fit else None
        if guess is not None and not guess.n_fitted:
            yield guess

        is_wrong = bool(self._wrong_answers)
        imitates = self._is_worth_imitating(witness)
        self._n_searches_of_imitations += imitates
        if imitates:
            yield from faults_among(simple_imitations(exhibit), exhibit, may_refit=is_wrong)
        if guess is not None and guess.n_fitted:
            yield guess
        if imitates:
            yield from faults_among(further_imitations(exhibit), exhibit, may_refit=is_wrong)

    def _is_worth_imitating(self, witness: Witness) -> bool:
        """Of inexact answers, only those are that neither an early stop nor hard input accounts for."""
        outcome = witness.outcome
        if witness.clear_exhibit is None or self._n_searches_of_imitations >= _MOST_SEARCHES_OF_IMITATIONS:
            return False
        has_stopped_early = bool(outcome.tightening) and not outcome.gap_stays
        return outcome.is_serious or (witness.case.family in PLAIN and not has_stopped_early)

    def _is_partial(self, mistake: Mistake) -> bool:
        """Whether the true mistake seems to be an unknown one, which only amounts to this one in some cases.

        It does if this one leaves wrong answers unexplained in its own family, or explains only answers that
        have too few features to refute it.
        """
        telling = [witness for witness in self._all_witnesses if _can_refute(witness, mistake)]
        unexplained = [each for each in telling if each.outcome.is_serious and not self._is_explained(each)]
        if any(witness.is_explained_by(mistake) for witness in telling):
            fresh = self._fresh_failures(self._family_of[mistake])
            unexplained = [witness for witness in unexplained if witness in fresh]
        return len(unexplained) > 1  # One may have another cause.

    def _syndrome(self) -> Syndrome | None:
        """What the failures have in common, if any is a wrong answer."""
        first = next(filter(_can_show_symptoms, self._wrong_answers), None)
        if first is None:
            return None
        witnesses = filter(_can_show_symptoms, [*self._fresh_failures(first.case.family), *self.witnesses])
        return shared_syndrome(list(islice(witnesses, _WITNESSES_OF_SYMPTOMS)))

    def _fresh_failures(self, family: str) -> list[Witness]:
        if family not in self._fresh:
            deadline = time.monotonic() + _SECONDS_FOR_FRESH_FAILURES
            failures = self._fresh[family] = []
            for witness in islice(self._draw_failures(family), _FRESH_FAILURES):
                failures.append(witness)
                if len(failures) >= _DECISIVE and time.monotonic() > deadline:
                    break
        return self._fresh[family]

    def _draw_failures(self, family: str) -> Iterator[Witness]:
        for case in islice(self.fresh_cases(family), _FRESH_CASES):
            outcome = self.judge.run(self.candidate, case)
            if outcome.kind in ("hung", "crashed"):
                return
            if outcome.explained:  # It has passed, or has failed in some plainer way.
                continue
            witness = witness_of(self.judge, self.candidate, case, outcome)
            accurate = witness.outcome.most_accurate
            is_empty = accurate.failed and not accurate.has_features
            # An empty answer fits any mistake that raises λ.
            if not (is_empty or witness.outcome.has_stalled):
                yield witness


def _can_show_symptoms(witness: Witness) -> bool:
    return witness.clear_exhibit is not None and witness.outcome.most_accurate.has_features


def _can_refute(witness: Witness, mistake: Mistake) -> bool:
    """Whether the answer has more free numbers than the mistake has fitted ones."""
    exhibit = witness.clear_exhibit
    return exhibit is not None and exhibit.n_independent > mistake.n_fitted
