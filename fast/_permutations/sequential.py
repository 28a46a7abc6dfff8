"""Permutation p-values for many gene sets, each from as many permutations as it needs.

A set stops when `ENOUGH_EXCEEDANCES` permutations have matched its statistic (Besag and Clifford 1991).
The others go on in rounds, until they would all be discoveries even if they stopped at the next permutation.
"""

import math
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial

import joblib
import numpy as np

from sparseda.core.data import Array, Data, dense, unscanned
from sparseda.core.memory import FLOAT_BYTES, require_memory
from sparseda.fast._common.blas import single_threaded
from sparseda.fast._data.dense import BLOCK, LEAST_WIDTH
from sparseda.fast._data.design import Design
from sparseda.fast._permutations.labellings import Labellings
from sparseda.fast._permutations.permutations import Fit, Refitter

# A p-value that rests on this many exceedances has a relative standard error of at most 1/√25, or 20%.
ENOUGH_EXCEEDANCES = 25
# The permutations of the first round. A design with no more labellings than this has them all tried.
FIRST_ROUND = 1000
# The false discovery rate at which further permutations could change no set's verdict.
RESOLVED_FDR = 0.05
# The permutations that are drawn and solved together. A null set seldom needs a second block.
_BLOCK = 100
# A statistic this close to the observed one, relatively, equals it but for round-off.
_TIE = 1e-9


class SetTest:
    """The permutation test of some `columns` of the data, as far as it has gone.

    Attributes
    ----------
    observed : Fit
        FSDA under the true labels. Its features are places in `columns`.
    permutations, exceedances : int
        The permutations tried, and those among them whose statistic was at least the observed one.
    stopped : bool
        Whether the test ended early because it had enough exceedances.
    """

    def __init__(self, data: Data, columns: Array, batches: Array) -> None:
        self._data = data
        self._columns = columns
        self._batches = batches
        self.observed = Fit(0.0, np.arange(0), np.nan)
        self.permutations = 0
        self.exceedances = 0
        self.stopped = False

    @property
    def p_value(self) -> float:
        """Besag and Clifford's p-value. Unless the test stopped early, the true labels count as a draw."""
        if self.stopped:
            return self.exceedances / self.permutations
        return (self.exceedances + 1) / (self.permutations + 1)

    def advance(self, blocks: Iterable[Array], stop_early: bool, cancelled: threading.Event) -> None:
        """Try some more blocks of labellings. The set's Gram matrix is held only during the call."""
        refitter = self._refitter(cancelled)
        if refitter is not None:
            self.observed = refitter.fit(self._data.y)

        for block in blocks:
            statistics = np.zeros(len(block)) if refitter is None else refitter.statistics(block)
            exceeding = np.flatnonzero(statistics >= (1 - _TIE) * self.observed.statistic)
            needed = ENOUGH_EXCEEDANCES - self.exceedances
            if stop_early and len(exceeding) >= needed:
                self.permutations += int(exceeding[needed - 1]) + 1
                self.exceedances += needed
                self.stopped = True
                return
            self.permutations += len(block)
            self.exceedances += len(exceeding)

    def _refitter(self, cancelled: threading.Event) -> Refitter | None:
        """Prepare the set's columns, or return None if none of them varies within a batch."""
        n = len(self._batches)
        size = len(self._columns)
        require_memory(FLOAT_BYTES * n * size, f"a dense copy of a set's {size:,} columns")
        values = np.empty((n, size), order="F")
        for places, block in dense_blocks(self._data.X, self._columns):
            values[:, places] = _centred_in_batches(block, self._batches)
        if not values.any():
            return None
        design = Design(unscanned(values, self._data.y, "fsda"), "fsda", standardize=True)
        return Refitter(design, self._batches, cancelled)


def run_tests(
    tests: list[SetTest],
    labellings: Labellings,
    permutations: int | None,
    seed: int,
    n_jobs: int | None,
    progress: Callable[[int, int], object] | None,
) -> None:
    """Advance each test by `permutations`, or if that is None, until its p-value is resolved."""
    threads = -1 if n_jobs is None else n_jobs
    done = 0

    def run_round(running: list[SetTest], blocks: Callable[[], Iterable[Array]], stop_early: bool) -> None:
        nonlocal done
        total = done + len(running)
        cancelled = threading.Event()
        jobs = (joblib.delayed(test.advance)(blocks(), stop_early, cancelled) for test in running)
        with single_threaded(), ExitStack() as on_leaving:
            on_leaving.callback(cancelled.set)  # After Ctrl-C or an error, joblib leaves its threads running.
            for _ in joblib.Parallel(threads, backend="threading", return_as="generator")(jobs):
                done += 1
                if progress is not None:
                    progress(done, total)

    if permutations is not None:
        run_round(tests, partial(_random_blocks, labellings, seed, 0, permutations), stop_early=False)
        return

    if labellings.count <= FIRST_ROUND:
        others = labellings.all_others()
        run_round(tests, lambda: [others], stop_early=False)
        return

    running = tests
    start = 0
    end = FIRST_ROUND
    while start < end:
        run_round(running, partial(_random_blocks, labellings, seed, start, end), stop_early=True)
        running = [test for test in running if not test.stopped]
        start = end
        end = _permutations_to_resolve(len(running), len(tests))


def _permutations_to_resolve(n_running: int, n_sets: int) -> int:
    """The number of permutations after which the sets still running would all be discoveries.

    After B permutations, a running set's p-value can only end under ENOUGH_EXCEEDANCES/B. Benjamini and
    Hochberg's rule takes all of those sets once that bound is at most RESOLVED_FDR · n_running/n_sets.
    """
    if n_running == 0:
        return 0
    needed = ENOUGH_EXCEEDANCES * n_sets / (RESOLVED_FDR * n_running)
    return _BLOCK * math.ceil(needed / _BLOCK)


def _random_blocks(labellings: Labellings, seed: int, start: int, end: int) -> Iterator[Array]:
    """Draw the permutations from number `start` to `end`. Each block has its own seed, shared by all sets."""
    for first in range(start, end, _BLOCK):
        rng = np.random.default_rng([seed, first])
        yield labellings.draw(min(_BLOCK, end - first), rng)


def dense_blocks(X: Array, columns: Array) -> Iterator[tuple[slice, Array]]:
    """X[:, columns] in dense blocks, each with its place in `columns`. Ctrl-C is seen between them."""
    width = max(LEAST_WIDTH, BLOCK // X.shape[0])
    for start in range(0, len(columns), width):
        places = slice(start, start + width)
        yield places, dense(X[:, columns[places]])


def _centred_in_batches(values: Array, batches: Array) -> Array:
    """A float64 copy of `values`, less each batch's column means."""
    centred = values.astype(np.float64)
    for batch in range(batches.max() + 1):
        rows = np.flatnonzero(batches == batch)
        # Subtracting one row first leaves exact zeros where a column is constant in the batch.
        shifted = centred[rows] - centred[rows[0]]
        centred[rows] = shifted - shifted.mean(axis=0)
    return centred
