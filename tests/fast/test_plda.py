"""PLDA's short cuts: Newton's method at the end of an ascent, and rough ascents in the folds."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sparseda import PLDA, fast
from sparseda.classifiers.estimators import plda as estimator
from sparseda.fast._data.design import prepare
from sparseda.fast._nonconvex import steps


def equally_far_apart(n, p, n_classes, seed=0):
    """Classes that each have five shifted features, on which the ascent is slow."""
    y = np.arange(n) % n_classes
    X = np.random.default_rng(seed).standard_normal((n, p))
    X[:, : 5 * n_classes] += y[:, None] == np.arange(5 * n_classes) // 5
    return X, y


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 20))])
def test_newtons_method_ends_where_the_plain_steps_do(seed, monkeypatch):
    X, y = equally_far_apart(48, 400, 6, seed)
    nearby_maximum = steps._nearby_maximum
    answers = []

    def recorded(*arguments):
        answers.append(nearby_maximum(*arguments))
        return answers[-1]

    monkeypatch.setattr(steps, "_RUN_ENTRIES", 0)  # It is then tried as early as on large data.
    monkeypatch.setattr(steps, "_nearby_maximum", recorded)
    quick = fast.plda.path(X, y, n_lams=6, ratio=0.1)
    assert sum(answer is not None for answer in answers) > 10

    monkeypatch.setattr(steps, "_nearby_maximum", lambda *arguments: None)
    plain = fast.plda.path(X, y, quick.lams)
    assert_allclose(quick.coefs(np.arange(400)), plain.coefs(np.arange(400)), rtol=0, atol=1e-10)


def test_an_ascent_that_passes_a_saddle_goes_on_to_the_maximum(monkeypatch):
    monkeypatch.setattr(steps, "_RUN_ENTRIES", 0)
    z = np.array([1e-6, 0.99, 0])
    steps.settle(np.diag([1, 0.99, 0.5]), np.eye(3), 0.0, z, 1e-14)
    assert_allclose(z, [1, 0, 0], atol=1e-11)


def test_stretches_in_any_order_give_the_path():
    X, y = equally_far_apart(40, 60, 4)
    whole = fast.plda.path(X, y, n_lams=6)
    follower = fast.plda.PathFollower(prepare(X, y, "plda"))
    for places in ([4, 5], [0], [3, 1, 2]):
        stretch = follower.advance(whole.lams[places])
        assert_allclose(stretch.coefs(np.arange(60)), whole.coefs(np.arange(60))[places], atol=1e-12)


def test_rough_folds_leave_the_model_exact_and_the_scores_close(monkeypatch):
    X, y = equally_far_apart(90, 100, 5)
    model = PLDA(n_lams=6, ratio=0.2, cv=3, standardize=False)
    rough = model.fit(X, y).cv_results_
    assert_allclose(model.coef_, fast.plda.solve(X, y, model.lam_).coef, atol=1e-12)

    monkeypatch.setattr(estimator, "ROUGHLY_SETTLED", 1e-14)
    exact = model.fit(X, y).cv_results_
    errors = np.abs(rough["mean_score"] - exact["mean_score"])
    assert 0 < errors.max() < exact["std_error"].max() / 4
