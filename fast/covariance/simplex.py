"""LPD's linear programme on a working set: HiGHS finds the basis, and a linear solve gives its vertex."""

import highspy
import numpy as np
from scipy.linalg.lapack import dgetrf, dgetrs

from sparseda.core.data import Array
from sparseda.core.errors import SolverError
from sparseda.fast.covariance import EPS, TOO_SINGULAR, Covariance
from sparseda.fast.design import Design

_STATUS = highspy.HighsBasisStatus
_BY_COLUMN, _MINIMISE = int(highspy.MatrixFormat.kColwise), int(highspy.ObjSense.kMinimize)
_SETTINGS: dict[str, bool | float | str] = {
    "output_flag": False,
    "presolve": "off",
    "solver": "simplex",
    "simplex_scale_strategy": 0,  # the matrix is one of correlations already
    "simplex_dual_edge_weight_strategy": 1,  # Devex, which costs nothing to restart
    "small_matrix_value": 1e-12,
    "primal_feasibility_tolerance": 1e-9,
    "dual_feasibility_tolerance": 1e-9,
}


class Simplex:
    """A warm solver of min ‖β‖₁ s.t. |δ − Σ̂β| ≤ λ, in the units of `cov`.

    One working set serves for rows and for columns. Its own columns can meet its rows if any can, so an
    infeasible restriction proves the whole infeasible. A basis is two vectors of signs: `signs` for the
    basic β_j, and `sides` for the rows held at δ − Σ̂β = ±λ. `beta` and `dual` are single columns.
    """

    def __init__(self, design: Design, tol: float) -> None:
        self.cov, self.tol, self.lam = Covariance(design), tol, 1.0
        self.signs, self.sides = np.empty((2, 0))
        self.beta, self.dual = np.empty((2, 0, 1))
        self._highs = highspy.Highs()
        for name, setting in _SETTINGS.items():
            self._highs.setOptionValue(name, setting)

    def solve(self, lam: float) -> None:
        """Move to the answer at λ. The caller must know that there is one."""
        cov, self.lam = self.cov, lam
        dropped = np.zeros(cov.design.p, dtype=bool)  # a feature that comes back stays, so the loop ends
        while True:
            self._optimise()
            cov.require_accuracy(self.beta, lam)
            errors, scores = self._errors(slice(None), *cov.times(np.hstack([self.beta, self.dual])).T)
            kept = (self.signs != 0) | (self.sides != 0) | ((scores > 0.97) | dropped)[cov.features]
            dropped[cov.features[~kept]] = True
            cov.keep(kept)
            most = max(10, int(np.count_nonzero(self.signs)) // 2)
            added = cov.grow(scores, np.where(errors > 1e-3, 0, np.inf), most)
            self.signs, self.sides = (
                np.pad(self.signs[kept], (0, added)),
                np.pad(self.sides[kept], (0, added)),
            )
            if not added:
                self.beta, self.dual = self.beta[kept], self.dual[kept]
                return

    def _optimise(self) -> None:
        """HiGHS's tolerances are absolute, so each further attempt magnifies the problem."""
        if self._vertex() <= 1e-3:
            return
        for zoom in (1.0, 1e3, 1e5, 1e7):
            self._pivot(zoom)
            if self._vertex() <= (1e-3 if zoom == 1 else 1):
                return
        raise SolverError("the simplex method stopped short of the tolerance")

    def _vertex(self) -> float:
        """Solve the basis for β and the multipliers, and give the worst error on the working set."""
        cov = self.cov
        self.beta, self.dual = np.zeros((2, len(cov.features), 1))
        rows, columns = np.flatnonzero(self.sides), np.flatnonzero(self.signs)
        if len(rows):
            norms = cov.norms[cov.features, None]
            lu, order, singular = dgetrf(cov.gram[np.ix_(rows, columns)] / norms[rows])
            if singular:
                raise SolverError("the simplex method ended on a singular basis")
            held = cov.targets[cov.features[rows]] - self.lam * self.sides[rows, None]
            self.beta[columns] = dgetrs(lu, order, held / norms[rows])[0]
            self.dual[rows] = dgetrs(lu, order, self.signs[columns, None], trans=1)[0] / norms[rows]
            # At a degenerate vertex, some basic values are 0 but for rounding.
            for values, signs in ((self.beta, self.signs), (self.dual, self.sides)):
                sizes = values * signs[:, None] * norms
                values[sizes < 2 * EPS * sizes.max()] = 0
        fitted, prices = cov.gram @ self.beta[:, 0], cov.gram @ self.dual[:, 0]
        return float(self._errors(cov.features, fitted, prices, self.sides, self.signs)[0].max(initial=0))

    def _errors(
        self,
        features: Array | slice,
        fitted: Array,
        prices: Array,
        sides: Array | int = 0,
        signs: Array | int = 0,
    ) -> tuple[Array, Array]:
        """Each feature's error as a share of what is allowed, and its nearness to a bound, which is 1."""
        cov = self.cov
        residual = (cov.targets[features, 0] - fitted) / self.lam
        primal = np.abs(residual - sides) - (sides == 0) - 4 * cov.rounding(self.beta, features) / self.lam
        dual = np.abs(prices - signs) - (signs == 0) - 4 * cov.rounding(self.dual, features)
        return np.maximum(primal, dual) / self.tol, np.maximum(np.abs(residual), np.abs(prices))

    def _pivot(self, zoom: float) -> None:
        """Run HiGHS from the present basis, on β⁺ and β⁻ in units of each feature's own spread."""
        cov, highs, size = self.cov, self._highs, len(self.signs)
        norms = np.where(cov.norms[cov.features] > 0, cov.norms[cov.features], 1e-30)
        matrix = cov.gram / norms / norms[:, None]
        centre, radius, cost = cov.targets[cov.features, 0] / norms, self.lam / norms, 1 / norms
        primal = zoom / max((np.abs(centre) - radius).max(), 1e-6 * radius.min())
        dual = zoom / cost[self.signs != 0].max(initial=cost.min())
        highs.passModel(
            2 * size, size, 2 * size**2, _BY_COLUMN, _MINIMISE, 0.0,
            np.tile(cost * dual, 2), np.zeros(2 * size), np.full(2 * size, np.inf),
            (centre - radius) * primal, (centre + radius) * primal,
            size * np.arange(2 * size), np.tile(np.arange(size), 2 * size),
            np.vstack([matrix, -matrix]).ravel(), np.zeros(2 * size, dtype=np.int32),
        )  # fmt: skip
        basis = highspy.HighsBasis()
        basis.col_status = [_STATUS.kBasic if s > 0 else _STATUS.kLower for s in (*self.signs, *-self.signs)]
        basis.row_status = [(_STATUS.kBasic, _STATUS.kLower, _STATUS.kUpper)[int(s)] for s in self.sides]
        basis.alien = False
        highs.setBasis(basis)
        pivots = min(max(5 * 10**7 // size**2, 10), 1000)  # few enough for Ctrl-C to be heard between runs
        highs.setOptionValue("simplex_iteration_limit", pivots)
        for _ in range(1 + 100 * size // pivots):
            highs.run()
            if highs.getModelStatus() != highspy.HighsModelStatus.kIterationLimit:
                break
        if (status := highs.getModelStatus()) != highspy.HighsModelStatus.kOptimal:
            raise SolverError(f"{TOO_SINGULAR} (HiGHS: {highs.modelStatusToString(status)})")
        basis = highs.getBasis()
        basic = np.array([s == _STATUS.kBasic for s in basis.col_status], dtype=float)
        self.signs = basic[:size] - basic[size:]
        self.sides = np.array(
            [(s == _STATUS.kLower) - (s == _STATUS.kUpper) for s in basis.row_status], float
        )
