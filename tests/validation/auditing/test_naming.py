"""An audit names a mistake that predicts fresh failures, and otherwise says what the failures share."""

import cvxpy as cp
import numpy as np
import pytest
from samples import sample
from support.blind_mistakes import BLIND, class_means, contrasts, linear_model, signs, soft_threshold, solved
from support.wrong_solvers import right

from sparseda.validation import Counterexample, audit, certify
from sparseda.validation.auditing import symptoms

FEW = {"families": ["unequal", "balanced"], "cases": 4, "patience": 0}
UNNAMED = "no known mistake"

QUICK = {
    "fsda_averages_class_covariances": "covariances averaged equally",
    "fsda_returns_a_unit_vector": "scaled to a Euclidean length of 1",
    "pam_takes_s0_from_variances": "the median of the variances",
    "mgsda_weights_groups_by_size": "√(K − 1) times the λ given",
    "mgsda_skips_the_last_feature": "without the last column",
}
SLOW = {
    "logistic_penalises_the_intercept": "the intercept penalised",
    "logistic_balances_the_classes": "the classes count equally",
    "elastic_net_doubles_the_ridge": "sum_squares(beta) doubled",
    "huber_keeps_the_default_threshold": "1.345 in place of the 0.5",
    "huber_skips_the_first_row": "without the first row",
    "squared_hinge_is_not_squared": "norm1(pos(…))",
    "squared_hinge_thresholds_one_side": "no coefficient allowed below 0",
}


@pytest.mark.parametrize("key", [*QUICK, *(pytest.param(key, marks=pytest.mark.slow) for key in SLOW)])
def test_a_planted_mistake_is_named(key):
    report = audit(BLIND[key].formulation, BLIND[key].solve, **FEW)
    assert (QUICK | SLOW)[key] in report.summary
    assert UNNAMED not in report.summary


def test_our_own_statement_is_edited_too():
    def ridge(X, y, lam):
        centred = X - X.mean(axis=0)
        codes = (len(y) / np.bincount(y) * [-1, 1])[y]
        return np.linalg.solve(centred.T @ centred + lam * np.eye(X.shape[1]), centred.T @ codes)

    assert "sum_squares(beta) in place of norm1(beta)" in audit("dsda", ridge, **FEW).summary


def lasso(X, y, lam, bound=None):
    beta, _, scores = linear_model(X)
    objective = cp.Minimize(cp.sum_squares(signs(y) - scores) / len(y) + lam * cp.norm1(beta))
    return cp.Problem(objective, [] if bound is None else [cp.abs(beta) <= bound])


@pytest.mark.slow
def test_a_constraint_that_is_imposed_afterwards():
    def bounded(X, y, lam):
        return lasso(X, y, lam, bound=0.07)

    report = audit(bounded, lambda X, y, lam: solved(lasso(X, y, lam))["coef"].clip(-0.07, 0.07), **FEW)
    assert "then clips or projects" in report.summary


def test_a_hard_threshold():
    def solve(X, y, lam):
        d = contrasts(X, y)
        return d * (np.abs(d) > lam)

    assert "a hard threshold for a soft one" in audit("pam", solve, **FEW).summary


def test_a_number_that_follows_the_case_is_not_given_as_a_constant():
    def summary(factor):
        return audit("dsda", lambda X, y, lam: right("dsda", X, y, lam * factor(X)), **FEW).summary

    constant = summary(lambda X: 0.37)
    assert ("0.37 times" in constant, "case to case" in constant) == (True, False)
    assert "case to case" in summary(lambda X: 0.4 + 0.3 * np.cos(X.sum()))


def test_a_mistake_that_fits_only_answers_with_one_feature_is_not_named():
    """Such an answer of FSDA's is optimal at every larger λ."""

    def diagonal(X, y, lam):
        means = class_means(X, y)
        beta = cp.Variable(X.shape[1], name="beta")
        objective = (X - means[y]).var(axis=0) @ cp.square(beta) / 2 + lam * cp.norm1(beta)
        return solved(cp.Problem(cp.Minimize(objective), [(means[1] - means[0]) @ beta == 1]))

    report = audit("fsda", diagonal, families=["unequal", "balanced", "small_lam"], patience=0)
    assert report.finding == "wrong"
    assert "times the λ given" not in str(report)


def test_an_unchecked_screening_rule_is_described():
    mistake = BLIND["dsda_never_rechecks_screened_features"]
    report = audit("dsda", mistake.solve, families=["unequal", "correlated", "wide"], patience=0)
    assert UNNAMED in report.summary
    assert "leaves out features that should enter" in report.summary


def test_a_single_sweep_is_described():
    def one_sweep(X, y, lam):
        centred = X - X.mean(axis=0)
        codes = (len(y) / np.bincount(y) * [-1, 1])[y]
        beta = np.zeros(X.shape[1])
        for j, column in enumerate(centred.T):
            beta[j] = soft_threshold(column @ (codes - centred @ beta), lam / 2) / (column @ column)
        return beta

    summary = audit("dsda", one_sweep, families=["correlated"], patience=0).summary
    assert "too few sweeps" in summary
    assert "right once the columns are uncorrelated" in summary


def test_a_replay_gives_the_name_only_to_a_solver_with_that_fault(tmp_path):
    def solve(X, y, lam):
        return right("dsda", X[1:], y[1:], lam)

    audit("dsda", solve, **FEW).counterexample.save(tmp_path / "case.json")
    saved = Counterexample.load(tmp_path / "case.json")
    assert "without the first row" in saved.replay(solve).message
    assert "first row" not in saved.replay(lambda X, y, lam: right("dsda", X, y, lam / 2)).message


@pytest.mark.parametrize(
    ("sign", "n_shifts", "words"), [(1, 1, "centred columns"), (1, 2, "added"), (-1, 0, "wrong sign")]
)
def test_a_slip_in_the_intercept(sign, n_shifts, words):
    X, y = sample(p=6)
    X += 3
    answer = solved(lasso(X, y, 0.1))
    answer["intercept"] = sign * answer["intercept"] + n_shifts * X.mean(axis=0) @ answer["coef"]
    assert words in certify(lasso, X, y, 0.1, answer).diagnosis


def test_a_slow_solver_is_spared_the_symptoms_and_is_still_wrong(monkeypatch):
    monkeypatch.setattr(symptoms, "_MOST_SECONDS", -1)
    mistake = BLIND["dsda_never_rechecks_screened_features"]
    report = audit("dsda", mistake.solve, families=["unequal", "correlated", "wide"], patience=0)
    assert (report.finding, "in common" in str(report)) == ("wrong", False)
