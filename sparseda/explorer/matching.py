"""The slider: the λ that each formulation takes at each step, matched by size or by the theorems.

A solution's size is its number of features. A theorem maps the λ and the solution of one formulation, its
source, to those of another. Following the sources back ends at a formulation that has none: the origin.
A `Track` is a formulation with its data, and finds its solutions by λ or by size.

Each λ is rounded before it is solved, so that the number on the page is exactly the one that was used.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from decimal import ROUND_CEILING, Context
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import InputError, NoSolutionError, SolverError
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

# A λ that we are free to choose has this many digits if it can, so that it is easy to read out and to type.
SHORT_DIGITS = 4

# A theorem's λ keeps this many, so that solutions which should agree do so in every digit of the tables.
LONG_DIGITS = 10


class Step(NamedTuple):
    """One formulation's λ at one step of the slider, or None and a sentence on why it has none."""

    lam: float | None
    reason: str = ""


class Schedule(NamedTuple):
    """One formulation's steps, and a sentence on what chose them."""

    rule: str
    steps: list[Step]


# The schedule of each formulation, by its name.
Matching = dict[str, Schedule]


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


def _by_size(track: Track) -> Schedule:
    """With few features, each size gets several steps, so that the slider still moves smoothly."""
    steps_per_size = max(STEPS // track.most, 1)
    sizes = np.arange(1, track.most + 1).repeat(steps_per_size)
    rule = "Its size matches the others' as nearly as its path allows."
    return Schedule(rule, _steps_of_sizes(track, sizes.tolist()))


def _steps_of_sizes(track: Track, sizes: list[int]) -> list[Step]:
    """A step for each size. The sizes must never fall, and then λ never rises."""
    lams = track.of_sizes(sizes)
    shortened = _shortened(track, [lam for lam in lams if lam is not None])
    largest_found = _largest_size(track) if None in lams else track.most
    steps = []
    for size, lam in zip(sizes, lams, strict=True):
        if lam is None:
            steps.append(Step(None, _why_out_of_reach(track, size, largest_found)))
        else:
            steps.append(Step(shortened[lam]))
    return steps


def _shortened(track: Track, lams: list[float]) -> dict[float, float]:
    """Each λ with the fewest digits that leave its solution's size as it is."""
    exact_sizes = _size_by_lam(track, lams)
    shortened: dict[float, float] = {}
    for digits in range(SHORT_DIGITS, LONG_DIGITS + 1):
        candidates = {lam: _rounded_up(lam, digits) for lam in lams if lam not in shortened}
        rounded_sizes = _size_by_lam(track, candidates.values())
        for lam, rounded in candidates.items():
            if rounded_sizes.get(rounded) == exact_sizes.get(lam):
                shortened[lam] = rounded
    return {lam: shortened.get(lam, lam) for lam in lams}


def _rounded_up(lam: float, digits: int) -> float:
    """A theorem can give the very λ under which a feature enters, so rounding down would let that one in."""
    context = Context(prec=digits, rounding=ROUND_CEILING)
    return float(context.create_decimal(str(lam)))


def _size_by_lam(track: Track, lams: Iterable[float]) -> dict[float, int]:
    return {solution.lam: len(solution.support) for solution in track.solutions(list(lams))}


def _largest_size(track: Track) -> int:
    """The most features that the search by size has found a λ for."""
    lams = track.of_sizes(range(1, track.most + 1))
    sizes = _size_by_lam(track, [lam for lam in lams if lam is not None])
    return max(sizes.values(), default=0)


def _why_out_of_reach(track: Track, size: int, largest_found: int) -> str:
    name = track.row.name.upper()
    if largest_found == 0:
        return _why_no_path(track)
    if largest_found >= track.most:
        return f"This step asks for {size} features, but the search by size stops at {track.most}."
    return f"This step asks for {size} features, but the search for λ got {name} only to {largest_found}."


def _why_no_path(track: Track) -> str:
    name = track.row.name.upper()
    try:
        _ = track.follower.lambda_max
    except (NoSolutionError, SolverError) as error:
        return f"{name} has no path on these data: {error}."
    return f"No λ was found at which {name} selects a feature."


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
    lams_by_size = [step.lam for step in _by_size(origin).steps if step.lam]
    if not lams_by_size:
        return []
    lambda_max = origin.follower.lambda_max
    if lambda_max == 0:
        return []
    last = min(*lams_by_size, LAST_SHARE * lambda_max)
    lams = np.geomspace(FIRST_SHARE * lambda_max, last, STEPS)
    return origin.solutions([_rounded_up(lam, SHORT_DIGITS) for lam in lams])


def _by_theorems(track: Track, data: Moments, origin: str, path: list[Solution]) -> Schedule:
    """Only λ is mapped: each formulation is solved for itself. One with no map follows the origin's size."""
    if _origin_of(track.row) != origin:
        # A feature may leave the origin's path. To follow that drop, this λ would have to rise.
        sizes = accumulate((len(solution.support) for solution in path), max)
        rule = f"No theorem gives its λ, so it follows {origin.upper()}'s largest size so far."
        return Schedule(rule, _steps_of_sizes(track, list(sizes)))
    steps = [_mapped_step(track, data, solution) for solution in path]
    theorem = certifier(track.row).theorem
    if theorem is None:
        return Schedule("The theorems map from this λ.", steps)
    return Schedule(f"{theorem.title} gives λ from {theorem.source.upper()}'s.", steps)


def _mapped_step(track: Track, data: Moments, of_origin: Solution) -> Step:
    try:
        lam, _ = _image(track.row, data, track.y, of_origin)
    except InputError as error:
        return Step(None, f"The theorem gives no λ at this step: {error}.")
    return Step(_rounded_up(lam, LONG_DIGITS))


def _image(target: Formulation, data: Moments, y: Array, of_origin: Solution) -> tuple[float, Array]:
    """The λ and the coefficients to which the chain of theorems takes a solution of the target's origin."""
    theorem = certifier(target).theorem
    if theorem is None:
        return of_origin.lam, of_origin.coef
    source_lam, source_coef = _image(formulation(theorem.source), data, y, of_origin)
    return theorem.image(data, y, source_lam, source_coef)
