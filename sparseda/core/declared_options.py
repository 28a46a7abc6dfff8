"""The options that appear in the table of formulations.

Each check is called with the value, the number of classes K and the number of features p.
"""

from dataclasses import replace
from importlib import import_module
from types import ModuleType

from sparseda.core.declaration import FILE, Option


def _checks() -> ModuleType:
    """The checks need NumPy, which takes longer to import than all else that `sparseda --help` does."""
    return import_module("sparseda.core.options")


# The ridge beside a loss that averages over the rows.
RIDGE_OF_MEAN = Option(
    default=0.0,
    check=lambda value, K, p: _checks().nonnegative(value, "ridge"),
    help="the penalty on ‖β‖²",
    units=2,
)

# A loss that sums over the rows grows with their number, and so must its ridge.
RIDGE_OF_SUM = replace(RIDGE_OF_MEAN, fold=1)

RIDGE_OF_COVARIANCE = replace(
    RIDGE_OF_MEAN,
    help="what is added to Σ̂'s diagonal; if it is left out and p ≥ n, a classifier chooses it",
)

PENALTY_WEIGHTS = Option(
    default=None,
    check=lambda value, K, p: _checks().penalty_weights(value, p),
    help="a factor on λ for each feature; 0 leaves it unpenalised, and infinity removes it",
    flag=("unit", FILE),
    per="feature",
)

ADAPTIVE_WEIGHTS = Option(
    default="adaptive",
    check=lambda value, K, p: _checks().feature_weights(value, p),
    help="the penalty's weights: adaptive, unit or one for each feature",
    flag=("adaptive", "unit", FILE),
    per="feature",
)

PAIRED_WEIGHTS = Option(
    default="adaptive",
    check=lambda value, K, p: _checks().paired_weights(value, K, p),
    help="the penalties' weights: adaptive, unit or, in Python, a pair (w_gamma, w_theta)",
    flag=("adaptive", "unit"),
    per="feature",
)

STARTS = Option(
    default=None,
    check=lambda value, K, p: _checks().starting_scores(value, K),
    help="rows of class scores to alternate from",
    flag=None,
)

THRESHOLD_SCALE = Option(
    default=None,
    check=lambda value, K, p: _checks().class_scales(value, K),
    help="a factor on λ for each class, in sorted order",
    flag=list,
    per="class",
)

LAM_GAMMA = Option(
    default=1.0,
    check=lambda value, K, p: _checks().nonnegative(value, "lam_gamma"),
    help="the penalty on γ",
)

ROUNDS = Option(
    default=None,
    check=lambda value, K, p: None if value is None else _checks().count(value, "rounds"),
    help="this many rounds of the published iteration, in place of the minimum",
    flag=int,
)

CONSTRAINT_WEIGHT = Option(
    default=10.0,
    check=lambda value, K, p: _checks().nonnegative(value, "gamma", positive=True),
    help="the weight of its constraint",
)

COVARIANCE_CUT = Option(
    default=None,
    check=lambda value, K, p: None if value is None else _checks().nonnegative(value, "cut"),
    help="the size that a covariance must exceed; by default 4√(log p/n) times the mean variance",
    units=2,
    fold=-0.5,  # The noise in a covariance falls as 1/√n.
)
