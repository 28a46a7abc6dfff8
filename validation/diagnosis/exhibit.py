"""A failing answer beside the true solution, with the means to solve problems that are like its own."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.linalg import norm

from sparseda.core.data import Array
from sparseda.validation.certificates.declaration import Neighbour
from sparseda.validation.certificates.evidence import CLEARLY_SELECTED, NEGLIGIBLE_CHANGE
from sparseda.validation.diagnosis.best_fit import Failed, count_independent_features

# Other coefficients reproduce the answer if they are this many times nearer to it than the solution is.
# That leaves room for a solver that is loose as well as wrong.
_TIMES_NEARER = 30

# A gradient method needs about as many iterations as the condition number, and few solvers allow more.
_USUAL_ITERATION_LIMIT = 10_000


@dataclass(frozen=True, eq=False)
class Exhibit:
    """An answer that has `failed` on the data X, whose classes have the codes y."""

    failed: Failed
    X: Array
    y: Array

    @property
    def asked(self) -> Neighbour:
        """The problem that was set, with the answer's coefficients."""
        return self.failed.asked

    @property
    def lam(self) -> float:
        """λ on the papers' scale."""
        return self.failed.lam

    @property
    def coef(self) -> Array:
        """The answer's coefficients, with the features on the last axis."""
        return self.failed.asked.coef

    @property
    def exact(self) -> Array:
        """The true solution, which is known if the answer `differs_clearly`."""
        assert self.failed.exact is not None
        return self._with_signs_of_answer(self.failed.exact)

    @cached_property
    def differs_clearly(self) -> bool:
        """Whether the true solution is known, and the answer is far enough from it to show a mistake."""
        if self.failed.exact is None or self.failed.evidence.passes(self.failed.tol):
            return False
        return self._error > self._negligible_error

    @cached_property
    def is_off_along_flat_direction(self) -> bool:
        """Whether the answer's error is of the kind that an iteration limit leaves.

        An iterative solver removes its error last where the loss is flattest. So the curvature along the
        error is set beside the largest, which limits the step. That is the largest of X as it was given,
        since a solver need not centre it. A centroid method treats each column alone, and has no such error.
        """
        if self.failed.exact is None or self.asked.formulation.family != "direction":
            return False
        loss_if_steepest = (norm(self.X, 2) * norm(self.exact - self.coef)) ** 2
        loss_of_error = self._error**2
        return bool(loss_if_steepest > _USUAL_ITERATION_LIMIT * loss_of_error)

    def is_still_approaching(self, earlier: "Exhibit") -> bool:
        """Whether the answer is clearly nearer to the solution than an `earlier` one.

        A solver that has converged to something else gives the same answer when it is given longer to run.
        """
        if self.failed.exact is None or earlier.failed.exact is None:
            return False
        return earlier._error - self._error > self._negligible_error

    @cached_property
    def n_independent(self) -> int:
        """How many numbers can bear out a fit: one for each feature and direction, less any constraint."""
        n_directions = min(len(np.atleast_2d(self.coef)), self.y.max())
        return count_independent_features(self.asked) * n_directions - self.failed.has_constraint

    def solve(
        self, X: Array | None = None, y: Array | None = None, lam: float | None = None, **options: Any
    ) -> Array:
        """The solution once whatever is given has replaced its part of the problem."""
        solution = self.asked.formulation.witness("fast").solve(
            self.X if X is None else X,
            self.y if y is None else y,
            self.lam if lam is None else lam,
            **(self.asked.options | options),
        )
        return solution.coef[: len(self.coef)]  # The first few directions may be all that is judged.

    def solve_on(self, is_kept: Array, lam: float | None = None) -> Array:
        """The solution on some of the columns, with zeros for the others."""
        coef = np.zeros_like(self.coef)
        if is_kept.any():
            coef[..., is_kept] = self.solve(X=self.X[:, is_kept], lam=lam).reshape(*coef.shape[:-1], -1)
        return coef

    def residuals(self, coef: Array) -> Array:
        """How `coef` differs from the answer, on a scale where the true solution's have length 1."""
        if coef.shape != self.coef.shape:
            return np.array([np.inf])
        return self._scores(self._with_signs_of_answer(coef) - self.coef).ravel() / self._error

    def is_reproduced_by(self, coef: Array) -> bool:
        """Whether `coef` is far nearer to the answer than the true solution is."""
        return bool(norm(self.residuals(coef)) < 1 / _TIMES_NEARER)

    def is_selected(self, coef: Array) -> Array:
        """Whether each feature has more than round-off in `coef`."""
        effects = self.asked.with_coef("", coef).effects
        return effects > CLEARLY_SELECTED * effects.max()

    @cached_property
    def _error(self) -> float:
        return float(norm(self._scores(self.exact - self.coef)))

    @property
    def _negligible_error(self) -> float:
        return NEGLIGIBLE_CHANGE * float(norm(self._scores(self.exact)))

    def _scores(self, coef: Array) -> Array:
        """Directions are compared by their projections, which agree where a minimiser is not unique."""
        if self.asked.formulation.family == "direction":
            return coef @ self.asked.data.total().T
        return coef

    def _with_signs_of_answer(self, coef: Array) -> Array:
        """Directions that come one at a time are as good with either sign."""
        if not self.asked.certifier.by_direction:
            return coef
        agreement = (self._scores(coef) * self._scores(self.coef)).sum(axis=-1, keepdims=True)
        return np.where(agreement < 0, -coef, coef)
