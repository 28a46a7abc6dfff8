"""FSDA, exactly: min ‖Wβ‖²/n + λ·Σ_j w_j|β_j| + ridge·‖β‖², subject to δᵀβ = 1."""

from flint import fmpq

from sparseda.core.data import Array
from sparseda.validation.proofs import directions
from sparseda.validation.proofs.checking.data import ExactData
from sparseda.validation.proofs.checking.minimiser import Minimiser
from sparseda.validation.proofs.checking.numbers import rational, zeros
from sparseda.validation.proofs.checking.quadratic import Quadratic
from sparseda.validation.proofs.searching.hint import FindHint


def quadratic(data: ExactData, weights: Array | None, ridge: float) -> Quadratic:
    """The problem, with c = δ."""
    return Quadratic(
        data,
        within=fmpq(2, data.n),
        between=zeros(2, 2),
        ridge=2 * rational(ridge),
        targets=data.difference,
        weights=weights,
        is_constrained=True,
    )


def minimiser(data: ExactData, lam: fmpq, hint: FindHint, weights: Array | None, ridge: float) -> Minimiser:
    """The exact β."""
    return directions.minimiser(quadratic(data, weights, ridge), lam, hint())
