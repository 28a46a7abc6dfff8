"""How many folds can run at once, and how many can keep their paths, in the memory that a fit may take."""

import joblib

from sparseda.classifiers.preparing.design import PreparedDesign
from sparseda.core.data import Array, is_sparse

MIB = 2**20
LARGE_X = 256 * MIB  # Beside a larger dense X, a fit takes under a quarter of its size.

# What a running fold needs, as measured: sixteen vectors over the features, and a working set's Gram matrix.
BYTES_PER_FEATURE = 128
DENSE_GRAM_BYTES = 64 * MIB
SPARSE_GRAM_BYTES = 256 * MIB

# A kept path holds a working set with some features to spare, its Gram matrix and a factor of that, and a
# few vectors for each class, such as the class means and the gradients at two points.
SPARE_FEATURES = 128
SQUARE_MATRICES = 2
CLASS_VECTORS = 3


def affordable_threads(X: Array) -> int:
    """A thread for each core, unless together they would take much memory beside a large X."""
    return max(1, min(joblib.cpu_count(), _memory_for_folds(X) // _bytes_to_run(X)))


def paths_that_fit(design: PreparedDesign, n_selected: int = 0) -> int:
    """How many paths can be kept between stretches, at a model of that size."""
    X = design.X
    room = _memory_for_folds(X)
    if not is_sparse(X) and X.nbytes > LARGE_X:
        room -= affordable_threads(X) * _bytes_to_run(X)
    return max(room, 0) // _bytes_to_keep(design, n_selected)


def _memory_for_folds(X: Array) -> int:
    if is_sparse(X):
        return max(6 * X.size, 600 * 10**6)  # three quarters of X's eight bytes a stored value
    return X.nbytes // 5 if X.nbytes > LARGE_X else 1024 * MIB


def _bytes_to_run(X: Array) -> int:
    return BYTES_PER_FEATURE * X.shape[1] + (SPARSE_GRAM_BYTES if is_sparse(X) else DENSE_GRAM_BYTES)


def _bytes_to_keep(design: PreparedDesign, n_selected: int) -> int:
    in_working_set = min(2 * n_selected + SPARE_FEATURES, design.p)
    gram_side = min(in_working_set, 2 * design.n)  # With more features, the solvers use a matrix of rows.
    n_floats = gram_side**2 * SQUARE_MATRICES + (design.n + design.p) * design.n_classes * CLASS_VECTORS
    if not design.sparse:
        n_floats += in_working_set * design.n
    if design.has_scatter:
        n_floats += design.p**2 * SQUARE_MATRICES
    if design.data is not design.given:  # Imputing or adjusting gives each fold a copy of X.
        n_floats += design.X.size
    return int(8 * n_floats + BYTES_PER_FEATURE * design.p)
