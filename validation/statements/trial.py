"""One answer in a statement's problem: fix it, minimise over the other variables, and measure the rest.

The gap is the excess of that cost over the optimum's. The conditions are the statement's own constraints,
each by its number, and the *domain* of the objective and of the answer variable. Each is relative to a
*size*: the largest that the objective, or that constraint's sides, has at the points seen so far.
"""

from typing import NamedTuple

import cvxpy as cp
import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import NoSolutionError, SolverError
from sparseda.reference._support.solver import INTERIOR
from sparseda.validation.certificates.evidence import MAX_ALLOWANCE, NEAR, Evidence, nan_as_infinity
from sparseda.validation.statements.solver import run_or_raise
from sparseda.validation.statements.stated import Stated

# Sides that are under this share of their terms have cancelled, as in `x - y == 0`.
_CANCELLED = 1e-9

# The least violation is widened by this factor, so that the problem which allows it has an interior.
_ROOM = 1.001

# A point that violates a constraint by a share v may lower the cost by up to this many times v.
_MAX_GAIN_FROM_VIOLATION = 1e3


class _Point(NamedTuple):
    """The cost at the variables' present values, and each constraint's relative violation there."""

    cost: float
    violations: Array

    @property
    def worst_violation(self) -> float:
        return self.violations.max(initial=0)


class _Sized(NamedTuple):
    """A constraint, with the size that its violation is relative to."""

    constraint: cp.Constraint
    size: float


class Trial:
    """An answer in a problem whose variables are optimal at the values `optimum`.

    The answer is `given` as pairs of a variable and its value: the coefficients, and any others that it has.
    `noise` is the relative error that rounding may leave in a sum over the data.
    """

    def __init__(
        self,
        stated: Stated,
        optimum: list[Array],
        given: list[tuple[cp.Variable, Array]],
        tol: float,
        noise: float,
    ) -> None:
        self.stated = stated
        self.optimum = optimum
        self.given = given
        self._given_ids = {id(variable) for variable, _ in given}
        self.tol = tol
        self.noise = noise

        # Outside its domain a function may still have a value, and a lower one.
        domain = [limit for limit in stated.cost.domain if self._is_on_answer_alone(limit)]
        self.constraints = [*stated.problem.constraints, *domain]

        stated.assign([np.zeros(variable.shape) for variable in stated.variables])
        self.cost_at_zero = float(np.nan_to_num(abs(stated.cost.value), posinf=0))
        stated.assign(optimum)
        self.least_cost = float(stated.cost.value)

        self._cost_size = self.cost_at_zero
        self._side_sizes = np.zeros(len(self.constraints))
        self._term_sizes = np.zeros(len(self.constraints))
        self.widen(optimum, self.least_cost, weight=1)

    @property
    def sizes(self) -> Array:
        """The objective's size, and then each constraint's."""
        return np.append(self._cost_size, self._constraint_sizes)

    @property
    def _constraint_sizes(self) -> Array:
        """The size of each constraint's sides, or of their terms if those cancel."""
        return np.where(self._side_sizes > _CANCELLED * self._term_sizes, self._side_sizes, self._term_sizes)

    def widen(self, values: list[Array], objective: float, weight: float) -> None:
        """Let the sizes be at least `weight` times those at the point where the variables have `values`."""
        self._cost_size = max(self._cost_size, weight * abs(objective))
        if not self.constraints:
            return
        # At random values of the same size, a constraint's terms do not cancel.
        rng = np.random.default_rng(0)
        scattered = [np.abs(value).max() * rng.uniform(-1, 1, np.shape(value)) for value in values]
        self._side_sizes = np.maximum(self._side_sizes, weight * self._larger_sides(values))
        self._term_sizes = np.maximum(self._term_sizes, weight * self._larger_sides(scattered))

    def evidence(self) -> Evidence:
        """The evidence on the answer, at the present sizes."""
        stated = self.stated
        stated.assign(self.optimum)
        violation_at_optimum = np.nan_to_num(self._point().violations, posinf=0).max(initial=0)

        # The optimum's other variables often serve this answer too, well within `tol`. That saves a solve.
        for variable, value in self.given:
            variable.project_and_assign(value)
        point = self._point()
        they_serve = point.worst_violation <= self.tol / 100 and self._gap(point.cost) <= self.tol / 1000
        needs_solve = len(stated.variables) > len(self._given_ids) and not they_serve
        if needs_solve:
            point = self._minimised(point)

        gap = self._gap(point.cost)
        rounding = self.noise + 10 * violation_at_optimum  # an optimum that is infeasible may be too low
        evidence = Evidence(max(gap, 0.0), objective=stated.sign * point.cost, rounding=rounding)
        self._check_conditions(evidence, point)

        # The optimum is in doubt if an answer beats it, and the other variables are only so exact.
        beats_optimum = gap < -max(MAX_ALLOWANCE, _MAX_GAIN_FROM_VIOLATION * point.worst_violation)
        fails_by_solver_error = needs_solve and 0 < gap - self.tol - evidence.allowance <= 2 * INTERIOR
        evidence.gap_unresolved = beats_optimum or fails_by_solver_error
        return evidence

    def _check_conditions(self, evidence: Evidence, point: _Point) -> None:
        noises = self.noise * np.fmax(self._term_sizes / self._constraint_sizes, 1)
        for index, (violation, noise) in enumerate(zip(point.violations, noises, strict=True)):
            is_stated = index < len(self.stated.problem.constraints)
            evidence.require(f"constraint {index}" if is_stated else "domain", violation, self.tol, noise)

        # A variable's attributes, such as `nonneg`, are constraints too.
        for variable, value in self.given:
            outside = np.abs(variable.project(value) - value).max()
            if outside:
                evidence.require("domain", outside / np.abs(value).max(), self.tol, self.noise)
        if not np.isfinite(point.cost):
            evidence.broken.setdefault("domain", np.inf)

    def _minimised(self, guess: _Point) -> _Point:
        """The best point over the other variables. If none is feasible, the one that violates the least."""
        involves_others = np.array(
            [not self._is_on_answer_alone(each) for each in self.constraints], dtype=bool
        )
        if guess.violations[~involves_others].max(initial=0) > NEAR:  # it is wrong, whatever the others are
            return _Point(guess.cost, np.where(involves_others, 0, guess.violations))

        fixed_answer = {id(variable): cp.Constant(variable.value) for variable, _ in self.given}
        cost = self.stated.cost.tree_copy(fixed_answer)
        constraints = [
            _Sized(self.constraints[index].tree_copy(fixed_answer), self._constraint_sizes[index])
            for index in np.flatnonzero(involves_others)
        ]
        try:
            least_violation = self._solve_for_others(cost, constraints)
        except NoSolutionError as error:  # of the problem with the answer fixed, which rounding can cause
            raise SolverError(f"with the answer fixed, {error}") from None

        point = self._point()
        guess_is_feasible = guess.worst_violation <= self.noise
        least_cost = min(point.cost, guess.cost) if guess_is_feasible else point.cost
        # What Clarabel leaves beyond the least violation is its own error, and not the answer's.
        violations = np.where(involves_others, np.fmin(point.violations, least_violation), point.violations)
        return _Point(least_cost, violations)

    def _solve_for_others(self, cost: cp.Expression, constraints: list[_Sized]) -> float:
        """Give the other variables their best values, and return the relative violation that this needs."""
        objective = cp.Minimize(0 if cost.is_constant() else cost)
        try:
            run_or_raise(cp.Problem(objective, [each.constraint for each in constraints]))
        except (NoSolutionError, SolverError):
            if not constraints:
                raise
        else:
            return 0.0

        violation = cp.Variable(nonneg=True)
        least_violating = run_or_raise(cp.Problem(cp.Minimize(violation), _relaxed(constraints, violation)))
        least_violation = _ROOM * float(least_violating.value)
        if least_violation <= NEAR and not cost.is_constant():
            run_or_raise(cp.Problem(objective, _relaxed(constraints, least_violation + self.noise)))
        return least_violation

    def _point(self) -> _Point:
        violations = np.array([np.max(constraint.violation()) for constraint in self.constraints])
        relative = np.where(violations == 0, 0, violations / self._constraint_sizes)
        return _Point(float(self.stated.cost.value), relative)

    def _gap(self, cost: float) -> float:
        """The relative excess of `cost` over the optimum's. It is negative if `cost` is lower."""
        if cost == self.least_cost:
            return 0.0
        return float(nan_as_infinity(np.divide(cost - self.least_cost, self._cost_size)))

    def _larger_sides(self, values: list[Array]) -> Array:
        """The largest entry on either side of each constraint, once the variables have these values."""
        self.stated.assign(values)
        sides = [max(np.max(abs(side.value)) for side in constraint.args) for constraint in self.constraints]
        return np.nan_to_num(sides, posinf=0)

    def _is_on_answer_alone(self, constraint: cp.Constraint) -> bool:
        return all(id(variable) in self._given_ids for variable in constraint.variables())


def _relaxed(constraints: list[_Sized], violation: cp.Variable | float) -> list[cp.Constraint]:
    """Equations and inequalities may be off by `violation` times their sizes. Other cones are unchanged."""
    relaxed = []
    for constraint, size in constraints:
        if isinstance(constraint, cp.constraints.Equality):
            relaxed.append(constraint.expr <= violation * size)
            relaxed.append(-constraint.expr <= violation * size)
        elif isinstance(constraint, cp.constraints.Inequality):
            relaxed.append(constraint.expr <= violation * size)
        else:
            relaxed.append(constraint)
    return relaxed
