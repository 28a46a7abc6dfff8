"""Block coordinate descent for min ½⟨Θ, GΘ⟩ − ⟨D, Θ⟩ + λ·Σ_j‖Θ_j‖."""

import numpy as np

from sparseda.core.data import Array
from sparseda.fast.jit import kernel


@kernel
def sweep(gram: Array, residual: Array, theta: Array, lam: float, n_sweeps: int) -> None:
    """Minimise over each row of `theta` in turn. `residual` is (D − GΘ)ᵀ, and is kept so.

    A row with G_jj = 0 has no minimiser other than 0, and is left alone.
    """
    size, width = theta.shape
    pull = np.empty(width)
    for _ in range(n_sweeps):
        for j in range(size):
            if gram[j, j] == 0:
                continue
            square = 0.0
            for k in range(width):
                pull[k] = residual[k, j] + gram[j, j] * theta[j, k]
                square += pull[k] * pull[k]
            shrink = (1 - lam / np.sqrt(square)) / gram[j, j] if square > lam * lam else 0.0
            for k in range(width):
                step = shrink * pull[k] - theta[j, k]
                if step != 0:
                    theta[j, k] = shrink * pull[k]
                    for i in range(size):
                        residual[k, i] -= step * gram[j, i]
