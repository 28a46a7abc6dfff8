"""The elastic net where a ridge selects far more features than there are rows.

The problem is min ½‖ν·t − Xβ‖² + ½·ridge·‖β‖² + μ·Σ_j w_j|β_j|, where ν = 1. Its KKT conditions give β from
the residual r, by the soft threshold S(z, τ) = sign(z)·max(|z| − τ, 0):

    β = S(Xᵀr, μ·w)/ridge.

So the unknown is r, which has n entries. It solves r + Xβ = ν·t, which says that it minimises the convex,
piecewise quadratic function ½‖r − t‖² + ‖S(Xᵀr, μ·w)‖²/(2·ridge). On a support A with signs s,
ridge·Xβ = X_A·X_Aᵀr − μ·X_A(w·s), and so Newton's step goes to the solution of

    (X_A·X_Aᵀ + ridge·I)·r = ridge·ν·t + μ·X_A(w·s).

If that r has the support and signs assumed, it is the answer. Otherwise a line search towards it follows.

Under the constraint tᵀXβ = 1, ν is its multiplier: ν = (1 + tᵀr)/tᵀt. The part of ν·t that depends on r then
moves to the left, as −ridge·ttᵀ/tᵀt in the matrix.
"""

from typing import NamedTuple

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import SolverError
from sparseda.core.memory import require_square_matrices
from sparseda.fast._lasso.working_set import WorkingSet

# Newton's method ends in a few dozen steps, as a rule.
MAX_STEPS = 1000
# A feature is on the right side of its threshold if it misses by under this share of the largest |x_jᵀr|.
ROUND_OFF = 1e-14
# The constrained matrix is singular along t if ‖X_Aᵀt‖²/tᵀt is under this share of the ridge,
SINGULAR = 1e-12
# and is then left with this share of the ridge in that direction.
LEAST_CURVATURE = 1e-9
# The line search finds its step to this relative accuracy, unless the step is too short to matter.
SEARCH_ACCURACY = 1e-3
SHORTEST_STEP = 1e-17
# The cells of X that are copied at a time.
BATCH_CELLS = 2**20


class RowSpaceSolution(NamedTuple):
    """The solution at one μ."""

    beta: Array  # (p,)
    gap: float  # the duality gap ½‖ν·t − Xβ − r‖², over ½‖ν·t‖²
    quadratic: float  # ‖Xβ‖² + ridge·‖β‖²


class RowSpaceSolver:
    """Solves the problem of a working set on all features. Each call starts from the last one's residual."""

    def __init__(self, working_set: WorkingSet) -> None:
        design = working_set.design
        # These are X_A·X_Aᵀ, the two parts of Newton's matrix, and LAPACK's copy of it.
        require_square_matrices(4, design.n, f"a ridge that selects so many features on {design.n:,} rows")
        self.design = design
        self._ridge = working_set.ridge
        self._between = working_set.between
        self._weights = working_set.weights
        self._constrained = working_set.state.constrained
        self._residual: Array = np.zeros(design.n)
        self._gradient: Array = np.zeros(design.p)  # Xᵀr
        self._signs: Array = np.zeros(design.p)  # s on the support A, and 0 elsewhere
        self._row_gram = np.zeros((design.n, design.n))  # X_A·X_Aᵀ
        self._signed_sum = np.zeros(design.n)  # X_A(w·s)

    def solve(self, scores: Array, mu: float) -> RowSpaceSolution:
        """Solve for the target that gives each row its class's score."""
        t = self.design.by_row(scores)
        thresholds = mu * self._weights
        for _ in range(MAX_STEPS):
            # An unpenalised feature is in the support unless it is constant. Its sign does not matter.
            shrunken = _soft_threshold(self._gradient, thresholds)
            self._set_support(np.sign(np.where(thresholds > 0, shrunken, self.design.scale)))
            residual = self._newton_point(t, mu)
            gradient = self.design.dot(residual[None], self._between)[0]

            shrunken = _soft_threshold(gradient, thresholds)
            assumed = np.abs(self._signs) * (gradient - thresholds * self._signs)
            if np.abs(shrunken - assumed).max() <= ROUND_OFF * np.abs(gradient).max():
                self._residual = residual
                self._gradient = gradient
                return self._solution(t, mu, shrunken / self._ridge)
            self._search_line(t, thresholds, residual - self._residual, gradient - self._gradient)
        raise SolverError("the elastic net's Newton steps did not settle on a support")

    def _scaled_target(self, t: Array, residual: Array) -> Array:
        """Compute ν·t."""
        return (1 + t @ residual) / (t @ t) * t if self._constrained else t

    def _set_support(self, signs: Array) -> None:
        """Update X_A·X_Aᵀ and X_A(w·s) for the features whose signs have changed."""
        changed = np.flatnonzero(signs != self._signs)
        for features in np.array_split(changed, 1 + len(changed) * self.design.n // BATCH_CELLS):
            columns = self.design.columns(features, self._between)
            new = signs[features]
            old = self._signs[features]
            self._row_gram += (columns.T * (np.abs(new) - np.abs(old))) @ columns
            self._signed_sum += ((new - old) * self._weights[features]) @ columns
        self._signs = signs

    def _newton_point(self, t: Array, mu: float) -> Array:
        """Find the residual that would be the answer if the support and signs were right."""
        identity_part = np.eye(len(t))
        target_part = t
        if self._constrained:
            target_part = t / (t @ t)
            # Where no selected feature can meet the constraint, the floor makes a long step along t.
            is_singular = target_part @ self._row_gram @ t <= SINGULAR * self._ridge
            floor = LEAST_CURVATURE if is_singular else 0.0
            identity_part -= (1 - floor) * np.outer(target_part, t)
        matrix = self._row_gram + self._ridge * identity_part
        return np.linalg.solve(matrix, self._ridge * target_part + mu * self._signed_sum)

    def _search_line(self, t: Array, thresholds: Array, step: Array, gradient_step: Array) -> None:
        """Move r to the minimum along `step`, or just past it, by bisection on the slope."""

        def slope(share: float) -> float:
            residual = self._residual + share * step
            beta = _soft_threshold(self._gradient + share * gradient_step, thresholds) / self._ridge
            return float((residual - self._scaled_target(t, residual)) @ step + beta @ gradient_step)

        low = 0.0
        high = 1.0
        while high - low > SEARCH_ACCURACY * high and high > SHORTEST_STEP:
            middle = (low + high) / 2
            if slope(middle) < 0:
                low = middle
            else:
                high = middle
        self._residual = self._residual + high * step
        self._gradient = self._gradient + high * gradient_step

    def _solution(self, t: Array, mu: float, beta: Array) -> RowSpaceSolution:
        target = self._scaled_target(t, self._residual)
        fitted = (self._row_gram @ self._residual - mu * self._signed_sum) / self._ridge
        gap = np.square(target - fitted - self._residual).sum() / (target @ target)
        return RowSpaceSolution(beta, gap, float(fitted @ fitted + self._ridge * beta @ beta))


def _soft_threshold(values: Array, thresholds: Array) -> Array:
    return values - np.clip(values, -thresholds, thresholds)
