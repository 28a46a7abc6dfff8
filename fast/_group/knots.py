"""Known points of the group lasso's path, and the forecast that they give of the next one.

B holds the coefficients, with a column for each feature, and g is the negative gradient of the loss.
A feature is selected where ‖g_j‖ reaches μ times its weight, so a forecast of g shows which will enter.
"""

from typing import NamedTuple

import numpy as np

from sparseda.core.data import Array

LEAST_SPACING = 1e-3  # Knots that are nearer than this share of μ give no reliable slope.


class Knot(NamedTuple):
    """A point of the path: B, (q, m), on the m sorted `features`, and g, (q, p), on all of them."""

    mu: float
    features: Array
    B: Array
    g: Array

    def coefficients_on(self, features: Array) -> Array:
        """B on other sorted features."""
        return reindexed(self.B, self.features, features)


def forecast(earlier: Knot, latest: Knot, mu: float) -> Knot:
    """Extend two straight lines through the knots to `mu`: B against μ, and g/μ against log μ."""
    if not earlier.mu > latest.mu * (1 + LEAST_SPACING):
        return latest._replace(mu=mu)
    steps_in_mu = (mu - latest.mu) / (latest.mu - earlier.mu)
    B = latest.B + steps_in_mu * (latest.B - earlier.coefficients_on(latest.features))
    keeps_direction = np.vecdot(B.T, latest.B.T) > 0  # A block that would pass through 0 stops there.

    steps_in_log = np.log(mu / latest.mu) / np.log(latest.mu / earlier.mu)
    g = (1 + steps_in_log) * mu / latest.mu * latest.g
    g -= steps_in_log * mu / earlier.mu * earlier.g
    return Knot(mu, latest.features, B * keeps_direction, g)


def shares_of_knots(start: Knot, end: Knot, mus: Array) -> Array:
    """Each of `mus` as a mixture of the μ of two knots: (L, 2)."""
    return np.column_stack([mus - end.mu, start.mu - mus]) / (start.mu - end.mu)


def interpolated(start: Knot, end: Knot, mus: Array, features: Array) -> Array:
    """B on `features` at each of `mus`, on the line between two knots."""
    ends = np.array([start.coefficients_on(features), end.coefficients_on(features)])
    return np.einsum("ik,kqj->iqj", shares_of_knots(start, end, mus), ends)


def reindexed(B: Array, features: Array, others: Array) -> Array:
    """B, whose last axis runs over `features`, on the sorted `others` instead. New features get 0."""
    places = np.searchsorted(others, features)
    is_shared = np.append(others, -1)[places] == features  # The −1 answers for a place past the end.
    out = np.zeros((*B.shape[:-1], len(others)))
    out[..., places[is_shared]] = B[..., is_shared]
    return out
