"""Exact, fast solvers. Each formulation is a module with `solve`, `path` and `lambda_max`."""

from typing import TYPE_CHECKING

from sparseda.core.formulations import FORMULATIONS
from sparseda.core.lazy import exports

if TYPE_CHECKING:
    from sparseda.fast import ahp, alp, dsda, fsda, lpd, msda, pam, road, sos  # noqa: F401

__getattr__, __dir__, __all__ = exports(__name__, FORMULATIONS, {})
