"""Newton's method for the calibration's logistic regression, at one value of λ.

With the parameters θ = (b₁, …, b_K, slope), row i gives class k the score

    z_ki = slope·margin_ki + b_k + log π_k,

and the probability exp(z_ki) / Σ_c exp(z_ci). Each row has a target probability for each class. The penalised
log-loss against those targets is, but for a constant,

    Σ_i share_i·log Σ_k exp(z_ki)  −  θᵀ(target means)  +  ‖b‖²/(2n).

The score is linear in θ, with the coefficients v = (an indicator for each class, the margin). The *target
means* are the mean of v under the targets. The first term's gradient is the mean of v under the
probabilities, and its Hessian is the mean over the rows of v's covariance.

In every kernel the rows are the inner loop, so that the arithmetic vectorises.
"""

import numpy as np

from sparseda.core.data import Array
from sparseda.fast._common.jit import inner_kernel, kernel

# Where probabilities are near 0 or 1 the loss is all but linear, and a full Newton step overshoots by far.
# So steps are bounded. A step's length is its largest change in an offset, or in the slope over the slope.
LONGEST_STEP = 10.0
MOST_SHRINKAGE = 10.0  # One step divides the slope by at most this, so the slope stays positive.
# Newton's method stops after a step shorter than this. It converges quadratically, so the parameters are
# then right to about twice as many digits.
LAST_STEP = 1e-5
LOSS_ROUND_OFF = 1e-13  # The loss is about 1, so a smaller rise than this may be rounding alone.
LEAST_CURVATURE = np.finfo(float).eps  # The slope's would be 0 if every probability had rounded to 0 or 1.
MOST_STEPS = 200  # It takes about three. This only bounds the work where rounding hides the minimum.


@kernel
def minimise_log_loss(
    margins: Array,
    target_means: Array,
    shares: Array,
    log_priors: Array,
    n: float,
    least_slope: float,
    parameters: Array,
) -> bool:
    """Move the `parameters` to the minimum of the loss with slope ≥ `least_slope`.

    `margins` is (K, rows), and the rows' `shares` sum to 1. Returns whether the slope ends at its bound.
    """
    size = len(parameters)
    probabilities = np.empty(margins.shape)
    gradient = np.empty(size)
    hessian = np.empty((size, size))
    step = np.empty(size)
    parameters[-1] = max(parameters[-1], least_slope)

    lowest_loss = np.inf
    for _ in range(MOST_STEPS):
        loss = _evaluate(margins, target_means, shares, log_priors, n, parameters, probabilities)
        if loss > lowest_loss + LOSS_ROUND_OFF:
            # The last step went too far, so half of it is taken back.
            for k in range(size):
                step[k] /= 2
                parameters[k] -= step[k]
            continue
        lowest_loss = loss

        _differentiate(margins, target_means, shares, n, parameters, probabilities, gradient, hessian)
        slope = parameters[-1]
        room_to_fall = slope - max(slope / MOST_SHRINKAGE, least_slope)
        _find_newton_step(gradient, hessian, room_to_fall > 0, step)

        length = abs(step[-1]) / slope
        for k in range(size - 1):
            length = max(length, abs(step[k]))
        excess = max(length / LONGEST_STEP, 1.0)
        if step[-1] < 0:
            excess = max(excess, -step[-1] / room_to_fall)
        for k in range(size):
            step[k] /= excess
            parameters[k] += step[k]
        if length < LAST_STEP:
            break
    return parameters[-1] <= least_slope


@inner_kernel
def _evaluate(
    margins: Array,
    target_means: Array,
    shares: Array,
    log_priors: Array,
    n: float,
    parameters: Array,
    probabilities: Array,
) -> float:
    """The loss. It also fills in the `probabilities`, (K, rows)."""
    n_classes, n_rows = margins.shape
    slope = parameters[-1]
    highest = np.empty(n_rows)
    totals = np.empty(n_rows)
    for row in range(n_rows):
        highest[row] = -np.inf
        totals[row] = 0.0

    scores = probabilities  # The same memory holds first one and then the other.
    for k in range(n_classes):
        constant = parameters[k] + log_priors[k]
        for row in range(n_rows):
            scores[k, row] = slope * margins[k, row] + constant
            highest[row] = max(highest[row], scores[k, row])
    for k in range(n_classes):
        for row in range(n_rows):
            probabilities[k, row] = np.exp(scores[k, row] - highest[row])
            totals[row] += probabilities[k, row]
    for k in range(n_classes):
        for row in range(n_rows):
            probabilities[k, row] /= totals[row]

    loss = -slope * target_means[-1]
    for row in range(n_rows):
        loss += shares[row] * (highest[row] + np.log(totals[row]))
    for k in range(n_classes):
        loss += parameters[k] * parameters[k] / (2 * n) - parameters[k] * target_means[k]
    return loss


@inner_kernel
def _differentiate(
    margins: Array,
    target_means: Array,
    shares: Array,
    n: float,
    parameters: Array,
    probabilities: Array,
    gradient: Array,
    hessian: Array,
) -> None:
    """Fill in the loss's `gradient`, and the upper triangle of its `hessian`."""
    n_classes, n_rows = margins.shape
    mean_margins = np.zeros(n_rows)
    for k in range(n_classes):
        for row in range(n_rows):
            mean_margins[row] += probabilities[k, row] * margins[k, row]

    mean_margin = 0.0
    variance = 0.0
    for k in range(n_classes):
        class_share = 0.0
        covariance = 0.0
        for row in range(n_rows):
            weight = shares[row] * probabilities[k, row]
            deviation = margins[k, row] - mean_margins[row]
            class_share += weight
            mean_margin += weight * margins[k, row]
            covariance += weight * deviation
            variance += weight * deviation * deviation
        gradient[k] = class_share - target_means[k] + parameters[k] / n
        hessian[k, -1] = covariance

        for other in range(k, n_classes):
            product = 0.0
            for row in range(n_rows):
                product += shares[row] * probabilities[k, row] * probabilities[other, row]
            hessian[k, other] = -product
        hessian[k, k] += class_share + 1 / n
    gradient[-1] = mean_margin - target_means[-1]
    hessian[-1, -1] = variance + LEAST_CURVATURE


@inner_kernel
def _find_newton_step(gradient: Array, hessian: Array, slope_may_fall: bool, step: Array) -> None:
    """Fill in the `step` that minimises the quadratic model, with a lower slope only if `slope_may_fall`.

    This is Gaussian elimination on the upper triangle, which overwrites `gradient` and `hessian`. The Hessian
    is positive definite, so it needs no pivoting. With the offsets eliminated, the model is a parabola in the
    slope alone. Back substitution then gives the best offsets for whichever slope is chosen.
    """
    size = len(gradient)
    for pivot in range(size - 1):
        for i in range(pivot + 1, size):
            multiple = hessian[pivot, i] / hessian[pivot, pivot]
            gradient[i] -= multiple * gradient[pivot]
            for j in range(i, size):
                hessian[i, j] -= multiple * hessian[pivot, j]

    step[-1] = -gradient[-1] / hessian[-1, -1]
    if step[-1] < 0 and not slope_may_fall:
        step[-1] = 0.0
    for i in range(size - 2, -1, -1):
        remainder = -gradient[i]
        for j in range(i + 1, size):
            remainder -= hessian[i, j] * step[j]
        step[i] = remainder / hessian[i, i]
