"""The classifiers. Each names its row of the table of formulations, whose options become its parameters."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from sparseda.classifiers.base import Classifier
from sparseda.classifiers.centroid import CentroidClassifier
from sparseda.classifiers.direction import DirectionClassifier, NearestCentroid, RoughFolds
from sparseda.classifiers.method import Method
from sparseda.classifiers.searched import WarmPaths
from sparseda.classifiers.singular import GrowingRidge, SingularClassifier
from sparseda.core.data import Data
from sparseda.core.formulations import FORMULATIONS
from sparseda.fast.design import Design


class DSDA(DirectionClassifier):
    """Direct sparse discriminant analysis, for two classes: a lasso on coded labels."""

    formulation = FORMULATIONS["dsda"]


class FSDA(DirectionClassifier):
    """ℓ₁ Fisher's discriminant analysis, for two classes. It always keeps at least one feature."""

    formulation = FORMULATIONS["fsda"]


class SOS(DirectionClassifier):
    """Sparse optimal scoring, with K − 1 directions."""

    formulation = FORMULATIONS["sos"]

    def _method(self, data: Data) -> Method:
        method, tuned = super()._method(data), self.lam is None and self.n_features is None
        return WarmPaths(**vars(method)) if tuned and len(data.classes) > 3 else method

    def _default_grid(self, design: Design) -> dict[str, Any]:
        if design.n_classes == 2:
            return {}
        # The alternation is slowest where the support nears n.
        return {"n_lams": 15, "ratio": 0.05} if design.p >= design.size else {"n_lams": 25}


class MSDA(SingularClassifier):
    """Multi-class sparse discriminant analysis, whose K − 1 directions share their features."""

    formulation = FORMULATIONS["msda"]
    _family = GrowingRidge
    _enough = 2000
    scoring: Any = "brier"


class MGSDA(DirectionClassifier):
    """Multi-group sparse discriminant analysis: a group lasso on K − 1 class scores."""

    formulation = FORMULATIONS["mgsda"]
    _family = RoughFolds
    scoring: Any = "brier"

    def _default_grid(self, design: Design) -> dict[str, Any]:
        # With this many rows the path would go on to take in every feature, and their p × p matrix.
        return {"max_features": 1000} if min(design.n, design.p) > 4096 and self.ratio is None else {}


class ROAD(DirectionClassifier):
    """The regularised optimal affine discriminant, for two classes."""

    formulation = FORMULATIONS["road"]


class LPD(SingularClassifier):
    """The linear programming discriminant, for two classes."""

    formulation = FORMULATIONS["lpd"]
    _enough = 200  # each one costs several pivots


class DALASS(DirectionClassifier):
    """Fisher's direction in an ℓ₁ ball, for two classes. It always keeps at least one feature."""

    formulation = FORMULATIONS["dalass"]


class FAIR(DirectionClassifier):
    """The features annealed independence rule, for two classes. `lam="paper"` is its own choice of size."""

    formulation = FORMULATIONS["fair"]


@dataclass(eq=False, repr=False)
class PLDA(DirectionClassifier):
    """Penalised Fisher's LDA. It predicts the nearest centroid of the projections, so priors are uniform."""

    formulation = FORMULATIONS["plda"]
    _family = NearestCentroid

    priors: Any = field(default="uniform", kw_only=True)

    def _default_grid(self, design: Design) -> dict[str, Any]:
        return {"n_lams": 40}  # with several classes, each λ is a search from two starts


class TLDA(DirectionClassifier):
    """Thresholded LDA, for two classes. It selects the features that S̃ links to a large mean difference."""

    formulation = FORMULATIONS["tlda"]


class PAM(CentroidClassifier):
    """Nearest shrunken centroids, as in pamr."""

    formulation = FORMULATIONS["pam"]


class ALP(CentroidClassifier):
    """Shrunken centroids with an L∞ penalty."""

    formulation = FORMULATIONS["alp"]


class AHP(CentroidClassifier):
    """Shrunken centroids with a hierarchical penalty."""

    formulation = FORMULATIONS["ahp"]


class _Classifiers(Mapping[str, type[Classifier]]):
    """A class for each row of the table. A row that has none here gets the plain one of its family."""

    def __getitem__(self, name: str) -> type[Classifier]:
        row, title = FORMULATIONS[name], name.upper()
        if getattr(globals().get(title), "formulation", None) is not row:
            family = CentroidClassifier if row.family == "centroid" else DirectionClassifier
            # pickle looks for a class in its module
            globals()[title] = type(title, (family,), {"formulation": row, "__module__": __name__})
        return globals()[title]

    def __iter__(self) -> Iterator[str]:
        return iter(FORMULATIONS)

    def __len__(self) -> int:
        return len(FORMULATIONS)


CLASSIFIERS = _Classifiers()
