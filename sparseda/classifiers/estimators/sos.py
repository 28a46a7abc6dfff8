"""The classifier over SOS."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from sparseda.classifiers.direction import DirectionClassifier, rough_tolerance
from sparseda.classifiers.preparing.design import PreparedDesign
from sparseda.core.data import Array
from sparseda.core.formulations import FORMULATIONS
from sparseda.core.solution import Path, Solution
from sparseda.core.types import Matrix, Numbers, NumbersByName
from sparseda.fast._common.follower import Follower


@dataclass(eq=False, repr=False, kw_only=True)
class SOS(DirectionClassifier):
    """Sparse optimal scoring, for any number of classes.

    For each of K − 1 directions in turn, it minimises ‖Yθ − Xβ‖² + λ‖β‖₁ over β and the class scores θ.
    It then classifies by ordinary LDA on the projections.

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
    starts : array of shape (m, K), optional
        Rows of class scores to alternate from, in place of the standard ones.

    See Also
    --------
    sparseda.classifiers.Classifier : The attributes and methods that every classifier has.
    sparseda.fast.sos.solve : The solver alone.

    Examples
    --------
    >>> from sparseda import SOS, io
    >>> data = io.load("wine")
    >>> model = SOS(n_features=3).fit(data.X, data.y)
    >>> len(model.ranking()), model.score(data.X, data.y) > 0.8
    (3, True)
    """

    formulation = FORMULATIONS["sos"]

    weights: Literal["unit"] | NumbersByName | None = None
    ridge: float = 0.0
    starts: Matrix | Numbers | None = None

    def _default_grid(self, design: PreparedDesign) -> dict[str, Any]:
        if design.n_classes == 2:
            return {}
        # Each λ is a search, which is slowest where the support nears n.
        return {"n_lams": 15, "ratio": 0.05} if design.p >= design.size else {"n_lams": 25}

    def _follower(self, design: PreparedDesign, rough: bool = False, **settings: Any) -> Follower:
        if self._tunes_on_warm_paths(design):
            return super()._follower(design, warm=True, **settings, **rough_tolerance(design, rough))
        return super()._follower(design, **settings)

    def _with_final_solution(self, design: PreparedDesign, path: Path, place: int) -> Path:
        if not self._tunes_on_warm_paths(design):
            return path
        return _SplicedPath(path, place, super()._follower(design).advance(path.lams[[place]]))

    def _tunes_on_warm_paths(self, design: PreparedDesign) -> bool:
        """Whether values of λ are ranked by following one stationary point, and only the best is searched."""
        return self._is_tuned and design.n_classes > 3


class _SplicedPath(Path):
    """A path whose solution at one `place` is taken from `single`, a path of that λ alone."""

    def __init__(self, path: Path, place: int, single: Path) -> None:
        self.lams = path.lams
        self._path = path
        self._place = place
        self._single = single

    def _solution(self, i: int) -> Solution:
        return self._single[0] if i == self._place else self._path[i]

    def coefs(self, features: Any) -> Array:
        values = self._path.coefs(features)
        values[self._place] = self._single.coefs(features)[0]
        return values

    @property
    def features(self) -> Array:
        in_either = np.union1d(self._path.features, self._single.features)
        return in_either[self.coefs(in_either).any(axis=(0, 1))]

    @property
    def sizes(self) -> Array:
        return np.where(np.arange(len(self)) == self._place, self._single.sizes[0], self._path.sizes)
