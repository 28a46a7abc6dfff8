"""Conventions, and what the oracle finds in the stored outputs of real packages."""

import numpy as np
import pytest
from samples import standardized

from sparseda import InputError, fast
from sparseda.validation import certify
from sparseda.validation.conventions import CONVENTIONS, convention


@pytest.fixture(scope="module")
def prostate(real):
    return standardized(real("prostate")["X"]), real("prostate")["y"]


def judged(name, data, lams, coefs, **settings):
    return [certify(name, *data, lam, coef, **settings) for lam, coef in zip(lams, coefs.T, strict=True)]


@pytest.mark.parametrize(
    ("peer", "name"), [(peer, name) for peer in CONVENTIONS for name in CONVENTIONS[peer]]
)
def test_conversions_go_both_ways(peer, name):
    rule, values = convention(peer.upper(), name), np.array([0.5, 3.0])
    y = list("abbab" if rule.fewest_classes == 2 else "abbcb")
    assert rule.from_paper_lam(rule.to_paper_lam(values, y), y) == pytest.approx(values)
    assert rule.from_paper_coef(rule.to_paper_coef(values, y), y) == pytest.approx(values)


def test_a_convention_for_two_classes_refuses_three():
    assert convention("glmnet", "sos").to_paper_lam(1.0, [0, 1, 2, 2]) == 8
    with pytest.raises(InputError, match="two classes"):
        convention("tulip", "sos").to_paper_lam(1.0, [0, 1, 2, 2])


@pytest.mark.parametrize(
    ("name", "peer", "file", "lams", "coefs", "words"),
    [
        ("dsda", "glmnet", "glmnet_dsda_prostate", "lambda_peer", "beta_tight", "2n times"),
        ("dsda", "glmnet", "glmnet_dsda_prostate", "lambda_peer", "beta_default", "2n times"),
        ("dsda", "TULIP", "tulip_ongrid_prostate", "dsda_lambda_peer", "dsda_beta", "2n/(π₁π₂) times"),
        ("sos", "TULIP", "tulip_ongrid_prostate", "sos_lambda_peer", "sos_beta", "2n/(π₁π₂) times"),
        ("fsda", "TULIP", "tulip_ongrid_prostate", "road_lambda_peer", "road_beta", " n times"),
    ],
)
def test_a_peer_passes_under_its_convention_and_is_told_of_it_without(
    prostate, golden, name, peer, file, lams, coefs, words
):
    outputs = name, prostate, golden(file)[lams], golden(file)[coefs]
    assert all(judged(*outputs, convention=peer, tol=1e-2 if "default" in coefs else 1e-5))
    for certificate in judged(*outputs):
        assert certificate.verdict == "wrong"
        assert f"{words} the λ given: the {peer} convention" in certificate.diagnosis


@pytest.mark.slow
def test_glmnet_at_its_default_tolerance_selects_wrong_genes(prostate, golden):
    stored = golden("glmnet_dsda_prostate_defaultpath")
    certificates = judged("dsda", prostate, stored["lambda_seed"], stored["beta_default"])
    # The first λ is λ_max rounded down, where the exact minimiser has a coefficient of the size of rounding.
    assert (certificates[0].verdict, certificates[0].wrongly_out) == ("optimal", (2618,))
    wrong = [len(c.wrongly_in) + len(c.wrongly_out) for c in certificates[1:]]
    assert (np.count_nonzero(wrong), max(wrong)) == (35, 15)
    assert all(c.verdict == "inexact" and "stopped early" in c.diagnosis for c in certificates if not c.ok)
    least = [solution.objective for solution in fast.dsda.path(*prostate, stored["lambda_seed"])]
    assert max(c.objective / value for c, value in zip(certificates, least, strict=True)) < 1.0006


def test_tulip_is_inexact_between_the_points_of_its_grid(prostate, golden):
    stored = golden("tulip_dsda_prostate")
    certificates = judged("dsda", prostate, stored["lambda_peer"], stored["beta_tight"], convention="tulip")
    assert {c.verdict for c in certificates} == {"optimal", "inexact"}
    assert max(c.violations.get("stationarity", 0) for c in certificates) == pytest.approx(6e-3, rel=0.05)


def test_tulips_sos_coefficients_are_the_papers_times_the_product_of_the_priors(prostate, golden):
    stored = golden("tulip_ongrid_prostate")
    for certificate in judged("sos", prostate, stored["sos_lambda_seed"], stored["sos_beta"]):
        assert "rescaled: π₁π₂ times those" in certificate.diagnosis


def test_sparselda_ends_at_different_stationary_points_from_seed_to_seed(real, golden):
    Z, y, stored = standardized(real("srbct")["X"]), real("srbct")["y"], golden("sparselda_srbct")
    coefs, scores = stored["beta_default"][:, :, 0].T, stored["theta_default"][:, :, 0].T
    answers = [{"coef": coef, "theta": theta} for coef, theta in zip(coefs, scores, strict=True)]
    certificates = [certify("sos", Z, y, 80, answer, ridge=1e-6, tol=1e-5) for answer in answers]
    assert {c.verdict for c in certificates} == {"stationary"}
    assert max(c.objective for c in certificates) > 1.04 * min(c.objective for c in certificates)
