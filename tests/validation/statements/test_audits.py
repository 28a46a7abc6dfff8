import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from samples import sample

from sparseda import InputError, fast, reference
from sparseda.cli import main
from sparseda.validation import Counterexample, Statement, audit, audit_path, strategies

MODEL = """
import cvxpy as cp
import numpy as np

def delta(X, y):
    return X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)

def pam(X, y, lam):  # it is not ours, although it has the name
    b = cp.Variable(X.shape[1])
    return cp.Problem(cp.Minimize(cp.sum_squares(b - delta(X, y)) / 2 + lam * cp.norm1(b)))
"""
SOLVER = """
import numpy as np

def right(X, y, lam):
    delta = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)
    return delta - np.clip(delta, -lam, lam)

def doubles(X, y, lam):
    return right(X, y, 2 * lam)
"""
exec(MODEL + SOLVER, scope := {})
soft, right, doubles = scope["pam"], scope["right"], scope["doubles"]
FEW = {"families": ["unequal"], "cases": 2}


@pytest.mark.slow
def test_a_failure_is_shrunk_saved_and_replayed(tmp_path):
    found = audit(soft, doubles, patience=1e6, **FEW).counterexample
    assert found.X.size <= 12
    assert "2 times the λ given" in found.outcome.certificate.diagnosis
    exec(found.snippet(), {"statement": soft, "solve": right})
    with pytest.raises(AssertionError):
        exec(found.snippet(), {"statement": soft, "solve": doubles})
    found.save(file := tmp_path / "case.json")
    saved = Counterexample.load(file)
    assert np.array_equal(saved.X, found.X)
    assert [saved.replay(solve, statement=soft).failed for solve in (right, doubles)] == [False, True]
    with pytest.raises(InputError, match="name it again"):
        saved.replay(right)


def test_a_path_is_audited():
    assert audit_path(soft, lambda X, y, lams: [right(X, y, lam) for lam in lams], families=["wide"], cases=1)


def test_cases_stay_where_there_is_a_solution():
    report = audit(reference.lpd.problem, fast.lpd.solve, families=["wide"], cases=2)
    assert report.counts == {"passed": 3, "failed": 0, "declined": 0, "inconclusive": 0}


def test_the_number_of_classes_follows_the_answer_or_the_declaration():
    assert "many_classes" not in strategies.applicable(soft)
    assert "many_classes" in strategies.applicable(reference.pam.problem)
    declared = Statement(reference.pam.problem, classes=(3, 3), lambda_max=lambda X, y: 1e6)

    @settings(max_examples=3)
    @given(strategies.problems(declared, families=["balanced"]))
    def check(case):
        assert (case.y.max(), 1e4 <= case.lam < 1e6) == (2, True)

    check()


@pytest.mark.parametrize("error", [NotImplementedError, ZeroDivisionError])
def test_a_statement_that_raises_is_not_the_solvers_fault(error):
    def statement(X, y, lam):
        if X.shape[1] == 1:
            raise error
        return soft(X, y, lam)

    if error is NotImplementedError:
        report = audit(statement, lambda X, y, lam: 1 / 0, families=["one_feature"], cases=2)
        assert (report.verdict, report.counts["inconclusive"]) == ("inconclusive", 2)
    else:
        with pytest.raises(InputError, match=r"statement raised ZeroDivisionError.* × 1 data"):
            audit(statement, right, families=["one_feature"])


def test_a_statement_for_one_size_is_audited_on_its_own_data():
    X, y = sample((5, 5), p=4)
    weights = np.arange(1, 5)

    def statement(X, y, lam):
        return soft(X * weights, y, lam)

    settings = {"families": [], "data": [(X, y)], "cases": 2, "patience": 0.2}
    assert audit(statement, lambda X, y, lam: right(X * weights, y, lam), **settings).ok
    assert audit(statement, right, **settings).counterexample.X.shape[1] == 4


def test_the_shell_takes_a_statement(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("model.py").write_text(MODEL)
    Path("solver.py").write_text(SOLVER)
    X, y = sample((5, 5), p=4)
    np.savez("data.npz", X=X, y=y)
    np.save("coef.npy", right(X, y, 0.2))

    def run(words, code):
        result = CliRunner().invoke(main, shlex.split(words))
        assert result.exit_code == code, result.output
        return result

    words = "audit model.py:pam solver.py:doubles --family own_data --data data.npz --cases 2 --patience 0"
    report = json.loads(run(f"{words} --save case.json --json", 1).stdout)
    assert list(report["families"]) == ["own_data"]
    run(report["replay"].removeprefix("sparseda ").replace("doubles", "right"), 0)
    assert "name it again" in run("replay case.json solver.py:right", 2).output
    assert "rests on a solver" in run("check model.py:pam data.npz coef.npy --lam 0.2", 0).output
    run("check model.py:pam data.npz coef.npy --lam 0.1", 1)
    assert "could not load the statement" in run("check model.py:other data.npz coef.npy --lam 1", 2).output
    assert "is an input" in run("vectors model.py:pam --out model.py", 2).output
    run("vectors model.py:pam --out vectors.json --family wide --cases 1", 0)
    (case,) = json.loads(Path("vectors.json").read_text())["cases"]
    assert case["coef"] == pytest.approx(right(np.array(case["X"]), np.array(case["y"]), case["lam"]))
    assert "cp.norm1(b)" in run("show model.py:pam dsda", 0).output
    words = "compare data.npz -m model.py:pam --lam 0.2 --no-standardize --json"
    (row,) = json.loads(run(words, 0).stdout)["formulations"]
    assert (row["features"], row["fast_seconds"]) == (np.count_nonzero(right(X, y, 0.2)), None)
