"""The families of input that the strategies draw from.

A family keeps its special trait to itself, so that a report by family points at a cause: only
"constant" has constant columns, only "unsorted_lams" has a λ that rises, and so on.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.random import Generator

from sparseda.core.data import Array

Band = tuple[float, float]  # a range of λ/λ_max

# A gap is most sensitive to a small error in the middle of the path, so most draws are there.
_PATH: tuple[Band, ...] = ((0.5, 0.3), (0.3, 0.1), (0.1, 0.01), (0.7, 0.3), (0.99, 0.7), (0.1, 0.03))
_TOP: tuple[Band, ...] = ((2, 1.001), (1, 1), (0.999, 0.97), (1000, 2), (0.99999, 0.999))


@dataclass(frozen=True)
class Family:
    """How to draw one kind of input. `rows` is the size of a class, and `twist` reshapes Gaussian data."""

    about: str
    twist: Callable[[Generator, Array, Array], Array] = lambda rng, X, y: X
    classes: tuple[int, int] = (2, 4)
    rows: tuple[int, int] = (2, 10)
    two_class_rows: tuple[int, int] | None = None  # where two classes can afford more than several can
    sizes: Literal["any", "equal", "unequal", "tiny"] = "any"
    columns: Callable[[int], tuple[int, int]] = lambda n: (2, min(2 * n, 30))
    bands: tuple[Band, ...] = _PATH
    order: Literal["falling", "dense", "unsorted", "repeated"] = "falling"
    solvable: bool = True

    @property
    def may_refuse(self) -> bool:
        """Whether a right solver may raise an error here."""
        return not self.solvable or self.bands == ((0, 0),)


def _narrow(n: int) -> tuple[int, int]:
    return 2, max(2, min(n // 2, 12))


def _some(rng: Generator, p: int) -> Array:
    """At least one of p columns, and never all."""
    return rng.permutation(p)[: rng.integers(1, p)]


def _correlate(rng: Generator, X: Array, y: Array) -> Array:
    """Shared factors carry no signal, so a column with no mean difference may be needed to cancel them."""
    factors = rng.standard_normal((len(X), rng.integers(1, 4)))
    return X + rng.choice([1, 3, 10]) * factors @ rng.standard_normal((factors.shape[1], X.shape[1]))


def _sometimes_correlate(rng: Generator, X: Array, y: Array) -> Array:
    return _correlate(rng, X, y) if rng.random() < 0.4 else X


def class_means(X: Array, y: Array) -> Array:
    return np.array([X[y == k].mean(axis=0) for k in range(y.max() + 1)])


def _strongest_last(rng: Generator, X: Array, y: Array) -> Array:
    """Code that works in blocks, or has a limit, tends to lose the last columns."""
    return np.roll(X, -1 - np.ptp(class_means(X, y), axis=0).argmax(), axis=1) if rng.random() < 0.6 else X


def _duplicate(rng: Generator, X: Array, y: Array, noise: float = 0.0) -> Array:
    copies = _some(rng, X.shape[1])
    sources = rng.choice(np.setdiff1d(np.arange(X.shape[1]), copies), len(copies))
    signs = rng.choice([1, 1, -1], len(copies))
    X[:, copies] = X[:, sources] * signs + noise * rng.standard_normal((len(X), len(copies)))
    return X


def _collinear(rng: Generator, X: Array, y: Array) -> Array:
    if X.shape[1] > 2 and rng.random() < 0.3:
        X[:, -1] = (X[:, 0] + X[:, 1]) / rng.choice([1, 2])
        return X
    return _duplicate(rng, X, y, noise=10.0 ** rng.integers(-6, -1))


def _constant(rng: Generator, X: Array, y: Array) -> Array:
    flat = max(_some(rng, X.shape[1]), _some(rng, X.shape[1]), key=len)
    X[:, flat] = rng.choice([0, 1, 0.1, -7.3], len(flat))
    return X


def _tie(rng: Generator, X: Array, y: Array) -> Array:
    """Small integers. Shuffling a column within each class keeps its means and variance exactly."""
    X = np.round(X)
    source = X[:, np.ptp(class_means(X, y), axis=0).argmax()].copy()
    for j in _some(rng, X.shape[1])[: rng.integers(0, 4)]:
        sign = rng.choice([1, -1])
        for k in range(y.max() + 1):
            X[y == k, j] = sign * rng.permutation(source[y == k])
    return X


def _separate(rng: Generator, X: Array, y: Array) -> Array:
    for j in _some(rng, X.shape[1])[: rng.choice([1, 1, X.shape[1]])]:
        X[:, j] = rng.choice([0.1, 1, 3]) * rng.permutation(y.max() + 1)[y]
    return X


def _counts(rng: Generator, X: Array, y: Array) -> Array:
    return np.floor(np.exp(np.minimum(X, 5)))


def _outliers(rng: Generator, X: Array, y: Array) -> Array:
    X[rng.integers(len(X), size=2), rng.integers(X.shape[1], size=2)] += rng.choice([-300, -20, 20, 300], 2)
    return X


def _scale(rng: Generator, X: Array, y: Array) -> Array:
    return X * 10.0 ** rng.choice([-8, -8, -4, 4, 8, 8])


def _scale_columns(rng: Generator, X: Array, y: Array) -> Array:
    return X * 10.0 ** rng.integers(-3, 4, X.shape[1])


def _offset(rng: Generator, X: Array, y: Array) -> Array:
    return X + rng.choice([1e6, -1e6, 1e3, 50], X.shape[1])


FAMILIES = {
    "balanced": Family("equal classes, with more rows than columns", sizes="equal", columns=_narrow),
    "unequal": Family("unequal classes, with more rows than columns", sizes="unequal", columns=_narrow),
    "wide": Family("more columns than rows", _sometimes_correlate, columns=lambda n: (n + 1, 5 * n)),
    "tall": Family(
        "up to hundreds of rows in a class", _sometimes_correlate, rows=(10, 600), columns=lambda n: (2, 12)
    ),
    "large_p": Family(
        "200 to about 12,000 columns",
        _strongest_last,
        classes=(2, 3),
        rows=(2, 5),
        columns=lambda n: (200, 12_000 + n),
    ),
    "large_support": Family(
        "dozens to hundreds of selected features",
        classes=(2, 3),
        rows=(30, 70),
        two_class_rows=(30, 110),
        columns=lambda n: (n - 10, 2 * n),
        bands=((0.05, 0.01),),
    ),
    "one_feature": Family("a single column", columns=lambda n: (1, 1)),
    "many_classes": Family("5 to 12 classes", classes=(5, 12), rows=(2, 4), columns=lambda n: (2, 12)),
    "tiny_class": Family("a class of one or two rows", rows=(3, 20), sizes="tiny"),
    "correlated": Family("columns that share strong factors", _correlate),
    "duplicates": Family("repeated and negated columns", _duplicate),
    "collinear": Family("near copies and sums of columns", _collinear),
    "constant": Family("constant columns, often more than half", _constant, columns=lambda n: (3, 2 * n)),
    "ties": Family("integers, with tied mean differences", _tie, bands=(*_PATH, (2, 1))),
    "separator": Family("columns that are constant within each class", _separate),
    "counts": Family("skewed counts with many zeros", _counts),
    "outliers": Family("a few values far from the rest", _outliers),
    "scaled": Family("all of X scaled by 1e-8 to 1e8", _scale),
    "mixed_scales": Family("columns on scales up to 1e6 apart", _scale_columns),
    "offset": Family("columns shifted by up to 1e6", _offset),
    "small_lam": Family(
        "λ from 1e-4 to 0.01 of λ_max", columns=lambda n: (2, 3 * n), bands=((1e-2, 1e-3), (1e-3, 1e-4))
    ),
    "large_lam": Family("λ just under, at and above λ_max", bands=_TOP),
    "zero_lam": Family("λ = 0, where the answer is unique", rows=(6, 12), columns=_narrow, bands=((0, 0),)),
    "no_solution": Family(
        "λ too small for a solution to exist", columns=lambda n: (n + 1, 2 * n), solvable=False
    ),
    "dense_lams": Family(
        "a path of 60 λ down to about 0.005·λ_max, with p near n",
        _sometimes_correlate,
        classes=(2, 3),
        rows=(8, 20),
        columns=lambda n: (n - 4, 2 * n),
        bands=((0.01, 0.002),),
        order="dense",
    ),
    "unsorted_lams": Family("a path whose λ rise, or come in no order", order="unsorted"),
    "repeated_lams": Family("a path with repeated λ", order="repeated"),
    "own_data": Family("the data that you give", classes=(2, 2)),
}
OWN = "own_data"  # the one family whose X and y are not drawn

# A solver may decline these and still pass an audit. The other families are the core.
UNUSUAL = frozenset(
    {"large_p", "large_support", "one_feature", "many_classes", "tiny_class", "constant", "separator"}
    | {"zero_lam", "no_solution", "unsorted_lams", "repeated_lams"}
)
