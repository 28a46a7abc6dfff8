"""Small data sets that tests share."""

import numpy as np


def sample(counts=(14, 26), p=80, seed=0, rho=0.5):
    """Shuffled, unequal classes with AR(rho) columns, of which the first five have shifted means."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    X = rng.standard_normal((len(y), p))
    for j in range(1, p):
        X[:, j] = rho * X[:, j - 1] + np.sqrt(1 - rho**2) * X[:, j]
    X[:, :5] += rng.standard_normal((len(counts), min(p, 5)))[y]
    return X, y


def standardized(X):
    """Columns of mean 0 and SD 1 (ddof 1). A constant column becomes 0."""
    varies = np.ptp(X, axis=0) > 0
    return np.divide(X - X.mean(axis=0), X.std(axis=0, ddof=1), out=np.zeros(X.shape), where=varies)
