"""Putting a classifier's evidence on the scale that held-out rows bear out.

A discriminant rule scores class k by its evidence e_k(x), a log-likelihood, plus log π_k. Shrinkage and
selection distort the evidence in two ways. Its size is wrong. It also leans against a small class, whose
sample mean looks further from the others than it is. So the calibrated score is

    e_k(x)/T + b_k + log π_k,

where the temperature T and the offsets b minimise the held-out log-loss plus ‖b‖²/(2n). That penalty is a
standard normal prior on each offset. The class priors π are known, so they are not rescaled.

The size of the evidence also differs from fold to fold: by orders of magnitude where the penalty λ leaves few
features, or where the training classes barely vary. A fit's *training separation* measures that size. It is
the mean evidence for a training row's own class, less that class's evidence at the overall mean. The caller
divides each fit's evidence by it, so that a fit's T is its separation over one shared slope.

This is a logistic regression with K + 1 parameters. `logistic.py` fits it at each λ, starting from the answer
at the last. The loss is strictly convex, so the start does not change the answer.
"""

from typing import NamedTuple

import numpy as np

from sparseda.classifiers.rule import log_priors
from sparseda.classifiers.tuning.logistic import minimise_log_loss
from sparseda.core.data import Array

# Evidence that misleads is flattened, and never reversed: to this log-odds between the two furthest classes.
# That leaves the priors all but unchanged, and still ranks the rows.
FLATTEST = 1e-3
ROUND_OFF = 1e-12  # Two classes have the same evidence if it differs by this share of the furthest two's.


class Calibration(NamedTuple):
    """At one λ, the slope on evidence whose training separation is 1, and an offset for each class."""

    slope: float
    offsets: Array


def shares_by_prior(y: Array, weights: Array, priors: Array) -> Array:
    """Each row's share of the loss. The classes count by their priors, and the shares sum to 1."""
    shares = weights * priors[y] / np.bincount(y, weights)[y]
    return shares / (shares.sum() or 1)


def fit_calibration(
    evidence: Array, y: Array, weights: Array, priors: Array, n: float
) -> tuple[Array, Array]:
    """The slopes, (L,), and offsets, (L, K), for held-out `evidence`, (L, K, rows), from `n` training rows.

    The evidence is already over its training separation. `weights` say how many samples each held-out row
    stands for, and `n` counts likewise. Where the rows have no evidence at all, the slope is 0.
    """
    possible = np.flatnonzero(priors)
    shares = shares_by_prior(y, weights, priors)
    class_shares = (y[:, None] == possible) * shares[:, None]

    # A margin is the evidence for a class less that for the row's own, so it is negative for a right answer.
    margins = evidence.take(possible, axis=1)
    margins -= evidence[:, y, np.arange(len(y))][:, None]
    distances = _class_distances(margins, class_shares)
    furthest = distances.max(axis=(1, 2))
    is_apart = distances > ROUND_OFF * furthest[:, None, None]
    closest = distances.min(axis=(1, 2), where=is_apart, initial=np.inf)
    # In units of the closest two classes' distance, the best slope is of the order of 1 at every λ.
    margins /= closest[:, None, None]

    # A perfect separation would send T to 0. So each row gives 1/(n + 2) of its target to the wrong classes,
    # as in Laplace's rule of succession. Two classes that are further apart than the closest two get less
    # in proportion. Otherwise one plain class would flatten the evidence between all the others.
    # `targets[l, k, c]` is the probability that a row of class c should give to class k.
    nearness = np.divide(closest[:, None, None], distances, out=np.zeros(distances.shape), where=is_apart)
    doubts = nearness / ((n + 2) * max(len(possible) - 1, 1))
    targets = doubts + np.eye(len(possible)) * (1 - doubts.sum(axis=1, keepdims=True))
    target_shares = targets @ class_shares.sum(axis=0)
    target_margins = (targets * (margins @ class_shares)).sum(axis=(1, 2))
    target_means = np.column_stack([target_shares, target_margins])

    # The parameters are the offsets and then the slope. Each λ starts from what the last one left in them.
    parameters = np.append(np.zeros(len(possible)), 1.0)
    possible_log_priors = log_priors(priors[possible])
    best = np.zeros(target_means.shape)
    for i in np.flatnonzero(furthest > 0):
        least_slope = FLATTEST * closest[i] / furthest[i]
        misleads = minimise_log_loss(
            margins[i], target_means[i], shares, possible_log_priors, float(n), least_slope, parameters
        )
        if misleads:
            best[i, -1] = least_slope  # The priors stand, with no offsets.
        else:
            best[i] = parameters

    offsets = np.zeros((len(evidence), len(priors)))
    offsets[:, possible] = best[:, :-1]
    return best[:, -1] / closest, offsets


def _class_distances(margins: Array, class_shares: Array) -> Array:
    """For each two classes, the mean size of the evidence between them on their own rows: (L, K, K)."""
    sums = np.abs(margins) @ class_shares
    totals = class_shares.sum(axis=0)
    pair_totals = totals + totals[:, None]
    return np.divide(sums + sums.mT, pair_totals, out=np.zeros(sums.shape), where=pair_totals > 0)
