"""Patterns in how an answer differs from the true solution, for a mistake that no imitation reproduces.

Each is a test of one exhibit. They are listed from the one that says most to the one that says least.
"""

from collections.abc import Callable

import numpy as np

from sparseda.core.errors import InputError, NoSolutionError, SolverError
from sparseda.validation.certificates.evidence import NEGLIGIBLE_CHANGE
from sparseda.validation.diagnosis.exhibit import Exhibit


def _is_rearranged(exhibit: Exhibit) -> bool:
    rearranged = np.empty(exhibit.coef.size)
    rearranged[np.argsort(exhibit.coef, axis=None)] = np.sort(exhibit.exact, axis=None)
    return exhibit.is_reproduced_by(rearranged.reshape(exhibit.coef.shape))


def _has_other_signs(exhibit: Exhibit) -> bool:
    return exhibit.is_reproduced_by(np.copysign(exhibit.exact, exhibit.coef))


def _has_entries_zeroed(exhibit: Exhibit) -> bool:
    return exhibit.is_reproduced_by(exhibit.exact * (exhibit.coef != 0))


def _has_smallest_entries_zeroed(exhibit: Exhibit) -> bool:
    sizes = np.abs(exhibit.exact)
    is_kept = exhibit.coef != 0
    largest_zeroed = sizes[~is_kept].max(initial=0)
    smallest_kept = sizes[is_kept].min(initial=np.inf)
    return _has_entries_zeroed(exhibit) and largest_zeroed <= smallest_kept


def _is_optimal_on_its_features(exhibit: Exhibit) -> bool:
    try:
        return exhibit.is_reproduced_by(exhibit.solve_on(exhibit.is_selected(exhibit.coef)))
    except (InputError, NoSolutionError, SolverError):
        return False


def _has_rows_rescaled(exhibit: Exhibit) -> bool:
    exact = exhibit.exact
    factors = (exact * exhibit.coef).sum(axis=-1, keepdims=True) / (exact**2).sum(axis=-1, keepdims=True)
    return exhibit.is_reproduced_by(exact * np.nan_to_num(factors))


def _has_only_its_last_feature_settled(exhibit: Exhibit) -> bool:
    """In coordinate descent, only the feature that moved last is sure to meet its optimality condition."""
    is_settled = np.isclose(exhibit.asked.implied(), exhibit.lam, rtol=NEGLIGIBLE_CHANGE, atol=0)
    is_separable = exhibit.asked.formulation.family == "centroid"
    return not is_separable and len(is_settled) > 1 and bool(is_settled[-1] and not is_settled.all())


def _has_no_zeros(exhibit: Exhibit) -> bool:
    return bool(exhibit.is_selected(exhibit.coef).all() and not exhibit.is_selected(exhibit.exact).all())


def _has_no_negative_entry(exhibit: Exhibit) -> bool:
    return bool(exhibit.coef.min() >= 0 > exhibit.exact.min())


def _has_the_right_features(exhibit: Exhibit) -> bool:
    return np.array_equal(exhibit.is_selected(exhibit.coef), exhibit.is_selected(exhibit.exact))


def _is_too_large(exhibit: Exhibit) -> bool:
    return bool(np.abs(exhibit.coef).sum() > np.abs(exhibit.exact).sum())


PATTERNS: dict[str, Callable[[Exhibit], bool]] = {
    "it has the solution's values, but in the wrong places": _is_rearranged,
    "it has the solution's sizes, but some wrong signs": _has_other_signs,
    "it is the solution with its smallest coefficients set to 0": _has_smallest_entries_zeroed,
    "it is the solution with some coefficients set to 0": _has_entries_zeroed,
    "it is optimal on the features that it selects, but leaves out features that should enter, as when a "
    "screening rule or an active set is not checked again": _is_optimal_on_its_features,
    "each direction is right but for its scale": _has_rows_rescaled,
    "only the last feature that it selects is sure to meet its optimality condition, as after too few sweeps "
    "of coordinate descent": _has_only_its_last_feature_settled,
    "it selects every feature, where the solution has zeros": _has_no_zeros,
    "it never has a negative coefficient": _has_no_negative_entry,
    "it selects the right features, but their coefficients are too large": lambda exhibit: (
        _has_the_right_features(exhibit) and _is_too_large(exhibit)
    ),
    "it selects the right features, but their coefficients are too small": lambda exhibit: (
        _has_the_right_features(exhibit) and not _is_too_large(exhibit)
    ),
    "it selects the right features, but with other coefficients": _has_the_right_features,
    "it shrinks the coefficients too little": _is_too_large,
    "it shrinks the coefficients too much": lambda exhibit: not _is_too_large(exhibit),
}
