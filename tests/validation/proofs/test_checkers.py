"""No false candidate passes a checker, and no hint leads to a false proof."""

import ast
import inspect
import threading
from contextlib import suppress
from fractions import Fraction

import numpy as np
import pytest
from flint import arb, ctx, fmpq
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from samples import sample
from scipy import sparse
from support.enumeration import fractions
from witness import examples

from sparseda import fast, validation
from sparseda.validation.proofs import dsda, fsda
from sparseda.validation.proofs.checking import dantzig, group, lasso, numbers
from sparseda.validation.proofs.checking.data import ExactData
from sparseda.validation.proofs.checking.numbers import ONE, NotProvedError, rational, rationals, zeros
from sparseda.validation.proofs.checking.quadratic import Quadratic, WorkingSet
from sparseda.validation.proofs.proving import checked_data
from sparseda.validation.proofs.searching import dantzig as dantzig_search
from sparseda.validation.proofs.searching.hint import Hint
from sparseda.validation.proofs.searching.lasso import minimise

NONE = np.zeros(0, dtype=int)
FIRST = np.array([0])
ALL = np.arange(3)


@pytest.fixture(autouse=True)
def precision():
    with ctx.workprec(numbers.PRECISION):
        yield


def exact(X, y):
    return ExactData(checked_data(X, y, "pam"), max_features=10)


def two_classes(statement=dsda):
    return statement.quadratic(exact(*sample(p=3)), None, 0.0)


def three_classes(column=(0, 1, 2, 4, 7, 9), weight=1.0):
    data = exact(np.array(column, dtype=float)[:, None], [0, 0, 1, 1, 2, 2])
    targets = rationals([[-1, -1], [1, 0], [0, 1]])
    return Quadratic(data, ONE, zeros(3, 3), fmpq(0), targets, weights=np.array([weight]))


def lasso_point(lam, scale=1, problem=None):
    working_set = WorkingSet(problem or two_classes(), ALL)
    start = rationals([1, 0, 0]) * scale / working_set.C[0, 0]
    return minimise(working_set, start, fmpq(lam), fmpq(scale))


def check_lasso(lam, point):
    return lasso.check(fmpq(lam), point, point)


def check_group(lam, factor=1):
    """The one feature has ‖g‖ = ‖C‖/(1 + Ha), which gives a."""
    working_set = WorkingSet(three_classes(), FIRST)
    a = (arb((working_set.C**2).sum()).sqrt() / lam - 1) / working_set.H[0, 0]
    return group.check(fmpq(lam), group.Candidate(working_set, FIRST, np.array([(a * factor).mid()])))


def check_no_group(features, problem=None, selected=NONE):
    return group.check(
        ONE, group.Candidate(WorkingSet(problem or three_classes(), features), selected, zeros(0))
    )


def dantzig_point(lam):
    return dantzig_search.minimise(two_classes(), fmpq(lam), Hint(np.ones((3, 1))))


def check_too_large_beta(u_is_scaled_to_match):
    working_set, _, u = dantzig_point(2)
    beta = dantzig_point(1).beta
    if u_is_scaled_to_match:
        u = u * abs(beta).sum() / (working_set.C[:, 0] @ u - 2 * abs(u).sum())
    return dantzig.check(fmpq(2), dantzig.Candidate(working_set, beta, u))


def check_zero_beta(features):
    nothing = zeros(len(features))
    return dantzig.check(ONE, dantzig.Candidate(WorkingSet(two_classes(), features), nothing, nothing))


# For each condition of each checker, a false candidate that meets all the others.
FALSE_CANDIDATES = {
    (lasso, "ν is not the scale of c"): lambda: check_lasso(1, lasso_point(1, scale=2)),
    (lasso, "λ agrees with an irrational knot of the path to all the digits computed"): lambda: lasso.check(
        ONE, lasso_point(1, scale=-2), lasso_point(1, scale=2)
    ),
    (lasso, "the constraint is not met"): lambda: check_lasso(1, lasso_point(1, 2, two_classes(fsda))),
    (lasso, "a feature's gradient exceeds its penalty"): lambda: check_lasso(1, lasso_point(10**6)),
    (lasso, "a selected feature is not stationary"): lambda: check_lasso(2, lasso_point(1)),
    (lasso, "a feature outside is in doubt"): lambda: check_lasso(
        1, lasso.Candidate(WorkingSet(two_classes(), NONE), zeros(0), ONE)
    ),
    (group, "a selected feature points against its gradient"): lambda: check_group(100),
    (group, "a selected feature is not stationary"): lambda: check_group(1, factor=1 + 1e-15),
    (group, "an unpenalised feature's coefficients may be 0"): lambda: check_no_group(
        FIRST, three_classes((0, 2, 1, 1, 2, 0), weight=0.0), selected=FIRST
    ),
    (group, "a feature outside is in doubt"): lambda: check_no_group(NONE),
    (group, "a feature is at or over its limit, and is no copy of a selected one"): lambda: check_no_group(
        FIRST
    ),
    (dantzig, "β is not feasible"): lambda: check_zero_beta(ALL),
    (dantzig, "u is not feasible"): lambda: check_too_large_beta(u_is_scaled_to_match=True),
    (dantzig, "there is a duality gap"): lambda: check_too_large_beta(u_is_scaled_to_match=False),
    (dantzig, "a feature outside is in doubt"): lambda: check_zero_beta(NONE),
}


@pytest.mark.parametrize(
    ("module", "reason"), FALSE_CANDIDATES, ids=lambda value: getattr(value, "__name__", value)
)
def test_each_condition_is_needed(module, reason, monkeypatch):
    check = FALSE_CANDIDATES[module, reason]
    with pytest.raises(NotProvedError, match=reason):
        check()

    # The search for these relies on the conditions too, so it is done before one is removed.
    points = {lam: dantzig_point(lam) for lam in (1, 2)}
    monkeypatch.setattr(dantzig_search, "minimise", lambda problem, lam, hint: points[int(lam)])
    monkeypatch.setattr(module, "require", lambda holds, why: numbers.require(holds or why == reason, why))
    with suppress(IndexError):  # A feature that is taken for a copy has no original.
        check()


@pytest.mark.parametrize("module", [lasso, group, dantzig])
def test_every_condition_has_its_false_candidate(module):
    calls = [node for node in ast.walk(ast.parse(inspect.getsource(module))) if isinstance(node, ast.Call)]
    reasons = {call.args[1].value for call in calls if getattr(call.func, "id", "") == "require"}
    assert reasons == {reason for owner, reason in FALSE_CANDIDATES if owner is module}


def test_the_true_candidates_pass():
    assert len(check_lasso(1, lasso_point(1)).features) == 3
    assert len(check_group(1).features) == 1
    assert len(dantzig.check(ONE, dantzig_point(1)).features) == 3


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize(("offset", "size"), [(0, 1), (1e15, 1), (0, 1e-170)])
def test_the_bound_in_floats_holds_through_cancellation_and_underflow(offset, size, form):
    rng = np.random.default_rng(0)
    X = (rng.standard_normal((50, 200)) + offset) * size
    residuals = rationals(rng.standard_normal((50, 2)) * size) / 3
    residuals -= residuals.sum(axis=0) / 50
    products = fractions(X).T @ np.vectorize(lambda r: Fraction(int(r.p), int(r.q)), otypes=[object])(
        residuals
    )
    bounds = exact(form(X), np.arange(50) % 2).product_bounds(residuals)
    assert (fractions(bounds) ** 2 > (products**2).sum(axis=1)).all()
    if (offset, size) == (0, 1):
        np.testing.assert_allclose(bounds, np.hypot(*products.T.astype(float)), rtol=1e-9)


def test_the_bound_covers_a_whole_ball():
    bounds = exact([[1.0], [2.0], [3.0]], [0, 0, 1]).product_bounds(np.array([[arb(0, 1)]] * 3))
    assert bounds[0] >= 6


@given(st.fractions(-(10**30), 10**30))
def test_rounding(value):
    below, nearest, above = (
        function(fmpq(value.numerator, value.denominator))
        for function in (numbers.float_below, numbers.nearest_float, numbers.float_above)
    )
    assert below <= value <= above <= np.nextafter(below, np.inf)
    assert abs(Fraction(nearest) - value) == min(value - Fraction(below), Fraction(above) - value)
    assert rational(nearest) == fmpq(*nearest.as_integer_ratio())


@pytest.mark.parametrize("name", ["dsda", "fsda", "sos", "road", "msda", "mgsda", "lpd"])
@examples(0.5)
@given(seed=st.integers(0, 10**6), fault=st.sampled_from(["drop", "add", "swap", "flip"]), data=st.data())
def test_a_wrong_hint_never_proves_a_false_answer(name, seed, fault, data):
    """The last column is a near copy of a selected one."""
    X, y = sample((7, 9, 6) if name in ("msda", "mgsda") and seed % 2 else (9, 13), p=6, seed=seed)
    solver = getattr(fast, name)
    lam = data.draw(st.floats(0.05, 0.9)) * solver.lambda_max(X, y)
    j = data.draw(st.sampled_from(solver.solve(X, y, lam).support.tolist() or [0]))
    X = np.column_stack([X, X[:, j] + 1e-8 * np.random.default_rng(seed).standard_normal(len(y))])
    right = validation.prove(name, X, y, lam)
    assert right.unique, right.reason

    hint = right.coef.copy()
    if fault == "swap":
        hint[..., [j, -1]] = hint[..., [-1, j]]
    elif fault == "add":
        hint[..., data.draw(st.integers(0, 6))] += 0.1
    else:
        hint[..., [j, -1]] *= {"drop": 0, "flip": -1}[fault]
    proof = validation.prove(name, X, y, lam, hint=hint)
    if name == "fsda" and not hint.any():
        assert "constraint" in proof.reason
        return
    assert proof.proved, proof.reason
    assert_array_equal(proof.coef, right.coef)


def test_one_threads_proof_does_not_lower_the_precision_of_anothers():
    ctx.prec = usual = 53  # The fixture restores the precision afterwards.
    is_inside, first_has_left, seen = threading.Event(), threading.Event(), []

    def second_proof():
        with numbers.high_precision():
            is_inside.set()
            first_has_left.wait()
            seen.append(ctx.prec)

    second = threading.Thread(target=second_proof)
    with numbers.high_precision():
        second.start()
        is_inside.wait(0.2)  # The second gets in only if nothing makes it wait.
    first_has_left.set()
    second.join()
    assert seen == [numbers.PRECISION]
    assert ctx.prec == usual
