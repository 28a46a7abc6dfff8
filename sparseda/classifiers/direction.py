"""Direction methods classify by ordinary LDA on the projected data."""

from dataclasses import replace
from typing import Any

import numpy as np

from sparseda.classifiers.base import Classifier
from sparseda.classifiers.model import Textbook
from sparseda.classifiers.preparing.design import PreparedDesign
from sparseda.classifiers.rule import Evidence, Rule, lda, log_priors, project
from sparseda.classifiers.sklearn_bases import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sparseda.core.data import Array
from sparseda.core.solution import Path, PathWithScatters, Solution
from sparseda.core.types import Matrix

ROUGH_TOL = 1e-3  # the relative duality gap that is enough to rank values of λ
CHEAP_DIGITS = 4096  # cells of X, up to which the last digits cost next to nothing


class DirectionClassifier(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Classifier):
    """The base of the direction methods. `coef_` has a row for each direction, in the units of X."""

    @property
    def intercept_(self) -> float | None:
        """With two classes, the second is predicted where X·`coef_` + this is above 0. Otherwise None."""
        if len(self.classes_) > 2:
            return None
        rule = self._rule
        beta = self.coef_.ravel()[rule.features]
        # The log-odds are slope·β·(x − center) plus a constant.
        slope = np.abs(rule.weights[1] - rule.weights[0]).sum() / np.abs(beta).sum() if len(beta) else 1
        constants = rule.bias + log_priors(rule.priors)
        return float((constants[1] - constants[0]) / slope - rule.center @ beta)

    def transform(self, X: Matrix) -> Array:
        """Project samples on the discriminant axes.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (m, p)
            The samples.

        Returns
        -------
        ndarray of shape (m, K − 1)
            (X − `center_`)·`coef_`ᵀ, with a column for each direction.

        Examples
        --------
        >>> from sparseda import MGSDA, io
        >>> wine = io.load("wine")
        >>> MGSDA(lam=20).fit(wine.X, wine.y).transform(wine.X).shape
        (178, 2)
        """
        values = self._checked(X)
        directions = np.atleast_2d(self.coef_)[:, self._rule.features]
        return project(values, None, self._rule.features, self._rule.center, directions).T

    @property
    def _n_features_out(self) -> int:
        return len(np.atleast_2d(self.coef_))

    def _textbook(self, design: PreparedDesign, path: Path, solution: Solution) -> Textbook:
        features = solution.support
        directions = np.atleast_2d(solution.coef)[:, features]
        scatters = design.projected_scatter(features, directions[None])
        slopes, biases = self._rule_on_axes(design, features, directions[None], scatters)
        weights = slopes[0].T @ directions * design.scale[features]
        rule = Rule(features, design.center[features], weights, biases[0], self._priors(design.given))

        total_squares = design.within[features] + design.counts @ design.means[:, features] ** 2
        importances = np.zeros(design.p)
        importances[features] = np.sqrt((directions**2).sum(axis=0) * total_squares / (design.size - 1))
        coef = solution.coef * design.scale
        attributes = {
            "coef_": towards_second_class(coef, rule),
            "_solved_coef": coef,
            "feature_importances_": importances,
        }
        return Textbook(rule, attributes)

    def _evidence(self, design: PreparedDesign, path: Path, rows: Array) -> Evidence:
        features = path.features
        directions = path.coefs(features)
        if directions.ndim == 2:
            directions = directions[:, None]
        n_lams, n_axes, _ = directions.shape
        if isinstance(path, PathWithScatters):
            scatters = path.scatters
        else:
            scatters = design.projected_scatter(features, directions)
        slopes, biases = self._rule_on_axes(design, features, directions, scatters)
        all_axes = directions.reshape(n_lams * n_axes, len(features)) * design.scale[features]
        projections = project(design.X, rows, features, design.center[features], all_axes)
        scores = projections.reshape(n_lams, n_axes, -1).mT @ slopes + biases[:, None]
        # Each class's bias is minus half of its slopes times its own mean.
        return Evidence(scores, separations=-2 * biases @ design.priors)

    def _rule_on_axes(
        self, design: PreparedDesign, features: Array, directions: Array, scatters: Array
    ) -> tuple[Array, Array]:
        """The slopes, (L, q, K), and biases, (L, K), that classify projections on L sets of q directions.

        `scatters`, (L, q, q), are the projections' within-class sums of squares and products.
        """
        class_means = directions @ design.means[:, features].T
        covariances = scatters / (design.size - design.n_classes)
        return lda(class_means, covariances, design.priors)

    def _in_callers_units(self, design: PreparedDesign, path: Path) -> Path:
        return RescaledPath(path, design.scale) if self.standardize else path


def rough_tolerance(design: PreparedDesign, rough: bool) -> dict[str, Any]:
    """The `tol` of a `rough` path, as an option for a solver that pays for each digit."""
    return {"tol": ROUGH_TOL} if rough and design.size * design.p > CHEAP_DIGITS else {}


def towards_second_class(coef: Array, rule: Rule) -> Array:
    """With two classes, the direction with the sign that makes the second class's log-odds rise along it.

    Only a formulation whose covariance can be indefinite has solutions that point the other way.
    """
    if len(rule.priors) > 2:
        return coef
    rise = (rule.weights[1] - rule.weights[0]) @ coef.ravel()[rule.features]
    return 0.0 - coef if rise < 0 else coef


class RescaledPath(Path):
    """A path that was solved on standardised columns, in the units of X: each `coef` is times `scale`."""

    def __init__(self, path: Path, scale: Array) -> None:
        self.lams = path.lams
        self.scale = scale
        self._path = path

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
