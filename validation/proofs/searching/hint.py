"""An approximate answer, from which a search starts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sparseda.core.data import Array
from sparseda.validation.proofs.checking.quadratic import Quadratic


class Hint(NamedTuple):
    """Float coefficients of shape (p, q), and the multipliers of a constraint on each feature if known."""

    B: Array
    dual: Array | None = None

    def support(self, problem: Quadratic) -> Array:
        """The features that it selects and may select, if they are not too many."""
        features = np.flatnonzero(self.B.any(axis=1) & np.isfinite(problem.all_weights))
        problem.data.require_small(len(features))
        return features


# A hint may cost a solve, so it is found only once a formulation asks for it.
FindHint = Callable[[], Hint]
