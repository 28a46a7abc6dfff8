"""A formulation with its settings: what is solved on all the rows, and again in each fold."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from sparseda.classifiers import gaps
from sparseda.classifiers.covariates import Covariates
from sparseda.classifiers.rule import Rule
from sparseda.core.data import Array, Data
from sparseda.core.errors import InfeasibleError, UnboundedError
from sparseda.core.formulations import formulation
from sparseda.core.solution import Path, Solution
from sparseda.fast.design import Design, Whole


class Fit(NamedTuple):
    """The model at one λ: its rule, and the classifier's fitted attributes that depend on its family."""

    lam: float
    rule: Rule
    attributes: dict[str, Any]


class Prepared(Design):
    """The design of the data as they were `given`, once imputed and less the covariates times `alpha`."""

    given: Data
    alpha: Array


@dataclass(frozen=True, eq=False)
class Method(ABC):
    """A subclass is a family's way from coefficients to a rule.

    Folds keep the `priors` of all the rows. Their own shares would lean against the rows left out.
    """

    name: str
    options: dict[str, Any]
    standardize: bool
    priors: Array
    _: KW_ONLY
    impute: str | None = None
    covariates: Covariates | None = None

    def design(self, given: Data, rows: Array | None, whole: Whole | None = None) -> Prepared:
        """Only `rows` are learnt from, but every row of the design's X is imputed and adjusted."""
        data, alpha = given, np.empty((0, given.X.shape[1]))
        if self.impute:
            data = gaps.imputed(data, data.used(rows), self.impute)
        if self.covariates:
            data, alpha = self.covariates.adjusted(data, data.used(rows))
        design = Prepared(data, self.name, rows, self.standardize, whole if data is given else None)
        design.given, design.alpha = given, alpha
        return design

    def in_fold(self, share: float) -> tuple[float, Self]:
        """The factor on λ, and the method, that ask the same of a share of the rows."""
        factor, options = formulation(self.name).in_fold(self.options, share)
        return factor, replace(self, options=options)

    def settings(self, design: Design) -> dict[str, Any]:
        """The options as the solver gets them for this design."""
        return self.options

    def path(self, design: Design, lams: Any, **grid: Any) -> Path:
        return formulation(self.name).witness("fast").path(design, None, lams, **grid, **self.options)

    def solvable(self, design: Design, lams: Array) -> Path | None:
        """The path over as many of the descending `lams` as have a solution, if any has."""
        while len(lams):
            try:
                return self.path(design, lams)
            except (InfeasibleError, UnboundedError) as error:
                if error.threshold is None:
                    raise
                lams = lams[:-1][lams[:-1] > error.threshold]
        return None

    def finished(self, design: Design, path: Path, i: int) -> Path:
        """The path with, at the place that tuning chose, the solution that a fit at that λ alone has."""
        return path

    @abstractmethod
    def fit(self, design: Design, path: Path, solution: Solution) -> Fit:
        """The model that one of the path's solutions gives."""

    @abstractmethod
    def log_densities(self, design: Design, path: Path, rows: Array) -> Array:
        """The scores of some rows of X at every λ, less the log priors: (len(path), len(rows), K)."""

    def in_given_units(self, design: Design, path: Path) -> Path:
        return path

    def heavy(self, design: Design) -> bool:
        """Whether folds are worth threads although the path came quickly."""
        return False
