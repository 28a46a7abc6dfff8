"""SOS's alternation for one direction, from one start.

A direction minimises ½‖Yθ − Xβ‖² + ½·ridge·‖β‖² + μ·Σ_j w_j|β_j| over β and the class scores θ. Y holds the
class indicators, X is centred, and θᵀDθ = 1 for the diagonal matrix D of the classes' shares.

The rows of `basis` are a D-orthonormal basis of the scores that are still free. So θ = a @ basis for a unit
vector a of *coordinates*, and ‖Yθ‖² = n for every a. With C = basis·YᵀX, the two blocks are:

- the β-step, a lasso whose linear term is c = XᵀYθ = a @ C;
- the θ-step, which maximises aᵀCβ, and so is a ← Cβ/‖Cβ‖.

The rounds run on a working set, in `alternation_kernel.py`. The points that they pass are the *route*. This
file checks the route against the other features, and has it taken again from where one was missing.
"""

from typing import NamedTuple

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import SolverError
from sparseda.fast._lasso import selection
from sparseda.fast._lasso.refine import refine
from sparseda.fast._lasso.row_space import RowSpaceSolver
from sparseda.fast._lasso.screening import screen_residuals
from sparseda.fast._lasso.state import STATUS, quadratic_is_inaccurate
from sparseda.fast._lasso.working_set import SupportTooLarge, WorkingSet
from sparseda.fast._nonconvex.alternation_kernel import STALLED_STEP, Route, Task, run_rounds

# A cold alternation ends when θ moves by less than this. Later directions inherit its error.
SETTLED_STEP = 1e-12
# The tolerance of a cold β-step, whose error the secant rule would otherwise take for curvature.
COLD_TOL = 1e-13
# The route is checked each time that the residual has moved by this share of its length.
CHECK_SPACING = 0.15
# At a tiny μ the alternation is very slow. This is where it is given up.
MAX_ROUNDS = 10**6
UNSETTLED = f"SOS's scores did not settle in {MAX_ROUNDS:,} rounds"

# The rounds in one call of the kernel. A failed check wastes the rest, so they grow as checks pass.
FIRST_BATCH = 16
SECOND_BATCH = 32
LATER_BATCH = 128
UNCHECKED_BATCH = 256
# The first β-step often lacks features, so it is checked alone unless a check costs this many products with
# the support's rows of the Gram matrix.
CHEAP_ROUNDS = 100


class StationaryPoint(NamedTuple):
    """Where an alternation ends."""

    theta: Array
    features: Array  # those selected
    beta: Array  # on `features`
    gap: float  # of the last β-step
    quadratic: float | None = None  # ‖Xβ‖² + ridge·‖β‖², if it is at hand and accurate


class Alternation:
    """Alternates on a working set; or in row space, at and below a μ whose support was too large for that.

    A cold alternation keeps to the route of plain alternation, so its end depends on its start alone. A
    `warm` one goes on from the last β, by any steps that descend, until the θ-step could gain under tol.
    """

    def __init__(self, working_set: WorkingSet, warm: bool = False) -> None:
        self.working_set = working_set
        self.warm = warm
        # A θ-step of length d lowers the objective by at most 2d², as a share of its value at β = 0.
        self._settled_step = (working_set.state.tol / 2) ** 0.5 if warm else SETTLED_STEP
        self._row_space: RowSpaceSolver | None = None
        self._row_space_mu = 0.0

    def run(self, basis: Array, a: Array, mu: float) -> StationaryPoint:
        """Alternate from the scores `a @ basis` until they settle."""
        if mu == 0 and len(a) > 1:
            return self._without_penalty(basis)
        if self._row_space is None or mu > self._row_space_mu:
            try:
                return self._on_working_set(basis, a.copy(), mu)
            except SupportTooLarge:
                self._row_space = RowSpaceSolver(self.working_set)
                self._row_space_mu = mu
        return self._in_row_space(self._row_space, basis, a, mu)

    def beta_step(self, theta: Array, mu: float) -> StationaryPoint:
        """Solve for β at fixed scores, which is an alternation with nowhere to move."""
        return self.run(theta[None], np.ones(1), mu)

    def _without_penalty(self, basis: Array) -> StationaryPoint:
        """Solve at μ = 0. There Cβ = M·a for a symmetric M, and the alternation is a power iteration.

        It may be very slow, so M is built from a β-step for each basis vector, and its top eigenvector taken.
        """
        design = self.working_set.design
        fits = [self.beta_step(scores, 0.0) for scores in basis]
        class_means = np.array([design.means[:, fit.features] @ fit.beta for fit in fits])
        M = class_means @ (basis * design.counts).T
        top_eigenvector = np.linalg.eigh(M).eigenvectors[:, -1]
        return self.beta_step(top_eigenvector @ basis, 0.0)

    def _in_row_space(self, solver: RowSpaceSolver, basis: Array, a: Array, mu: float) -> StationaryPoint:
        """Alternate plainly, with each β-step on all features."""
        design = solver.design
        settled_step = max(self._settled_step, STALLED_STEP)
        for _ in range(MAX_ROUNDS):
            beta, gap, _ = solver.solve(a @ basis, mu)
            c_beta = (basis * design.counts) @ (design.means @ beta)
            norm = np.linalg.norm(c_beta)
            if norm == 0 or np.linalg.norm(c_beta / norm - a) < settled_step:
                features = np.flatnonzero(beta)
                return StationaryPoint(a @ basis, features, beta[features], gap)
            a = c_beta / norm
        raise SolverError(UNSETTLED)

    def _on_working_set(self, basis: Array, a: Array, mu: float) -> StationaryPoint:
        """Alternate in batches of rounds, and check each batch on all features."""
        working_set = self.working_set
        design = working_set.design
        round_work = working_set.support_size * working_set.state.m
        batch = FIRST_BATCH if CHEAP_ROUNDS * round_work < design.n * design.p else 1
        self._prepare(len(a), mu)
        C = working_set.correlations(basis)
        n_rounds = 0
        while n_rounds < MAX_ROUNDS:
            features = working_set.features  # the check may change them
            route, has_settled = self._run_batch(
                C, a, mu, UNCHECKED_BATCH if working_set.is_complete else batch
            )
            n_rounds += len(route.betas)
            if len(route.betas) and not working_set.is_complete:
                restart = self._check(route, basis, mu)
                if restart is not None:
                    a = route.coordinates[restart].copy()
                    continue
                batch = SECOND_BATCH if batch == 1 else LATER_BATCH
            if has_settled:
                return self._end_of(route, features, basis, mu)
        raise SolverError(UNSETTLED)

    def _prepare(self, n_coordinates: int, mu: float) -> None:
        """Get the working set ready for an alternation."""
        working_set = self.working_set
        if not self.warm:
            working_set.reset()
        if n_coordinates > 1 and not working_set.is_complete:  # many checks are coming
            working_set.design.cache_float32()
        if mu == 0:
            working_set.prepare_for_zero_penalty()

    def _run_batch(self, C: Array, a: Array, mu: float, max_rounds: int) -> tuple[Route, bool]:
        """Run some rounds from `a`, which is moved on. Return their route, and whether it has settled."""
        working_set = self.working_set
        state = working_set.state
        if not self.warm and not working_set.use_descent and len(a) > 1:
            state = state._replace(tol=min(state.tol, COLD_TOL))
        target_norm = float(working_set.design.size) ** 0.5
        task = Task(
            C.take(working_set.features, axis=1), target_norm, float(mu), self.warm, self._settled_step
        )
        route = Route(
            np.empty((max_rounds, len(a))), np.empty((max_rounds, state.m)), np.empty(max_rounds, STATUS)
        )
        count, has_settled = run_rounds(state, working_set.use_descent, task, a, route)
        working_set.resume()
        return Route(route.coordinates[:count], route.betas[:count], route.statuses[:count]), has_settled

    def _check(self, route: Route, basis: Array, mu: float) -> int | None:
        """Screen the route and update the working set. Return the round to redo, or None if all hold."""
        working_set = self.working_set
        first = len(route.betas) - 1 if self.warm else 0  # of a warm route, only the end matters
        residuals = working_set.residuals(route.coordinates[first:] @ basis, route.betas[first:])
        rows = _rounds_to_check(residuals)
        rounds = first + rows
        screening = screen_residuals(working_set, residuals[rows], mu, route.statuses["rounding"][rounds])
        selection.admit(working_set, screening.ratios, screening.first_doubts)
        n_passed = screening.first_doubts.min()
        if n_passed == len(rounds):
            return None
        return int(rounds[n_passed - 1]) + 1 if n_passed else first

    def _end_of(self, route: Route, features: Array, basis: Array, mu: float) -> StationaryPoint:
        """Describe the last round of a route on `features`, after refining its β if that is needed."""
        theta = route.coordinates[-1] @ basis
        beta = route.betas[-1]
        status = route.statuses[-1]
        quadratic = status["quadratic"]
        if status["is_ill_conditioned"]:
            features, beta = refine(self.working_set, theta, mu, features, beta, status)
            quadratic = None
        elif quadratic_is_inaccurate(status["rounding"], self.working_set.design.size - quadratic):
            quadratic = None
        is_selected = beta != 0
        return StationaryPoint(theta, features[is_selected], beta[is_selected], status["gap"], quadratic)


def _rounds_to_check(residuals: Array) -> Array:
    """Pick the first and last rounds, and enough others that the residual moves little between two of them.

    Such a leg of the route is all but straight, and a KKT condition |x_jᵀr| ≤ μ·w_j that holds at both ends
    of a line holds along it.
    """
    is_checked = np.ones(len(residuals), dtype=bool)
    if len(residuals) > 2:
        moves = residuals[1:] - residuals[:-1]
        squared_lengths = np.maximum(np.vecdot(residuals[1:], residuals[1:]), np.finfo(float).tiny ** 0.5)
        distances = np.cumsum(np.sqrt(np.vecdot(moves, moves) / squared_lengths))
        legs = distances // CHECK_SPACING  # of each round after the first
        is_checked[1:-1] = legs[:-1] != legs[1:]
    return is_checked.nonzero()[0]
