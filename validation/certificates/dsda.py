"""The certificate of DSDA, a lasso regression on the coded classes.

    min ‖y − β₀ − Xβ‖² + λ·Σ_j w_j|β_j| + ridge·‖β‖²,    where y is −n/n₁ in class 1 and n/n₂ in class 2

y has mean 0, so the best β₀ is −x̄ᵀβ. With X̃ = X − x̄, r = y − X̃β and g = 2(X̃ᵀr − ridge·β), the conditions are:

- *stationarity*: g_j = λw_j·sign β_j for each selected feature;
- *dual feasibility*: |g_j| ≤ λw_j for each other feature;
- *intercept*: β₀ = −x̄ᵀβ, if the answer has one.

Without a ridge, any u with |2X̃_jᵀu| ≤ λw_j shows that the minimum is at least 2uᵀy − ‖u‖². `duality_gap.py`
finds u, and checks the first two conditions. The gap is relative to ‖y‖², the objective at β = 0.
"""

import numpy as np

from sparseda.core.data import Array
from sparseda.validation.certificates import duality_gap, mistakes
from sparseda.validation.certificates.declaration import Certifier, Shape
from sparseda.validation.certificates.evidence import Answer, Evidence
from sparseda.validation.certificates.moments import Moments
from sparseda.validation.certificates.quadratic import Quadratic, class_regression


def examine(
    data: Moments, lam: float, answer: Answer, tol: float, weights: Array | None, ridge: float
) -> Evidence:
    """The evidence on β, and on the intercept if there is one."""
    beta = answer["coef"]
    problem = _regression(data, weights, ridge)
    at_zero = float((problem.target**2).sum())
    evidence = duality_gap.examine(problem, lam, beta[None], tol, scale=at_zero, feasible_objective=at_zero)
    duality_gap.check_intercept(evidence, data, answer, (at_zero / data.n) ** 0.5, tol)
    return evidence


def lambda_max(data: Moments, weights: Array | None, ridge: float) -> float:
    """The least λ at which every penalised coefficient is 0."""
    return _regression(data, weights, ridge).lambda_max()


def implied(data: Moments, coef: Array, weights: Array | None, ridge: float) -> Array:
    """The λ at which each selected feature is stationary."""
    return _regression(data, weights, ridge).implied(coef[None])


def parts(n_classes: int, n_features: int) -> dict[str, Shape]:
    """An answer may hold β₀."""
    return {"intercept": ()}


def code_distance(data: Moments) -> float:
    """n/n₂ + n/n₁ = 1/(π₁π₂), where π_k = n_k/n."""
    return 1 / data.balance


def _regression(data: Moments, weights: Array | None, ridge: float) -> Quadratic:
    """The target is √n_k·y_k, which is ∓n/√n_k."""
    target = np.array([[-data.n, data.n]]) / np.sqrt(data.counts)
    return class_regression(data, target, weights, ridge)


CERTIFIER = Certifier(
    examine=examine,
    lambda_max=lambda_max,
    parts=parts,
    implied=implied,
    mistakes=(mistakes.no_intercept, mistakes.other_ridge, mistakes.other_penalty_weights),
    code_distance=code_distance,
)
