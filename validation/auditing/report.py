"""What an audit found, as text and as JSON."""

import math
import os
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from sparseda.core import display
from sparseda.validation.auditing.counterexample import Counterexample, printable
from sparseda.validation.auditing.judge import Judge, Outcome
from sparseda.validation.strategies import Case
from sparseda.validation.strategies.families import UNUSUAL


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
        return sum(self.failures.values())

    @property
    def status(self) -> str:
        """The first of "failed", "passed", "inconclusive" and "declined" that any case was, or "not run"."""
        states = ("failed", "passed", "inconclusive", "declined")
        return next((state for state in states if getattr(self, state)), "not run")


@dataclass(repr=False)
class Report:
    """The result of an audit. It is true if `ok`, and `str()` explains it."""

    judge: Judge
    path: bool
    seed: int
    families: dict[str, Tally]
    counterexample: Counterexample | None = None
    complete: bool = True  # false if the solver had failed, and the audit's patience ran out
    changes: Counter[str] = field(default_factory=Counter)  # changes of input that made a passing case fail
    reasons: Counter[str] = field(default_factory=Counter)  # why cases were declined
    core: Counter[str] = field(default_factory=Counter)  # how the core's cases ended, variants aside
    noisy: int = 0
    noise: str = ""
    passes_at: float | None = None  # for a solver that is right but inexact, the `tol` at which it passes
    tightened: bool = False  # whether its own tolerance was tightened to make sure
    stuck: list[str] = field(default_factory=list)  # the families in whose worst case that changed nothing

    def record(self, case: Case, outcome: Outcome, drawn: bool) -> None:
        """Count a case. Only those `drawn` whatever the solver did are a fair sample of the core."""
        tally = self.families[case.family]
        if drawn and outcome.asked and (case.family not in UNUSUAL or UNUSUAL.issuperset(self.families)):
            self.core[outcome.kind] += 1
        if outcome.failed:
            tally.failures[outcome.kind] = tally.failures.get(outcome.kind, 0) + 1
        else:
            setattr(tally, outcome.kind, getattr(tally, outcome.kind) + 1)
        if outcome.gap < math.inf:
            tally.worst_gap = max(tally.worst_gap, outcome.gap)
        if outcome.kind == "declined":
            self.reasons[outcome.message or "no reason given"] += 1
        self.noisy += bool(outcome.noise)
        self.noise = self.noise or outcome.noise

    @property
    def counts(self) -> dict[str, int]:
        """How many cases passed, failed, were declined and were inconclusive."""
        states = ("passed", "failed", "declined", "inconclusive")
        return {state: sum(getattr(tally, state) for tally in self.families.values()) for state in states}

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
    def finding(self) -> str:
        """One of "passes", "inexact", "wrong" and "inconclusive"."""
        if self.verdict == "failed":
            return "inexact" if self.passes_at else "wrong"
        return "passes" if self.ok else "inconclusive"

    @property
    def summary(self) -> str:
        """The finding in words, with the tolerance that passes or the reason why none would."""
        if self.finding == "inexact":
            return f"right but inexact, and passes at tol={self.passes_at:g}"
        if self.finding == "wrong":
            return f"wrong: {self._why()}"
        if self.declined_core:
            declined = f"{self.core['declined']} of the {self.core.total()} core cases"
            return f"the solver declined {declined}, so it has not passed"
        return f"passes at tol={self.judge.tol:g}" if self.ok else "no answer could be certified"

    def _why(self) -> str:
        if self.counterexample is None:
            return "the audit is not finished"
        outcome = self.counterexample.outcome
        if outcome.certificate is None:
            return f"{outcome.kind}: {outcome.message}".splitlines()[0]
        gap = f"a gap of {outcome.gap:.2g}" if outcome.gap < math.inf else "no bound on its gap"
        return outcome.certificate.diagnosis or f"an answer has {gap}, and no neighbouring problem fits it"

    @property
    def ok(self) -> bool:
        return self.verdict == "passed"

    def _repr_html_(self) -> str:
        return display.verdict(str(self), self.ok)

    def __bool__(self) -> bool:
        return self.ok

    def assert_ok(self, save: str | os.PathLike[str] | None = None) -> None:
        """Raise an `AssertionError` with the report unless it is `ok`. `save` keeps the counterexample."""
        __tracebackhide__ = True
        if save is not None and self.counterexample:
            self.counterexample.save(save)
        if not self.ok:
            raise AssertionError(str(self))

    def to_dict(self) -> dict[str, Any]:
        """The report as plain values, ready for JSON."""
        found = self.counterexample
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
                key: {"status": tally.status, **vars(tally)} for key, tally in self.families.items()
            },
            "broken_by": dict(+self.changes),
            "declined_because": dict(self.reasons),
            "noise": {"calls": self.noisy, "first": self.noise},
            "counterexample": found and {**found.to_dict(), "file": found.file, "snippet": found.snippet()},
        }

    def __repr__(self) -> str:
        result = "inexact" if self.passes_at else self.verdict
        return printable(
            f"{self.judge.name.upper()}{' path' * self.path} audit {result.upper()}: {self.summary}"
        )

    def __str__(self) -> str:
        counts = ", ".join(f"{number} {state}" for state, number in self.counts.items())
        lines = [
            repr(self),
            f"{counts} (seed {self.seed}, tolerance {self.judge.tol:g})",
            "",
            "  family         result        passed  declined  inconclusive  worst gap  failures",
        ]
        for key, tally in self.families.items():
            failures = ", ".join(f"{number} {kind}" for kind, number in tally.failures.items())
            gap = f"{tally.worst_gap:.0e}" if tally.worst_gap else ""
            numbers = f"{tally.passed:>8}{tally.declined or '':>10}{tally.inconclusive or '':>14}{gap:>11}"
            status = (
                "inexact" if set(tally.failures) == {"inexact"} else tally.status.replace("failed", "FAILED")
            )
            lines.append(f"  {key:<15}{status:<12}{numbers}  {failures}".rstrip())
        notes = [f"Declined {number} times: {reason}" for reason, number in self.reasons.most_common(3)]
        notes += [
            f"Cases that passed, and failed after {change}: {n}" for change, n in (+self.changes).items()
        ]
        if self.passes_at and self.stuck:
            notes.append(
                f"Tightening its tolerance did not mend the worst case of {', '.join(self.stuck)}: "
                "look there for an iteration limit, or a fault that needs such input."
            )
        elif self.passes_at and not self.tightened:
            notes.append(
                "A small mistake of an unknown kind looks the same. To tell them apart, let the audit "
                "tighten the solver's tolerance: give it a parameter `tol`, or name one with `tolerance`."
            )
        if self.noisy:
            notes.append(
                f"It printed or warned in {self.noisy} calls, first: {self.noise.splitlines()[0]:.200}"
            )
        if not self.complete:
            notes.append("Not every case was run: the solver had failed already, and it is slow.")
        parts = ["\n".join(lines), "\n".join(notes), str(self.counterexample or "")]
        return printable("\n\n".join(filter(None, parts)))
