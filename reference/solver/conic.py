"""The standard form to which cvxpy reduces a problem."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from sparseda.core.data import Array


@dataclass(frozen=True, eq=False)
class Conic:
    """Minimise ½xᵀPx + qᵀx subject to Ax + s = b.

    The entries of s are, in order: `zero` zeros, `nonneg` numbers of 0 or more, second-order cones of
    the lengths in `soc`, and cones of any other kind.
    """

    P: Any
    q: Array
    A: Any
    b: Array
    zero: int
    nonneg: int
    soc: Array

    @classmethod
    def of(cls, data: Mapping[str, Any]) -> "Conic":
        """From cvxpy's problem data."""
        n, dims = len(data["c"]), data["dims"]
        P, A = sparse.coo_array(data.get("P", (n, n)), dtype=float), sparse.coo_array(data["A"])
        return cls(P, data["c"], A, data["b"], dims.zero, dims.nonneg, np.array(dims.soc, dtype=int))

    def data(self) -> dict[str, Any]:
        """As cvxpy's problem data."""
        return {"P": self.P.tocsc(), "c": self.q, "A": self.A.tocsc(), "b": self.b}

    def residual(self, x: Array, s: Array, z: Array) -> tuple[Array, float]:
        """Px + q + Aᵀz and Ax + s − b, which are 0 at an optimum, and their largest relative entry."""
        residual = np.concatenate([self.P @ x + self.q + self.A.T @ z, self.A @ x + s - self.b])
        size = np.repeat([np.abs(z).max(initial=1), np.abs(x).max(initial=1)], [len(x), len(z)])
        return residual, float(np.abs(residual / size).max())

    @property
    def is_quadratic(self) -> bool:
        """Whether there is no cone of another kind."""
        return self.zero + self.nonneg + self.soc.sum() == len(self.b)

    @cached_property
    def cones(self) -> Array:
        """For each row, the first row of its cone. The cones of other kinds count as one."""
        lengths = np.concatenate([np.ones(self.zero + self.nonneg, dtype=int), self.soc])
        lengths = np.append(lengths, len(self.b) - lengths.sum())
        return np.repeat(np.cumsum(lengths) - lengths, lengths)
