"""The formulations as the papers state them, in cvxpy. Each is a module with `solve` and `lambda_max`."""

from typing import TYPE_CHECKING

from sparseda.core.formulations import FORMULATIONS
from sparseda.core.lazy import exports

if TYPE_CHECKING:
    from sparseda.reference import ahp, alp, dsda, fsda, lpd, msda, pam, road, sos  # noqa: F401
    from sparseda.reference.solver import run as run

__getattr__, __dir__, __all__ = exports(__name__, FORMULATIONS, {"solver": ["run"]})
