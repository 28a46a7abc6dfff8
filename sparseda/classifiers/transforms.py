"""Transformers of each row by itself, which may come before any folds are made unless X has gaps."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from sparseda.classifiers import inputs
from sparseda.classifiers.cohort import doubt
from sparseda.classifiers.gaps import filled
from sparseda.core import options
from sparseda.core.data import Array, dense, has_nan, is_sparse, stored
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
    """Counts per million: each row over its total, times 10⁶.

    A gap stands in the total for its feature's usual share, `shares_`. `variation_` is the median
    coefficient of variation along a row, which is far lower for logarithms than for counts.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn those two."""
        counts, gaps, totals = _counts(inputs.numbers(X))
        known = len(totals) - gaps.sum(axis=0)
        self.shares_ = (1 / totals) @ counts / np.where(known > 1, known, np.inf)
        self.shares_ /= self.shares_.sum() or 1
        self.variation_ = _variation(counts, totals)
        return super().fit(X)

    def _applied(self, X: Any) -> Array:
        counts, gaps, totals = _counts(X)
        if (variation := _variation(counts, totals)) < self.variation_ / 4:
            doubt(
                "these samples seem to be on another scale than the model's. Their values vary by "
                f"{variation:.0%} of their mean, and the training counts by {self.variation_:.0%}. "
                "Are they logged?"
            )
        factors, X = 1e6 * np.maximum(1 - gaps @ self.shares_, 0) / totals, X.copy()
        stored(X)[...] *= factors[X.indices] if is_sparse(X) else factors[:, None]
        return X


def _counts(X: Any) -> tuple[Any, Any, Array]:
    """X with 0 in its gaps, where those are, and its rows' totals."""
    if (stored(X) < 0).any():
        raise InputError(f"counts per million need counts, but X has {np.nanmin(stored(X)):g}")
    counts, gaps = filled(X, np.zeros(X.shape[1])), csr_array(X != X if has_nan(X) else X.shape)
    for i in np.flatnonzero((totals := counts.sum(axis=1, dtype=np.float64)) == 0)[:1]:
        raise InputError(f"row {i} (counting from 0) has no counts, so it has none per million")
    return counts, gaps, totals


def _variation(counts: Any, totals: Array) -> float:
    squares = (counts**2).sum(axis=1)
    return float(np.sqrt(max(np.median(counts.shape[1] * squares / totals**2) - 1, 0)))
