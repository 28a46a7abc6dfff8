"""The count of one family's cases, by how they ended."""

import math
from dataclasses import dataclass, field

from sparseda.validation.auditing.outcome import Outcome


@dataclass
class Tally:
    """The results in one family. `failures` counts each kind, and `worst_gap` is the largest finite gap."""

    passed: int = 0
    declined: int = 0
    inconclusive: int = 0
    failures: dict[str, int] = field(default_factory=dict)
    worst_gap: float = 0.0

    @property
    def failed(self) -> int:
        """The number of failures of all kinds."""
        return sum(self.failures.values())

    @property
    def status(self) -> str:
        """The first of "failed", "passed", "inconclusive" and "declined" that any case was, or "not run"."""
        if self.failed:
            return "failed"
        if self.passed:
            return "passed"
        if self.inconclusive:
            return "inconclusive"
        return "declined" if self.declined else "not run"

    def add(self, outcome: Outcome) -> None:
        """Count one case."""
        if outcome.failed:
            self.failures[outcome.kind] = self.failures.get(outcome.kind, 0) + 1
        elif outcome.kind == "passed":
            self.passed += 1
        elif outcome.kind == "declined":
            self.declined += 1
        else:
            self.inconclusive += 1
        if outcome.gap < math.inf:
            self.worst_gap = max(self.worst_gap, outcome.gap)
