"""The classifier over LPD."""

from dataclasses import dataclass

from sparseda.classifiers.singular import SingularClassifier
from sparseda.core.formulations import FORMULATIONS


@dataclass(eq=False, repr=False, kw_only=True)
class LPD(SingularClassifier):
    """The linear programming discriminant, for two classes.

    It minimises ‖β‖₁ subject to ‖Σ̂β − δ‖∞ ≤ λ, and then classifies by ordinary LDA on Xβ.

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
    ridge : float, optional
        What is added to Σ̂'s diagonal. By default that is 0 if p < n, and otherwise
        the mean variance of the columns.

    See Also
    --------
    sparseda.classifiers.Classifier : The attributes and methods that every classifier has.
    sparseda.fast.lpd.solve : The solver alone.

    Examples
    --------
    >>> from sparseda import LPD, io
    >>> data = io.load("breast_cancer")
    >>> model = LPD(n_features=3).fit(data.X, data.y)
    >>> len(model.ranking()), model.score(data.X, data.y) > 0.8
    (3, True)
    """

    formulation = FORMULATIONS["lpd"]

    _ridge_growth = 0.0
    _many_features = 200  # Each feature costs several pivots.
