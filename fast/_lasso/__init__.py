"""The lasso path behind DSDA, FSDA, SOS and ROAD: min ½‖t − Xβ‖² + ½·ridge·‖β‖² + μ·Σ_j w_j|β_j|.

The target t gives each row its class's score. X is the centred data, with each row's class mean multiplied by
a factor `between`. W is X without those means. The files, from the outside in:

- `stages.py` solves a few values of μ at a time on a working set, and checks them on all features.
- `working_set.py` and `gram.py` hold that set. `selection.py` chooses it, with the help of `forecast.py`.
- `screening.py` and `anchors.py` are the check.
- `minimise.py` is the kernel that solves one problem on the set's Gram matrix. It uses `state.py`,
  `optimality.py`, `prediction.py`, and `active_set.py` with `cholesky.py`; or else the package `_descent`.
- `refine.py` solves again where the Gram matrix has lost too many digits.
- `row_space.py` takes over where a ridge selects far more features than there are rows.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sparseda.core.data import Array
from sparseda.core.solution import merged
from sparseda.fast._common import accuracy, grid
from sparseda.fast._lasso.refine import refine
from sparseda.fast._lasso.row_space import RowSpaceSolver
from sparseda.fast._lasso.stages import Solutions, StagedSolver
from sparseda.fast._lasso.state import STATUS, quadratic_is_inaccurate
from sparseda.fast._lasso.working_set import SupportTooLarge, WorkingSet


class Fits(NamedTuple):
    """Lasso solutions. Every field but `features` has a row for each."""

    features: Array  # those that are selected in any of them
    betas: Array  # β on `features`
    class_means: Array  # (μ_k − x̄)ᵀβ, where μ_k is the mean of class k
    within: Array  # ‖Wβ‖²
    l1: Array  # Σ_j w_j|β_j|
    gaps: Array  # the relative duality gaps


class LassoPath:
    """Follows the path a stretch of μ at a time. Each starts from the last one's solution and working set.

    Parameters
    ----------
    working_set : WorkingSet
        The data, the ridge, the weights and the tolerance. Nothing else may use it between stretches.
    scores : ndarray of shape (K,)
        The target's value in each class.
    """

    def __init__(self, working_set: WorkingSet, scores: Array) -> None:
        self._working_set = working_set
        self._scores = scores
        self._staged = StagedSolver(working_set, scores)
        self._row_space: RowSpaceSolver | None = None

    def advance(self, mus: Array, max_features: int | None = None) -> Fits:
        """Solve at `mus`, which may come in any order and repeat. It is quickest below the last ones.

        With `max_features`, they must not rise. The fits then end with the first that has more features.
        """
        working_set = self._working_set
        design = working_set.design
        falling, given_order = grid.descending(mus)
        solutions = _joined(list(self._solve(falling, design.p if max_features is None else max_features)))
        is_of_use_to_folds = design.expects_folds and not (design.scatter_is_small or design.sparse)
        if working_set.has_many_rows and is_of_use_to_folds:
            working_set.cache_scatter_for_folds()

        solved = falling[: len(solutions.betas)]
        fits = self._summarise(solved, self._refined(solved, solutions))
        if falling is mus:
            return fits
        given_order = given_order[given_order < len(solved)]
        return Fits(fits.features, *(field[given_order] for field in fits[1:]))

    def _solve(self, mus: Array, max_features: int) -> Iterator[Solutions]:
        """Solve on the working set for as long as the support is small, and from then on in row space."""
        n_solved = 0
        if self._row_space is None:
            try:
                for solutions in self._staged.solve(mus, max_features):
                    n_solved += len(solutions.betas)
                    yield solutions
                return
            except SupportTooLarge:
                self._row_space = RowSpaceSolver(self._working_set)

        for mu in mus[n_solved:]:
            solution = self._row_space.solve(self._scores, mu)
            statuses = np.zeros(1, STATUS)
            statuses["gap"] = solution.gap
            statuses["l1"] = self._working_set.weights @ np.abs(solution.beta)
            statuses["quadratic"] = solution.quadratic
            features = np.flatnonzero(solution.beta)
            yield Solutions(features, solution.beta[None, features], statuses)
            if len(features) > max_features:
                return

    def _refined(self, mus: Array, solutions: Solutions) -> Solutions:
        """Solve again, on the columns themselves, wherever the Gram matrix was not accurate enough."""
        features, betas, statuses = solutions
        is_inexact = statuses["is_ill_conditioned"]
        if not self._working_set.use_descent:  # descent promises only the gap, and a tiny penalty keeps that
            is_inexact = is_inexact | statuses["penalty_is_tiny"]
        if not np.count_nonzero(is_inexact):
            return solutions

        pieces = []
        for i, beta in enumerate(betas):
            selected = features
            if is_inexact[i]:
                selected, beta = refine(self._working_set, self._scores, mus[i], features, beta, statuses[i])
            pieces.append((selected, beta[None]))
        return Solutions(*merged(pieces), statuses)

    def _summarise(self, mus: Array, solutions: Solutions) -> Fits:
        """Compute what the formulations' objectives need.

        βᵀGβ = ‖Wβ‖² + between²·Σ_k n_k·((μ_k − x̄)ᵀβ)² + ridge·‖β‖², for the Gram matrix G. That gives ‖Wβ‖²
        with no pass over X, unless the subtraction loses too many digits.
        """
        working_set = self._working_set
        design = working_set.design
        features, betas, statuses = solutions
        l1 = statuses["l1"]
        class_means = betas @ design.means.take(features, axis=1).T
        within = statuses["quadratic"] - class_means**2 @ (working_set.between**2 * design.counts)
        if working_set.ridge:
            within -= working_set.ridge * np.vecdot(betas, betas)

        is_inaccurate = quadratic_is_inaccurate(statuses["rounding"], within + mus * l1) & betas.any(axis=1)
        if np.count_nonzero(is_inaccurate):
            deviations = design.fitted(features, betas[is_inaccurate], between=0)
            within[is_inaccurate] = np.square(deviations).sum(axis=1)
        gaps = accuracy.checked_gaps(statuses["gap"], working_set.state.tol)
        return Fits(features, betas, class_means, np.maximum(within, 0), l1, gaps)


def _joined(pieces: list[Solutions]) -> Solutions:
    """Join runs of solutions, in order, on one list of features."""
    if len(pieces) == 1:
        return pieces[0]
    features, betas = merged([(piece.features, piece.betas) for piece in pieces])
    # Filling an array is several times as quick as np.concatenate, which compares the records' fields.
    statuses = np.empty(len(betas), STATUS)
    start = 0
    for piece in pieces:
        statuses[start : start + len(piece.statuses)] = piece.statuses
        start += len(piece.statuses)
    return Solutions(features, betas, statuses)
