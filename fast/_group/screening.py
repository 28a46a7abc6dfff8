"""Upper bounds on ‖g_j‖ for the features outside a working set. One may stay at 0 while ‖g_j‖ ≤ μ·c_j.

The symbols are those of `problem.py`: g = C − BG = O + RAᵀ, where R = T − BA and no row of A is longer
than 1. B is (L, q, m) on the working set, and the bounds are (L, p). A bound that is too high costs only
time, since its feature joins the working set and is checked exactly there.
"""

import numpy as np

from sparseda.core.data import Array
from sparseda.fast._common.jit import kernel
from sparseda.fast._common.vectors import EPS
from sparseda.fast._group.problem import lengths
from sparseda.fast._group.working_set import WorkingSet, as_rows

FLOAT32_ERROR = 5e-3  # A product is made in float32 if it is typically off by less than this share of μ.
KEPT_GRADIENTS = 2  # The forecast of the next stage needs g itself at this many of the last values of μ.
CELLS_IN_A_BLOCK = 2**23  # of G, read from a sparse X at once: 64 MB
LEAST_BLOCK_WIDTH = 512  # A feature of a block also takes about this many cells of working memory.


def bounds_by_product(working_set: WorkingSet, B: Array, mus: Array) -> tuple[Array, Array]:
    """The bounds less what rounding explains, from one product with X; and g at the last two μ."""
    problem = working_set.problem
    design = problem.design
    n_mus, q, _ = B.shape
    rounding = 2 * EPS * (problem.total**0.5 + lengths(B).sum(axis=1))
    if problem.full_gram is not None:
        product = as_rows(B) @ problem.full_gram[working_set.features]
        g = problem.linear - product.reshape(n_mus, q, -1)
        return lengths(g) - rounding[:, None], g[-KEPT_GRADIENTS:]

    residuals = problem.target_rows - working_set.fitted(as_rows(B)).reshape(n_mus, q, -1)
    error_scales = problem.product_error_scales
    errors = np.zeros(n_mus)
    dtype: type = np.float64
    # For a single μ, converting X to float32 would cost more than it saves.
    if (
        not design.sparse
        and (n_mus > 1 or design.matrix.has_float32)
        and design.matrix.float32_error < np.inf
    ):
        float32_errors = design.matrix.float32_error * np.linalg.norm(residuals.reshape(n_mus, -1), axis=1)
        typical_scale = problem.inverse_costs @ error_scales / design.p
        if (typical_scale * float32_errors < FLOAT32_ERROR * mus).all():
            errors = float32_errors
            dtype = np.float32
            design.cache_float32()

    bounds = np.empty((n_mus, design.p))
    last_g = np.empty((min(n_mus, KEPT_GRADIENTS), q, design.p))
    scales = design.scale * problem.column_scales
    for part, products in design.products(as_rows(residuals), problem.between, dtype):
        _squared_gradients(products, scales[part], problem.offset, part.start, bounds, last_g)
    _add_margins(bounds, errors, error_scales, rounding)
    return bounds, last_g


def bounds_by_interpolation(
    working_set: WorkingSet, change: Array, shares: Array, known_g: Array, mus: Array
) -> Array:
    """The bounds for solutions near mixtures of two points whose gradients, `known_g`, are exact.

    Row i of `shares`, (L, 2), gives a mixture, and solution i is that plus `change[i]`. g is affine in B, so
    the mixture's is known. The change moves g_j by at most the spectral norm of change·A. Only the columns
    that this leaves in doubt are read, which suits a sparse X.
    """
    problem = working_set.problem
    change_times_gram = (as_rows(change) @ working_set.gram).reshape(change.shape)
    largest_squares = np.linalg.eigvalsh(change_times_gram @ change.mT)[:, -1:]
    bounds = shares @ lengths(known_g) + np.sqrt(np.abs(largest_squares))
    bounds[:, working_set.features] = 0

    in_doubt = np.flatnonzero((problem.entry_mus(bounds) > mus[:, None]).any(axis=0))
    changed = change.any(axis=(0, 1))
    n_blocks = 1 + len(in_doubt) * (changed.sum() + LEAST_BLOCK_WIDTH) // CELLS_IN_A_BLOCK
    for part in np.array_split(in_doubt, n_blocks):
        moves = problem.gram_block(part, working_set.features[changed]) @ as_rows(change)[:, changed].T
        mixed_g = np.tensordot(shares, known_g[..., part], 1)
        bounds[:, part] = lengths(mixed_g - moves.T.reshape(mixed_g.shape))
    return bounds


@kernel
def _squared_gradients(
    products: Array, scales: Array, offset: Array, start: int, out: Array, last_g: Array
) -> None:
    """Write ‖g_j‖² to `out`, and the last few g to `last_g`, for a run of features from `start` on.

    g is `products`, which are (L·q, run), times `scales`, plus the `offset` if that has rows.
    """
    n_mus = len(out)
    n_kept, q, _ = last_g.shape
    width = len(scales)
    stop = start + width
    scratch = np.empty(width)
    for i in range(n_mus):
        squares = out[i, start:stop]
        squares[:] = 0.0
        place = i - (n_mus - n_kept)
        for k in range(q):
            product = products[i * q + k]
            g = last_g[place, k, start:stop] if place >= 0 else scratch
            if len(offset):
                shift = offset[k, start:stop]
                for j in range(width):
                    g[j] = scales[j] * product[j] + shift[j]
                    squares[j] += g[j] ** 2
            else:
                for j in range(width):
                    g[j] = scales[j] * product[j]
                    squares[j] += g[j] ** 2


@kernel
def _add_margins(squares: Array, errors: Array, error_scales: Array, rounding: Array) -> None:
    """Replace each ‖g_j‖² by ‖g_j‖, plus the product's error, less the rounding that is forgiven."""
    for i in range(squares.shape[0]):
        for j in range(squares.shape[1]):
            squares[i, j] = np.sqrt(squares[i, j]) + errors[i] * error_scales[j] - rounding[i]
