"""How a cvxpy problem is solved: rescale, solve, refine, check, and if that fails rescale and repeat.

cvxpy reduces a problem to min ½xᵀPx + qᵀx subject to Ax + s = b, with s in a cone, and hands it to
`CheckedClarabel` as to any custom solver. A point w = (x, z) holds the variables and the multipliers.
Clarabel's status is never taken on trust: a point must pass the optimality conditions, and a claim that
there is no solution must come with a ray that proves it. Nothing here knows any formulation.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.reductions.solvers.conic_solvers.clarabel_conif import CLARABEL

from sparseda.core.child import in_child_process
from sparseda.core.data import Array
from sparseda.core.errors import InfeasibleError, InputError, SolverError, UnboundedError
from sparseda.reference._support.solver.check import ROUNDING, checked, proves_infeasible, proves_unbounded
from sparseda.reference._support.solver.conic import Conic, Point
from sparseda.reference._support.solver.newton import refine
from sparseda.reference._support.solver.units import Units, units_from_data, units_from_point

REFINED = 1e-11  # on each optimality condition, after Newton's method
INTERIOR = 1e-8  # on each, at Clarabel's own point

# These are Clarabel's names for the three outcomes.
_SOLVED = "Solved"
_INFEASIBLE = "PrimalInfeasible"
_UNBOUNDED = "DualInfeasible"

_DAMPINGS = (1e-7, 1e-13)  # the second is for an objective that is nearly flat in some direction
_SMALL_PROBLEM = 500  # variables; beyond that, cvxpy's default backend can take quadratic time and memory
# With more entries than this in P and A, one call of Clarabel's can take most of a second.
_MOST_ENTRIES_IN_PROCESS = 50_000
_STANDARD_FORM = ("P", "c", "A", "b", "dims")  # the keys of cvxpy's problem data that Clarabel needs
_TOLERANCES = ["tol_gap_abs", "tol_gap_rel", "tol_feas"]
_SETTINGS = dict.fromkeys([*_TOLERANCES, "tol_infeas_rel"], 1e-12)
# Each attempt starts in the units of the one before's answer. The later settings rescue most stalls.
_ATTEMPTS: list[dict[str, float]] = [
    {},
    {},
    dict.fromkeys(_TOLERANCES, 1e-10),  # on some cones, Clarabel loses accuracy in trying for more
    dict.fromkeys(_TOLERANCES, 1e-9) | {"static_regularization_constant": 1e-6},
    {"static_regularization_constant": 1e-11, "equilibrate_enable": False},
    {"static_regularization_constant": 1e-5, "max_step_fraction": 0.8},
]


def run(problem: cp.Problem) -> cp.Problem:
    """Solve any continuous convex cvxpy problem tightly, and check the optimum.

    The check does not depend on the problem's units, and a variable that is 0 at the optimum is exactly 0.
    A problem with parameters is compiled once, and each run starts from the answer of the one before.
    A large problem is solved in a child process, so that Ctrl-C stops it at once.

    Parameters
    ----------
    problem : cvxpy.Problem
        A problem that is convex by cvxpy's rules (DCP), with no integer variable.

    Returns
    -------
    cvxpy.Problem
        The same problem, with its `value` and the values of its variables and duals.

    Raises
    ------
    InputError
        If the problem is not of that kind, or its data hold NaN or infinity.
    InfeasibleError
        If no point meets the constraints.
    UnboundedError
        If the objective has no bound.
    SolverError
        If no answer of Clarabel's passes the check.

    Examples
    --------
    >>> import cvxpy as cp
    >>> from sparseda import reference
    >>> x = cp.Variable(2)
    >>> problem = reference.run(cp.Problem(cp.Minimize(cp.sum_squares(x - [3, 1]) / 2 + cp.norm1(x))))
    >>> x.value.round(12).tolist()
    [2.0, 0.0]
    """
    if not problem.is_dcp() or problem.is_mixed_integer():
        raise InputError("the problem must be convex by cvxpy's rules (DCP), with no integer variable")
    n_variables = sum(variable.size for variable in problem.variables())
    backend = cp.SCIPY_CANON_BACKEND if n_variables > _SMALL_PROBLEM else None
    problem.solve(solver=_SOLVER, warm_start=True, canon_backend=backend)
    if problem.status == cp.INFEASIBLE:
        raise InfeasibleError("no point meets the constraints")
    if problem.status == cp.UNBOUNDED:
        raise UnboundedError("the objective is unbounded")
    return problem


class _Outcome(NamedTuple):
    """A status, and the point that proves it, which is in `units`."""

    status: str
    point: Point
    units: Units


class _Result(NamedTuple):
    """What cvxpy reads of a result, under the names that Clarabel's own results have."""

    status: str
    x: Array
    z: Array
    obj_val: float
    solve_time: float | None = None
    iterations: int | None = None


class CheckedClarabel(CLARABEL):
    """cvxpy's interface to Clarabel, whose results are refined and checked before cvxpy sees them."""

    def name(self) -> str:
        """The name under which cvxpy knows this solver."""
        return "CHECKED_CLARABEL"

    def solve_via_data(
        self,
        data: Mapping[str, Any],
        warm_start: bool,
        verbose: bool,
        solver_opts: object,
        solver_cache: dict[str, _Outcome] | None = None,
    ) -> _Result:
        """The status, and at an optimum its value, x and z. cvxpy keeps `solver_cache` with the problem."""
        cache = {} if solver_cache is None else solver_cache
        previous = cache.pop(self.name(), None)
        standard_form = {key: data[key] for key in _STANDARD_FORM if key in data}
        solve = partial(self._solve, standard_form, previous)
        n_entries = sum(data[key].nnz for key in ("P", "A") if key in data)
        outcome = solve() if n_entries <= _MOST_ENTRIES_IN_PROCESS else in_child_process(solve)
        with np.errstate(all="ignore"):  # a ray may overflow
            x, z = np.split(outcome.point.w * outcome.units.w, [len(data["c"])])
        if outcome.status != _SOLVED:
            return _Result(outcome.status, x, z, np.nan)

        cache[self.name()] = outcome
        value = data["c"] @ x
        if "P" in data:
            value += x @ (data["P"] @ x) / 2
        return _Result(_SOLVED, x, z, value)

    def _solve(self, data: Mapping[str, Any], previous: _Outcome | None) -> _Outcome:
        """The checked outcome, from the `previous` one if Newton's method can, or else from Clarabel."""
        conic = Conic.of(data)
        if not (np.isfinite(conic.entries).all() and np.isfinite(conic.c).all()):
            raise InputError("the problem's data hold NaN or infinity")
        with np.errstate(all="ignore"):  # a point that overflows fails its check
            return _continued(conic, previous) or self._search(conic, data)

    def _search(self, stated: Conic, data: Mapping[str, Any]) -> _Outcome:
        """The first refined optimum or proved ray; or else the first point that passes as it is."""
        units = units_from_data(stated)
        unrefined = None
        for settings in _ATTEMPTS:
            conic = units.applied(stated)
            found = super().solve_via_data({**data, **conic.matrices()}, False, False, _SETTINGS | settings)
            point = Point(np.r_[found.x, found.z], np.r_[np.zeros(conic.n), found.s])
            status = str(found.status)  # it may begin with "Almost"
            if status.endswith(_INFEASIBLE) and proves_infeasible(conic, point, INTERIOR):
                return _Outcome(_INFEASIBLE, point, units)
            if status.endswith(_UNBOUNDED) and proves_unbounded(conic, point, INTERIOR):
                return _Outcome(_UNBOUNDED, point, units)

            refined = _refined(conic, point)
            if refined is not None:
                return _Outcome(_SOLVED, refined, units)
            interior = checked(conic, point, INTERIOR, INTERIOR) if unrefined is None else None
            if interior is not None:
                unrefined = _Outcome(_SOLVED, interior, units)
                if not conic.is_quadratic.all():  # no later attempt could be refined either
                    break
            units = units_from_point(conic, units, point.w)
        if unrefined is None:
            raise SolverError(f"no answer of Clarabel's passed the check; its last status was {status}")
        return unrefined


def _continued(conic: Conic, previous: _Outcome | None) -> _Outcome | None:
    """The optimum, if Newton's method reaches it from the one at the problem's last parameters."""
    if previous is None:
        return None
    point = _refined(previous.units.applied(conic), previous.point)
    return None if point is None else _Outcome(_SOLVED, point, previous.units)


def _refined(conic: Conic, start: Point) -> Point | None:
    """A checked optimum by Newton's method, which knows only linear and second-order cones; or None."""
    if not conic.is_quadratic.all():
        return None
    for damping in _DAMPINGS:
        point = checked(conic, refine(conic, start, damping), REFINED, ROUNDING)
        if point is not None:
            return point
    return None


_SOLVER = CheckedClarabel()
