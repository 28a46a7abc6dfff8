"""Honest iterative solvers, which are right but stop early, and mistakes to plant in them.

`HONEST[key]` is `solve(X, y, lam, tol=1e-6)` for the formulation that `key` starts with. Each stops when a
step moves no coefficient by more than `tol` times the largest. To plant a mistake, here or in another file:

    @planted("dsda_fista", "2 times the λ given")      # the solver, and a regex that the diagnosis must match
    def doubles_lam(solve, X, y, lam):                 # `solve(X, y, lam)` is that solver
        return solve(X, y, 2 * lam)

That adds `PLANTED["dsda_fista:doubles_lam"]`, and `verdicts(it.name, it.solve)` certifies it on `problems`.
For a mistake inside a solver, build on the parts: `fista(*regression(X, y), lam, solve.tol)`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.linalg import inv, norm
from samples import sample, standardized
from sklearn.datasets import load_breast_cancer, load_wine

from sparseda.core.formulations import FORMULATIONS
from sparseda.validation import certificates, certify

LIMIT = 50_000
HONEST, PLANTED = {}, {}


class Planted(NamedTuple):
    name: str
    solve: Callable
    diagnosis: str


def honest(function):
    HONEST[function.__name__] = function
    return function


def planted(key, diagnosis):
    def plant(mistake):
        def faulty(X, y, lam, tol=1e-6):
            def solve(X, y, lam, **options):
                return HONEST[key](X, y, lam, tol, **options)

            solve.tol = tol
            return mistake(solve, X, y, lam)

        PLANTED[f"{key}:{mistake.__name__}"] = Planted(key.split("_")[0], faulty, diagnosis)
        return mistake

    return plant


def problems(name):
    """Three (X, y, λ), off centre and in mixed units: two drawn ones, and breast cancer or wine."""
    two = FORMULATIONS[name].two_class or name == "sos"
    counts = (14, 26) if two else (12, 16, 22)
    real = (load_breast_cancer if two else load_wine)(return_X_y=True)
    sets = sample(3 * np.array(counts), p=10, rho=0.7), sample(counts, p=20, seed=1), real
    units = np.random.default_rng(0).uniform(0.5, 2, 30)
    sets = [(standardized(X) * units[: X.shape[1]] + 0.7, y) for X, y in sets]
    shrink = 0.1 if name in ("fsda", "road") else 1  # their paths do little until λ is small
    shares = zip(sets, (0.05, 0.2, 0.1), strict=True)
    return [(X, y, shrink * share * certificates.lambda_max(name, X, y)) for (X, y), share in shares]


def verdicts(name, solve, tol=1e-6):
    return [certify(name, X, y, lam, solve(X, y, lam, tol)) for X, y, lam in problems(name)]


# The problems, each as (H, b) in ½βᵀHβ − bᵀβ + λ‖β‖₁


def means(X, y):
    return np.array([X[y == k].mean(axis=0) for k in range(y.max() + 1)])


def delta(X, y):
    return np.diff(means(X, y), axis=0)[0]


def covariance(X, y, lost=None):
    within = X - means(X, y)[y]
    return within.T @ within / (len(y) - (y.max() + 1 if lost is None else lost))


def regression(X, y, codes=None, ridge=0.0, centre=True):
    codes = len(y) / np.bincount(y) * [-1, 1] if codes is None else np.asarray(codes, float)
    X = X - centre * X.mean(axis=0)
    return 2 * (X.T @ X + ridge * np.eye(X.shape[1])), 2 * X.T @ codes[y]


# The methods


def soft(values, by):
    """Each row of a matrix is shrunk as a group."""
    sizes = np.abs(values) if values.ndim == 1 else norm(values, axis=1, keepdims=True)
    return values * (np.maximum(sizes - by, 0) / np.where(sizes > 0, sizes, 1))


def settled(new, old, tol):
    return np.abs(new - old).max() <= tol * np.abs(new).max()


def fista(H, b, lam, tol, momentum=True):
    step, beta, ahead, t = 1 / norm(H, 2), 0 * b, 0 * b, 1.0
    for _ in range(LIMIT):
        old, beta = beta, soft(ahead - step * (H @ ahead - b), step * lam)
        if settled(beta, old, tol):
            break
        last, t = t, (1 + (1 + 4 * t * t) ** 0.5) / 2
        ahead = beta + momentum * (last - 1) / t * (beta - old)
    return beta


@njit
def sweep(H, b, lam, beta):
    """One cycle of coordinate descent, in place."""
    for j in range(len(beta)):
        if H[j, j] != 0:
            target = b[j]
            for k in range(len(beta)):
                if k != j:
                    target -= H[j, k] * beta[k]
            beta[j] = np.sign(target) * max(abs(target) - lam, 0.0) / H[j, j]


def cyclic(H, b, lam, tol):
    beta = 0 * b
    for _ in range(LIMIT):
        old = beta.copy()
        sweep(H, b, float(lam), beta)
        if settled(beta, old, tol):
            break
    return beta


def admm(H, b, lam, tol, normal=None):
    """The smooth iterate and the sparse one. With `normal`, the first of them has normalᵀβ = 1."""
    rho = np.diag(H) + (1e-6 * np.trace(H) or 1.0)
    rho = rho if normal is None else rho + lam * np.abs(normal)
    inverse, z, u = inv(H + np.diag(rho)), 0 * b, 0 * b
    for _ in range(LIMIT):
        x = inverse @ (b + rho * (z - u))
        if normal is not None:
            x += (1 - normal @ x) / (normal @ inverse @ normal) * (inverse @ normal)
        old, z = z, soft(x + u, lam / rho)
        u = u + x - z
        if settled(z, old, tol) and settled(x, z, tol):
            break
    return x, z


def primal_dual(K, target, lam, tol):
    """Chambolle and Pock's method for ‖Kβ − target‖² + λ‖β‖₁."""
    step, beta, u = 0.99 / norm(K, 2) ** 2, np.zeros(K.shape[1]), 0 * target
    ahead = beta
    for _ in range(LIMIT):
        before, u = u, (u + K @ ahead - target) / 1.5
        old, beta = beta, soft(beta - step * K.T @ u, step * lam)
        ahead = 2 * beta - old
        if settled(beta, old, tol) and settled(u, before, tol):
            break
    return beta


# The solvers


@honest
def dsda_ista(X, y, lam, tol=1e-6, **options):
    return fista(*regression(X, y, **options), lam, tol, momentum=False)


@honest
def dsda_fista(X, y, lam, tol=1e-6, **options):
    return fista(*regression(X, y, **options), lam, tol)


@honest
def dsda_cyclic(X, y, lam, tol=1e-6, **options):
    return cyclic(*regression(X, y, **options), lam, tol)


@honest
def dsda_admm(X, y, lam, tol=1e-6, **options):
    """It returns the smooth iterate, which has no exact zeros."""
    x, z = admm(*regression(X, y, **options), lam, tol)
    return x if z.any() else z


@honest
def dsda_primal_dual(X, y, lam, tol=1e-6):
    codes = (len(y) / np.bincount(y) * [-1, 1])[y]
    return primal_dual(X - X.mean(axis=0), codes, lam, tol)


@honest
def fsda_admm(X, y, lam, tol=1e-6, lost=0):
    """It returns the sparse iterate, which is slightly off the constraint."""
    return admm(2 * covariance(X, y, lost), np.zeros(X.shape[1]), lam, tol, delta(X, y))[1]


@honest
def fsda_multipliers(X, y, lam, tol=1e-6, lost=0):
    """The augmented Lagrangian, each of whose iterates solves FSDA for another right-hand side."""
    H, d, nu = 2 * covariance(X, y, lost), delta(X, y), 0.0
    rho = 10 * (np.trace(H) / len(H) + lam * np.abs(d).max()) / (d @ d)
    for _ in range(LIMIT):
        beta = cyclic(H + rho * np.outer(d, d), (nu + rho) * d, lam, tol / 10)
        nu += rho * (1 - d @ beta)
        if abs(1 - d @ beta) <= tol:
            break
    return beta


@honest
def sos_cyclic(X, y, lam, tol=1e-6, **options):
    """For two classes, whose scores are fixed."""
    if y.max() > 1:
        raise NotImplementedError("two classes only")
    scores = (np.bincount(y)[::-1] / np.bincount(y)) ** 0.5 * [-1, 1]
    return cyclic(*regression(X, y, **{"codes": scores, **options}), lam, tol)


@honest
def road_fista(X, y, lam, tol=1e-6, gamma=10.0, sigma=covariance):
    half = delta(X, y) / 2
    return fista(sigma(X, y) + gamma * np.outer(half, half), gamma * half, lam, tol)


@honest
def msda_fista(X, y, lam, tol=1e-6, sigma=covariance):
    centres = means(X, y)
    return fista(sigma(X, y), (centres[1:] - centres[0]).T, lam, tol).T


@honest
def lpd_admm(X, y, lam, tol=1e-6, sigma=covariance, max_iter=LIMIT):
    """The split z = (β, Σ̂β − δ), with the second part scaled to the size of the first."""
    S, d, p = sigma(X, y), delta(X, y), X.shape[1]
    weight = 10 * p / np.trace(S) if S.any() else 1.0
    A, offset = np.vstack([np.eye(p), weight * S]), np.r_[0 * d, weight * d]
    projection, z, u = A @ np.linalg.pinv(A), 0 * offset, 0 * offset
    for _ in range(max_iter):
        x = projection @ (z + offset - u) - offset
        old, z = z, np.r_[soft((x + u)[:p], weight * lam), np.clip((x + u)[p:], -weight * lam, weight * lam)]
        u = u + x - z
        if settled(z, old, tol) and settled(x, z, tol):
            break
    return z[:p]


# A mistake of each kind that docs/certificates.md lists


@planted("dsda_fista", "is 2 times the λ given")
@planted("fsda_admm", "is 2 times the λ given")
@planted("lpd_admm", "is 2 times the λ given")
def doubles_lam(solve, X, y, lam):
    return solve(X, y, 2 * lam)


@planted("dsda_admm", r"is 0\.[67]\d* times the λ given")
@planted("msda_fista", r"is 0\.[67]\d* times the λ given")
def shrinks_lam(solve, X, y, lam):
    return solve(X, y, 0.7 * lam)


@planted("dsda_ista", r"rescaled: 1\.[23]\d* times")
def rescales(solve, X, y, lam):
    return 1.3 * solve(X, y, lam)


@planted("fsda_multipliers", r"δᵀβ is 1, not 1\.[23]|rescaled: 1\.[23]")
def misses_the_constraint(solve, X, y, lam):
    return 1.3 * solve(X, y, lam)


@planted("dsda_primal_dual", "negated")
def swaps_the_classes(solve, X, y, lam):
    return solve(X, 1 - y, lam)


@planted("road_fista", r"rescaled: 2\.[56]\d* times .* is 0\.[67]\d* times the λ")
def rescales_both(solve, X, y, lam):
    return 2.6 * solve(X, y, 0.7 * lam)


@planted("dsda_fista", "coding of y, with −1 and 1")
def codes_with_signs(solve, X, y, lam):
    return solve(X, y, lam, codes=(-1, 1))


@planted("sos_cyclic", "coding of y, with 0 and 1")
def codes_with_bits(solve, X, y, lam):
    return solve(X, y, lam, codes=(0, 1))


@planted("dsda_cyclic", r"standardised columns \(ddof 0\)")
def standardises(solve, X, y, lam):
    return solve(X / X.std(axis=0), y, lam) / X.std(axis=0)


@planted("dsda_cyclic", "no intercept")
def leaves_x_uncentred(solve, X, y, lam):
    return solve(X, y, lam, centre=False)


@planted("dsda_fista", r"ridge = (10|9\.9\d),")
@planted("sos_cyclic", r"ridge = (10|9\.9\d),")
def adds_a_ridge(solve, X, y, lam):
    return solve(X, y, lam, ridge=10.0)


@planted("road_fista", r"gamma = (3|2\.99),")
def has_another_gamma(solve, X, y, lam):
    return solve(X, y, lam, gamma=3.0)


@planted("fsda_admm", "divisor n − 2")
def divides_by_n_less_two(solve, X, y, lam):
    return solve(X, y, lam, lost=2)


@planted("msda_fista", "divisor n in")
def divides_by_n(solve, X, y, lam):
    return solve(X, y, lam, sigma=lambda X, y: covariance(X, y, 0))


@planted("road_fista", "total covariance")
def takes_the_total_covariance(solve, X, y, lam):
    return solve(X, y, lam, sigma=lambda X, y: np.cov(X.T))


@planted("sos_cyclic", "for DSDA rather than SOS|coding of y")
def solves_dsda(solve, X, y, lam):
    return dsda_cyclic(X, y, lam, solve.tol)
