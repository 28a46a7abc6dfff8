"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core.cpu import CPUTargetOptions

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning. Kernels release
# the GIL and start no threads of their own, which makes them safe under threads and after a fork.
_SETTINGS = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}


def kernel(function: F, **settings: Any) -> F:
    """Compile on first use, and keep the machine code on disk if any cache folder is writable."""
    settings = {**_SETTINGS, "no_cfunc_wrapper": True, **settings}
    try:
        return numba.njit(cache=True, **settings)(function)
    except RuntimeError:
        return numba.njit(**settings)(function)


def borrowing_kernel(function: F) -> F:
    """A kernel that allocates nothing, and so can skip reference counts: a quarter of a small solve.

    The option is numba's own, not a public one, so it is used only where it exists.
    """
    return kernel(function, **({"_nrt": False} if hasattr(CPUTargetOptions, "_nrt") else {}))


def ordered_kernel(function: F) -> F:
    """A kernel whose arithmetic runs in the order written, for differences that must cancel exactly."""
    return kernel(function, fastmath=False)
