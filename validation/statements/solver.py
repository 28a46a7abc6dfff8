"""The solver of a user's statement: `reference.run`, with a cache of what it has solved."""

import hashlib
import pickle
from collections.abc import Mapping
from copy import copy
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.error import SolverError as CvxpyError

from sparseda.core.data import Array
from sparseda.core.errors import InputError, NoSolutionError, SolverError
from sparseda.core.formulations import Formulation
from sparseda.core.options import nonnegative
from sparseda.core.solution import Solution
from sparseda.core.types import Labels, Matrix
from sparseda.reference._support.inputs import checked_data
from sparseda.reference._support.sample import statistics
from sparseda.reference._support.solver import run
from sparseda.validation.certificates.declaration import Layout
from sparseda.validation.protocol.call import taken
from sparseda.validation.statements.path_end import FINE, ROUGH, Precision, end_of_path
from sparseda.validation.statements.stated import Source, Stated

# The cache holds this many solves, which is enough for the search and the diagnosis on one case.
_CACHE_SIZE = 256

# If the fine λ_max is this many times the rough one, the path only tends to its end, as under a ridge.
_NEVER_ENDS = 30


class Optimum(NamedTuple):
    """The solution, and the value there of each of the problem's variables."""

    solution: Solution
    values: list[Array]


class Solved(NamedTuple):
    """The layout of a problem's answer, and its optimum or the error that stands in place of one."""

    layout: Layout
    outcome: Optimum | Exception

    @property
    def has_optimum(self) -> bool:
        return isinstance(self.outcome, Optimum)

    def optimum(self) -> Optimum:
        """The optimum. If there is none, this raises the error afresh."""
        if isinstance(self.outcome, Exception):
            raise copy(self.outcome)
        return self.outcome


class _CacheEntry(NamedTuple):
    """An option that cannot be pickled is known by its `id`, so the entry keeps the options alive."""

    solved: Solved
    options: dict[str, Any]


class Solver:
    """`problem`, `solve` and `lambda_max` for a statement, as a module of `reference` has them."""

    def __init__(self, formulation: Formulation, source: Source) -> None:
        self.formulation = formulation
        self.source = source
        self._cache: dict[bytes, _CacheEntry] = {}

    def __getstate__(self) -> dict[str, Any]:
        """The cache does not travel to another process."""
        return {**vars(self), "_cache": {}}

    def problem(self, X: Matrix, y: Labels, lam: float, **options: Any) -> cp.Problem:
        """The problem, unsolved."""
        return self.stated(X, y, lam, options).problem

    def solve(self, X: Matrix, y: Labels, lam: float, **options: Any) -> Solution:
        """The solution, in a copy that the caller may change."""
        solution = self.solved(X, y, lam, options).optimum().solution
        return Solution(solution.coef.copy(), solution.lam, solution.objective)

    def lambda_max(self, X: Matrix, y: Labels, **options: Any) -> float:
        """The λ from which the answer stays put. A path that only tends to its end gets a rough value."""
        rough = self.find_lambda_max(X, y, options, ROUGH)
        fine = self.find_lambda_max(X, y, options, FINE)
        return fine if fine < _NEVER_ENDS * rough else rough

    def stated(self, X: Matrix, y: Labels, lam: float, options: Mapping[str, Any]) -> Stated:
        """A new call of the statement."""
        values, codes = checked_data(X, y, self.formulation)
        return Stated(self.source, values, codes, nonnegative(lam), self.formulation.filled(options))

    def solved(self, X: Matrix, y: Labels, lam: float, options: Mapping[str, Any]) -> Solved:
        """The problem is solved once, however many answers are then compared with it."""
        values, codes = checked_data(X, y, self.formulation)
        key = _cache_key(values, codes, lam, self.formulation.filled(options))
        entry = self._cache.get(key)
        if entry is None:
            entry = _CacheEntry(_solve(self.stated(values, codes, lam, options), lam), dict(options))
            self._cache[key] = entry
            for oldest in list(self._cache)[:-_CACHE_SIZE]:
                self._cache.pop(oldest, None)  # another thread may have been first
        return entry.solved

    def find_lambda_max(
        self, X: Matrix, y: Labels, options: Mapping[str, Any], precision: Precision
    ) -> float:
        """The user's own λ_max, or else the λ from which the answer stays put; 0 if it never moves."""
        values, codes = checked_data(X, y, self.formulation)
        own = self.source.lambda_max
        if own is not None:
            given = own(np.array(values), np.array(codes), **taken(own, self.formulation.filled(options)))
            return nonnegative(given, "the statement's lambda_max")

        sample = statistics(values, codes)
        spread = sample.centred.std(axis=0)

        def effects(lam: float) -> Array | None:
            """The coefficients in units of their columns' spreads, if there is a solution."""
            try:
                return self.solve(values, codes, lam, **options).coef * spread
            except (InputError, SolverError):
                return None

        # λ may go with the mean differences, with their square or with neither, and with n or not. So the
        # first guess is between those with and without n, and the last is beyond them all.
        guess = float(np.ptp(sample.means, axis=0).max() or spread.max()) * sample.n**0.5 / 2
        guesses = [guess, 64 * guess, 1e5 * max(guess, 1, spread.max() ** 2)]
        return end_of_path(effects, guesses, precision)


def run_or_raise(problem: cp.Problem) -> cp.Problem:
    """As `reference.run`, where all that keeps Clarabel from a checked result is a `SolverError`."""
    try:
        return run(problem)
    except NoSolutionError:
        raise
    except (InputError, CvxpyError) as error:
        raise SolverError(str(error)) from None


def _solve(stated: Stated, lam: float) -> Solved:
    variables = tuple((name, variable.shape) for name, variable in stated.others_by_name.items())
    layout = Layout(stated.coef_shape, stated.features_first, variables)
    try:
        objective = float(run_or_raise(stated.problem).value)
    except (NoSolutionError, SolverError) as error:
        return Solved(layout, copy(error))  # a copy has no traceback to keep the problem alive
    coef = np.array(stated.answer.value)
    solution = Solution(coef.T if layout.transposed else coef, float(lam), objective)
    return Solved(layout, Optimum(solution, [variable.value for variable in stated.variables]))


def _cache_key(X: Array, y: Array, lam: float, options: Mapping[str, Any]) -> bytes:
    identities = {name: _identity(value) for name, value in options.items()}
    rest = repr((X.shape, float(lam), identities)).encode()
    return hashlib.sha256(X.tobytes() + y.tobytes() + rest).digest()


def _identity(value: object) -> bytes | int:
    """What tells an option's value from another: its contents if they can be read, or else the object."""
    try:
        return pickle.dumps(value)
    except (pickle.PicklingError, AttributeError, TypeError):
        return id(value)
