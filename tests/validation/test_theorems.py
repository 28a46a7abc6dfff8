"""The maps hold between `reference` solves, whose problems know nothing of each other."""

import numpy as np
import pytest
from hypothesis import given
from samples import sample
from witness import distance, examples

from sparseda import InputError, reference
from sparseda.validation import assert_optimal, theorems
from sparseda.validation.strategies import problems

FAMILIES = ["unequal", "wide", "correlated", "tiny_class", "scaled", "offset"]


@examples(0.8)
@given(problems("dsda", FAMILIES))
def test_dsda_maps_to_each_relative(case):
    dsda = reference.dsda.solve(case.X, case.y, case.lam)
    for name in ("fsda", "sos", "msda", "road"):
        lam, coef = getattr(theorems, f"dsda_to_{name}")(case.X, case.y, case.lam, dsda)
        if name == "msda" and len(dsda.support) == len(case.y) - 1:  # one minimiser of many
            assert_optimal(name, case.X, case.y, lam, coef)
            continue
        own = getattr(reference, name).solve(case.X, case.y, lam).coef
        assert own.shape == coef.shape
        assert distance(own, coef) <= 1e-8, name


@pytest.mark.parametrize(("name", "back"), [("fsda", theorems.fsda_to_dsda), ("sos", theorems.sos_to_dsda)])
def test_each_theorem_holds_in_reverse(name, back):
    @examples(0.6)
    @given(problems("dsda", FAMILIES))  # two classes, and any λ on the scale of X serves
    def check(case):
        given_lam = case.lam / len(case.y)
        lam, coef = back(case.X, case.y, given_lam, getattr(reference, name).solve(case.X, case.y, given_lam))
        assert distance(reference.dsda.solve(case.X, case.y, lam).coef, coef) <= 1e-8

    check()


@examples(0.8)
@given(problems("fsda", FAMILIES))
def test_fsda_maps_to_dalass(case):
    fsda = reference.fsda.solve(case.X, case.y, case.lam)
    lam, coef = theorems.fsda_to_dalass(case.X, case.y, case.lam, fsda)
    assert distance(reference.dalass.solve(case.X, case.y, lam).coef, coef) <= 1e-8


def test_sos_may_come_with_either_sign():
    X, y = sample()
    coef = reference.sos.solve(X, y, 10).coef
    assert np.array_equal(
        theorems.sos_to_dsda(X, y, 10, -coef).coef, theorems.sos_to_dsda(X, y, 10, coef).coef
    )


def test_the_map_to_road_takes_its_gamma():
    X, y = sample()
    lam, coef = theorems.dsda_to_road(X, y, 20, reference.dsda.solve(X, y, 20), gamma=0.7)
    assert distance(reference.road.solve(X, y, lam, gamma=0.7).coef, coef) <= 1e-9


def test_what_has_no_image_is_refused():
    X, y = sample()
    with pytest.raises(InputError, match="below its lambda_max"):
        theorems.dsda_to_fsda(X, y, 1000, np.zeros(80))
    with pytest.raises(InputError, match="80 finite numbers"):
        theorems.dsda_to_sos(X, y, 1, np.ones(79))
