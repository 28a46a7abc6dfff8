"""What a classifier is given, checked. Messages also carry the phrases that scikit-learn's tools look for."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csc_array
from sklearn.utils import _safe_indexing, check_array, column_or_1d

from sparseda.classifiers import cohort, gaps
from sparseda.core.data import Array, Data, has_nan, is_sparse, labels, matrix, unscanned
from sparseda.core.errors import InputError
from sparseda.core.formulations import formulation
from sparseda.io.names import align, listing


class _CellError(InputError, TypeError):
    """X holds something that no number can be made of."""


def training(X: Any, y: Any, name: str, sample_weight: Any = None) -> Data:
    """The data to fit. X is not copied, and its values are left for the first pass over it to check."""
    if y is None:
        raise InputError(f"{name.upper()} requires y to be passed, but the target y is None")
    if getattr(y, "shape", ())[1:] == (1,):
        y = column_or_1d(y, warn=True)
    try:
        data = unscanned(X, y, name)
    except InputError as error:
        numbers(X)
        if len(_discrete(labels(y)[0])) > 2 and formulation(name).two_class:
            raise InputError(f"Only binary classification is supported. {error}") from None
        raise
    weights = None if sample_weight is None else _weights(sample_weight, len(data.y))
    return replace(data, classes=_discrete(data.classes), column_names=column_names(X), weights=weights)


def _weights(given: Any, n: int) -> Array | None:
    """Weights count rows. Those that average under 1, as a booster's do, are scaled up to that."""
    try:
        weights = np.array(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(
            f"sample_weight must be numbers, not such as {np.ravel(given)[:1].tolist()}"
        ) from None
    if weights.shape not in ((), (n,)):
        raise InputError(f"sample_weight has shape {weights.shape}, but X has {n} rows")
    weights = np.full(n, weights)
    for i in np.flatnonzero(~((weights >= 0) & (weights < 2**53)))[:1]:
        raise InputError(f"sample_weight must be finite and not negative, unlike {weights[i]:g} at row {i}")
    if not weights.any():
        raise InputError("every sample weight is zero")
    weights /= min(weights[weights > 0].mean(), 1)
    return None if (weights == 1).all() else weights


def _discrete(classes: Array) -> Array:
    if fractions := [label for label in classes.tolist() if isinstance(label, float) and label % 1]:
        raise InputError(f"Unknown label type: y looks continuous, with values such as {fractions[0]:g}")
    return classes


def column_names(X: Any) -> Array | None:
    """A data frame's column names as text, repeats included."""
    columns = getattr(X, "columns", None)
    return None if columns is None else np.array([str(c) for c in np.asarray(columns, object)], dtype=object)


def remember_names(model: Any, X: Any) -> None:
    """Keep a frame's column names, as `feature_names_in_` if they are all text."""
    for name in ("feature_names_in_", "column_labels_"):
        vars(model).pop(name, None)
    if (names := column_names(X)) is not None:
        named = all(isinstance(label, str) for label in np.asarray(X.columns, object))
        setattr(model, "feature_names_in_" if named else "column_labels_", names)


def aligned(X: Any, model: Any) -> Any:
    """X with the columns of the fit, by name if both have names.

    Labels that are not text, such as gene numbers, serve as names for a frame that has any of them.
    """
    given, names = column_names(X), getattr(model, "feature_names_in_", None)
    if given is None:
        return X
    if names is None and not set(getattr(model, "column_labels_", ())).isdisjoint(given):
        names = model.column_labels_
    if names is None or np.array_equal(names, given):
        return X
    return _safe_indexing(X, align(names.tolist(), range(len(names)), given.tolist()), axis=1)


def as_wide(X: Any, model: Any) -> Array:
    """X as a matrix with as many columns as the fit had."""
    if (values := numbers(X)).shape[1] != model.n_features_in_:
        raise InputError(
            f"X has {values.shape[1]} features, but {type(model).__name__} is expecting "
            f"{model.n_features_in_} features as input"
        )
    return values


def new_rows(X: Any, model: Any) -> Array:
    """X as a classifier's rule takes it: with the columns of the fit, and with no gap."""
    if not model.n_features_in_:  # a restricted model that selected nothing
        return np.empty((np.shape(X)[0], 0))
    X = aligned(X, model)
    if is_sparse(X) and X.shape[1:] == (model.n_features_in_,):
        X = _only(X, model.get_support(indices=True))
    values = as_wide(X, model)
    if model.impute and has_nan(values):
        cohort.check_gaps(values, model.get_support(indices=True))
        values = gaps.filled(values, model.center_)
    gaps.refuse(values, column_names(X), "Only a model that was fitted with impute= fills them")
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


def numbers(X: Any) -> Array:
    """`matrix`, with scikit-learn's words in its errors too."""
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
