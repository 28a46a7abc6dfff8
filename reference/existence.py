"""Why a direction problem may have no one answer."""

from collections.abc import Iterator
from contextlib import contextmanager

import cvxpy as cp
import numpy as np
from scipy.linalg import orth

from sparseda.core.data import Array
from sparseda.core.errors import InfeasibleError, NoSolutionError, NotUniqueError, SolverError, UnboundedError
from sparseda.reference.sample import Sample
from sparseda.reference.solver import run


def require_unique(sample: Sample, design: Array, lam: float) -> None:
    """At λ = 0, the columns of `design` must be independent. A constant feature just gets 0."""
    if lam > 0:
        return
    columns = (design / _spreads(sample))[:, sample.centred.any(axis=0)]
    if (rank := np.linalg.matrix_rank(columns, rtol=1e-7)) < columns.shape[1]:
        raise NotUniqueError(
            f"lam = 0 has no unique answer, as {columns.shape[1]} features span only {rank} dimensions; "
            "give a lam above 0"
        )


def steepest_ray(sample: Sample) -> tuple[Array, float]:
    """The θ with Wθᵀ = 0 and Σ_j ‖θ_·j‖ ≤ 1 that most separates the class means, and that separation.

    For any smaller λ, a penalised problem falls without bound along θ, and by duality no β brings Σ̂β
    within λ of the mean difference.
    """
    deltas = sample.means[1:] - sample.means[0]
    theta = cp.Variable(deltas.shape, name="theta")
    spreads = _spreads(sample)
    rows = orth((sample.W / spreads).T, rcond=1e-9).T * spreads  # Clarabel stalls on W's dependent rows
    constraints = [(rows if len(rows) else sample.W) @ theta.T == 0, cp.sum(cp.norm(theta, axis=0)) <= 1]
    solved = run(cp.Problem(cp.Maximize(cp.sum(cp.multiply(deltas, theta))), constraints))
    return theta.value, float(solved.value)


@contextmanager
def above_threshold(sample: Sample, lam: float, ridge: float, error: type[NoSolutionError]) -> Iterator[None]:
    """If the solve inside fails because λ is too small, raise `error` with the smallest λ that works."""
    try:
        yield
    except (InfeasibleError, UnboundedError, SolverError) as failure:
        ray, threshold = (None, 0.0) if ridge else steepest_ray(sample)
        if lam >= threshold:
            raise SolverError(f"Clarabel failed at lam = {lam:g}, which has a solution") from failure
        below = f"at lam = {lam:g}; with these data lam must be at least {threshold:.8g}"
        if error is UnboundedError:
            raise UnboundedError(f"the objective is unbounded below {below}", ray, threshold) from None
        raise InfeasibleError(f"the constraints are infeasible {below}", threshold) from None
    require_unique(sample, sample.W, lam + ridge)


def _spreads(sample: Sample) -> Array:
    """Each column's SD, or the largest for a constant column."""
    sd = sample.centred.std(axis=0)
    return np.where(sd > 0, sd, sd.max())
