"""The inputs that break this kind of software, given to every solver."""

import numpy as np
import pandas as pd
import pytest
from samples import sample
from scipy import sparse
from witness import FISHERS, PACKAGES, certified, distance, each_name, each_package, middle, small, solver

from sparseda import FORMULATIONS, InfeasibleError, InputError, NoSolutionError

DIRECTIONS = [name for name, row in FORMULATIONS.items() if row.family == "direction"]


def solved(name, X, y, lam, **options):
    """Both packages' certified solutions, which have one objective."""
    both = [certified(name, X, y, solver(p, name).solve(X, y, lam, **options), **options) for p in PACKAGES]
    assert both[0].objective == pytest.approx(both[1].objective, rel=1e-9, abs=1e-20)
    return both


@each_name
@pytest.mark.parametrize("count", [1, 20])
def test_constant_columns_get_exactly_zero(name, count):
    X, y, _ = small(name)
    X = np.c_[np.full((len(X), count), 0.1), X]
    for solution in solved(name, X, y, middle(name, X, y)):
        assert solution.support.min() >= count


@each_name
@pytest.mark.parametrize(
    "kind", ["separator", "only separators", "duplicates", "near copy", "scales", "p = 1"]
)
def test_awkward_columns_give_a_certified_optimum(name, kind):
    X, y, _ = small(name)
    X = {
        "separator": np.c_[X, 0.1 * y],
        "only separators": np.c_[0.1 * y, np.ones(len(y))],
        "duplicates": np.c_[X, X[:, :3], -X[:, :5]],
        "near copy": np.c_[X, X + 1e-7 * sample(np.bincount(y), 8, seed=1)[0]],
        "scales": X * np.logspace(-3, 3, 8),
        "p = 1": X[:, :1],
    }[kind]
    lam = middle(name, X, y) or 1.0
    literal, quick = solved(name, X, y, lam)
    assert bool(len(literal.support)) == bool(len(quick.support))


@pytest.mark.parametrize("name", [name for name in FISHERS if not FORMULATIONS[name].has_threshold])
def test_a_support_that_reaches_n_minus_one(name):
    X, y = sample((4, 6), 60)
    for solution in solved(name, X, y, middle(name, X, y, 1e-4)):
        assert len(solution.support) == len(y) - 1


@each_package
@each_name
def test_extreme_units_and_offsets_give_the_same_answer(package, name):
    X, y, lam = small(name)
    X = np.round(X * 2**20) / 2**20  # so that adding 1e6 is exact
    solve = solver(package, name).solve
    expected = solve(X, y, lam).coef
    for unit, offset in [(1e-8, 0), (1e8, 0), (1, 1e6 * (np.arange(8) % 2))]:
        change = unit if name in DIRECTIONS else 1
        moved = solve(X * unit + offset, y, lam * FORMULATIONS[name].in_units({}, unit)[0])
        assert distance(moved.coef * change, expected) <= 1e-9


@each_package
@each_name
def test_any_container_and_labels_give_the_same_answer(package, name, tmp_path):
    X, y, _ = small(name, p=4)
    X = np.round(4 * X)
    lam, solve = middle(name, X, y), solver(package, name).solve
    np.save(tmp_path / "X.npy", X)
    words = np.array(["a", "b", "c"])[y]
    inputs = [
        (X.astype(np.float32), words),
        (X.astype(int), 2 * y - 1),
        (np.asfortranarray(X), y.astype(float)),
        (np.repeat(X, 2, axis=1)[:, ::2], list(words)),
        (np.load(tmp_path / "X.npy", mmap_mode="r"), y == 1 if y.max() == 1 else y),
        (pd.DataFrame(X), pd.Categorical(words, categories=["a", "b", "c", "unused"])),
        (sparse.csr_array(X), pd.Series(words)),
    ]
    before = X.copy()
    expected = solve(X, y, lam).coef
    assert expected.any()
    for other_X, other_y in inputs:
        assert distance(solve(other_X, other_y, lam).coef, expected) <= 1e-10
    assert np.array_equal(X, before)
    assert X.flags.writeable


@each_package
@each_name
def test_bad_input_names_its_cause(package, name):
    X, y, lam = small(name)
    holed, infinite, text = X.copy(), X.copy(), X.astype(object)
    holed[3, 2], infinite[4, 1], text[5, 0] = np.nan, np.inf, "n/a"
    cases = [
        (np.full(X.shape, 0.1), y, lam, "constant"),
        (X, 0 * y, lam, "only one class"),
        (X[:2], [0, 1], lam, "more rows than classes"),
        (holed, y, lam, "NaN at row 3, column 2"),
        (infinite, y, lam, "infinity at row 4, column 1"),
        (text, y, lam, "'n/a' at row 5, column 0"),
        (X, [*y[:-1], None], lam, "missing label at row 18"),
        (X, y, -1, "lam must be"),
        (X, y, np.nan, "lam must be"),
    ]
    if FORMULATIONS[name].two_class:
        cases.append((X, np.arange(len(y)) % 3, lam, "two classes.*SOS"))
    for *arguments, cause in cases:
        with pytest.raises(InputError, match=cause):
            solver(package, name).solve(*arguments)


@each_name
def test_a_class_of_one_row(name):
    X, y = sample((1, 12), 4)
    assert all(solution.coef.any() for solution in solved(name, X, y, middle(name, X, y)))


@each_name
def test_classes_with_one_mean(name):
    X, y = np.array([[1.0, 2], [-1, 0], [2, 1], [-2, 1]]), [0, 0, 1, 1]
    if name != "fsda":
        assert not any(solution.coef.any() for solution in solved(name, X, y, 1.0))
        return
    for package in PACKAGES:
        with pytest.raises(InfeasibleError):
            solver(package, name).solve(X, y, 1.0)


@each_package
@pytest.mark.parametrize("name", FISHERS)
def test_lam_zero_is_classical_lda_or_a_named_error(package, name):
    X, y = sample((9, 14), 5)
    X *= np.logspace(-3, 3, 5)
    means = np.array([X[y == k].mean(axis=0) for k in (0, 1)])
    W = X - means[y]
    lda = np.linalg.solve(W.T @ W, means[1] - means[0])
    coef = solver(package, name).solve(np.c_[X, np.ones(len(y))], y, 0).coef.ravel()
    assert coef[-1] == 0
    assert coef[:-1] / coef[0] == pytest.approx(lda / lda[0], rel=1e-8, abs=0)
    for data in [sample((4, 6), 30), (np.c_[X, X[:, 0]], y)]:
        with pytest.raises(NoSolutionError):
            solver(package, name).solve(*data, 0)


@each_name
def test_a_grid_in_any_order_comes_back_in_that_order(name):
    X, y, lam = small(name)
    lams = lam * np.array([2, 1, 10, 2, 1.5])
    for lam, solution in zip(lams, solver("fast", name).path(X, y, lams), strict=True):
        assert solution.lam == lam
        assert distance(solution.coef, solver("fast", name).solve(X, y, lam).coef) <= 1e-9


W_FEATURE = np.array([0, np.inf, 0.5, 2, 1, 1e-9, 1e9, 1])
W_ENTRY = np.array([[1, 1, 0, np.inf, 3, 1, 1, 0], [1, 0, 1, 1, 0.2, 1, 1, 0], [np.inf, 1, 2, 1, 1, 1, 1, 0]])


@pytest.mark.parametrize("lam", [0, 0.05, 0.5, 1e12])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("alp", {"weights": W_FEATURE}),
        ("ahp", {"weights": (W_FEATURE, W_ENTRY)}),
        ("ahp", {"weights": (W_FEATURE, W_ENTRY), "lam_gamma": 0}),
        ("ahp", {"weights": (W_FEATURE, W_ENTRY), "rounds": 2}),
    ],
)
def test_weights_of_zero_and_infinity(name, options, lam):
    X, y, _ = small(name)
    literal, quick = solved(name, X, y, lam, **options)
    assert distance(literal.coef, quick.coef) <= 1e-9
    assert not literal.coef[:, 1].any()
    if len(options) == 1:
        assert literal.coef[:2, 0] == pytest.approx(solver("fast", "pam").solve(X, y, 0).coef[:2, 0])
    if lam == 0:
        tops = [solver(package, name).lambda_max(X, y, **options) for package in PACKAGES]
        assert tops[0] == pytest.approx(tops[1], rel=1e-8)
