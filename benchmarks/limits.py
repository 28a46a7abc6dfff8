"""The jobs that are about the whole product: start-up, files, memory, growth and Ctrl-C."""

import gc
import os
import signal
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.jobs import Results, ours
from benchmarks.shapes import load, synthetic
from benchmarks.timing import Check, Timing, best_of, faster, here, within
from sparseda import fast, io, pathway_test, reference
from sparseda.classifiers import CLASSIFIERS
from sparseda.core.data import Array
from sparseda.pathways import MAX_GENES

# Python drops a KeyboardInterrupt that lands in a finaliser. That must show as a long wait, not as a hang.
_SECONDS_TO_SIGNAL_AGAIN = 5
_SECONDS_TO_REACH_CLARABEL = 9  # for `compare` on 1,000 × 6,000, whose solve then takes minutes

_FIRST_SOLVE = """
import numpy as np
from sparseda import fast
X, y = np.random.default_rng(0).standard_normal((20, 50)), np.arange(20) % 2
fast.dsda.solve(X, y, 0.3 * fast.dsda.lambda_max(X, y))
"""


def startup(shape: str, limit: float) -> Results:
    """Whole processes, from their start to their exit."""
    yield Check("sparseda --help", best_of(partial(_python, "-m", "sparseda", "--help"))[0], "s", 0.3, True)
    with TemporaryDirectory() as cache:
        solve = partial(_python, "-c", _FIRST_SOLVE, NUMBA_CACHE_DIR=cache)
        yield Check("Import and first solve, first ever run", solve(), "s", 15, at_most=True)
        yield Check("Import and first solve, warm cache", min(solve(), solve()), "s", 1.5, at_most=True)


def files(shape: str, limit: float) -> Results:
    """`sparseda fit` on a CSV file. The rest is the whole command, imports included, less the reading."""
    problem = load(shape)
    with TemporaryDirectory() as folder:
        file, header = (
            f"{folder}/data.csv",
            ",".join(["class", *map("g{}".format, range(problem.X.shape[1]))]),
        )
        np.savetxt(file, np.c_[problem.y, problem.X], "%.6g", ",", header=header, comments="")
        yield (mine := here("sparseda.io.read", partial(io.read, file, label="class")))
        yield (peer := here("pandas.read_csv", partial(pd.read_csv, file)))
        yield faster("Reading against pandas.read_csv", mine, [peer], 1)
        for method in ("pam", "dsda"):
            flags = "--label", "class", "--method", method, "--out", f"{folder}/{method}.model"
            whole = min(_python("-m", "sparseda", "fit", file, *flags) for _ in range(2))
            yield Timing(f"sparseda fit --method {method}", whole)
            rest = Timing("rest", whole - (mine.seconds or 0))
            yield Check(f"The rest of fit --method {method}", rest.seconds, "s", 1.5, at_most=True)
            yield within(f"The rest of fit --method {method} over our reading", rest, mine, 1)
            yield within(f"The rest of fit --method {method} over pandas' reading", rest, peer, 1)


def memory(shape: str, limit: float) -> Results:
    """The peak of all that Python, NumPy and numba allocate during a call, over the size of X."""
    n, p = map(int, shape.split("x"))
    problem = synthetic(n, p, 0.5)
    calls = {
        "DSDA path": fast.dsda.path,
        "DSDA fit": CLASSIFIERS["dsda"]().fit,
        "PAM fit": CLASSIFIERS["pam"]().fit,
    }
    with TemporaryDirectory() as folder:
        np.save(file := Path(folder, "X.npy"), problem.X)
        kinds: dict[str, Callable[[], Any]] = {
            "C order": lambda: problem.X,
            "Fortran order": lambda: np.asfortranarray(problem.X),
            "float32": lambda: problem.X.astype(np.float32),
            "memory-mapped": lambda: np.load(file, mmap_mode="r"),
        }
        for kind, make in kinds.items():
            X = make()
            for what, call in calls.items():
                call(X[:, :200].copy(order="K"), problem.y)  # compiling is not counted
                tracemalloc.start()
                call(X, problem.y)
                peak = tracemalloc.get_traced_memory()[1]
                tracemalloc.stop()
                yield Check(f"Extra memory of a {what}, {kind}", peak / X.nbytes, " of X", 0.25, at_most=True)


def growth(shape: str, limit: float) -> Results:
    """The same path with ten times the columns. "About ten times" the time is taken to end at 12."""
    n, p = map(int, shape.split("x"))
    narrow, wide = (
        ours("dsda", f"path, {k:,} columns", synthetic(n, k, 0.5), fast.dsda.path) for k in (p, 10 * p)
    )
    yield from (narrow, wide, within("DSDA path with 10× the columns", wide, narrow, 12))


def interrupt(shape: str, limit: float) -> Results:
    """The longest wait for KeyboardInterrupt, from a signal that comes at several points of a solve."""
    problem = load(shape)
    small = synthetic(40, 60, 0.5)
    calls = {f"{name.upper()} path": getattr(fast, name).path for name in ("dsda", "msda", "lpd")}
    for what, call in {**calls, "DSDA fit": CLASSIFIERS["dsda"]().fit}.items():
        call(small.X, small.y)  # a compilation is not what is to be interrupted
        yield _longest_wait(f"a {what}", partial(call, problem.X, problem.y), (0.1, 0.5, 2.5))

    rng = np.random.default_rng(0)  # With a plain seed, SciPy would shuffle all 600 million places.
    X = sparse.random_array((20_000, 30_000), density=0.003, format="csc", random_state=rng)
    fast.dsda.path(X[:600, :900], np.arange(600) % 2)
    path = partial(fast.dsda.path, X, np.arange(20_000) % 2)
    yield _longest_wait("a DSDA path on sparse 20,000×30,000", path, (1, 4))

    pathway_test(small.X, small.y, {"all": range(60)}, permutations=1)
    test = partial(pathway_test, problem.X, problem.y, {"largest": range(MAX_GENES)})
    yield _longest_wait(f"a pathway test of {MAX_GENES:,} genes", test, (0.3, 2))

    # A baseline with no child process would keep the run waiting for minutes.
    if find_spec("sparseda.core.child"):
        X = problem.X[:, :6000]
        solve = partial(reference.dsda.solve, X, problem.y, reference.dsda.lambda_max(X, problem.y) / 2)
        yield _longest_wait("a reference solve on 6,000 columns", solve, (0.5, 4))
        yield Check("Ctrl-C in sparseda compare, to its exit", _wait_for_exit(X, problem.y), "s", 1, True)


def _longest_wait(what: str, call: Callable[[], object], delays: Iterable[float]) -> Check:
    """Repeat `call` until it is interrupted, once after each of `delays`, in seconds."""
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    waits = []
    for delay in delays:
        gc.collect()  # Each call starts as a first one would, without the threads that the last has left.
        due = time.perf_counter() + delay
        try:
            signal.setitimer(signal.ITIMER_REAL, delay, _SECONDS_TO_SIGNAL_AGAIN)
            while True:
                call()
        except KeyboardInterrupt:
            signal.setitimer(signal.ITIMER_REAL, 0)
            if time.perf_counter() < due:  # a real Ctrl-C
                raise
            waits.append(time.perf_counter() - due)
    signal.signal(signal.SIGALRM, handler)
    return Check(f"Ctrl-C in {what}", max(waits), "s", 1, at_most=True)


def _wait_for_exit(X: Array, y: Array) -> float:
    """The seconds from Ctrl-C to the end of `sparseda compare`, some way into its solve."""
    with TemporaryDirectory() as folder:
        file = f"{folder}/data.npz"
        np.savez(file, X=X, y=y)
        command = [sys.executable, "-m", "sparseda", "compare", file, "--method", "dsda"]
        # A job in the background ignores Ctrl-C, and so would its children.
        heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=heed_ctrl_c) as process:
            time.sleep(_SECONDS_TO_REACH_CLARABEL)
            start = time.perf_counter()
            process.send_signal(signal.SIGINT)
            _, said = process.communicate()
        if process.returncode != 128 + signal.SIGINT:
            raise RuntimeError(f"sparseda compare was not interrupted: {said.decode()}")
        return time.perf_counter() - start


def _python(*arguments: str, **variables: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], env=os.environ | variables, check=True, capture_output=True)
    return time.perf_counter() - start
