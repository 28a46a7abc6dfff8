"""The steps of PLDA's ascent at one price, and a short cut through the last of them.

With the threshold t = price/2, a step is the map

    T(z) = PAβ,    β = v/‖v‖₂,    v = soft(Aᵀz, t).

It converges as a power iteration does, so it takes thousands of steps where the classes are about equally
far apart. Most of them only add digits to a fixed point that is already decided. Newton's method on
T(z) = z finds those digits in a few. With S the support of v, T has the Jacobian

    J = (PA_S·(PA_S)ᵀ − T(z)·T(z)ᵀ)/‖v‖₂,

which is symmetric and positive semidefinite. A fixed point attracts the ascent if I − J is positive definite.
Newton's method could also end at a saddle, or at another maximum. So its answer is taken only if I − J is
positive definite all the way, and the way is short.
"""

import numpy as np
from scipy.linalg import lapack

from sparseda.core.data import Array
from sparseda.core.errors import SolverError
from sparseda.fast._common.jit import kernel

MOST_STEPS = 100_000

# Steps are taken in runs, between which Ctrl-C is heard and Newton's method is tried. A run costs more than
# such a try: it has at least this many steps, and reads at least this many entries of A.
_RUN_STEPS = 32
_RUN_ENTRIES = 2**21

# These are shares of z's length.
_SLOW_STEP = 1e-4  # While steps are longer, the fixed point is seldom within reach.
_NEWTON_REACH = 3e-3  # It is short, so that the ascent itself has chosen among the maxima.

_NEWTON_STEPS = 8  # It takes about four, and a few more if the support changes on the way.


def settle(A: Array, projector: Array, price: float, z: Array, tolerance: float) -> None:
    """Move z in place to where its ascent ends, which is where a step changes no entry by `tolerance`."""
    run = _run_length(A)
    for _ in range(0, MOST_STEPS, run):
        change = _climb(A, projector, price, z, tolerance, run)
        if change <= tolerance:
            return
        if change <= _SLOW_STEP * np.linalg.norm(z):
            fixed_point = _nearby_maximum(A, projector, price, z, tolerance)
            if fixed_point is not None:
                z[:] = fixed_point
                return
    raise SolverError("the ascent did not settle")


def take_steps(A: Array, projector: Array, price: float, z: Array, tolerance: float, n_steps: int) -> None:
    """Move z in place by `n_steps` plain steps, or by fewer if it settles."""
    run = _run_length(A)
    for n_done in range(0, n_steps, run):
        if _climb(A, projector, price, z, tolerance, min(run, n_steps - n_done)) <= tolerance:
            return


def _run_length(A: Array) -> int:
    return max(_RUN_STEPS, _RUN_ENTRIES // A.size)


def _nearby_maximum(A: Array, projector: Array, price: float, start: Array, tolerance: float) -> Array | None:
    """The attracting fixed point that Newton's method finds within reach of `start`, if it finds one."""
    reach = _NEWTON_REACH * np.linalg.norm(start)
    z = start
    for _ in range(_NEWTON_STEPS):
        stepped, v, length = step(A, projector, price, z)
        if length == 0:
            return None
        if np.abs(stepped - z).max() <= tolerance:
            return stepped

        gram = projector @ ((A * (v != 0)) @ A.T) @ projector
        jacobian = (gram - np.outer(stepped, stepped)) / length
        _, correction, failed_pivot = lapack.dposv(np.eye(len(z)) - jacobian, stepped - z)
        z = z + correction
        if failed_pivot or np.linalg.norm(z - start) > reach:
            return None
    return None


@kernel
def _climb(A: Array, projector: Array, price: float, z: Array, tolerance: float, n_steps: int) -> float:
    """Take up to `n_steps` in place, until one changes no entry by `tolerance`. Return the last change."""
    change = np.inf
    for _ in range(n_steps):
        stepped, _, _ = step(A, projector, price, z)
        change = 0.0
        for k in range(len(z)):
            change = max(change, abs(stepped[k] - z[k]))
            z[k] = stepped[k]
        if change <= tolerance:
            break
    return change


@kernel
def step(A: Array, projector: Array, price: float, z: Array) -> tuple[Array, Array, float]:
    """T(z), v and ‖v‖₂. All are 0 if no feature passes the threshold."""
    threshold = price / 2
    v = np.dot(z, A)
    squares = 0.0
    for j in range(len(v)):
        v[j] -= min(max(v[j], -threshold), threshold)  # soft-thresholding
        squares += v[j] * v[j]
    length = np.sqrt(squares)
    stepped = np.dot(projector, np.dot(A, v))
    if length > 0:
        for k in range(len(stepped)):
            stepped[k] /= length
    return stepped, v, length
