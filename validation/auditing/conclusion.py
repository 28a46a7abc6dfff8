"""What an audit's failures say about the solver: that it is wrong, and why, or only inexact."""

from dataclasses import replace

from sparseda.validation.auditing.judge import Candidate, Judge
from sparseda.validation.auditing.report import Report
from sparseda.validation.auditing.shrink import Failure, plainest, smallest, telling
from sparseda.validation.diagnosis import sufficient

_PROBES = 6  # families whose worst case is looked into
_WIDESPREAD = 0.25  # an iteration limit bites on a few hard cases, and a mistake on a large share of all


def conclude(report: Report, candidate: Candidate, failures: list[Failure], seconds: float) -> None:
    """Give the report its counterexample, shrunk for about `seconds`, and what it says of the solver."""
    judge = report.judge
    gross = _explained(judge, candidate, [each for each in failures if each[1].kind != "inexact"])
    # A gross failure with no known cause may have the same one as the slight failures.
    known = any(outcome.explained for _, outcome in gross)
    slight = [each for each in failures if each[1].kind == "inexact"]
    votes = [] if known else _explained(judge, candidate, slight)
    named = [vote for vote in votes if vote[1].kind != "inexact"]
    stuck = [vote for vote in votes if vote[1].stays]
    counts = report.counts
    converged = len(stuck) * counts["failed"] > _WIDESPREAD * len(votes) * (
        counts["failed"] + counts["passed"]
    )
    if not (gross or named or converged):
        # A fault that needs special input shows in the worst case of its family.
        worst: dict[str, Failure] = {}
        for each in sorted(slight, key=lambda each: -each[1].gap):
            worst.setdefault(each[0].family, each)
        probes = [
            (case, judge.explain(case, found, candidate)) for case, found in list(worst.values())[:_PROBES]
        ]
        named = [probe for probe in probes if probe[1].kind != "inexact"]
        report.stuck = [case.family for case, outcome in probes if outcome.stays]
        if not named:
            largest = max(tally.worst_gap for tally in report.families.values()) or judge.tol
            report.passes_at = sufficient(
                largest, lambda tol: all(judge.passes(*each, tol) for each in probes)
            )
            report.tightened = any(outcome.tightened for _, outcome in probes)
    if gross and 2 * len(named) <= len(votes):
        named = []
    chosen = named or gross or (stuck if converged else votes)
    report.counterexample = found = smallest(judge, candidate, *telling(chosen), seconds)
    if (
        converged
        and found.outcome.stays
        and (certificate := found.outcome.certificate) is not None
        and not certificate.explained
    ):
        why = f"it has converged to something else: {found.outcome.tightened}"
        found.outcome = found.outcome.saying(replace(certificate, verdict="wrong", diagnosis=why))


def _explained(judge: Judge, candidate: Candidate, failures: list[Failure]) -> list[Failure]:
    return [(case, judge.explain(case, outcome, candidate)) for case, outcome in plainest(failures)]
