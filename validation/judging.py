"""The steps of `certify`, from an answer as it came to its `Certificate`.

1. Parse the answer into arrays, and put it on the papers' scale. One that is malformed is "wrong". If it
   reports a λ, it is judged at that one.
2. Have the formulation's certificate examine it. If it fails, try again with its round-off read as 0.
3. If its gap makes it "wrong", see whether its true excess over the minimum does.
4. Compare it with the exact minimiser, if asked to or if rounding has hidden the verdict.
5. If asked to, rank a stationary point against the best known, or diagnose a failure.
6. Check whatever else the answer claims, such as its predictions.

An `UnboundedError` is an answer too. It claims that there is no solution, and its ray must prove that.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from sparseda.core.data import Array, is_sparse, labels, matrix, stored
from sparseda.core.errors import InputError, SolverError, UnboundedError
from sparseda.core.formulations import Formulation
from sparseda.core.types import Labels, Matrix
from sparseda.validation import paths
from sparseda.validation.against_proof import with_proof
from sparseda.validation.best_known import ranked
from sparseda.validation.certificates import answers, certifier, obstacle
from sparseda.validation.certificates.claims import PaperScale, with_claims
from sparseda.validation.certificates.declaration import Neighbour
from sparseda.validation.certificates.evidence import NEGLIGIBLE_CHANGE, Answer, Evidence
from sparseda.validation.certificates.moments import Moments
from sparseda.validation.certificates.verdict import Certificate, format_distinct
from sparseda.validation.diagnosis import diagnosed
from sparseda.validation.diagnosis.best_fit import Failed
from sparseda.validation.diagnosis.differences import by_true_excess, solution_by_fast
from sparseda.validation.diagnosis.exhibit import Exhibit
from sparseda.validation.diagnosis.guesses import Guess
from sparseda.validation.standardizing import divided

# Entries under these shares of the largest may be round-off. The smaller share is tried first, since on a
# large X a real coefficient can be tiny.
_ROUND_OFF_SHARES = (1e-13, 1e-12)

_JUST_UNDER = 1 - 1e-9  # a factor on λ that is beyond rounding, and far within any tolerance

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


@dataclass(frozen=True, kw_only=True)
class Effort:
    """How far to go beyond the certificate. Each of the first three may call a solver.

    `excess` seeks the true excess of an answer with a large gap, and `prove` the exact minimiser. `diagnose`
    seeks the cause of a failure: among the `mistakes` alone, if those are given.
    """

    excess: bool = False
    prove: bool = False
    diagnose: bool = False
    mistakes: Sequence[Guess] | None = None


class _Examined(NamedTuple):
    """An answer as it is read, which is `asked` and its other `parts`, with the evidence and the verdict."""

    asked: Neighbour
    parts: Answer
    evidence: Evidence
    certificate: Certificate


@np.errstate(all="ignore")  # an answer may be large enough to overflow, and that is a verdict too
def certify_answer(question: Question, lam: float, answer: object, effort: Effort) -> Certificate:
    """The verdict on one answer. It and `lam` are on the candidate's own scale."""
    failure = question.failure(lam * question.scale.lam)
    try:
        if isinstance(answer, UnboundedError):
            return _certify_ray(question, failure.lam, answer.ray)
        asked, parts, evidence, certificate = _examine(question, lam, answer, effort.excess)
    except answers.MalformedError as error:
        return replace(failure, violations={error.condition: np.inf}, diagnosis=str(error), explained=True)
    except SolverError as error:  # a user's statement may decline the input
        return replace(failure, verdict="inconclusive", notes=(str(error),))

    X = question.X
    y = question.y
    is_huge = _is_huge(asked)
    if (effort.prove or certificate.verdict == "inconclusive") and not (is_huge or isinstance(X, Moments)):
        certificate = with_proof(certificate, evidence, asked, X, y, may_solve=effort.prove)

    has_failed = not certificate.ok and certificate.verdict != "inconclusive"
    if has_failed and is_huge:
        return certificate
    if effort.diagnose and has_failed:
        certificate = diagnosed(certificate, evidence, asked, parts, X, y, effort.mistakes)
    elif effort.diagnose and certificate.ok and certificate.verdict == "stationary":
        certificate = ranked(certificate, asked, parts, X, y)

    claims = answers.claims(answer)
    if not claims:
        return certificate
    return with_claims(certificate, claims, asked, labels(y)[0], _rows_to_predict(question), question.scale)


@np.errstate(all="ignore")
def exhibit_of(question: Question, lam: float, answer: object) -> Exhibit | None:
    """A failing answer beside the true solution, or None if there is no mistake to seek in it."""
    try:
        asked, _, _, certificate = _examine(question, lam, answer, seek_excess=True)
    except (answers.MalformedError, SolverError):
        return None
    if certificate.verdict not in ("inexact", "wrong") or _is_huge(asked):
        return None
    lam = certificate.lam
    tol = certificate.tol
    exact = solution_by_fast(asked, lam, question.X, question.y)
    failed = Failed(asked, asked.examine(lam, tol), lam, tol, exact, is_wrong=certificate.verdict == "wrong")
    return Exhibit(failed, np.asarray(question.X), np.asarray(question.y))


def _examine(question: Question, given_lam: float, answer: object, seek_excess: bool) -> _Examined:
    """Steps 1 to 3."""
    reported_lam = answers.reported_lam(answer)
    lam = question.scale.lam * (given_lam if reported_lam is None else reported_lam)
    parts, unchecked = _parts_on_paper_scale(question, lam, answer)
    coef = parts.pop("coef")
    as_given = Neighbour(question.formulation, question.data, question.options, coef)
    asked, evidence = _examine_allowing_for_round_off(as_given, lam, parts, question.tol)
    certificate = _certificate(question, lam, evidence, coef, asked.coef)
    certificate = replace(certificate, checked=("coef", *parts), unchecked=tuple(unchecked))

    if certificate.spurious and not question.formulation.costly:
        # A feature that comes in just under this λ is not spurious, since rounding decides whether it is 0.
        zeros = asked.examine(_JUST_UNDER * lam, question.tol, **parts).zeros
        if zeros is not None:
            certificate = replace(certificate, spurious=int(np.count_nonzero(coef * zeros)))
    if reported_lam is not None and is_another_lam(reported_lam, given_lam):
        note = f"it is judged at the lam that it reports, {format_distinct(reported_lam, given_lam, 6)}"
        note += f", and not at {format_distinct(given_lam, reported_lam, 6)}"
        certificate = replace(certificate, notes=(*certificate.notes, note))
    if seek_excess and certificate.verdict == "wrong" and not isinstance(question.X, Moments):
        certificate = by_true_excess(certificate, evidence, asked, question.X, question.y)
    return _Examined(asked, parts, evidence, certificate)


def is_another_lam(reported: float, given: float) -> bool:
    """Whether a solver has chosen a λ of its own, and has not merely rounded the one given."""
    return abs(reported - given) > NEGLIGIBLE_CHANGE * given


def _is_huge(asked: Neighbour) -> bool:
    return bool(np.abs(asked.coef).max() * asked.data.spread.max() > _MAX_FITTED_VALUE)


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
    if (ok or verdict == "inexact") and evidence.zeros is not None:
        certificate = replace(certificate, spurious=int(np.count_nonzero(coef_given * evidence.zeros)))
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
        return question.data.rows()[0] if isinstance(question.X, Moments) else matrix(question.X)
    rows = matrix(question.X_new)
    if rows.shape[1] != question.data.n_features:
        raise InputError(f"X_new has {rows.shape[1]} columns, and X has {question.data.n_features}")
    if not np.isfinite(stored(rows)).all():
        raise InputError("X_new holds NaN or infinity")
    return divided(rows, question.sd)


def _certify_ray(question: Question, lam: float, ray: object) -> Certificate:
    """The verdict on a claim that there is no solution at λ."""
    formulation = question.formulation
    data = question.data
    failure = question.failure(lam)
    if obstacle(formulation, data, None, lam, **question.options):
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


def certify_path(question: Question, lams: Array, path: object, effort: Effort) -> Certificate:
    """The certificate of a path's worst answer, which alone is diagnosed or proved, with all in `path`."""
    readings = _readings(path, len(lams))
    return paths.best_reading([_certify_reading(question, lams, given, effort) for given in readings])


def _certify_reading(question: Question, lams: Array, given: Sequence[object], effort: Effort) -> Certificate:
    lams_of_answers = lams_along(lams, given)
    if lams_of_answers is None:
        text = f"{len(given)} answers came for {len(lams)} values of λ"
        failure = question.failure(float(lams[0]) * question.scale.lam)
        return replace(failure, violations={"shape": np.inf}, diagnosis=text, explained=True)
    lams = lams_of_answers

    def certify_at(index: int, effort: Effort) -> Certificate:
        return certify_answer(question, float(lams[index]), given[index], effort)

    certificates = [certify_at(index, Effort(excess=effort.excess)) for index in range(len(lams))]
    if effort.diagnose and all(certificates):  # the worst is then the stationary point furthest from best
        for index, certificate in enumerate(certificates):
            if certificate.verdict == "stationary":
                certificates[index] = certify_at(index, Effort(diagnose=True))

    worst = max(range(len(lams)), key=lambda index: _badness(certificates[index]))
    if effort.prove or (effort.diagnose and not certificates[worst].ok):
        certificates[worst] = certify_at(worst, effort)
    n_passing = sum(certificate.ok for certificate in certificates)
    note = f"{n_passing} of {len(lams)} answers pass, and this is the worst, at lam[{worst}]"
    return replace(certificates[worst], notes=(*certificates[worst].notes, note), path=tuple(certificates))


def lams_along(lams: Array, given: Sequence[object]) -> Array | None:
    """The λ that was asked for with each of a path's answers, or None if their numbers do not match.

    Answers that all report their λ may be on a grid of any length, and each is then set beside the last λ.
    """
    if len(given) == len(lams):
        return lams
    has_own_grid = given and all(isinstance(each, Mapping) and each.get("lam") is not None for each in given)
    return np.full(len(given), lams[-1]) if has_own_grid else None


def _readings(path: Any, n_lams: int) -> list[list[object]]:
    """The path's answers one by one, in each way that it can be read."""
    if is_sparse(path):
        path = path.toarray()
    readings = (
        paths.readings({"coef": path}, n_lams) if isinstance(path, np.ndarray) and path.ndim > 1 else []
    )
    if readings:
        return [[answer["coef"] for answer in reading] for reading in readings]
    return [list(path) if np.iterable(path) else []]


def _badness(certificate: Certificate) -> tuple[bool, bool, bool, bool, float, float]:
    """A key that sorts worse certificates later. A failure that is certain is worse than one in doubt."""
    return (
        not certificate.ok,
        certificate.verdict != "inconclusive",
        certificate.verdict != "optimal",
        certificate.verdict == "wrong",
        certificate.above_best or 0,
        certificate.distance,
    )
