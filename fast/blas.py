"""BLAS on one thread, for work made of many small products and factorisations.

NumPy and SciPy each bring their own BLAS. When calls alternate between them, the two pools of threads
spin against each other, and a solve can take ten times as long.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import scipy.linalg  # noqa: F401  # the controller finds only libraries that are loaded
from threadpoolctl import ThreadpoolController

_controller = ThreadpoolController().select(user_api="blas")
_lock, _limit = threading.RLock(), ExitStack()
_users = 0


@contextmanager
def single_threaded() -> Iterator[None]:
    """The setting is the whole process's, so the first thread in changes it and the last out restores it."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_controller.limit(limits=1))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()


if hasattr(os, "register_at_fork"):  # a child must not inherit the lock from a thread that it lacks
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)
