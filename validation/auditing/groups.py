"""Failures that look alike, gathered as an audit meets them.

A *group* is the failures of one kind in one family. Those that explain themselves, as an error does, are also
grouped by their words. Only two cases of a group are kept, and the whole group is put down to one cause.
"""

import re
from dataclasses import dataclass

import numpy as np

from sparseda.validation.auditing.outcome import Failure, Outcome
from sparseda.validation.certificates.verdict import without_numbers

_ENOUGH_FEATURES = 3  # An answer with this many features shows a mistake as well as one with more.

# The words of a diagnosis that depend on the solver's accuracy, or on where in the answer a NaN is.
_HEDGES = re.compile(r"nearly | \(gap .*?\)|the coefficients alone .*?; |; it may be .*| at \[.*")


@dataclass
class Group:
    """How many failures it has, the `clearest` of them, and the one with the `worst` gap."""

    clearest: Failure
    worst: Failure
    count: int = 1

    @property
    def family(self) -> str:
        """The family of its cases."""
        return self.clearest.case.family

    @property
    def is_serious(self) -> bool:
        """Whether its failures are worse than inexact."""
        return self.clearest.outcome.is_serious


class Groups(dict[tuple[str, str], Group]):
    """The groups so far."""

    def add(self, failure: Failure) -> None:
        """Put a failure in its group."""
        outcome = failure.outcome
        kind = "stalled" if outcome.has_stalled else outcome.kind
        key = (failure.case.family, cause_of(outcome) if outcome.explained else kind)
        if key not in self:
            self[key] = Group(failure, failure)
            return
        group = self[key]
        group.count += 1
        group.clearest = max(group.clearest, failure, key=_clarity)
        group.worst = max(group.worst, failure, key=lambda each: each.outcome.gap)


def cause_of(outcome: Outcome) -> str:
    """The kind of failure and the words of its diagnosis or error, without the numbers."""
    if outcome.certificate is None:
        text = outcome.message.partition("\n")[0]
    else:
        text = outcome.certificate.diagnosis or ""
    return without_numbers(f"{outcome.kind}: {_HEDGES.sub('', text)}")


def _clarity(failure: Failure) -> tuple[int, int]:
    """An answer with one feature is optimal at some other λ whatever the bug, so more features say more."""
    coef = np.atleast_2d(failure.outcome.answer.get("coef", []))
    n_selected = int(coef.any(axis=0).sum())
    return min(n_selected, _ENOUGH_FEATURES), -failure.case.X.size
