"""Thirty solvers with one realistic mistake each, written by a model that had no sight of the oracle.

Twenty are for the package's formulations, and ten are for three statements such as a user would bring.
"""

import warnings

import cvxpy as cp
import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import lsq_linear
from scipy.special import expit

from sparseda import fast
from support.blind_mistakes import Mistake, class_means, contrasts, soft_threshold

RIDGE = 0.1  # The statements' weight on ½‖β‖², which makes β unique on wide data.
MAX_ITERATIONS = 200  # A guard only: each loop here usually ends within 20.
ROUND_OFF = 1e-13  # A relative change that is too small to trust in double precision.


BLIND: dict[str, Mistake] = {}


def mistake(formulation, truth):
    """Return a decorator that records a solver in `BLIND`, under the solver's name."""

    def record(solve):
        BLIND[solve.__name__] = Mistake(formulation, solve, truth)
        return solve

    return record


# Correct parts, which the solvers share.


def mean_difference(X, y):
    means = class_means(X - X[0], y)
    return means[1] - means[0]


def within_residuals(X, y):
    shifted = X - X[0]  # The shift makes a constant feature exactly 0.
    return shifted - class_means(shifted, y)[y]


def pooled_covariance(X, y):
    residuals = within_residuals(X, y)
    return residuals.T @ residuals / (len(y) - y.max() - 1)


def data_with_moments(root, differences):
    """Return (X, y) whose pooled covariance is rootᵀ·root, and whose μ_k − μ₁ are the given rows."""
    means = np.vstack([np.zeros(root.shape[1]), differences])
    residuals = np.vstack([root, -root]) * np.sqrt(len(root) - 0.5)
    y = np.repeat(np.arange(len(means)), len(residuals))
    return np.vstack([mean + residuals for mean in means]), y


def solved_variables(problem):
    """Return each variable's value by name, from the tightest tolerance at which Clarabel succeeds."""
    for tolerance in (1e-14, 1e-12, 1e-10, 1e-8):
        tolerances = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), tolerance)
        try:
            with warnings.catch_warnings(action="ignore"):
                problem.solve(solver=cp.CLARABEL, **tolerances)
        except cp.SolverError:
            continue
        if problem.status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
            return {name: variable.value for name, variable in problem.var_dict.items()}
    raise cp.SolverError(f"Clarabel found no solution, and the status is {problem.status}")


def generalised_lasso(root, linear, operator):
    """Minimise ½‖root·b‖² − linearᵀb + ‖operator·b‖₁ by its dual, a least-squares problem in a box."""
    triangle = np.linalg.qr(root, mode="r")
    target = solve_triangular(triangle, linear, trans="T")
    operator = operator[operator.any(axis=1)]
    if not len(operator) or not target.any():
        return solve_triangular(triangle, target)

    design = solve_triangular(triangle, operator.T, trans="T")
    lengths = np.linalg.norm(design, axis=0)
    bounds = lengths / np.linalg.norm(target)
    dual = lsq_linear(
        design / lengths,
        target / np.linalg.norm(target),
        bounds=(-bounds, bounds),
        method="bvls",
        tol=1e-16,
        max_iter=MAX_ITERATIONS + len(operator),
    )
    b = solve_triangular(triangle, target - design @ (dual.x / bounds))

    # A row that penalises one coefficient, and whose multiplier is inside the box, holds it at exactly 0.
    holds_zero = (dual.active_mask == 0) & (np.count_nonzero(operator, axis=1) == 1)
    return np.where(operator[holds_zero].any(axis=0), 0.0, b)


# Mistakes in the package's formulations.


@mistake(
    "dsda",
    "It standardises the features and maps β back, as glmnet does by default, which equals weighting each "
    "feature's penalty by its standard deviation.",
)
def dsda_standardises(X, y, lam):
    deviations = (X - X[0]).std(axis=0)
    solution = fast.dsda.solve(X, y, lam, weights=np.where(deviations > 0, deviations, 1.0))
    return {"coef": solution.coef, "intercept": solution.intercept}


@mistake(
    "dsda",
    "Its loop over the features starts at 1, as in the R code that it was ported from, which equals holding "
    "the first coefficient at 0.",
)
def dsda_skips_first_feature(X, y, lam):
    is_kept = np.arange(X.shape[1]) >= 1
    if not is_kept.any():
        return {"coef": np.zeros(X.shape[1]), "intercept": 0.0}
    solution = fast.dsda.solve(X, y, lam, weights=np.where(is_kept, 1.0, np.inf))
    return {"coef": solution.coef, "intercept": solution.intercept}


@mistake(
    "dsda",
    "It codes the classes as −1 and +1 in place of −n/n₁ and n/n₂, which equals c times the right β at λ/c, "
    "for c = 2n₁n₂/n², with the intercept raised by (n₂ − n₁)/n.",
)
def dsda_codes_labels_as_signs(X, y, lam):
    factor = 2 * y.mean() * (1 - y.mean())
    beta = factor * fast.dsda.solve(X, y, lam / factor).coef
    return {"coef": beta, "intercept": np.mean(2 * y - 1 - X @ beta)}


@mistake(
    "fsda",
    "It averages the two classes' covariances with equal weights, in place of weighting them by class size.",
)
def fsda_averages_covariances(X, y, lam):
    row_scales = np.sqrt(len(y) / (2 * np.bincount(y)))[y]
    reweighted = np.outer(y, mean_difference(X, y)) + row_scales[:, None] * within_residuals(X, y)
    return fast.fsda.solve(reweighted, y, lam).coef


@mistake(
    "road",
    "It uses δ in place of δ/2 in the term ½γ(wᵀδ/2 − 1)², which equals half the right answer at 2λ and 4γ.",
)
def road_does_not_halve_delta(X, y, lam):
    return fast.road.solve(X, y, 2 * lam, gamma=40.0).coef / 2


@mistake(
    "road",
    "Its coordinate descent stops once a sweep leaves the support unchanged, before the values converge.",
)
def road_stops_on_stable_support(X, y, lam):
    gamma = 10.0
    half_delta = mean_difference(X, y) / 2
    hessian = pooled_covariance(X, y) + gamma * np.outer(half_delta, half_delta)
    w = np.zeros(X.shape[1])
    for _ in range(MAX_ITERATIONS):
        old_support = w != 0
        for j in np.flatnonzero(np.diag(hessian)):
            partial = gamma * half_delta[j] - hessian[j] @ w + hessian[j, j] * w[j]
            w[j] = soft_threshold(partial, lam) / hessian[j, j]
        if np.array_equal(w != 0, old_support):
            break
    return w


@mistake("lpd", "It uses the total covariance np.cov(X.T) in place of the pooled within-class covariance.")
def lpd_uses_total_covariance(X, y, lam):
    centred = within_residuals(X, np.zeros_like(y))
    root = np.linalg.qr(centred, mode="r") / np.sqrt(len(y) - 1)
    return fast.lpd.solve(*data_with_moments(root, mean_difference(X, y)), lam).coef


@mistake(
    "lpd",
    "It always adds √(log p/n) to the covariance's diagonal, which equals LPD with that ridge.",
)
def lpd_always_adds_ridge(X, y, lam):
    n, p = X.shape
    return fast.lpd.solve(X, y, lam, ridge=np.sqrt(np.log(p) / n)).coef


@mistake(
    "msda",
    "It soft-thresholds each entry in place of each feature's group, which equals an entrywise ℓ₁ penalty "
    "and is right with two classes.",
)
def msda_thresholds_entries(X, y, lam):
    residuals = within_residuals(X, y)
    root = np.linalg.qr(residuals, mode="r") / np.sqrt(len(y) - y.max() - 1)
    means = class_means(X - X[0], y)
    directions = [fast.msda.solve(*data_with_moments(root, mean - means[0]), lam).coef for mean in means[1:]]
    return np.vstack(directions)


@mistake(
    "mgsda",
    "It never centres X, which equals the same group lasso on the raw features with no intercept.",
)
def mgsda_does_not_centre(X, y, lam):
    counts = np.bincount(y)
    scores = np.zeros((len(counts), len(counts) - 1))
    for k in range(1, len(counts)):
        before = counts[:k].sum()
        scale = np.sqrt(len(y) / (before * counts[k] * (before + counts[k])))
        scores[:k, k - 1] = -counts[k] * scale
        scores[k, k - 1] = before * scale
    # Half of ‖T − XVᵀ‖² is MSDA's loss with the covariance XᵀX and the differences TᵀX.
    root = np.linalg.qr(X, mode="r")
    return fast.msda.solve(*data_with_moments(root, scores[y].T @ X), lam / 2).coef


@mistake(
    "mgsda",
    "It weights each group by the root of its size, as group-lasso packages do by default, which equals the "
    "right answer at λ·√(K − 1).",
)
def mgsda_weights_groups_by_size(X, y, lam):
    return fast.mgsda.solve(X, y, lam * np.sqrt(y.max())).coef


@mistake(
    "sos",
    "It normalises the scores to a sum of squares of 1 in place of a mean square of 1, which equals the "
    "right answer at λ·√n, divided by √n.",
)
def sos_normalises_scores_without_n(X, y, lam):
    root_n = np.sqrt(len(y))
    return fast.sos.solve(X, y, lam * root_n).coef / root_n


@mistake(
    "pam",
    "It uses m_k = √(1/n_k + 1/n) in place of √(1/n_k − 1/n), which multiplies class k's contrasts by "
    "√((n − n_k)/(n + n_k)) before the threshold.",
)
def pam_adds_in_standard_error(X, y, lam):
    n, counts = len(y), np.bincount(y)
    factors = np.sqrt((n - counts) / (n + counts))
    return soft_threshold(factors[:, None] * contrasts(X, y), lam)


@mistake("pam", "It takes s₀ as the mean of the features' standard deviations in place of their median.")
def pam_takes_mean_for_s0(X, y, lam):
    n, counts = len(y), np.bincount(y)
    deviations = np.sqrt((within_residuals(X, y) ** 2).sum(axis=0) / (n - len(counts)))
    if not deviations.any():
        return fast.pam.solve(X, y, lam).coef
    centred = within_residuals(X, np.zeros_like(y))
    errors = np.outer(np.sqrt(1 / counts - 1 / n), deviations + deviations.mean())
    return soft_threshold(class_means(centred, y) / errors, lam)


@mistake(
    "alp",
    "It clips each feature's contrasts at max_k|d_kj| − λw_j, as if only the largest were ever clipped, so "
    "it shrinks too much wherever two or more classes reach the cap.",
)
def alp_clips_as_if_one_class(X, y, lam):
    d = contrasts(X, y)
    largest = np.abs(d).max(axis=0)
    weights = 1 / np.where(largest > 0, largest, 1.0)
    caps = np.maximum(largest - lam * weights, 0)
    return np.clip(d, -caps, caps)


@mistake(
    "ahp",
    "It gives θ_kj its feature's weight 1/max_k|d_kj| in place of its own weight 1/|d_kj|.",
)
def ahp_reuses_feature_weights(X, y, lam):
    d = contrasts(X, y)
    with np.errstate(divide="ignore"):
        feature_weights = 1 / np.abs(d).max(axis=0)
    return fast.ahp.solve(X, y, lam, weights=(feature_weights, np.tile(feature_weights, (len(d), 1)))).coef


@mistake(
    "plda",
    "It returns β for the standardised features and forgets to divide by s, which equals the right answer "
    "times each feature's within-class standard deviation.",
)
def plda_stays_standardised(X, y, lam):
    return fast.plda.solve(X, y, lam).coef * within_residuals(X, y).std(axis=0)


@mistake(
    "fair",
    "It computes each class's variance with NumPy's default divisor n_k in place of n_k − 1, in both the t "
    "statistics and the coefficients.",
)
def fair_uses_biased_variances(X, y, lam):
    row_scales = np.sqrt(1 - 1 / np.bincount(y))[y]
    narrowed = np.outer(y, mean_difference(X, y)) + row_scales[:, None] * within_residuals(X, y)
    return fast.fair.solve(narrowed, y, lam).coef


@mistake(
    "tlda",
    "It keeps the entries with δ_j > λ in place of |δ_j| > λ, so every negative mean difference is dropped.",
)
def tlda_thresholds_without_abs(X, y, lam):
    negative_part = np.minimum(mean_difference(X, y), 0)
    return fast.tlda.solve(X - np.outer(y, negative_part), y, lam).coef


@mistake(
    "dalass",
    "It takes the Cholesky factor L of Σ̂ on the wrong side and bounds ‖La‖ in place of ‖Lᵀa‖, which equals "
    "using LᵀL as the covariance.",
)
def dalass_transposes_cholesky(X, y, lam):
    # QR gives Lᵀ even if Σ̂ is singular. The rows of zeros keep it square on wide data.
    p = X.shape[1]
    upper = np.linalg.qr(np.vstack([within_residuals(X, y), np.zeros((p, p))]), mode="r")
    lower = upper.T * np.where(np.diag(upper) < 0, -1, 1) / np.sqrt(len(y) - 2)
    return fast.dalass.solve(*data_with_moments(lower, mean_difference(X, y)), lam).coef


# A user's statement: logistic regression with an elastic net.


def logistic_net(X, y, lam):
    """State min mean(log(1 + exp(−margin))) + λ‖β‖₁ + ½·RIDGE·‖β‖², with a free intercept."""
    beta = cp.Variable(X.shape[1], name="beta")
    intercept = cp.Variable(name="intercept")
    margins = cp.multiply(2 * y - 1, X @ beta + intercept)
    loss = cp.sum(cp.logistic(-margins)) / len(y)
    return cp.Problem(cp.Minimize(loss + lam * cp.norm1(beta) + RIDGE / 2 * cp.sum_squares(beta)))


def fit_logistic(X, y, lam, *, row_weights=1.0, intercept_lam=0.0, steps=MAX_ITERATIONS):
    """Solve `logistic_net` by the proximal Newton method, whose first unknown is the intercept."""
    n, p = X.shape
    centre = X.mean(axis=0)
    signed_rows = (2 * y - 1)[:, None] * np.column_stack([np.ones(n), X - centre])
    uncentre = np.eye(p + 1)
    uncentre[0, 1:] = -centre
    operator = np.r_[intercept_lam, np.full(p, lam)][:, None] * uncentre
    ridge_rows = np.sqrt(RIDGE) * np.eye(p + 1)[1:]

    def objective(b):
        loss = np.mean(row_weights * np.logaddexp(0, -signed_rows @ b))
        return loss + np.abs(operator @ b).sum() + RIDGE / 2 * b[1:] @ b[1:]

    b = np.zeros(p + 1)
    for _ in range(steps):
        margins = signed_rows @ b
        slopes = row_weights * expit(-margins) / n
        curvatures = slopes * expit(margins)
        root = np.vstack([np.sqrt(curvatures)[:, None] * signed_rows, ridge_rows])
        step = generalised_lasso(root, signed_rows.T @ (curvatures * margins + slopes), operator) - b

        old_objective = objective(b)
        converged = np.sum((root @ step) ** 2) <= ROUND_OFF * old_objective
        while objective(b + step) > (1 + ROUND_OFF) * old_objective:
            step /= 2
        b = b + step
        if converged:
            break
    return {"coef": b[1:], "intercept": float(uncentre[0] @ b)}


@mistake(logistic_net, "It puts the ℓ₁ penalty on the intercept too, which adds λ·|intercept|.")
def logistic_penalises_intercept(X, y, lam):
    return fit_logistic(X, y, lam, intercept_lam=lam)


@mistake(
    logistic_net,
    "It sums the loss over the rows in place of averaging it, which equals dividing both λ and the ridge "
    "by n.",
)
def logistic_sums_loss(X, y, lam):
    return fit_logistic(X, y, lam, row_weights=len(y))


@mistake(
    logistic_net,
    "It leaves its reweighting loop after the first pass, so it minimises the loss's quadratic approximation "
    "at 0, which is least squares on the response ±2 with the weight ¼.",
)
def logistic_reweights_once(X, y, lam):
    return fit_logistic(X, y, lam, steps=1)


@mistake(
    logistic_net,
    "It fits on centred features and never moves the intercept back, so β is right and the intercept is too "
    "high by x̄ᵀβ.",
)
def logistic_keeps_centred_intercept(X, y, lam):
    return fit_logistic(X - X.mean(axis=0), y, lam)


# A user's statement: the doubly regularised support vector machine.


def hinge_net(X, y, lam):
    """State min mean(max(1 − margin, 0)) + λ‖β‖₁ + ½·RIDGE·‖β‖², with a free intercept."""
    return support_vector_problem(X, y, lam, lambda margins: cp.sum(cp.pos(1 - margins)) / len(y))


def support_vector_problem(X, y, lam, loss, *, nonnegative=False):
    beta = cp.Variable(X.shape[1], name="beta")
    intercept = cp.Variable(name="intercept")
    margins = cp.multiply(2 * y - 1, X @ beta + intercept)
    objective = loss(margins) + lam * cp.norm1(beta) + RIDGE / 2 * cp.sum_squares(beta)
    return cp.Problem(cp.Minimize(objective), [beta >= 0] if nonnegative else [])


def fit_support_vectors(X, y, lam, loss, *, nonnegative=False):
    centre = X.mean(axis=0)
    values = solved_variables(support_vector_problem(X - centre, y, lam, loss, nonnegative=nonnegative))
    return {"coef": values["beta"], "intercept": float(values["intercept"] - centre @ values["beta"])}


@mistake(hinge_net, "It minimises the squared hinge loss, which is LinearSVC's default, for the hinge loss.")
def hinge_squares_loss(X, y, lam):
    return fit_support_vectors(X, y, lam, lambda margins: cp.sum_squares(cp.pos(1 - margins)) / len(y))


@mistake(hinge_net, "It balances the classes, which equals weighting each row's loss by n/(2n_k).")
def hinge_balances_classes(X, y, lam):
    row_weights = 1 / (2 * np.bincount(y))[y]
    return fit_support_vectors(X, y, lam, lambda margins: row_weights @ cp.pos(1 - margins))


@mistake(
    hinge_net,
    "It leaves β at a modelling tool's default lower bound of 0, which equals adding the constraint β ≥ 0.",
)
def hinge_keeps_default_bounds(X, y, lam):
    return fit_support_vectors(
        X, y, lam, lambda margins: cp.sum(cp.pos(1 - margins)) / len(y), nonnegative=True
    )


# A user's statement: a fused-lasso discriminant, for ordered features.


def fused_discriminant(X, y, lam):
    """State min ½βᵀΣ̂β − δᵀβ + ½·RIDGE·‖β‖² + λ‖β‖₁ + λ·Σ_j|β_{j+1} − β_j|."""
    n, p = X.shape
    beta = cp.Variable(p, name="beta")
    variance = cp.sum_squares(within_residuals(X, y) @ beta) / (n - 2)
    smooth_part = variance / 2 - mean_difference(X, y) @ beta + RIDGE / 2 * cp.sum_squares(beta)
    return cp.Problem(cp.Minimize(smooth_part + lam * cp.norm1(fusion_operator(p) @ beta)))


def fusion_operator(p):
    """Return the matrix whose rows give each β_j, and then each β_{j+1} − β_j."""
    return np.vstack([np.eye(p), np.diff(np.eye(p), axis=0)])


def fit_fused(X, y, operator):
    """Solve `fused_discriminant` with ‖operator·β‖₁ as its whole ℓ₁ penalty."""
    n, p = X.shape
    root = np.vstack([within_residuals(X, y) / np.sqrt(n - 2), np.sqrt(RIDGE) * np.eye(p)])
    return generalised_lasso(root, mean_difference(X, y), operator)


@mistake(
    fused_discriminant,
    "It takes differences with np.roll, which wraps around and adds λ·|β_1 − β_p| to the penalty.",
)
def fused_wraps_around(X, y, lam):
    identity = np.eye(X.shape[1])
    return fit_fused(X, y, lam * np.vstack([identity, identity - np.roll(identity, 1, axis=0)]))


@mistake(
    fused_discriminant,
    "It solves with the fusion penalty alone and then soft-thresholds by λ, a shortcut that is right only "
    "when the quadratic term's matrix is the identity.",
)
def fused_thresholds_afterwards(X, y, lam):
    differences = np.diff(np.eye(X.shape[1]), axis=0)
    return soft_threshold(fit_fused(X, y, lam * differences), lam)


@mistake(
    fused_discriminant,
    "It takes δ as the first class's mean less the second's, which equals the right answer negated.",
)
def fused_swaps_classes(X, y, lam):
    return fit_fused(X, 1 - y, lam * fusion_operator(X.shape[1]))
