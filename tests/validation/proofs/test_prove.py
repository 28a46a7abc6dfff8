"""`prove` and `knots` as users call them, and what a proof adds to a certificate."""

import json
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from commands import run
from numpy.testing import assert_allclose, assert_array_equal
from samples import sample, standardized
from scipy import sparse
from witness import small

from sparseda import FORMULATIONS, InputError, fast, validation
from sparseda.validation.proofs.checking import data as exact_data
from sparseda.validation.strategies import FAMILIES, applicable, series
from sparseda.validation.theorems import dsda_to_fsda

COVERED = [name for name, row in FORMULATIONS.items() if row.has_proof]


@pytest.mark.parametrize("name", COVERED)
def test_the_proof_is_what_fast_approximates_on_dense_sparse_and_single_precision_data(name):
    X, y, lam = small(name)
    X = X.astype(np.float32)
    proof = validation.prove(name, X.astype(float), y, lam)
    solution = getattr(fast, name).solve(X.astype(float), y, lam)
    assert (proof.unique, proof.correctly_rounded, proof.reason) == (True, True, None)
    assert_array_equal(proof.support, solution.support)
    assert_allclose(proof.coef, solution.coef, rtol=1e-9)
    assert ((proof.lower <= proof.coef) & (proof.coef <= proof.upper)).all()
    for given in (X, sparse.csr_array(X), pd.DataFrame(X)):
        assert_array_equal(validation.prove(name, given, y, lam).coef, proof.coef)
    assert json.loads(json.dumps(proof.to_dict()))["coef"] == proof.coef.tolist()


@pytest.mark.parametrize("weights", [0.0, 2.0, np.inf])
def test_given_weights_of_the_centroid_methods(weights):
    X, y, _ = small("alp")
    by_feature = np.append(weights, np.ones(7))
    by_entry = np.ones((3, 8))
    by_entry[1, :2] = weights
    for name, given in [
        ("alp", by_feature),
        ("ahp", (by_feature, np.ones((3, 8)))),
        ("ahp", (1.0, by_entry)),
    ]:
        proof = validation.prove(name, X, y, 0.05, weights=given)
        assert_allclose(proof.coef, getattr(fast, name).solve(X, y, 0.05, weights=given).coef, rtol=1e-10)


@pytest.mark.slow
@pytest.mark.parametrize("name", COVERED)
def test_nearly_all_of_an_audits_cases_are_proved(name):
    families = [family for family in applicable(name) if FAMILIES[family].solvable]
    cases = [case for family in families for case in islice(series(name, family, 0), 5)]
    cases = [case for case in cases if name != "sos" or case.y.max() == 1]
    reasons = [validation.prove(name, case.X, case.y, case.lam).reason for case in cases]
    assert sum(map(bool, reasons)) <= np.ceil(len(cases) / 100), set(reasons)


@pytest.mark.parametrize(
    ("name", "counts", "share", "settings", "reason"),
    [
        ("fair", (9, 9), 0.5, {}, "cover only DSDA, FSDA"),
        ("sos", (6, 6, 6), 0.5, {}, "not convex"),
        ("ahp", (9, 9), 0.5, {"rounds": 3}, "no minimiser"),
        ("ahp", (9, 9), 0.5, {"lam_gamma": 0}, "no minimiser"),
        ("dsda", (9, 9), 0.01, {"max_features": 5}, "max_features is 5"),
        ("mgsda", (6, 6, 6), 0.01, {"max_features": 5}, "max_features is 5"),
        ("msda", (9, 9), 0.01, {}, "unbounded"),
        ("msda", (9, 9), 0.01, {"hint": np.zeros(80)}, "without bound"),
        ("lpd", (9, 9), 0.01, {}, "infeasible"),
    ],
)
def test_what_is_not_proved_says_why(name, counts, share, settings, reason):
    X, y = sample(counts)
    proof = validation.prove(name, X, y, share * getattr(fast, name).lambda_max(X, y), **settings)
    assert not proof
    assert reason in proof.reason
    assert reason in str(proof)
    assert (proof.unique, proof.coef, proof.support) == (None, None, None)


def test_too_many_cells_are_refused(monkeypatch):
    monkeypatch.setattr(exact_data, "MOST_CELLS", 1000)
    assert "3,200 cells" in validation.prove("pam", *sample(), 1.0).reason


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"lam": -1}, "lam"),
        ({"X": np.full((40, 80), np.nan)}, "NaN"),
        ({"X": np.ones((40, 80))}, "constant"),
        ({"y": np.arange(40) % 3}, "two classes"),
        ({"hint": np.zeros(3)}, "shape"),
        ({"hint": "text"}, "numbers"),
        ({"gamma": 1}, "no option"),
    ],
)
def test_bad_input_is_an_error(change, cause):
    X, y = sample()
    with pytest.raises(InputError, match=cause):
        validation.prove("dsda", **{"X": X, "y": y, "lam": 1.0, **change})


def test_a_coefficient_that_cannot_be_told_from_zero_is_not_said_to_be_rounded():
    """The first two classes have the same means, so the first direction is exactly 0."""
    X = np.array([[0.0, 1], [2, 4], [0, 3], [2, 2], [5, 9], [8, 5]])
    proof = validation.prove("mgsda", X, [0, 0, 1, 1, 2, 2], 1.0)
    assert_array_equal(proof.coef[0], [0, 0])
    assert (proof.lower[0] <= 0).all()
    assert (proof.upper[0] >= 0).all()
    assert proof.correctly_rounded == (proof.lower[0] == proof.upper[0]).all()


def near_copies():
    X, y = sample(p=5)
    lam = 0.9 * fast.dsda.lambda_max(X, y)
    X = X[:, np.repeat(fast.dsda.solve(X, y, lam).support[0], 2)] * [1 - 1e-10, 1]
    return X, y, lam


def test_a_passing_answer_has_its_true_error_and_its_wrong_gene():
    X, y, lam = near_copies()
    exact = validation.prove("dsda", X, y, lam).coef
    assert validation.certify("dsda", X, y, lam, exact).error == 0
    assert validation.certify("dsda", X, y, lam, exact * (1 + 1e-8)).error == pytest.approx(1e-8)
    swapped = validation.certify("dsda", X, y, lam, exact[::-1])
    assert (swapped.verdict, swapped.error) == ("optimal", 1)
    assert (swapped.wrongly_in, swapped.wrongly_out) == ((0,), (1,))
    assert "error:       1 of the largest" in str(swapped)
    for settings in ({"prove": False}, {"diagnose": False}):
        assert validation.certify("dsda", X, y, lam, exact, **settings).error is None
    assert validation.certify("dsda", X, y, [lam, lam], [exact, exact]).error == 0


def test_a_true_copy_is_no_wrong_gene():
    X, y, lam = near_copies()
    X = X[:, [1, 1]]
    exact = validation.prove("dsda", X, y, lam).coef
    for answer in (exact, exact[::-1], np.full(2, exact.sum() / 2)):
        certificate = validation.certify("dsda", X, y, lam, answer)
        assert (certificate.proved, certificate.error) == (True, None)
        assert certificate.wrongly_in == certificate.wrongly_out == ()
    assert len(validation.certify("dsda", X, y, lam, [0, 0]).wrongly_out) == 1


@pytest.mark.parametrize(("name", "counts"), [("sos", (9, 12)), ("mgsda", (7, 8, 9))])
def test_the_error_allows_for_another_basis_of_scores(name, counts):
    X, y = sample(counts, p=6)
    exact = validation.prove(name, X, y, 5.0).coef
    assert validation.certify(name, X, y, 5.0, -exact[::-1]).error < 1e-15


@pytest.mark.parametrize("name", ["dsda", "sos", "road", "mgsda", "msda"])
@pytest.mark.parametrize("diagnose", [False, True])
def test_a_verdict_that_rounding_hides_is_settled(name, diagnose):
    """With this offset, a solver that does not centre could be far off by rounding alone."""
    X, y, lam = small(name)
    X += 1e13
    exact = validation.prove(name, X, y, lam).coef
    certificate = validation.certify(name, X, y, lam, exact * 1.003, diagnose=diagnose)
    assert certificate.verdict in ("inexact", "wrong")
    assert "excess over the proved minimum" in certificate.notes[0]
    assert validation.certify(name, X, y, lam, exact * 1.003, tol=1.1 * certificate.gap).ok
    assert not validation.certify(name, X, y, lam, exact * 1.003, tol=0.9 * certificate.gap).ok


def test_the_knots_of_fsda_are_the_images_of_those_of_dsda():
    X, y = sample((8, 11), p=40)
    weights = np.random.default_rng(0).uniform(0.5, 2, 40)
    dsda = validation.knots("dsda", sparse.csr_array(X), y, weights=weights)
    fsda = validation.knots("fsda", X, y, weights=weights)
    assert dsda.lams[0] == pytest.approx(fast.dsda.lambda_max(X, y, weights=weights), rel=1e-14)
    assert any(dsda.leaving)
    assert (dsda.entering[1:], dsda.leaving[1:]) == (fsda.entering, fsda.leaving)
    path = fast.dsda.path(X, y, dsda.lams, weights=weights)
    assert_allclose(dsda.coefs, path.coefs(dsda.features), atol=1e-9)
    images = [dsda_to_fsda(X, y, solution.lam, solution).lam for solution in path[1:]]
    assert_allclose(fsda.lams, images, rtol=1e-9)


def test_knots_say_where_they_end():
    X, y = sample((8, 11), p=40)
    whole = validation.knots("dsda", X, y)
    for settings in ({"ratio": 0.3}, {"max_features": 5}):
        part = validation.knots("dsda", X, y, **settings)
        assert 0 < part.end < part.lams[-1]
        assert_array_equal(part.lams, whole.lams[whole.lams > part.end])
    assert validation.knots("dsda", X, y, ratio=0.3).end < 0.3 * whole.lams[0]
    with pytest.raises(InputError, match="DSDA and FSDA"):
        validation.knots("pam", X, y)


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y, lam = near_copies()
    pd.DataFrame(X[:, [1, 1]], columns=["TP53", "twin"]).assign(label=y).to_csv("data.csv", index=False)
    words = f"prove dsda data.csv --lam {lam}"
    assert "stand in for each other: TP53, twin" in run(words).stdout
    fields = json.loads(run(f"{words} --ridge 1 --json").stdout)
    assert fields["coef"] == validation.prove("dsda", X[:, [1, 1]], y, lam, ridge=1).coef.tolist()
    assert (fields["unique"], fields["feature_names"]) == (True, ["TP53", "twin"])
    assert "not proved" in run("prove fair data.csv --lam 1", code=3).stdout
    run("prove dsda data.csv --lam -1", code=2)


def test_a_proof_in_a_notebook_keeps_its_text():
    proof = replace(validation.prove("fair", *sample(), 1.0), reason="<b>")
    assert "&lt;b&gt;" in proof._repr_html_()


@pytest.mark.parametrize(("data", "share", "unique"), [("colon", 0.01, False), ("prostate", 1e-10, True)])
def test_real_sets_where_float64_shows_little(data, share, unique, real):
    X, y = standardized(real(data)["X"]), real(data)["y"]
    proof = validation.prove("dsda", X, y, share * fast.dsda.lambda_max(X, y))
    assert proof.unique is unique
    for group in proof.stand_ins:
        assert (X[:, group] == X[:, group[:1]]).all()
