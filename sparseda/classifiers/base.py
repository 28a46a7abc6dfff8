"""The classifier that all the others specialise, and the steps of its fit."""

from contextlib import nullcontext
from dataclasses import dataclass
from time import perf_counter
from typing import Self

from sklearn.utils import Tags

from sparseda.classifiers.model import Model
from sparseda.classifiers.preparing import inputs
from sparseda.classifiers.preparing.cohort import Scale
from sparseda.classifiers.preparing.covariates import Covariates
from sparseda.classifiers.search import Search
from sparseda.core.data import Array, Data
from sparseda.core.types import Labels, Matrix, Numbers, Progress, Sheet
from sparseda.fast._common.blas import single_threaded

# After a product, BLAS's threads spin for tens of milliseconds, on the cores that the folds then need.
# Up to this many cells of X, that costs more than the threads save.
SMALL_FOR_BLAS = 2**25


@dataclass(eq=False, repr=False)
class Classifier(Model):
    """A sparse discriminant classifier: the base of `DSDA`, `PAM` and the rest.

    A fit solves a path of values of λ, and picks one by cross-validation or by its number of features.
    That solution gives a linear rule, whose probabilities are then calibrated on the same folds.

    Parameters
    ----------
    lam : float, optional
        The penalty λ, on the papers' scale. Without this or `n_features`, cross-validation picks it.
    n_features : int, optional
        The most features to keep.
    cv : int, array, splitter or iterable, default 10
        A number of shuffled, stratified folds; each row's fold number; a scikit-learn splitter; or
        pairs of training and test rows.
    scoring : str or callable, default "likelihood"
        What tuning maximises: "likelihood" or "brier" (minus the log-loss or the Brier score of the
        calibrated probabilities), "accuracy", "gmean" (the geometric mean of the classes' accuracies),
        or any scikit-learn scorer.
    one_se : bool, default False
        Whether to take the sparsest model within one standard error of the best.
    priors : "uniform", array or mapping, optional
        The classes' probabilities before a sample is seen. By default they are the classes' shares of
        y, or uniform with `scoring="gmean"`.
    calibrate : bool or "always", default True
        Whether to fit the probabilities to held-out rows. A model given `lam` keeps the textbook's
        rule unless this is "always".
    standardize : bool, default True
        Whether to solve on columns of standard deviation 1.
    impute : {"mean", "knn"}, optional
        How to fill missing values, from the training rows of each fold.
    force : list of str, optional
        Those of `fit`'s covariates that also predict the class. All are adjusted for.
    numeric : list of str, optional
        Those of `fit`'s covariates whose whole numbers are measurements, although they look like codes.
    lams : array, optional
        The values of λ to tune over.
    n_lams : int, optional
        Otherwise, how many values to try from λ_max down.
    ratio : float, optional
        The last of those values over the first.
    n_jobs : int, optional
        How many folds to run at once. By default a long fit uses a thread for each core.
    random_state : int or RandomState, default 0
        The seed with which rows are shuffled into a number of folds.

    Attributes
    ----------
    classes_, priors_ : ndarray of shape (K,)
        The sorted labels, and the priors in use.
    lam_ : float
        The λ of the model.
    coef_ : ndarray
        Its solution, whose last axis runs over the features.
    center_, feature_importances_ : ndarray of shape (p,)
        The columns' means, and the size of each feature's part in the model.
    temperature_ : float
        What calibration divided the evidence by, or 1.
    path_ : Path
        The solutions that were chosen from.
    cv_results_ : dict or None
        If tuned, the arrays "lam", "mean_score", "std_error" and "n_features".

    Examples
    --------
    >>> from sparseda import PAM, classifiers
    >>> isinstance(PAM(), classifiers.Classifier)
    True
    """

    def fit(
        self,
        X: Matrix,
        y: Labels,
        *,
        groups: Labels | None = None,
        sample_weight: Numbers | None = None,
        covariates: Sheet | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Solve, tune and calibrate the model. If that fails, an earlier fit is left as it was.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n, p)
            The samples.
        y : array of shape (n,)
            Their classes.
        groups : array of shape (n,), optional
            Rows with the same value, such as those of one patient, stay in one fold.
        sample_weight : array of shape (n,), optional
            How many times each row counts.
        covariates : data frame, mapping, array or list of str, optional
            Columns such as batch and age, whose effects are taken out of X. Prediction then needs them.
            A list names those columns of a data frame X that are covariates, and not features.
        progress : callable, optional
            It is called as `progress(done, total)` as each fold ends a stretch of the path.

        Returns
        -------
        Classifier
            This classifier, fitted.

        Raises
        ------
        InputError
            If the data or a parameter cannot be used. The message names the cause.

        Examples
        --------
        >>> from sparseda import MGSDA, io
        >>> wine = io.load("wine")
        >>> MGSDA().fit(wine.X, wine.y).coef_.shape
        (2, 13)
        """
        X, covariates = inputs.split_off_covariates(X, covariates)
        data = inputs.training(X, y, self.formulation.name, sample_weight)
        encoded = self._encode_covariates(covariates, len(data.y))
        leaves_cores_to_folds = self._needs_folds(encoded) and data.X.size <= SMALL_FOR_BLAS
        with single_threaded() if leaves_cores_to_folds else nullcontext():
            self._fit(data, None, groups, encoded, progress)
        inputs.remember_names(self, X)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = not self.formulation.two_class
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = bool(self.impute)
        return tags

    def _fit(
        self,
        data: Data,
        rows: Array | None,
        groups: Labels | None,
        covariates: Covariates | None,
        progress: Progress | None = None,
    ) -> Self:
        """Fit to all the rows, or to the `rows` of an outer fold."""
        self._check_parameters(data)
        started = perf_counter()
        design = self._prepare(data, rows, covariates, None)
        chosen = Search(self, design, rows, groups, progress, started).run()

        solution = chosen.path[chosen.place]
        self._adopt(design, chosen.path, solution, chosen.calibration)
        shifts = None
        self._effect = None
        if covariates:
            slopes = design.covariate_slopes
            self._rule, self._effect = covariates.join(self._rule, design, slopes, chosen.noise_share)
            shifts = (covariates.Z[design.rows] - self._effect.center) @ slopes[:, self._rule.features]
        self._scale = Scale.of(design, data, self._rule.features, shifts)
        self.path_ = self._in_callers_units(design, chosen.path)
        self.cv_results_ = chosen.cv_results
        return self
