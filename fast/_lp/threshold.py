"""The threshold: the λ under which MSDA is unbounded and LPD is infeasible.

W is X less its class means, Σ̂ = WᵀW/(n − K), and D holds the differences of the class means, with a row D_j
for each feature. A ray is an R with WR = 0. By duality, the threshold is

    min over Θ of max_j ‖(D − Σ̂Θ)_j‖  =  max over rays R of ⟨D, R⟩ / Σ_j‖R_j‖.

Any Θ bounds it from above and any ray from below, so the answer carries its own proof. Both come from MSDA's
path, on which λ falls to the threshold as Θ runs off along a ray. That path cannot be followed by λ, whose
end is unknown. So it is followed by ρ → 0, where λ² = ρ·Σ_j‖Θ_j‖/λ. Every ρ > 0 has a solution.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dpotrf

from sparseda.core.child import decompose
from sparseda.core.data import Array
from sparseda.core.errors import BelowThresholdError, NoSolutionError, NotUniqueError, SolverError
from sparseda.fast._common import blas, grid
from sparseda.fast._common.accuracy import TOL
from sparseda.fast._data.design import Design
from sparseda.fast._group.newton import MOST_STEPS, PAST_TOL, Point
from sparseda.fast._group.optimality import ROUNDING_MARGIN
from sparseda.fast._group.problem import TOO_SINGULAR
from sparseda.fast._lp.covariance import Covariance, lambda_max, row_lengths

GRID_MARGIN = 1.02  # A default grid ends at this times the threshold, or else halfway there from λ_max.
WIDTH = 1e-9  # the relative distance between the bounds at which the search ends
# Bounds that stop short of that are still accepted within this relative distance, plus `WIDTH`·λ_max.
LOOSEST_WIDTH = 1e-6
NEGLIGIBLE = 1e-13  # A threshold under this share of λ_max is lost in rounding.

RHO_FACTOR = 5  # Each ρ is the last over this, which leaves Newton's method a good start.
LEAST_FIRST_RHO = 1e-12  # for a strongest feature that has no within-class variance
LEAST_RHO = 1e-80  # This only bounds the number of steps.
LEVELLING_OFF = 0.9  # A ray is sought once a step leaves λ above this share of what it was.

FAR_DOWN = 0.05  # To reach a λ under this share of λ_max, it is quicker to test first whether Σ̂ is regular.
MANY_FEATURES = 256  # From this many, that test tries a Cholesky factor before singular values.
CLEARLY_REGULAR = 1e-6  # a least eigenvalue of the correlations that is far above rounding

# The working set grows by half at a time, or by this many. It is pruned when it is over twice the support.
LEAST_GROWTH = 10
SPARE_FEATURES = 20
NEARLY_SELECTED = 0.95  # A feature whose gradient is this share of λ survives the pruning.


class UncertainThresholdError(SolverError, BelowThresholdError):
    """Rounding hides whether there is a solution at a λ. There is one at every λ above `threshold`."""

    def __init__(self, message: str, threshold: float | None = None) -> None:
        super().__init__(message)
        self.threshold = threshold


class Threshold:
    """Bounds `lower` ≤ threshold ≤ `upper`, which are narrowed only as far as each question needs.

    `ray`, of shape (K − 1, p), attains `lower` if that is above 0. With a ridge, the threshold is 0.
    """

    def __init__(self, design: Design, ridge: float) -> None:
        self.design = design
        self.lambda_max = lambda_max(design)
        self.lower = 0.0
        self.upper = 0.0 if ridge else self.lambda_max
        self.ray = np.zeros((design.n_classes - 1, design.p))
        self._path: _PathByRho | None = None
        self._may_be_regular = True
        self._is_stuck = False

    def value(self) -> float:
        """The threshold, to a relative 1e-6 at worst. One under 1e-9·λ_max may be given as 0."""
        self._narrow(0.0)
        self._require_tight()
        return self.lower

    def default_grid(self, n_lams: int, ratio: float) -> Array:
        """The geometric grid from λ_max to `ratio`·λ_max, or else to just above the threshold."""
        lams = grid.geometric(self.lambda_max, n_lams, ratio)
        self._narrow(lams[-1] / GRID_MARGIN)
        # Once the bounds have met, the ray's is the one with all its digits.
        floor = self.lower if self.upper <= (1 + WIDTH) * self.lower else self.upper
        if GRID_MARGIN * floor <= lams[-1]:
            return lams
        end = min(GRID_MARGIN * floor, (floor + self.lambda_max) / 2)
        if end >= (1 - WIDTH) * self.lambda_max:
            return lams[:1]
        return grid.geometric(self.lambda_max, n_lams, end / self.lambda_max)

    def require_solution(self, lam: float, make_error: Callable[["Threshold"], NoSolutionError]) -> None:
        """Raise the caller's error if `lam` is under the threshold, or `SolverError` if that is in doubt."""
        self._narrow(lam)
        if lam < self.lower:
            raise make_error(self)
        if 0 < lam < self.upper:
            self._require_tight()

    @property
    def reason(self) -> str:
        """The end of the message for a λ under the threshold."""
        return (
            f"for lam under {self.lower:.6g}, which is {self.lower / self.lambda_max:.3g}·lambda_max, "
            "because the classes differ in a direction with no within-class variance; use a larger lam"
        )

    def _require_tight(self) -> None:
        if self.upper - self.lower > LOOSEST_WIDTH * self.upper + WIDTH * self.lambda_max:
            raise UncertainThresholdError(
                "the columns are too nearly collinear for float64 to say whether there is a solution "
                f"for lam between {self.lower:.6g} and {self.upper:.6g}; use a larger lam",
                self.upper,
            )

    @blas.single_threaded()
    def _narrow(self, floor: float) -> None:
        """Close in on the threshold, or stop on finding that it is at most `floor`."""
        if self.upper <= floor:
            return
        if self._path is None:
            self._path = _PathByRho(Covariance(self.design))
            self._try_separators(self._path.cov)
        if floor < FAR_DOWN * self.lambda_max and self._may_be_regular:
            self._may_be_regular = False
            if _is_regular(self._path.cov):
                self.upper = 0.0
        floor = max(floor, NEGLIGIBLE * self.lambda_max)
        while self.upper > max(self.lower * (1 + WIDTH), floor) and not self._is_stuck:
            self._step(self._path)

    def _try_separators(self, cov: Covariance) -> None:
        """A feature with no within-class variance is a ray by itself. Take the strongest as the first."""
        strengths = cov.difference_lengths * (cov.deviations == 0)
        best = strengths.argmax()
        if strengths[best] > 0:
            self.lower = min(float(strengths[best]), 1.0) * self.lambda_max
            self.ray[:, best] = cov.differences[best] / strengths[best]

    def _step(self, path: "_PathByRho") -> None:
        """Narrow the bounds with the solution at the next ρ."""
        try:
            path.step()
        except SolverError:  # float64 can follow the path no further, and the bounds so far hold.
            self._is_stuck = True
            return
        self._is_stuck = path.rho <= LEAST_RHO
        upper = min(self.upper, float(path.gradient_lengths.max()) * self.lambda_max)
        if upper > LEVELLING_OFF * self.upper:
            bound, ray = _nearest_ray(path.cov, path.theta)
            if bound * self.lambda_max > self.lower:
                self.lower = min(bound, 1.0) * self.lambda_max
                self.ray = np.zeros(self.ray.shape)
                self.ray[:, path.cov.features] = ray.T
        self.upper = max(upper, self.lower)


class _PathByRho:
    """MSDA's solutions at falling ρ, in the units of `cov`, by Newton's method on a working set.

    `theta` is the last solution, `lam` its λ, and `gradient_lengths` its ‖(D − Σ̂Θ)_j‖ for all p features.
    """

    def __init__(self, cov: Covariance) -> None:
        self.cov = cov
        # At this ρ, the strongest feature alone would bring λ to about 0.7·λ_max.
        self.rho = max(cov.deviations[cov.difference_lengths.argmax()] ** 2, LEAST_FIRST_RHO)
        self.lam = 1.0
        self.theta = np.empty((0, cov.differences.shape[1]))
        self.gradient_lengths = cov.difference_lengths

    def step(self) -> None:
        """Solve at `rho`, and then lower it."""
        cov = self.cov
        is_selected = self.theta.any(axis=1)
        if len(cov.features) > 2 * is_selected.sum() + SPARE_FEATURES:
            is_kept = is_selected | (self.gradient_lengths[cov.features] > NEARLY_SELECTED * self.lam)
            cov.keep(is_kept)
            self.theta = self.theta[is_kept]
        self._grow(self.gradient_lengths > 0)
        while True:
            self._solve_on_working_set()
            sizes = row_lengths(self.theta)
            cov.require_accuracy(sizes, self.lam)
            self.gradient_lengths = row_lengths(cov.differences - cov.times(self.theta))
            if not self._grow(self.gradient_lengths > self.lam + cov.rounding(sizes)):
                break
        self.rho /= RHO_FACTOR

    def _grow(self, is_wanted: Array) -> int:
        most = max(LEAST_GROWTH, int(self.theta.any(axis=1).sum()) // 2)
        n_added = self.cov.grow(self.gradient_lengths, is_wanted, most)
        self.theta = np.vstack([self.theta, np.zeros((n_added, self.theta.shape[1]))])
        return n_added

    def _solve_on_working_set(self) -> None:
        cov = self.cov
        point = Point.at(cov.gram, cov.differences[cov.features], row_lengths(self.theta) / self.lam)
        last_ratio = np.inf
        is_acceptable = False
        for _ in range(MOST_STEPS):
            if point is None:
                break
            self.theta = point.theta
            self.lam = float(np.sqrt(self.rho * point.a.sum()))
            violations, allowed, rounding = self._violations()
            aims = PAST_TOL * allowed + rounding
            ratio = (violations / aims).max(initial=0)
            is_acceptable = bool((violations <= allowed + ROUNDING_MARGIN * rounding).all())
            if ratio <= 1 or (is_acceptable and ratio > last_ratio / 2):
                return
            last_ratio = ratio
            point = point.step(0.0, violations > aims, self.rho)
        if not is_acceptable:
            raise SolverError(TOO_SINGULAR)

    def _violations(self) -> tuple[Array, float, Array]:
        """Each feature's distance from its optimality condition, what `TOL` allows, and its rounding.

        The duality gap is at most 2·max(violations)·Σ‖Θ_j‖, and the least objective is −½⟨Θ, Σ̂Θ⟩.
        """
        cov = self.cov
        fitted = cov.times_on_working_set(self.theta)
        sizes = row_lengths(self.theta)
        multiples = np.divide(self.lam, sizes, out=np.zeros(len(sizes)), where=sizes > 0)
        distances = row_lengths(cov.differences[cov.features] - fitted - multiples[:, None] * self.theta)
        violations = distances - self.lam * (sizes == 0)
        from_gap = abs(np.vdot(self.theta, fitted)) / (4 * sizes.sum()) if sizes.any() else 0.0
        return violations, TOL * min(self.lam, from_gap), cov.rounding(sizes, cov.features)


def _is_regular(cov: Covariance) -> bool:
    """Whether Σ̂ is regular on the features that vary."""
    design = cov.design
    features = np.flatnonzero(design.scale)
    if len(features) > MANY_FEATURES and design.p < design.n and cov.deviations[features].all():
        lengths = np.sqrt(design.within[features])
        correlations = design.scatter[features][:, features] / lengths / lengths[:, None]
        _, failed = dpotrf(correlations - CLEARLY_REGULAR * np.eye(len(features)))
        if not failed:
            return True
    try:
        cov.inverse(features)
    except NotUniqueError:
        return False
    return True


def _nearest_ray(cov: Covariance, theta: Array) -> tuple[float, Array]:
    """The lower bound from the ray nearest to `theta` on its support, and that ray, with Σ‖R_j‖ = 1."""
    ray = np.zeros(theta.shape)
    is_used = theta.any(axis=1) & (cov.deviations[cov.features] > 0)
    deviations = cov.deviations[cov.features[is_used], None]
    columns = cov.columns[is_used] / deviations
    U, singular_values, _ = decompose(np.linalg.svd, columns, full_matrices=len(columns) > columns.shape[1])
    null_space = U[:, cov.rank(singular_values) :] / deviations
    if not null_space.size:
        return 0.0, ray
    weights = row_lengths(theta[is_used])[:, None] ** -0.5  # Small rows must stay small.
    ray[is_used] = null_space @ np.linalg.lstsq(null_space * weights, theta[is_used] * weights)[0]
    ray /= row_lengths(ray).sum() or 1.0
    bound = float(np.vdot(cov.differences[cov.features], ray))
    # Between duplicate columns the bound is rounding, and proves nothing.
    sizes = row_lengths(ray)
    if bound <= ROUNDING_MARGIN * cov.rounding(sizes, cov.features) @ sizes:
        return 0.0, ray
    return bound, ray
