"""The nine classifiers. Each names its row of the table of formulations, and adds that row's options."""

from dataclasses import dataclass, replace
from typing import Any, Self

from sparseda.classifiers.base import Classifier
from sparseda.classifiers.centroid import CentroidClassifier
from sparseda.classifiers.direction import DirectionClassifier
from sparseda.classifiers.singular import SingularClassifier
from sparseda.core import options
from sparseda.core.formulations import FORMULATIONS
from sparseda.fast.design import Design


class DSDA(DirectionClassifier):
    """Direct sparse discriminant analysis, for two classes: a lasso on coded labels."""

    formulation = FORMULATIONS["dsda"]


class FSDA(DirectionClassifier):
    """ℓ₁ Fisher's discriminant analysis, for two classes. It always keeps at least one feature."""

    formulation = FORMULATIONS["fsda"]


@dataclass(eq=False, repr=False, kw_only=True)
class SOS(DirectionClassifier):
    """Sparse optimal scoring, with K − 1 directions.

    `ridge` makes each an elastic net, and `starts` are rows of class scores to alternate from.
    """

    formulation = FORMULATIONS["sos"]

    ridge: float = 0.0
    starts: Any = None

    def _carried(self, share: float) -> Self:
        return replace(super()._carried(share), ridge=options.nonnegative(self.ridge, "ridge") * share)

    def _default_grid(self, design: Design) -> dict[str, Any]:
        if design.n_classes == 2:
            return {}
        # Each λ is a search from several starts, which is slowest where the support nears n.
        return {"n_lams": 15, "ratio": 0.05} if design.p >= design.n else {"n_lams": 25}


class MSDA(SingularClassifier):
    """Multi-class sparse discriminant analysis, whose K − 1 directions share their features."""

    formulation = FORMULATIONS["msda"]


@dataclass(eq=False, repr=False, kw_only=True)
class ROAD(DirectionClassifier):
    """The regularised optimal affine discriminant, for two classes. `gamma` weighs its affine constraint."""

    formulation = FORMULATIONS["road"]

    gamma: float = 10.0


class LPD(SingularClassifier):
    """The linear programming discriminant, for two classes."""

    formulation = FORMULATIONS["lpd"]


class PAM(CentroidClassifier):
    """Nearest shrunken centroids, as in pamr."""

    formulation = FORMULATIONS["pam"]


@dataclass(eq=False, repr=False, kw_only=True)
class ALP(CentroidClassifier):
    """Shrunken centroids with an L∞ penalty. `weights` is "adaptive", "unit" or one number per feature."""

    formulation = FORMULATIONS["alp"]

    weights: Any = "adaptive"


@dataclass(eq=False, repr=False, kw_only=True)
class AHP(CentroidClassifier):
    """Shrunken centroids with a hierarchical penalty.

    `lam_gamma` penalises whole features, `weights` is "adaptive", "unit" or a pair (w_gamma, w_theta), and
    `rounds` replaces the global minimum by that many rounds of the published iteration.
    """

    formulation = FORMULATIONS["ahp"]

    lam_gamma: float = 1.0
    weights: Any = "adaptive"
    rounds: int | None = None


CLASSIFIERS: dict[str, type[Classifier]] = {name: globals()[name.upper()] for name in FORMULATIONS}
