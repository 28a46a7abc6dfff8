"""Why an answer fails.

The causes are tried in this order:

1. The coefficients are right, and the fault is in a part that came with them.
2. The problem has no solution at this λ.
3. The answer solves a *neighbouring* problem: one with a likely mistake in it (see `best_fit.py`).
4. The certificate saw a cause itself, such as a stall at 0.
5. The solver stopped early, or used only the first columns.

A guess may come from a solver, but it counts only once a certificate has confirmed it. An audit confirms it
on fresh cases as well, and then asks for a diagnosis among those `mistakes` alone. An audit also tries the
imitations of `faults.py` and the patterns of `patterns.py`, which one answer could not confirm.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import NoSolutionError, SolverError
from sparseda.core.types import Labels, Matrix
from sparseda.validation.certificates.declaration import Neighbour
from sparseda.validation.certificates.evidence import NEAR, NEGLIGIBLE_CHANGE, Answer, Evidence
from sparseda.validation.certificates.verdict import Certificate
from sparseda.validation.diagnosis.best_fit import Failed, Fit, best_fit, describe_zero, predicted_fit
from sparseda.validation.diagnosis.differences import compared_with_solution
from sparseda.validation.diagnosis.guesses import Guess


def diagnosed(
    certificate: Certificate,
    evidence: Evidence,
    asked: Neighbour,
    parts: Answer,
    X: Matrix,
    y: Labels,
    mistakes: Sequence[Guess] | None = None,
) -> Certificate:
    """A failing certificate with its diagnosis, and with the features compared with a true solution's.

    `evidence` is on the whole answer, and `asked` is the problem with the answer's coefficients. It has
    other `parts` too. If `mistakes` are given, no other guess is tried.
    """
    lam = certificate.lam
    tol = certificate.tol
    on_coef = asked.examine(lam, tol) if parts else evidence

    # Another part may be as far off as the coefficients are, which is a few times the root of their gap.
    excused = max(NEGLIGIBLE_CHANGE, on_coef.distance, 10 * on_coef.distance**0.5)
    if evidence.distance > excused:
        how = "pass" if on_coef.passes(tol) else f"have a gap of {on_coef.distance:.2g}"
        text = f"the coefficients alone {how}; the fault is in what came with them"
        for slip, intercept in _mended_intercepts(asked, parts):
            mended = asked.examine(lam, tol, **parts | {"intercept": intercept})
            if mended.distance <= max(tol, 2 * on_coef.distance):  # about as good as the best intercept
                return _wrong(certificate, f"{text}: the intercept {slip}")
        return _wrong(certificate, text)

    exact = None
    try:
        solution = asked.formulation.witness("fast").solve(X, y, lam, **asked.options)
    except NoSolutionError as error:
        limit = _no_solution_below(asked, error.ray)
        if lam < limit:
            text = f"no answer can be right: the problem has no solution at any λ below {limit:.6g}"
            return _wrong(replace(certificate, wrongly_in=(), wrongly_out=()), text)
    except SolverError:
        pass  # most causes can be found without a true solution
    else:
        exact = solution.coef[: len(asked.coef)]  # the first few directions may be all that is judged
        certificate = compared_with_solution(certificate, asked, exact)

    if evidence.verdict(tol) == "stationary":
        return replace(certificate, diagnosis=evidence.cause, explained=bool(evidence.cause))
    failed = Failed(asked, on_coef, lam, tol, exact, is_wrong=certificate.verdict == "wrong")
    return _with_likeliest_cause(certificate, evidence, failed, mistakes)


def likeliest_fit(failed: Failed, mistakes: Sequence[Guess] | None) -> Fit | None:
    """The fit of the first of the `mistakes` that explains the answer, or with None of the best guess."""
    if failed.evidence.passes(failed.tol):
        return None
    if mistakes is not None:
        return next(filter(None, (predicted_fit(failed, mistake) for mistake in mistakes)), None)
    return best_fit(failed) if failed.asked.coef.any() else None


def sufficient(distance: float, passes: Callable[[float], bool]) -> float | None:
    """The least power of ten, from `distance` up to 1, at which an answer `passes`.

    There may be none. A gap is only a bound, and can be infinite for an answer that is near the minimum.
    """
    least_exponent = math.ceil(math.log10(min(distance, 1.0)))
    for exponent in range(least_exponent, 1):
        tol = float(f"1e{exponent}")  # exactly the number that a user would type
        if passes(tol):
            return tol
    return None


def _mended_intercepts(asked: Neighbour, parts: Answer) -> Iterator[tuple[str, Array]]:
    """Each usual slip in an intercept, and the answer's intercept with that slip undone."""
    if "intercept" not in parts:
        return
    intercept = parts["intercept"]
    if asked.effects.max() <= NEGLIGIBLE_CHANGE * np.abs(intercept).max():
        return  # With no features, a slip of another kind can give the same intercept.
    shift = asked.coef @ asked.data.center
    if np.shape(shift) == np.shape(intercept):
        yield "is that of centred columns, and lacks the term −x̄ᵀβ", intercept - shift
        yield "has x̄ᵀβ added, where it should be subtracted", intercept - 2 * shift
    yield "has the wrong sign", -intercept


def _with_likeliest_cause(
    certificate: Certificate, evidence: Evidence, failed: Failed, mistakes: Sequence[Guess] | None
) -> Certificate:
    """Causes 3 to 5. `evidence` is on the whole answer, and `failed` on its coefficients alone."""
    asked, on_coef, lam, tol, _, is_wrong = failed
    fit = likeliest_fit(failed, mistakes)
    possible_cause = fit.text if fit else None
    if fit is None and not (asked.coef.any() or on_coef.passes(tol)):
        possible_cause = describe_zero(failed)
        if possible_cause and is_wrong:
            return _wrong(certificate, possible_cause)

    if fit and fit.sure:
        return _wrong(certificate, fit.text)
    if evidence.cause:
        return replace(certificate, diagnosis=evidence.cause, explained=True)
    if possible_cause:
        doubt = "it may have stopped early, or else" if certificate.verdict == "inexact" else "perhaps"
        return replace(certificate, diagnosis=f"{doubt} (this case cannot tell): {possible_cause}")
    if certificate.verdict == "inexact":
        enough = sufficient(evidence.distance, lambda looser: asked.examine(lam, looser).passes(looser))
        text = "it may have stopped early: no neighbouring problem fits"
        if enough is not None:
            text += f", and it passes at tol={enough:g}"
        return replace(certificate, diagnosis=text)
    return replace(certificate, diagnosis=_limit_on_columns(asked, on_coef, lam, tol))


def _wrong(certificate: Certificate, why: str) -> Certificate:
    """A confirmed mistake makes the answer wrong, however close it is."""
    return replace(certificate, verdict="wrong", diagnosis=why, explained=True)


def _no_solution_below(asked: Neighbour, ray: Array | None) -> float:
    """The λ under which the certificate confirms a solver's ray, or 0."""
    no_solution_below = asked.certifier.no_solution_below
    if no_solution_below is None or ray is None:
        return 0.0
    return no_solution_below(asked.data, ray)


def _limit_on_columns(asked: Neighbour, failed: Evidence, lam: float, tol: float) -> str | None:
    """A limit on the number of columns, which shows only as a last selected column with none after it."""
    data = asked.data
    selected = np.flatnonzero(asked.effects)
    if len(selected) < 2 or asked.formulation.family != "direction":
        return None
    n_columns = selected[-1] + 1
    kept = np.arange(data.n_features) < n_columns
    truncated = asked.with_data("", within=data.within * kept, means=data.means * kept)
    if truncated.examine(lam, tol).distance < min(NEAR, failed.distance / 100):  # a far better fit
        return f"it solves the problem with only the first {n_columns} of the {data.n_features} columns"
    return None
