"""Transformers that learn nothing from the data, so they may come before any folds are made."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from sparseda.classifiers import inputs
from sparseda.core import options
from sparseda.core.data import Array, dense, is_sparse, stored
from sparseda.core.errors import InputError


class Transform(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Columns are matched as a classifier matches them. A gap stays a gap, and a data frame a frame."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Only the columns' number and names are kept."""
        self.n_features_in_ = inputs.numbers(X).shape[1]
        inputs.remember_names(self, X)
        return self

    def transform(self, X: Any) -> Any:
        """The new values, in a copy."""
        check_is_fitted(self)
        X = inputs.aligned(X, self)
        values = self._applied(inputs.as_wide(X, self))
        return type(X)(values, X.index, X.columns) if hasattr(X, "iloc") else values

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def _applied(self, X: Any) -> Array:
        raise NotImplementedError


class Log2(Transform):
    """log₂(x + offset). With an offset of 1, zeros stay zeros and a sparse matrix stays sparse."""

    def __init__(self, offset: float = 1.0) -> None:
        self.offset = offset

    def _applied(self, X: Any) -> Array:
        offset = options.nonnegative(self.offset, "offset")
        X = (X if offset == 1 else dense(X)).copy()
        values = stored(X)
        if count := np.count_nonzero(values <= -offset):
            raise InputError(
                f"log₂(x + {offset:g}) needs values above {0 - offset:g}, unlike {count:,} of these, which "
                f"go down to {np.nanmin(values):g}; are they logarithms already? If not, raise the offset"
            )
        values += offset
        np.log2(values, out=values)
        return X


class CPM(Transform):
    """Counts per million: each row over its total, times 10⁶."""

    def _applied(self, X: Any) -> Array:
        X = X.copy()
        values = stored(X)
        if (values < 0).any():
            raise InputError(f"counts per million need counts, but X has {np.nanmin(values):g}")
        if is_sparse(X):
            totals = np.bincount(X.indices, np.nan_to_num(values), X.shape[0])
        else:
            totals = np.nansum(values, axis=1, dtype=np.float64)
        for i in np.flatnonzero(totals == 0)[:1]:
            raise InputError(f"row {i} (counting from 0) has no counts, so it has none per million")
        values *= (1e6 / totals)[X.indices if is_sparse(X) else (slice(None), None)]
        return X
