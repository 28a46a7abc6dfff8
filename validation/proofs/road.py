"""ROAD, exactly: min ½βᵀΣ̂β + λ·Σ_j w_j|β_j| + ridge·‖β‖² + ½γ(δᵀβ/2 − 1)².

The last term adds γ·δδᵀ/4 to H, and gives c = γδ/2.
"""

from flint import fmpq

from sparseda.core.data import Array
from sparseda.validation.proofs import directions
from sparseda.validation.proofs.checking.data import ExactData
from sparseda.validation.proofs.checking.minimiser import Minimiser
from sparseda.validation.proofs.checking.numbers import rational
from sparseda.validation.proofs.checking.quadratic import Quadratic
from sparseda.validation.proofs.searching.hint import FindHint


def minimiser(
    data: ExactData, lam: fmpq, hint: FindHint, gamma: float, weights: Array | None, ridge: float
) -> Minimiser:
    """The exact β."""
    problem = Quadratic(
        data,
        within=fmpq(1, data.n - 2),
        between=data.difference * data.difference.T * (rational(gamma) / 4),
        ridge=2 * rational(ridge),
        targets=data.difference * (rational(gamma) / 2),
        weights=weights,
    )
    return directions.minimiser(problem, lam, hint())
