"""The group lasso at one μ on a working set, in float64: by Newton's method, or by coordinate descent.

The problem is min ½⟨B, B(G + diag ρ)⟩ − ⟨C, B⟩ + μ·Σ_j c_j‖B_j‖, where B is (q, m) and G + diag ρ has a unit
diagonal. Both methods first bring it to the simpler form of `Reduced`.
"""

import numpy as np

from sparseda.core.child import decompose
from sparseda.core.data import Array
from sparseda.core.errors import InputError, SolverError
from sparseda.fast._data.penalty import require_independent
from sparseda.fast._descent import NO_CONSTRAINT, descend
from sparseda.fast._descent.sweeps import block_sweep
from sparseda.fast._group import wide_ridge
from sparseda.fast._group.newton import MOST_STEPS, PAST_TOL, Point
from sparseda.fast._group.problem import lengths
from sparseda.fast._group.working_set import WorkingSet

NEGLIGIBLE_PENALTY = 1e-3  # A penalty under this share of the gradient's rounding error counts as none.
ROUND_OFF = 1e-14  # in a Gram matrix with a unit diagonal
# Only a ridge selects far more features than there are rows. Their Gram matrix is refused past this many
# (537 MB), unless that is within a few times n.
MOST_FEATURES_IN_GRAM = 8192
FEATURES_PER_ROW = 4

# Work is counted in multiplications.
MOST_DESCENT_WORK = 2e10  # some seconds
BRIEF_DESCENT_WORK = 1e7  # After this much, an answer is accepted if only rounding keeps it from `tol`.
WORK_OF_A_CALL = 1e5  # the cost of Python around each call, so that tiny problems also stop
DESCENT_MARGIN = 4  # Descent judges by its steps, which understate the violations, so it aims lower.


def require_room_for_gram(n_features: int, n_rows: int) -> None:
    """Refuse the Gram matrix of the features that a ridge has selected, if it is too large."""
    if n_features > max(MOST_FEATURES_IN_GRAM, FEATURES_PER_ROW * n_rows):
        raise InputError(f"this ridge brings in {n_features:,} features, too many; use a larger lam")


class Reduced:
    """The same problem as min ½⟨β, β·`gram`⟩ − ⟨`linear`ᵀ, β⟩ + Σ_j‖β_j‖, on the penalised features alone.

    Let H = G + diag ρ, and let u and s be the unpenalised and the penalised features. The best B_u is
    (C_u − B_s·H_su)·H_uu⁻¹. Putting that in leaves the Schur complement of H_uu. Then β_j = μ·c_j·B_j.

    `beta` is the present answer, and `rounding` is how far rounding can move each of its gradients.
    """

    def __init__(self, working_set: WorkingSet, B: Array, mu: float) -> None:
        if working_set.problem.ridge and mu:
            require_room_for_gram(len(working_set.features), working_set.problem.design.n)
        rounding = working_set.rounding(B)
        limits = mu * working_set.costs
        self._is_free = limits <= NEGLIGIBLE_PENALTY * rounding
        free = np.flatnonzero(self._is_free)
        penalised = np.flatnonzero(~self._is_free)
        self._limits = limits[penalised]
        self.rounding = rounding[penalised] / self._limits

        H = working_set.gram + np.diag(working_set.ridges)
        gram = H
        linear = working_set.linear.T
        self._slopes = np.zeros((0, len(penalised)))  # H_uu⁻¹·H_us
        self._free_fit = np.zeros((0, len(B)))  # H_uu⁻¹·C_uᵀ
        if len(free):
            cross = H[np.ix_(free, penalised)]
            right_sides = np.hstack([cross, linear[free]])
            solved = decompose(np.linalg.lstsq, H[np.ix_(free, free)], b=right_sides, rcond=ROUND_OFF)[0]
            self._slopes, self._free_fit = np.hsplit(solved, [len(penalised)])
            gram = H[np.ix_(penalised, penalised)] - cross.T @ self._slopes
            linear = linear[penalised] - cross.T @ self._free_fit

        is_needed = gram.diagonal() > ROUND_OFF  # Otherwise the unpenalised features span it.
        scales = is_needed / self._limits
        self.gram = gram * scales * scales[:, None]
        self.linear = linear * scales[:, None]
        self.beta = np.ascontiguousarray(B[:, penalised] * self._limits * is_needed)

    def coefficients(self) -> Array:
        """The B that `beta` stands for."""
        penalised_B = self.beta / self._limits
        B = np.empty((len(self.beta), len(self._is_free)))
        B[:, ~self._is_free] = penalised_B
        B[:, self._is_free] = self._free_fit.T - penalised_B @ self._slopes.T
        return B

    def gradient(self) -> Array:
        """The negative gradient of the smooth part at `beta`."""
        return np.ascontiguousarray(self.linear.T - self.beta @ self.gram)


def descent(working_set: WorkingSet, B: Array, mu: float, tol: float) -> Array:
    """The minimiser to `tol`, by block coordinate descent from B."""
    reduced = Reduced(working_set, B, mu)
    ones = np.ones(len(reduced.gram))
    allowed = (tol + reduced.rounding) / DESCENT_MARGIN
    work = 0.0
    while True:
        B = reduced.coefficients()
        ratio = working_set.violation_ratio(B, mu, tol)
        if ratio <= 1 or not len(ones):
            return B
        if work >= BRIEF_DESCENT_WORK and working_set.is_optimal_but_for_rounding(B, mu, tol):
            return B
        if work > MOST_DESCENT_WORK or ratio == np.inf:
            raise SolverError("coordinate descent is too slow on this problem; use polish=True")
        work += descend(reduced.gram, reduced.gradient(), reduced.beta, ones, allowed, np.inf, NO_CONSTRAINT)
        work += WORK_OF_A_CALL


def newton(working_set: WorkingSet, B: Array, mu: float, tol: float) -> Array:
    """The minimiser by Newton's method from B, to `tol` or as near as rounding allows."""
    if wide_ridge.applies(working_set):
        answer = wide_ridge.minimise(working_set, B, mu, tol)
        if answer is not None:
            return answer
    reduced = Reduced(working_set, B, mu)
    if not len(reduced.gram):
        return reduced.coefficients()
    # One sweep brings in the features that are plainly missing.
    needed = np.flatnonzero(reduced.gram.diagonal())
    block_sweep(reduced.gram, reduced.gradient(), reduced.beta, np.ones(len(reduced.gram)), needed)
    B = reduced.coefficients()

    point = Point.at(reduced.gram, reduced.linear, lengths(reduced.beta))
    last_ratio = np.inf
    for _ in range(MOST_STEPS):
        if point is None:
            break
        reduced.beta = point.theta.T
        B = reduced.coefficients()
        ratio = working_set.violation_ratio(B, mu, PAST_TOL * tol)
        has_stalled = ratio > last_ratio / 2
        if ratio <= 1 or (has_stalled and working_set.is_optimal_but_for_rounding(B, mu, tol)):
            return B
        last_ratio = ratio
        entering = lengths(point.g.T) > 1 + PAST_TOL * tol + reduced.rounding
        point = point.step(1.0, entering)
    if not working_set.is_optimal_but_for_rounding(B, mu, tol):
        raise SolverError("Newton's method stopped short of the tolerance; use a larger lam")
    return B


def without_penalty(working_set: WorkingSet) -> Array:
    """The minimiser at μ = 0, which needs a ridge or independent features."""
    problem = working_set.problem
    if not problem.ridge:
        require_independent(problem.design.n, len(working_set.features), lambda: working_set.gram)
    if working_set.is_wide:
        return wide_ridge.ridge_regression(working_set)
    return Reduced(working_set, np.zeros(working_set.linear.shape), 0.0).coefficients()
