"""A statement's certificate: fix the answer, minimise over the other variables, and compare with the optimum.

The gap is the excess objective, over the larger of the objective's sizes at the optimum and at 0. Where the
optimum is itself near 0 it gives no sizes, so they also come from the solution halfway down the path.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import InputError, NoSolutionError, SolverError
from sparseda.reference.solver import INTERIOR
from sparseda.validation.certificates.evidence import MAX_ALLOWANCE, Answer, Evidence
from sparseda.validation.certificates.moments import EPS, Moments
from sparseda.validation.statements import mistakes
from sparseda.validation.statements.solver import Solver, settled
from sparseda.validation.statements.stated import Stated

_BASIS = "this verdict rests on a solver: the optimum is Clarabel's, checked by reference.run"
_ROUGH = 2.0  # the factor within which λ_max is good enough for a range


class SolverCertificate:
    """The members of a certificate's module, for any statement."""

    MISTAKES = (mistakes.no_intercept, mistakes.other_centring, mistakes.other_order)
    with_ridge = staticmethod(mistakes.with_ridge)

    def __init__(self, solver: Solver) -> None:
        self.solver = solver

    def lambda_max(self, data: Moments, **options: Any) -> float:
        return self.solver.lambda_max(*data.rows(), **options)

    def rough_lambda_max(self, data: Moments, **options: Any) -> float:
        return self.solver.top(*data.rows(), options, _ROUGH)

    def can_judge(self, data: Moments, lam: float, **options: Any) -> bool:
        with suppress(SolverError):
            return self.solver.solved(*data.rows(), lam, options).error is None
        return False

    def layout(self, data: Moments, lam: float, **options: Any) -> tuple[tuple[int, ...], bool]:
        return self.solver.solved(*data.rows(), lam, options)[:2]

    def examine(self, data: Moments, lam: float, answer: Answer, tol: float, **options: Any) -> Evidence:
        """`layout` has reported the statement's faults, so here one only rules out a neighbouring problem."""
        try:
            with np.errstate(all="ignore"):
                return replace(self._examine(data, lam, answer["coef"], tol, options), notes=(_BASIS,))
        except NoSolutionError as error:
            cause = f"no answer can be right: {error}"
            return Evidence(np.inf, broken={"existence": np.inf}, cause=cause, notes=(_BASIS,))
        except (InputError, SolverError) as error:
            return Evidence(
                np.inf, gap_unresolved=True, notes=(f"the solver could not settle this: {error}",)
            )

    def _examine(
        self, data: Moments, lam: float, coef: Array, tol: float, options: dict[str, Any]
    ) -> Evidence:
        X, y = data.rows()
        best, stated = (
            self.solver.solved(X, y, lam, options).checked(),
            self.solver.stated(X, y, lam, options),
        )
        if coef.shape != best.coef_shape:
            return Evidence(np.inf, broken={"shape": np.inf})
        # What rounding leaves in a sum, relatively: an answer may have 12 digits, and X an offset.
        noise = 1e-12 + 8 * EPS * (np.abs(data.center) / data.spread)[data.spread > 0].max(initial=0)
        trial = _Trial(stated, best.values, coef.T if best.features_first else coef, tol, noise)
        found = trial.evidence()
        if found.passes(tol) or (trial.at_zero and not trial.constraints):
            return found
        top = self.rough_lambda_max(data, **options)
        for share in (0.5, 0.75, 0.9) if top else ():
            if not (typical := self.solver.solved(X, y, share * top, options)).error:
                before = trial.sizes
                trial.widen(typical.values, typical.solution.objective, 1 if lam > share * top else 1e-8)
                return found if np.array_equal(before, trial.sizes) else trial.evidence()
        return found


class _Point(NamedTuple):
    """The objective with the answer in place, and each constraint's relative violation there."""

    cost: float
    violations: Array


class _Trial:
    """An answer in a problem whose variables are optimal at `best`. Violations are relative to `sizes`."""

    def __init__(self, stated: Stated, best: list[Array], answer: Array, tol: float, noise: float) -> None:
        self.stated, self.best, self.answer, self.tol, self.noise = stated, best, answer, tol, noise
        self.others = [variable for variable in stated.variables if variable is not stated.answer]
        # Outside its domain an atom may still have a value, and a lower one.
        domain = [limit for limit in stated.cost.domain if self._on_answer_alone(limit)]
        self.constraints = [*stated.problem.constraints, *domain]
        stated.place([np.zeros(variable.shape) for variable in stated.variables])
        self.at_zero = float(np.nan_to_num(abs(stated.cost.value), posinf=0))
        self.scale, self.sides, self.reach = self.at_zero, *np.zeros((2, len(self.constraints)))
        stated.place(best)
        self.least = float(stated.cost.value)
        self.widen(best, self.least, 1)

    @property
    def sizes(self) -> Array:
        """The objective's, then each constraint's: that of its sides, or of their terms if those cancel."""
        return np.append(self.scale, np.where(self.sides > 1e-9 * self.reach, self.sides, self.reach))

    def widen(self, values: list[Array], objective: float, weight: float) -> None:
        """Let the sizes be at least `weight` times those at another point."""
        self.scale = max(self.scale, weight * abs(objective))
        if self.constraints:
            rng = np.random.default_rng(0)
            scattered = [np.abs(value).max() * rng.uniform(-1, 1, np.shape(value)) for value in values]
            self.sides = np.maximum(self.sides, weight * self._sides(values))
            self.reach = np.maximum(self.reach, weight * self._sides(scattered))

    def evidence(self) -> Evidence:
        stated, tol, sizes = self.stated, self.tol, self.sizes[1:]
        stated.place(self.best)
        slack = np.nan_to_num(self._point().violations, posinf=0).max(initial=0)
        stated.answer.project_and_assign(self.answer)
        point = self._point()
        # The optimum's other variables often serve this answer too, which saves a solve.
        served = point.violations.max(initial=0) <= tol / 100 and self._gap(point.cost) <= tol / 1000
        if solved := bool(self.others) and not served:
            point = self._minimised(point)
        gap, sign = self._gap(point.cost), -1 if isinstance(stated.problem.objective, cp.Maximize) else 1
        found = Evidence(max(gap, 0.0), sign * point.cost, rounding=self.noise + 10 * slack)
        noises = self.noise * np.fmax(self.reach / sizes, 1)
        for i, (violation, noise) in enumerate(zip(point.violations, noises, strict=True)):
            name = f"constraint {i}" if i < len(stated.problem.constraints) else "domain"
            found.require(name, violation, tol, noise)
        if outside := np.abs(stated.answer.project(self.answer) - self.answer).max():
            found.require("domain", outside / np.abs(self.answer).max(), tol, self.noise)
        if not np.isfinite(point.cost):
            found.broken.setdefault("domain", np.inf)
        # The optimum is in doubt if an answer beats it, and the other variables are only so exact.
        beaten = gap < -max(MAX_ALLOWANCE, 1e3 * point.violations.max(initial=0))
        found.gap_unresolved = beaten or (solved and 0 < gap - tol - found.allowance <= 2 * INTERIOR)
        return found

    def _minimised(self, guess: _Point) -> _Point:
        """The best point over the other variables. If none is feasible, the one that violates the least."""
        fixed = {id(self.stated.answer): cp.Constant(self.stated.answer.value)}
        cost, free = (
            self.stated.cost.tree_copy(fixed),
            [not self._on_answer_alone(c) for c in self.constraints],
        )
        linked = [
            (c.tree_copy(fixed), size)
            for c, size, f in zip(self.constraints, self.sizes[1:], free, strict=True)
            if f
        ]
        if guess.violations[np.logical_not(free)].max(initial=0) > self.tol + MAX_ALLOWANCE:
            return guess._replace(violations=np.where(free, 0, guess.violations))  # no solve can mend that
        goal, excess = cp.Minimize(0 if cost.is_constant() else cost), 0.0
        try:
            try:
                settled(cp.Problem(goal, [constraint for constraint, _ in linked]))
            except (NoSolutionError, SolverError):
                if not linked:
                    raise
                t = cp.Variable(nonneg=True)
                excess = 1.001 * float(settled(cp.Problem(cp.Minimize(t), _relaxed(linked, t))).value)
                if excess <= self.tol + MAX_ALLOWANCE and not cost.is_constant():
                    settled(cp.Problem(goal, _relaxed(linked, excess + self.noise)))
        except NoSolutionError as error:  # of the problem with the answer fixed, which rounding can cause
            raise SolverError(f"with the answer fixed, {error}") from None
        point = self._point()
        least = min(point.cost, guess.cost) if guess.violations.max(initial=0) <= self.noise else point.cost
        return _Point(least, np.where(free, np.fmin(point.violations, excess), point.violations))

    def _point(self) -> _Point:
        violations = np.array([np.max(constraint.violation()) for constraint in self.constraints])
        return _Point(
            float(self.stated.cost.value), np.where(violations == 0, 0, violations / self.sizes[1:])
        )

    def _gap(self, cost: float) -> float:
        excess = np.float64(cost - self.least)
        return float(excess and np.nan_to_num(excess / self.scale, nan=np.inf, posinf=np.inf))

    def _sides(self, values: list[Array]) -> Array:
        self.stated.place(values)
        sides = [max(np.max(abs(side.value)) for side in constraint.args) for constraint in self.constraints]
        return np.nan_to_num(sides, posinf=0)

    def _on_answer_alone(self, constraint: Any) -> bool:
        return all(variable is self.stated.answer for variable in constraint.variables())


def _relaxed(constraints: list[tuple[Any, float]], t: Any) -> list[Any]:
    """Equations and inequalities may be off by `t` times their sizes. Other cones stay as they are."""
    relaxed = []
    for constraint, size in constraints:
        if isinstance(constraint, cp.constraints.Equality):
            relaxed += [constraint.expr <= t * size, -constraint.expr <= t * size]
        else:
            inequality = isinstance(constraint, cp.constraints.Inequality)
            relaxed.append(constraint.expr <= t * size if inequality else constraint)
    return relaxed
