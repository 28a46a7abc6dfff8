"""Proofs that an answer is optimal, computed with NumPy from the data and the answer alone.

Each formulation is a module with:

- `examine(moments, lam, answer, tol, **options)`, which returns the `Evidence`;
- `lambda_max(X, y, **options)`;
- `implied(moments, coef, **options)`: the λ that each selected feature's own condition asks for. They
  agree if `coef` is optimal at any λ;
- `parts(n_classes, n_features)`, if an answer may hold more than `coef`: the shape of each such part.
"""

from importlib import import_module
from types import ModuleType
from typing import Any

from sparseda.core.formulations import formulation


def module(name: str) -> ModuleType:
    """The certificate of the formulation `name`."""
    return import_module(f"{__name__}.{formulation(name).name}")


def lambda_max(name: str, X: Any, y: Any, **options: Any) -> float:
    """The λ from which the solution no longer changes, worked out with no solver."""
    return module(name).lambda_max(X, y, **formulation(name).filled(options))
