"""The parts of an audit's report as text: its causes, its observations and its table."""

from collections.abc import Iterator, Mapping

from sparseda.core.text import table
from sparseda.validation.auditing.causes import Cause
from sparseda.validation.auditing.observations import Observations
from sparseda.validation.auditing.tally import Tally

_FAMILIES_SHOWN = 4  # in a list of them, so that it fits on a line


def describe(number: int, cause: Cause) -> str:
    """A cause's count, families and summary."""
    title = f"Cause {number}" if cause.is_core else f"Cause {number}, an edge case"
    return f"{title}: {_cases(cause.count)}, in {listed(cause.families)}\n  {cause.summary}"


def _cases(count: int) -> str:
    return "1 case" if count == 1 else f"{count} cases"


def listed(families: Mapping[str, int]) -> str:
    """The first few families, and how many more there are."""
    names = list(families)
    text = ", ".join(names[:_FAMILIES_SHOWN])
    return f"{text} and {len(names) - _FAMILIES_SHOWN} more" if len(names) > _FAMILIES_SHOWN else text


def observed(observations: Observations) -> Iterator[str]:
    """A line for each thing that is worth saying."""
    if observations.digits is not None:
        median, worst = observations.digits
        yield f"Digits: {median} are right in the median case, and {worst} in the worst."
    if observations.n_proved:
        wrong_lists = f"{observations.n_wrong_lists} of {_cases(observations.n_proved)}"
        yield f"Features: the list is wrong in {wrong_lists} that were sampled and solved exactly."
    if observations.lacks_zeros:
        yield (
            f"Missing zeros: in {_cases(observations.n_with_missing_zeros)} it returns non-zeros where the "
            "solution has zeros. With exact_zeros, those fail."
        )
    if observations.n_at_own_lam:
        yield f"Its own λ: in {_cases(observations.n_at_own_lam)} it is judged at the λ that it reports."
    if observations.unchecked:
        yield f"Not checked: {', '.join(map(repr, sorted(observations.unchecked)))}"
    for each in observations.unjudged.values():
        yield f"Not judged: {_cases(each.families.total())}, in {listed(each.families)}: {each.reason}"


def table_of_families(families: Mapping[str, Tally]) -> str:
    """A row for each family."""
    rows: list[list[object]] = [
        ["family", "result", "passed", "declined", "inconclusive", "worst gap", "failures"]
    ]
    for family, tally in families.items():
        result = tally.status
        if tally.failed:
            result = "inexact" if set(tally.failures) == {"inexact"} else "FAILED"
        gap = f"{tally.worst_gap:.0e}" if tally.worst_gap else ""
        failures = ", ".join(f"{number} {kind}" for kind, number in tally.failures.items())
        rows.append(
            [family, result, tally.passed, tally.declined or "", tally.inconclusive or "", gap, failures]
        )
    return table(rows, left={0, 1, 6}, indent="  ")
