"""What a certificate is given, what it finds, and the verdict that follows."""

from dataclasses import dataclass, field

import numpy as np

from sparseda.core.data import Array

Answer = dict[str, Array]  # "coef" in its proper shape, and any other parts that came with it

NEAR = 1e-2  # a feasible answer with a smaller gap than this is inexact, not wrong
MAX_ALLOWANCE = 1e-6  # rounding excuses this much at most; where it could explain more, nothing is proved


def loose(tol: float) -> float:
    """The tolerance for a distance, such as an intercept's error, that goes with `tol` for an objective."""
    return min(100 * tol, tol**0.5)


@dataclass
class Evidence:
    """The findings on one answer.

    `violations` holds the optimality conditions that account for a gap. `broken` holds the conditions that
    make an answer wrong whatever its gap. `hidden` says that the gap is too large, and `unsure` that a
    condition failed, but by no more than rounding can explain.
    `local` says that a gap of 0 proves only a stationary point, and `stuck` that the answer
    is a stationary point although a lower one exists.
    """

    gap: float
    objective: float = np.nan
    allowance: float = 0.0
    violations: dict[str, float] = field(default_factory=dict)
    broken: dict[str, float] = field(default_factory=dict)
    wrongly_in: Array = field(default_factory=lambda: np.zeros(0, dtype=int))
    wrongly_out: Array = field(default_factory=lambda: np.zeros(0, dtype=int))
    hidden: bool = False
    unsure: bool = False
    local: bool = False
    stuck: bool = False

    def require(self, name: str, error: Array | float, tol: float, noise: Array | float = 0.0) -> None:
        """Record that the condition `name` is broken if any `error` exceeds `tol` and rounding's `noise`."""
        error = np.nan_to_num(np.abs(error), nan=np.inf, posinf=np.inf)
        if np.any((error > tol + np.nan_to_num(noise)) | np.isinf(error)):
            self.broken[name] = max(float(np.max(error)), self.broken.get(name, 0.0))
        elif np.any(error > tol + MAX_ALLOWANCE):
            self.unsure = True

    def verdict(self, tol: float) -> str:
        if self.broken:
            return "wrong"
        if self.hidden:
            return "inconclusive"
        if self.gap <= tol + self.allowance:
            return "inconclusive" if self.unsure else "stationary" if self.local else "optimal"
        if self.stuck:
            return "stationary"
        return "inexact" if self.gap < NEAR else "wrong"

    def passes(self, tol: float) -> bool:
        return not (self.broken or self.hidden or self.unsure) and self.gap <= tol + self.allowance
