"""Sharing some tasks between this thread and a few helpers.

A stretch of folds can take only milliseconds, and the libraries' pools are too slow for that. joblib looks
for results only every 10 ms, and `ThreadPool` has three more threads that compete for the interpreter's lock.
`ThreadPoolExecutor` would hold up Ctrl-C, since the process waits for its threads before it ends.
"""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar

Result = TypeVar("Result")


def in_threads(tasks: Sequence[Callable[[], Result]], n_threads: int) -> Generator[Result, None, None]:
    """Yield the results of `tasks` in order, up to the first error. Once closed, it starts no more tasks."""
    futures: list[Future[Result]] = [Future() for _ in tasks]
    waiting = deque(zip(tasks, futures, strict=True))

    def run_until(is_done: Callable[[], bool]) -> None:
        while not is_done():
            try:
                task, future = waiting.popleft()
            except IndexError:  # Every task has been started.
                return
            _settle(future, task)

    try:
        for _ in range(min(n_threads, len(tasks)) - 1):
            Thread(target=run_until, args=[lambda: False], daemon=True).start()
        for future in futures:
            run_until(future.done)
            yield future.result()
    finally:
        waiting.clear()


def _settle(future: Future[Result], task: Callable[[], Result]) -> None:
    """Give the future the task's result or error. Only Ctrl-C does not wait for its turn."""
    try:
        future.set_result(task())
    except KeyboardInterrupt as interruption:
        future.set_exception(interruption)
        raise
    except BaseException as error:
        future.set_exception(error)
