"""The classifier over TLDA."""

from dataclasses import dataclass
from typing import Any

from sparseda.classifiers.direction import DirectionClassifier
from sparseda.classifiers.preparing.design import PreparedDesign
from sparseda.core.formulations import FORMULATIONS
from sparseda.fast._common.follower import Follower
from sparseda.fast.tlda import SafeCutFollower

# A model may keep every feature, so it pays to stop early. But a fold that is not kept in memory forms S̃
# again for each stretch.
MOST_STRETCHES = 5


@dataclass(eq=False, repr=False, kw_only=True)
class TLDA(DirectionClassifier):
    """Thresholded linear discriminant analysis, for two classes.

    It solves S̃β = δ̃, where δ̃ keeps the mean differences above λ in size and S̃ the covariances above `cut`.
    It then classifies by ordinary LDA on Xβ. A `cut` that is given may leave S̃ indefinite. β can then point
    away from the second class, and `coef_` is −β.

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
    cut : float, optional
        The size that a covariance must exceed. By default it starts at 4√(log p/n) times the mean variance,
        and is raised until S̃ is safely positive definite and small enough to factorise.

    See Also
    --------
    sparseda.classifiers.Classifier : The attributes and methods that every classifier has.
    sparseda.fast.tlda.solve : The solver alone.

    Examples
    --------
    >>> from sparseda import TLDA, io
    >>> data = io.load("breast_cancer")
    >>> model = TLDA(n_features=30).fit(data.X, data.y)
    >>> len(model.ranking()), model.score(data.X, data.y) > 0.8
    (30, True)
    """

    formulation = FORMULATIONS["tlda"]

    cut: float | None = None

    def _follower(self, design: PreparedDesign, rough: bool = False, **settings: Any) -> Follower:
        if self.cut is None:
            return SafeCutFollower(design)
        return super()._follower(design, **settings)

    def _solver_options(self, design: PreparedDesign) -> dict[str, Any]:
        if self.cut is None:
            return {"cut": SafeCutFollower(design).covariance.cut}
        return {"cut": self.cut}

    def _most_stretches(self, design: PreparedDesign) -> int:
        return MOST_STRETCHES
