"""All that the report needs from the classifiers' private parts."""

import numpy as np

from sparseda.classifiers import Classifier
from sparseda.classifiers.preparing import inputs
from sparseda.classifiers.tuning.folds import deal
from sparseda.core.data import Array
from sparseda.fast._centroids.false_discoveries import FalseDiscoveries
from sparseda.report.samples import Samples


class SolverView:
    """The training samples as a fitted classifier's solver saw them: imputed, and less the covariates.

    Attributes
    ----------
    X, y, weights : ndarray
        The prepared features, each sample's class as a number from 0, and its weight or None.
    coef : ndarray
        The solver's answer, in the units of X.
    n : int
        The number of samples that have any weight.
    options : dict
        The formulation's options, with any default worked out.
    """

    def __init__(self, model: Classifier, samples: Samples) -> None:
        self._model = model
        self._samples = samples
        self._data = inputs.training(samples.X, samples.y, model.formulation.name, samples.sample_weight)
        covariates = model._encode_covariates(samples.covariates, len(samples.y))
        self._design = model._prepare(self._data, None, covariates, None)
        self.coef = model._solved_coef
        self.X = self._design.X
        self.y = self._design.data.y
        self.weights = self._design.data.weights
        self.n = self._design.n
        self.options = model._solver_options(self._design)

    @property
    def constant_features(self) -> Array:
        """A mask of the features that do not vary, or are nearly all missing."""
        return self._design.scale == 0

    @property
    def tuning_folds(self) -> int:
        """The number of folds that tuned λ: as many as were asked for, unless a class is too small."""
        return len(deal(self._data, self._design.rows, self._model.cv, self._samples.groups, None))

    def contrasts(self, features: Array) -> Array:
        """Each class's mean less the overall mean, (K, features), in proportion to its standard error."""
        design = self._design
        return design.means[:, features] / np.sqrt(1 / design.counts - 1 / design.size)[:, None]

    def false_discoveries(self) -> FalseDiscoveries | None:
        """The formulation's permutation FDR along its path, or None if it has none."""
        if not self._model.formulation.has_fdr:
            return None
        solver = self._model.formulation.witness("fast")
        lams = np.unique([*self._model._follower(self._design).default_grid(), self._model.lam_])[::-1]
        seed = self._model.random_state or 0
        return solver.fdr(self._design, None, lams, random_state=seed, **self.options)


def association(model: Classifier, samples: Samples, covariate: str) -> tuple[float, float]:
    """Cramér's V or the correlation ratio between one of a model's covariates and the class, and its p."""
    n = len(samples.y)
    data = inputs.training(np.empty((n, 1)), samples.y, model.formulation.name)
    covariates = model._encode_covariates(samples.covariates, n)
    assert covariates is not None
    return covariates.association(data, covariate)
