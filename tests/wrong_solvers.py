"""Plausibly wrong solvers. Most put one bug around a right solver, so that it is their only fault."""

import numpy as np

from sparseda import fast
from sparseda.core.errors import NoSolutionError

SOLVERS, PATHS = {}, {}  # the function's name starts with its formulation's


def wrong(function):
    (PATHS if "lams" in function.__code__.co_varnames[:3] else SOLVERS)[function.__name__] = function
    return function


def right(name, X, y, lam, **options):
    return getattr(fast, name).solve(X, y, lam, **options).coef


def soft(values, by):
    return np.sign(values) * np.maximum(np.abs(values) - by, 0)


def class_means(X, y):
    return np.array([X[y == k].mean(axis=0) for k in range(y.max() + 1)])


def delta(X, y):
    return np.diff(class_means(X, y), axis=0)[0]


def on_columns(name, X, y, lam, kept):
    part = right(name, X[:, kept], y, lam)
    coef = np.zeros((*part.shape[:-1], X.shape[1]))
    coef[..., kept] = part
    return coef


def contrasts(X, y, sign=-1, offset=np.median, lost=None):
    """PAM's d, from the textbook."""
    X = X - X[0]
    means, n = class_means(X, y), len(y)
    s = np.sqrt(((X - means[y]) ** 2).sum(axis=0) / (n - (len(means) if lost is None else lost)))
    s[np.all([np.ptp(X[y == k], axis=0) == 0 for k in range(len(means))], axis=0)] = 0
    s0 = offset(s) if np.median(s) > 0 else np.median(s[s > 0] if s.any() else X.std(0, ddof=1)[X.any(0)])
    return (means - X.mean(axis=0)) / (np.sqrt(1 / np.bincount(y) + sign / n)[:, None] * (s + s0))


def sweeps(X, y, lam, count):
    """Coordinate descent for DSDA."""
    X, beta = X - X.mean(axis=0), np.zeros(X.shape[1])
    residual, squares = (len(y) / np.bincount(y) * [-1, 1])[y], (X**2).sum(axis=0)
    for j in np.tile(np.flatnonzero(squares), count):
        new = soft(X[:, j] @ residual + squares[j] * beta[j], lam / 2) / squares[j]
        residual -= X[:, j] * (new - beta[j])
        beta[j] = new
    return beta


@wrong
def dsda_halves_lam(X, y, lam):
    return right("dsda", X, y, lam / 2)


@wrong
def dsda_glmnet_scale(X, y, lam):
    return right("dsda", X, y, 2 * len(y) * lam)


@wrong
def dsda_codes_assume_equal_classes(X, y, lam):
    factor = 4 * y.mean() * (1 - y.mean())
    return factor * right("dsda", X, y, lam / factor)


@wrong
def dsda_coef_off_by_a_thousandth(X, y, lam):
    return 0.999 * right("dsda", X, y, lam)


@wrong
def dsda_lam_off_by_a_thousandth(X, y, lam):
    return right("dsda", X, y, 1.001 * lam)


@wrong
def dsda_single_precision(X, y, lam):
    return right("dsda", X.astype(np.float32), y, lam)


@wrong
def dsda_rounds_its_answer(X, y, lam):
    return right("dsda", X, y, lam).astype(np.float32)


@wrong
def dsda_twenty_sweeps(X, y, lam):
    return sweeps(X, y, lam, 20)


@wrong
def dsda_nan_on_constant_columns(X, y, lam):
    return np.where(np.ptp(X, axis=0) == 0, np.nan, right("dsda", X, y, lam))


@wrong
def dsda_keeps_n_features(X, y, lam):
    return on_columns("dsda", X, y, lam, np.argsort(-np.abs(delta(X, y)))[: len(y)])


@wrong
def dsda_reads_4096_columns(X, y, lam):
    return on_columns("dsda", X, y, lam, np.arange(X.shape[1])[:4096])


@wrong
def dsda_reads_256_rows(X, y, lam):
    return right("dsda", X[:256], y[:256], lam)


@wrong
def dsda_reads_1024_rows(X, y, lam):
    return right("dsda", X[:1024], y[:1024], lam)


@wrong
def dsda_screens_above_10000_columns(X, y, lam):
    return on_columns(
        "dsda", X, y, lam, np.argsort(-np.abs(delta(X, y)))[: 5 if X.shape[1] > 10_000 else None]
    )


@wrong
def dsda_floors_lam_when_wide(X, y, lam):
    return right("dsda", X, y, max(lam, 0.005 * fast.dsda.lambda_max(X, y)) if X.shape[1] > len(X) else lam)


@wrong
def dsda_floors_lam(X, y, lam):
    return right("dsda", X, y, lam and max(lam, 1e-3 * fast.dsda.lambda_max(X, y)))


@wrong
def dsda_caps_lam(X, y, lam):
    return right("dsda", X, y, min(lam, 0.999 * fast.dsda.lambda_max(X, y)))


@wrong
def dsda_gives_up_near_the_top(X, y, lam):
    return right("dsda", X, y, lam) * (lam < 0.98 * fast.dsda.lambda_max(X, y))


@wrong
def dsda_absolute_cutoff(X, y, lam):
    coef = right("dsda", X, y, lam)
    return coef * (np.abs(coef) > 1e-7)


@wrong
def dsda_caps_the_support(X, y, lam):
    coef = right("dsda", X, y, lam)
    return on_columns("dsda", X, y, lam, np.argsort(-np.abs(coef))[:100])


@wrong
def dsda_first_label_is_class_one(X, y, lam):
    return right("dsda", X, y != y[0], lam)


@wrong
def dsda_centres_in_place(X, y, lam):
    X -= X[0].copy()
    return right("dsda", X, y, lam)


@wrong
def dsda_counts_each_duplicate(X, y, lam):
    _, first, back = np.unique(X, axis=1, return_index=True, return_inverse=True)
    return right("dsda", X[:, first], y, lam)[back.ravel()]


@wrong
def fsda_unbiased_divisor(X, y, lam):
    return right("fsda", X, y, lam * (len(y) - 2) / len(y))


@wrong
def fsda_constraint_off_by_a_thousandth(X, y, lam):
    return 1.001 * right("fsda", X, y, lam)


@wrong
def fsda_normalises_dsda_at_the_same_lam(X, y, lam):
    coef = right("dsda", X, y, min(len(y) * lam, 0.99 * fast.dsda.lambda_max(X, y)))
    return coef / (delta(X, y) @ coef)


@wrong
def fsda_takes_the_first_of_a_tie(X, y, lam):
    if lam < fast.fsda.lambda_max(X, y):
        return right("fsda", X, y, lam)
    return on_columns("fsda", X, y, lam, [np.abs(delta(X, y)).argmax()])


@wrong
def fsda_drops_columns_with_no_variance_within(X, y, lam):
    return on_columns("fsda", X, y, lam, np.ptp(X[y == 0], axis=0) + np.ptp(X[y == 1], axis=0) > 0)


@wrong
def sos_misprinted_theorem(X, y, lam):
    if y.max() > 1:
        return right("sos", X, y, lam)
    return (1 - y.mean()) * right("dsda", X, y, lam / (1 - y.mean()))[None]


@wrong
def sos_adds_a_ridge(X, y, lam):
    return right("sos", X, y, lam, ridge=1e-6)


@wrong
def sos_repeats_the_first_direction(X, y, lam):
    return right("sos", X, y, lam)[[0] * y.max()]


@wrong
def sos_stops_after_three_directions(X, y, lam):
    return right("sos", X, y, lam) * (np.arange(y.max()) < 3)[:, None]


@wrong
def sos_standardises(X, y, lam):
    scale = X.std(axis=0) + (np.ptp(X, axis=0) == 0)
    return right("sos", X / scale, y, lam) / scale


@wrong
def pam_plus_in_m(X, y, lam):
    return soft(contrasts(X, y, sign=1), lam)


@wrong
def pam_mean_for_median(X, y, lam):
    return soft(contrasts(X, y, offset=np.mean), lam)


@wrong
def pam_upper_median(X, y, lam):
    return soft(contrasts(X, y, offset=lambda s: np.sort(s)[len(s) // 2]), lam)


@wrong
def pam_median_of_the_positive(X, y, lam):
    return soft(contrasts(X, y, offset=lambda s: np.median(s[s > 0])), lam)


@wrong
def pam_divisor_for_two_classes(X, y, lam):
    return soft(contrasts(X, y, lost=2), lam)


@wrong
def pam_epsilon_in_the_denominator(X, y, lam):
    return soft(contrasts(X, y, offset=lambda s: np.median(s) + 1e-10), lam)


@wrong
def pam_sorts_labels_as_text(X, y, lam):
    return right("pam", X, y.astype(str), lam)


@wrong
def pam_nan_for_a_class_of_one(X, y, lam):
    return right("pam", X, y, lam) * (1 if np.bincount(y).min() > 1 else np.nan)


@wrong
def pam_one_gene_in_thousands(X, y, lam):
    coef = right("pam", X, y, lam)
    coef[:, 2000:2001] *= 1.001
    return coef


@wrong
def alp_unit_weights(X, y, lam):
    return right("alp", X, y, lam, weights="unit")


@wrong
def alp_clips_only_the_largest(X, y, lam):
    d = right("pam", X, y, 0)
    top = np.abs(d).max(axis=0)
    level = np.maximum(top - lam / np.maximum(top, 1e-300), 0)
    return np.clip(d, -level, level)


@wrong
def alp_lam_off_by_a_thousandth(X, y, lam):
    return right("alp", X, y, 0.999 * lam)


@wrong
def ahp_published_start(X, y, lam):
    return right("ahp", X, y, lam, rounds=300)


@wrong
def ahp_ignores_lam_gamma(X, y, lam):
    return right("ahp", X, y, lam, lam_gamma=0)


@wrong
def ahp_coef_off_by_a_thousandth(X, y, lam):
    return 1.001 * right("ahp", X, y, lam)


@wrong
def msda_divides_by_n(X, y, lam):
    return right("msda", X, y, lam) * len(y) / (len(y) - y.max() - 1)


@wrong
def msda_one_class_at_a_time(X, y, lam):
    return [
        right("msda", X[np.isin(y, [0, k])], y[np.isin(y, [0, k])], lam)[0] for k in range(1, y.max() + 1)
    ]


@wrong
def msda_penalty_grows_with_the_group(X, y, lam):
    return right("msda", X, y, lam * np.sqrt(y.max()))


@wrong
def msda_answers_when_unbounded(X, y, lam):
    try:
        return right("msda", X, y, lam)
    except NoSolutionError:
        return np.zeros((y.max(), X.shape[1]))


@wrong
def mgsda_penalty_grows_with_the_group(X, y, lam):
    return right("mgsda", X, y, lam * np.sqrt(y.max()))


@wrong
def mgsda_scores_of_length_one(X, y, lam):
    return right("mgsda", X, y, lam * len(y) ** 0.5) / len(y) ** 0.5


@wrong
def mgsda_penalises_each_entry(X, y, lam):
    return right("sos", X, y, lam)


@wrong
def mgsda_normalises_its_directions(X, y, lam):
    coef = right("mgsda", X, y, lam)
    sizes = np.linalg.norm(coef, axis=1, keepdims=True)
    return coef * np.sqrt((sizes**2).mean()) / np.where(sizes > 0, sizes, 1)


@wrong
def mgsda_keeps_n_features(X, y, lam):
    sizes = np.linalg.norm(right("mgsda", X, y, lam), axis=0)
    return on_columns("mgsda", X, y, lam, np.argsort(-sizes)[: len(y)])


@wrong
def road_forgets_the_half(X, y, lam):
    return right("road", X, y, 2 * lam, gamma=40) / 2


@wrong
def road_meets_the_constraint_exactly(X, y, lam):
    return right("road", X, y, lam, gamma=1e6)


@wrong
def road_gamma_off_by_a_hundredth(X, y, lam):
    return right("road", X, y, lam, gamma=10.1)


@wrong
def lpd_is_the_lasso(X, y, lam):
    return right("msda", X, y, lam)[0]


@wrong
def lpd_leaves_slack(X, y, lam):
    return right("lpd", X, y, 0.999 * lam)


@wrong
def lpd_ignores_most_constraints(X, y, lam):
    return on_columns("lpd", X, y, lam, np.abs(delta(X, y)) >= min(lam, np.abs(delta(X, y)).max()))


@wrong
def dsda_path_sorts_its_answers(X, y, lams):
    return fast.dsda.path(X, y, np.sort(lams)[::-1])


@wrong
def dsda_path_drops_repeats(X, y, lams):
    return fast.dsda.path(X, y, list(dict.fromkeys(lams)))


@wrong
def dsda_path_shares_one_array(X, y, lams):
    coef, answers = np.zeros(X.shape[1]), []
    for solution in fast.dsda.path(X, y, lams):
        coef[:] = solution.coef
        answers.append(coef)
    return answers


@wrong
def dsda_path_trusts_the_strong_rule(X, y, lams):
    centred, codes = X - X.mean(axis=0), (len(y) / np.bincount(y) * [-1, 1])[y]
    coef, last = np.zeros(X.shape[1]), fast.dsda.lambda_max(X, y)
    for lam in lams:
        gradient = np.abs(2 * centred.T @ (codes - centred @ coef))
        kept = (gradient >= min(2 * lam - last, gradient.max()) * (1 - 1e-9)) | (coef != 0)
        coef, last = on_columns("dsda", X, y, lam, kept | (lam > last)), lam
        yield coef


@wrong
def dsda_path_stops_when_saturated(X, y, lams):
    coef = np.zeros(X.shape[1])
    for lam in lams:
        coef = coef if np.count_nonzero(coef) >= len(y) - 1 else right("dsda", X, y, lam)
        yield coef


@wrong
def road_path_never_revives_a_feature(X, y, lams):
    seen, dropped = np.zeros((2, X.shape[1]), bool)
    for lam in lams:
        coef = on_columns("road", X, y, lam, ~dropped)
        dropped, seen = dropped | (seen & (coef == 0)), seen | (coef != 0)
        yield coef


@wrong
def fsda_path_interpolates(X, y, lams):
    ends = [right("fsda", X, y, lam) for lam in (lams.min(), lams.max())]
    return [ends[0] + (lam - lams.min()) / (np.ptp(lams) or 1) * (ends[1] - ends[0]) for lam in lams]


@wrong
def pam_path_shrinks_the_last_answer(X, y, lams):
    coef, last = right("pam", X, y, 0), 0
    for lam in lams:
        coef, last = soft(coef, lam - last), lam
        yield coef


def deviations(X, y, lost=0):
    """Within-class standard deviations, with the divisor n − `lost`, or 1 in place of 0."""
    s = np.sqrt(((X - class_means(X, y)[y]) ** 2).sum(axis=0) / (len(y) - lost))
    return np.where(s > 0, s, 1)


@wrong
def dalass_is_fsda_at_the_same_lam(X, y, lam):
    beta = right("fsda", X, y, lam)
    return beta / max(deviations(X @ beta[:, None], y, 2)[0], lam * np.abs(beta).sum())


@wrong
def dalass_divides_by_n(X, y, lam):
    means = class_means(X, y)[y]
    return right("dalass", means + (X - means) * np.sqrt(1 - 2 / len(y)), y, lam)


@wrong
def dalass_forces_unit_variance(X, y, lam):
    a = right("dalass", X, y, lam)
    return a / deviations(X @ a[:, None], y, 2)


@wrong
def fair_pools_the_variances(X, y, lam):
    s = deviations(X, y, 2)
    return delta(X, y) / s**2 * (np.abs(delta(X, y)) > lam * s * np.sqrt((1 / np.bincount(y)).sum()))


@wrong
def fair_shrinks(X, y, lam):
    return right("fair", X, y, lam) * (1 - lam / max(fast.fair.lambda_max(X, y), lam, 1e-300))


@wrong
def fair_threshold_off_by_a_hundredth(X, y, lam):
    return right("fair", X, y, 1.01 * lam)


@wrong
def plda_published_iteration(X, y, lam):
    return right("plda", X, y, lam, rounds=5000)


@wrong
def plda_for_the_scaled_columns(X, y, lam):
    return right("plda", X, y, lam) * deviations(X, y)


@wrong
def plda_thresholds_at_lam(X, y, lam):
    return right("plda", X, y, 2 * lam)


@wrong
def plda_repeats_its_first_direction(X, y, lam):
    return right("plda", X, y, lam)[[0] * y.max()]


@wrong
def tlda_keeps_only_the_diagonal(X, y, lam):
    return right("tlda", X, y, lam, cut=1e300)


@wrong
def tlda_solves_on_the_kept_features(X, y, lam):
    return right("tlda", X, y, lam) * (np.abs(delta(X, y)) > lam)


@wrong
def tlda_divides_by_n(X, y, lam):
    return right("tlda", X, y, lam) * len(y) / (len(y) - 2)
