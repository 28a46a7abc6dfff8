import numpy as np
import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st

from sparseda import fast
from sparseda.core.errors import InputError, NoSolutionError
from sparseda.core.formulations import FORMULATIONS
from sparseda.validation import certificates
from sparseda.validation.strategies import FAMILIES, applicable, paths, problems


def share(case):
    return case.lam / certificates.lambda_max("pam", case.X, case.y)


def separates(case):
    within = np.max([np.ptp(case.X[case.y == k], axis=0) for k in set(case.y)], axis=0)
    return ((within == 0) & (np.ptp(case.X, axis=0) > 0)).any()


PROMISES = {
    "balanced": lambda c: np.ptp(np.bincount(c.y)) == 0 and len(c.X) > c.X.shape[1],
    "unequal": lambda c: np.ptp(np.bincount(c.y)) > 0 and len(c.X) > c.X.shape[1],
    "wide": lambda c: c.X.shape[1] > len(c.X),
    "large_p": lambda c: c.X.shape[1] >= 200,
    "one_feature": lambda c: c.X.shape[1] == 1,
    "many_classes": lambda c: c.y.max() >= 4,
    "tiny_class": lambda c: np.bincount(c.y).min() <= 2,
    "duplicates": lambda c: np.unique(np.abs(c.X), axis=1).shape[1] < c.X.shape[1],
    "ties": lambda c: (c.X.round() == c.X).all(),
    "separator": separates,
    "offset": lambda c: np.abs(c.X.mean(axis=0)).min() > 20,
    "small_lam": lambda c: 0.99e-4 < share(c) < 1.01e-2,
    "large_lam": lambda c: share(c) > 0.96,
    "zero_lam": lambda c: c.lam == 0 and np.linalg.matrix_rank(c.X - c.X[0]) == c.X.shape[1],
}


@pytest.mark.parametrize("family", applicable("pam"))
@settings(max_examples=8)
@given(data=st.data())
def test_a_family_has_its_trait(family, data):
    case = data.draw(problems("pam", [family]))
    assert case.family == family
    assert case.X.dtype == np.float64
    assert np.isfinite(case.X).all()
    assert set(case.y) == set(range(case.y.max() + 1))
    assert len(case.y) > case.y.max() + 1
    assert (np.ptp(case.X, axis=0) == 0).any() == (family == "constant")
    assert family not in PROMISES or PROMISES[family](case)


@pytest.mark.parametrize("name", ["msda", "lpd"])
@settings(max_examples=10)
@given(data=st.data())
def test_lam_is_on_the_promised_side_of_the_threshold(name, data):
    solve = getattr(fast, name).solve
    case = data.draw(problems(name, ["wide", "separator", "duplicates"]))
    assert np.isfinite(solve(case.X, case.y, case.lam).objective)
    case = data.draw(problems(name, ["no_solution"]))
    with pytest.raises(NoSolutionError):
        solve(case.X, case.y, case.lam)


@given(paths("dsda", ["balanced", "unsorted_lams", "repeated_lams"]))
def test_the_order_of_a_path_follows_its_family(case):
    steps = np.diff(case.lams)
    assert (steps > 0).any() == (case.family == "unsorted_lams")
    assert case.family != "repeated_lams" or (steps == 0).any()


def test_cases_shrink_to_something_readable():
    case = find(problems("dsda"), lambda case: case.X.shape[1] > 2, settings=settings(max_examples=50))
    assert case.X.size <= 24
    assert (case.X.round(2) == case.X).all()
    assert repr(case).startswith("Case(X=np.array([[")


def test_families_that_do_not_apply_are_left_out():
    assert set(FAMILIES) == set(applicable("msda", path=True, own=True))
    for name, row in FORMULATIONS.items():
        assert ("many_classes" in applicable(name)) != row.two_class
        assert "unsorted_lams" not in applicable(name)
    with pytest.raises(InputError, match="none of the families"):
        problems("dsda", ["many_classes"])
    with pytest.raises(InputError, match="unknown family 'wid'"):
        problems("dsda", ["wid"])
