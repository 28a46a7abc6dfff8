"""SOS: min ‖Yθ − X̃β‖² + λ‖β‖₁ + ridge·‖β‖², with each θ of unit length and orthogonal to those before.

A direction's gap is what β could gain with θ fixed, plus what θ could gain with β fixed, over n. With two
classes θ is fixed up to its sign, so that proves a global minimum. Scores are held as √π·θ, which makes
the constraints those of plain orthonormal vectors.
"""

from typing import Any

import numpy as np
from numpy.linalg import norm

from sparseda.core.data import Array
from sparseda.core.options import nonnegative
from sparseda.validation.certificates import quadratic
from sparseda.validation.certificates.evidence import Answer, Evidence
from sparseda.validation.certificates.moments import Moments, moments


def parts(k: int, p: int) -> dict[str, tuple[int, ...]]:
    return {"theta": (k - 1, k)}


def examine(data: Moments, lam: float, answer: Answer, tol: float, ridge: float, starts: Any) -> Evidence:
    coef, roots = answer["coef"], np.sqrt(data.counts / data.n)
    found, profiles = Evidence(0.0, 0.0), roots[:, None] * data.means
    given = answer["theta"] * roots if "theta" in answer else None
    if given is not None:
        products = given @ given.T
        found.require("θ has unit length", np.diag(products) - 1, tol)
        found.require("θ is centred", given @ roots, tol)
        found.require("θ is orthogonal", np.triu(products, 1), tol)
        given = None if found.broken else given

    free = _complement(np.eye(len(roots)), roots)  # rows that span the scores still allowed
    for k, beta in enumerate(coef):
        reach = free @ profiles
        fitted = reach @ beta
        score = _unit(fitted if given is None else free @ given[k])
        # If 0 is the best β for this score, the direction must be 0 for the most promising score as well.
        idle = not beta.any() or 2 * data.n * np.abs(score @ reach).max() <= lam
        lost = 0.0 if idle else 2 * float(norm(fitted) - score @ fitted)
        if idle:
            score = _unit(reach[:, norm(reach, axis=0).argmax()])
            score *= np.sign(score @ fitted or 1)
        step = quadratic.examine(_problem(data, score @ free, ridge), lam, beta[None], tol, data.n, data.n)
        if not beta.any() and not step.passes(tol):
            step.violations = {"zero direction": 1 - lam / (2 * data.n * norm(reach, axis=0).max())}
        if lost > tol:
            step.violations["θ is optimal"], step.hidden = lost, False
        step.gap += max(lost, 0.0)
        _include(found, step)
        if not idle:
            found.local, free = len(roots) > 2, _complement(free, score)
    # A feature is selected if any direction uses it.
    found.wrongly_out = found.wrongly_out[~coef[:, found.wrongly_out].any(axis=0)]
    found.hidden &= not found.violations
    return found


def lambda_max(X: Any, y: Any, ridge: float = 0.0, starts: Any = None) -> float:
    data = moments(X, y, "sos")
    return 2 * float(np.sqrt(data.n * (data.counts @ data.means**2).max()))


def implied(data: Moments, coef: Array, ridge: float, starts: Any) -> Array:
    """For the first direction."""
    score = _unit(np.sqrt(data.counts) * (data.means @ coef[0]))
    return _problem(data, score, ridge).implied(coef[:1])


def _problem(data: Moments, score: Array, ridge: float) -> quadratic.Quadratic:
    mix = np.diag(np.sqrt(data.counts))
    return quadratic.Quadratic(data, 1.0, mix, data.n**0.5 * score[None], ridge=nonnegative(ridge, "ridge"))


def _unit(vector: Array) -> Array:
    largest = np.abs(vector).max()
    return vector / largest / norm(vector / largest) if 0 < largest < np.inf else np.eye(len(vector))[0]


def _complement(basis: Array, vector: Array) -> Array:
    """Orthonormal rows for what is left of `basis` without `vector @ basis`."""
    return np.linalg.qr(vector[:, None], mode="complete")[0][:, 1:].T @ basis


def _include(found: Evidence, step: Evidence) -> None:
    found.objective += step.objective
    found.hidden |= step.hidden
    if not step.gap - step.allowance <= found.gap - found.allowance:
        found.gap, found.allowance = step.gap, step.allowance
    if not step.hidden:
        for name, size in step.violations.items():
            found.violations[name] = max(size, found.violations.get(name, 0.0))
    found.wrongly_in = np.union1d(found.wrongly_in, step.wrongly_in)
    found.wrongly_out = np.union1d(found.wrongly_out, step.wrongly_out)
