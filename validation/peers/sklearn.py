"""scikit-learn's `Lasso`, `MultiTaskLasso` and `NearestCentroid`."""

from sklearn import linear_model
from sklearn.neighbors import NearestCentroid

from sparseda.core.data import Array
from sparseda.validation.peers.lasso import Lasso, dsda, mgsda

_LASSO = Lasso(linear_model.Lasso, patient_max_iter=1_000_000)
_MULTI_TASK_LASSO = Lasso(linear_model.MultiTaskLasso, patient_max_iter=1_000_000)

default = dsda(_LASSO)
tight = dsda(_LASSO, tol=1e-12)
grouped = mgsda(_MULTI_TASK_LASSO)
grouped_tight = mgsda(_MULTI_TASK_LASSO, tol=1e-12)


def centroids(X: Array, y: Array, lam: float) -> Array:
    """PAM's shrunken differences. scikit-learn takes None, and not 0, for no shrinkage."""
    model = NearestCentroid(shrink_threshold=lam or None).fit(X, y)
    return model.deviations_
