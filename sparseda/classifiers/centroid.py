"""Centroid methods classify by the nearest shrunken centroid, in units of s + s₀."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from sparseda.classifiers.base import Classifier
from sparseda.classifiers.model import Textbook
from sparseda.classifiers.preparing.design import PreparedDesign
from sparseda.classifiers.rule import Evidence, Rule
from sparseda.classifiers.sklearn_bases import OneToOneFeatureMixin, TransformerMixin
from sparseda.core.data import Array
from sparseda.core.solution import Path, Solution
from sparseda.core.types import Labels, Matrix
from sparseda.fast._centroids import CentroidPath

# A path is shrunk only when it is scored. With this many class means, that takes long enough for threads.
MANY_CLASS_MEANS = 5000


@dataclass(eq=False, repr=False, kw_only=True)
class CentroidClassifier(OneToOneFeatureMixin, TransformerMixin, Classifier):
    """The base of the centroid methods. `coef_` is d̂, (K, p), and `spread_` is s + s₀ in X's units."""

    standardize: bool = False

    @property
    def centroids_(self) -> Array:
        """The shrunken centroids in the units of X, (K, p)."""
        features = self._rule.features
        textbook_weights = self._rule.weights * self.temperature_
        centroids = np.tile(self.center_, (len(self.classes_), 1))
        centroids[:, features] += textbook_weights * self.spread_[features] ** 2
        return centroids

    def transform(self, X: Matrix) -> Array:
        """Keep the selected columns.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (m, p)
            The samples.

        Returns
        -------
        ndarray or sparse matrix
            Their selected columns, in their order in X.

        Examples
        --------
        >>> from sparseda import PAM, io
        >>> wine = io.load("wine")
        >>> PAM(n_features=2).fit(wine.X, wine.y).transform(wine.X).shape
        (178, 2)
        """
        return self._checked(X)[:, self._rule.features]

    def get_feature_names_out(self, input_features: Labels | None = None) -> Array:
        """Give the names of the selected columns.

        Parameters
        ----------
        input_features : array of str, optional
            The names of all the columns, if the fit had none.

        Returns
        -------
        ndarray of str
            The names, in their order in X.

        Examples
        --------
        >>> from sparseda import PAM, io
        >>> wine = io.load("wine")
        >>> PAM(n_features=2).fit(wine.X, wine.y).get_feature_names_out(wine.feature_names).tolist()
        ['color_intensity', 'proline']
        """
        return super().get_feature_names_out(input_features)[self._rule.features]

    def _textbook(self, design: PreparedDesign, path: Path, solution: Solution) -> Textbook:
        # With z = (x − x̄)/(s + s₀) and c_k = m_k·d̂_k, the evidence −‖z − c_k‖²/2 is z·c_k − ‖c_k‖²/2,
        # but for a term that every class shares.
        shrinker = cast(CentroidPath, path).shrinker
        features = solution.support
        centroids = solution.coef[:, features] * shrinker.m[:, None]
        weights = centroids / shrinker.spread[features]
        bias = -(centroids**2).sum(axis=1) / 2
        rule = Rule(features, design.center[features], weights, bias, self._priors(design.given))
        attributes = {
            "coef_": solution.coef,
            "_solved_coef": solution.coef,
            "spread_": shrinker.spread,
            "feature_importances_": np.abs(solution.coef).max(axis=0),
        }
        return Textbook(rule, attributes)

    def _evidence(self, design: PreparedDesign, path: Path, rows: Array) -> Evidence:
        return Evidence(*cast(CentroidPath, path).evidence(design.X, rows))

    def _is_slow_to_score(self, design: PreparedDesign) -> bool:
        return design.means.size > MANY_CLASS_MEANS
