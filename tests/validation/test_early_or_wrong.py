"""A right solver that stopped early is inexact, and a wrong one is told why, at any accuracy."""

import re
from functools import partial

import cvxpy as cp
import numpy as np
import pytest
from samples import sample, standardized
from sklearn.datasets import load_breast_cancer
from support.iterative_solvers import (
    HONEST,
    PLANTED,
    dsda_cyclic,
    dsda_fista,
    fsda_admm,
    problems,
    regression,
    sweep,
    verdicts,
)
from support.unseen_mistakes import UNSEEN

from sparseda import InputError, fast
from sparseda.validation import Command, audit, audit_path, certify
from sparseda.validation.auditing.judge import Judge
from sparseda.validation.auditing.tightening import tighter_settings
from sparseda.validation.strategies import Case

X, y = load_breast_cancer(return_X_y=True)
X = standardized(X)
LAM = 0.05 * 2 * len(y) * np.abs(X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)).max()
FEW = {"families": ["balanced", "unequal", "tall"], "cases": 4, "patience": 0}


def quick(keys, *chosen):
    return [key if key in chosen else pytest.param(key, marks=pytest.mark.slow) for key in keys]


@pytest.mark.parametrize("key", quick(HONEST, "dsda_admm", "fsda_admm"))
def test_no_honest_solver_is_called_wrong(key):
    found = [each for tol in (1e-4, 1e-6, 1e-8) for each in verdicts(key.split("_")[0], HONEST[key], tol)]
    assert {each.verdict for each in found} - {"optimal"} == {"inexact"}


@pytest.mark.slow
def test_nine_in_ten_planted_mistakes_are_named_and_none_is_told_to_loosen_the_tolerance():
    found = [(key, it, each) for key, it in PLANTED.items() for each in verdicts(it.name, it.solve)]
    missed = [
        (key, each.diagnosis)
        for key, it, each in found
        if not (each.verdict == "wrong" and re.search(it.diagnosis, each.diagnosis or ""))
    ]
    assert len(missed) <= len(found) / 10, missed
    assert not [key for key, _, each in found if each.ok or "passes at" in str(each)]


@pytest.mark.slow
def test_so_are_those_planted_without_sight_of_the_diagnosis():
    found = [(key, it, each) for key, it in UNSEEN.items() for each in it.verdicts()]
    missed = [
        (key, each.diagnosis)
        for key, it, each in found
        if each.verdict == "inexact" or not re.search(it.diagnosis, each.diagnosis or "")
    ]
    assert len(missed) <= len(found) / 10, missed
    assert not [key for key, _, each in found if each.ok or "passes at" in str(each)]


@pytest.mark.parametrize("key", ["halves_the_direction", "forgets_to_centre", "starts_from_constant_scores"])
def test_a_plain_rescaling_an_uncentred_x_and_a_stall_are_named_on_every_problem(key):
    assert all(re.search(UNSEEN[key].diagnosis, each.diagnosis or "") for each in UNSEEN[key].verdicts())


@pytest.mark.slow
@pytest.mark.parametrize("key", [key for key in HONEST if key not in ("lpd_admm", "fsda_multipliers")])
def test_no_audit_calls_an_honest_solver_wrong(key):
    """The two slowest are judged above, by single answers."""
    families = ["unequal", "wide", "one_feature", "duplicates", "ties", "large_lam"]
    report = audit(key.split("_")[0], partial(HONEST[key], tol=1e-4), families=families, cases=3, patience=0)
    assert report.finding == "inexact", str(report)


@pytest.mark.parametrize("tol", [1e-4, 1e-6, 1e-10])
@pytest.mark.parametrize(
    ("factor", "options", "words"),
    [
        (2, {}, "2 times the λ given"),
        (1, {"codes": (-1, 1)}, "coding of y, with −1 and 1"),
        (1, {"ridge": 10}, r"ridge = (10|9\.9\d|10\.\d), not 0"),
    ],
)
def test_a_mistake_is_named_at_any_accuracy(factor, options, words, tol):
    certificate = certify("dsda", X, y, LAM, dsda_cyclic(X, y, factor * LAM, tol, **options))
    assert certificate.verdict == "wrong"
    assert re.search(words, certificate.diagnosis)


def lasso(X, y, lam):
    beta, codes = cp.Variable(X.shape[1]), (len(y) / np.bincount(y) * [-1, 1])[y]
    return cp.Problem(cp.Minimize(cp.sum_squares(codes - (X - X.mean(axis=0)) @ beta) + lam * cp.norm1(beta)))


@pytest.mark.parametrize(
    ("factor", "options", "words"),
    [
        (1, {}, "stopped early: no neighbouring problem fits"),
        (1.37, {}, "1.37 times the λ given"),
        (1, {"codes": (-1, 1)}, "another coding of y"),
        (1, {"ridge": 10}, "a ridge of 10 added"),
    ],
)
def test_a_statement_is_diagnosed_from_its_gap_alone(factor, options, words):
    X, y, lam = problems("dsda")[1]
    answer = dsda_fista(X, y, factor * lam, 1e-3 if "early" in words else 1e-6, **options)
    assert words in certify(lasso, X, y, lam, answer).diagnosis


def test_a_nearly_feasible_answer_is_inexact():
    coef = fast.fsda.solve(X, y, 0.05).coef
    for answer in (fsda_admm(X, y, 0.05), coef * (1 + 7e-7), coef * (1 + 1e-7)):
        certificate = certify("fsda", X, y, 0.05, answer)
        assert (certificate.verdict, "constraint" in certificate.violations) == ("inexact", True)
        assert certify("fsda", X, y, 0.05, answer, tol=float(certificate.diagnosis.split("tol=")[1])).ok
    assert "constraint: not met, by 1e-07" in str(certificate)
    assert "δᵀβ is 1, not 1.001" in certify("fsda", X, y, 0.05, 1.001 * coef).diagnosis


def test_one_feature_cannot_tell_an_early_stop_from_another_lambda():
    coef = fast.dsda.solve(X, y, 19.9 * LAM).coef
    assert np.count_nonzero(coef) == 1
    certificate = certify("dsda", X, y, 19.9 * LAM, 0.8 * coef)
    assert (certificate.verdict, "cannot tell" in certificate.diagnosis) == ("inexact", True)


@pytest.mark.parametrize("solve", [dsda_fista, lambda X, y, lam: dsda_fista(X, y, lam)])
def test_an_inexact_solver_is_told_the_tolerance_that_it_passes(solve):
    report = audit("dsda", solve, **FEW)
    assert (report.ok, report.finding, report.complete) == (False, "inexact", True)
    assert str(report).startswith(
        f"DSDA audit INEXACT: right but inexact, and passes at tol={report.passes_at:g}"
    )
    assert "FAILED" not in str(report)
    assert ("the gap falls" in str(report)) == (solve is dsda_fista)
    assert audit("dsda", solve, tol=report.passes_at, **FEW).summary.startswith("passes at")
    assert not audit("dsda", solve, tol=report.passes_at / 10, **FEW).ok


def test_an_answer_near_the_minimum_with_an_infinite_gap_is_told_no_tolerance():
    X, y = sample((10, 10), p=30)
    lam = 1.001 * fast.msda.threshold(X, y)  # The dual problem is barely feasible.
    coef = fast.msda.solve(X, y, lam).coef * (1 + 1e-2 * np.cos(np.arange(30)))
    certificate = certify("msda", X, y, lam, coef)
    assert (certificate.verdict, certificate.gap) == ("inexact", np.inf)
    assert certificate.diagnosis == "it may have stopped early: no neighbouring problem fits"


def test_a_solver_with_an_infinite_gap_is_inexact_and_is_told_no_tolerance():
    solve = partial(HONEST["msda_fista"], tol=1e-4)
    report = audit("msda", solve, families=["collinear"], cases=5, patience=0, seed=9)
    assert (report.finding, report.passes_at) == ("inexact", None)
    assert repr(report) == "MSDA audit INEXACT: right but inexact, though no tol up to 1 covers its worst gap"


def test_the_tolerance_that_passes_covers_a_whole_path():
    def path(X, y, lams):
        noise = np.geomspace(1e-7, 1e-4, len(lams))[:, None] * np.cos(np.arange(X.shape[1]))
        return [solution.coef for solution in fast.dsda.path(X, y, lams)] * (1 + noise)

    assert audit_path("dsda", path, tol=audit_path("dsda", path, **FEW).passes_at, **FEW).ok


def test_inexact_cases_do_not_hide_a_cap_on_the_columns():
    def solve(X, y, lam):
        return np.r_[dsda_fista(X[:, :100], y, lam), np.zeros(X[:, 100:].shape[1])]

    report = audit("dsda", solve, families=["unequal", "large_p"], cases=4, patience=0)
    assert set(report.families["unequal"].failures) == {"inexact"}
    assert report.finding == "wrong"
    assert re.search(r"in large_p: it solves the problem with only the first (\d\d|100) of", report.summary)


def test_a_slight_mistake_is_wrong_although_every_gap_is_small():
    report = audit("dsda", lambda X, y, lam, tol=1e-4: dsda_cyclic(X, y, 1.002 * lam, tol), **FEW)
    assert all(set(tally.failures) <= {"inexact"} for tally in report.families.values())
    assert re.match("wrong: optimal at .* 1.002 times the λ given", report.summary)


def test_a_gap_that_stays_is_wrong_even_with_no_known_cause():
    def solve(X, y, lam, eps=1e-6):
        return dsda_cyclic(X, y, lam, eps) * (1 + 1e-4 * np.cos(np.arange(X.shape[1])))

    report = audit("dsda", solve, tolerance="eps", **FEW)
    assert report.summary.startswith("wrong: it has converged to something else: with the solver's eps=1e-12")
    assert "passes at" not in str(report)
    with pytest.raises(InputError, match="no parameter 'epsilon'"):
        audit("dsda", solve, tolerance="epsilon")


def test_a_large_gap_that_falls_is_inexact():
    report = audit("dsda", partial(dsda_fista, tol=0.3), **FEW)
    assert (report.finding, report.passes_at > 1e-2) == ("inexact", True)


def test_an_iteration_limit_is_raised_before_a_gap_is_said_to_stay():
    def solve(X, y, lam, tol=1e-9, max_iter=8):
        H, b = regression(X, y)
        beta = np.zeros(len(b))
        for _ in range(max_iter):
            sweep(H, b, lam, beta)
        return beta

    settings = FEW | {"families": ["unequal", "correlated"], "cases": 8}
    report = audit("dsda", solve, **settings)
    assert report.finding == "inexact"
    assert "with the solver's tol=1e-12, max_iter=80, the gap falls" in str(report)
    assert "max_iter=60, the gap falls" in str(audit("dsda", solve, settings={"max_iter": 6}, **settings))

    def hides_its_limit(X, y, lam, tol=1e-9):
        return solve(X, y, lam, max_iter=2)

    assert audit("dsda", hides_its_limit, **settings).finding == "wrong"


def test_an_answer_that_stays_far_off_is_wrong_unless_an_iteration_limit_fits_it():
    """No tolerance mends either answer. Only the first is off where the loss is flat."""
    X, y = sample(p=4, seed=3)
    near_copies = np.column_stack([X[:, 0], X[:, 0] + 1e-4 * y, X[:, 2:]])

    def judged(solve, X):
        case = Case(X, y, 1e-6 * fast.dsda.lambda_max(X, y), "own_data")
        return Judge("dsda", 1e-8, None, {}).run(solve, case)

    stalled = judged(dsda_cyclic, near_copies)
    assert (stalled.kind, stalled.has_stalled, stalled.gap > 0.1) == ("inexact", True, True)
    halved = judged(lambda X, y, lam, tol=1e-6: dsda_cyclic(X, y, lam, tol) / 2, X)
    assert (halved.kind, halved.has_stalled) == ("wrong", False)


@pytest.mark.parametrize(
    ("shares", "kind"),
    [
        pytest.param((2.0, 0.2), "inexact", id="it overshoots, and is nearer"),
        pytest.param((0.2, 0.21), "inexact", id="it creeps nearer"),
        pytest.param((0.2, 0.20001), "wrong", id="it has settled"),
        pytest.param((0.2, 2.0), "wrong", id="it moves away"),
    ],
)
def test_an_answer_that_stays_far_off_is_not_wrong_while_it_is_still_approaching(shares, kind):
    """As in ADMM, whose answers spiral in on the solution while their gap says little."""
    X, y = sample(p=4, seed=3)
    lam = 0.1 * fast.dsda.lambda_max(X, y)

    def solve(X, y, lam, tol=1e-9, max_iter=10):
        share = shares[max_iter > 10]
        return share * fast.dsda.solve(X, y, lam).coef

    outcome = Judge("dsda", 1e-8, None, {}).run(solve, Case(X, y, lam, "own_data"))
    assert (outcome.gap_stays, outcome.kind) == (True, kind)


@pytest.mark.slow
def test_a_right_solver_that_needs_millions_of_iterations_on_one_case_is_not_wrong():
    solve = partial(HONEST["lpd_admm"], tol=1e-4)
    report = audit("lpd", solve, families=["duplicates"], cases=5, patience=0, seed=19)
    assert report.finding == "inexact"
    assert report.summary.endswith("it stays far from the minimum on hard input, in duplicates")


@pytest.mark.slow
def test_a_solver_that_stalls_on_ill_conditioned_input_is_told_where():
    report = audit("fsda", fsda_admm, families=["unequal", "mixed_scales"], cases=5, seed=2, patience=0)
    assert report.finding == "inexact"
    assert report.summary.endswith("it stays far from the minimum on hard input, in mixed_scales")
    assert "as at an iteration limit" in report.causes[-1].summary


@pytest.mark.parametrize(("n_faulty", "finding"), [(1, "inexact"), (100, "wrong")])
def test_an_intercept_that_is_slightly_off_is_wrong_only_if_that_recurs(n_faulty, finding):
    """As in skglm, whose intercept now and then drifts on columns with large means."""
    inputs = []

    def solve(X, y, lam):
        if X.tobytes() not in inputs:
            inputs.append(X.tobytes())
        solution = fast.dsda.solve(X, y, lam)
        error = 0.01 if X.tobytes() in inputs[:n_faulty] else 0
        return {"coef": solution.coef, "intercept": solution.intercept + error}

    report = audit("dsda", solve, **FEW)
    assert report.finding == finding
    assert "the fault is in what came with them" in report.causes[0].summary


def test_a_command_is_tightened_too(tmp_path):
    (tmp_path / "solver.py").write_text(
        "import numpy as np\n"
        "def solve(X, y, lam, eps=1e-3, maxit=100):\n"
        "    x, n = X[:, 0] - X[:, 0].mean(), len(y)\n"
        "    pull = x @ (n / np.bincount(y) * [-1, 1])[y]\n"
        "    return [(1 - eps) * np.sign(pull) * max(abs(pull) - lam / 2, 0) / (x @ x)]\n"
    )
    with Command(f"{tmp_path / 'solver.py'}:solve") as command:
        report = audit("dsda", command, families=["one_feature"], cases=2, tolerance="eps", patience=0)
        last_try = tighter_settings(command, "eps", {})[-1]
    assert report.finding == "inexact"
    assert "with the solver's eps=1e-06, the gap falls" in str(report)
    assert last_try == {"eps": 1e-12, "maxit": 1000}
