"""DSDA and MGSDA by any lasso with scikit-learn's interface."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparseda.core.data import Array


def dsda(lasso: Any, **settings: Any) -> Callable[[Array, Array, float], dict[str, Any]]:
    """A candidate that fits `lasso(alpha, **settings)` to the labels coded as −n/n₁ and n/n₂."""

    def solve(X: Array, y: Array, alpha: float) -> dict[str, Any]:
        if alpha == 0:
            raise NotImplementedError("the lasso solvers are not meant for alpha = 0")
        codes = len(y) / np.bincount(y) * [-1, 1]
        model = lasso(alpha=alpha, **settings).fit(X, codes[y])
        return {"coef": model.coef_, "intercept": model.intercept_}

    return solve


def mgsda(lasso: Any, **settings: Any) -> Callable[[Array, Array, float], Array]:
    """A candidate that fits the multi-task `lasso(alpha, **settings)` to one basis of class scores."""

    def solve(X: Array, y: Array, alpha: float) -> Array:
        if alpha == 0:
            raise NotImplementedError("the lasso solvers are not meant for alpha = 0")
        dummies = np.c_[np.ones(len(y)), np.eye(y.max() + 1)[y, 1:]]
        return lasso(alpha=alpha, **settings).fit(X, len(y) ** 0.5 * np.linalg.qr(dummies)[0][:, 1:]).coef_

    return solve
