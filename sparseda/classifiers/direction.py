"""Direction methods classify by ordinary LDA on the projected data."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from sparseda.classifiers.base import Classifier, Rule, project
from sparseda.core.data import Array
from sparseda.core.solution import Path, Solution
from sparseda.fast.design import Design

FLOOR = 1e-9  # the least within-class variance, as a share of the total; a perfect separator has none


class DirectionClassifier(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Classifier):
    """`coef_` is in the caller's units. With two classes, the second is predicted where
    X·coef_ + `intercept_` > 0; with more, `intercept_` is None.
    """

    def transform(self, X: Any) -> Array:
        """The samples on the discriminant axes, (X − center_)·coef_ᵀ, with a column per direction."""
        X, features = self._checked(X), self._rule.features
        return project(X, None, features, self.center_, np.atleast_2d(self.coef_)[:, features]).T

    @property
    def _n_features_out(self) -> int:
        return len(np.atleast_2d(self.coef_))

    @property
    def intercept_(self) -> float | None:
        if len(self.classes_) > 2:
            return None
        features, weights, bias = self._rule
        beta = self.coef_.ravel()[features]
        slope = np.abs(weights[1] - weights[0]).sum() / np.abs(beta).sum() if len(beta) else 1
        return float(np.diff(bias + self._log_priors())[0] / slope - self.center_[features] @ beta)

    def _learn(self, design: Design, path: Path, coef: Array, features: Array) -> Rule:
        values = np.atleast_2d(coef)[:, features]
        slopes, bias = _lda(design, features, values[None])
        self.coef_ = coef * design.scale
        self.feature_importances_ = np.zeros(design.p)
        spread = design.within[features] + design.counts @ design.means[:, features] ** 2
        squares = (values**2).sum(axis=0)
        self.feature_importances_[features] = np.sqrt(squares * spread / (design.n - 1))
        return Rule(features, slopes[0].T @ values * design.scale[features], bias[0])

    def _path_scores(self, design: Design, path: Path, rows: Array) -> Array:
        features, values = path.features, path.coefs(path.features)
        values = values[:, None] if values.ndim == 2 else values
        slopes, bias = _lda(design, features, values)
        weights = values.reshape(len(values) * values.shape[1], -1) * design.scale[features]
        z = project(design.X, rows, features, design.center, weights).reshape(*values.shape[:2], -1)
        return z.mT @ slopes + bias[:, None]

    def _in_given_units(self, design: Design, path: Path) -> Path:
        return _Rescaled(path, design.scale) if self.standardize else path


def _lda(design: Design, features: Array, values: Array) -> tuple[Array, Array]:
    """LDA's slopes, (L, q, K), and biases, (L, K), on L sets of q directions in the design's units."""
    means = values @ design.means[:, features].T
    within = design.spread(features, values) / (design.n - design.n_classes)
    total = (within.diagonal(axis1=1, axis2=2) + means**2 @ design.priors)[..., None]
    total[total == 0] = 1
    if values.shape[1] == 1:
        slopes = means / np.maximum(within, FLOOR * total)
    else:
        unit = total**-0.5
        variances, axes = np.linalg.eigh(unit * within * unit.mT)
        slopes = (unit * axes) @ ((unit * axes).mT @ means / np.maximum(variances, FLOOR)[..., None])
    return slopes, -(slopes * means).sum(axis=1) / 2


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
