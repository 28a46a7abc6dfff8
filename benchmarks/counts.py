"""Tuned classifiers on sparse counts the size of a single-cell study."""

import time
import tracemalloc
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks import jobs
from benchmarks.shapes import Problem
from benchmarks.timing import Check, Timing, faster, program, within
from sparseda import validation
from sparseda.classifiers import CLASSIFIERS

CLASSES, MARKERS = 10, 50


def counts(n: int, p: int, n_classes: int = CLASSES, seed: int = 0) -> Problem:
    """Counts in float32 CSR, as an .h5ad file has them, of which 5% are not 0.

    The genes' rates are log-normal, and each class raises those of 50 genes by a factor of 1.5 to 4.
    """
    genes, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
    rates = np.tile(genes.lognormal(0, 1, p), (n_classes, 1))
    for row in rates:
        row[genes.choice(p, MARKERS, replace=False)] *= genes.uniform(1.5, 4, MARKERS)
    for _ in range(8):
        rates *= 0.05 / -np.expm1(-rates).mean()
    y, blocks = np.arange(n) % n_classes, []
    for k, row in enumerate(rates):  # a gene's reads fall at random on the cells of a class
        cells = np.flatnonzero(y == k).astype(np.int32)
        starts = np.r_[0, np.cumsum(rng.poisson(row * len(cells)))].astype(np.int32)
        reads = (
            np.ones(starts[-1], np.float32),
            rng.integers(len(cells), size=starts[-1], dtype=np.int32),
            starts,
        )
        blocks.append(sparse.csc_array(reads, shape=(len(cells), p)).tocsr())
        blocks[-1].sum_duplicates()
    return Problem(sparse.vstack(blocks, format="csr"), np.sort(y))


def tuning(shape: str, limit: float) -> jobs.Results:
    """Each default fit runs once on the shape, and once on a tenth of its rows, where cv.glmnet runs too."""
    if "mgsda" not in CLASSIFIERS:  # an older checkout, which would make X dense
        return
    n, p = map(int, shape.split("x"))
    tiny = counts(500, 1000)  # with fewer rows, some rare genes are equal, and the answer is not unique
    small, large = counts(n // 10, p), counts(n, p)
    size = sum(part.nbytes for part in (large.X.data, large.X.indices, large.X.indptr))
    for name in ("pam", "mgsda"):
        ours, theirs = (
            CLASSIFIERS[name](cv=2, n_lams=100).fit(X, tiny.y).path_.coefs(np.arange(tiny.X.shape[1]))
            for X in (tiny.X, tiny.X.toarray())
        )  # these also compile, which is not counted
        apart = float(np.abs(ours - theirs).max() / np.abs(theirs).max())
        yield Check(f"{name.upper()} path, sparse against dense", apart, "", 1e-10, at_most=True)
        (tenth, _), (whole, peak) = _fit(name, small, traced=False), _fit(name, large, traced=True)
        yield from (tenth, whole, within(f"{name.upper()} fit with 10× the non-zeros", whole, tenth, 12))
        yield Check(f"Extra memory of a {name.upper()} fit, sparse", peak / size, " of X", 2, at_most=True)
    entries = small.X.tocoo()
    inputs = {"X": np.c_[entries.row, entries.col, entries.data], "shape": small.X.shape, "y": small.y}
    peer = program(
        "sparse cv.glmnet",
        "SPARSEDA_RSCRIPT",
        "counts.R",
        inputs,
        lambda _: None,
        limit=jobs.allow(tenth, 3, limit),
    )
    yield from (peer, faster("MGSDA fit against sparse cv.glmnet, a tenth of the rows", tenth, [peer], 3))


def _fit(name: str, problem: Problem, traced: bool) -> tuple[Timing, int]:
    """The time of a fit, with the chosen model's certified gap; and if `traced`, its peak of memory."""
    if traced:
        tracemalloc.start()
    start = time.perf_counter()
    model: Any = CLASSIFIERS[name]().fit(problem.X, problem.y)
    seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    data, coef = problem.moments, model.coef_
    if model.standardize:
        sd = data.spread * np.sqrt(data.n / (data.n - 1)) + (data.spread == 0)
        data, coef = (
            replace(data, within=data.within / sd, means=data.means / sd, center=data.center / sd),
            coef * sd,
        )
    gap = validation.assert_optimal(name, data, problem.y, model.lam_, coef, tol=1e-10, diagnose=False).gap
    return Timing(f"sparseda {name.upper()} fit, {len(problem.y):,} rows", seconds, gap), peak
