"""Judge one answer."""

from dataclasses import replace
from typing import Any

import numpy as np

from sparseda.core.errors import UnboundedError
from sparseda.core.formulations import Formulation, formulation
from sparseda.core.options import nonnegative
from sparseda.validation import certificates, conventions
from sparseda.validation.certificates.answers import MalformedError, parse, without_dust
from sparseda.validation.certificates.moments import Moments, moments
from sparseda.validation.certificates.verdict import Certificate
from sparseda.validation.diagnosis import diagnosed
from sparseda.validation.diagnosis.neighbours import Neighbour


@np.errstate(all="ignore")  # an answer may be large enough to overflow, and that is a verdict too
def certify(
    name: str,
    X: Any,
    y: Any,
    lam: float,
    answer: Any,
    *,
    tol: float = 1e-8,
    convention: str | conventions.Convention | None = None,
    diagnose: bool = True,
    stationary: bool = False,
    **options: Any,
) -> Certificate:
    """Whether `answer` solves the formulation `name` at `lam`, and if not, why.

    `answer` is `coef` as an array, a `Solution`, or a mapping with "coef" and any of a `Solution`'s other
    parts. A bad answer gives a verdict; only bad data, λ or options raise `InputError`.

    - `tol`: the relative gap that passes.
    - `convention`: the package on whose scale both `lam` and `answer` are, such as "glmnet".
    - `diagnose`: whether to look for the cause of a failure. Only that may call a solver.
    - `stationary`: whether to accept a stationary point of AHP that is not the global minimum.
    """
    row = formulation(name)
    options, lam, tol = row.filled(options), nonnegative(lam), nonnegative(tol, "tol", positive=True)
    data = moments(X, y, row.name)
    if not isinstance(convention, conventions.Convention):
        convention = conventions.convention("paper" if convention is None else convention, row.name)
    lam, factor = float(convention.to_paper_lam(lam, y)), convention.to_paper_coef(1.0, y)
    failed = Certificate(row.name, lam, "wrong", False, np.inf, tol)
    try:
        if isinstance(answer, UnboundedError):
            return _ray(failed, row, data, answer.ray)
        parts = parse(answer, row, *data.means.shape)
    except MalformedError as error:
        return replace(failed, violations={error.condition: np.inf}, diagnosis=str(error))
    parts["coef"] *= factor
    if factor != 1:
        parts.pop("intercept", None)  # it belongs to another coding of y

    examine, notes = certificates.module(row.name).examine, []
    found, given = examine(data, lam, parts, tol, **options), parts["coef"]
    for limit in (1e-13, 1e-12):  # the smaller first, since on a large X a real coefficient can be tiny
        if found.passes(tol):
            break
        swept = {**parts, "coef": without_dust(parts["coef"], row, data, limit)}
        dust = np.count_nonzero(swept["coef"] != given)
        if dust and (again := examine(data, lam, swept, tol, **options)).gap <= found.gap + tol:
            found, parts, notes = again, swept, [f"{dust:,} tiny entries were read as 0"]
    verdict = found.verdict(tol)
    ok = found.passes(tol) or (stationary and verdict == "stationary")
    certificate = Certificate(
        row.name, lam, verdict, ok, float(np.nan_to_num(found.gap, nan=np.inf, posinf=np.inf)), tol,
        float(found.allowance), float(found.objective), notes=tuple(notes),
    )  # fmt: skip
    if ok or verdict == "inconclusive":
        return certificate
    certificate = replace(
        certificate,
        violations={**found.broken, **found.violations},
        wrongly_in=tuple(found.wrongly_in.tolist()),
        wrongly_out=tuple(found.wrongly_out.tolist()),
    )
    if not diagnose or np.abs(parts["coef"]).max() * data.spread.max() > 1e150:  # its square would overflow
        return certificate
    return diagnosed(certificate, Neighbour(row.name, data, options, parts["coef"]), X, y)


def assert_optimal(name: str, X: Any, y: Any, lam: float, answer: Any, **settings: Any) -> Certificate:
    """As `certify`, but an answer that does not pass raises an `AssertionError` that explains it."""
    __tracebackhide__ = True  # pytest then shows the caller's line
    certificate = certify(name, X, y, lam, answer, **settings)
    if not certificate.ok:
        raise AssertionError(str(certificate))
    return certificate


def _ray(failed: Certificate, row: Formulation, data: Moments, ray: Any) -> Certificate:
    """The verdict on a claim that the objective has no lower bound."""
    unbounded_below = getattr(certificates.module(row.name), "unbounded_below", None)
    if unbounded_below is None:
        return replace(failed, violations={"ray": np.inf}, diagnosis="this objective is never below 0")
    limit = unbounded_below(data, None, parse(ray, row, *data.means.shape)["coef"], failed.tol)
    if not failed.lam < limit:
        return replace(failed, violations={"ray": failed.lam - limit})
    note = f"there is no minimum: the objective falls for ever along the ray at any λ below {limit:.6g}"
    return replace(failed, verdict="optimal", ok=True, gap=0.0, objective=-np.inf, notes=(note,))
