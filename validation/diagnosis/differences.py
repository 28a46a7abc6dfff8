"""How a failing answer differs from a true solution: in its features, its objective and its coefficients.

If a column repeats another, a solution may use either. So copies of a selected column are no difference.
"""

from dataclasses import replace

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import NoSolutionError, SolverError
from sparseda.core.types import Labels, Matrix
from sparseda.validation.certificates.declaration import Neighbour
from sparseda.validation.certificates.evidence import NEAR, Evidence
from sparseda.validation.certificates.verdict import Certificate, format_distinct

# Columns are copies if their fingerprints agree to this many digits, which chance does not reach.
_FINGERPRINT_DIGITS = 8

# The minimum is proved to within this gap, which is far finer than the excess that makes an answer wrong.
_TOL_OF_MINIMUM = 1e-8


def solution_by_fast(asked: Neighbour, lam: float, X: Matrix, y: Labels) -> Array | None:
    """Its coefficients, if it finds any, for as many directions as the answer has. They are not trusted."""
    try:
        solution = asked.formulation.witness("fast").solve(X, y, lam, **asked.options)
    except (NoSolutionError, SolverError):
        return None
    return solution.coef[: len(asked.coef)]


def by_true_excess(
    certificate: Certificate, evidence: Evidence, asked: Neighbour, X: Matrix, y: Labels
) -> Certificate:
    """An answer that is "wrong" by its gap, lowered to "inexact" if its objective is near the minimum.

    A gap is only a bound, and at a small λ it can be thousands of times the true excess. The minimum is that
    of a solution whose own certificate proves it.
    """
    if evidence.scale is None or max(evidence.broken.values(), default=0) >= NEAR:
        return certificate
    exact = solution_by_fast(asked, certificate.lam, X, y)
    if exact is None:
        return certificate
    on_exact = asked.examine(certificate.lam, _TOL_OF_MINIMUM, coef=exact)
    excess = (evidence.objective - on_exact.objective) / evidence.scale
    if on_exact.verdict(_TOL_OF_MINIMUM) != "optimal" or not excess < NEAR:
        return certificate
    note = f"the gap is only a bound: the true excess over the minimum is {max(excess, 0):.2g}"
    return replace(certificate, verdict="inexact", notes=(*certificate.notes, note))


def compared_with_solution(certificate: Certificate, asked: Neighbour, exact: Array) -> Certificate:
    """The certificate with the differences from `exact`, provided that `exact` itself is proved right."""
    lam = certificate.lam
    tol = certificate.tol
    on_exact = asked.examine(lam, tol, coef=exact)
    if on_exact.verdict(tol) not in ("optimal", "matches"):
        return certificate

    in_exact = np.atleast_2d(exact).any(axis=0)
    in_answer = np.atleast_2d(asked.coef).any(axis=0)
    fingerprints = _fingerprints(asked)
    in_exact_or_copy = np.isin(fingerprints, fingerprints[in_exact])
    in_answer_or_copy = np.isin(fingerprints, fingerprints[in_answer])
    unused_copies = in_exact_or_copy & ~in_exact

    facts = []
    if on_exact.proves == "optimal":
        objective = format_distinct(certificate.objective, on_exact.objective, 10)
        minimum = format_distinct(on_exact.objective, certificate.objective, 10)
        facts.append(f"the objective is {objective}, and the minimum is {minimum}")
    # A proof has given the true error already. With copies, the coefficients are not unique.
    if exact.any() and not certificate.proved and not unused_copies.any():
        error = np.abs(asked.coef - exact).max()
        if asked.examine(lam, tol, coef=-exact).passes(tol):  # nor is their sign, in some formulations
            error = min(error, np.abs(asked.coef + exact).max())
        facts.append(f"a coefficient is off by {100 * error / np.abs(exact).max():.3g}% of the largest")

    notes = certificate.notes
    if facts and "constraint" not in certificate.violations:  # an infeasible point may be below the minimum
        notes += ("; ".join(facts),)
    spurious = int(np.count_nonzero(asked.coef[(exact == 0) & ~unused_copies]))
    certificate = replace(certificate, spurious=spurious, notes=notes)
    if certificate.proved:
        return certificate
    return replace(
        certificate,
        wrongly_in=tuple(np.flatnonzero(in_answer & ~in_exact_or_copy).tolist()),
        wrongly_out=tuple(np.flatnonzero(in_exact & ~in_answer_or_copy).tolist()),
    )


def _fingerprints(asked: Neighbour) -> Array:
    """A number for each feature, which features share only if one can stand in for the other.

    In a direction, columns that are equal up to sign can. Their products with a random vector agree.
    """
    data = asked.data
    if asked.formulation.family != "direction":
        return np.arange(data.n_features)
    rng = np.random.default_rng(0)
    products = rng.standard_normal(data.n) @ data.within + rng.standard_normal(data.n_classes) @ data.means
    return np.log(np.abs(products)).round(_FINGERPRINT_DIGITS)
