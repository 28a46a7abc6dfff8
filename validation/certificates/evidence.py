"""What a certificate is given, what it finds, and the verdict that follows."""

from dataclasses import dataclass, field

import numpy as np

from sparseda.core.data import Array

Answer = dict[str, Array]  # "coef" in its proper shape, and any other parts that came with it

NEAR = 1e-2  # an answer that is closer than this to feasible and to optimal is inexact, not wrong
SLIGHT = 3e-4  # a factor this close to 1 is no evidence of a mistake
MAX_ALLOWANCE = 1e-6  # rounding excuses this much at most; where it could explain more, nothing is proved


def loose(tol: float) -> float:
    """The tolerance for a distance, such as an intercept's error, that goes with `tol` for an objective."""
    return min(100 * tol, tol**0.5)


@dataclass
class Evidence:
    """The findings on one answer."""

    gap: float
    objective: float = np.nan
    rounding: float = 0.0  # the error that rounding may leave in the gap
    proves: str = "optimal"  # the verdict that a gap of 0 earns: this, "stationary" or "matches"
    violations: dict[str, float] = field(default_factory=dict)  # the conditions that account for a gap
    broken: dict[str, float] = field(default_factory=dict)  # those that fail it whatever its gap
    wrongly_in: Array = field(default_factory=lambda: np.zeros(0, dtype=int))
    wrongly_out: Array = field(default_factory=lambda: np.zeros(0, dtype=int))
    zeros: Array | None = None  # where the solution that a passing answer stands for is 0
    gap_unresolved: bool = False  # the gap is too large, but by no more than rounding can explain
    condition_unresolved: bool = False  # likewise for a condition
    local_minimum: bool = False  # the answer is a stationary point, although a lower one exists
    cause: str | None = None  # the diagnosis, unless a neighbouring problem fits
    objectives: tuple[float, ...] = ()  # of each direction, where they come one at a time
    notes: tuple[str, ...] = ()  # anything else that bears on the verdict

    @property
    def allowance(self) -> float:
        """What rounding adds to the tolerance."""
        return min(self.rounding, MAX_ALLOWANCE)

    @property
    def distance(self) -> float:
        """The gap or the worst broken condition, whichever is larger."""
        return float(np.nan_to_num(np.max([self.gap, *self.broken.values()]), nan=np.inf, posinf=np.inf))

    @property
    def quality(self) -> str:
        """The word for an answer that passes."""
        return "right" if self.proves == "matches" else "optimal"

    def require(self, name: str, error: Array | float, tol: float, noise: Array | float = 0.0) -> None:
        """Record that the condition `name` is broken if any `error` exceeds `tol` and rounding's `noise`."""
        error = np.nan_to_num(np.abs(error), nan=np.inf, posinf=np.inf)
        if np.any((error > tol + np.nan_to_num(noise)) | np.isinf(error)):
            self.broken[name] = max(float(np.max(error)), self.broken.get(name, 0.0))
        elif np.any(error > tol + MAX_ALLOWANCE):
            self.condition_unresolved = True

    def verdict(self, tol: float) -> str:
        if self.broken:
            return "inexact" if self.distance < NEAR else "wrong"
        if self.gap_unresolved:
            return "inconclusive"
        if self.gap <= tol + self.allowance:
            resolved = self.rounding <= tol + MAX_ALLOWANCE and not self.condition_unresolved
            return self.proves if resolved else "inconclusive"
        if self.local_minimum:
            return "stationary"
        return "inexact" if self.gap < NEAR else "wrong"

    def passes(self, tol: float) -> bool:
        return self.gap <= tol + self.allowance and self.verdict(tol) == self.proves
