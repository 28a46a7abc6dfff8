"""A vertex of the Dantzig selector: from the hint's basis, or else by the simplex method."""

from contextlib import suppress

import numpy as np
from flint import fmpq

from sparseda.core.data import Array
from sparseda.validation.proofs.checking import dantzig
from sparseda.validation.proofs.checking.dantzig import Candidate
from sparseda.validation.proofs.checking.numbers import (
    ONE,
    NotProvedError,
    product,
    rationals,
    require,
    signs,
    solve,
    zeros,
)
from sparseda.validation.proofs.checking.quadratic import Quadratic, WorkingSet
from sparseda.validation.proofs.checking.simplex import maximise
from sparseda.validation.proofs.searching.hint import Hint

MOST_FOR_SIMPLEX = 48  # features. Its tableau in rationals then takes some seconds.


def minimise(problem: Quadratic, lam: fmpq, hint: Hint) -> Candidate:
    """A candidate that is optimal on all the features."""
    candidate = _at_basis_of(hint, problem, lam)
    while True:
        try:
            dantzig.check_on_working_set(lam, candidate)
        except NotProvedError:
            candidate = _by_simplex(candidate.working_set, lam)
        missing = dantzig.in_doubt(lam, candidate)
        if not len(missing):
            return candidate
        working_set = candidate.working_set.grown(missing)
        candidate = Candidate(
            working_set, working_set.padded(candidate.beta), working_set.padded(candidate.u)
        )


def _at_basis_of(hint: Hint, problem: Quadratic, lam: fmpq) -> Candidate:
    """The β and u that have the hint's support, signs and tight constraints. They are 0 if there are none."""
    support = hint.support(problem)
    tight = support[:0] if hint.dual is None else np.flatnonzero(hint.dual)
    working_set = WorkingSet(problem, np.union1d(support, tight))
    beta = zeros(len(working_set.features))
    u = zeros(len(working_set.features))
    if len(tight) != len(support):
        return Candidate(working_set, beta, u)

    columns = np.searchsorted(working_set.features, support)
    rows = np.searchsorted(working_set.features, tight)
    basis = working_set.H[np.ix_(rows, columns)]
    hinted = rationals(hint.B[support])
    c = working_set.C[rows]
    with suppress(ZeroDivisionError):
        beta[columns] = solve(basis, c - lam * rationals(signs(c - product(basis, hinted))))[:, 0]
        u[rows] = solve(basis.T, rationals(signs(beta[columns, None])))[:, 0]
    return Candidate(working_set, beta, u)


def _by_simplex(working_set: WorkingSet, lam: fmpq) -> Candidate:
    """Solve the dual problem for the positive and negative parts of u. Its multipliers are those of β."""
    m = len(working_set.features)
    reason = f"the hint's basis is not optimal, and pivoting is limited to {MOST_FOR_SIMPLEX} features"
    require(m <= MOST_FOR_SIMPLEX, reason)
    H = working_set.H
    c = working_set.C[:, 0]
    solved = maximise(np.concatenate([c - lam, -c - lam]), np.block([[H, -H], [-H, H]]), np.full(2 * m, ONE))
    if solved is None:
        raise NotProvedError("no β meets the constraints")
    u_parts: Array = solved[0]
    beta_parts: Array = solved[1]
    return Candidate(working_set, beta_parts[:m] - beta_parts[m:], u_parts[:m] - u_parts[m:])
