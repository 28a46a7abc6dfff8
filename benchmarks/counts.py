"""Tuned classifiers on sparse counts the size of a single-cell study."""

import time
import tracemalloc
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks import jobs
from benchmarks.shapes import Problem
from benchmarks.timing import Check, Timing, faster, within
from sparseda import validation
from sparseda.classifiers import CLASSIFIERS

CLASSES, MARKERS = 10, 50


def counts(n: int, p: int, seed: int = 0) -> Problem:
    """Counts in float32 CSR, as an .h5ad file has them, of which 5% are not 0.

    The genes' rates are log-normal, and each class raises those of 50 genes by a factor of 1.5 to 4.
    """
    genes, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
    rates = np.tile(genes.lognormal(0, 1, p), (CLASSES, 1))
    for row in rates:
        row[genes.choice(p, MARKERS, replace=False)] *= genes.uniform(1.5, 4, MARKERS)
    for _ in range(8):
        rates *= 0.05 / -np.expm1(-rates).mean()
    y, blocks = np.arange(n) % CLASSES, []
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
