"""The group lasso on all p features, in the two forms that the formulations need.

Both are, for coefficients B of shape (q, p) with a column B_j for each feature,

    min ½⟨B, BG⟩ − ⟨C, B⟩ + ½·Σ_j ρ_j‖B_j‖² + μ·Σ_j c_j‖B_j‖,    where G = AAᵀ and C = TAᵀ + O.

A is (p, n). Its row j is a column of the data times `unit[j]`, which makes G_jj + ρ_j = 1. So B_j times
`unit[j]` is the caller's coefficient. T, the target rows, is (q, n). O, the offset, is the part of the linear
term that no target rows give. A `Regression` has no O, and a `Discriminant` has T = 0.

The "gradient" is g = C − BG = O + RAᵀ, where R = T − BA is the residual. It is the negative gradient of the
first two terms. Arrays for several values of μ are (L, q, features).
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import SolverError
from sparseda.fast._common.cached import cached_property
from sparseda.fast._common.vectors import EPS
from sparseda.fast._data.design import Design
from sparseda.fast._group.copies import Copies

MOST_FEATURES_IN_FULL_GRAM = 4096  # Their Gram matrix takes 134 MB.
TOO_SINGULAR = "the covariance is too nearly singular for float64 at this lam; use a larger one"
# A `Discriminant`'s answer is refused if rounding can move a gradient by more than this share of μ.
MOST_ROUNDING = 1e-5
SMALL_MU = 1e-4  # Under this share of μ_max, the limit above stops shrinking with μ.


def lengths(B: Array) -> Array:
    """‖B_j‖ for each feature j, of an array that is (..., q, features)."""
    return np.sqrt(np.einsum("...kj,...kj->...j", B, B))


class Sums(NamedTuple):
    """The numbers from which the objective and the gap follow, each of shape (L,). h_j is g_j − ρ_j·B_j."""

    weighted_size: Array  # Σ_j c_j‖B_j‖
    linear: Array  # ⟨C, B⟩
    along_gradient: Array  # ⟨h, B⟩, which is ⟨C, B⟩ less twice the quadratic terms
    dual_mu: Array  # the least μ′ ≥ μ with ‖h_j‖ ≤ μ′·c_j for every penalised j
    dual_scale: Array  # the largest s ≤ 1 with s·‖h_j‖ ≤ μ·c_j for every j, once rounding is allowed for


class Problem(ABC):
    """What the two forms share. The columns are those of `design.columns(features, between)`.

    - `linear`, `costs`, `ridges`: C, c and ρ.
    - `usable`: the features that can be selected at all.
    - `column_scales`: `unit`, but 0 where the column is 0, so that its round-off does not count.
    - `inverse_costs`: 1/c_j, but 0 for a feature that is unpenalised or cannot be selected.
    """

    between: float
    target_rows: Array  # T
    offset: Array  # O, or an array of no rows
    linear: Array
    linear_sizes: Array  # for each feature, a bound on the terms that were summed to give C_j
    total: float  # ‖T‖²

    def __init__(self, design: Design, ridge: float, weights: Array) -> None:
        self.design = design
        self.ridge = ridge
        self.weights = weights
        column_lengths = design.norms(self.between)
        self.usable = (design.scale > 0) & ((column_lengths > 0) | (ridge > 0))
        self.unit = np.zeros(design.p)
        np.divide(1, np.sqrt(column_lengths**2 + ridge), out=self.unit, where=self.usable)
        self.column_scales = self.unit * (column_lengths > 0)
        self.ridges = ridge * self.unit**2
        self.costs = np.where(self.usable, weights * self.unit, 1.0)
        self.inverse_costs = np.zeros(design.p)
        np.divide(1, self.costs, out=self.inverse_costs, where=self.usable & (self.costs > 0))

    @abstractmethod
    def relative_gaps(self, sums: Sums, mus: Array) -> Array:
        """The duality gap of each answer, on the scale that the formulation reports."""

    def without_copies(self, features: Array) -> Array:
        """Those of `features` that a working set should take. By default, all."""
        return features

    def entry_mus(self, gradient_lengths: Array) -> Array:
        """The μ at which each penalised feature would enter, if ‖g_j‖ stayed as it is."""
        return gradient_lengths * self.inverse_costs

    def columns(self, features: Array) -> Array:
        """Some rows of A."""
        columns = self.design.columns(features, self.between)
        columns *= self.column_scales[features, None]
        return columns

    @cached_property
    def product_error_scales(self) -> Array:
        """The length of each centred column in A's units. The error of a product with X grows with it."""
        return self.design.norms() * self.column_scales

    @cached_property
    def full_gram(self) -> Array | None:
        """All of G, if that is smaller than X and of a modest size."""
        design = self.design
        if design.p > min(design.n, MOST_FEATURES_IN_FULL_GRAM):
            return None
        between_scatter = (self.between**2 * design.means.T * design.counts) @ design.means
        gram = design.scatter + between_scatter
        gram *= self.column_scales
        gram *= self.column_scales[:, None]
        return gram

    def gram_block(self, features: Array, others: Array) -> Array:
        """G[features, others], read from X."""
        gram = self.design.gram(features, others, self.between)
        gram *= self.column_scales[features, None]
        gram *= self.column_scales[others]
        return gram


class Regression(Problem):
    """min ½‖T − VX̃ᵀ‖² + ½·ridge·‖V‖² + μ·Σ_j w_j‖V_j‖, less the constant ½‖T‖². X̃ is X, centred.

    T gives each row the `scores` of its class, which are (q, K) and centred.
    """

    between = 1.0

    def __init__(self, design: Design, scores: Array, ridge: float, weights: Array | None) -> None:
        super().__init__(design, ridge, np.ones(design.p) if weights is None else weights)
        self.scores = scores
        self.target_rows = design.by_row(scores)
        self.offset = np.empty((0, design.p))
        self.total = float((scores**2 @ design.counts).sum())
        self.linear = (scores * design.counts) @ design.means * self.unit
        self.linear_sizes = np.full(design.p, self.total**0.5)

    def relative_gaps(self, sums: Sums, mus: Array) -> Array:
        """The gap at the residual times `dual_scale`, over ½‖T‖².

        The gap is ½(1 − s)²‖R‖² + penalty − s·⟨h, B⟩, and ‖T‖² stands in for ‖R‖², which it bounds.
        """
        slack = mus * sums.weighted_size - sums.dual_scale * sums.along_gradient
        return (1 - sums.dual_scale) ** 2 + 2 * slack / self.total


class Discriminant(Problem):
    """min ½⟨Θ, Θ(Σ̂ + ridge·I)⟩ − ⟨D, Θ⟩ + λ·Σ_j‖Θ_j‖, times `dof`. So μ = `dof`·λ.

    Σ̂ = WᵀW/dof, where W is X less its class means and dof = n − K. Row k of D is μ_(k+1) − μ_1.
    With no ridge this is unbounded under some λ, and the caller must stay above that. A feature with no
    within-class variance is then never selected.
    """

    between = 0.0

    def __init__(self, design: Design, ridge: float) -> None:
        self.dof = design.size - design.n_classes
        super().__init__(design, self.dof * ridge, np.ones(design.p))
        self.target_rows = np.zeros((design.n_classes - 1, design.n))
        self.total = 0.0
        self.linear = self.dof * (design.means[1:] - design.means[0]) * self.unit
        self.offset = self.linear
        self.linear_sizes = lengths(self.linear)
        self._copies = Copies(design.p)

    def relative_gaps(self, sums: Sums, mus: Array) -> Array:
        """The gap at `dual_mu`, over the objective's two positive terms.

        With a singular Σ̂, no multiple of the residual need be a dual point at μ itself.
        """
        gaps = sums.dual_mu * sums.weighted_size - sums.along_gradient
        positive_terms = (sums.linear - sums.along_gradient) / 2 + mus * sums.weighted_size
        return gaps / np.where(positive_terms > 0, positive_terms, 1)

    def without_copies(self, features: Array) -> Array:
        """Leave out exact copies, now and for good. A ridge shares a coefficient among them instead."""
        if self.ridge:
            return features
        suspects = features[self._has_tied_variance[features]]
        if not len(suspects):
            return features
        self._copies.record(suspects, np.hstack([self.linear.T[suspects], self.columns(suspects)]))
        self.inverse_costs[self._copies.is_copy] = 0
        return features[~self._copies.is_copy[features]]

    def require_accuracy(self, features: Array, theta: Array, mus: Array) -> None:
        """Refuse answers Θ, (L, q, len(features)), so large that rounding hides whether they are right."""
        unit = self.unit[features]
        total_sizes = (lengths(theta) / unit).sum(axis=1)
        rounding = 2 * EPS * (self.linear_sizes[features] + total_sizes[:, None]) / unit
        mu_max = self.entry_mus(self.linear_sizes).max()
        allowed = MOST_ROUNDING * np.maximum(mus, SMALL_MU * mu_max)
        if not (rounding <= allowed[:, None])[mus > 0].all():
            raise SolverError(TOO_SINGULAR)

    @cached_property
    def _has_tied_variance(self) -> Array:
        """The features whose within-class variance is exactly another's, as that of a copy must be."""
        ordered = np.sort(self.design.within)
        tied_values = ordered[1:][ordered[1:] == ordered[:-1]]
        return np.isin(self.design.within, tied_values)
