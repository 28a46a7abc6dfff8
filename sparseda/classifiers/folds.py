"""Cross-validation folds as row numbers, and running a job on each through joblib."""

import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import joblib
import numpy as np
from sklearn.model_selection import PredefinedSplit, StratifiedGroupKFold, StratifiedKFold, check_cv

from sparseda.core import options
from sparseda.core.data import Array, Data, is_sparse, matrix
from sparseda.core.errors import InputError
from sparseda.fast.blas import single_threaded

Fold = tuple[Array, Array]
Progress = Callable[[int, int], object]

_cores = threading.Lock()  # held by the fit that has taken the cores


def split(data: Data, rows: Array, cv: Any, groups: Any, random_state: Any) -> list[Fold]:
    """Training and test rows from among `rows`. Every training part has every class.

    Rows of weight 0 are in neither.
    """
    rows = data.used(rows) if isinstance(cv, Integral) else rows
    y = data.y[rows]
    if groups is not None:
        if np.shape(groups) != data.y.shape:
            raise InputError(f"groups has shape {np.shape(groups)}, but X has {len(data.y)} rows")
        groups = np.asarray(groups)[rows]
    if isinstance(cv, Integral):
        splitter, labels = _stratified(options.count(cv, "cv", 2), data.classes, y, groups, random_state), y
    elif numbered(cv):
        numbers = np.asarray(cv)
        if numbers.shape != data.y.shape or numbers.dtype.kind not in "iuf" or (numbers % 1).any():
            raise InputError(f"as fold numbers, cv must be {len(data.y)} whole numbers, one for each row")
        splitter, labels, groups = PredefinedSplit(numbers[rows]), y, None
    else:
        try:
            splitter, labels = check_cv(cv, y, classifier=True), data.classes[y]
        except ValueError as error:
            raise InputError(str(error)) from None
    whole = len(rows) == len(data.y) and not is_sparse(data.X)  # a splitter would copy a sparse X into rows
    X = data.X if whole else np.empty((len(rows), 0))
    try:
        folds = [(rows[train], rows[test]) for train, test in splitter.split(X, labels, groups)]
    except (IndexError, ValueError) as error:
        raise InputError(f"cv cannot split these {len(rows)} rows: {error}") from None
    if not folds or not all(len(test) for _, test in folds):
        raise InputError("cv must give at least one fold, and test rows in each")
    folds = [(data.used(train), data.used(test)) for train, test in folds if len(data.used(test))]
    counts = np.array([np.bincount(data.y[train], minlength=len(data.classes)) for train, _ in folds])
    for i, k in np.argwhere(counts == 0):
        raise InputError(f"fold {i + 1} leaves no row of class {data.classes.tolist()[k]!r} to train on")
    return folds


def numbered(cv: Any) -> bool:
    """Whether `cv` gives each row the number of its fold."""
    return isinstance(cv, Collection) and not isinstance(cv, str) and np.isscalar(next(iter(cv), None))


def _stratified(most: int, classes: Array, y: Array, groups: Array | None, random_state: Any) -> Any:
    """At most `most` folds, and no more than the smallest class has rows, or groups."""
    kind, unit = StratifiedKFold, "row"
    if groups is not None:
        kind, unit = StratifiedGroupKFold, "group"
        y = np.unique([y, np.unique(groups, return_inverse=True)[1]], axis=1)[0]
    counts = np.bincount(y)
    if counts.min() < 2:
        raise InputError(
            f"class {classes.tolist()[counts.argmin()]!r} has only 1 {unit}, so it cannot be both trained on "
            "and tested in cross-validation. Tuning needs 2, and an estimate of its error 3; a fit at a "
            "given lam or n_features needs one fewer"
        )
    return kind(min(most, int(counts.min())), shuffle=random_state is not None, random_state=random_state)


def run(
    job: Callable[..., Any],
    data: Data,
    folds: Sequence[Fold],
    kind: str,
    n_jobs: int | None,
    threads: bool,
    progress: Progress | None,
) -> list[Any]:
    """`job(data, train, test)` for each fold, which an error calls by its `kind`.

    Unless `n_jobs` or a joblib context decides, they run in threads only if `threads` and this is not
    already a joblib worker.
    """
    backend, asked = joblib.parallel.get_active_backend()
    n_jobs = asked if n_jobs is None else n_jobs
    threaded = threads and not backend.nesting_level if n_jobs is None else n_jobs != 1
    with _take_cores() if threaded else nullcontext(False) as have_cores:
        if n_jobs is None and have_cores:
            n_jobs = _threads(data.X)
        lazily = progress and backend.supports_return_generator  # multiprocessing's results come at its end
        parallel = joblib.Parallel(n_jobs, prefer="threads", return_as="generator" if lazily else "list")
        rest = replace(data, X=np.empty(0), column_names=None)
        names, results = (f"{kind} fold {i + 1}" for i in range(len(folds))), []
        for result in parallel(map(partial(joblib.delayed(_job), job, data.X, rest), names, folds)):
            results.append(result)
            if progress:
                progress(len(results), len(folds))
    return results


def _job(job: Callable[..., Any], X: Array, rest: Data, name: str, fold: Fold) -> Any:
    """X is an argument of its own, so that Dask sends it to each worker only once."""
    try:
        return job(replace(rest, X=matrix(X)), *fold)
    except InputError as error:
        error.args = (f"in {name}, {error}",)
        raise


def _threads(X: Array) -> int:
    """A thread per core, unless together they would take more than a fifth of a large X's memory."""
    each = 128 * X.shape[1] + 2**26  # some vectors over the features, and a working set's Gram matrix
    if is_sparse(X):  # its Gram matrices are larger beside it, and may take three quarters as much
        each, budget = each + 3 * 2**26, max(6 * X.size, 6 * 10**8)
    else:
        budget = X.nbytes // 5 if X.nbytes > 2**28 else 2**30
    return max(1, min(joblib.cpu_count(), budget // each))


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
