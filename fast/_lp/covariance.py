"""The two sides of the equations Σ̂Θ = D, with Σ̂ formed only on a working set of features.

W is X less each row's class mean, and Σ̂ = WᵀW/(n − K) + ridge·I. Row j of D holds μ_kj − μ_1j for each class
k after the first. Coefficients Θ have a row for each feature of the working set, in its order.
"""

from collections.abc import Callable

import numpy as np

from sparseda.core.child import decompose
from sparseda.core.data import Array
from sparseda.core.errors import NotUniqueError, SolverError
from sparseda.core.memory import FLOAT_BYTES, require_memory, require_square_matrices
from sparseda.fast._common.vectors import EPS
from sparseda.fast._data.design import Design
from sparseda.fast._group.copies import Copies
from sparseda.fast._group.exact import require_room_for_gram
from sparseda.fast._group.problem import MOST_ROUNDING, SMALL_MU, TOO_SINGULAR
from sparseda.fast._lasso.gram import MAX_PRODUCT

RANK_MARGIN = 100  # A singular value of unit columns is round-off if it is under this times EPS·√n.
FEW_FEATURES = 512  # Up to this many, or n, a block of Σ̂ is inverted directly and not through the rows.


def row_lengths(rows: Array) -> Array:
    """The Euclidean length of each row."""
    return np.sqrt(np.einsum("jk,jk->j", rows, rows))


def lambda_max(design: Design) -> float:
    """max_j ‖D_j‖, from which both LPD and MSDA select nothing."""
    return float(row_lengths((design.means[1:] - design.means[0]).T).max())


class Covariance:
    """Σ̂ and D for X over `unit`, in which λ_max is 1. Coefficients are `unit` times the caller's.

    - `differences`: D, of shape (p, K − 1). `difference_lengths`: each ‖D_j‖.
    - `deviations`: each √Σ̂_jj.
    - `features`: the working set, in the order of arrival.
    - `columns`: its columns of W/√(n − K), as rows.
    """

    def __init__(self, design: Design, ridge: float = 0.0) -> None:
        self.design = design
        self.unit = lambda_max(design) or 1.0
        self.differences = np.ascontiguousarray((design.means[1:] - design.means[0]).T / self.unit)
        self.difference_lengths = row_lengths(self.differences)
        self.ridge = ridge / self.unit**2
        # A column that is constant within each class is exactly 0 in W, whatever its class means round to.
        self._column_scales = (design.within > 0) / (self.unit * np.sqrt(design.size - design.n_classes))
        self.deviations = np.hypot(np.sqrt(design.within) * self._column_scales, np.sqrt(self.ridge))
        self.features = np.empty(0, dtype=np.intp)
        self.columns = np.empty((0, design.n))
        self._gram = np.empty((0, 0))  # on the first features of the working set
        self._most_rank = design.n - design.n_classes
        self._copies = Copies(design.p)

    @property
    def gram(self) -> Array:
        """The working set's block of Σ̂."""
        n_old = len(self._gram)
        size = len(self.features)
        if self.ridge:
            require_room_for_gram(size, self.design.n)
        if size > n_old:
            # Every solver holds an inverse or a factor beside it.
            require_square_matrices(2, size, f"a lam so small that it brings in {size:,} features")
            gram = np.empty((size, size))
            gram[:n_old, :n_old] = self._gram
            batch_size = max(1, MAX_PRODUCT // (size * self.design.n))
            for start in range(n_old, size, batch_size):
                batch = slice(start, start + batch_size)
                new = self.columns[batch]
                gram[batch, :start] = new @ self.columns[:start].T
                gram[:start, batch] = gram[batch, :start].T
                gram[batch, batch] = new @ new.T
            new_places = np.arange(n_old, size)
            gram[new_places, new_places] += self.ridge
            self._gram = gram
        return self._gram

    def keep(self, is_kept: Array) -> None:
        """Shrink the working set to the places that the mask marks."""
        self.features = self.features[is_kept]
        self.columns = self.columns[is_kept]
        known = np.flatnonzero(is_kept[: len(self._gram)])
        self._gram = self._gram[known].take(known, axis=1)

    def grow(self, scores: Array, is_wanted: Array, most: int) -> int:
        """Append up to `most` of the wanted features, from the highest score down, and count them.

        With no ridge, a copy of a feature that was seen before stays out.
        """
        is_candidate = is_wanted & ~self._copies.is_copy
        is_candidate[self.features] = False
        candidates = np.flatnonzero(is_candidate)
        candidates = candidates[np.argsort(-scores[candidates], kind="stable")]
        for start in range(0, len(candidates), most):
            new = candidates[start : start + most]
            columns = self._read_columns(new)
            if not self.ridge:
                self._copies.record(new, np.hstack([self.differences[new], columns]))
            is_original = ~self._copies.is_copy[new]
            if is_original.any():
                size = len(self.features) + len(new)
                require_memory(FLOAT_BYTES * size * self.design.n, f"a dense copy of {size:,} columns")
                self.features = np.append(self.features, new[is_original])
                self.columns = np.vstack([self.columns, columns[is_original]])
                return int(is_original.sum())
        return 0

    def reset(self, features: Array) -> None:
        """Make these features the working set."""
        self.features = features
        self.columns = self._read_columns(features)
        self._gram = np.empty((0, 0))

    def rank(self, singular_values: Array) -> int:
        """The rank of some columns of W, from their singular values once they are scaled to length 1."""
        round_off = RANK_MARGIN * EPS * np.sqrt(self.design.n)
        return min(int(np.count_nonzero(singular_values > round_off)), self._most_rank)

    def inverse(self, features: Array) -> Callable[[Array], Array]:
        """The product with the inverse of Σ̂'s block on `features`; `NotUniqueError` if that is singular."""
        if self.ridge and len(features) > max(self.design.n, FEW_FEATURES):
            # With Σ̂ = U·s²·Uᵀ + ridge·I, the inverse is (I − U·s²/(s² + ridge)·Uᵀ)/ridge.
            U, s, _ = decompose(np.linalg.svd, self._read_columns(features), full_matrices=False)
            shrunk_U = U * (s**2 / (s**2 + self.ridge))
            return lambda rows: (rows - shrunk_U @ (U.T @ rows)) / self.ridge

        deviations = self.deviations[features, None]
        if self.ridge or (len(features) <= self._most_rank and deviations.all()):
            # The columns, their scaled copy and LAPACK's are held at once.
            n_bytes = 3 * FLOAT_BYTES * len(features) * self.design.n
            require_memory(n_bytes, f"inverting the covariance of {len(features):,} features")
            columns = self._read_columns(features)
            if self.ridge:
                columns = np.hstack([columns, np.sqrt(self.ridge) * np.eye(len(features))])
            triangle = np.asarray(decompose(np.linalg.qr, (columns / deviations).T, mode="r"))
            _, s, Vt = decompose(np.linalg.svd, triangle)
            if self.ridge or self.rank(s) == len(features):
                root = Vt.T / s / deviations
                return lambda rows: root @ (root.T @ rows)
        raise NotUniqueError(
            "lam = 0 is classical discriminant analysis, which has no unique answer here because the "
            "within-class covariance is singular; use lam > 0"
        )

    def times(self, theta: Array) -> Array:
        """Σ̂Θ on all p features, from one pass over X."""
        product = (self.design.dot(theta.T @ self.columns, between=0) * self._column_scales).T
        product[self.features] += self.ridge * theta
        return product

    def times_on_working_set(self, theta: Array) -> Array:
        """Σ̂Θ on the working set alone."""
        if len(self._gram) == len(theta):
            return self._gram @ theta
        return self.columns @ (self.columns.T @ theta) + self.ridge * theta

    def rounding(self, sizes: Array, features: Array | slice = slice(None)) -> Array:
        """How far rounding can move the rows `features` of D − Σ̂Θ, where `sizes` holds each ‖Θ_j‖."""
        total_size = self.deviations[self.features] @ sizes
        return 2 * EPS * (self.difference_lengths[features] + self.deviations[features] * total_size)

    def require_accuracy(self, sizes: Array, lam: float) -> None:
        """Refuse coefficients whose `sizes` are so large that rounding hides whether they are right."""
        if not self.rounding(sizes, self.features).max(initial=0) <= MOST_ROUNDING * max(lam, SMALL_MU):
            raise SolverError(TOO_SINGULAR)

    def _read_columns(self, features: Array) -> Array:
        return self.design.columns(features, between=0) * self._column_scales[features, None]
