"""The pathway test: whether the genes of a set, taken together, tell two classes apart."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.stats import false_discovery_control

from sparseda.core import options
from sparseda.core.data import MAX_MAGNITUDE, Array, Data, labels, unscanned
from sparseda.core.errors import InputError
from sparseda.core.types import Labels, Matrix, Progress
from sparseda.fast._permutations.labellings import Labellings
from sparseda.fast._permutations.sequential import SetTest, dense_blocks, run_tests

# The Gram matrix of a set with this many genes takes 200 MB.
MAX_GENES = 5_000

SetName = TypeVar("SetName", bound=Hashable)


@dataclass(frozen=True)
class Pathway:
    """One set's result. If the data have none of its genes, `statistic`, `lam`, p and q are NaN.

    Parameters
    ----------
    name : hashable
        The set's key in `sets`.
    size : int
        The number of its columns in X.
    statistic : float
        t² of the samples projected on FSDA's direction at `lam`.
    p_value, q_value : float
        The permutation p-value, and its Benjamini–Hochberg adjustment over the sets that were tested.
    lam : float
        FSDA's λ, for columns that are centred in each batch and standardised.
    selected, missing : tuple
        The genes that FSDA uses, and those that the data lack.
    permutations : int
        The number of permutations that `p_value` rests on. It is 0 for a set that was not tested.

    Examples
    --------
    >>> import numpy as np
    >>> from sparseda import pathway_test
    >>> X = np.random.default_rng(0).standard_normal((20, 3))
    >>> (result,) = pathway_test(X, np.arange(20) % 2, {"set": [0, 1, 7]}, permutations=99)
    >>> result.size, result.missing, result.permutations
    (2, (7,), 99)
    """

    name: Hashable
    size: int
    statistic: float
    p_value: float
    q_value: float
    lam: float
    selected: tuple[Hashable, ...]
    missing: tuple[Hashable, ...]
    permutations: int


def pathway_test(
    X: Matrix,
    y: Labels,
    sets: Mapping[SetName, Iterable[Hashable]],
    *,
    feature_names: Labels | None = None,
    groups: Labels | None = None,
    batches: Labels | None = None,
    permutations: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Pathway]:
    """Test whether each gene set tells two classes apart, by permuting the labels.

    Parameters
    ----------
    X : array, data frame or sparse matrix of shape (n, p)
        The samples. Only the columns that are in some set must be free of missing values.
    y : array of shape (n,)
        Each row's class, of two.
    sets : mapping
        Each set's name, and its genes.
    feature_names : array of shape (p,), optional
        The columns' names. By default they are a data frame's labels, or else the numbers from 0.
    groups : array of shape (n,), optional
        Rows with the same value, such as one patient's, are permuted together.
    batches : array of shape (n,), optional
        Labels are permuted only within a batch, and each batch's means are removed from the genes.
    permutations : int, optional
        The number of permutations for every set. By default a set gets as many as its q-value needs.
    seed : int, default 0
        The seed of the permutations.
    n_jobs : int, optional
        The number of sets to test at once, which changes no result. By default all cores are used.
    progress : callable, optional
        Called as `progress(done, total)`, in sets. The total grows when some sets need a further round.

    Returns
    -------
    list of Pathway
        A result for each set, in the order of `sets`.

    Raises
    ------
    InputError
        If y does not have two classes, a tested gene has a missing value, no set has a gene in the data,
        or the groups and batches leave no label free to move.

    Examples
    --------
    >>> import numpy as np
    >>> from sparseda import pathway_test
    >>> y = np.arange(40) % 2
    >>> X = np.random.default_rng(0).standard_normal((40, 6))
    >>> X[:, 0] += 3 * y
    >>> shifted, noise = pathway_test(X, y, {"shifted": [0, 1, 2], "noise": [3, 4, 5]})
    >>> shifted.q_value < 0.01, noise.q_value < 0.01
    (True, False)
    """
    n_classes = len(labels(y)[0])
    if n_classes > 2:
        raise InputError(f"the pathway test is for two classes, but y has {n_classes}")
    data = unscanned(X, y, "fsda")
    if permutations is not None:
        permutations = options.count(permutations, "permutations")
    seed = options.count(seed, "seed", 0)

    n = len(data.y)
    group_codes = np.arange(n) if groups is None else _codes(groups, "groups", n)
    batch_codes = np.zeros(n, dtype=np.intp) if batches is None else _codes(batches, "batches", n)
    labellings = Labellings(data.y, group_codes, batch_codes)
    if labellings.count == 1:
        raise InputError(
            "the classes are wholly confounded with the batches: no two samples or groups of different "
            "classes share their batches, so no label can be permuted"
        )

    names = _column_names(data, feature_names)
    located = _locate_sets(sets, names)
    tests = {}
    for name, genes in located.items():
        if len(genes.columns):
            for places, values in dense_blocks(data.X, genes.columns):
                _check_values(values, genes.columns[places], names, name)
            tests[name] = SetTest(data, genes.columns, batch_codes)
    run_tests(list(tests.values()), labellings, permutations, seed, n_jobs, progress)

    q_values = false_discovery_control([test.p_value for test in tests.values()])
    q_value_of = dict(zip(tests, q_values.tolist(), strict=True))
    results = []
    for name, genes in located.items():
        if name not in tests:
            results.append(Pathway(name, 0, np.nan, np.nan, np.nan, np.nan, (), genes.missing, 0))
            continue
        test = tests[name]
        result = Pathway(
            name=name,
            size=len(genes.columns),
            statistic=test.observed.statistic,
            p_value=test.p_value,
            q_value=q_value_of[name],
            lam=test.observed.lam,
            selected=tuple(names[j] for j in genes.columns[test.observed.features]),
            missing=genes.missing,
            permutations=test.permutations,
        )
        results.append(result)
    return results


class _Genes(NamedTuple):
    """A set's columns in X, and its genes that have none."""

    columns: Array
    missing: tuple[Hashable, ...]


def _codes(values: Labels, argument: str, n: int) -> Array:
    """Number each row's group or batch from 0."""
    if np.asarray(values).shape != (n,):
        raise InputError(f"{argument} has shape {np.asarray(values).shape}, but X has {n} rows")
    try:
        _, codes, _ = labels(values)
    except InputError as error:
        raise InputError(str(error).replace("y ", f"{argument} ", 1)) from None
    return codes


def _column_names(data: Data, feature_names: Labels | None) -> list[Hashable]:
    p = data.X.shape[1]
    given = data.column_names if feature_names is None else feature_names
    if given is None:
        return list(range(p))
    names = np.asarray(given, dtype=object)
    if names.shape[:1] != (p,):
        raise InputError(f"feature_names must hold one name for each of the {p:,} columns")
    return names.tolist()


def _locate_sets(sets: Mapping[SetName, Iterable[Hashable]], names: list[Hashable]) -> dict[SetName, _Genes]:
    """Find each set's genes among the columns. A name that repeats stands for all of its columns."""
    if not isinstance(sets, Mapping) or not sets:
        raise InputError("sets must map each set's name to its genes, and hold at least one set")
    columns_of: dict[Hashable, list[int]] = {}
    for j, name in enumerate(names):
        columns_of.setdefault(name, []).append(j)

    located = {}
    for name, members in sets.items():
        if isinstance(members, str) or not isinstance(members, Iterable):
            raise InputError(f"the set {name!r} must be a list of genes, not {members!r:.60}")
        genes = list(dict.fromkeys(members))
        if any(isinstance(gene, bool | np.bool_) for gene in genes):
            raise InputError(f"the set {name!r} is a mask; give its genes' names or column numbers")
        columns = sorted(j for gene in genes for j in columns_of.get(gene, ()))
        if len(columns) > MAX_GENES:
            raise InputError(f"the set {name!r} has {len(columns):,} genes, and the limit is {MAX_GENES:,}")
        missing = tuple(gene for gene in genes if gene not in columns_of)
        located[name] = _Genes(np.array(columns, dtype=np.intp), missing)

    _refuse_other_letter_case(located.values(), names)
    if not any(len(genes.columns) for genes in located.values()):
        known = "column numbers" if isinstance(names[0], Integral) else "named"
        raise InputError(f"no gene of any set is in the data, whose features are {known} like {names[0]!r}")
    return located


def _refuse_other_letter_case(located: Collection[_Genes], names: list[Hashable]) -> None:
    """Refuse sets whose genes mostly match the data's but for letter case, as human and mouse symbols do."""
    name_by_folded = {name.casefold(): name for name in names if isinstance(name, str)}
    missing = dict.fromkeys(gene for genes in located for gene in genes.missing)
    near_misses = [gene for gene in missing if isinstance(gene, str) and gene.casefold() in name_by_folded]
    n_found = len({j for genes in located for j in genes.columns.tolist()})
    if len(near_misses) > n_found:
        gene = near_misses[0]
        raise InputError(
            f"{n_found:,} of the sets' genes are in the data, but {len(near_misses):,} more differ only in "
            f"letter case, as {gene!r} does from {name_by_folded[gene.casefold()]!r}. The sets may be for "
            "another species; use sets for this one, or spell the names alike"
        )


def _check_values(values: Array, columns: Array, names: list[Hashable], set_name: Hashable) -> None:
    """Refuse `values` of a set's `columns` that are missing, infinite or too large, and name the gene."""
    usable = np.abs(values, dtype=np.float64) <= MAX_MAGNITUDE
    if usable.all():
        return
    row, place = np.argwhere(~usable)[0]
    value = values[row, place]
    where = f"the gene {names[columns[place]]!r} of the set {set_name!r}"
    if np.isnan(value):
        raise InputError(f"{where} has a missing value (NaN) at row {row}, counting from 0")
    raise InputError(f"{where} is {value:g} at row {row}, counting from 0; the limit is ±{MAX_MAGNITUDE:g}")
