"""The Dantzig selector's linear programme, min ‖β‖₁ s.t. ‖δ − Σ̂β‖∞ ≤ λ, by row and column generation.

Its dual is max δᵀu − λ‖u‖₁ s.t. ‖Σ̂u‖∞ ≤ 1. A feasible pair is optimal if and only if

    (Σ̂u)_j = sign(β_j) where β_j ≠ 0,    (δ − Σ̂β)_j = λ·sign(u_j) where u_j ≠ 0.

So a basis is two vectors of signs, those of β and of u, and one linear solve gives its vertex (β, u).

One working set of features serves for both rows and columns. As Σ̂ is a Gram matrix, the set's own columns
can meet its rows if any can, so it is feasible whenever the whole programme is. `simplex.py` finds the set's
basis, or else HiGHS does. A product with X then shows which other features break a constraint, and they join
the set.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dgetrf, dgetri, dgetrs

from sparseda.core.data import Array
from sparseda.core.errors import SolverError
from sparseda.fast._common.accuracy import TOL
from sparseda.fast._common.vectors import EPS
from sparseda.fast._data.design import Design
from sparseda.fast._group.path import GroupLassoPath
from sparseda.fast._group.problem import TOO_SINGULAR, Discriminant
from sparseda.fast._lp import highs, simplex
from sparseda.fast._lp.covariance import Covariance

# A feature's nearness is the larger of |δ − Σ̂β|/λ and |Σ̂u|, which are both 1 at a bound.
NEAR = 0.9  # It joins the working set at this nearness, if there is room.
STALE = 0.8  # It may be dropped under this one.
WORTH_PRUNING = 0.8  # The set is pruned only if that leaves under this share, since its matrix is copied.
FREE_GROWTH = 20  # The set may grow by the size of the basis and this many more.

PAST_TOL = 1e-3  # A right basis is exact to rounding, so it is held to this share of `tol` at first.
LASSO_TOL = 0.1  # The lasso's basis is solved with fewer digits, and is held to this share.
ROUNDING_MARGIN = 4  # times the usual bound on rounding, as the vertex comes from a linear solve
MAGNIFICATIONS = (1.0, 1e3, 1e5, 1e7)  # of the problem, in HiGHS's attempts
LAPACK_BLOCK = 64  # columns of workspace, which let LAPACK invert in blocks

# The lasso's basis is tried once pivots are expensive. It is usually right with so many features to a row.
MANY_BASIC = 256
FEATURES_PER_ROW = 4


class Answer(NamedTuple):
    """β and u on some `features`, in the caller's units, and their relative duality gap."""

    features: Array
    beta: Array
    dual: Array
    gap: float


class Dantzig:
    """A solver that starts each λ from the basis of the last. Inside, all is in the units of `cov`."""

    def __init__(self, design: Design, tol: float, ridge: float) -> None:
        self.cov = Covariance(design, ridge)
        self.tol = tol
        self.lam = 1.0
        self._ridge = ridge
        # These four have an entry for each feature of the working set.
        self._beta_signs = np.empty(0)
        self._dual_signs = np.empty(0)
        self._beta = np.empty(0)
        self._dual = np.empty(0)
        self._basis_lam = 1.0  # the λ for which the basis was found
        self._lu: tuple[Array, Array] | None = None  # of the basis's block of Σ̂, with row j over √Σ̂_jj

    def solve(self, lam: float) -> Answer:
        """The answer at a feasible λ."""
        if lam == 0:
            return self._classical()
        self.lam = lam / self.cov.unit
        products = self._generate()
        return _answer(self.cov, self.lam, self._beta, self._dual, products)

    def _classical(self) -> Answer:
        """At λ = 0, β is Σ̂⁻¹δ and u is Σ̂⁻¹·sign(β). The warm start is left as it is."""
        cov = Covariance(self.cov.design, self._ridge)
        features = np.flatnonzero(cov.design.scale)
        inverse = cov.inverse(features)
        cov.reset(features)
        beta = inverse(cov.differences[features, 0])
        dual = inverse(np.sign(beta))
        return _answer(cov, 0.0, beta, dual, cov.times(np.column_stack([beta, dual])))

    def _generate(self) -> Array:
        """Grow the working set until no other feature breaks a constraint. Give Σ̂β and Σ̂u, as (p, 2)."""
        cov = self.cov
        was_dropped = np.zeros(cov.design.p, dtype=bool)  # A feature that comes back stays, so the loop ends.
        may_try_lasso = cov.ridge > 0
        while True:
            is_optimal = False
            if may_try_lasso and np.count_nonzero(self._beta_signs) > MANY_BASIC:
                may_try_lasso = False
                is_optimal = self._try_lasso_basis()
            if not is_optimal:
                self._optimise()
            cov.require_accuracy(np.abs(self._beta), self.lam)

            products = cov.times(np.column_stack([self._beta, self._dual]))
            violations, nearness = self._violations(products, slice(None), 0, 0)
            is_basic = (self._beta_signs != 0) | (self._dual_signs != 0)
            is_kept = is_basic | (nearness[cov.features] > STALE) | was_dropped[cov.features]
            if is_kept.sum() < WORTH_PRUNING * len(is_kept):
                was_dropped[cov.features[~is_kept]] = True
                cov.keep(is_kept)
            else:
                is_kept[:] = True

            most = FREE_GROWTH + int(np.count_nonzero(self._beta_signs))
            n_needed = cov.grow(nearness, violations > PAST_TOL * self.tol, most)
            if n_needed < most:
                cov.grow(nearness, nearness > NEAR, most - n_needed)
            self._match_working_set(is_kept)
            if not n_needed:
                return products

    def _match_working_set(self, is_kept: Array) -> None:
        """Drop the entries of the features that have left the working set, and give the new ones 0."""
        zeros = np.zeros(len(self.cov.features) - np.count_nonzero(is_kept))
        self._beta_signs = np.concatenate([self._beta_signs[is_kept], zeros])
        self._dual_signs = np.concatenate([self._dual_signs[is_kept], zeros])
        self._beta = np.concatenate([self._beta[is_kept], zeros])
        self._dual = np.concatenate([self._dual[is_kept], zeros])

    @cached_property
    def _lasso(self) -> GroupLassoPath:
        """min ½βᵀΣ̂β − δᵀβ + λ‖β‖₁, whose solution has δ − Σ̂β = λ·sign(β) on its support."""
        return GroupLassoPath(Discriminant(self.cov.design, self._ridge), TOL, polish=True)

    def _try_lasso_basis(self) -> bool:
        """If the lasso selects very many features, give both β and u its signs. Say whether that is optimal.

        That basis is solved with no matrix of features. Features whose β or u would then have the wrong sign
        are left out of it.
        """
        cov = self.cov
        design = cov.design
        mu = self.lam * cov.unit * (design.size - design.n_classes)
        fits, _ = self._lasso.advance(np.array([mu]))
        features = fits.features
        signs = np.sign(fits.values[0, 0])
        is_right = signs != 0
        if is_right.sum() <= FEATURES_PER_ROW * design.n:
            return False
        while True:
            features = features[is_right]
            signs = signs[is_right]
            cov.reset(features)
            inverse = cov.inverse(features)
            goals = np.column_stack([cov.differences[features, 0] - self.lam * signs, signs])
            vertex = inverse(goals)
            vertex += inverse(goals - cov.times_on_working_set(vertex))  # one step of refinement
            is_right = (vertex * signs[:, None] > 0).all(axis=1)
            if is_right.all():
                break
        self._beta_signs = signs
        self._dual_signs = signs
        self._beta, self._dual = vertex.T
        self._basis_lam = self.lam
        self._lu = None
        return self._worst_violation() <= LASSO_TOL * self.tol

    def _optimise(self) -> None:
        """Find the optimal basis on the working set, and its vertex.

        The vertex decides, and not HiGHS's status, which is "unknown" for right bases among near copies.
        """
        cov = self.cov
        deviations = cov.deviations[cov.features]
        delta = cov.differences[cov.features, 0]
        start = (self._beta_signs, self._dual_signs)
        lams = (self._basis_lam, self.lam)
        self._basis_lam = self.lam
        signs = simplex.optimal_signs(cov.gram, deviations, delta, lams, start, self._basis_inverse())
        if self._adopt(signs) <= PAST_TOL * self.tol:
            return
        signs = start
        for magnification in MAGNIFICATIONS:
            signs = highs.optimal_signs(cov.gram, deviations, delta, self.lam, signs, magnification)
            allowed = PAST_TOL * self.tol if magnification == 1 else self.tol
            if self._adopt(signs) <= allowed:
                return
        raise SolverError(TOO_SINGULAR)

    def _basis_inverse(self) -> Array:
        """The inverse of Σ̂'s block whose rows are the basic u, and whose columns are the basic β."""
        rows = np.flatnonzero(self._dual_signs)
        if not len(rows):
            return np.empty((0, 0))
        if self._lu is None:
            self._adopt((self._beta_signs, self._dual_signs))
        if self._lu is None:
            raise SolverError(TOO_SINGULAR)
        inverse, _ = dgetri(*self._lu, lwork=LAPACK_BLOCK * len(rows))
        return inverse / self.cov.deviations[self.cov.features[rows]]

    def _adopt(self, signs: tuple[Array, Array]) -> float:
        """Take this basis, solve it for β and u, and give their worst violation on the working set."""
        cov = self.cov
        self._beta_signs, self._dual_signs = signs
        self._beta = np.zeros(len(cov.features))
        self._dual = np.zeros(len(cov.features))
        rows = np.flatnonzero(self._dual_signs)
        columns = np.flatnonzero(self._beta_signs)
        if not len(rows):
            return self._worst_violation()

        deviations = cov.deviations[cov.features]
        row_scales = deviations[rows]
        lu, pivots, is_singular = dgetrf(cov.gram[np.ix_(rows, columns)] / row_scales[:, None])
        if is_singular:
            return np.inf
        self._lu = (lu, pivots)
        held_products = cov.differences[cov.features[rows], 0] - self.lam * self._dual_signs[rows]
        self._beta[columns] = dgetrs(lu, pivots, held_products / row_scales)[0]
        self._dual[rows] = dgetrs(lu, pivots, self._beta_signs[columns], trans=1)[0] / row_scales
        # At a degenerate vertex, some basic values are 0 but for rounding. One of the wrong sign goes too.
        for values, value_signs in ((self._beta, self._beta_signs), (self._dual, self._dual_signs)):
            sizes = values * value_signs * deviations
            values[sizes < 2 * EPS * sizes.max()] = 0
        return self._worst_violation()

    def _worst_violation(self) -> float:
        products = self.cov.times_on_working_set(np.column_stack([self._beta, self._dual]))
        violations, _ = self._violations(products, self.cov.features, self._beta_signs, self._dual_signs)
        return float(violations.max(initial=0))

    def _violations(
        self, products: Array, features: Array | slice, beta_signs: Array | int, dual_signs: Array | int
    ) -> tuple[Array, Array]:
        """For some features' rows of (Σ̂β, Σ̂u): each one's relative violation beyond rounding, and nearness.

        Where a sign is not 0, the other side must be at that bound. Elsewhere it must be within its bounds.
        """
        cov = self.cov
        residuals = (cov.differences[features, 0] - products[:, 0]) / self.lam
        primal = np.abs(residuals - dual_signs) - (dual_signs == 0)
        primal -= ROUNDING_MARGIN * cov.rounding(np.abs(self._beta), features) / self.lam
        prices = products[:, 1]
        dual = np.abs(prices - beta_signs) - (beta_signs == 0)
        dual -= ROUNDING_MARGIN * cov.rounding(np.abs(self._dual), features)
        return np.maximum(primal, dual), np.maximum(np.abs(residuals), np.abs(prices))


def _answer(cov: Covariance, lam: float, beta: Array, dual: Array, products: Array) -> Answer:
    """The gap is between the programmes for which β and u are exactly feasible, and is over δᵀu."""
    dual_bound = max(1, np.abs(products[:, 1]).max())
    primal_bound = max(lam, np.abs(cov.differences[:, 0] - products[:, 0]).max())
    value = cov.differences[cov.features, 0] @ dual
    gap = (dual_bound * np.abs(beta).sum() + primal_bound * np.abs(dual).sum() - value) / (value or 1)
    return Answer(cov.features, beta / cov.unit, dual / cov.unit**2, float(gap))
