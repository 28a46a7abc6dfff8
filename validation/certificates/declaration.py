"""What a formulation's certificate declares, and the problems that it can be asked about.

The module `certificates/name.py` of each formulation holds a `Certifier` called `CERTIFIER`. The oracle, the
diagnosis, the audits and the explorer know a certificate only through its fields.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from sparseda.core.data import Array
from sparseda.core.formulations import Formulation
from sparseda.validation.certificates.evidence import Evidence
from sparseda.validation.certificates.maps import Image, Theorem
from sparseda.validation.certificates.moments import Moments

Shape = tuple[int, ...]

# An iteration may leave traces of every feature, which would outvote those that it selects. Effects under the
# first share of the largest are traces if they are the majority, and those under the second always are.
_LIKELY_TRACE = 1e-3
_CERTAIN_TRACE = 1e-5


class Layout(NamedTuple):
    """The shape of `coef` with the features last, and whether answers come with the features first.

    `variables` has the name and the shape of each other variable that a statement lets an answer hold.
    """

    shape: Shape
    transposed: bool
    variables: tuple[tuple[str, Shape], ...] = ()


def _no_parts(n_classes: int, n_features: int) -> dict[str, Shape]:
    return {}


@dataclass(frozen=True, kw_only=True)
class Certifier:
    """How the answers to one formulation are judged. Only `examine` and `lambda_max` are required.

    Below, `data` is the problem's `Moments`, and `options` are all of the formulation's options, checked.

    Attributes
    ----------
    examine : callable
        `examine(data, lam, answer, tol, **options)` returns the `Evidence` on an answer.
    lambda_max : callable
        `lambda_max(data, **options)` is the λ from which the solution no longer changes.
    parts : callable
        `parts(n_classes, n_features)` gives the shape of each part that an answer may hold beside `coef`.
        A first size of −1 stands for any number of rows.
    by_direction : tuple of str
        If directions come one at a time, the parts with a row for each. `examine` must then accept the first
        few rows alone.
    no_solution_below : callable, optional
        `no_solution_below(data, ray, tol)` is the λ under which `ray` proves that there is no solution.
    has_best_known : bool
        Whether the `fast` module has `best_known(X, y, lam, **options)`, which gives the parts of the lowest
        answer that a thorough search finds. A stationary answer is ranked against that one.
    is_rotatable : bool
        Whether a proved minimiser's directions, in any other orthonormal basis, are as good an answer. For
        one direction that is a change of sign.
    rule : {"lda", "nearest centroid"} or None
        How a direction method classifies its projections: by LDA with the class shares as priors, or by the
        plain distance. With None, an answer's predictions are not checked.
    implied : callable, optional
        `implied(data, coef, **options)` gives the λ that each selected feature's own optimality condition
        asks for. They agree if `coef` is optimal at any λ.
    mistakes : tuple of callable
        Each takes the problem asked, and yields problems that a faulty solver may have solved in its place.
    code_distance : callable, optional
        For a regression on coded classes, `code_distance(data)` is the distance between two classes' codes.
    well_posed : callable, optional
        `well_posed(data, **options)` is false for data that have no one answer, which an audit avoids.
    theorem : Theorem, optional
        The map to this formulation's path from another's.
    maps : tuple of callable
        The functions `a_to_b` in this module, which are public as `validation.theorems.a_to_b`.
    identities : mapping
        By title, functions `(reference, X, y, solution, **options)` that reach a solution's `coef` by another
        route. `compare` tries them with more than two classes.
    layout : callable, optional
        `layout(data, lam, **options)` gives the `Layout`, if the formulation's `coef_shape` cannot.
    rough_lambda_max : callable, optional
        A cheaper `lambda_max`, which is good enough to choose a range of λ.
    obstacle : callable, optional
        For a certificate that rests on a solver, `obstacle(data, lam, **options)` says why that solver finds
        no solution, or is None if it finds one.
    with_ridge : callable, optional
        `with_ridge(asked, ridge)` is the problem with a stray ridge, where a ridge is not an option.
    """

    # What verdicts rest on.
    examine: Callable[..., Evidence]
    lambda_max: Callable[..., float]
    parts: Callable[[int, int], dict[str, Shape]] = _no_parts
    by_direction: tuple[str, ...] = ()
    no_solution_below: Callable[..., float] | None = None
    has_best_known: bool = False
    is_rotatable: bool = False
    rule: Literal["lda", "nearest centroid"] | None = "lda"

    # What the diagnosis and the audits use.
    implied: Callable[..., Array] | None = None
    mistakes: tuple[Callable[["Neighbour"], "Neighbours"], ...] = ()
    code_distance: Callable[[Moments], float] | None = None
    well_posed: Callable[..., bool] | None = None

    # How it relates to other formulations.
    theorem: Theorem | None = None
    maps: tuple[Callable[..., Image], ...] = ()
    identities: Mapping[str, Callable[..., Array]] = field(default_factory=dict)

    # What a certificate adds if it rests on a solver, as that of a user's statement does.
    layout: Callable[..., Layout] | None = None
    rough_lambda_max: Callable[..., float] | None = None
    obstacle: Callable[..., str | None] | None = None
    with_ridge: Callable[["Neighbour", float], "Neighbour"] | None = None


def certifier(formulation: Formulation) -> Certifier:
    """What the formulation's certificate declares."""
    return formulation.witness("validation.certificates").CERTIFIER


@dataclass(frozen=True, eq=False)
class Neighbour:
    """A problem, with a candidate's coefficients in its terms: the problem asked, or one that is like it.

    `text` says how it differs from the problem asked. `n_fitted` counts the numbers in it that were fitted
    to the coefficients, each of which makes a good fit less surprising.
    """

    formulation: Formulation
    data: Moments
    options: dict[str, Any]
    coef: Array
    text: str = ""
    n_fitted: int = 0

    @property
    def certifier(self) -> Certifier:
        """What the formulation's certificate declares."""
        return certifier(self.formulation)

    @property
    def checked_options(self) -> dict[str, Any]:
        """Every option, in the form that the certificate takes."""
        return self.formulation.checked(self.options, *self.data.means.shape)

    @property
    def effects(self) -> Array:
        """The size of each feature's part in the answer, whatever the feature's units."""
        sizes = np.abs(np.atleast_2d(self.coef)).max(axis=0)
        if self.formulation.family == "direction":
            return sizes * self.data.spread
        return sizes

    def examine(self, lam: float, tol: float, **parts: Array) -> Evidence:
        """The evidence on the coefficients with any other `parts`, or on another `coef`."""
        answer = {"coef": self.coef, **parts}
        return self.certifier.examine(self.data, lam, answer, tol, **self.checked_options)

    def implied(self, factor: float = 1.0) -> Array:
        """The λ that each feature of `factor`·coef asks for. It is empty if the certificate cannot say."""
        implied = self.certifier.implied
        if implied is None:
            return np.zeros(0)
        shares = self.effects / self.effects.max()
        mostly_traces = 2 * np.count_nonzero(shares > _LIKELY_TRACE) < np.count_nonzero(shares)
        selected = shares > (_LIKELY_TRACE if mostly_traces else _CERTAIN_TRACE)
        return implied(self.data, factor * self.coef * selected, **self.checked_options)

    def with_coef(self, text: str, coef: Array) -> "Neighbour":
        """The same problem, with the coefficients read in another way."""
        return replace(self, text=text, coef=coef)

    def with_data(self, text: str, **moments: Any) -> "Neighbour":
        """The problem with some fields of its `Moments` replaced."""
        return replace(self, text=text, data=replace(self.data, **moments))

    def with_options(self, text: str, **options: Any) -> "Neighbour":
        """The problem with some options replaced."""
        return replace(self, text=text, options={**self.options, **options})


Neighbours = Iterator[Neighbour]
