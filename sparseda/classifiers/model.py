"""A classifier's parameters, what they ask for, and how a solution becomes its rule."""

from abc import abstractmethod
from collections.abc import Collection
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from sparseda.classifiers.fitted import FittedModel
from sparseda.classifiers.preparing import inputs, missing
from sparseda.classifiers.preparing.cohort import Scale
from sparseda.classifiers.preparing.covariates import Covariates, encode_covariates
from sparseda.classifiers.preparing.design import PreparedDesign
from sparseda.classifiers.rule import Evidence, Rule, tie_breaks
from sparseda.classifiers.tuning import folds, scoring
from sparseda.classifiers.tuning.calibration import Calibration
from sparseda.classifiers.tuning.folds import FoldPlan, Seed
from sparseda.classifiers.tuning.scoring import Scoring
from sparseda.core import options
from sparseda.core.data import Array, Data
from sparseda.core.errors import InputError
from sparseda.core.formulations import Formulation
from sparseda.core.labelled import by_position
from sparseda.core.solution import Path, Solution
from sparseda.core.types import Numbers, NumbersByName, Sheet
from sparseda.fast._common.follower import Follower, follow
from sparseda.fast._data.design import SharedScatter

# Each stretch of a path costs the folds a fixed time, and a long one overshoots further. By timing, those
# costs balance at one stretch for each direction if a model can have this many features, and at more
# stretches, by this power, if it can have more.
FEATURES_FOR_ONE_STRETCH = 21
GROWTH_OF_STRETCHES = 0.4


class Textbook(NamedTuple):
    """The model of one solution before calibration: its rule, and the attributes of its family."""

    rule: Rule
    attributes: dict[str, Array]


@dataclass(eq=False, repr=False)
class Model(FittedModel):
    """All of `Classifier` but its `fit`: what the search for λ, and each fold, need of a classifier."""

    formulation: ClassVar[Formulation]
    # Past this size, a model costs so much that tuning goes on only while it clearly gains.
    _many_features: ClassVar[int] = 1000

    lam: float | Literal["paper"] | None = None
    _: KW_ONLY
    n_features: int | None = None
    cv: FoldPlan = 10
    scoring: Scoring = "likelihood"
    one_se: bool = False
    priors: Literal["uniform"] | NumbersByName | None = None
    calibrate: bool | Literal["always"] = True
    standardize: bool = True
    impute: Literal["mean", "knn"] | None = None
    force: Collection[str] | None = None
    numeric: Collection[str] | None = None
    lams: Numbers | None = None
    n_lams: int | None = None
    ratio: float | None = None
    n_jobs: int | None = None
    random_state: Seed = folds.DEFAULT_SEED

    # What the parameters ask for.

    @property
    def _is_tuned(self) -> bool:
        return self.lam is None and self.n_features is None

    @property
    def _is_calibrated(self) -> bool:
        return self.calibrate == "always" or (bool(self.calibrate) and self.lam is None)

    def _needs_folds(self, covariates: Covariates | None) -> bool:
        return self._is_tuned or self._is_calibrated or covariates is not None

    def _check_parameters(self, data: Data) -> None:
        if sum(given is not None for given in (self.lam, self.n_features, self.lams)) > 1:
            raise InputError("give only one of lam, n_features and lams")
        if self.impute not in (None, *missing.IMPUTERS):
            raise InputError(f'impute must be "mean", "knn" or None, not {self.impute!r}')
        if self.calibrate not in (True, False, "always"):
            raise InputError(f'calibrate must be True, False or "always", not {self.calibrate!r}')
        scoring.check(self.scoring)
        self._priors(data)

    def _priors(self, data: Data) -> Array:
        """The priors, from all the rows. A fold's own shares would lean against the rows left out."""
        if self.priors is not None:
            return inputs.priors(self.priors, data.classes)
        if self.scoring == "gmean":  # It values the classes equally, so the rule should too.
            return inputs.priors("uniform", data.classes)
        counts = np.bincount(data.y, data.weights)
        return counts / counts.sum()

    def _encode_covariates(self, given: Sheet | None, n_rows: int) -> Covariates | None:
        if given is not None:
            return encode_covariates(given, n_rows, self.force, self.numeric)
        for parameter, names in {"force": self.force, "numeric": self.numeric}.items():
            if names is not None and len(names):
                raise InputError(f"{parameter} is {names!r}, but fit was given no covariates")
        return None

    def _for_share(self, share: float) -> tuple[float, Self]:
        """The factor on λ, and a copy of this classifier, that ask the same of a share of the rows."""
        factor, scaled_options = self.formulation.in_fold(self._given_options(), share)
        model = replace(self, **scaled_options)
        if self.lams is not None:
            model.lams = options.grid(self.lams) * factor
        if self.lam not in (None, "paper"):
            model.lam = options.nonnegative(self.lam) * factor
        return factor, model

    def _given_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.formulation.options}

    # From the data to a design, and from a solution to a rule.

    def _prepare(
        self,
        data: Data,
        rows: Array | None,
        covariates: Covariates | None,
        shared_scatter: SharedScatter | None,
    ) -> PreparedDesign:
        """The design of some rows or all. `shared_scatter` comes to a fold from the fit to all rows."""
        name = self.formulation.name
        try:
            return PreparedDesign(
                data, name, rows, bool(self.standardize), self.impute, covariates, shared_scatter
            )
        except InputError:
            if not self.impute:  # If values are missing, that message is the more useful one.
                missing.refuse_nonfinite(data.X, data.column_names, missing.REMEDY)
            raise

    def _adopt(
        self, design: PreparedDesign, path: Path, solution: Solution, calibration: Calibration | None
    ) -> Self:
        """Become the model of one of the path's solutions."""
        rule, attributes = self._textbook(design, path, solution)
        temperature = 1.0
        offsets = tie_breaks(design.given, rule.priors)
        separation = rule.separation(design)
        if calibration and calibration.slope > 0 and separation > 0:
            temperature = separation / calibration.slope
            offsets += calibration.offsets
        self._rule = rule.calibrated(temperature, offsets)
        self.classes_ = design.classes
        self.priors_ = rule.priors
        self.center_ = design.center
        self.n_features_in_ = design.p
        self.lam_ = solution.lam
        self.temperature_ = temperature
        self.__dict__.update(attributes)
        return self

    def _scorable(
        self, design: PreparedDesign, path: Path, solution: Solution, calibration: Calibration | None
    ) -> Self:
        """A copy that is the model of one of a fold's solutions, for a scoring function."""
        model = copy(self)._adopt(design, path, solution, calibration)
        model._scale = Scale(sd=np.full(len(solution.support), np.inf), reach=0)  # It doubts no sample.
        return model

    # What a family of classifiers must provide.

    @abstractmethod
    def _textbook(self, design: PreparedDesign, path: Path, solution: Solution) -> Textbook:
        """The textbook's rule for one of the path's solutions."""

    @abstractmethod
    def _evidence(self, design: PreparedDesign, path: Path, rows: Array) -> Evidence:
        """That rule's evidence for some rows of X, at every λ."""

    # What a classifier may do in its own way.

    def _follower(self, design: PreparedDesign, rough: bool = False, **settings: Any) -> Follower:
        """The start of the path. A `rough` one only ranks values of λ, and may be less exact."""
        return follow(self.formulation, design, **self._solver_options(design), **settings)

    def _most_stretches(self, design: PreparedDesign) -> int:
        """Into how many stretches a grid is worth cutting."""
        if not self.formulation.has_follower:
            return 1
        # Without a ridge, each direction has at most as many features as there are rows.
        has_ridge = self._solver_options(design).get("ridge")
        most_features = design.p if has_ridge else min(design.size, design.p)
        per_direction = (most_features / FEATURES_FOR_ONE_STRETCH) ** GROWTH_OF_STRETCHES
        return max(round((design.n_classes - 1) * per_direction), 1)

    def _solver_options(self, design: PreparedDesign) -> dict[str, Any]:
        """The formulation's options, as its solver gets them for this design."""
        return by_position(self.formulation, self._given_options(), design.given.column_names, design.classes)

    def _default_grid(self, design: PreparedDesign) -> dict[str, Any]:
        """Where the grid to tune over differs from the solver's own."""
        return {}

    def _paper_lam(self, design: PreparedDesign) -> float:
        raise InputError(f"the paper of {type(self).__name__} has no rule for lam; give a number")

    def _with_final_solution(self, design: PreparedDesign, path: Path, place: int) -> Path:
        """The path with, at the place that tuning chose, the solution that a fit at that λ alone has."""
        return path

    def _in_callers_units(self, design: PreparedDesign, path: Path) -> Path:
        return path

    def _is_slow_to_score(self, design: PreparedDesign) -> bool:
        """Whether folds are worth threads although the path came quickly."""
        return False
