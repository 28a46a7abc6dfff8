"""Models of a given size on a large sparse matrix, whose whole path would not fit in memory."""

import tracemalloc
from functools import partial

import numpy as np
from scipy import sparse

from benchmarks.jobs import Results
from benchmarks.shapes import Problem
from benchmarks.timing import Check, forked_once
from sparseda.classifiers import CLASSIFIERS, Classifier

N_FEATURES = 20
DENSITY = 0.003
MARKERS = 10
PATIENCE = 20.0  # seconds


def sparse_problem(n: int, p: int) -> Problem:
    """Two classes of small counts, 0.3% full. Ten columns are ten times as full in the second class."""
    rng = np.random.default_rng(0)
    y = np.arange(n) % 2
    noise = sparse.random_array((n, p - MARKERS), density=DENSITY, rng=rng)
    noise.data = rng.geometric(0.5, noise.nnz).astype(float)
    markers = rng.random((n, MARKERS)) < DENSITY * (1 + 9 * y[:, None])
    return Problem(sparse.hstack([sparse.coo_array(markers.astype(float)), noise], format="csr"), y)


def twenty_features(shape: str, limit: float) -> Results:
    """Every classifier with `n_features=20`, calibration included: its time, and then its peak of memory."""
    n, p = map(int, shape.split("x"))
    problem = sparse_problem(n, p)
    small = sparse_problem(4000, 600)
    for name in CLASSIFIERS:
        _fit(name, small)  # This compiles.
        timing = forked_once(f"sparseda {name.upper()}", partial(_fit, name, problem), PATIENCE, _size)
        yield timing
        yield Check(f"{name.upper()} with 20 features", timing.seconds, "s", 2, True, timing.stopped)
        if timing.seconds and not timing.stopped:
            tracemalloc.start()
            _fit(name, problem)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            yield Check(f"Extra memory of {name.upper()} with 20 features", peak / 1e6, " MB", 1000, True)


def _fit(name: str, problem: Problem) -> Classifier:
    return CLASSIFIERS[name](n_features=N_FEATURES).fit(problem.X, problem.y)


def _size(model: Classifier) -> str:
    return f"{len(model.ranking())} features"
