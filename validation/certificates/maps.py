"""What the maps between two-class formulations take and give."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import InputError
from sparseda.core.options import nonnegative
from sparseda.validation.certificates.moments import Moments, moments


class Image(NamedTuple):
    """A λ and the `coef` that is optimal there, in the shape that its formulation gives it."""

    lam: float
    coef: Array


class Theorem(NamedTuple):
    """`image(X, y, lam, coef)` carries a solution of the formulation `source` to one of this one.

    `ridge(n)` is the factor that carries the source's ridge across, for n rows; weights carry across as
    they are. It is None if the map holds only with neither.
    """

    title: str
    source: str
    image: Callable[..., Image]
    ridge: Callable[[int], float] | None = None


def arguments(X: Any, y: Any, lam: float, coef: Any) -> tuple[Moments, float, Array]:
    """A map's data, λ and β, checked."""
    data, beta = moments(X, y, "dsda"), np.asarray(coef, dtype=np.float64)
    p = len(data.center)
    if beta.shape not in ((p,), (1, p), (p, 1)) or not np.isfinite(beta).all():
        raise InputError(f"coef must be {p} finite numbers, one per feature; its shape is {beta.shape}")
    return data, nonnegative(lam), beta.ravel()
