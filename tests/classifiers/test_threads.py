"""Tasks that are shared between the caller's thread and its helpers."""

import threading
from functools import partial

import numpy as np
import pytest
from samples import sample

from sparseda import PAM
from sparseda.classifiers import search
from sparseda.classifiers.tuning import parallel
from sparseda.classifiers.tuning.threads import in_threads

PATIENCE = 60  # seconds, after which a thread that waits for another gives up


def test_tasks_run_together_in_the_caller_and_its_helpers_and_come_in_order():
    all_started = threading.Barrier(3, timeout=PATIENCE)

    def task(number):
        all_started.wait()
        return number, threading.get_ident()

    numbers, threads = zip(*in_threads([partial(task, number) for number in range(6)], 3), strict=True)
    assert numbers == (0, 1, 2, 3, 4, 5)
    assert len(set(threads)) == 3
    assert threading.get_ident() in threads


@pytest.mark.parametrize("kind", [ValueError, SystemExit])
def test_the_first_task_to_fail_in_order_gives_the_error_though_a_later_one_fails_sooner(kind):
    later_has_run = threading.Event()

    def first():
        later_has_run.wait(PATIENCE)
        raise kind("first")

    def later():
        later_has_run.set()
        raise kind("later")

    with pytest.raises(kind, match="first"):
        list(in_threads([first, later], 2))


def test_ctrl_c_waits_for_no_helper_and_starts_no_more_tasks():
    caller = threading.current_thread()
    both_started = threading.Barrier(2, timeout=PATIENCE)
    may_end = threading.Event()
    started = []
    ended = []

    def task():
        started.append(threading.current_thread())
        both_started.wait()
        if threading.current_thread() is caller:
            raise KeyboardInterrupt
        ended.append(may_end.wait(PATIENCE))

    with pytest.raises(KeyboardInterrupt):
        list(in_threads([task] * 5, 2))
    assert not ended
    may_end.set()
    (helper,) = set(started) - {caller}
    helper.join(PATIENCE)
    assert (len(started), ended) == (2, [True])


@pytest.mark.parametrize(
    ("few_cells", "seconds", "n_threads"),
    [(np.inf, np.inf, 1), (0, np.inf, 2), (np.inf, 0, 2)],
    ids=["small and quick", "large", "slow"],
)
def test_folds_get_threads_by_default_if_x_is_large_or_the_path_is_slow(
    few_cells, seconds, n_threads, monkeypatch
):
    used = set()

    def recorded(tasks, n_threads):
        used.add(n_threads)
        return in_threads(tasks, n_threads)

    monkeypatch.setattr(search, "FEW_CELLS", few_cells)
    monkeypatch.setattr(search, "WORTH_THREADS", seconds)
    monkeypatch.setattr(parallel, "affordable_threads", lambda X: 2)
    monkeypatch.setattr(parallel, "in_threads", recorded)
    PAM().fit(*sample())
    assert used == {n_threads}
