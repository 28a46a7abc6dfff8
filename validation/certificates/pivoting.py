"""LPD's multipliers in the degenerate case, where the tight constraints do not determine them."""

import numpy as np
from numpy.linalg import norm, solve

from sparseda.core.data import Array


def multipliers(W: Array, delta: Array, lam: float, allowed: Array) -> tuple[Array, bool]:
    """The u on the features `allowed` that maximises δᵀu − λ‖u‖₁ s.t. ‖WᵀWu‖∞ ≤ 1, by the simplex method.

    Also whether the search ran to its end. The caller checks u.
    """
    lengths = norm(W, axis=0)
    lengths[lengths == 0] = lengths.max() or 1.0
    # Each allowed feature gives two variables z ≥ 0, one per sign, on a column of unit length.
    features = np.tile(np.flatnonzero(allowed), 2)
    factors = np.repeat([1.0, -1.0], len(features) // 2) / lengths[features]
    columns, profit = W[:, features] * factors, factors * delta[features] - lam / lengths[features]

    basis: list[int] = []  # the variables above 0
    tight: list[tuple[int, float]] = []  # as many constraints that hold with equality, each with its sign
    u, rng, stalled = np.zeros(len(delta)), np.random.default_rng(0), False
    for _ in range(100 + 50 * min(W.shape)):
        rows = np.array([j for j, _ in tight], dtype=int)
        normals = W[:, rows] * [sign for _, sign in tight] / lengths[rows]
        square = normals.T @ columns[:, basis]
        try:
            z, prices = solve(square, 1 / lengths[rows]), solve(square.T, profit[basis])
        except np.linalg.LinAlgError:
            break
        u = np.bincount(features[basis], z * factors[basis], len(delta)).astype(float)
        gains = np.concatenate([profit - (normals @ prices) @ columns, -prices])
        gains[basis] = 0
        useful = np.flatnonzero(gains > 1e-13 * np.abs(prices).sum())
        if not len(useful):
            return u, True
        pick = int(rng.choice(useful) if stalled else gains.argmax())  # chance breaks a cycle

        enters = pick < len(profit)
        push = normals.T @ columns[:, pick] if enters else np.eye(len(tight))[pick - len(profit)]
        dz = -solve(square, push)
        motion = columns[:, basis] @ dz + (columns[:, pick] if enters else 0)
        level, rate = np.array([columns[:, basis] @ z, motion]) @ W / lengths
        if not enters:
            del tight[pick - len(profit)]
        rate[[j for j, _ in tight]] = 0
        room = np.concatenate([z, 1 / lengths - np.sign(rate) * level]).clip(0)
        speed = np.concatenate([-dz, np.abs(rate)])
        moving = np.flatnonzero(speed > 1e-11 * (1 + np.abs(dz).sum()))
        if not len(moving):  # λ is where the problem turns infeasible, as far as rounding can tell
            break
        stop = int(moving[(room[moving] / speed[moving]).argmin()])
        stalled = room[stop] <= 1e-12 * np.abs(z).sum()
        if stop < len(z):
            del basis[stop]
        else:
            tight.append((stop - len(z), np.sign(rate[stop - len(z)])))
        if enters:
            basis.append(pick)
    return u, False
