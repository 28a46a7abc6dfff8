"""Feature weights in the penalty λ·Σ_j w_j|β_j|, and the checks that an unpenalised fit is unique.

A weight of infinity removes a feature, and 0 leaves it unpenalised. At a large λ the solution is then the
"null fit": the ridge regression on the unpenalised features alone. The regression is

    min ½‖t − Zβ‖² + ½·ridge·‖β‖² + μ·Σ_j w_j|β_j|,

where μ is λ on the engine's scale, and the target t gives each row a score for its class. Z has the design's
centred and scaled columns, with their class means multiplied by `between`. So ZᵀZ is the total scatter where
that is 1, and the within-class scatter where it is 0. A constant column has a `scale` of 0, and is 0 in Z.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparseda.core.child import decompose
from sparseda.core.data import Array
from sparseda.core.errors import InputError, NotUniqueError
from sparseda.core.memory import require_square_matrices
from sparseda.core.types import Labels, Matrix
from sparseda.fast._data.design import Design, prepare

# Columns of length 1 count as dependent if their Gram matrix has an eigenvalue this small. It is a few
# hundred times the round-off in such a matrix.
_DEPENDENT = 1e-13


def prepare_weighted(
    X: Matrix, y: Labels | None, name: str, **given: object
) -> tuple[Design, dict[str, Any]]:
    """The design and the checked options of the formulation `name`, which has `weights` and a `ridge`.

    A removed feature becomes a constant column. Constant columns get a weight of 1, so all are finite.
    """
    design = prepare(X, y, name)
    options = design.checked_options(name, given)
    weights = options["weights"]
    if weights is None:
        return design, options

    removed = np.flatnonzero(np.isinf(weights))
    if len(removed):
        design = design.as_if_constant(removed)
        if not design.scale.any():
            raise InputError("every feature with a finite weight is constant")
    weights = np.where(design.scale > 0, weights, 1.0)

    unpenalised = np.flatnonzero(weights == 0)
    if len(unpenalised) and not options["ridge"] and _are_dependent(design, unpenalised):
        raise NotUniqueError(
            f"there is no unique answer, because the {len(unpenalised)} features of weight 0 are linearly "
            f"dependent over these {design.n} rows; penalise some, or give a ridge"
        )
    return design, {**options, "weights": weights}


def require_independent(n: int, p: int, gram: Callable[[], Array]) -> None:
    """Refuse λ = 0 unless the p non-constant columns are independent. Their `gram` is asked for if p < n."""
    if p < n:  # Centred columns span at most n − 1 dimensions.
        # These are the Gram matrix, the correlations and LAPACK's copy of them.
        require_square_matrices(3, p, f"lam = 0 on {p:,} features")
        products = gram()
        norms = np.sqrt(products.diagonal())
        correlations = products / norms / norms[:, None]
        if (decompose(np.linalg.eigvalsh, correlations) > _DEPENDENT).all():
            return
    raise NotUniqueError(
        f"lam = 0 has no unique answer, because the {p} non-constant columns are linearly dependent "
        f"over these {n} rows; use lam > 0"
    )


def unpenalised_fit(
    design: Design, targets: Array, features: Array, ridge: float, between: float = 1.0
) -> Array:
    """The fitted values of each row of `targets`, from a ridge regression on those `features` alone."""
    directions, eigenvalues = _principal_directions(design, features, ridge, between)
    shrinkage = eigenvalues / (eigenvalues + ridge)
    return (targets @ directions * shrinkage) @ directions.T


def null_gradients(
    design: Design, scores: Array, weights: Array | None, ridge: float, between: float = 1.0
) -> Array:
    """z_jᵀr/w_j at the null fit's residual r, with a row for each row of class `scores`; 0 where w_j = 0.

    The largest in size is the μ from which no penalised feature is selected. `weights` of None are all 1.
    """
    # With β = 0 the residual is t, which is constant in each class, so only Z's class means, (K, p), matter.
    gradients = (between * scores * design.counts) @ design.means
    if weights is None:
        return gradients
    unpenalised = np.flatnonzero(weights == 0)
    if len(unpenalised):
        targets = design.by_row(scores)
        residuals = targets - unpenalised_fit(design, targets, unpenalised, ridge, between)
        gradients = design.dot(residuals, between)
    return gradients / np.where(weights > 0, weights, np.inf)


def _are_dependent(design: Design, features: Array) -> bool:
    """Whether the centred columns of `features` are linearly dependent."""
    if len(features) >= design.n:
        return True
    _, eigenvalues = _principal_directions(design, features, ridge=0)
    return bool(eigenvalues.min() < _DEPENDENT)


def _principal_directions(
    design: Design, features: Array, ridge: float, between: float = 1.0
) -> tuple[Array, Array]:
    """The left singular vectors of Z[:, features], as columns, and the squares of its singular values.

    With no ridge only the span matters, so the columns are first given a length of 1.
    """
    columns = design.columns(features, between).T
    if not ridge:
        columns = columns / np.linalg.norm(columns, axis=0)
    directions, singular_values, _ = decompose(np.linalg.svd, columns, full_matrices=False)
    return directions, singular_values**2
