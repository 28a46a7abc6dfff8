"""Cross-validation folds, as row numbers."""

from collections.abc import Collection, Iterable
from math import ceil
from numbers import Integral
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from sklearn.model_selection import PredefinedSplit, StratifiedGroupKFold, StratifiedKFold, check_cv
from sklearn.utils import check_random_state

from sparseda.core import options
from sparseda.core.data import Array, Data, is_sparse
from sparseda.core.errors import InputError
from sparseda.core.types import Labels, Numbers, Shaped

DEFAULT_SEED = 0  # Files are often sorted by batch or by date, so rows are always shuffled.
LEAST_TRAINED = 2  # rows or groups of each class in a fold, if the class has more than that


class Splitter(Protocol):
    """A scikit-learn splitter, such as `StratifiedKFold`."""

    def split(self, X: Array, y: Array, groups: Array | None) -> Iterable[tuple[Array, Array]]: ...


# A number of folds, each row's fold number, a splitter, or pairs of training and test rows.
FoldPlan: TypeAlias = int | Numbers | Splitter | Iterable[tuple[Shaped, Shaped]]
Seed: TypeAlias = int | np.random.RandomState | None


class Fold(NamedTuple):
    """The rows of X that one fit learns from, and those on which it is tested."""

    train: Array
    test: Array


class TooLittleDataError(InputError):
    """The data can be fitted as a whole, but not once some rows are held out."""


def deal(data: Data, rows: Array, cv: FoldPlan, groups: Labels | None, seed: Seed) -> list[Fold]:
    """The folds of some `rows`. Every fold trains on every class, and rows of weight 0 are in none."""
    if groups is not None and np.shape(np.asarray(groups)) != data.y.shape:
        raise InputError(f"groups has shape {np.asarray(groups).shape}, but X has {len(data.y)} rows")
    if isinstance(cv, Integral):
        rows = data.used(rows)
    group_of_row = None if groups is None else np.asarray(groups)[rows]

    if isinstance(cv, Integral):
        pairs = _stratified(options.count(cv, "cv", 2), data.classes, data.y[rows], group_of_row, seed)
    elif has_fold_numbers(cv):
        pairs = PredefinedSplit(_fold_numbers(cv, len(data.y))[rows]).split()
    else:
        pairs = _from_splitter(cv, data, rows, group_of_row)
    try:
        folds = [Fold(rows[train], rows[test]) for train, test in pairs]
    except (IndexError, ValueError) as error:
        raise InputError(f"cv cannot split these {len(rows)} rows: {error}") from None
    if not folds or not all(len(fold.test) for fold in folds):
        raise InputError("cv must give at least one fold, and test rows in each")

    folds = [Fold(data.used(fold.train), data.used(fold.test)) for fold in folds]
    folds = [fold for fold in folds if len(fold.test)]
    for number, fold in enumerate(folds, start=1):
        counts = np.bincount(data.y[fold.train], minlength=len(data.classes))
        if not counts.all():
            absent = data.classes.tolist()[counts.argmin()]
            raise InputError(f"fold {number} leaves no row of class {absent!r} to train on")
    return folds


def has_fold_numbers(cv: object) -> bool:
    """Whether `cv` gives each row the number of its fold."""
    return isinstance(cv, Collection) and not isinstance(cv, str) and np.isscalar(next(iter(cv), None))


def generator(seed: Seed) -> np.random.RandomState:
    """The source of a shuffle. No seed means the default one, so that a fit can always be repeated."""
    return check_random_state(DEFAULT_SEED if seed is None else seed)


def _stratified(
    wanted: int, classes: Array, y: Array, groups: Array | None, seed: Seed
) -> Iterable[tuple[Array, Array]]:
    """Shuffled folds: `wanted` of them, unless the smallest class has too few rows, or groups, for that."""
    unit_of_row = np.arange(len(y)) if groups is None else _by_first_appearance(groups)
    units_in_class = np.array([len(np.unique(unit_of_row[y == k])) for k in range(len(classes))])
    if units_in_class.min() < 2:
        smallest = classes.tolist()[units_in_class.argmin()]
        raise TooLittleDataError(
            f"class {smallest!r} has only 1 {'row' if groups is None else 'group'}, so it cannot be both "
            "trained on and tested in cross-validation. Tuning needs 2, and an estimate of its error 3; "
            "a fit at a given lam or n_features needs one fewer"
        )
    smallest_size = int(units_in_class.min())
    n_folds = min(wanted, smallest_size)
    # A fold that trains on one row of a class sees none of its variation, and takes noise for a difference.
    while smallest_size - ceil(smallest_size / n_folds) < LEAST_TRAINED and n_folds < smallest_size:
        n_folds += 1
    codes = _by_first_appearance(y)  # The classes' names then have no effect on the folds.
    if groups is None:
        return StratifiedKFold(n_folds, shuffle=True, random_state=generator(seed)).split(codes, codes)
    # The splitter breaks ties between groups by their numbers, so renumbering them shuffles the folds.
    shuffled = generator(seed).permutation(unit_of_row.max() + 1)[unit_of_row]
    return StratifiedGroupKFold(n_folds).split(codes, codes, shuffled)


def _by_first_appearance(labels: Array) -> Array:
    """Codes 0, 1, 2, … for the labels, in the order in which each first appears."""
    _, first_row, sorted_codes = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_row))[sorted_codes]


def _fold_numbers(cv: object, n_rows: int) -> Array:
    numbers = np.asarray(cv)
    if numbers.shape != (n_rows,) or numbers.dtype.kind not in "iuf" or (numbers % 1).any():
        raise InputError(f"as fold numbers, cv must be {n_rows} whole numbers, one for each row")
    return numbers


def _from_splitter(
    cv: FoldPlan, data: Data, rows: Array, groups: Array | None
) -> Iterable[tuple[Array, Array]]:
    splitter = check_cv(cv, data.y[rows], classifier=True)
    # A splitter sees X only where that takes no copy. It would copy a sparse X into rows.
    is_whole = len(rows) == len(data.y) and not is_sparse(data.X)
    X = data.X if is_whole else np.empty((len(rows), 0))
    yield from splitter.split(X, data.classes[data.y[rows]], groups)
