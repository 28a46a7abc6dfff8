"""The certificate of MGSDA, a group lasso on class scores, and the map to it from DSDA.

    min ‖YΘ − X̃Vᵀ‖² + λ·Σ_j w_j‖V_j‖ + ridge·‖V‖²

X̃ is centred X, Y holds the indicators of the K classes, and V has K − 1 rows and a column V_j for each
feature. With the residual E = YΘ − X̃Vᵀ and g = 2(EᵀX̃ − ridge·V), the conditions are:

- *θ is orthonormal* and *θ is centred*: (YΘ)ᵀYΘ = nI and 1ᵀYΘ = 0, if the answer has scores;
- *stationarity*: g_j = λw_j·V_j/‖V_j‖ for each selected feature;
- *dual feasibility*: ‖g_j‖ ≤ λw_j for each other feature.

Without a ridge, any U with ‖2X̃_jᵀU‖ ≤ λw_j shows that the minimum is at least 2⟨U, YΘ⟩ − ‖U‖².
`duality_gap.py` finds U, and checks the last two conditions. The gap is relative to n(K − 1), the objective
at V = 0.

All valid scores give the same problem, rotated. So an answer is judged against its own `theta`, or else
against the scores that suit it best. Here a score θ is held as the row √π·θ, where π holds the class shares.
Valid scores are then plain orthonormal rows that are orthogonal to √π.
"""

from types import ModuleType
from typing import Any

import numpy as np

from sparseda.core.data import Array
from sparseda.core.solution import Solution
from sparseda.core.types import Labels, Matrix, Numbers
from sparseda.validation.certificates import duality_gap, mistakes
from sparseda.validation.certificates.declaration import Certifier, Neighbour, Neighbours, Shape
from sparseda.validation.certificates.evidence import Answer, Evidence
from sparseda.validation.certificates.maps import Image, Theorem
from sparseda.validation.certificates.moments import Moments
from sparseda.validation.certificates.quadratic import Quadratic, class_regression
from sparseda.validation.certificates.sos import dsda_to_sos


def examine(
    data: Moments, lam: float, answer: Answer, tol: float, weights: Array | None, ridge: float
) -> Evidence:
    """The evidence on V, and on the scores if the answer has them."""
    coef = answer["coef"]
    root_shares = np.sqrt(data.shares)
    on_scores = Evidence(0.0)
    if "theta" in answer:
        scores = answer["theta"] * root_shares
        on_scores.require("θ is orthonormal", scores @ scores.T - np.eye(len(coef)), tol)
        on_scores.require("θ is centred", scores @ root_shares, tol)
    if on_scores.broken or "theta" not in answer:
        scores = _best_scores(data, coef)

    problem = _regression(data, scores, weights, ridge)
    at_zero = float(data.n * len(coef))
    evidence = duality_gap.examine(problem, lam, coef, tol, scale=at_zero, feasible_objective=at_zero)
    evidence.broken |= on_scores.broken
    duality_gap.check_intercept(evidence, data, answer, deviation=1.0, tol=tol)
    return evidence


def lambda_max(data: Moments, weights: Array | None, ridge: float) -> float:
    """The least λ at which every penalised feature is 0."""
    return _regression(data, _any_scores(data), weights, ridge).lambda_max()


def implied(data: Moments, coef: Array, weights: Array | None, ridge: float) -> Array:
    """The λ at which each selected feature is stationary."""
    return _regression(data, _best_scores(data, coef), weights, ridge).implied(coef)


def parts(n_classes: int, n_features: int) -> dict[str, Shape]:
    """An answer may hold Θᵀ, and the intercepts that go with X as it was given."""
    return {"theta": (n_classes - 1, n_classes), "intercept": (n_classes - 1,)}


def dsda_to_mgsda(X: Matrix, y: Labels, lam: float, coef: Numbers | Solution) -> Image:
    """Carry a solution of DSDA to one of two-class MGSDA.

    With two classes MGSDA is SOS. So by Theorem 2 of Mai & Zou (2012), √(π₁π₂)·β solves it at √(π₁π₂)·λ,
    with the same weights and ridge.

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
        The pair `(lam, coef)` for MGSDA, where `coef` has the shape (1, p).

    Raises
    ------
    InputError
        If an argument is not valid.

    Examples
    --------
    >>> from sparseda.validation import theorems
    >>> X, y = [[0.0], [1.0], [2.0], [3.0]], [0, 0, 1, 1]
    >>> image = theorems.dsda_to_mgsda(X, y, 6.0, [1.0])
    >>> round(image.lam, 4), image.coef.round(4).tolist()
    (3.0, [[0.5]])
    """
    return dsda_to_sos(X, y, lam, coef)


def _regression(data: Moments, scores: Array, weights: Array | None, ridge: float) -> Quadratic:
    """The target is √n_k·θ_k, which is √n times the scores as they are held here."""
    return class_regression(data, data.n**0.5 * scores, weights, ridge)


def _any_scores(data: Moments) -> Array:
    """K − 1 orthonormal rows that are orthogonal to √π."""
    basis, _ = np.linalg.qr(np.sqrt(data.counts)[:, None], mode="complete")
    return basis[:, 1:].T


def _best_scores(data: Moments, coef: Array) -> Array:
    """The valid scores nearest to the fitted class means, which is an orthogonal Procrustes problem."""
    basis = _any_scores(data)
    bounded_coef = coef / (np.abs(coef).max() or 1)  # its scale does not matter, and might overflow
    fitted_means = bounded_coef @ data.means.T * np.sqrt(data.shares)
    left, _, right = np.linalg.svd(np.nan_to_num(fitted_means @ basis.T))
    return left @ right @ basis


def _unit_scores(asked: Neighbour) -> Neighbours:
    """With scores of length 1, √n·V solves the problem at √n·λ, and so n·V solves that of X/√n at λ."""
    data = asked.data
    root = data.n**0.5
    text = "for scores of length 1, in place of √n"
    rescaled = asked.with_data(text, within=data.within / root, means=data.means / root)
    yield rescaled.with_coef(text, asked.coef * data.n)


def _by_published_form(
    reference: ModuleType, X: Array, y: Array, solution: Solution, **options: Any
) -> Array:
    """V from the paper's own objective, which is ours over 2n."""
    divisor = 2 * len(y)
    options["ridge"] /= divisor
    return reference.published(X, y, solution.lam / divisor, **options).coef


def _by_reversed_classes(
    reference: ModuleType, X: Array, y: Array, solution: Solution, **options: Any
) -> Array:
    """V from the classes in reverse order. That gives other scores, and V rotates with them."""
    reversed_y = y.max() - y
    other = reference.solve(X, reversed_y, solution.lam, **options)
    rotation = np.asarray(solution.theta)[:, y] @ other.theta[:, reversed_y].T / len(y)
    return rotation @ other.coef


CERTIFIER = Certifier(
    examine=examine,
    lambda_max=lambda_max,
    is_rotatable=True,
    parts=parts,
    implied=implied,
    mistakes=(mistakes.no_intercept, mistakes.other_ridge, mistakes.other_penalty_weights, _unit_scores),
    theorem=Theorem("Two-class MGSDA", "dsda", dsda_to_mgsda, ridge=lambda n: 1),
    maps=(dsda_to_mgsda,),
    identities={"Published form": _by_published_form, "Class order": _by_reversed_classes},
)
