"""A tuned model's probabilities."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import sample
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.metrics import log_loss

from sparseda import PAM
from sparseda.classifiers import CLASSIFIERS, held_out_proba

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("kind", CLASSIFIERS.values())
def test_only_the_probabilities_change(kind):
    X, y = sample((14, 26) if kind.formulation.two_class else (10, 12, 18), 15)
    model, textbook = (kind(cv=3, n_lams=8, calibrate=flag).fit(X, y) for flag in (True, False))
    new = np.vstack([X, 30 * X, np.random.default_rng(0).standard_normal((500, 15))])
    assert model.temperature_ != textbook.temperature_ == 1
    assert_array_equal(model.predict(new), textbook.predict(new))
    assert_array_equal(model.predict(new), model.predict_proba(new).argmax(axis=1))
    expected = softmax(textbook.predict_log_proba(new) / model.temperature_, axis=1)
    assert_allclose(model.predict_proba(new), expected, atol=1e-10)
    assert_allclose(textbook.predict_proba(X), kind(model.lam_).fit(X, y).predict_proba(X), atol=1e-7)
    for name in ("coef_", "intercept_", "centroids_"):
        assert getattr(model, name, None) == pytest.approx(getattr(textbook, name, None))


def test_the_temperature_minimises_the_smoothed_out_of_fold_loss():
    X, y = sample((10, 12, 18), 60, rho=0.9)
    model = PAM(cv=4, lams=[0.3]).fit(X, y)
    scores = np.log(held_out_proba(PAM(0.3), X, y, cv=4))
    targets = np.where(np.eye(3)[y], 41 / 42, 1 / 84)
    best = minimize_scalar(lambda t: -(targets * log_softmax(scores / t, axis=1)).sum(), bounds=(0.01, 100))
    assert model.temperature_ == pytest.approx(best.x, rel=1e-4)


def test_a_model_tuned_to_nothing_gives_its_priors():
    X, y = sample()
    assert_allclose(PAM(lams=[50, 60]).fit(X, y).predict_proba(X[:1]), [[0.35, 0.65]], rtol=1e-15)


@pytest.mark.parametrize("priors", [[0, 1, 1], [0, 0, 1]])
def test_a_class_that_is_ruled_out_stays_so(priors):
    X, y = sample((10, 12, 18), 15)
    proba = PAM(cv=3, lams=[0.5], priors=priors).fit(X, y).predict_proba(X)
    assert not proba[:, 0].any()
    assert_allclose(proba.sum(axis=1), 1)


def test_scores_that_mislead_are_flattened_and_never_reversed():
    X, y = np.random.default_rng(0).standard_normal((40, 200)), np.arange(40) % 2
    X[20:] = -X[:20]
    model, textbook = (
        PAM(cv=2, lams=[0.1], calibrate=flag).fit(X + np.eye(40, 200), y) for flag in (True, False)
    )
    assert_allclose(model.predict_proba(X), 0.5, atol=0.01)
    assert_array_equal(model.predict(X), textbook.predict(X))


def test_many_rows_are_calibrated_from_a_sample():
    y = np.arange(12_000) % 2
    X = (np.random.default_rng(0).standard_normal(len(y)) + y)[:, None].repeat(5, axis=1)
    assert PAM(lams=[0]).fit(X, y).temperature_ == pytest.approx(5 / 4, rel=0.1)  # five copies; s₀ doubles s


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sorlie", "gds1615", "su", "srbct", "nakayama"])
def test_pams_held_out_log_loss_on_real_data(name, real):
    X, y = real(name)["X"], np.unique(real(name)["y"], return_inverse=True)[1]
    if name == "nakayama":
        rows = np.bincount(y)[y] >= 6
        X, y = np.log2(X[rows]), y[rows]
    shares = np.unique(y, return_counts=True)[1] / len(y)
    ours, textbook = (log_loss(y, held_out_proba(PAM(calibrate=flag), X, y, cv=5)) for flag in (True, False))
    assert ours < 0.7 * -(shares @ np.log(shares))
    assert ours < textbook + 0.15
