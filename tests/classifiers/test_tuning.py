"""Choosing λ, and estimating the error."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import sample, standardized
from sklearn.base import clone
from sklearn.metrics import f1_score, make_scorer, matthews_corrcoef, recall_score, roc_auc_score
from sklearn.model_selection import (
    GroupKFold,
    LeaveOneOut,
    RepeatedKFold,
    RepeatedStratifiedKFold,
    StratifiedKFold,
)

from sparseda import AHP, ALP, DSDA, LPD, MSDA, PAM, SOS, InputError, NoSolutionError, fast, validation
from sparseda.classifiers import CLASSIFIERS, held_out_proba
from sparseda.classifiers.tuning.choice import by_score
from sparseda.classifiers.tuning.scoring import Scores


def default_folds(n_folds):
    return StratifiedKFold(n_folds, shuffle=True, random_state=0)


def refits(model, X, y, lam, exponent, cv=4):
    """The slow way: a whole fit on a copy of each fold's rows, with the priors of all the rows."""
    for train, test in default_folds(cv).split(X, y):
        share = len(train) / len(y)
        one = clone(model).set_params(
            lam=lam * share**exponent,
            priors=model.priors or np.bincount(np.unique(y, return_inverse=True)[1]),
        )
        if isinstance(one, SOS):
            one.set_params(ridge=one.ridge * share)
        yield one.fit(X[train], y[train]), X[test], y[test]


@pytest.mark.parametrize(
    ("model", "exponent"),
    [
        *((CLASSIFIERS[name](), 0) for name in ("fsda", "msda", "road", "lpd", "dalass", "tlda")),
        (CLASSIFIERS["fair"](), 0.5),
        (CLASSIFIERS["plda"](priors="uniform"), 0),
        (DSDA(priors="uniform"), 1),
        (SOS(ridge=30), 1),
        (PAM(), 0.5),
        (PAM(standardize=True, priors=[1, 5, 2]), 0.5),
        (ALP(), 1),
        (ALP(weights="unit"), 0.5),
        (AHP(), 2.5),
        (AHP(weights="unit"), 1.5),
        (AHP(lam_gamma=0), 1.5),
        (AHP(lam_gamma=0, weights="unit", rounds=2), 1),
    ],
    ids=repr,
)
def test_scores_equal_those_of_separate_fits_to_each_fold(model, exponent):
    X, y = sample((14, 27) if model.formulation.two_class else (10, 13, 18), 15)
    X *= np.geomspace(0.5, 2, 15)

    def results(scoring):
        textbook = clone(model).set_params(cv=4, n_lams=5, ratio=0.05, scoring=scoring, calibrate=False)
        return textbook.fit(X, y).cv_results_

    accuracy, gmean, likelihood = results("accuracy"), results("gmean"), results("neg_log_loss")
    assert len(accuracy["lam"]) == 5
    for i, lam in enumerate(np.where(accuracy["n_features"], accuracy["lam"], 1e9)):  # empty in folds too
        fits = list(refits(model, X, y, lam, exponent))
        scores = [one.score(X_test, y_test) for one, X_test, y_test in fits]
        assert accuracy["mean_score"][i] == pytest.approx(np.mean(scores))
        assert accuracy["std_error"][i] == pytest.approx(np.std(scores, ddof=1) / 2)
        even = refits(clone(model).set_params(priors=model.priors or "uniform"), X, y, lam, exponent)
        pooled = np.hstack([[y_test, one.predict(X_test)] for one, X_test, y_test in even])
        recalls = recall_score(*pooled, average=None)
        assert gmean["mean_score"][i] == pytest.approx(recalls.prod() ** (1 / len(recalls)))
        logs = [one.predict_log_proba(X_test)[range(len(X_test)), k].mean() for one, X_test, k in fits]
        assert likelihood["mean_score"][i] == pytest.approx(np.mean(logs), rel=1e-6)


def test_a_scorer_gets_a_whole_model_and_the_callers_labels():
    X, y = sample()
    y = np.array(["no", "yes"])[y]

    def scorer(model, X_test, y_test):
        return roc_auc_score(y_test == "yes", X_test @ model.coef_) - model.get_support().sum() / 100

    model = DSDA(cv=4, n_lams=6, scoring=scorer).fit(X, y)
    expected = np.mean([scorer(*fit) for fit in refits(DSDA(), X, y, model.lam_, 1)])
    assert model.cv_results_["mean_score"].max() == pytest.approx(expected)


@pytest.mark.parametrize("calibrate", [True, False])
def test_a_scoring_function_sees_the_rule_that_the_model_will_have(calibrate):
    X, y = sample((10, 30), 40)
    by_name, by_function = (
        PAM(cv=5, n_lams=10, scoring=scoring, calibrate=calibrate).fit(X, y).cv_results_["mean_score"]
        for scoring in ("accuracy", lambda model, X, y: model.score(X, y))
    )
    assert_allclose(by_function, by_name)


def test_ties_go_to_the_sparser_model_and_one_se_goes_further():
    scores = Scores(np.array([0.5, 0.86, 0.9, 0.9 - 1e-15, 0.9, np.nan]), np.full(6, 0.05))
    sizes = np.array([0, 2, 5, 4, 4, 1])
    assert by_score(scores, sizes, one_se=False) == 3
    assert by_score(scores, sizes, one_se=True) == 1
    X, y = sample((30, 30), seed=2)
    assert PAM(one_se=True).fit(X, y).lam_ > PAM().fit(X, y).lam_


def unequal_draws(rare_percent, shift, count):
    """Training sets of 100 × 1,000 with 20 genes shifted in the rare class, and 500 new rows for each."""
    rng = np.random.default_rng(0)
    y = np.arange(600) % 100 < rare_percent
    for _ in range(count):
        X = rng.standard_normal((600, 1000))
        X[y, :20] += shift
        yield X[:100], y[:100], X[100:], y[100:]


def mean_recalls(model, draws):
    recalls = [recall_score(y_new, model.fit(X, y).predict(new), average=None) for X, y, new, y_new in draws]
    return np.mean(recalls, axis=0)


@pytest.mark.parametrize("kind", [PAM, ALP, AHP])
@pytest.mark.parametrize(("rare_percent", "shift"), [(25, 0.8), (10, 1.2)])
def test_a_small_class_is_found_by_default(kind, rare_percent, shift):
    assert mean_recalls(kind(), unequal_draws(rare_percent, shift, 6)).mean() > 0.85


def test_gmean_favours_a_small_class_more():
    by_default, by_gmean = (
        mean_recalls(model, unequal_draws(10, 0.8, 6)) for model in (PAM(), PAM(scoring="gmean"))
    )
    assert by_gmean[1] > by_default[1] + 0.2 > 0.4
    assert by_gmean.min() > 0.6


def test_noise_usually_leaves_the_model_empty():
    sizes = [len(PAM().fit(X, y).ranking()) for X, y, _, _ in unequal_draws(50, 0, 12)]
    assert np.median(sizes) == 0


def test_groups_stay_whole():
    rng = np.random.default_rng(0)
    groups = np.tile(np.arange(20), 4)
    X, y = rng.standard_normal((20, 300))[groups] + 0.01 * rng.standard_normal((80, 300)), groups % 2
    assert PAM(cv=4, scoring="accuracy").fit(X, y).best_score_ == 1
    for cv in (4, GroupKFold(5)):
        assert PAM(cv=cv, scoring="accuracy").fit(X, y, groups=groups).best_score_ < 0.8
    assert (held_out_proba(PAM(cv=3), X, y, cv=4, groups=groups).argmax(axis=1) == y).mean() < 0.7
    with pytest.raises(InputError, match="class 1 has only 1 group"):
        PAM().fit(X, y, groups=np.where(y, 1, groups))


def test_a_small_class_makes_fewer_folds():
    steps = []
    PAM().fit(*sample((3, 40)), progress=lambda *step: steps.append(step))
    assert steps == [(1, 3), (2, 3), (3, 3)]


def test_any_splitter_will_do():
    X, y = sample(p=12)
    assert PAM(cv=LeaveOneOut(), scoring="gmean").fit(X, y).cv_results_["mean_score"].max() > 0.6
    once = PAM(cv=iter([(np.arange(40) < 30, np.arange(40) >= 30)]), scoring="accuracy").fit(X, y)
    assert not once.cv_results_["std_error"].any()
    with pytest.raises(InputError, match="fold 1 leaves no row of class 0"):
        PAM(cv=[(np.flatnonzero(y), np.flatnonzero(y == 0))]).fit(X, y)


@pytest.mark.parametrize("kind", [MSDA, LPD])
def test_a_lam_with_no_solution_in_some_fold_is_dropped(kind):
    X, y = sample(p=60)
    module = getattr(fast, kind.formulation.name)
    limit = max(module.threshold(standardized(X[t]), y[t]) for t, _ in default_folds(3).split(X, y))
    lams = np.linspace(0, module.lambda_max(standardized(X), y), 15)
    model = kind(cv=3, lams=lams, ridge=0).fit(X, y)
    assert_array_equal(model.cv_results_["lam"], lams[lams > limit][::-1])
    assert len(model.cv_results_["lam"]) < len(model.path_) < len(lams)
    for params in ({"lam": lams[1]}, {"lams": lams[:2]}):
        with pytest.raises(NoSolutionError):
            kind(ridge=0, **params).fit(X, y)


@pytest.mark.parametrize("kind", CLASSIFIERS.values())
def test_n_features_is_met_exactly_where_a_model_has_that_many(kind):
    X, y = sample(p=20)
    few = 6 if kind is CLASSIFIERS["plda"] else 1  # its path starts with a jump
    assert [kind(n_features=k).fit(X, y).get_support().sum() for k in (few, 7, 20, 50)] == [few, 7, 20, 20]


def test_n_features_among_tied_features():
    X, y = sample(p=5)
    X = np.hstack([X, X])
    assert PAM(n_features=5).fit(X, y).get_support().sum() == 4
    with pytest.raises(InputError, match="smallest model has 2"):
        PAM(n_features=1).fit(X, y)


@pytest.mark.parametrize("model", [DSDA(cv=3, n_lams=10), PAM(n_features=4), ALP(lam=2.0)], ids=repr)
def test_held_out_probabilities_are_those_of_separate_fits(model):
    X, y = sample(p=30)
    proba = held_out_proba(model, X, y, cv=4)
    assert not hasattr(model, "coef_")
    for train, test in default_folds(4).split(X, y):
        one = clone(model).set_params(lam=model.lam and model.lam * 0.75, priors=np.bincount(y))
        one.fit(X[train], y[train])
        assert_allclose(proba[test], one.predict_proba(X[test]), atol=1e-9)


@pytest.mark.parametrize("kind", [PAM, pytest.param(DSDA, marks=pytest.mark.slow)])
def test_with_shuffled_labels_the_held_out_error_is_at_chance(kind, real):
    data, rng = real("prostate"), np.random.default_rng(0)

    def accuracy(y):
        return (held_out_proba(kind(cv=5), data["X"], y, cv=5).argmax(axis=1) == y).mean()

    y = np.unique(data["y"], return_inverse=True)[1]
    assert accuracy(y) > 0.85
    assert np.mean([accuracy(rng.permutation(y)) for _ in range(5)]) == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("scoring", ["f1", "average_precision", "neg_brier_score"])
def test_a_named_scorer_takes_the_second_of_two_words_as_positive(scoring):
    X, y = sample(p=10)
    coded, worded = (PAM(scoring=scoring, cv=3, n_lams=5).fit(X, v) for v in (y, np.array(["no", "yes"])[y]))
    assert_array_equal(worded.cv_results_["mean_score"], coded.cv_results_["mean_score"])


def test_a_scorer_for_two_classes_is_refused_on_three():
    with pytest.raises(InputError, match="scoring='f1' does not suit"):
        PAM(scoring="f1", cv=3).fit(*sample((9, 9, 9), 10))


@pytest.mark.parametrize("name", ["dsda", "sos", "road", "msda", "lpd", "pam"])
def test_equal_class_means_give_the_priors(name):
    X = np.tile([[1.0, 2], [2, 1]], (20, 1))
    assert_allclose(CLASSIFIERS[name](cv=2).fit(X, [0] * 24 + [1] * 16).predict_proba(X[:1]), [[0.6, 0.4]])


def test_sos_of_many_classes_tunes_on_stationary_points_and_returns_the_searched_one():
    X, y = sample((9, 12, 10, 11, 8), 120)
    model = SOS(cv=3, lams=[45, 35, 28, 22], standardize=False).fit(X, y)
    path, i = model.path_, np.flatnonzero(model.path_.lams == model.lam_)[0]
    assert_array_equal(model.coef_, fast.sos.solve(X, y, model.lam_).coef)
    assert not np.allclose(model.coef_, fast.sos.path(X, y, path.lams, warm=True)[i].coef, atol=1e-3)
    assert_array_equal(path[i].coef, model.coef_)
    assert_array_equal(path.coefs(np.arange(120)), [one.coef for one in path])
    assert_array_equal(path.features, np.unique(np.concatenate([one.support for one in path])))
    assert_array_equal(model.cv_results_["n_features"], [len(one.support) for one in path])
    assert all(validation.certify("sos", X, y, one.lam, one, tol=1e-10, diagnose=False).ok for one in path)
    sized = SOS(n_features=20, n_lams=6, standardize=False).fit(X, y)
    assert_allclose(sized.coef_, fast.sos.solve(X, y, sized.lam_).coef, atol=1e-9)


def separated(n, n_classes, seed, period=None):
    """Twenty Gaussian columns, of which five are shifted by 8 from class to class."""
    y = np.minimum(np.arange(n) % (period or n_classes), n_classes - 1)
    X = np.random.default_rng(seed).standard_normal((n, 20))
    X[:, :5] += 8 * y[:, None]
    return X, y


@pytest.mark.parametrize(
    "kind",
    [
        pytest.param(kind, marks=[pytest.mark.slow] * (kind in (SOS, MSDA, LPD)))
        for kind in CLASSIFIERS.values()
    ],
)
def test_a_model_tuned_on_separated_classes_classifies_its_training_rows(kind):
    for seed in range(25):
        draw = np.random.default_rng(seed).choice
        n_classes = 2 if kind.formulation.two_class else draw([2, 3, 5] if kind is SOS else [2, 3])
        period = n_classes + draw(3)
        n = period * draw([3, 4, 20])
        X, y = separated(n, n_classes, seed, period)
        model = kind(cv=draw([2, 10]), one_se=draw([False, True])).fit(X, y)
        assert_array_equal(model.predict(X), y, err_msg=f"seed {seed}")


@pytest.mark.parametrize("calibrate", [True, False])
def test_tuning_by_accuracy_passes_over_models_that_lag_behind_their_folds(calibrate):
    for seed in range(10):
        X, y = separated(16, 2, seed, period=4)
        assert_array_equal(PAM(cv=2, scoring="accuracy", calibrate=calibrate).fit(X, y).predict(X), y)


@pytest.mark.parametrize(("seed", "one_se"), [(65, False), (85, True)])
@pytest.mark.parametrize("cv", [2, 10])
def test_a_separation_of_two_triplicates_is_found(seed, one_se, cv):
    X, y = separated(6, 2, seed)
    assert_array_equal(DSDA(cv=cv, one_se=one_se).fit(X, y).predict(X), y)


@pytest.mark.parametrize(("n", "n_classes", "seed"), [(6, 2, 0), (6, 2, 2), (9, 3, 0)])
def test_msda_keeps_features_where_each_fold_has_solutions_at_other_lams(n, n_classes, seed):
    X, y = separated(n, n_classes, seed)
    assert_array_equal(MSDA(cv=2, ridge=0).fit(X, y).predict(X), y)
    halves = MSDA(cv=StratifiedKFold(2), ridge=0, scoring="accuracy", calibrate=False)
    assert_array_equal(halves.fit(X, y).predict(X), y)


@pytest.mark.parametrize("n", [6, 16])
def test_lpd_classifies_separated_classes_from_fewer_rows_than_columns(n):
    X, y = separated(n, 2, 0)
    assert_array_equal(LPD(cv=2).fit(X, y).predict(X), y)


@pytest.mark.parametrize(("n", "cv"), [(6, 10), (100, 2)])
@pytest.mark.parametrize("scoring", ["accuracy", "gmean", lambda model, X, y: model.score(X, y)])
def test_the_empty_model_is_scored_as_empty(n, cv, scoring):
    for seed in range(5):
        results = PAM(cv=cv, scoring=scoring, n_lams=5).fit(*separated(n, 2, seed)).cv_results_
        assert (results["n_features"][0], results["mean_score"][0]) == (0, 0 if scoring == "gmean" else 0.5)


def test_leave_one_out_on_noise_is_at_chance():
    X, y = np.random.default_rng(0).standard_normal((40, 50)), np.arange(40) % 2
    model = PAM(cv=LeaveOneOut(), scoring="accuracy").fit(X, y)
    assert model.cv_results_["mean_score"][:3] == pytest.approx(0.5, abs=0.2)
    assert (held_out_proba(PAM(lam=1e9), X, y, cv=LeaveOneOut()).argmax(axis=1) == y).mean() == 0.5


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("scoring", "metric"),
    [("f1", f1_score), ("roc_auc", roc_auc_score), (make_scorer(matthews_corrcoef), matthews_corrcoef)],
)
def test_leave_one_out_is_scored_on_the_pooled_predictions(scoring, metric):
    X, y = sample((10, 10), 8)
    model = PAM(cv=LeaveOneOut(), scoring=scoring, n_lams=4, calibrate=False).fit(X, y)
    proba = held_out_proba(PAM(model.lam_), X, y, cv=LeaveOneOut())
    found = proba[:, 1] if metric is roc_auc_score else proba.argmax(axis=1)
    assert model.best_score_ == pytest.approx(metric(y, found))
    assert model.cv_results_["std_error"][-1] > 0
    assert model.fit(*separated(12, 2, 0)).best_score_ == 1


@pytest.mark.parametrize(
    ("scoring", "splitter", "n_splits"),
    [
        ("accuracy", RepeatedStratifiedKFold, 10),
        ("gmean", RepeatedStratifiedKFold, 10),
        ("f1", RepeatedKFold, 30),
    ],
)
def test_repeats_do_not_shrink_the_standard_error(scoring, splitter, n_splits):
    X, y = sample((30, 30), 20, seed=1)
    once, often = (
        PAM(cv=splitter(n_splits=n_splits, n_repeats=r, random_state=0), scoring=scoring, lams=[0.5, 1])
        .fit(X, y)
        .cv_results_["std_error"]
        for r in (1, 12)
    )
    assert_allclose(often, once, rtol=0.4)


@pytest.mark.parametrize("form", [np.array, list, lambda v: v + 1.0])
def test_fold_numbers_serve_as_cv(form):
    (X, y), numbers = sample(p=12), np.arange(40) % 4
    pairs = [(np.flatnonzero(numbers != k), np.flatnonzero(numbers == k)) for k in range(4)]
    model = PAM(cv=form(numbers))
    np.testing.assert_equal(model.fit(X, y).cv_results_, PAM(cv=pairs).fit(X, y).cv_results_)
    assert_array_equal(held_out_proba(model, X, y, cv=form(numbers)), held_out_proba(model, X, y, cv=pairs))


def test_an_error_tells_the_outer_fold_from_the_inner():
    X, y = np.zeros((12, 1)), np.arange(12) % 2
    X[[0, 4]] = 1
    with pytest.raises(InputError, match=r"^in outer fold 1, in tuning fold 1, all columns"):
        held_out_proba(PAM(cv=StratifiedKFold(2)), X, y, cv=StratifiedKFold(3))


def test_auc_can_be_perfect_for_a_model_that_predicts_one_class():
    X, y = separated(60, 2, 0, period=10)
    by_auc, by_accuracy = (
        PAM(scoring=scoring, cv=3, calibrate=False).fit(X, y) for scoring in ("roc_auc", "accuracy")
    )
    assert by_auc.best_score_ == by_accuracy.best_score_ == 1
    assert (by_auc.predicts_one_class(X), by_accuracy.predicts_one_class(X)) == (True, False)
    assert PAM(1.0).fit(X, y).best_score_ is None
