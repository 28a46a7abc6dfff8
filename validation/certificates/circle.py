"""A lower bound on SOS's first direction over every score of three classes, from a proof that needs no trust.

The proof is some scores, each with a β. A residual u that is made dual feasible shows that the β-step's
minimum is at least 2tᵀu − ‖u‖² for any target t, and so does any mix of two such points. On the arc between
neighbouring scores, t = c/‖c‖ with c = (1 − s)·t₀ + s·t₁, and 1/‖c‖ ≥ 1 + s(1 − s)(1 − cos h) for unit
vectors at the angle h. Mixing the two u in the same shares therefore gives a bound that is quadratic in s.
"""

from dataclasses import replace

import numpy as np

from sparseda.core.data import Array
from sparseda.validation.certificates.quadratic import Quadratic


def lower_bound(problem: Quadratic, lam: float, plane: Array, scores: Array, betas: Array) -> float:
    """No unit score in the span of `plane`'s two rows has a lower objective. `problem.target` is unused."""
    n, (x, y) = problem.data.n, plane @ scores.T
    angles = np.arctan2(y, x)
    turns = np.floor(angles / np.pi)  # −θ is as good as θ, so half of the circle is enough
    order = np.argsort(angles - np.pi * turns)
    angles, betas = (angles - np.pi * turns)[order], (betas * (-1) ** turns[:, None])[order]
    angles, betas = np.append(angles, angles[0] + np.pi), np.vstack([betas, -betas[:1]])
    t = n**0.5 * np.column_stack([np.cos(angles), np.sin(angles)]) @ plane
    u = _dual_points(replace(problem, target=t), lam, betas)

    along = u[:, n : n + t.shape[1]]  # the only entries at which a target is not 0
    own, cross = np.vecdot(t, along), (np.vecdot(t[:-1], along[1:]) + np.vecdot(t[1:], along[:-1])) / 2
    least, cosines = np.min([own[:-1], cross, own[1:]], axis=0), np.cos(np.diff(angles))
    # The quadratic is (1 − s)²·first + 2s(1 − s)·middle + s²·last.
    ends, middle = 2 * own - np.vecdot(u, u), 2 * cross - np.vecdot(u[:-1], u[1:]) + least * (1 - cosines)
    first, last = ends[:-1], ends[1:]
    dip = first - (first - middle) ** 2 / ((first - middle) + (last - middle))
    bounds = np.where(least >= 0, np.where(middle < np.minimum(first, last), dip, np.minimum(first, last)), 0)

    # β = 0 is best on an arc if each feature is too weak for any score, or at the arc's ends and where its
    # tangents meet.
    limits = (1 + 1e-12) * problem.limits(lam) / 2
    rivals = problem.kept & (n**0.5 * np.linalg.norm(plane @ problem.rows, axis=0) > limits)
    for i in np.flatnonzero(~betas[:-1].any(axis=1) & ~betas[1:].any(axis=1) & (cosines > 0)):
        corners = np.array([t[i], t[i + 1], (t[i] + t[i + 1]) / (1 + cosines[i])])
        if (np.abs(corners @ problem.rows[:, rivals]) <= limits[rivals]).all():
            bounds[i] = n
    return max(float(np.nan_to_num(bounds, nan=0, posinf=0).min()), 0.0)


def _dual_points(problem: Quadratic, lam: float, betas: Array) -> Array:
    """Each row's residual, made feasible by scaling or, with a ridge, on the ridge's own rows."""
    u, limits = problem.levelled(betas, problem.residual(betas)), problem.limits(lam)
    g = problem.pull(betas, u)
    noise = problem.pull_noise(problem.data.noise, problem.data.n**0.5)
    excess = np.maximum(np.abs(g) - limits - noise, 0)
    if problem.ridge:
        rows = problem.ridge**0.5 * betas + np.sign(g) * excess / (2 * problem.ridge**0.5)
        return np.hstack([u, rows[:, rows.any(axis=0)]])
    return u * (limits / (limits + excess)).min(axis=1, where=excess != 0, initial=1.0, keepdims=True)
