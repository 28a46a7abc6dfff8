"""The checker for one direction, in rationals.

With g = ν·c − Hβ, the point β is a minimiser if |g_j| ≤ λw_j and g_j·β_j = λw_j·|β_j| for every feature.
Without a constraint ν is the scale of c. With the constraint cᵀβ = 1 it is the multiplier, and may be any
number.
"""

from typing import NamedTuple

import numpy as np
from flint import fmpq

from sparseda.core.data import Array
from sparseda.validation.proofs.checking import ties
from sparseda.validation.proofs.checking.minimiser import Minimiser
from sparseda.validation.proofs.checking.numbers import balls, ends, rationals, require, signs
from sparseda.validation.proofs.checking.quadratic import WorkingSet


class Candidate(NamedTuple):
    """A rational β on a working set, and its ν."""

    working_set: WorkingSet
    beta: Array
    nu: fmpq


def check(lam: fmpq, low: Candidate, high: Candidate) -> Minimiser:
    """The minimiser, from candidates at two values of ν that enclose the scale of c.

    If that scale is rational, or there is a constraint, both are the same candidate. Otherwise they must
    have the same signs. The conditions are then linear in ν and β, and so hold all the way between them.
    """
    problem = low.working_set.problem
    least, greatest = ends(problem.scales[0])
    require(problem.is_constrained or low.nu <= least <= greatest <= high.nu, "ν is not the scale of c")
    minimiser, pattern = _check_at_one_scale(lam, low)
    if high is low:
        return minimiser
    other, other_pattern = _check_at_one_scale(lam, high)
    require(
        pattern == other_pattern, "λ agrees with an irrational knot of the path to all the digits computed"
    )
    between = [
        one.union(two) for one, two in zip(balls(minimiser.values).flat, other.values.flat, strict=True)
    ]
    return minimiser._replace(values=np.array(between, dtype=object).reshape(-1, 1))


def _check_at_one_scale(lam: fmpq, candidate: Candidate) -> tuple[Minimiser, set[tuple[int, int, int]]]:
    """The minimiser at the candidate's ν, and each feature that is at its limit with the signs of β and g."""
    working_set, beta, nu = candidate
    problem = working_set.problem
    c = working_set.C[:, 0]
    g = working_set.gradient(beta[:, None], [nu])[:, 0]
    limits = lam * working_set.weights
    require(not problem.is_constrained or (c * beta).sum() == 1, "the constraint is not met")
    require((abs(g) <= limits).all(), "a feature's gradient exceeds its penalty")
    require((g * signs(beta) == limits)[beta != 0].all(), "a selected feature is not stationary")
    require(not len(working_set.in_doubt(beta[:, None], [nu], lam)), "a feature outside is in doubt")

    # Every minimiser has this g. So it differs only on the features at their limit, by a move that H does not
    # see, that keeps to the constraint, and that gives a new feature the sign of its gradient.
    tied = np.flatnonzero(abs(g) == limits)
    equalities = working_set.H[np.ix_(tied, tied)]
    if problem.is_constrained:
        equalities = np.vstack([equalities, c[tied]])
    inequalities = rationals(np.diag(signs(g[tied]))[beta[tied] == 0])
    stand_ins = ties.stand_ins(working_set.features[tied], equalities, inequalities)

    selected = np.flatnonzero(beta != 0)
    selected = selected[np.argsort(working_set.features[selected])]
    pattern = set(zip(working_set.features[tied], signs(beta[tied]), signs(g[tied]), strict=True))
    return Minimiser(working_set.features[selected], beta[selected, None], stand_ins, problem), pattern
