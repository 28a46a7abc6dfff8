"""A formulation with its settings: what is solved on all the rows, and again in each fold."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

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


@dataclass(frozen=True, eq=False)
class Method(ABC):
    """A subclass is a family's way from coefficients to a rule.

    Folds keep the `priors` of all the rows. Their own shares would lean against the rows left out.
    """

    name: str
    options: dict[str, Any]
    standardize: bool
    priors: Array

    def design(self, data: Data, rows: Array | None, whole: Whole | None = None) -> Design:
        return Design(data, self.name, rows, self.standardize, whole)

    def in_fold(self, share: float) -> tuple[float, Self]:
        """The factor on λ, and the method, that ask the same of a share of the rows."""
        factor, options = formulation(self.name).in_fold(self.options, share)
        return factor, replace(self, options=options)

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
