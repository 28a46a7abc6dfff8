"""ROAD: min ½wᵀΣ̂w + λ‖w‖₁ + ½γ(wᵀδ/2 − 1)².

Times n − 2, it is a lasso on W with one more row. That row is the between-class part of centred X,
rescaled, so the engine solves it with the class means weighted by `between`.
"""

from typing import Any

import numpy as np

from sparseda.core import options
from sparseda.core.solution import Path, Solution, StoredPath
from sparseda.fast import grid
from sparseda.fast.design import prepare
from sparseda.fast.lasso import lasso
from sparseda.fast.lasso.working_set import WorkingSet


def solve(
    X: Any, y: Any, lam: float, *, gamma: float = 10.0, tol: float = 1e-10, polish: bool = True
) -> Solution:
    """The minimiser at `lam`, to a relative duality gap of `tol`. Without `polish`, by plain descent."""
    return path(X, y, [options.nonnegative(lam)], gamma=gamma, tol=tol, polish=polish)[0]


def path(
    X: Any, y: Any, lams: Any = None, *, gamma: float = 10.0, n_lams: int = 100, ratio: float = 0.01,
    tol: float = 1e-10, polish: bool = True,
) -> Path:  # fmt: skip
    """The minimisers at `lams`; by default `n_lams` geometric steps from λ_max to `ratio`·λ_max."""
    design = prepare(X, y, "road")
    top = lambda_max(design, y, gamma=gamma)
    lams = grid.geometric(top, n_lams, ratio) if lams is None else options.grid(lams)
    dof, (first, second) = design.n - 2, design.priors
    between = float(np.sqrt(dof * gamma / (4 * design.n * first * second)))
    scores = 2 * between * np.array([-second, first])
    features, values, spread = lasso(WorkingSet(design, tol, polish, between), scores, dof * lams)
    misfit = (values @ design.delta[features] / 2 - 1) ** 2
    objective = spread / (2 * dof) + lams * np.abs(values).sum(axis=1) + gamma * misfit / 2
    return StoredPath(lams, design.p, features, values, objective=objective)


def lambda_max(X: Any, y: Any, *, gamma: float = 10.0) -> float:
    """The smallest λ at which w = 0: γ·max|δ_j|/2."""
    return (
        options.nonnegative(gamma, "gamma", positive=True)
        * float(np.abs(prepare(X, y, "road").delta).max())
        / 2
    )
