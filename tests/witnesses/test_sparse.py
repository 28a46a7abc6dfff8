"""A sparse X gives the answers, verdicts and models of its dense copy, and is never made dense."""

import tracemalloc

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from witness import distance, each_name, middle, solver

import sparseda
from sparseda import FORMULATIONS, InputError
from sparseda.core.data import unscanned
from sparseda.fast._data.design import Design
from sparseda.validation import certify


def counts(n, p, n_classes=2, seed=0):
    """Mostly zeros, beside a column with a large offset, a constant, an empty one and a tight marker."""
    rng, y = np.random.default_rng(seed), np.arange(n) % n_classes
    X = rng.poisson(0.3 + 0.9 * (np.arange(p) % 8 == y[:, None])).astype(float)
    X[:, 3], X[:, 4], X[:, 5] = X[:, 3] + 2**20 + y, 7, 0
    X[:, 6] = (y == 1) * (4 + X[:, 6])
    return X, y


def classes_of(name):
    return 2 if FORMULATIONS[name].two_class else 3


@each_name
@pytest.mark.parametrize("shape", [(45, 12), (24, 300)])
def test_solvers_and_certificates_agree_with_the_dense_copy(name, shape):
    X, y = counts(*shape, classes_of(name))
    S, lam, solve = sparse.csr_array(X), middle(name, X, y), solver("fast", name).solve
    expected, found = solve(X, y, lam), solve(S, y, lam)
    assert expected.coef.any()
    assert distance(found.coef, expected.coef) <= 1e-10
    assert certify(name, S, y, lam, found).ok
    for wrong in (1.01 * found.coef, np.roll(found.coef, 1, axis=-1)):
        ours, theirs = (certify(name, given, y, lam, wrong) for given in (S, X))
        assert (ours.ok, ours.verdict, ours.diagnosis) == (False, theirs.verdict, theirs.diagnosis)
        assert ours.objective == pytest.approx(theirs.objective, rel=1e-10, nan_ok=True)


@each_name
def test_tuned_classifiers_agree_with_the_dense_copy(name):
    X, y = counts(60, 20, classes_of(name))
    S, kind = sparse.coo_matrix(X.astype(int)), getattr(sparseda, name.upper())
    ours, theirs = (kind(cv=3, n_lams=6).fit(given, y) for given in (S, X))
    assert ours.cv_results_["mean_score"] == pytest.approx(theirs.cv_results_["mean_score"], rel=1e-8)
    assert distance(ours.coef_, theirs.coef_) <= 1e-10
    assert ours.predict_proba(S) == pytest.approx(theirs.predict_proba(X), abs=1e-8)
    assert theirs.predict_proba(S) == pytest.approx(theirs.predict_proba(X), abs=1e-10)


@pytest.mark.parametrize("between", [0, 0.5, 1])
@pytest.mark.parametrize("standardize", [False, True])
def test_the_layer_loses_no_digits_on_rows_that_repeat(between, standardize):
    X, y = counts(900, 40, 3)
    X[:, 7] = (y == 2) * (1 + 2.0**-20 * X[:, 7])
    rng = np.random.default_rng(0)
    rows, features = rng.integers(900, size=700), rng.permutation(40)
    ours, theirs = (
        Design(unscanned(A, y, "pam"), "pam", rows, standardize) for A in (sparse.csc_array(X), X)
    )
    assert ours.within == pytest.approx(theirs.within, rel=1e-12, abs=0)
    assert ours.means == pytest.approx(theirs.means, rel=0, abs=1e-14)
    columns = theirs.columns(features, between)
    norms, vectors, values = np.linalg.norm(columns, axis=1), rng.normal(size=(300, 700)), np.eye(40)
    assert ours.columns(features, between) == pytest.approx(columns, rel=0, abs=1e-14)
    for design in (ours, theirs):
        error = design.gram(features, features[5:], between) - columns @ columns[5:].T
        assert (abs(error) <= 1e-9 * np.outer(norms, norms[5:]) * np.where(between, 1e-4, 1)).all()
        assert abs(design.fitted(features, values, between) - columns).max() <= 1e-13
        assert abs(design.dot(vectors, between)[:, features] - vectors @ columns.T).max() <= 1e-8


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32, np.float64])
@pytest.mark.parametrize("form", ["csr_array", "csc_array", "csc_matrix", "coo_array"])
def test_duplicates_stored_zeros_and_disorder_are_read_and_left_alone(form, dtype):
    X, y = counts(30, 12)
    X[:, 3] = 0
    first = X // 2
    lines = np.hstack([first.T, (X - first).T[:, ::-1]]).astype(dtype)
    places = np.tile(np.r_[0:30, 29:-1:-1], 12)
    S = sparse.csc_array((lines.ravel(), places, 60 * np.arange(13)), shape=X.shape)
    S = getattr(sparse, form)(S)
    before, lam = S.data.copy(), middle("dsda", X, y)
    assert len(before) == 2 * X.size
    solve = solver("fast", "dsda").solve
    assert distance(solve(S, y, lam).coef, solve(X, y, lam).coef) <= 1e-10
    assert np.array_equal(S.data, before)
    assert S.data.flags.writeable


def test_bad_values_are_named_and_predict_reads_only_the_selected_columns():
    X, y = counts(30, 12)
    model = sparseda.DSDA(n_features=2).fit(X, y)
    expected, used = model.predict_proba(X), model.get_support(indices=True)[1]
    X[4, 5] = np.nan
    assert model.predict_proba(sparse.csr_array(X)) == pytest.approx(expected, abs=1e-12)
    for call in (model.fit, lambda S, y: certify("dsda", S, y, 1.0, np.zeros(12))):
        with pytest.raises(InputError, match="NaN at row 4, column 5"):
            call(sparse.csr_array(X), y)
        with pytest.raises(InputError, match="all columns of X are constant"):
            call(sparse.csr_array(X.shape), y)
    X[2, used] = np.inf
    with pytest.raises(InputError, match=f"infinity at row 2, column {used}"):
        model.predict(sparse.csr_array(X))


@pytest.mark.slow
@each_name
def test_no_dense_copy_is_made(name):
    X, y = counts(3000, 12, classes_of(name))
    S = sparse.hstack([X, sparse.random_array((3000, 20_000), density=1e-3, random_state=0)], format="csr")
    fast, kind = solver("fast", name), getattr(sparseda, name.upper())
    lam, options = 0.7 * fast.lambda_max(S, y), {"cut": 1.5} if name == "tlda" else {}
    fast.solve(S, y, lam, **options)  # compiling takes memory too
    ratio = 0.9 if name == "dalass" else 0.5  # At half of its λ_max, DALASS selects hundreds of features.
    tracemalloc.start()
    try:
        assert certify(name, S, y, lam, fast.solve(S, y, lam, **options), **options).ok
        assert len(kind(cv=2, n_lams=3, ratio=ratio, n_jobs=1, **options).fit(S, y).predict(S)) == 3000
        assert tracemalloc.get_traced_memory()[1] < 3000 * 20_000
    finally:
        tracemalloc.stop()


def test_a_users_statement_is_given_the_dense_copy():
    def lasso(X, y, lam):
        beta, t = cp.Variable(X.shape[1]), 4 * y - 2
        return cp.Problem(cp.Minimize(cp.sum_squares(t - (X - X.mean(axis=0)) @ beta) + lam * cp.norm1(beta)))

    X, y = counts(30, 8)
    X[:, 3] = 0
    solution = solver("fast", "dsda").solve(X, y, middle("dsda", X, y))
    assert certify(lasso, sparse.csr_array(X), y, solution.lam, solution.coef).ok
    assert not certify(lasso, sparse.csr_array(X), y, solution.lam, 2 * solution.coef).ok


def test_a_grouped_path_that_reads_few_columns_is_the_dense_path_up_to_max_features():
    rng, y = np.random.default_rng(0), np.arange(400) % 4
    X = rng.poisson(0.2 * np.exp(rng.normal(size=(4, 600)) / np.sqrt(1 + np.arange(600)))[y]).astype(float)
    X[:, 300:] += X[:, :300] * rng.integers(2, size=(400, 300))
    whole = solver("fast", "mgsda").path(X, y, n_lams=40, ratio=0.1)
    found = solver("fast", "mgsda").path(sparse.csr_array(X), y, whole.lams[::-1], max_features=150)
    count = np.argmax(whole.sizes > 150) + 1
    assert 20 < count < 40
    assert np.array_equal(found.lams[::-1], whole.lams[:count])
    assert distance(found.coefs(np.arange(600))[::-1], whole.coefs(np.arange(600))[:count]) <= 1e-10
