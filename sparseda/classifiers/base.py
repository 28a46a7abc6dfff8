"""What all the classifiers share: the parameters, the fit and a linear decision rule."""

from contextlib import nullcontext
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from itertools import product
from time import perf_counter
from typing import Any, ClassVar, NamedTuple, Self, cast

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from sparseda import fast
from sparseda.classifiers import inputs, tuning
from sparseda.classifiers.folds import Progress
from sparseda.core import options
from sparseda.core.data import Array, Data
from sparseda.core.errors import InputError
from sparseda.core.formulations import Formulation
from sparseda.core.solution import Path
from sparseda.fast.blas import single_threaded
from sparseda.fast.design import Design, Whole

_BY_FEATURE = {"coef_", "center_", "spread_", "feature_importances_", "feature_names_in_"}
_TILE = 256  # rows and columns of X in one step of a product
_WORTH_THREADS = 3.5e-3  # seconds for one fit, under which joblib costs more than threads save


class Rule(NamedTuple):
    """The log-density of each class, up to a constant, is weights·(x − center)[features] + bias."""

    features: Array
    weights: Array
    bias: Array


@dataclass(eq=False, repr=False)
class Classifier(ClassifierMixin, BaseEstimator):
    """A sparse discriminant classifier.

    Parameters
    ----------
    lam : the penalty, on the papers' scale. With neither this nor `n_features`, cross-validation picks it.
    n_features : the most features to keep.
    cv : a number of stratified folds, a scikit-learn splitter, or pairs of training and test rows.
    scoring : "accuracy", "gmean" (the geometric mean of class accuracies), or any scikit-learn scorer.
    one_se : take the sparsest model within one standard error of the best.
    priors : "uniform", a list in the order of `classes_` or a mapping from class. By default they are
        the classes' shares of y, or uniform with scoring="gmean", which values the classes equally.
    standardize : solve on columns of SD 1.
    lams, n_lams, ratio : the values of λ to try; by default `n_lams` from λ_max down to `ratio`·λ_max.
    n_jobs : folds to run at once. By default, threads on all cores if the fit is long enough to gain.
    random_state : shuffles the rows before a number of folds is dealt. By default they stay in order.

    Attributes
    ----------
    classes_, priors_, lam_, coef_, center_, feature_importances_, path_, cv_results_ (None if not tuned),
    n_features_in_, feature_names_in_
    """

    formulation: ClassVar[Formulation]
    _scanned = cast(Any, None)  # a fold's test rows, which a scorer passes again for every λ

    lam: float | None = None
    _: KW_ONLY
    n_features: int | None = None
    cv: Any = 10
    scoring: Any = "accuracy"
    one_se: bool = False
    priors: Any = None
    standardize: bool = True
    lams: Any = None
    n_lams: int | None = None
    ratio: float | None = None
    n_jobs: int | None = None
    random_state: Any = None

    def fit(self, X: Any, y: Any, groups: Any = None, progress: Progress | None = None) -> Self:
        """Rows with the same `groups` value stay in one fold. `progress(done, total)` counts the folds."""
        data = inputs.training(X, y, self.formulation.name)
        # On small data BLAS's threads gain little, and then spin on the cores that the folds need.
        with single_threaded() if data.X.size <= 2**21 else nullcontext():
            self._fit(data, None, groups, progress)
        self.__dict__.pop("feature_names_in_", None)
        if data.column_names is not None:
            self.feature_names_in_ = data.column_names
        return self

    def decision_function(self, X: Any) -> Array:
        """The second class's log-odds; with more classes, log-probabilities up to a constant per row."""
        scores = self._scores(self._checked(X))
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithms of the probabilities, which stay finite where those round to 0."""
        return self._log_proba(self._checked(X))

    def predict_proba(self, X: Any) -> Array:
        """The probability of each of `classes_`, with a row per sample."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> Array:
        """The most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def get_support(self, indices: bool = False) -> Array:
        """A mask of the selected features, or their indices."""
        check_is_fitted(self)
        features = self._rule.features
        return features.copy() if indices else np.bincount(features, minlength=self.n_features_in_) > 0

    def ranking(self) -> Array:
        """The indices of the selected features, the most important first."""
        features = self.get_support(indices=True)
        return features[np.argsort(-self.feature_importances_[features], kind="stable")]

    def restricted(self) -> Self:
        """A copy that takes only the selected features, in their order in X, and predicts the same."""
        features, model = self.get_support(indices=True), copy(self)
        vars(model).pop("path_", None)
        for name in vars(self).keys() & _BY_FEATURE:
            setattr(model, name, getattr(self, name)[..., features])
        model.n_features_in_ = len(features)
        model._rule = self._rule._replace(features=np.arange(len(features)))
        return model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = not self.formulation.two_class
        tags.input_tags.sparse = True
        return tags

    def _fit(self, data: Data, rows: Array | None, groups: Any, progress: Progress | None) -> Self:
        """No attribute changes until the fit has succeeded."""
        if sum(given is not None for given in (self.lam, self.n_features, self.lams)) > 1:
            raise InputError("give only one of lam, n_features and lams")
        started, results = perf_counter(), None
        design = self._design(data, rows)
        self._priors(design)  # bad ones are refused before any solving
        if self.lam is not None:
            path = chosen = self._path(design, [options.nonnegative(self.lam)])
            i = 0
        elif self.n_features is not None:
            path = self._candidates(design)
            chosen, i = tuning.by_size(self, design, path, options.count(self.n_features, "n_features"))
        else:
            path = chosen = self._candidates(design)
            slow = perf_counter() - started > _WORTH_THREADS or self._heavy(design)
            results = tuning.cross_validate(self, design, path, groups, slow, progress)
            i = tuning.choose(results, self.one_se)
        self._adopt(design, chosen, i)
        self.path_, self.cv_results_ = self._in_given_units(design, path), results
        return self

    def _adopt(self, design: Design, path: Path, i: int) -> Self:
        """Become the model at one place on a path."""
        solution = path[i]
        self.classes_, self.priors_ = design.classes, self._priors(design)
        self.lam_, self.center_, self.n_features_in_ = solution.lam, design.center, design.p
        self._rule = self._learn(design, path, solution.coef, solution.support)
        return self

    def _design(self, data: Data, rows: Array | None, whole: Whole | None = None) -> Design:
        return Design(data, self.formulation.name, rows, bool(self.standardize), whole)

    def _options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.formulation.defaults}

    def _path(self, design: Design, lams: Any, **grid: Any) -> Path:
        return getattr(fast, self.formulation.name).path(design, None, lams, **grid, **self._options())

    def _candidates(self, design: Design) -> Path:
        """The path to choose from, in descending order."""
        if self.lams is not None:
            lams = np.unique(options.grid(self.lams))[::-1]
            return tuning.solvable(self, design, lams) or self._path(design, lams)
        given = {name: value for name in ("n_lams", "ratio") if (value := getattr(self, name)) is not None}
        return self._path(design, None, **{**self._default_grid(design), **given})

    def _carried(self, share: float) -> Self:
        """An unfitted model that asks the same of a share of the rows."""
        factor = self.formulation.in_fold(self._options(), share)[0]
        lam = None if self.lam is None else options.nonnegative(self.lam) * factor
        return replace(self, lam=lam, lams=None if self.lams is None else options.grid(self.lams) * factor)

    def _priors(self, design: Design) -> Array:
        # Under the shares of unequal classes there is often no λ at which the small class is ever predicted.
        given = "uniform" if self.priors is None and self.scoring == "gmean" else self.priors
        return design.priors if given is None else inputs.priors(given, design.classes)

    def _log_priors(self, design: Design | None = None) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.priors_ if design is None else self._priors(design))

    def _checked(self, X: Any) -> Array:
        if X is not None and X is self._scanned:
            return X
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", None)
        return inputs.new_rows(X, self.n_features_in_, names, type(self).__name__)

    def _scores(self, X: Array, rows: Array | None = None) -> Array:
        features, weights, bias = self._rule
        return project(X, rows, features, self.center_, weights).T + bias + self._log_priors()

    def _log_proba(self, X: Array, rows: Array | None = None) -> Array:
        scores = self._scores(X, rows)
        scores -= scores.max(axis=1, keepdims=True)
        return scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))

    # What a family of formulations supplies, or may change.

    def _learn(self, design: Design, path: Path, coef: Array, features: Array) -> Rule:
        """Set `coef_` and the family's own attributes, and give the decision rule."""
        raise NotImplementedError

    def _path_scores(self, design: Design, path: Path, rows: Array) -> Array:
        """The log-densities at every λ: (len(path), len(rows), K)."""
        raise NotImplementedError

    def _in_given_units(self, design: Design, path: Path) -> Path:
        return path

    def _default_grid(self, design: Design) -> dict[str, Any]:
        return {}

    def _heavy(self, design: Design) -> bool:
        """Whether folds are worth threads although the path came quickly."""
        return False


def project(X: Array, rows: Array | None, features: Array, center: Array, weights: Array) -> Array:
    """`weights @ (X − center)[rows, features].T`, without a copy of more than a tile of X."""
    out = np.zeros((len(weights), len(X if rows is None else rows)))
    for a, b in product(range(0, out.shape[1], _TILE), range(0, len(features), _TILE)):
        down, across = slice(a, a + _TILE), slice(b, b + _TILE)
        tile = X[down if rows is None else rows[down, None], features[across]].astype(float, copy=False)
        tile -= center[features[across]]
        out[:, down] += weights[:, across] @ tile.T
    return out
