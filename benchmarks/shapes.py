"""The data sets. Every solver gets the same standardised matrix, grid and folds."""

import os
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from scipy.signal import lfilter
from sklearn.model_selection import StratifiedKFold

from sparseda.core.data import Array
from sparseda.validation.certificates.moments import Moments, moments

SIZES = ("50x200", "200x50000", "1000x20000", "20000x500")
CORRELATIONS = {"weak": 0.5, "strong": 0.9}
TWO_CLASS = (
    "prostate",
    "colon",
    "golub",
    *(f"{size}-{strength}" for size in SIZES for strength in CORRELATIONS),
)
# The centroid methods take one feature at a time, so correlation does not change their work.
ANY_CLASSES = ("prostate", "colon", "srbct", "penicillium", "gds1615", *(f"{size}-weak" for size in SIZES))
# A synthetic shape with a number after the dash has that many classes.
MANY_CLASSES = ("srbct", "su", "nakayama", "200x10000-5", "600x15000-14", "5000x2000-10")
UNSEEN = ("150x6000-7", "700x2000-4")  # no solver is tuned on these
TUNING_TWO_CLASS = (
    "5000x5000-weak",
    "700x2000-2",
    "600x15000-2",
    "450x3500-2",
    "120x25000-2",
    "80x1500-2",
    "800x9000-2",
    "90x12000-2",
    "160x900-2",
    "650x7000-2",
    "110x18000-2",
    "130x3000-2",
    "750x5500-2",
    "95x22000-2",
    "70x2500-2",
    "520x6200-2",
    "85x16000-2",
    "110x2000-2",
)
TUNING_MANY_CLASSES = (
    "450x3500-5",
    "120x25000-3",
    "80x1500-4",
    "550x4500-3",
    "90x12000-4",
    "160x900-5",
    "500x6500-4",
    "110x18000-5",
    "130x3000-3",
    "480x8000-3",
    "100x14000-6",
    "120x2400-4",
    "620x5200-5",
    "140x9000-4",
    "90x3200-3",
)
# These were drawn up after the last change to tuning, so that it cannot have been fitted to them.
FRESH_TWO_CLASS = ("580x4200-2", "105x13000-2", "95x2800-2")
FRESH_MANY_CLASSES = ("430x7500-4", "125x11000-3", "110x1800-5")


@dataclass(frozen=True, eq=False)
class Problem:
    """`y` holds the codes 0..K−1."""

    X: Array
    y: Array

    @cached_property
    def moments(self) -> Moments:
        """What the certificates need, worked out once."""
        return moments(self.X, self.y, "pam")

    @cached_property
    def response(self) -> Array:
        """DSDA's coding of the two classes."""
        return (len(self.y) / np.bincount(self.y) * [-1, 1])[self.y]

    @cached_property
    def folds(self) -> list[tuple[Array, Array]]:
        return list(StratifiedKFold(10).split(self.X, self.y))

    def gap(self, lams: Array, coefs: Array) -> float:
        """DSDA's worst duality gap over rows of `coefs`, relative to the objective at β = 0. X is centred."""
        if coefs.shape != (len(lams), self.X.shape[1]):
            return np.inf
        used, y = coefs.any(axis=0), self.response
        residuals = y - coefs[:, used] @ self.X[:, used].T
        primal = (residuals**2).sum(axis=1) + lams * np.abs(coefs).sum(axis=1)
        duals = residuals * np.minimum(1, lams / np.abs(2 * residuals @ self.X).max(axis=1))[:, None]
        return max(float((primal - 2 * duals @ y + (duals**2).sum(axis=1)).max() / (y @ y)), 0.0)


def real(name: str) -> Problem:
    """A real set from the folder that the tests use: as it is stored, but for nakayama's logarithms."""
    stored = np.load(Path(os.environ["SPARSEDA_TEST_DATA"]) / f"{name}.npz")
    X = np.log2(stored["X"]) if name == "nakayama" else stored["X"]
    return Problem(X, np.unique(stored["y"], return_inverse=True)[1])


def synthetic(n: int, p: int, rho: float) -> Problem:
    """Classes of 40% and 60%, AR(rho) columns, and 30 features shifted by one standard deviation."""
    rng = np.random.default_rng(0)
    y = rng.permutation(np.arange(n) >= 0.4 * n).astype(int)
    X = noise(n, p, rho, rng)
    X[:, rng.choice(p, 30, replace=False)] += y[:, None]
    return Problem(X, y)


def many_classes(n: int, p: int, k: int, seed: int = 0) -> Problem:
    """Equal classes and AR(0.5) columns. Each class has 20 features shifted by 0.8, whatever the seed."""
    y = np.arange(n) % k
    return Problem(noise(n, p, 0.5, np.random.default_rng(seed)) + shifts(p, k)[y], y)


def shifts(p: int, k: int) -> Array:
    """The true class means of `many_classes`."""
    means = np.zeros((k, p))
    np.put_along_axis(means, np.random.default_rng(0).choice(p, (k, 20), replace=False), 0.8, axis=1)
    return means


def noise(n: int, p: int, rho: float, rng: np.random.Generator) -> Array:
    """Rows of AR(rho) columns with variance 1."""
    X = np.empty((n, p))
    for row in X:
        row[:] = lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.standard_normal(p + 100))[100:]
    return X


@lru_cache(maxsize=1)
def load(shape: str) -> Problem:
    """A real set, or a synthetic one such as "50x200-weak" or "50x200-3", with columns of mean 0 and SD 1."""
    size, _, strength = shape.partition("-")
    n, _, p = size.partition("x")
    if strength.isdigit():
        problem = many_classes(int(n), int(p), int(strength))
    else:
        problem = synthetic(int(n), int(p), CORRELATIONS[strength]) if strength else real(shape)
    X = problem.X
    X = (X - X.mean(axis=0)) / np.where(np.ptp(X, axis=0) > 0, X.std(axis=0, ddof=1), np.inf)
    return Problem(np.ascontiguousarray(X), problem.y)
