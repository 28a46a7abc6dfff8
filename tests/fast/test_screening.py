"""The lasso's shortcuts past X: anchors, a first solve at the last λ, and thin products."""

import numpy as np
import pytest
from samples import sample

from sparseda import fast, validation
from sparseda.core.data import unscanned
from sparseda.fast._common.thin import times
from sparseda.fast._data.design import Design
from sparseda.fast._lasso import anchors, selection
from sparseda.fast._lasso.screening import FORGIVEN_ROUNDING
from sparseda.fast._lasso.stages import StagedSolver
from sparseda.fast._lasso.working_set import WorkingSet


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("count", "n"), [(2, 2), (4, 8), (5, 11), (8, 13)])
def test_a_thin_product_is_the_matrix_product(order, count, n):
    rng = np.random.default_rng(0)
    vectors, X = rng.normal(size=(count, n)), np.asarray(rng.normal(size=(n, 37)), order=order)
    vectors[:, 1] = 0
    np.testing.assert_allclose(times(vectors, X, slice(5, 64)), vectors @ X[:, 5:], atol=1e-14)


@pytest.mark.parametrize(("constrained", "between"), [(False, 1.0), (True, 1.0), (False, 2.5)])
def test_the_distances_from_the_anchors_are_those_of_the_residuals(constrained, between, monkeypatch):
    monkeypatch.setattr(anchors, "MAX_RATIO_ERROR", 0.05)
    design = Design(unscanned(*sample((20, 25), 200), "dsda"), "dsda")
    working_set = WorkingSet(design, 1e-10, True, between, constrained=constrained)
    working_set.add_all()
    if constrained:
        working_set.start_at(0, 1 / design.delta[0])
    scores = np.array([-1, 1]) / design.counts
    solver = StagedSolver(working_set, scores)
    mus = np.abs(solver.c).max() * np.geomspace(1, 0.01, 60)
    stretch = solver.solve_on_working_set(mus, max_support=200)
    points, chosen = anchors.dual_points(working_set, stretch, scores, solver.target_norm, solver.c)

    distances = points.radii + FORGIVEN_ROUNDING * stretch.statuses["rounding"] / mus
    duals = working_set.residuals(stretch.statuses["nu"][:, None] * scores, stretch.betas) / mus[:, None]
    chords = [np.interp(points.places, np.arange(len(chosen)), column) for column in duals[chosen].T]
    actual = np.linalg.norm(duals - np.transpose(chords), axis=1)
    assert 2 < len(chosen) < 40
    assert (actual <= distances).all()
    assert distances.max() <= min(0.05 / working_set.longest_norm, 1.01 * actual.max())


@pytest.mark.parametrize("name", ["dsda", "fsda", "road"])
@pytest.mark.parametrize("slack", [0.2, 50])
def test_no_feature_hides_between_anchors(name, slack, monkeypatch):
    monkeypatch.setattr(anchors, "MAX_RATIO_ERROR", slack)
    X, y = sample((20, 25), 2000, rho=0.9)
    rng = np.random.default_rng(0)
    X, weights = X * rng.lognormal(size=2000), rng.uniform(0.5, 2, 2000)
    path = getattr(fast, name).path(X, y, weights=weights)
    monkeypatch.setattr(selection, "choose_first_features", lambda working_set, *_: working_set.add_all())
    whole = getattr(fast, name).path(X, y, path.lams, weights=weights)
    np.testing.assert_allclose(path.coefs(np.arange(2000)), whole.coefs(np.arange(2000)), atol=1e-8)


@pytest.mark.parametrize("name", ["dsda", "fsda"])
@pytest.mark.parametrize(("ratio", "needs_all"), [(0.05, False), (1e-3, True)])
def test_a_tall_path_multiplies_only_the_columns_that_it_needs(name, ratio, needs_all):
    X, y = sample((1400, 2000), 400)
    X[:, 200:210] = X[:, :10] + 1e-5 * X[:, 200:210]
    design = Design(unscanned(X, y, name), name, single_use=True)
    path = getattr(fast, name).path(design, None, n_lams=30, ratio=ratio)
    assert ("scatter" in vars(design)) == needs_all
    for solution in path[2::9]:
        validation.assert_optimal(name, X, y, solution.lam, solution, tol=1e-10)


@pytest.mark.parametrize(("name", "options"), [("dsda", {"ridge": 5.0}), ("fsda", {}), ("road", {})])
def test_a_fold_that_inherits_features_is_that_fold_by_itself(name, options):
    X, y = sample((150, 180), 400)
    X[0, 3], X[:, 7], X[:30, 7] = 1e9, 0, y[:30]  # only the rows left out have these
    data, rows, solver = unscanned(X, y, name), np.arange(30, 330), getattr(fast, name)
    whole = Design(data, name, standardize=True)
    whole.expects_folds = True
    solver.path(whole, None, n_lams=10, ratio=0.05, **options)
    fold, alone = (
        Design(data, name, rows, True, whole.scatter_for_folds()),
        Design(data, name, rows, True, single_use=True),
    )
    features, within = fold.inherited_scatter()
    np.testing.assert_allclose(within, alone.gram(features, between=0), atol=1e-10)
    paths = [solver.path(design, None, n_lams=10, ratio=0.05, **options) for design in (fold, alone)]
    assert len(features) > 40
    np.testing.assert_allclose(*(path.coefs(np.arange(400)) for path in paths), atol=1e-9)
    used, values = paths[0].features, paths[0].coefs(paths[0].features)[:, None]
    np.testing.assert_allclose(
        fold.projected_scatter(used, values), alone.projected_scatter(used, values), rtol=1e-10
    )
