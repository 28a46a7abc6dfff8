"""Whole paths, first directions, and what an answer states beside its solution."""

import json

import cvxpy as cp
import numpy as np
import pytest
from samples import sample
from scipy import sparse
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from witness import small

import sparseda
from sparseda import InputError, fast
from sparseda.validation import audit, certify

X, y = sample(p=12)
X = 2 * X + 3
NEW = 2 * np.random.default_rng(5).standard_normal((50, 12)) + 3
COEF = fast.dsda.solve(X, y, 20).coef
LAMS = np.array([90.0, 60, 30, 10])


def claiming(**claims):
    return certify("dsda", X, y, 20, {"coef": COEF, **claims})


def test_a_path_in_any_form():
    path = fast.dsda.path(X, y, LAMS)
    coefs = np.array([solution.coef for solution in path])
    for answer in (path, iter(path), coefs, coefs.T, coefs.tolist()):
        certificate = certify("dsda", X, y, LAMS, answer)
        assert certificate.ok
        assert [each.lam for each in certificate.path] == LAMS.tolist()
    assert certify("dsda", X, y, LAMS / 80, path, convention="glmnet").ok
    for answer in (coefs[:3], None):
        assert list(certify("dsda", X, y, LAMS, answer).violations) == ["shape"]


def test_a_path_is_as_good_as_its_worst_answer():
    coefs = [solution.coef for solution in fast.dsda.path(X, y, [90, 60, 60, 10])]
    coefs[3] = coefs[3] + 1e-6 * np.sign(coefs[3])
    certificate = certify("dsda", X, y, LAMS, coefs)
    assert [each.verdict for each in certificate.path] == ["optimal", "optimal", "wrong", "inexact"]
    assert (certificate.ok, certificate.lam) == (False, 30)
    assert "2 times the λ given" in certificate.diagnosis
    assert "2 of 4 answers pass, and this is the worst, at lam[2]" in str(certificate)
    assert len(json.loads(json.dumps(certificate.to_dict(), allow_nan=False))["path"]) == 4


def test_lambda_max():
    top = fast.dsda.lambda_max(X, y)
    assert claiming(lambda_max=top).checked == ("coef", "lambda_max")
    assert claiming(lambda_max=top).ok
    assert "which is 0.5 times" in claiming(lambda_max=top / 2).diagnosis
    verdicts = [claiming(lambda_max=value).verdict for value in (top * 1.00001, top * 1.001, np.nan, "x")]
    assert verdicts == ["inexact", "wrong", "wrong", "wrong"]
    assert certify("dsda", X, y, 20 / 80, {"coef": COEF, "lambda_max": top / 80}, convention="glmnet").ok


def test_the_classifying_intercept():
    z = X @ COEF
    middle, variance = (
        (z[y == 0].mean() + z[y == 1].mean()) / 2,
        sum(z[y == k].var() * sum(y == k) for k in (0, 1)),
    )
    right = -middle + variance / 38 / (z[y == 1].mean() - z[y == 0].mean()) * np.log(26 / 14)
    assert claiming(decision_intercept=right).ok
    assert "leaves out the priors" in claiming(decision_intercept=-middle).diagnosis
    assert "least-squares" in claiming(decision_intercept=-z.mean()).diagnosis
    assert "`decision_intercept`" in str(claiming(intercept=right))
    empty = [certify("dsda", X, y, 1e4, {"coef": 0 * COEF, "decision_intercept": b}).ok for b in (1, -1)]
    assert empty == [True, False]


@pytest.mark.parametrize("name", ["dsda", "fsda", "sos", "msda", "pam", "alp"])
@pytest.mark.parametrize("share", [0.3, 2])
def test_predictions_and_probabilities_are_the_classifiers(name, share):
    data, codes = (X, y) if name.endswith("sda") and name != "msda" else sample((9, 20, 14), p=12)
    labels, lam = np.array(list("abc"))[codes], share * getattr(fast, name).lambda_max(data, codes)
    model = getattr(sparseda, name.upper())(lam=lam, standardize=False).fit(data, labels)
    for rows, settings in ((data, {}), (NEW, {"X_new": NEW})):
        right = {"predictions": model.predict(rows), "probabilities": model.predict_proba(rows)}
        assert certify(name, data, labels, lam, {"coef": model.coef_, **right}, **settings).ok
        right["predictions"][7] = "b" if right["predictions"][7] == "a" else "a"
        right["probabilities"] **= 1.01
        certificate = certify(name, data, labels, lam, {"coef": model.coef_, **right}, **settings)
        assert (certificate.verdict, list(certificate.violations)) == ("wrong", list(right))
        assert "first row 7" in certificate.diagnosis


def test_equal_priors_are_named():
    rows = np.linspace(X[y == 0].mean(axis=0), X[y == 1].mean(axis=0), 200)
    lda = LinearDiscriminantAnalysis(priors=[0.5, 0.5]).fit((X @ COEF)[:, None], y)
    answer = {"coef": COEF, "predictions": lda.predict((rows @ COEF)[:, None])}
    assert "right for equal priors" in certify("dsda", X, y, 20, answer, X_new=rows).diagnosis


def test_an_audit_checks_the_claims():
    def finding(factor):
        def solve(X, y, lam):
            return {
                "coef": fast.dsda.solve(X, y, lam).coef,
                "lambda_max": factor * fast.dsda.lambda_max(X, y),
            }

        return audit("dsda", solve, families=["wide", "offset"], cases=3, patience=0).summary

    assert finding(1) == "passes at tol=1e-08"
    assert finding(2).startswith("wrong: its lambda_max is")


def test_the_first_directions_alone():
    data, codes = sample((9, 12, 14, 10), p=12)
    lam = 0.1 * fast.sos.lambda_max(data, codes)
    solution = fast.sos.solve(data, codes, lam)
    spoilt = solution.coef * [[1], [1], [2]]
    for answer in (solution, spoilt, spoilt[:2], {"coef": spoilt[:2], "theta": solution.theta[:2]}):
        assert certify("sos", data, codes, lam, answer, directions=2).ok
    assert certify("sos", data, codes, lam, spoilt[0], directions=1).ok
    assert not certify("sos", data, codes, lam, spoilt, directions=3).ok
    assert not certify("sos", data, codes, lam, spoilt[:2]).ok
    assert "rescaled: 2 times" in certify("sos", data, codes, lam, 2 * spoilt[0], directions=1).diagnosis
    few = {"families": ["many_classes"], "cases": 2, "patience": 0}
    assert audit("sos", lambda *case: fast.sos.solve(*case).coef[:1], directions=1, **few).ok


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"directions": 1}, "all at once"),
        ({"X_new": NEW[:, :5]}, "5 columns"),
        ({"X_new": NEW * np.nan}, "NaN"),
    ],
)
def test_bad_settings(settings, words):
    with pytest.raises(InputError, match=words):
        certify("dsda", X, y, 20, {"coef": COEF, "predictions": np.zeros(50)}, **settings)


@pytest.mark.parametrize("name", sparseda.FORMULATIONS)
def test_the_objective_is_checked(name):
    data, codes, lam = small(name)
    solution = getattr(fast, name).solve(data, codes, lam)
    answer = {"coef": solution.coef, "objective": solution.objective}
    assert certify(name, data, codes, lam, answer).checked[-1] == "objective"
    assert certify(name, data, codes, lam, answer).ok
    assert (
        certify(name, data, codes, lam, answer | {"objective": 1.1 * solution.objective}).verdict == "wrong"
    )
    negated = certify(name, data, codes, lam, answer | {"objective": -solution.objective})
    assert negated.ok == (sparseda.FORMULATIONS[name].sense == "maximise")


def test_an_objective_and_a_lambda_are_on_the_conventions_scale():
    answer = {"coef": COEF, "objective": fast.dsda.solve(X, y, 20).objective / 80, "lam": 20 / 80}
    assert certify("dsda", X, y, 1.0, answer, convention="glmnet").ok


def test_a_reported_lambda_is_the_one_that_counts():
    assert claiming(objective=-1, lam=140).verdict == "wrong"
    assert [claiming(lam=lam).verdict for lam in (20, 140, -1, np.nan)] == [
        "optimal",
        "wrong",
        "wrong",
        "wrong",
    ]
    certificate = certify("dsda", X, y, 5, {"coef": COEF, "lam": 20})
    assert (certificate.ok, certificate.lam) == (True, 20)
    assert "the lam that it reports, 20, and not at 5" in str(certificate)
    own_grid = [{"coef": each.coef, "lam": each.lam} for each in fast.dsda.path(X, y, LAMS)]
    assert [each.lam for each in certify("dsda", X, y, [50, 40], own_grid).path] == LAMS.tolist()


def test_an_unknown_key_is_listed_unless_it_looks_like_a_misspelt_part():
    certificate = claiming(n_iter=3, status="done", theta=1)
    assert (certificate.ok, certificate.unchecked) == (True, ("n_iter", "status", "theta"))
    for key in ("intercept_", "Intercept", "prediction", "lambda.max"):
        with pytest.raises(InputError, match="looks like"):
            claiming(**{key: 1})


@pytest.mark.parametrize("name", ["mgsda", "sos"])
def test_the_intercepts_of_several_directions(name):
    data, codes = sample((9, 12, 14), p=12)
    coef = getattr(fast, name).solve(data + 3, codes, 5.0).coef
    right = -coef @ (data + 3).mean(axis=0)
    verdicts = [
        certify(name, data + 3, codes, 5.0, {"coef": coef, "intercept": b}).ok for b in (right, -right, 99)
    ]
    assert verdicts == [True, False, False]


@pytest.mark.parametrize("variable", ["intercept", "b0", None])
def test_a_statements_variables_are_checked_and_its_rule_is_its_own(variable):
    def logistic(X, y, lam):
        beta, intercept = cp.Variable(X.shape[1], name="beta"), cp.Variable(name=variable)
        scores = X @ beta + intercept
        return cp.Problem(cp.Minimize(cp.sum(cp.logistic(scores)) - y @ scores + lam * cp.norm1(beta)))

    problem = logistic(X, y, 3.0)
    problem.solve(solver="CLARABEL", tol_gap_abs=1e-11, tol_gap_rel=1e-11)
    beta, intercept = (each.value for each in sorted(problem.variables(), key=lambda each: -each.size))
    own_rule = {"coef": beta, "probabilities": 1 / (1 + np.exp(-X @ beta - intercept))}
    for key in {"intercept", variable or "intercept"}:
        certificate = certify(logistic, X, y, 3.0, own_rule | {key: intercept, "objective": problem.value})
        assert (certificate.ok, certificate.unchecked) == (True, ("probabilities",))
        assert "what came with them" in certify(logistic, X, y, 3.0, own_rule | {key: 99}).diagnosis


@pytest.mark.parametrize("name", ["dsda", "pam"])
@pytest.mark.parametrize("standardize", [False, True])
def test_claims_on_sparse_data_get_the_dense_verdict(name, standardize):
    solver = getattr(fast, name)
    scaled = X / X.std(axis=0, ddof=1) if standardize else X
    top = solver.lambda_max(scaled, y)
    model = getattr(sparseda, name.upper())(lam=0.3 * top, standardize=False).fit(scaled, y)
    coef = model.coef_ / (X.std(axis=0, ddof=1) if standardize and name == "dsda" else 1)
    answer = {"coef": coef, "lambda_max": top, "predictions": model.predict(scaled)}
    given = sparse.csr_array(X)
    assert certify(name, given, y, 0.3 * top, answer, standardize=standardize).ok
    assert certify(name, given, y, 0.3 * top, answer, standardize=standardize, X_new=given).ok
    wrong = answer | {"predictions": 1 - answer["predictions"]}
    assert certify(name, given, y, 0.3 * top, wrong, standardize=standardize).verdict == "wrong"


@pytest.mark.parametrize("counts", [(9, 31), (6, 25, 14, 9)])
def test_plda_is_held_to_its_own_rule(counts):
    data, codes = sample(counts, p=12)
    lam = 0.3 * fast.plda.lambda_max(data, codes)
    model = sparseda.PLDA(lam=lam).fit(data, codes)
    rows = NEW / 2 - 1.5
    answer = {"predictions": model.predict(rows), "probabilities": model.predict_proba(rows)}
    answer["coef"] = fast.plda.solve(data, codes, lam).coef
    assert certify("plda", data, codes, lam, answer, X_new=rows).ok


@pytest.mark.parametrize("seed", range(20))
def test_plda_is_not_blamed_for_a_direction_that_is_only_round_off(seed):
    data, codes = sample((6, 7, 8, 9), p=3, seed=seed)
    data[:, 2] = data[:, 1] + 1e-9 * np.random.default_rng(seed).standard_normal(30)
    lam = 0.1 * fast.plda.lambda_max(data, codes)
    assert certify("plda", data, codes, lam, fast.plda.solve(data, codes, lam)).verdict in (
        "stationary",
        "inconclusive",
    )
