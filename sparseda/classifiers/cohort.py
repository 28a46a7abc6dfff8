"""Whether new samples are like the training set, judged on the selected features."""

import warnings
from typing import Any, NamedTuple, Self

import numpy as np

from sparseda.core.data import Array, is_sparse
from sparseda.core.errors import CohortWarning
from sparseda.fast.design import Design

_SIDE = 64  # rows, and features, that are looked at


class Scale(NamedTuple):
    """The selected features' SDs, and the median of how many SDs their furthest class is from their mean."""

    sd: Array
    reach: float

    @classmethod
    def of(cls, design: Design, features: Array, shifts: Array | None) -> Self:
        """`shifts` is what covariates added to those features on each of the design's rows."""
        scale, means = design.scale[features], design.means[:, features]
        variance = (design.within[features] + design.counts @ means**2) / (design.size - 1) / scale**2
        means = means / scale
        if shifts is not None:
            variance += np.average(shifts**2, axis=0, weights=design.data.weight(design.rows))
            means = means[design.y] + shifts
        reach = np.abs(means).max(axis=0) / np.sqrt(variance)
        return cls(np.sqrt(variance), float(np.median(reach)) if len(reach) else 0.0)

    def check(self, X: Any, features: Array, center: Array) -> None:
        """Warn if most features lie well beyond every class, or are a tenth of means that are far from 0."""
        rows, some = (np.arange(0, size, 1 + size // _SIDE) for size in (X.shape[0], len(features)))
        part = X[:, features[some]][rows].toarray() if is_sparse(X) else X[rows[:, None], features[some]]
        center, sd = center[some], self.sd[some]
        far = np.median(np.abs(part.mean(axis=0) - center) / sd) > self.reach + 0.5 + 3 / np.sqrt(len(rows))
        away = np.abs(center) > (self.reach + 0.5) * sd
        shares = np.abs(part[:, away] / center[away])
        if far or (shares.size >= 8 and np.median(shares) < 0.1):
            doubt(
                "these samples seem to be on another scale than the model's. Its features have a median size "
                f"of {np.median(np.abs(part)):.4g} here, but means of {np.median(np.abs(center)):.4g} and "
                f"SDs of {np.median(sd):.3g} in training. Was only one set logged or normalised?"
            )


def check_gaps(X: Any, features: Array) -> None:
    """Warn of samples that lack most of the features, and so would be classified by the training means."""
    part = X[:, features]
    if is_sparse(X):
        lacking = np.bincount(part.indices, np.isnan(part.data), X.shape[0])
    else:
        lacking = np.isnan(part).sum(axis=1)
    if len(rows := np.flatnonzero(lacking > max(len(features) / 2, 2))):
        doubt(
            f"{len(rows):,} of these samples lack most of the model's {len(features):,} features; the first "
            f"is row {rows[0]}, counting from 0."
        )


def doubt(message: str) -> None:
    """Give a `CohortWarning`."""
    warnings.warn(message, CohortWarning, stacklevel=2)
