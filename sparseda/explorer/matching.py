"""The slider: the λ that each formulation takes at each step, matched by size or by the theorems.

A solution's size is its number of features. A theorem maps the λ and the solution of one formulation, its
source, to those of another. Following the sources back ends at a formulation that has none: the origin.
A `Track` is a formulation with its data, and finds its solutions by λ or by size.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import InputError
from sparseda.core.formulations import Formulation, formulation
from sparseda.core.solution import Solution
from sparseda.validation.certificates import certifier
from sparseda.validation.certificates.moments import Moments
from sparseda.validation.theorems.track import Track

# That many steps feel smooth under the hand, and keep the page small.
STEPS = 40

# The origin's path starts at this share of λ_max, because the maps need a solution that is not 0.
FIRST_SHARE = 0.95

# It ends at this share at the most, so that the slider has a way to go even with one feature.
LAST_SHARE = 0.5


class Steps(NamedTuple):
    """One formulation's λ at each step, or None where it has none, and a sentence on what chose them."""

    rule: str
    lams: list[float | None]


# The steps of each formulation, by its name.
Matching = dict[str, Steps]


def matchings(tracks: Sequence[Track], data: Moments, progress: Callable[[str], None]) -> dict[str, Matching]:
    """The matching by the "theorems", if they link two of the formulations, and the one by "size".

    `data` are the moments of the direction methods' X, which the theorems' maps take in place of it.
    """
    by_size = {}
    for track in tracks:
        progress(track.row.name)
        by_size[track.row.name] = _by_size(track)
    origin = _shared_origin(tracks)
    path = [] if origin is None else _path_of_origin(origin)
    if origin is None or not path:
        return {"size": by_size}
    by_theorems = {track.row.name: _by_theorems(track, data, origin.row.name, path) for track in tracks}
    return {"theorems": by_theorems, "size": by_size}


def _by_size(track: Track) -> Steps:
    """With few features, each size gets several steps, so that the slider still moves smoothly."""
    steps_per_size = max(STEPS // track.most, 1)
    sizes = np.arange(1, track.most + 1).repeat(steps_per_size)
    return Steps("Matched by size.", track.of_sizes(sizes.tolist()))


def _origin_of(declared: Formulation) -> str:
    theorem = certifier(declared).theorem
    return _origin_of(formulation(theorem.source)) if theorem else declared.name


def _shared_origin(tracks: Sequence[Track]) -> Track | None:
    """The track of the commonest origin, if at least two share it. The theorems need two classes."""
    name, n_linked = Counter(_origin_of(track.row) for track in tracks).most_common(1)[0]
    linked = next(track for track in tracks if _origin_of(track.row) == name)
    if n_linked < 2 or linked.y.max() != 1:
        return None
    return linked if linked.row.name == name else Track(formulation(name), linked.X, linked.y)


def _path_of_origin(origin: Track) -> list[Solution]:
    """Solutions from just under λ_max down to the largest size, or none if no feature ever enters."""
    lams_by_size = [lam for lam in _by_size(origin).lams if lam]
    if not lams_by_size:
        return []
    lambda_max = origin.follower.lambda_max
    if lambda_max == 0:
        return []
    last = min(*lams_by_size, LAST_SHARE * lambda_max)
    return origin.solutions(np.geomspace(FIRST_SHARE * lambda_max, last, STEPS).tolist())


def _by_theorems(track: Track, data: Moments, origin: str, path: list[Solution]) -> Steps:
    """Only λ is mapped: each formulation is solved for itself. One with no map keeps the origin's size."""
    if _origin_of(track.row) != origin:
        sizes = [len(solution.support) for solution in path]
        return Steps(f"No theorem: matched to {origin.upper()}'s size.", track.of_sizes(sizes))
    lams: list[float | None] = []
    for solution in path:
        try:
            lams.append(_image(track.row, data, track.y, solution)[0])
        except InputError:  # The map has no image of this solution.
            lams.append(None)
    theorem = certifier(track.row).theorem
    if theorem is None:
        return Steps("The theorems map from this λ.", lams)
    return Steps(f"{theorem.title} gives λ from {theorem.source.upper()}'s.", lams)


def _image(target: Formulation, data: Moments, y: Array, of_origin: Solution) -> tuple[float, Array]:
    """The λ and the coefficients to which the chain of theorems takes a solution of the target's origin."""
    theorem = certifier(target).theorem
    if theorem is None:
        return of_origin.lam, of_origin.coef
    source_lam, source_coef = _image(formulation(theorem.source), data, y, of_origin)
    return theorem.image(data, y, source_lam, source_coef)
