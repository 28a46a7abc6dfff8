"""LPD, exactly: min ‖β‖₁, subject to ‖(Σ̂ + ridge·I)β − δ‖∞ ≤ λ."""

from flint import fmpq

from sparseda.validation.proofs.checking import dantzig
from sparseda.validation.proofs.checking.data import ExactData
from sparseda.validation.proofs.checking.minimiser import Minimiser
from sparseda.validation.proofs.checking.numbers import rational, zeros
from sparseda.validation.proofs.checking.quadratic import Quadratic
from sparseda.validation.proofs.searching import dantzig as search
from sparseda.validation.proofs.searching.hint import FindHint


def minimiser(data: ExactData, lam: fmpq, hint: FindHint, ridge: float) -> Minimiser:
    """The exact β."""
    matrices = Quadratic(
        data, within=fmpq(1, data.n - 2), between=zeros(2, 2), ridge=rational(ridge), targets=data.difference
    )
    return dantzig.check(lam, search.minimise(matrices, lam, hint()))
