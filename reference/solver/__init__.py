"""How a cvxpy problem is solved: Clarabel in good units, then Newton's method on the optimality conditions.

Nothing here knows any formulation.
"""

from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any

import cvxpy as cp
import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import InfeasibleError, SolverError, UnboundedError
from sparseda.reference.solver.conic import Conic
from sparseda.reference.solver.newton import refine
from sparseda.reference.solver.units import rescale

DUST = 1e-10  # the support rule: a value under this share of its variable's size is 0
TOLERANCE = 1e-12  # Clarabel's, on the gap and on feasibility
REFINED = 1e-11  # on the optimality conditions, after Newton's method
LAST_RESORT = 1e-9  # on the optimality conditions, recomputed, if every attempt stops short

# Clarabel's own settings, then those that rescue most of the problems on which it stalls.
_ATTEMPTS: list[dict[str, Any]] = [
    {},
    {"static_regularization_constant": 1e-6},
    {"static_regularization_constant": 1e-11, "equilibrate_enable": False},
    {"static_regularization_constant": 1e-5, "max_step_fraction": 0.8},
]


def run(problem: cp.Problem, sizes: Mapping[str, Any] | None = None) -> cp.Problem:
    """Solve `problem` in place and return it, or raise `InfeasibleError`, `UnboundedError` or `SolverError`.

    `sizes` gives the rough size of variables that are far from 1, by name, as a number or entry by entry.
    They set the units in which Clarabel works, which leaves the problem as it is.
    """
    # cvxpy's default backend is quicker on small problems, but can take time quadratic in the variables.
    backend = cp.SCIPY_CANON_BACKEND if sum(v.size for v in problem.variables()) > 500 else None
    data, chain, inverse = problem.get_problem_data(cp.CLARABEL, canon_backend=backend, solver_opts={})
    conic, units = rescale(Conic.of(data), _columns(problem, data, sizes or {}))

    def clarabel(settings: dict[str, Any]) -> Any:
        tight = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), TOLERANCE)
        return chain.solve_via_data(problem, data | conic.data(), solver_opts=tight | settings)

    found, x, z = _optimum(conic, map(clarabel, _ATTEMPTS))
    x[np.abs(x) <= DUST] = 0
    stats = {"solve_time": found.solve_time, "iterations": found.iterations, "obj_val": np.nan}
    answer = SimpleNamespace(x=x * units.primal, z=z * units.dual, status="Solved", **stats)
    problem.unpack_results(answer, chain, inverse)
    return problem


def _optimum(conic: Conic, attempts: Iterable[Any]) -> tuple[Any, Array, Array]:
    """The first of Clarabel's results that is optimal, by its status or by the conditions, with (x, z)."""
    nearest, least = None, LAST_RESORT
    for found in attempts:
        status = str(found.status)
        if status == "PrimalInfeasible":
            raise InfeasibleError("no point meets the constraints")
        if status == "DualInfeasible":
            raise UnboundedError("the objective is unbounded")
        x, s, z = map(np.array, (found.x, found.s, found.z))
        if conic.is_quadratic and (refined := refine(conic, x, z - s, REFINED)):
            return found, *refined
        if status == "Solved":
            return found, x, z
        if status == "AlmostSolved" and (error := max(conic.residual(x, s, z)[1], s @ z)) <= least:
            nearest, least = (found, x, z), error
    if nearest is None:
        raise SolverError(f"Clarabel stopped with the status {status}, at a point that is not optimal")
    return nearest


def _columns(problem: cp.Problem, data: Mapping[str, Any], sizes: Mapping[str, Any]) -> Array:
    """The size of each entry of the solver's x, or 0 for the variables that cvxpy has added."""
    out = np.zeros(len(data["c"]))
    offsets = data[cp.settings.PARAM_PROB].var_id_to_col
    for variable in problem.variables():
        if variable.id in offsets and not any(variable.attributes.values()):
            size = np.broadcast_to(sizes.get(variable.name(), 1.0), variable.shape).ravel(order="F")
            out[offsets[variable.id] :][: variable.size] = np.where((size > 0) & (size < np.inf), size, 1)
    return out
