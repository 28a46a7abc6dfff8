"""Temperature scaling: one divisor for all scores, so that held-out rows get honest probabilities."""

from math import exp, log

import numpy as np
from scipy.optimize import brentq

from sparseda.core.data import Array

_FLATTEST = 1e-3  # the least mean distance of a score from its row's best, which keeps the classes in order


def temperature(scores: Array, y: Array, priors: Array, n: int) -> float:
    """The T that minimises the log-loss of softmax(scores/T), for scores of `n` distinct held-out rows.

    Classes count by their priors. The wrong ones share 1/(n + 2) of each target, or a perfect
    separation would send T to 0.
    """
    possible, weights = np.flatnonzero(priors), priors[y] / np.bincount(y)[y]
    gaps = scores.T[possible]
    gaps -= gaps.max(axis=0)
    doubt, others = 1 / (n + 2), max(len(possible) - 1, 1)
    observed = (np.where(y == possible[:, None], 1 - doubt, doubt / others) * gaps).sum(axis=0) @ weights
    if observed == 0:  # no score differs from another
        return 1.0

    def slope(log_t: float) -> float:
        """The loss's derivative in 1/T, in which it is convex."""
        odds = np.exp(gaps * exp(-log_t))
        return (odds * gaps).sum(axis=0) / odds.sum(axis=0) @ weights - observed

    # As |g|·exp(g/T) < T for a gap g, and the weights sum to 1 or less, the slope is positive at `coldest`.
    coldest, hottest = log(-observed / others), log(-gaps.mean() / _FLATTEST)
    return exp(hottest if slope(hottest) >= 0 else brentq(slope, coldest, hottest, xtol=1e-8))
