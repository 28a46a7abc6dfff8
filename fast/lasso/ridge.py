"""The elastic net where a ridge selects far more features than there are rows.

The unknown is then the residual r, with β = soft(Xᵀr, μ)/ridge. It minimises the piecewise quadratic
½‖r − t‖² + ‖soft(Xᵀr, μ)‖²/(2·ridge), whose Newton steps need only an n × n matrix.
"""

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import SolverError
from sparseda.fast.design import Design


class RowSpace:
    """A solver that keeps its residual, and the support's XXᵀ and X·sign(β), from one call to the next."""

    def __init__(self, design: Design, ridge: float) -> None:
        self.design, self.ridge = design, ridge
        self.residual: Array = np.zeros(design.n)
        self.grad, self.signs = np.zeros(design.p), np.zeros(design.p)
        self.outer, self.signed = np.zeros((design.n, design.n)), np.zeros(design.n)

    def solve(self, scores: Array, mu: float) -> tuple[Array, float]:
        """The dense β for the target that gives each row its class's score, and its relative duality gap."""
        target, identity = scores[self.design.y], np.eye(self.design.n)
        for _ in range(1000):
            self._select(np.sign(_soft(self.grad, mu)) if mu else np.sign(self.design.scale))
            matrix = self.outer + self.ridge * identity
            newton = np.linalg.solve(matrix, self.ridge * target + mu * self.signed)
            grad = self.design.dot(newton[None])[0]
            beta = _soft(grad, mu)
            if (
                np.abs(beta - np.abs(self.signs) * (grad - mu * self.signs)).max()
                <= 1e-14 * np.abs(grad).max()
            ):
                self.residual, self.grad = newton, grad
                fitted = (self.outer @ newton - mu * self.signed) / self.ridge  # the gap is ½‖t − Xβ − r‖²
                return beta / self.ridge, np.square(target - fitted - newton).sum() / (target @ target)
            self._advance(target, mu, newton - self.residual, grad - self.grad)
        raise SolverError("the elastic net's Newton steps did not settle on a support")

    def _select(self, signs: Array) -> None:
        changed = np.flatnonzero(signs != self.signs)
        for features in np.array_split(changed, 1 + len(changed) * self.design.n // 2**20):
            columns, new, old = self.design.columns(features), signs[features], self.signs[features]
            self.outer += (columns.T * (np.abs(new) - np.abs(old))) @ columns
            self.signed += (new - old) @ columns
        self.signs = signs

    def _advance(self, target: Array, mu: float, step: Array, change: Array) -> None:
        """Go to the minimum along `step`, or just past it."""

        def slope(t: float) -> float:
            fit = (self.residual + t * step - target) @ step
            return fit + _soft(self.grad + t * change, mu) @ change / self.ridge

        low, high = 0.0, 1.0
        while high - low > 1e-3 * high > 1e-20:
            middle = (low + high) / 2
            low, high = (middle, high) if slope(middle) < 0 else (low, middle)
        self.residual, self.grad = self.residual + high * step, self.grad + high * change


def _soft(values: Array, mu: float) -> Array:
    return values - np.clip(values, -mu, mu)
