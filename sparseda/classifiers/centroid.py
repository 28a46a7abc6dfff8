"""Centroid methods classify by the nearest shrunken centroid, in units of s + s₀."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparseda.classifiers.base import Classifier, Rule
from sparseda.core.data import Array
from sparseda.fast.design import Design


@dataclass(eq=False, repr=False)
class CentroidClassifier(Classifier):
    """`coef_` is d̂, of shape (K, p), and `spread_` is s + s₀ in the caller's units."""

    standardize: bool = field(default=False, kw_only=True)

    @property
    def centroids_(self) -> Array:
        """The shrunken centroids in the caller's units, (K, p)."""
        features, weights, _ = self._rule
        centroids = np.tile(self.center_, (len(weights), 1))
        centroids[:, features] += weights * self.spread_[features] ** 2
        return centroids

    def _learn(self, design: Design, path: Any, coef: Array, features: Array) -> Rule:
        self.coef_, self.spread_ = coef, path.shrinker.spread
        self.feature_importances_ = np.abs(coef).max(axis=0)
        offsets = coef[:, features] * path.shrinker.m[:, None]
        return Rule(features, offsets / self.spread_[features], -(offsets**2).sum(axis=1) / 2)

    def _path_scores(self, design: Design, path: Any, rows: Array) -> Array:
        return path.scores(design.X, rows)

    def _heavy(self, design: Design) -> bool:
        return design.means.size > 5000
