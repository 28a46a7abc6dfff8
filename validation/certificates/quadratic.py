"""The duality gap of a quadratic with a lasso penalty, which most direction methods are.

    P(β) = ‖t − Aβ‖² − 2⟨b, β⟩ + ridge·‖β‖² + Σ_j λ_j‖β_j‖,    where λ_j = λ·w_j

β has a row per direction and a column β_j per feature. With r = t − Aβ, and for any u whose pull
g = 2(Aᵀu + b) has ‖g_j‖ ≤ λ_j for every j,

    P(β) − min P  ≤  ‖r − u‖² + Σ_j λ_j‖β_j‖ − ⟨β, g⟩.

A ridge is more rows of A. The search for u needs no trust, since each u is checked before it is used.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.linalg import lstsq, norm, svd

from sparseda.core.data import Array
from sparseda.validation.certificates.evidence import MAX_ALLOWANCE, NEAR, Evidence, loose
from sparseda.validation.certificates.moments import EPS, Moments

_RCOND = 1e-9  # columns that are closer to dependent than this are not told apart in the search for u


@dataclass(frozen=True, eq=False)
class Quadratic:
    """A is `factor`·W above the rows `mix @ means`, t is zeros above `target`, and b is `contrast @ means`.

    With `constrained`, the last row of A stands for an equality constraint that β meets. Its entry of u
    is then a multiplier, which costs nothing. A feature of infinite weight must be 0, and has no pull.
    """

    data: Moments
    factor: float
    mix: Array
    target: Array
    contrast: Array | None = None
    ridge: float = 0.0
    constrained: bool = False
    weights: Array | None = None

    @cached_property
    def kept(self) -> Array:
        return np.ones(len(self.data.center), bool) if self.weights is None else self.weights < np.inf

    def limits(self, lam: float) -> Array:
        """Each λ_j, with λ standing in for that of a removed feature."""
        return lam * np.where(self.kept, 1.0 if self.weights is None else self.weights, 1.0)

    @cached_property
    def rows(self) -> Array:
        return self.mix @ self.data.means

    @cached_property
    def linear(self) -> Array | float:
        return 0.0 if self.contrast is None else self.contrast @ self.data.means

    @cached_property
    def lengths(self) -> Array:
        """The length of each column of A, or a positive stand-in for that of a zero column."""
        lengths = np.sqrt(self.factor**2 * self.data.squares + (self.rows**2).sum(axis=0) + self.ridge)
        lengths = np.maximum(lengths, self.data.noise * self.gain)
        return np.where(lengths > 0, lengths, lengths.max())

    @property
    def gain(self) -> float:
        """The error in a column of A, for a unit error in each entry of X."""
        return self.factor * self.data.n**0.5 + float(norm(self.mix))

    def columns(self, features: Array) -> Array:
        return np.vstack([self.factor * self.data.within[:, features], self.rows[:, features]])

    def residual(self, beta: Array) -> Array:
        fitted = self.factor * (beta @ self.data.within.T)
        return np.hstack([-fitted, self.target - beta @ self.rows.T])

    def pull(self, beta: Array, u: Array) -> Array:
        """g, which is minus the gradient of the smooth part of P when u is the residual."""
        n = self.data.n
        product = self.factor * (u[:, :n] @ self.data.within) + u[:, n:] @ self.rows
        return 2 * (product + self.linear - self.ridge * beta) * self.kept

    def pull_noise(self, noise: Array, length: float) -> Array:
        """The error in each g_j, for a u of that length."""
        return 2 * noise * (self.gain * length + (0 if self.contrast is None else norm(self.contrast)))

    def loss(self, r: Array) -> float:
        return float((r[:, : -1 if self.constrained else None] ** 2).sum())

    def objective(self, beta: Array, r: Array, lam: float) -> float:
        smooth = self.loss(r) - 2 * (self.linear * beta).sum() + self.ridge * (beta**2).sum()
        return float(smooth + self.limits(lam) @ norm(beta, axis=0))

    def implied(self, beta: Array) -> Array:
        """The pull on each clearly selected feature, along its own coefficients, over its weight."""
        sizes, weights = norm(beta, axis=0), self.limits(1.0)
        chosen = (sizes * self.lengths > 1e-6 * (sizes * self.lengths).max()) & (weights > 0) & self.kept
        return (self.pull(beta, self.residual(beta)) * beta).sum(axis=0)[chosen] / (weights * sizes)[chosen]

    def lambda_max(self) -> float:
        """The largest pull over its weight, at the least-squares fit on the unpenalised features alone."""
        beta, weights = np.zeros((len(self.target), len(self.kept))), self.limits(1.0)
        g = 2 * self.target @ self.rows * self.kept
        if (free := weights == 0).any():
            columns, r = self.columns(free), self.residual(beta)
            directions, sizes, _ = svd(
                columns / (1 if self.ridge else self.lengths[free]), full_matrices=False
            )
            shares = sizes**2 / (sizes**2 + self.ridge) if self.ridge else sizes > _RCOND
            g = self.pull(beta, r - (r @ directions * shares) @ directions.T)
        return float((norm(g, axis=0)[~free] / weights[~free]).max(initial=0.0))

    def levelled(self, beta: Array, u: Array) -> Array:
        """The point nearest to u that has no pull on the unpenalised features."""
        if self.weights is None or not (free := self.weights == 0).any():
            return u
        errors = self.pull(beta, u)[:, free] / (2 * self.lengths[free])
        return u - lstsq((self.columns(free) / self.lengths[free]).T, errors.T, _RCOND)[0].T


def examine(
    problem: Quadratic, lam: float, beta: Array, tol: float, scale: float, ceiling: float
) -> Evidence:
    """The evidence on β, with gaps relative to `scale`. `ceiling` is P at some feasible point."""
    if (stray := beta * ~problem.kept).any():
        found = examine(problem, lam, np.where(problem.kept, beta, 0), tol, scale, ceiling)
        found.require("removed feature", stray * problem.lengths / scale**0.5, tol)
        return found
    data, r, limits = problem.data, problem.residual(beta), problem.limits(lam)
    objective, sizes, length = problem.objective(beta, r, lam), norm(beta, axis=0), float(norm(r))
    if not np.isfinite(objective + scale):
        return Evidence(np.inf, objective, zeros=beta == 0)

    def errors_from(noise: Array) -> tuple[float, float]:
        """The errors in the fitted values and in P."""
        drift = problem.gain * float(noise @ sizes)
        return drift, (float(problem.pull_noise(noise, length) @ sizes) + drift**2) / scale

    g = problem.pull(beta, r)
    found = Evidence(_bound(problem, lam, beta, r, r, g) / scale, objective)
    found.rounding = errors_from(data.noise)[1]
    lengths = problem.lengths
    aim = beta + g / (2 * lengths**2)
    best = aim * np.fmax(
        0, 1 - limits / (2 * lengths**2 * norm(aim, axis=0))
    )  # each feature, given the others
    found.zeros = best == 0
    if found.gap <= tol + found.allowance:
        found.rounding += _unseen_gain(problem, lam, beta, r, scale)
        return found

    # How far would each feature move the fit, if it alone were set to its best value?
    drift, raw_rounding = errors_from(data.raw_noise)
    moves = norm(best - beta, axis=0) * lengths / scale**0.5
    excused = (problem.pull_noise(data.raw_noise, length) / (2 * lengths) + drift) / scale**0.5
    steps = np.maximum(0, moves - np.minimum(excused, MAX_ALLOWANCE))
    step = float(steps.max())

    # The residual is a poor u when λ is tiny beside a column, and no u at all when a λ_j = 0 or b ≠ 0. A
    # better one makes the gap second order in the error of β, so the step must be small as well.
    floor = step if problem.contrast is None else step * tol / loose(tol)
    useful = max(tol + found.allowance, NEAR**2 if found.gap >= NEAR else 0)
    if not limits.all() or problem.contrast is not None:
        useful = np.inf
    for u, pull in _better_duals(problem, lam, beta, r, best, floor <= tol) if floor <= useful else ():
        if (gap := max(_bound(problem, lam, beta, r, u, pull) / scale, floor)) <= useful:
            found.gap = min(found.gap, gap)
        if found.gap <= tol + found.allowance:
            found.rounding += _unseen_gain(problem, lam, beta, r, scale)
            return found
        if gap <= floor:
            break

    found.gap_unresolved = (
        bool((moves <= excused).all()) or found.gap <= tol + raw_rounding
    ) and objective <= ceiling + tol * scale
    used, wanted, off = sizes > 0, best.any(axis=0), steps > min(tol, step / 2)
    errors = np.where(used, norm(g - limits * beta / sizes, axis=0), norm(g, axis=0) - limits) / limits
    for name, which in (("stationarity", off & used), ("dual feasibility", off & ~used)):
        if (which := which & (limits > 0)).any():
            found.violations[name] = float(errors[which].max())
    if lam == 0 or (off & (limits == 0)).any():
        found.violations["normal equations"] = float(steps[limits == 0].max())
    found.wrongly_in = np.flatnonzero(off & used & ~wanted)
    found.wrongly_out = np.flatnonzero(off & ~used & wanted)
    return found


def _excess(problem: Quadratic, lam: float, r: Array, u: Array, g: Array) -> Array:
    """By how much each ‖g_j‖ exceeds λ_j and its own rounding error."""
    noise = problem.pull_noise(problem.data.noise, float(max(norm(u), norm(r))))
    return norm(g, axis=0) - noise - problem.limits(lam)


def _unseen_gain(problem: Quadratic, lam: float, beta: Array, r: Array, scale: float) -> float:
    """The relative gain that nearly dependent columns may hide, where g's error is not small beside λ."""
    noise = problem.pull_noise(problem.data.noise, float(norm(r))) * problem.kept
    forgiven = noise > problem.limits(lam) * MAX_ALLOWANCE**0.5
    if not forgiven.any() or problem.loss(r) <= EPS * scale:
        return 0.0
    features = forgiven | beta.any(axis=0)
    directions, sizes, _ = svd(problem.columns(features) / problem.lengths[features], full_matrices=False)
    faint = (sizes > 8 * EPS * sizes[0]) & (sizes < 1e-11)  # under that, columns differ in their last bits
    return float(((r @ directions[:, faint]) ** 2).sum()) / scale


def _bound(problem: Quadratic, lam: float, beta: Array, r: Array, u: Array, g: Array) -> float:
    """The bound on P(β) − min P that u gives, once made feasible; infinity if it cannot be."""
    excess, limits = np.maximum(0, _excess(problem, lam, r, u, g)), problem.limits(lam)
    worst, penalty = excess.max(), limits @ norm(beta, axis=0)
    if not np.isfinite(worst):
        return np.inf
    s = (limits / (limits + excess)).min(where=excess > 0, initial=1.0)
    bound = problem.loss(r - s * u) + (1 - s) ** 2 * problem.ridge * (beta**2).sum()
    bound += penalty - s * (beta * g).sum()
    if worst > 0 and problem.contrast is not None:  # scaling u does not scale b
        bound = np.inf
    if problem.ridge and u is not r:  # the ridge's own rows can take up each feature's excess
        taken = (excess**2).sum() / (4 * problem.ridge) - (
            beta * g * np.fmin(1, limits / norm(g, axis=0))
        ).sum()
        bound = min(bound, problem.loss(r - u) + penalty + taken)
    return max(float(bound), 0.0)


def _better_duals(
    problem: Quadratic, lam: float, beta: Array, r: Array, best: Array, patient: bool
) -> Iterator[tuple[Array, Array]]:
    """Points u near the residual, with their pulls, that aim at ‖g_j‖ = λ_j wherever `best` is not 0.

    Unless `patient`, the search ends when there are far more such conditions than unknowns.
    """
    lengths, limits, selected = problem.lengths, problem.limits(lam), norm(best, axis=0) > 0
    g, level = problem.pull(beta, r), problem.levelled(beta, r)
    yield level.copy(), g if level is r else problem.pull(beta, level)
    ideal = limits[selected] * best[:, selected] / norm(best[:, selected], axis=0)
    errors = (g[:, selected] - ideal) / (2 * lengths[selected])
    aligned = r - lstsq((problem.columns(selected) / lengths[selected]).T, errors.T, _RCOND)[0].T
    for u in (aligned, level):
        tight, margin = selected.copy(), 0.0
        for _ in range(12):
            first, u = u is level, problem.levelled(beta, u)
            g = problem.pull(beta, u)
            yield u, g
            over = _excess(problem, lam, r, u, g) > 0
            tight = (tight | over) & g.any(axis=0)
            hopeless = margin > lam or (tight.sum() > 4 * u.size and not patient)
            if lam == 0 or hopeless or not (over.any() or (first and tight.any())):
                break
            # One Newton step on the sizes alone. What dependent columns leave over is made up by aiming low.
            sizes = norm(g[:, tight], axis=0)
            slopes = (g[:, tight] / sizes)[:, None] * (problem.columns(tight) / lengths[tight])
            slopes, reach = slopes.reshape(u.size, -1).T, 2 * lengths[tight]
            wishes = np.column_stack([sizes - limits[tight], limits[tight] / lam]) / reach[:, None]
            moves = lstsq(slopes, wishes, _RCOND)[0]
            left = ((wishes[:, 0] - slopes @ moves[:, 0]) / wishes[:, 1]).max(
                where=limits[tight] > 0, initial=0
            )
            margin = max(margin, 2 * float(left))
            u = u - (moves @ [1, margin]).reshape(u.shape)
