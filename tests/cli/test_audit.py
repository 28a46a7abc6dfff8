import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from sparseda.cli import main
from sparseda.core.formulations import FORMULATIONS

SOLVER = """
import os, sys, time
import numpy as np

def solve(X, y, lam, sign=-1):
    means = np.array([X[y == k].mean(axis=0) for k in range(y.max() + 1)])
    s = np.sqrt(((X - means[y]) ** 2).sum(axis=0) / (len(y) - len(means)))
    d = (means - X.mean(axis=0)) / np.sqrt(1 / np.bincount(y) + sign / len(y))[:, None] / (s + np.median(s))
    return np.sign(d) * np.maximum(np.abs(d) - lam, 0)

def plus(X, y, lam):
    return solve(X, y, lam, 1)

def path(X, y, lams):
    return [solve(X, y, lam) for lam in lams]

def crashes(X, y, lam):
    return os._exit(7) if X.shape[1] == 1 else solve(X, y, lam)

def declines(X, y, lam):
    raise NotImplementedError

def tidies(X, y, lam):
    if os.path.isdir("out"):
        os.rmdir("out")
    return plus(X, y, lam)

def hangs(X, y, lam):
    with open("started", "w") as file:
        file.write(str(os.getpid()))
    time.sleep(600)
"""
RELEASED = Path(__file__).parents[1] / "validation/auditing/released/pam_plus_in_m.json"
FEW = "--family balanced,wide,one_feature --cases 3 --patience 1e6"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "solver.py").write_text(SOLVER)
    monkeypatch.chdir(tmp_path)


def run(line):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


@pytest.mark.parametrize("candidate", ["solver.py:solve", "solver:path --path"])
def test_a_right_solver_passes_and_leaves_no_file(candidate):
    result = run(f"audit PAM {candidate} {FEW} --skip wide")
    assert result.exit_code == 0
    assert "PASSED" in result.stdout
    assert "wide" not in result.stdout
    assert os.listdir() == ["solver.py"]


def test_a_failure_is_saved_and_the_printed_command_replays_it():
    result = run(f"audit pam solver.py:plus {FEW} --json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["verdict"]) == (1, "failed")
    assert "m_k" in report["counterexample"]["diagnosis"]
    replay = report["replay"].removeprefix("sparseda ")
    again = run(replay)
    assert again.exit_code == 1
    assert "m_k" in again.stdout
    fixed = run(replay.replace(":plus", ":solve --json"))
    assert (fixed.exit_code, json.loads(fixed.stdout)["result"]) == (0, "passed")


def test_the_audit_goes_on_after_a_crash():
    result = run(f"audit pam solver.py:crashes {FEW} --json --save crash.json")
    families = json.loads(result.stdout)["families"]
    assert families["one_feature"]["failures"] == {"crashed": 1}
    assert families["wide"]["status"] == "passed"
    assert "exited with code 7" in run("replay crash.json solver.py:crashes").stdout


def test_a_hang_is_reported():
    result = run("audit pam solver.py:hangs --family wide --cases 3 --timeout 0.2")
    assert result.exit_code == 1
    assert "no reply within 0.2 s" in result.stdout
    assert result.stdout.endswith(".json --timeout 0.2 solver.py:hangs\n")


def test_a_report_survives_a_file_that_cannot_be_written():
    os.mkdir("out")
    result = run(f"audit pam solver.py:tidies {FEW} --save out/case.json")
    assert result.exit_code == 2
    assert "FAILED" in result.stdout
    assert "could not write" in result.stderr


@pytest.mark.parametrize(
    "line",
    [
        "--save solver.py solver.py:hangs",
        "--save ./link.py solver.py:hangs",
        "--save solver.py solver:hangs",
        "--save solver.py wrapper.py:hangs",
        "--save solver.py -- python -m solver",
        "--save case.json -- python solver.py case.json",
        "--save case.json 'python solver.py --from=case.json'",
    ],
)
def test_an_input_is_never_overwritten(line):
    os.symlink("solver.py", "link.py")
    Path("wrapper.py").write_text("from solver import hangs")
    shutil.copy(RELEASED, "case.json")
    before = {file: file.read_bytes() for file in Path().iterdir()}
    result = run(f"audit pam {FEW} --timeout 0.1 {line}")
    assert result.exit_code == 2
    assert "will not be overwritten" in result.stderr
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


def test_an_earlier_counterexample_replays_and_can_be_replaced():
    shutil.copy(RELEASED, "case.json")
    assert [run(f"replay case.json solver.py:{name}").exit_code for name in ("plus", "solve")] == [1, 0]
    assert run(f"audit pam solver.py:crashes {FEW} --save case.json").exit_code == 1
    assert json.loads(Path("case.json").read_bytes())["failure"] == "crashed"


def test_a_row_added_at_run_time_is_audited(monkeypatch):
    run("audit --help"), run("vectors --help")  # the commands are loaded before the row exists
    row = FORMULATIONS["pam"]
    for kind in ("fast", "validation.certificates", "validation.proofs"):
        monkeypatch.setitem(sys.modules, f"elsewhere.{kind}.late", row.witness(kind))
    monkeypatch.setitem(FORMULATIONS, "late", replace(row, name="late", home="elsewhere"))
    assert run(f"audit late solver.py:solve {FEW} --convention paper").stdout.startswith("LATE audit PASSED")
    assert run(f"audit late solver.py:plus {FEW} --save case.json").exit_code == 1
    assert run("replay case.json solver.py:solve").exit_code == 0
    assert "Wrote 5" in run("vectors late --family wide --out late.json").stderr


def test_declining_everything_is_no_pass():
    assert run(f"audit pam solver.py:declines {FEW}").exit_code == 3


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("audit pam", "either CANDIDATE"),
        ("audit pam solver.py:solve --skip constants", "unknown family"),
        ("audit pan solver.py:solve", "choose from dsda"),
        ("audit pam solver.py:hangs --save absent/case.json", "cannot write"),
        ("audit pam --peer glmnet", "its peers are"),
        ("replay solver.py solver.py:solve", "could not read"),
    ],
)
def test_bad_input(line, words):
    result = run(line)
    assert result.exit_code == 2
    assert words in result.stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_ending_the_audit_ends_the_candidate(number):
    os.mkfifo("started")
    line = [sys.executable, "-m", "sparseda", "audit", "pam", "solver.py:hangs", *FEW.split()]
    with subprocess.Popen(line, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as audit:
        with open("started") as file:
            pid = int(file.read())
        audit.send_signal(number)
    assert audit.returncode != 0
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
