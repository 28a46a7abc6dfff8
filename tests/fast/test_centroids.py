"""What PAM, ALP and AHP share: the contrasts, λ_max and the lazy path."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from samples import sample

from sparseda import InputError, fast, validation

VARIANTS = [
    ("pam", {}),
    ("alp", {}),
    ("alp", {"weights": "unit"}),
    ("ahp", {}),
    ("ahp", {"weights": "unit", "lam_gamma": 0.3}),
    ("ahp", {"lam_gamma": 0}),
    ("ahp", {"lam_gamma": 0, "weights": "unit", "rounds": 3}),
    ("ahp", {"rounds": 1}),
    ("ahp", {"rounds": 4, "weights": "unit"}),
]
variants = pytest.mark.parametrize(("name", "options"), VARIANTS, ids=str)


def contrasts(X, y, s0):
    counts = np.bincount(y)
    means = np.array([X[y == k].mean(axis=0) for k in range(len(counts))])
    s = np.sqrt(((X - means[y]) ** 2).sum(axis=0) / (len(y) - len(counts)))
    return (means - X.mean(axis=0)) / np.sqrt(1 / counts - 1 / len(y))[:, None] / (s + s0(s))


@pytest.mark.parametrize("p", [30, 31])
def test_s0_is_the_median(p):
    X, y = sample((5, 9, 12), p)
    assert_allclose(fast.pam.solve(X, y, 0).coef, contrasts(X, y, np.median), atol=1e-13)


def test_s0_when_most_columns_are_constant():
    X, y = sample((5, 9, 12), 30)
    X[:, 10:] = 0.1
    coef = fast.pam.solve(X, y, 0).coef
    assert_allclose(coef[:, :10], contrasts(X[:, :10], y, np.median), atol=1e-13)
    assert not coef[:, 10:].any()


def test_s0_when_no_class_varies():
    y = np.repeat([0, 1], [3, 5])
    X = np.outer(y, [1.0, 2, 7, 0, 0, 0, 0])
    expected = contrasts(X, y, lambda _: X[:, 1].std(ddof=1))
    assert_allclose(fast.pam.solve(X, y, 0).coef, expected, atol=1e-13)


@variants
@given(data=st.data())
def test_answers_are_certified(name, options, data):
    case = data.draw(validation.strategies.problems(name, **options))
    solution = getattr(fast, name).solve(case.X, case.y, case.lam, **options)
    validation.assert_optimal(name, case.X, case.y, case.lam, solution, tol=1e-10, **options)


@variants
@pytest.mark.parametrize("counts", [(14, 26), (4, 7, 9, 12)])
def test_lambda_max_is_tight(name, options, counts):
    module = getattr(fast, name)
    for seed in range(10):
        X, y = sample(counts, 12, seed)
        top = module.lambda_max(X, y, **options)
        assert not module.solve(X, y, top, **options).coef.any()
        assert module.solve(X, y, top * (1 - 1e-12), **options).coef.any()


@variants
def test_a_path_equals_its_single_solves_in_the_order_given(name, options):
    X, y = sample((6, 9, 12), 3000)
    X[:, 7] = 0.1
    module = getattr(fast, name)
    lams = np.r_[module.path(X, y, **options).lams[[30, 0, 99, 30, 5, 60]], 0]
    path = module.path(X, y, lams, **options)
    singles = [module.solve(X, y, lam, **options) for lam in lams]
    coefs = np.array([single.coef for single in singles])
    assert_array_equal(path.coefs(range(3000)), coefs)
    assert_array_equal([solution.objective for solution in path], [single.objective for single in singles])
    assert_array_equal(path.sizes, [len(single.support) for single in singles])
    assert_array_equal(path.features, np.flatnonzero(coefs.any(axis=(0, 1))))
    assert 7 not in path.features
    assert_array_equal(module.path(X, y, lams[:1], **options).features, singles[0].support)

    fit, new = path.shrinker, sample((2, 2, 2), 3000, seed=1)[0]
    z = (new - X.mean(axis=0)) / fit.spread
    distances = ((z[:, None] - (coefs * fit.m[:, None])[:, None]) ** 2).sum(axis=-1)
    assert_allclose(path.scores(new), ((z**2).sum(axis=1)[:, None] - distances) / 2, atol=1e-9)
    assert_array_equal(path.predict(new), (2 * np.log(fit.priors) - distances).argmax(axis=2))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_scores_of_some_rows_follow_numpys_indexing(dtype):
    X, y = sample((6, 7), 40)
    X = X.astype(dtype)
    path = fast.pam.path(X, y, n_lams=5)
    rows = np.array([3, -1, 3, 0])
    assert_allclose(path.scores(X, rows), path.scores(X)[:, rows], atol=1e-12)
    with pytest.raises(IndexError):
        path.scores(X, np.array([13]))


@variants
def test_a_long_path_stores_no_more_than_a_few_vectors(name, options):
    X, y = sample((40, 60), 2000)
    path = getattr(fast, name).path(X, y, n_lams=1000, **options)
    assert path.sizes.sum() > 30 * 2000
    assert len(pickle.dumps(path)) < 12 * 8 * 2000


def test_new_rows_are_checked():
    X, y = sample()
    path = fast.pam.path(X, y)
    with pytest.raises(InputError, match="79 columns"):
        path.predict(X[:, 1:])
    X[3, 0] = np.nan
    with pytest.raises(InputError, match="NaN at row 3, column 0"):
        path.predict(X)


def test_feature_weights_of_zero_and_infinity():
    X, y = sample((6, 9, 12), 6)
    weights, d = np.array([0, np.inf, 0.5, 1, 2, 4]), contrasts(X, y, np.median)
    top = fast.alp.lambda_max(X, y, weights=weights)
    assert top == pytest.approx((np.abs(d).sum(axis=0)[2:] / weights[2:]).max())
    assert_allclose(fast.alp.solve(X, y, top, weights=weights).coef, d * (weights == 0), atol=1e-13)
    assert_allclose(fast.alp.solve(X, y, 0, weights=weights).coef, d * (weights < np.inf), atol=1e-13)
    solution = fast.alp.solve(X, y, top / 5, weights=weights)
    validation.assert_optimal("alp", X, y, top / 5, solution, weights=weights)


@variants
def test_only_convex_problems_have_a_gap(name, options):
    for solution in getattr(fast, name).path(*sample((5, 9, 12), 30), [0, 1e-20, 0.5, 1e9], **options):
        assert solution.gap is None if name == "ahp" else 0 < solution.gap < 1e-14
