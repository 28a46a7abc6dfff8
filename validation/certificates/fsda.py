"""FSDA: min ‖Wβ‖²/n + λ‖β‖₁ s.t. δᵀβ = 1.

With q = ‖Wβ‖²/n, ν = 2q + λ‖β‖₁ and s = min(1, λ/‖2WᵀWβ/n − νδ‖∞), the minimum is at least s·ν − s²·q.
The gap is the distance to that bound, over the objective.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.linalg import norm

from sparseda.core.data import Array
from sparseda.core.errors import InfeasibleError, InputError
from sparseda.validation.certificates import quadratic
from sparseda.validation.certificates.evidence import Answer, Evidence, loose
from sparseda.validation.certificates.maps import Image, Theorem, arguments
from sparseda.validation.certificates.mistakes import Neighbour, Neighbours
from sparseda.validation.certificates.moments import Moments

_LEAST = 1e-8  # stands in for a smaller objective: that of a perfect separator, at a λ near 0


def parts(k: int, p: int) -> dict[str, tuple[int, ...]]:
    return {"multiplier": ()}


def examine(data: Moments, lam: float, answer: Answer, tol: float) -> Evidence:
    beta, delta = answer["coef"], data.delta
    level, found = float(delta @ beta), Evidence(np.inf)
    noise = (2 * data.raw_noise + 1e-12 * np.abs(delta)) @ np.abs(beta)  # β may come with 12 digits
    if level > 0:
        q = float(norm(data.within @ beta / level) ** 2 / data.n)
        nu = 2 * q + lam * float(np.abs(beta / level).sum())
        root = nu**0.5
        mix, target = np.array([[-root, root]]) / 2, np.array([[1.5 * root]])  # the row pulls with νδ
        problem = quadratic.Quadratic(data, data.n**-0.5, mix, target, constrained=True)
        top = np.abs(delta).argmax()
        sparsest = data.squares[top] / (data.n * delta[top] ** 2) + lam / abs(delta[top])
        found = quadratic.examine(problem, lam, beta[None] / level, tol, max(nu - q, _LEAST), sparsest)
        if "multiplier" in answer:
            error = (answer["multiplier"] - nu) / max(nu, 1e-6)
            found.require("multiplier", error, loose(tol), 4 * noise)
    found.require("constraint", level - 1, tol, noise)
    return found


def lambda_max(data: Moments) -> float:
    """The smallest λ at which the best point on the features with the largest |δ_j| is optimal."""
    delta = data.delta
    if (np.abs(delta) <= data.noise).all():
        raise InfeasibleError("the two classes have the same means, so no β has δᵀβ = 1")
    ratios = delta / np.abs(delta).max()
    tied = np.abs(ratios) >= 1 - 1e-12
    fitted = _nearest_in_hull(data.within[:, tied] / delta[tied])
    slopes = (2 * (fitted @ data.within - (fitted @ fitted) * delta) / data.n)[~tied]
    slopes[np.abs(slopes) <= (data.noise * (data.spread[tied] / np.abs(delta[tied])).max())[~tied]] = 0
    return float(np.max(np.abs(slopes) / (1 + np.sign(slopes) * ratios[~tied]), initial=0.0))


def implied(data: Moments, coef: Array) -> Array:
    """On the support, 2WᵀWβ/n − 2qδ = λ·(‖β‖₁·δ − sign β). One feature alone says nothing."""
    chosen = np.abs(coef) * data.spread > 1e-6 * (np.abs(coef) * data.spread).max()
    fitted, delta = data.within @ coef, data.delta[chosen]
    slopes = 2 * (fitted @ data.within[:, chosen] - (fitted @ fitted) * delta) / data.n
    rates = np.abs(coef).sum() * delta - np.sign(coef[chosen])
    return (slopes / rates)[np.abs(rates) > 1e-6]


def dsda_to_fsda(X: Any, y: Any, lam: float, coef: Any) -> Image:
    """Theorem 1: β/c₁ solves FSDA at λ/(n·c₁), where c₁ = δᵀβ. It needs λ below DSDA's λ_max."""
    data, lam, beta = arguments(X, y, lam, coef)
    if not (c1 := float(data.delta @ beta)) > 0:
        raise InputError("Theorem 1 needs δᵀβ > 0, which DSDA's solution has only below its lambda_max")
    return Image(lam / (data.n * c1), beta / c1)


def fsda_to_dsda(X: Any, y: Any, lam: float, coef: Any) -> Image:
    """Theorem 1 inverted: c₁β solves DSDA at n·c₁·λ, where c₁ = 2/(2‖Wβ‖²/n + 2π₁π₂ + λ‖β‖₁)."""
    data, lam, beta = arguments(X, y, lam, coef)
    c1 = 2 / float(2 * norm(data.within @ beta) ** 2 / data.n + 2 * data.balance + lam * np.abs(beta).sum())
    return Image(data.n * c1 * lam, c1 * beta)


def _nearest_in_hull(points: Array) -> Array:
    """The shortest vector in the columns' convex hull. Its weights are the best z ≥ 0 for Pz ≈ 0, Σz ≈ 1."""
    from scipy.optimize import nnls  # slow to load, and judging an answer does not need it

    stacked = np.vstack([points / (norm(points, axis=0).min() or 1), np.ones(points.shape[1])])
    z = nnls(stacked, np.append(np.zeros(len(points)), 1.0))[0]
    return points @ (z / z.sum())


def _other_scale(asked: Neighbour) -> Neighbours:
    data = asked.data
    for name, divisor in (("n − 2", data.dof), ("n − 1", data.n - 1)):
        text = f"with the covariance divisor {name} in place of n"
        yield asked.but(text, within=data.within * (data.n / divisor) ** 0.5)
    if abs((level := data.delta @ asked.coef) - 1) > 1e-12:
        text = f"once rescaled so that δᵀβ is 1, not {level:.12g}"
        yield replace(asked, coef=asked.coef / level, text=text, fitted=1)


MISTAKES = (_other_scale,)
THEOREM = Theorem("Theorem 1", "dsda", dsda_to_fsda)
