"""One call of a user's statement, checked, with the variable that is its answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

from sparseda.core.data import Array, SparseArray
from sparseda.core.errors import InputError, SolverError
from sparseda.validation.certificates.answers import ABOUT, CLAIMS
from sparseda.validation.protocol.call import describe

_HOW_TO_DECLINE = "If it is not meant for such input, have it raise NotImplementedError"


@dataclass(frozen=True)
class Source:
    """What a user gave to `Statement`, whose docstring describes each field."""

    name: str
    function: Callable[..., cp.Problem]
    answer: str | None
    classes: tuple[int, int] | None
    lambda_max: Callable[..., float] | None


class Stated:
    """The convex `problem` that a statement gives for checked data, where y holds the class codes.

    `answer` is one of its `variables`. `cost` is its objective times `sign`, which makes it one to minimise.
    A fault in the statement is an `InputError`, and input that it declines is a `SolverError`.
    """

    def __init__(self, source: Source, X: Array, y: Array, lam: float, options: Mapping[str, Any]) -> None:
        self._source = source
        self._X = X
        self._y = y
        self._lam = lam
        self._options = options
        self._n_classes = int(y.max()) + 1

        self._check_classes()
        self.problem = self._call()
        self._check_problem()
        self.variables = self.problem.variables()
        self.answer = _answer_variable(source, self.variables, n_features=X.shape[1])
        self.sign = -1 if isinstance(self.problem.objective, cp.Maximize) else 1
        self.cost = self.problem.objective.expr * self.sign

    @cached_property
    def features_first(self) -> bool:
        """Whether the answer has a row for each feature. If it is square, one more column of X tells."""
        p = self._X.shape[1]
        if self.answer.shape != (p, p):
            return self.answer.shape[-1] != p
        wider_X = np.column_stack([self._X, self._X[:, 0]])
        try:
            wider = Stated(self._source, wider_X, self._y, self._lam, self._options)
        except (InputError, SolverError):
            return False
        return wider.answer.shape == (p + 1, p)

    @property
    def coef_shape(self) -> tuple[int, ...]:
        """The answer's shape with the features last, as all generic code has it."""
        return self.answer.shape[::-1] if self.features_first else self.answer.shape

    @property
    def others_by_name(self) -> dict[str, cp.Variable]:
        """The other variables that an answer may hold: those with names, and the intercept.

        If just one of them has at most an entry for each class, that is the intercept, whatever its name.
        """
        others = [variable for variable in self.variables if variable is not self.answer]
        named = {variable.name(): variable for variable in others if variable.name() != f"var{variable.id}"}
        small = [variable for variable in others if variable.size <= self._n_classes]
        if len(small) == 1:
            named.setdefault("intercept", small[0])
        return {name: variable for name, variable in named.items() if name not in ("coef", *ABOUT, *CLAIMS)}

    def assign(self, values: list[Array]) -> None:
        """Give each variable its value, or the nearest that its attributes allow."""
        for variable, value in zip(self.variables, values, strict=True):
            variable.project_and_assign(value)

    @property
    def _subject(self) -> str:
        return f"the statement {self._source.name}"

    @property
    def _input(self) -> str:
        n, p = self._X.shape
        return f"{n:,} × {p:,} data in {self._n_classes} classes at λ = {self._lam:.6g}"

    def _check_classes(self) -> None:
        if self._source.classes is None:
            return
        fewest, most = self._source.classes
        if not fewest <= self._n_classes <= most:
            raise InputError(
                f"{self._subject} is for {fewest} to {most} classes, but y has {self._n_classes}"
            )

    def _call(self) -> cp.Problem:
        """The function gets copies of the data, since it may write to them."""
        try:
            return self._source.function(np.array(self._X), np.array(self._y), self._lam, **self._options)
        except NotImplementedError as error:
            reason = f": {error}" if str(error) else ""
            raise SolverError(f"the statement declines {self._input}{reason}") from None
        except Exception as error:
            message = f"{self._subject} raised {describe(error)} on {self._input}. {_HOW_TO_DECLINE}"
            raise InputError(message) from error

    def _check_problem(self) -> None:
        problem = self.problem
        if not isinstance(problem, cp.Problem):
            raise InputError(f"{self._subject} must return a cvxpy.Problem, not {type(problem).__name__}")
        if any(_is_missing(leaf.value) for leaf in (*problem.constants(), *problem.parameters())):
            raise InputError(
                f"{self._subject} has NaN or an empty parameter on {self._input}. {_HOW_TO_DECLINE}"
            )
        if not problem.is_dcp() or problem.is_mixed_integer():
            raise InputError(f"{self._subject} is not convex by cvxpy's rules: {_why_not_convex(problem)}")


def _is_missing(value: Array | SparseArray | None) -> bool:
    """Whether a constant has no value, or holds a NaN. The sum is a quick test, but ∞ − ∞ is NaN too."""
    if value is None:
        return True
    return bool(np.isnan(value.sum()) and (value != value).sum())


def _why_not_convex(problem: cp.Problem) -> str:
    if not problem.objective.is_dcp():
        return f"the curvature of the objective is {problem.objective.expr.curvature.lower()}"
    for index, constraint in enumerate(problem.constraints):
        if not constraint.is_dcp():
            return f"constraint {index} (counting from 0) is not"
    return "it has an integer variable"


def _answer_variable(source: Source, variables: list[cp.Variable], n_features: int) -> cp.Variable:
    """The variable that was named as the answer. If none was, the one called "beta" or else the only one."""
    name = source.answer or "beta"
    candidates = [variable for variable in variables if variable.name() == name]
    if not candidates and not source.answer:
        candidates = variables
    if len(candidates) != 1:
        names = ", ".join(variable.name() for variable in variables) or "none"
        raise InputError(
            f"the statement {source.name} has no one answer variable: its variables are {names}. Make one "
            f'cp.Variable(..., name="{name}"), or name another with Statement({source.name}, answer=...)'
        )
    answer = candidates[0]
    if answer.ndim > 2 or n_features not in answer.shape or answer.is_complex():
        raise InputError(
            f"the answer of the statement {source.name} must be real, with an entry, a row or a column for "
            f"each of the {n_features:,} features, but has shape {answer.shape}; give an intercept a "
            "variable of its own"
        )
    return answer
