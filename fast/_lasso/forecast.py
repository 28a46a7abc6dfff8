"""Which features the next stage of the lasso's path will need, and so how long that stage should be.

A feature's *ratio* is |x_jᵀr|/(μ·w_j) for the residual r, and it is selected once that reaches 1. Screening
gives the signed ratios at the last two anchors of a stage, and the line through them forecasts later ones.

Many of the features that are forecast to enter never do, and the more so the further ahead one looks. Each
still costs a row of the Gram matrix, while a shorter stage costs only one more product with X. So a stage is
shortened until the two costs balance. All of this affects only the speed, and the numbers come from timings.
"""

from typing import NamedTuple

import numpy as np

from sparseda.core.data import Array
from sparseda.fast._common.jit import kernel
from sparseda.fast._lasso.screening import HUGE_RATIO
from sparseda.fast._lasso.selection import entry_ratio
from sparseda.fast._lasso.working_set import WorkingSet

# The line is followed down to this share of its last μ at most.
LOOKAHEAD_SHARE = 0.45
# A stage that needs too many features is cut to this share of its length, but not once it is this short.
SHORTENING = 0.7
SHORT_STAGE_LENGTH = 4

# Costs are counted in the multiplications that BLAS would do in the same time.
COST_TO_SCREEN_A_CELL = 20  # A product with a few vectors waits for memory.
COST_TO_COPY_A_CELL = 200  # Each cell of a column of X is on a cache line of its own.
FIXED_COST_OF_A_STAGE = 6e6


class Trend(NamedTuple):
    """Each feature's signed ratio at `mu`, and its change since the larger `earlier_mu`."""

    earlier_mu: float
    mu: float
    signed_ratios: Array
    changes: Array


class Forecast(NamedTuple):
    """The last μ of the next stage, and the largest ratio that each feature is expected to reach by then."""

    last_mu: float
    ratios: Array


def forecast_stage(working_set: WorkingSet, trend: Trend, mus: Array) -> Forecast:
    """Forecast a stage of as many of the falling `mus` as need no more new features than it is worth."""
    most_entering = _features_worth_a_stage(working_set)
    ratios = np.empty(working_set.design.p)
    length = len(mus)
    while True:
        last_mu = float(mus[length - 1])
        fall = trend.mu - max(last_mu, LOOKAHEAD_SHARE * trend.mu)
        extension = max(fall, 0.0) / (trend.earlier_mu - trend.mu)
        _extrapolate(trend.signed_ratios, trend.changes, extension, ratios)
        n_entering = np.count_nonzero((ratios > entry_ratio(working_set)) & working_set.is_outside)
        if n_entering <= most_entering or length <= SHORT_STAGE_LENGTH:
            return Forecast(last_mu, ratios)
        length = int(SHORTENING * length)


def _features_worth_a_stage(working_set: WorkingSet) -> float:
    """Estimate how many features can be brought in for the cost of one more stage."""
    n, p = working_set.design.shape
    stage_cost = COST_TO_SCREEN_A_CELL * n * p + FIXED_COST_OF_A_STAGE
    feature_cost = n * (COST_TO_COPY_A_CELL + working_set.state.m)
    return stage_cost / feature_cost


@kernel
def _extrapolate(signed_ratios: Array, changes: Array, extension: float, ratios: Array) -> None:
    """Set `ratios` to the larger of their sizes now, and after `extension` times their `changes`."""
    for j in range(len(ratios)):
        now = abs(signed_ratios[j])
        ahead = abs(signed_ratios[j] + extension * changes[j])
        ratio = now if now > ahead else ahead
        ratios[j] = ratio if ratio < HUGE_RATIO else HUGE_RATIO  # NaN too
