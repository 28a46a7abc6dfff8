import os
import select
import sys

import numpy as np
import pytest

from sparseda.core.errors import InputError
from sparseda.validation.protocol import wire
from sparseda.validation.protocol.process import Command

X, Y = np.array([[0.1, 1 / 3], [1e-300, 2], [3, -4e8]]), np.array([0, 1, 1])

PYTHON = """
import os, sys, time
def solve(X, y, lam, ridge=None):
    print("no newline", end="")
    if lam == 1: time.sleep(600)
    if lam == 2: os.abort()
    if lam == 3: raise NotImplementedError("not 3")
    if lam == 4: raise KeyError("four")
    if lam == 5: X[0] = 0
    if lam == 6: raise ValueError("λ is too small")
    if lam == 7: print("λ ≥ 0", file=sys.stderr); misspelt
    seen = [ridge or 0, len(sys.stdin.read())]
    return {"coef": X * y[:, None] + lam, "intercept": os.getpid(), "theta": seen}
"""

R = r"""
solve <- function(X, y, lam, ridge = 0) {
  cat("no newline")
  if (lam == 3) decline('not "3"\\')
  if (lam == 4) stop("four\nlines")
  if (lam == 5) misspelt
  if (lam == 6) X %*% X
  if (lam == 7) absent::solve(X)
  if (lam == 8) stopifnot(lam < 8)
  if (lam == 9) stop(errorCondition("infeasible", class = "mine"))
  if (lam == 10) { try(stop("handled"), silent = TRUE); misspelt }
  list(coef = X * y + lam, intercept = c(a = 7), theta = c(ridge, NA), call = "ignored")
}
path <- function(X, y, lams) lapply(lams, function(lam) X[1, ] * lam)
"""


def ask(command, lam, **options):
    return command.ask("sos", X, Y, lam, options)


def script(code):
    return [sys.executable, "-c", f"print('sparseda: {{\"ready\": 1}}', flush=True)\n{code}"]


@pytest.fixture
def python(tmp_path):
    (file := tmp_path / "my solver.py").write_text(PYTHON, "utf-8")
    with Command(f"{file}:solve") as command:
        yield command
    assert os.listdir(tmp_path) == [file.name]


def test_one_process_serves_every_request_exactly(python):
    first = ask(python, 0.0, ridge=0.25, starts=None)
    np.testing.assert_array_equal(first.answers[0]["coef"], X * Y[:, None])
    assert first.answers[0]["theta"].tolist() == [0.25, 0]
    assert (ask(python, 3.0).status, ask(python, 4.0).status) == ("declined", "raised")
    last = ask(python, 5.0)
    assert last.changed == "X"
    assert last.answers[0]["intercept"] == first.answers[0]["intercept"] != os.getpid()


def test_a_refusal_is_told_from_a_bug_whatever_the_encoding(python, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    refused, raised = ask(python, 6.0), ask(python, 7.0)
    assert (refused.status, raised.status) == ("refused", "raised")
    assert refused.message.startswith("ValueError: λ is too small")
    assert raised.message.startswith("NameError")
    assert "λ ≥ 0" in ask(python, 2.0).message + raised.noise


@pytest.mark.parametrize(
    ("platform", "line", "words"),
    [
        ("win32", r"C:\new\solver.exe --in d:\o'neil\#1", [r"C:\new\solver.exe", "--in", r"d:\o'neil\#1"]),
        ("win32", r'"C:\Program Files\R\Rscript" \\host\a.R', [r"C:\Program Files\R\Rscript", r"\\host\a.R"]),
        ("linux", r"./my\ solver 'a b' #1", ["./my solver", "a b", "#1"]),
    ],
)
def test_a_command_is_split_as_its_system_would(monkeypatch, platform, line, words):
    monkeypatch.setattr(sys, "platform", platform)
    assert Command(line).argv == words


def test_a_hang_and_a_crash_are_reported_and_the_process_is_replaced(python):
    pid = int(ask(python, 0.0).answers[0]["intercept"])
    python.timeout = 0.3
    hung = ask(python, 1.0)
    assert hung.status == "hung"
    assert "no newline" in hung.message
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
    python.timeout = 60
    crashed = ask(python, 2.0)
    assert crashed.status == "crashed"
    assert "signal 6" in crashed.message
    assert ask(python, 0.0).status == "answered"


def test_the_time_limit_holds_for_a_command_that_never_reads():
    with Command(script("import time; time.sleep(600)"), timeout=0.3) as command:
        assert command.ask("pam", np.ones((3, 100_000)), Y, 1.0, {}).status == "hung"


def test_processes_that_the_candidate_started_end_with_it(tmp_path):
    os.mkfifo(fifo := tmp_path / "alive")
    alive = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)
    code = f"import subprocess; subprocess.Popen(['sleep', '600'], stdout=open({str(fifo)!r}, 'w'))"
    with Command(script(code + "\ninput(); print('sparseda: {\"decline\": 1}', flush=True)")) as command:
        assert ask(command, 0.0).status == "declined"
    assert select.select([alive], [], [], 30)[0]
    assert os.read(alive, 1) == b""  # the last writer is gone
    os.close(alive)


def test_noise_around_a_reply_is_set_aside():
    with Command(script("input(); print('a\\nb sparseda: {\"answers\": [[1, null]]}')")) as command:
        reply = ask(command, 0.0)
    assert reply.noise == "a\nb"
    np.testing.assert_array_equal(reply.answers[0]["coef"], [1, np.nan])


@pytest.mark.parametrize(
    "text", ["{", "{}", '{"answers": 1}', '{"answers": [{"beta": [1]}]}', '{"answers": [[[1], [1, 2]]]}']
)
def test_a_malformed_reply_is_unreadable(text):
    assert wire.read_reply(text).status == "unreadable"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("absent.py:solve", "no file"),
        ("./absent --flag", "could not start './absent'"),
        ("json:absent", "no attribute 'absent'"),
        ("", "empty"),
        ([sys.executable, "-c", "print('sparseda: {\"ready\": 2}')"], "did not start with"),
    ],
)
def test_a_candidate_that_cannot_start_is_bad_input(words, message):
    with pytest.raises(InputError, match=message), Command(words) as command:
        ask(command, 0.0)


@pytest.mark.slow
def test_an_r_function(tmp_path, rscript):
    (file := tmp_path / "solver.R").write_text(R)
    with Command(f"{file}:solve") as command:
        reply = ask(command, 0.5, ridge=0.25, other=1)
        np.testing.assert_allclose(reply.answers[0]["coef"], X * Y[:, None] + 0.5, rtol=1e-15)
        np.testing.assert_array_equal(reply.answers[0]["theta"], [0.25, np.nan])
        assert reply.answers[0]["intercept"] == 7
        assert reply.noise == "no newline"
        assert ask(command, 3.0).status == "declined"
        assert ask(command, 4.0).message == "four\nlines\n  in solver(X, y, lam)"
        deliberate = [lam for lam in range(4, 11) if ask(command, float(lam)).status == "refused"]
        assert deliberate == [4, 9]
    with Command(f"{file}:path") as command:
        answers = ask(command, np.array([2.0, 1.0])).answers
        np.testing.assert_allclose([answer["coef"] for answer in answers], [2 * X[0], X[0]], rtol=1e-15)
