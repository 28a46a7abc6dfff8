"""Exact, fast solvers. Each formulation is a module with `solve`, `path` and `lambda_max`."""

from sparseda.core.lazy import witnesses

__getattr__, __dir__, __all__ = witnesses("fast", {})
