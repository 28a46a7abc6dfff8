"""The checker for several directions, in balls.

At a minimiser, each selected feature with a penalty has B_j = a_j·g_j for some a_j > 0, and ‖g_j‖ = λw_j. One
without a penalty has g_j = 0. For given a, the first and the last of these are linear equations. So only the
a_j are unknown, and they solve F_j(a) = ‖g_j‖² − (λw_j)² = 0. An interval Newton step encloses that zero.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from flint import arb, fmpq

from sparseda.core.data import Array
from sparseda.validation.proofs.checking import ties
from sparseda.validation.proofs.checking.minimiser import Minimiser
from sparseda.validation.proofs.checking.numbers import NotProvedError, balls, product, require, solve, zeros
from sparseda.validation.proofs.checking.quadratic import WorkingSet

BOX_RADIUS = 2.0**-110  # relative: far above the error of a candidate, and small enough to keep F linear


class Candidate(NamedTuple):
    """The places of the selected features in a working set, and a_j for those of them with a penalty."""

    working_set: WorkingSet
    selected: Array
    a: Array


class Equations:
    """F, on the selected features.

    Let Z_j be g_j with a penalty and B_j without. Then B = D·Z, where D is diagonal with a_j or 1, and
    (E + HD)·Z = C, where E is diagonal with 1 or 0. So ∂Z/∂a_i = −(E + HD)⁻¹H_i·Z_i, for H's column H_i.
    """

    def __init__(
        self, working_set: WorkingSet, selected: Array, lam: fmpq, solver: Callable[..., Array] = solve
    ) -> None:
        limits = lam * working_set.weights[selected]
        self.is_penalised = limits > 0
        self._limits = limits[self.is_penalised]
        self._H = balls(working_set.H[np.ix_(selected, selected)])
        self._C = balls(working_set.C[selected]) * np.array(working_set.problem.scales)
        self._solve = solver

    def coefficients(self, a: Array) -> Array:
        """B."""
        return self._diagonal(a)[:, None] * self._solve(self._matrix(a), self._C)

    def newton_step(self, a: Array, around: Array) -> Array:
        """−J⁻¹·F(a), where the Jacobian J is taken at `around`."""
        g = self._solve(self._matrix(a), self._C)[self.is_penalised]
        F = (g * g).sum(axis=1) - self._limits**2

        right_sides = np.hstack([self._C, self._H[:, self.is_penalised]])
        solved = self._solve(self._matrix(around), right_sides)[self.is_penalised]
        g, responses = np.hsplit(solved, [g.shape[1]])
        jacobian = -2 * responses * product(g, g.T)
        return -self._solve(jacobian, F[:, None])[:, 0]

    def _diagonal(self, a: Array) -> Array:
        diagonal = balls(np.ones(len(self._H)))
        diagonal[self.is_penalised] = a
        return diagonal

    def _matrix(self, a: Array) -> Array:
        matrix = self._H * self._diagonal(a)
        matrix[self.is_penalised, self.is_penalised] += 1
        return matrix


def check(lam: fmpq, candidate: Candidate) -> Minimiser:
    """The minimiser whose a is near the candidate's."""
    working_set, selected, a = candidate
    problem = working_set.problem
    equations = Equations(working_set, selected, lam)
    box = a * arb(1, BOX_RADIUS)
    require((box > 0).all(), "a selected feature points against its gradient")
    B = zeros(*working_set.C.shape)
    try:
        enclosure = a + equations.newton_step(a, around=box)
        require(all(map(arb.contains_interior, box, enclosure)), "a selected feature is not stationary")
        B[selected] = equations.coefficients(enclosure)
    except ZeroDivisionError:
        raise NotProvedError("the selected features are dependent, or too nearly so") from None
    require((abs(B[selected]) > 0).any(axis=1).all(), "an unpenalised feature's coefficients may be 0")

    g = working_set.gradient(B, problem.scales)
    is_clear = (g * g).sum(axis=1) < (lam * working_set.weights) ** 2
    is_clear[selected] = True
    tied = np.flatnonzero(~is_clear)
    require(not len(working_set.in_doubt(B, problem.scales, lam)), "a feature outside is in doubt")

    is_moved = np.zeros((len(B), len(tied)), dtype=bool)
    for move, place in enumerate(tied.tolist()):
        is_moved[_tied_copy(working_set, lam, place, selected), move] = True
    selected = selected[np.argsort(working_set.features[selected])]
    stand_ins = ties.grouped(working_set.features, is_moved)
    return Minimiser(working_set.features[selected], B[selected], stand_ins, problem)


def multiples(working_set: WorkingSet, place: int, others: Array) -> Array:
    """For each of the `others`, the z for which the feature at `place` is exactly z times it, or else 0.

    M = H + CCᵀ is a Gram matrix, and proportional features are the case of equality in Cauchy–Schwarz.
    """
    C = working_set.C
    own_square = working_set.H[place, place] + C[place] @ C[place]
    squares = working_set.H[others, others] + (C[others] ** 2).sum(axis=1)
    products = working_set.H[place, others] + C[others] @ C[place]
    is_multiple = (products**2 == own_square * squares) & (products != 0)
    factors = zeros(len(others))
    factors[is_multiple] = products[is_multiple] / squares[is_multiple]
    return factors


def _tied_copy(working_set: WorkingSet, lam: fmpq, place: int, selected: Array) -> list[int]:
    """A feature that is exactly at its limit, with the selected one that it can stand in for.

    Balls cannot show an equality. But if feature j is z times feature i, then ‖g_j‖ = |z|·λw_i exactly.
    """
    limits = lam * working_set.weights
    if limits[place] == 0 and working_set.H[place, place] == 0 and (working_set.C[place] == 0).all():
        return [place]  # It is constant and has no penalty, so its coefficients can be anything.
    factors = multiples(working_set, place, selected)
    originals = selected[(factors != 0) & (abs(factors) * limits[selected] == limits[place])]
    require(len(originals), "a feature is at or over its limit, and is no copy of a selected one")
    return [place, originals[0]]
