"""The grid of evidence: `fast` against `reference`, for each formulation, family and value of `polish`.

`PYTHONPATH=tests python -m witnesses.grid [EXAMPLES]` runs it all and writes the tables in the manual.
"""

import re
import sys
import time
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from witness import certified, distance, has_polish, solver

from sparseda import FORMULATIONS, NoSolutionError, SolverError, validation
from sparseda.validation.strategies import FAMILIES, applicable, series

PAGE = Path(__file__).parents[2] / "docs" / "appendix" / "evidence.md"
EXAMPLES = 20
OBJECTIVE, COEF = 1e-10, 1e-8
ZERO = 1e-10  # the least scale of an objective: one of 0 may come out as 1e-30
CONDITION = 1e3  # of a support's columns, above which it is nearly singular

# cvxpy takes up to minutes on the larger draws of these families.
SMALLER = {
    "large_p": {"columns": lambda n: (200, 300)},
    "large_support": {"rows": (15, 20), "two_class_rows": (30, 40)},
    "many_classes": {"classes": (5, 5)},
    "tall": {"rows": (10, 150)},
}


@dataclass
class Cell:
    """The worst figures for one formulation, family and value of `polish`."""

    objective: float = 0.0
    coef: float = 0.0
    compared: int = 0  # examples whose coefficients were compared
    raised: int = 0
    error: float = 0.0  # from the exact minimiser
    reference_error: float = 0.0
    proved: int = 0  # examples with a proved and unique minimiser

    def __str__(self):
        coef = f"{self.coef:.0e} ({self.compared})" if self.compared else "–"
        return f"{self.objective:.0e} / {coef}".replace("0e+00", "0") + self.raised_text

    @property
    def true_errors(self):
        text = f"{self.error:.0e} / {self.reference_error:.0e} ({self.proved})" if self.proved else "–"
        return text.replace("0e+00", "0")

    @property
    def raised_text(self):
        return f", **{self.raised} raised**" if self.raised else ""


def cases(name, family, count, seed=0, **options):
    with patch.dict(FAMILIES, {family: replace(FAMILIES[family], **SMALLER.get(family, {}))}):
        return list(islice(series(name, family, seed, **options), count))


def nearly_singular(name, case, *solutions):
    """Whether the columns that any of the solutions selects, centred and of length 1, are nearly dependent.

    Where the loss sees only the spread within classes, so does this. A centroid method's loss is a distance.
    """
    row, support = FORMULATIONS[name], np.unique(np.concatenate([s.support for s in solutions]))
    if row.family == "centroid" or not len(support):
        return False
    columns = case.X[:, support] - case.X[:, support].mean(axis=0)
    columns /= np.linalg.norm(columns, axis=0)
    if row.has_threshold:
        columns -= np.array([columns[case.y == k].mean(axis=0) for k in range(case.y.max() + 1)])[case.y]
    values = np.linalg.svd(columns, compute_uv=False)
    return len(support) >= len(columns) or max(values[0], 1) > CONDITION * values[-1]


def compare(name, case, cells, **options):
    """Check one case against one solve of `reference`, and add its figures to the cell of each `polish`."""
    X, y, lam = case.X, case.y, case.lam
    literal = certified(name, X, y, solver("reference", name).solve(X, y, lam, **options), **options)
    at_top = lam == pytest.approx(solver("fast", name).lambda_max(X, y, **options), rel=1e-6, abs=0)
    proof = validation.prove(name, X, y, lam, **options)
    for polish, cell in cells.items():
        try:
            quick = solver("fast", name).solve(X, y, lam, **options, **({} if polish else {"polish": False}))
        except SolverError:
            if polish or not nearly_singular(name, case, literal):
                raise
            cell.raised += 1
            continue
        certified(name, X, y, quick, 1e-10 if polish else 1e-8, **options)
        assert quick.coef.shape == literal.coef.shape == FORMULATIONS[name].coef_shape(y.max() + 1, len(X.T))
        apart = distance([quick.objective, ZERO], [literal.objective, ZERO])
        assert apart <= OBJECTIVE, f"{polish=}: the objectives are {apart:.1e} apart"
        cell.objective = max(cell.objective, apart)
        is_well_conditioned = not (at_top or nearly_singular(name, case, literal, quick))
        if proof.unique and not at_top:
            errors = [distance(solution.coef, proof.coef) for solution in (quick, literal)]
            assert max(errors) <= COEF or not is_well_conditioned, f"{polish=}: the true errors are {errors}"
            cell.error = max(cell.error, errors[0])
            cell.reference_error = max(cell.reference_error, errors[1])
            cell.proved += 1
        if is_well_conditioned:
            apart = distance(quick.coef, literal.coef)
            assert apart <= COEF, f"{polish=}: the coefficients are {apart:.1e} apart"
            assert not polish or case.family == "ties" or quick.support.tolist() == literal.support.tolist()
            cell.coef, cell.compared = max(cell.coef, apart), cell.compared + 1


def refuse(name, case, cells):
    """Every solver refuses the case with the same error, and names a threshold above its λ."""
    threshold = solver("fast", name).threshold(case.X, case.y)
    with pytest.raises(NoSolutionError) as literal:
        solver("reference", name).solve(case.X, case.y, case.lam)
    assert case.lam < literal.value.threshold == pytest.approx(threshold)
    for polish in cells:
        with pytest.raises(literal.type) as quick:
            solver("fast", name).solve(case.X, case.y, case.lam, **({} if polish else {"polish": False}))
        assert case.lam < quick.value.threshold <= literal.value.threshold * (1 + 1e-6)


def empty_cells(name):
    return {polish: Cell() for polish in ([True, False] if has_polish(name) else [True])}


def evidence(name, family, count=EXAMPLES, seed=0, **options):
    """The cell of each `polish`. It raises at the first case that breaks a rule."""
    cells = empty_cells(name)
    for i, case in enumerate(cases(name, family, count, seed, **options)):
        try:
            (compare if FAMILIES[family].solvable else refuse)(name, case, cells, **options)
        except Exception as error:
            error.add_note(f"in cases({name!r}, {family!r}, {i + 1}, {seed}, **{options})[{i}]")
            raise
    return cells


def tables(count):
    """The whole grid in Markdown, and the number of its cells that failed."""
    lines, worst, failed, start = [], {}, 0, time.process_time()
    for name, row in FORMULATIONS.items():
        heads = ["default" if polish else "`polish=False`" for polish in empty_cells(name)]
        heads += ["true error"] * row.has_proof
        lines += [
            f"### {name.upper()}",
            "",
            f"| family | {' | '.join(heads)} |",
            "|---" * (1 + len(heads)) + "|",
        ]
        for family in applicable(name):
            try:
                cells = evidence(name, family, count)
                texts = [str(cell) if FAMILIES[family].solvable else "all refused" for cell in cells.values()]
                texts += [cells[True].true_errors] * row.has_proof
                if cells[True].proved:
                    worst.setdefault(name, {})[family] = cells[True]
            except Exception as error:
                print(repr(error), *getattr(error, "__notes__", ()), file=sys.stderr)
                texts, failed = ["**failed**"] * len(heads), failed + 1
            lines.append(f"| `{family}` | {' | '.join(texts)} |")
        lines.append("")
    lines.append(
        f"Each cell has {count} examples. The grid took {time.process_time() - start:.0f} s of CPU time."
    )
    return "\n".join([*worst_true_errors(worst), "", *lines]), failed


def worst_true_errors(cells_by_name):
    """A row for each formulation, with each package's worst true error and the family that has it."""
    yield "### The worst true errors\n"
    yield "| formulation | examples | `fast` | `reference` |\n|---|---|---|---|"
    for name, cells in cells_by_name.items():
        of_fast = max((cell.error, family) for family, cell in cells.items())
        of_reference = max((cell.reference_error, family) for family, cell in cells.items())
        texts = [f"{error:.0e} (`{family}`)" for error, family in (of_fast, of_reference)]
        yield f"| {name.upper()} | {sum(cell.proved for cell in cells.values())} | {' | '.join(texts)} |"


if __name__ == "__main__":
    text, failed = tables(int(sys.argv[1]) if sys.argv[1:] else EXAMPLES)
    head = re.split("(?<=<!-- written by tests/witnesses/grid.py -->)", PAGE.read_text(encoding="utf-8"))[0]
    PAGE.write_text(f"{head}\n\n{text}\n", encoding="utf-8", newline="\n")
    sys.exit(bool(failed))
