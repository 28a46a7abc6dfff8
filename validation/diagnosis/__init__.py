"""Why an answer fails. A guess may come from a solver, but each needs its own certificate."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.linalg import lstsq

from sparseda import fast
from sparseda.core.data import Array
from sparseda.core.errors import NoSolutionError, SolverError, UnboundedError
from sparseda.core.formulations import FORMULATIONS
from sparseda.validation import certificates
from sparseda.validation.certificates import msda
from sparseda.validation.certificates.evidence import NEAR, Evidence
from sparseda.validation.certificates.verdict import Certificate
from sparseda.validation.diagnosis import scalings
from sparseda.validation.diagnosis.neighbours import Neighbour, neighbours
from sparseda.validation.diagnosis.scalings import Scaling


def diagnosed(certificate: Certificate, asked: Neighbour, X: Any, y: Any) -> Certificate:
    """A failing certificate with its diagnosis, and with the features compared with a true minimiser's."""
    lam, tol = certificate.lam, certificate.tol
    if _examine(asked, lam, asked.coef, tol).passes(tol):
        return replace(
            certificate, diagnosis="the coefficients alone pass; the fault is in what came with them"
        )
    exact = None
    try:
        exact = getattr(fast, asked.name).solve(X, y, lam, **asked.options).coef
    except (NoSolutionError, SolverError):
        if FORMULATIONS[asked.name].has_threshold and (text := _no_solution(asked, X, y, lam)):
            return replace(certificate, verdict="wrong", diagnosis=text, wrongly_in=(), wrongly_out=())
    if exact is not None and (best := _examine(asked, lam, exact, tol)).verdict(tol) == "optimal":
        certificate = _compared(certificate, asked, exact, best.objective)

    if certificate.verdict == "stationary":
        text = "a local minimum: γ and θ are each optimal given the other, but another start ends lower"
        return replace(certificate, diagnosis=text)
    if text := _neighbour(certificate, asked, exact):
        return replace(certificate, verdict="wrong", diagnosis=text)
    if "zero direction" in certificate.violations:
        return replace(certificate, diagnosis="a stall at β = 0, from a start that no feature favours enough")
    if certificate.verdict == "inexact":
        enough = 10 ** np.ceil(np.log10(certificate.gap))
        text = f"it may have stopped early: no neighbouring problem fits, and it passes at tol={enough:g}"
        return replace(certificate, diagnosis=text)
    return certificate


def _examine(problem: Neighbour, lam: float, coef: Array, tol: float) -> Evidence:
    return certificates.module(problem.name).examine(
        problem.data, lam, {"coef": coef}, tol, **problem.options
    )


def _implied(problem: Neighbour, coef: Array) -> Array:
    return certificates.module(problem.name).implied(problem.data, coef, **problem.options)


def _misfit(problem: Neighbour, coef: Array, lam: float) -> float:
    """How far the λ that most features imply is from `lam`, relatively; 0 if they are too few to say."""
    implied = _implied(problem, coef)
    return float(np.median(np.abs(implied / lam - 1))) if lam and len(implied) > 1 else 0.0


def _no_solution(asked: Neighbour, X: Any, y: Any, lam: float) -> str | None:
    """A ray on which MSDA falls for ever is also Farkas's proof that LPD is infeasible."""
    try:
        fast.msda.solve(X, y, lam)
    except UnboundedError as error:
        if lam < (limit := msda.unbounded_below(asked.data, None, error.ray)):
            return f"no answer can be right: the problem has no solution at any λ below {limit:.6g}"
    except (NoSolutionError, SolverError):
        pass
    return None


def _compared(certificate: Certificate, asked: Neighbour, exact: Array, least: float) -> Certificate:
    """Features that repeat a column of the other answer's support are not counted as differences."""
    ours, theirs = (np.atleast_2d(coef).any(axis=0) for coef in (exact, asked.coef))
    wrongly = [np.flatnonzero(theirs & ~ours), np.flatnonzero(ours & ~theirs)]
    note, repeats = f"the objective is {certificate.objective:.10g}, and the minimum is {least:.10g}", False
    if FORMULATIONS[asked.name].family == "direction":
        # Equal columns, up to sign, have equal products with a fixed random vector.
        data, rng = asked.data, np.random.default_rng(0)
        marks = rng.standard_normal(data.n) @ data.within + rng.standard_normal(len(data.means)) @ data.means
        marks = np.log(np.abs(marks)).round(8)
        wrongly = [
            j[~np.isin(marks[j], marks[other])] for j, other in zip(wrongly, (ours, theirs), strict=True)
        ]
        repeats = np.isin(marks, marks[ours]).sum() > ours.sum()
    if exact.any() and not repeats:
        free = _examine(asked, certificate.lam, -exact, certificate.tol).passes(certificate.tol)  # SOS's sign
        error = min(np.abs(asked.coef - sign * exact).max() for sign in (1, -1 if free else 1))
        note += f"; a coefficient is off by {100 * error / np.abs(exact).max():.3g}% of the largest"
    wrongly_in, wrongly_out = (tuple(features.tolist()) for features in wrongly)
    notes = certificate.notes if "constraint" in certificate.violations else (*certificate.notes, note)
    return replace(certificate, wrongly_in=wrongly_in, wrongly_out=wrongly_out, notes=notes)


def _neighbour(certificate: Certificate, asked: Neighbour, exact: Array | None) -> str | None:
    """The simplest neighbouring problem that the answer solves."""
    lam, tol, data = certificate.lam, certificate.tol, asked.data
    if not asked.coef.any():  # that solves every neighbour with a large enough λ, and so singles out none
        top = certificates.module(asked.name).lambda_max(data, None, **asked.options)
        if top > lam and _examine(asked, top, asked.coef, tol).passes(tol):
            times = f", or {top / lam:.4g} times the λ given" if lam else ""
            return f"every coefficient is 0, which is optimal only from λ = {top:.6g}{times}"
        return None

    # A neighbour must fit far better than the problem asked, or it would explain mere inexactness.
    bar = min(tol, certificate.gap / 100) if certificate.verdict == "inexact" else tol
    # Real packages stop early as well, so their conventions need only come near. At a small λ every gap is
    # small, and it is the implied λ that shows the problem asked to be far off.
    nearest, nearly = min(NEAR, certificate.gap / 30) if certificate.verdict == "wrong" else 0, None
    if _misfit(asked, asked.coef, lam) > 0.5:
        nearest = NEAR
    peers = scalings.conventions(asked.name, data)
    for problem, scaling in _guesses(asked, lam, exact):
        coef = problem.coef / scaling.coef
        if not (np.isfinite(coef).all() and coef.any() and 0 <= scaling.lam * lam < np.inf):
            continue
        if _misfit(problem, coef, scaling.lam * lam) > 0.1:
            continue
        found = _examine(problem, scaling.lam * lam, coef, tol)
        if found.passes(bar):
            return scalings.describe(scaling, problem.text, lam, data)
        if scaling in peers and problem.name == asked.name and not found.broken and found.gap < nearest:
            nearest, quality = found.gap / 3, f"nearly optimal (gap {found.gap:.2g})"
            nearly = scalings.describe(scaling, problem.text, lam, data, quality)
    return nearly


def _guesses(asked: Neighbour, lam: float, exact: Array | None) -> Iterator[tuple[Neighbour, Scaling]]:
    """Those with no free factor come first. A factor is fitted only if there are features to spare."""
    peers = scalings.conventions(asked.name, asked.data)
    for scaling in peers + scalings.common(asked.name, asked.data):
        yield asked, scaling
    for problem in neighbours(asked):
        for scaling in (Scaling(), *(peers if problem.name == asked.name else ())):
            yield problem, scaling

    size = np.atleast_2d(asked.coef).any(axis=0).sum()
    yield from _refitted(asked, lam, 1.0)
    for sign in (1, -1):
        if exact is not None and exact.any():
            yield asked, Scaling(coef=sign * float(np.abs(asked.coef).sum() / np.abs(exact).sum()))
        # For c·coef, the λ that each feature implies is a + c·b, in most formulations.
        once, twice = (_implied(asked, c * asked.coef) for c in (sign, 2 * sign))
        if lam and len(once) == len(twice) > 0 and np.isfinite([once, twice]).all():
            a, b = (2 * once - twice) / lam, (twice - once) / lam
            yield asked, Scaling(coef=sign * float(b @ b / (b @ (1 - a))))
            if size > 1:
                c = float(a @ (1 - b) / ((1 - b) @ (1 - b)))
                yield asked, scalings.recognised(Scaling(c, sign / (c or np.nan)), asked.name)
            if size > 2:
                c, factor = lstsq(np.column_stack([-b, np.ones(len(b))]), a)[0].tolist()
                yield asked, Scaling(factor, sign / (c or np.nan))
    if size > 1:
        yield from _refitted(asked, lam, -1.0)
        for problem in neighbours(asked):
            yield from _refitted(problem, lam, 1.0)


def _refitted(problem: Neighbour, lam: float, sign: float) -> Iterator[tuple[Neighbour, Scaling]]:
    """The λ that the answer itself implies."""
    if lam and np.isfinite(problem.coef).all() and len(implied := _implied(problem, sign * problem.coef)):
        factor = float(np.median(implied)) / lam
        yield problem, Scaling(factor if factor > 1e-9 else 0.0, sign)
