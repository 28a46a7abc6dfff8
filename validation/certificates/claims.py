"""What an answer may claim beside its solution: its objective, λ_max, and how its coefficients classify.

Each claim is recomputed from the data and the answer's own coefficients, so it is judged apart from whether
they are optimal. A centroid method classifies by the nearest shrunken centroid, and a direction method by the
`rule` that its certificate declares. A user's statement declares none, so its predictions are not checked.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sparseda.core.data import Array, is_sparse
from sparseda.validation.certificates.answers import RULE_CLAIMS, MalformedError, finite_array
from sparseda.validation.certificates.centroids import deviations, standard_errors
from sparseda.validation.certificates.declaration import Neighbour
from sparseda.validation.certificates.evidence import NEGLIGIBLE_CHANGE, distance_tolerance
from sparseda.validation.certificates.verdict import Certificate, format_distinct

# A certificate that rests on a solver finds λ_max by a search, which is only this exact.
_SEARCH_ERROR = 0.02

# Where λ_max is nearly 0, its error is relative to this share of λ.
_LEAST_SHARE_OF_LAM = 1e-6

# A perfect separator leaves no variance within the classes, so this share of its total variance is added.
_VARIANCE_FLOOR = 1e-13

# Classes whose scores differ by this share are tied, since rounding could order them either way.
_TIED_SCORES = 1e-7


class PaperScale(NamedTuple):
    """The factors that put a candidate's λ and its coefficients on the papers' scale."""

    lam: float = 1.0
    coef: float = 1.0


class _Finding(NamedTuple):
    """The relative error in one claim, and what to say of it if that is too much."""

    name: str
    error: float
    text: str


def with_claims(
    certificate: Certificate,
    claims: Mapping[str, object],
    asked: Neighbour,
    classes: Array,
    rows: Array,
    scale: PaperScale,
) -> Certificate:
    """The certificate with its verdict on the claims too. Predictions are of the `classes`, for `rows`."""
    tol = distance_tolerance(certificate.tol)
    unchecked = [name for name in claims if name in RULE_CLAIMS and asked.certifier.rule is None]
    claims = {name: value for name, value in claims.items() if name not in unchecked}
    try:
        findings = list(_findings(claims, asked, classes, rows, scale, certificate, tol))
    except MalformedError as error:
        findings = [_Finding(error.condition, np.inf, str(error))]
    certificate = replace(
        certificate,
        checked=(*certificate.checked, *claims),
        unchecked=(*certificate.unchecked, *unchecked),
    )
    faults = [finding for finding in findings if not finding.error <= tol]  # a NaN is a fault too
    if not faults:
        return certificate

    worst = max(fault.error for fault in faults)
    texts = tuple(fault.text for fault in faults)
    certificate = replace(
        certificate,
        ok=False,
        violations=certificate.violations | {fault.name: fault.error for fault in faults},
        distance=max(certificate.distance, worst),
    )
    if certificate.verdict == "wrong":  # the coefficients' own diagnosis matters more
        return replace(certificate, notes=certificate.notes + texts)
    verdict = "inexact" if worst < NEGLIGIBLE_CHANGE else "wrong"
    return replace(certificate, verdict=verdict, diagnosis="; ".join(texts), explained=verdict == "wrong")


def _findings(
    claims: Mapping[str, object],
    asked: Neighbour,
    classes: Array,
    rows: Array,
    scale: PaperScale,
    certificate: Certificate,
    tol: float,
) -> Iterator[_Finding]:
    if "objective" in claims:
        claimed = float(finite_array("objective", claims["objective"], ()))
        yield _check_objective(asked, claimed, scale.lam * scale.coef, certificate)
    if "lambda_max" in claims:
        claimed = float(finite_array("lambda_max", claims["lambda_max"], ()))
        yield _check_lambda_max(asked, claimed, scale.lam, certificate.lam)
    if "decision_intercept" in claims:
        claimed = float(finite_array("decision_intercept", claims["decision_intercept"], ()))
        yield _check_decision_intercept(asked, claimed, scale.coef)

    checks: dict[str, Callable[[object, Array, Array], _Finding]] = {
        "predictions": _check_predictions,
        "probabilities": _check_probabilities,
    }
    for name, check in checks.items():
        if name in claims:
            densities = _log_densities(asked, rows)
            finding = check(claims[name], densities + _log_priors(asked), classes)
            if check(claims[name], densities, classes).error <= tol:
                finding = finding._replace(text=f"{finding.text}, but they are right for equal priors")
            yield finding


def _log_priors(asked: Neighbour) -> Array:
    """Up to a constant. The plain nearest centroid has equal priors, and the others the class shares."""
    counts = asked.data.counts
    return np.zeros(len(counts)) if asked.certifier.rule == "nearest centroid" else np.log(counts)


def _log_densities(asked: Neighbour, rows: Array) -> Array:
    """Each class's Gaussian log-density at `rows`, less a constant for each row, of shape (rows, K)."""
    data = asked.data
    coef = np.atleast_2d(asked.coef)
    if asked.formulation.family == "centroid":
        s, s0 = deviations(data)
        centroids = coef * standard_errors(data) / (s + s0)
        return _projected(rows, data.center, centroids / (s + s0)) - (centroids**2).sum(axis=1) / 2

    projected_within = data.within @ coef.T
    projected_means = data.means @ coef.T
    covariance = projected_within.T @ projected_within / data.dof
    if asked.certifier.rule == "nearest centroid":  # One variance serves all the directions that are not 0.
        covariance = np.eye(len(coef)) * np.trace(covariance) / max(coef.any(axis=1).sum(), 1)
    total = np.diag(covariance) + (projected_means**2).max(axis=0)
    if asked.certifier.rule == "nearest centroid":
        total[:] = total.max()
    floor = np.where(total > 0, _VARIANCE_FLOOR * total, 1)  # any variance serves a direction that is 0
    slopes = np.linalg.solve(covariance + np.diag(floor), projected_means.T)
    return _projected(rows, data.center, coef) @ slopes - (projected_means.T * slopes).sum(axis=0) / 2


def _projected(rows: Array, center: Array, weights: Array) -> Array:
    """(rows − center)·weightsᵀ. Dense rows are centred first, which keeps their digits."""
    return rows @ weights.T - center @ weights.T if is_sparse(rows) else (rows - center) @ weights.T


def _check_objective(asked: Neighbour, claimed: float, factor: float, certificate: Certificate) -> _Finding:
    """The claim is on the candidate's scale, which is the papers' over `factor`.

    Where the page states a maximum, that passes, and so does its negative, which is what we minimise.
    """
    right = certificate.objective / factor
    if asked.formulation.sense == "maximise" and abs(claimed + right) < abs(claimed - right):
        right = -right
    at_zero = asked.examine(certificate.lam, certificate.tol, coef=0 * asked.coef).objective / factor
    size = max(abs(right), abs(np.nan_to_num(at_zero, posinf=0))) or 1
    text = f"its objective is {format_distinct(claimed, right, 6)}"
    text += f", but that of its coefficients is {format_distinct(right, claimed, 6)}"
    return _Finding("objective", abs(claimed - right) / size, text)


def _check_lambda_max(asked: Neighbour, claimed: float, lam_factor: float, lam: float) -> _Finding:
    """The claim is on the candidate's scale, which is the papers' over `lam_factor`."""
    right = asked.certifier.lambda_max(asked.data, **asked.checked_options) / lam_factor
    error = abs(claimed - right) / (max(right, _LEAST_SHARE_OF_LAM * lam / lam_factor) or 1)
    if asked.formulation.costly:
        error -= _SEARCH_ERROR

    relation = f"which is {format_distinct(claimed / right, 1, 6)} times" if right else "not"
    text = f"its lambda_max is {format_distinct(claimed, right, 6)}, {relation}"
    return _Finding("lambda_max", error, f"{text} {format_distinct(right, claimed, 6)}")


def _check_decision_intercept(asked: Neighbour, claimed: float, coef_factor: float) -> _Finding:
    """LDA on the projections picks the second class where xᵀβ + b > 0, with

    b = −(μ₁ + μ₂)ᵀβ/2 + (βᵀΣ̂β/δᵀβ)·log(n₂/n₁), where δ = μ₂ − μ₁ and Σ̂ is the within-class covariance.
    """
    data = asked.data
    if asked.formulation.family != "direction" or data.n_classes != 2:
        raise MalformedError("shape", "decision_intercept is for one direction between two classes")
    beta = asked.coef.ravel() / coef_factor
    log_odds = float(np.log(data.counts[1] / data.counts[0]))
    separation = float(data.delta @ beta)
    if separation == 0:
        is_right = log_odds == 0 or claimed * log_odds > 0
        text = "with no direction, decision_intercept must favour the larger class"
        return _Finding("decision_intercept", 0.0 if is_right else 1.0, text)

    variance = float(((data.within @ beta) ** 2).sum()) / data.dof
    midpoint = -float((data.center + data.means.mean(axis=0)) @ beta)
    right = midpoint + variance / separation * log_odds

    def error_from(value: float) -> float:
        """The claim's distance from `value`, relative to the range of the projections."""
        return float((abs(claimed - value) - data.intercept_noise(beta)) / (abs(separation) + variance**0.5))

    text = f"its decision_intercept is {format_distinct(claimed, right, 6)}"
    text += f", not {format_distinct(right, claimed, 6)}"
    usual_mistakes = {
        "the midpoint of the classes, which leaves out the priors": midpoint,
        "the least-squares intercept": -float(data.center @ beta),
        "negated": -right,
    }
    for mistake, value in usual_mistakes.items():
        # A mistake is named only if it fits the claim well, and far better than the right value does.
        if error_from(value) < min(NEGLIGIBLE_CHANGE, error_from(right) / 100):
            text += f": it is {mistake}"
            break
    return _Finding("decision_intercept", error_from(right), text)


def _check_predictions(claimed: object, scores: Array, classes: Array) -> _Finding:
    """Each row's prediction must be a class with the highest score, or one that ties with it."""
    predictions = np.asarray(claimed, dtype=object).ravel()
    if len(predictions) != len(scores):
        raise MalformedError("shape", f"{len(predictions)} predictions came for {len(scores)} rows")
    margins = _TIED_SCORES * (1 + np.abs(scores).max(axis=1, keepdims=True))
    is_best = scores >= scores.max(axis=1, keepdims=True) - margins
    is_predicted = predictions[:, None] == classes.astype(object)
    wrong_rows = np.flatnonzero(~(is_best & is_predicted).any(axis=1))
    if len(wrong_rows) == 0:
        return _Finding("predictions", 0.0, "")
    where = f"{len(wrong_rows)} of {len(scores)} rows, first row {wrong_rows[0]}"
    return _Finding("predictions", 1.0, f"its predictions are not those of its coefficients on {where}")


def _check_probabilities(claimed: object, scores: Array, classes: Array) -> _Finding:
    """They must be the softmax of the scores. With two classes, the second's probabilities are enough."""
    right = np.exp(scores - scores.max(axis=1, keepdims=True))
    right /= right.sum(axis=1, keepdims=True)
    if len(classes) == 2 and np.asarray(claimed, dtype=object).size == len(right):
        right = right[:, 1]
    error = float(np.abs(finite_array("probabilities", claimed, right.shape) - right).max())
    text = f"its probabilities are up to {error:.2g} from those of its coefficients"
    return _Finding("probabilities", error, text)
