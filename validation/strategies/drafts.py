"""Drawing a draft: a case whose `lam` is still a share of λ_max, since λ_max may be costly to find.

A draft is made from at most eight choices, each a whole number for which 0 is the simplest: the number of
classes, of rows and of columns, λ's place in a band, the band, the decimals, a seed, and a path's length.
Hypothesis makes them for the strategies, so that it can shrink them. A Latin hypercube makes them for an
audit. All other randomness comes from a generator that the choices seed.

The order of the choices and of the random draws is part of what a seed means, and must not change.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np
from numpy.random import Generator

from sparseda.core.data import Array, Data
from sparseda.core.formulations import Formulation
from sparseda.validation.strategies.case import Case
from sparseda.validation.strategies.families import FAMILIES, OWN, Family, Range
from sparseda.validation.strategies.traits import class_means

# `choose(n)` picks one of 0..n−1.
Choose = Callable[[int], int]

_N_CHOICES = 8
_BLOCK = 10  # This many consecutive cases form one Latin hypercube.
_LEAN_TO_SIMPLE = 1.4  # A uniform number is raised to this power, to favour small choices as hypothesis does.

_SIZE_STEPS = 20  # the steps from a family's least number of rows or columns to its most
_BAND_STEPS = 100  # the steps from the high end of a band of λ to its low end
_DECIMALS = (2, 17, 17)  # A third of the cases are short enough to read, and the rest have every digit.
_PATH_LENGTHS = (3, 2, 6, 12, 30)  # Long steps strain a warm start, and short ones a screening rule.
_DENSE_PATH_LENGTH = 60

# A formulation that is costly to certify gets at most this many rows × columns × (classes − 1), if it can.
_COSTLY_CELLS = 4_000

# Class means that differ by less than this share of X's range differ only by rounding.
_LEAST_MEAN_DIFFERENCE = 1e-6


def seeded_drafts(
    formulation: Formulation, family: str, seed: int, path: bool, own_data: Sequence[Data] = ()
) -> Iterator[Case]:
    """The endless drafts of one family. In the family of the user's own data, those data take turns.

    Each block of drafts is a Latin hypercube in the choices, so it spans every size and every λ.
    """
    for block in count():
        rng = np.random.default_rng([seed, block, *family.encode()])
        strata = rng.random((_BLOCK, _N_CHOICES)).argsort(axis=0)
        points = (strata + rng.random((_BLOCK, _N_CHOICES))) / _BLOCK
        for number, point in enumerate(points.tolist(), start=_BLOCK * block):
            data = own_data[number % len(own_data)] if family == OWN else None
            yield draw_draft(partial(_choose_from, point), formulation, family, path, data)


def _choose_from(point: list[float], n: int) -> int:
    """Use up one of the point's coordinates, which are in [0, 1), to pick one of 0..n−1."""
    return int(point.pop() ** _LEAN_TO_SIMPLE * n)


def draw_draft(
    choose: Choose, formulation: Formulation, family_name: str, path: bool, data: Data | None = None
) -> Case:
    """One draft of a family. If `data` are given, only λ is drawn."""
    family = FAMILIES[family_name]
    n_classes = _choose_n_classes(choose, formulation, family)
    height = choose(_SIZE_STEPS + 1)
    width = choose(_SIZE_STEPS + 1)
    step = choose(_BAND_STEPS + 1)
    band = choose(len(family.bands))
    decimals = _DECIMALS[choose(len(_DECIMALS))]
    seed = choose(2**32)
    # Hypothesis often repeats a case with one choice changed. Seeding with them all makes that new data.
    rng = np.random.default_rng([seed, n_classes, height, width, step, band, *family_name.encode()])

    if data is None:
        y, n_columns = _draw_shape(rng, family, n_classes, height, width, formulation.costly)
        X = _draw_values(rng, family, y, n_columns, decimals)
    else:
        X = data.X
        y = data.y

    high, low = family.bands[band]
    share = high * (low / high) ** (step / _BAND_STEPS) if high else 0
    return Case(X, y, _draw_grid(choose, rng, family, share) if path else share, family_name)


def with_first_columns(draft: Case, n_columns: int) -> Case:
    """The draft with no more columns than this, unless its classes would then not differ."""
    X = draft.X[:, :n_columns].copy()
    return replace(draft, X=X) if is_informative(X, draft.y) else draft


def is_informative(X: Array, y: Array) -> bool:
    """Whether there are more rows than classes, and the class means differ by more than rounding."""
    counts = np.bincount(y)
    if len(y) <= len(counts) or len(counts) < 2 or not counts.all():
        return False
    shifted = X - X[0]
    largest_difference = np.ptp(class_means(shifted, y), axis=0).max()
    return bool(largest_difference > _LEAST_MEAN_DIFFERENCE * np.abs(shifted).max())


def _choose_n_classes(choose: Choose, formulation: Formulation, family: Family) -> int:
    """A number of classes that the formulation takes and, if possible, the family has."""
    fewest_allowed, most_allowed = formulation.classes
    if most_allowed == 2:
        return 2
    fewest = max(family.classes[0], fewest_allowed)
    most = max(min(family.classes[1], most_allowed), fewest)
    return fewest + choose(int(most) - fewest + 1)


def _draw_shape(
    rng: Generator, family: Family, n_classes: int, height: int, width: int, costly: bool
) -> tuple[Array, int]:
    """The labels, and the number of columns. `height` and `width` are steps along the family's ranges."""
    rows = family.two_class_rows if n_classes == 2 and family.two_class_rows else family.rows
    while True:
        y = _draw_labels(rng, family, n_classes, _size_at(rows, height))
        n_columns = _size_at(family.columns(len(y)), width)
        is_too_large = costly and len(y) * n_columns * (n_classes - 1) > _COSTLY_CELLS
        if not is_too_large or height == width == 0:
            return y, n_columns
        height //= 2
        width //= 2


def _size_at(sizes: Range, step: int) -> int:
    """A size on a logarithmic scale. Choices lean toward 0, so the scale leans the other way."""
    least, most = sizes
    place = min(1.25 * (step / _SIZE_STEPS), 1)  # The last fifth of the steps all give the largest size.
    return round(least * (most / least) ** place**0.7)


def _draw_labels(rng: Generator, family: Family, n_classes: int, class_size: int) -> Array:
    """Shuffled class codes, with about `class_size` rows in a class."""
    counts = np.full(n_classes, class_size)
    if family.sizes == "tiny":
        counts[0] = rng.choice([1, 1, 2])
    elif family.sizes == "unequal":
        counts[0] += rng.integers(1, 4 * class_size)
    elif family.sizes == "any" and rng.random() < 0.8:  # One case in five keeps equal classes.
        counts += rng.integers(0, class_size // 2 + 2, n_classes)
    codes = rng.permutation(n_classes)  # Any class may be the odd one out.
    return rng.permutation(np.repeat(codes, counts))


def _draw_values(rng: Generator, family: Family, y: Array, n_columns: int, decimals: int) -> Array:
    """Data with the family's trait, drawn again until the classes differ."""
    while True:
        X: Array = np.round(_draw_gaussian(rng, y, n_columns), decimals)
        X = family.add_trait(rng, X, y) + 0.0  # Adding 0 turns −0.0 into 0.0.
        if family is not FAMILIES["constant"]:
            # Only that family may have a constant column, so any other gets a different first value.
            X[0] += np.ptp(X, axis=0) == 0
        if is_informative(X, y):
            return X


def _draw_gaussian(rng: Generator, y: Array, n_columns: int) -> Array:
    """Independent normal columns, of which about ten, or else all, have means that differ by class."""
    class_shifts = rng.standard_normal((y.max() + 1, n_columns))
    class_shifts *= rng.choice([0, 0.5, 1, 1, 2, 4])  # from pure noise to well separated
    lots = rng.random(n_columns)
    share_with_signal = rng.choice([min(0.5, 10 / n_columns), 1])
    class_shifts *= lots < share_with_signal

    noise = rng.standard_normal((len(y), n_columns))
    deviations = rng.uniform(0.5, 2, n_columns)
    offsets = rng.uniform(-1, 1, n_columns)
    return noise * deviations + class_shifts[y] + offsets


def _draw_grid(choose: Choose, rng: Generator, family: Family, last: float) -> Array:
    """A path's shares of λ_max, down to `last`, in the family's order."""
    length = _DENSE_PATH_LENGTH if family.order == "dense" else _PATH_LENGTHS[choose(len(_PATH_LENGTHS))]
    # A path starts at λ_max, just under it or halfway down. One that ends near λ_max must start above it.
    first = 2 * last if last > 0.9 else rng.choice([1, 0.9, np.sqrt(last or 0.1)])
    shares = np.geomspace(first, last, length) if last else np.linspace(first, 0, length)

    if family.order == "repeated":
        return np.repeat(shares, 1 + np.arange(length) % 2)  # Every other value comes twice.
    if family.order == "unsorted":
        if rng.random() < 0.3:
            return shares[::-1]
        # With the second largest first, λ is sure to rise somewhere.
        return np.append(shares[1], rng.permutation(np.delete(shares, 1)))
    return shares
