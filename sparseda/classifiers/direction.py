"""Direction methods classify by ordinary LDA on the projected data."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from sparseda.classifiers.base import Classifier
from sparseda.classifiers.method import Fit, Method
from sparseda.classifiers.rule import FLOOR, Rule, lda, log, project
from sparseda.core.data import Array
from sparseda.core.solution import Path, Solution
from sparseda.fast.accuracy import TOL
from sparseda.fast.design import Design

FOLD_TOL = 1e-4  # the relative duality gap of a fold of `RoughFolds`
_SMALL = 4096  # cells, up to which the last digits cost next to nothing


class Directions(Method):
    def fit(self, design: Design, path: Path, solution: Solution) -> Fit:
        features, importances = solution.support, np.zeros(design.p)
        values = np.atleast_2d(solution.coef)[:, features]
        slopes, bias = self._lda(design, features, values[None])
        spread = design.within[features] + design.counts @ design.means[:, features] ** 2
        importances[features] = np.sqrt((values**2).sum(axis=0) * spread / (design.size - 1))
        weights = slopes[0].T @ values * design.scale[features]
        rule = Rule(features, design.center[features], weights, bias[0], self.priors)
        return Fit(
            solution.lam, rule, {"coef_": solution.coef * design.scale, "feature_importances_": importances}
        )

    def log_densities(self, design: Design, path: Path, rows: Array) -> Array:
        features, values = path.features, path.coefs(path.features)
        values = values[:, None] if values.ndim == 2 else values
        slopes, bias = self._lda(design, features, values)
        weights = values.reshape(len(values) * values.shape[1], -1) * design.scale[features]
        z = project(design.X, rows, features, design.center[features], weights).reshape(*values.shape[:2], -1)
        return z.mT @ slopes + bias[:, None]

    def in_given_units(self, design: Design, path: Path) -> Path:
        return _Rescaled(path, design.scale) if self.standardize else path

    def _lda(self, design: Design, features: Array, values: Array) -> tuple[Array, Array]:
        means = values @ design.means[:, features].T
        return lda(means, design.spread(features, values) / (design.size - design.n_classes), design.priors)


class NearestCentroid(Directions):
    """LDA with one variance for all the axes, so that the distance between projections is the plain one."""

    def _lda(self, design: Design, features: Array, values: Array) -> tuple[Array, Array]:
        means, axes = values @ design.means[:, features].T, np.maximum(values.any(axis=2).sum(axis=1), 1)
        within = np.linalg.trace(design.spread(features, values)) / (design.size - design.n_classes)
        variance = np.maximum(within, FLOOR * (means**2 @ design.priors).sum(axis=1)) / axes
        slopes = means / np.where(variance > 0, variance, 1)[:, None, None]
        return slopes, -(slopes * means).sum(axis=1) / 2


@dataclass(frozen=True, eq=False)
class RoughFolds(Directions):
    """For a solver that pays for each digit. Folds only rank the values of λ, so they stop sooner."""

    tol: float = TOL

    def in_fold(self, share: float) -> tuple[float, Self]:
        factor, method = super().in_fold(share)
        return factor, replace(method, tol=FOLD_TOL)

    def path(self, design: Design, lams: Any, **grid: Any) -> Path:
        return super().path(design, lams, tol=self.tol if design.size * design.p > _SMALL else TOL, **grid)


class DirectionClassifier(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Classifier):
    """`coef_` is in the caller's units. With two classes, the second is predicted where
    X·coef_ + `intercept_` > 0; with more, `intercept_` is None.
    """

    _family = Directions

    def transform(self, X: Any) -> Array:
        """The samples on the discriminant axes, (X − center_)·coef_ᵀ, with a column per direction."""
        X, rule = self._checked(X), self._rule
        return project(X, None, rule.features, rule.center, np.atleast_2d(self.coef_)[:, rule.features]).T

    @property
    def _n_features_out(self) -> int:
        return len(np.atleast_2d(self.coef_))

    @property
    def intercept_(self) -> float | None:
        if len(self.classes_) > 2:
            return None
        features, center, weights, bias, priors = self._rule
        beta = self.coef_.ravel()[features]
        slope = np.abs(weights[1] - weights[0]).sum() / np.abs(beta).sum() if len(beta) else 1
        return float(np.diff(bias + log(priors))[0] / slope - center @ beta)


class _Rescaled(Path):
    """A path that was solved on standardised columns, with `coef` times `scale`: the caller's units."""

    def __init__(self, path: Path, scale: Array) -> None:
        self.lams, self._path, self.scale = path.lams, path, scale

    def _solution(self, i: int) -> Solution:
        solution = self._path[i]
        return replace(solution, coef=solution.coef * self.scale)

    def coefs(self, features: Any) -> Array:
        return self._path.coefs(features) * self.scale[np.asarray(features, dtype=np.intp)]

    @property
    def features(self) -> Array:
        return self._path.features

    @property
    def sizes(self) -> Array:
        return self._path.sizes
