"""Agreement beyond the grid of evidence: under each option, along paths, and on λ_max."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from witness import PACKAGES, distance, each_name, examples, solver
from witnesses.grid import evidence

from sparseda import FORMULATIONS
from sparseda.validation import certify
from sparseda.validation.strategies import applicable, paths, problems

# Families whose minimiser may not be unique or well conditioned. At λ_max, rounding can leave 1e-16 for 0.
OBJECTIVE_ONLY = {"duplicates", "collinear", "ties", "separator", "small_lam", "large_lam"}

VARIANTS = [
    ("sos", {"ridge": 2.0}),
    ("msda", {"ridge": 0.3}),
    ("lpd", {"ridge": 0.3}),
    ("mgsda", {"ridge": 2.0}),
    ("alp", {"weights": "unit"}),
    ("ahp", {"weights": "unit", "lam_gamma": 0.3}),
    ("ahp", {"lam_gamma": 0.0}),
    ("ahp", {"weights": "unit", "rounds": 3}),
    ("ahp", {"lam_gamma": 0.0, "rounds": 2}),
    ("tlda", {"cut": 0.5}),
    ("road", {"gamma": 0.1}),
    ("road", {"gamma": 1000.0}),
]


def solvable(name):
    return [family for family in applicable(name) if family != "no_solution"]


@pytest.mark.parametrize(("name", "options"), VARIANTS, ids=str)
@pytest.mark.parametrize("count", [1, pytest.param(4, marks=pytest.mark.slow)])
def test_the_packages_agree_under_each_option(name, options, count):
    for family in ["unequal", "wide", "constant", "correlated", "offset"][: 2 * count]:
        evidence(name, family, count, seed=count, **options)


@each_name
@examples(2)
@given(data=st.data())
def test_every_fast_answer_is_certified(name, data):
    case = data.draw(problems(name, solvable(name)))
    solution = solver("fast", name).solve(case.X, case.y, case.lam)
    certificate = certify(name, case.X, case.y, case.lam, solution, tol=1e-10, diagnose=False)
    if name == "plda" and certificate.verdict == "inconclusive":
        # A later direction can rest on a part of the class means that is too near rounding to certify.
        assert certificate.gap <= 1e-10
        assert distance(solution.coef, solver("reference", name).solve(case.X, case.y, case.lam).coef) <= 1e-6
    else:
        assert certificate.ok, str(certificate)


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
        assert len(far.support) == (name in ("fsda", "dalass"))  # a constraint keeps one feature in
        assert at.support.tolist() == above.support.tolist() == far.support.tolist()
        assert len(below.support) > len(far.support) or top == 0  # AHP's λ_γ alone can drop everything

    check()
