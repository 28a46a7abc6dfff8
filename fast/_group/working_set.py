"""The group lasso restricted to m features, with the others held at 0.

The symbols are those of `problem.py`: A has a row for each feature, G = AAᵀ, and g = C − BG.
B and g are (L, q, m), for L values of μ.
"""

from typing import NamedTuple

import numpy as np

from sparseda.core.data import Array
from sparseda.core.memory import require_square_matrices
from sparseda.fast._common.vectors import EPS
from sparseda.fast._group.optimality import ROUNDING_MARGIN, Terms, gap_sums, violation_ratios
from sparseda.fast._group.problem import Problem, Sums, lengths

WIDE = 1.5  # With this many features for each row, two products with A are quicker than one with G.
TALL = 2  # With this many rows for each feature, the solver will need G, so it is worth forming at once.
MATRICES_IN_A_SOLVE = 3  # Every solver that uses G holds at least two more matrices of its size.


class Resolvent(NamedTuple):
    """The matrix d·(G + dI)⁻¹ of `splitting.py`, in float32.

    On a wide set it is I − `left`·`right`. Otherwise it is `left`, and `right` has no rows.
    """

    d: float
    left: Array
    right: Array


class _Formed(NamedTuple):
    """A and G on some sorted features, each if it has been formed."""

    features: Array
    columns: Array | None
    gram: Array | None

    def places_of(self, wanted: Array) -> tuple[Array, Array]:
        """Where each `wanted` feature stands here, or any place if it is absent; and which are absent."""
        places = np.minimum(np.searchsorted(self.features, wanted), len(self.features) - 1)
        return places, np.flatnonzero(self.features[places] != wanted)


def as_rows(B: Array) -> Array:
    """An (L, q, m) array as (L·q, m), so that one product serves every μ."""
    return B.reshape(B.shape[0] * B.shape[1], B.shape[2])


class WorkingSet:
    """The problem on the sorted `features`.

    - `is_wide`: the features far outnumber the rows, so products go through A and not G.
    - `is_sparse`: X is sparse and the set is not wide, so A is never formed.
    - `resolvent`: what splitting has left here, for its next call.

    Along a path most features stay, so a set takes their rows of A and their block of G from the `previous`.
    """

    def __init__(self, problem: Problem, features: Array, previous: "WorkingSet | None" = None) -> None:
        self.problem = problem
        self.features = features
        self.linear = problem.linear.take(features, axis=1)
        self.costs = problem.costs[features]
        self.ridges = problem.ridges[features]
        self.is_wide = len(features) > WIDE * problem.design.n
        self.is_sparse = problem.design.sparse and not self.is_wide and problem.full_gram is None
        self.resolvent: Resolvent | None = None
        self._columns: Array | None = None
        self._gram: Array | None = None
        self._known = previous._formed() if previous else _Formed(features[:0], None, None)
        self._terms = Terms(
            self.linear, problem.linear_sizes[features], self.costs, self.ridges, problem.total
        )

    @property
    def columns(self) -> Array:
        """A, of shape (m, n)."""
        if self._columns is None:
            if self._known.columns is None:
                self._columns = self.problem.columns(self.features)
            else:
                known_places, new = self._known.places_of(self.features)
                self._columns = self._known.columns.take(known_places, axis=0)
                self._columns[new] = self.problem.columns(self.features[new])
                self._known = self._known._replace(columns=None)
        return self._columns

    @property
    def gram(self) -> Array:
        """G, of shape (m, m)."""
        if self._gram is None:
            m = len(self.features)
            job = f"a lam so small that it brings in {m:,} features"
            require_square_matrices(MATRICES_IN_A_SOLVE, m, job)
            if self.problem.full_gram is not None:
                self._gram = self.problem.full_gram[self.features].take(self.features, axis=1)
            elif self._known.gram is None:
                self._gram = self._gram_rows(slice(None))
            else:
                known_places, new = self._known.places_of(self.features)
                self._gram = self._known.gram.take(known_places, axis=0).take(known_places, axis=1)
                self._gram[new] = self._gram_rows(new)
                self._gram[:, new] = self._gram[new].T
                self._known = self._known._replace(gram=None)
        return self._gram

    def _gram_rows(self, places: Array | slice) -> Array:
        if self.is_sparse:
            return self.problem.gram_block(self.features[places], self.features)
        return self.columns[places] @ self.columns.T

    def _formed(self) -> "_Formed":
        if not len(self.features):
            return _Formed(self.features, None, None)
        return _Formed(self.features, self._columns, self._gram)

    def fitted(self, rows: Array) -> Array:
        """`rows`·A, for coefficients of shape (any, m)."""
        if not self.is_sparse:
            return rows @ self.columns
        problem = self.problem
        scaled = rows * problem.column_scales[self.features]
        return problem.design.fitted(self.features, scaled, problem.between)

    def residuals(self, B: Array) -> Array:
        """R = T − BA, of shape (L, q, n)."""
        return self.problem.target_rows - self.fitted(as_rows(B)).reshape(*B.shape[:2], -1)

    def gradient(self, B: Array) -> Array:
        """g = C − BG."""
        gram_is_at_hand = self._gram is not None or self.is_sparse or self.problem.full_gram is not None
        is_tall = TALL * len(self.features) <= self.problem.design.n
        if is_tall or (gram_is_at_hand and not self.is_wide):
            product = as_rows(B) @ self.gram
        else:
            product = self.fitted(as_rows(B)) @ self.columns.T
        return self.linear - product.reshape(B.shape)

    def quadratics(self, B: Array, g: Array) -> Array:
        """BGBᵀ at each μ, of shape (L, q, q). It takes no product with G, since BG = C − g."""
        return (self.linear - g) @ B.mT

    def rounding(self, B: Array) -> Array:
        """How far rounding can move each g_j at one μ, where B is (q, m)."""
        return 2 * EPS * (self._terms.linear_sizes + lengths(B).sum())

    def violation_ratios(self, B: Array, g: Array, mus: Array, tol: float) -> Array:
        """For each μ, the worst violation of optimality over what `tol` and rounding allow. 1 passes."""
        return violation_ratios(self._terms, B, g, mus, tol)

    def violation_ratio(self, B: Array, mu: float, tol: float) -> float:
        """The same at one μ, where B is (q, m)."""
        stacked = np.ascontiguousarray(B[None])
        return float(self.violation_ratios(stacked, self.gradient(stacked), np.array([mu]), tol)[0])

    def is_optimal_but_for_rounding(self, B: Array, mu: float, tol: float) -> bool:
        """Whether B meets `tol` at one μ, with `ROUNDING_MARGIN` times the usual allowance for rounding."""
        return self.violation_ratio(B, mu, tol / ROUNDING_MARGIN) <= ROUNDING_MARGIN

    def objectives_and_gaps(self, B: Array, g: Array, mus: Array) -> tuple[Array, Array]:
        """The objective and the relative duality gap at each μ."""
        sums = Sums(*gap_sums(self._terms, B, g, mus))
        objectives = mus * sums.weighted_size - (sums.along_gradient + sums.linear) / 2
        return objectives, self.problem.relative_gaps(sums, mus)
