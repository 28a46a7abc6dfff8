"""Temperature scaling: one divisor for all scores, so that held-out rows get honest probabilities."""

import numpy as np
from scipy.optimize import brentq

from sparseda.core.data import Array

_FLATTEST = 1e-3  # the least mean distance of a score from its row's best, which keeps the classes in order


def temperature(scores: Array, y: Array, priors: Array, n: int) -> float:
    """The T that minimises the log-loss of softmax(scores/T), for scores of `n` distinct held-out rows.

    Classes count by their priors. The wrong ones share 1/(n + 2) of each target, or a perfect
    separation would send T to 0.
    """
    possible, weights = priors > 0, priors[y] / np.bincount(y)[y]
    gaps = (scores - scores.max(axis=1, keepdims=True))[:, possible]
    if not (gaps[weights > 0] < 0).any():
        return 1.0
    doubt = 1 / (n + 2)
    targets = np.where(y[:, None] == np.flatnonzero(possible), 1 - doubt, doubt / (gaps.shape[1] - 1))
    observed = weights @ np.vecdot(targets, gaps)

    def slope(log_t: float) -> float:
        """The loss's derivative in 1/T, in which it is convex."""
        odds = np.exp(gaps * np.exp(-log_t))
        return weights @ (np.vecdot(odds, gaps) / odds.sum(axis=1)) - observed

    hottest = np.log(-gaps.mean() / _FLATTEST)
    return float(np.exp(hottest if slope(hottest) >= 0 else brentq(slope, hottest - 50, hottest, xtol=1e-9)))
