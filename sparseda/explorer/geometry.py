"""With two features and two classes, the plane of β: contours, the ℓ₁ ball, and any constraint.

What is drawn follows from what a solution holds and satisfies. Curves are arrays of shape (2, points).
"""

from typing import Any

import numpy as np

from sparseda.core.data import Array
from sparseda.core.solution import Solution
from sparseda.validation import certify
from sparseda.validation.theorems.track import Track

LEVELS = np.array([1, 0.3, 3])  # of the contours, as shares of the height of the one through the solution
_ANGLES = np.linspace(0, 2 * np.pi, 65)
_RING = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])
_DIAMOND = np.array([[1, 0, -1, 0], [0, 1, 0, -1]])
_SQUARE = np.array([[1, -1, -1, 1], [1, 1, -1, -1]])


def shapes(track: Track, solutions: list[Solution]) -> list[dict[str, Any]]:
    """The shapes at each solution, or none if this is not such a plane."""
    X, y = track.X, track.y
    if track.row.family != "direction" or X.shape[1] != 2 or y.max() != 1:
        return []
    means = np.array([X[y == k].mean(axis=0) for k in (0, 1)])
    delta, scatter = means[1] - means[0], (X - means[y]).T @ (X - means[y])
    covariance, loss = scatter / (len(y) - 2), _quadratic_loss(track, solutions[-1])
    found = []
    for solution in solutions:
        beta = solution.coef.ravel()
        one = {"beta": beta, "ball": np.abs(beta).sum() * _DIAMOND}
        if solution.multiplier is not None and np.isclose(delta @ beta, 1):
            one |= _on_a_line(scatter / len(y), delta, beta, solution.lam)
        elif solution.dual is not None and np.isclose(np.abs(covariance @ beta - delta).max(), solution.lam):
            if _regular(covariance):
                one["region"] = np.linalg.solve(covariance, delta[:, None] + solution.lam * _SQUARE)
        elif loss:
            one |= _ellipses(*loss, beta)
        found.append(one)
    return found


def _on_a_line(variance: Array, delta: Array, beta: Array, lam: float) -> dict[str, Any]:
    """The line δᵀβ = 1, and contours of βᵀ·variance·β + λ‖β‖₁, which is a quadratic along each ray."""
    heights = LEVELS[:, None] * (beta @ variance @ beta + lam * np.abs(beta).sum())
    a, b = ((variance @ _RING) * _RING).sum(axis=0), lam * np.abs(_RING).sum(axis=0)
    radii = 2 * heights / (b + np.sqrt(b**2 + 4 * a * heights))
    along = 100 * np.abs(beta).sum() * np.array([-delta[1], delta[0]]) / np.hypot(*delta)
    return {"contours": radii[:, None] * _RING, "line": np.column_stack([beta - along, beta + along])}


def _ellipses(curvature: Array, centre: Array, beta: Array) -> dict[str, Any]:
    """Contours of (β − centre)ᵀ·curvature·(β − centre). The first begins at the solution."""
    root = np.linalg.cholesky(curvature).T
    u, v = root @ (beta - centre)
    ring = np.linalg.solve(root, np.array([[u, -v], [v, u]]) @ _RING)
    return {"contours": centre[:, None] + np.sqrt(LEVELS)[:, None, None] * ring, "centre": centre}


def _quadratic_loss(track: Track, solution: Solution) -> tuple[Array, Array] | None:
    """The curvature and the centre of the objective less λ‖β‖₁, if that is a bowl.

    The certificate gives the objective at more points than a quadratic needs, so the fit is also a test.
    """
    beta = solution.coef.ravel()
    unit = np.abs(beta).sum()
    steps = _RING[:, :60:5] * np.linspace(0.1, 0.5, 12)
    scores = {} if solution.theta is None else {"theta": solution.theta}

    def loss(point: Array) -> float:
        answer = {"coef": point.reshape(solution.coef.shape), **scores}
        found = certify(track.row.name, track.X, track.y, solution.lam, answer, diagnose=False)
        return found.objective - solution.lam * np.abs(point).sum()

    values = np.array([loss(beta + unit * step) for step in steps.T])
    if not (np.isfinite(values).all() and unit > 0):
        return None
    u, v = steps
    terms = np.column_stack([u * u, 2 * u * v, v * v, -2 * u, -2 * v, np.ones(len(u))])
    fit = np.linalg.lstsq(terms, values)[0]
    curvature = fit[[[0, 1], [1, 2]]]
    if np.abs(terms @ fit - values).max() > 1e-8 * np.ptp(values) or not _regular(curvature):
        return None
    return curvature, beta + unit * np.linalg.solve(curvature, fit[3:5])


def _regular(matrix: Array) -> bool:
    least, greatest = np.linalg.eigvalsh(matrix)
    return bool(least > 1e-8 * abs(greatest))
