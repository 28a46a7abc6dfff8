"""The search for inputs on which a candidate solver fails.

The first round tries cases from every family of input, the cheapest first. Every other case also gets a
*variant*: the same problem in another form, such as other units, which must pass as well. A solver that is
only just inexact shows it on few inputs, so a second round tries more from the families whose relative
duality gaps came closest to the tolerance.

A serious failure in the core sets a deadline for the search. An inexact answer sets none, since it may hide a
wrong one, and nor does an edge case, since the core must still be judged. An answer that has stalled has used
up all the solver's iterations, which can take long. It sets a deadline for its own family alone.
"""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from sparseda.validation.auditing.groups import Groups
from sparseda.validation.auditing.judge import Candidate
from sparseda.validation.auditing.outcome import Failure
from sparseda.validation.auditing.report import Report
from sparseda.validation.auditing.workers import Attempt, Trial, run_trials
from sparseda.validation.strategies import Case

_BATCH = 20  # Only this many cases of a family are in memory at a time.
_PROVED_CASES = 3  # of each family in the core, which measure the accuracy and keep an audit quick
_CLOSE = 1e-3  # A gap above this share of the tolerance may earn its family a second round,
_SECOND_ROUND_FAMILIES = 5  # if it is among this many of the largest.


@dataclass
class Search:
    """One search, which counts every case in `report` and gathers the failures in `groups`.

    For each family, `drafts` holds an endless series of cases whose λ is still a share of λ_max, and
    `round_sizes` says how many of them make a round. The search goes on for `seconds` after a serious
    failure.
    """

    report: Report
    candidate: Candidate
    drafts: dict[str, Iterator[Case]]
    round_sizes: dict[str, int]
    seconds: float
    n_jobs: int | None
    progress: Callable[[Report], object] | None
    groups: Groups = field(default_factory=Groups)
    deadline: float = math.inf
    family_deadlines: dict[str, float] = field(default_factory=dict)

    def run(self) -> None:
        """Run both rounds."""
        self.report.n_planned = sum(self.round_sizes.values())
        # Workers run ahead of the report, so a trial may come back after the reason for it has gone.
        for attempts in self._trials(self._first_round()):
            if not self._is_abandoned(attempts[0].case.family):
                self._record_first_round(attempts)
        if self.family_deadlines and self.report.n_done < self.report.n_planned:
            self.report.complete = False
        families = self._closest_families()
        if families and not self._has_failed_seriously:
            for attempts in self._trials(self._second_round(families)):
                if not self._has_failed_seriously:
                    self._record(attempts[0], is_fair_sample=False)

    @property
    def _has_failed_seriously(self) -> bool:
        return self.deadline < math.inf

    def _trials(self, drafts: Iterator[Trial]) -> Iterator[list[Attempt]]:
        return run_trials(self.report.judge, self.candidate, drafts, self.n_jobs)

    def _is_abandoned(self, family: str) -> bool:
        """Whether the solver has hung, crashed or kept stalling in this family, which is slow to repeat."""
        kinds = self.report.families[family].failures
        is_out_of_time = time.monotonic() > self.family_deadlines.get(family, math.inf)
        return "hung" in kinds or "crashed" in kinds or is_out_of_time

    def _first_round(self) -> Iterator[Trial]:
        for number, draft in self._cheapest_first(list(self.drafts)):
            if time.monotonic() > self.deadline:
                self.report.complete = False
                return
            if not self._is_abandoned(draft.family):
                with_proof = number < _PROVED_CASES and self.report.is_core(draft.family)
                yield Trial(draft, variant=number // 2 if number % 2 else None, with_proof=with_proof)

    def _second_round(self, families: list[str]) -> Iterator[Trial]:
        for _, draft in self._cheapest_first(families):
            if self._has_failed_seriously:
                return
            if not self._is_abandoned(draft.family):
                yield Trial(draft)

    def _closest_families(self) -> list[str]:
        gaps = {family: tally.worst_gap for family, tally in self.report.families.items()}
        close = [family for family in gaps if gaps[family] > _CLOSE * self.report.judge.tol]
        close.sort(key=lambda family: -gaps[family])
        return close[:_SECOND_ROUND_FAMILIES]

    def _cheapest_first(self, families: list[str]) -> Iterator[tuple[int, Case]]:
        """The next round of these families, numbered in each, in an order that shows faults early."""
        largest_round = max(self.round_sizes[family] for family in families)
        for start in range(0, largest_round, _BATCH):
            batch = []
            for family in families:
                stop = min(start + _BATCH, self.round_sizes[family])
                batch += [(number, next(self.drafts[family])) for number in range(start, stop)]
            yield from sorted(batch, key=lambda each: each[1].X.size * len(each[1].lams))

    def _record_first_round(self, attempts: list[Attempt]) -> None:
        drawn, *variants = attempts
        self.report.n_done += 1
        self._record(drawn, is_fair_sample=True)
        for variant in variants:
            self._record(variant, is_fair_sample=False)
            if not drawn.outcome.failed:
                self.report.changes[variant.change] += variant.outcome.failed

    def _record(self, attempt: Attempt, is_fair_sample: bool) -> None:
        """Count an attempt. It is a fair sample if it would have been made whatever the solver had done."""
        report = self.report
        outcome = attempt.outcome
        family = attempt.case.family
        tally = report.families[family]
        tally.add(outcome)
        report.observations.add(family, outcome)
        if attempt.why_lam_rose:
            report.observations.add_unjudged(family, f"λ was raised, since {attempt.why_lam_rose}")

        is_core = report.is_core(family)
        if is_core and is_fair_sample and outcome.asked:  # One that declines most of these does not pass.
            report.core[outcome.kind] += 1
        if outcome.kind == "declined":
            report.reasons[outcome.message or "no reason given"] += 1
        if outcome.noise:  # The solver printed or warned.
            report.noisy += 1
            report.noise = report.noise or outcome.noise

        if outcome.is_serious and is_core:
            self.deadline = min(self.deadline, time.monotonic() + self.seconds)
        if outcome.has_stalled:
            self.family_deadlines.setdefault(family, time.monotonic() + self.seconds)
        if outcome.failed:
            self.groups.add(Failure(attempt.case, outcome))
        if self.progress is not None:
            self.progress(report)
