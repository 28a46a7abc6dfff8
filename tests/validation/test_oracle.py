"""`certify` on right answers, harmless variations, near misses and junk."""

import json
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from samples import sample
from witness import FISHERS

from sparseda import InputError, fast
from sparseda.core.formulations import FORMULATIONS
from sparseda.validation import assert_optimal, certificates, certify, strategies

DIRECTIONS = [name for name, row in FORMULATIONS.items() if row.family == "direction"]
each = pytest.mark.parametrize("name", FORMULATIONS)


def solved(name, X, y, share=0.4):
    lam = share * certificates.lambda_max(name, X, y)
    return lam, getattr(fast, name).solve(X, y, lam).coef


@each
@given(data=st.data())
def test_harmless_variations_pass(name, data):
    case = data.draw(strategies.problems(name))
    coef, rng = getattr(fast, name).solve(case.X, case.y, case.lam).coef, np.random.default_rng(0)
    signs = rng.choice([-1, 1], coef.shape)
    for answer in (coef, coef.tolist(), np.where(coef == 0, 1e-13 * signs, coef), coef * (1 + 1e-14 * signs)):
        assert_optimal(name, case.X, case.y, case.lam, answer, diagnose=False)


@each
@given(data=st.data())
def test_lambda_max_is_that_of_the_solver(name, data):
    case = data.draw(strategies.problems(name, ["unequal", "wide", "ties", "duplicates", "constant"]))
    top = getattr(fast, name).lambda_max(case.X, case.y)
    assert certificates.lambda_max(name, case.X, case.y) == pytest.approx(top, rel=1e-8, abs=1e-12)


@each
@pytest.mark.parametrize("factor", [0.999, 1.001])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-8, 0), (1e8, 0), (1e90, 0), (1e-90, 0), (1, 1e6)])
def test_an_error_of_a_thousandth_fails_in_any_units(name, factor, scale, offset):
    X, y = sample(p=30)
    lam, coef = solved(name, X, y)
    unit = scale if name in DIRECTIONS else 1
    problem = name, X * scale + offset, y, lam * FORMULATIONS[name].in_units({}, scale)[0]
    assert certify(*problem, coef / unit).verdict == "optimal"
    certificate = certify(*problem, factor * coef / unit)
    if np.atleast_2d(coef).any(axis=0).sum() > 1:
        assert certificate.verdict == "wrong"
    else:  # any error in one feature is a factor, so it may be a right solver's
        assert (certificate.ok, "passes at" in certificate.diagnosis) == (False, False)


@each
def test_lambda_zero(name):
    X, y = sample(p=6)
    lam, coef = solved(name, X, y, 0)
    assert certify(name, X, y, lam, coef, tol=1e-12).verdict == "optimal"
    coef[..., 3] *= 1.001
    assert not certify(name, X, y, lam, coef).ok


@pytest.mark.parametrize("name", DIRECTIONS)
def test_a_column_far_larger_than_lambda_does_not_fail_a_right_answer(name):
    X, y = sample(p=6)
    X[:, 0] *= 1e6
    lam = 0.1 * certificates.lambda_max(name, X[:, 1:], y)
    coef = getattr(fast, name).solve(X, y, lam).coef
    assert certify(name, X, y, lam, coef * (1 + 1e-11)).verdict == "optimal"
    assert not certify(name, X, y, lam, coef * (1 + 1e-3)).ok


@pytest.mark.parametrize("name", FISHERS)
@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_any_split_between_duplicates_passes_unless_its_signs_differ(name, share):
    X, y = sample(p=12)
    lam, coef = solved(name, X, y)
    X = np.column_stack([X, -X])
    assert certify(name, X, y, lam, np.hstack([share * coef, (share - 1) * coef])).ok
    certificate = certify(name, X, y, lam, np.hstack([2 * coef, coef]))
    assert (certificate.ok, certificate.wrongly_in, certificate.wrongly_out) == (False, (), ())


@each
def test_a_coefficient_on_a_constant_column_is_wrongly_in(name):
    X, y = sample(p=12)
    X[:, 7] = 0.1
    lam, coef = solved(name, X, y)
    coef[..., 7] = 1e-4
    assert certify(name, X, y, lam, coef).wrongly_in == (7,)


@each
@pytest.mark.slow
def test_junk_is_a_verdict(name):
    X, y = sample(p=12)
    lam, coef = solved(name, X, y)
    junk = {
        "numbers": [
            None,
            "0.5",
            {},
            {"beta": coef},
            object(),
            [[1], [1, 2]],
            coef + 0j,
            ValueError(),
            [10**400],
        ],
        "shape": [1.0, [], coef[..., 1:], coef[..., None, None], np.zeros((3, 3))],
        "finite": [coef * np.nan, np.where(coef == 0, np.inf, coef), np.full(coef.shape, None)],
    }
    for condition, answers in junk.items():
        for answer in answers:
            certificate = certify(name, X, y, lam, answer)
            assert (certificate.verdict, list(certificate.violations)) == ("wrong", [condition])
            assert certificate.diagnosis in str(certificate)
            assert json.loads(json.dumps(certificate.to_dict(), allow_nan=False))["gap"] is None
    noise = np.random.default_rng(0).standard_normal(coef.shape)
    for size in (0, 1e-300, 1, 1e12, 1e30, 1e100, 1e149, 1e160, 1e307):
        for answer in (size * noise, size * np.abs(noise), -size * np.sign(coef)):
            assert not certify(name, X, y, lam, answer).ok
            assert certify(name, X, y, 0, answer).verdict in ("wrong", "stationary")


@pytest.mark.parametrize("name", DIRECTIONS)
@pytest.mark.parametrize("size", [1e6, 1e12, 1e18])
def test_huge_coefficients_that_cancel_earn_no_allowance(name, size):
    X, y = sample(p=8)
    X[:, 7] = X[:, 6]
    lam, coef = solved(name, X, y)
    coef[..., 6:] += [size, -size]
    assert certify(name, X, y, lam, coef).verdict == "wrong"


@pytest.mark.parametrize("name", ["dsda", "fsda", "pam", "road"])
def test_an_error_that_the_data_cannot_resolve_is_inconclusive_unless_a_proof_settles_it(name):
    X, y = sample(p=12)
    lam, coef = solved(name, X, y, 0.1)
    far = X + 1e13  # which keeps three decimals
    certificate = certify(name, far, y, lam, coef)
    if name in ("dsda", "road"):
        assert "excess over the proved minimum" in certificate.notes[0]
        assert 0 < certificate.gap < 1e-8
    else:
        assert certificate.verdict == "inconclusive"
    assert certify(name, far, y, lam, getattr(fast, name).solve(far, y, lam).coef).verdict == "optimal"
    assert certify(name, far, y, lam, -3 * coef).verdict == "wrong"


def test_the_tolerance_is_the_callers():
    X, y = sample()
    lam, coef = solved("dsda", X, y)
    gap = certify("dsda", X, y, lam, 0.999 * coef).gap
    assert [bool(certify("dsda", X, y, lam, 0.999 * coef, tol=gap * f)) for f in (0.9, 1.1)] == [False, True]


def test_answers_of_other_types_pass_and_are_left_untouched():
    X, y = sample()
    lam, coef = solved("dsda", X, y)
    scaled = coef * (14 * 26 / 40**2)
    scaled.flags.writeable = False
    assert certify("DSDA", X, np.array(["a", "b"])[y], lam, scipy.sparse.csr_array(coef[None])).ok
    assert certify("dsda", X, y, lam * (14 * 26 / 40**2) / 80, scaled, convention="TULIP").ok


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"lam": -1}, "lam must be"),
        ({"tol": 0}, "tol must be"),
        ({"gamma": 1}, "no option 'gamma'"),
        ({"convention": "pamr"}, "no convention 'pamr'"),
        ({"y": np.arange(40) % 3}, "for two classes"),
    ],
)
def test_bad_input_is_an_error(settings, cause):
    X, y = sample()
    with pytest.raises(InputError, match=cause):
        certify(**{"name": "dsda", "X": X, "y": y, "lam": 1, "answer": np.zeros(80), **settings})


@pytest.mark.parametrize(("name", "key"), [("fsda", "intercept"), ("pam", 0)])
def test_a_key_that_is_not_checked_is_listed(name, key):
    X, y = sample()
    lam, coef = solved(name, X, y)
    assert f"coef (not {key!r})" in str(certify(name, X, y, lam, {"coef": coef, key: 999.0}))


def test_a_certificate_says_what_it_checked():
    X, y = sample()
    solution, pp = fast.dsda.solve(X, y, 20), 14 * 26 / 40**2
    assert certify("dsda", X, y, 20, solution.coef).checked == ("coef",)
    for answer in (solution, asdict(solution)):
        assert "checked:     coef, intercept" in str(assert_optimal("dsda", X, y, 20, answer))
    theirs = {"coef": solution.coef * pp, "intercept": 999.0}
    certificate = assert_optimal("dsda", X, y, 20 * pp / 80, theirs, convention="tulip")
    assert (certificate.checked, certificate.unchecked) == (("coef",), ("intercept",))
    assert "coef (not 'intercept')" in str(certificate)


@each
@pytest.mark.parametrize("size", [1e-13, 1e-10, 0.1])
def test_entries_that_should_be_zero_are_counted(name, size):
    X, y = sample(p=30)
    lam, coef = solved(name, X, y)
    assert certify(name, X, y, lam, coef).spurious == 0
    coef.flat[np.flatnonzero(coef == 0)[-3:]] = size
    certificate = certify(name, X, y, lam, coef)
    assert certificate.spurious == 3
    assert "3 entries are non-zero" in str(certificate)


@pytest.mark.parametrize(("name", "factor"), [("lpd", 0), ("lpd", 0.5), ("fsda", 2)])
def test_an_infeasible_answer_has_no_gap(name, factor):
    X, y = sample(p=12)
    lam, coef = solved(name, X, y)
    certificate = certify(name, X, y, lam, factor * coef)
    assert ("constraint" in certificate.violations, certificate.gap) == (True, np.inf)
    assert "gap:         no bound" in str(certificate)


@pytest.mark.parametrize("name", DIRECTIONS)
@pytest.mark.parametrize("factor", [1, 1.1])
def test_one_direction_may_be_a_row_or_a_column(name, factor):
    X, y = sample(p=12)
    lam, coef = solved(name, X, y)
    texts = {str(certify(name, X, y, lam, factor * coef.reshape(shape))) for shape in (12, (12, 1), (1, 12))}
    assert len(texts) == 1


def test_the_assertion_explains():
    X, y = sample()
    lam, coef = solved("dsda", X, y)
    assert assert_optimal("dsda", X, y, lam, coef).ok
    with pytest.raises(AssertionError, match=r"(?s)wrong.*glmnet.*gap.*dual feasibility"):
        assert_optimal("dsda", X, y, lam / 80, coef)


def test_right_answers_load_no_solver(tmp_path):
    X, y = sample()
    answers = {name: solved(name, X, y, 0.6) for name in FORMULATIONS}
    np.savez(tmp_path / "all.npz", X=X, y=y, **{name: coef for name, (_, coef) in answers.items()})
    script = f"""
import sys, numpy as np
from sparseda.validation import certify
saved = np.load(sys.argv[1])
for name, lam in { ({name: lam for name, (lam, _) in answers.items()}) }.items():
    assert certify(name, saved["X"], saved["y"], lam, saved[name]).ok
assert not {{"numba", "scipy", "cvxpy", "highspy", "sklearn"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "all.npz"], check=True)
