"""What an audit found, as text and as JSON. The text's first line is about the core.

An audit draws cases from families of input. A solver may decline the unusual families and still pass. The
others are the "core", and a solver that declines most of the core has not passed.
"""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from sparseda.core import display
from sparseda.validation.auditing.causes import Cause, as_dict
from sparseda.validation.auditing.counterexample import Counterexample, without_controls
from sparseda.validation.auditing.judge import Judge
from sparseda.validation.auditing.observations import Observations
from sparseda.validation.auditing.tally import Tally
from sparseda.validation.auditing.wording import describe, listed, observed, table_of_families
from sparseda.validation.strategies.families import UNUSUAL

_REASONS_SHOWN = 3  # The text gives only the commonest reasons for declining. The JSON has them all.


@dataclass(repr=False)
class Report:
    """The result of an audit. It is true if `ok`, and `str()` explains it.

    `verdict` and `finding` give the result in a word, `summary` in a sentence, and `counts` in numbers.

    Parameters
    ----------
    judge : Judge
        What the solver was held to: the formulation, its options, the tolerance and the convention.
    path : bool
        Whether the solver gives paths.
    seed : int
        The seed of the cases.
    families : dict
        For each family, how many cases `passed`, `failed`, were `declined` or `inconclusive`, and the
        `worst_gap`.
    causes : list of Cause
        Each distinct failure, with its count and its own small case. `counterexample` is the first's.
    observations : Observations
        How many digits are right, how often the list of features is wrong, and what was not judged.
    complete : bool, default=True
        False if the solver had failed, and the audit's patience ran out before the last case.
    changes : Counter
        For each change of input, such as of the units, how many passing cases it made fail.
    reasons : Counter
        Why cases were declined.
    core : Counter
        How the cases ended in the families that a solver must support, variants and repeats aside.
    noisy : int, default=0
        The number of calls in which the solver printed or warned.
    noise : str, default=""
        What it printed first.
    passes_at : float, optional
        For a solver that is right but inexact, the `tol` at which it passes, if any up to 1 will do.
    tightened : bool, default=False
        Whether such a solver's own tolerance was tightened, to make sure.
    stuck : list of str
        The families in whose worst case that tightening changed nothing.
    n_planned : int, default=0
        The number of cases that the audit set out to run, variants and repeats aside.
    n_done : int, default=0
        How many of those it has run so far.

    Examples
    --------
    >>> from sparseda import validation
    >>> def zeros(X, y, lam):
    ...     return 0 * X[0]
    >>> report = validation.audit("dsda", zeros, families=["balanced"], cases=1, patience=0)
    >>> report.ok, report.verdict, report.finding
    (False, 'failed', 'wrong')
    """

    judge: Judge
    path: bool
    seed: int
    families: dict[str, Tally]
    causes: list[Cause] = field(default_factory=list)
    observations: Observations = field(default_factory=Observations)
    complete: bool = True
    changes: Counter[str] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)
    core: Counter[str] = field(default_factory=Counter)
    noisy: int = 0
    noise: str = ""
    passes_at: float | None = None
    tightened: bool = False
    stuck: list[str] = field(default_factory=list)
    n_planned: int = 0
    n_done: int = 0

    def is_core(self, family: str) -> bool:
        """Say whether the solver must support a family.

        Parameters
        ----------
        family : str
            One of this audit's families.

        Returns
        -------
        bool
            False for an unusual family, unless the audit has no others.

        Examples
        --------
        >>> from sparseda import fast, validation
        >>> report = validation.audit("pam", fast.pam.solve, families=["wide", "one_feature"], cases=1)
        >>> report.is_core("wide"), report.is_core("one_feature")
        (True, False)
        """
        return family not in UNUSUAL or UNUSUAL.issuperset(self.families)

    @property
    def counterexample(self) -> Counterexample | None:
        """A small case on which the solver fails: that of the first serious cause, or else of the first."""
        return _main_cause(self).counterexample if self.causes else None

    @property
    def counts(self) -> dict[str, int]:
        """How many cases passed, failed, were declined and were inconclusive."""
        tallies = self.families.values()
        return {
            "passed": sum(tally.passed for tally in tallies),
            "failed": sum(tally.failed for tally in tallies),
            "declined": sum(tally.declined for tally in tallies),
            "inconclusive": sum(tally.inconclusive for tally in tallies),
        }

    @property
    def declined_core(self) -> bool:
        """Whether the solver declined most cases of the core or, if the audit has no core, most cases."""
        return 2 * self.core["declined"] > self.core.total()

    @property
    def verdict(self) -> str:
        """One of "failed", "passed" and, if too little could be certified, "inconclusive"."""
        if self.counts["failed"]:
            return "failed"
        return "passed" if self.counts["passed"] and not self.declined_core else "inconclusive"

    @property
    def ok(self) -> bool:
        """Whether the solver passed."""
        return self.verdict == "passed"

    @property
    def finding(self) -> str:
        """One of "passes", "inexact", "wrong" and "inconclusive"."""
        if self.verdict == "failed":
            return "inexact" if self.causes and not _serious_causes(self) else "wrong"
        return "passes" if self.ok else "inconclusive"

    @property
    def summary(self) -> str:
        """The finding in words: on the core first, with the tolerance that passes or why none would."""
        return _summary(self)

    def assert_ok(self, save: str | os.PathLike[str] | None = None) -> None:
        """Fail a test, with the whole report, unless the solver passed.

        Parameters
        ----------
        save : str or path-like, optional
            Where to write the counterexample, if there is one.

        Raises
        ------
        AssertionError
            If the audit failed or was inconclusive.

        Examples
        --------
        >>> from sparseda import validation
        >>> def zeros(X, y, lam):
        ...     return 0 * X[0]
        >>> report = validation.audit("dsda", zeros, families=["balanced"], cases=1, patience=0)
        >>> report.assert_ok()
        Traceback (most recent call last):
        AssertionError: DSDA audit FAILED: wrong: ...
        """
        __tracebackhide__ = True  # pytest then shows the caller's line.
        if save is not None and self.counterexample is not None:
            self.counterexample.save(save)
        if not self.ok:
            raise AssertionError(str(self))

    def to_dict(self) -> dict[str, Any]:
        """The report as plain values.

        Returns
        -------
        dict
            What `sparseda audit --json` prints.

        Examples
        --------
        >>> from sparseda import validation
        >>> def zeros(X, y, lam):
        ...     return 0 * X[0]
        >>> report = validation.audit("dsda", zeros, families=["balanced"], cases=1, patience=0)
        >>> report.to_dict()["counts"]
        {'passed': 0, 'failed': 2, 'declined': 0, 'inconclusive': 0}
        """
        return {
            "formulation": self.judge.name,
            "path": self.path,
            "seed": self.seed,
            "tol": self.judge.tol,
            "convention": self.judge.convention,
            "options": self.judge.options,
            "ok": self.ok,
            "verdict": self.verdict,
            "finding": self.finding,
            "summary": self.summary,
            "passes_at": self.passes_at,
            "complete": self.complete,
            "counts": self.counts,
            "core": {"cases": self.core.total(), "declined": self.core["declined"]},
            "families": {
                family: {"status": tally.status, **asdict(tally)} for family, tally in self.families.items()
            },
            "broken_by": {change: number for change, number in self.changes.items() if number},
            "declined_because": dict(self.reasons),
            "noise": {"calls": self.noisy, "first": self.noise},
            **self.observations.to_dict(),
            "causes": [as_dict(cause) for cause in self.causes],
            "counterexample": as_dict(_main_cause(self))["counterexample"] if self.causes else None,
        }

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        kind = "path audit" if self.path else "audit"
        result = "inexact" if self.finding == "inexact" else self.verdict
        return without_controls(f"{self.judge.name.upper()} {kind} {result.upper()}: {self.summary}")

    def __str__(self) -> str:
        return without_controls("\n\n".join(filter(None, _paragraphs(self))))

    def _repr_html_(self) -> str:
        return display.verdict(str(self), self.ok)


def _serious_causes(report: Report) -> list[Cause]:
    return [cause for cause in report.causes if cause.kind != "inexact"]


def _main_cause(report: Report) -> Cause:
    return (_serious_causes(report) or report.causes)[0]


def _summary(report: Report) -> str:
    """The finding on the core, and then on the edge cases, the zeros and the solver's λ."""
    clauses = [_on_the_core(report)]
    serious = _serious_causes(report)
    if serious and not serious[0].is_core:
        clauses.append(f"it fails on an edge case, in {listed(serious[0].families)}: {serious[0].summary}")
    if len(serious) > 1:
        clauses.append(f"{len(serious) - 1} more {'cause follows' if len(serious) == 2 else 'causes follow'}")
    stalled = [cause for cause in report.causes if cause.counterexample.outcome.has_stalled]
    if stalled and not serious:
        clauses.append(f"it stays far from the minimum on hard input, in {listed(stalled[0].families)}")
    if report.observations.lacks_zeros and not serious:
        clauses.append("it returns non-zeros where the solution has zeros")
    if report.observations.n_at_own_lam:
        clauses.append("it is judged at a λ of its own choice")
    return "; ".join(clauses)


def _on_the_core(report: Report) -> str:
    if report.passes_at:
        return f"right but inexact, and passes at tol={report.passes_at:g}"
    if report.finding == "inexact":
        return "right but inexact, though no tol up to 1 covers its worst gap"
    if report.verdict == "failed" and not report.causes:
        return "wrong: the audit is not finished"
    first = report.causes[0] if report.causes else None
    if first is not None and first.is_core:
        return "the core is right but inexact" if first.kind == "inexact" else f"wrong: {first.summary}"
    if report.declined_core:
        declined = f"{report.core['declined']} of the {report.core.total()} core cases"
        return f"the solver declined {declined}, so it has not passed"
    if first is not None:
        return (
            f"the core passes at tol={report.judge.tol:g}"
            if report.core["passed"]
            else "the core is unjudged"
        )
    return f"passes at tol={report.judge.tol:g}" if report.ok else "no answer could be certified"


def _paragraphs(report: Report) -> list[str]:
    """The whole text, in paragraphs, some of which may be empty."""
    counts = ", ".join(f"{number} {state}" for state, number in report.counts.items())
    causes = list(enumerate(report.causes, start=1))
    return [
        f"{report!r}\n{counts} (seed {report.seed}, tolerance {report.judge.tol:g})",
        "\n".join(describe(number, cause) for number, cause in causes),
        "\n".join([*observed(report.observations), *_notes(report)]),
        table_of_families(report.families),
        *(f"Cause {number}. {cause.counterexample}" for number, cause in causes),
    ]


def _notes(report: Report) -> Iterator[str]:
    for reason, number in report.reasons.most_common(_REASONS_SHOWN):
        yield f"Declined {number} times: {reason}".splitlines()[0]
    for change, number in report.changes.items():
        if number:
            yield f"Cases that passed, and failed after {change}: {number}"
    if report.finding == "inexact" and report.stuck:
        yield (
            f"Tightening its tolerance did not mend the worst case of {', '.join(report.stuck)}: "
            "look there for an iteration limit, or a fault that needs such input."
        )
    elif report.finding == "inexact" and not report.tightened:
        yield (
            "A small mistake of an unknown kind looks the same. To tell them apart, let the audit "
            "tighten the solver's tolerance: give it a parameter `tol`, or name one with `tolerance`."
        )
    if report.noisy:
        yield f"It printed or warned in {report.noisy} calls, first: {report.noise.splitlines()[0]:.200}"
    if not report.complete:
        yield "Not every case was run: the solver had failed already, and it is slow."
