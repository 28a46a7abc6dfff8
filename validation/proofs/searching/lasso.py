"""An active-set method for one direction, in rationals.

For given signs s on the active features, the minimiser of the smooth problem solves

    Hβ − ν·c = −λ·w∘s,    with    cᵀβ = 1 under the constraint, or else ν = the scale of c.

The method moves towards that point, and drops a feature that reaches 0 on the way. Once there, it takes in
the feature that most exceeds its limit. The objective falls with each of those, so the method ends.
"""

import numpy as np
from flint import fmpq

from sparseda.core.data import Array
from sparseda.validation.proofs.checking.lasso import Candidate
from sparseda.validation.proofs.checking.numbers import (
    ONE,
    ZERO,
    appended,
    null_space,
    rationals,
    require,
    sign,
    signs,
    solve,
    zeros,
)
from sparseda.validation.proofs.checking.quadratic import Quadratic, WorkingSet
from sparseda.validation.proofs.searching.hint import Hint


def start(problem: Quadratic, hint: Hint) -> tuple[WorkingSet, Array]:
    """The hint as a rational β on its own support, scaled to meet the constraint if there is one."""
    working_set = WorkingSet(problem, hint.support(problem))
    beta = rationals(hint.B[working_set.features, 0])
    if problem.is_constrained:
        constrained = (working_set.C[:, 0] * beta).sum()
        require(constrained != 0, "no multiple of the hint meets the constraint")
        beta = beta / constrained
    return working_set, beta


def minimise(working_set: WorkingSet, beta: Array, lam: fmpq, scale: fmpq) -> Candidate:
    """The minimiser on all the features, from a feasible β."""
    beta, nu = _descend(working_set, beta, signs(beta), lam, scale)
    while True:
        g = working_set.gradient(beta[:, None], [nu])[:, 0]
        excess = abs(g) - lam * working_set.weights
        if (excess > 0).any():
            entering = excess.argmax()
            active_signs = signs(beta)
            active_signs[entering] = sign(g[entering])
            beta, nu = _descend(working_set, beta, active_signs, lam, scale)
            continue
        missing = working_set.in_doubt(beta[:, None], [nu], lam)
        if not len(missing):
            return Candidate(working_set, beta, nu)
        working_set = working_set.grown(missing)
        beta = working_set.padded(beta)


def stationarity_matrix(working_set: WorkingSet, active: Array) -> Array:
    """The matrix of the equations for β on the active features and then ν."""
    working_set.problem.data.require_small(len(active))
    c = working_set.C[active]
    last_row = appended(c, ZERO) if working_set.problem.is_constrained else appended(zeros(len(c)), ONE)
    return np.vstack([np.hstack([working_set.H[np.ix_(active, active)], -c]), last_row])


def _descend(
    working_set: WorkingSet, beta: Array, active_signs: Array, lam: fmpq, scale: fmpq
) -> tuple[Array, fmpq]:
    """A β that is stationary on its own support and has some of these signs, with its ν."""
    beta = beta.copy()
    active = np.flatnonzero(active_signs)
    while True:
        s = rationals(active_signs[active])
        slopes = lam * working_set.weights[active] * s
        matrix = stationarity_matrix(working_set, active)
        try:
            solution = solve(matrix, appended(-slopes, scale)[:, None])[:, 0]
        except ZeroDivisionError:
            step = _flat_descent(matrix, slopes - scale * working_set.C[active, 0], s)
        else:
            if (solution[:-1] * s > 0).all():
                beta[active] = solution[:-1]
                return beta, solution[-1]
            step = solution[:-1] - beta[active]

        is_falling = step * s < 0
        if is_falling.any():
            beta[active] += step * (-beta[active][is_falling] / step[is_falling]).min()
        active = active[beta[active] != 0]


def _flat_descent(matrix: Array, slopes: Array, s: Array) -> Array:
    """A step that H does not see, which takes some feature towards 0 and does not raise the objective."""
    step = null_space(matrix)[:-1, 0]
    slope = (slopes * step).sum()
    if slope > 0 or (slope == 0 and (step * s >= 0).all()):
        step = -step
    require((step * s < 0).any(), "the objective falls without bound")
    return step
