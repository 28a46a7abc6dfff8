"""The classifiers as scikit-learn estimators, and their decision rules."""

import inspect
import pickle
import re
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import sample, standardized
from scipy.special import expit
from sklearn.base import clone, is_classifier
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from sparseda import DSDA, MSDA, PAM, PLDA, SOS, TLDA, Solution, fast, load_model, save_model
from sparseda.classifiers import CLASSIFIERS
from sparseda.classifiers.direction import DirectionClassifier
from sparseda.core.formulations import FORMULATIONS

every = pytest.mark.parametrize("kind", CLASSIFIERS.values())
directions = pytest.mark.parametrize(
    "kind", [kind for kind in CLASSIFIERS.values() if issubclass(kind, DirectionClassifier)]
)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "model",
    [
        *(CLASSIFIERS[name](cv=2, n_lams=5) for name in ("dsda", "mgsda", "lpd", "plda", "pam")),
        *(pytest.param(kind(), marks=pytest.mark.slow) for kind in CLASSIFIERS.values()),
    ],
    ids=repr,
)
def test_scikit_learns_checks_pass(model):
    assert is_classifier(model)
    check_estimator(model)


@pytest.mark.parametrize("name", FORMULATIONS)
def test_a_classifier_takes_its_formulations_options(name):
    assert CLASSIFIERS[name].formulation is FORMULATIONS[name]
    by_shape = {"ridge": None} if FORMULATIONS[name].has_threshold else {}
    assert (FORMULATIONS[name].defaults | by_shape).items() <= CLASSIFIERS[name]().get_params().items()
    documented = re.findall(r"(?m)^    (\w+) : ", CLASSIFIERS[name].__doc__)
    assert documented == list(inspect.signature(CLASSIFIERS[name]).parameters)


@pytest.mark.parametrize(("name", "options"), [("road", {"gamma": 3.0}), ("alp", {"weights": "unit"})])
def test_a_row_added_to_the_table_has_a_classifier(name, options, monkeypatch, tmp_path):
    monkeypatch.setitem(FORMULATIONS, "toy", replace(FORMULATIONS[name], name="toy", home="elsewhere"))
    monkeypatch.setitem(sys.modules, "elsewhere.fast.toy", getattr(fast, name))
    X, y = sample(p=12)
    toy, twin = (CLASSIFIERS[key](cv=3, n_lams=5, **options).fit(X, y) for key in ("toy", name))
    assert "toy" in list(CLASSIFIERS)
    assert type(toy)().get_params() == type(twin)().get_params()
    save_model(toy, tmp_path / "toy.json")
    for model in (load_model(tmp_path / "toy.json"), pickle.loads(pickle.dumps(toy)), clone(toy).fit(X, y)):
        assert type(model) is type(toy)
        assert_array_equal(model.predict_proba(X), twin.predict_proba(X))


@every
def test_in_a_grid_search_over_a_pipeline(kind):
    X, y = sample(p=12)
    grid = {f"{kind.__name__.lower()}__n_features": [8, 10] if kind is PLDA else [2, 4]}
    search = GridSearchCV(make_pipeline(StandardScaler(), kind()), grid, cv=2, error_score="raise").fit(X, y)
    assert search.best_estimator_[-1].get_support().sum() in next(iter(grid.values()))
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict_proba(X), search.predict_proba(X))


def test_set_output_names_the_axes():
    X, y = sample((10, 12, 14), 12)
    frame = pd.DataFrame(X, index=np.arange(36) + 100).add_prefix("gene")
    pipeline = make_pipeline(SOS(lam=5), LogisticRegression()).set_output(transform="pandas").fit(frame, y)
    axes = pipeline[0].transform(frame)
    assert axes.columns.tolist() == pipeline[1].feature_names_in_.tolist() == ["sos0", "sos1"]
    assert axes.index.equals(frame.index)
    assert_allclose(axes, (X - X.mean(axis=0)) @ pipeline[0].coef_.T, atol=1e-12)


@directions
def test_coefficients_are_in_the_callers_units(kind):
    X, y = sample(p=12)
    X = X * np.geomspace(1e-2, 1e2, 12) + 5
    model, sd = kind(n_features=4).fit(X, y), X.std(axis=0, ddof=1)
    module = getattr(fast, kind.formulation.name)
    solved = module.solve(standardized(X), y, model.lam_).coef
    assert_allclose(model.coef_ * sd, solved, atol=1e-8)
    assert_array_equal(model.ranking(), np.argsort(-np.abs(solved.ravel()))[:4])
    place = model.path_[3]
    assert_allclose(place.coef * sd, module.solve(standardized(X), y, place.lam).coef, atol=1e-8)
    assert_array_equal(model.path_.coefs(range(12))[3], place.coef)
    raw = kind(n_features=4, standardize=False).fit(X, y)
    assert_allclose(raw.coef_, module.solve(X, y, raw.lam_).coef, atol=1e-8)


@directions
@pytest.mark.parametrize("priors", [None, [0.9, 0.1]])
def test_the_intercept_and_log_odds_are_those_of_lda(kind, priors):
    X, y = sample(p=12)
    model = kind(n_features=4, priors=priors or [14, 26], calibrate=False).fit(X, y)
    z = X @ model.coef_.ravel()
    means = np.array([z[y == k].mean() for k in (0, 1)])
    slope = np.diff(means)[0] / (((z - means[y]) ** 2).sum() / 38)
    intercept = -means.mean() + np.log(1 / 9 if priors else 26 / 14) / slope
    assert model.intercept_ == pytest.approx(intercept, rel=1e-10)
    assert_allclose(model.decision_function(X), slope * (z + intercept), atol=1e-10)
    assert_allclose(model.predict_proba(X)[:, 1], expit(slope * (z + intercept)), atol=1e-12)


@directions
def test_the_intercept_of_a_calibrated_model_gives_its_predictions(kind):
    X, y = sample((10, 30), p=12)
    model = kind(cv=3, n_lams=10).fit(X, y)
    assert_array_equal(X @ model.coef_.ravel() + model.intercept_ > 0, model.predict(X))


def test_coefficients_point_to_the_second_class_although_the_covariance_is_indefinite():
    rng = np.random.default_rng(0)
    y = np.arange(40) % 2
    reversed_solutions = 0
    for _ in range(30):
        X = rng.standard_normal((40, 2)) @ rng.standard_normal((2, 12)) + rng.standard_normal((40, 12))
        X[:, :4] += y[:, None]
        model = TLDA(lam=0.3, cut=0.5).fit(X, y)
        assert_array_equal(X @ model.coef_ + model.intercept_ > 0, model.predict(X))
        reversed_solutions += model.coef_ @ model.path_[0].coef < 0
    assert reversed_solutions > 0


def test_the_arguments_after_y_are_keywords():
    X, y = sample(p=12)
    with pytest.raises(TypeError, match="positional"):
        DSDA(lam=1).fit(X, y, np.ones(len(y)))


@pytest.mark.parametrize("kind", [SOS, MSDA])
@pytest.mark.parametrize("n_features", [1, 2, 8])
def test_several_classes_use_lda_on_the_axes_even_if_those_are_collinear(kind, n_features):
    X, y = sample((10, 12, 14, 9), 12)
    model = kind(n_features=n_features, calibrate=False).fit(X, y)
    z = model.transform(X)
    z = np.linalg.svd(z, full_matrices=False)[0][:, : np.linalg.matrix_rank(z, rtol=1e-9)]
    lda = LinearDiscriminantAnalysis(solver="lsqr").fit(z, y)  # its covariance divides by n, not n − K
    expected = (lda.decision_function(z) - np.log(lda.priors_)) * 41 / 45 + np.log(lda.priors_)
    assert_allclose(np.diff(model.decision_function(X)), np.diff(expected), atol=1e-9)


@every
def test_a_fitted_model_holds_no_training_data(kind):
    X, y = sample((300, 300), 100)
    assert len(pickle.dumps(kind(cv=2, n_lams=3, ratio=0.5).fit(X, y))) < X.nbytes / 10


def test_a_failed_fit_leaves_the_last_one_in_place():
    X, y = sample()
    model = DSDA(cv=3).fit(X, y)
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match="scoring"):
        model.set_params(scoring="luck").fit(X[:, :9], 1 - y)
    assert_array_equal(model.predict_proba(X), before)


def test_pam_gives_the_published_srbct_result(real):
    data = real("srbct")
    X, y, test = data["X"], data["y"], data["is_test"]
    model = PAM(lam=4.34).fit(X[~test], y[~test])
    assert model.get_support().sum() == 43
    assert_array_equal(model.predict(X[test]), y[test])


@pytest.mark.parametrize("name", ["prostate", "srbct"])
def test_pam_matches_pamr(name, real, golden):
    data, pamr = real(name), golden(f"pamr_{name}")
    for i, lam in enumerate(pamr["thresholds"]):
        model = PAM(lam).fit(data["X"], data["y"])
        assert_allclose(model.predict_proba(data["X"]), pamr["posterior"][..., i], rtol=0, atol=1e-10)
        assert model.get_support().sum() == pamr["nonzero"][i]
    model = PAM(2).fit(data["X"], data["y"])
    assert_allclose(model.centroids_, pamr["centroids_at_2"].T, atol=1e-12)
    assert_allclose(model.spread_, pamr["s_plus_s0"], atol=1e-12)


def test_intercepts_match_tulips_for_the_same_coefficients(real, golden, monkeypatch):
    data, tulip = real("prostate"), golden("tulip_dsda_prostate")
    Z, model = standardized(data["X"]), DSDA(1.0, standardize=False)
    for i, beta in enumerate(tulip["beta_tight"].T):
        monkeypatch.setattr(fast.dsda.PathFollower, "advance", lambda *_, b=beta: [Solution(b, 1.0, 0.0)])
        fitted = clone(model).fit(Z, data["y"])
        assert fitted.intercept_ == pytest.approx(tulip["intercept_tight"][i], rel=1e-10, abs=1e-13)
        assert_array_equal(fitted.predict(Z), fitted.classes_[tulip["pred_tight"][:, i].astype(int)])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sos", "pam", "alp", "ahp"])
def test_defaults_classify_the_srbct_test_rows(name, real):
    data = real("srbct")
    X, y, test = data["X"], data["y"], data["is_test"]
    assert CLASSIFIERS[name]().fit(X[~test], y[~test]).score(X[test], y[test]) >= 0.9


@every
@pytest.mark.parametrize("params", [{"n_features": 4}, {"lam": 1e9}], ids=["four", "empty"])
def test_a_restricted_model_predicts_from_the_selected_columns_alone(kind, params):
    X, y = sample(p=12)
    frame = pd.DataFrame(X[:, ::-1]).add_prefix("g")
    model = kind(**params).fit(frame, y)
    small, columns = model.restricted(), frame.loc[:, model.get_support()]
    assert (small.n_features_in_, model.n_features_in_) == (columns.shape[1], 12)
    for given in (columns, columns.to_numpy(), frame):
        assert_array_equal(small.predict_proba(given), model.predict_proba(frame))
