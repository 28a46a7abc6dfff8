"""DALASS solves no more of FSDA's path than its λ need."""

import numpy as np
import pytest
from scipy import sparse

from sparseda import fast
from sparseda.fast._data.design import prepare
from sparseda.validation import certify


@pytest.fixture
def stretches(monkeypatch):
    """Each stretch of FSDA's path that is solved, with the follower that solved it."""
    solved = []
    advance = fast.fsda.PathFollower.advance

    def recording_advance(follower, lams):
        path = advance(follower, lams)
        solved.append((follower, path))
        return path

    monkeypatch.setattr(fast.fsda.PathFollower, "advance", recording_advance)
    return solved


def noise(n, p):
    return np.random.default_rng(0).standard_normal((n, p)), np.arange(n) % 2


@pytest.mark.parametrize("share", [0.9, 0.3])
@pytest.mark.parametrize("shape", ["wide and sparse", "tall"])
def test_a_small_model_is_found_without_solving_a_large_one(stretches, shape, share):
    X, y = noise(600, 300)
    if shape == "wide and sparse":
        X = sparse.csr_array(np.where(noise(600, 1000)[0] > 2, 1.0, 0.0))
    solution = fast.dalass.solve(X, y, share * fast.dalass.lambda_max(X, y))
    assert certify("dalass", X, y, solution.lam, solution).ok
    assert max(path.sizes.max() for _, path in stretches) <= 2 * len(solution.support) + 2


def test_every_stretch_is_solved_on_one_warm_follower(stretches):
    X, y = noise(40, 300)
    follower = fast.dalass.PathFollower(prepare(X, y, "dalass"))
    for lams in np.split(follower.default_grid(30, 0.1), 3):
        follower.advance(lams)
    assert len({id(inner) for inner, _ in stretches}) == 1


def test_a_lam_past_the_end_of_a_long_path_gives_fishers_direction():
    X, y = noise(400, 270)
    within = X - np.array([X[y == k].mean(axis=0) for k in (0, 1)])[y]
    covariance = within.T @ within / (len(y) - 2)
    fisher = np.linalg.solve(covariance, X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0))
    expected = fisher / np.sqrt(fisher @ covariance @ fisher)
    np.testing.assert_allclose(fast.dalass.solve(X, y, 1e-4).coef, expected, atol=1e-10)
