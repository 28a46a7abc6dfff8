"""Formulations in Σ̂ and δ alone, which have no solution where the classes differ but no class varies."""

from copy import copy
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from sparseda.classifiers.direction import DirectionClassifier, RoughFolds
from sparseda.classifiers.method import Method
from sparseda.classifiers.rule import FLOOR
from sparseda.core import options
from sparseda.core.data import Data
from sparseda.core.formulations import formulation
from sparseda.core.solution import Path, StoredPath
from sparseda.fast.design import Design

# The within-class variance lent to a separating column, as a share of its total. It is small enough for
# that column to dominate, and large enough for the other directions to stay well above LDA's own floor.
LENT = 1e-3


class Singular(RoughFolds):
    """A ridge of None is the mean variance of the p columns that vary, times (p/n)^`growth` if p > n.

    With no ridge, a column that is constant within each class would end the path, often at λ_max, with the
    best feature unused. Lent a little variance, it is independent of the rest, and gets the
    coefficients (1 − λ/‖δ_j‖)₊·δ_j/variance.
    """

    growth: ClassVar[float] = 0

    def settings(self, design: Design) -> dict[str, Any]:
        if self.options["ridge"] is not None:
            return self.options
        total = design.norms()[design.scale > 0] ** 2
        factor = max(len(total) / design.size, 1) ** self.growth
        return {**self.options, "ridge": factor * total.mean() / (design.size - 1)}

    def path(self, design: Design, lams: Any, **grid: Any) -> Path:
        if self.options["ridge"] is None:
            return replace(self, options=self.settings(design)).path(design, lams, **grid)
        total = design.norms() ** 2
        found = np.flatnonzero((design.within <= FLOOR * total) & (total > 0))
        if self.options["ridge"] or not len(found):
            return super().path(design, lams, **grid)
        delta = design.means[1:, found] - design.means[0, found]
        features, rest = found, _without(design, found)
        path = super().path(rest, lams, **grid) if rest.scale.any() else None
        lams = path.lams if path else options.grid(0 if lams is None else lams)
        kept = np.maximum(1 - lams[:, None, None] / np.linalg.norm(delta, axis=0), 0)
        values = kept * delta / (LENT * total[found] / (design.size - 1))
        values = values.reshape(len(lams), *formulation(self.name).coef_shape(design.n_classes, len(found)))
        if path:
            features, values = np.r_[found, path.features], np.r_["-1", values, path.coefs(path.features)]
        return StoredPath(lams, design.p, features, values, objective=np.full(len(lams), np.nan))


class GrowingRidge(Singular):
    """For paths that go on far past n features, where the noise in Σ̂'s eigenvalues grows with p/n."""

    growth = 0.5


class SingularClassifier(DirectionClassifier):
    """With `ridge=None`, there is a ridge wherever X has at least as many columns as rows."""

    _family = Singular
    _enough: ClassVar[int]  # features, past which a default path with a ridge stops, if they outnumber rows
    ridge: Any = None

    def _method(self, data: Data) -> Method:
        if self.ridge is not None:
            return super()._method(data)
        method = copy(self).set_params(ridge=0.0)._method(data)
        return replace(method, options={**method.options, "ridge": None}) if _wide(data) else method

    def _default_grid(self, design: Design) -> dict[str, Any]:
        if self.ridge == 0 or not _wide(design.data):
            return {"n_lams": 25}  # with p > n and no ridge, the path spans less than a factor of 10
        return (
            {"ratio": 0.1, "max_features": max(self._enough, int(design.size))} if self.ratio is None else {}
        )


def _wide(data: Data) -> bool:
    return data.X.shape[1] >= data.weight().sum()


def _without(design: Design, features: Any) -> Design:
    """The design as if those columns were constant."""
    rest = copy(design)
    vars(rest).pop("delta", None)
    keep = np.bincount(features, minlength=design.p) == 0
    rest.scale, rest.means, rest.within = design.scale * keep, design.means * keep, design.within * keep
    return rest
