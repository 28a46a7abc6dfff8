"""Exact answers to tiny problems by brute force, in Python's fractions or in 100-digit decimals.

Each problem is built from its definition, and nothing here comes from the package.
"""

from decimal import Decimal, localcontext
from fractions import Fraction
from itertools import combinations, product
from math import isqrt
from statistics import median
from typing import NamedTuple

import numpy as np

DIGITS = 100
NOTHING = Decimal("1e-35")  # Every decimal answer is far closer than this to the true one.

fractions = np.vectorize(Fraction, otypes=[object])
decimals = np.vectorize(Decimal, otypes=[object])


class Minimisers(NamedTuple):
    """The corners of the set of minimisers, and the features whose coefficients vary over that set."""

    corners: list
    varying: set


def reduced(rows):
    """The reduced row echelon form, and its pivot columns."""
    rows = [list(row) for row in rows]
    pivots = []
    for j in range(len(rows[0]) if rows else 0):
        i = len(pivots)
        below = [k for k in range(i, len(rows)) if rows[k][j]]
        if below:
            rows[i], rows[below[0]] = rows[below[0]], rows[i]
            rows[i] = [Fraction(entry) / rows[i][j] for entry in rows[i]]
            for k, row in enumerate(rows):
                if k != i and row[j]:
                    rows[k] = [entry - row[j] * other for entry, other in zip(row, rows[i], strict=True)]
            pivots.append(j)
    return rows, pivots


def solved(matrix, right_side):
    """The one solution of a square system, or None."""
    rows, pivots = reduced(np.column_stack([matrix, right_side]))
    return [row[-1] for row in rows] if pivots == list(range(len(rows))) else None


def parts(X, y):
    """Centred X, W, and the class means, in the arithmetic of X."""
    means = np.array([X[y == k].sum(axis=0) / int((y == k).sum()) for k in range(y.max() + 1)])
    return X - X.sum(axis=0) / len(X), X - means[y], means


def lasso_problem(name, X, y, ridge=0.0, gamma=10.0):
    """H and c of ½βᵀHβ − cᵀβ, or of ½βᵀHβ with cᵀβ = 1 for FSDA."""
    centred, W, means = parts(fractions(X), y)
    n1, n2 = np.bincount(y).tolist()
    n = n1 + n2
    delta = means[1] - means[0]
    ridge = Fraction(ridge) * np.eye(len(delta), dtype=int).astype(object)
    if name == "fsda":
        return 2 * (W.T @ W / n + ridge), delta
    if name == "road":
        gamma = Fraction(gamma)
        return W.T @ W / (n - 2) + 2 * ridge + gamma * np.outer(delta, delta) / 4, gamma * delta / 2
    if name in ("msda", "lpd"):
        return W.T @ W / (n - 2) + ridge, delta
    codes = np.array([Fraction(-n, n1), Fraction(n, n2)])
    if name != "dsda":  # Scores of variance 1. A root that is rational comes out exactly.
        codes = codes * Fraction(isqrt(n1 * n2 * 100**DIGITS), n * 10**DIGITS)
    return 2 * (centred.T @ centred + ridge), 2 * centred.T @ codes[y]


def lasso_minimisers(name, X, y, lam, weights=None, **options):
    """Try every pattern of signs, for a corner or for a ray along which the objective is constant."""
    H, c = lasso_problem(name, X, y, **options)
    p = len(c)
    weights = np.ones(p) if weights is None else np.asarray(weights)
    is_kept = np.isfinite(weights)
    limits = Fraction(lam) * fractions(np.where(is_kept, weights, 0))
    corners = set()
    varying = set()
    for pattern in product(*[(-1, 0, 1) if kept else (0,) for kept in is_kept]):
        S = np.flatnonzero(pattern)
        s = np.array(pattern, dtype=object)[S]
        last_row = np.append(c[S], 0) if name == "fsda" else np.append(0 * s, 1)
        matrix = np.vstack([np.column_stack([H[np.ix_(S, S)], -c[S]]), last_row])
        solution = solved(matrix, np.append(-limits[S] * s, 1))
        if solution is None:
            ray = _ray(np.vstack([H[:, S], c[S]]) if name == "fsda" else H[:, S], s)
            if ray is not None and c[S] @ ray == limits[S] @ abs(ray):
                varying |= set(S.tolist())
            continue
        beta = fractions(np.zeros(p))
        beta[S] = solution[:-1]
        if (beta[S] * s > 0).all() and (abs(solution[-1] * c - H @ beta) <= limits)[is_kept].all():
            corners.add(tuple(beta))
    return _minimisers(corners, varying)


def _ray(matrix, s):
    """The one direction that the matrix does not see, if there is just one and it has the signs s."""
    if not len(s):
        return None
    rows, pivots = reduced(matrix)
    if pivots != list(range(len(s) - 1)):
        return None
    ray = np.array([-rows[i][-1] for i in pivots] + [1], dtype=object) * s[-1]
    return ray if (ray * s > 0).all() else None


def dantzig_minimisers(name, X, y, lam, **options):
    """Try every vertex: a support, as many tight constraints, and the side on which each is tight."""
    H, c = lasso_problem(name, X, y, **options)
    p = len(c)
    lam = Fraction(lam)
    feasible = set()
    for size in range(p + 1):
        subsets = [list(subset) for subset in combinations(range(p), size)]
        for S, tight, sides in product(subsets, subsets, product((-lam, lam), repeat=size)):
            solution = solved(H[np.ix_(tight, S)], c[tight] + np.array(sides, dtype=object))
            if solution is not None:
                beta = fractions(np.zeros(p))
                beta[S] = solution
                if (abs(c - H @ beta) <= lam).all():
                    feasible.add(tuple(beta))
    least = min((sum(map(abs, beta)) for beta in feasible), default=None)
    return _minimisers({beta for beta in feasible if sum(map(abs, beta)) == least}, set())


def _minimisers(corners, varying):
    varying = varying | {j for j, values in enumerate(zip(*corners, strict=True)) if len(set(values)) > 1}
    return Minimisers(sorted(corners), varying)


def to_floats(values):
    return np.where(abs(values) < NOTHING, 0.0, values.astype(float))


def group_minimiser(name, X, y, lam, weights=None, ridge=0.0):
    """MSDA or MGSDA, by block coordinate descent until no coefficient moves in its fortieth place."""
    with localcontext(prec=DIGITS):
        centred, W, means = parts(decimals(X), y)
        n, p = X.shape
        counts = np.bincount(y).tolist()
        ridge = Decimal(ridge) * np.eye(p, dtype=int).astype(object)
        if name == "msda":
            H, C = W.T @ W / (n - len(counts)) + ridge, (means[1:] - means[0]).T
        else:
            H, C = 2 * (centred.T @ centred + ridge), 2 * centred.T @ _helmert(counts)[y]
        limits = Decimal(lam) * decimals(np.ones(p) if weights is None else weights)
        B = decimals(np.zeros(C.shape))
        while True:
            before = B.copy()
            for j in range(p):
                partial = C[j] - H[j] @ B + H[j, j] * B[j]
                size = (partial @ partial).sqrt()
                B[j] = partial * ((1 - limits[j] / size) / H[j, j] if size > limits[j] + NOTHING else 0)
            if abs(B - before).max() < Decimal("1e-40"):
                return to_floats(B.T)


def _helmert(counts):
    n = Decimal(sum(counts))
    scores = decimals(np.zeros((len(counts), len(counts) - 1)))
    for r in range(1, len(counts)):
        before, upto = sum(counts[:r]), sum(counts[: r + 1])
        scores[:r, r - 1] = -(n * counts[r] / (before * upto)).sqrt()
        scores[r, r - 1] = (n * before / (counts[r] * upto)).sqrt()
    return scores


def centroid_minimiser(name, X, y, lam, weights="adaptive", threshold_scale=None, lam_gamma=1.0):
    """PAM, ALP or AHP: for each feature, the best of a candidate on every set of classes."""
    with localcontext(prec=DIGITS):
        lam = Decimal(lam)
        columns = []
        for d in _scores(decimals(X), y).T:
            sizes = abs(d)
            if name == "pam":
                scales = decimals(threshold_scale or [1] * len(d))
                shrunk = np.maximum(sizes - lam * scales, 0)
            elif sizes.any():
                w_largest = 1 / sizes.max() if weights == "adaptive" else 1
                w = np.array([1 / size if weights == "adaptive" and size else Decimal(1) for size in sizes])
                cost = lam * w_largest
                shrunk = (
                    _clipped(sizes, cost)
                    if name == "alp"
                    else _thresholded(sizes, w, cost * Decimal(lam_gamma))
                )
            else:
                shrunk = sizes
            columns.append(to_floats(np.where(d < 0, -shrunk, shrunk)))
        return np.column_stack(columns)


def _scores(X, y):
    centred, W, means = parts(X, y)
    n = len(y)
    s, total = (
        [(column @ column / dof).sqrt() for column in A.T]
        for A, dof in ((W, n - len(means)), (centred, n - 1))
    )
    s = np.array([value if value > NOTHING else Decimal(0) for value in s])
    s0 = median(s) or median([value for value in s if value] or [value for value in total if value > NOTHING])
    m = np.array([(1 / Decimal(count) - 1 / Decimal(n)).sqrt() for count in np.bincount(y).tolist()])
    d = (means - X.sum(axis=0) / n) / np.outer(m, s + s0)
    return np.where(abs(d) > NOTHING, d, Decimal(0))


def _subsets(count):
    return [list(subset) for size in range(1, count + 1) for subset in combinations(range(count), size)]


def _clipped(sizes, cost):
    levels = [max((sizes[A].sum() - cost) / len(A), 0) for A in _subsets(len(sizes))]
    candidates = [np.minimum(sizes, level) for level in levels]
    return min(candidates, key=lambda point: ((sizes - point) ** 2).sum() / 2 + cost * point.max())


def _thresholded(sizes, w, cost):
    candidates = [0 * sizes]
    for A in _subsets(len(sizes)):
        a, b = w[A] @ sizes[A], w[A] @ w[A]
        low, high = Decimal(0), 2 * a / (3 * b)  # t²(a − tb) rises between these
        for _ in range(150):
            middle = (low + high) / 2
            low, high = (middle, high) if middle**2 * (a - middle * b) < cost else (low, middle)
        candidates.append(np.maximum(sizes - low * w, Decimal(0)))
    return min(
        candidates, key=lambda point: ((sizes - point) ** 2).sum() / 2 + 2 * (cost * (w @ point)).sqrt()
    )
