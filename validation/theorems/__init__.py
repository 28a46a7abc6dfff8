"""The maps between the two-class direction methods: Theorems 1 and 2 of Mai & Zou (2012), and two more.

Each takes the data, a λ and the solution of one formulation there. It returns the λ at which another
formulation has the same direction, and that formulation's solution. None calls a solver.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sparseda.core.data import Array, checked
from sparseda.core.errors import InputError
from sparseda.core.options import nonnegative


class Image(NamedTuple):
    """A λ and the `coef` that is optimal there, in the shape that its formulation gives it."""

    lam: float
    coef: Array


def dsda_to_fsda(X: Any, y: Any, lam: float, coef: Any) -> Image:
    """Theorem 1: β/c₁ solves FSDA at λ/(n·c₁), where c₁ = δᵀβ. It needs λ below DSDA's λ_max."""
    fit = _fit(X, y, lam, coef)
    if not fit.separation > 0:
        raise InputError("Theorem 1 needs δᵀβ > 0, which DSDA's solution has only below its lambda_max")
    return Image(fit.lam / (fit.n * fit.separation), fit.beta / fit.separation)


def fsda_to_dsda(X: Any, y: Any, lam: float, coef: Any) -> Image:
    """Theorem 1 inverted: c₁β solves DSDA at n·c₁·λ, where c₁ = 2/(2‖Wβ‖²/n + 2π₁π₂ + λ‖β‖₁)."""
    fit = _fit(X, y, lam, coef)
    c1 = 2 / (2 * fit.within + 2 * fit.balance + fit.lam * float(np.abs(fit.beta).sum()))
    return Image(fit.n * c1 * fit.lam, c1 * fit.beta)


def dsda_to_sos(X: Any, y: Any, lam: float, coef: Any) -> Image:
    """Theorem 2: √(π₁π₂)·β solves SOS at √(π₁π₂)·λ."""
    fit = _fit(X, y, lam, coef)
    return Image(fit.balance**0.5 * fit.lam, fit.balance**0.5 * fit.beta[None])


def sos_to_dsda(X: Any, y: Any, lam: float, coef: Any) -> Image:
    """Theorem 2 inverted: ±β/√(π₁π₂) solves DSDA at λ/√(π₁π₂), with the sign that makes δᵀβ > 0."""
    fit = _fit(X, y, lam, coef)
    return Image(
        fit.lam / fit.balance**0.5, (-fit.beta if fit.separation < 0 else fit.beta) / fit.balance**0.5
    )


def dsda_to_msda(X: Any, y: Any, lam: float, coef: Any) -> Image:
    """(n − 2)·β/(n·h) solves MSDA at λ/(2n·h), where h = 1 − π₁π₂·δᵀβ.

    If β's features can fit the labels exactly, as n − 1 of them can, MSDA has other minimisers there too.
    """
    fit = _fit(X, y, lam, coef)
    if not (h := 1 - fit.balance * fit.separation) > 1e-14:
        raise InputError("β fits the labels exactly, so it has no counterpart in MSDA")
    return Image(fit.lam / (2 * fit.n * h), (fit.n - 2) * fit.beta[None] / (fit.n * h))


def dsda_to_road(X: Any, y: Any, lam: float, coef: Any, *, gamma: float = 10.0) -> Image:
    """a·θ solves ROAD at a·λ_M, where θ solves MSDA at λ_M and a = 2γ/(4 + γ·δᵀθ). Here h is cancelled."""
    fit, gamma = _fit(X, y, lam, coef), nonnegative(gamma, "gamma", positive=True)
    b = 2 * gamma / (4 * fit.n * (1 - fit.balance * fit.separation) + gamma * (fit.n - 2) * fit.separation)
    return Image(b * fit.lam / 2, b * (fit.n - 2) * fit.beta)


# The formulations that share DSDA's path: each one's map from it, and what the claim is called.
FROM_DSDA: dict[str, tuple[Callable[..., Image], str]] = {
    "fsda": (dsda_to_fsda, "Theorem 1"),
    "sos": (dsda_to_sos, "Theorem 2"),
    "msda": (dsda_to_msda, "Two-class MSDA"),
    "road": (dsda_to_road, "Two-class ROAD"),
}


class _Fit(NamedTuple):
    lam: float
    beta: Array
    n: int
    balance: float  # π₁π₂
    separation: float  # δᵀβ
    within: float  # ‖Wβ‖²/n


def _fit(X: Any, y: Any, lam: float, coef: Any) -> _Fit:
    data, beta = checked(X, y, "dsda"), np.asarray(coef, dtype=np.float64)
    n, p = data.X.shape
    if beta.shape not in ((p,), (1, p)) or not np.isfinite(beta).all():
        raise InputError(f"coef must be {p} finite numbers, one per feature; its shape is {beta.shape}")
    scores = (data.X - data.X[0]) @ beta.ravel()
    means = np.bincount(data.y, scores) / data.counts
    within = float(np.mean((scores - means[data.y]) ** 2))
    return _Fit(
        nonnegative(lam),
        beta.ravel(),
        n,
        float(data.counts.prod() / n**2),
        float(means[1] - means[0]),
        within,
    )
