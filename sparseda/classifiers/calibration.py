"""Temperature scaling: one divisor for all scores, so that held-out rows get honest probabilities."""

import numpy as np

from sparseda.core.data import Array

_FLATTEST = 1e-3  # the least mean distance of a score from its row's best, which keeps the classes in order


def calibrated(scores: Array, y: Array, w: Array, priors: Array, n: float) -> tuple[Array, dict[str, Array]]:
    """For each λ of `scores`, (L, rows, K), the T that minimises the log-loss of softmax(scores/T); and
    by the name of its scoring, each row's loss at that T, scaled so that their mean by `w` is the whole.

    The scores are those of `n` distinct held-out rows, which weigh `w`. Classes count by their priors.
    The wrong ones share 1/(n + 2) of each target, or a perfect separation would send T to 0.
    """
    possible, weights = np.flatnonzero(priors), w * priors[y] / np.bincount(y, w)[y]
    gaps = np.ascontiguousarray(scores.mT[:, possible])
    gaps -= gaps.max(axis=1, keepdims=True)
    doubt, others = 1 / (n + 2), max(len(possible) - 1, 1)
    observed = np.einsum("lkr,kr->lr", gaps, np.where(y == possible[:, None], 1 - doubt, doubt / others))
    aims, log_t = observed @ weights, np.zeros(len(gaps))
    left = np.flatnonzero(aims < 0)  # elsewhere no score differs from another
    # As |g|·exp(g/T) < T for a gap g, and the weights sum to 1 or less, the loss still falls at `low`.
    low, high = np.log(-aims[left] / others), np.log(-gaps[left].mean(axis=1) @ w / w.sum() / _FLATTEST)
    at = np.minimum(np.log(-aims[left]) + 1, high)
    while len(left):  # Newton's method makes the expected gap the observed one, in logs and in the bracket
        some = gaps[left] * np.exp(-at)[:, None, None]
        odds = np.exp(some)
        total, odds = odds.sum(axis=1), odds * some
        mean = odds.sum(axis=1) / total
        variance = np.einsum("lkr,lkr->lr", odds, some) / total - mean**2
        with np.errstate(all="ignore"):
            excess = np.log(mean @ weights / aims[left]) + at
            new = at + excess * (mean @ weights) / (variance @ weights)
        low, high = np.where(excess < 0, at, low), np.where(excess < 0, high, at)
        inside = (low < new) & (new < high) | (np.abs(new - at) <= 1e-9)
        log_t[left] = new = np.where(inside, new, (low + high) / 2)
        going = np.abs(new - at) > 1e-9
        left, at, low, high = left[going], new[going], low[going], high[going]
    t = np.exp(log_t)
    odds = np.exp(gaps / t[:, None, None])
    total = odds.sum(axis=1)
    losses = {
        "likelihood": np.log(total) - observed / t[:, None],
        "brier": ((odds / total[:, None] - (y == possible[:, None])) ** 2).sum(axis=1),
    }
    return t, {name: loss * (weights / w * w.sum()) for name, loss in losses.items()}
