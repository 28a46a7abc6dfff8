"""Why a direction problem may have no answer, or more than one.

W is X with each row's class mean removed, and Σ̂ = WᵀW/(n − K) is the pooled covariance. Along a direction
θ with Wθ = 0 the classes have no variance, so only the penalty holds θ back.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import cvxpy as cp
import numpy as np
from scipy.linalg import orth

from sparseda.core.child import decompose
from sparseda.core.data import Array
from sparseda.core.errors import InfeasibleError, NoSolutionError, NotUniqueError, SolverError, UnboundedError
from sparseda.reference._support.penalty import Penalty
from sparseda.reference._support.sample import Sample
from sparseda.reference._support.solver import run

# These are singular values, as shares of the largest, of columns that have been scaled to SD 1.
_DEPENDENT_COLUMNS = 1e-7  # the loss sees its square, which is lost in rounding
_DEPENDENT_ROWS = 1e-9  # well above the rounding that stands for the K exact dependencies among W's rows


def require_unique(sample: Sample, design: Array, lam: float, penalty: Penalty) -> None:
    """Raise unless the unpenalised columns of `design` are independent. A constant one just gets 0."""
    weights = np.ones(sample.p) if penalty.weights is None else penalty.weights
    is_unpenalised = weights == 0 if lam > 0 else weights < np.inf
    is_free = is_unpenalised & sample.varies
    if penalty.ridge > 0 or not is_free.any():
        return
    free_columns = (design / _deviations(sample))[:, is_free]
    rank = decompose(np.linalg.matrix_rank, free_columns, rtol=_DEPENDENT_COLUMNS)
    if rank == is_free.sum():
        return
    reason = f"has no unique answer, as {is_free.sum()} features span only {rank} dimensions"
    if lam > 0:
        raise NotUniqueError(f"a weight of 0 {reason}; penalise some")
    raise NotUniqueError(f"lam = 0 {reason}; give a lam above 0")


def steepest_ray(sample: Sample) -> tuple[Array, float]:
    """The θ with Wθᵀ = 0 and Σ_j ‖θ_·j‖ ≤ 1 that most separates the class means, and that separation.

    For any smaller λ, a penalised problem falls without bound along θ, and by duality no β brings Σ̂β
    within λ of the mean difference.
    """
    # Clarabel stalls on W's dependent rows, so it gets a basis of them.
    deviations = _deviations(sample)
    rows = orth((sample.W / deviations).T, rcond=_DEPENDENT_ROWS).T * deviations
    if len(rows) == 0:
        rows = sample.W

    differences = sample.means[1:] - sample.means[0]
    theta = cp.Variable(differences.shape, name="theta")
    separation = cp.sum(cp.multiply(differences, theta))
    constraints = [rows @ theta.T == 0, cp.sum(cp.norm(theta, axis=0)) <= 1]
    solved = run(cp.Problem(cp.Maximize(separation), constraints))
    return theta.value, float(solved.value)


@contextmanager
def above_threshold(sample: Sample, lam: float, ridge: float, error: type[NoSolutionError]) -> Iterator[None]:
    """If the solve inside fails because λ is too small, raise `error` with the smallest λ that works.

    If it succeeds, its answer must be unique. With a ridge, every λ has a solution.
    """
    try:
        yield
    except (InfeasibleError, UnboundedError, SolverError) as failure:
        ray, threshold = (None, 0.0) if ridge else steepest_ray(sample)
        if lam >= threshold:
            raise SolverError(f"Clarabel failed at lam = {lam:g}, which has a solution") from failure
        advice = f"at lam = {lam:g}; with these data lam must be at least {threshold:.8g}"
        if error is UnboundedError:
            raise UnboundedError(f"the objective is unbounded below {advice}", ray, threshold) from None
        raise InfeasibleError(f"the constraints are infeasible {advice}", threshold) from None
    require_unique(sample, sample.W, lam, Penalty(ridge=ridge))


def _deviations(sample: Sample) -> Array:
    """Each column's SD, or the largest for a constant column."""
    deviations = sample.centred.std(axis=0)
    return np.where(deviations > 0, deviations, deviations.max())
