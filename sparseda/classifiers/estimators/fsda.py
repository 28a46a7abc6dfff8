"""The classifier over FSDA."""

from dataclasses import dataclass
from typing import Any, Literal

from sparseda.classifiers.direction import DirectionClassifier
from sparseda.classifiers.preparing.design import PreparedDesign
from sparseda.core.formulations import FORMULATIONS
from sparseda.core.types import NumbersByName
from sparseda.fast._common.follower import Follower


@dataclass(eq=False, repr=False, kw_only=True)
class FSDA(DirectionClassifier):
    """Fisher's discriminant analysis with an ℓ₁ penalty, for two classes.

    It minimises ‖Wβ‖²/n + λ‖β‖₁ subject to δᵀβ = 1, where W is X less its class means and δ is their
    difference. It then classifies by ordinary LDA on Xβ. It always keeps at least one feature.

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
    weights : array or mapping, optional
        A factor on λ for each feature. 0 leaves it unpenalised, and infinity removes it. A mapping or a
        series is matched with the columns of a data frame by name.
    ridge : float, default 0
        The penalty on ‖β‖².

    See Also
    --------
    sparseda.classifiers.Classifier : The attributes and methods that every classifier has.
    sparseda.fast.fsda.solve : The solver alone.

    Examples
    --------
    >>> from sparseda import FSDA, io
    >>> data = io.load("breast_cancer")
    >>> model = FSDA(n_features=3).fit(data.X, data.y)
    >>> len(model.ranking()), model.score(data.X, data.y) > 0.8
    (3, True)
    """

    formulation = FORMULATIONS["fsda"]

    weights: Literal["unit"] | NumbersByName | None = None
    ridge: float = 0.0

    def _follower(self, design: PreparedDesign, rough: bool = False, **settings: Any) -> Follower:
        return super()._follower(design, paced_as_dsda=True, **settings)
