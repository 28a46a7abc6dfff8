"""One formulation on one data set: choose its λ, solve it twice, and measure how well the answers agree.

The two solvers are independent: `reference` states the problem in cvxpy, and `fast` has its own algorithms.
Each answer is certified, and they are compared by objective, by coefficients and by λ_max.

A formulation is either a direction method, which classifies by Xβ, or a centroid method.
"""

from collections.abc import Mapping
from copy import copy
from time import perf_counter
from typing import Any

import numpy as np

from sparseda.core.data import Array, checked
from sparseda.core.errors import InputError
from sparseda.core.formulations import Formulation
from sparseda.core.solution import Solution
from sparseda.core.types import Labels, Matrix
from sparseda.validation.certificates import can_judge
from sparseda.validation.certificates.verdict import Certificate
from sparseda.validation.oracle import certify
from sparseda.validation.standardizing import z_scores
from sparseda.validation.theorems.results import Measurement
from sparseda.validation.theorems.track import Track

OBJECTIVE_TOLERANCE = 1e-9  # relative
COEF_TOLERANCE = 1e-6  # relative to the largest coefficient
LAMBDA_MAX_TOLERANCE = 1e-6  # A λ_max may divide by the tiny gap between the two largest mean differences.
_FIT_TOLERANCE = COEF_TOLERANCE / 100  # Xβ is unique and well conditioned, so it is held to more.

# An objective near 0 is compared relative to this share of the objective at λ_max.
_OBJECTIVE_FLOOR = 1e-6

# Two answers whose objectives and gaps are this small, which is rounding, are equally good minimisers.
_TIED_OBJECTIVES = 1e-13
_TIED_GAPS = 1e-12

_EXACT_FIT = 1e-4  # Features whose relative residual is under this fit the labels exactly.

_SHARES_OF_LAMBDA_MAX = (0.1, 0.5, 0.9)  # The default λ is the first at which an answer can be judged.
_SHARE_IF_ALTERNATING = 0.55  # The rounds of an alternating method multiply as λ falls.

_NOTES_ON_VERDICTS = {
    "stationary": "certified as a stationary point, as the problem is not convex",
    "matches": "matches the published iteration, which has no minimum to prove",
}


class Problem:
    """A formulation, with its data and options. With `standardize`, a direction method gets z-scores."""

    def __init__(
        self, formulation: Formulation, X: Matrix, y: Labels, standardize: bool, options: Mapping[str, Any]
    ) -> None:
        data = checked(X, y, formulation)
        self.formulation = formulation
        self.name = formulation.name
        self.is_direction_method = formulation.family == "direction"
        self.X = z_scores(data.X) if standardize and self.is_direction_method else data.X
        self.y = data.y
        self.n_classes = len(data.classes)
        self.options = options
        self.fast = formulation.witness("fast")
        self.reference = formulation.witness("reference")
        self.lambda_max = self.reference.lambda_max(self.X, self.y, **options)

    def default_lam(self) -> float:
        """A tenth of λ_max, or more if that would be slow in cvxpy or would have no solution."""
        if self.is_direction_method and not self.formulation.convex and self.n_classes > 2:
            return float(f"{_SHARE_IF_ALTERNATING * self.lambda_max:.1g}")

        threshold = (
            self.fast.threshold(self.X, self.y, **self.options) if self.formulation.has_threshold else 0
        )
        if threshold > self.lambda_max / 20:
            # A tenth of λ_max would be near the threshold or under it. Go a quarter of the way up instead,
            # and a little above the threshold even where that is λ_max itself.
            return threshold + max(self.lambda_max - threshold, self.lambda_max / 1000) / 4

        lams = [float(f"{share * self.lambda_max:.2g}") or 1.0 for share in _SHARES_OF_LAMBDA_MAX]
        for lam in lams:
            if can_judge(self.formulation, self.X, self.y, lam, **self.options):
                return lam
        return lams[0]

    def lam_of_size(self, size: int) -> float:
        """A λ that selects `size` features, or the last before the path jumps over that number."""
        name = self.name.upper()
        if self.formulation.function:
            raise InputError(f"{name} has no fast path on which to look for a size, so give its λ")
        # Going on to one more feature shows where the stretch with this size ends.
        track = Track(self.formulation, self.X, self.y, size + 1, **self.options)
        (lam,) = track.of_sizes([size])
        if lam is None:
            raise InputError(
                f"{name}'s path ends before it has {size:,} features; ask for fewer, or give its λ"
            )
        return lam

    def measure(self, lam: float) -> tuple[Measurement, Solution]:
        """How the two solvers agree at λ, and the reference solution."""
        if self.fast is self.reference:  # A user's statement is its own only solver.
            return self._measure_reference_alone(lam)
        self._timed_solve(self.fast, lam)  # This compiles the kernels, which must not count in the time.
        fast, fast_seconds = self._timed_solve(self.fast, lam)
        reference, reference_seconds = self._timed_solve(self.reference, lam)
        fast_certificate = self._certify(lam, fast)
        reference_certificate = self._certify(lam, reference)

        sparsest, _ = self._timed_solve(self.fast, self.lambda_max or lam)
        floor = _OBJECTIVE_FLOOR * abs(sparsest.objective)
        objective_difference = relative_difference(fast.objective, reference.objective, floor)
        coef_difference = relative_difference(fast.coef, reference.coef)
        largest_gap = max(fast_certificate.gap, reference_certificate.gap)
        equally_good = objective_difference < _TIED_OBJECTIVES and largest_gap < _TIED_GAPS
        fast_lambda_max = self.fast.lambda_max(self.X, self.y, **self.options)

        # Each possible fault, and whether the check for it passes.
        checks = {
            f"the fast answer is {fast_certificate.verdict}": fast_certificate.ok,
            f"the reference answer is {reference_certificate.verdict}": reference_certificate.ok,
            "the objectives differ": objective_difference <= OBJECTIVE_TOLERANCE,
            "the coefficients differ": equally_good or self.same_fit(fast.coef, reference.coef),
            f"lambda_max is {fast_lambda_max!r} in fast": (
                relative_difference(fast_lambda_max, self.lambda_max) <= LAMBDA_MAX_TOLERANCE
            ),
        }
        faults = [fault for fault, passes in checks.items() if not passes]
        measurement = Measurement(
            name=self.name,
            lam=lam,
            lambda_max=self.lambda_max,
            objective=fast.objective,
            features=len(fast.support),
            objective_difference=objective_difference,
            coef_difference=coef_difference,
            gap=fast_certificate.to_dict()["gap"],
            verdict=fast_certificate.verdict,
            reference_seconds=reference_seconds,
            fast_seconds=fast_seconds,
            faults=faults,
            notes=[] if faults else _notes(fast_certificate.verdict, coef_difference),
        )
        return measurement, reference

    def same_fit(self, first: Array, second: Array) -> bool:
        """Whether two answers are equal, but for how they share weight between collinear columns."""
        if relative_difference(first, second) <= COEF_TOLERANCE:
            return True
        if not self.is_direction_method:
            return False
        centred = self.X - self.X.mean(axis=0)
        return relative_difference(centred @ first.T, centred @ second.T) <= _FIT_TOLERANCE

    def fits_exactly(self, features: Array) -> bool:
        """Whether these features, as any n − 1 do, have a combination that is constant in both classes."""
        columns = self.X[:, features] - self.X[:, features].mean(axis=0)
        target = self.y - self.y.mean()
        fitted = columns @ np.linalg.lstsq(columns, target)[0]
        return relative_difference(fitted, target) < _EXACT_FIT

    def _measure_reference_alone(self, lam: float) -> tuple[Measurement, Solution]:
        # A statement's solver remembers what it has solved. A copy does not, and so can be timed.
        solution, seconds = self._timed_solve(copy(self.reference), lam)
        certificate = self._certify(lam, solution)
        measurement = Measurement(
            name=self.name,
            lam=lam,
            lambda_max=self.lambda_max,
            objective=solution.objective,
            features=len(solution.support),
            objective_difference=None,
            coef_difference=None,
            gap=certificate.to_dict()["gap"],
            verdict=certificate.verdict,
            reference_seconds=seconds,
            fast_seconds=None,
            faults=[] if certificate.ok else [f"the reference answer is {certificate.verdict}"],
            notes=list(certificate.notes),
        )
        return measurement, solution

    def _timed_solve(self, solver: Any, lam: float) -> tuple[Solution, float]:
        start = perf_counter()
        solution = solver.solve(self.X, self.y, lam, **self.options)
        return solution, perf_counter() - start

    def _certify(self, lam: float, solution: Solution) -> Certificate:
        return certify(self.formulation, self.X, self.y, lam, solution, prove=False, **self.options)


def relative_difference(first: float | Array, second: float | Array, floor: float = 0.0) -> float:
    """The largest difference, over the largest entry of either or over `floor` if that is larger."""
    scale = max(np.abs(first).max(), np.abs(second).max(), floor)
    return float(np.abs(first - second).max() / scale) if scale else 0.0


def _notes(verdict: str, coef_difference: float) -> list[str]:
    """What to say of two answers that have passed every check."""
    notes = []
    if verdict in _NOTES_ON_VERDICTS:
        notes.append(_NOTES_ON_VERDICTS[verdict])
    if coef_difference > COEF_TOLERANCE:
        notes.append("the minimiser is not unique, and the two answers are equally good")
    return notes
