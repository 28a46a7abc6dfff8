"""Refusing a job that cannot fit in memory, before it takes any.

Linux grants most requests for memory, and kills the process later if it uses too much. So the need has to be
compared with the limits beforehand. What other programs use is not counted, since they may give it back: only
a job that could never fit is refused. Nor is swap, on which a solver would not finish.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sparseda.core.errors import InputError

FLOAT_BYTES = 8

# A smaller need is not checked. It is less than the imported libraries take, and small solves are many.
_LEAST_CHECKED_BYTES = 64 * 2**20

# Linux limits a container, or a job on a cluster, through the control groups that this file lists.
_OWN_GROUPS = Path("/proc/self/cgroup")
_GROUPS_FOLDER = Path("/sys/fs/cgroup")


class TooLargeError(InputError):
    """A job cannot fit in memory. Unlike other bad input, that says nothing about the data's values."""


class _Limit(NamedTuple):
    """A limit in bytes, how much of it this process has taken, and words for what sets it."""

    size: int
    taken: int
    source: str

    @property
    def left(self) -> int:
        return max(self.size - self.taken, 0)


def require_memory(n_bytes: int, job: str) -> None:
    """Raise `TooLargeError` unless this process can take `n_bytes` more. `job` says what they are for."""
    if n_bytes < _LEAST_CHECKED_BYTES:
        return
    limit = min(_limits(), key=lambda each: each.left)
    if n_bytes > limit.left:
        raise TooLargeError(
            f"{job} needs about {_in_words(n_bytes)} of memory, but {limit.source} "
            f"{_in_words(limit.size)}, of which {_in_words(limit.left)} is left"
        )


def require_square_matrices(count: int, size: int, job: str) -> None:
    """Require the memory for `count` matrices of float64, each `size` × `size`."""
    require_memory(count * FLOAT_BYTES * size**2, job)


def _limits() -> Iterator[_Limit]:
    import psutil  # Most programs never need it, and so do not wait for its import.

    process = psutil.Process()
    usage = process.memory_info()
    # The pages of a mapped file, such as a large X, can be dropped at any time. Only Linux counts them apart.
    resident = usage.rss - getattr(usage, "shared", 0)
    yield _Limit(psutil.virtual_memory().total, resident, "this machine has")
    if sys.platform != "linux":
        return
    address_space, _ = process.rlimit(psutil.RLIMIT_AS)
    if address_space != psutil.RLIM_INFINITY:
        yield _Limit(address_space, usage.vms, "the address space (ulimit -v) is limited to")
    for file in _group_limit_files():
        try:
            size = int(file.read_text())
        except (OSError, ValueError):  # There is no such file, or it says "max".
            continue
        yield _Limit(size, resident, "this container or cluster job is limited to")


def _group_limit_files() -> Iterator[Path]:
    """Where the limits of this process's control groups may be, and those of the groups above them."""
    try:
        lines = _OWN_GROUPS.read_text().splitlines()
    except OSError:
        return
    for line in lines:
        _, controllers, path = line.split(":", maxsplit=2)
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            if not controllers:  # Version 2 has one tree for all controllers.
                yield _GROUPS_FOLDER / folder / "memory.max"
            elif "memory" in controllers.split(","):
                yield _GROUPS_FOLDER / "memory" / folder / "memory.limit_in_bytes"


def _in_words(n_bytes: int) -> str:
    if n_bytes < 2**30:
        return f"{n_bytes / 2**20:,.0f} MiB"
    return f"{n_bytes / 2**30:,.1f} GiB"
