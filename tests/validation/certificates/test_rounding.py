"""Attempts to get a visibly wrong answer through on the strength of rounding."""

import numpy as np
import pytest
from samples import sample

from sparseda import UnboundedError, fast
from sparseda.core.formulations import FORMULATIONS
from sparseda.validation import certificates, certify
from sparseda.validation.certificates.evidence import Evidence

DIRECTIONS = [name for name, row in FORMULATIONS.items() if row.family == "direction"]


def verdict(*problem, **settings):
    return certify(*problem, diagnose=False, **settings).verdict


def test_no_certificate_can_claim_more_than_the_cap():
    assert Evidence(1e-7, rounding=1e-7).verdict(1e-8) == "optimal"
    assert Evidence(0.0, rounding=0.1).verdict(1e-8) == "inconclusive"
    assert not Evidence(1e-3, rounding=0.1).passes(1e-8)


@pytest.mark.parametrize("name", FORMULATIONS)
@pytest.mark.parametrize("offset", [1e9, 1e12, 1e15])
def test_an_offset_excuses_no_visible_error(name, offset):
    X, y = sample(p=12)
    X = X + offset
    lam = 0.1 * certificates.lambda_max(name, X, y)
    coef = getattr(fast, name).solve(X, y, lam).coef
    for wrong in (1.01 * coef, coef + 0.01, 0 * coef):
        assert not certify(name, X, y, lam, wrong, diagnose=False).ok


@pytest.mark.parametrize("name", DIRECTIONS)
@pytest.mark.parametrize("size", [1e12, 1e15, 1e18])
def test_cancellation_that_swamps_the_objective_proves_nothing(name, size):
    X, y = sample(p=6)
    coef = getattr(fast, name).solve(X, y, 0).coef
    X = np.column_stack([X, X[:, 0], np.nextafter(X[:, 0], np.inf)])
    wrong = np.append(coef, [size, -size])
    assert verdict(name, X, y, 0, wrong) != "optimal"


@pytest.mark.parametrize("size", [1e17, 1e20])
def test_multipliers_that_cancel_prove_nothing(size):
    X, y = sample(p=3)
    X = np.column_stack([X, X[:, 0]])
    wasteful = np.append(fast.lpd.solve(X[:, :3], y, 0).coef, 0) + np.array([9, 0, 0, -9])
    for dual in np.random.default_rng(0).normal(0, 100, (20, 4)) + np.array([size, 0, 0, -size]):
        assert verdict("lpd", X, y, 0, {"coef": wasteful, "dual": dual}) != "optimal"


@pytest.mark.parametrize("name", ["dsda", "sos", "road"])
@pytest.mark.parametrize("size", [1e13, 1e14, 3e14])
def test_a_signal_in_the_difference_of_two_huge_columns_is_not_overlooked(name, size):
    y, noise = np.arange(40) % 2, np.random.default_rng(0).standard_normal((40, 2))
    X = np.column_stack([size * noise[:, 0], size * noise[:, 0] + 2 * y + noise[:, 1]])
    blind = np.append(getattr(fast, name).solve(X[:, :1], y, 1e-3).coef, 0)
    assert verdict(name, X, y, 1e-3, blind) in ("wrong", "inconclusive")


def test_dust_that_adds_up_is_not_read_as_zero():
    X, y = sample(p=3)
    X = 1e9 * np.column_stack([X, np.repeat(X[:, :1], 2000, axis=1)])
    lam = 2 * certificates.lambda_max("dsda", X, y)
    assert verdict("dsda", X, y, lam, np.full(2003, 5e-13)) == "wrong"  # it moves each score by about 1


def test_an_offset_excuses_no_wrong_factors():
    X, y = sample(p=12)
    X = X + 1e15
    solution = fast.ahp.solve(X, y, 0.1)
    answer = {"coef": solution.coef, "gamma": solution.gamma, "theta": 1.01 * solution.theta}
    assert verdict("ahp", X, y, 0.1, answer) in ("inexact", "inconclusive")  # within 1% of feasible
    answer["theta"] = 1.05 * solution.theta
    assert verdict("ahp", X, y, 0.1, answer) in ("wrong", "inconclusive")


def test_rounding_makes_no_ray_flat():
    X, y = sample(p=6)
    delta = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)
    assert verdict("msda", X + 4e15, y, 0.01, UnboundedError("", delta)) == "inconclusive"
    padded = UnboundedError("", np.append(delta, [1e12, -1e12]))
    assert verdict("msda", np.c_[X, X[:, [0, 0]]], y, 0, padded) == "inconclusive"


@pytest.mark.parametrize("name", ["fair", "tlda"])
def test_the_last_digit_of_the_largest_coefficient_is_no_error_in_the_smallest(name):
    X, y = np.array([[3e-4, -1e3], [7e-4, -2e3], [8e-4, -4e3], [12e-4, 4e3]]), np.array([0, 0, 1, 1])
    coef = getattr(fast, name).solve(X, y, 1e-4).coef
    assert verdict(name, X, y, 1e-4, coef + 1e-15 * np.abs(coef).max()) == "optimal"
    assert verdict(name, X, y, 1e-4, coef * [1, 1 + 1e-6]) == "inexact"
