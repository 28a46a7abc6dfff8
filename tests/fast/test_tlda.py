"""TLDA's search for large covariances, its follower, and the cut that its classifier takes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.signal import lfilter

from sparseda import TLDA, InputError, NotUniqueError, fast
from sparseda.classifiers.preparing import inputs
from sparseda.fast._data import covariances, thresholded
from sparseda.fast._data.design import Design, prepare
from sparseda.validation import certify


def chain(n, p, rho, seed=0):
    """AR(rho) columns of variance 1, of which every tenth is shifted in the second class."""
    y = np.arange(n) % 2
    noise = np.random.default_rng(seed).standard_normal((n, p + 50))
    X = lfilter([np.sqrt(1 - rho**2)], [1, -rho], noise)[:, 50:]
    X[:, ::10] += 0.8 * y[:, None]
    return X, y


def pooled_covariance(X, y):
    means = np.array([X[y == k].mean(axis=0) for k in (0, 1)])
    W = X - means[y]
    return W.T @ W / (len(y) - 2)


def least_eigenvalue(X, y, cut):
    """That of S̃ at a unit diagonal."""
    S = pooled_covariance(X, y)
    S *= (np.abs(S) > cut) | np.eye(len(S), dtype=bool)
    deviations = np.sqrt(np.diag(S))
    return np.linalg.eigvalsh(S / np.outer(deviations, deviations))[0]


def found_entries(design, cut):
    """The entries that the search finds, as a symmetric matrix. One that was found twice is doubled."""
    pairs = covariances.joined([part for part, _ in covariances.pairs_above(design, cut)])
    half = sparse.coo_array((pairs.covariances, (pairs.firsts, pairs.seconds)), (design.p, design.p))
    return (half + half.T).toarray()


@pytest.mark.parametrize("route", ["dense", "sparse", "sparse with a large mean"])
@pytest.mark.parametrize("cut", [0.1, 0.6])
def test_every_route_finds_the_entries_of_weighted_and_standardised_rows(route, cut, monkeypatch):
    monkeypatch.setattr(covariances, "_TILE", 64)
    monkeypatch.setattr(covariances, "BLOCK", 2000)
    X, y = chain(60, 150, 0.7)
    X[X < 0] = 0
    X[:, 5] += 1e6 if "large" in route else 0
    weights = 1 + np.arange(60) % 3
    rows = np.r_[50:9:-1, 20, 21]
    data = inputs.training(X if route == "dense" else sparse.csr_array(X), y, "tlda", weights)

    repeated = np.repeat(rows, weights[rows])
    expected = pooled_covariance(X[repeated] / X[repeated].std(axis=0, ddof=1), y[repeated])
    expected *= (np.abs(expected) > cut) & ~np.eye(150, dtype=bool)
    assert expected.any()
    assert_allclose(found_entries(Design(data, "tlda", rows, standardize=True), cut), expected, atol=1e-9)


def test_a_sparse_search_passes_over_no_pair_that_only_its_means_link():
    """Columns 0 and 299 are never stored in one row, and the others are almost empty."""
    y = np.arange(200) % 2
    X = sparse.random_array((200, 300), density=0.01, rng=np.random.default_rng(0)).toarray()
    X[:, 0] = np.arange(200) < 100
    X[:, 299] = 1 - X[:, 0]
    found = found_entries(prepare(sparse.csr_array(X), y, "tlda"), 0.1)
    assert np.argwhere(found).tolist() == [[0, 299], [299, 0]]
    assert found[0, 299] == pytest.approx(pooled_covariance(X, y)[0, 299])


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_float32_decides_no_entry(unit):
    X, y = chain(40, 200, 0.5)
    X *= unit
    design = prepare(X, y, "tlda")
    sizes = np.sort(np.abs(np.triu(pooled_covariance(X, y), 1)).ravel())[::-1]
    for rank in range(10):
        assert np.count_nonzero(found_entries(design, sizes[rank] * (1 - 1e-10))) == 2 * (rank + 1)
        assert np.count_nonzero(found_entries(design, sizes[rank] * (1 + 1e-10))) == 2 * rank


def test_stretches_share_one_factorisation(monkeypatch):
    X, y = chain(60, 80, 0.7)
    whole = fast.tlda.path(X, y, n_lams=6, cut=0.5)
    follower = fast.tlda.PathFollower(prepare(X, y, "tlda"), cut=0.5)
    follower.advance(whole.lams[:3])
    monkeypatch.delattr(thresholded, "_factorise")
    monkeypatch.delattr(thresholded, "pairs_above")
    assert_allclose(follower.advance(whole.lams[3:])[-1].coef, whole[-1].coef, atol=1e-12)


@pytest.mark.parametrize(("p", "rho"), [(15, 0.7), (150, 0.5), (150, 0.9)])
@pytest.mark.parametrize("n_tested_first", [2, 500])
def test_the_safe_cut_is_the_first_with_no_small_eigenvalue(p, rho, n_tested_first, monkeypatch):
    monkeypatch.setattr(thresholded, "_MOST_LINKED", n_tested_first)
    X, y = chain(600, p, rho)
    design = prepare(X, y, "tlda")
    cut = thresholded.at_cut(design, None).cut
    assert least_eigenvalue(X, y, cut) < thresholded.SAFE_EIGENVALUE
    while least_eigenvalue(X, y, cut) <= thresholded.SAFE_EIGENVALUE:
        cut *= 1.1
    assert thresholded.at_safe_cut(design).cut == pytest.approx(cut)


@pytest.mark.parametrize("rho", [0.5, 0.9])
def test_the_default_classifies_correlated_columns(rho):
    X, y = chain(2000, 150, rho)
    assert TLDA(cv=3).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.87


@pytest.mark.parametrize("p", [10, 200])
def test_the_default_keeps_blocks_of_correlated_columns(p):
    X, y = chain(600, p, 0)
    X += 2 * np.repeat(np.random.default_rng(1).standard_normal((600, p // 5)), 5, axis=1)
    coef = TLDA(lam=0.5, standardize=False).fit(X, y).coef_
    assert coef[:5].all()
    assert_allclose(coef, fast.tlda.solve(X, y, 0.5).coef, atol=1e-12)


def test_the_solvers_options_certify_the_model():
    X, y = chain(600, 100, 0.5)
    model = TLDA(lam=0.3, standardize=False).fit(X, y)
    options = model._solver_options(model._prepare(inputs.training(X, y, "tlda"), None, None, None))
    assert certify("tlda", X, y, 0.3, model.coef_, **options).ok
    assert not certify("tlda", X, y, 0.3, model.coef_, diagnose=False).ok


def test_the_default_takes_repeated_columns():
    X, y = chain(200, 20, 0)
    X = np.c_[X, X[:, 0]]
    with pytest.raises(NotUniqueError):
        fast.tlda.solve(X, y, 0.5)
    assert_array_equal(TLDA(lam=0.5).fit(X, y).get_support(indices=True), [0, 10, 20])


@pytest.mark.parametrize("limit", ["MAX_ENTRIES", "MAX_ENVELOPE"])
def test_the_default_stays_within_the_limits(limit, monkeypatch):
    X, y = chain(1500, 150, 0.3)
    monkeypatch.setattr(covariances, "_TILE", 64)
    monkeypatch.setattr(thresholded, limit, 100)
    with pytest.raises(InputError, match="raise cut"):
        fast.tlda.solve(X, y, 0.3)
    cut = thresholded.at_safe_cut(prepare(X, y, "tlda")).cut
    coef = TLDA(lam=0.3, standardize=False).fit(X, y).coef_
    assert_allclose(coef, fast.tlda.solve(X, y, 0.3, cut=cut).coef, atol=1e-12)
    with pytest.raises(InputError, match="raise cut"):
        fast.tlda.solve(X, y, 0.3, cut=cut / 1.1)
