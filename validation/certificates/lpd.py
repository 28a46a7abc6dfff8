"""The certificate of LPD, a linear programme.

    min ‖β‖₁  s.t.  ‖Σ̂β − δ‖∞ ≤ λ

δ = μ₂ − μ₁ and Σ̂ = WᵀW/(n − 2) + ridge·I, where W is X less its class means. For a feasible β and any u with
‖Σ̂u‖∞ ≤ 1,

    ‖β‖₁  ≥  βᵀΣ̂u  ≥  δᵀu − λ‖u‖₁.

Any u can be scaled to meet that condition, so the search for one needs no trust. The conditions are:

- *constraint*: |Σ̂β − δ|_j ≤ λ for every feature;
- *complementary slackness*: some u on the tight constraints makes the bound equal to ‖β‖₁;
- *dual*: the answer's own u does so, if it has one.

Near λ_max the objective vanishes, so the gap is relative to it plus the least that it can be at λ = 0.

`data.noise` is the rounding error in an entry of each column of X as the certificate holds it, and
`data.raw_noise` is the larger one for a solver that does not centre X first.
"""

from typing import NamedTuple

import numpy as np
from numpy.linalg import lstsq, norm

from sparseda.core.data import Array
from sparseda.validation.certificates import mistakes, msda
from sparseda.validation.certificates.declaration import Certifier, Shape
from sparseda.validation.certificates.evidence import (
    MAX_ALLOWANCE,
    NEAR,
    Answer,
    Evidence,
    distance_tolerance,
)
from sparseda.validation.certificates.moments import Moments

# Where δ_j is nearly 0, errors are relative to this share of the column's spread.
_LEAST_SHARE = 1e-6

# A feature is in the support if its effect is over this share of the largest, as interior points need.
_IN_SUPPORT = 1e-8

# The linear programme for u may use each constraint that reaches this share of λ.
_NEARLY_TIGHT = 0.9

# With a ridge the support may be far larger than n. Its block of Σ̂ may then have this many entries: 80 MB.
_MAX_BLOCK_ENTRIES = 10**7

# The tightest tolerances that HiGHS accepts, and the violation of ‖Σ̂u‖∞ ≤ 1 that is only round-off.
_HIGHS_OPTIONS = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
_ROUND_OFF = 1e-12


class _Bound(NamedTuple):
    """The relative gap that a u gives, and |Σ̂u| once u is feasible."""

    gap: float
    products: Array


class _Primal:
    """An answer β, with how nearly it meets each constraint."""

    def __init__(self, data: Moments, lam: float, beta: Array, ridge: float) -> None:
        self.data = data
        self.lam = lam
        self.beta = beta
        self.ridge = ridge
        self.objective = float(np.abs(beta).sum())
        self.deviations = np.sqrt(data.squares / data.dof + ridge)  # √Σ̂_jj

        projections = data.within @ beta
        self.projected_deviation = norm(projections) / data.dof**0.5
        self.residual = data.delta - projections @ data.within / data.dof - ridge * beta

        # A constraint is measured against the size of its own terms, so that small columns count too.
        terms = lam + np.abs(data.delta) + np.sqrt(data.squares / data.dof) * self.projected_deviation
        self.term_sizes = np.maximum(terms, _LEAST_SHARE * data.spread)
        self.term_sizes[self.term_sizes == 0] = 1.0
        self.slack = (lam - np.abs(self.residual)) / self.term_sizes
        self.scale = self.objective + _least_objective_at_zero(data, ridge)

    def residual_noise(self, noise: Array) -> Array:
        """The error in each entry of δ − Σ̂β, if each entry of X is off by its column's `noise`."""
        return 2 * (noise * (1 + self.projected_deviation) + self.deviations * (noise @ np.abs(self.beta)))

    def gap_noise(self, u: Array, noise: Array) -> float:
        """The error that this leaves in the gap that u gives."""
        return float(self.residual_noise(noise) @ np.abs(u)) / self.scale

    def dual_objective(self, u: Array) -> float:
        """δᵀu − λ‖u‖₁."""
        return self.data.delta @ u - self.lam * np.abs(u).sum()

    def bound(self, u: Array) -> _Bound:
        """Scale u until ‖Σ̂u‖∞ ≤ 1, to rounding, and compare its bound with ‖β‖₁."""
        data = self.data
        projections = data.within @ u
        products = np.abs(projections @ data.within / data.dof + self.ridge * u)
        noise = 2 * (
            data.noise * norm(projections) / data.dof**0.5 + self.deviations * (data.noise @ np.abs(u))
        )
        divisor = np.max(products - np.minimum(noise, MAX_ALLOWANCE), initial=1.0)
        least = max(np.nan_to_num(self.dual_objective(u) / divisor, posinf=0.0), 0.0)
        return _Bound(max(0.0, float(self.objective - least) / self.scale), products / divisor)


def examine(data: Moments, lam: float, answer: Answer, tol: float, ridge: float) -> Evidence:
    """The evidence on β, and on u if the answer has one."""
    primal = _Primal(data, lam, answer["coef"], ridge)
    evidence = Evidence(np.inf, primal.objective, scale=primal.scale)
    slack_noise = primal.residual_noise(data.raw_noise) / primal.term_sizes
    evidence.require("constraint", np.minimum(primal.slack, 0), tol, slack_noise)
    if not np.isfinite(primal.slack).all():
        return evidence

    is_nearly_feasible = evidence.broken.get("constraint", 0) < NEAR
    u, search_in_doubt = _best_dual(primal, answer.get("dual"), tol, may_search=is_nearly_feasible)
    bound = primal.bound(u)
    raw_rounding = primal.gap_noise(u, data.raw_noise)
    evidence.gap = bound.gap
    evidence.rounding = max(primal.gap_noise(u, data.noise), min(raw_rounding, MAX_ALLOWANCE))
    evidence.zeros = bound.products < 1 - tol**0.5  # β_j can be non-zero only where |Σ̂u|_j = 1

    if evidence.gap > tol + evidence.allowance:
        evidence.gap_unresolved = search_in_doubt or evidence.gap <= tol + raw_rounding < NEAR
        evidence.violations["complementary slackness"] = evidence.gap
    elif "dual" in answer:
        evidence.require("dual", primal.bound(answer["dual"]).gap, distance_tolerance(tol), raw_rounding)
    return evidence


def _best_dual(primal: _Primal, given: Array | None, tol: float, *, may_search: bool) -> tuple[Array, bool]:
    """The best u of up to three, the cheapest first, and whether the search for the last is in doubt."""
    best = np.zeros(len(primal.beta)) if given is None else given
    gap = primal.bound(best).gap
    if gap <= tol:
        return best, False

    # If β is infeasible, the constraints that it nearly meets are tight too, by as much.
    varies = primal.deviations > 0
    tight = (primal.slack <= distance_tolerance(tol) - min(primal.slack.min(), 0)) & varies
    at_vertex = _multipliers_at_vertex(primal, tight)
    gap_at_vertex = primal.bound(at_vertex).gap
    if gap_at_vertex < gap:
        best = at_vertex
        gap = gap_at_vertex
    if gap <= tol or not may_search:
        return best, False

    nearly_tight = (np.abs(primal.residual) >= _NEARLY_TIGHT * primal.lam) & varies
    proposal = multipliers(primal.data, primal.lam, tight | nearly_tight, primal.ridge)
    if proposal is None:
        return best, True
    if primal.bound(proposal).gap < gap:
        best = proposal
    # If the answer fails although the proposal's own bound would pass it, the search is to blame.
    return best, bool(primal.objective - primal.dual_objective(proposal) <= tol * primal.scale)


def _least_objective_at_zero(data: Moments, ridge: float) -> float:
    """A lower bound on ‖β‖₁ at λ = 0, from |δ_j| = |Σ̂β|_j ≤ s_j·max(s)·‖β‖₁ with the total deviations s."""
    j = np.abs(data.delta).argmax()
    deviations = np.hypot(data.spread, ridge**0.5)
    difference = max(abs(data.delta[j]), _LEAST_SHARE * (data.spread[j] or 1))
    return difference / (deviations[j] or 1) / deviations.max()


def _multipliers_at_vertex(primal: _Primal, tight: Array) -> Array:
    """The u on the tight constraints for which Σ̂u = sign β on the support. At a vertex there is just one."""
    data = primal.data
    deviations = primal.deviations
    effects = np.abs(primal.beta) * deviations
    support = effects > _IN_SUPPORT * effects.max()
    u = np.zeros(data.n_features)
    max_entries = max(data.within.size, _MAX_BLOCK_ENTRIES) if primal.ridge else data.within.size
    if not 0 < support.sum() * tight.sum() <= max_entries:
        return u

    # The equations are solved in terms of correlations, so that the columns' units do not matter.
    on_support = data.within[:, support] / deviations[support]
    on_tight = data.within[:, tight] / deviations[tight]
    on_diagonal = np.equal.outer(np.flatnonzero(support), np.flatnonzero(tight))
    correlations = on_support.T @ on_tight / data.dof + primal.ridge * on_diagonal / deviations[tight] ** 2
    signs = np.sign(primal.beta[support]) / deviations[support]
    u[tight] = lstsq(correlations, signs)[0] / deviations[tight]
    return u


def multipliers(data: Moments, lam: float, allowed: Array, ridge: float = 0.0) -> Array | None:
    """A proposal for the best u on the features `allowed`, or None if the search fails.

    It solves max δᵀu − λ‖u‖₁ s.t. |Σ̂u| ≤ 1, in the positive and negative parts of u. The linear programme
    starts from as many of the p constraints as span the columns, and adds those that its answer violates.
    """
    from scipy.linalg import qr  # slow to load, and seldom needed
    from scipy.optimize import linprog

    u = np.zeros(len(allowed))
    if not allowed.any():
        return u
    features = np.flatnonzero(allowed)
    lengths = np.sqrt(data.squares[allowed] + data.dof * ridge)
    units = data.dof / (lengths * np.median(lengths))  # u = units·z, so that the entries are near 1
    columns = data.within[:, allowed] * units / data.dof
    profits = np.concatenate([data.delta[allowed] - lam, -data.delta[allowed] - lam]) * np.tile(units, 2)
    costs = -profits / (abs(profits.max()) or 1)

    imposed = features
    if not ridge:
        _, pivots = qr(columns, mode="r", pivoting=True)
        imposed = features[pivots[: data.n]]
    while True:
        A = data.within[:, imposed].T @ columns + ridge * np.equal.outer(imposed, features) * units
        result = linprog(costs, np.block([[A, -A], [-A, A]]), np.ones(2 * len(A)), options=_HIGHS_OPTIONS)
        if not result.success:
            return None
        positive, negative = np.split(result.x, 2)
        z = positive - negative

        excess = np.abs(columns @ z @ data.within) - 1  # a ridge adds to the imposed constraints only
        excess[imposed] = 0
        if excess.max() <= _ROUND_OFF:
            u[allowed] = z * units
            return u
        worst = np.argsort(-excess)[: data.n]
        imposed = np.append(imposed, worst[excess[worst] > 0])


def lambda_max(data: Moments, ridge: float) -> float:
    """The least λ at which β = 0 is feasible."""
    return float(np.abs(data.delta).max())


def implied(data: Moments, coef: Array, ridge: float) -> Array:
    """The one λ at which the tightest constraint is just met."""
    residual = data.delta - (data.within @ coef) @ data.within / data.dof - ridge * coef
    return np.array([np.abs(residual).max()])


def parts(n_classes: int, n_features: int) -> dict[str, Shape]:
    """An answer may hold u."""
    return {"dual": (n_features,)}


CERTIFIER = Certifier(
    examine=examine,
    lambda_max=lambda_max,
    parts=parts,
    no_solution_below=msda.no_solution_below,  # MSDA's ray is Farkas's proof that no β is feasible
    implied=implied,
    mistakes=(mistakes.other_divisor, mistakes.total_covariance),
)
