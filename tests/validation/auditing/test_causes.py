"""A solver is called wrong only on evidence, and each distinct failure has its own place in the report."""

import json
import random
import subprocess
import warnings
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from commands import run
from hypothesis import find, settings
from samples import sample
from support.iterative_solvers import admm, regression
from support.wrong_solvers import right

from sparseda import InputError, fast
from sparseda.validation import Command, Counterexample, audit, audit_path, certify, strategies
from sparseda.validation.auditing.inquiry import Inquiry

FEW = {"families": ["balanced", "unequal", "wide"], "cases": 6}


def three_faults(X, y, lam):
    if X.shape[1] == 1:
        raise IndexError("too many indices")
    coef = right("dsda", X, y, lam * (2 if X.shape[1] > len(X) else 1))
    return np.where(np.ptp(X, axis=0) == 0, np.nan, coef)


def test_three_faults_are_three_causes_with_their_own_small_cases():
    report = audit("dsda", three_faults, patience=1e6)
    doubled, *edge_cases = report.causes
    assert (doubled.is_core, "2 times the λ given" in doubled.summary) == (True, True)
    assert sorted((cause.kind, cause.is_core) for cause in edge_cases) == [
        ("raised", False),
        ("wrong", False),
    ]
    assert {family for cause in edge_cases for family in cause.families} >= {"one_feature", "constant"}
    assert sum(cause.count for cause in report.causes) == report.counts["failed"]
    assert report.summary.startswith("wrong: optimal at λ")
    assert report.summary.endswith("2 more causes follow")
    for cause in report.causes:
        assert cause.counterexample.X.size <= 24
        assert cause.counterexample.replay(three_faults).kind == cause.kind
        assert cause.summary in str(report)
    assert 'in three_faults: raise IndexError("too many indices")' in str(report)
    assert len(json.loads(json.dumps(report.to_dict(), allow_nan=False))["causes"]) == 3


def test_the_first_line_is_about_the_core():
    def fails_on_one_column(X, y, lam):
        return right("mgsda", X, y, lam) @ np.diag(np.squeeze(np.ones((1, X.shape[1]))))

    report = audit("mgsda", fails_on_one_column, families=["unequal", "one_feature"], cases=4, patience=0)
    assert report.summary.startswith(
        "the core passes at tol=1e-08; it fails on an edge case, in one_feature: raised"
    )
    assert (report.ok, report.complete) == (False, True)


def test_a_diagnosis_that_does_not_predict_fresh_cases_is_dropped(monkeypatch):
    data = [sample(p=12, seed=seed) for seed in range(8)]

    def solve(X, y, lam):
        """On the first data its answer is that of another λ. On the rest it is a little off."""
        if np.array_equal(X, data[0][0]):
            return right("dsda", X, y, 1.05 * lam)
        return right("dsda", X, y, lam) * (1 + 1e-6 * np.cos(np.arange(X.shape[1]) + X.sum()))

    one_case = {"families": [], "data": data, "cases": 1, "patience": 0}
    assert audit("dsda", solve, **one_case).finding == "inexact"
    monkeypatch.setattr(Inquiry, "_is_borne_out", lambda *_: True)
    assert "1.05 times" in audit("dsda", solve, **one_case).summary


def test_a_factor_that_depends_on_the_case_is_still_named():
    report = audit("dsda", lambda X, y, lam: right("dsda", X, y, lam * (len(y) - 1) / len(y)), **FEW)
    assert "times the λ given" in report.summary


def test_a_large_gap_with_a_tiny_excess_is_inexact():
    X, y = sample((9, 11), p=40)
    lam = 0.01 * fast.dsda.lambda_max(X, y)
    coef = fast.dsda.solve(X, y, lam).coef
    coef[np.flatnonzero(coef)[::2]] *= 1.03
    bound_alone = certify("dsda", X, y, lam, coef, diagnose=False)
    certificate = certify("dsda", X, y, lam, coef)
    assert (bound_alone.verdict, certificate.verdict) == ("wrong", "inexact")
    assert certificate.gap == bound_alone.gap
    assert "the gap is only a bound" in str(certificate)


def test_zero_just_under_lambda_max_is_inexact_and_far_under_it_is_wrong():
    X, y = sample(p=12)
    top = fast.dsda.lambda_max(X, y)
    verdicts = [certify("dsda", X, y, share * top, np.zeros(12)).verdict for share in (0.99, 0.98, 0.5)]
    assert verdicts == ["inexact", "inexact", "wrong"]


def smooth_iterate(X, y, lam):
    return admm(*regression(X, y), lam, 1e-11)[0]


def test_missing_zeros_are_in_the_first_line_and_fail_on_request():
    report = audit("dsda", smooth_iterate, **FEW)
    assert report.ok
    assert "non-zeros where the solution has zeros" in repr(report)
    strict = audit("dsda", smooth_iterate, exact_zeros=True, **FEW)
    assert [cause.kind for cause in strict.causes] == ["lacks zeros"]
    exec(strict.counterexample.snippet(), {"solve": fast.dsda.solve})
    with pytest.raises(AssertionError):
        exec(strict.counterexample.snippet(), {"solve": smooth_iterate})


@pytest.mark.parametrize("name", ["dsda", "fsda", "mgsda", "pam", "lpd"])
def test_exact_zeros_raise_no_false_alarm(name):
    families = ["wide", "duplicates", "ties", "large_lam"]
    audit(name, getattr(fast, name).solve, exact_zeros=True, families=families).assert_ok()


def test_the_report_gives_the_digits_and_how_often_the_list_is_wrong():
    def accuracy(solve):
        return audit("dsda", solve, **FEW).to_dict()["accuracy"]

    exact = accuracy(fast.dsda.solve)
    assert (exact["wrong_feature_lists"], exact["worst_digits"] >= 12) == (0, True)
    assert exact["proved_cases"] >= 6
    assert accuracy(lambda X, y, lam: right("dsda", X, y, lam) * (1 + 3e-6))["median_digits"] == 5
    assert accuracy(smooth_iterate)["wrong_feature_lists"] > 3


def test_settings_reach_the_solver_and_its_file(tmp_path):
    def solve(X, y, lam, factor=2.0):
        return right("dsda", X, y, factor * lam)

    assert audit("dsda", solve, settings={"factor": 1}, **FEW).ok
    found = audit("dsda", solve, settings={"factor": 3}, **FEW).counterexample
    assert "factor=3" in found.snippet()
    found.save(tmp_path / "case.json")
    saved = Counterexample.load(found.file)
    assert saved.replay(solve).failed
    assert saved.replay(lambda X, y, lam, factor: solve(X, y, lam, factor / 3)).kind == "passed"
    for bad, words in [
        ({"facter": 1}, "no parameter"),
        ({"ridge": 1}, "an option"),
        ({"factor": "a b"}, "one word"),
    ]:
        with pytest.raises(InputError, match=words):
            audit("dsda", solve, settings=bad)


ONE_COLUMN = {
    "solver.py": """
import numpy as np
def solve(X, y, lam, tol=0.5, negate=False):
    x = X[:, 0] - X[:, 0].mean()
    pull = x @ (len(y) / np.bincount(y) * [-1, 1])[y] * (-1 if negate else 1)
    return [(1 - tol) * np.sign(pull) * max(abs(pull) - lam / 2, 0) / (x @ x)]
""",
    "solver.R": """
solve <- function(X, y, lam, tol = 0.5, negate = FALSE) {
  x <- X[, 1] - mean(X[, 1])
  pull <- sum(x * (length(y) / tabulate(y + 1) * c(-1, 1))[y + 1]) * (if (negate) -1 else 1)
  (1 - tol) * sign(pull) * max(abs(pull) - lam / 2, 0) / sum(x^2)
}
""",
}


@pytest.mark.slow
@pytest.mark.parametrize("file", ONE_COLUMN)
def test_the_shell_finds_a_tolerance_and_passes_any_setting(file, rscript, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(file).write_text(ONE_COLUMN[file])
    line = f"audit dsda {file}:solve --family one_feature --cases 4 --patience 0"
    assert "INEXACT" in run(line, code=1).stdout
    run(f"{line} --set tol=0 --set negate=false")
    assert "negated" in run(f"{line} --set tol=0 --set negate=true", code=1).stdout
    assert "no parameter 'eps'" in run(f"{line} --set eps=0", code=2).stderr


R_ERRORS = """
inner <- function(X) X[, 3]
solve <- function(X, y, lam, ridge = 0) {
  if (ncol(X) > nrow(X)) stop("too \\"wide\\"")
  inner(X[, 1:2])
}
"""


def test_each_error_in_r_has_its_message_its_calls_and_a_reproduction_in_r(rscript, tmp_path):
    (file := tmp_path / "solver.R").write_text(R_ERRORS)
    with Command(f"{file}:solve") as command:
        report = audit("dsda", command, families=["unequal", "wide"], cases=3, ridge=0.5)
    by_summary = {cause.summary: cause for cause in report.causes}
    assert set(by_summary) == {"raised: subscript out of bounds", "raised: too 'wide'"}
    assert "in inner(X[, 1:2])" in str(report)
    for summary, cause in by_summary.items():
        (tmp_path / "report.R").write_text(cause.counterexample.reproduction)
        result = subprocess.run([rscript, tmp_path / "report.R"], capture_output=True, text=True)
        assert summary.removeprefix("raised: ") in result.stderr.replace('"', "'")
        assert "# A right answer is:" in cause.counterexample.reproduction


def test_a_failing_import_is_shown_although_the_process_is_slow_to_exit(tmp_path):
    (file := tmp_path / "solver.py").write_text(
        "import atexit, time\natexit.register(time.sleep, 5)\nimport absent"
    )
    with Command(f"{file}:solve") as command, pytest.raises(InputError, match="No module named 'absent'"):
        audit("dsda", command, **FEW)


def test_a_solver_is_judged_at_the_lambda_that_it_reports():
    def own_lambda(factor):
        return lambda X, y, lam: {
            "coef": right("fsda", X, y, 0.7 * lam),
            "lam": factor * lam,
            "status": "done",
        }

    report = audit("fsda", own_lambda(0.7), **FEW)
    assert (report.ok, "a λ of its own choice" in report.summary) == (True, True)
    assert "Not checked: 'status'" in str(report)
    assert audit("fsda", own_lambda(0.35), **FEW).finding == "wrong"


def test_reporting_a_huge_lambda_is_no_way_to_pass():
    report = audit("dsda", lambda X, y, lam: {"coef": 0 * X[0], "lam": 1e9}, **FEW)
    assert report.verdict == "inconclusive"
    assert "no feature is selected" in str(report)


def test_a_solution_from_another_solver_does_not_excuse_a_wrapper():
    assert audit("dsda", lambda X, y, lam: fast.dsda.solve(X, y, 2 * lam), **FEW).finding == "wrong"


@pytest.mark.parametrize(("factor", "finding"), [(1, "passes"), (2, "wrong")])
def test_a_path_on_a_grid_of_its_own(factor, finding):
    def path(X, y, lams):
        return [{"coef": each.coef, "lam": factor * each.lam} for each in fast.dsda.path(X, y, n_lams=7)]

    report = audit_path("dsda", path, patience=0, **FEW)
    assert report.finding == finding
    assert ("1/2 times" in str(report)) == (factor == 2)


def test_a_solver_that_is_asked_for_a_number_of_features():
    def solve(X, y, n_features):
        assert isinstance(n_features, int)
        chosen = [each for each in fast.dsda.path(X, y) if len(each.support) <= n_features][-1]
        return {"coef": chosen.coef, "lam": chosen.lam}

    assert audit("dsda", solve, by_size=True, **FEW).summary == "passes at tol=1e-08"
    assert (
        'must report its "lam"'
        in audit("dsda", lambda *case: solve(*case)["coef"], by_size=True, **FEW).summary
    )


@pytest.mark.parametrize(("share", "words"), [(0.02, "too many features"), (0.98, "too few features")])
def test_a_right_answer_of_another_size_fails(share, words):
    def solve(X, y, n_features):
        lam = share * fast.dsda.lambda_max(X, y)
        return {"coef": right("dsda", X, y, lam), "lam": lam}

    report = audit("dsda", solve, by_size=True, patience=0, **FEW)
    assert (report.finding, report.causes[0].kind) == ("wrong", "missed the size")
    assert words in report.summary
    small = audit("dsda", solve, by_size=True, families=["unequal"], cases=6, patience=1e6).counterexample
    with pytest.raises(AssertionError):
        exec(small.snippet(), {"solve": solve})


def test_shrinking_a_standardising_solver_raises_no_warning():
    def solve(X, y, lam):
        return np.full(X.shape[1], np.nan)

    with warnings.catch_warnings(action="error"):
        report = audit("dsda", solve, standardize=True, families=["balanced"], cases=2, patience=1e6)
    assert report.counterexample.X.shape == (4, 2)


@pytest.mark.parametrize("seed", range(4))
def test_a_hypothesis_failure_shrinks_to_the_columns_that_it_needs(seed):
    problems = strategies.problems("dsda")
    case = find(
        problems,
        lambda case: case.X.shape[1] >= 7,
        settings=settings(max_examples=200),
        random=random.Random(seed),
    )
    assert case.X.shape[1] <= 8


@pytest.mark.slow
def test_what_a_statement_declines_is_said_not_to_be_judged():
    def lasso(X, y, lam):
        if X.shape[1] > len(X):
            raise NotImplementedError("needs more rows than columns")
        if lam < 0.011 * fast.dsda.lambda_max(X, y):
            raise NotImplementedError("too small a penalty")
        beta, codes = cp.Variable(X.shape[1]), (len(y) / np.bincount(y) * [-1, 1])[y]
        return cp.Problem(
            cp.Minimize(cp.sum_squares(codes - (X - X.mean(axis=0)) @ beta) + lam * cp.norm1(beta))
        )

    report = audit(lasso, fast.dsda.solve, families=["unequal", "wide", "small_lam"], cases=10)
    lines = [line for line in str(report).splitlines() if line.startswith("Not judged")]
    assert report.ok
    assert any("wide" in line and "needs more rows than columns" in line for line in lines)
    assert any("small_lam" in line and "too small a penalty" in line for line in lines)
