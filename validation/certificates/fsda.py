"""FSDA: min ‖Wβ‖²/n + λ‖β‖₁ s.t. δᵀβ = 1.

With q = ‖Wβ‖²/n, ν = 2q + λ‖β‖₁ and s = min(1, λ/‖2WᵀWβ/n − νδ‖∞), the minimum is at least s·ν − s²·q.
The gap is the distance to that bound, over the objective.
"""

from typing import Any

import numpy as np
from numpy.linalg import lstsq, norm

from sparseda.core.data import Array
from sparseda.core.errors import InfeasibleError
from sparseda.validation.certificates import quadratic
from sparseda.validation.certificates.evidence import Answer, Evidence, loose
from sparseda.validation.certificates.moments import Moments, moments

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


def lambda_max(X: Any, y: Any) -> float:
    """The smallest λ at which the best point on the features with the largest |δ_j| is optimal."""
    data = moments(X, y, "fsda")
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


def _nearest_in_hull(points: Array) -> Array:
    """The shortest vector in the convex hull of the columns of `points`, by Wolfe's method."""
    chosen, weights = np.array([norm(points, axis=0).argmin()]), np.ones(1)
    for _ in range(20 * sum(points.shape)):
        nearest = points[:, chosen] @ weights
        gains = nearest @ nearest - nearest @ points
        if gains.max() <= 1e-14 * norm(points[:, chosen], axis=0).max() ** 2 or gains.argmax() in chosen:
            break
        chosen, weights = np.append(chosen, gains.argmax()), np.append(weights, 0.0)
        while True:
            first = points[:, chosen[:1]]
            rest = lstsq(points[:, chosen[1:]] - first, -first[:, 0])[0]
            free = np.append(1 - rest.sum(), rest)
            if (free >= 0).all():
                break
            room = np.divide(weights, weights - free, out=np.full(len(free), np.inf), where=free < 0)
            weights = np.delete(weights + room.min() * (free - weights), room.argmin())
            chosen = np.delete(chosen, room.argmin())
        weights = free
    return nearest
