"""One distinct way in which a solver fails."""

import math
from dataclasses import dataclass
from typing import Any

from sparseda.validation.auditing.counterexample import Counterexample


@dataclass
class Cause:
    """One distinct failure that an audit found, with its count and its own small case.

    A report's `causes` lists them: those in the core first, and among them the serious and the common first.

    Parameters
    ----------
    families : dict of str to int
        How many cases of each family are put down to it.
    is_core : bool
        Whether any of those is a family that a solver must support. Otherwise it is an edge case.
    counterexample : Counterexample
        A small case that shows it.

    Attributes
    ----------
    kind : str
        One of "wrong", "inexact", "raised", "unreadable", "changed its input", "lacks zeros",
        "missed the size", "hung" and "crashed".
    count : int
        The number of its cases.
    summary : str
        Its diagnosis, or the first line of its error.

    Examples
    --------
    >>> from sparseda import validation
    >>> def fails(X, y, lam):
    ...     raise ValueError("out of luck")
    >>> report = validation.audit("dsda", fails, families=["balanced"], cases=3)
    >>> [(cause.kind, cause.count) for cause in report.causes]
    [('raised', 3)]
    """

    families: dict[str, int]
    is_core: bool
    counterexample: Counterexample

    @property
    def kind(self) -> str:
        """The kind of failure."""
        return self.counterexample.outcome.kind

    @property
    def count(self) -> int:
        """The number of its cases."""
        return sum(self.families.values())

    @property
    def summary(self) -> str:
        """Its diagnosis, or the first line of its error."""
        outcome = self.counterexample.outcome
        if outcome.certificate is None:
            return f"{outcome.kind}: {outcome.message}".splitlines()[0]
        gap = f"a gap of {outcome.gap:.2g}" if outcome.gap < math.inf else "no bound on its gap"
        return outcome.certificate.diagnosis or f"an answer has {gap}, and no known mistake explains it"


def as_dict(cause: Cause) -> dict[str, Any]:
    """A cause as plain values."""
    counterexample = cause.counterexample
    return {
        "kind": cause.kind,
        "summary": cause.summary,
        "count": cause.count,
        "families": cause.families,
        "core": cause.is_core,
        "counterexample": {
            **counterexample.to_dict(),
            "file": counterexample.file,
            "snippet": counterexample.snippet(),
            "reproduction": counterexample.reproduction,
        },
    }
