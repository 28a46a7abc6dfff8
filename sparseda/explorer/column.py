"""What the page holds about one formulation: its certified solutions, as plain data."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from sparseda.core.data import Array
from sparseda.core.solution import Solution
from sparseda.explorer import circle, geometry
from sparseda.explorer.matching import Matching
from sparseda.validation import Certificate, certify
from sparseda.validation.certificates.moments import moments
from sparseda.validation.theorems.track import Track


def column(track: Track, matchings: dict[str, Matching], drawn: Array) -> dict[str, Any]:
    """Each step holds a position in "solutions", or None. An answer that is not certified is left out."""
    name = track.row.name
    lams = {lam for matching in matchings.values() for lam in matching[name].lams if lam is not None}
    proved = _certified(track, sorted(lams, reverse=True))
    solutions = [solution for solution, _ in proved]
    records = [_record(track, *pair, drawn) for pair in proved]
    for picture, shapes in (("geometry", geometry.shapes), ("circle", circle.shapes)):
        for record, found in zip(records, shapes(track, solutions) if solutions else [], strict=False):
            record[picture] = _plain(found, 4)
    place: dict[float | None, int] = {solution.lam: i for i, solution in enumerate(solutions)}
    return {
        "solutions": records,
        "rules": {key: matching[name].rule for key, matching in matchings.items()},
        "steps": {key: list(map(place.get, matching[name].lams)) for key, matching in matchings.items()},
    }


def unshrunk(track: Track, features: Iterable[int]) -> dict[int, Any]:
    """A centroid method's contrasts at λ = 0, by feature."""
    return {j: _plain(solution.coef[:, j], 4) for solution, _ in _certified(track, [0.0]) for j in features}


def _certified(track: Track, lams: list[float]) -> list[tuple[Solution, Certificate]]:
    name, data = track.row.name, moments(track.X, track.y, track.row.name)  # one pass over X serves them all
    judged = [(s, certify(name, data, track.y, s.lam, s, diagnose=False)) for s in track.solutions(lams)]
    return [(solution, certificate) for solution, certificate in judged if certificate.ok]


def _record(track: Track, solution: Solution, certificate: Certificate, drawn: Array) -> dict[str, Any]:
    coef = np.atleast_2d(solution.coef)[:, solution.support]
    values = coef[-1] if track.y.max() == 1 else np.hypot.reduce(coef, axis=0)
    record = {
        "lam": solution.lam,
        "objective": solution.objective,
        "gap": certificate.gap,
        "verdict": certificate.verdict,
        "features": solution.support.tolist(),
        "values": _plain(values, 7),
        "length": float(np.hypot.reduce(values, initial=0)),
        "samples": _projected(track, solution, drawn).round(3).tolist(),
    }
    if track.row.family == "centroid":
        record["contrasts"] = _plain(coef.T, 4)
    return record


def _projected(track: Track, solution: Solution, drawn: Array) -> Array:
    """The samples' projections or class scores, on one axis for two classes and two for more, in [−1, 1].

    Least squares turns them so that each class faces its own corner of a polygon. Every column and every
    step is then seen from the same side, whatever the signs and the order of its directions.
    """
    used, n_classes = solution.support, track.y.max() + 1
    if track.row.family == "centroid":
        scores = track.fast.path(track.X, track.y, [solution.lam]).scores(track.X)[0, drawn]
        scores = scores[:, 1:] - scores[:, :1]
    else:
        scores = track.X[np.ix_(drawn, used)] @ np.atleast_2d(solution.coef)[:, used].T
    scores = scores - scores.mean(axis=0)
    angles = np.pi + 2 * np.pi * track.y[drawn] / n_classes
    corners = np.column_stack([np.cos(angles), np.sin(angles)])[:, : n_classes - 1]
    axes = (scores @ np.linalg.lstsq(scores, corners, rcond=1e-8)[0]).T
    axes = axes - (axes.max(axis=1, keepdims=True) + axes.min(axis=1, keepdims=True)) / 2
    reach = np.abs(axes).max(axis=1, keepdims=True)
    return axes / np.maximum(reach, 1e-9 * reach.max() or 1)


def _plain(value: Any, digits: int) -> Any:
    """Lists in place of arrays, with their numbers cut to `digits` significant figures."""
    if isinstance(value, dict):
        return {key: _plain(item, digits) for key, item in value.items()}
    if isinstance(value, np.ndarray):
        return np.vectorize(lambda x: float(f"{x:.{digits}g}"), otypes=[float])(value).tolist()
    return value
