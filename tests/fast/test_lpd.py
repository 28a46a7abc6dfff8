import numpy as np
import pytest
from samples import sample, standardized
from scipy.optimize import linprog

from sparseda import validation
from sparseda.core.errors import InfeasibleError, NotUniqueError
from sparseda.fast import lpd


def moments(X, y):
    means = np.array([X[y == k].mean(axis=0) for k in (0, 1)])
    within = X - means[y]
    return within.T @ within / (len(y) - 2), means[1] - means[0]


@pytest.mark.parametrize(("counts", "p"), [((14, 26), 120), ((40, 70), 30)])
def test_generation_finds_the_optimum_of_the_whole_programme(counts, p):
    X, y = sample(counts, p)
    sigma, delta = moments(X, y)
    rows = np.block([[sigma, -sigma], [-sigma, sigma]])
    for solution in lpd.path(X, y, n_lams=8):
        whole = linprog(np.ones(2 * p), rows, np.r_[delta, -delta] + solution.lam)
        np.testing.assert_allclose(solution.coef, whole.x[:p] - whole.x[p:], atol=1e-7)
        assert solution.objective == pytest.approx(whole.fun, rel=1e-9, abs=1e-12)


def test_multipliers_prove_each_point_in_the_order_given():
    X, y = sample((30, 45), 20)
    X *= 37
    sigma, delta = moments(X, y)
    lams = lpd.lambda_max(X, y) * np.array([0.1, 0, 2, 0.6, 0.1])
    for lam, solution in zip(lams, lpd.path(X, y, lams), strict=True):
        u = solution.dual
        assert np.abs(sigma @ solution.coef - delta).max() <= lam + 1e-11
        assert np.abs(sigma @ u).max() <= 1 + 1e-12
        assert delta @ u - lam * np.abs(u).sum() == pytest.approx(np.abs(solution.coef).sum(), rel=1e-12)


def test_the_threshold_itself_is_feasible():
    X, y = sample()
    end = lpd.threshold(X, y)
    validation.assert_optimal("lpd", X, y, end, lpd.solve(X, y, end), tol=1e-10)
    with pytest.raises(InfeasibleError) as caught:
        lpd.solve(X, y, end * (1 - 1e-9))
    assert caught.value.threshold == end


def test_zero_lam_needs_a_regular_covariance():
    X, y = sample((20, 30), 6)
    with pytest.raises(NotUniqueError):
        lpd.solve(np.c_[X, -X[:, 0]], y, 0)
    with pytest.raises(InfeasibleError):
        lpd.solve(*sample(), 0)


@pytest.mark.parametrize(("name", "prepare"), [("prostate", standardized), ("colon", np.asarray)])
def test_default_path_is_certified_on_real_data(name, prepare, real):
    X, y = prepare(real(name)["X"]), real(name)["y"]
    for solution in lpd.path(X, y, n_lams=12):
        validation.assert_optimal("lpd", X, y, solution.lam, solution, tol=1e-10)
