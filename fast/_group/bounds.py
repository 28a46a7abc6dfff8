"""Upper bounds on ‖g_j‖ for every feature, from one product with X.

The symbols are those of `problem.py`: g = C − BG = O + RAᵀ, where R = T − BA. B is (L, q, m) on a working
set, and the bounds are (L, p). A bound allows for the error of a product in float32, and forgives what
rounding in float64 explains.
"""

import numpy as np

from sparseda.core.data import Array
from sparseda.fast._common.jit import kernel
from sparseda.fast._common.vectors import EPS
from sparseda.fast._group.problem import Problem, lengths
from sparseda.fast._group.working_set import WorkingSet, as_rows

FLOAT32_ERROR = 5e-3  # A product is made in float32 if it is typically off by less than this share of μ.
KEPT_GRADIENTS = 2  # The forecast of the next stage needs g itself at this many values of μ.


def gradient_bounds(working_set: WorkingSet, B: Array, mus: Array) -> tuple[Array, Array]:
    """The bounds at each μ, and g at the last two."""
    problem = working_set.problem
    rounding = forgiven_rounding(problem, B)
    if problem.full_gram is None:
        return bounds_from_residuals(problem, working_set.residuals(B), mus, rounding)
    n_mus, q, _ = B.shape
    product = as_rows(B) @ problem.full_gram[working_set.features]
    g = problem.linear - product.reshape(n_mus, q, -1)
    return lengths(g) - rounding[:, None], g[-KEPT_GRADIENTS:]


def forgiven_rounding(problem: Problem, B: Array) -> Array:
    """How far rounding can move any g_j, at each μ."""
    return 2 * EPS * (problem.total**0.5 + lengths(B).sum(axis=1))


def bounds_from_residuals(
    problem: Problem, residuals: Array, mus: Array, rounding: Array
) -> tuple[Array, Array]:
    """`gradient_bounds` of the solutions with these `residuals`, (L, q, n), and this forgiven `rounding`."""
    design = problem.design
    n_mus, q, _ = residuals.shape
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
