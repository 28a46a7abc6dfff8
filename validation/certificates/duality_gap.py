"""The evidence on an answer to a penalised quadratic: its duality gap, and the conditions that it violates.

The problem is P(β) = ‖t − Aβ‖² − 2⟨b, β⟩ + ridge·‖β‖² + Σ_j λ_j‖β_j‖, with the residual r = t − Aβ and the
correlations g, which are minus the gradient of the smooth part. Its optimality conditions are:

- *removed feature*: β_j = 0 where the weight is infinite;
- *stationarity*: g_j = λ_j·β_j/‖β_j‖ for each selected feature;
- *dual feasibility*: ‖g_j‖ ≤ λ_j for each other feature;
- *normal equations*: g_j = 0 where λ_j = 0.

The verdict rests on the gap, a bound on P(β) − min P that any dual point gives (see `dual_points.py`). The
residual is tried first, and better points are sought only if it fails. The last three conditions serve to
explain a gap that is too large.

Gaps are relative to a `scale` that the formulation chooses, and distances between fitted values to its root.
There are two levels of rounding: `data.noise` is the error in each entry of X as the certificate holds it,
and `data.raw_noise` is the larger error for a solver that does not centre X first.

`evidence.rounding` is the error in the gap. It is added to the tolerance, but only up to `MAX_ALLOWANCE`. If
it is any larger, a gap that passes proves nothing, and the verdict is "inconclusive". An answer that fails is
"inexact" at a gap under `NEAR`, and otherwise "wrong". Callers silence NumPy's warnings, and the NaN of a
division by 0 is masked out.
"""

from typing import NamedTuple

import numpy as np
from numpy.linalg import norm, svd

from sparseda.core.data import Array
from sparseda.validation.certificates.dual_points import PrimalPoint, better_dual_points, gap_bound
from sparseda.validation.certificates.evidence import (
    MAX_ALLOWANCE,
    NEAR,
    Answer,
    Evidence,
    distance_tolerance,
)
from sparseda.validation.certificates.moments import EPS, Moments
from sparseda.validation.certificates.quadratic import Quadratic

# Unit columns with a singular value under this are dependent as far as their correlations can show.
_NEARLY_DEPENDENT = 1e-11

# Under this share of the largest singular value, the columns differ only in their last bits.
_EXACTLY_DEPENDENT = 8 * EPS


class _Moves(NamedTuple):
    """How far each feature would move the fit, if it alone were set to its best value.

    `unexplained` is what is left of each move once rounding is allowed for, up to `MAX_ALLOWANCE`.
    `all_round_off` says whether rounding with no such limit could explain them all.
    """

    unexplained: Array
    all_round_off: bool


def examine(
    problem: Quadratic, lam: float, beta: Array, tol: float, *, scale: float, feasible_objective: float
) -> Evidence:
    """The evidence on β, with gaps relative to `scale`.

    `feasible_objective` is P at any known point. Rounding never excuses an answer that is worse than that.
    """
    on_removed = beta * ~problem.kept
    if not on_removed.any():
        return _examine(PrimalPoint(problem, lam, beta), tol, scale, feasible_objective)
    on_kept = np.where(problem.kept, beta, 0)
    evidence = _examine(PrimalPoint(problem, lam, on_kept), tol, scale, feasible_objective)
    evidence.require("removed feature", on_removed * problem.column_norms / scale**0.5, tol)
    return evidence


def check_intercept(evidence: Evidence, data: Moments, answer: Answer, deviation: float, tol: float) -> None:
    """Hold any intercepts to −x̄ᵀβ, as for a centred response with this standard `deviation`."""
    if "intercept" not in answer:
        return
    coef = np.atleast_2d(answer["coef"])
    errors = (answer["intercept"] + coef @ data.center) / deviation
    noise = data.intercept_noise(np.abs(coef).max(axis=0)) / deviation
    evidence.require("intercept", errors, distance_tolerance(tol), noise)


def _examine(primal: PrimalPoint, tol: float, scale: float, feasible_objective: float) -> Evidence:
    data = primal.problem.data
    objective = primal.problem.objective(primal.beta, primal.residual, primal.lam)
    if not np.isfinite(objective + scale):
        return Evidence(np.inf, objective, zeros=primal.beta == 0)

    gap = gap_bound(primal, primal.dual_point(primal.residual), use_ridge_rows=False) / scale
    rounding = _objective_noise(primal, data.noise) / scale
    evidence = Evidence(gap, objective, rounding, scale, zeros=primal.coordinate_minimisers == 0)

    if not evidence.gap_is_within(tol):
        moves = _coordinate_moves(primal, scale)
        _tighten_gap(evidence, primal, float(moves.unexplained.max()), tol, scale)
        if not evidence.gap_is_within(tol):
            raw_rounding = _objective_noise(primal, data.raw_noise) / scale
            may_be_round_off = moves.all_round_off or evidence.gap <= tol + raw_rounding
            evidence.gap_unresolved = may_be_round_off and objective <= feasible_objective + tol * scale
            _name_violations(evidence, primal, moves.unexplained, tol)
            return evidence

    evidence.rounding += _hidden_gain(primal, scale)
    return evidence


def _fit_noise(primal: PrimalPoint, noise: Array) -> float:
    """The length of the error in Aβ, if each entry of X is off by its column's `noise`."""
    return primal.problem.error_gain * float(noise @ primal.sizes)


def _objective_noise(primal: PrimalPoint, noise: Array) -> float:
    """The error in P(β) from the same cause: its first-order term, and then its second-order one."""
    correlation_noise = primal.problem.correlation_noise(noise, primal.residual_norm)
    return float(correlation_noise @ primal.sizes) + _fit_noise(primal, noise) ** 2


def _coordinate_moves(primal: PrimalPoint, scale: float) -> _Moves:
    problem = primal.problem
    noise = problem.data.raw_noise
    moves = norm(primal.coordinate_minimisers - primal.beta, axis=0) * problem.column_norms / scale**0.5

    # An error e in g_j moves the best β_j by e/(2‖A_j‖²), and so moves the fit by e/(2‖A_j‖).
    from_correlations = problem.correlation_noise(noise, primal.residual_norm) / (2 * problem.column_norms)
    round_off = (from_correlations + _fit_noise(primal, noise)) / scale**0.5
    unexplained = np.maximum(0, moves - np.minimum(round_off, MAX_ALLOWANCE))
    return _Moves(unexplained, all_round_off=bool((moves <= round_off).all()))


def _tighten_gap(
    evidence: Evidence, primal: PrimalPoint, largest_move: float, tol: float, scale: float
) -> None:
    """Lower the gap with better dual points, where that could change the verdict.

    The residual is a poor dual point when λ is tiny beside a column, and none at all when a λ_j is 0 or b is
    not. A better one makes the gap second order in the error of β, which would let a loose answer pass. So
    the gap is never put below a floor that is first order: the largest move of any one feature.
    """
    has_linear_term = primal.problem.contrast is not None
    floor = largest_move
    if has_linear_term:  # every answer comes this way, so its move is held to the tolerance for a distance
        floor = largest_move * tol / distance_tolerance(tol)

    # The largest gap that is worth recording in place of the residual's.
    if has_linear_term or not primal.penalties.all():
        worth_recording = np.inf
    elif evidence.gap >= NEAR:
        # This would turn "wrong" into "inexact". A fit that is within NEAR has a gap of about its square.
        worth_recording = max(tol + evidence.allowance, NEAR**2)
    else:
        worth_recording = tol + evidence.allowance
    if not floor <= worth_recording:
        return

    for dual in better_dual_points(primal, persist=floor <= tol):
        gap = max(gap_bound(primal, dual, use_ridge_rows=True) / scale, floor)
        if gap <= worth_recording:
            evidence.gap = min(evidence.gap, gap)
        if evidence.gap_is_within(tol) or gap <= floor:
            return


def _name_violations(evidence: Evidence, primal: PrimalPoint, moves: Array, tol: float) -> None:
    """Record which conditions account for the gap, and which features are wrongly in or out."""
    penalties = primal.penalties
    is_off = moves > min(tol, float(moves.max()) / 2)  # so that the worst is named, however small its move
    selected = primal.sizes > 0
    penalised = penalties > 0

    not_stationary = is_off & selected & penalised
    if not_stationary.any():
        errors = norm(primal.correlations - penalties * primal.beta / primal.sizes, axis=0) / penalties
        evidence.violations["stationarity"] = float(errors[not_stationary].max())

    not_feasible = is_off & ~selected & penalised
    if not_feasible.any():
        errors = (norm(primal.correlations, axis=0) - penalties) / penalties
        evidence.violations["dual feasibility"] = float(errors[not_feasible].max())

    if primal.lam == 0 or (is_off & ~penalised).any():
        evidence.violations["normal equations"] = float(moves[~penalised].max())

    should_be_selected = primal.coordinate_minimisers.any(axis=0)
    evidence.wrongly_in = np.flatnonzero(is_off & selected & ~should_be_selected)
    evidence.wrongly_out = np.flatnonzero(is_off & ~selected & should_be_selected)


def _hidden_gain(primal: PrimalPoint, scale: float) -> float:
    """The relative gain that nearly dependent columns may hide, where g's error is not small beside λ.

    The gap forgives each ‖g_j‖ its rounding error. Huge coefficients on nearly dependent columns could turn
    that error into a real gain: the part of the residual that lies along their faint singular vectors.
    """
    problem = primal.problem
    noise = problem.correlation_noise(problem.data.noise, primal.residual_norm) * problem.kept
    in_doubt = noise > primal.penalties * MAX_ALLOWANCE**0.5
    nothing_to_gain = problem.loss(primal.residual) <= EPS * scale
    if not in_doubt.any() or nothing_to_gain:
        return 0.0
    features = in_doubt | primal.beta.any(axis=0)
    vectors, values, _ = svd(problem.unit_columns(features), full_matrices=False)
    faint = (values > _EXACTLY_DEPENDENT * values[0]) & (values < _NEARLY_DEPENDENT)
    return float(((primal.residual @ vectors[:, faint]) ** 2).sum()) / scale
