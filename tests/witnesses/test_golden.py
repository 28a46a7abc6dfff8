"""The stored outputs of R's glmnet, sparseLDA, pamr and msda, run at tight tolerances."""

import numpy as np
import pytest
from samples import standardized
from witness import certified, distance, each_package, solver

from sparseda import UnboundedError, fast

# cvxpy takes seconds for each λ here, so it solves one of them, in the slow tier.
packages_and_points = pytest.mark.parametrize(
    ("package", "points"), [("fast", range(10)), pytest.param("reference", [7], marks=pytest.mark.slow)]
)


@packages_and_points
def test_glmnet(package, points, real, golden):
    data, peer = real("prostate"), golden("glmnet_dsda_prostate")
    Z = standardized(data["X"])
    for i in points:
        ours = solver(package, "dsda").solve(Z, data["y"], peer["lambda_seed"][i])
        assert distance(ours.coef, peer["beta_tight"][:, i]) <= 1e-8
        assert distance(ours.coef, peer["beta_exact"][:, i]) <= 1e-11
        assert ours.support.tolist() == np.flatnonzero(peer["beta_tight"][:, i]).tolist()
        assert ours.intercept == pytest.approx(peer["intercept_tight"][i], abs=1e-10)


@packages_and_points
def test_sparselda_on_two_classes(package, points, real, golden):
    data, peer = real("prostate"), golden("sparselda_prostate")
    Z = standardized(data["X"])
    for i in points:
        ours = solver(package, "sos").solve(Z, data["y"], peer["lambda_seed"][i])
        sign = np.sign(peer["theta_tight"][1, i])
        assert distance(ours.coef[0], sign * peer["beta_tight"][:, i]) <= 1e-8
        assert distance(ours.theta[0], sign * peer["theta_tight"][:, i]) <= 1e-10


def test_the_first_sos_direction_is_no_worse_than_sparseldas_best_seed(real, golden):
    data, peer = real("srbct"), golden("sparselda_srbct")
    Z, y = standardized(data["X"]), np.unique(data["y"], return_inverse=True)[1]
    for i, lam in enumerate(peer["lambda_seed"]):
        theta, beta = peer["theta_default"][:, 0, i], peer["beta_default"][:, 0, i]  # a column per seed
        theirs = ((theta[y] - Z @ beta) ** 2).sum(axis=0) + lam * np.abs(beta).sum(axis=0)
        ours = certified("sos", Z, y, fast.sos.solve(Z, y, lam))
        assert ours.objectives[0] <= theirs.min() * (1 + 1e-9)


@each_package
@pytest.mark.parametrize("data_set", ["prostate", "srbct"])
def test_pamr(package, data_set, real, golden):
    data, peer, pam = real(data_set), golden(f"pamr_{data_set}"), solver(package, "pam")
    X, y = data["X"], data["y"]
    found = {lam: pam.solve(X, y, lam) for lam in peer["thresholds"]}
    assert [len(solution.support) for solution in found.values()] == peer["nonzero"].tolist()
    assert distance(found[0].coef, peer["d_kj"].T) <= 1e-10
    centroids = X.mean(axis=0) + found[2].coef * peer["m_k"][:, None] * peer["s_plus_s0"]
    assert distance(centroids, peer["centroids_at_2"].T) <= 1e-10


@packages_and_points
@pytest.mark.parametrize("data_set", ["gds1615", "srbct"])
def test_msda(package, points, data_set, real, golden):
    data, peer = real(data_set), golden(f"msda_{data_set}")
    for i in points:
        ours = solver(package, "msda").solve(data["X"], data["y"], peer["lambda_peer"][i])
        assert distance(ours.coef, peer["theta_tight"][..., i].T) <= 1e-6


@pytest.mark.parametrize("package", ["fast", pytest.param("reference", marks=pytest.mark.slow)])
def test_msdas_threshold_on_srbct(package, real, golden):
    data, known, msda = real("srbct"), golden("msda_srbct_unbounded_ray"), solver(package, "msda")
    assert msda.lambda_max(data["X"], data["y"]) == pytest.approx(known["lambda_max"], rel=1e-12)
    with pytest.raises(UnboundedError) as caught:
        msda.solve(data["X"], data["y"], 0.5 * known["lambda_max"])
    assert 0.5 * known["lambda_max"] < caught.value.threshold <= known["lambda_unbounded"] * (1 + 1e-6)
