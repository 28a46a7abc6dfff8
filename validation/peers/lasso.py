"""DSDA by any lasso with scikit-learn's interface."""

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
