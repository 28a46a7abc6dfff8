"""Why an answer fails. A guess may come from a solver, but each needs its own certificate."""

from dataclasses import replace
from typing import Any

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import NoSolutionError, SolverError
from sparseda.validation.certificates import declared, lambda_max
from sparseda.validation.certificates.evidence import Evidence
from sparseda.validation.certificates.mistakes import Neighbour
from sparseda.validation.certificates.verdict import Certificate
from sparseda.validation.diagnosis.neighbours import best_fit


def diagnosed(certificate: Certificate, found: Evidence, asked: Neighbour, X: Any, y: Any) -> Certificate:
    """A failing certificate with its diagnosis, and with the features compared with a true solution's."""
    lam, tol, exact = certificate.lam, certificate.tol, None
    if asked.examine(lam, tol).passes(tol):
        text = "the coefficients alone pass; the fault is in what came with them"
        return replace(certificate, diagnosis=text)
    try:
        exact = asked.row.witness("fast").solve(X, y, lam, **asked.options).coef
    except NoSolutionError as error:
        below = declared(asked.row, "no_solution_below")
        if below and error.ray is not None and lam < (limit := below(asked.data, error.ray)):
            text = f"no answer can be right: the problem has no solution at any λ below {limit:.6g}"
            return replace(certificate, verdict="wrong", diagnosis=text, wrongly_in=(), wrongly_out=())
    except SolverError:
        pass
    if exact is not None:
        certificate = _compared(certificate, asked, exact)

    if found.verdict(tol) == "stationary":
        return replace(certificate, diagnosis=found.cause)
    if fit := best_fit(asked, found, lam, tol, exact) if asked.coef.any() else _empty(asked, lam, tol):
        return replace(certificate, verdict="wrong", diagnosis=fit)
    if certificate.verdict == "inexact" and not found.cause:
        enough = 10 ** np.ceil(np.log10(found.gap))
        text = f"it may have stopped early: no neighbouring problem fits, and it passes at tol={enough:g}"
        return replace(certificate, diagnosis=text)
    return replace(certificate, diagnosis=found.cause)


def _empty(asked: Neighbour, lam: float, tol: float) -> str | None:
    """All zeros solve every neighbour with a large enough λ, and so single out none."""
    top = lambda_max(asked.row, asked.data, None, **asked.options)
    if top > lam and (found := asked.examine(top, tol)).passes(tol):
        times = f", or {top / lam:.4g} times the λ given" if lam else ""
        return f"every coefficient is 0, which is {found.quality} only from λ = {top:.6g}{times}"
    return None


def _compared(certificate: Certificate, asked: Neighbour, exact: Array) -> Certificate:
    """Features that repeat a column of the other answer's support are not counted as differences."""
    best = asked.examine(certificate.lam, certificate.tol, coef=exact)
    if best.verdict(certificate.tol) not in ("optimal", "matches"):
        return certificate
    ours, theirs = (np.atleast_2d(coef).any(axis=0) for coef in (exact, asked.coef))
    marks: Array = np.arange(exact.shape[-1])
    if asked.row.family == "direction":
        # Equal columns, up to sign, have equal products with a fixed random vector.
        data, rng = asked.data, np.random.default_rng(0)
        marks = rng.standard_normal(data.n) @ data.within + rng.standard_normal(len(data.means)) @ data.means
        marks = np.log(np.abs(marks)).round(8)
    like_ours, like_theirs = np.isin(marks, marks[ours]), np.isin(marks, marks[theirs])
    copies, facts = like_ours & ~ours, []
    if best.proves == "optimal":
        facts.append(
            f"the objective is {certificate.objective:.10g}, and the minimum is {best.objective:.10g}"
        )
    if exact.any() and not copies.any():
        either_sign = asked.examine(certificate.lam, certificate.tol, coef=-exact).passes(certificate.tol)
        error = min(np.abs(asked.coef - sign * exact).max() for sign in (1, -1 if either_sign else 1))
        facts.append(f"a coefficient is off by {100 * error / np.abs(exact).max():.3g}% of the largest")
    notes = ("; ".join(facts),) if facts and "constraint" not in certificate.violations else ()
    return replace(
        certificate,
        wrongly_in=tuple(np.flatnonzero(theirs & ~like_ours).tolist()),
        wrongly_out=tuple(np.flatnonzero(ours & ~like_theirs).tolist()),
        spurious=int(np.count_nonzero(asked.coef[(exact == 0) & ~copies])),
        notes=certificate.notes + notes,
    )
