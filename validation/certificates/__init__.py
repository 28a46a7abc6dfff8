"""Proofs that an answer is optimal, computed from the data and the answer alone.

Each formulation has a module here. Its docstring states the conditions and the bound that it checks, and its
`CERTIFIER` declares what it offers: `declaration.Certifier` lists the fields. No module here imports
`reference` or `fast`, so a certificate is an independent witness.
"""

from typing import Any

import numpy as np

from sparseda.core.data import labels
from sparseda.core.formulations import Formulation, Name, formulation
from sparseda.core.labelled import by_position
from sparseda.core.types import Labels, Matrix, Numbers
from sparseda.validation.certificates.declaration import Certifier, certifier
from sparseda.validation.certificates.moments import Moments, moments

__all__ = ["Certifier", "can_judge", "certifier", "lambda_max", "obstacle", "options_by_position"]


@np.errstate(all="ignore")
def lambda_max(name: Name, X: Matrix, y: Labels, *, rough: bool = False, **options: Any) -> float:
    """The λ from which the solution no longer changes, as the certificate works it out.

    A `rough` value is good enough to choose a range of λ, and may be much cheaper.
    """
    problem = formulation(name)
    data = moments(X, y, problem)
    options = problem.checked(options_by_position(problem, options, X, y), *data.means.shape)
    declared = certifier(problem)
    if rough and declared.rough_lambda_max is not None:
        return declared.rough_lambda_max(data, **options)
    return declared.lambda_max(data, **options)


def can_judge(
    problem: Formulation, X: Matrix | Moments, y: Labels | None, lams: float | Numbers, **options: Any
) -> bool:
    """Whether answers at all of `lams` can get a verdict. X may be `Moments`, and then needs no y."""
    return obstacle(problem, X, y, lams, **options) is None


def obstacle(
    problem: Formulation, X: Matrix | Moments, y: Labels | None, lams: float | Numbers, **options: Any
) -> str | None:
    """Why answers at some of `lams` cannot get a verdict, or None if all can."""
    obstacle_at = certifier(problem).obstacle
    if obstacle_at is None:
        return None
    data = moments(X, y, problem)
    reasons = (obstacle_at(data, lam, **options) for lam in np.unique(np.asarray(lams)))
    return next(filter(None, reasons), None)


def options_by_position(
    problem: Formulation, options: dict[str, Any], X: Matrix, y: Labels
) -> dict[str, Any]:
    """The options, with numbers that came with names put in the order of X's columns or of the classes."""
    column_names = getattr(X, "columns", None)  # only a data frame has them
    classes = labels(y)[0]
    return by_position(problem, options, column_names, classes)
