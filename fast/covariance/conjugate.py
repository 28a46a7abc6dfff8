"""The group lasso on supports too large to factorise: Newton's steps, each taken by conjugate gradients.

Both forms yield Θ on the working set after each step from `theta`, and leave the judging to the caller.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import brentq
from scipy.sparse.linalg import LinearOperator, cg

from sparseda.core.data import Array
from sparseda.fast.covariance import Covariance, lengths
from sparseda.fast.descent.sweeps import block_sweep

Product = Callable[[Array], Array]


def on_features(cov: Covariance, theta: Array, lam: float) -> Iterator[Array]:
    """A sweep chooses each step's support. It gives up where Σ̂ is too ill-conditioned there."""
    gram, targets = cov.gram, cov.targets[cov.features]
    diagonal = gram.diagonal()[:, None]
    norms = np.sqrt(np.where(diagonal > 0, diagonal, 1))
    rough = (gram / norms / norms.T).astype(np.float32)  # a step needs only a few digits

    def hessian(axes: Array, used: Array, bend: Array, move: Array) -> Array:
        product = norms * (rough @ (norms * move).astype(np.float32))
        return used * product + bend * (move - _along(axes, move))

    for _ in range(12):
        g, theta = (targets - gram @ theta).T.copy(), theta.T.copy()
        block_sweep(gram, g, theta, np.full(len(diagonal), lam), np.flatnonzero(diagonal))
        used = theta.any(axis=0)[:, None]
        sizes = np.where(used, lengths(theta.T)[:, None], np.inf)
        axes, bend, spread = theta.T / sizes, lam / sizes, np.where(used, diagonal, np.inf)
        inverse = partial(_stretched, axes, 1 / spread, 1 / (spread + bend))
        move, products = _solved(partial(hessian, axes, used, bend), inverse, used * g.T - lam * axes, 60)
        if products == 60:
            return
        theta = theta.T + move
        theta[np.vecdot(theta, axes) < 0] = 0
        yield theta


def on_rows(cov: Covariance, theta: Array, lam: float) -> Iterator[Array]:
    """For a ridge that selects more features than there are rows, with no Gram matrix of features.

    With Σ̂ = AᵀA + ridge·I, the unknown is Z = AΘ, and Θ = soft(D − AᵀZ, λ)/ridge. It minimises the smooth
    ½‖Z‖² + ‖soft(D − AᵀZ, λ)‖²/(2·ridge). The n × n preconditioner is kept for as long as it serves.
    """

    def hessian(columns: Array, axes: Array, across: Array, move: Array) -> Array:
        return move + columns.T @ _stretched(axes, 1 / cov.ridge, across, columns @ move)

    fitted = cov.columns.T @ theta
    g, products = cov.targets[cov.features] - cov.columns @ fitted, np.inf
    theta = _soft(g, lam) / cov.ridge
    for _ in range(100):
        used = theta.any(axis=1)
        columns, sizes = cov.columns[used], lengths(g[used])[:, None]
        across = (1 - lam / sizes) / cov.ridge
        if products > 12:
            weighted = columns * np.sqrt(across + lam / (sizes * cov.ridge * g.shape[1]))
            factor = cho_factor(weighted.T @ weighted + np.eye(len(fitted)), check_finite=False)
            inverse = partial(cho_solve, factor, check_finite=False)
        curvature = partial(hessian, columns, g[used] / sizes, across)
        move, products = _solved(curvature, inverse, columns.T @ theta[used] - fitted, 200)
        change = cov.columns @ move
        line = fitted, move, g, change, lam, cov.ridge
        overshoots = 0 < -0.1 * _slope(0, *line) < _slope(1, *line)
        length = brentq(_slope, 0, 1, line, rtol=1e-2) if overshoots else 1.0
        fitted, g = fitted + length * move, g - length * change
        yield (theta := _soft(g, lam) / cov.ridge)


def _solved(hessian: Product, inverse: Product, downhill: Array, most: int) -> tuple[Array, int]:
    """Newton's step, and the number of products that it took, up to `most`."""

    def flat(product: Product) -> LinearOperator:
        shape = (downhill.size, downhill.size)
        return LinearOperator(shape, lambda v: product(v.reshape(downhill.shape)).ravel(), dtype=np.float64)

    steps: list[Array] = []
    move = cg(
        flat(hessian), downhill.ravel(), rtol=1e-3, maxiter=most, M=flat(inverse), callback=steps.append
    )
    return move[0].reshape(downhill.shape), len(steps)


def _slope(t: float, fitted: Array, move: Array, g: Array, change: Array, lam: float, ridge: float) -> float:
    return float(np.vdot(fitted + t * move, move) - np.vdot(_soft(g - t * change, lam), change) / ridge)


def _stretched(axes: Array, along: Array | float, across: Array, rows: Array) -> Array:
    """Each row, with one factor along its axis and another at right angles to it."""
    return across * rows + (along - across) * _along(axes, rows)


def _along(axes: Array, rows: Array) -> Array:
    return axes * np.einsum("jk,jk->j", axes, rows)[:, None]


def _soft(g: Array, lam: float) -> Array:
    return g * (1 - lam / np.maximum(lengths(g), lam))[:, None]
