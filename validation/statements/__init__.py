"""A user's own cvxpy statement, as a row that declares less than ours and whose witnesses are made for it."""

import inspect
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from sparseda.core.declaration import ANY_CLASSES, Formulation, Option, Witness
from sparseda.core.errors import InputError, SolverError
from sparseda.core.options import count
from sparseda.validation.statements.judge import SolverCertificate
from sparseda.validation.statements.solver import Solver
from sparseda.validation.statements.stated import Stated


class Statement(Formulation):
    """`function(X, y, lam)` returns a convex `cvxpy.Problem`. `y` holds the class codes 0..K−1.

    The function's other parameters are the formulation's options. A bare function does as well, unless:

    - `answer`: the name of the variable that solvers return, if it is neither "beta" nor the only one.
    - `classes`: the fewest and the most classes. By default an audit draws two if the answer is a vector or
      the function fails on three, and otherwise any number.
    - `lambda_max(X, y)`: the top of the range of λ, in place of a search. It gets the options that it takes.
    """

    __eq__, __hash__ = object.__eq__, object.__hash__
    certifies_sparse = False

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        answer: str | None = None,
        classes: tuple[int, int] | None = None,
        lambda_max: Callable[..., float] | None = None,
    ) -> None:
        if not callable(function) or not (lambda_max is None or callable(lambda_max)):
            raise InputError("a statement and its lambda_max must be functions")
        if classes is not None:
            if np.shape(classes) != (2,):
                raise InputError(f"classes must be a pair, the fewest and the most, not {classes!r}")
            fewest = count(classes[0], "the fewest classes", 2)
            classes = fewest, count(classes[1], "the most classes", fewest)
        self.answer, self.stated_classes, self.top = answer, classes, lambda_max
        plain = getattr(function, "func", function)  # a partial's
        name = getattr(plain, "__name__", "")
        super().__init__(
            name if name.isidentifier() else "statement",
            (inspect.getdoc(plain) or "Your own statement").partition("\n")[0],
            "direction",
            options=_options(function),
            costly=True,
            function=function,
        )
        self._solver = Solver(self)

    def __repr__(self) -> str:
        return f"Statement({self.name})"

    def witness(self, kind: Witness) -> Any:
        """Its `reference` solver is also the fastest that it has."""
        return SolverCertificate(self._solver) if kind == "validation.certificates" else self._solver

    def coef_shape(self, n_classes: int, n_features: int) -> tuple[int, ...]:
        return self._example(n_classes, n_features).coef_shape

    @cached_property
    def classes(self) -> tuple[int, int]:
        if self.stated_classes:
            return self.stated_classes
        try:
            several = self._example(3, 12).answer.ndim == 2
        except (InputError, SolverError):
            several = False
        return (2, ANY_CLASSES if several else 2)

    def _example(self, n_classes: int, n_features: int) -> Stated:
        y = np.arange(7 * n_classes) % n_classes
        X = np.random.default_rng(0).standard_normal((len(y), n_features))
        return Stated(self, X, y, 1.0, self.defaults)


def _options(function: Callable[..., Any]) -> dict[str, Option]:
    """The parameters after the first three. One with no default is None until it is given."""
    signature = inspect.signature(function)
    try:
        taken = signature.bind_partial("X", "y", "lam").arguments
    except TypeError:
        raise InputError(f"a statement must take (X, y, lam), but this one takes {signature}") from None
    return {
        name: Option(None if each.default is each.empty else each.default, flag=None)
        for name, each in signature.parameters.items()
        if name not in taken and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }
