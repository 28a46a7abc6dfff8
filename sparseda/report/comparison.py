"""How a study's methods stand against the one with the lowest error."""

from typing import NamedTuple

from sparseda.report import tables


class Comparison(NamedTuple):
    """Methods by name. `level` has the `best` and any that cannot be told from it, and `worse` the rest."""

    best: str
    lowest_error: float
    level: list[str]
    worse: list[str]


def compare(performance: tables.Rows) -> Comparison:
    """The verdicts in a table of several methods' performance."""
    header, *rows = performance
    methods = [dict(zip(header, row, strict=True)) for row in rows]
    best = next(method for method in methods if method["verdict"] == tables.LOWEST_ERROR)
    return Comparison(
        best=best["method"],
        lowest_error=best["error"],
        level=[method["method"] for method in methods if method["verdict"] != tables.WORSE],
        worse=[method["method"] for method in methods if method["verdict"] == tables.WORSE],
    )
