"""The one reader: any data file or named set in, a `Dataset` out."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from sparseda.core.errors import InputError
from sparseda.io import arrays, cells, files, layout
from sparseda.io.dataset import Dataset, Request, Stored
from sparseda.io.files import Source
from sparseda.io.header import LABELS
from sparseda.io.labels import attach
from sparseda.io.named import NAMED_SETS, load
from sparseda.io.names import key, listing, texts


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
) -> Dataset:
    """The data in a named set, a 10x folder, or a text, xlsx, Parquet, NumPy, SciPy, .h5ad or R file.

    `FILE:PART` picks a part. A sparse matrix stays sparse.

    - `label`, `groups`: the columns or arrays with the classes, and with groups such as patients.
    - `labels`: a second file that holds those columns, matched to the data by sample name.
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
    sheet = None
    if labels is not None:
        path, part = files.locate(labels)
        sheet = arrays.as_grid(path, files.main_part(path, files.parts(path, encoding), part))
    known = frozenset(map(key, filter(None, sheet.texts(..., ...) if sheet else ())))
    own = (None, None) if sheet else (label, groups)
    drop, keep = ([names] if isinstance(names, str) else names for names in (drop, keep))
    names = None if features is None else texts(features)
    data = _read(source, Request(*own, id_column, drop, keep, rows, decimal, names, known), encoding)
    return attach(data, os.fspath(source), sheet, label, groups) if sheet else data


def _read(source: Source, want: Request, encoding: str | None) -> Dataset:
    path, part = files.locate(source)
    if isinstance(source, str) and source.lower() in NAMED_SETS and not os.path.isfile(path):
        if want.groups:
            raise InputError(f"{source} has no groups of samples")
        return arrays.without_features(source, load(source), want)
    if not os.path.exists(path):
        raise InputError(f"there is no file {path}, and the named sets are {listing(NAMED_SETS)}")
    if cells.is_hdf5(path):
        parts, part = cells.anndata(path, part), None
    else:
        parts = cells.folder(path) if os.path.isdir(path) else files.parts(path, encoding)
    main = files.main_part(path, parts, part)
    others = {name: other for name, other in parts.items() if isinstance(other, Stored) and other is not main}
    label, groups = (
        name if name and (isinstance(main, Stored) or files.pick(others, name)) else None
        for name in (want.label, want.groups)
    )
    if isinstance(main, Stored):
        data = arrays.from_arrays(path, main, others, want)
    else:
        inside = replace(want, label=None if label else want.label, groups=None if groups else want.groups)
        data = layout.from_grid(main, inside)
    if data.y is None and want.features is None and not want.known_samples:
        label = label or next((name for name in LABELS if files.pick(others, name)), None)
    stored = {"y": label, "groups": groups, "is_test": "is_test" if files.pick(others, "is_test") else None}
    found: dict[str, Any] = {
        at: arrays.beside(path, data, others, name) for at, name in stored.items() if name
    }
    return replace(data, **found)
