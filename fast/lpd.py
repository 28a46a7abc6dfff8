"""LPD: min ‖β‖₁ s.t. ‖Σ̂β − δ‖∞ ≤ λ. It is the Dantzig selector for the equations Σ̂β = δ."""

from typing import Any

import numpy as np

from sparseda.core import options
from sparseda.core.errors import InfeasibleError
from sparseda.core.solution import Path, Solution, StoredPath, merged
from sparseda.fast import blas, covariance, grid
from sparseda.fast.accuracy import TOL, reached
from sparseda.fast.covariance import singular
from sparseda.fast.covariance.dantzig import Dantzig
from sparseda.fast.design import prepare


def solve(X: Any, y: Any, lam: float, *, tol: float = TOL) -> Solution:
    """The minimiser at one λ, with its multipliers as `dual`. Under `threshold`, an `InfeasibleError`."""
    return path(X, y, [options.nonnegative(lam)], tol=tol)[0]


@blas.single_threaded()
def path(
    X: Any, y: Any, lams: Any = None, *, n_lams: int = grid.N_LAMS, ratio: float = grid.RATIO,
    tol: float = TOL,
) -> Path:  # fmt: skip
    """The minimisers at `lams`. By default they run from λ_max to `ratio·λ_max`, but stop above `threshold`.

    `tol` bounds the relative violation of any constraint, of the problem or of its dual.
    """
    design = prepare(X, y, "lpd")
    solver = Dantzig(design, options.nonnegative(tol, "tol", positive=True))
    lams = singular.solvable(design, lams, n_lams, ratio, _infeasible)
    distinct, back = grid.descending(lams)
    cov, pairs, gaps = solver.cov, [], []
    for lam in distinct:
        gaps.append(solver.solve(lam / cov.unit))
        pairs.append((cov.features, np.hstack([solver.beta, solver.dual / cov.unit]).T[None] / cov.unit))
    features, values = merged(pairs)
    betas, duals = values[back].swapaxes(0, 1)
    objective, gap = np.abs(betas).sum(axis=1), reached(np.array(gaps)[back], solver.tol)
    dual = StoredPath(lams, design.p, features, duals, objective=objective)
    return StoredPath(lams, design.p, features, betas, objective=objective, gap=gap, dual=dual)


def lambda_max(X: Any, y: Any) -> float:
    """The smallest λ at which every coefficient is 0."""
    return covariance.lambda_max(prepare(X, y, "lpd"))


def threshold(X: Any, y: Any) -> float:
    """The smallest λ at which the constraints can be met. It is 0 if Σ̂ is regular."""
    return singular.threshold(prepare(X, y, "lpd"))


def _infeasible(found: singular.Bounds) -> InfeasibleError:
    return InfeasibleError(f"LPD is infeasible {found.reason}", found.lower, found.ray)
