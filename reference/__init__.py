"""The formulations as the papers state them, in cvxpy. Each is a module with `solve` and `lambda_max`."""

from sparseda.core.lazy import witnesses

__getattr__, __dir__, __all__ = witnesses("reference", {"solver": ["run"]})
