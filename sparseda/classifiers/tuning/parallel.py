"""Running a job on each fold: in turn, in threads, or through the caller's joblib backend."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import joblib
import numpy as np

from sparseda.classifiers.tuning.footprint import affordable_threads
from sparseda.classifiers.tuning.threads import in_threads
from sparseda.core.data import Array, Data, matrix
from sparseda.core.errors import InputError
from sparseda.core.types import Progress
from sparseda.fast._common.blas import single_threaded

AnyFold = TypeVar("AnyFold")
Result = TypeVar("Result")

_cores = threading.Lock()  # It is held by the one fit in this process that has taken the cores.


class FoldRunner(NamedTuple):
    """How folds are run.

    `kind` is what an error calls them, such as "tuning". Unless `n_jobs` or a joblib context decides,
    they run in threads if they are `worth_threads` and this is not already a joblib worker.
    """

    kind: str
    n_jobs: int | None
    worth_threads: bool
    progress: Progress | None = None

    def run(
        self, job: Callable[[Data, AnyFold], Result], data: Data, folds: Sequence[AnyFold]
    ) -> list[Result]:
        """The results of `job(data, fold)`, in the order of the folds."""
        context = joblib_context()
        n_jobs = context.n_jobs if self.n_jobs is None else self.n_jobs
        wants_cores = (self.worth_threads and not context.in_worker) if n_jobs is None else n_jobs != 1
        calls = [(job, fold, f"{self.kind} fold {number}") for number, fold in enumerate(folds, start=1)]
        with _take_cores() if wants_cores else nullcontext(False) as has_cores:
            if n_jobs is None and has_cores:
                n_jobs = affordable_threads(data.X)
            if context.has_own_workers:
                # X is an argument of its own, so that Dask sends it to each worker only once.
                without_X = replace(data, X=np.empty(0))
                tasks = (joblib.delayed(_run_elsewhere)(data.X, without_X, *call) for call in calls)
                return_as = "generator" if self.progress and context.yields_results else "list"
                return self._collect(joblib.Parallel(n_jobs, return_as=return_as)(tasks), len(calls))
            n_threads = 1 if n_jobs is None else joblib.effective_n_jobs(n_jobs)
            runs = [partial(_run_fold, data, *call) for call in calls]
            with closing(in_threads(runs, n_threads)) as results:
                return self._collect(results, len(calls))

    def _collect(self, results: Iterable[Result], total: int) -> list[Result]:
        collected = []
        for result in results:
            collected.append(result)
            if self.progress:
                self.progress(len(collected), total)
        return collected


class JoblibContext(NamedTuple):
    """What the caller's `joblib.parallel_config`, or an enclosing `joblib.Parallel`, has set."""

    n_jobs: int | None
    in_worker: bool
    yields_results: bool  # The multiprocessing backend gives its results only at its end.
    has_own_workers: bool  # The caller has chosen a backend of processes, or a cluster.


def joblib_context() -> JoblibContext:
    """The context of this thread. joblib documents no way to ask, so this alone reads its backend."""
    backend, n_jobs = joblib.parallel.get_active_backend()
    # Only a backend that the caller has chosen overrides a preference for threads.
    preferred, _ = joblib.parallel.get_active_backend(prefer="threads")
    has_own_workers = not getattr(preferred, "uses_threads", False)
    return JoblibContext(
        n_jobs, bool(backend.nesting_level), backend.supports_return_generator, has_own_workers
    )


def _run_elsewhere(
    X: Array, without_X: Data, job: Callable[[Data, AnyFold], Result], fold: AnyFold, name: str
) -> Result:
    return _run_fold(replace(without_X, X=matrix(X)), job, fold, name)


def _run_fold(data: Data, job: Callable[[Data, AnyFold], Result], fold: AnyFold, name: str) -> Result:
    try:
        return job(data, fold)
    except InputError as error:
        error.args = (f"in {name}, {error}",)
        raise


@contextmanager
def _take_cores() -> Iterator[bool]:
    """True, with BLAS on one thread; or False if another fit in this process is using the cores."""
    if not _cores.acquire(blocking=False):
        yield False
        return
    try:
        with single_threaded():
            yield True
    finally:
        _cores.release()
