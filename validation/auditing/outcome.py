"""How one call of a candidate solver ended, once its answer has been certified."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sparseda.validation.certificates.verdict import Certificate
from sparseda.validation.protocol.call import Answer
from sparseda.validation.strategies import Case


class Notes(NamedTuple):
    """What was seen in a case's answers, whatever their verdict."""

    unchecked: tuple[str, ...] = ()  # the keys that nothing checks
    has_own_lam: bool = False
    has_zeros: bool = False
    n_spurious: int = 0  # the entries that are not 0 where the solution is, in answers that are nearly right
    proved: Certificate | None = None  # that of an answer which was set beside the exact minimiser


@dataclass(frozen=True)
class Outcome:
    """`kind` is "passed", "declined" or "inconclusive", or it names a failure.

    The failures are "wrong", "inexact", "raised", "unreadable", "changed its input", "lacks zeros", "missed
    the size", "hung" and "crashed". Only the first two have an `answer` and a `certificate`. On a path, those
    are the worst, and `index` is the place of the λ that was asked for.
    """

    kind: str
    message: str = ""
    noise: str = ""  # what the solver printed or warned
    gap: float = 0.0  # the relative duality gap, or the size of a broken condition if that is larger
    index: int = 0
    answer: Answer = field(default_factory=dict)
    certificate: Certificate | None = None
    asked: bool = True  # false if the convention ruled the case out, so that the solver never saw it
    notes: Notes = field(default_factory=Notes)

    # These are set once the solver has been called again with a tighter tolerance of its own.
    tightest: "Outcome | None" = None  # the outcome of the last such call
    tightening: str = ""  # what that did to the gap, in words
    gap_stays: bool = False  # whether it left the gap as it was

    @property
    def failed(self) -> bool:
        """Whether this is a failure of any kind."""
        return self.kind not in ("passed", "declined", "inconclusive")

    @property
    def is_serious(self) -> bool:
        """Whether this is a failure that is worse than an inexact answer."""
        return self.failed and self.kind != "inexact"

    @property
    def has_stalled(self) -> bool:
        """Whether it stays far off at any tolerance, but only as an iteration limit would leave it."""
        return self.kind == "inexact" and self.gap_stays and self.most_accurate.kind == "wrong"

    @property
    def explained(self) -> bool:
        """Whether the cause of the failure is known. An error or a crash is its own explanation."""
        return self.certificate is None or self.certificate.explained

    @property
    def has_features(self) -> bool:
        """Whether it has a failing answer that selects any feature."""
        return "coef" in self.answer and bool(self.answer["coef"].any())

    @property
    def most_accurate(self) -> "Outcome":
        """The outcome at the tightest tolerance that was tried. A mistake shows most clearly there."""
        return self.tightest or self

    def with_certificate(self, certificate: Certificate) -> "Outcome":
        """This outcome, as the failure that a certificate describes."""
        kind = "inexact" if certificate.verdict == "inexact" else "wrong"
        return replace(self, kind=kind, certificate=certificate, message=str(certificate))

    def with_diagnosis(self, verdict: str, diagnosis: str) -> "Outcome":
        """This failing answer, with what evidence from other cases has shown about it."""
        assert self.certificate is not None
        return self.with_certificate(replace(self.certificate, verdict=verdict, diagnosis=diagnosis))


class Failure(NamedTuple):
    """A case, and how the solver failed on it."""

    case: Case
    outcome: Outcome
