"""How kernels (the functions that numba compiles) are declared, and where their machine code is kept.

numba's own cache has three faults for a library. It is written inside the package, where pip leaves it
behind. It notices a change only in a kernel's own file, and not in a kernel that it calls. And it never
recovers from a truncated file. So the cache is in the user's cache folder, under a name that depends on
every file with kernels, and truncated files are deleted from it before it is used.

Compiling takes seconds, so the first kernel that a process does not find in the cache is announced.
"""

import contextvars
import hashlib
import logging
import pickletools
import re
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakSet

import numba
from numba.core import event
from platformdirs import user_cache_path

F = TypeVar("F", bound=Callable[..., Any])

# Kernels release the GIL and start no threads of their own, so they are safe under threads and after a fork.
# A division by 0 gives infinity or NaN, as in NumPy. Sums may be reordered and fused with products, so that
# they vectorise, but NaN and infinity keep their meaning.
_SETTINGS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}

_KERNEL_DECORATOR = re.compile(r"@[\w.]*kernel\b")

_NOTICE = "sparseda is compiling its solvers for their first use, which can take ten seconds or more."


class _CompilationNotice(event.Listener):
    """Logs a warning, once, when numba starts to compile one of `kernels`. The cache sends no such event."""

    def __init__(self) -> None:
        self.kernels: WeakSet[Callable[..., object]] = WeakSet()
        self._was_given = False

    def on_start(self, compilation: event.Event) -> None:
        if self._was_given or compilation.data["dispatcher"] not in self.kernels:
            return
        self._was_given = True
        # An audit captures what is printed in its candidate's context, and this is not the candidate's.
        contextvars.Context().run(logging.getLogger("sparseda").warning, _NOTICE)

    def on_end(self, compilation: event.Event) -> None:
        pass


_notice = _CompilationNotice()
event.register("numba:compile", _notice)


def kernel(function: F, **settings: object) -> F:
    """Compile on first use, and keep the machine code on disk if the cache folder is writable."""
    folder = _cache_folder()
    # numba reads this setting when a function is decorated. It is put back for other libraries' kernels.
    previous_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = folder
    try:
        compiled = numba.njit(cache=bool(folder), **(_SETTINGS | settings))(function)
    finally:
        numba.config.CACHE_DIR = previous_folder
    _notice.kernels.add(compiled)
    return compiled


def inner_kernel(function: F) -> F:
    """A kernel that only kernels call. It compiles sooner, as it has no entry from Python."""
    return numba.extending.register_jitable(**_SETTINGS)(function)


def ordered_kernel(function: F) -> F:
    """A kernel whose arithmetic runs in the order written, for differences that must cancel exactly."""
    return kernel(function, fastmath=False)


def ordered_inner_kernel(function: F) -> F:
    """An `inner_kernel` whose arithmetic runs in the order written."""
    return numba.extending.register_jitable(**(_SETTINGS | {"fastmath": False}))(function)


def kernels_digest(package: Path) -> str:
    """A digest of a package's location, of its files that declare kernels, and of the kernels' settings."""
    digest = hashlib.sha256(bytes(package))
    for file in sorted(package.rglob("*.py")):
        source = file.read_text(encoding="utf-8")  # This reads every kind of line ending as "\n".
        if file.name == "jit.py" or _KERNEL_DECORATOR.search(source):
            digest.update(source.encode())
    return digest.hexdigest()[:16]


@cache
def _cache_folder() -> str:
    """The folder for this version of the kernels, or "" if it cannot be written."""
    package = Path(__file__).resolve().parents[1]
    root = Path(numba.config.CACHE_DIR or user_cache_path("sparseda"))
    folder = root / f"kernels-{kernels_digest(package)}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        _delete_truncated_files(folder)
    except OSError:
        return ""
    return str(folder)


def _delete_truncated_files(folder: Path) -> None:
    """Delete the cache files that a crash or a full disk has cut short, so that numba writes them again.

    numba has no public way to do this, and only this function knows its format: an index (.nbi) is two
    pickles, and a file of code (.nbc) is one. They are parsed and never run. Should the format change, the
    worst result is that kernels are compiled again, which tests/fast/test_jit.py would notice.
    """
    for pattern, n_pickles in (("*/*.nbi", 2), ("*/*.nbc", 1)):
        for file in folder.glob(pattern):
            try:
                with file.open("rb") as stream:
                    for _ in range(n_pickles):
                        list(pickletools.genops(stream))
            except ValueError:
                file.unlink(missing_ok=True)
