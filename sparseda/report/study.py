"""A data set, the model fitted to it, and all that is then found out about that model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from sparseda.classifiers import Assessment, Classifier, assess
from sparseda.classifiers.pipelines import joined
from sparseda.classifiers.preparing.transforms import Transform
from sparseda.core.data import Array, count_nan, has_nan, labels
from sparseda.core.errors import InputError
from sparseda.core.types import Progress
from sparseda.fast._centroids.false_discoveries import FalseDiscoveries
from sparseda.io import Dataset
from sparseda.io.names import texts
from sparseda.report import internals
from sparseda.report.samples import Samples
from sparseda.report.shuffles import ShuffledFrequency, shuffled_frequency

_NOTABLE = 0.05  # The p-value under which a covariate is said to be confounded with the class.


@dataclass(eq=False)
class Study:
    """One run of `sparseda fit`. Models are fitted without any test set that the data mark, and judged on it.

    Parameters
    ----------
    source : str
        The name of the data's file.
    dataset : Dataset
        The data, with the groups and covariates that the models are to use.
    steps : list of Transform
        The transformers of each sample by itself, which come before the models.
    models : list of Classifier
        The study's own classifier, and then its rivals.
    weight : str, optional
        The one of the data's covariates that is the samples' weights instead.
    dropped, grouped_by, batches : sequence of str
        The columns that the user left out, those that gave the groups, and the covariates that are batches.
    notes : list of str
        What was decided about the data unasked, and any doubts that arose.

    Attributes
    ----------
    train, test : Samples
        The samples after the steps. `test` is None unless the data mark a test set.
    assessments : list of Assessment
        One for each model, or none. `why_not_assessed` then has the reason.
    resampled : Assessment or None
        The first model's outer folds, which say how stable its features are.
    shuffled : ShuffledFrequency or None
        How stable features are when the labels are shuffled.
    """

    source: str
    dataset: Dataset
    steps: list[Transform]
    models: list[Classifier]
    weight: str | None = None
    dropped: Sequence[str] = ()
    grouped_by: Sequence[str] = ()
    batches: Sequence[str] = ()
    notes: list[str] = field(default_factory=list)
    assessments: list[Assessment] = field(default_factory=list, init=False)
    why_not_assessed: str = field(default="none was asked for", init=False)
    resampled: Assessment | None = field(default=None, init=False)
    shuffled: ShuffledFrequency | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        dataset = self.dataset
        self.model = self.models[0]
        self.names = dataset.feature_names
        self.is_test = marked_test_set(dataset)

        covariates = dict(dataset.covariates)
        weights = covariates.pop(self.weight) if self.weight else None
        if weights is not None and weights.dtype.kind != "f":
            raise InputError(f"the samples' weights must be numbers, unlike those in {self.weight!r}")
        X = dataset.X
        for step in self.steps:
            X = step.fit(self._training_rows(X)).transform(X)
        samples = Samples(X, np.asarray(dataset.y), dataset.groups, weights, covariates or None)
        self.train = samples if self.is_test is None else samples.take(~self.is_test)
        self.test = None if self.is_test is None else samples.take(self.is_test)
        self.classes, _, self.counts = labels(self.train.y)

    def fit(self, progress: Progress) -> None:
        """Fit the study's own model."""
        self.model.fit(self.train.X, self.train.y, progress=progress, **self.train.keywords)

    def assess(self, model: Classifier, folds: int, repeats: int | None, progress: Progress) -> None:
        """Add the assessment of one of the models. The study's own model must be the first.

        It is by `repeats` of `folds` outer folds, where None leaves the number of repeats to `assess`. A
        test set takes their place. They then serve only to give the selection frequencies, which `folds=0`
        or `repeats=1` does without.
        """
        wants_frequencies = model is self.model and repeats != 1
        if self.test is None:
            self.assessments.append(self._cross_validate(model, folds, repeats, progress))
            self.resampled = self.assessments[0]
            return
        if folds and wants_frequencies:
            self.resampled = self._cross_validate(model, folds, repeats, progress)
        self.assessments.append(self._assess_on_test_set(model, self.test))

    def shuffle(self, shuffles: int, progress: Progress) -> None:
        """Find the selection frequency that shuffled labels reach. The model must have been resampled."""
        assert self.resampled is not None
        model = replace(self.model, cv=self.inner_folds(self.resampled.folds or 0))
        # What the model took as levels is given as text, so that a smaller sample cannot take it as a number.
        covariates = dict(self.train.covariates or {})
        for name, levels in self.model.covariates_.items():
            if levels:
                covariates[name] = as_levels(covariates[name])
        samples = replace(self.train, covariates=covariates or None)
        self.shuffled = shuffled_frequency(model, samples, self.resampled, shuffles, progress)

    def inner_folds(self, outer_folds: float) -> int:
        """The number of tuning folds inside an outer fold, which makes them as large as the outer ones."""
        return min(cast(int, self.model.cv), max(int(outer_folds) - 1, 2))

    @property
    def assessment(self) -> Assessment | None:
        """The assessment of the study's own model."""
        return self.assessments[0] if self.assessments else None

    @property
    def n_missing(self) -> int:
        """The number of missing values."""
        return count_nan(self.dataset.X)

    @property
    def summary(self) -> str:
        """The fitted model in a line."""
        model = self.model
        if model.lam == "paper":  # A formulation such as FAIR has a rule of its own for λ.
            how = "by its paper's rule"
        elif model.lam is not None:
            how = "as given"
        elif model.n_features is not None:
            how = f"for at most {model.n_features:,} features"
        else:
            rule = " with the one-standard-error rule" if model.one_se else ""
            how = f"tuned on {model.scoring} ({model.best_score_:.3g} in its folds){rule}"
        size = len(model.ranking())
        return f"{type(model).__name__} at λ = {model.lam_:.6g}, {how}; features selected: {size:,}"

    @property
    def shuffled_summary(self) -> str | None:
        """What the shuffled labels say of the model's features."""
        if self.shuffled is None or self.resampled is None:
            return None
        frequency, shuffles = self.shuffled
        frequencies = np.asarray(self.resampled.frequency)[self.model.ranking()]
        n_above = np.count_nonzero(frequencies > frequency)
        reached = f"Shuffled labels reach a frequency of {frequency:.0%} (shuffles: {shuffles})."
        if not n_above:
            return f"{reached} No feature of the model is above that, so frequency alone supports none."
        return (
            f"{reached} Above that: {n_above:,} of the model's {len(frequencies):,} features. "
            f"With no signal at all, at most 1 study in {shuffles + 1} would have such a feature."
        )

    @property
    def left_out(self) -> dict[str, list[Any]]:
        """The names of all that the model did not learn from, by the reason."""
        dataset = self.dataset
        features = np.arange(dataset.X.shape[1]) + 1 if self.names is None else self.names
        weightless = sample_names(dataset)[dataset.covariates[self.weight] == 0] if self.weight else ()
        batches = [name for name in dataset.ignored if name in dataset.batches]
        by_reason = {
            "Columns or rows that are not features": [
                name for name in dataset.ignored if name not in batches
            ],
            "Columns that were taken for batches": batches,
            "Columns that were dropped on request": self.dropped,
            "Features that are constant, or nearly all missing": features[self.view.constant_features],
            "Samples with no class": dataset.unlabelled,
            "Samples of weight 0": weightless,
        }
        return {reason: list(names) for reason, names in by_reason.items() if len(names)}

    @cached_property
    def confounded_covariates(self) -> list[str]:
        """A sentence for each covariate that goes with the class. The batches are in the `notes`."""
        sentences = []
        for name in self.train.covariates or ():
            size, p_value = internals.association(self.model, self.train, name)
            if p_value < _NOTABLE and name not in self.batches:
                role = "It is in the model" if name in (self.model.force or ()) else "It was adjusted for"
                sentences.append(
                    f"{name!r} is confounded with the class "
                    f"(association {size:.2f}, p = {p_value:.1g}). {role}."
                )
        return sentences

    @cached_property
    def view(self) -> internals.SolverView:
        """The training samples as the model's solver saw them."""
        return internals.SolverView(self.model, self.train)

    @cached_property
    def fdr(self) -> FalseDiscoveries | None:
        """The formulation's permutation FDR, if it has one and the samples are exchangeable.

        They are not if they have groups, weights or covariates.
        """
        if any(value is not None for value in self.train.keywords.values()):
            return None
        return self.view.false_discoveries()

    def _training_rows(self, X: Array) -> Array:
        return X if self.is_test is None else X[~self.is_test]

    def _cross_validate(
        self, model: Classifier, folds: int, repeats: int | None, progress: Progress
    ) -> Assessment:
        estimator = replace(model, cv=self.inner_folds(folds))
        X = self.train.X
        # A step takes each sample by itself, except that counts per million estimates a missing count from
        # the training samples. Then each fold repeats the steps.
        if self.steps and has_nan(X):
            estimator = joined(self.steps, estimator)
            X = self._training_rows(self.dataset.X)
        return assess(
            estimator,
            X,
            self.train.y,
            cv=folds,
            repeats=repeats,
            random_state=model.random_state,
            progress=progress,
            **self.train.keywords,
        )

    def _assess_on_test_set(self, model: Classifier, test: Samples) -> Assessment:
        if not np.isin(test.y, self.classes).all():
            raise InputError("the test set has a class that the training set lacks")
        if model is not self.model:
            model.fit(self.train.X, self.train.y, **self.train.keywords)
        return Assessment(
            classes=self.classes,
            y=np.searchsorted(self.classes, test.y),
            log_proba=model.predict_log_proba(test.X, covariates=test.covariates)[None],  # one repeat
            weights=test.sample_weight,
            groups=test.groups,
            sizes=np.array([len(model.ranking())]),
        )


def marked_test_set(dataset: Dataset) -> Array | None:
    """A mask of the samples in the data's test set, or None if there are none."""
    if dataset.is_test is None or not dataset.is_test.any():
        return None
    return dataset.is_test.astype(bool)


def as_levels(values: Array) -> Array:
    """A covariate as text, which the classifiers take as levels."""
    return np.array(texts(values))


def sample_names(dataset: Dataset) -> Array:
    """The samples' names, or their row numbers from 1."""
    return np.arange(dataset.X.shape[0]) + 1 if dataset.sample_names is None else dataset.sample_names
