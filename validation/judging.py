"""The steps of `certify`, from an answer as it came to its `Certificate`.

1. Parse the answer into arrays, and put it on the papers' scale. One that is malformed is "wrong".
2. Have the formulation's certificate examine it. If it fails, try again with its round-off read as 0.
3. Compare it with the exact minimiser, if asked to or if rounding has hidden the verdict.
4. If asked to, rank a stationary point against the best known, or diagnose a failure.
5. Check whatever else the answer claims, such as its predictions.

An `UnboundedError` is an answer too. It claims that there is no solution, and its ray must prove that.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparseda.core.data import Array, is_sparse, labels, matrix
from sparseda.core.errors import InputError, SolverError, UnboundedError
from sparseda.core.formulations import Formulation
from sparseda.core.types import Labels, Matrix
from sparseda.validation.against_proof import with_proof
from sparseda.validation.best_known import ranked
from sparseda.validation.certificates import answers, can_judge, certifier
from sparseda.validation.certificates.claims import PaperScale, with_claims
from sparseda.validation.certificates.declaration import Neighbour
from sparseda.validation.certificates.evidence import Answer, Evidence
from sparseda.validation.certificates.moments import Moments
from sparseda.validation.certificates.verdict import Certificate
from sparseda.validation.diagnosis import diagnosed
from sparseda.validation.standardizing import divided

# Entries under these shares of the largest may be round-off. The smaller share is tried first, since on a
# large X a real coefficient can be tiny.
_ROUND_OFF_SHARES = (1e-13, 1e-12)

# The squares of larger fitted values overflow, so nothing more can be said about such an answer.
_MAX_FITTED_VALUE = 1e150


@dataclass(frozen=True, eq=False, kw_only=True)
class Question:
    """All that `certify` was given but λ and the answer, checked.

    `X` and its moments `data` are what the solver saw: each column has been divided by its `sd`, which is 1
    unless the solver standardises. `X_new` is as it was given.
    """

    formulation: Formulation
    X: Matrix
    y: Labels
    data: Moments
    sd: Array
    options: dict[str, Any]
    scale: PaperScale
    tol: float
    accept_stationary: bool
    directions: int | None
    X_new: Matrix | None

    def for_scaled_columns(self, coef: Array) -> Array:
        """Coefficients for X's own units, as coefficients for the columns that the solver saw."""
        return coef * self.sd if self.formulation.family == "direction" else coef

    def failure(self, lam: float) -> Certificate:
        """A verdict of "wrong" that has no reasons yet."""
        return Certificate(self.formulation.name, lam, "wrong", ok=False, gap=np.inf, tol=self.tol)


def certify_answer(
    question: Question, lam: float, answer: object, *, diagnose: bool = False, prove: bool = False
) -> Certificate:
    """The verdict on one answer. It and `lam` are on the candidate's own scale."""
    lam = lam * question.scale.lam
    try:
        if isinstance(answer, UnboundedError):
            return _certify_ray(question, lam, answer.ray)
        parts, unchecked = _parts_on_paper_scale(question, lam, answer)
    except answers.MalformedError as error:
        violations = {error.condition: np.inf}
        return replace(question.failure(lam), violations=violations, diagnosis=str(error), explained=True)
    except SolverError as error:  # a user's statement may decline the input
        return replace(question.failure(lam), verdict="inconclusive", notes=(str(error),))

    coef = parts.pop("coef")
    as_given = Neighbour(question.formulation, question.data, question.options, coef)
    asked, evidence = _examine_allowing_for_round_off(as_given, lam, parts, question.tol)
    certificate = _certificate(question, lam, evidence, coef, asked.coef)
    certificate = replace(certificate, checked=("coef", *parts), unchecked=tuple(unchecked))

    is_huge = np.abs(coef).max() * question.data.spread.max() > _MAX_FITTED_VALUE
    has_rows = not isinstance(question.X, Moments)
    if (prove or certificate.verdict == "inconclusive") and has_rows and not is_huge:
        certificate = with_proof(certificate, evidence, asked, question.X, question.y, may_solve=prove)

    has_failed = not certificate.ok and certificate.verdict != "inconclusive"
    if has_failed and is_huge:
        return certificate
    if diagnose and has_failed:
        certificate = diagnosed(certificate, evidence, asked, question.X, question.y)
    elif diagnose and certificate.ok and certificate.verdict == "stationary":
        certificate = ranked(certificate, asked, parts, question.X, question.y)

    claims = answers.claims(answer)
    if not claims:
        return certificate
    classes = labels(question.y)[0]
    return with_claims(certificate, claims, asked, classes, _rows_to_predict(question), question.scale)


def _parts_on_paper_scale(question: Question, lam: float, answer: object) -> tuple[Answer, list[str]]:
    """The parts that will be checked, and the names of those that will not."""
    form = answers.layout(question.formulation, question.data, lam, question.options)
    parts, unchecked = answers.parse(answer, question.formulation, question.data, form, question.directions)
    parts["coef"] = question.for_scaled_columns(parts["coef"] * question.scale.coef)
    if question.scale.coef != 1 and "intercept" in parts:  # it belongs to another coding of y
        del parts["intercept"]
        unchecked.append("intercept")
    return parts, unchecked


def _examine_allowing_for_round_off(
    as_given: Neighbour, lam: float, parts: Answer, tol: float
) -> tuple[Neighbour, Evidence]:
    """The answer as it is read, and the evidence on it.

    If it fails as given, its tiny entries are read as 0, unless that makes the gap worse.
    """
    asked = as_given
    evidence = asked.examine(lam, tol, **parts)
    for share in _ROUND_OFF_SHARES:
        if evidence.passes(tol):
            break
        coef = answers.without_round_off(asked.coef, asked.formulation, asked.data, share)
        if np.array_equal(coef, as_given.coef):
            continue
        cleaned = replace(asked, coef=coef)
        on_cleaned = cleaned.examine(lam, tol, **parts)
        if on_cleaned.gap <= evidence.gap + tol:
            asked = cleaned
            evidence = on_cleaned
    return asked, evidence


def _certificate(
    question: Question, lam: float, evidence: Evidence, coef_given: Array, coef_read: Array
) -> Certificate:
    """The verdict that the evidence supports, with its figures."""
    verdict = evidence.verdict(question.tol)
    ok = evidence.passes(question.tol) or (question.accept_stationary and verdict == "stationary")
    gap_is_a_bound = not (evidence.broken or evidence.condition_unresolved or np.isnan(evidence.gap))
    notes = evidence.notes
    n_read_as_zero = np.count_nonzero(coef_read != coef_given)
    if n_read_as_zero:
        notes += (f"{n_read_as_zero:,} tiny entries were read as 0",)

    certificate = Certificate(
        formulation=question.formulation.name,
        lam=lam,
        verdict=verdict,
        ok=ok,
        gap=float(evidence.gap) if gap_is_a_bound else np.inf,
        tol=question.tol,
        allowance=float(evidence.allowance),
        objective=float(evidence.objective),
        notes=notes,
        distance=evidence.distance,
    )
    if ok and evidence.zeros is not None:
        return replace(certificate, spurious=int(np.count_nonzero(coef_given * evidence.zeros)))
    if ok or verdict == "inconclusive":
        return certificate
    return replace(
        certificate,
        violations=evidence.broken | evidence.violations,
        wrongly_in=tuple(evidence.wrongly_in.tolist()),
        wrongly_out=tuple(evidence.wrongly_out.tolist()),
    )


def _rows_to_predict(question: Question) -> Array:
    """The rows that an answer's predictions are for, as the solver saw them."""
    if question.X_new is None:
        return question.data.rows()[0]
    rows = matrix(question.X_new)
    if rows.shape[1] != question.data.n_features:
        raise InputError(f"X_new has {rows.shape[1]} columns, and X has {question.data.n_features}")
    if not np.isfinite(rows).all():
        raise InputError("X_new holds NaN or infinity")
    return divided(rows, question.sd)


def _certify_ray(question: Question, lam: float, ray: object) -> Certificate:
    """The verdict on a claim that there is no solution at λ."""
    formulation = question.formulation
    data = question.data
    failure = question.failure(lam)
    if not can_judge(formulation, data, None, lam, **question.options):
        return replace(failure, verdict="inconclusive", notes=("the solver finds no optimum either",))
    no_solution_below = certifier(formulation).no_solution_below
    options = formulation.checked(question.options, *data.means.shape)
    if no_solution_below is None or not formulation.may_lack_solution(options):
        return replace(failure, violations={"ray": np.inf}, diagnosis="this objective has a lower bound")

    form = answers.layout(formulation, data, lam, question.options)
    parts, _ = answers.parse(ray, formulation, data, form)
    limit = no_solution_below(data, question.for_scaled_columns(parts["coef"]), question.tol)
    failure = replace(failure, checked=("ray",))
    if np.isnan(limit):
        return replace(failure, verdict="inconclusive")
    if lam >= limit:
        return replace(failure, violations={"ray": lam - limit})
    note = f"the ray proves that there is no minimum at any λ below {limit:.6g}"
    return replace(failure, verdict="optimal", ok=True, gap=0.0, objective=-np.inf, notes=(note,))


def certify_path(
    question: Question, lams: Array, path: object, *, diagnose: bool, prove: bool
) -> Certificate:
    """The certificate of a path's worst answer, which alone is diagnosed or proved, with all in `path`."""
    given = _answers_along(path, len(lams))
    if len(given) != len(lams):
        failure = certify_answer(question, float(lams[0]), None)
        text = f"{len(given)} answers came for {len(lams)} values of λ"
        return replace(failure, violations={"shape": np.inf}, diagnosis=text)

    def certify_at(index: int, *, diagnose: bool = False, prove: bool = False) -> Certificate:
        return certify_answer(question, float(lams[index]), given[index], diagnose=diagnose, prove=prove)

    certificates = [certify_at(index) for index in range(len(lams))]
    if diagnose and all(certificates):  # the worst is then the stationary point that is furthest from best
        for index, certificate in enumerate(certificates):
            if certificate.verdict == "stationary":
                certificates[index] = certify_at(index, diagnose=True)

    worst = max(range(len(lams)), key=lambda index: _badness(certificates[index]))
    if prove or (diagnose and not certificates[worst].ok):
        certificates[worst] = certify_at(worst, diagnose=diagnose, prove=prove)
    n_passing = sum(certificate.ok for certificate in certificates)
    note = f"{n_passing} of {len(lams)} answers pass, and this is the worst, at lam[{worst}]"
    return replace(certificates[worst], notes=(*certificates[worst].notes, note), path=tuple(certificates))


def _answers_along(path: Any, n_lams: int) -> list[object]:
    """A path's answers, one by one. An array may have λ on its last axis, as glmnet's does."""
    if is_sparse(path):
        path = path.toarray()
    if isinstance(path, np.ndarray) and path.shape[-1:] == (n_lams,) and len(path) != n_lams:
        path = np.moveaxis(path, -1, 0)
    return list(path) if np.iterable(path) else []


def _badness(certificate: Certificate) -> tuple[bool, bool, bool, float, float]:
    """A key that sorts worse certificates later. A failure that is certain is worse than one in doubt."""
    return (
        not certificate.ok,
        certificate.verdict != "inconclusive",
        certificate.verdict != "optimal",
        certificate.above_best or 0,
        certificate.distance,
    )
