"""Douglas–Rachford splitting (ADMM) for the group lasso on a working set, at several μ at once.

The problem is min ½⟨B, BG⟩ − ⟨C, B⟩ + Σ_j (½ρ_j‖B_j‖² + l_j‖B_j‖), with limits l_j = μ·c_j. A has a row of
length at most 1 for each feature, G = AAᵀ, and g = C − BG. Arrays are (L, q, m), for L values of μ, q
discriminant directions and m features. A feature's *violation* is its distance from its optimality condition.

For some d > 0, the method keeps a point S, of which B is the penalty's proximal map:

    B_j = S_j·max(1 − l_j/(d‖S_j‖), 0)/(1 + ρ_j/d).

Each iteration is

    S ← S + α·step,    where step = (g/d − S + B)·P and P = d·(G + dI)⁻¹.

The bracket is 0 just where B is optimal. Since Δg = −ΔB·G and G·P/d = I − P, the next step follows from
the changes alone:

    step ← step + (2ΔB − ΔS)·P − ΔB.

P is the same for every μ, so an iteration is one or two large products. They are in float32, which is enough
for changes. The bracket is recomputed in float64 after every few digits.
"""

import numpy as np

from sparseda.core.data import Array
from sparseda.fast._common.jit import inner_kernel, kernel
from sparseda.fast._group import wide_ridge
from sparseda.fast._group.factors import inverse_factor
from sparseda.fast._group.problem import lengths
from sparseda.fast._group.working_set import Resolvent, WorkingSet

# α is 2, the most that is safe. Some parts of the error then flip their sign at each iteration and never
# shrink. So at every fourth iteration α is 1, which cancels them.
DAMPED_EVERY = 4
LEAST_ITERATIONS = 3  # The first steps say little of the distance left.
FLOAT32_FALL = 1e-5  # the fall in the error that float32 is trusted with
AIM = 0.3  # of the violation that is allowed, since the step's length only estimates it
NEGLIGIBLE = 1e-12  # Entries under this are set to 0, as their products would underflow, which is slow.

# The choice of d affects only the time taken. These numbers were fitted to timings.
LEAST_D = 1e-3  # Under this, float32 loses P's small eigenvalues.
MOST_D = 0.7
PENALTY_SHARE = 0.23
SPECTRUM_SHARE = 0.6
D_TOLERANCE = 4 / 3  # P is kept while its d is within this factor of the best.
FLOAT32_D = 0.05  # From this d on, G + dI is well enough conditioned to factorise in float32.

# Work is counted in multiplications. Splitting gives up once it has cost as much as Newton's method would.
BASE_ITERATIONS = 300
MOST_EXTRA_ITERATIONS = 20_000
NEWTON_OVERHEAD = 3e7
NEWTON_WORK_PER_CUBE = 4
THRESHOLD_WORK = 50  # for each coefficient, outside the products
RESTART_ITERATIONS = 3  # the cost of recomputing the bracket
MOST_WORK_IN_A_CALL = 2**33  # of the kernel, which bounds the wait for Ctrl-C


def split(
    working_set: WorkingSet, B: Array, g: Array, ratios: Array, mus: Array, tol: float
) -> tuple[Array, Array, Array]:
    """Better B, with their g and `ratios`, which are the violations over what `tol` allows.

    Each ratio ends at 1 or less, unless Newton's method would now get there sooner.
    """
    n_mus, q, m = B.shape
    sizes = lengths(B)
    limits = mus[:, None] * working_set.costs
    # P is I − left·right, or just `left` if `right` is empty.
    d, left, right = _resolvent(working_set, _best_d(working_set, sizes[n_mus // 2], limits[n_mus // 2]))
    work_per_iteration = q * (left.size + right.size + THRESHOLD_WORK * m)
    budget = BASE_ITERATIONS
    if not wide_ridge.applies(working_set):  # With a ridge and few rows, Newton's method is cheap.
        newton_work = NEWTON_WORK_PER_CUBE * m**3 + NEWTON_OVERHEAD
        budget += min(int(newton_work / work_per_iteration), MOST_EXTRA_ITERATIONS)

    S = B + _subgradient(B, g, sizes, limits, working_set.ridges) / d
    shrinkage = 1 / (1 + working_set.ridges / d)
    B = B.copy()
    g = g.copy()
    ratios = ratios.copy()
    while budget > 0:
        unsolved = np.flatnonzero(ratios > 1)
        if not len(unsolved):
            break
        new_S = S[unsolved]
        new_B = B[unsolved]
        brackets = (g[unsolved] / d - new_S + new_B).astype(np.float32)
        falls = np.maximum(AIM / ratios[unsolved], FLOAT32_FALL)
        most = min(budget, LEAST_ITERATIONS + MOST_WORK_IN_A_CALL // (work_per_iteration * len(unsolved)))
        taken = _iterate(left, right, new_S, new_B, brackets, limits[unsolved] / d, shrinkage, falls, most)
        budget -= taken + RESTART_ITERATIONS

        new_g = working_set.gradient(new_B)
        S[unsolved] = new_S
        B[unsolved] = new_B
        g[unsolved] = new_g
        ratios[unsolved] = working_set.violation_ratios(new_B, new_g, mus[unsolved], tol)
    return B, g, ratios


def _subgradient(B: Array, g: Array, sizes: Array, limits: Array, ridges: Array) -> Array:
    """The penalty's subgradient at B that is nearest to g. B is the proximal map of B + this/d."""
    is_selected = sizes > 0
    multiples_of_B = np.divide(limits, sizes, out=np.zeros(sizes.shape), where=is_selected) + ridges
    g_lengths = lengths(g)
    multiples_of_g = np.divide(limits, g_lengths, out=np.ones(sizes.shape), where=g_lengths > limits)
    multiples_of_g[is_selected] = 0
    return multiples_of_B[:, None] * B + multiples_of_g[:, None] * g


def _best_d(working_set: WorkingSet, sizes: Array, limits: Array) -> float:
    """The larger of a share of the penalty's curvature and about the middle of the support's spectrum."""
    is_selected = sizes > 0
    if not is_selected.any():
        return MOST_D
    from_penalty = PENALTY_SHARE * limits[is_selected].sum() / sizes.sum() + working_set.ridges.mean()
    # The least eigenvalue falls to 0 as the support fills the n dimensions. The power was fitted to timings.
    unfilled = max(1 - is_selected.sum() / working_set.problem.design.n, 0.0)
    from_spectrum = SPECTRUM_SHARE * unfilled**1.5
    return float(min(max(from_penalty, from_spectrum, LEAST_D), MOST_D))


def _resolvent(working_set: WorkingSet, d: float) -> Resolvent:
    """P for about this d: the working set's own, if it has one that is near enough."""
    known = working_set.resolvent
    if known is None or not 1 / D_TOLERANCE < d / known.d < D_TOLERANCE:
        known = _factorise(working_set, d)
        working_set.resolvent = known
    return known


def _factorise(working_set: WorkingSet, d: float) -> Resolvent:
    """P. With far more features than rows it is I − A(AᵀA + dI)⁻¹Aᵀ, by Woodbury's identity."""
    if working_set.is_wide:
        A = working_set.columns
        right = _shifted_inverse_factor(A.T @ A, d) @ A.T.astype(np.float32)
        return Resolvent(d, right.T.copy(), right)
    gram = working_set.gram.astype(np.float64 if d < FLOAT32_D else np.float32)
    root = _shifted_inverse_factor(gram, d) * np.float32(d**0.5)
    return Resolvent(d, root.T @ root, np.empty((0, len(gram)), np.float32))


def _shifted_inverse_factor(matrix: Array, d: float) -> Array:
    """The inverse of the lower Cholesky factor of a Gram `matrix` plus dI, in float32. It overwrites.

    d is far above the matrix's rounding error, so the sum is definite and LAPACK cannot fail.
    """
    matrix.flat[:: len(matrix) + 1] += d
    inverse_upper = inverse_factor(matrix.T)
    assert inverse_upper is not None
    inverse = inverse_upper.T.astype(np.float32, copy=False)
    inverse *= np.abs(inverse) > NEGLIGIBLE
    return inverse


@kernel
def _iterate(
    left: Array,
    right: Array,
    S: Array,
    B: Array,
    changes: Array,
    thresholds: Array,
    shrinkage: Array,
    falls: Array,
    most: int,
) -> int:
    """Iterate in place until each μ's step has shrunk by its factor in `falls`, and count the iterations.

    `changes` is what P multiplies next: at first the bracket, and then 2ΔB − ΔS. Only the run of μ from the
    first unfinished one to the last is worked on, so that the products need no copies.
    """
    n_mus, _, m = S.shape
    steps = np.zeros(S.shape, np.float32)
    products = np.empty(S.shape, np.float32)
    goals = np.zeros(n_mus)
    is_finished = np.zeros(n_mus, np.bool_)
    first = 0
    stop = n_mus
    for iteration in range(most):
        _times_resolvent(changes[first:stop].reshape(-1, m), left, right, products[first:stop].reshape(-1, m))
        alpha = 1.0 if (iteration + 1) % DAMPED_EVERY == 0 else 2.0
        for i in range(first, stop):
            squared_step = _take_step(
                S[i], B[i], steps[i], changes[i], products[i], thresholds[i], shrinkage, alpha
            )
            if iteration == 0:
                goals[i] = squared_step * falls[i] ** 2
            is_finished[i] = squared_step <= goals[i] and iteration + 1 >= LEAST_ITERATIONS
        while first < stop and is_finished[first]:
            first += 1
        while first < stop and is_finished[stop - 1]:
            stop -= 1
        if first == stop:
            return iteration + 1
    return most


@inner_kernel
def _times_resolvent(rows: Array, left: Array, right: Array, out: Array) -> None:
    """Write `rows`·P to `out`. P is I − left·right, or just `left` if `right` has no rows."""
    if not len(right):
        np.dot(rows, left, out)
        return
    np.dot(np.dot(rows, left), right, out)
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = rows[i, j] - out[i, j]


@inner_kernel
def _take_step(
    S: Array,
    B: Array,
    step: Array,
    change: Array,
    product: Array,
    thresholds: Array,
    shrinkage: Array,
    alpha: float,
) -> float:
    """One iteration at one μ, given the `product` of the last `change` with P. It returns ‖step‖²."""
    q, m = S.shape
    squared_step = 0.0
    squares = np.zeros(m)
    for k in range(q):
        for j in range(m):
            step[k, j] += product[k, j]
            S[k, j] += alpha * step[k, j]
            squares[j] += S[k, j] ** 2
            squared_step += np.float64(step[k, j]) ** 2
    kept_shares = squares  # The memory is reused.
    for j in range(m):
        length = np.sqrt(squares[j])
        kept_shares[j] = (1 - thresholds[j] / length) * shrinkage[j] if length > thresholds[j] else 0.0
    for k in range(q):
        for j in range(m):
            new = kept_shares[j] * S[k, j]
            move = new - B[k, j]
            B[k, j] = new
            change[k, j] = 2 * move - alpha * step[k, j]
            step[k, j] -= move
    return squared_step
