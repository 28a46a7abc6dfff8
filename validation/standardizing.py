"""The data that a solver sees if it standardises the columns inside, and returns `coef` in X's units."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sparseda.core.data import Array, is_sparse, matrix
from sparseda.core.errors import InputError
from sparseda.core.formulations import Formulation
from sparseda.validation.certificates.moments import Moments, moments


class Standardized(NamedTuple):
    """X over `sd`, and its moments. The means stay in, so that an intercept is the same in both units."""

    X: Any
    data: Moments
    sd: Array


def standardized(row: Formulation, X: Any, y: Any, ddof: Any) -> Standardized:
    """The moments are divided, and not taken again, since dividing a column with an offset costs digits."""
    data = moments(X, y, row)
    sd = np.where(data.spread > 0, data.spread * (data.n / (data.n - checked_ddof(ddof))) ** 0.5, 1.0)
    scaled = replace(data, within=data.within / sd, means=data.means / sd, center=data.center / sd)
    X = divided(X, sd)
    if data.source:
        object.__setattr__(scaled, "source", (X.toarray() if is_sparse(X) else X, data.source[1]))
    return Standardized(X, scaled, sd)


def divided(X: Any, sd: Array) -> Any:
    """Each column over its `sd`. A sparse X stays sparse."""
    X = matrix(X)
    return matrix(X.multiply(1 / sd)) if is_sparse(X) else X / sd


def checked_ddof(ddof: Any) -> int:
    if ddof not in (0, 1):
        raise InputError(f"ddof must be 0 or 1, for a variance over n or n − 1, not {ddof!r}")
    return int(ddof)
