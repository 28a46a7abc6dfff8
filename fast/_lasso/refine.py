"""The lasso's active-set method once more, on the columns themselves, for supports that are nearly dependent.

The problem is min ½‖ν·t − Xβ‖² + μ·Σ_j w_j|β_j|, with a ridge as further rows of X. ν is 1; or, under the
constraint tᵀXβ = 1, its multiplier. A Gram matrix squares the condition number. Where that costs the answer
its digits, the steps are taken on a singular value decomposition: slower, and rarely needed.

On a support S with signs s, the penalty is hᵀβ for h = μ·w_S·s. With X_S = UΣVᵀ, the minimiser solves
X_SᵀX_S·β = ν·X_Sᵀt − h, so that

    X_S·β = U·f,    β = VΣ⁻¹f,    where f = ν·Uᵀt − Σ⁻¹Vᵀh.

The constraint (Uᵀt)ᵀf = 1 then gives ν. Each round moves towards that minimiser. If a coefficient reaches 0
on the way, its feature leaves. If none does, the worst violator of |x_jᵀr| ≤ μ·w_j at the residual r enters.
"""

from typing import NamedTuple

import numpy as np

from sparseda.core.child import decompose
from sparseda.core.data import Array
from sparseda.core.errors import SolverError
from sparseda.fast._common.jit import kernel
from sparseda.fast._common.vectors import EPS
from sparseda.fast._lasso.optimality import measure_gap
from sparseda.fast._lasso.state import Problem, State, Status
from sparseda.fast._lasso.working_set import WorkingSet

# A round changes the support by one feature, so this many allow it to be replaced many times over.
MIN_ROUNDS = 1000
ROUNDS_PER_ROW = 50
# The rounding error of x_jᵀr, over ‖x_j‖·‖ν·t‖.
GRADIENT_ROUNDING = 4 * EPS
# A singular value under this share of the largest is rounding error.
LEAST_SINGULAR_VALUE = 8 * EPS


class _Minimiser(NamedTuple):
    """The minimiser on a support with fixed signs."""

    beta: Array
    residual: Array
    nu: float


def refine(
    working_set: WorkingSet, scores: Array, mu: float, features: Array, beta: Array, status: Status
) -> tuple[Array, Array]:
    """Solve at `mu` from `beta` on `features`, and return the selected features and their coefficients.

    The target t has the class `scores`. `status` is updated to describe the new solution.
    """
    if working_set.use_descent:
        raise SolverError("the selected columns are too nearly dependent for plain descent; use polish=True")
    design = working_set.design
    target = design.by_row(scores)
    target_norm = float(np.linalg.norm(target))
    thresholds = mu * working_set.weights
    features = features[beta != 0]
    beta = beta[beta != 0]
    signs = np.sign(beta)
    is_barred = np.zeros(design.p, dtype=bool)

    for _ in range(MIN_ROUNDS + ROUNDS_PER_ROW * design.n):
        goal = _minimise_on_support(working_set, features, target, thresholds[features] * signs)
        crosses_zero = signs * goal.beta <= 0
        if crosses_zero.any():
            shares = np.where(crosses_zero, 0.0, np.inf)
            np.divide(beta, beta - goal.beta, out=shares, where=crosses_zero & (beta != 0))
            leaving = shares.argmin()
            # A feature that leaves before it has moved came in on a rounding error, and would do so again.
            is_barred[features[leaving]] = beta[leaving] == 0
            beta = np.delete(beta + shares[leaving] * (goal.beta - beta), leaving)
            features = np.delete(features, leaving)
            signs = np.delete(signs, leaving)
            continue

        beta = goal.beta
        gradient = design.dot(goal.residual[None], working_set.between)[0]
        rounding = GRADIENT_ROUNDING * goal.nu * target_norm
        allowed = (1 + working_set.state.tol / 4) * thresholds + rounding * working_set.norms
        violations = np.abs(gradient) - allowed
        violations[features] = 0
        violations[is_barred] = 0
        worst = violations.argmax()
        if violations[worst] <= 0:
            status["nu"] = goal.nu
            problem = Problem(working_set.correlations(scores), target_norm, mu)
            _record_gap(working_set, problem, features, beta, gradient, rounding, status)
            return features, beta
        features = np.append(features, worst)
        beta = np.append(beta, 0)
        signs = np.append(signs, np.sign(gradient[worst]))
    raise SolverError(
        "the selected columns are too nearly dependent for float64 at this lam; use a larger one"
    )


def _minimise_on_support(working_set: WorkingSet, features: Array, target: Array, h: Array) -> _Minimiser:
    """Minimise ½‖ν·t − Xβ‖² + ½·ridge·‖β‖² + hᵀβ on `features`, with the columns scaled to unit length."""
    n = len(target)
    size = len(features)
    if not size:
        return _Minimiser(np.empty(0), target, 1.0)
    norms = working_set.norms[features]
    columns = working_set.design.columns(features, working_set.between).T
    if working_set.ridge or size > n:  # with no ridge, rows of zeros make V square
        columns = np.vstack([columns, np.sqrt(working_set.ridge) * np.eye(size)])
    U, singular_values, Vt = decompose(np.linalg.svd, columns / norms, full_matrices=False)
    U = U[:n]
    # Along a null direction the floor makes the step so long that it meets a sign change.
    singular_values = np.maximum(singular_values, LEAST_SINGULAR_VALUE * singular_values[0])

    target_part = target @ U
    penalty_part = Vt @ (h / norms) / singular_values
    nu = 1.0
    if working_set.state.constrained:
        nu = (1 + target_part @ penalty_part) / (target_part @ target_part)
    f = nu * target_part - penalty_part
    return _Minimiser((f / singular_values) @ Vt / norms, nu * target - U @ f, nu)


def _record_gap(
    working_set: WorkingSet,
    problem: Problem,
    features: Array,
    beta: Array,
    residual_products: Array,
    rounding: float,
    status: Status,
) -> None:
    """Put the duality gap on all features into `status`. `residual_products` is Xᵀr without the ridge."""
    p = working_set.design.p
    dense_beta = np.zeros(p)
    dense_beta[features] = beta
    gradient = residual_products - working_set.ridge * dense_beta

    # The step was exact, so the violations that it left on the support show how large rounding errors are.
    violations = np.abs(gradient[features] - problem.mu * working_set.weights[features] * np.sign(beta))
    rounding += 2 * (violations / working_set.norms[features]).max(initial=0)
    state = working_set.state._replace(
        norms=working_set.norms,
        weights=working_set.weights,
        beta=dense_beta,
        gradient=gradient,
        status=status,
        m=p,
    )
    _measure_gap(state, problem, rounding)
    status["rounding"] = np.inf  # βᵀGβ is not to be trusted here, so the objective must come from the columns


@kernel
def _measure_gap(state: State, problem: Problem, rounding: float) -> None:
    """Call `measure_gap` from Python. This entry is compiled only if some solution needs refining."""
    measure_gap(state, problem, rounding)
