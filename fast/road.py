"""ROAD: min ½wᵀΣ̂w + λ‖w‖₁ + ½γ(wᵀδ/2 − 1)².

Times n − 2, it is a lasso on W with one more row. That row is the between-class part of centred X,
rescaled, so the engine solves it with the class means weighted by `between`.
"""

from typing import Any

import numpy as np

from sparseda.core import options
from sparseda.core.formulations import formulation, with_defaults
from sparseda.core.solution import Path, Solution, StoredPath
from sparseda.fast import grid
from sparseda.fast.accuracy import POLISH, TOL
from sparseda.fast.design import Design, prepare
from sparseda.fast.grid import N_LAMS, RATIO
from sparseda.fast.lasso import lasso
from sparseda.fast.lasso.working_set import WorkingSet


@with_defaults
def solve(X: Any, y: Any, lam: float, *, gamma: float, tol: float = TOL, polish: bool = POLISH) -> Solution:
    """The minimiser at `lam`, to a relative duality gap of `tol`; by coordinate descent unless `polish`."""
    return path(X, y, [options.nonnegative(lam)], gamma=gamma, tol=tol, polish=polish)[0]


@with_defaults
def path(
    X: Any, y: Any, lams: Any = None, *, gamma: float, n_lams: int = N_LAMS, ratio: float = RATIO,
    tol: float = TOL, polish: bool = POLISH,
) -> Path:  # fmt: skip
    """The minimisers at `lams`; by default `n_lams` geometric steps from λ_max to `ratio`·λ_max."""
    design = prepare(X, y, "road")
    gamma = formulation("road").checked({"gamma": gamma}, 2, design.p)["gamma"]
    lams = grid.chosen(lams, lambda: _top(design, gamma), n_lams, ratio)
    dof, (first, second) = design.n - 2, design.priors
    between = float(np.sqrt(dof * gamma / (4 * design.n * first * second)))
    scores = 2 * between * np.array([-second, first])
    fits = lasso(WorkingSet(design, tol, polish, between), scores, dof * lams)
    misfit = (fits.centres @ [-0.5, 0.5] - 1) ** 2
    objective = fits.spread / (2 * dof) + lams * fits.l1 + gamma / 2 * misfit
    return StoredPath(lams, design.p, fits.features, fits.values, objective=objective, gap=fits.gap)


@with_defaults
def lambda_max(X: Any, y: Any, *, gamma: float) -> float:
    """The smallest λ at which w = 0: γ·max|δ_j|/2."""
    design = prepare(X, y, "road")
    return _top(design, **formulation("road").checked({"gamma": gamma}, 2, design.p))


def _top(design: Design, gamma: float) -> float:
    return gamma * float(np.abs(design.delta).max()) / 2
