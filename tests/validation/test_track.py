"""A search by size solves no more of a path than it needs, and solves it once."""

import numpy as np
import pytest
from samples import sample

from sparseda import fast
from sparseda.core.errors import SolverError
from sparseda.core.formulations import FORMULATIONS
from sparseda.fast._data.design import Design
from sparseda.validation.theorems.track import Track


def record_calls(monkeypatch, owner, method):
    """A list that gets the object and the result of each call of a method."""
    calls = []
    original = getattr(owner, method)

    def recording(self, *arguments, **options):
        result = original(self, *arguments, **options)
        calls.append((self, result))
        return result

    monkeypatch.setattr(owner, method, recording)
    return calls


@pytest.mark.parametrize("name", ["dsda", "fsda", "dalass", "msda", "lpd"])
def test_a_search_prepares_once_and_stops_near_the_size_that_is_wanted(monkeypatch, name):
    X = np.random.default_rng(0).standard_normal((200, 1000))
    designs = record_calls(monkeypatch, Design, "__init__")
    stretches = record_calls(monkeypatch, getattr(fast, name).PathFollower, "advance")
    track = Track(FORMULATIONS[name], X, np.arange(200) % 2, most=10)
    (solution,) = track.solutions(track.of_sizes([10]))
    assert len(solution.support) == 10
    assert len(designs) == 1
    assert len({id(follower) for follower, _ in stretches}) == 1
    assert max(path.sizes.max() for _, path in stretches) <= 30


@pytest.mark.parametrize("name", ["msda", "lpd"])
def test_a_threshold_is_not_sought_if_the_walk_ends_above_it(name):
    X, y = sample((30, 30), 300)
    track = Track(FORMULATIONS[name], X, y, most=3)
    track.of_sizes([3])
    bounds = track.follower.threshold
    assert bounds.upper > 1.1 * bounds.lower


@pytest.mark.parametrize("name", ["msda", "lpd"])
def test_a_walk_that_meets_the_threshold_goes_on_to_just_above_it(monkeypatch, name):
    X, y = sample((6, 6), 40)
    threshold = getattr(fast, name).threshold(X, y)
    stretches = record_calls(monkeypatch, getattr(fast, name).PathFollower, "advance")
    assert Track(FORMULATIONS[name], X, y, most=30).of_sizes([30]) == [None]
    assert threshold < min(path.lams.min() for _, path in stretches) < 1.02 * threshold


def test_a_follower_whose_solve_broke_off_is_not_used_again(monkeypatch):
    X, y = sample((10, 10), 20)
    track = Track(FORMULATIONS["dsda"], X, y)
    lam = track.follower.lambda_max / 2

    def stall(lams):
        raise SolverError("stalled")

    monkeypatch.setattr(track.follower, "advance", stall)
    assert [solution.lam for solution in track.solutions([lam, lam / 2])] == [lam, lam / 2]
