"""A long call of compiled code is made in a child process, which an interruption ends."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cvxpy as cp
import numpy as np
import psutil
import pytest

from sparseda import InfeasibleError, InputError, SolverError, fast, reference
from sparseda.core import child
from sparseda.core.child import in_child_process
from sparseda.reference._support import solver

FOR_EVER = 600  # seconds


def test_the_child_is_kept_after_an_answer_or_an_error():
    pid = in_child_process(os.getpid)
    assert pid != os.getpid()
    with pytest.raises(ValueError, match="invalid literal"):
        in_child_process(partial(int, "x"))
    in_child_process(partial(print, "not part of the reply", flush=True))
    assert in_child_process(os.getpid) == pid


@pytest.mark.slow
def test_threads_get_their_own_answers():
    with ThreadPoolExecutor(2) as threads:
        squares = threads.map(in_child_process, [partial(pow, i, 2) for i in range(20)])
    assert list(squares) == [i**2 for i in range(20)]


def test_an_interruption_ends_the_child():
    pid = in_child_process(os.getpid)
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            in_child_process(partial(time.sleep, FOR_EVER))
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert not psutil.pid_exists(pid)
    assert in_child_process(partial(abs, -1)) == 1


@pytest.mark.slow
def test_a_child_that_dies_is_a_solver_error():
    with pytest.raises(SolverError, match="ended with no answer"):
        in_child_process(partial(os._exit, 1))


@pytest.mark.slow
def test_the_child_ends_when_its_parent_is_killed():
    program = f"""
from functools import partial
from sparseda.core.child import in_child_process
in_child_process(partial(exec, "import time; print('busy', flush=True); time.sleep({FOR_EVER})"))
"""
    with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.PIPE, text=True) as parent:
        assert parent.stderr.readline() == "busy\n"
        parent.kill()
        parent.communicate(timeout=60)  # The pipe stays open for as long as the child lives.


@pytest.mark.slow
def test_a_child_gives_the_same_answers_and_errors(monkeypatch):
    X = np.random.default_rng(0).standard_normal((20, 30))
    y = np.arange(20) % 2
    in_process = reference.dsda.solve(X, y, 5.0)
    monkeypatch.setattr(solver, "_MOST_ENTRIES_IN_PROCESS", 0)
    monkeypatch.setattr(solver, "refine", lambda *_: pytest.fail("this ran in the parent"))
    np.testing.assert_array_equal(reference.dsda.solve(X, y, 5.0).coef, in_process.coef)

    x = cp.Variable()
    bound = cp.Parameter()
    problem = cp.Problem(cp.Minimize(x**2), [x >= bound, x <= 3])
    for bound.value in (1.0, 2.0):  # The second starts from the first's answer.
        assert reference.run(problem).value == pytest.approx(bound.value**2, rel=1e-12)
    bound.value = 4.0
    with pytest.raises(InfeasibleError):
        reference.run(problem)
    with pytest.raises(InputError, match="NaN or infinity"):
        reference.run(cp.Problem(cp.Minimize(x), [x == np.inf]))


def test_only_a_large_matrix_is_sent_to_a_child(monkeypatch):
    monkeypatch.setattr(child, "in_child_process", lambda call: "sent")
    assert child.decompose(np.trace, np.eye(100)) == 100
    assert child.decompose(np.trace, np.eye(1100)) == "sent"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["dsda", "mgsda", "lpd"])
def test_decompositions_in_a_child_give_the_same_answers(name, monkeypatch):
    X = np.random.default_rng(0).standard_normal((30, 10))
    y = np.arange(30) % 2
    in_process = getattr(fast, name).solve(X, y, 0.0)
    monkeypatch.setattr(child, "_MOST_WORK_IN_PROCESS", 0)
    np.testing.assert_allclose(getattr(fast, name).solve(X, y, 0.0).coef, in_process.coef, rtol=1e-12)
