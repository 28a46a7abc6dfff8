"""TLDA's thresholded covariance S̃ as a sparse matrix, so that no dense p × p matrix is ever held.

With W the data less each row's class mean, the pooled covariance is Σ̂ = WᵀW/(n − 2). S̃ keeps its diagonal,
and each other entry whose size is above `cut`.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from sparseda.core.child import decompose
from sparseda.core.data import MARGIN
from sparseda.core.errors import InputError, NotUniqueError
from sparseda.reference._support.sample import Sample

MAX_ENTRIES = 1_000_000  # more would take cvxpy gigabytes
_ROWS_AT_ONCE = 256  # with 50,000 features, they take 100 MB
_DEFAULT_CUT_FACTOR = 4  # the paper leaves its constant M₁ open; a covariance of pure noise seldom passes 4
_SINGULAR = 1e-12  # an eigenvalue under this share of the largest, at a unit diagonal, is taken for 0


def thresholded_covariance(sample: Sample, cut: float | None) -> sparse.csr_array:
    """S̃, which must be invertible. By default, `cut` is 4·√(log p/n) times the mean variance.

    Constant columns count towards neither p nor that mean. An entry must pass `cut` by the factor `MARGIN`,
    just over 1, so that rounding decides no tie.
    """
    W = sample.W
    variances = sample.floored((W**2).sum(axis=0) / (sample.n - 2))
    if cut is None:
        noise = np.sqrt(np.log(sample.varies.sum()) / sample.n)
        cut = float(_DEFAULT_CUT_FACTOR * noise * variances[sample.varies].mean())

    blocks = []
    for start in range(0, sample.p, _ROWS_AT_ONCE):
        features = slice(start, start + _ROWS_AT_ONCE)
        rows = W[:, features].T @ W / (sample.n - 2)
        rows[np.abs(rows) <= MARGIN * cut] = 0
        np.fill_diagonal(rows[:, start:], variances[features])
        blocks.append(sparse.csr_array(rows))
        if sum(block.nnz for block in blocks) > MAX_ENTRIES:
            raise InputError(f"cut = {cut:.4g} keeps over {MAX_ENTRIES:,} entries, the limit in cvxpy")
    S = sparse.vstack(blocks, format="csr")
    if _is_singular(S):
        raise NotUniqueError(f"the thresholded covariance is singular at cut = {cut:.4g}; raise cut")
    return S


def _is_singular(S: sparse.csr_array) -> bool:
    """S is block diagonal, with a block for each connected set of features, so each block is tested alone."""
    deviations = np.sqrt(S.diagonal())
    _, components = connected_components(S)
    for component in np.flatnonzero(np.bincount(components) > 1):
        features = np.flatnonzero(components == component)
        correlations = S[features][:, features].toarray() / np.outer(
            deviations[features], deviations[features]
        )
        rank = decompose(np.linalg.matrix_rank, correlations, rtol=_SINGULAR, hermitian=True)
        if rank < len(features):
            return True
    return False
