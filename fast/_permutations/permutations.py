"""FSDA on a few columns under many labellings, each at the λ that BIC picks.

By Theorem 1 FSDA's directions are the lasso's, whose Gram matrix does not depend on the labels.
"""

import threading
from concurrent.futures import CancelledError
from typing import NamedTuple

import numpy as np

from sparseda.core.data import Array
from sparseda.fast._common.accuracy import POLISH, TOL
from sparseda.fast._data.design import Design
from sparseda.fast._lasso.minimise import solve_stretch
from sparseda.fast._lasso.state import STATUS, Stretch
from sparseda.fast._lasso.working_set import WorkingSet

# BIC is compared at these shares of the lasso's λ_max.
SHARES = np.geomspace(0.95, 0.01, 20)
# A path stops once it has fewer rows than this for each feature, since BIC always favours a perfect fit.
_ROWS_PER_FEATURE = 3
# The within-class share of a projection's variance is at least this, so that a perfect fit has a finite t².
_LEAST_UNEXPLAINED = 1e-12
# A standardised column's product with a target of length 1 is round-off if it is under this.
_ROUND_OFF = 1e-12
# BIC is rounded to these decimals, so that equal directions tie and the largest λ wins.
_BIC_DECIMALS = 8


class Fit(NamedTuple):
    """FSDA's t², its selected columns and its λ. The λ is NaN if no column differs between the classes."""

    statistic: float
    features: Array
    lam: float


class _Paths(NamedTuple):
    """Lasso paths, with a row for each labelling and a column for each of `SHARES`."""

    mus: Array  # the penalties
    sizes: Array  # of the supports; 0 where the path had stopped
    squares: Array  # βᵀGβ
    levels: Array  # cᵀβ, where c holds the columns' products with the target


class Refitter:
    """Fits FSDA to one design under any labelling of its rows.

    Parameters
    ----------
    design : Design
        Standardised columns, each with a mean of 0 in every batch.
    batches : ndarray of shape (n,)
        Each row's batch, as a code from 0.
    cancelled : threading.Event
        Once this is set, a fit raises `CancelledError`. Ctrl-C itself reaches only the main thread.
    """

    def __init__(self, design: Design, batches: Array, cancelled: threading.Event) -> None:
        self._cancelled = cancelled
        self._batches = batches
        # Each batch after the first costs a degree of freedom, as the loss of a row would.
        self._n = design.n - int(batches.max())
        self._max_features = max(self._n // _ROWS_PER_FEATURE, 1)
        self._working_set = WorkingSet(design, TOL, POLISH)
        self._working_set.add_all()
        self._columns = design.columns(self._working_set.features)
        # These hold the path that was solved last.
        self._betas = np.zeros((len(SHARES), len(self._columns)))
        self._gradients = np.zeros_like(self._betas)

    def statistics(self, labellings: Array) -> Array:
        """Compute t² for each row of `labellings`, which holds zeros and ones."""
        _, statistics = self._choose(self._solve(labellings), labellings)
        return statistics

    def fit(self, y: Array) -> Fit:
        """Fit one labelling, and say what was selected."""
        paths = self._solve(y[None])
        steps, statistics = self._choose(paths, y[None])
        step = steps[0]
        if paths.sizes[0, step] == 0:
            return Fit(0.0, np.arange(0), np.nan)

        # Theorem 1 turns the lasso's penalty into FSDA's.
        target_length = np.linalg.norm(y - y.mean())
        lam = 2 * paths.mus[0, step] * target_length / (len(y) * paths.levels[0, step])
        features = np.sort(self._working_set.features[self._betas[step] != 0])
        return Fit(float(statistics[0]), features, float(lam))

    def _solve(self, labellings: Array) -> _Paths:
        """Solve the lasso for each labelling, centred and scaled to a length of 1."""
        targets = labellings - labellings.mean(axis=1, keepdims=True)
        targets /= np.linalg.norm(targets, axis=1, keepdims=True)
        products = targets @ self._columns.T
        mus = np.abs(products).max(axis=1, keepdims=True) * SHARES
        statuses = np.zeros(mus.shape, STATUS)
        for i in np.flatnonzero(mus[:, 0] > _ROUND_OFF):
            self._follow_path(products[i], mus[i], statuses[i])

        # At the lasso's solution, cᵀβ = βᵀGβ + μ‖β‖₁.
        levels = statuses["quadratic"] + mus * statuses["l1"]
        return _Paths(mus, statuses["support_size"], statuses["quadratic"], levels)

    def _follow_path(self, products: Array, mus: Array, statuses: Array) -> None:
        """Fill in `statuses` along one path. The kernel pauses now and then, so that Ctrl-C is seen."""
        working_set = self._working_set
        working_set.reset()
        stretch = Stretch(mus, self._betas, self._gradients, statuses)
        target_norm = 1.0
        solved = 0
        while solved < len(mus) and working_set.support_size <= self._max_features:
            if self._cancelled.is_set():
                raise CancelledError
            working_set.resume()
            rest = stretch.rows(solved, len(mus)) if solved else stretch
            solved += solve_stretch(
                working_set.state, working_set.use_descent, products, target_norm, self._max_features, rest
            )

    def _choose(self, paths: _Paths, labellings: Array) -> tuple[Array, Array]:
        """Find the step of each path with the least BIC, and its t²."""
        n = self._n
        fitted = paths.sizes > 0

        # (cᵀβ)²/βᵀGβ is the projection's squared correlation with the labels. The projection has no part
        # between the batches, so dividing by the labels' share within them gives the partial correlation.
        explained = paths.levels**2 / np.where(fitted, paths.squares, np.inf)
        explained /= self._share_within_batches(labellings)[:, None]
        unexplained = np.maximum(1 - explained, _LEAST_UNEXPLAINED)

        bic = n * np.log(unexplained) + paths.sizes * np.log(n)
        bic[~fitted | (paths.sizes > self._max_features)] = np.inf
        steps = bic.round(_BIC_DECIMALS).argmin(axis=1)
        chosen = unexplained[np.arange(len(steps)), steps]
        return steps, (n - 2) * (1 / chosen - 1)

    def _share_within_batches(self, labellings: Array) -> Array:
        """The share of each labelling's sum of squares that lies within the batches."""
        sizes = np.bincount(self._batches)
        ones = np.array([np.bincount(self._batches, labelling) for labelling in labellings])
        within = (ones * (1 - ones / sizes)).sum(axis=1)
        total = labellings.var(axis=1) * labellings.shape[1]
        return within / total
