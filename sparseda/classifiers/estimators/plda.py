"""The classifier over PLDA."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparseda.classifiers.direction import CHEAP_DIGITS, DirectionClassifier
from sparseda.classifiers.preparing import inputs
from sparseda.classifiers.preparing.design import PreparedDesign
from sparseda.classifiers.rule import VARIANCE_FLOOR
from sparseda.core.data import Array, Data
from sparseda.core.formulations import FORMULATIONS
from sparseda.fast._common.follower import Follower

# A fold's ascent ends once it moves by under this share of ‖A‖. What it leaves undone is mostly a slow turn
# among directions that separate the classes equally well, which hardly changes the nearest centroid.
ROUGHLY_SETTLED = 1e-3


@dataclass(eq=False, repr=False, kw_only=True)
class PLDA(DirectionClassifier):
    """Penalised Fisher's linear discriminant analysis, for any number of classes.

    Each direction maximises the between-class variance less an ℓ₁ penalty, with the features treated as
    independent. It then classifies by the nearest centroid of the projections.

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
        y, or uniform with `scoring="gmean"` or in a model that is not calibrated.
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
    rounds : int, optional
        Run this many rounds of the published iteration, in place of finding the optimum.

    See Also
    --------
    sparseda.classifiers.Classifier : The attributes and methods that every classifier has.
    sparseda.fast.plda.solve : The solver alone.

    Examples
    --------
    >>> from sparseda import PLDA, io
    >>> data = io.load("wine")
    >>> model = PLDA(n_features=10).fit(data.X, data.y)
    >>> len(model.ranking()), model.score(data.X, data.y) > 0.8
    (10, True)
    """

    formulation = FORMULATIONS["plda"]

    rounds: int | None = None

    def _priors(self, data: Data) -> Array:
        if self.priors is None and not self._is_calibrated:  # The paper's rule is the plain nearest centroid.
            return inputs.priors("uniform", data.classes)
        return super()._priors(data)

    def _follower(self, design: PreparedDesign, rough: bool = False, **settings: Any) -> Follower:
        if rough and self.rounds is None and design.size * design.p > CHEAP_DIGITS:
            settings["settled"] = ROUGHLY_SETTLED
        return super()._follower(design, **settings)

    def _default_grid(self, design: PreparedDesign) -> dict[str, Any]:
        return {"n_lams": 40}  # With several classes, each λ is a search from two starts.

    def _rule_on_axes(
        self, design: PreparedDesign, features: Array, directions: Array, scatters: Array
    ) -> tuple[Array, Array]:
        """LDA with one variance for all the axes, so that the distance to a centroid is the plain one."""
        class_means = directions @ design.means[:, features].T
        within = np.linalg.trace(scatters) / (design.size - design.n_classes)
        between = (class_means**2 @ design.priors).sum(axis=1)
        n_axes = np.maximum(directions.any(axis=2).sum(axis=1), 1)
        variances = np.maximum(within, VARIANCE_FLOOR * between) / n_axes
        slopes = class_means / np.where(variances > 0, variances, 1)[:, None, None]
        biases = -(slopes * class_means).sum(axis=1) / 2
        return slopes, biases
