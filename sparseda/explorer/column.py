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
from sparseda.explorer.matching import Matching, Step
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
    """The certified "solutions", and for each matching its "rules" in words, its "steps" and its "reasons".

    A step of the slider holds a position in "solutions". If it holds None, its reason says why.
    """
    schedules = {key: matching[track.row.name] for key, matching in matchings.items()}
    lams = {step.lam for schedule in schedules.values() for step in schedule.steps if step.lam is not None}
    certified = _certified(track, data, sorted(lams, reverse=True))
    solutions = [solution for solution, _ in certified]
    records = [_record(track, solution, certificate) for solution, certificate in certified]
    if solutions:
        for record, scores in zip(records, _scores(track, solutions, drawn_rows), strict=True):
            record["samples"] = _projected(track, scores, drawn_rows).round(SAMPLE_DECIMALS).tolist()
        _add_picture(records, "geometry", geometry.shapes(track, solutions))
        _add_picture(records, "circle", circle.shapes(track, solutions))

    position_of: dict[float | None, int] = {solution.lam: i for i, solution in enumerate(solutions)}
    rules, positions, reasons = {}, {}, {}
    for key, (rule, steps) in schedules.items():
        rules[key] = rule
        positions[key] = [position_of.get(step.lam) for step in steps]
        reasons[key] = ["" if step.lam in position_of else _why_empty(track, step) for step in steps]
    return {"solutions": records, "rules": rules, "steps": positions, "reasons": reasons}


def unshrunk(track: Track, data: Moments, features: list[int]) -> Json | None:
    """A centroid method's solution at λ = 0: its "contrasts" by feature, and its "length"."""
    certified = _certified(track, data, [0.0])
    if not certified:
        return None
    solution, _ = certified[0]
    contrasts = _rounded(solution.coef[:, features].T, PICTURE_DIGITS)
    return {
        "contrasts": dict(zip(features, contrasts, strict=True)),
        "length": _length(_values(track, solution)),
    }


def _why_empty(track: Track, step: Step) -> str:
    if step.lam is None:
        return step.reason
    if track.solutions([step.lam]):
        return f"The solver's answer at λ = {step.lam} did not pass its certificate."
    return f"The solver found no solution at λ = {step.lam}."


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
    values = _values(track, solution)
    record = {
        "lam": solution.lam,
        "objective": track.row.stated_objective(solution.objective),
        "gap": certificate.gap,
        "verdict": certificate.verdict,
        "features": solution.support.tolist(),
        "values": _rounded(values, COEFFICIENT_DIGITS),
        "length": _length(values),
    }
    if track.row.family == "centroid":
        record["contrasts"] = _rounded(solution.coef[:, solution.support].T, PICTURE_DIGITS)
    return record


def _values(track: Track, solution: Solution) -> Array:
    """Each selected feature's coefficient in the last row for two classes, or else its column's length."""
    coef = np.atleast_2d(solution.coef)[:, solution.support]
    two_classes = track.y.max() == 1
    return coef[-1] if two_classes else np.hypot.reduce(coef, axis=0)


def _length(values: Array) -> float:
    return float(np.hypot.reduce(values, initial=0))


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
