"""Whether new samples are on the scale of the training set, judged on the selected features."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from sparseda.core.data import Array, is_sparse
from sparseda.core.errors import CohortWarning

_SIDE = 64  # rows, and features, that are looked at


class Scale(NamedTuple):
    """The selected features' SDs, and the median of how many SDs their furthest class is from their mean."""

    sd: Array
    reach: float

    def check(self, X: Any, features: Array, center: Array) -> None:
        """Warn if most values lie well beyond every class, or are a tenth of means that are far from 0."""
        rows, some = (np.arange(0, size, 1 + size // _SIDE) for size in (X.shape[0], len(features)))
        part = X[:, features[some]][rows].toarray() if is_sparse(X) else X[rows[:, None], features[some]]
        center, sd = center[some], self.sd[some]
        distances, away = np.abs(part - center) / sd, np.abs(center) > (self.reach + 0.5) * sd
        distances, shares = (
            distances[distances > 0],
            np.abs(part[:, away] / center[away]),
        )  # 0 is a filled gap
        if not distances.size:
            return
        far = np.median(distances) > self.reach + 1.25 + 4 / np.sqrt(min(part.shape))
        if far or (shares.size >= 8 and np.median(shares) < 0.1):
            warnings.warn(
                "these samples seem to be on another scale than the model's. Its features have a median "
                f"size of {np.median(np.abs(part)):.4g} here, but means of {np.median(np.abs(center)):.4g} "
                f"and SDs of {np.median(sd):.3g} in training. Was only one set logged or normalised?",
                CohortWarning,
                stacklevel=4,
            )
