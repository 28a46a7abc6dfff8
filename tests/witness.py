"""What the tests across `reference`, `fast` and the certificates share."""

import inspect

import numpy as np
import pytest
from hypothesis import settings
from samples import sample

from sparseda import FORMULATIONS, validation

PACKAGES = ("reference", "fast")
# The direction methods that are a penalty on Fisher's problem with the whole covariance.
FISHERS = [
    name
    for name, row in FORMULATIONS.items()
    if row.family == "direction" and name not in ("fair", "plda", "tlda")
]

each_name = pytest.mark.parametrize("name", FORMULATIONS)
each_package = pytest.mark.parametrize("package", PACKAGES)


def solver(package, name):
    return FORMULATIONS[name].witness(package)


def examples(share):
    """Settings for a share of the profile's number of examples."""
    return settings(max_examples=max(2, round(share * settings.default.max_examples)))


def has_polish(name):
    return "polish" in inspect.signature(solver("fast", name).solve).parameters


def distance(a, b):
    """The largest difference, over the largest entry."""
    scale = max(np.abs(a).max(), np.abs(b).max())
    return np.abs(np.subtract(a, b)).max() / scale if scale else 0.0


def small(name, p=8, seed=0):
    """Unequal classes, three where cvxpy takes them in one solve, and a λ in the middle of the path."""
    row = FORMULATIONS[name]
    two = row.two_class or (row.family == "direction" and not row.convex)
    X, y = sample((7, 12) if two else (5, 8, 6), p, seed)
    return X, y, middle(name, X, y)


def middle(name, X, y, share=0.2):
    """A λ that lies `share` of the way from the smallest with a solution to λ_max."""
    module = solver("fast", name)
    least = module.threshold(X, y) if FORMULATIONS[name].has_threshold else 0
    return least + share * (module.lambda_max(X, y) - least)


def certified(name, X, y, solution, tol=1e-8, **options):
    """The solution, once its certificate has passed."""
    certificate = validation.certify(name, X, y, solution.lam, solution, tol=tol, diagnose=False, **options)
    assert certificate.ok, str(certificate)
    return solution
