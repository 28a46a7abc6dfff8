"""The grid of evidence in full, and a seeded sample of each of its rows."""

from dataclasses import replace

import numpy as np
import pytest
from samples import sample
from witness import each_name, small, solver
from witnesses.grid import Cell, compare, evidence, nearly_singular

from sparseda import FORMULATIONS, SolverError
from sparseda.validation.strategies import Case, applicable


@pytest.mark.slow
@pytest.mark.parametrize(("name", "family"), [(name, f) for name in FORMULATIONS for f in applicable(name)])
def test_each_cell(name, family):
    evidence(name, family)


@each_name
def test_a_sample_of_each_row(name):
    families = applicable(name)[:: 1 if FORMULATIONS[name].convex else 4]  # an alternation is many solves
    cells = [evidence(name, family, 1, seed=1)[True] for family in dict.fromkeys(["wide", *families])]
    assert sum(cell.compared for cell in cells) >= len(cells) / 2


def test_only_dependent_columns_are_nearly_singular():
    X, y = sample(p=4)
    for noise, expected in [(0, True), (1e-5, True), (0.1, False)]:
        case = Case(np.c_[X, 1e6 * (X[:, 0] + noise * sample(p=1, seed=1)[0][:, 0])], y, 1.0, "collinear")
        every = replace(solver("fast", "dsda").solve(case.X, y, 1.0), coef=np.ones(5))
        assert nearly_singular("dsda", case, every) == expected


def test_the_grid_catches_a_small_error_and_a_needless_refusal(monkeypatch):
    case, module = Case(*small("dsda"), "unequal"), solver("fast", "dsda")
    right = module.solve(case.X, case.y, case.lam)
    monkeypatch.setattr(module, "solve", lambda *_: replace(right, coef=right.coef * (1 + 3e-8)))
    with pytest.raises(AssertionError):
        compare("dsda", case, {True: Cell()})

    def refuse(*_, polish=True):
        raise SolverError

    monkeypatch.setattr(module, "solve", refuse)
    with pytest.raises(SolverError):
        compare("dsda", case, {False: Cell()})
