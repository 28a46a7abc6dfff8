"""FSDA on a few columns under many labellings, each at the λ that BIC picks.

By Theorem 1 FSDA's directions are the lasso's, whose Gram matrix does not depend on the labels.
"""

from typing import NamedTuple

import numpy as np

from sparseda.core.data import Array
from sparseda.fast.accuracy import POLISH, TOL
from sparseda.fast.design import Design
from sparseda.fast.lasso.minimise import follow
from sparseda.fast.lasso.state import STATUS
from sparseda.fast.lasso.working_set import WorkingSet

SHARES = np.geomspace(0.95, 0.01, 20)  # of the lasso's λ_max, at which BIC is compared
_LEAST = 1e-12  # of the projections' variance that counts as lying within the classes


class Choice(NamedTuple):
    """`statistics` has t² for each labelling. `features` and `lam` are FSDA's for the first."""

    statistics: Array
    features: Array
    lam: float


def relabelled(design: Design, labellings: Array) -> Choice:
    """The fits to each row of `labellings`, which hold 0 and 1. A path stops past n/3 features."""
    n, members = design.n, WorkingSet(design, TOL, POLISH)
    members.take_rest()
    targets = labellings - labellings.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(targets, axis=1)
    pulls = (targets / lengths[:, None]) @ design.columns(members.features).T
    mus = np.abs(pulls).max(axis=1, keepdims=True) * SHARES
    most, (betas, grads) = max(n // 3, 1), np.zeros((2, len(SHARES), len(members.features)))
    statuses = np.zeros(mus.shape, STATUS)
    for i in np.flatnonzero(mus[:, 0] > 1e-12)[::-1]:  # the first comes last, and stays in `betas`
        members.clear()
        done = 0
        while done < len(SHARES) and members.size <= most:
            members.resume()
            rest = most, mus[i, done:], betas[done:], grads[done:], statuses[i, done:]
            done += follow(members.state, members.plain, pulls[i], 1.0, *rest)

    # The target has length 1, so the squared correlation is (cᵀβ)²/βᵀGβ, and cᵀβ = βᵀGβ + μ‖β‖₁.
    squares, sizes = statuses["square"], statuses["size"]
    levels = squares + mus * statuses["l1"]
    within = np.maximum(1 - levels**2 / np.where(sizes > 0, squares, np.inf), _LEAST)
    bic = np.where((sizes > 0) & (sizes <= most), n * np.log(within) + sizes * np.log(n), np.inf)
    best = bic.round(8).argmin(axis=1)  # equal directions tie, and the largest λ wins
    statistics = (n - 2) * (1 / within[np.arange(len(best)), best] - 1)
    if not sizes[0, 0]:
        return Choice(statistics, np.arange(0), np.nan)
    lam = 2 * mus[0, best[0]] * lengths[0] / (n * levels[0, best[0]])  # Theorem 1, for this target
    return Choice(statistics, np.sort(members.features[betas[best[0]] != 0]), float(lam))
