"""Solvers that standardise inside, and return coefficients in X's units."""

import numpy as np
import pytest
from samples import sample
from scipy import sparse
from witness import each_name, middle, small, solver

from sparseda import DSDA, FORMULATIONS, InputError, fast
from sparseda.validation import Counterexample, audit, certify


def inside(name, ddof):
    def solve(X, y, lam):
        centred = X - X[0]
        sd = np.where(centred.any(axis=0), centred.std(axis=0, ddof=ddof), 1)
        coef = solver("fast", name).solve(centred / sd, y, lam).coef
        return coef / sd if FORMULATIONS[name].family == "direction" else coef

    return solve


@each_name
@pytest.mark.parametrize("ddof", [0, 1])
def test_an_answer_passes_only_under_that_setting(name, ddof):
    X, y, _ = small(name)
    lam, X = middle(name, X / X.std(axis=0), y), X * np.geomspace(0.1, 100, X.shape[1]) + 50
    coef = inside(name, ddof)(X, y, lam)
    assert certify(name, X, y, lam, coef, standardize=True, ddof=ddof).ok
    assert not certify(name, X, y, lam, 1.1 * coef, standardize=True, ddof=ddof, diagnose=False).ok


def test_the_wrong_ddof_or_none_at_all_is_named():
    X, y = sample(p=12)
    X, lams = X * np.arange(1, 13), [30, 10]
    path = [inside("dsda", 0)(X, y, lam) for lam in lams]
    assert certify("dsda", sparse.csr_array(X), y, lams, path, standardize=True, ddof=0).ok
    assert "ddof 0" in certify("dsda", X, y, lams, path, standardize=True).diagnosis
    assert not certify("dsda", X, y, lams, path).ok
    with pytest.raises(InputError, match="ddof must be 0 or 1"):
        certify("dsda", X, y, lams, path, standardize=True, ddof=2)


def test_the_intercept_and_the_claims_are_in_the_units_of_x():
    X, y = sample(p=12)
    X = X * np.arange(1, 13) + 5
    model, scaled = DSDA(lam=10).fit(X, y), X / X.std(axis=0, ddof=1)
    answer = {
        "coef": model.coef_,
        "intercept": -X.mean(axis=0) @ model.coef_,
        "decision_intercept": model.intercept_,
        "lambda_max": fast.dsda.lambda_max(scaled, y),
        "probabilities": model.predict_proba(X[:5] + 1),
    }
    assert certify("dsda", X, y, 10, answer, standardize=True, X_new=X[:5] + 1).ok
    assert certify("dsda", X, y, 10, {**answer, "probabilities": model.predict_proba(X)}, standardize=True).ok


@pytest.mark.parametrize("name", ["dsda", "msda"])
def test_an_audit_places_lam_on_the_standardised_path(name):
    selected = []

    def solve(X, y, lam):
        selected.append((coef := inside(name, 0)(X, y, lam)).any())
        return coef

    families = ["scaled", "mixed_scales", "offset", "constant", "wide"]
    report = audit(name, solve, cases=4, families=families, standardize=True, ddof=0, n_jobs=1)
    assert report.ok, str(report)
    assert all(selected) or FORMULATIONS[name].has_threshold  # which may be as high as λ_max


def test_a_counterexample_keeps_the_setting(tmp_path):
    report = audit("dsda", inside("dsda", 0), cases=2, families=["unequal"], standardize=True, patience=0.5)
    report.counterexample.save(tmp_path / "found.json")
    saved = Counterexample.load(tmp_path / "found.json")
    assert saved.replay(inside("dsda", 0)).failed
    assert saved.replay(inside("dsda", 1)).kind == "passed"
