"""From a draft to a case that is fair to a solver.

A draft's `lam` is a share of the range of λ. That range ends above at λ_max, where the solution stops
changing. It ends below at 0 or, for a formulation with a threshold, at the λ under which no solution exists.
This module finds the range without calling any solver that might be under audit, and places λ in it.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import InputError
from sparseda.core.formulations import Formulation
from sparseda.validation import certificates
from sparseda.validation.certificates.moments import moments
from sparseda.validation.strategies.case import Case
from sparseda.validation.strategies.drafts import is_informative
from sparseda.validation.strategies.families import FAMILIES
from sparseda.validation.strategies.traits import class_means, strongest_column

_MARGIN = 1.01  # λ stays this factor away from a threshold, so that rounding cannot decide a case.
_NEGLIGIBLE_RIDGE = 1e-10  # Rounding hides a ridge under this share of the largest variance.
_NEGLIGIBLE_SINGULAR_VALUE = 1e-5  # Its square is then as small as a negligible ridge.
_LAWSON_ROUNDS = 12  # Every round gives a valid bound, and this many give a close one.
_LEAST_WEIGHT = 1e-9  # keeps Lawson's weighted least squares nonsingular
_NEAR_LAMBDA_MAX = 0.05  # Within this share of λ_max, rounding λ could move it to the other side.


class _Threshold(NamedTuple):
    """No solution exists for λ < `lower`, and one does for λ ≥ `upper`."""

    lower: float
    upper: float


class Placed(NamedTuple):
    """A draft's case. If the certificate could not judge the λ that was drawn, `why_lam_rose` says why."""

    case: Case
    why_lam_rose: str | None


def make_well_posed(
    formulation: Formulation,
    draft: Case,
    options: Mapping[str, Any],
    as_solved: Callable[[Case], Case] = lambda case: case,
) -> Case:
    """Drop every other column, though never the strongest, until the problem has one answer.

    `as_solved` gives a case as the solver will see it, such as with standardised columns.
    """
    while not _is_well_posed(formulation, as_solved(draft).X, draft.y, options):
        first_kept = strongest_column(draft.X, draft.y) % 2
        draft = replace(draft, X=draft.X[:, first_kept::2].copy())
    return draft


def place_lam(formulation: Formulation, draft: Case, options: Mapping[str, Any]) -> Placed:
    """The case of a draft: the same data, with each share of the range turned into a λ."""
    threshold = _threshold(formulation, draft.X, draft.y, options)
    lambda_max = certificates.lambda_max(formulation, draft.X, draft.y, rough=True, **options)
    if lambda_max == 0:  # The sparsest point is always optimal, so any λ on the scale of X serves.
        lambda_max = float(np.ptp(draft.X, axis=0).max())
    lambda_max = max(lambda_max, _MARGIN * threshold.upper)

    # If the certificate cannot judge the least λ, the range starts higher.
    family = FAMILIES[draft.family]
    first_obstacle = None
    for least in (threshold.upper, lambda_max / 10, lambda_max / 2, lambda_max / 1.2, lambda_max):
        if family.solvable:
            lams = _between(least, lambda_max, draft.lams)
        else:
            lams = threshold.lower * draft.lams / max(draft.lams.max(), 1)
        lams = _shortened(lams, draft.lams, least)
        case = replace(draft, lam=lams if draft.is_path else float(lams[0]))
        if family.may_refuse:
            break
        obstacle = certificates.obstacle(formulation, draft.X, draft.y, lams.min(), **options)
        if obstacle is None:
            return Placed(case, first_obstacle)
        first_obstacle = first_obstacle or obstacle
    return Placed(case, None)


def is_fair(formulation: Formulation, case: Case, options: Mapping[str, Any]) -> bool:
    """Whether a case that was altered can still be judged, and has a solution just if its family says so."""
    if not (is_informative(case.X, case.y) and _is_well_posed(formulation, case.X, case.y, options)):
        return False
    try:
        if not certificates.can_judge(formulation, case.X, case.y, case.lams, **options):
            return False
    except InputError:  # A user's statement may be for one size of data.
        return False
    threshold = _threshold(formulation, case.X, case.y, options)
    if FAMILIES[case.family].solvable:
        return bool(case.lams.min() >= threshold.upper)
    return bool(threshold.lower > 0 and case.lams.max() <= threshold.lower)


def _is_well_posed(formulation: Formulation, X: Array, y: Array, options: Mapping[str, Any]) -> bool:
    """Whether the data suit an audit. For some formulations, some data have no one answer at any λ."""
    well_posed = certificates.certifier(formulation).well_posed
    if well_posed is None or X.shape[1] == 1:
        return True
    data = moments(X, y, formulation)
    return well_posed(data, **formulation.checked(options, *data.means.shape))


def _between(least: float, lambda_max: float, shares: Array) -> Array:
    """A share of 0 gives `least`, and 1 gives λ_max. A larger share is a multiple of λ_max."""
    return np.where(shares < 1, least + (lambda_max - least) * shares, lambda_max * shares)


def _shortened(lams: Array, shares: Array, least: float) -> Array:
    """The values with three digits, to be easy to read, where that changes nothing that matters."""
    rounded = np.array([float(f"{lam:.3g}") for lam in lams])
    is_safe = (np.abs(shares - 1) > _NEAR_LAMBDA_MAX) & (rounded >= least)
    shortened = np.where(is_safe, rounded, lams)
    keeps_order = np.array_equal(np.sign(np.diff(shortened)), np.sign(np.diff(lams)))
    return shortened if keeps_order else lams


def _threshold(formulation: Formulation, X: Array, y: Array, options: Mapping[str, Any]) -> _Threshold:
    """Bounds on the λ under which there is no solution, with a margin on each side.

    Let Δ (p × (K − 1)) hold each class's mean less the first class's, and let Σ be the within-class
    covariance. A solution exists just if some B has ‖(Δ − ΣB)_j‖ ≤ λ in every row j. So the threshold is the
    least max_j ‖R_j‖ over the residuals R of Δ on the range of Σ. Any such residual bounds it from above.

    The least-squares residual F is orthogonal to that range. So every R has ⟨F, R⟩ = ‖F‖², which is at most
    max_j ‖R_j‖ · Σ_j ‖F_j‖. That bounds the threshold from below by ‖F‖² / Σ_j ‖F_j‖.
    """
    ridge = options.get("ridge") or 0
    if not formulation.has_threshold or ridge > _NEGLIGIBLE_RIDGE * X.var(axis=0).max():
        return _Threshold(0.0, 0.0)

    n_features = X.shape[1]
    shifted = X - X[0]  # An offset would cost digits.
    means = class_means(shifted, y)
    differences = (means[1:] - means[0]).T
    _, singular_values, directions = np.linalg.svd(shifted - means[y], full_matrices=False)

    # To be safe, the upper bound uses only the directions that are surely in the range of Σ...
    scale = max(singular_values[0], np.abs(differences).max())
    basis = directions[singular_values > _NEGLIGIBLE_SINGULAR_VALUE * scale].T
    if basis.shape[1] == n_features:
        return _Threshold(0.0, 0.0)
    upper = _minimax_residual(differences, basis)

    # ...and the lower bound all that may be.
    lower = 0.0
    residual_norms = np.linalg.norm(differences - directions.T @ (directions @ differences), axis=1)
    if len(directions) < n_features and residual_norms.any() and not ridge:
        lower = residual_norms @ residual_norms / residual_norms.sum()
    return _Threshold(float(lower / _MARGIN), float(upper * _MARGIN))


def _minimax_residual(targets: Array, basis: Array) -> float:
    """An upper bound on the least max_j ‖(targets − basis·C)_j‖ over C, by Lawson's algorithm.

    Each round fits by weighted least squares, and multiplies each row's weight by the size of its residual.
    """
    best = np.linalg.norm(targets, axis=1).max()
    weights = np.ones(len(targets))
    for _ in range(_LAWSON_ROUNDS):
        weighted = basis.T * (weights / weights.max() + _LEAST_WEIGHT)
        residual = targets - basis @ np.linalg.solve(weighted @ basis, weighted @ targets)
        residual_norms = np.linalg.norm(residual, axis=1)
        best = min(best, residual_norms.max())
        weights = weights * (residual_norms / (residual_norms.max() or 1))
        if not weights.any():
            break
    return float(best)
