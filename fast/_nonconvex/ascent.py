"""PLDA's directions: each solves max ‖PAβ‖² − price·‖β‖₁ over ‖β‖₂ ≤ 1, with price = λ·e.

A has a row for each of K classes. The K × K projector P is I for the first direction, and then removes the
z = PAβ of each earlier one. e is the square of the top singular value of PA.

The problem is not convex. The ascent replaces ‖PAβ‖² by its tangent, which lies below it, and maximises that:

    β ← soft(Aᵀz, price/2), normalised,        z ← PAβ.

No step lowers the objective, and its state is only the K numbers z. `steps` takes them. This file chooses the
starts and the best end, for many λ at once: arrays have a first axis over λ, each with its own z, projector
and price. With two classes A has rank one, and `rank_one` finds the global maximum. With more, the answer is
the best local maximum from two or three starts.
"""

import numpy as np
from numpy.linalg import norm

from sparseda.core.data import Array
from sparseda.core.errors import SolverError
from sparseda.fast._common.cached import cached_property
from sparseda.fast._nonconvex import steps
from sparseda.fast._nonconvex.rank_one import RankOne

# These shares are far enough above round-off that it decides none of the choices.
_BEATS_ZERO = 1e-12  # A direction must beat β = 0 by this share of e.
_BEATS_FIRST = 1e-11  # The second start's result must beat the first's by this share.
_TIED_COLUMNS = 2e-9  # Columns whose squared lengths are this close count as equally long.
_NEGLIGIBLE_SCORE = 1e-6  # An entry of z with a smaller share of its length does not set the sign.
_EXHAUSTED = 1e-11  # With a smaller share of ‖A‖, PA is 0.

# An ascent has settled once z moves by less than this share of ‖A‖.
SETTLED = 1e-14
_RATIO_SETTLED = 1e-11  # Only the ratio is needed then, and its error is about the square of z's.


class Ascent:
    """The searches on one matrix A, of shape (K, p). An ascent ends once z moves by under `settled`·‖A‖."""

    def __init__(self, A: Array, settled: float = SETTLED) -> None:
        self.A = np.ascontiguousarray(A)
        # This has at most K columns, and the same left singular vectors and singular values as A.
        self._reduced = np.transpose(np.linalg.qr(A.T, mode="r"))
        self._norm = float(norm(self._reduced, 2))
        self._tolerance = settled * self._norm
        self._ratio_tolerance = max(settled, _RATIO_SETTLED) * self._norm

    def lambda_max(self) -> float:
        """The largest λ at which some first direction is found to tie with 0."""
        if self._norm == 0:
            return 0.0
        if len(self.A) == 2:
            return self._rank_one.best_ratio()
        _, ratio = self._first_best_ratio
        return ratio / self._norm**2

    def directions(self, lams: Array, rounds: int | None) -> tuple[Array, Array]:
        """β, of shape (len(lams), K − 1, p), and each direction's price·‖β‖₁ − ‖PAβ‖².

        With `rounds`, each direction is that many steps from the top singular vector, as published.
        """
        n_classes, n_features = self.A.shape
        betas = np.zeros((len(lams), n_classes - 1, n_features))
        objectives = np.zeros((len(lams), n_classes - 1))
        unfinished = np.arange(len(lams))  # the λ whose directions so far are not 0
        projectors = np.tile(np.eye(n_classes), (len(lams), 1, 1))
        for k in range(n_classes - 1):
            top = self._top_singular_start(projectors)
            is_left = norm(top, axis=1) > _EXHAUSTED * self._norm
            unfinished = unfinished[is_left]
            projectors = projectors[is_left]
            top = top[is_left]
            if not len(unfinished):
                break

            prices = lams[unfinished] * np.vecdot(top, top)
            if rounds is None:
                z = self._best_z(top, projectors, prices, is_first=k == 0)
            else:
                z = self._after_steps(top, projectors, prices, rounds - 1)
            beta, z = self._step(z, projectors, prices)
            lengths = norm(z, axis=1)
            betas[unfinished, k] = beta * _signs(z, lengths)[:, None] + 0.0  # Adding 0 turns −0 into 0.
            objectives[unfinished, k] = prices * np.abs(beta).sum(axis=1) - lengths**2

            is_nonzero = lengths > 0
            unfinished = unfinished[is_nonzero]
            units = z[is_nonzero] / lengths[is_nonzero, None]
            projectors = projectors[is_nonzero] - units[:, :, None] * units[:, None, :]
        return betas, objectives

    def _best_z(self, top: Array, projectors: Array, prices: Array, is_first: bool) -> Array:
        """The best z that is found at each price, or 0 if none beats β = 0. `top` is the first start."""
        if len(self.A) == 2:
            shares = self._rank_one.maximise(prices / self._norm**2, _BEATS_ZERO)
            return top * shares[:, None]

        first = self._ascend(top, projectors, prices)
        second = self._ascend(self._longest_column_start(projectors), projectors, prices)
        first_values = self._value_after_step(first, projectors, prices)
        second_values = self._value_after_step(second, projectors, prices)
        second_wins = second_values - _BEATS_FIRST * np.abs(second_values) > first_values
        z = np.where(second_wins[:, None], second, first)
        values = np.where(second_wins, second_values, first_values)

        # Just under λ_max both starts can miss. The direction that attains λ_max then still beats 0.
        least_values = _BEATS_ZERO * np.vecdot(top, top)
        for i in np.flatnonzero(values <= least_values):
            start, ratio = self._first_best_ratio if is_first else self._best_ratio(projectors[i])
            z[i] = self._ascend(start[None], projectors[[i]], prices[[i]]) if ratio > prices[i] else 0
        beats_zero = self._value_after_step(z, projectors, prices) > least_values
        return z * beats_zero[:, None]

    @cached_property
    def _first_best_ratio(self) -> tuple[Array, float]:
        """`_best_ratio` for the first direction, whose projector is I at every λ."""
        return self._best_ratio(np.eye(len(self.A)))

    def _best_ratio(self, projector: Array) -> tuple[Array, float]:
        """The z with the largest ‖PAβ‖²/‖β‖₁ that is found from the two starts, and that ratio."""
        top = self._top_singular_start(projector[None])[0]
        top_beta = top @ self.A  # not yet of length 1
        top_ratio = (top @ top) * norm(top_beta) / norm(top_beta, 1)
        first, first_ratio = self._raise_ratio(top, projector, top_ratio)

        longest = self._longest_column_start(projector[None])[0]
        second, second_ratio = self._raise_ratio(longest, projector, longest @ longest)
        if second_ratio * (1 - _BEATS_FIRST) > first_ratio:
            return second, second_ratio
        return first, first_ratio

    def _raise_ratio(self, z: Array, projector: Array, ratio: float) -> tuple[Array, float]:
        """Ascend from a z and its ratio to a local maximum of the ratio.

        A ratio is the price at which its β ties with 0. A step at that price ends no lower than 0, so it
        cannot lower the ratio.
        """
        for _ in range(steps.MOST_STEPS):
            previous = z
            z, v, length = steps.step(self.A, projector, ratio, z)
            ratio = float(z @ z * length / np.abs(v).sum())
            if np.abs(z - previous).max() <= self._ratio_tolerance:
                return z, ratio
        raise SolverError("the ascent did not settle")

    def _top_singular_start(self, projectors: Array) -> Array:
        """The z of PA's top right singular vector. Its squared length is e."""
        left_vectors, singular_values, _ = np.linalg.svd(projectors @ self._reduced, full_matrices=False)
        return np.ascontiguousarray(left_vectors[:, :, 0] * singular_values[:, :1])

    def _longest_column_start(self, projectors: Array) -> Array:
        """The z of the β that has only the first of PA's longest columns."""
        projected = projectors @ self.A
        squares = np.einsum("lkj,lkj->lj", projected, projected)
        is_longest = squares >= (1 - _TIED_COLUMNS) * squares.max(axis=1, keepdims=True)
        return projected[np.arange(len(projected)), :, is_longest.argmax(axis=1)]

    def _step(self, z: Array, projectors: Array, prices: Array) -> tuple[Array, Array]:
        """One step of each ascent: the new β, and its z."""
        betas = np.zeros((len(z), self.A.shape[1]))
        stepped = np.empty(z.shape)
        for i, price in enumerate(prices):
            stepped[i], v, length = steps.step(self.A, projectors[i], price, z[i])
            if length > 0:
                np.multiply(v, 1 / length, out=betas[i])
        return betas, stepped

    def _value_after_step(self, z: Array, projectors: Array, prices: Array) -> Array:
        """‖PAβ‖² − price·‖β‖₁ for the β that z leads to."""
        beta, z = self._step(z, projectors, prices)
        return np.vecdot(z, z) - prices * np.abs(beta).sum(axis=1)

    def _ascend(self, starts: Array, projectors: Array, prices: Array) -> Array:
        """Each z once it has settled."""
        ends = starts.copy()
        for z, projector, price in zip(ends, projectors, prices, strict=True):
            steps.settle(self.A, projector, price, z, self._tolerance)
        return ends

    def _after_steps(self, starts: Array, projectors: Array, prices: Array, n_steps: int) -> Array:
        """Each z after `n_steps`."""
        ends = starts.copy()
        for z, projector, price in zip(ends, projectors, prices, strict=True):
            steps.take_steps(self.A, projector, price, z, self._tolerance, n_steps)
        return ends

    @cached_property
    def _rank_one(self) -> RankOne:
        """With two classes A = ‖A‖·u·aᵀ for unit vectors u and a, so |a_j| is column j's share of ‖A‖."""
        return RankOne(norm(self.A, axis=0) / self._norm)


def _signs(z: Array, lengths: Array) -> Array:
    """For each row of z, the sign of its last entry that is not negligible. It fixes the sign of β."""
    is_notable = np.abs(z) > _NEGLIGIBLE_SCORE * lengths[:, None]
    last = z.shape[1] - 1 - is_notable[:, ::-1].argmax(axis=1)
    return np.sign(z[np.arange(len(z)), last])
