"""What the page holds about one formulation: its certified solutions, as plain data for JSON.

A `Track` is a formulation with its data, X and class codes y, and it remembers what it has solved.
`data` are the moments of the same X and y, which is all that a certificate needs.
"""

from typing import Any, cast

import numpy as np

from sparseda.core.data import Array
from sparseda.core.solution import Solution
from sparseda.core.types import Matrix
from sparseda.explorer import circle, geometry
from sparseda.explorer.matching import Matching
from sparseda.fast._centroids.path import CentroidPath
from sparseda.validation import Certificate, certify
from sparseda.validation.certificates.moments import Moments
from sparseda.validation.theorems.track import Track

Json = dict[str, Any]

# Digits take most of the page's size. A picture needs few, and the tables compare coefficients closely.
PICTURE_DIGITS = 4
COEFFICIENT_DIGITS = 7
SAMPLE_DECIMALS = 3

# A direction, or an axis, that is smaller than this share of the largest is round-off and is not stretched.
NEGLIGIBLE_DIRECTION = 1e-8
NEGLIGIBLE_AXIS = 1e-9


def column(track: Track, data: Moments, matchings: dict[str, Matching], drawn_rows: Array) -> Json:
    """The certified "solutions", and for each matching its "rules" in words and its "steps".

    A step of the slider holds a position in "solutions", or None if it has no certified solution.
    """
    steps = {key: matching[track.row.name] for key, matching in matchings.items()}
    lams = {lam for each in steps.values() for lam in each.lams if lam is not None}
    certified = _certified(track, data, sorted(lams, reverse=True))
    solutions = [solution for solution, _ in certified]
    records = [_record(track, solution, certificate) for solution, certificate in certified]
    if solutions:
        for record, scores in zip(records, _scores(track, solutions, drawn_rows), strict=True):
            record["samples"] = _projected(track, scores, drawn_rows).round(SAMPLE_DECIMALS).tolist()
        _add_picture(records, "geometry", geometry.shapes(track, solutions))
        _add_picture(records, "circle", circle.shapes(track, solutions))
    position_of: dict[float | None, int] = {solution.lam: i for i, solution in enumerate(solutions)}
    return {
        "solutions": records,
        "rules": {key: each.rule for key, each in steps.items()},
        "steps": {key: [position_of.get(lam) for lam in each.lams] for key, each in steps.items()},
    }


def unshrunk(track: Track, data: Moments, features: list[int]) -> dict[int, list[float]]:
    """A centroid method's contrasts at λ = 0, by feature."""
    certified = _certified(track, data, [0.0])
    if not certified:
        return {}
    solution, _ = certified[0]
    contrasts = _rounded(solution.coef[:, features].T, PICTURE_DIGITS)
    return dict(zip(features, contrasts, strict=True))


def _certified(track: Track, data: Moments, lams: list[float]) -> list[tuple[Solution, Certificate]]:
    """The solutions at `lams` that exist and pass their certificates."""
    name = track.row.name
    passed = []
    for solution in track.solutions(lams):
        certificate = certify(name, cast(Matrix, data), track.y, solution.lam, solution, diagnose=False)
        if certificate.ok:
            passed.append((solution, certificate))
    return passed


def _record(track: Track, solution: Solution, certificate: Certificate) -> Json:
    """A feature's value is its coefficient in the last row for two classes, or else its column's length."""
    coef = np.atleast_2d(solution.coef)[:, solution.support]
    two_classes = track.y.max() == 1
    values = coef[-1] if two_classes else np.hypot.reduce(coef, axis=0)
    record = {
        "lam": solution.lam,
        "objective": track.row.stated_objective(solution.objective),
        "gap": certificate.gap,
        "verdict": certificate.verdict,
        "features": solution.support.tolist(),
        "values": _rounded(values, COEFFICIENT_DIGITS),
        "length": float(np.hypot.reduce(values, initial=0)),
    }
    if track.row.family == "centroid":
        record["contrasts"] = _rounded(coef.T, PICTURE_DIGITS)
    return record


def _add_picture(records: list[Json], key: str, shapes: list[dict[str, Array]]) -> None:
    """`shapes` has an entry for each record, or is empty if the formulation has no such picture."""
    for record, arrays in zip(records, shapes, strict=False):
        record[key] = {name: _rounded(array, PICTURE_DIGITS) for name, array in arrays.items()}


def _projected(track: Track, scores: Array, rows: Array) -> Array:
    """The samples' scores within [−1, 1]: a row for each axis, of which two classes have one and more two.

    Least squares turns them so that each class faces its own corner of a polygon. Every column and every
    step is then seen from the same side, whatever the signs and the order of its directions.
    """
    n_classes = track.y.max() + 1
    angles = np.pi + 2 * np.pi * track.y[rows] / n_classes
    corners = np.column_stack([np.cos(angles), np.sin(angles)])[:, : n_classes - 1]
    scores = scores - scores.mean(axis=0)
    turn = np.linalg.lstsq(scores, corners, rcond=NEGLIGIBLE_DIRECTION)[0]
    axes = (scores @ turn).T

    middles = (axes.max(axis=1, keepdims=True) + axes.min(axis=1, keepdims=True)) / 2
    axes = axes - middles
    reach = np.abs(axes).max(axis=1, keepdims=True)
    if not reach.any():
        return axes
    return axes / np.maximum(reach, NEGLIGIBLE_AXIS * reach.max())


def _scores(track: Track, solutions: list[Solution], rows: Array) -> list[Array]:
    """For each solution, the rows' projections on its directions, or their class scores less the first."""
    if track.row.family == "centroid":
        path = track.follower.advance(np.array([solution.lam for solution in solutions]))
        class_scores = cast(CentroidPath, path).scores(track.X, rows)
        return list(class_scores[..., 1:] - class_scores[..., :1])
    projections = []
    for solution in solutions:
        support = solution.support
        projections.append(track.X[np.ix_(rows, support)] @ np.atleast_2d(solution.coef)[:, support].T)
    return projections


def _rounded(array: Array, digits: int) -> list[Any]:
    """The array as nested lists, with each float cut to `digits` significant figures."""
    if array.dtype.kind != "f":
        return array.tolist()
    cut = np.vectorize(lambda value: float(f"{value:.{digits}g}"), otypes=[float])
    return cut(array).tolist()
