"""Formulations in Σ̂ and δ alone, which have no solution where the classes differ but no class varies."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sparseda.classifiers.direction import DirectionClassifier, rough_tolerance
from sparseda.classifiers.preparing.design import PreparedDesign
from sparseda.classifiers.rule import VARIANCE_FLOOR
from sparseda.core.data import Array
from sparseda.core.formulations import Formulation
from sparseda.core.solution import Path, StoredPath
from sparseda.fast._common.follower import Follower
from sparseda.fast._common.grid import N_LAMS, RATIO

# The within-class variance lent to a separating column, as a share of its total. It is small enough for
# that column to dominate, and large enough for the other directions to stay well above LDA's own floor.
LENT_VARIANCE = 1e-3


@dataclass(eq=False, repr=False, kw_only=True)
class SingularClassifier(DirectionClassifier):
    """The base of the classifiers whose problem needs a ridge if Σ̂ is singular.

    With `ridge=None` they take one wherever X has at least as many columns as rows. It is the mean
    variance of the p columns that vary, times (p/n)^`_ridge_growth`.
    """

    _ridge_growth: ClassVar[float]

    ridge: float | None = None

    def _solver_options(self, design: PreparedDesign) -> dict[str, Any]:
        if self.ridge is not None:
            return {"ridge": self.ridge}
        if not _is_wide(design):
            return {"ridge": 0.0}
        variances = design.norms()[design.scale > 0] ** 2 / (design.size - 1)
        growth = max(len(variances) / design.size, 1) ** self._ridge_growth
        return {"ridge": growth * variances.mean()}

    def _default_grid(self, design: PreparedDesign) -> dict[str, Any]:
        if self.ridge == 0 or not _is_wide(design):
            return {"n_lams": 25}  # With p > n and no ridge, the path spans less than a factor of 10.
        return {}

    def _follower(self, design: PreparedDesign, rough: bool = False, **settings: Any) -> Follower:
        settings |= rough_tolerance(design, rough)
        total_squares = design.norms() ** 2
        separators = np.flatnonzero((design.within <= VARIANCE_FLOOR * total_squares) & (total_squares > 0))
        if not len(separators) or self._solver_options(design)["ridge"]:
            return super()._follower(design, **settings)
        others = design.as_if_constant(separators)
        of_others = super()._follower(others, **settings) if others.scale.any() else None
        return _WithLentVariance(self.formulation, design, separators, of_others)


class _WithLentVariance(Follower):
    """The path on which the `separators`, which are constant within each class, are lent a little variance.

    With no ridge such a column would end the path, often at λ_max, with the best feature unused. Lent
    a variance v, it is independent of the `others`, and its coefficients are (1 − λ/‖δ_j‖)₊·δ_j/v.
    """

    def __init__(
        self, formulation: Formulation, design: PreparedDesign, separators: Array, others: Follower | None
    ) -> None:
        self._p = design.p
        self._separators = separators
        self._others = others
        self._shape = formulation.coef_shape(design.n_classes, len(separators))
        self._delta = design.means[1:, separators] - design.means[0, separators]
        self._entry_lams = np.linalg.norm(self._delta, axis=0)
        self._variances = LENT_VARIANCE * design.norms()[separators] ** 2 / (design.size - 1)

    @property
    def lambda_max(self) -> float:
        return max(float(self._entry_lams.max()), self._others.lambda_max if self._others else 0.0)

    def default_grid(self, n_lams: int = N_LAMS, ratio: float = RATIO) -> Array:
        return self._others.default_grid(n_lams, ratio) if self._others else np.zeros(1)

    def advance(self, lams: Array) -> Path:
        shrinkage = np.maximum(1 - lams[:, None, None] / self._entry_lams, 0)
        coefs = (shrinkage * self._delta / self._variances).reshape(len(lams), *self._shape)
        features = self._separators
        if self._others:
            path = self._others.advance(lams)
            features = np.concatenate([features, path.features])
            coefs = np.concatenate([coefs, path.coefs(path.features)], axis=-1)
        return StoredPath(lams, self._p, features, coefs, objective=np.full(len(lams), np.nan))


def _is_wide(design: PreparedDesign) -> bool:
    """Whether p ≥ n for all the rows, so that every fold decides alike."""
    return bool(design.p >= design.given.weight().sum())
