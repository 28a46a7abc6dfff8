"""LPD: min ‖β‖₁ s.t. ‖Σ̂β − δ‖∞ ≤ λ, by generating rows and columns over HiGHS."""

from dataclasses import replace
from typing import Any

import numpy as np

from sparseda.core import options
from sparseda.core.data import Array
from sparseda.core.errors import InfeasibleError
from sparseda.core.solution import Path, Solution, StoredPath, merged
from sparseda.fast import blas, covariance, grid
from sparseda.fast.covariance import singular
from sparseda.fast.covariance.simplex import Simplex
from sparseda.fast.design import prepare


def solve(X: Any, y: Any, lam: float, *, tol: float = 1e-10) -> Solution:
    """The minimiser at one λ, with its multipliers as `dual`. Under `threshold`, an `InfeasibleError`."""
    return path(X, y, [options.nonnegative(lam)], tol=tol)[0]


@blas.single_threaded()
def path(
    X: Any, y: Any, lams: Any = None, *, n_lams: int = 100, ratio: float = 0.01, tol: float = 1e-10
) -> Path:
    """The minimisers at `lams`. By default they run from λ_max to `ratio·λ_max`, but stop above `threshold`.

    `tol` bounds the relative violation of any constraint, of the problem or of its dual.
    """
    design = prepare(X, y, "lpd")
    solver = Simplex(design, options.nonnegative(tol, "tol", positive=True))
    lams = singular.default_lams(design, n_lams, ratio) if lams is None else options.grid(lams)
    distinct, back = grid.descending(lams)
    if found := singular.obstacle(design, distinct[-1]):
        raise InfeasibleError(f"LPD is infeasible {found.reason}", found.lower)
    cov, betas, duals = solver.cov, [], []
    for lam in distinct:
        if lam == 0:
            features, root = singular.inverse(design)
            beta = root @ (root.T @ design.delta[features, None])
            betas.append((features, beta))
            duals.append((features, root @ (root.T @ np.sign(beta))))
            continue
        solver.solve(lam / cov.unit)
        betas.append((cov.features, solver.beta / cov.unit))
        duals.append((cov.features, solver.dual / cov.unit**2))
    features, values = merged([(used, beta.T) for used, beta in betas])
    return _Path(lams, design.p, features, values[back], [duals[i] for i in back])


def lambda_max(X: Any, y: Any) -> float:
    """The smallest λ at which every coefficient is 0."""
    return covariance.lambda_max(prepare(X, y, "lpd"))


@blas.single_threaded()
def threshold(X: Any, y: Any) -> float:
    """The smallest λ at which the constraints can be met. It is 0 if Σ̂ is regular."""
    return singular.threshold(prepare(X, y, "lpd"))


class _Path(StoredPath):
    """The multipliers are as sparse as the coefficients, and are stored so too."""

    def __init__(
        self, lams: Array, n_features: int, features: Array, values: Array, duals: list[tuple[Array, Array]]
    ) -> None:
        super().__init__(lams, n_features, features, values, objective=np.abs(values).sum(axis=1))
        self._duals = duals

    def _solution(self, i: int) -> Solution:
        dual, (features, values) = np.zeros(self._n_features), self._duals[i]
        dual[features] = values[:, 0]
        return replace(super()._solution(i), dual=dual)
