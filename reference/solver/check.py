"""Whether a point is optimal, or a ray proves that none is, judged equation by equation."""

from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from sparseda.core.data import Array
from sparseda.reference.solver.conic import Conic

GAP = 1e-9  # on the duality gap, as a share of the objective
ROUNDING = 1e-15


class Point(NamedTuple):
    """w = (x, z) and the slack s, with z and s in their cones."""

    w: Array
    s: Array


def checked(conic: Conic, point: Point, tolerance: float, floor: float) -> Point | None:
    """The point, with exact zeros if it can have them, or None if it is not optimal."""
    # What rounding leaves of a 0 can matter beside data that are mere rounding too, so it is cut off first.
    sparse = (_on_support(conic, point, tolerance / 10, least) for least in (1e-15, 1e-18, 1e-21, 0))
    for w, s in chain(sparse, [point]):
        residual, cost = np.abs(conic.M @ w + conic.c + s), conic.cost(w)
        gap = conic.total(np.abs(w) * residual) + np.abs(conic.total(w * s))
        x = w * conic.is_x
        value = np.abs(conic.total(x * (conic.M @ x / 2 + conic.c))) + 1e-4 * cost  # its terms may cancel
        closed = gap <= max(GAP, tolerance) * value + ROUNDING * conic.total(np.abs(w * conic.c))
        if closed.all() and (residual <= _allowed(conic, conic.terms(w), cost, tolerance, floor)).all():
            return Point(w, s)
    return None


def is_ray(conic: Conic, point: Point, side: Array, tolerance: float) -> bool:
    """Whether the places `side` of w prove, by Farkas's lemma, that there is no solution.

    A z with Aᵀz = 0 and bᵀz < 0 rules out every x. Along an x with Px = 0, Ax + s = 0 and qᵀx < 0, the
    objective falls for ever.
    """
    w, s = point.w * side, point.s * side[0]
    descent = np.full(len(w), -(w @ np.where(conic.is_x, conic.c, -conic.c)))
    residual, terms = np.abs(conic.M @ w + s), replace(conic, c=0 * conic.c).terms(w)
    reach = np.maximum(conic.reach(conic.terms(np.ones(len(w)))), 1)
    small = residual <= tolerance * np.maximum(terms, descent / reach)
    return bool(small.all() and descent[0] > 1e3 * (residual + ROUNDING * np.abs(w * conic.c)).sum())


def _allowed(conic: Conic, terms: Array, cost: Array, tolerance: float, floor: float) -> Array:
    """Each equation holds to `tolerance` of its own terms, which no change of units alters.

    One whose terms all but vanish may instead be off by `floor`, if that also costs no more than `floor`
    of the objective however far its own unknown might move.
    """
    return np.maximum(tolerance * terms, floor * np.fmin(1, cost / conic.reach(terms)))


def _on_support(conic: Conic, point: Point, share: float, least: float) -> Point:
    """The support rule. An equation counts if it has a constant or an unknown that counts.

    An unknown above `least` counts if it makes up `share` of an equation that counts. The rest become 0.
    """
    w, s = point
    matters = np.abs(conic.entries * w[conic.col]) > share * conic.terms(w)[conic.row]
    matters &= np.abs(w[conic.col]) > least
    whole = ~conic.is_quadratic | (conic.cone == np.arange(len(w)))  # only a norm's argument may lose entries
    kept = np.zeros(len(w), dtype=bool)
    while True:
        counts = conic.terms(w * kept) > 0
        found = conic.largest(conic.col, 1.0 * (matters & counts[conic.row]))
        found = np.where(whole, conic.largest(conic.cone, found)[conic.cone], found) > 0
        if np.array_equal(found, kept):
            return Point(np.where(kept, w, 0.0), s * counts)
        kept = found
