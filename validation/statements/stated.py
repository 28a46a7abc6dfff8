"""One call of a statement, checked, with the variable that is its answer."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import InputError, SolverError
from sparseda.validation.protocol.call import describe


class Stated:
    """The `problem` that the `Statement` `row` gives for checked data. `cost` is to be minimised."""

    def __init__(self, row: Any, X: Array, y: Array, lam: float, options: Mapping[str, Any]) -> None:
        self._call, (n, p), k = (row, X, y, lam, options), X.shape, int(y.max()) + 1
        where = f"{n:,} × {p:,} data in {k} classes at λ = {lam:.6g}"
        decline = "If it is not meant for such input, have it raise NotImplementedError"
        fewest, most = row.stated_classes or (k, k)
        if not fewest <= k <= most:
            raise InputError(f"the statement {row.name} is for {fewest} to {most} classes, but y has {k}")
        try:
            self.problem = problem = row.function(np.array(X), np.array(y), lam, **options)
        except NotImplementedError as error:
            raise SolverError(f"the statement declines {where}: {error}".removesuffix(": ")) from None
        except Exception as error:
            raise InputError(
                f"the statement {row.name} raised {describe(error)} on {where}. {decline}"
            ) from error
        if not isinstance(problem, cp.Problem):
            raise InputError(
                f"the statement {row.name} must return a cvxpy.Problem, not {type(problem).__name__}"
            )
        if any(_has_nan(leaf.value) for leaf in (*problem.constants(), *problem.parameters())):
            raise InputError(f"the statement {row.name} has NaN or an empty parameter on {where}. {decline}")
        if not problem.is_dcp() or problem.is_mixed_integer():
            raise InputError(
                f"the statement {row.name} is not convex by cvxpy's rules: {_not_convex(problem)}"
            )
        self.variables = problem.variables()
        self.answer = _answer(row, self.variables, p)
        self.cost = problem.objective.expr * (-1 if isinstance(problem.objective, cp.Maximize) else 1)

    @cached_property
    def features_first(self) -> bool:
        """Whether the answer has a row for each feature. If it is square, one more column of X tells."""
        row, X, y, lam, options = self._call
        shape, p = self.answer.shape, X.shape[1]
        if shape == (p, p):
            with suppress(InputError, SolverError):
                return Stated(row, np.column_stack([X, X[:, 0]]), y, lam, options).answer.shape == (p + 1, p)
        return shape[-1] != p

    @property
    def coef_shape(self) -> tuple[int, ...]:
        """The answer's shape with the features last, as all generic code has it."""
        return self.answer.shape[:: -1 if self.features_first else 1]

    def place(self, values: list[Array]) -> None:
        """Give each variable its value, or the nearest that its attributes allow."""
        for variable, value in zip(self.variables, values, strict=True):
            variable.project_and_assign(value)


def _has_nan(value: Any) -> bool:
    return value is None or bool(np.isnan(value.sum()) and (value != value).sum())  # sparse or dense


def _not_convex(problem: cp.Problem) -> str:
    if not problem.objective.is_dcp():
        return f"the curvature of the objective is {problem.objective.expr.curvature.lower()}"
    bad = [i for i, constraint in enumerate(problem.constraints) if not constraint.is_dcp()]
    return f"constraint {bad[0]} (counting from 0) is not" if bad else "it has an integer variable"


def _answer(row: Any, variables: list[cp.Variable], p: int) -> cp.Variable:
    name = row.answer or "beta"
    named = [variable for variable in variables if variable.name() == name]
    if len(found := named or ([] if row.answer else variables)) != 1:
        names = ", ".join(variable.name() for variable in variables) or "none"
        raise InputError(
            f"the statement {row.name} has no one answer variable: its variables are {names}. Make one "
            f'cp.Variable(..., name="{name}"), or name another with Statement({row.name}, answer=...)'
        )
    if found[0].ndim > 2 or p not in found[0].shape or found[0].is_complex():
        raise InputError(
            f"the answer of the statement {row.name} must be real, with an entry, a row or a column for each "
            f"of the {p:,} features, but has shape {found[0].shape}; give an intercept a variable of its own"
        )
    return found[0]
