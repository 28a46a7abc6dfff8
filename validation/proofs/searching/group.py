"""Newton's method for several directions, at the balls' precision but with no bounds on its error.

A step stops where some a_j reaches 0, and drops that feature. After convergence, the feature that most
exceeds its limit comes in at a_j = 0.
"""

import numpy as np
from flint import arb, arb_mat, fmpq

from sparseda.core.data import Array
from sparseda.validation.proofs.checking.group import Candidate, Equations, multiples
from sparseda.validation.proofs.checking.numbers import NotProvedError, as_array, as_matrix, balls, zeros
from sparseda.validation.proofs.checking.quadratic import Quadratic, WorkingSet
from sparseda.validation.proofs.searching.hint import Hint

# After a relative step this small, the error is about its square, and well inside the checker's box.
CONVERGED = 2.0**-75
TIE = 2.0**-100  # A feature that exceeds its limit by a smaller share is left for the checker to settle.
MOST_STEPS = 100  # A solver's answer needs two or three.

_midpoints = np.vectorize(lambda value: arb(value).mid(), otypes=[object])


def minimise(problem: Quadratic, lam: fmpq, hint: Hint) -> Candidate:
    """A candidate that meets the conditions on all the features to many digits."""
    working_set = WorkingSet(problem, hint.support(problem))
    selected, a = _start(working_set, lam, hint)
    for _ in range(MOST_STEPS):
        problem.data.require_small(len(selected))
        equations = Equations(working_set, selected, lam, _solve_approximately)
        penalised = selected[equations.is_penalised]
        step = _midpoints(equations.newton_step(a[penalised], around=a[penalised]))
        leaving = np.flatnonzero(a[penalised] + step <= 0)
        if len(leaving):
            shares = _midpoints(-a[penalised][leaving] / step[leaving])
            a[penalised] = _midpoints(a[penalised] + step * shares.min())
            selected = selected[selected != penalised[leaving[shares.argmin()]]]
            continue
        a[penalised] = _midpoints(a[penalised] + step)
        if not (abs(step) < CONVERGED * a[penalised]).all():
            continue

        working_set, entering = _find_violator(
            working_set, selected, equations.coefficients(a[penalised]), lam
        )
        if entering is None:
            return Candidate(working_set, selected, a[penalised])
        a = balls(working_set.padded(a))
        a[entering] = arb(0)
        selected = np.append(selected, entering)
    raise NotProvedError("Newton's method did not converge from the hint")


def _start(working_set: WorkingSet, lam: fmpq, hint: Hint) -> tuple[Array, Array]:
    """The hint's features, with copies merged into the first of them, and a = ‖B_j‖/(λw_j) at every place."""
    sizes = balls(np.hypot.reduce(np.abs(hint.B[working_set.features]), axis=1))
    selected = np.zeros(0, dtype=int)
    for place in range(len(sizes)):
        factors = abs(multiples(working_set, place, selected))
        if (factors > 0).any():
            sizes[selected] += factors * sizes[place]
        else:
            selected = np.append(selected, place)
    limits = lam * working_set.weights
    sizes[limits > 0] /= limits[limits > 0]
    return selected, _midpoints(sizes)


def _find_violator(
    working_set: WorkingSet, selected: Array, values: Array, lam: fmpq
) -> tuple[WorkingSet, int | None]:
    """The place of the feature that most exceeds its limit, if any does, in a working set that holds it."""
    scales = working_set.problem.scales
    while True:
        B = zeros(*working_set.C.shape)
        B[selected] = _midpoints(values)
        g = working_set.gradient(B, scales)
        # Without a penalty the limit is 0, so a tie is measured by the size of the gradient's terms.
        margins = TIE * balls(abs(working_set.C).sum(axis=1) * abs(np.array(scales)).sum())
        excess = _midpoints((g * g).sum(axis=1) - (lam * working_set.weights + margins) ** 2)
        excess[selected] = arb(0)
        if (excess > 0).any():
            return working_set, int(excess.argmax())
        missing = working_set.in_doubt(B, scales, lam)
        if not len(missing):
            return working_set, None
        working_set = working_set.grown(missing)


def _solve_approximately(matrix: Array, right_sides: Array) -> Array:
    try:
        return as_array(arb_mat(as_matrix(matrix)).solve(arb_mat(as_matrix(right_sides)), algorithm="approx"))
    except ZeroDivisionError:
        raise NotProvedError("the selected features are dependent") from None
