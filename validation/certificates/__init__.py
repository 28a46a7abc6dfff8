"""Proofs that an answer is optimal, computed from the data and the answer alone.

Each formulation is a module. `data` is its `Moments`, and `options` are all those of its row, as the row
checks them. It needs two functions:

- `examine(data, lam, answer, tol, **options)`, which returns the `Evidence`;
- `lambda_max(data, **options)`.

It may add any of these:

- `parts(n_classes, n_features)`: the shape of each part that an answer may hold beside `coef`;
- `implied(data, coef, **options)`: the λ that each selected feature's own condition asks for. They agree
  if `coef` is optimal at any λ;
- `MISTAKES`: functions from the problem asked to each `Neighbour` that a faulty solver may have solved;
- `code_distance(data)`: for a regression on coded classes, how far apart the codes of two classes are;
- `no_solution_below(data, ray, tol)`: the λ under which `ray` proves that there is no solution;
- `THEOREM`: the map to its path from another formulation's. A function `a_to_b` in the module of either
  formulation is public as `validation.theorems.a_to_b`.
"""

from typing import Any

import numpy as np

from sparseda.core.formulations import Formulation, formulation
from sparseda.validation.certificates.moments import moments


@np.errstate(all="ignore")
def lambda_max(name: str | Formulation, X: Any, y: Any, **options: Any) -> float:
    """The λ from which the solution no longer changes, worked out with no solver."""
    row = formulation(name)
    data = moments(X, y, row)
    return row.witness("validation.certificates").lambda_max(data, **row.checked(options, *data.means.shape))


def declared(row: Formulation, name: str, default: Any = None) -> Any:
    """One of the optional members of a formulation's certificate."""
    return getattr(row.witness("validation.certificates"), name, default)
