"""MSDA, exactly: min Σ_k (½θ_kᵀ(Σ̂ + ridge·I)θ_k − (μ_k − μ₁)ᵀθ_k) + λ·Σ_j‖θ_·j‖, over k = 2, ..., K."""

import numpy as np
from flint import fmpq

from sparseda.validation.proofs import directions
from sparseda.validation.proofs.checking.data import ExactData
from sparseda.validation.proofs.checking.minimiser import Minimiser
from sparseda.validation.proofs.checking.numbers import rational, zeros
from sparseda.validation.proofs.checking.quadratic import Quadratic
from sparseda.validation.proofs.searching.hint import FindHint


def minimiser(data: ExactData, lam: fmpq, hint: FindHint, ridge: float) -> Minimiser:
    """The exact θ."""
    K = data.n_classes
    class_means = np.diag(1 / data.counts)  # A column takes one class's mean from the class sums.
    problem = Quadratic(
        data,
        within=fmpq(1, data.n - K),
        between=zeros(K, K),
        ridge=rational(ridge),
        targets=class_means[:, 1:] - class_means[:, :1],
    )
    return directions.minimiser(problem, lam, hint())
