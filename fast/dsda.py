"""DSDA: min ‖y − β₀ − Xβ‖² + λ‖β‖₁, with y = −n/n₁ or n/n₂. It is the lasso at μ = λ/2."""

from typing import Any

import numpy as np

from sparseda.core import options
from sparseda.core.solution import Path, Solution, StoredPath
from sparseda.fast import grid
from sparseda.fast.design import prepare
from sparseda.fast.lasso import lasso
from sparseda.fast.lasso.working_set import WorkingSet


def solve(X: Any, y: Any, lam: float, *, tol: float = 1e-10, polish: bool = True) -> Solution:
    """The minimiser at `lam`, to a relative duality gap of `tol`. Without `polish`, by plain descent."""
    return path(X, y, [options.nonnegative(lam)], tol=tol, polish=polish)[0]


def path(
    X: Any, y: Any, lams: Any = None, *, n_lams: int = 100, ratio: float = 0.01, tol: float = 1e-10,
    polish: bool = True,
) -> Path:  # fmt: skip
    """The minimisers at `lams`; by default `n_lams` geometric steps from λ_max to `ratio`·λ_max."""
    design = prepare(X, y, "dsda")
    lams = grid.geometric(lambda_max(design, y), n_lams, ratio) if lams is None else options.grid(lams)
    scores = np.array([-1, 1]) / design.priors
    features, values, spread = lasso(WorkingSet(design, tol, polish), scores, lams / 2)
    misfit = (scores - values @ design.means[:, features].T) ** 2 @ design.counts
    objective = spread + misfit + lams * np.abs(values).sum(axis=1)
    intercept = -values @ (design.center[features] * design.scale[features])
    return StoredPath(lams, design.p, features, values, objective=objective, intercept=intercept)


def lambda_max(X: Any, y: Any) -> float:
    """The smallest λ at which β = 0: 2n·max|δ_j|."""
    design = prepare(X, y, "dsda")
    return float(2 * design.n * np.abs(design.delta).max())
