"""One stage of the group lasso's path: several values of μ, solved together on one working set.

A stage runs from a known point of the path, `start`, to a forecast one, `end`. Both are `Knot`s, with
coefficients B and gradients g. A feature belongs in the solution once ‖g_j‖/c_j, its entry μ, reaches μ,
where c_j is its weight in the penalty. Its "nearness" is its entry μ over μ.

1. The working set is the features of both knots, and those that are near entering at `end`.
2. Each μ starts on the line between the knots, and is solved on the working set.
3. `screening.py` checks every other feature. The μ that fail are solved again with what they lacked.

In step 2 each solver takes what the one before has left: `rows` if the caller asks for it, then
`splitting`, and then `exact`, which is slow but sure.
"""

from typing import NamedTuple

import numpy as np

from sparseda.core.data import Array
from sparseda.fast._common import blas
from sparseda.fast._group import exact, rows, screening, splitting
from sparseda.fast._group.bounds import gradient_bounds
from sparseda.fast._group.knots import Knot, interpolated, reindexed
from sparseda.fast._group.problem import Problem, lengths
from sparseda.fast._group.working_set import WorkingSet

# The nearness at which a feature joins the working set. These numbers affect only the time taken.
NEAR_IN_A_ROUGH_SOLVE = 0.85
NEAR_IN_A_STAGE = 0.95
NEAR_IN_A_RETRY_BY_ROWS = 0.995  # `rows` pays for every feature, selected or not.
FREE_GROWTH = 32  # A working set may double at once, and take this many features more.
MOST_OF_THE_FEATURES = 0.8  # A tall X that needs this share gives all, so that the set's matrices last.

ROUGH_TOL = 3e-3  # enough to show which features a stage needs
# A rough solution may lack a feature for every ten that it has, not counting those of nearness under 1.02.
CLEARLY_MISSING = 1.02
SELECTED_PER_MISSING = 10


class Fits(NamedTuple):
    """Solutions at L values of μ. Every field but `features` has a row for each."""

    features: Array
    values: Array  # (L, q, len(features))
    objectives: Array
    gaps: Array  # the relative duality gaps
    quadratics: Array  # BGBᵀ, of shape (L, q, q)

    def at(self, places: Array | slice) -> "Fits":
        """Some of the solutions."""
        return Fits(self.features, *(field[places] for field in self[1:]))


class StageSolver:
    """Solves stages to `tol`, and keeps the last working set in case the next stage needs the same.

    Without `polish`, block coordinate descent is the only solver.
    """

    def __init__(self, problem: Problem, tol: float, polish: bool) -> None:
        self.problem = problem
        self.tol = tol
        self.polish = polish
        self._last_set: WorkingSet | None = None

    def rough_knot(self, start: Knot, end: Knot) -> Knot:
        """A rough solution, in place of the forecast `end`. Its g is exactly that of its B."""
        problem = self.problem
        mus = np.array([end.mu])
        features = start.features
        B = start.B[None]
        nearness = problem.entry_mus(lengths(end.g)) / end.mu
        while True:
            working_set = self._grown(features, nearness, NEAR_IN_A_ROUGH_SOLVE)
            B = reindexed(B, features, working_set.features)
            features = working_set.features
            B, _ = self._minimise(working_set, B, mus, ROUGH_TOL)
            bounds, g = gradient_bounds(working_set, B, mus)
            nearness = problem.entry_mus(bounds[0]) / end.mu
            nearness[features] = 0
            selected = B[0].any(axis=0) | (working_set.costs == 0)
            if np.count_nonzero(nearness > CLEARLY_MISSING) <= selected.sum() // SELECTED_PER_MISSING:
                return Knot(end.mu, features[selected], B[0][:, selected], g[0])

    def solve(
        self, start: Knot, end: Knot, mus: Array, by_rows: bool, finish_up_to: int
    ) -> tuple[Fits, list[Knot]]:
        """The solutions at the descending `mus`, and one or two knots from which the path can go on.

        On a working set of at most `finish_up_to` features, Newton's method takes each answer past `tol`.
        """
        problem = self.problem
        working_set = self._first_set(start, end, by_rows)
        B = interpolated(start, end, mus, working_set.features)
        objectives = np.empty(len(mus))
        gaps = np.empty(len(mus))
        quadratics = np.empty((len(mus), len(start.B), len(start.B)))
        gradients: dict[int, Array] = {}
        unsolved = np.arange(len(mus))
        while True:
            features = working_set.features
            tried_mus = mus[unsolved]
            tried = B[unsolved]
            if by_rows:
                rows.improve(working_set, tried, tried_mus, self.tol)
            tried, g = self._minimise(working_set, tried, tried_mus, self.tol, len(features) <= finish_up_to)
            B[unsolved] = tried
            objectives[unsolved], gaps[unsolved] = working_set.objectives_and_gaps(tried, g, tried_mus)
            quadratics[unsolved] = working_set.quadratics(tried, g)

            if working_set.is_sparse:
                checked = screening.by_knots(working_set, tried, tried_mus, start, end)
            else:
                checked = screening.by_anchors(working_set, tried, tried_mus)
            if not gradients:  # Only the first round is sure to include the last μ.
                gradients = checked.gradients
            unsolved = unsolved[checked.lacks_features]
            if not len(unsolved):
                break
            least_nearness = NEAR_IN_A_RETRY_BY_ROWS if by_rows else NEAR_IN_A_STAGE
            working_set = self._grown(features, checked.nearness, least_nearness)
            B = reindexed(B, features, working_set.features)

        selected = B.any(axis=1) | (working_set.costs == 0)
        ever_selected = selected.any(axis=0)
        fits = Fits(features[ever_selected], B.compress(ever_selected, axis=2), objectives, gaps, quadratics)
        # `gradients` may predate a retry. That is good enough for a forecast, but not for `by_knots`.
        if problem.design.sparse:
            return fits, [end]
        knots = [Knot(mus[i], features[selected[i]], B[i][:, selected[i]], g) for i, g in gradients.items()]
        return fits, knots

    def _first_set(self, start: Knot, end: Knot, by_rows: bool) -> WorkingSet:
        features = np.union1d(start.features, end.features)
        nearness = self.problem.entry_mus(lengths(end.g)) / end.mu
        if not by_rows:
            return self._grown(features, nearness, NEAR_IN_A_STAGE)
        # `rows` pays for every feature. It gets half as many again as are forecast to enter, and a few
        # spare ones; but the forecast is not believed if it would more than quadruple the set.
        nearness[features] = 0
        n_entering = int(np.count_nonzero(nearness > 1))
        n_spare = len(features) // 50 + 16
        most = min(3 * n_entering // 2 + n_spare, 3 * (len(features) + 16))
        return self._grown(features, nearness, NEAR_IN_A_STAGE, most)

    def _grown(self, features: Array, nearness: Array, least: float, most: int | None = None) -> WorkingSet:
        """The set of `features`, and up to `most` of the nearest others whose nearness is over `least`."""
        problem = self.problem
        if most is None:
            most = len(features) + FREE_GROWTH
        is_wanted = nearness > least
        is_wanted[features] = False
        new = np.flatnonzero(is_wanted)
        if len(new) > most:
            new = new[np.argpartition(nearness[new], -most)[-most:]]
        features = np.sort(np.concatenate([features, new]))
        if problem.full_gram is not None and len(features) > MOST_OF_THE_FEATURES * problem.usable.sum():
            features = np.flatnonzero(problem.usable)
        features = problem.without_copies(features)
        if self._last_set is None or not np.array_equal(features, self._last_set.features):
            self._last_set = WorkingSet(problem, features, self._last_set)
        return self._last_set

    @blas.single_threaded()
    def _minimise(
        self, working_set: WorkingSet, B: Array, mus: Array, tol: float, finish: bool = False
    ) -> tuple[Array, Array]:
        """The minimisers on the working set, from B, and their gradients."""
        g = working_set.gradient(B)
        ratios = working_set.violation_ratios(B, g, mus, tol)
        if self.polish and ratios.max() > 1:
            B, g, ratios = splitting.split(working_set, B, g, ratios, mus, tol)
        solve_one = exact.newton if self.polish else exact.descent
        for i in np.flatnonzero((ratios > 1) | (finish and self.polish)):
            B[i] = solve_one(working_set, B[i], mus[i], tol)
            g[i] = working_set.gradient(B[i, None])[0]
        return B, g
