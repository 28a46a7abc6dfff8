"""`reference` and `fast` give the same answers, and the certificates accept both."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from witness import PACKAGES, certified, distance, each_name, examples, has_polish, solver

from sparseda import FORMULATIONS, NoSolutionError
from sparseda.validation.strategies import applicable, paths, problems

# Families whose minimiser may not be unique or well conditioned. At λ_max, rounding can leave 1e-16 for 0.
OBJECTIVE_ONLY = {"duplicates", "collinear", "ties", "separator", "small_lam", "large_lam"}
# Alternating in cvxpy takes seconds on these, so the non-convex methods meet them in the slow tier.
LONG = {"large_p", "large_support", "many_classes", "small_lam", "wide"}

VARIANTS = [
    ("sos", {"ridge": 2.0}),
    ("alp", {"weights": "unit"}),
    ("ahp", {"weights": "unit", "lam_gamma": 0.3}),
    ("ahp", {"lam_gamma": 0.0}),
    ("ahp", {"weights": "unit", "rounds": 3}),
    ("ahp", {"lam_gamma": 0.0, "rounds": 2}),
    ("road", {"gamma": 0.1}),
    ("road", {"gamma": 1000.0}),
]


def solvable(name):
    return [family for family in applicable(name) if family != "no_solution"]


def agree(name, case, **options):
    X, y, lam = case.X, case.y, case.lam
    literal = certified(name, X, y, solver("reference", name).solve(X, y, lam, **options), **options)
    quick = certified(name, X, y, solver("fast", name).solve(X, y, lam, **options), 1e-10, **options)
    assert quick.coef.shape == literal.coef.shape == FORMULATIONS[name].coef_shape(y.max() + 1, X.shape[1])
    assert quick.objective == pytest.approx(literal.objective, rel=1e-9, abs=1e-20)
    if case.family not in OBJECTIVE_ONLY:
        assert distance(quick.coef, literal.coef) <= 1e-6
        assert quick.support.tolist() == literal.support.tolist()
    return literal


def agree_on(name, families, share, **options):
    @examples(share)
    @given(problems(name, families, **options))
    def check(case):
        agree(name, case, **options)

    check()


@each_name
def test_the_packages_agree(name):
    if FORMULATIONS[name].convex:
        agree_on(name, solvable(name), 1.2)
    else:
        agree_on(name, [family for family in solvable(name) if family not in LONG], 0.4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "family"),
    [(name, family) for name, row in FORMULATIONS.items() if not row.convex for family in solvable(name)],
)
def test_the_packages_agree_on_each_family_where_they_alternate(name, family):
    agree_on(name, [family], 0.08 if family in LONG else 0.12)


@pytest.mark.parametrize(("name", "options"), VARIANTS, ids=str)
def test_the_packages_agree_under_each_option(name, options):
    families = ["balanced", "unequal", "constant", "correlated", "offset"]
    agree_on(name, families, 0.5 if FORMULATIONS[name].convex else 0.2, **options)


@pytest.mark.parametrize("name", [name for name in FORMULATIONS if has_polish(name)])
def test_plain_coordinate_descent_agrees(name):
    @examples(1 if FORMULATIONS[name].convex else 0.2)
    @given(problems(name, ["balanced", "unequal", "tall", "one_feature", "constant", "scaled", "offset"]))
    def check(case):
        X, y, lam = case.X, case.y, case.lam
        plain = certified(name, X, y, solver("fast", name).solve(X, y, lam, polish=False))
        literal = solver("reference", name).solve(X, y, lam)
        assert plain.objective == pytest.approx(literal.objective, rel=1e-9)
        assert distance(plain.coef, literal.coef) <= 1e-6

    check()


@each_name
@examples(2)
@given(data=st.data())
def test_every_fast_answer_is_certified(name, data):
    case = data.draw(problems(name, solvable(name)))
    certified(name, case.X, case.y, solver("fast", name).solve(case.X, case.y, case.lam), 1e-10)


@each_name
@given(data=st.data())
def test_a_path_equals_its_single_solves(name, data):
    case, module = data.draw(paths(name)), solver("fast", name)
    path = module.path(case.X, case.y, case.lams)
    assert path.lams.tolist() == case.lams.tolist()
    for i in np.unique(np.linspace(0, len(path) - 1, 4).astype(int)):
        single = module.solve(case.X, case.y, case.lams[i])
        assert path[i].objective == pytest.approx(single.objective, rel=1e-9)
        if case.family not in OBJECTIVE_ONLY:
            assert distance(path[i].coef, single.coef) <= 1e-6


@each_name
@given(data=st.data())
def test_lambda_max_agrees(name, data):
    case = data.draw(problems(name))
    literal, quick = (solver(package, name).lambda_max(case.X, case.y) for package in PACKAGES)
    near_tie = name == "fsda" and case.family == "collinear"  # it divides by the gap between two |δ_j|
    assert quick == pytest.approx(literal, rel=1e-6 if near_tie else 1e-9, abs=0)


@pytest.mark.parametrize(
    ("package", "name", "options"),
    [(package, name, {}) for package in PACKAGES for name in FORMULATIONS]
    + [("fast", *variant) for variant in VARIANTS]
    + [pytest.param("reference", *variant, marks=pytest.mark.slow) for variant in VARIANTS],
    ids=str,
)
def test_lambda_max_is_tight_from_both_sides(package, name, options):
    module = solver(package, name)

    @examples(1 if package == "fast" else 0.3 if FORMULATIONS[name].convex else 0.08)
    @given(problems(name, ["unequal", "correlated", "scaled"], **options))
    def check(case):
        top = module.lambda_max(case.X, case.y, **options)
        below, at, above, far = (
            module.solve(case.X, case.y, share * top, **options) for share in (1 - 1e-6, 1, 1 + 1e-6, 1e3)
        )
        assert len(far.support) == (name == "fsda")  # its constraint keeps one feature in
        assert at.support.tolist() == above.support.tolist() == far.support.tolist()
        assert len(below.support) > len(far.support) or top == 0  # AHP's λ_γ alone can drop everything

    check()


@pytest.mark.parametrize("name", [name for name, row in FORMULATIONS.items() if row.has_threshold])
@examples(0.4)
@given(data=st.data())
def test_both_refuse_a_lam_with_no_solution_and_name_one_threshold(name, data):
    case, errors = data.draw(problems(name, ["no_solution"])), []
    for package in PACKAGES:
        with pytest.raises(NoSolutionError) as caught:
            solver(package, name).solve(case.X, case.y, case.lam)
        errors.append(caught.value)
    assert type(errors[0]) is type(errors[1])
    assert case.lam < errors[0].threshold == pytest.approx(solver("fast", name).threshold(case.X, case.y))
    assert case.lam < errors[1].threshold <= errors[0].threshold * (1 + 1e-6)
