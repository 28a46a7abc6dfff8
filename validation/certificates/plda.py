"""The certificate of penalised Fisher LDA (PLDA).

    max ‖Aβ‖² − λe‖β‖₁  s.t.  ‖β‖₂ ≤ 1,    one direction at a time

s holds the columns' within-class deviations, row k of A is √π_k·(μ_k − x̄)/s, and `coef` is β/s. e is the
square of A's largest singular value. After each direction, A's columns are projected off Aβ. With B = A/√e,
the objective over e is the *merit* ‖Bβ‖² − λ‖β‖₁, and gaps are in those units.

The problem is not convex. But ‖Bβ‖² is the largest value of 2zᵀBβ − ‖z‖², and for a fixed z the best β is
soft(2Bᵀz, λ), normalised. So the greatest merit is the maximum of

    f(z) = ‖soft(2Bᵀz, λ)‖ − ‖z‖²,

and the published iteration alternates z = Bβ with that β. The conditions are:

- *constraint*: ‖β‖₂ ≤ 1;
- *fixed point*: one more step gains nothing. It is sure to gain f(Bβ) less the merit, and that is the gap;
- *no worse than 0*: the merit is not negative;
- *zero direction*: β = 0 only if no direction with a positive merit is found;
- *β is 0 once A is used up*.

With two classes z is one number, and branch and bound gives a bound on all of f, which proves a global
maximum. With a number of `rounds`, the standard is *the published iteration* itself, up to its sign. Its
authors' code ends sooner once the objective has settled, so any round from there on passes too.
"""

from typing import NamedTuple

import numpy as np
from numpy.linalg import norm

from sparseda.core.data import Array
from sparseda.validation.certificates import mistakes
from sparseda.validation.certificates.centroids import soft
from sparseda.validation.certificates.declaration import Certifier, Neighbour, Neighbours
from sparseda.validation.certificates.evidence import CLEARLY_SELECTED, MAX_ALLOWANCE, NEAR, Answer, Evidence
from sparseda.validation.certificates.moments import Moments

_TOO_LARGE = 1e100  # beyond this, the squares of an answer's entries may overflow
_USED_UP = 1e-11  # the share of A's first norm under which what is left of it is round-off
_LEAST_PROJECTION = 1e-6  # a shorter Bβ has no direction to project A off
_SEARCH_RADIUS = 1e-7  # branch and bound ends here, where f is known to its square, 1e-14
_CONVERGED = 1e-11  # the step of the iteration that is round-off
_MAX_ROUNDS = 100_000  # the iteration converges only linearly, and at times very slowly
_RIVAL_ROUNDS = 10  # a rival to β = 0 need only have a positive merit, and not the best
_SETTLED = 1e-6  # penalizedLDA stops at this relative change in the objective,
_LEAST_OBJECTIVE = 1e-3  # where an objective under this counts as this
_TIE = 1e-9  # columns that are this close in length tie, so that rounding does not choose among them
_CANCELLING = 0.999  # a threshold over this share of the largest entry leaves too few digits


class _Direction(NamedTuple):
    """One direction β in its own problem, with z = Bβ."""

    B: Array
    e: float
    beta: Array
    z: Array
    merit: float


def examine(data: Moments, lam: float, answer: Answer, tol: float, rounds: int | None) -> Evidence:
    """The evidence on the directions. The gap is the largest of any."""
    A, deviations = _scaled_means(data)
    betas = answer["coef"] * deviations
    zeros = np.ones(betas.shape, dtype=bool)
    evidence = Evidence(gap=0.0, objective=0.0, proves=_best_verdict(data, rounds), zeros=zeros)

    # The error in an entry of A: as the certificate holds it, and for a solver that does not centre X first.
    noise = 4 * float((data.noise / deviations).max())
    raw_noise = 4 * float((data.raw_noise / deviations).max())
    evidence.require("constraint", np.maximum(norm(betas, axis=1) - 1, 0), tol, raw_noise)
    if not np.abs(betas).max() < _TOO_LARGE:
        evidence.gap = np.inf
        return evidence

    first_norm = norm(A, 2)
    for k, beta in enumerate(betas):
        root_e = norm(A, 2)
        if root_e <= _USED_UP * first_norm:
            evidence.require("β is 0 once A is used up", float(norm(betas[k:])), tol**0.5)
            break
        B = A / root_e
        z = A @ beta / root_e
        direction = _Direction(B, root_e**2, beta, z, merit=z @ z - lam * norm(beta, 1))
        round_off = raw_noise * (1 + first_norm) / root_e
        evidence.objective -= direction.merit * direction.e

        # A solver that works with AAᵀ loses twice the digits. If that leaves none, no direction is its fault.
        is_lost_in_squares = k > 0 and noise * (first_norm / root_e) ** 2 > NEAR
        findings = Evidence(0.0) if is_lost_in_squares else evidence
        if rounds:
            gap, standard = _nearest_published_answer(direction, lam, rounds)
        else:
            standard = soft(2 * z @ B, lam)
            gap = _check_direction(findings, direction, lam, tol, round_off)
        if is_lost_in_squares and (findings.broken or gap > tol):
            evidence.condition_unresolved = True
            break
        zeros[k] = standard == 0
        if gap > evidence.gap:
            evidence.gap = gap
            evidence.rounding = max(noise * first_norm / root_e, min(round_off, MAX_ALLOWANCE))
            evidence.gap_unresolved = tol + MAX_ALLOWANCE < gap <= round_off < NEAR

        if norm(z) > _LEAST_PROJECTION:
            A = A - np.outer(z, z @ A) / (z @ z)

    is_explained = evidence.violations or evidence.local_minimum
    if evidence.gap > tol + evidence.allowance and not is_explained:
        evidence.violations["the published iteration" if rounds else "fixed point"] = evidence.gap
    return evidence


def _best_verdict(data: Moments, rounds: int | None) -> str:
    if rounds:
        return "matches"
    return "optimal" if data.n_classes == 2 else "stationary"


def _nearest_published_answer(direction: _Direction, lam: float, rounds: int) -> tuple[float, Array]:
    """The squared distance from β to the nearest point at which the iteration may end, and that point."""
    B, e, beta, _, _ = direction
    point = _top_right_singular_vector(B)
    objective = e * (1 - lam * norm(point, 1))
    ends: list[tuple[float, Array]] = []
    for number in range(1, rounds + 1):
        previous_point = point
        previous_objective = objective
        point = _iterate(B, point, lam, rounds=1)
        objective = e * (norm(B @ point) ** 2 - lam * norm(point, 1))
        has_settled = abs(objective - previous_objective) <= _SETTLED * max(objective, _LEAST_OBJECTIVE)
        if ends or has_settled or number == rounds:
            ends.append((float(min(norm(beta - point), norm(beta + point)) ** 2), point))
        if ends and norm(point - previous_point) <= _CONVERGED:
            break
    return min(ends, key=lambda end: end[0])


def _check_direction(
    evidence: Evidence, direction: _Direction, lam: float, tol: float, round_off: float
) -> float:
    """Record what one direction violates, and return its gap."""
    B, e, beta, z, merit = direction
    two_classes = len(B) == 2
    gain_of_one_step = norm(soft(2 * z @ B, lam)) - z @ z - merit if beta.any() else 0.0
    if two_classes:
        rival_merit = _bound_on_merit(norm(B, axis=0), lam)
    elif merit > tol:
        rival_merit = 0.0
    else:
        rival_merit = _easy_merit(B, lam)

    is_feasible_direction = not evidence.broken and bool(beta.any())
    evidence.local_minimum = (
        two_classes and is_feasible_direction and gain_of_one_step <= tol and merit > -tol
    )
    if merit < -tol - round_off:
        evidence.broken["no worse than 0"] = -merit
        has_settled = gain_of_one_step < -merit / 10  # and is not merely on its way up
        if is_feasible_direction and has_settled:
            evidence.cause = f"a direction is worse than β = 0, by {-merit * e:.4g}"
    elif rival_merit - merit > tol and not beta.any():
        _, own_lambda_max = _last_to_beat_zero(B)
        evidence.violations["zero direction"] = 1 - lam / own_lambda_max
    elif evidence.local_minimum:
        evidence.cause = "a local optimum, where a better one exists"
    return max(gain_of_one_step, rival_merit - merit)


def lambda_max(data: Moments, rounds: int | None) -> float:
    """The λ from which no direction is found to beat β = 0. With two classes, none exists."""
    A, _ = _scaled_means(data)
    if not A.any():
        return 0.0
    _, lam = _last_to_beat_zero(A / norm(A, 2))
    return lam


def implied(data: Moments, coef: Array, rounds: int | None) -> Array:
    """For the first direction: on its support, 2BᵀBβ = N·β + λ·sign β, where N is fitted by least squares."""
    A, deviations = _scaled_means(data)
    beta = coef[0] * deviations
    support = np.abs(beta) > CLEARLY_SELECTED * np.abs(beta).max()
    if support.sum() < 2 or not A.any():
        return np.zeros(0)
    sizes = np.abs(beta[support])
    gradients = (2 * (A @ beta) @ A * np.sign(beta))[support] / norm(A, 2) ** 2
    slope = (sizes - sizes.mean()) @ gradients / (len(sizes) * sizes.var())
    return gradients - sizes * slope


def _scaled_means(data: Moments) -> tuple[Array, Array]:
    """A and s."""
    deviations = np.sqrt(data.floored(data.squares / data.n))
    return np.sqrt(data.shares)[:, None] * data.means / deviations, deviations


def _top_right_singular_vector(B: Array) -> Array:
    return np.linalg.svd(B, full_matrices=False).Vh[0]


def _iterate(B: Array, beta: Array, lam: float | None, rounds: int) -> Array:
    """The published iteration from β. With no λ, each step takes the one at which β's merit is 0."""
    for _ in range(rounds):
        previous = beta
        z = B @ beta
        threshold = z @ z / norm(beta, 1) if lam is None else lam
        beta = soft(2 * z @ B, threshold)
        beta = beta / (norm(beta) or 1)
        if norm(beta - previous) <= _CONVERGED:
            break
    return beta


def _bound_on_merit(lengths: Array, lam: float) -> float:
    """An upper bound on f for two classes, where B has rank one and its columns have these `lengths`.

    z is then a number in [0, 1]. f is a convex function less z², so at a distance d from its peak it is at
    most d² lower. A cell of that radius can hold the peak only if its centre is within d² of the best.
    """
    best = 0.0
    centres = np.array([0.25, 0.75])
    radius = 0.25
    while radius > _SEARCH_RADIUS and len(centres):
        values = np.array([norm(np.maximum(2 * z * lengths - lam, 0)) - z * z for z in centres])
        best = max(best, values.max())
        promising = centres[values + radius**2 >= best]
        radius /= 2
        centres = np.add.outer(promising, [-radius, radius]).ravel()
    return best + (2 * radius) ** 2  # the last cells that were evaluated had twice this radius


def _easy_merit(B: Array, lam: float) -> float:
    """The merit of a direction that is easy to find, or 0."""
    beta, ties_at = _last_to_beat_zero(B)
    if not ties_at > lam:
        return 0.0
    beta = _iterate(B, beta, lam, _RIVAL_ROUNDS)
    return float(norm(B @ beta) ** 2 - lam * norm(beta, 1))


def _last_to_beat_zero(B: Array) -> tuple[Array, float]:
    """The unit β with the largest ratio ‖Bβ‖²/‖β‖₁ that is found, and that ratio: the λ of merit 0."""
    if len(B) == 2:
        return _last_to_beat_zero_at_rank_one(B)
    lengths = norm(B, axis=0)
    longest_column = np.zeros(len(lengths))
    longest_column[np.argmax(lengths >= (1 - _TIE) * lengths.max())] = 1.0
    found = []
    for start in (_top_right_singular_vector(B), longest_column):
        beta = _iterate(B, start, None, _MAX_ROUNDS)
        found.append((beta, float(norm(B @ beta) ** 2 / norm(beta, 1))))
    return max(found, key=lambda pair: pair[1])


def _last_to_beat_zero_at_rank_one(B: Array) -> tuple[Array, float]:
    """The same exactly, where each row of B is a multiple of one unit vector a.

    The best β is along b = soft(a, t) for some t. With the m largest |a_j| selected, the ratio peaks at the
    smaller root of 2m·t² − 3t·Σ|a_j| + Σa_j² = 0, or at an end of the range of t that selects them.
    """
    sizes = np.sort(norm(B, axis=0))[::-1]
    m = np.arange(1, len(sizes) + 1)
    sums = np.cumsum(sizes)
    squares = np.cumsum(sizes**2)
    roots = 2 * squares / (3 * sums + np.sqrt(np.maximum(9 * sums**2 - 8 * m * squares, 0)))
    t = np.clip(roots, np.append(sizes[1:], 0), sizes)

    products = squares - t * sums  # aᵀb
    l1_norms = sums - m * t
    l2_norms = np.sqrt(products - t * l1_norms)
    ratios = np.where(t < _CANCELLING * sizes[0], products**2 / (l1_norms * l2_norms), 0)
    beta = soft(B[1], t[ratios.argmax()] * norm(B[1]))
    return beta / norm(beta), float(ratios.max())


def _other_scale(asked: Neighbour) -> Neighbours:
    """The answer is β and not β/s, or s has another divisor."""
    _, deviations = _scaled_means(asked.data)
    text = "once divided by s: they are for the scaled columns, as penalizedLDA's discrim is"
    yield asked.with_coef(text, asked.coef / deviations)
    yield from mistakes.divisor_other_than_n(asked, "n − K")


CERTIFIER = Certifier(
    examine=examine,
    lambda_max=lambda_max,
    by_direction=("coef",),
    rule="nearest centroid",
    implied=implied,
    mistakes=(_other_scale,),
)
