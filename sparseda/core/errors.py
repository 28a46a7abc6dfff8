"""The errors that sparseda raises."""

from typing import Any


class InputError(ValueError):
    """The input cannot be used. The message names the cause."""


class NoSolutionError(InputError):
    """The input is well formed, but the problem that it states has no one answer."""

    ray: Any = None  # shaped like `coef`: a proof of that, for the certificates


class InfeasibleError(NoSolutionError):
    """No point meets the constraints. `threshold` is the smallest feasible λ, where that is known."""

    def __init__(self, message: str, threshold: float | None = None, ray: Any = None) -> None:
        super().__init__(message)
        self.threshold = threshold
        self.ray = ray


class UnboundedError(NoSolutionError):
    """The objective falls without bound along `ray` (shaped like `coef`) for each λ under `threshold`."""

    def __init__(self, message: str, ray: Any = None, threshold: float | None = None) -> None:
        super().__init__(message)
        self.ray = ray
        self.threshold = threshold


class NotUniqueError(NoSolutionError):
    """λ = 0 was asked for where classical discriminant analysis has no unique answer."""


class SolverError(RuntimeError):
    """A solver could not reach its tolerance."""


class CohortWarning(UserWarning):
    """New samples are on another scale than a model's training set, or from a batch that it has not seen."""
