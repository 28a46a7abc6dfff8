"""The global minimum of SOS's first direction with three classes, by branch and bound on a circle of scores.

The scores that meet the constraints are (cos φ, sin φ) @ basis. At each angle φ, the best β solves a lasso,
the β-step, whose linear term is c = (cos φ, sin φ) @ C. The β-steps at the two ends of an arc bound the
objective along it from below, as `arcs.py` derives. The search solves a β-step where that bound is lowest,
and has *closed* when no arc can hold a score that beats the best by more than the tolerance.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import SolverError
from sparseda.fast._common.jit import kernel
from sparseda.fast._lasso import selection
from sparseda.fast._lasso.minimise import minimise
from sparseda.fast._lasso.screening import screen_residuals
from sparseda.fast._lasso.state import STATUS, Problem, State
from sparseda.fast._lasso.working_set import SupportTooLarge, WorkingSet
from sparseda.fast._nonconvex.alternation import Alternation
from sparseda.fast._nonconvex.arcs import Circle, Trials, next_angle

# The most scores in a search on the working set, which is enough as a rule; and in a search on all features.
USUAL_SCORES = 48
MAX_SCORES = 4096
# Rounding errors in the bounds would keep a search from closing to less than this share of n.
LEAST_TOLERANCE = 1e-12


class Search(NamedTuple):
    """The scores that a search tried, with their β on `features`, and their objectives."""

    scores: Array
    features: Array
    betas: Array
    minima: Array


def search_circle(alternation: Alternation, basis: Array, a: Array, mu: float) -> Search:
    """Search the scores that the two rows of `basis` span, beginning in the direction of `a @ basis`."""
    working_set = alternation.working_set
    n = float(working_set.design.size)
    C = working_set.correlations(basis)
    thresholds = mu * working_set.weights
    can_lead = C[0] ** 2 + C[1] ** 2 > thresholds**2
    circle = Circle(
        first_angle=float(np.arctan2(a[1], a[0])),
        n=n,
        tolerance=max(working_set.state.tol, LEAST_TOLERANCE) * n,
        leading_C=C.compress(can_lead, axis=1),
        leading_thresholds=thresholds[can_lead],
    )
    with suppress(SupportTooLarge):
        search = _search_on_working_set(working_set, circle, basis, C, mu)
        if search is not None:
            return search
    return _search_on_all_features(alternation, circle, basis, C, mu)


def _search_on_working_set(
    working_set: WorkingSet, circle: Circle, basis: Array, C: Array, mu: float
) -> Search | None:
    """Search on the working set, check all the β-steps at once, and search again if a feature was missing.

    It returns None if the search is long, or if the Gram matrix is not accurate enough.
    """
    if mu == 0:
        working_set.prepare_for_zero_penalty()
    while True:
        features = working_set.features
        own_C = C.take(features, axis=1)
        shape = (USUAL_SCORES, len(features))
        trials = Trials(np.empty(USUAL_SCORES), np.empty(shape), np.empty(shape), np.empty(USUAL_SCORES))
        statuses = np.empty(USUAL_SCORES, STATUS)
        count = 0
        has_closed = False
        while not has_closed and count < USUAL_SCORES:
            count, has_closed = _try_scores(
                working_set.state, working_set.use_descent, circle, own_C, mu, trials, statuses, count
            )
            working_set.resume()
        if not has_closed or statuses["is_ill_conditioned"][:count].any():
            return None

        scores = _scores_at(trials.angles[:count], basis)
        search = Search(scores, features, trials.betas[:count], trials.minima[:count])
        if working_set.is_complete:
            return search
        working_set.design.cache_float32()
        residuals = working_set.residuals(search.scores, search.betas)
        screening = screen_residuals(working_set, residuals, mu, statuses["rounding"][:count])
        selection.admit(working_set, screening.ratios, screening.first_doubts)
        if screening.first_doubts.min() == count:
            return search


def _search_on_all_features(
    alternation: Alternation, circle: Circle, basis: Array, C: Array, mu: float
) -> Search:
    """Search with β-steps that are each solved and checked in full, by whichever method they need."""
    working_set = alternation.working_set
    design = working_set.design
    no_rows = np.empty((0, design.p))
    trials = Trials(np.empty(MAX_SCORES), no_rows, no_rows, np.empty(MAX_SCORES))
    for count in range(MAX_SCORES):
        angle = next_angle(circle, C, trials, count)
        if np.isnan(angle):
            scores = _scores_at(trials.angles[:count], basis)
            return Search(scores, np.arange(design.p), trials.betas, trials.minima[:count])
        trials.angles[count] = angle
        fit = alternation.beta_step(_scores_at(trials.angles[count], basis), mu)
        beta = np.zeros(design.p)
        beta[fit.features] = fit.beta
        residual = design.by_row(fit.theta) - design.fitted(fit.features, fit.beta[None])
        gradient = design.dot(residual) - working_set.ridge * beta
        trials = trials._replace(
            betas=np.vstack([trials.betas, beta]), gradients=np.vstack([trials.gradients, gradient])
        )
    raise SolverError(f"the search for SOS's best score had not closed after {MAX_SCORES:,} of them")


def _scores_at(angles: Array, basis: Array) -> Array:
    return np.array([np.cos(angles), np.sin(angles)]).T @ basis


@kernel
def _try_scores(
    state: State,
    use_descent: bool | None,
    circle: Circle,
    C: Array,
    mu: float,
    trials: Trials,
    statuses: Array,
    count: int,
) -> tuple[int, bool]:
    """Go on from `count` trials, and return their new number and whether the search has closed.

    It also returns when `trials` is full, or when the lasso's kernel pauses so that Ctrl-C can be seen.
    """
    c = np.empty(state.m)
    while count < len(trials.angles):
        angle = next_angle(circle, C, trials, count)
        if np.isnan(angle):
            return count, True
        cos = np.cos(angle)
        sin = np.sin(angle)
        for j in range(state.m):
            c[j] = cos * C[0, j] + sin * C[1, j]
        gradient_is_current = False  # passed by position, as a keyword would have `minimise` compiled again
        if not minimise(state, use_descent, Problem(c, np.sqrt(circle.n), mu), gradient_is_current):
            break
        trials.angles[count] = angle
        for j in range(state.m):
            trials.betas[count, j] = state.beta[j]
            trials.gradients[count, j] = state.gradient[j]
        statuses[count] = state.status
        count += 1
    return count, False
