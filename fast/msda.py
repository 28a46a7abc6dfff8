"""MSDA: min Σ_k (½θ_kᵀΣ̂θ_k − (μ_k − μ₁)ᵀθ_k) + λ·Σ_j‖θ_·j‖₂, over k = 2, ..., K.

Block coordinate descent on a working set brings features in, and Newton's method finishes exactly.
"""

from typing import Any

import numpy as np

from sparseda.core import options
from sparseda.core.data import Array
from sparseda.core.errors import UnboundedError
from sparseda.core.solution import Path, Solution, StoredPath, merged
from sparseda.fast import blas, covariance, grid
from sparseda.fast.covariance import singular
from sparseda.fast.covariance.group_lasso import GroupLasso
from sparseda.fast.design import prepare

_STRIDE = 0.8  # a warm start is from no further than this


def solve(X: Any, y: Any, lam: float, *, tol: float = 1e-10, polish: bool = True) -> Solution:
    """The minimiser at one λ, with `coef` of shape (K−1, p). Under `threshold`, an `UnboundedError`."""
    return path(X, y, [options.nonnegative(lam)], tol=tol, polish=polish)[0]


@blas.single_threaded()
def path(
    X: Any,
    y: Any,
    lams: Any = None,
    *,
    n_lams: int = 100,
    ratio: float = 0.01,
    tol: float = 1e-10,
    polish: bool = True,
) -> Path:
    """The minimisers at `lams`. By default they run from λ_max to `ratio·λ_max`, but stop above `threshold`.

    `tol` is the relative duality gap. With `polish=False` this is plain block coordinate descent.
    """
    design = prepare(X, y, "msda")
    solver = GroupLasso(design, options.nonnegative(tol, "tol", positive=True), polish)
    lams = singular.default_lams(design, n_lams, ratio) if lams is None else options.grid(lams)
    distinct, back = grid.descending(lams)
    if found := singular.obstacle(design, distinct[-1]):
        raise UnboundedError(f"MSDA is unbounded below {found.reason}", found.ray, found.lower)
    cov, points, objectives = solver.cov, [], []
    for lam in distinct:
        if lam == 0:
            features, root = singular.inverse(design)
            whitened = root.T @ cov.targets[features] * cov.unit
            points.append((features, root @ whitened))
            objectives.append(-np.vdot(whitened, whitened) / 2)
            continue
        while solver.lam > lam / cov.unit:
            solver.solve(max(lam / cov.unit, _STRIDE * solver.lam))
        points.append((cov.features, solver.theta / cov.unit))
        objectives.append(_objective(cov, solver.theta, solver.lam))
    features, values = merged([(used, theta.T[None]) for used, theta in points])
    return StoredPath(lams, design.p, features, values[back], objective=np.array(objectives)[back])


def lambda_max(X: Any, y: Any) -> float:
    """The smallest λ at which every coefficient is 0."""
    return covariance.lambda_max(prepare(X, y, "msda"))


@blas.single_threaded()
def threshold(X: Any, y: Any) -> float:
    """The λ under which the objective is unbounded below. It is 0 if Σ̂ is regular."""
    return singular.threshold(prepare(X, y, "msda"))


def _objective(cov: covariance.Covariance, theta: Array, lam: float) -> float:
    fitted = theta.T @ cov.columns
    linear = lam * covariance.lengths(theta).sum() - np.vdot(cov.targets[cov.features], theta)
    return float(np.vdot(fitted, fitted) / 2 + linear)
