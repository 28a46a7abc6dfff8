"""A path that is followed a stretch of λ at a time is the whole path."""

import numpy as np
import pytest
from samples import sample

from sparseda import fast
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
