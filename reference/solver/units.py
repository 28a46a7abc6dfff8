"""An exact change of units, by powers of two, that brings a conic problem's numbers near 1."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from sparseda.core.data import Array
from sparseda.reference.solver.conic import Conic


class Units(NamedTuple):
    """The factors that take x and the multipliers z back to the problem's own units."""

    primal: Array
    dual: Array


def rescale(conic: Conic, sizes: Array) -> tuple[Conic, Units]:
    """The same problem with x measured in `sizes`. A size of 0 is inferred from the constraints."""
    P, A, (m, n) = conic.P, conic.A, conic.A.shape
    stored = A.data != 0
    i, j, a = A.row[stored], A.col[stored], A.data[stored]

    def row_sizes() -> Array:
        largest = np.maximum(_largest(i, a * sizes[j], m), np.abs(conic.b))
        return _largest(conic.cones, largest, m)[conic.cones]

    for _ in range(2):  # an added variable may bound another
        sizes = np.where(sizes > 0, sizes, _largest(j, row_sizes()[i] / a, n))
    sizes = _power_of_two(sizes)
    rows = _power_of_two(row_sizes())

    # Parts that share no variable are separate problems, so each has its own unit of cost.
    ends = np.concatenate([j, P.row]), np.concatenate([n + conic.cones[i], P.col])
    count, part = connected_components(sparse.coo_array((np.ones(len(ends[0])), ends), (n + m, n + m)))
    curvature = P.data * sizes[P.row] * sizes[P.col]
    costs = np.maximum(_largest(P.row, curvature, n), np.abs(conic.q * sizes))
    cost = _power_of_two(_largest(part[:n], costs, count))[part]

    scaled = replace(
        conic,
        P=sparse.coo_array((curvature / cost[P.row], (P.row, P.col)), P.shape),
        q=conic.q * sizes / cost[:n],
        A=sparse.coo_array((a * sizes[j] / rows[i], (i, j)), A.shape),
        b=conic.b / rows,
    )
    return scaled, Units(sizes, cost[n + conic.cones] / rows)


def _largest(groups: Array, values: Array, count: int) -> Array:
    out = np.zeros(count)
    np.maximum.at(out, groups, np.abs(values))
    return out


def _power_of_two(values: Array) -> Array:
    return np.ldexp(1.0, np.frexp(values)[1])  # 1 for 0
