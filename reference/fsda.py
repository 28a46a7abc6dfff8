"""ℓ₁ Fisher's discriminant analysis: the least within-class variance at a fixed separation (Wu et al. 2008).

Equation numbers are those of Mai & Zou (2012).
"""

import cvxpy as cp
import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import InfeasibleError
from sparseda.core.solution import Solution
from sparseda.reference.existence import require_unique
from sparseda.reference.inputs import checked
from sparseda.reference.sample import Sample, statistics
from sparseda.reference.solver import run


@checked
def problem(X: Array, y: Array, lam: float) -> cp.Problem:
    """min βᵀ((n − 2)/n·Σ̂)β + λ‖β‖₁ subject to δᵀβ = 1, where (n − 2)·Σ̂ = WᵀW."""
    s = statistics(X, y)
    beta = cp.Variable(s.p, name="beta")
    objective = cp.sum_squares(s.W @ beta) / s.n + lam * cp.norm1(beta)  # eq. 2
    return cp.Problem(cp.Minimize(objective), [s.delta @ beta == 1])


@checked
def solve(X: Array, y: Array, lam: float) -> Solution:
    """The minimiser β, with the constraint's `multiplier` ν."""
    s = statistics(X, y)
    _largest_difference(s)
    require_unique(s, s.centred, lam)
    solved = run(problem(X, y, lam))
    nu = -float(solved.constraints[0].dual_value)
    return Solution(solved.var_dict["beta"].value, lam, float(solved.value), multiplier=nu)


@checked
def lambda_max(X: Array, y: Array) -> float:
    """The λ from which β stays at its sparsest point, on the features with the largest |δ_j|."""
    s = statistics(X, y)
    ratio = s.delta / (largest := _largest_difference(s))
    tied = np.abs(ratio) >= 1 - 1e-12
    # The points of least ℓ₁ norm mix the e_j/δ_j of those features. Take the mix of least variance.
    mix, corners = cp.Variable(tied.sum(), name="mix"), s.W[:, tied] / s.delta[tied]
    run(cp.Problem(cp.Minimize(cp.sum_squares(corners @ mix)), [mix >= 0, cp.sum(mix) == 1]))
    spread = corners @ mix.value
    # It is optimal when |2WᵀWβ/n − νδ| ≤ λ, with ν = 2‖Wβ‖²/n + λ/max|δ|: that is, |a − λ·ratio| ≤ λ.
    a = 2 * (s.W.T @ spread - (spread @ spread) * s.delta) / s.n
    room = 1 + np.sign(a) * np.where(tied, np.sign(ratio), ratio)
    matters = (room > 0) & (np.abs(a) > 1e-12 * largest * (spread @ spread) / s.n)
    return float((np.abs(a[matters]) / room[matters]).max(initial=0))


def _largest_difference(s: Sample) -> float:
    if not s.delta.any():
        raise InfeasibleError("the two classes have the same mean, so no β has δᵀβ = 1")
    return float(np.abs(s.delta).max())
