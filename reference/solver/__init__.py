"""How a cvxpy problem is solved: Clarabel in good units, then Newton's method on the optimality conditions.

Nothing here knows any formulation.
"""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import cvxpy as cp
import numpy as np

from sparseda.core.errors import InfeasibleError, SolverError, UnboundedError
from sparseda.reference.solver.conic import Conic
from sparseda.reference.solver.newton import refine
from sparseda.reference.solver.units import rescale

DUST = 1e-10  # the support rule: a value under this share of its variable's size is 0
TOLERANCE = 1e-12  # Clarabel's, on the gap and on feasibility
OTHER_CONES_TOLERANCE = 1e-9  # it seldom gets further with exponential, power or semidefinite cones
RESIDUAL = 1e-11  # on the optimality conditions, recomputed after Newton's method

# Clarabel's own settings, then those that rescue most of the problems on which it stalls.
_ATTEMPTS = (
    {},
    {"static_regularization_constant": 1e-11, "equilibrate_enable": False},
    {"static_regularization_constant": 1e-13, "max_step_fraction": 0.8},
    {"static_regularization_constant": 1e-6},
)


def run(problem: cp.Problem, sizes: Mapping[str, Any] | None = None) -> cp.Problem:
    """Solve `problem` in place and return it, or raise `InfeasibleError`, `UnboundedError` or `SolverError`.

    `sizes` gives the rough size of variables that are far from 1, by name, as a number or entry by entry.
    They set the units in which Clarabel works, which leaves the problem as it is.
    """
    # cvxpy's default backend is quicker on small problems, but can take time quadratic in the variables.
    backend = cp.SCIPY_CANON_BACKEND if sum(v.size for v in problem.variables()) > 500 else None
    data, chain, inverse = problem.get_problem_data(cp.CLARABEL, canon_backend=backend, solver_opts={})
    conic, units = rescale(Conic.of(data), _columns(problem, data, sizes or {}))
    tolerance = TOLERANCE if conic.is_quadratic else OTHER_CONES_TOLERANCE
    tight = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), tolerance)
    for settings in _ATTEMPTS:
        found = chain.solve_via_data(problem, data | conic.data(), solver_opts=tight | settings)
        status = str(found.status)
        if status == "PrimalInfeasible":
            raise InfeasibleError("no point meets the constraints")
        if status == "DualInfeasible":
            raise UnboundedError("the objective is unbounded")
        x, z = np.array(found.x), np.array(found.z)
        refined = refine(conic, x, z - np.array(found.s), RESIDUAL) if conic.is_quadratic else None
        if refined or status == "Solved":
            x, z = refined or (x, z)
            x[np.abs(x) <= DUST] = 0
            stats = {"solve_time": found.solve_time, "iterations": found.iterations, "obj_val": np.nan}
            answer = SimpleNamespace(x=x * units.primal, z=z * units.dual, status="Solved", **stats)
            problem.unpack_results(answer, chain, inverse)
            return problem
    raise SolverError(f"Clarabel stopped with the status {status}, at a point that is not optimal")


def _columns(problem: cp.Problem, data: Mapping[str, Any], sizes: Mapping[str, Any]) -> Any:
    """The size of each entry of the solver's x, or 0 for the variables that cvxpy has added."""
    out = np.zeros(len(data["c"]))
    offsets = data[cp.settings.PARAM_PROB].var_id_to_col
    for variable in problem.variables():
        if variable.id in offsets and not any(variable.attributes.values()):
            size = np.broadcast_to(sizes.get(variable.name(), 1.0), variable.shape).ravel(order="F")
            out[offsets[variable.id] :][: variable.size] = np.where((size > 0) & (size < np.inf), size, 1)
    return out
