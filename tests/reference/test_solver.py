"""`run`, on problems that are not ours."""

import cvxpy as cp
import numpy as np
import pytest

from sparseda import InfeasibleError, SolverError, UnboundedError, reference
from sparseda.reference import solver


def soft_threshold(target, lam):
    x = cp.Variable(len(target), name="x")
    return x, cp.Problem(cp.Minimize(cp.sum_squares(target - x) / 2 + lam * cp.norm1(x)))


def test_zeros_are_exact_even_at_a_kink():
    x, problem = soft_threshold(np.array([3, 1, 1 + 1e-7, -0.5]), 1)
    assert reference.run(problem) is problem
    assert problem.status == cp.OPTIMAL
    assert problem.solver_stats.solver_name == cp.CLARABEL
    assert x.value[[1, 3]].tolist() == [0, 0]
    assert x.value[[0, 2]] == pytest.approx([2, 1e-7], abs=1e-14)


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_sizes_change_the_units_and_not_the_answer(unit):
    x = cp.Variable(2, name="x")
    budget = cp.sum(x) == unit
    reference.run(cp.Problem(cp.Minimize(cp.sum_squares(x - [0, 3 * unit])), [budget]), {"x": unit})
    assert x.value / unit == pytest.approx([-1, 2], rel=1e-13)
    assert budget.dual_value / unit == pytest.approx(2, rel=1e-13)


def test_a_second_order_cone_is_solved_to_rounding():
    x = cp.Variable(2, nonneg=True)
    reference.run(cp.Problem(cp.Minimize(cp.sum_squares(x - [3, 4]) / 2 + cp.norm(x))))
    assert x.value == pytest.approx([2.4, 3.2], rel=1e-13)


def test_other_cones_and_no_constraints():
    x = cp.Variable()
    assert reference.run(cp.Problem(cp.Minimize(cp.exp(x) - 2 * x))).value == pytest.approx(2 - np.log(4))
    assert reference.run(cp.Problem(cp.Minimize(cp.square(x) - 2 * x))).value == pytest.approx(-1)


def test_no_solution_is_a_named_error():
    x = cp.Variable()
    with pytest.raises(InfeasibleError):
        reference.run(cp.Problem(cp.Minimize(x), [x >= 1, x <= 0]))
    with pytest.raises(UnboundedError):
        reference.run(cp.Problem(cp.Minimize(x), [x <= 0]))


def test_an_unfinished_solve_stands_only_if_its_conditions_hold(monkeypatch):
    monkeypatch.setattr(solver, "_ATTEMPTS", [{"max_iter": 3}])
    x, problem = soft_threshold(np.array([3.0, 0.5]), 1)
    reference.run(problem)
    assert x.value == pytest.approx([2, 0], abs=1e-13)
    with pytest.raises(SolverError, match="MaxIterations"):
        reference.run(cp.Problem(cp.Minimize(cp.sum(cp.exp(x) - 2 * x))))
