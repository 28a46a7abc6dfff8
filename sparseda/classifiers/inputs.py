"""What a classifier is given, checked. Messages also carry the phrases that scikit-learn's tools look for."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csc_array
from sklearn.utils import _safe_indexing, check_array, column_or_1d

from sparseda.core.data import Array, Data, is_sparse, labels, matrix, scan, unscanned
from sparseda.core.errors import InputError
from sparseda.core.formulations import formulation
from sparseda.io.names import align, listing


class _CellError(InputError, TypeError):
    """X holds something that no number can be made of."""


def training(X: Any, y: Any, name: str) -> Data:
    """The data to fit. X is not copied, and its values are left for the first pass over it to check."""
    if y is None:
        raise InputError(f"{name.upper()} requires y to be passed, but the target y is None")
    if getattr(y, "shape", ())[1:] == (1,):
        y = column_or_1d(y, warn=True)
    try:
        data = unscanned(X, y, name)
    except InputError as error:
        _matrix(X)
        if len(_discrete(labels(y)[0])) > 2 and formulation(name).two_class:
            raise InputError(f"Only binary classification is supported. {error}") from None
        raise
    return replace(data, classes=_discrete(data.classes), column_names=column_names(X))


def _discrete(classes: Array) -> Array:
    if fractions := [label for label in classes.tolist() if isinstance(label, float) and label % 1]:
        raise InputError(f"Unknown label type: y looks continuous, with values such as {fractions[0]:g}")
    return classes


def column_names(X: Any) -> Array | None:
    """A data frame's column names as text, repeats included."""
    columns = getattr(X, "columns", None)
    return None if columns is None else np.array([str(c) for c in np.asarray(columns, object)], dtype=object)


def new_rows(X: Any, model: Any) -> Array:
    """X with the columns of the fit: by name if both have names, and otherwise by position.

    Labels that are not text, such as gene numbers, serve as names for a frame that has any of them.
    """
    n_features, owner = model.n_features_in_, type(model).__name__
    if not n_features:  # a restricted model that selected nothing
        return np.empty((np.shape(X)[0], 0))
    given, names = column_names(X), getattr(model, "feature_names_in_", None)
    if (
        names is None
        and given is not None
        and not set(getattr(model, "column_labels_", ())).isdisjoint(given)
    ):
        names = model.column_labels_
    if names is not None and given is not None and not np.array_equal(names, given):
        places = align(names.tolist(), range(n_features), given.tolist())
        X, given = _safe_indexing(X, places, axis=1), names
    if is_sparse(X) and X.shape[1:] == (n_features,):
        X = _only(X, model.get_support(indices=True))
    values = _matrix(X)
    if values.shape[1] != n_features:
        raise InputError(
            f"X has {values.shape[1]} features, but {owner} is expecting {n_features} features as input"
        )
    scan(values, given)
    return values


def _only(X: Any, features: Array) -> Any:
    """A sparse X with nothing in its other columns, which are not read."""
    part = (X if X.format == "csc" else X.tocsr())[:, features].tocsc()
    starts = part.indptr[np.searchsorted(features, np.arange(X.shape[1] + 1))]
    return csc_array((part.data, part.indices, starts), shape=X.shape)


def priors(given: Any, classes: Array) -> Array:
    """Class probabilities that sum to 1."""
    names = classes.tolist()
    if isinstance(given, str) and given == "uniform":
        given = np.ones(len(names))
    elif hasattr(given, "keys"):
        by_class = dict(given.items())
        if missing := [name for name in names if name not in by_class]:
            raise InputError(f"priors has no entry for class {listing(missing)}")
        given = [by_class[name] for name in names]
    try:
        values = np.array(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f'priors must be "uniform" or a number for each class, not {given!r}') from None
    if values.shape != classes.shape:
        raise InputError(f"priors needs {len(names)} numbers, for classes {listing(names)}, not {given!r}")
    if not ((values >= 0).all() and 0 < values.sum() < np.inf):
        raise InputError(f"priors must be finite, not negative and not all 0, unlike {values.tolist()}")
    return values / values.sum()


def _matrix(X: Any) -> Array:
    try:
        return matrix(X)
    except InputError as ours:
        try:
            check_array(X, accept_sparse=True, ensure_all_finite=False)
        except (TypeError, ValueError) as theirs:
            kind = _CellError if isinstance(theirs, TypeError) else InputError
            lines = str(theirs).splitlines()
            raise kind(f"{ours} ({lines[-1] if lines[-1].startswith('Reshape') else lines[0]})") from None
        raise
