"""The sets with duplicate and constant columns, and raw intensities in the thousands."""

import numpy as np
import pytest
from witness import certified, middle, solver

from sparseda import FORMULATIONS

PAIRS = [("colon", name) for name in FORMULATIONS if name != "tlda"]  # for which its duplicates are singular
PAIRS += [("penicillium", name) for name, row in FORMULATIONS.items() if not row.two_class]


@pytest.mark.parametrize(("data_set", "name"), PAIRS)
def test_fast_answers_are_certified(data_set, name, real):
    X, y = (real(data_set)[key] for key in "Xy")
    for share in (0.5, 0.1, 0.02):
        solution = certified(name, X, y, solver("fast", name).solve(X, y, middle(name, X, y, share)), 1e-10)
        assert len(solution.support)
        assert np.ptp(X[:, solution.support], axis=0).all()


@pytest.mark.slow
@pytest.mark.parametrize(("data_set", "name"), PAIRS)
def test_reference_answers_are_certified_and_as_good(data_set, name, real):
    X, y = (real(data_set)[key] for key in "Xy")
    lam = middle(name, X, y, 0.3)
    solution = certified(name, X, y, solver("reference", name).solve(X, y, lam))
    assert solution.objective == pytest.approx(solver("fast", name).solve(X, y, lam).objective, rel=1e-9)
