"""What is particular to each formulation's certificate."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from samples import sample
from scipy.optimize import linprog

from sparseda import UnboundedError, fast
from sparseda.core.formulations import FORMULATIONS
from sparseda.validation import certificates, certify
from sparseda.validation.certificates import lpd, msda
from sparseda.validation.certificates.moments import Moments, moments

FOUR = (9, 14, 7, 11)


def solved(name, X, y, share=0.4, **options):
    lam = share * certificates.lambda_max(name, X, y, **options)
    return lam, getattr(fast, name).solve(X, y, lam, **options)


def judge(*problem, **settings):
    return certify(*problem, diagnose=False, **settings)


@pytest.mark.parametrize(
    ("name", "part", "condition"),
    [
        ("dsda", "intercept", "intercept"),
        ("fsda", "multiplier", "multiplier"),
        ("sos", "theta", "θ has unit length"),
        ("ahp", "gamma", "γ·θ = coef"),
        ("ahp", "theta", "γ·θ = coef"),
        ("lpd", "dual", "dual"),
    ],
)
def test_a_part_that_comes_with_the_answer_is_checked(name, part, condition):
    X, y = sample(p=20)
    lam, solution = solved(name, X + 1, y)
    assert judge(name, X + 1, y, lam, {"coef": solution.coef, part: getattr(solution, part)}).ok
    certificate = certify(name, X + 1, y, lam, replace(solution, **{part: 0.999 * getattr(solution, part)}))
    assert (certificate.verdict, list(certificate.violations)) == ("wrong", [condition])
    assert "coefficients alone pass" in certificate.diagnosis


def test_fsda_with_tied_features_that_together_separate_the_classes():
    X, y = sample(p=4)
    X[:, 0] += 20 * y
    X[:, 1] = 2 * np.array([X[y == k, 0].mean() for k in (0, 1)])[y] - X[:, 0]
    assert certificates.lambda_max("fsda", X, y) == 0
    coef = np.array([0.5, 0.5, 0, 0]) / (X[y == 1, 0].mean() - X[y == 0, 0].mean())
    assert all(judge("fsda", X, y, lam, coef).ok for lam in (0, 1e-17, 1))


def test_sos_takes_either_sign_and_checks_each_condition_on_theta():
    X, y = sample(FOUR, p=30)
    lam, solution = solved("sos", X, y, 0.1)
    coef, theta, flip = solution.coef, solution.theta, np.array([[-1], [1], [-1]])
    assert judge("sos", X, y, lam, coef * flip).verdict == "stationary"
    assert judge("sos", X, y, lam, {"coef": coef * flip, "theta": theta * flip}).ok
    for condition, scores in {
        "θ is optimal": theta * flip,
        "θ is centred": theta + 1e-5,
        "θ is orthogonal": theta[[0, 0, 2]],
    }.items():
        assert condition in judge("sos", X, y, lam, {"coef": coef, "theta": scores}).violations
    assert not judge("sos", X, y, lam, coef[[1, 0, 2]]).ok


@pytest.mark.parametrize("dust", [0, 1e-10])
def test_sos_refuses_a_zero_direction_below_its_own_lambda_max(dust):
    X, y = sample(FOUR, p=30)
    lam, solution = solved("sos", X, y, 0.1)
    coef = solution.coef.copy()
    coef[2] = dust
    certificate = judge("sos", X, y, lam, coef)
    assert not certificate.ok
    assert dust or "zero direction" in certificate.violations


def test_sos_refuses_a_stall_at_which_each_block_is_optimal():
    X, y = sample((5, 5, 5), p=1)
    means = np.array([X[y == k].mean() for k in range(3)])
    blind = np.cross(np.ones(3), means)
    theta = np.array([blind, np.cross(blind, np.ones(3))])
    theta *= np.sqrt(3) / np.linalg.norm(theta, axis=1, keepdims=True)
    lam = certificates.lambda_max("sos", X, y) / 2
    assert "zero direction" in judge("sos", X, y, lam, {"coef": np.zeros((2, 1)), "theta": theta}).violations


@pytest.mark.parametrize("name", ["pam", "alp", "ahp"])
def test_one_wrong_gene_in_50_000_fails(name):
    X, y = sample((4, 6, 5), p=50_000, rho=0)
    lam, solution = solved(name, X, y, 0.05)
    coef, gene = solution.coef.copy(), int(np.abs(solution.coef).max(axis=0).argmax())
    assert judge(name, X, y, lam, coef).ok
    coef[:, gene] *= 1.001
    assert list(judge(name, X, y, lam, coef).violations) == ["shrinkage"]
    idle = int(np.flatnonzero(~coef.any(axis=0))[-1])
    coef[:, gene], coef[0, idle] = 0, 1e-3
    certificate = judge(name, X, y, lam, coef)
    assert (certificate.wrongly_in, certificate.wrongly_out) == ((idle,), (gene,))


def test_ahp_takes_a_local_minimum_only_if_asked():
    X, y = sample(FOUR, p=200)
    lam, solution = solved("ahp", X, y, 0.001)
    coef = solution.coef.copy()
    coef[:, solution.support[0]] = 0
    certificate = certify("ahp", X, y, lam, coef)
    assert (certificate.verdict, certificate.ok) == ("stationary", False)
    assert "local minimum" in certificate.diagnosis
    assert judge("ahp", X, y, lam, coef, stationary=True).ok
    assert judge("ahp", X, y, lam, fast.ahp.solve(X, y, lam, rounds=3000).coef, stationary=True).ok
    assert not judge("ahp", X, y, lam, 1.01 * coef, stationary=True).ok
    skewed = replace(solution, gamma=solution.gamma * 2, theta=solution.theta / 2)
    assert list(judge("ahp", X, y, lam, skewed).violations) == ["γ and θ are balanced"]


@pytest.mark.parametrize("share", [0, 0.01, 0.4, 2])
@pytest.mark.parametrize(
    ("name", "options"),
    [("alp", {}), ("ahp", {}), ("ahp", {"lam_gamma": 0}), ("ahp", {"rounds": 4, "lam_gamma": 0.1})],
)
def test_weights_of_zero_and_infinity(name, options, share):
    X, y = sample(FOUR, p=120)
    rng, values = np.random.default_rng(1), [0, np.inf, 0.5, 1, 3, 7]
    weights = rng.choice(values, 120)
    options = {**options, "weights": weights if name == "alp" else (weights, rng.choice(values, (4, 120)))}
    lam, solution = solved(name, X, y, share, **options)
    expected = "matches" if "lam_gamma" in options else "optimal"
    assert judge(name, X, y, lam, solution, **options).verdict == expected
    top = getattr(fast, name).lambda_max(X, y, **options)
    assert certificates.lambda_max(name, X, y, **options) == pytest.approx(top, rel=1e-9)
    coef, removed = solution.coef.copy(), int(np.isinf(weights).argmax())
    coef[0, removed] = 0.01
    assert judge(name, X, y, lam, coef, **options).wrongly_in == (removed,)


@pytest.mark.parametrize("options", [{"rounds": 1}, {"lam_gamma": 0}])
def test_the_published_iteration_is_never_called_a_minimum(options):
    X, y = sample(FOUR, p=30)
    lam, solution = solved("ahp", X, y, 0.01, **options)
    right = certify("ahp", X, y, lam, solution, **options)
    assert (right.verdict, right.ok) == ("matches", True)
    for other, factor in ((lam, 1), (3 * lam, 1), (lam, 0), (lam, 1.001), (lam, -1)):
        text = str(certify("ahp", X, y, other, factor * solution.coef, **options))
        assert "minimum" not in text
        assert "optimal" not in text


def test_the_published_iteration_may_start_a_zero_score_at_either_sign_or_at_zero():
    X, y = np.array([[-3.0], [-1], [-1], [1], [1], [3]]), np.repeat([0, 1, 2], 2)
    d = fast.pam.solve(X, y, 0).coef
    settings = {"weights": "unit", "lam_gamma": 0, "rounds": 1}
    for count, passes in ((3, True), (2, True), (1, False)):
        coef = np.sign(d) * np.maximum(np.abs(d) - 0.3 / (np.abs(d).sum() / count), 0)
        assert judge("ahp", X, y, 0.3, coef, **settings).ok == passes


@pytest.mark.parametrize("above", [1.0001, 1.01, 1.2])
def test_the_msda_gap_is_a_bound_when_the_covariance_is_singular(above):
    X, y = sample((5, 7, 6), p=60)
    X = np.column_stack([X, np.repeat(X[:, :3], 60, axis=1)])
    lam = above * fast.msda.threshold(X, y)
    solution, rng = fast.msda.solve(X, y, lam), np.random.default_rng(0)
    least = judge("msda", X, y, lam, solution, tol=1e-10)
    assert least.verdict == "optimal"
    for size in (1e-1, 1e-2, 1e-3):
        coef = solution.coef * (1 + size * rng.standard_normal(solution.coef.shape))
        certificate = judge("msda", X, y, lam, coef)
        # The gap's denominator is at least the penalty, and at most what is added to it here.
        scale = 2 * lam * np.linalg.norm(coef, axis=0).sum() + abs(certificate.objective) * 3 + 10
        assert not certificate.ok
        assert certificate.gap >= (certificate.objective - least.objective) / scale > 0


@pytest.mark.parametrize("name", ["msda", "lpd"])
def test_no_answer_passes_where_there_is_no_solution(name):
    X, y = sample((5, 7), p=60)
    threshold = fast.msda.threshold(X, y)
    certificate = certify(
        name, X, y, 0.99 * threshold, getattr(fast, name).solve(X, y, 1.001 * threshold).coef
    )
    assert certificate.verdict == "wrong"
    assert "no solution at any λ below" in certificate.diagnosis


def test_a_ray_proves_msda_unbounded_below_its_threshold_only(real, golden):
    (X, y), stored = (real("srbct")[key] for key in "Xy"), golden("msda_srbct_unbounded_ray")
    ray, limit = stored["ray"].T, float(stored["lambda_unbounded"])
    assert msda.no_solution_below(moments(X, y, "msda"), ray) == pytest.approx(limit, rel=1e-6)
    assert certify("msda", X, y, 0.99 * limit, UnboundedError("", ray)).ok
    for lam, claim in ((1.01, ray), (0.5, -ray), (0.5, ray * (ray > 0)), (0.5, 0 * ray), (0.5, None)):
        assert certify("msda", X, y, lam * limit, UnboundedError("", claim)).verdict == "wrong"
    assert certify("sos", X, y, 1.0, UnboundedError("", ray)).verdict == "wrong"


@pytest.mark.parametrize("seed", range(12))
def test_lpd_multipliers_are_found_on_degenerate_problems(seed):
    rng = np.random.default_rng(seed)
    W, delta = rng.integers(-1, 2, (8, 5)).astype(float), rng.integers(-2, 3, 5).astype(float)
    W, delta = W[:, [0, 1, 2, 3, 4, 0, 1]], delta[[0, 1, 2, 3, 4, 0, 1]]
    S = W.T @ W / 6
    primal = linprog(np.ones(14), np.block([[S, -S], [-S, S]]), np.r_[delta + 0.5, 0.5 - delta])
    data = Moments(W, np.array([-delta, delta]) / 2, np.zeros(7), np.array([4, 4]))
    u = lpd.multipliers(data, 0.5, np.ones(7, dtype=bool))
    assert np.abs(S @ u).max() <= 1 + 1e-12
    assert delta @ u - 0.5 * np.abs(u).sum() == pytest.approx(primal.fun, abs=1e-10)


@pytest.mark.parametrize("proposal", [None, 1e3, -1.0])
def test_what_the_linear_program_proposes_is_verified(monkeypatch, proposal):
    X, y = sample(p=6)
    lam, solution = solved("lpd", X, y)
    monkeypatch.setattr(lpd, "multipliers", lambda *_: proposal and proposal * solution.dual)
    certificate = judge("lpd", X, y, lam, fast.lpd.solve(X, y, lam * 0.99).coef)
    assert not certificate.ok
    assert certificate.gap > 1e-3


@pytest.mark.parametrize("name", FORMULATIONS)
def test_memory_stays_near_that_of_the_data(name):
    X, y = sample((20, 30), p=4000, rho=0)
    lam, solution = solved(name, X, y, 0.7)
    tracemalloc.start()
    verdicts = [judge(name, X, y, lam, coef).ok for coef in (solution.coef, solution.coef + 1e-3)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert verdicts == [True, False]
    assert peak < 8 * X.nbytes  # a p×p matrix would take 80 times X
