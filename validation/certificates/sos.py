"""The certificate of sparse optimal scoring (SOS), and Theorem 2, which ties it to DSDA.

    min ‖Yθ − X̃β‖² + λ·Σ_j w_j|β_j| + ridge·‖β‖²    over β and the class scores θ, one direction at a time

X̃ is centred X, and Y holds the class indicators. Here a score is held as √π·θ, with the class shares π.
The constraints are then that it has unit length, and is orthogonal to √π and to each earlier score. The
*profile* of feature j is its class means in the same form, m_j = √π·(μ_·j − x̄_j), so that θᵀYᵀX̃β = n·θᵀmβ.

The problem is not convex, but each block is. The conditions are:

- *θ has unit length*, *θ is centred* and *θ is orthogonal*, if the answer has scores;
- *stationarity* and *dual feasibility*: β solves the lasso with θ fixed, as `duality_gap.py` checks;
- *θ is optimal*: it is the unit vector along mβ, once that is projected onto the scores still allowed;
- *zero direction*: β = 0 only if no allowed score would select a feature.

A direction's gap is what β could gain with θ fixed, plus what θ could gain with β fixed, over n. The answer's
gap is the largest of these. With two classes θ is fixed up to its sign, so that proves a global minimum.
With three, so does a `proof` that no first score does better (see `circle.py`), since the second is then
fixed. Otherwise it proves a stationary point.
"""

from typing import NamedTuple

import numpy as np
from numpy.linalg import norm

from sparseda.core.data import Array
from sparseda.core.solution import Solution
from sparseda.core.types import Labels, Matrix, Numbers
from sparseda.validation.certificates import circle, duality_gap, mistakes
from sparseda.validation.certificates.declaration import Certifier, Neighbour, Neighbours, Shape
from sparseda.validation.certificates.evidence import Answer, Evidence
from sparseda.validation.certificates.maps import Image, Theorem, checked_arguments
from sparseda.validation.certificates.moments import Moments
from sparseda.validation.certificates.quadratic import Quadratic, class_regression

# An unpenalised feature whose correlation is this times √n·‖X̃_j‖ can gain 1e-8·n, the usual tolerance.
_NOTICEABLE_CORRELATION = 2e-4


class _Direction(NamedTuple):
    """The evidence on one direction, and the score that it uses up: none if its β is or should be 0."""

    evidence: Evidence
    score: Array | None


def examine(
    data: Moments,
    lam: float,
    answer: Answer,
    tol: float,
    starts: Array | None,
    weights: Array | None,
    ridge: float,
) -> Evidence:
    """The evidence on the directions, and on the scores and the proof if the answer has them."""
    coef = answer["coef"]
    root_shares = np.sqrt(data.shares)
    zeros = np.ones(coef.shape, dtype=bool)
    evidence = Evidence(gap=0.0, objective=0.0, scale=data.n, zeros=zeros)
    given_scores = _checked_scores(evidence, answer, root_shares, tol)

    lasso = beta_step(data, root_shares, weights, ridge)  # each direction puts in its own score
    centred_scores = _complement(np.eye(data.n_classes), root_shares)
    allowed = centred_scores
    for k, beta in enumerate(coef):
        given_score = None if given_scores is None else given_scores[k]
        direction = _examine_direction(lasso, lam, beta, given_score, allowed, tol)
        zeros[k] = direction.evidence.zeros
        _include(evidence, direction.evidence, tol)
        if direction.score is not None:
            allowed = _complement(allowed, direction.score)
            evidence.proves = "stationary" if data.n_classes > 2 else "optimal"

    duality_gap.check_intercept(evidence, data, answer, deviation=1.0, tol=tol)
    if "proof" in answer and evidence.proves == "stationary":
        _check_proof(evidence, lasso, lam, centred_scores, answer["proof"], tol)

    selected_by_any_direction = coef[:, evidence.wrongly_out].any(axis=0)
    evidence.wrongly_out = evidence.wrongly_out[~selected_by_any_direction]
    if evidence.violations:
        evidence.gap_unresolved = False
    return evidence


def _checked_scores(evidence: Evidence, answer: Answer, root_shares: Array, tol: float) -> Array | None:
    """The answer's scores, if it has any and they meet the constraints."""
    if "theta" not in answer:
        return None
    scores = answer["theta"] * root_shares
    products = scores @ scores.T
    evidence.require("θ has unit length", np.diag(products) - 1, tol)
    evidence.require("θ is centred", scores @ root_shares, tol)
    evidence.require("θ is orthogonal", np.triu(products, 1), tol)
    return None if evidence.broken else scores


def _examine_direction(
    lasso: Quadratic, lam: float, beta: Array, given_score: Array | None, allowed: Array, tol: float
) -> _Direction:
    """Check each block given the other. Scores are in the coordinates of the orthonormal rows `allowed`."""
    data = lasso.data
    profiles = allowed @ (np.sqrt(data.shares)[:, None] * data.means * lasso.kept)
    fitted = profiles @ beta
    score = _unit(fitted if given_score is None else allowed @ given_score)

    correlations_at_zero = 2 * data.n * np.abs(score @ profiles)
    if not beta.any() or (correlations_at_zero <= lasso.penalties(lam)).all():
        return _Direction(_examine_zero_direction(lasso, lam, beta, profiles, allowed, tol), score=None)

    evidence = _examine_beta(lasso, lam, beta, score @ allowed, tol)
    gain_from_score = 2 * float(norm(fitted) - score @ fitted)
    if gain_from_score > tol:
        evidence.violations["θ is optimal"] = gain_from_score
        evidence.gap_unresolved = False
    evidence.gap += max(gain_from_score, 0.0)
    return _Direction(evidence, score)


def _examine_zero_direction(
    lasso: Quadratic, lam: float, beta: Array, profiles: Array, allowed: Array, tol: float
) -> Evidence:
    """Where 0 is the best β for the answer's score, it must be so for the most promising score as well.

    That score is the profile of the feature that is strongest beside its penalty.
    """
    n = lasso.data.n
    penalties = lasso.penalties(lam)
    hurdles = np.where(penalties > 0, penalties, _NOTICEABLE_CORRELATION * n**0.5 * lasso.column_norms)
    strongest = np.argmax(norm(profiles, axis=0) / hurdles)
    score = _unit(profiles[:, strongest])
    score *= np.sign(score @ (profiles @ beta) or 1)  # of ±score, the one that suits β

    evidence = _examine_beta(lasso, lam, beta, score @ allowed, tol)
    if not beta.any() and not evidence.passes(tol):
        largest_correlation = 2 * n * norm(profiles[:, strongest])
        evidence.violations = {"zero direction": 1 - penalties[strongest] / largest_correlation}
        evidence.cause = "a stall at β = 0, from a start that no feature favours enough"
    return evidence


def _examine_beta(lasso: Quadratic, lam: float, beta: Array, score: Array, tol: float) -> Evidence:
    """The evidence on β with the score fixed. The objective at β = 0 is n."""
    n = lasso.data.n
    problem = beta_step(lasso.data, score, lasso.weights, lasso.ridge)
    return duality_gap.examine(problem, lam, beta[None], tol, scale=n, feasible_objective=n)


def _include(total: Evidence, direction: Evidence, tol: float) -> None:
    """Add one direction's findings to those on the whole answer."""
    total.objective += direction.objective
    total.objectives += (direction.objective,)
    total.broken |= direction.broken
    total.cause = direction.cause or total.cause
    total.gap_unresolved |= direction.verdict(tol) == "inconclusive"
    total.wrongly_in = np.union1d(total.wrongly_in, direction.wrongly_in)
    total.wrongly_out = np.union1d(total.wrongly_out, direction.wrongly_out)

    no_worse = direction.gap - direction.allowance <= total.gap - total.allowance  # false for a NaN
    if not no_worse:
        total.gap = direction.gap
        total.rounding = direction.rounding
    if not direction.gap_unresolved:
        for name, size in direction.violations.items():
            total.violations[name] = max(size, total.violations.get(name, 0.0))


def _check_proof(
    evidence: Evidence, lasso: Quadratic, lam: float, plane: Array, proof: Array, tol: float
) -> None:
    """Raise the verdict to "optimal" if the proof shows that no first score in the `plane` does better."""
    data = lasso.data
    thetas, betas = np.hsplit(proof, [data.n_classes])
    least = circle.lower_bound(lasso, lam, plane, thetas * np.sqrt(data.shares), betas)
    gap = (evidence.objectives[0] - least) / data.n
    if gap <= tol + evidence.allowance:
        evidence.proves = "optimal"
        evidence.gap = max(evidence.gap, gap)
    else:
        evidence.notes = (f"the proof leaves a relative gap of {gap:.2g} to the best score",)


def lambda_max(data: Moments, starts: Array | None, weights: Array | None, ridge: float) -> float:
    """The least λ at which no score selects a feature.

    A feature's largest correlation with any unit score is the length of its correlations with a whole basis.
    """
    return beta_step(data, np.eye(data.n_classes), weights, ridge).lambda_max()


def implied(data: Moments, coef: Array, starts: Array | None, weights: Array | None, ridge: float) -> Array:
    """The λ that each feature of the first direction asks for. Its score is centred even if X is not."""
    fitted_means = data.means @ coef[0]
    centred = fitted_means - data.counts @ fitted_means / data.n
    score = _unit(np.sqrt(data.counts) * centred)
    return beta_step(data, score, weights, ridge).implied(coef[:1])


def parts(n_classes: int, n_features: int) -> dict[str, Shape]:
    """An answer may hold θ, intercepts and, with three classes, a proof: rows of a θ and then its β."""
    shapes: dict[str, Shape] = {"theta": (n_classes - 1, n_classes), "intercept": (n_classes - 1,)}
    if n_classes == 3:
        shapes["proof"] = (-1, n_classes + n_features)
    return shapes


def code_distance(data: Moments) -> float:
    """The distance between two classes' scores, 1/√(π₁π₂)."""
    return data.balance**-0.5


def dsda_to_sos(X: Matrix, y: Labels, lam: float, coef: Numbers | Solution) -> Image:
    """Carry a solution of DSDA to one of two-class SOS, by Theorem 2 of Mai & Zou (2012).

    √(π₁π₂)·β solves SOS at √(π₁π₂)·λ, with the same weights and ridge.

    Parameters
    ----------
    X : array-like of shape (n, p)
        The samples.
    y : array-like of shape (n,)
        Their labels, in two classes.
    lam : float
        The penalty λ on DSDA's scale.
    coef : array-like of shape (p,), or Solution
        DSDA's solution at `lam`.

    Returns
    -------
    Image
        The pair `(lam, coef)` for SOS, where `coef` has the shape (1, p).

    Raises
    ------
    InputError
        If an argument is not valid.

    Examples
    --------
    >>> from sparseda.validation import theorems
    >>> X, y = [[0.0], [1.0], [2.0], [3.0]], [0, 0, 1, 1]
    >>> image = theorems.dsda_to_sos(X, y, 6.0, [1.0])
    >>> round(image.lam, 4), image.coef.round(4).tolist()
    (3.0, [[0.5]])
    """
    data, lam, beta = checked_arguments(X, y, lam, coef)
    factor = data.balance**0.5
    return Image(factor * lam, factor * beta[None])


def sos_to_dsda(X: Matrix, y: Labels, lam: float, coef: Numbers | Solution) -> Image:
    """Carry a solution of two-class SOS to one of DSDA, by the inverse of Theorem 2.

    ±β/√(π₁π₂) solves DSDA at λ/√(π₁π₂), with the sign that makes δᵀβ > 0 and the same weights and ridge.

    Parameters
    ----------
    X : array-like of shape (n, p)
        The samples.
    y : array-like of shape (n,)
        Their labels, in two classes.
    lam : float
        The penalty λ on SOS's scale.
    coef : array-like of shape (p,), or Solution
        SOS's solution at `lam`.

    Returns
    -------
    Image
        The pair `(lam, coef)` for DSDA, where `coef` has the shape (p,).

    Raises
    ------
    InputError
        If an argument is not valid.

    Examples
    --------
    >>> from sparseda.validation import theorems
    >>> X, y = [[0.0], [1.0], [2.0], [3.0]], [0, 0, 1, 1]
    >>> image = theorems.sos_to_dsda(X, y, 3.0, [-0.5])
    >>> round(image.lam, 4), image.coef.round(4).tolist()
    (6.0, [1.0])
    """
    data, lam, beta = checked_arguments(X, y, lam, coef)
    if data.delta @ beta < 0:
        beta = -beta
    factor = data.balance**0.5
    return Image(lam / factor, beta / factor)


def beta_step(data: Moments, scores: Array, weights: Array | None, ridge: float) -> Quadratic:
    """The lasso for β with the scores fixed. Its target is √n_k·θ_k, which is √n times a score as held."""
    return class_regression(data, data.n**0.5 * np.atleast_2d(scores), weights, ridge)


def _unit(vector: Array) -> Array:
    """The unit vector along `vector`, or the first axis if that is 0 or not finite."""
    largest = np.abs(vector).max()
    if not 0 < largest < np.inf:
        return np.eye(len(vector))[0]
    bounded = vector / largest  # so that its squares neither overflow nor vanish
    return bounded / norm(bounded)


def _complement(basis: Array, coordinates: Array) -> Array:
    """Orthonormal rows for what is left of the span of `basis` without `coordinates @ basis`."""
    rotation, _ = np.linalg.qr(coordinates[:, None], mode="complete")
    return rotation[:, 1:].T @ basis


def _default_ridge(asked: Neighbour) -> Neighbours:
    """The R package sparseLDA adds a small ridge unless it is told not to."""
    if not asked.options["ridge"]:
        yield asked.with_options("with a ridge of 1e-6, which is sparseLDA's default", ridge=1e-6)


CERTIFIER = Certifier(
    examine=examine,
    lambda_max=lambda_max,
    is_rotatable=True,
    parts=parts,
    by_direction=("coef", "theta", "intercept"),
    has_best_known=True,
    implied=implied,
    mistakes=(mistakes.no_intercept, mistakes.other_ridge, mistakes.other_penalty_weights, _default_ridge),
    code_distance=code_distance,
    theorem=Theorem("Theorem 2", "dsda", dsda_to_sos, ridge=lambda n: 1),
    maps=(dsda_to_sos, sos_to_dsda),
)
