"""A change of variables for penalised columns that the unpenalised ones nearly span.

With no ridge, any multiple of an unpenalised column can be taken from a penalised one: the unpenalised
coefficient makes up for it at no cost. A nearly spanned column is replaced by its residual in this way,
because a Gram matrix squares the residual's length, and so would lose it in round-off.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from sparseda.core.child import decompose
from sparseda.core.data import Array, matrix
from sparseda.fast._data.design import Design

# Both of these are a residual's length over its column's.
_SHORT = 1e-2  # under this, a Gram matrix loses four or more digits of the residual's square
_ROUND_OFF = 1e-14  # under this, the column is spanned exactly, and is never needed


class ChangeOfVariables(NamedTuple):
    """A `design` in which each `replaced` column has lost its regression on the `unpenalised` ones."""

    design: Design
    unpenalised: Array
    replaced: Array
    slopes: Array  # of shape (len(unpenalised), len(replaced))

    def restored(self, features: Array, values: Array) -> tuple[Array, Array]:
        """Turn coefficients of shape (..., len(features)) into those of the original columns."""
        needed = np.union1d(features, self.unpenalised)
        restored = np.zeros((*values.shape[:-1], len(needed)))
        restored[..., np.searchsorted(needed, features)] = values
        _, in_features, in_replaced = np.intersect1d(features, self.replaced, return_indices=True)
        compensation = values[..., in_features] @ self.slopes[:, in_replaced].T
        restored[..., np.searchsorted(needed, self.unpenalised)] -= compensation
        return needed, restored


def replace_nearly_spanned(design: Design, weights: Array | None, ridge: float) -> ChangeOfVariables | None:
    """Make the change of variables, which copies X, or return None if no column needs it."""
    if ridge or weights is None or weights.all():
        return None
    unpenalised = np.flatnonzero(weights == 0)
    basis, triangle = decompose(np.linalg.qr, design.columns(unpenalised).T)
    projections = design.dot(basis.T)
    norms = design.norms()
    residual_squares = norms**2 - (projections**2).sum(axis=0)
    suspects = np.flatnonzero((weights > 0) & (residual_squares < (_SHORT * norms) ** 2))
    if not len(suspects):
        return None

    # The difference of squares above cannot tell a short residual from none, but the columns can.
    columns = design.columns(suspects).T
    coordinates = basis.T @ columns
    lengths = np.linalg.norm(columns - basis @ coordinates, axis=0)
    has_residual = lengths > _ROUND_OFF * norms[suspects]
    if not has_residual.any():
        return None
    replaced = suspects[has_residual]
    slopes = np.linalg.solve(triangle, coordinates[:, has_residual])

    rows, places = np.meshgrid(unpenalised, replaced, indexing="ij")
    regressions = sparse.coo_array((slopes.ravel(), (rows.ravel(), places.ravel())), (design.p, design.p))
    change = sparse.diags_array(design.scale) @ (sparse.eye_array(design.p) - regressions)
    data = replace(design.data, X=matrix(design.X @ change))
    return ChangeOfVariables(Design(data, "mgsda", design.rows), unpenalised, replaced, slopes)
