"""How many of the features that pass a threshold on d would do so by chance, from permuted labels."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from sparseda.core import options
from sparseda.core.data import Array
from sparseda.core.errors import InputError
from sparseda.fast import grid
from sparseda.fast.centroids import CentroidPath
from sparseda.fast.design import Design

_CELLS = 2**21  # in a batch of labellings, and in the sample of scores that gives the quartiles
_TIE = 1e-9  # a score this close to a quartile, relatively, is equal to it but for rounding


class FalseDiscoveries(NamedTuple):
    """For each of `lams`: the number of features `selected`, and the median and 90th percentile over the
    permutations of the number that are false and of their share. `pi0` is the share of features with no
    class difference, and `q` has each feature's least `median_fdr` where it is selected, or else 1.
    """

    lams: Array
    selected: Array
    median_false: Array
    upper_false: Array
    median_fdr: Array
    upper_fdr: Array
    pi0: float
    q: Array


def estimate(
    design: Design, path: CentroidPath, scales: Array, permutations: Any, random_state: Any
) -> FalseDiscoveries:
    """For a path that selects a feature where some |d_kj|/scales_k is above λ."""
    if design.data.weights is not None and (design.data.weights[design.rows] != 1).any():
        raise InputError("the FDR permutes the labels among single rows, so it takes no sample weights")
    permutations, fit = options.count(permutations, "permutations"), path.shrinker
    try:
        rng = np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise InputError(f"random_state must be a seed or a generator, not {random_state!r}") from None
    (lams, back), varies = grid.descending(path.lams), design.scale > 0
    step = -(-permutations * fit.d.size // _CELLS)
    passing, sample = np.zeros((permutations, len(lams) + 1)), []
    for batch, scores in _permuted(design, fit.s0, fit.m * scales, permutations, rng):
        sample.append(scores.ravel()[::step].copy())
        places = np.searchsorted(
            -lams, -np.abs(scores).max(axis=0), side="right"
        )  # the first λ that keeps it
        places += passing.shape[1] * np.arange(len(places))[:, None]
        passing[batch] += np.bincount(places.ravel(), minlength=passing[batch].size).reshape(len(places), -1)
    pi0 = _null_share(fit.d[:, varies] / scales[:, None], np.concatenate(sample))
    false, selected = pi0 * np.quantile(passing.cumsum(axis=1)[:, :-1], [0.5, 0.9], axis=0), fit.sizes(lams)
    median, upper = np.minimum(false, selected) / np.maximum(selected, 1)
    least = np.minimum.accumulate(np.append(median, 1)[::-1])[::-1]
    q = least[np.searchsorted(-lams, -fit.critical, side="right")]
    return FalseDiscoveries(
        path.lams, selected[back], false[0, back], false[1, back], median[back], upper[back], pi0, q
    )


def _permuted(
    design: Design, s0: float, units: Array, count: int, rng: np.random.Generator
) -> Iterator[tuple[slice, Array]]:
    """Batches of permutations, with (μ_kj − x̄_j)/(units_k·(s_j + s₀)) on blocks of the features that vary.

    The total sum of squares is the same under any labels, so the class means give s_j too.
    """
    K, total = design.n_classes, design.norms() ** 2
    most, averages = max(1, _CELLS // (K * max(len(design.data.y), 64))), np.diag(1 / design.counts)
    for start in range(0, count, most):
        labellings = np.array([rng.permutation(design.y) for _ in range(min(most, count - start))])
        for features, block in design.products(averages.take(labellings, axis=1).reshape(-1, design.n)):
            varies = design.scale[features] > 0
            means = block.compress(varies, axis=1).reshape(K, len(labellings), -1)
            means *= design.scale[features][varies]
            within = total[features][varies] - np.einsum("k,kbj,kbj->bj", design.counts, means, means)
            means /= np.sqrt(np.maximum(within, 0) / (design.n - K)) + s0
            means /= units[:, None, None]
            yield slice(start, start + len(labellings)), means


def _null_share(real: Array, permuted: Array) -> float:
    """π₀: the share of real scores between the permuted ones' quartiles, over those ones' own share.

    That is a half, but for ties, of which sparse counts have many.
    """
    low, high = np.quantile(permuted, [0.25, 0.75])
    slack = _TIE * np.abs(permuted).mean()
    found, expected = (((low - slack <= x) & (x <= high + slack)).mean() for x in (real, permuted))
    return float(min(found / expected, 1))
