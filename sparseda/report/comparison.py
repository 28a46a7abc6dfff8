"""How a study's methods stand against the one with the lowest error."""

from typing import NamedTuple

from sparseda.report import tables
from sparseda.report.study import Study


class Comparison(NamedTuple):
    """Methods by name. `level` has the `best` and any that cannot be told from it, and `worse` the rest."""

    best: str
    lowest_error: float
    level: list[str]
    worse: list[str]


def compare(study: Study) -> Comparison | None:
    """The verdicts of the table of performance, or None if the study's method has no rival."""
    if len(study.assessments) < 2:
        return None
    header, *rows = tables.performance(study)
    methods = [dict(zip(header, row, strict=True)) for row in rows]
    best = next(method for method in methods if method["verdict"] == tables.LOWEST_ERROR)
    return Comparison(
        best=best["method"],
        lowest_error=best["error"],
        level=[method["method"] for method in methods if method["verdict"] != tables.WORSE],
        worse=[method["method"] for method in methods if method["verdict"] == tables.WORSE],
    )
