"""The thresholded covariance S̃, the choice of a cut that makes it safe to invert, and systems in it.

S̃ keeps the diagonal of Σ̂ = WᵀW/(n − 2), where W is X less its class means, and the other entries whose size
is above `cut`. It is sparse and symmetric, and may be indefinite or singular. A feature is "linked" if it
has an entry off the diagonal. Only the linked features need a factorisation. Their block is scaled to a unit
diagonal, so that its condition number does not depend on the columns' units.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import SuperLU, splu

from sparseda.core.data import Array, SparseArray
from sparseda.core.errors import InputError, NotUniqueError
from sparseda.fast._common.cached import cached_property
from sparseda.fast._data.covariances import Pairs, joined, pairs_above
from sparseda.fast._data.design import Design

Solver = Callable[[Array], Array]  # It takes right-hand sides as columns, and gives their solutions.

# At these limits the entries take about 100 MB while they are collected, and the factors 200 MB.
MAX_ENTRIES = 4_000_000  # of S̃, off the diagonal
MAX_ENVELOPE = 25_000_000  # of S̃ in a banded order, which measures what its factors may fill

# At a unit diagonal, a safe S̃ has every eigenvalue above this. Blocks of features with a correlation of 0.9
# then pass, and they are where TLDA gains most. Smaller eigenvalues mostly come from the thresholding itself.
SAFE_EIGENVALUE = 0.05
_CUT_STEP = 1.1  # the factor by which an unsafe cut is raised, so that eight trials double it
_MOST_LINKED = 500  # features that are tested first, since a dense factorisation of so few costs little

# The largest of p² covariances of independent features is about 2√(log p/n) times the variance. The default
# cut is twice that.
_CUT_FACTOR = 4

_SINGULAR = 1e12  # With an inverse of this norm, a solution would have only four correct digits.
_PROBES = 3  # Steps of inverse iteration. An eigenvalue near 0 stands so far apart that it shows at once.
_DENSE_SPEED = 10  # Dense LU is the quicker once the envelope is a tenth of the matrix.
_PIVOT_THRESHOLD = 0.1  # Sparse LU keeps a diagonal pivot, and its order, down to this share of the largest.


class Thresholded:
    """S̃ at one `cut`, given the `pairs` that are above it.

    - `deviations`: the square roots of its diagonal.
    - `linked`: the sorted linked features.
    - `block`: their part of S̃, divided on both sides by their `deviations`.
    """

    def __init__(self, design: Design, pairs: Pairs, cut: float) -> None:
        self.cut = cut
        self.deviations = np.sqrt(_variances(design))
        ends = np.array([pairs.firsts, pairs.seconds])
        self._correlations = pairs.covariances / self.deviations[ends].prod(axis=0)
        is_linked = np.bincount(ends.ravel(), minlength=design.p) > 0
        self.linked = np.flatnonzero(is_linked)
        self._places = (np.cumsum(is_linked) - 1)[ends]  # of each pair's features, among the linked ones

    @cached_property
    def block(self) -> SparseArray:
        size = len(self.linked)
        half = sparse.csc_array((self._correlations, self._places), shape=(size, size))
        return half + half.T + sparse.eye_array(size)

    def is_safe(self) -> bool:
        """Whether `block` has factors within their limit, and every eigenvalue above `SAFE_EIGENVALUE`."""
        size = len(self.linked)
        if not size:
            return True
        # The block has an eigenvalue no larger than that of any set of its features. So a pair of them, whose
        # least is 1 − |correlation|, or those with the most links, often spare a costly factorisation.
        if 1 - np.abs(self._correlations).max() <= SAFE_EIGENVALUE:
            return False
        shifted = self.block - SAFE_EIGENVALUE * sparse.eye_array(size)
        n_links = np.bincount(self._places.ravel())
        most_linked = np.argsort(n_links)[-_MOST_LINKED:]
        if not _has_cholesky_factor(shifted[:, most_linked][most_linked]):
            return False

        envelope = _envelope(self.block)
        if envelope > MAX_ENVELOPE:
            return False
        if _is_better_dense(size, envelope):
            return _has_cholesky_factor(shifted)
        return _has_positive_pivots(shifted)

    def solve_linked(self, right_sides: Array) -> Array:
        """Solve block·x = b for each column b of `right_sides`."""
        solutions = self._solver(right_sides)
        # One step of iterative refinement makes up for the weak pivoting.
        return solutions + self._solver(right_sides - self.block @ solutions)

    @cached_property
    def _solver(self) -> Solver:
        singular = NotUniqueError(
            f"the thresholded covariance is singular at cut = {self.cut:.4g}; "
            "raise cut, or drop repeated columns"
        )
        try:
            solve = _factorise(self.block, self.cut)
        except RuntimeError:  # SciPy's sparse LU met a pivot of 0.
            raise singular from None
        if _is_nearly_singular(solve, len(self.linked)):
            raise singular
        return solve


def at_cut(design: Design, cut: float | None) -> Thresholded:
    """S̃ at `cut`, or at the default one. A cut that keeps too many entries is refused."""
    if cut is None:
        cut = _default_cut(design)
    parts = []
    n_entries = 0
    for part, share_done in pairs_above(design, cut):
        parts.append(part)
        n_entries += 2 * len(part.covariances)
        if n_entries > MAX_ENTRIES:
            raise InputError(
                f"cut = {cut:.4g} would keep about {n_entries / share_done:,.0f} entries of the covariance, "
                f"and the limit is {MAX_ENTRIES:,}; raise cut"
            )
    return Thresholded(design, joined(parts), cut)


def at_safe_cut(design: Design) -> Thresholded:
    """S̃ at the first cut, in steps up from the default one, at which it is safe and within the limits.

    There always is one, since a high enough cut leaves only the diagonal.
    """
    cut = _default_cut(design)
    parts = []
    n_entries = 0
    for part, _ in pairs_above(design, cut):
        parts.append(part.above(cut))
        n_entries += 2 * len(parts[-1].covariances)
        while n_entries > MAX_ENTRIES:
            cut *= _CUT_STEP
            parts = [joined(parts).above(cut)]
            n_entries = 2 * len(parts[0].covariances)

    pairs = joined(parts)
    while True:
        covariance = Thresholded(design, pairs, cut)
        if covariance.is_safe():
            return covariance
        cut *= _CUT_STEP
        pairs = pairs.above(cut)


def _variances(design: Design) -> Array:
    """The diagonal of S̃."""
    return design.floored_variances(design.within / (design.size - 2))


def _default_cut(design: Design) -> float:
    """4√(log p/n) times the mean variance, over the p columns that are not constant."""
    variances = _variances(design)[design.scale > 0]
    return float(_CUT_FACTOR * np.sqrt(np.log(len(variances)) / design.size) * variances.mean())


def _has_cholesky_factor(matrix: SparseArray) -> bool:
    """Whether a symmetric matrix is positive definite, by a dense factorisation."""
    _, failed_pivot = lapack.dpotrf(matrix.toarray(order="F"), overwrite_a=True, clean=False)
    return bool(failed_pivot == 0)


def _has_positive_pivots(matrix: SparseArray) -> bool:
    """Whether a symmetric matrix is positive definite, by sparse elimination down its diagonal."""
    try:
        factors = _sparse_lu(matrix, pivot_threshold=0)
    except RuntimeError:  # It is singular.
        return False
    stayed_on_diagonal = np.array_equal(factors.perm_r, factors.perm_c)  # Only a 0 there makes it leave.
    return stayed_on_diagonal and bool((factors.U.diagonal() > 0).all())


def _is_nearly_singular(solve: Solver, size: int) -> bool:
    """Whether inverse iteration finds a vector that the inverse magnifies `_SINGULAR` times, or to NaN."""
    probe = np.random.default_rng(0).standard_normal(size)
    for _ in range(_PROBES):
        probe = solve(probe / np.abs(probe).max())
        if not np.abs(probe).max() < _SINGULAR:
            return True
    return False


def _factorise(block: SparseArray, cut: float) -> Solver:
    """A solver from sparse or dense LU."""
    size = block.shape[0]
    envelope = _envelope(block)
    if envelope > MAX_ENVELOPE:
        raise InputError(
            f"cut = {cut:.4g} links {size:,} features, whose factors may fill {envelope:,} entries, and the "
            f"limit is {MAX_ENVELOPE:,}; raise cut"
        )
    if _is_better_dense(size, envelope):
        factors, pivots, _ = lapack.dgetrf(block.toarray(order="F"), overwrite_a=True)
        return lambda right_sides: lapack.dgetrs(factors, pivots, right_sides)[0]
    return _sparse_lu(block, _PIVOT_THRESHOLD).solve


def _is_better_dense(size: int, envelope: int) -> bool:
    """Whether a matrix is small, and its sparse factors would be largely filled."""
    return size**2 <= min(MAX_ENVELOPE, _DENSE_SPEED * envelope)


def _sparse_lu(block: SparseArray, pivot_threshold: float) -> SuperLU:
    """Sparse LU in an order that suits a symmetric matrix."""
    return splu(block, "MMD_AT_PLUS_A", diag_pivot_thresh=pivot_threshold, options={"SymmetricMode": True})


def _envelope(block: SparseArray) -> int:
    """The number of places between the diagonal and each column's first entry, with their mirror images.

    Rows and columns are taken in the reverse Cuthill–McKee order, which brings entries near the diagonal.
    """
    positions = np.argsort(reverse_cuthill_mckee(block, symmetric_mode=True))
    first_positions = np.minimum.reduceat(positions[block.indices], block.indptr[:-1])
    return 2 * int((positions - first_positions).sum())
