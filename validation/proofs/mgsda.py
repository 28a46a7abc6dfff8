"""MGSDA, exactly: min ‖YΘ − X̃Vᵀ‖² + λ·Σ_j w_j‖V_·j‖ + ridge·‖V‖², for centred X̃ and Helmert's scores Θ.

With N_r = n₁ + ... + n_r, column r of Θ is −n_{r+1} for the first r classes and N_r for the next, times
√(n/(N_r·N_{r+1}·n_{r+1})).
"""

from flint import fmpq

from sparseda.core.data import Array
from sparseda.validation.proofs import directions
from sparseda.validation.proofs.checking.data import ExactData
from sparseda.validation.proofs.checking.minimiser import Minimiser
from sparseda.validation.proofs.checking.numbers import rational, zeros
from sparseda.validation.proofs.checking.quadratic import Quadratic
from sparseda.validation.proofs.searching.hint import FindHint


def minimiser(data: ExactData, lam: fmpq, hint: FindHint, weights: Array | None, ridge: float) -> Minimiser:
    """The exact V."""
    scores = zeros(data.n_classes, data.n_classes - 1)
    squared_scales = []
    for r in range(1, data.n_classes):
        n_before = data.counts[:r].sum()
        n_next = data.counts[r]
        scores[:r, r - 1] = -n_next
        scores[r, r - 1] = n_before
        squared_scales.append(data.n / (n_before * (n_before + n_next) * n_next))
    problem = Quadratic(
        data,
        within=fmpq(2),
        between=2 * data.between,
        ridge=2 * rational(ridge),
        targets=2 * scores,
        squared_scales=tuple(squared_scales),
        weights=weights,
    )
    return directions.minimiser(problem, lam, hint())
