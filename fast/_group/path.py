"""Following the group lasso's path down from μ_max, a stretch of μ at a time.

A stretch is what the caller asks for in one call. It is cut into stages, which `stage.py` solves. This file
chooses where each stage ends, and forecasts the solution there from the last two knots. A knot is a known
point of the path, with its coefficients B and its gradient g. The knots and the working set are kept
between calls, so a later stretch starts warm.

The lengths of the stages affect only the time taken. They were tuned on expression data.
"""

from collections.abc import Iterator
from contextlib import nullcontext

import numpy as np

from sparseda.core import options
from sparseda.core.data import Array
from sparseda.core.solution import merged
from sparseda.fast._common import blas, grid
from sparseda.fast._group import exact
from sparseda.fast._group.bounds import gradient_bounds
from sparseda.fast._group.knots import Knot, forecast
from sparseda.fast._group.optimality import ROUNDING_MARGIN
from sparseda.fast._group.problem import Problem, Regression, lengths
from sparseda.fast._group.stage import Fits, StageSolver
from sparseda.fast._group.working_set import WorkingSet

SMALL_X = 2**22  # cells, up to which more threads of BLAS would only get in each other's way

# A stage's span is its last μ over that of the knot from which it starts.
SPAN = 0.6
LAST_STAGE = 1.5  # A stage may be this much longer, in log μ, if it then ends the stretch.
MOST_MUS = 32
FEW_DIGITS = 1e-5  # From this tolerance up, a rough solve costs about as much as the stage itself.
# Where no μ is asked for, the span is squared, down to this, while under 1 feature in 50 comes or goes.
LONGEST_SPAN = 1e-3
SELECTED_PER_CHANGE = 50
# A feature that enters lowers the others' gradients, so only about one candidate in this many is selected.
CANDIDATES_PER_FEATURE = 2

# `rows` factorises an n × n matrix, which pays once the support is within this many features of n.
ROWS_OVER_FEATURES = 80
# These bound its memory, and the wait for Ctrl-C.
ROWS_MOST_ROWS = 2000
ROWS_MOST_FEATURES = 4500
ROWS_MOST_MULTIPLICATIONS = 2**29  # in one product
# One factorisation serves while the support grows by about a fifth, and 5 more, within these spans.
ROWS_GROWTH = 0.2
ROWS_FREE_GROWTH = 5
ROWS_LONGEST_SPAN = 0.4
ROWS_SHORTEST_SPAN = 0.68


class GroupLassoPath:
    """The path of one `Problem`, to the relative duality gap `tol`.

    `mu_max` is the μ from which only the unpenalised features are selected. When a stretch is a single μ,
    and needs at most `finish_up_to` features, Newton's method takes the answer well past `tol`.
    """

    def __init__(self, problem: Problem, tol: float, polish: bool, finish_up_to: int = 0) -> None:
        self.problem = problem
        self._solver = StageSolver(problem, tol, polish)
        self._finish_up_to = finish_up_to
        self._top = _top_of_path(problem)
        self.mu_max = self._top.mu
        self._earlier = self._top
        self._latest = self._top
        self._growth = np.inf  # the features that have been entering as log μ falls by 1

    def advance(self, mus: Array, max_features: int | None = None) -> tuple[Fits, Array]:
        """The solutions at `mus`, in their order and in the units of the design; and which μ have one.

        They are solved from the largest μ down, as far as the first with more than `max_features` features.
        A stretch that starts above the end of the last one is solved too, but from the top.
        """
        most = self.problem.design.p if max_features is None else options.count(max_features, "max_features")
        falling, places = grid.descending(mus)
        fits = self._solve_falling(falling, most)
        is_solved = places < len(fits.gaps)
        return fits.at(places[is_solved]), is_solved

    def _solve_falling(self, mus: Array, most: int) -> Fits:
        """The solutions at the strictly falling `mus`, up to the first with over `most` features."""
        design = self.problem.design
        stages = []
        with blas.single_threaded() if design.X.size <= SMALL_X else nullcontext():
            knots_before_stage = (self._earlier, self._latest)
            for fits in self._stages(mus, most):
                too_large = np.flatnonzero(fits.values.any(axis=1).sum(axis=1) > most)
                count = too_large[0] + 1 if len(too_large) else len(fits.gaps)
                stages.append(fits.at(slice(count)))
                if count < len(fits.gaps):  # The next stretch may ask for the rest of this stage.
                    self._earlier, self._latest = knots_before_stage
                if len(too_large):
                    break
                knots_before_stage = (self._earlier, self._latest)
        features, values = merged([(stage.features, stage.values) for stage in stages])
        objectives = np.concatenate([stage.objectives for stage in stages])
        gaps = np.concatenate([stage.gaps for stage in stages])
        quadratics = np.concatenate([stage.quadratics for stage in stages])
        return Fits(features, values * self.problem.unit[features], objectives, gaps, quadratics)

    def _stages(self, mus: Array, max_features: int) -> Iterator[Fits]:
        """The stretch in pieces, in the units of the problem."""
        # μ_max, computed in any other way, also gives exact zeros.
        is_at_top = (mus >= self.mu_max * (1 - grid.ROUND_OFF)) & (mus > 0)
        if is_at_top.any():
            B = np.tile(self._top.B, (is_at_top.sum(), 1, 1))
            yield _measured(WorkingSet(self.problem, self._top.features), B, mus[is_at_top])

        remaining = mus[~is_at_top & (mus > 0)]
        if len(remaining) and remaining[0] >= self._latest.mu:
            self._earlier = self._top
            self._latest = self._top
        while len(remaining):
            fits = self._next_stage(remaining, max_features, is_single=len(mus) == 1)
            remaining = remaining[len(fits.gaps) :]
            yield fits

        if mus[-1] == 0:
            working_set = WorkingSet(self.problem, np.flatnonzero(self.problem.usable))
            yield _measured(working_set, exact.without_penalty(working_set)[None], np.zeros(1))

    def _next_stage(self, mus: Array, max_features: int, is_single: bool) -> Fits:
        """Solve the first few of `mus`, and move the knots down to the last of those."""
        count, by_rows = self._approach(mus, is_single)
        start = self._latest
        n_candidates = CANDIDATES_PER_FEATURE * max_features
        if n_candidates < self.problem.design.p:
            # Features can flood in, so the stage ends where the present gradients would bring in too many.
            entry_mus = self.problem.entry_mus(lengths(start.g))
            mu_at_limit = -np.partition(-entry_mus, n_candidates)[n_candidates]
            count = min(count, 1 + int(np.count_nonzero(mus >= mu_at_limit)))

        end = forecast(self._earlier, start, mus[count - 1])
        # Splitting needs a closer start, unless it wants few digits. A sparse X needs the exact g at `end`.
        if not by_rows and (self._solver.tol < FEW_DIGITS or self.problem.design.sparse):
            end = self._solver.rough_knot(start, end)
        finish_up_to = self._finish_up_to if is_single else 0
        fits, knots = self._solver.solve(start, end, mus[:count], by_rows, finish_up_to)

        self._earlier, self._latest = [start, *knots][-2:]
        n_entered = len(self._latest.features) - len(start.features)
        self._growth = n_entered / max(np.log(start.mu / self._latest.mu), grid.ROUND_OFF)
        return fits

    def _approach(self, mus: Array, is_single: bool) -> tuple[int, bool]:
        """Take rough steps until `mus[0]` is within a stage. Give its length, and whether `rows` has it."""
        span = SPAN
        while True:
            start = self._latest
            count = 0 if is_single else self._length_by_rows(mus)
            if count:
                return count, True
            count = self._length_within(span, mus)
            if count:
                return count, False
            end = self._solver.rough_knot(start, forecast(self._earlier, start, span * start.mu))
            n_changes = len(np.setxor1d(start.features, end.features))
            is_settled = n_changes <= len(end.features) // SELECTED_PER_CHANGE
            span = max(span**2, LONGEST_SPAN) if is_settled else SPAN
            self._earlier = start
            self._latest = end

    def _length_by_rows(self, mus: Array) -> int:
        """How many of `mus` make a stage for `rows`: none, unless it applies and is the quicker solver."""
        problem = self.problem
        design = problem.design
        q, m = self._latest.B.shape
        is_plain = isinstance(problem, Regression) and not problem.ridge and not len(self._top.features)
        if not (is_plain and self._solver.polish) or design.sparse:
            return 0
        if design.n > min(m + ROWS_OVER_FEATURES, design.p - 1, ROWS_MOST_ROWS) or m > ROWS_MOST_FEATURES:
            return 0
        log_span = -(ROWS_GROWTH * m + ROWS_FREE_GROWTH) / max(self._growth, 1)
        span = min(max(np.exp(log_span), ROWS_LONGEST_SPAN), ROWS_SHORTEST_SPAN)
        most = 1 + ROWS_MOST_MULTIPLICATIONS // (design.n * q * (m + 1))
        return min(self._length_within(span, mus), most)

    def _length_within(self, span: float, mus: Array) -> int:
        """How many of `mus` make a stage of that span from the latest knot."""
        ends_stretch = mus[-1] >= span**LAST_STAGE * self._latest.mu
        count = len(mus) if ends_stretch else int(np.count_nonzero(mus >= span * self._latest.mu))
        return min(count, MOST_MUS)


def _top_of_path(problem: Problem) -> Knot:
    """The knot at μ_max, which is the fit on the unpenalised features alone."""
    unpenalised = np.flatnonzero(problem.costs == 0)
    B = np.zeros((len(problem.linear), len(unpenalised)))
    g = problem.linear
    if len(unpenalised):
        working_set = WorkingSet(problem, unpenalised)
        B = exact.Reduced(working_set, B, 0.0).coefficients()
        _, (g,) = gradient_bounds(working_set, B[None], np.zeros(1))
        g *= lengths(g) > ROUNDING_MARGIN * working_set.rounding(B).max()
    return Knot(float(problem.entry_mus(lengths(g)).max()), unpenalised, B, g)


def _measured(working_set: WorkingSet, B: Array, mus: Array) -> Fits:
    g = working_set.gradient(B)
    objectives, gaps = working_set.objectives_and_gaps(B, g, mus)
    return Fits(working_set.features, B, objectives, gaps, working_set.quadratics(B, g))
