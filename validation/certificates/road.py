"""ROAD: min ½wᵀΣ̂w + λ‖w‖₁ + ½γ(wᵀδ/2 − 1)². The gap is over the objective at w = 0."""

from typing import Any

import numpy as np

from sparseda.core.data import Array
from sparseda.core.options import nonnegative
from sparseda.validation.certificates import quadratic
from sparseda.validation.certificates.evidence import Answer, Evidence
from sparseda.validation.certificates.moments import Moments, moments


def examine(data: Moments, lam: float, answer: Answer, tol: float, gamma: float) -> Evidence:
    problem = _problem(data, gamma)
    start = float((problem.target**2).sum())
    return quadratic.examine(problem, lam, answer["coef"][None], tol, start, start)


def lambda_max(X: Any, y: Any, gamma: float = 10.0) -> float:
    return nonnegative(gamma, "gamma", positive=True) * float(np.abs(moments(X, y, "road").delta).max()) / 2


def implied(data: Moments, coef: Array, gamma: float) -> Array:
    return _problem(data, gamma).implied(coef[None])


def _problem(data: Moments, gamma: float) -> quadratic.Quadratic:
    root = (nonnegative(gamma, "gamma", positive=True) / 2) ** 0.5
    mix = np.array([[-root, root]]) / 2
    return quadratic.Quadratic(data, (2 * data.dof) ** -0.5, mix, np.array([[root]]))
