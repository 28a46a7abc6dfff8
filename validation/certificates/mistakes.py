"""Coefficients with the problem that they may solve, and the mistakes that several formulations share."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparseda.core.data import Array
from sparseda.core.formulations import Formulation
from sparseda.validation.certificates import declared
from sparseda.validation.certificates.evidence import Evidence
from sparseda.validation.certificates.moments import Moments


@dataclass(frozen=True, eq=False)
class Neighbour:
    """A problem, and the answer in its terms. `text` says how it differs from the one that was asked.

    `fitted` counts the numbers in it that were taken from the answer.
    """

    row: Formulation
    data: Moments
    options: dict[str, Any]
    coef: Array
    text: str = ""
    fitted: int = 0

    @property
    def effects(self) -> Array:
        """The size of each feature's part in the answer, whatever its units."""
        sizes = np.abs(np.atleast_2d(self.coef)).max(axis=0)
        return sizes * self.data.spread if self.row.family == "direction" else sizes

    def examine(self, lam: float, tol: float, **parts: Array) -> Evidence:
        """The evidence on the coefficients with any other `parts`, or on another `coef`."""
        examine = self.row.witness("validation.certificates").examine
        return examine(self.data, lam, {"coef": self.coef, **parts}, tol, **self._checked())

    def implied(self, factor: float = 1.0) -> Array:
        """The λ that each feature of `factor`·coef asks for; none if the certificate cannot say."""
        if not (implied := declared(self.row, "implied")):
            return np.zeros(0)
        # An iteration may leave traces of every feature, which would outvote those that it selects.
        sizes = self.effects / self.effects.max()
        clear = sizes > (1e-3 if 2 * (sizes > 1e-3).sum() < np.count_nonzero(sizes) else 1e-5)
        return implied(self.data, factor * self.coef * clear, **self._checked())

    def but(self, text: str, coef: Array | None = None, **moments: Any) -> "Neighbour":
        data = replace(self.data, **moments) if moments else self.data
        return replace(self, text=text, data=data, coef=self.coef if coef is None else coef)

    def using(self, text: str, **options: Any) -> "Neighbour":
        return replace(self, text=text, options={**self.options, **options})

    def _checked(self) -> dict[str, Any]:
        return self.row.checked(self.options, *self.data.means.shape)


Neighbours = Iterator[Neighbour]


def no_intercept(asked: Neighbour) -> Neighbours:
    means, center = asked.data.means + asked.data.center, 0 * asked.data.center
    yield asked.but("for a model with no intercept (X is not centred)", means=means, center=center)


def other_divisor(asked: Neighbour) -> Neighbours:
    data = asked.data
    for name, divisor in (("n", data.n), ("n − 1", data.n - 1)):
        text = f"with the covariance divisor {name} in place of n − K"
        yield asked.but(text, within=data.within * (data.dof / divisor) ** 0.5)


def total_covariance(asked: Neighbour) -> Neighbours:
    data = asked.data
    centred = data.total()
    for name, divisor in (("n − K", data.dof), ("n − 1", data.n - 1), ("n", data.n)):
        text = f"with the total covariance (divisor {name}) in place of the within-class one"
        yield asked.but(text, within=centred * (data.dof / divisor) ** 0.5)


def other_penalty(asked: Neighbour) -> Neighbours:
    n, options = asked.data.n, asked._checked()
    if ridge := options["ridge"]:
        yield asked.using("with no ridge", ridge=0.0)
        for name, factor in (
            ("half", 0.5),
            ("twice", 2),
            ("n times", n),
            ("2n times", 2 * n),
            ("1/n of", 1 / n),
        ):
            yield asked.using(f"with {name} the ridge given", ridge=factor * ridge)
        yield asked.but("once divided by 1 + ridge, the elastic net's rescaling", asked.coef / (1 + ridge))
    if (weights := options.get("weights")) is not None:
        yield asked.using("with the weights ignored", weights=None)
        if mean := np.where(weights < np.inf, weights, 1).mean():
            yield asked.using("with the weights rescaled to sum to p, as glmnet does", weights=weights / mean)


def other_weights(asked: Neighbour) -> Neighbours:
    for weights in ("unit", "adaptive"):
        yield asked.using(f"with {weights} weights", weights=weights)
