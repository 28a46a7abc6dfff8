"""DSDA: min ‖y − β₀ − Xβ‖² + λ‖β‖₁, with y = −n/n₁ or n/n₂. It is the lasso at μ = λ/2."""

from typing import Any

import numpy as np

from sparseda.core import options
from sparseda.core.solution import Path, Solution, StoredPath
from sparseda.fast import grid
from sparseda.fast.accuracy import POLISH, TOL
from sparseda.fast.design import prepare
from sparseda.fast.grid import N_LAMS, RATIO
from sparseda.fast.lasso import lasso
from sparseda.fast.lasso.working_set import WorkingSet


def solve(X: Any, y: Any, lam: float, *, tol: float = TOL, polish: bool = POLISH) -> Solution:
    """The minimiser at `lam`, to a relative duality gap of `tol`; by coordinate descent unless `polish`."""
    return path(X, y, [options.nonnegative(lam)], tol=tol, polish=polish)[0]


def path(
    X: Any, y: Any, lams: Any = None, *, n_lams: int = N_LAMS, ratio: float = RATIO, tol: float = TOL,
    polish: bool = POLISH,
) -> Path:  # fmt: skip
    """The minimisers at `lams`; by default `n_lams` geometric steps from λ_max to `ratio`·λ_max."""
    design = prepare(X, y, "dsda")
    lams = grid.chosen(lams, lambda: lambda_max(design, y), n_lams, ratio)
    scores = np.array([-1, 1]) / design.priors
    features, values, centres, spread, l1, gap = lasso(WorkingSet(design, tol, polish), scores, lams / 2)
    objective = spread + (scores - centres) ** 2 @ design.counts + lams * l1
    intercept = -(values @ (design.center[features] * design.scale[features]))
    return StoredPath(lams, design.p, features, values, objective=objective, intercept=intercept, gap=gap)


def lambda_max(X: Any, y: Any) -> float:
    """The smallest λ at which β = 0: 2n·max|δ_j|."""
    design = prepare(X, y, "dsda")
    return float(2 * design.n * np.abs(design.delta).max())
