"""What the methods that threshold δ share. Their answer is a definition, so each feature must meet it."""

import numpy as np

from sparseda.core.data import Array
from sparseda.validation.certificates.evidence import MAX_ALLOWANCE, Evidence
from sparseda.validation.certificates.moments import EPS, Moments


def thresholded(
    data: Moments, image: Array, limits: Array | float, tol: float, noise: Array, terms: Array | float = 0.0
) -> Evidence:
    """The evidence that `image` is δ where |δ| exceeds `limits`, and 0 elsewhere.

    `noise` is the error in `image`, and `terms` the size of what was summed to get it.
    """
    size = np.abs(data.delta)
    scale = np.maximum(size + terms, 1e-4 * np.where(data.spread > 0, data.spread, data.spread.max()))
    kept = np.abs(image - data.delta) < np.abs(image)
    values = np.abs(image - kept * data.delta) / scale
    choices = np.maximum(np.where(kept, limits - size, size - limits), 0) / scale
    errors = np.nan_to_num(np.maximum(values, choices), nan=np.inf, posinf=np.inf)
    rounding = np.nan_to_num(4 * (data.raw_noise + noise) / scale)
    excess = errors - np.minimum(rounding, MAX_ALLOWANCE)
    found = Evidence(max(float(excess.max()), 0.0))
    if found.gap > tol:
        found.gap_unresolved = bool((errors <= tol + np.minimum(rounding, 0.5)).all())
        chosen = (excess > tol) & (choices > tol)
        found.wrongly_in, found.wrongly_out = np.flatnonzero(chosen & kept), np.flatnonzero(chosen & ~kept)
        if chosen.any() and not found.gap_unresolved:
            found.broken["selection"] = float(choices.max())
        if values.max() > tol:
            found.violations["equations"] = float(values.max())
    return found


def dust(variances: Array, beta: Array) -> Array:
    """The error in each equation if every coefficient is off in the largest one's last digits."""
    return 2 * EPS * variances * np.abs(beta).max()


def implied_threshold(sizes: Array, kept: Array) -> Array:
    """The middle of the range of λ that keeps these features, if any does."""
    low, high = sizes.max(initial=0, where=~kept), sizes.min(initial=np.inf, where=kept)
    return np.array([(low + high) / 2] if low < high < np.inf else [])
