"""The one reader: any data file or named set in, a `Dataset` out."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal, NoReturn

import numpy as np

from sparseda.core.data import has_nan
from sparseda.core.errors import InputError
from sparseda.io import arrays, cells, files, geo, layout
from sparseda.io.dataset import Dataset, Request, Stored
from sparseda.io.files import Source
from sparseda.io.grid import Grid
from sparseda.io.header import LABELS
from sparseda.io.labels import as_labels, class_column, described, named, usual
from sparseda.io.named import NAMED_SETS, load
from sparseda.io.names import key, listing, texts, tidy
from sparseda.io.numbers import is_missing
from sparseda.io.sheets import Found, Sheet, matched, of_table
from sparseda.io.table import Table


def read(
    source: Source,
    label: str | None = None,
    labels: Source | None = None,
    *,
    groups: str | None = None,
    id_column: str | None = None,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    rows: Literal["samples", "features"] | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    features: Sequence[str] | None = None,
    covariates: Sequence[str] = (),
    missing: bool = False,
    only_labelled: bool = False,
) -> Dataset:
    """The data in a named set, a 10x folder, or a text, xlsx, Parquet, NumPy, SciPy, .h5ad or R file.

    `FILE:PART` picks a part. A sparse matrix stays sparse.

    - `label`, `groups`: the columns or arrays with the classes, and with groups such as patients.
    - `covariates`: more such columns, such as batch or age. They are not features.
    - `labels`: a second file, matched to the data by sample name, where those columns are looked for first.
    - `missing`: give NaN for a missing value, in place of an error.
    - `only_labelled`: leave out the samples that have no class, in place of an error.
    - `drop`, `keep`: columns to leave out, and columns that are features whatever they look like.
    - `features`: for prediction, a model's feature names. A table's other columns are then ignored,
      and so are its labels unless they are asked for.

    The rest are needed only where the file is ambiguous: `id_column` names the rows ("none" if no column
    does), `rows` says what they are, `decimal` is the decimal mark, and `encoding` replaces UTF-8.
    """
    if rows not in (None, "samples", "features") or decimal not in (None, ".", ","):
        raise InputError(
            f'rows is "samples" or "features" and decimal is "." or ",", not {rows=}, {decimal=}'
        )
    second, known, count = (None, frozenset[str](), None) if labels is None else _second(labels, encoding)
    drop, keep, covariates = ([at] if isinstance(at, str) else at for at in (drop, keep, covariates))
    names = None if features is None else texts(features)
    want = Request(
        label, groups, id_column, drop, keep, rows, decimal, names, known, covariates, only_labelled, count
    )
    found, sheets, guess = _read(source, want, encoding, bool(second))
    data = found.data
    if second:
        sheets.insert(0, matched(second, data, os.fspath(source), want))
        label = label or class_column(sheets[0], guess if features is None else None, want)
    elif data.y is not None:  # a named set
        label = None
    elif features is None:
        label = label or guess
    data, samples, twins = described(data, sheets, want, label)
    data = data.less(twins, listed=True)  # what is in both files must not be learnt from
    if not missing and has_nan(data.X):
        columns = np.delete(np.arange(found.data.X.shape[1]), twins)
        _refuse_missing(data, lambda i, j: found.place(samples[i], columns[j]))
    notes = {header: cells for header, cells in data.annotations.items() if not is_missing(cells).all()}
    return replace(data, annotations=notes)


def _second(source: Source, encoding: str | None) -> tuple[Grid | Table, frozenset[str], int | None]:
    """A second file's table, the names in it, and the number of samples if that is all that it tells."""
    path, part = files.locate(source)
    grid = arrays.as_grid(path, files.main_part(path, files.parts(path, encoding), part))
    if grid.in_order:
        return grid, frozenset(grid.texts(0, ...)), len(grid.filled) - 1
    series = geo.samples(grid)
    names = (series.grid if series else grid).texts(..., ...)
    return series or grid, frozenset(map(key, filter(None, names))), None


def _read(
    source: Source, want: Request, encoding: str | None, second: bool
) -> tuple[Found, list[Sheet], str | None]:
    """The matrix, the sheets that its file holds, and the header of what seem to be its classes."""
    path, part = files.locate(source)
    if isinstance(source, str) and source.lower() in NAMED_SETS and not os.path.isfile(path):
        if want.groups:
            raise InputError(f"{source} has no groups of samples")
        found = arrays.without_features(source, load(source), want)
        return found, [found.sheet], None
    if not os.path.exists(path):
        raise InputError(f"there is no file {path}, and the named sets are {listing(NAMED_SETS)}")
    if cells.is_hdf5(path):
        parts, part = cells.anndata(path, part), None
    else:
        parts = cells.folder(path) if os.path.isdir(path) else files.parts(path, encoding)
    main = files.main_part(path, parts, part)
    others = {name: other for name, other in parts.items() if isinstance(other, Stored) and other is not main}
    series = geo.samples(main) if isinstance(main, Grid) else None

    def own(name: str | None) -> str | None:
        """The name, unless the second file, GEO's lines or an array beside a table answers to it."""
        if not name or (second and (name.isdecimal() or key(tidy(name)) in want.known_samples)):
            return None
        beside_table = isinstance(main, Grid) and files.pick(others, name)
        return None if beside_table or (series and of_table(series).find(name)) else name

    covariates = [name for name in want.covariates if own(name)]
    inside = replace(want, label=own(want.label), groups=own(want.groups), covariates=covariates)
    if isinstance(main, Stored):
        found, guess = arrays.from_arrays(path, main, others, inside), None
    else:
        found = layout.from_grid(main, inside, alone=not (second or others or series))
        guess = usual(found.sheet.headers)
    beside = arrays.beside(path, found.data, others, want)
    if series and {*texts(found.data.sample_names)} & {*series.texts(0)}:
        beside = matched(series, found.data, path, replace(want, only_labelled=True))
        if not (guess := guess or usual(series.names)) and not (want.label or second):
            keys = [
                name for name in series.names[1:] if name[0] != "!"
            ]  # for the error that asks for a label
            found = replace(found, data=replace(found.data, ignored=(*keys, *found.data.ignored)))
    if beside.find("is_test"):
        found = replace(found, data=replace(found.data, is_test=as_labels(named([beside], "is_test"))))
    sheets = [found.sheet, beside] if guess and not want.label else [beside, found.sheet]
    return found, sheets, guess or next((name for name in LABELS if files.pick(others, name)), None)


def _refuse_missing(data: Dataset, place: Callable[[int, int], str]) -> NoReturn:
    rows, columns = (data.X != data.X).nonzero()  # only NaN differs from itself
    (n, p), i, j = data.X.shape, rows[0], columns[0]
    hint = ""
    if data.feature_names is not None and 2 * np.sum(columns == j) > n:
        hint = f". If that is not a feature, give --drop {str(data.feature_names[j])!r}"
    count = "1 value is" if len(rows) == 1 else f"{len(rows):,} values are"
    raise InputError(
        f"{place(i, j)}: a value is missing{hint}. In all {count} missing, in {len(np.unique(columns)):,} of "
        f"{p:,} features and {len(np.unique(rows)):,} of {n:,} samples. `sparseda fit` fills them with "
        "--impute mean or --impute knn; in Python, missing=True reads them as NaN"
    )
