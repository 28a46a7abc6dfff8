"""MSDA: min Σ_k (½θ_kᵀΣ̂θ_k − (μ_k − μ₁)ᵀθ_k) + λ·Σ_j‖θ_·j‖₂, over k = 2, ..., K.

Block coordinate descent on a working set brings features in, and Newton's method finishes exactly.
"""

from typing import Any

import numpy as np

from sparseda.core import options
from sparseda.core.errors import UnboundedError
from sparseda.core.solution import Path, Solution, StoredPath, merged
from sparseda.fast import blas, covariance, grid
from sparseda.fast.accuracy import POLISH, TOL, reached
from sparseda.fast.covariance import singular
from sparseda.fast.covariance.group_lasso import GroupLasso
from sparseda.fast.design import prepare


def solve(X: Any, y: Any, lam: float, *, tol: float = TOL, polish: bool = POLISH) -> Solution:
    """The minimiser at one λ, with `coef` of shape (K−1, p). Under `threshold`, an `UnboundedError`."""
    return path(X, y, [options.nonnegative(lam)], tol=tol, polish=polish)[0]


@blas.single_threaded()
def path(
    X: Any, y: Any, lams: Any = None, *, n_lams: int = grid.N_LAMS, ratio: float = grid.RATIO,
    tol: float = TOL, polish: bool = POLISH,
) -> Path:  # fmt: skip
    """The minimisers at `lams`. By default they run from λ_max to `ratio·λ_max`, but stop above `threshold`.

    `tol` is the relative duality gap. With `polish=False` this is plain block coordinate descent.
    """
    design = prepare(X, y, "msda")
    solver = GroupLasso(design, options.nonnegative(tol, "tol", positive=True), polish)
    lams = singular.solvable(design, lams, n_lams, ratio, _unbounded)
    distinct, back = grid.descending(lams)
    cov, thetas, results = solver.cov, [], []
    for lam in distinct:
        results.append(solver.solve(lam / cov.unit))
        thetas.append((cov.features, solver.theta.T[None] / cov.unit))
    (features, values), (objective, gaps) = merged(thetas), np.array(results)[back].T
    return StoredPath(
        lams, design.p, features, values[back], objective=objective, gap=reached(gaps, solver.tol)
    )


def lambda_max(X: Any, y: Any) -> float:
    """The smallest λ at which every coefficient is 0."""
    return covariance.lambda_max(prepare(X, y, "msda"))


def threshold(X: Any, y: Any) -> float:
    """The λ under which the objective is unbounded below. It is 0 if Σ̂ is regular."""
    return singular.threshold(prepare(X, y, "msda"))


def _unbounded(found: singular.Bounds) -> UnboundedError:
    return UnboundedError(f"MSDA is unbounded below {found.reason}", found.ray, found.lower)
