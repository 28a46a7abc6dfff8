"""The search among the problems that a solver may have solved by mistake."""

from collections.abc import Iterator

import numpy as np
from numpy.linalg import lstsq

from sparseda.core.data import Array
from sparseda.core.formulations import FORMULATIONS
from sparseda.validation.certificates import declared
from sparseda.validation.certificates.evidence import NEAR, Evidence
from sparseda.validation.certificates.mistakes import Neighbour, Neighbours
from sparseda.validation.diagnosis import scalings
from sparseda.validation.diagnosis.scalings import Scaling

Guesses = Iterator[tuple[Neighbour, Scaling]]


def best_fit(asked: Neighbour, failed: Evidence, lam: float, tol: float, exact: Array | None) -> str | None:
    """The simplest neighbouring problem that the answer solves. `exact` solves the problem asked."""
    inexact, peers, nearly = failed.verdict(tol) == "inexact", scalings.conventions(asked), None
    # A neighbour must fit far better than the problem asked, or it would explain mere inexactness.
    bar = min(tol, failed.gap / 100) if inexact else tol
    # Real packages stop early as well, so their conventions need only come near. At a small λ every gap is
    # small, and it is the implied λ that shows the problem asked to be far off.
    nearest = NEAR if _misfit(asked, 1, lam) > 0.5 else 0 if inexact else min(NEAR, failed.gap / 30)
    for problem, scaling in _guesses(asked, peers, lam, exact):
        coef = problem.coef / scaling.coef
        if not (np.isfinite(coef).all() and coef.any() and 0 <= scaling.lam * lam < np.inf):
            continue
        if _misfit(problem, 1 / scaling.coef, scaling.lam * lam) > 0.1:
            continue
        found = problem.examine(scaling.lam * lam, tol, coef=coef)
        if found.passes(bar):
            return scalings.sentence(scaling, problem, lam, found.quality)
        if scaling in peers and problem.row is asked.row and not found.broken and found.gap < nearest:
            nearest = found.gap / 3
            nearly = scalings.sentence(scaling, problem, lam, f"nearly {found.quality} (gap {found.gap:.2g})")
    return nearly


def _misfit(problem: Neighbour, factor: float, lam: float) -> float:
    """How far the λ that most features imply is from `lam`, relatively; 0 if they are too few to say."""
    implied = problem.implied(factor)
    return float(np.median(np.abs(implied / lam - 1))) if lam and len(implied) > 1 else 0.0


def _guesses(asked: Neighbour, peers: list[Scaling], lam: float, exact: Array | None) -> Guesses:
    """Those with no free factor come first. A factor is fitted only if there are features to spare."""
    for scaling in peers + scalings.common(asked):
        yield asked, scaling
    for problem in _neighbours(asked):
        for scaling in (Scaling(), *(peers if problem.row is asked.row else ())):
            yield problem, scaling

    size = np.atleast_2d(asked.coef).any(axis=0).sum()
    yield from _refitted(asked, lam, 1.0)
    for sign in (1, -1):
        if exact is not None and exact.any():
            yield asked, Scaling(coef=sign * float(np.abs(asked.coef).sum() / np.abs(exact).sum()))
        # For c·coef, the λ that each feature implies is a + c·b, in most formulations.
        once, twice = asked.implied(sign), asked.implied(2 * sign)
        if lam and len(once) == len(twice) > 0 and np.isfinite([once, twice]).all():
            a, b = (2 * once - twice) / lam, (twice - once) / lam
            yield asked, Scaling(coef=sign * float(b @ b / (b @ (1 - a))))
            if size > 1:
                c = float(a @ (1 - b) / ((1 - b) @ (1 - b))) or np.nan
                coded = declared(asked.row, "code_distance")
                reason = f"another coding of y, {1 / abs(c):.6g} times as far apart" if coded else ""
                yield asked, Scaling(c, sign / c, reason)
            if size > 2:
                c, factor = lstsq(np.column_stack([-b, np.ones(len(b))]), a)[0].tolist()
                yield asked, Scaling(factor, sign / (c or np.nan))
    if size > 1:
        yield from _refitted(asked, lam, -1.0)
        for problem in _neighbours(asked):
            yield from _refitted(problem, lam, 1.0)


def _refitted(problem: Neighbour, lam: float, sign: float) -> Guesses:
    """The λ that the answer itself implies."""
    if lam and np.isfinite(problem.coef).all() and len(implied := problem.implied(sign)):
        factor = float(np.median(implied)) / lam
        yield problem, Scaling(factor if factor > 1e-9 else 0.0, sign)


def _neighbours(asked: Neighbour) -> Neighbours:
    """The formulation's own likely mistakes, and then those that any solver can make."""
    data, coef, n = asked.data, asked.coef, asked.data.n
    for mistake in declared(asked.row, "MISTAKES", ()):
        yield from mistake(asked)
    for how, factor in (("ddof 1", (n / (n - 1)) ** 0.5), ("ddof 0", 1.0), ("to length 1", n**0.5)):
        sd = np.where(data.spread > 0, factor * data.spread, 1.0)
        text = f"for standardised columns ({how})"
        scaled = asked.but(text, within=data.within / sd, means=data.means / sd, center=data.center / sd)
        yield scaled
        if asked.row.family == "direction":
            yield scaled.but(f"{text}, with the coefficients put back in X's units", coef * sd)
    if coef.ndim == 2 and coef.shape[0] == coef.shape[1]:
        yield asked.but("once transposed, so that the features are in columns", coef.T)
    for row in FORMULATIONS.values():
        shape = row.coef_shape(*data.means.shape)
        if (
            row is not asked.row
            and (len(data.counts) == 2 or not row.two_class)
            and np.prod(shape) == coef.size
        ):
            text = f"for {row.name.upper()} rather than {asked.row.name.upper()}"
            yield Neighbour(row, data, row.defaults, coef.reshape(shape), text)
