"""MSDA: min Σ_{k≥2} (½θ_kᵀΣ̂θ_k − (μ_k − μ₁)ᵀθ_k) + λ·Σ_j ‖θ_·j‖₂.

The objective is 0 at θ = 0, so the gap is over the size of its terms, plus what one feature can gain.
When Σ̂ is singular no multiple of the residual need be dual feasible, and a point that is must be found.
"""

from typing import Any

import numpy as np
from numpy.linalg import norm

from sparseda.core.data import Array
from sparseda.validation.certificates import quadratic
from sparseda.validation.certificates.evidence import Answer, Evidence
from sparseda.validation.certificates.moments import Moments, moments


def examine(data: Moments, lam: float, answer: Answer, tol: float) -> Evidence:
    theta, problem = answer["coef"], _problem(data)
    distances = norm(data.means[1:] - data.means[0], axis=0)
    top = distances.argmax()
    gain = max((distances[top] / data.spread[top]) ** 2 / 2, 1e-6) if distances[top] else 1.0
    scale = problem.loss(problem.residual(theta)) + lam * norm(theta, axis=0).sum() + gain
    return quadratic.examine(problem, lam, theta, tol, float(scale), 0.0)


def lambda_max(X: Any, y: Any) -> float:
    means = moments(X, y, "msda").means
    return float(norm(means[1:] - means[0], axis=0).max())


def implied(data: Moments, coef: Array) -> Array:
    return _problem(data).implied(coef)


def unbounded_below(X: Any, y: Any, ray: Any, tol: float = 1e-8) -> float:
    """The λ below which the objective falls for ever along `ray`, or 0 if the ray proves nothing.

    It must leave no within-class variance: no more than `tol` of what its features would add up to.
    """
    data = moments(X, y, "msda")
    ray = np.reshape(ray, (len(data.counts) - 1, -1))
    sizes = norm(ray, axis=0)
    flat = tol * np.sqrt(data.squares) + data.raw_noise * data.n**0.5
    if not sizes.any() or not norm(ray @ data.within.T) <= flat @ sizes:
        return 0.0
    return max(0.0, float(((data.means[1:] - data.means[0]) * ray).sum() / sizes.sum()))


def _problem(data: Moments) -> quadratic.Quadratic:
    k = len(data.counts)
    contrast = (np.eye(k)[1:] - np.eye(k)[0]) / 2
    return quadratic.Quadratic(data, (2 * data.dof) ** -0.5, np.zeros((0, k)), np.zeros((k - 1, 0)), contrast)
