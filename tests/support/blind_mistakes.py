"""Thirty solvers with one realistic mistake each. A model wrote them without sight of the diagnosis code.

Each is `solve(X, y, lam)`, where y holds the class codes 0, …, K − 1. It returns the coefficients, or a dict
with "coef" and "intercept". Twenty are for the package's formulations, and ten for users' own statements.
"""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from sparseda import fast


class Mistake(NamedTuple):
    """A formulation's name or a statement, a solver that gets it wrong, and a sentence that says how."""

    formulation: str | Callable
    solve: Callable
    truth: str


BLIND = {}


def mistake(formulation, truth):
    """Register the decorated solver in BLIND, under its own name."""

    def register(solve):
        BLIND[solve.__name__] = Mistake(formulation, solve, truth)
        return solve

    return register


# --- Shared steps, which have no mistakes ---


def class_means(X, y):
    return np.array([X[y == k].mean(axis=0) for k in range(y.max() + 1)])


def contrasts(X, y):
    return fast.pam.solve(X, y, 0).coef


def soft_threshold(values, level):
    return np.sign(values) * np.maximum(np.abs(values) - level, 0)


def signs(y):
    return 2.0 * y - 1


def column_deviations(X):
    """Each column's standard deviation, with the divisor n, or 1 for a constant column."""
    return np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1.0)


def clarabel_settings(tol):
    return {"solver": "CLARABEL", "tol_gap_abs": tol, "tol_gap_rel": tol, "tol_feas": tol}


# The later settings are for badly scaled data, on which Clarabel can stall short of the first tolerance.
SOLVER_SETTINGS = [
    clarabel_settings(1e-12),
    clarabel_settings(1e-9),
    clarabel_settings(1e-9) | {"max_step_fraction": 0.8, "equilibrate_enable": False},
    {"solver": "SCS", "eps": 1e-9, "max_iters": 20_000},
]


def solved(problem):
    """The problem's `beta` as "coef", with its "intercept" if it has one."""
    for settings in SOLVER_SETTINGS:
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", message="Solution may be inaccurate")
                problem.solve(warm_start=False, **settings)
        except cp.SolverError:
            continue
        if problem.status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
            answer = {"coef": problem.var_dict["beta"].value}
            if "intercept" in problem.var_dict:
                answer["intercept"] = float(problem.var_dict["intercept"].value)
            return answer
    raise cp.SolverError(f"no solver succeeded; the last status was {problem.status}")


# --- DSDA ---


@mistake(
    "dsda",
    "It standardises the columns (divisor n) and maps β back, as glmnet does by default, which equals "
    "weighting each feature's penalty by its standard deviation.",
)
def dsda_standardises_internally(X, y, lam):
    deviations = column_deviations(X)
    return fast.dsda.solve(X / deviations, y, lam).coef / deviations


@mistake(
    "dsda",
    "It codes the classes as −1 and 1 in place of −n/n₁ and n/n₂, which equals c times the right answer at "
    "λ/c, where c = 2π₁π₂.",
)
def dsda_codes_labels_as_signs(X, y, lam):
    factor = 2 * np.prod(np.bincount(y) / len(y))
    return factor * fast.dsda.solve(X, y, lam / factor).coef


@mistake(
    "dsda",
    "It solves exactly on the features that violate the optimality conditions at β = 0 (2n|δ_j| > λ) and "
    "never rechecks the rest, so it misses any feature that matters only jointly with others.",
)
def dsda_never_rechecks_screened_features(X, y, lam):
    means = class_means(X, y)
    kept = 2 * len(y) * np.abs(means[1] - means[0]) > lam
    beta = np.zeros(X.shape[1])
    if kept.any():
        beta[kept] = fast.dsda.solve(X[:, kept], y, lam).coef
    return beta


# --- FSDA ---


@mistake(
    "fsda",
    "It averages the two classes' covariances (divisors n_k) equally in place of pooling them, which equals "
    "scaling class k's residuals by √(n/(2n_k)) and is right for balanced classes.",
)
def fsda_averages_class_covariances(X, y, lam):
    centres = class_means(X, y)[y]
    factors = np.sqrt(len(y) / (2 * np.bincount(y)))
    return fast.fsda.solve(centres + factors[y, None] * (X - centres), y, lam).coef


@mistake(
    "fsda",
    "It returns β normalised to unit Euclidean length, so the direction is right but δᵀβ is not 1.",
)
def fsda_returns_a_unit_vector(X, y, lam):
    beta = fast.fsda.solve(X, y, lam).coef
    return beta / np.linalg.norm(beta)


# --- SOS ---


@mistake(
    "sos",
    "It hands λ to a lasso whose loss is ½‖·‖², which equals the right answer at 2λ.",
)
def sos_halves_the_loss(X, y, lam):
    return fast.sos.solve(X, y, 2 * lam).coef


@mistake(
    "sos",
    "It flattens the p × (K − 1) matrix of directions by rows and reads it back by columns, which scrambles "
    "the right coefficients with three or more classes and is right with two.",
)
def sos_mixes_row_and_column_order(X, y, lam):
    directions = fast.sos.solve(X, y, lam).coef
    return directions.T.reshape(directions.shape)


# --- PAM ---


@mistake(
    "pam",
    "It takes m_k = √(1/n_k + 1/n) in place of √(1/n_k − 1/n), which multiplies class k's contrasts by "
    "√((n − n_k)/(n + n_k)) before the threshold.",
)
def pam_adds_in_the_standard_error(X, y, lam):
    n, n_k = len(y), np.bincount(y)
    return soft_threshold(np.sqrt((n - n_k) / (n + n_k))[:, None] * contrasts(X, y), lam)


@mistake(
    "pam",
    "It takes s₀ as the median of the within-class variances in place of the median of the standard "
    "deviations, so s₀ is about squared.",
)
def pam_takes_s0_from_variances(X, y, lam):
    n, n_k = len(y), np.bincount(y)
    centred = X - X.mean(axis=0)
    means = class_means(centred, y)
    variances = ((centred - means[y]) ** 2).sum(axis=0) / (n - len(n_k))
    errors = np.outer(np.sqrt(1 / n_k - 1 / n), np.sqrt(variances) + np.median(variances))
    d = np.divide(means, errors, out=np.zeros_like(means), where=errors > 0)
    return soft_threshold(d, lam)


# --- ALP ---


@mistake(
    "alp",
    "It clips each feature at max_k|d_kj| − λw_j, as if only the largest contrast were ever clipped, so it "
    "shrinks too much once that level falls under the second largest.",
)
def alp_clips_by_the_largest_contrast_alone(X, y, lam):
    d = contrasts(X, y)
    largest = np.abs(d).max(axis=0)
    shrinkage = np.divide(lam, largest, out=np.zeros_like(largest), where=largest > 0)
    level = np.maximum(largest - shrinkage, 0)
    return np.clip(d, -level, level)


@mistake(
    "alp",
    "Its adaptive weights are 1/|max_k d_kj| in place of 1/max_k|d_kj|, which over-penalises each feature "
    "whose largest contrast in size is negative.",
)
def alp_takes_the_maximum_before_the_absolute_value(X, y, lam):
    largest = np.abs(contrasts(X, y).max(axis=0))
    weights = np.divide(1, largest, out=np.full_like(largest, np.inf), where=largest > 0)
    return fast.alp.solve(X, y, lam, weights=weights).coef


# --- AHP ---


@mistake(
    "ahp",
    "It stops the published alternation after three rounds from θ = sign(d), with no test of convergence "
    "and no comparison with 0, which equals the option rounds=3.",
)
def ahp_stops_after_three_rounds(X, y, lam):
    return fast.ahp.solve(X, y, lam, rounds=3).coef


# --- MSDA ---


@mistake(
    "msda",
    "It divides the pooled covariance by n − 1 in place of n − K, which equals the right answer at the same "
    "λ times (n − 1)/(n − K).",
)
def msda_divides_by_n_minus_one(X, y, lam):
    n, K = len(y), y.max() + 1
    return fast.msda.solve(X, y, lam).coef * (n - 1) / (n - K)


@mistake(
    "msda",
    "It numbers the classes in order of first appearance in place of sorted order, which equals relabelling "
    "them, so the baseline class and the order of the rows depend on the order of the samples.",
)
def msda_orders_classes_by_appearance(X, y, lam):
    first_rows = np.unique(y, return_index=True)[1]
    codes = np.argsort(np.argsort(first_rows))
    return fast.msda.solve(X, codes[y], lam).coef


# --- MGSDA ---


@mistake(
    "mgsda",
    "It keeps a group-lasso library's default weight, the root of the group's size, which equals the right "
    "answer at λ√(K − 1) and is right with two classes.",
)
def mgsda_weights_groups_by_size(X, y, lam):
    K = y.max() + 1
    return fast.mgsda.solve(X, y, lam * np.sqrt(K - 1)).coef


@mistake(
    "mgsda",
    "Its loop over the features stops one short, so the last coefficient is always 0, which equals solving "
    "without the last column.",
)
def mgsda_skips_the_last_feature(X, y, lam):
    V = np.zeros((y.max(), X.shape[1]))
    if np.ptp(X, axis=0)[:-1].any():
        V[:, :-1] = fast.mgsda.solve(X[:, :-1], y, lam).coef
    return V


# --- ROAD ---


@mistake(
    "road",
    "It penalises (wᵀδ − 1)² in place of (wᵀδ/2 − 1)², which equals half of the right answer at 2λ with "
    "γ = 40.",
)
def road_does_not_halve_the_mean_difference(X, y, lam):
    return fast.road.solve(X, y, 2 * lam, gamma=40).coef / 2


@mistake(
    "road",
    "It sets every coefficient under 0.01 in size to 0 after solving, whatever the scale of the data.",
)
def road_zeroes_small_coefficients(X, y, lam):
    w = fast.road.solve(X, y, lam).coef
    return np.where(np.abs(w) < 0.01, 0.0, w)


# --- LPD ---


@mistake(
    "lpd",
    "It always adds √(log p / n) to the diagonal of Σ̂, which equals that value of the option ridge.",
)
def lpd_adds_a_hidden_ridge(X, y, lam):
    n, p = X.shape
    return fast.lpd.solve(X, y, lam, ridge=np.sqrt(np.log(p) / n)).coef


@mistake(
    "lpd",
    "It takes δ as μ₁ − μ₂ in place of μ₂ − μ₁, which equals swapping the classes, or negating the answer.",
)
def lpd_subtracts_the_means_backwards(X, y, lam):
    return fast.lpd.solve(X, 1 - y, lam).coef


# --- Users' own statements, for two classes ---

L1_SHARE = 0.7  # not a half, so that the elastic net's two penalties can be told apart
HUBER_THRESHOLD = 0.5  # under the size of the ±1 response, so that many residuals are on the linear part


def linear_model(X):
    """The variables β and the intercept, and the rows' scores."""
    beta = cp.Variable(X.shape[1], name="beta")
    intercept = cp.Variable(name="intercept")
    return beta, intercept, X @ beta + intercept


def logistic_lasso(X, y, lam):
    """min mean(log(1 + exp(−t(b + Xβ)))) + λ‖β‖₁, with t = ±1."""
    beta, _, scores = linear_model(X)
    loss = cp.sum(cp.logistic(-cp.multiply(signs(y), scores))) / len(y)
    return cp.Problem(cp.Minimize(loss + lam * cp.norm1(beta)))


def elastic_net(X, y, lam):
    """min ‖t − b − Xβ‖²/(2n) + λ(0.7‖β‖₁ + 0.3‖β‖²/2), with t = ±1."""
    beta, _, scores = linear_model(X)
    loss = cp.sum_squares(signs(y) - scores) / (2 * len(y))
    penalty = L1_SHARE * cp.norm1(beta) + (1 - L1_SHARE) * cp.sum_squares(beta) / 2
    return cp.Problem(cp.Minimize(loss + lam * penalty))


def huber_lasso(X, y, lam):
    """min Σ huber(t − b − Xβ) + λ‖β‖₁, with t = ±1, where huber(r) is r² up to 0.5 and then linear."""
    beta, _, scores = linear_model(X)
    loss = cp.sum(cp.huber(signs(y) - scores, HUBER_THRESHOLD))
    return cp.Problem(cp.Minimize(loss + lam * cp.norm1(beta)))


def squared_hinge_lasso(X, y, lam):
    """min mean(max(0, 1 − t(b + Xβ))²) + λ‖β‖₁, with t = ±1."""
    beta, _, scores = linear_model(X)
    loss = cp.sum_squares(cp.pos(1 - cp.multiply(signs(y), scores))) / len(y)
    return cp.Problem(cp.Minimize(loss + lam * cp.norm1(beta)))


# --- The logistic lasso ---


@mistake(
    logistic_lasso,
    "It penalises the intercept like a coefficient, as LIBLINEAR does, which equals appending a column of "
    "ones and fitting no intercept.",
)
def logistic_penalises_the_intercept(X, y, lam):
    beta, intercept, scores = linear_model(X)
    loss = cp.sum(cp.logistic(-cp.multiply(signs(y), scores))) / len(y)
    return solved(cp.Problem(cp.Minimize(loss + lam * (cp.norm1(beta) + cp.abs(intercept)))))


@mistake(
    logistic_lasso,
    "It sums the loss in place of averaging it, as C = 1/λ does in scikit-learn, which equals the right "
    "answer at λ/n.",
)
def logistic_sums_the_loss(X, y, lam):
    return solved(logistic_lasso(X, y, lam / len(y)))


@mistake(
    logistic_lasso,
    'It weights each row by n/(2n_k), as class_weight="balanced" does, which is right for balanced classes.',
)
def logistic_balances_the_classes(X, y, lam):
    beta, _, scores = linear_model(X)
    row_weights = 1 / (2 * np.bincount(y)[y])
    loss = row_weights @ cp.logistic(-cp.multiply(signs(y), scores))
    return solved(cp.Problem(cp.Minimize(loss + lam * cp.norm1(beta))))


# --- The elastic net ---


@mistake(
    elastic_net,
    "It leaves the ½ off the ridge term, which doubles that penalty and leaves the ℓ₁ penalty as it is.",
)
def elastic_net_doubles_the_ridge(X, y, lam):
    beta, _, scores = linear_model(X)
    loss = cp.sum_squares(signs(y) - scores) / (2 * len(y))
    penalty = L1_SHARE * cp.norm1(beta) + (1 - L1_SHARE) * cp.sum_squares(beta)
    return solved(cp.Problem(cp.Minimize(loss + lam * penalty)))


@mistake(
    elastic_net,
    "It centres X and returns the centred fit's intercept without subtracting x̄ᵀβ, so β is right and the "
    "intercept is the mean response.",
)
def elastic_net_keeps_the_centred_intercept(X, y, lam):
    return solved(elastic_net(X - X.mean(axis=0), y, lam))


@mistake(
    elastic_net,
    "It rounds X to whole numbers toward 0, by copying it into an integer array, which equals the right "
    "answer for the truncated data.",
)
def elastic_net_truncates_the_data(X, y, lam):
    return solved(elastic_net(np.trunc(X), y, lam))


# --- The Huber lasso ---


@mistake(
    huber_lasso,
    "It does not pass on the threshold of 0.5, so the Huber loss has the library's default of 1.345.",
)
def huber_keeps_the_default_threshold(X, y, lam):
    beta, _, scores = linear_model(X)
    loss = cp.sum(cp.huber(signs(y) - scores, 1.345))
    return solved(cp.Problem(cp.Minimize(loss + lam * cp.norm1(beta))))


@mistake(
    huber_lasso,
    "Its loop over the samples starts at 1 in code that counts from 0, which equals dropping the first row.",
)
def huber_skips_the_first_row(X, y, lam):
    return solved(huber_lasso(X[1:], y[1:], lam))


# --- The squared-hinge lasso ---


@mistake(
    squared_hinge_lasso,
    "It minimises the plain hinge loss in place of its square.",
)
def squared_hinge_is_not_squared(X, y, lam):
    beta, _, scores = linear_model(X)
    loss = cp.sum(cp.pos(1 - cp.multiply(signs(y), scores))) / len(y)
    return solved(cp.Problem(cp.Minimize(loss + lam * cp.norm1(beta))))


@mistake(
    squared_hinge_lasso,
    "Its soft threshold is max(z − level, 0), with no branch for negative z, which equals adding the "
    "constraint β ≥ 0.",
)
def squared_hinge_thresholds_one_side(X, y, lam):
    problem = squared_hinge_lasso(X, y, lam)
    return solved(cp.Problem(problem.objective, [problem.var_dict["beta"] >= 0]))
