"""The checker for a Dantzig selector, in rationals.

    min ‖β‖₁ subject to ‖c − Hβ‖∞ ≤ λ,    whose dual is    max cᵀu − λ‖u‖₁ subject to ‖Hu‖∞ ≤ 1.

A feasible β and a feasible u with the same objective are both optimal.
"""

from typing import NamedTuple

import numpy as np
from flint import fmpq

from sparseda.core.data import Array
from sparseda.validation.proofs.checking import ties
from sparseda.validation.proofs.checking.minimiser import Minimiser
from sparseda.validation.proofs.checking.numbers import ONE, ZERO, product, rationals, require, signs
from sparseda.validation.proofs.checking.quadratic import WorkingSet


class Candidate(NamedTuple):
    """A rational β and u on a working set."""

    working_set: WorkingSet
    beta: Array
    u: Array


def check_on_working_set(lam: fmpq, candidate: Candidate) -> tuple[Array, Array]:
    """c − Hβ and Hu, if the candidate is optimal when there are no other features."""
    working_set, beta, u = candidate
    c = working_set.C[:, 0]
    residuals = c - product(working_set.H, beta)
    subgradient = product(working_set.H, u)
    require(all(abs(residual) <= lam for residual in residuals), "β is not feasible")
    require((abs(subgradient) <= 1).all(), "u is not feasible")
    require(abs(beta).sum() == (c * u).sum() - lam * abs(u).sum(), "there is a duality gap")
    return residuals, subgradient


def in_doubt(lam: fmpq, candidate: Candidate) -> Array:
    """The features outside at which float64 cannot show both constraints to hold strictly."""
    working_set, beta, u = candidate
    of_beta = working_set.in_doubt(beta[:, None], [ONE], lam)
    of_u = working_set.in_doubt(u[:, None], [ZERO], ONE)
    return np.concatenate([of_beta, of_u[~np.isin(of_u, of_beta)]])


def check(lam: fmpq, candidate: Candidate) -> Minimiser:
    """The candidate's β as a minimiser."""
    working_set, beta, u = candidate
    residuals, subgradient = check_on_working_set(lam, candidate)
    require(not len(in_doubt(lam, candidate)), "a feature outside is in doubt")

    # Every minimiser is complementary to this u. So it uses only the features where |Hu| = 1, with the signs
    # of Hu, and it keeps each constraint with a multiplier tight. Other tight constraints may only loosen.
    usable = np.flatnonzero(abs(subgradient) == 1)
    H = working_set.H[:, usable]
    stays_tight = (u != 0) | (lam == 0)
    may_loosen = (abs(residuals) == lam) & ~stays_tight
    keeps_sign = rationals(np.diag(signs(subgradient[usable]))[beta[usable] == 0])
    keeps_feasible = rationals(signs(residuals[may_loosen]))[:, None] * H[may_loosen]
    inequalities = np.vstack([keeps_sign, keeps_feasible])
    stand_ins = ties.stand_ins(working_set.features[usable], H[stays_tight], inequalities)

    selected = np.flatnonzero(beta != 0)
    selected = selected[np.argsort(working_set.features[selected])]
    return Minimiser(working_set.features[selected], beta[selected, None], stand_ins)
