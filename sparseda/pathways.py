"""The pathway test: whether the genes of a set, taken together, tell two classes apart."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import joblib
import numpy as np
from scipy.stats import false_discovery_control

from sparseda.core import options
from sparseda.core.data import Array, labels, unscanned
from sparseda.core.errors import InputError
from sparseda.fast.blas import single_threaded
from sparseda.fast.design import Design
from sparseda.fast.permutations import Choice, relabelled

MAX_GENES = 5_000  # in one set, whose Gram matrix then takes 200 MB
MAX_LABELS = 10**9  # permutations × rows, a byte each
_BATCH = 2_000  # permutations that are solved together


@dataclass(frozen=True)
class Pathway:
    """One set's result. If the data have none of its genes, its numbers are NaN.

    - `size`: the number of its columns in X.
    - `statistic`: t² of the samples projected on FSDA's direction at `lam`, for standardised columns.
    - `q_value`: the Benjamini–Hochberg adjustment of `p_value`, over the sets that were tested.
    - `selected`, `missing`: the genes that FSDA uses, and those that the data lack.
    """

    name: Any
    size: int
    statistic: float
    p_value: float
    q_value: float
    lam: float
    selected: tuple[Any, ...]
    missing: tuple[Any, ...]


def pathway_test(
    X: Any,
    y: Any,
    sets: Mapping[Any, Iterable[Any]],
    *,
    feature_names: Any = None,
    groups: Any = None,
    permutations: int = 1000,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> list[Pathway]:
    """A permutation test of each of `sets`, which maps a name to its genes. Results are in the same order.

    Genes are in `feature_names`, or else are a data frame's column labels, or else column numbers from 0.
    Rows with the same `groups` value, such as a patient's, are permuted together. The results depend on
    `seed`, and not on `n_jobs`. `progress(done, total)` counts the sets.
    """
    if (n_classes := len(labels(y)[0])) > 2:
        raise InputError(f"the pathway test is for two classes, but y has {n_classes}")
    data = unscanned(X, y, "fsda")
    design = Design(data, "fsda", standardize=True)
    given = data.column_names if feature_names is None else feature_names
    names = list(range(design.p)) if given is None else np.asarray(given, dtype=object).tolist()
    if np.shape(names)[:1] != (design.p,):
        raise InputError(f"feature_names must hold one name for each of the {design.p:,} columns")
    found = _located(sets, names)
    labellings = _labellings(data.y, groups, options.count(permutations, "permutations"), seed)

    tested = [name for name, (columns, _) in found.items() if len(columns)]
    jobs = (joblib.delayed(_test)(design, found[name][0], labellings) for name in tested)
    choices, threads = {}, -1 if n_jobs is None else n_jobs
    with single_threaded():
        results = joblib.Parallel(threads, backend="threading", return_as="generator")(jobs)
        for name, choice in zip(tested, results, strict=True):
            choices[name] = choice
            if progress:
                progress(len(choices), len(tested))
    q_values = dict(zip(tested, false_discovery_control([p for *_, p in choices.values()]), strict=True))

    def result(name: Any, columns: Array, missing: tuple[Any, ...]) -> Pathway:
        statistic, features, lam, p = choices.get(name, (np.nan, [], np.nan, np.nan))
        q, selected = float(q_values.get(name, np.nan)), tuple(names[j] for j in features)
        return Pathway(name, len(columns), statistic, p, q, lam, selected, missing)

    return [result(name, *place) for name, place in found.items()]


def _test(design: Design, columns: Array, labellings: Array) -> tuple[float, Array, float, float]:
    """t², the columns selected, λ and the p-value."""
    if not len(columns := columns[design.scale[columns] > 0]):
        return 0.0, columns, np.nan, 1.0
    own = Design(unscanned(design.columns(columns).T, design.y, "fsda"), "fsda")
    fits: list[Choice] = [
        relabelled(own, labellings[start : start + _BATCH]) for start in range(0, len(labellings), _BATCH)
    ]
    statistics = np.concatenate([fit.statistics for fit in fits])
    p_value = np.mean(statistics >= (1 - 1e-9) * statistics[0])
    return float(statistics[0]), columns[fits[0].features], fits[0].lam, float(p_value)


def _located(sets: Any, names: list[Any]) -> dict[Any, tuple[Array, tuple[Any, ...]]]:
    """Each set's columns, and its genes that have none. A name that repeats stands for all of its columns."""
    if not isinstance(sets, Mapping) or not sets:
        raise InputError("sets must map each set's name to its genes, and hold at least one set")
    places: dict[Any, list[int]] = {}
    for j, name in enumerate(names):
        places.setdefault(name, []).append(j)
    found = {}
    for name, members in sets.items():
        if isinstance(members, str) or not isinstance(members, Iterable):
            raise InputError(f"the set {name!r} must be a list of genes, not {members!r:.60}")
        genes = list(dict.fromkeys(members))
        if any(isinstance(gene, bool | np.bool_) for gene in genes):
            raise InputError(f"the set {name!r} is a mask; give its genes' names or column numbers")
        columns = np.array(sorted(j for gene in genes for j in places.get(gene, ())), dtype=np.intp)
        if len(columns) > MAX_GENES:
            raise InputError(f"the set {name!r} has {len(columns):,} genes, and the limit is {MAX_GENES:,}")
        found[name] = columns, tuple(gene for gene in genes if gene not in places)
    if not any(len(columns) for columns, _ in found.values()):
        known = "column numbers" if isinstance(names[0], Integral) else "named"
        raise InputError(f"no gene of any set is in the data, whose features are {known} like {names[0]!r}")
    return found


def _labellings(y: Array, groups: Any, count: int, seed: int) -> Array:
    """y, and then `count` permutations of it.

    Groups that lie in one class trade labels as wholes. A group with both classes is shuffled within itself.
    """
    if count * len(y) > MAX_LABELS:
        raise InputError(f"permutations × rows is {count * len(y):,}, and the limit is {MAX_LABELS:,}")
    if groups is not None and np.shape(groups) != y.shape:
        raise InputError(f"groups has shape {np.shape(groups)}, but X has {len(y)} rows")
    try:
        _, member, sizes = labels(np.arange(len(y)) if groups is None else groups)
    except InputError as error:
        raise InputError(str(error).replace("y ", "groups ", 1)) from None
    rng, shares = np.random.default_rng(options.count(seed, "seed", 0)), np.bincount(member, y) / sizes
    pure = shares % 1 == 0
    traded = np.zeros((count + 1, len(sizes)), np.int8)
    traded[:, pure] = rng.permuted(np.tile(shares[pure].astype(np.int8), (count + 1, 1)), axis=1)
    labellings = traded[:, member]
    for rows in (np.flatnonzero(member == group) for group in np.flatnonzero(~pure)):
        labellings[:, rows] = rng.permuted(np.tile(y[rows].astype(np.int8), (count + 1, 1)), axis=1)
    labellings[0] = y
    return labellings
