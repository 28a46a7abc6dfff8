"""Faults in what a solver does with the right solution, once it has found that."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np
from numpy.linalg import norm

from sparseda.core.data import Array
from sparseda.validation.certificates.centroids import soft
from sparseda.validation.diagnosis.exhibit import Exhibit
from sparseda.validation.diagnosis.imitation import Imitation, Imitations

# Each is what was done to the solution, in words, and the result.
_Changed = Iterator[tuple[str, Array]]

# The round numbers that authors choose.
_CUTS = (1, 0.5, 0.25, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8)
_SIZES = (*range(1, 11), 12, 15, 20, 25, 30, 50, 100)
_BOUNDS = (0.5, 1, 2, 3, 5, 10, 100)
_DECIMALS = range(7)


def answer_faults(exhibit: Exhibit) -> Imitations:
    """The solution with one change, and then the selected features with no penalty."""
    exact = exhibit.exact
    changed = chain(
        _normalised(exact),
        _misplaced(exact),
        _with_entries_lost(exact),
        _distorted(exhibit),
        _thinned(exhibit),
    )
    for text, coef in changed:
        yield Imitation(f"it is the solution {text}", partial(np.asarray, coef))

    if exhibit.asked.formulation.family == "direction":
        text = "it selects the right features, and then refits them with no penalty"
        yield Imitation(text, lambda: exhibit.solve_on(exhibit.is_selected(exact), lam=0.0))


def _normalised(exact: Array) -> _Changed:
    sizes = {"a Euclidean length of 1": 2, "an ℓ₁ norm of 1": 1, "a largest entry of 1": np.inf}
    for name, order in sizes.items():
        yield f"scaled to {name}", exact / (norm(exact.ravel(), order) or 1)
        by_row = norm(exact, order, axis=-1, keepdims=True)
        yield f"with each row scaled to {name}", exact / np.where(by_row > 0, by_row, 1)


def _misplaced(exact: Array) -> _Changed:
    columns = np.arange(exact.shape[-1])
    later = np.roll(exact, 1, axis=-1)
    earlier = np.roll(exact, -1, axis=-1)
    yield "with each coefficient one feature too late, and the last one first", later
    yield "with each coefficient one feature too early, and the first one last", earlier
    yield "with each coefficient one feature too late", later * (columns > 0)
    yield "with each coefficient one feature too early", earlier * (columns < columns[-1])
    yield "with the features in reverse order", exact[..., ::-1]
    is_zero = ~np.atleast_2d(exact).any(axis=0)
    yield "with the selected features packed at the front", exact[..., np.argsort(is_zero, kind="stable")]
    if exact.ndim == 2:
        yield "written out by columns and read back by rows", exact.T.reshape(exact.shape)
        yield "written out by rows and read back by columns", exact.reshape(exact.shape[::-1]).T
        yield "with its rows in reverse order", exact[::-1]
        yield "with each row one place too late", np.roll(exact, 1, axis=0)
        yield "with each row one place too early", np.roll(exact, -1, axis=0)
        yield "with its first row in place of every other", np.broadcast_to(exact[0], exact.shape)


def _with_entries_lost(exact: Array) -> _Changed:
    yield "with its negative coefficients set to 0, as by a one-sided threshold", np.maximum(exact, 0)
    yield "with its positive coefficients set to 0, as by a one-sided threshold", np.minimum(exact, 0)
    columns = np.arange(exact.shape[-1])
    yield "with the first feature's coefficient set to 0", exact * (columns > 0)
    yield "with the last feature's coefficient set to 0", exact * (columns < columns[-1])
    if exact.ndim == 2:
        rows = np.arange(len(exact))[:, None]
        yield "with its first row set to 0", exact * (rows > 0)
        yield "with its last row set to 0", exact * (rows < rows[-1])
        yield "with all but its first row set to 0", exact * (rows == 0)


def _distorted(exhibit: Exhibit) -> _Changed:
    exact = exhibit.exact
    yield "with its signs lost", np.abs(exact)
    yield "with only its signs kept", np.sign(exact)
    yield "cut to whole numbers, as by an integer array", np.trunc(exact)
    yield "soft-thresholded by λ once more", soft(exact, exhibit.lam)
    for decimals in _DECIMALS:
        yield f"rounded to {decimals} decimals", exact.round(decimals)
    for bound in _BOUNDS:
        yield f"clipped to ±{bound:g}", exact.clip(-bound, bound)

    data = exhibit.asked.data
    for ddof in (0, 1):
        deviations = np.where(data.spread > 0, exhibit.X.std(axis=0, ddof=ddof), 1)
        yield f"times each column's standard deviation (ddof {ddof})", exact * deviations
        yield f"divided by each column's standard deviation (ddof {ddof})", exact / deviations


def _thinned(exhibit: Exhibit) -> _Changed:
    exact = exhibit.exact
    n_rows = len(exhibit.X)
    sizes = np.abs(exact)
    for cut in _CUTS:
        yield f"with every coefficient under {cut:g} in size set to 0", exact * (sizes >= cut)
    for cut in _CUTS:
        is_kept = sizes >= cut * sizes.max()
        yield f"with every coefficient under {cut:g} of the largest set to 0", exact * is_kept
    yield "with every coefficient under λ in size set to 0", exact * (sizes >= exhibit.lam)

    ranks = np.argsort(np.argsort(-norm(np.atleast_2d(exact), axis=0), kind="stable"))
    limits = {str(size): size for size in _SIZES} | {"n": n_rows, "n − 1": n_rows - 1}
    for name, limit in limits.items():
        yield f"with only its largest features kept, at most {name}", exact * (ranks < limit)
