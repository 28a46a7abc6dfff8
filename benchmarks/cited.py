"""PLDA, FAIR, DALASS, TLDA and the pathway test. penalizedLDA's 0.1 s for one λ is a fixed target."""

import subprocess
import sys
import time
from functools import partial

import numpy as np

import sparseda
from benchmarks.jobs import Results, ours
from benchmarks.shapes import load, real
from benchmarks.timing import Check, Timing, within
from sparseda import fast

_TLDA = """
import os, re, sys
import numpy as np
from sparseda import fast
stored = np.load(f"{os.environ['SPARSEDA_TEST_DATA']}/{sys.argv[1]}.npz")
X, y = stored["X"], stored["y"]
fast.tlda.solve(X, y, 0.3 * fast.tlda.lambda_max(X, y))
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def cited(shape: str, limit: float) -> Results:
    """Each default path of 100 λ, but one λ for TLDA, and 200 random sets of 50 genes."""
    problem = load(shape)
    X, y = problem.X, problem.y
    yield (mine := ours("plda", "path", problem, fast.plda.path))
    yield Check("PLDA path", mine.seconds, "s", 0.1, at_most=True)
    for name, other in (("fair", "pam"), ("dalass", "fsda")):
        pair = [ours(one, "path", problem, getattr(fast, one).path) for one in (name, other)]
        yield from pair
        yield within(f"{name.upper()} path over {other.upper()}'s", *pair, 2)
    lams = fast.dalass.path(X, y).lams
    yield ours(
        "dalass",
        "path at given λ",
        problem,
        partial(fast.dalass.path, lams=np.geomspace(*lams[[0, -1]], 100)),
    )

    stored = real(shape)  # standardised, it would leave the default cut nothing but the diagonal
    solve = partial(fast.tlda.solve, lam=0.3 * fast.tlda.lambda_max(stored.X, y))
    yield (mine := ours("tlda", "solve", stored, solve))
    yield Check("TLDA solve", mine.seconds, "s", 5, at_most=True)
    yield Check("TLDA, peak memory of the whole process", _peak(shape), " MB", 500, at_most=True)

    rng = np.random.default_rng(0)
    sets = {i: rng.choice(X.shape[1], 50, replace=False) for i in range(200)}
    sparseda.pathway_test(X, y, {0: sets[0]}, permutations=1)  # this may compile
    start = time.perf_counter()
    sparseda.pathway_test(X, y, sets, permutations=1000)
    yield (test := Timing("sparseda pathway test", time.perf_counter() - start))
    yield Check("200 sets of 50 genes, 1,000 permutations", test.seconds, "s", 60, at_most=True)


def _peak(shape: str) -> float:
    """The resident size on Linux, as SuperLU's memory is hidden from Python's own count."""
    done = subprocess.run([sys.executable, "-c", _TLDA, shape], capture_output=True, check=True)
    return int(done.stdout) * 1024 / 1e6
