"""A fit solves its path only as far as it needs."""

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from sparseda import DSDA, MGSDA, MSDA, PAM, fast
from sparseda.classifiers import CLASSIFIERS
from sparseda.classifiers.tuning import cross_validation, fold_path
from sparseda.classifiers.tuning.losses import Losses
from sparseda.classifiers.tuning.stopping import Plan
from sparseda.fast._data.design import prepare

GRID = np.geomspace(1, 0.01, 100)


def few_markers(n_classes, n=240, p=600):
    """Three features shifted in each class but the first, so that the best model is small."""
    y = np.arange(n) % n_classes
    X = np.random.default_rng(0).standard_normal((n, p))
    for k in range(1, n_classes):
        X[y == k, 3 * k : 3 * k + 3] += 1
    return X, y


def losses(means, noise=0.01):
    """Losses with exactly these means. A paired difference has a standard error of about `noise`/7."""
    deviations = np.random.default_rng(0).standard_normal((len(means), 100))
    deviations -= deviations.mean(axis=1, keepdims=True)
    return Losses(np.asarray(means)[:, None] + noise * deviations, np.full(100, 0.01), np.ones(100), 100)


@pytest.mark.parametrize(
    ("means", "noise", "size", "n_next"),
    [
        pytest.param(np.linspace(1, 0.5, 30), 0.01, 10, 8, id="improving"),
        pytest.param(np.r_[0.5, np.full(3, 0.6)], 0.01, 10, 5, id="three worse"),
        pytest.param(np.r_[0.5, np.full(8, 0.6)], 0.01, 10, 0, id="eight worse"),
        pytest.param(np.r_[0.5, np.full(8, 0.6)], 10, 10, 8, id="worse, but not clearly"),
        pytest.param(np.r_[0.5, np.full(8, 0.6), 0.5, 0.6], 0.01, 10, 7, id="a run that was broken"),
        pytest.param(np.full(30, 0.5), 0.01, 10, 8, id="level"),
        pytest.param(np.linspace(0.5, 0.6, 17), 1, 10, 0, id="drifting upwards"),
        pytest.param(np.linspace(0.5, 0.6, 16), 1, 10, 8, id="drifting upwards, but not for long"),
        pytest.param(np.linspace(0.5, 0.52, 17), 1, 10, 8, id="drifting upwards, but not far"),
        pytest.param(np.r_[np.linspace(0.5, 0.6, 17), 0.599], 1, 10, 8, id="a drift that has turned"),
        pytest.param(np.r_[0.5, 0.6], 0.01, 400, 0, id="one worse and large"),
        pytest.param(np.r_[0.5, 0.6], 10, 400, 8, id="large and worse, but not clearly"),
        pytest.param(np.r_[0.5, 0.6, 0.5], 0.01, 400, 8, id="large and recovered"),
        pytest.param(np.full(30, 0.5), 0.01, 2000, 0, id="level and expensive"),
        pytest.param(np.linspace(1, 0.5, 30), 0.01, 2000, 4, id="improving and expensive"),
        pytest.param(np.r_[np.linspace(1, 0.5, 30), 0.51], 0.01, 2000, 0, id="past the best and expensive"),
        pytest.param(np.linspace(1, 0.5, 98), 0.01, 10, 2, id="to the end of the grid"),
        pytest.param(np.linspace(1, 0.5, 100), 0.01, 10, 4, id="improving at the end"),
        pytest.param(np.linspace(1, 0.5, 100), 10, 10, 0, id="improving at the end, but not clearly"),
        pytest.param(np.linspace(1, 0.5, 200), 0.01, 10, 0, id="as far again as the grid"),
    ],
)
def test_the_length_of_the_next_stretch(means, noise, size, n_next):
    plan = Plan.open_ended(GRID, most_stretches=25, many_features=1000)
    found = plan.next_for_tuning(losses(means, noise), np.full(len(means), size))
    assert_array_equal(found, plan.lams[len(means) : len(means) + n_next])


@pytest.mark.parametrize(
    ("many_features", "last_size", "limit"),
    [(1000, 10, 300), (200, 10, 200), (1000, 400, 500), (np.inf, 400, None)],
)
def test_the_size_at_which_a_stretch_is_cut_short(many_features, last_size, limit):
    assert Plan.open_ended(GRID, 25, many_features).size_limit(last_size) == limit


def test_a_clear_gain_that_is_tiny_beside_the_loss_does_not_extend_the_grid():
    rows = np.random.default_rng(0).exponential(size=100)
    values = rows + np.linspace(1e-4, 0, 100)[:, None]
    converged = Losses(values, np.full(100, 0.01), np.ones(100), 100)
    assert not len(Plan.open_ended(GRID, 25, 1000).next_for_tuning(converged, np.full(100, 10)))


@pytest.mark.parametrize(("growth", "goes_on"), [(1.01, True), (1.3, False)])
def test_an_expensive_model_grows_only_while_its_last_growth_has_paid(growth, goes_on):
    sizes = np.round(2000 * growth ** np.arange(-29, 1)).astype(int)
    levelling_off = losses(np.r_[np.linspace(1, 0.5, 29), 0.4999])
    assert bool(len(Plan.open_ended(GRID, 25, 1000).next_for_tuning(levelling_off, sizes))) == goes_on


@pytest.mark.parametrize("name", ["dsda", "mgsda", "msda", "lpd", "sos"])
def test_a_stretch_ends_with_the_first_model_that_is_too_large(name):
    X, y = few_markers(3 if name in ("mgsda", "msda", "sos") else 2, 120, 40)
    follower = getattr(fast, name).PathFollower(prepare(X, y, name))
    grid = follower.default_grid(20, 0.05)
    whole = getattr(fast, name).path(X, y, grid)
    length = np.flatnonzero(whole.sizes > 10)[0] + 1
    head = follower.advance_while_possible(grid, max_features=10)
    assert_array_equal(head.sizes, whole.sizes[:length])
    assert_array_equal(head.features, np.unique(np.concatenate([one.support for one in whole[:length]])))
    assert_allclose(head.coefs(np.arange(40)), whole.coefs(np.arange(40))[:length], atol=1e-8)
    assert_allclose(head[-1].coef, whole[length - 1].coef, atol=1e-8)
    assert_allclose(follower.advance(grid[length:])[0].coef, whole[length].coef, atol=1e-7)


@pytest.mark.parametrize(("kind", "n_classes"), [(DSDA, 2), (MGSDA, 3)])
def test_features_that_flood_in_end_the_stretch(kind, n_classes, monkeypatch):
    monkeypatch.setattr(kind, "_many_features", 10)
    monkeypatch.setattr(Plan, "stretch", lambda plan, start, length=0: plan.lams[start : 2 * start + 9])
    sizes = kind(cv=3).fit(*few_markers(n_classes)).path_.sizes
    assert np.count_nonzero(sizes > 10) in (1, 2)


@pytest.mark.parametrize(("kind", "n_classes"), [(DSDA, 2), (MGSDA, 3)])
def test_tuning_stops_early_with_the_whole_grids_model(kind, n_classes):
    X, y = few_markers(n_classes)
    steps = []
    lazy = kind(cv=4).fit(X, y, progress=lambda *step: steps.append(step))
    whole = kind(cv=4, n_lams=100).fit(X, y)
    n_solved = len(lazy.path_)
    assert n_solved < 70
    assert len(whole.path_) == 100
    assert lazy.lam_ == whole.lam_
    assert_allclose(lazy.coef_, whole.coef_, atol=1e-8)
    assert_allclose(lazy.path_.coefs(np.arange(600)), whole.path_.coefs(np.arange(600))[:n_solved], atol=1e-7)
    assert_array_equal(lazy.path_.sizes, [len(solution.support) for solution in lazy.path_])
    assert_allclose(lazy.cv_results_["mean_score"], whole.cv_results_["mean_score"][:n_solved], atol=1e-3)
    done, totals = np.transpose(steps)
    assert (np.diff(done) >= 0).all()
    assert (done <= totals).all()
    assert done[-1] == totals[-1]


def test_tuning_goes_past_the_grid_while_it_gains():
    """The first two columns differ by a trace of the class. Their noise cancels only at a very small λ."""
    rng = np.random.default_rng(0)
    y = np.arange(1000) % 2
    shared = rng.standard_normal(1000)
    X = np.column_stack([shared + 0.1 * y, shared, 1.5 * y]) + [0.03, 0.03, 1] * rng.standard_normal(
        (1000, 3)
    )
    lazy, whole = DSDA().fit(X, y), DSDA(n_lams=100).fit(X, y)
    assert lazy.lam_ < whole.path_.lams[-1]
    assert lazy.best_score_ > whole.best_score_ + 0.01


def test_noise_does_not_draw_tuning_to_the_end_of_a_long_path(monkeypatch):
    monkeypatch.setattr(MSDA, "_many_features", 50)
    X, y = few_markers(2, 60, 2000)
    assert MSDA(cv=3).fit(X[:, 10:], y).path_.sizes.max() < 300


@pytest.mark.parametrize("where", ["short of memory", "another process"])
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_folds_that_start_each_stretch_cold_give_the_same_scores(where, monkeypatch):
    X, y = few_markers(2)
    monkeypatch.setattr(DSDA, "_most_stretches", lambda *_: 10)
    started = []
    start = fold_path.FoldPath.__init__
    monkeypatch.setattr(fold_path.FoldPath, "__init__", lambda *args: started.append(start(*args)))
    expected = DSDA(cv=3).fit(X, y)
    assert len(started) == 3
    if where == "short of memory":
        monkeypatch.setattr(cross_validation, "paths_that_fit", lambda *_: 0)
        model = DSDA(cv=3).fit(X, y)
        assert len(started) >= 3 + 2 * 3
    else:
        with joblib.parallel_config(backend="multiprocessing", n_jobs=2):
            model = DSDA(cv=3).fit(X, y)
        assert len(started) == 3
    assert_allclose(model.cv_results_["mean_score"], expected.cv_results_["mean_score"], rtol=1e-8)


def test_a_scoring_function_sees_the_whole_grid():
    model = DSDA(cv=2, scoring=lambda model, X, y: -model.lam_).fit(*few_markers(2))
    assert model.lam_ == model.path_.lams[99]


def test_a_centroid_path_keeps_its_own_methods():
    X, y = few_markers(2, 40, 30)
    assert PAM(cv=2).fit(X, y).path_.predict(X).shape[1] == 40


@pytest.mark.parametrize("name", ["dsda", "fsda", "sos", "road", "mgsda", "msda", "lpd", "dalass"])
def test_a_model_of_a_given_size_solves_no_large_one(name, monkeypatch):
    rng = np.random.default_rng(0)
    X = sparse.random_array((2000, 3000), density=0.01, rng=rng, format="csc")
    follower = getattr(fast, "sos" if name == "mgsda" else name).PathFollower
    advance = follower.advance
    sizes = []

    def counted(self, lams):
        path = advance(self, lams)
        sizes.append(path.sizes.max())
        return path

    monkeypatch.setattr(follower, "advance", counted)
    model = CLASSIFIERS[name](n_features=5, calibrate=False).fit(X, np.arange(2000) % 2)
    assert len(model.ranking()) == 5
    assert 5 <= max(sizes) < 300
