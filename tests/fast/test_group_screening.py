"""Screening the group lasso by a few anchors finds just what a product for every solution finds."""

from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import sample
from scipy import sparse

from sparseda import fast, validation
from sparseda.fast._data.design import prepare
from sparseda.fast._group import screening
from sparseda.fast._group.path import GroupLassoPath
from sparseda.fast._group.problem import Discriminant, Regression, lengths
from sparseda.fast._group.working_set import WorkingSet

N_MUS = 9  # So the anchors are at 0, 4 and 8.


@pytest.fixture(autouse=True)
def anchors_on_small_data(monkeypatch):
    monkeypatch.setattr(screening, "FIXED_COST_OF_ANCHORS", 0)


def solved_stage(kind):
    """A working set, its solutions at some μ, those μ, and A."""
    design = prepare(*sample((20, 20, 20), p=4000), "mgsda")
    if kind == "regression":
        weights = np.random.default_rng(0).uniform(0.5, 2, design.p)
        problem = Regression(design, np.array([[-1.0, 1, 0], [-1, -1, 2]]), 0.0, weights)
    else:
        problem = Discriminant(design, ridge=0.5)
    path = GroupLassoPath(problem, 1e-10, polish=True)
    mus = path.mu_max * np.geomspace(0.3, 0.22, N_MUS)
    fits, _ = path.advance(mus)
    B = fits.values / problem.unit[fits.features]
    return WorkingSet(problem, fits.features), B, mus, problem.columns(np.arange(design.p))


def true_gradients(working_set, B, A):
    return working_set.problem.linear - B @ A[working_set.features] @ A.T


def true_nearness(working_set, B, mus, A):
    nearness = lengths(true_gradients(working_set, B, A)) / working_set.problem.costs / mus[:, None]
    nearness[:, working_set.features] = 0
    return nearness


@pytest.mark.parametrize("kind", ["regression", "discriminant"])
def test_solutions_pass_without_a_product_for_each(kind, monkeypatch):
    working_set, B, mus, A = solved_stage(kind)
    monkeypatch.delattr(screening, "by_product")
    found = screening.by_anchors(working_set, B, mus)
    assert not found.lacks_features.any()
    assert list(found.gradients) == [4, 8]
    g = true_gradients(working_set, B, A)
    for place, gradient in found.gradients.items():
        assert_allclose(gradient, g[place], atol=1e-4 * np.abs(g).max())


@pytest.mark.parametrize("kind", ["regression", "discriminant"])
@pytest.mark.parametrize("reading_cost", [-2 * N_MUS, np.inf], ids=["columns are read", "all are multiplied"])
@pytest.mark.parametrize("place", range(N_MUS))
def test_a_violator_at_one_solution_alone_is_found(kind, reading_cost, place, monkeypatch):
    working_set, B, mus, A = solved_stage(kind)
    B[place] *= -1
    nearness = true_nearness(working_set, B, mus, A)
    violators = (nearness > 1).any(axis=0)
    assert_array_equal(np.flatnonzero(nearness.max(axis=1) > 1), [place])

    monkeypatch.setattr(screening, "COST_TO_READ_A_COLUMN", reading_cost)
    found = screening.by_anchors(working_set, B, mus)
    assert_array_equal(np.flatnonzero(found.lacks_features), [place])
    assert_allclose(found.nearness[violators], nearness[place, violators], rtol=1e-2)
    assert (found.nearness[violators] > 1).all()


@pytest.mark.parametrize(("name", "ridge"), [("mgsda", 0), ("mgsda", 0.5), ("msda", 0), ("msda", 0.5)])
@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
def test_every_solution_on_a_path_is_certified(name, ridge, form):
    X, y = sample((9, 14, 11), p=1500)
    X[:, 100:110] = X[:, :10]
    path = getattr(fast, name).path(form(X), y, ridge=ridge, n_lams=40, ratio=0.1)
    for solution in path:
        assert validation.certify(name, X, y, solution.lam, solution.coef, ridge=ridge, prove=False).ok


def test_a_sparse_path_is_the_same_whether_columns_in_doubt_are_read_or_all_are_multiplied(monkeypatch):
    X, y = sample((40, 40, 40), p=300)
    X = sparse.csc_array(X * (X > 1))
    by_product = Mock(wraps=screening.by_product)
    monkeypatch.setattr(screening, "by_product", by_product)

    def coefficients(cost):
        monkeypatch.setattr(screening, "COST_OF_A_SPARSE_TERM", cost)
        return fast.mgsda.path(X, y, n_lams=30, ratio=0.2).coefs(np.arange(300))

    read = coefficients(0)
    by_product.assert_not_called()
    assert_allclose(coefficients(1e9), read, atol=1e-8)
    by_product.assert_called()
