"""The slider: the λ that each formulation takes at each step, matched by size or by the theorems."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sparseda.core.errors import InputError
from sparseda.core.formulations import formulation
from sparseda.core.solution import Solution
from sparseda.explorer.track import Track
from sparseda.validation.theorems import FROM_DSDA

STEPS = 40
SOURCE = "dsda"  # the formulation from which the theorems map


class Steps(NamedTuple):
    """One formulation's λ at each step, or None where it has none, and what chose them."""

    rule: str
    lams: list[float | None]


Matching = dict[str, Steps]  # by formulation


def matchings(tracks: Sequence[Track], progress: Callable[[str], None]) -> dict[str, Matching]:
    """The matching by "size", after that by the "theorems" if they link two of the formulations."""
    by_size = {}
    for track in tracks:
        progress(track.row.name)
        by_size[track.row.name] = _by_size(track)
    linked = [track for track in tracks if track.row.name in (SOURCE, *FROM_DSDA)]
    if len(linked) > 1 and linked[0].y.max() == 1:
        offered = [track for track in linked if track.row.name == SOURCE]
        source = offered[0] if offered else Track(formulation(SOURCE), linked[0].X, linked[0].y)
        if solutions := _solutions(source):
            by_theorems = {track.row.name: _by_theorem(track, source, solutions) for track in tracks}
            return {"theorems": by_theorems, "size": by_size}
    return {"size": by_size}


def _by_size(track: Track) -> Steps:
    """With few features, each size gets several steps, so that the slider still moves smoothly."""
    sizes = np.arange(1, track.most + 1).repeat(max(STEPS // track.most, 1))
    return Steps("Matched by size.", track.of_sizes(sizes.tolist()))


def _solutions(source: Track) -> list[Solution]:
    """The source's solutions, from just under λ_max to its largest size."""
    last = min(filter(None, _by_size(source).lams), default=0)
    top = source.fast.lambda_max(source.X, source.y)
    lams = np.geomspace(0.95 * top, min(last, top / 2), STEPS).tolist() if last and top else []
    return source.solutions(lams)


def _by_theorem(track: Track, source: Track, solutions: list[Solution]) -> Steps:
    """Only λ is mapped: each formulation is solved for itself. One with no map keeps the source's size."""
    if track.row.name == SOURCE:
        return Steps("The theorems map from this λ.", [s.lam for s in solutions])
    if track.row.name not in FROM_DSDA:
        sizes = [len(s.support) for s in solutions]
        return Steps(f"No theorem: matched to {SOURCE.upper()}'s size.", track.of_sizes(sizes))
    to_other, title = FROM_DSDA[track.row.name]
    lams: list[float | None] = []
    for s in solutions:
        try:
            lams.append(to_other(source.X, source.y, s.lam, s.coef).lam)
        except InputError:  # the map has no image there
            lams.append(None)
    return Steps(f"{title} gives λ from {SOURCE.upper()}'s.", lams)
