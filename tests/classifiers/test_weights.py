"""Sample weights count rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import sample
from sklearn.ensemble import AdaBoostClassifier

from sparseda import DSDA, MGSDA, PAM, InputError, assess
from sparseda.classifiers import CLASSIFIERS


def both(model, p=12, gaps=False, covariates=False):
    """The model fitted with weights, and to repeated rows in the same folds."""
    X, y = sample((14, 26) if model.formulation.two_class else (12, 12, 16), p)
    X[:, 0] += y
    rng = np.random.default_rng(1)
    w, folds, Z = rng.integers(4, size=len(y)), np.arange(len(y)) % 3, rng.random((len(y), 2))
    if gaps:
        X[rng.random(X.shape) < 0.05] = np.nan
    rows = np.repeat(np.arange(len(y)), w)
    given = (Z, Z[rows]) if covariates else (None, None)
    weighted = type(model)(**model.get_params() | {"cv": folds}).fit(
        X, y, sample_weight=w, covariates=given[0]
    )
    repeated = model.set_params(cv=folds[rows]).fit(X[rows], y[rows], covariates=given[1])
    assert weighted.get_support().any()
    for name in ("lam", "mean_score", "std_error"):
        assert_allclose(weighted.cv_results_[name], repeated.cv_results_[name], rtol=1e-6, atol=1e-12)
    assert_allclose(weighted.predict_proba(X, given[0]), repeated.predict_proba(X, given[0]), atol=1e-8)


@pytest.mark.parametrize("kind", CLASSIFIERS.values())
def test_whole_weights_equal_repeated_rows(kind):
    both(kind(n_lams=6, ratio=0.2))


@pytest.mark.parametrize("scoring", ["gmean", "likelihood", "brier", "roc_auc", "neg_log_loss"])
def test_under_every_scoring(scoring):
    both(DSDA(n_lams=6, scoring=scoring, ratio=0.3, one_se=True), p=80)


@pytest.mark.parametrize("impute", ["mean", "knn"])
def test_with_gaps_and_covariates(impute):
    both(PAM(n_lams=6, impute=impute, force=["1"]), gaps=True, covariates=True)


def test_weights_that_sum_to_one_are_scaled_up():
    X, y = sample((12, 12, 16), 8)
    w = np.random.default_rng(0).random(40)
    small, unit = (MGSDA(lam=10).fit(X, y, sample_weight=w / size) for size in (w.sum(), w.mean()))
    assert_allclose(small.coef_, unit.coef_, atol=1e-9)
    assert AdaBoostClassifier(PAM(n_features=1), n_estimators=5, random_state=0).fit(X, y).score(X, y) > 0.6


def test_a_row_of_no_weight_is_predicted_but_counts_for_nothing():
    X, y = sample(p=8)
    w, other = (np.arange(40) > 4) * 1.0, X.copy()
    other[:5] *= -3
    first, second = (assess(PAM(cv=3), data, y, repeats=2, sample_weight=w) for data in (X, other))
    assert_allclose(first.proba[:, 5:], second.proba[:, 5:])
    assert (first.error, first.auc, first.confusion.sum()) == (second.error, second.auc, 35)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 2], "shape"),
        (np.r_[-1, np.ones(39)], "-1 at row 0"),
        (np.nan, "nan"),
        (0, "zero"),
        ("x", "numbers"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(InputError, match=message):
        PAM().fit(*sample(p=4), sample_weight=weights)
