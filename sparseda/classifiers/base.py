"""The scikit-learn estimator: its parameters, the steps of a fit, and what a fitted model offers."""

from contextlib import nullcontext
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from time import perf_counter
from typing import Any, ClassVar, Self, cast

import numpy as np
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from sparseda.classifiers import folds, gaps, inputs, scoring, tuning
from sparseda.classifiers.calibration import calibrated
from sparseda.classifiers.cohort import Scale
from sparseda.classifiers.covariates import Covariates, Effect, learnt
from sparseda.classifiers.cross_validation import OutOfFold, cross_validate
from sparseda.classifiers.method import Fit, Method
from sparseda.classifiers.rule import Rule, log_odds
from sparseda.core import options
from sparseda.core.data import Array, Data
from sparseda.core.errors import InputError
from sparseda.core.formulations import Formulation
from sparseda.core.solution import Path
from sparseda.fast.blas import single_threaded
from sparseda.fast.design import Design

_BY_FEATURE = {"coef_", "center_", "spread_", "feature_importances_", "feature_names_in_", "column_labels_"}
_WORTH_THREADS = 6e-3  # seconds for one fit, under which joblib costs more than threads save


@dataclass(eq=False, repr=False)
class Classifier(ClassifierMixin, BaseEstimator):
    """A sparse discriminant classifier.

    Parameters
    ----------
    lam : the penalty, on the papers' scale. With neither this nor `n_features`, cross-validation picks it.
        "paper" asks for the formulation's own rule, if it has one.
    n_features : the most features to keep.
    cv : a number of stratified folds, each row's fold number, a splitter, or pairs of train and test rows.
    scoring : "accuracy", "gmean" (the geometric mean of class accuracies), "likelihood" or "brier" (minus the
        log-loss or the Brier score of the calibrated probabilities), or any scikit-learn scorer.
    one_se : take the sparsest model within one standard error of the best.
    priors : "uniform", a list in the order of `classes_` or a mapping from class. By default they are
        the classes' shares of y, or uniform with scoring="gmean", which values the classes equally.
    calibrate : fit a tuned model's probabilities to its out-of-fold scores. No prediction changes.
    standardize : solve on columns of SD 1.
    impute : "mean" or "knn" fills missing values, from the training rows of each fold.
    force : the names of those `covariates` that also predict the class. All are adjusted for.
    lams, n_lams, ratio : the values of λ to try; by default `n_lams` from λ_max down to `ratio`·λ_max.
    n_jobs : folds to run at once. By default, threads on all cores if the fit is long enough to gain.
    random_state : shuffles the rows before a number of folds is dealt. By default they stay in order.

    Attributes
    ----------
    classes_, priors_, lam_, coef_, center_, feature_importances_, temperature_, path_, n_features_in_,
    feature_names_in_, and cv_results_ and best_score_ (None if not tuned)
    """

    formulation: ClassVar[Formulation]
    _family: ClassVar[type[Method]]
    penalty = "l1"  # tells `SelectFromModel` to keep the features with a coefficient
    _effect = cast(Effect | None, None)
    _rule = cast(Rule, None)
    _scanned = cast(Any, None)  # a fold's test rows, which a scorer passes again for every λ

    lam: float | str | None = None
    _: KW_ONLY
    n_features: int | None = None
    cv: Any = 10
    scoring: Any = "accuracy"
    one_se: bool = False
    priors: Any = None
    calibrate: bool = True
    standardize: bool = True
    impute: str | None = None
    force: Any = None
    lams: Any = None
    n_lams: int | None = None
    ratio: float | None = None
    n_jobs: int | None = None
    random_state: Any = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """A class that names its row gets the row's options as parameters, with their help, and their
        defaults unless it has its own.
        """
        if row := vars(cls).get("formulation"):
            cls.__annotations__ = {**cls.__annotations__, **dict.fromkeys(row.options, Any)}
            cls.__doc__ = cls.__doc__ or f"{row.title}."
            for name, option in row.options.items():
                setattr(cls, name, default := getattr(cls, name, option.default))
                cls.__doc__ += f"\n\n    {name} : {option.help} (default {default!r})."
            dataclass(cls, eq=False, repr=False, kw_only=True)
        super().__init_subclass__(**kwargs)

    def fit(
        self, X: Any, y: Any, groups: Any = None, progress: folds.Progress | None = None,
        sample_weight: Any = None, covariates: Any = None,
    ) -> Self:  # fmt: skip
        """Rows with the same `groups` value stay in one fold. `progress(done, total)` counts the folds.

        A `sample_weight` of 2 counts its row twice. `covariates` is a table, such as each row's batch and
        age, whose effects are taken out of X; the model then needs them to predict.
        """
        data = inputs.training(X, y, self.formulation.name, sample_weight)
        # On small data BLAS's threads gain little, and then spin on the cores that the folds need.
        with single_threaded() if data.X.size <= 2**21 else nullcontext():
            self._fit(data, None, groups, self._covariates(covariates, len(data.y)), progress)
        inputs.remember_names(self, X)
        return self

    @property
    def best_score_(self) -> float | None:
        """The cross-validated score at `lam_`. It is optimistic, because it chose λ."""
        results = self.cv_results_
        return float(results["mean_score"][results["lam"] == self.lam_][0]) if results else None

    def decision_function(self, X: Any, covariates: Any = None) -> Array:
        """The second class's log-odds; with more classes, log-probabilities up to a constant per row."""
        return log_odds(self._scores(X, covariates))

    def predict_log_proba(self, X: Any, covariates: Any = None) -> Array:
        """The logarithms of the probabilities, which stay finite where those round to 0."""
        return log_softmax(self._scores(X, covariates), axis=1)

    def predict_proba(self, X: Any, covariates: Any = None) -> Array:
        """The probability of each of `classes_`, with a row per sample."""
        return np.exp(self.predict_log_proba(X, covariates))

    def predict(self, X: Any, covariates: Any = None) -> Array:
        """The most probable class."""
        best = self.predict_proba(X, covariates).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None, covariates: Any = None) -> float:
        """The accuracy."""
        return accuracy_score(y, self.predict(X, covariates), sample_weight=sample_weight)

    def predicts_one_class(self, X: Any, covariates: Any = None) -> bool:
        """Whether every row gets the same class, which a score that ignores the cut-off (AUC) allows."""
        return len(np.unique(self.predict(X, covariates))) == 1

    @property
    def covariates_(self) -> dict[str, list[str] | None]:
        """The covariates that prediction needs, each with its levels, or None if it is a number."""
        check_is_fitted(self)
        return self._effect.coding if self._effect else {}

    def get_support(self, indices: bool = False) -> Array:
        """A mask of the selected features, or their indices."""
        check_is_fitted(self)
        features = self._rule.features
        return features.copy() if indices else np.bincount(features, minlength=self.n_features_in_) > 0

    def ranking(self) -> Array:
        """The indices of the selected features, the most important first."""
        features = self.get_support(indices=True)
        return features[np.argsort(-self.feature_importances_[features], kind="stable")]

    def as_selector(self, max_features: int | None = None) -> Any:
        """A `SelectFromModel` that fits this classifier, and keeps all or the first of its `ranking()`."""
        from sklearn.feature_selection import SelectFromModel

        least = np.finfo(np.float64).tiny
        return SelectFromModel(
            self, threshold=least, max_features=max_features, importance_getter="feature_importances_"
        )

    def restricted(self) -> Self:
        """A copy that takes only the selected features, in their order in X, and predicts the same."""
        features, model = self.get_support(indices=True), copy(self)
        model.__dict__.pop("path_", None)
        for name in vars(self).keys() & _BY_FEATURE:
            setattr(model, name, getattr(self, name)[..., features])
        model.n_features_in_ = len(features)
        model._rule = self._rule._replace(features=np.arange(len(features)))
        return model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = not self.formulation.two_class
        tags.input_tags.sparse, tags.input_tags.allow_nan = True, bool(self.impute)
        return tags

    def _covariates(self, given: Any, n: int) -> Covariates | None:
        if given is None and self.force is not None and len(self.force):
            raise InputError(f"force is {self.force!r}, but fit was given no covariates")
        return None if given is None else learnt(given, n, self.force)

    def _fit(
        self, data: Data, rows: Array | None, groups: Any, covariates: Covariates | None,
        progress: folds.Progress | None = None,
    ) -> Self:  # fmt: skip
        """No attribute changes until the fit has succeeded."""
        if sum(given is not None for given in (self.lam, self.n_features, self.lams)) > 1:
            raise InputError("give only one of lam, n_features and lams")
        started, results, temperature, held, i = perf_counter(), None, 1.0, None, 0
        method = replace(self._method(data), covariates=covariates)
        try:
            design = method.design(data, rows)
        except InputError:
            if not self.impute:
                gaps.refuse(data.X, data.column_names, gaps.REMEDY)
            raise
        path = self._candidates(method, design)

        def validate(path: Path) -> OutOfFold:
            slow = perf_counter() - started > _WORTH_THREADS or method.heavy(design)
            threads = slow and self.scoring in scoring.BUILT_IN  # a scorer holds the interpreter's lock
            run = partial(folds.run, kind="tuning", n_jobs=self.n_jobs, threads=threads, progress=progress)
            among = np.arange(len(data.y)) if rows is None else rows
            parts = folds.split(data, among, self.cv, groups, self.random_state)
            blank = replace(self, cv=None)
            return cross_validate(method, design, path, parts, self.scoring, partial(_model, blank), run)

        if self.lam is not None:
            fit = method.fit(design, path, path[0])
        elif self.n_features is not None:
            fit = tuning.by_size(method, design, path, options.count(self.n_features, "n_features"))
        else:
            path, i, fit = tuning.by_score(method, design, path, held := validate(path), self.one_se)
            results, y, w = held.results, data.y[held.rows], data.weight(held.rows)
            results["n_features"][i] = path.sizes[i]
            if self.calibrate and len(fit.rule.features):
                (temperature,), _ = calibrated(held.at(i)[None], y, w, method.priors, design.size)
        rule, effect, shifts = fit.rule.cooled(float(temperature)), None, None
        if covariates:  # even a model that is not tuned needs folds, to show its drift
            noise = cast(Array, (held or validate(method.path(design, [fit.lam]))).noise)[i]
            rule, effect, shifts = covariates.joined(rule, design, design.alpha, noise)
        self._adopt(design, fit._replace(rule=rule), float(temperature))
        self._effect, self._scale = effect, Scale.of(design, rule.features, shifts)
        self.path_, self.cv_results_ = method.in_given_units(design, path), results
        return self

    def _method(self, data: Data) -> Method:
        # Under the shares of unequal classes there is often no λ at which the small class is ever predicted.
        given = "uniform" if self.priors is None and self.scoring == "gmean" else self.priors
        counts = np.bincount(data.y, data.weights)
        priors = counts / counts.sum() if given is None else inputs.priors(given, data.classes)
        own = {name: getattr(self, name) for name in self.formulation.options}
        self.formulation.checked(own, len(data.classes), data.X.shape[1])
        if self.impute not in (None, *gaps.IMPUTERS):
            raise InputError(f'impute must be "mean", "knn" or None, not {self.impute!r}')
        return self._family(self.formulation.name, own, bool(self.standardize), priors, impute=self.impute)

    def _candidates(self, method: Method, design: Design) -> Path:
        """The path to choose from, in descending order."""
        solver = self.formulation.witness("fast")
        if isinstance(self.lam, str) and self.lam == "paper":
            if not hasattr(solver, "paper_lam"):
                raise InputError(f"the paper of {type(self).__name__} has no rule for lam; give a number")
            return method.path(design, [solver.paper_lam(design, None, **method.options)])
        if self.lam is not None:
            return method.path(design, [options.nonnegative(self.lam)])
        if self.lams is not None:
            lams = np.unique(options.grid(self.lams))[::-1]
            return method.solvable(design, lams) or method.path(design, lams)
        given = {name: value for name in ("n_lams", "ratio") if (value := getattr(self, name)) is not None}
        return method.path(design, None, **{**self._default_grid(design), **given})

    def _default_grid(self, design: Design) -> dict[str, Any]:
        return {}

    def _adopt(self, design: Design, fit: Fit, temperature: float = 1.0) -> Self:
        self.classes_, self.center_, self.n_features_in_ = design.classes, design.center, design.p
        self.lam_, self.priors_, self.temperature_ = fit.lam, fit.rule.priors, temperature
        self._rule = fit.rule
        self.__dict__.update(fit.attributes)
        return self

    def _checked(self, X: Any) -> Array:
        if X is not None and X is self._scanned:
            return X
        check_is_fitted(self)
        X = inputs.new_rows(X, self)
        if len(self._rule.features) and hasattr(self, "_scale"):
            self._scale.check(X, self._rule.features, self._rule.center)
        return X

    def _scores(self, X: Any, covariates: Any) -> Array:
        X = self._checked(X)
        if self._effect is None:
            if covariates is not None:
                raise InputError("this model was fitted without covariates, and cannot use them")
            return self._rule.scores(X)
        return self._rule.scores(X) + self._effect.scores(self._effect.checked(covariates, X.shape[0]))


def _model(blank: Classifier, design: Design, fit: Fit) -> Classifier:
    return copy(blank)._adopt(design, fit)
