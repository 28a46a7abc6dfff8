"""What an audit notes beside its verdicts: accuracy, zeros, unchecked keys, and what went unjudged."""

import math
import statistics
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from sparseda.validation.auditing.outcome import Outcome
from sparseda.validation.certificates.verdict import without_numbers

_FLOAT_DIGITS = 16


@dataclass
class Unjudged:
    """The cases of each family that one `reason` kept from being judged as they were drawn."""

    reason: str
    families: Counter[str] = field(default_factory=Counter)


@dataclass
class Observations:
    """Counts over all of an audit's cases.

    `errors` has the true error of each answer that was set beside a proved and unique minimiser. Of the
    `n_proved` with any proved minimiser, `n_wrong_lists` have a feature wrongly in or out.
    """

    errors: list[float] = field(default_factory=list)
    n_proved: int = 0
    n_wrong_lists: int = 0
    n_with_right_zeros: int = 0
    n_with_missing_zeros: int = 0
    n_at_own_lam: int = 0
    unchecked: set[str] = field(default_factory=set)
    unjudged: dict[str, Unjudged] = field(default_factory=dict)

    def add(self, family: str, outcome: Outcome) -> None:
        """Count one case."""
        notes = outcome.notes
        self.unchecked.update(notes.unchecked)
        self.n_at_own_lam += notes.has_own_lam
        self.n_with_missing_zeros += notes.n_spurious > 0
        self.n_with_right_zeros += notes.has_zeros and not notes.n_spurious
        if notes.proved is not None:
            self.n_proved += 1
            self.n_wrong_lists += bool(notes.proved.wrongly_in or notes.proved.wrongly_out)
            if notes.proved.error is not None:
                self.errors.append(notes.proved.error)
        if outcome.kind == "inconclusive":
            self.add_unjudged(family, outcome.message)

    def add_unjudged(self, family: str, reason: str) -> None:
        """Count a case under the words of its reason."""
        self.unjudged.setdefault(without_numbers(reason), Unjudged(reason)).families[family] += 1

    @property
    def lacks_zeros(self) -> bool:
        """Whether answers more often have non-zeros for the solution's zeros than have those zeros."""
        return self.n_with_missing_zeros > self.n_with_right_zeros

    @property
    def digits(self) -> tuple[int, int] | None:
        """How many digits of the coefficients are right, in the median case and in the worst."""
        if not self.errors:
            return None
        return _digits(statistics.median(self.errors)), _digits(max(self.errors))

    def to_dict(self) -> dict[str, Any]:
        """Plain values for the report's JSON."""
        median, worst = self.digits or (None, None)
        return {
            "accuracy": {
                "proved_cases": self.n_proved,
                "wrong_feature_lists": self.n_wrong_lists,
                "median_digits": median,
                "worst_digits": worst,
            },
            "missing_zeros": self.n_with_missing_zeros,
            "at_own_lam": self.n_at_own_lam,
            "unchecked": sorted(self.unchecked),
            "not_judged": {each.reason: dict(each.families) for each in self.unjudged.values()},
        }


def _digits(error: float) -> int:
    """The error is relative to the largest coefficient."""
    return math.floor(-math.log10(min(max(error, 10.0**-_FLOAT_DIGITS), 1)))
