"""Two-class SOS, exactly: min ‖Yθ − X̃β‖² + λ·Σ_j w_j|β_j| + ridge·‖β‖², for centred X̃.

The constraints on the scores leave θ = ±(−n₂, n₁)/√(n₁n₂). The sign only flips β, and is taken to be plus.
"""

import numpy as np
from flint import fmpq

from sparseda.core.data import Array
from sparseda.validation.proofs import directions
from sparseda.validation.proofs.checking.data import ExactData
from sparseda.validation.proofs.checking.minimiser import Minimiser
from sparseda.validation.proofs.checking.numbers import rational, require
from sparseda.validation.proofs.checking.quadratic import Quadratic
from sparseda.validation.proofs.searching.hint import FindHint


def minimiser(
    data: ExactData, lam: fmpq, hint: FindHint, weights: Array | None, ridge: float, starts: Array | None
) -> Minimiser:
    """The exact β. With two classes there is no search over scores, and so no use for `starts`."""
    require(data.n_classes == 2, "with more than two classes SOS is not convex, and is not covered")
    n1, n2 = data.counts
    problem = Quadratic(
        data,
        within=fmpq(2),
        between=2 * data.between,
        ridge=2 * rational(ridge),
        targets=2 * np.array([[-n2], [n1]]),
        squared_scales=(1 / (n1 * n2),),
        weights=weights,
    )
    return directions.minimiser(problem, lam, hint())
