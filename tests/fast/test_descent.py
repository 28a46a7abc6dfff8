"""Coordinate descent on a Gram matrix, apart from any formulation."""

import numpy as np
import pytest

from sparseda.fast.descent import NO_CONSTRAINT, descend


def violations(g, beta, mu):
    sizes = np.linalg.norm(beta, axis=0)
    return np.linalg.norm(g - mu * beta / np.where(sizes > 0, sizes, 1), axis=0) - mu * (sizes == 0)


@pytest.mark.parametrize("q", [1, 3])
@pytest.mark.parametrize("share", [0.3, 1e-2, 1e-4])
def test_descent_meets_the_optimality_conditions_with_more_columns_than_rows(q, share):
    rng = np.random.default_rng(q)
    X = rng.standard_normal((30, 90)) + rng.standard_normal((30, 1))
    X[:, 0], X[:, 1] = 0, -X[:, 2]
    G, c = X.T @ X, rng.standard_normal((q, 30)) @ X
    mu, beta = share * np.linalg.norm(c, axis=0).max(), np.zeros((q, 90))
    for _ in range(60):
        descend(G, c - beta @ G, beta, mu, np.full(90, 1e-10 * mu), np.inf, NO_CONSTRAINT)
    assert violations(c - beta @ G, beta, mu).max() <= 1e-10 * mu
