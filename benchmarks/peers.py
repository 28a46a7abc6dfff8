"""The peers that share our interpreter. Each takes centred X in column order, and α = λ/2n.

Each returns its own values of α and a row of coefficients for each. LARS is put on the grid off the clock.
"""

import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.linear_model import lars_path, lasso_path

from sparseda.core.data import Array

MANY = 10**6  # iterations, so that a tight run ends on its tolerance


def _lars(X: Array, y: Array, alphas: Array) -> tuple[Array, Array]:
    gram = "auto" if len(X) > X.shape[1] else None
    steps = 5 * min(X.shape) + 500
    knots, _, coefs = lars_path(X, y, Gram=gram, method="lasso", alpha_min=alphas[-1], max_iter=steps)
    return knots, coefs.T


def _descent(X: Array, y: Array, alphas: Array, **settings: Any) -> tuple[Array, Array]:
    return alphas, lasso_path(X, y, alphas=alphas, **settings)[1].T


def _celer(X: Array, y: Array, alphas: Array, **settings: Any) -> tuple[Array, Array]:
    from celer import celer_path

    return alphas, celer_path(X, y, "lasso", alphas=alphas, **settings)[1].T


def _skglm(X: Array, y: Array, alphas: Array, **settings: Any) -> tuple[Array, Array]:
    from skglm import Lasso

    return alphas, Lasso(fit_intercept=False, **settings).path(X, y, alphas)[1].T


PATHS: dict[str, Callable[[Array, Array, Array], tuple[Array, Array]]] = {
    "lars_path": _lars,
    "lasso_path": _descent,
    "lasso_path tight": partial(_descent, tol=4e-9, max_iter=MANY),
    "celer": _celer,
    "celer tight": partial(_celer, tol=1e-15, max_iter=1000, max_epochs=MANY),
    "skglm": _skglm,
    "skglm tight": partial(_skglm, tol=1e-9, max_iter=1000, max_epochs=MANY),
}


@cache
def warmed(name: str) -> bool:
    """Import and compile a peer, so that its forks need not; False if it is not installed."""
    X = np.asfortranarray(np.random.default_rng(0).standard_normal((20, 30)))
    try:
        with warnings.catch_warnings(action="ignore"):
            PATHS[name](X, X[:, 0] + X[:, 1], np.array([0.5, 0.1, 0.01]))
    except ImportError:
        return False
    return True


def on_grid(knots: Array, coefs: Array, alphas: Array) -> Array:
    """A piecewise linear path with falling `knots`, read at `alphas`."""
    place = np.interp(-alphas, -knots, np.arange(len(knots)))
    before = np.minimum(place.astype(int), len(knots) - 2)
    share = (place - before)[:, None]
    return (1 - share) * coefs[before] + share * coefs[before + 1]
