"""Σ̂ and the mean differences, for the group lasso and the Dantzig selector on the equations Σ̂Θ = D."""

from hashlib import blake2b

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import NotUniqueError, SolverError
from sparseda.fast.design import Design
from sparseda.fast.vectors import EPS

TOO_SINGULAR = "the covariance is too nearly singular for float64 at this lam; use a larger one"


def lengths(rows: Array) -> Array:
    """The Euclidean length of each row."""
    return np.sqrt(np.einsum("jk,jk->j", rows, rows))


def lambda_max(design: Design) -> float:
    """max_j ‖D_j‖, where row j of D holds μ_kj − μ_1j for each class k after the first."""
    return float(lengths((design.means[1:] - design.means[0]).T).max())


class Covariance:
    """The data in units of `unit`, in which λ_max is 1, and the block of Σ̂ on a working set.

    - `targets`: D, (p, K−1). `norms`: √Σ̂_jj, (p,).
    - `features`: the working set. `columns`: its columns of W/√(n−K), as rows. `gram`: its block of Σ̂.

    Coefficients are (len(features), K−1), and `unit` times the caller's.
    """

    def __init__(self, design: Design) -> None:
        self.design, self.unit = design, lambda_max(design) or 1.0
        self._dof = design.n - design.n_classes
        self.targets = np.ascontiguousarray((design.means[1:] - design.means[0]).T / self.unit)
        self.target_lengths = lengths(self.targets)
        # A column that is constant within each class is exactly 0 in W, whatever its class means round to.
        self._scale = (design.within > 0) / (self.unit * np.sqrt(self._dof))
        self.norms = np.sqrt(design.within) * self._scale
        self.features = np.empty(0, dtype=np.intp)
        self.columns, self.gram = np.empty((0, design.n)), np.empty((0, 0))
        self._copies = np.zeros(design.p, dtype=bool)
        self._first: dict[bytes, int] = {}

    def _gather(self, features: Array) -> Array:
        """Some columns of W/√(n−K), as rows."""
        return self.design.columns(features, between=0) * self._scale[features, None]

    def keep(self, kept: Array) -> None:
        """Shrink the working set to the positions that the mask `kept` marks."""
        self.features, self.columns = self.features[kept], self.columns[kept]
        self.gram = self.gram[np.ix_(kept, kept)]

    def grow(self, scores: Array, above: Array | float, most: int) -> int:
        """Append up to `most` of the best features whose scores are `above`, and count them."""
        wanted = (scores > above) & ~self._copies
        wanted[self.features] = False
        queue, old = np.flatnonzero(wanted), len(self.features)
        queue = queue[np.argsort(-scores[queue], kind="stable")]
        while len(queue) and len(self.features) == old:
            new, queue = queue[:most], queue[most:]
            fresh = self._gather(new)
            original = self._originals(new, fresh)
            self.features = np.append(self.features, new[original])
            self.columns = np.vstack([self.columns, fresh[original]])
        if len(self.features) > old:
            gram = np.empty((len(self.features),) * 2)
            gram[:old, :old], gram[old:] = self.gram, self.columns[old:] @ self.columns.T
            gram[:old, old:] = gram[old:, :old].T
            self.gram = gram
        return len(self.features) - old

    def _originals(self, features: Array, columns: Array) -> Array:
        """Mark those that copy no column seen before, up to sign. A copy adds nothing, and stays out."""
        rows = np.hstack([self.targets[features], columns])
        rows *= np.sign(rows[np.arange(len(rows)), (rows != 0).argmax(axis=1)])[:, None]
        for j, row in zip(features, rows + 0.0, strict=True):  # adding 0 turns −0 into 0
            self._copies[j] = self._first.setdefault(blake2b(row).digest(), j) != j
        return ~self._copies[features]

    def rank(self, singular_values: Array) -> int:
        """The rank of some columns of W, scaled to length 1."""
        return min(int((singular_values > 100 * EPS * np.sqrt(self.design.n)).sum()), self._dof)

    def inverse_root(self) -> Array | None:
        """F with Σ̂⁻¹ = FFᵀ on the features that vary, or None if Σ̂ is singular there."""
        features = np.flatnonzero(self.design.scale)
        if len(features) > self._dof or not (norms := self.norms[features, None]).all():
            return None
        _, values, right = np.linalg.svd(np.linalg.qr((self._gather(features) / norms).T, mode="r"))
        return right.T / values / norms if self.rank(values) == len(features) else None

    def take_all(self) -> Array:
        """For λ = 0: make every feature that varies the working set, and give `inverse_root`."""
        if (root := self.inverse_root()) is None:
            raise NotUniqueError(
                "lam = 0 is classical discriminant analysis, which has no unique answer here because the "
                "within-class covariance is singular; use lam > 0"
            )
        self.features = np.flatnonzero(self.design.scale)
        self.columns = self._gather(self.features)
        self.gram = self.columns @ self.columns.T
        return root

    def times(self, coefs: Array) -> Array:
        """Σ̂·coefs for every feature, (p, K−1), from one pass over X."""
        return (self.design.dot(coefs.T @ self.columns, between=0) * self._scale).T

    def rounding(self, coefs: Array, features: Array | slice = slice(None)) -> Array:
        """How far rounding can move a row of D − Σ̂·coefs."""
        size = self.norms[self.features] @ lengths(coefs)
        return 2 * EPS * (self.target_lengths[features] + self.norms[features] * size)

    def require_accuracy(self, coefs: Array, lam: float) -> None:
        """Refuse coefficients so large that rounding hides whether they are right."""
        if not self.rounding(coefs, self.features).max(initial=0) <= 1e-5 * max(lam, 1e-4):
            raise SolverError(TOO_SINGULAR)
