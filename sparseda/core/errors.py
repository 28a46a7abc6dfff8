"""The errors that sparseda raises, and its one warning."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # The command line imports this module, and its `--help` does without NumPy.
    from numpy.typing import NDArray


class InputError(ValueError):
    """The input cannot be used. The message names the cause.

    Examples
    --------
    >>> from sparseda import InputError, fast
    >>> try:
    ...     fast.pam.solve([[1.0], [2.0], [4.0]], ["a", "a", "a"], 1.0)
    ... except InputError as error:
    ...     print(error)
    y has only one class, 'a'; at least two are needed
    """


class NoSolutionError(InputError):
    """The input is well formed, but the problem that it states has no one answer.

    Catch this for any of `InfeasibleError`, `UnboundedError` and `NotUniqueError`.

    Attributes
    ----------
    ray : ndarray or None
        Where the solver has one, an array shaped like `coef` from which a certificate can prove the claim.

    Examples
    --------
    >>> from sparseda import NoSolutionError, fast
    >>> try:
    ...     fast.fsda.solve([[0.0], [2.0], [2.0], [0.0]], [0, 0, 1, 1], 1.0)
    ... except NoSolutionError as error:
    ...     print(type(error).__name__)
    InfeasibleError
    """

    ray: NDArray[Any] | None = None


class BelowThresholdError(Exception):
    """A λ cannot be solved, but every λ above `threshold` can. That is None where it is not known."""

    threshold: float | None = None


class InfeasibleError(NoSolutionError, BelowThresholdError):
    """No point meets the constraints.

    Parameters
    ----------
    message : str
        The cause.
    threshold : float, optional
        The smallest feasible λ, where that is known. It is kept as an attribute, and so is `ray`.
    ray : ndarray, optional
        An array shaped like `coef` that proves the constraints inconsistent.

    Examples
    --------
    This feature has no variance within the classes, so |Σ̂β − δ| is 2 whatever β is.

    >>> from sparseda import InfeasibleError, reference
    >>> try:
    ...     reference.lpd.solve([[0.0], [0.0], [2.0], [2.0]], [0, 0, 1, 1], 1.0)
    ... except InfeasibleError as error:
    ...     print(round(error.threshold, 6))
    2.0
    """

    def __init__(self, message: str, threshold: float | None = None, ray: NDArray[Any] | None = None) -> None:
        super().__init__(message)
        self.threshold = threshold
        self.ray = ray


class UnboundedError(NoSolutionError, BelowThresholdError):
    """The objective falls without bound.

    Parameters
    ----------
    message : str
        The cause.
    ray : ndarray, optional
        A direction, shaped like `coef`, along which it falls. It is kept as an attribute, as is `threshold`.
    threshold : float, optional
        The objective is unbounded for every λ under this.

    Examples
    --------
    This feature has no variance within the classes, so nothing but the penalty holds its coefficient back.

    >>> from sparseda import UnboundedError, reference
    >>> try:
    ...     reference.msda.solve([[0.0], [0.0], [2.0], [2.0]], [0, 0, 1, 1], 1.0)
    ... except UnboundedError as error:
    ...     print(round(error.threshold, 6))
    2.0
    """

    def __init__(self, message: str, ray: NDArray[Any] | None = None, threshold: float | None = None) -> None:
        super().__init__(message)
        self.ray = ray
        self.threshold = threshold


class NotUniqueError(NoSolutionError):
    """A covariance that has to be inverted is singular, as at λ = 0 with more features than samples.

    Examples
    --------
    >>> from sparseda import NotUniqueError, reference
    >>> twins = [[0.0, 0.0], [1.0, 1.0], [2.0, 2.0], [4.0, 4.0]]
    >>> try:
    ...     reference.dsda.solve(twins, [0, 0, 1, 1], 0.0)
    ... except NotUniqueError:
    ...     print("Either feature would do.")
    Either feature would do.
    """


class SolverError(RuntimeError):
    """A solver could not reach its tolerance. No solver returns a worse answer in its place.

    It is no fault of the input, so a handler for bad input does not catch it.

    Examples
    --------
    >>> from sparseda import InputError, SolverError
    >>> issubclass(SolverError, InputError)
    False
    """


class CohortWarning(UserWarning):
    """New samples are on another scale than a model's training set, or from a batch that it has not seen.

    Examples
    --------
    To refuse such samples, turn the warning into an error.

    >>> import warnings
    >>> from sparseda import PAM, CohortWarning, io
    >>> wine = io.load("wine")
    >>> model = PAM(lam=1.0).fit(wine.X, wine.y)
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", CohortWarning)
    ...     model.predict(1000 * wine.X)
    Traceback (most recent call last):
    sparseda.core.errors.CohortWarning: ...
    """
