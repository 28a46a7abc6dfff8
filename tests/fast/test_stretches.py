"""A path that is followed a stretch of λ at a time is the whole path."""

import numpy as np
import pytest
from samples import sample
from scipy import sparse

from sparseda import fast
from sparseda.core.solution import PathHead
from sparseda.fast._data.design import prepare
from sparseda.fast._lasso import LassoPath
from sparseda.fast._lasso.working_set import WorkingSet

ENDS_OF_STRETCHES = [1, 7, 8, 20]


def assert_stretches_are_the_whole(follower, whole, p):
    stretches = [follower.advance(lams) for lams in np.split(whole.lams, ENDS_OF_STRETCHES)]
    expected = whole.coefs(np.arange(p))
    found = np.concatenate([stretch.coefs(np.arange(p)) for stretch in stretches])
    np.testing.assert_allclose(found, expected, atol=1e-8 * np.abs(expected).max())
    np.testing.assert_array_equal(found != 0, expected != 0)
    objectives = [solution.objective for stretch in stretches for solution in stretch]
    np.testing.assert_allclose(objectives, [solution.objective for solution in whole], rtol=1e-9)


@pytest.mark.parametrize("name", ["dsda", "fsda", "sos", "road"])
@pytest.mark.parametrize(
    ("counts", "p", "options"),
    [
        pytest.param((20, 30), 1500, {}, id="wide"),
        pytest.param((300, 400), 400, {}, id="many rows"),
        pytest.param((20, 30), 600, {"polish": False}, id="descent"),
        pytest.param((20, 30), 600, {"weights": np.arange(600) % 200 / 100}, id="unpenalised features"),
        pytest.param((8, 12), 1500, {"ridge": 1e3}, id="row space"),
    ],
)
def test_a_path_in_stretches_is_the_whole_path(name, counts, p, options):
    X, y = sample(counts, p)
    module = getattr(fast, name)
    whole = module.path(X, y, n_lams=30, **options)
    assert_stretches_are_the_whole(module.PathFollower(prepare(X, y, name), **options), whole, p)


@pytest.mark.parametrize("counts", [(9, 12, 10), (9, 12, 10, 11)])
def test_sos_with_several_directions_in_stretches_is_the_whole_path(counts):
    X, y = sample(counts, 300)
    whole = fast.sos.path(X, y, n_lams=22, ratio=0.3)
    assert_stretches_are_the_whole(fast.sos.PathFollower(prepare(X, y, "sos")), whole, 300)


def test_a_warm_sos_path_keeps_its_scores_between_stretches():
    X, y = sample((9, 12, 10, 11, 8), 300)
    whole = fast.sos.path(X, y, n_lams=12, ratio=0.1, warm=True)
    follower = fast.sos.PathFollower(prepare(X, y, "sos"), warm=True)
    thetas = [solution.theta for lams in np.split(whole.lams, 4) for solution in follower.advance(lams)]
    # A warm alternation stops at steps of about 1e-5, so that is all that two routes have in common.
    np.testing.assert_allclose(thetas, [solution.theta for solution in whole], atol=1e-3)


def test_dalass_in_stretches_is_the_whole_path():
    X, y = sample((20, 30), 300)
    whole = fast.dalass.path(X, y, fast.dalass.lambda_max(X, y) * np.geomspace(0.99, 0.05, 24))
    follower = fast.dalass.PathFollower(prepare(X, y, "dalass"))
    assert_stretches_are_the_whole(follower, whole, 300)


@pytest.mark.parametrize(("counts", "p"), [((20, 30), 1500), ((300, 400), 400)])
def test_a_stretch_starts_from_the_solution_and_the_features_of_the_last(counts, p):
    X, y = sample(counts, p)
    design = prepare(X, y, "dsda")
    working_set = WorkingSet(design, 1e-10, polish=True)
    lasso = LassoPath(working_set, np.array([-1, 1]) / design.priors)
    mus = fast.dsda.lambda_max(X, y) / 2 * np.geomspace(1, 0.005, 20)
    lasso.advance(mus)
    changes = int(working_set.state.status["support_changes"])
    assert working_set.support_size > 10

    # So close to the last μ the support is the same, and a cold start would have to build it again.
    lasso.advance(mus[-1] * (1 - 1e-9 * np.arange(1, 7)))
    assert working_set.state.status["support_changes"] == changes


@pytest.mark.parametrize("name", ["dsda", "fsda", "sos", "road"])
@pytest.mark.parametrize(
    ("counts", "p", "options"),
    [
        pytest.param((20, 30), 1500, {}, id="wide"),
        pytest.param((20, 30), 100, {}, id="all features in the working set"),
        pytest.param((300, 400), 400, {}, id="many rows"),
        pytest.param((20, 30), 600, {"polish": False}, id="descent"),
        pytest.param((8, 12), 1500, {"ridge": 1e3}, id="row space"),
    ],
)
def test_the_lasso_solves_nothing_past_the_first_model_that_is_too_large(name, counts, p, options):
    X, y = sample(counts, p)
    module = getattr(fast, name)
    whole = module.path(X, y, n_lams=30, **options)
    most = int(0.8 * whole.sizes.max())
    length = np.flatnonzero(whole.sizes > most)[0] + 1
    follower = module.PathFollower(prepare(X, y, name), **options)

    head = follower.advance_to_size(whole.lams, most)
    assert not isinstance(head, PathHead)  # which would hide solutions that were found in vain
    np.testing.assert_array_equal(head.lams, whole.lams[:length])
    np.testing.assert_array_equal(head.sizes, whole.sizes[:length])
    np.testing.assert_array_equal(follower.advance(whole.lams[-1:]).sizes, whole.sizes[-1:])


def test_features_of_noise_come_in_only_shortly_before_they_are_needed():
    X, y = sample((300, 400), 3000, rho=0)
    design = prepare(X, y, "dsda")
    design.single_use = False
    working_set = WorkingSet(design, 1e-10, polish=True)
    lasso = LassoPath(working_set, np.array([-1, 1]) / design.priors)
    mus = fast.dsda.lambda_max(X, y) / 2 * np.geomspace(1, 0.01, 100)
    lasso.advance(mus[:40])
    lasso.advance(mus[40:], max_features=200)
    assert 200 < working_set.support_size < 250
    assert working_set.state.m < 2 * working_set.support_size


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("name", "counts", "options"),
    [
        ("dsda", (20, 30), {}),
        ("dsda", (20, 30), {"ridge": 3.0}),
        ("fsda", (20, 30), {"ridge": 0.1}),
        ("sos", (20, 30), {}),
        ("road", (20, 30), {}),
        ("mgsda", (20, 15, 15), {}),
        ("mgsda", (20, 15, 15), {"ridge": 3.0, "weights": np.arange(300) % 100 / 50}),
        ("msda", (20, 15, 15), {}),
        ("msda", (20, 15, 15), {"ridge": 0.1}),
    ],
)
def test_a_paths_scatters_are_those_of_the_projected_samples(name, counts, options, form):
    X, y = sample(counts, 300)
    path = getattr(fast, name).path(form(X), y, n_lams=20, ratio=0.003, **options)
    class_means = np.array([X[y == k].mean(axis=0) for k in range(len(counts))])
    for solution, scatter in zip(path, path.scatters, strict=True):
        projections = (X - class_means[y]) @ np.atleast_2d(solution.coef).T
        expected = projections.T @ projections
        np.testing.assert_allclose(scatter, expected, atol=1e-8 * np.abs(expected).max())
