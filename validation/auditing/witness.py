"""A failure as evidence: which mistakes explain it, and what the solver does on cases that are like it."""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

from sparseda.validation.auditing.judge import Candidate, Judge
from sparseda.validation.auditing.outcome import Outcome
from sparseda.validation.diagnosis import likeliest_fit
from sparseda.validation.diagnosis.exhibit import Exhibit
from sparseda.validation.diagnosis.faults import Fault
from sparseda.validation.diagnosis.guesses import Guess
from sparseda.validation.strategies import Case

# A mistake is a neighbouring problem that the answers solve, or a fault whose imitation reproduces them.
Mistake = Guess | Fault


class Prediction(IntEnum):
    """How well a mistake that was found on one case predicts the answer to another, as a score."""

    FAILS = 0
    HOLDS_IF_REFITTED = 1
    HOLDS = 2


@dataclass(eq=False)
class Witness:
    """A case that the candidate has failed, with the `outcome` once its tolerance has been tightened."""

    judge: Judge
    candidate: Candidate
    case: Case
    outcome: Outcome
    _predictions: dict[Mistake, Prediction] = field(default_factory=dict)

    @cached_property
    def exhibit(self) -> Exhibit | None:
        """The most accurate answer beside the true solution, if that answer still fails."""
        return self.judge.exhibit(self.case, self.outcome)

    @property
    def clear_exhibit(self) -> Exhibit | None:
        """The same, if the two differ by enough to compare them."""
        return self.exhibit if self.exhibit is not None and self.exhibit.differs_clearly else None

    def is_explained_by(self, mistake: Mistake) -> bool:
        """Whether a mistake that was found on another case accounts for this answer too."""
        return self.prediction_by(mistake) != Prediction.FAILS

    def prediction_by(self, mistake: Mistake) -> Prediction:
        """The same, and whether the mistake's numbers had to change for that."""
        if self.exhibit is None:
            return Prediction.FAILS
        if mistake not in self._predictions:
            self._predictions[mistake] = _prediction(mistake, self.exhibit)
        return self._predictions[mistake]


def _prediction(mistake: Mistake, exhibit: Exhibit) -> Prediction:
    if isinstance(mistake, Guess):
        fit = likeliest_fit(exhibit.failed, [mistake])
        if fit is None:
            return Prediction.FAILS
        is_refitted = fit.is_refitted
    else:
        fault = mistake.on(exhibit)
        if fault is None:
            return Prediction.FAILS
        is_refitted = fault.numbers != mistake.numbers
    return Prediction.HOLDS_IF_REFITTED if is_refitted else Prediction.HOLDS


def witness_of(judge: Judge, candidate: Candidate, case: Case, outcome: Outcome) -> Witness:
    """The witness that a failure makes."""
    return Witness(judge, candidate, case, judge.tightened(candidate, case, outcome))
