"""DSDA and MGSDA by any lasso with scikit-learn's interface.

Both are penalised regressions of coded classes on X. Such a lasso minimises RSS/(2n) + α·penalty, so its α is
the papers' λ/(2n). The candidates here take α, and the audit's convention converts. They take the lasso's
`tol` too, so that an audit can tighten it.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sparseda.core.data import Array


class Lasso(NamedTuple):
    """An estimator's class, and the `max_iter` that it is allowed at a tolerance under its default."""

    estimator: Callable[..., Any]
    patient_max_iter: int

    @property
    def default_tol(self) -> float:
        """The estimator's own."""
        return self.estimator().tol

    def fit(self, X: Array, response: Array, alpha: float, tol: float) -> Any:
        """The fitted estimator."""
        if alpha == 0:
            raise NotImplementedError("the lasso solvers are not meant for alpha = 0")
        limits = {"max_iter": self.patient_max_iter} if tol < self.default_tol else {}
        return self.estimator(alpha=alpha, tol=tol, **limits).fit(X, response)


def dsda(lasso: Lasso, tol: float | None = None) -> Callable[..., dict[str, Array]]:
    """A candidate that fits the lasso to the two classes coded as −n/n₁ and n/n₂."""

    def solve(X: Array, y: Array, alpha: float, tol: float = tol or lasso.default_tol) -> dict[str, Array]:
        codes = len(y) / np.bincount(y) * [-1, 1]
        model = lasso.fit(X, codes[y], alpha, tol)
        return {"coef": model.coef_, "intercept": model.intercept_}

    return solve


def mgsda(lasso: Lasso, tol: float | None = None) -> Callable[..., dict[str, Array]]:
    """A candidate that fits the multi-task lasso to one basis of class scores."""

    def solve(X: Array, y: Array, alpha: float, tol: float = tol or lasso.default_tol) -> dict[str, Array]:
        model = lasso.fit(X, _class_scores(y), alpha, tol)
        return {"coef": model.coef_, "intercept": model.intercept_}

    return solve


def _class_scores(y: Array) -> Array:
    """For K classes, K − 1 orthogonal columns that are constant in each class, with mean 0 and variance 1."""
    indicators = np.eye(y.max() + 1)[y]
    design = np.column_stack([np.ones(len(y)), indicators[:, 1:]])
    orthonormal, _ = np.linalg.qr(design)
    return len(y) ** 0.5 * orthonormal[:, 1:]  # The first column is the constant.
