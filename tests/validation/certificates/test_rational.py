"""The certificates against exact arithmetic, in which each minimum is found by trying every case."""

from fractions import Fraction
from itertools import combinations, pairwise, product
from math import isqrt

import numpy as np
import pytest

from sparseda.validation import certificates, certify

exact = np.vectorize(Fraction, otypes=[object])
SEEDS = range(4)


def root(x):
    """A square root to 40 decimals."""
    return Fraction(isqrt(int(x * 10**80)), 10**40)


def solved(A, b):
    """The solution of Ax = b by elimination, or None if A is singular."""
    rows = np.column_stack([A, b])
    for i in range(len(b)):
        pivot = next((k for k in range(i, len(b)) if rows[k, i]), None)
        if pivot is None:
            return None
        rows[[i, pivot]] = rows[[pivot, i]]
        rows[i] /= Fraction(rows[i, i])
        rows -= np.outer(rows[:, i] * (np.arange(len(b)) != i), rows[i])
    return rows[:, -1]


class Case:
    """Whole numbers in classes of 2 and 8, for which √(π₁π₂) = 2/5."""

    def __init__(self, seed, counts=(2, 8), p=3):
        rng = np.random.default_rng(seed)
        self.y = rng.permutation(np.repeat(np.arange(len(counts)), counts))
        whole = rng.integers(-6, 7, (len(self.y), p)) + rng.integers(-4, 5, (len(counts), p))[self.y]
        self.X, X = whole.astype(float), exact(whole.astype(object))
        self.n, self.counts, self.rng = len(X), counts, rng
        self.centred = X - X.sum(axis=0) / self.n
        self.means = np.array([self.centred[self.y == k].sum(axis=0) / m for k, m in enumerate(counts)])
        self.W, self.delta = self.centred - self.means[self.y], self.means[1] - self.means[0]
        self.sigma = self.W.T @ self.W / (self.n - len(counts))

    def quadratic(self, name):
        """(H, c, constant) of βᵀHβ − 2cᵀβ + constant."""
        codes = {"dsda": [Fraction(-5), Fraction(5, 4)], "sos": [Fraction(-2), Fraction(1, 2)]}
        if name in codes:
            response = np.array(codes[name])[self.y]
            return self.centred.T @ self.centred, self.centred.T @ response, response @ response
        return {
            "fsda": (self.W.T @ self.W / self.n, 0 * self.delta, 0),
            "msda": (self.sigma / 2, self.delta / 2, 0),
            "road": (self.sigma / 2 + np.outer(self.delta, self.delta) * 5 / 4, self.delta * 5 / 2, 5),
        }[name]

    def objective(self, name, lam, beta):
        H, c, constant = self.quadratic(name)
        return beta @ H @ beta - 2 * c @ beta + constant + lam * abs(beta).sum()

    def minimiser(self, name, lam):
        (H, c, _), points = self.quadratic(name), []
        for signs in map(np.array, product((0, 1, -1), repeat=len(c))):
            on, beta = np.flatnonzero(signs), 0 * c
            A, b = H[np.ix_(on, on)], c[on] - lam * signs[on].astype(object) / 2
            if name == "fsda":
                A = np.vstack([np.column_stack([A, self.delta[on]]), np.append(self.delta[on], 0)])
                b = np.append(b, 1)
            if (found := solved(A, b)) is not None:
                beta[on] = found[: len(on)]
                points.append(beta)
        return min(points, key=lambda beta: self.objective(name, lam, beta))

    def lam(self, name, share):
        return Fraction(share * (certificates.lambda_max(name, self.X, self.y) or 1))

    def near(self, point, size):
        return exact(point.astype(float) + size * self.rng.standard_normal(point.shape))

    def judge(self, name, lam, point, **settings):
        return certify(name, self.X, self.y, float(lam), point.astype(float), diagnose=False, **settings)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("share", [1.5, 0.6, 0.05, 0])
@pytest.mark.parametrize("name", ["dsda", "fsda", "sos", "msda", "road"])
def test_the_exact_minimiser_passes_and_a_gap_bounds_the_exact_excess(name, share, seed):
    case = Case(seed)
    best = case.minimiser(name, lam := case.lam(name, share))
    least = case.objective(name, lam, best)
    assert case.judge(name, lam, best, tol=1e-13).verdict == "optimal"
    assert case.judge(name, lam, best).objective == pytest.approx(float(least), rel=1e-12)
    for size in (1e-2, 1e-3, 1e-5):
        beta = case.near(best, size)
        if name == "fsda":
            beta /= case.delta @ beta
        if name == "sos" and case.delta @ beta < 0:
            beta = -beta
        value, (H, _, scale) = case.objective(name, lam, beta), case.quadratic(name)
        if name == "msda":
            top = abs(case.delta).argmax()
            gain = case.n * case.delta[top] ** 2 / (2 * (case.centred[:, top] ** 2).sum())
            scale = beta @ H @ beta + lam * abs(beta).sum() + gain
        excess = float((value - least) / (value if name == "fsda" else scale))
        certificate = case.judge(name, lam, beta)
        assert excess * (1 - 1e-9) - 1e-14 <= certificate.gap
        assert excess <= 1e-8 or not certificate.ok


@pytest.mark.parametrize("seed", SEEDS)
def test_the_dsda_and_fsda_gaps_are_their_formulas(seed):
    case = Case(seed)
    lam, y = case.lam("dsda", 0.3), np.array([Fraction(-5), Fraction(5, 4)])[case.y]
    beta = case.near(case.minimiser("dsda", lam), 1e-3)
    r = y - case.centred @ beta
    u = r * min(1, lam / abs(2 * case.centred.T @ r).max())
    gap = (case.objective("dsda", lam, beta) - (2 * u @ y - u @ u)) / (y @ y)
    assert case.judge("dsda", lam, beta).gap == pytest.approx(float(gap), abs=1e-13)

    beta = case.near(case.minimiser("fsda", lam := case.lam("fsda", 0.3)), 1e-4)
    beta /= case.delta @ beta
    q, value = (case.W @ beta) @ (case.W @ beta) / case.n, case.objective("fsda", lam, beta)
    s = min(1, lam / abs(2 * case.W.T @ case.W @ beta / case.n - (value + q) * case.delta).max())
    gap = (value - s * (value + q) + s * s * q) / value
    assert case.judge("fsda", lam, beta).gap == pytest.approx(float(gap), abs=1e-11)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("share", [0.7, 0.1, 0])
def test_lpd_passes_at_the_best_vertex_and_no_other(share, seed):
    case = Case(seed)
    lam = case.lam("lpd", share)
    normals = np.vstack([case.sigma, case.sigma, exact(np.eye(3))])
    levels = np.concatenate([case.delta - lam, case.delta + lam, exact(np.zeros(3))])
    points = [solved(normals[list(rows)], levels[list(rows)]) for rows in combinations(range(9), 3)]
    points = [beta for beta in points if beta is not None]
    feasible = [abs(case.sigma @ beta - case.delta).max() <= lam for beta in points]
    least = min(abs(beta).sum() for beta, fits in zip(points, feasible, strict=True) if fits)
    for beta, fits in zip(points, feasible, strict=True):
        certificate = case.judge("lpd", lam, beta)
        assert certificate.ok == (fits and abs(beta).sum() == least)
        assert ("constraint" in certificate.violations) == (not fits)


def lowest(objective, curve, knots):
    """The lowest point on a curve that is linear between its knots, by a scan that zooms in."""
    best = []
    for low, high in pairwise(sorted({0, *knots})):
        for _ in range(16):
            grid = [low + (high - low) * Fraction(i, 8) for i in range(9)]
            at = min(range(9), key=lambda i: objective(curve(grid[i])))
            low, high = grid[max(at - 1, 0)], grid[min(at + 1, 8)]
        best.append(curve(grid[at]))
    return min(best, key=objective)


@pytest.mark.parametrize("share", [0.6, 0.02])
@pytest.mark.parametrize("name", ["pam", "alp", "ahp"])
def test_a_centroid_gap_is_the_exact_excess_of_the_worst_feature(name, share):
    case = Case(5, counts=(2, 3, 5))
    lam = case.lam(name, share)
    s = np.array([root(variance) for variance in case.sigma.diagonal()])
    m = np.array([root(Fraction(1, size) - Fraction(1, case.n)) for size in case.counts])
    scores = np.vectorize(lambda x: x.limit_denominator(10**20))(case.means / np.outer(m, s + sorted(s)[1]))

    def objective(d):
        penalty = {
            "pam": lambda x: lam * abs(x).sum(),
            "alp": lambda x: lam * abs(x).max() / abs(d).max(),
            "ahp": lambda x: 2 * root(lam / abs(d).max() * abs(x / d).sum()),
        }[name]
        return lambda x: (x - d) @ (x - d) / 2 + penalty(x)

    def minimiser(d):
        if name == "alp":
            return lowest(objective(d), lambda t: np.clip(d, -t, t), abs(d))
        w = 1 / abs(d) if name == "ahp" else 1
        return lowest(objective(d), lambda t: d - np.clip(d, -t * w, t * w), abs(d) / w)

    best = np.column_stack([minimiser(d) for d in scores.T])
    assert best.any()
    assert case.judge(name, lam, best, tol=1e-13).verdict == "optimal"
    other = case.near(best, 1e-2)
    gaps = [
        (objective(d)(x) - objective(d)(b)) / (d @ d / 2)
        for d, x, b in zip(scores.T, other.T, best.T, strict=True)
    ]
    assert case.judge(name, lam, other).gap == pytest.approx(float(max(gaps)), rel=1e-8)
