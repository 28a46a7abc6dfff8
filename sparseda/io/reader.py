"""The one reader: any data file or named set in, a `Dataset` out."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from sparseda.core.errors import InputError
from sparseda.io import arrays, files, layout
from sparseda.io.dataset import Dataset, Request, Stored
from sparseda.io.files import Source
from sparseda.io.grid import texts
from sparseda.io.labels import attach
from sparseda.io.named import NAMED_SETS, load
from sparseda.io.names import listing


def read(
    source: Source,
    label: str | None = None,
    labels: Source | None = None,
    *,
    groups: str | None = None,
    id_column: str | None = None,
    drop: Sequence[str] = (),
    rows: Literal["samples", "features"] | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    features: Sequence[str] | None = None,
) -> Dataset:
    """The data in a named set, or in a text, xlsx, NumPy or R file; `FILE:PART` picks a sheet or object.

    - `label`, `groups`: the columns or arrays with the classes, and with groups such as patients.
    - `labels`: a second file that holds those columns, matched to the data by sample name.
    - `drop`: columns to leave out.
    - `features`: for prediction, a model's feature names. A table's other columns are then ignored,
      and so are its labels unless they are asked for.

    The rest are needed only where the file is ambiguous: `id_column` names the rows ("none" if no column
    does), `rows` says what they are, `decimal` is the decimal mark, and `encoding` replaces UTF-8.
    """
    if rows not in (None, "samples", "features") or decimal not in (None, ".", ","):
        raise InputError(
            f'rows is "samples" or "features" and decimal is "." or ",", not {rows=}, {decimal=}'
        )
    key, known = None, frozenset[str]()
    if labels is not None:
        path, part = files.locate(labels)
        key = arrays.as_grid(path, files.main_part(path, files.parts(path, encoding), part))
        height, width = key.kinds.shape
        known = frozenset(
            text.casefold() for j in range(width) for text in key.texts(range(height), j) if text
        )
    own = (None, None) if key else (label, groups)
    drop = [drop] if isinstance(drop, str) else drop
    names = None if features is None else texts(features)
    data = _read(source, Request(*own, id_column, drop, rows, decimal, names, known), encoding)
    return attach(data, os.fspath(source), key, label, groups) if key else data


def _read(source: Source, want: Request, encoding: str | None) -> Dataset:
    path, part = files.locate(source)
    if isinstance(source, str) and source.lower() in NAMED_SETS and not os.path.isfile(path):
        if want.groups:
            raise InputError(f"{source} has no groups of samples")
        return arrays.without_features(source, load(source), want)
    if not os.path.exists(path):
        raise InputError(f"there is no file {path}, and the named sets are {listing(NAMED_SETS)}")
    parts = files.parts(path, encoding)
    main = files.main_part(path, parts, part)
    beside = {name: other for name, other in parts.items() if isinstance(other, Stored) and other is not main}
    label, groups = (
        name if name and (isinstance(main, Stored) or files.pick(beside, name)) else None
        for name in (want.label, want.groups)
    )
    if isinstance(main, Stored):
        data = arrays.from_arrays(path, main, beside, want)
    else:
        inside = replace(want, label=None if label else want.label, groups=None if groups else want.groups)
        data = layout.from_grid(main, inside)
    if data.y is None and want.features is None and not want.known_samples:
        label = label or arrays.usual_label(beside)
    return arrays.with_vectors(path, data, beside, label, groups)
