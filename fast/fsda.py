"""FSDA: min ‖Wβ‖²/n + λ‖β‖₁ subject to δᵀβ = 1.

On the constraint, ‖Wβ‖² and ‖X̃β‖² differ by a constant, so this is DSDA's lasso with the size of the
target left free as the multiplier (Theorem 1). The engine solves for that size in each exact step.
"""

from typing import Any

import numpy as np

from sparseda.core import options
from sparseda.core.data import Array
from sparseda.core.errors import InfeasibleError
from sparseda.core.solution import Path, Solution, StoredPath
from sparseda.fast import grid
from sparseda.fast.accuracy import POLISH, TOL
from sparseda.fast.design import Design, prepare
from sparseda.fast.grid import N_LAMS, RATIO
from sparseda.fast.lasso import lasso
from sparseda.fast.lasso.working_set import WorkingSet

TIE = 1e-12  # values of |δ_j| this close, relatively, count as equal


def solve(X: Any, y: Any, lam: float, *, tol: float = TOL, polish: bool = POLISH) -> Solution:
    """The minimiser at `lam`, to a relative duality gap of `tol`; by coordinate descent unless `polish`."""
    return path(X, y, [options.nonnegative(lam)], tol=tol, polish=polish)[0]


def path(
    X: Any, y: Any, lams: Any = None, *, n_lams: int = N_LAMS, ratio: float = RATIO, tol: float = TOL,
    polish: bool = POLISH,
) -> Path:  # fmt: skip
    """The minimisers at `lams`; by default `n_lams` values from λ_max that span DSDA's path to `ratio`."""
    design = prepare(X, y, "fsda")
    members = WorkingSet(design, tol, polish, constrained=True)
    top, size = _top(design, members.norms), np.abs(design.delta)
    best = int(size.argmax())
    unit = 2 * design.priors[0] * design.priors[1] * size[best]
    lams = _default_grid(top, unit, n_lams, ratio) if lams is None else options.grid(lams)
    members.start(size)
    members.seed(best, 1 / design.delta[best])
    # Past λ_max the answer stays put, and a larger λ would only drown the quadratic term in rounding.
    mus = design.n / 2 * np.minimum(lams, 2 * top + unit)
    features, values, _, spread, l1, gap = lasso(members, np.array([-1, 1]) / design.counts, mus)
    level = values @ design.delta[features]
    q, values = spread / (design.n * level**2), values / level[:, None]
    total = q + lams * l1 / level
    return StoredPath(lams, design.p, features, values, objective=total, multiplier=total + q, gap=gap)


def lambda_max(X: Any, y: Any) -> float:
    """The smallest λ from which β stays at its sparsest, on the features with the largest |δ_j|."""
    design = prepare(X, y, "fsda")
    return _top(design, design.norms())


def _top(design: Design, norms: Array) -> float:
    n, delta, size = design.n, design.delta, np.abs(design.delta)
    if not (size > 1e-14 / n**0.5 * norms).any():
        raise InfeasibleError("FSDA is infeasible: the two class means are equal, so no β has δᵀβ = 1")
    largest = size.max()
    tied = (size >= (1 - TIE) * largest).nonzero()[0]
    beta = _shares(design, tied) / delta[tied]
    within = beta @ design.columns(tied, between=0)
    # Feature j is optimal at 0 while |pull_j − λ·δ_j/largest| ≤ λ.
    pull = 2 / n * (design.dot(within[None], between=0)[0] - (within @ within) * delta)
    pull[np.abs(pull) <= 1e-14 / n * (np.abs(beta) @ norms[tied]) * norms] = 0
    room = largest + np.sign(pull) * delta
    return float(largest * (np.abs(pull) / np.where(room > TIE * largest, room, np.inf)).max())


def _shares(design: Design, tied: Array) -> Array:
    """The split of δᵀβ = 1 among tied features that has the least variance."""
    if len(tied) == 1:
        return np.ones(1)
    from scipy.optimize import nnls

    columns = design.columns(tied) / design.delta[tied, None]
    shares = nnls(columns.T, (np.array([-1, 1]) / design.priors)[design.y], maxiter=50 * len(tied))[0]
    return shares / shares.sum()


def _default_grid(top: float, unit: float, n_lams: int, ratio: float) -> Array:
    """Geometric in u = λ/(λ + unit), which is about DSDA's λ/λ_max for the same direction."""
    if top == 0:
        return np.array([unit])  # any λ gives the same point, and 0 might not have a unique one
    first = top / (top + unit)
    ratio = options.nonnegative(ratio, "ratio", positive=True)
    u = grid.geometric(first, n_lams, min(ratio / first, np.sqrt(ratio)))[1:]
    return np.concatenate([[top], unit * u / (1 - u)])
