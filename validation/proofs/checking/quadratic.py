"""The problem that the direction methods share, and its exact matrices on some of the features.

    min ½⟨B, HB⟩ − ⟨C, B⟩ + λ·Σ_j w_j‖B_j‖,    where B has a row B_j for each feature and q columns.

Its *gradient* here is g = C − HB, the negative of the smooth part's. H is positive semidefinite.
"""

from dataclasses import dataclass

import numpy as np
from flint import fmpq, fmpq_mat, fmpz_mat

from sparseda.core.data import Array
from sparseda.validation.proofs.checking.data import ExactData
from sparseda.validation.proofs.checking.numbers import (
    ONE,
    Number,
    as_array,
    as_matrix,
    balls,
    float_below,
    product,
    rationals,
    require,
    square_root,
    zeros,
)

MOST_IN_WORKING_SET = 1500  # features, whose H takes some seconds to form
LEAST_GROWTH = 16  # A working set takes in this many features at a time, and a quarter of its size more.


@dataclass(frozen=True, eq=False)
class Quadratic:
    """With S for X's class sums and W for X less its class means,

        H = `within`·WᵀW + Sᵀ·`between`·S + `ridge`·I    and    C = Sᵀ·`targets`·diag(`scales`).

    All of these are rational but the scales, which are given by their squares, and are 1 by default.
    The `weights` are floats, of which an infinite one removes its feature. None makes each 1.
    A problem that `is_constrained` has q = 1, and the constraint ⟨C, B⟩ = 1 in place of its linear term.
    """

    data: ExactData
    within: fmpq
    between: Array
    ridge: fmpq
    targets: Array
    weights: Array | None = None
    squared_scales: tuple[fmpq, ...] | None = None
    is_constrained: bool = False

    @property
    def scales(self) -> list[Number]:
        """The factor on each column of C."""
        return [square_root(square) for square in self.squared_scales or [ONE] * self.targets.shape[1]]

    @property
    def all_weights(self) -> Array:
        """w, as floats."""
        return np.ones(self.data.p) if self.weights is None else self.weights


class WorkingSet:
    """`H`, the `weights`, and `C` without its scales, on some `features` and in their order.

    Every other feature has a coefficient of 0.
    """

    def __init__(self, problem: Quadratic, features: Array) -> None:
        reason = f"more than {MOST_IN_WORKING_SET:,} features are selected, or too near to it for float64"
        require(len(features) <= MOST_IN_WORKING_SET, reason)
        self.problem = problem
        self.features = features
        self.weights = rationals(problem.all_weights[features])

        data = problem.data
        integers, self._unit = data.integers(features)
        self._integers = fmpz_mat(data.n, len(features), integers.ravel().tolist())
        self._sums = data.class_sums(integers) * self._unit
        self.C = product(self._sums.T, problem.targets)

        # WᵀW = XᵀX − Sᵀ·diag(1/n_k)·S, so H = within·XᵀX + Sᵀ·by_class·S + ridge·I.
        self._by_class = problem.between - problem.within * np.diag(1 / data.counts)
        gram = fmpq_mat(self._integers.transpose() * self._integers) * self._unit**2
        sums = as_matrix(self._sums)
        self.H = as_array(gram * problem.within + sums.transpose() * as_matrix(self._by_class) * sums)
        self.H[np.diag_indices(len(features))] += problem.ridge

    def grown(self, missing: Array) -> "WorkingSet":
        """The working set with the first few of some more features at its end."""
        n_new = LEAST_GROWTH + len(self.features) // 4
        return WorkingSet(self.problem, np.concatenate([self.features, missing[:n_new]]))

    def padded(self, vector: Array) -> Array:
        """A vector from before the working set grew, with a 0 for each feature that has come in since."""
        return np.concatenate([vector, zeros(len(self.features) - len(vector))])

    def gradient(self, B: Array, scales: list[Number]) -> Array:
        """g on the working set, with these scales in C."""
        used = ~(B == 0).all(axis=1)
        return self.C * np.array(scales) - product(self.H[:, used], B[used])

    def residuals(self, B: Array, scales: list[Number]) -> Array:
        """The (n, q) matrix R for which g_j = x_jᵀR at every feature outside the working set."""
        problem = self.problem
        fitted = as_array(self._integers * as_matrix(B * self._unit))
        of_classes = problem.targets * np.array(scales) - product(self._by_class, product(self._sums, B))
        return of_classes[problem.data.codes] - problem.within * fitted

    def in_doubt(self, B: Array, scales: list[Number], lam: fmpq) -> Array:
        """The features outside that float64 cannot show to have ‖g_j‖ < λw_j, the most likely first."""
        weights = self.problem.all_weights
        bounds = self.problem.data.product_bounds(self.residuals(balls(B), scales))
        is_cleared = (bounds < float_below(lam) * weights) | np.isinf(weights)
        is_cleared[self.features] = True
        doubtful = np.flatnonzero(~is_cleared)
        return doubtful[np.argsort(-bounds[doubtful] / weights[doubtful], kind="stable")]

    def objective(self, B: Array, lam: fmpq) -> Number:
        """The objective, in a ball. B is first scaled to meet the constraint, if there is one."""
        B = balls(B)
        linear = (self.C * np.array(self.problem.scales) * B).sum()
        if self.problem.is_constrained:
            B = B / linear
            linear = 0
        sizes = [(row * row).sum().nonnegative_part().sqrt() for row in B]
        return (B * product(self.H, B)).sum() / 2 - linear + lam * (self.weights * sizes).sum()
