"""A failure as evidence: which mistakes explain it, and what the solver does on cases that are like it."""

from dataclasses import dataclass, field
from functools import cached_property

from sparseda.validation.auditing.judge import Candidate, Judge
from sparseda.validation.auditing.outcome import Outcome
from sparseda.validation.diagnosis import likeliest_guess
from sparseda.validation.diagnosis.exhibit import Exhibit
from sparseda.validation.diagnosis.faults import Fault
from sparseda.validation.diagnosis.guesses import Guess
from sparseda.validation.strategies import Case

# A mistake is a neighbouring problem that the answers solve, or a fault whose imitation reproduces them.
Mistake = Guess | Fault


@dataclass(eq=False)
class Witness:
    """A case that the candidate has failed, with the `outcome` once its tolerance has been tightened."""

    judge: Judge
    candidate: Candidate
    case: Case
    outcome: Outcome
    _is_explained: dict[Mistake, bool] = field(default_factory=dict)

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
        if self.exhibit is None:
            return False
        if mistake not in self._is_explained:
            if isinstance(mistake, Guess):
                self._is_explained[mistake] = likeliest_guess(self.exhibit.failed, [mistake]) is not None
            else:
                self._is_explained[mistake] = mistake.describe(self.exhibit) is not None
        return self._is_explained[mistake]


def witness_of(judge: Judge, candidate: Candidate, case: Case, outcome: Outcome) -> Witness:
    """The witness that a failure makes."""
    return Witness(judge, candidate, case, judge.tightened(candidate, case, outcome))
