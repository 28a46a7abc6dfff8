"""Centroid methods classify by the nearest shrunken centroid, in units of s + s₀."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from sparseda.classifiers.base import Classifier
from sparseda.classifiers.method import Fit, Method
from sparseda.classifiers.rule import Rule
from sparseda.core.data import Array
from sparseda.core.solution import Solution
from sparseda.fast.design import Design


class Centroids(Method):
    def fit(self, design: Design, path: Any, solution: Solution) -> Fit:
        coef, features, spread = solution.coef, solution.support, path.shrinker.spread
        offsets = coef[:, features] * path.shrinker.m[:, None]
        weights, bias = offsets / spread[features], -(offsets**2).sum(axis=1) / 2
        attributes = {"coef_": coef, "spread_": spread, "feature_importances_": np.abs(coef).max(axis=0)}
        return Fit(
            solution.lam, Rule(features, design.center[features], weights, bias, self.priors), attributes
        )

    def log_densities(self, design: Design, path: Any, rows: Array) -> Array:
        return path.scores(design.X, rows)

    def heavy(self, design: Design) -> bool:
        return design.means.size > 5000


@dataclass(eq=False, repr=False)
class CentroidClassifier(OneToOneFeatureMixin, TransformerMixin, Classifier):
    """`coef_` is d̂, of shape (K, p), and `spread_` is s + s₀ in the caller's units."""

    _family = Centroids

    standardize: bool = field(default=False, kw_only=True)

    def transform(self, X: Any) -> Array:
        """The selected columns of X."""
        return self._checked(X)[:, self._rule.features]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Their names."""
        return super().get_feature_names_out(input_features)[self._rule.features]

    @property
    def centroids_(self) -> Array:
        """The shrunken centroids in the caller's units, (K, p)."""
        rule, centroids = self._rule, np.tile(self.center_, (len(self.classes_), 1))
        centroids[:, rule.features] += rule.weights * self.temperature_ * self.spread_[rule.features] ** 2
        return centroids
