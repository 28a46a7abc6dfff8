"""An imitation: what our own solver would answer, if it had a certain fault.

A guess of `guesses.py` must be a problem that a certificate can judge. An imitation may be any computation,
such as a solve without the first row, or the solution with its small entries set to 0. It explains an answer
by reproducing it. There are hundreds, so one alone could do that by chance. Only an audit tries them, since
it can ask each for the answers to fresh cases.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.linalg import lstsq, norm

from sparseda.core.data import Array
from sparseda.validation.diagnosis.exhibit import Exhibit

Numbers = tuple[float, ...]

STARTS = (0.01, 0.1, 0.5, 2, 10)  # multiples of a number's natural size, from which a fit may begin

_MOST_STEPS = 8  # A fit converges quadratically if the fault is the right one, and each step costs solves.
_STEP_FOR_SLOPES = 1e-2  # in a number's logarithm, which moves a solution far more than its solver's error
_STEP_FOR_LOOSENESS = 0.3  # in the same, which would spoil the first digit of a number that is reported
_LONGEST_STEP = 2.0  # in a number's logarithm, since the solution is far from linear in it
_SLOWEST_PROGRESS = 0.9  # A step that leaves more than this share of the misfit ends the fit.


class Imitation(NamedTuple):
    """The `answer` of a solver with the fault that `text` describes.

    If the fault has positive numbers to fit, they are the arguments of `answer`, and they fill the braces in
    `text`. The fit begins at the best of the `starts`. An `alias` stands for a text that varies by case.
    """

    text: str
    answer: Callable[..., Array]
    starts: Sequence[Numbers] = ()
    alias: str = ""

    @property
    def name(self) -> str:
        """What tells this fault from others, whatever the case."""
        return self.alias or self.text

    @property
    def n_fitted(self) -> int:
        """How many numbers it has to fit."""
        return len(self.starts[0]) if self.starts else 0

    def reproduces(self, exhibit: Exhibit, numbers: Numbers) -> bool:
        """Whether it gives the exhibit's answer with these numbers."""
        return exhibit.is_reproduced_by(self._answer_or_nothing(numbers))

    def fit(self, exhibit: Exhibit) -> Numbers | None:
        """The numbers with which it reproduces the answer, if there are any and some features are spare."""
        if self.n_fitted and exhibit.n_independent <= self.n_fitted:
            return None

        def residuals(logarithms: Array) -> Array:
            return exhibit.residuals(self._answer_or_nothing(tuple(np.exp(logarithms))))

        numbers = tuple(np.exp(_least_squares(residuals, np.log(self.starts)))) if self.starts else ()
        if not self.reproduces(exhibit, numbers) or self._is_loose(exhibit, numbers):
            return None
        return numbers

    def _is_loose(self, exhibit: Exhibit, numbers: Numbers) -> bool:
        """Whether other numbers would serve as well, as any bound does that the answer never reaches."""
        steps = _STEP_FOR_LOOSENESS * np.eye(len(numbers))
        others = np.multiply(numbers, np.exp([*steps, *-steps]))
        return any(self.reproduces(exhibit, tuple(each)) for each in others)

    def _answer_or_nothing(self, numbers: Numbers) -> Array:
        """A fault may leave data that are not valid, or a problem that is not convex or has no solution."""
        try:
            return self.answer(*numbers)
        except Exception:  # cvxpy's errors share no other base, and none of them should end an audit.
            return np.zeros(0)


Imitations = Iterator[Imitation]


def _least_squares(residuals: Callable[[Array], Array], starts: Array) -> Array:
    """Gauss–Newton steps from the best start, for as long as they make progress."""

    def size(errors: Array) -> float:
        return float(np.nan_to_num(norm(errors), nan=np.inf))

    point, errors = min(((start, residuals(start)) for start in starts), key=lambda pair: size(pair[1]))
    for _ in range(_MOST_STEPS):
        nearby = [residuals(point + step) for step in _STEP_FOR_SLOPES * np.eye(len(point))]
        if not all(np.isfinite(each).all() for each in (errors, *nearby)):
            break
        slopes = (np.column_stack(nearby) - errors[:, None]) / _STEP_FOR_SLOPES
        next_point = point - np.clip(lstsq(slopes, errors)[0], -_LONGEST_STEP, _LONGEST_STEP)
        next_errors = residuals(next_point)
        if not size(next_errors) < _SLOWEST_PROGRESS * size(errors):
            break
        point = next_point
        errors = next_errors
    return point
