"""What a certificate is given, what it finds, and the verdict that follows.

A certificate measures a *gap*, which bounds how far an answer's objective is above the minimum, relatively.
It may also check *conditions*, such as a constraint. An answer passes if no condition is broken and the gap
is at most the tolerance plus an allowance for rounding. If rounding is too coarse to tell, the verdict is
"inconclusive", and blames nobody.
"""

from dataclasses import dataclass, field

import numpy as np

from sparseda.core.data import Array

# "coef" in its proper shape, and any other parts that came with it.
Answer = dict[str, Array]

# An answer that is closer than this to feasible and to optimal is inexact, not wrong.
NEAR = 1e-2

# A relative change under this, to λ or to an answer, is no evidence of a mistake.
NEGLIGIBLE_CHANGE = 3e-4

# Rounding excuses this much at most. Where it could explain more, nothing is proved.
MAX_ALLOWANCE = 1e-6

# A feature is clearly selected if its size is over this share of the largest. Smaller ones may be round-off.
CLEARLY_SELECTED = 1e-6


def distance_tolerance(tol: float) -> float:
    """The tolerance for a distance, such as an intercept's error, that goes with `tol` for an objective.

    An objective is quadratic near its minimum, so `tol` allows a distance of √tol. That would let real
    mistakes pass, so the distance is also held to 100·tol.
    """
    return min(100 * tol, tol**0.5)


def nan_as_infinity(values: Array | float) -> Array:
    """`values` with each NaN made infinite, so that an error which could not be computed never passes."""
    return np.nan_to_num(np.asarray(values), nan=np.inf, posinf=np.inf)


def _no_features() -> Array:
    return np.zeros(0, dtype=int)


@dataclass
class Evidence:
    """The findings on one answer.

    Attributes
    ----------
    gap : float
        A bound on the relative excess objective.
    objective : float
        The answer's objective.
    rounding : float
        The error that rounding may leave in the gap.
    scale : float, optional
        The objective to which the gap is relative, if that is one number.
    proves : str
        The verdict that a gap of 0 earns: "optimal", "stationary" or "matches".
    violations : dict
        The optimality conditions that account for a gap, each with the size of its error.
    broken : dict
        The conditions that fail the answer whatever its gap, each with the size of its error.
    wrongly_in, wrongly_out : array of int
        The features that should not be selected but are, and those that should be but are not.
    zeros : array of bool, optional
        Where the solution that a passing answer stands for is 0.
    gap_unresolved : bool
        Whether the gap is too large, but by no more than rounding can explain.
    condition_unresolved : bool
        The same for a condition.
    local_minimum : bool
        Whether the answer is a stationary point, although a lower one exists.
    cause : str, optional
        The diagnosis, unless a neighbouring problem fits the answer.
    objectives : tuple of float
        The objective of each direction, where they come one at a time.
    notes : tuple of str
        Anything else that bears on the verdict.
    """

    gap: float
    objective: float = np.nan
    rounding: float = 0.0
    scale: float | None = None
    proves: str = "optimal"
    violations: dict[str, float] = field(default_factory=dict)
    broken: dict[str, float] = field(default_factory=dict)
    wrongly_in: Array = field(default_factory=_no_features)
    wrongly_out: Array = field(default_factory=_no_features)
    zeros: Array | None = None
    gap_unresolved: bool = False
    condition_unresolved: bool = False
    local_minimum: bool = False
    cause: str | None = None
    objectives: tuple[float, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def allowance(self) -> float:
        """What rounding adds to the tolerance."""
        return min(self.rounding, MAX_ALLOWANCE)

    @property
    def distance(self) -> float:
        """The gap or the worst broken condition, whichever is larger."""
        return float(nan_as_infinity(np.max([self.gap, *self.broken.values()])))

    @property
    def quality(self) -> str:
        """The word for an answer that passes."""
        return "right" if self.proves == "matches" else "optimal"

    def require(self, name: str, error: Array | float, tol: float, noise: Array | float = 0.0) -> None:
        """Check the condition `name`, which holds if every `error` is 0.

        It is broken if an error exceeds `tol` plus the `noise` that rounding may leave in that error. It is
        unresolved if the error is excused only by more noise than `MAX_ALLOWANCE`.
        """
        size = nan_as_infinity(np.abs(error))
        too_large = (size > tol + np.nan_to_num(noise)) | np.isinf(size)
        if np.any(too_large):
            self.broken[name] = max(float(np.max(size)), self.broken.get(name, 0.0))
        elif np.any(size > tol + MAX_ALLOWANCE):
            self.condition_unresolved = True

    def gap_is_within(self, tol: float) -> bool:
        """Whether the gap is at most `tol` plus the allowance for rounding. A gap of NaN is not."""
        return self.gap <= tol + self.allowance

    def verdict(self, tol: float) -> str:
        """What the findings amount to at this tolerance."""
        if self.broken:
            return "inexact" if self.distance < NEAR else "wrong"
        if self.gap_unresolved:
            return "inconclusive"
        if self.gap_is_within(tol):
            resolved = self.rounding <= tol + MAX_ALLOWANCE and not self.condition_unresolved
            return self.proves if resolved else "inconclusive"
        if self.local_minimum:
            return "stationary"
        return "inexact" if self.gap < NEAR else "wrong"

    def passes(self, tol: float) -> bool:
        """Whether the answer earns the best verdict that this certificate can give it."""
        return self.gap_is_within(tol) and self.verdict(tol) == self.proves
