"""Faults in a shrunken-centroid method: in its threshold, or in its scores.

    d_kj = (μ_kj − x̄_j)/(m_k·(s_j + s₀))

`certificates/centroids.py` defines the symbols, and has the slips that one answer is enough to show.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from sparseda.core.data import Array
from sparseda.validation.certificates.centroids import deviations, soft, standard_errors
from sparseda.validation.diagnosis.exhibit import Exhibit
from sparseda.validation.diagnosis.imitation import STARTS, Imitation, Imitations


def centroid_faults(exhibit: Exhibit) -> Imitations:
    """Another threshold, another numerator of d, and then another denominator."""
    data = exhibit.asked.data
    s, s0 = deviations(data)
    for text, coef in _other_thresholds(exhibit):
        yield Imitation(text, partial(np.asarray, coef))

    # No data have these scores, so they are soft-thresholded here. That can only reproduce PAM.
    centres = {
        "the unweighted mean of the class means": data.means.mean(axis=0),
        "the first class's mean": data.means[0],
        "the mean of the other classes": -data.means * (data.counts / (data.n - data.counts))[:, None],
        "the overall median": np.median(exhibit.X, axis=0) - data.center,
        "0": -data.center,
    }
    for name, centre in centres.items():
        d = (data.means - centre) / standard_errors(data)
        yield Imitation(f"optimal with {name} in place of the overall mean", partial(soft, d, exhibit.lam))

    def with_denominator(denominator: Array) -> Array:
        """Another denominator is the same as a factor on the class means."""
        factors = np.where(denominator > 0, (s + s0) / denominator, 1)
        return exhibit.solve(exhibit.X + data.means[exhibit.y] * (factors - 1))

    for name, other_s in _other_deviations(exhibit, s):
        text = f"optimal with {name} in place of the pooled deviation s_j"
        yield Imitation(text, partial(with_denominator, other_s + np.median(other_s)))
        yield Imitation(text, partial(with_denominator, other_s + s0))
    for name, denominator in _other_denominators(s, s0):
        yield Imitation(f"optimal with {name}", partial(with_denominator, denominator))

    text = f"optimal with s₀ = {{:.3g}}, where the median of the s_j is {s0:.3g}"
    starts = [(factor * s0,) for factor in STARTS]
    yield Imitation(text, lambda other_s0: with_denominator(s + other_s0), starts, alias="another s₀")


def _other_thresholds(exhibit: Exhibit) -> Iterator[tuple[str, Array]]:
    data = exhibit.asked.data
    errors = standard_errors(data)
    d = data.means / errors
    exact = exhibit.exact
    lam = exhibit.lam
    yield "it leaves what it keeps unshrunk, which is a hard threshold for a soft one", d * (exact != 0)
    yield "it selects the right features, and leaves them unshrunk in every class", d * exact.any(axis=0)
    yield "its threshold lacks the positive part, so small scores cross 0", d - lam * np.sign(d)
    yield "it thresholds the differences of the means before it scales them", soft(data.means, lam) / errors
    yield "it returns what the penalty takes off the scores, and not what is left", d - exact


def _other_deviations(exhibit: Exhibit, s: Array) -> Iterator[tuple[str, Array]]:
    data = exhibit.asked.data
    yield "the variance", s**2
    yield "the root of the sum of squares", s * data.dof**0.5
    classes = [exhibit.X[exhibit.y == k] for k in range(data.n_classes)]
    for ddof in (0, 1):
        yield f"the total deviation (ddof {ddof})", exhibit.X.std(axis=0, ddof=ddof)
        variances = np.array([len(rows) * rows.var(axis=0) / max(len(rows) - ddof, 1) for rows in classes])
        yield f"the mean of the classes' deviations (ddof {ddof})", np.sqrt(variances).mean(axis=0)
        yield f"the root of the mean of the classes' variances (ddof {ddof})", np.sqrt(variances.mean(axis=0))


def _other_denominators(s: Array, s0: float) -> Iterator[tuple[str, Array]]:
    yield "s₀ as the median of the variances, and not of the deviations", s + np.median(s**2)
    yield "√(s_j² + s₀²) in place of s_j + s₀", np.hypot(s, s0)
    yield "√(s_j² + s₀) in place of s_j + s₀", np.sqrt(s**2 + s0)
    yield "max(s_j, s₀) in place of s_j + s₀", np.maximum(s, s0)
