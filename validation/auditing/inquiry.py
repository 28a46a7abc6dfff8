"""Which mistake explains which failure.

A mistake that fits one answer is only a suspect. It is confirmed once it has predicted the answers to fresh
cases. Confirmed mistakes then compete: a failure goes to the one, of those that explain it, which explains
the most. Where none does, or one explains only some failures of its family, their symptoms are named instead.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from operator import methodcaller

from sparseda.validation.auditing.judge import Candidate, Judge
from sparseda.validation.auditing.symptoms import Syndrome, shared_syndrome
from sparseda.validation.auditing.witness import Mistake, Witness, witness_of
from sparseda.validation.diagnosis import likeliest_guess
from sparseda.validation.diagnosis.faults import faults_among, further_imitations, simple_imitations
from sparseda.validation.strategies import Case

# The families with few columns and nothing special, where no iteration limit should bite. Unequal classes
# come first, since several mistakes look the same with equal ones.
PLAIN = ("unequal", "balanced")

_MOST_SEARCHES_OF_GUESSES = 15  # A search of all the guesses is slow, so only this many failures get one.
_MOST_SEARCHES_OF_IMITATIONS = 3  # This one takes hundreds of solves.
_FRESH_CASES = 20  # the most that are drawn from one family
_FRESH_FAILURES = 5  # A prediction is tried on this many failures among them,
_DECISIVE = 3  # and stands if it holds for most of that number.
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
            if not self._is_explained(witness):
                self._seek_mistake(witness)

        mistakes = list(self._family_of)
        if len(mistakes) > 1:
            mistakes.sort(key=self._count_explained, reverse=True)
        # Beside a sound mistake, the few failures that are left come from hard input, and share nothing.
        syndrome = self._syndrome() if all(map(self._is_partial, mistakes)) else None

        found: dict[Witness, Mistake | Syndrome] = {}
        for witness in self.witnesses:
            if syndrome is not None and syndrome.shows_in(witness):
                found[witness] = syndrome
            elif mistake := next(filter(witness.is_explained_by, mistakes), None):
                found[witness] = mistake
        return found

    def is_borne_out(self, prediction: Callable[[Witness], bool], witness: Witness) -> bool:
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

    def _count_explained(self, mistake: Mistake) -> int:
        witnesses = chain(self.witnesses, *self._fresh.values())
        return sum(witness.is_explained_by(mistake) for witness in witnesses)

    def _is_explained(self, witness: Witness) -> bool:
        return any(map(witness.is_explained_by, self._family_of))

    def _seek_mistake(self, witness: Witness) -> None:
        """Confirm each suspect that fresh cases bear out, until one has predicted them all."""
        family = witness.case.family
        for suspect in self._suspects(witness):
            if self.is_borne_out(methodcaller("is_explained_by", suspect), witness):
                self._family_of[suspect] = family
                if all(fresh.is_explained_by(suspect) for fresh in self._fresh_failures(family)):
                    return

    def _suspects(self, witness: Witness) -> Iterator[Mistake]:
        """The mistakes that fit one answer, the simplest first."""
        exhibit = witness.exhibit
        if exhibit is None or self._n_searches_of_guesses >= _MOST_SEARCHES_OF_GUESSES:
            return
        self._n_searches_of_guesses += 1
        guess = likeliest_guess(exhibit.failed, among=None)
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
        """Whether it leaves wrong answers in its own family that no mistake explains, and not just one.

        The true mistake is then an unknown one, which only amounts to this one in some cases.
        """
        fresh = self._fresh_failures(self._family_of[mistake])
        return sum(_is_telling(each) and not self._is_explained(each) for each in fresh) > 1

    def _syndrome(self) -> Syndrome | None:
        """What the failures have in common, if any is a wrong answer."""
        first = next(filter(_can_show_symptoms, self._wrong_answers), None)
        if first is None:
            return None
        witnesses = filter(_can_show_symptoms, [*self._fresh_failures(first.case.family), *self.witnesses])
        return shared_syndrome(list(islice(witnesses, _WITNESSES_OF_SYMPTOMS)))

    def _fresh_failures(self, family: str) -> list[Witness]:
        if family not in self._fresh:
            self._fresh[family] = list(islice(self._draw_failures(family), _FRESH_FAILURES))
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
            if not is_empty:  # An empty answer fits any mistake that raises λ.
                yield witness


def _can_show_symptoms(witness: Witness) -> bool:
    return witness.clear_exhibit is not None and witness.outcome.most_accurate.has_features


def _is_telling(witness: Witness) -> bool:
    """Whether its coefficients are wrong, and are enough to have shown a mistake with a fitted number."""
    exhibit = witness.clear_exhibit
    return witness.outcome.is_serious and exhibit is not None and exhibit.n_independent > 1
