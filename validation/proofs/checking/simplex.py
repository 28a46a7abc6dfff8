"""The simplex method in rationals, for small linear programmes whose origin is feasible."""

import numpy as np

from sparseda.core.data import Array
from sparseda.validation.proofs.checking.numbers import ONE, zeros


def maximise(gains: Array, matrix: Array, limits: Array) -> tuple[Array, Array] | None:
    """max gainsᵀx, for x ≥ 0 with matrix·x ≤ limits, where limits ≥ 0.

    It gives x and the constraints' multipliers, or None if there is no maximum. Every tie goes to the first
    variable, which is Bland's rule against cycling.
    """
    n_rows, n_variables = matrix.shape
    basis = n_variables + np.arange(n_rows)  # A slack variable for each row follows those of x.
    tableau = zeros(n_rows + 1, n_variables + n_rows + 1)
    tableau[:n_rows, :n_variables] = matrix
    tableau[np.arange(n_rows), basis] = ONE
    tableau[:n_rows, -1] = limits
    tableau[-1, :n_variables] = -gains

    while (tableau[-1, :-1] < 0).any():
        entering = int(np.argmax(tableau[-1, :-1] < 0))
        blocking = np.flatnonzero(tableau[:n_rows, entering] > 0)
        if not len(blocking):
            return None
        _, _, row = min((tableau[i, -1] / tableau[i, entering], basis[i], i) for i in blocking)
        tableau[row] = tableau[row] / tableau[row, entering]
        for other in np.flatnonzero(tableau[:, entering] != 0):
            if other != row:
                tableau[other] = tableau[other] - tableau[row] * tableau[other, entering]
        basis[row] = entering

    values = zeros(n_variables + n_rows)
    values[basis] = tableau[:n_rows, -1]
    return values[:n_variables], tableau[-1, n_variables:-1]
