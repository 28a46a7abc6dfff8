"""On tiny problems that are full of ties and copies, a proof equals brute force."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from support import enumeration

from sparseda import FORMULATIONS, validation
from sparseda.core.errors import InputError

each_size = pytest.mark.parametrize("count", [15, pytest.param(400, marks=pytest.mark.slow)])


def tiny(rng, n_classes, least_rows=3, most_columns=4):
    """Small whole numbers or Gaussians, in which the last column may depend on the others."""
    n = rng.integers(max(least_rows, n_classes + 1), least_rows + 6)
    p = rng.integers(1, most_columns + 1)
    y = np.concatenate([np.arange(n_classes), rng.integers(n_classes, size=n - n_classes)])
    X = rng.integers(-2, 3, (n, p)).astype(float) if rng.random() < 0.7 else rng.standard_normal((n, p))
    if p > 1:
        near_copy = X[:, 0] * (1 + 1e-9 * rng.standard_normal(n))
        choices = [X[:, -1], X[:, -1], X[:, 0], -X[:, 0], near_copy, (X[:, 0] + X[:, 1]) / 2, 0 * y + 1, y]
        X[:, -1] = choices[rng.integers(len(choices))]
    return (X, y) if np.ptp(X, axis=0).any() else tiny(rng, n_classes, least_rows, most_columns)


def some_options(rng, name, p):
    options = {"ridge": rng.choice([0, 0, 0, 0.5])}
    if "weights" in FORMULATIONS[name].options and rng.random() < 0.4:
        options["weights"] = np.append(1, rng.choice([0, 0.5, 1, 2, np.inf], p - 1))
    return options


def some_lam(rng, name, X, y):
    """A simple share of the largest |c_j|, which whole numbers often make a knot exactly."""
    largest = abs(enumeration.lasso_problem(name, X, y)[1]).max()
    return float(largest * Fraction(rng.choice([0, 1e-9, 0.125, 0.25, 0.5, 0.5, 0.75, 1, 2])))


@each_size
@pytest.mark.parametrize("name", ["dsda", "fsda", "sos", "road", "msda", "mgsda", "lpd"])
def test_one_direction(name, count):
    rng = np.random.default_rng(0)
    enumerate_all = enumeration.dantzig_minimisers if name == "lpd" else enumeration.lasso_minimisers
    uniqueness = set()
    for _ in range(count):
        X, y = tiny(rng, 2, most_columns=3 if name == "lpd" else 4)
        options = some_options(rng, name, X.shape[1])
        lam = some_lam(rng, name, X, y)
        expected = enumerate_all(name, X, y, lam, **options)
        # With a random hint, every problem that has a minimiser is tried, and the pivots are too.
        hint = rng.standard_normal(X.shape[1])
        given = sparse.csr_array(X) if rng.random() < 0.3 else X
        proof = validation.prove(name, given, y, lam, hint=hint, **options)
        assert proof.proved == bool(expected.corners), proof.reason
        if not proof.proved:
            continue

        uniqueness.add(proof.unique)
        assert proof.unique == (not expected.varying)
        assert {j for group in proof.stand_ins for j in group} == expected.varying
        assert proof.correctly_rounded
        coef, lower, upper = (
            enumeration.fractions(a.ravel()) for a in (proof.coef, proof.lower, proof.upper)
        )
        corners = [corner for corner in expected.corners if list(map(float, corner)) == coef.tolist()]
        assert corners
        assert (lower <= corners[0]).all()
        assert (upper >= corners[0]).all()
        assert (np.nextafter(proof.lower, np.inf) >= proof.upper).all() or name in ("sos", "mgsda")
        assert_array_equal(proof.support, np.flatnonzero(corners[0]))
    assert uniqueness == {True, False} or count < 100


@each_size
@pytest.mark.parametrize("name", ["msda", "mgsda"])
def test_several_directions(name, count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        n_classes = rng.integers(3, 5)
        y = np.append(np.arange(9) % n_classes, rng.integers(n_classes, size=6))
        p = rng.integers(1, 5)
        X = rng.standard_normal((15, p)) + rng.standard_normal((n_classes, p))[y]
        X = X.round() if rng.random() < 0.5 else X
        options = some_options(rng, name, p)
        lam = rng.choice([0.05, 0.3, 0.9, 1.1]) * FORMULATIONS[name].witness("fast").lambda_max(X, y)
        expected = enumeration.group_minimiser(name, X, y, lam, **options)
        proof = validation.prove(name, X, y, lam, **options)
        assert proof.unique, proof.reason
        assert_array_equal(proof.coef, expected)

        # A negated copy of the first column shares its coefficients, unless a ridge pins them both.
        if not options["ridge"] and "weights" not in options:
            copied = validation.prove(name, np.column_stack([X, -X[:, 0]]), y, lam)
            assert copied.stand_ins == (((0, p),) if expected[:, 0].any() else ())
            assert_array_equal(copied.coef[:, 0] - copied.coef[:, p], expected[:, 0])
            assert_array_equal(copied.coef[:, 1:p], expected[:, 1:])


@each_size
@pytest.mark.parametrize("name", ["pam", "alp", "ahp"])
def test_centroids(name, count):
    rng = np.random.default_rng(0)
    reasons = []
    for _ in range(count):
        n_classes = rng.integers(2, 5)
        X, y = tiny(rng, n_classes, least_rows=4)
        lam = rng.choice([0, 1e-12, 0.03, 0.25, 0.5, 1, 2])
        options = {"weights": rng.choice(["adaptive", "unit"]).item()}
        if name == "pam":
            options = {"threshold_scale": rng.choice([0.5, 1, 2], n_classes).tolist()}
        proof = validation.prove(name, sparse.csc_array(X) if rng.random() < 0.3 else X, y, lam, **options)
        if not proof.proved:
            reasons.append(proof.reason)
            continue
        expected = enumeration.centroid_minimiser(name, X, y, lam, **options)
        assert proof.unique
        assert_array_equal(proof.coef, expected)
        assert_array_equal(proof.support, np.flatnonzero(expected.any(axis=0)))
    # Where a tie can hold only between irrational numbers, it is not settled.
    assert all("may be equal" in reason for reason in reasons)
    assert len(reasons) <= (0 if name == "pam" else count / 50)


@each_size
@pytest.mark.parametrize("name", ["dsda", "fsda"])
def test_knots(name, count):
    """Each segment is checked at its middle and beside both ends, so a missing or misplaced knot shows."""
    rng = np.random.default_rng(0)
    for _ in range(count // 3):
        X, y = tiny(rng, 2)
        options = some_options(rng, name, X.shape[1])
        if not enumeration.lasso_minimisers(name, X, y, 1, **options).corners:
            with pytest.raises(InputError):
                validation.knots(name, X, y, **options)
            continue
        found = validation.knots(name, X, y, **options)
        assert found.end == 0
        assert (np.diff(found.lams) <= 0).all()

        def supports(lam, X=X, y=y, options=options):
            corners = enumeration.lasso_minimisers(name, X, y, lam, **options).corners
            return [set(np.flatnonzero(corner).tolist()) for corner in corners]

        edges = [Fraction(lam) for lam in (1e6 * found.lams.max(initial=1e20), *found.lams, 0)]
        tried = supports(edges[0])  # The path starts from one of these.
        for i in range(len(edges) - 1):
            high, low = edges[i] * (1 - Fraction(1e-15)), edges[i + 1] * (1 + Fraction(1e-15))
            if i:
                entering, leaving = set(found.entering[i - 1]), set(found.leaving[i - 1])
                assert entering or leaving
                tried = [(one | entering) - leaving for one in tried if leaving <= one and not entering & one]
            for lam in (high, (high + low) / 2, low or high / 10**6) if high > low else ():
                tried = [one for one in tried if one in supports(lam)]
            assert tried
