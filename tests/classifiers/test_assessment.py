"""Repeated held-out predictions, and the figures that come of them."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import sample
from scipy.stats import binomtest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold, ShuffleSplit
from sklearn.pipeline import make_pipeline

from sparseda import CPM, DSDA, PAM, InputError, Log2, assess
from sparseda.classifiers import Assessment, held_out_proba


def judged(wrong, n=100, **given):
    y = np.arange(n) % 2
    return Assessment(
        np.arange(2), y, np.log(0.1 + 0.8 * np.eye(2)[y ^ np.isin(range(n), wrong)])[None], **given
    )


@pytest.mark.parametrize("counts", [(14, 26), (10, 12, 18)])
def test_the_figures_are_scikit_learns_averaged_over_the_repeats(counts):
    X, y = sample(counts, 30)
    found = assess(PAM(cv=3), X, y, cv=4, repeats=3)
    assert_allclose(found.proba[0], held_out_proba(PAM(cv=3), X, y, cv=4))
    assert not np.allclose(found.proba[1], found.proba[2])
    scores = found.proba[..., 1] if len(counts) == 2 else found.proba
    assert found.auc == pytest.approx(np.mean([roc_auc_score(y, each, multi_class="ovr") for each in scores]))
    predicted = found.proba.argmax(axis=2)
    assert found.balanced_accuracy == pytest.approx(
        np.mean([balanced_accuracy_score(y, p) for p in predicted])
    )
    assert found.error == pytest.approx(np.mean(predicted != y))


def test_frequencies_count_the_fits_that_kept_a_feature():
    X, y = sample(p=30)
    cv = RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0)
    found = assess(DSDA(n_features=4), X, y, cv=cv)
    kept = [DSDA(n_features=4).fit(X[train], y[train]).get_support() for train, _ in cv.split(X, y)]
    assert_allclose(found.frequency, np.mean(kept, axis=0))
    assert (found.sizes.tolist(), found.proba.shape, found.folds) == ([4] * 6, (2, 40, 2), 3)


def test_a_test_sets_interval_is_wilsons_and_folds_and_groups_widen_it():
    assert judged(range(7)).interval == pytest.approx(binomtest(7, 100).proportion_ci(method="wilson"))
    assert np.ptp(judged(range(7), folds=5).interval) > 1.4 * np.ptp(judged(range(7)).interval)
    assert judged(range(8), groups=np.arange(100) // 4).interval == pytest.approx(
        judged(range(2), 25).interval
    )


def test_each_class_has_a_sensitivity_and_the_interval_of_its_own_rows():
    wrong = [0, 1, 2, 4, 6]
    found = judged(wrong)
    assert np.flatnonzero(found.times_misclassified).tolist() == wrong
    assert_allclose(found.sensitivity, [46 / 50, 49 / 50])
    wilson = [binomtest(right, 50).proportion_ci(method="wilson") for right in (46, 49)]
    assert_allclose(found.sensitivity_intervals, wilson, rtol=1e-6)
    for given in ({"folds": 5}, {"groups": np.arange(100) // 4}):
        assert (np.ptp(judged(wrong, **given).sensitivity_intervals, axis=1) > np.ptp(wilson, axis=1)).all()


def test_a_class_with_no_weight_has_no_sensitivity():
    found = judged([1], weights=np.arange(100) % 2)
    assert_allclose(found.sensitivity, [np.nan, 0.98])
    assert np.isnan(found.sensitivity_intervals).tolist() == [[True, True], [False, False]]
    assert found.balanced_accuracy == pytest.approx(0.98)


def test_only_a_real_difference_tells_two_models_apart():
    difference, low, _ = judged(range(30), folds=5).versus(judged(range(5), folds=5))
    assert (difference, low > 0) == (pytest.approx(0.25), True)
    assert judged(range(8), folds=5).versus(judged(range(5), folds=5))[1] < 0
    assert judged(range(30), folds=5).versus(judged(range(40, 60), folds=5))[1] < 0
    with pytest.raises(InputError, match="same rows"):
        judged([]).versus(judged([], 50))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"cv": ShuffleSplit(3, random_state=0)}, "every row"),
        ({"cv": np.arange(40) % 4, "repeats": 2}, "number of folds"),
    ],
)
def test_bad_folds(given, message):
    with pytest.raises(InputError, match=message):
        assess(PAM(lam=1), *sample(p=5), **given)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [PAM, DSDA])
def test_with_shuffled_labels_no_combination_of_steps_beats_chance(kind):
    rng, n, errors = np.random.default_rng(0), 60, []
    sheet = {"batch": rng.integers(3, size=n), "age": rng.normal(50, 10, n)}
    counts = rng.poisson(np.exp(rng.normal(4, 1, (3, 200)))[sheet["batch"]]) * 1.0
    holed = np.where(rng.random(counts.shape) < 0.05, np.nan, counts)
    for steps, impute, force, weights, groups in product(
        ([], [Log2()], [CPM()], [CPM(), Log2()]),
        (None, "mean", "knn"),
        (None, [], ["age"]),
        (None, rng.integers(1, 4, n)),
        (None, np.arange(n) // 2),
    ):
        model = make_pipeline(*steps, kind(cv=3, n_lams=10, impute=impute, force=force))
        given = {"covariates": None if force is None else sheet, "sample_weight": weights, "groups": groups}
        X, shuffles = holed if impute else counts, [rng.permutation(np.arange(n) % 2) for _ in range(3)]
        errors.append(np.mean([assess(model, X, y, cv=4, repeats=1, **given).error for y in shuffles]))
    errors = np.reshape(errors, (4, 3, 3, 2, 2))
    assert errors.min() > 0.32  # a mean of three runs has an SD of 0.05, and there are 144
    for axis in range(5):  # each mean is over at least 108 runs
        assert_allclose(
            np.moveaxis(errors, axis, 0).reshape(errors.shape[axis], -1).mean(axis=1), 0.5, atol=0.04
        )
