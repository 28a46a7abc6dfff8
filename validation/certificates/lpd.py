"""LPD: min ‖β‖₁ s.t. ‖Σ̂β − δ‖∞ ≤ λ.

Any u with ‖Σ̂u‖∞ ≤ 1 shows that the minimum is at least δᵀu − λ‖u‖₁, and any u can be scaled to meet that
condition. It comes with the answer, or from the constraints that β makes tight.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.linalg import lstsq, norm

from sparseda.core.data import Array
from sparseda.validation.certificates.evidence import MAX_ALLOWANCE, Answer, Evidence, loose
from sparseda.validation.certificates.moments import Moments, moments
from sparseda.validation.certificates.pivoting import multipliers


def parts(k: int, p: int) -> dict[str, tuple[int, ...]]:
    return {"dual": (p,)}


def examine(data: Moments, lam: float, answer: Answer, tol: float) -> Evidence:
    beta, delta, deviations = answer["coef"], data.delta, np.sqrt(data.squares / data.dof)
    objective, fitted = float(np.abs(beta).sum()), data.within @ beta
    left, length = delta - fitted @ data.within / data.dof, norm(fitted) / data.dof**0.5

    # A constraint is measured against the size of its own terms, so that small columns count too.
    sizes = np.maximum(lam + np.abs(delta) + deviations * length, 1e-6 * data.spread)
    sizes[sizes == 0] = 1.0
    slack = (lam - np.abs(left)) / sizes

    def blur(noise: Array) -> Array:
        return 2 * (noise * (1 + length) + deviations * (noise @ np.abs(beta)))

    found = Evidence(np.inf, objective)
    found.require("constraint", np.minimum(slack, 0), tol, blur(data.raw_noise) / sizes)
    if not np.isfinite(slack).all():
        return found
    # Near λ_max the objective vanishes, so the gap is over it plus the least that it can be at λ = 0.
    top = np.abs(delta).argmax()
    scale = objective + max(abs(delta[top]) / (data.spread[top] or 1), 1e-6) / data.spread.max()

    def gap(u: Array) -> float:
        image = data.within @ u
        noise = 2 * (data.noise * norm(image) / data.dof**0.5 + deviations * (data.noise @ np.abs(u)))
        size = np.max(np.abs(image @ data.within) / data.dof - np.minimum(noise, MAX_ALLOWANCE), initial=1.0)
        bound = np.nan_to_num((delta @ u - lam * np.abs(u).sum()) / size, posinf=0.0)
        return max(0.0, float(objective - max(bound, 0.0)) / scale)

    def duals() -> Iterator[Array]:
        yield answer.get("dual", np.zeros(len(beta)))
        tight = (slack <= loose(tol) - min(slack.min(), 0)) & (deviations > 0)
        yield _matched(data, beta, tight, deviations)
        if not found.broken:
            near = tight | ((np.abs(left) >= 0.98 * lam) & (deviations > 0))
            u, finished = multipliers(data.within, delta, lam, near)
            yield u * data.dof
            found.hidden |= not finished

    doubt = 0.0
    for u in duals():
        if (size := gap(u)) < found.gap:
            found.gap, doubt = size, float(blur(data.raw_noise) @ np.abs(u)) / scale
            found.allowance = min(doubt, MAX_ALLOWANCE)
        if found.gap <= tol:
            break
    if found.gap > tol + found.allowance:
        found.hidden |= found.gap <= tol + doubt < 1e-2
        found.violations["complementary slackness"] = found.gap
    elif "dual" in answer:
        found.require("dual", gap(answer["dual"]), loose(tol), doubt)
    return found


def lambda_max(X: Any, y: Any) -> float:
    return float(np.abs(moments(X, y, "lpd").delta).max())


def implied(data: Moments, coef: Array) -> Array:
    """The one λ at which the tightest constraint is just met."""
    left = np.abs(data.delta - (data.within @ coef) @ data.within / data.dof)
    return np.array([left.max()])


def _matched(data: Moments, beta: Array, tight: Array, deviations: Array) -> Array:
    """The u on the tight constraints for which Σ̂u = sign β on the support. At a vertex there is one."""
    effects, u = np.abs(beta) * deviations, np.zeros(len(beta))
    support = effects > 1e-8 * effects.max()
    if 0 < support.sum() * tight.sum() <= data.within.size:
        rows, columns = (data.within[:, which] / deviations[which] for which in (support, tight))
        products, wanted = rows.T @ columns / data.dof, np.sign(beta[support]) / deviations[support]
        u[tight] = lstsq(products, wanted)[0] / deviations[tight]
    return u
