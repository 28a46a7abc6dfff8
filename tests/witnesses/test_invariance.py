"""Answers respect the order of rows and columns, shifts, units and the names of the classes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from witness import distance, each_name, each_package, examples, solver

from sparseda import FORMULATIONS
from sparseda.validation.strategies import problems


def drawn(package, name, check):
    """Call check(solve, X, y, lam, rng) on well-conditioned problems."""

    @examples(0.6 if package == "fast" else 0.16 if FORMULATIONS[name].convex else 0.08)
    @given(problems(name, ["unequal", "correlated"]), st.integers(0, 1000))
    def run(case, seed):
        check(solver(package, name).solve, case.X, case.y, case.lam, np.random.default_rng(seed))

    run()


@each_package
@each_name
def test_order_shifts_and_units(package, name):
    def check(solve, X, y, lam, rng):
        rows, columns = rng.permutation(len(X)), rng.permutation(X.shape[1])
        shift, unit = rng.uniform(-100, 100, X.shape[1]), 10 ** rng.uniform(-8, 8)
        change = unit if FORMULATIONS[name].family == "direction" else 1
        moved = solve(
            (X + shift)[rows][:, columns] * unit, y[rows], lam * FORMULATIONS[name].in_units({}, unit)[0]
        )
        assert distance(moved.coef * change, solve(X, y, lam).coef[..., columns]) <= 1e-7

    drawn(package, name, check)


@each_package
@each_name
def test_relabelling_changes_only_signs_and_the_order_of_classes(package, name):
    def check(solve, X, y, lam, rng):
        K = y.max() + 1
        code = np.roll(np.arange(K), 1)
        if name == "msda" and K > 2:  # it measures from the first class, which must stay first
            code = np.r_[0, np.roll(np.arange(1, K), 1)]
        before, after = solve(X, y, lam), solve(X, code[y], lam)
        assert after.objective == pytest.approx(before.objective, rel=1e-9)
        if FORMULATIONS[name].family == "centroid":
            assert distance(after.coef[code], before.coef) <= 1e-7
        elif K == 2:
            assert distance(-after.coef, before.coef) <= 1e-7
        elif name == "mgsda":  # its directions rotate
            assert distance(after.coef.T @ after.coef, before.coef.T @ before.coef) <= 1e-7
        else:
            assert distance(np.sort(np.abs(after.coef), axis=0), np.sort(np.abs(before.coef), axis=0)) <= 1e-6

    drawn(package, name, check)
