"""DSDA, exactly: min ‖y − β₀ − Xβ‖² + λ·Σ_j w_j|β_j| + ridge·‖β‖², where y is −n/n₁ or n/n₂ by class.

The best β₀ centres X. Then H is twice the total scatter and the ridge, and c = 2nδ.
"""

from flint import fmpq

from sparseda.core.data import Array
from sparseda.validation.proofs import directions
from sparseda.validation.proofs.checking.data import ExactData
from sparseda.validation.proofs.checking.minimiser import Minimiser
from sparseda.validation.proofs.checking.numbers import rational
from sparseda.validation.proofs.checking.quadratic import Quadratic
from sparseda.validation.proofs.searching.hint import FindHint


def quadratic(data: ExactData, weights: Array | None, ridge: float) -> Quadratic:
    """The problem, less a constant."""
    return Quadratic(
        data,
        within=fmpq(2),
        between=2 * data.between,
        ridge=2 * rational(ridge),
        targets=2 * data.n * data.difference,
        weights=weights,
    )


def minimiser(data: ExactData, lam: fmpq, hint: FindHint, weights: Array | None, ridge: float) -> Minimiser:
    """The exact β."""
    return directions.minimiser(quadratic(data, weights, ridge), lam, hint())
