"""Which axis of a path's array is for λ. It may be the first or, as in glmnet's output, the last.

If both have the right length, as with as many features as values of λ, the shape cannot tell. The path is
then judged in both readings, and the better one counts.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from sparseda.core.data import Array
from sparseda.validation.certificates.verdict import Certificate

# The arrays of a path's answer at each λ, by name.
Reading = list[dict[str, Array]]


def readings(parts: Mapping[str, Array], n_lams: int) -> list[Reading]:
    """A reading for each axis of "coef" that can be for λ: none, one or two."""

    def at(array: Array, index: int, preferred_axis: int) -> Array:
        axes = _lam_axes(array, n_lams)
        if not axes:  # Such an array, as `lambda_max` is, goes with every λ.
            return array
        return array.take(index, preferred_axis if preferred_axis in axes else axes[0])

    return [
        [{name: at(part, index, axis) for name, part in parts.items()} for index in range(n_lams)]
        for axis in _lam_axes(parts["coef"], n_lams)
    ]


def best_reading(certificates: Sequence[Certificate]) -> Certificate:
    """Of the certificates of a path's readings, the one with the fewest failures, and then the nearest."""

    def badness(certificate: Certificate) -> tuple[int, int, float]:
        answers = certificate.path or (certificate,)
        n_failing = sum(not each.ok for each in answers)
        n_malformed = sum(not each.checked for each in answers)
        return n_failing, n_malformed, float(np.median([each.distance for each in answers]))

    return min(certificates, key=badness)


def _lam_axes(array: Array, n_lams: int) -> list[int]:
    ends = [0, -1][: array.ndim]  # A vector has one axis, and a number has none.
    return [axis for axis in ends if array.shape[axis] == n_lams]
