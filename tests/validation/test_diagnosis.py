"""Each mistake is made for real, with changed data or another solver, and must be named."""

import re

import numpy as np
import pytest
from samples import sample, standardized
from sklearn.linear_model import Lasso

from sparseda import fast
from sparseda.core.formulations import FORMULATIONS
from sparseda.validation import certificates, certify

X, y = sample(p=30)
X = X * np.random.default_rng(1).uniform(0.5, 2, 30) + 0.7
N, PP = 40, 14 * 26 / 40**2
CODES = np.where(y == 0, -N / 14, N / 26)
MEANS = np.array([X[y == k].mean(axis=0) for k in (0, 1)])
WITHIN = X - MEANS[y]
each = pytest.mark.parametrize("name", FORMULATIONS)


def mid(name):
    return (0.02 if name in ("ahp", "fsda", "road") else 0.2) * certificates.lambda_max(name, X, y)


def solve(name, lam=None, data=X, **options):
    return getattr(fast, name).solve(data, y, mid(name) if lam is None else lam, **options).coef


def lasso(data, response, lam, **settings):
    return Lasso(lam / (2 * N), tol=1e-14, max_iter=100_000, **settings).fit(data, response).coef_


def diagnosis(name, answer, lam=None, **options):
    certificate = certify(name, X, y, mid(name) if lam is None else lam, answer, **options)
    assert certificate.verdict == "wrong"
    return certificate.diagnosis


def test_the_glmnet_convention():
    expected = "optimal at λ = 33.1, which is 2n times the λ given: the glmnet convention"
    assert diagnosis("dsda", lasso(X, CODES, 33.1), lam=33.1 / 80) == expected


@each
@pytest.mark.parametrize(("factor", "words"), [(2, "2 times"), (0.5, "1/2 times"), (1.37, "1.37 times")])
def test_a_rescaled_lambda(name, factor, words):
    lam = factor * mid(name)
    if name in ("fair", "tlda") and factor == 1.37:  # a hard threshold gives one answer over a range of λ
        found = float(re.search(r"optimal at λ = ([\d.]+)", diagnosis(name, solve(name, lam)))[1])
        assert np.array_equal(solve(name, found), solve(name, lam))
        return
    assert f"optimal at λ = {lam:.6g}, which is {words} the λ given" in diagnosis(name, solve(name, lam))


@each
@pytest.mark.parametrize(("factor", "words"), [(-1, "negated"), (3.3, " 3.3"), (-0.4, "0.4")])
def test_rescaled_coefficients(name, factor, words):
    if name in ("sos", "mgsda", "plda") and factor == -1:
        assert certify(name, X, y, mid(name), -solve(name)).ok
    else:
        assert words in diagnosis(name, factor * solve(name))


@pytest.mark.parametrize("name", ["dsda", "sos", "pam", "alp", "msda", "road"])
def test_lambda_and_coefficients_both_rescaled(name):
    text = diagnosis(name, 2.6 * solve(name, 0.7 * mid(name)))
    assert "2.6 times those" in text
    assert "0.7 times the λ given" in text


@each
@pytest.mark.parametrize("ddof", [0, 1])
def test_standardised_columns(name, ddof):
    if ddof == 0 and FORMULATIONS[name].family == "centroid":  # their answers ignore a common factor
        ddof = 1
    sd = X.std(axis=0, ddof=ddof)
    coef = solve(name, data=X / sd)
    assert diagnosis(name, coef) == f"optimal for standardised columns (ddof {ddof})"
    if FORMULATIONS[name].units == 0:  # it scales the columns itself
        assert certify(name, X, y, mid(name), coef / sd).ok
    elif FORMULATIONS[name].family == "direction":
        assert "put back in X's units" in diagnosis(name, coef / sd)


def test_glmnet_with_all_its_defaults():
    sd = X.std(axis=0)
    text = diagnosis("dsda", lasso(X / sd, CODES, 20) / sd, lam=20 / 80)
    assert "standardised columns (ddof 0)" in text
    assert "glmnet" in text


@pytest.mark.parametrize(("name", "response"), [("dsda", CODES), ("sos", CODES * PP**0.5)])
def test_a_missing_intercept(name, response):
    assert "no intercept" in diagnosis(name, lasso(X, response, mid(name), fit_intercept=False))


@pytest.mark.parametrize(
    ("codes", "words"),
    [((0, 1), "0 and 1"), ((-1, 1), "−1 and 1"), ((1, 0), "other way round"), ((0, 7), "as far apart")],
)
def test_another_coding_of_y(codes, words):
    text = diagnosis("dsda", lasso(X, np.array(codes)[y], 8.0), lam=8.0)
    assert "coding of y" in text
    assert words in text


@pytest.mark.parametrize("name", [name for name in FORMULATIONS if name not in ("dsda", "sos", "mgsda")])
def test_the_covariance_divisor(name):
    ours, theirs = (N, N - 2) if name in ("fsda", "plda") else (N - 2, N)
    if name == "fair":  # each class has its own
        ours, theirs = np.bincount(y)[y, None] - 1, np.bincount(y)[y, None]
    data = MEANS[y] + WITHIN * (ours / theirs) ** 0.5
    assert "covariance divisor n" in diagnosis(name, solve(name, data=data))


@pytest.mark.parametrize("name", ["msda", "road", "lpd"])
def test_the_total_covariance(name):
    # Rows in equal and opposite pairs make a within-class covariance that is the total one.
    centred = X - X.mean(axis=0)
    data, labels = np.vstack([MEANS[y] + centred, MEANS[y] - centred]), np.tile(y, 2)
    coef = getattr(fast, name).solve(data, labels, mid(name)).coef
    assert "total covariance (divisor n − 1)" in diagnosis(name, coef)


@pytest.mark.parametrize(
    ("sign", "s0", "words"),
    [(1, np.median, "plus sign in m_k"), (-1, lambda s: 0, "no s₀"), (-1, np.mean, "mean")],
)
def test_slips_in_the_centroid_scores(sign, s0, words):
    s = np.sqrt((WITHIN**2).sum(axis=0) / (N - 2))
    d = (MEANS - X.mean(axis=0)) / np.outer(np.sqrt(1 / np.array([14, 26]) + sign / N), s + s0(s))
    assert words in diagnosis("pam", np.sign(d) * np.maximum(np.abs(d) - mid("pam"), 0))


@pytest.mark.parametrize(
    ("name", "used", "asked", "words"),
    [
        ("alp", {"weights": "unit"}, {}, "unit weights"),
        ("ahp", {"lam_gamma": 0}, {}, "λ_γ = 0"),
        ("ahp", {"rounds": 2}, {}, "after round 2"),
        ("sos", {}, {"ridge": 5.0}, "no ridge"),
        ("road", {"gamma": 20}, {}, "γ = 20"),
    ],
)
def test_other_options(name, used, asked, words):
    assert words in diagnosis(name, solve(name, **used), **asked)


def test_another_formulation():
    assert diagnosis("alp", solve("pam", mid("alp") / 9), mid("alp") / 9) == "optimal for PAM rather than ALP"
    assert "δᵀβ is 1" in diagnosis("fsda", solve("dsda"))


def test_a_square_answer_transposed():
    data, labels = sample((5, 7, 6), p=3)
    coef = fast.pam.solve(data, labels, 0.1).coef
    assert "transposed" in certify("pam", data, labels, 0.1, coef.T).diagnosis


def test_all_zeros_single_out_no_convention():
    assert "optimal only from λ" in diagnosis("dsda", np.zeros(30))


def test_stopping_early():
    with pytest.warns(Warning, match="did not converge"):
        coef = Lasso(mid("dsda") / 400, max_iter=12, tol=0).fit(X, CODES).coef_
    certificate = certify("dsda", X, y, mid("dsda") / 5, coef)
    assert certificate.verdict == "inexact"
    assert "stopped early" in certificate.diagnosis
    assert certify("dsda", X, y, mid("dsda") / 5, coef, tol=float(certificate.diagnosis.split("tol=")[1])).ok


@each
@pytest.mark.parametrize("size", [1e-3, 0.5])
def test_noise_is_given_no_neighbour(name, size):
    for seed in range(3):
        coef = solve(name)
        coef *= 1 + size * np.random.default_rng(seed).standard_normal(coef.shape)
        certificate = certify(name, X, y, mid(name), coef)
        assert not certificate.ok
        assert certificate.diagnosis is None or "stopped early" in certificate.diagnosis


def test_features_are_compared_with_a_true_minimiser():
    Z = standardized(X)
    right, other = (fast.dsda.solve(Z, y, lam).support for lam in (4.0, 25.0))
    certificate = certify("dsda", Z, y, 4.0, fast.dsda.solve(Z, y, 25.0))
    assert set(certificate.wrongly_out) == set(right) - set(other) != set()
    assert set(certificate.wrongly_in) == set(other) - set(right)
