"""Each finding in docs/peers.md on a package that only CRAN has, through a small solver with its fault."""

import numpy as np
import pytest
from samples import sample
from sklearn.neighbors import NearestCentroid
from support.iterative_solvers import cyclic, soft
from support.wrong_solvers import right

from sparseda import InputError, fast
from sparseda.validation import audit, certify

FEW = {"families": ["balanced", "unequal", "wide"], "cases": 8, "patience": 0}


def two_classes(solve):
    def declining_more(X, y, lam):
        if y.max() > 1:
            raise NotImplementedError
        return solve(X, y, lam)[None]

    return declining_more


def beta_step(X, y, lam, theta):
    """SOS's lasso for the scores `theta`, once they have a mean square of 1."""
    centred = X - X.mean(axis=0)
    response = theta[y] / np.sqrt(np.mean(theta[y] ** 2))
    return cyclic(2 * centred.T @ centred, 2 * centred.T @ response, lam, 1e-12)


def test_scores_that_start_uncentred_can_stall_at_zero():
    """As in accSDA, whose first scores are 1 and 2."""

    @two_classes
    def solve(X, y, lam):
        first = beta_step(X, y, lam, np.array([1.0, 2.0]))
        return beta_step(X, y, lam, np.arange(2) - y.mean()) if first.any() else first

    report = audit("sos", solve, **FEW | {"cases": 20})
    assert "every coefficient is 0" in report.causes[0].summary


def test_an_alternation_that_never_updates_its_target_solves_another_problem():
    """As in accSDA's ADMM."""
    solve = two_classes(lambda X, y, lam: beta_step(X, y, lam, np.array([1.0, 2.0])))
    assert audit("sos", solve, **FEW | {"cases": 20}).causes[0].kind == "wrong"


def test_interpolating_along_a_grid_is_not_mended_by_a_tolerance():
    """As in TULIP's `dsda`."""

    def solve(X, y, lam, tol=1e-7):
        path = fast.dsda.path(X, y, n_lams=100)[::-1]
        coefs = np.array([solution.coef for solution in path])
        return np.array([np.interp(lam, [solution.lam for solution in path], column) for column in coefs.T])

    report = audit("dsda", solve, families=["wide", "large_support"], cases=8, patience=0)
    assert (report.finding, "large_support" in report.stuck) == ("inexact", True)


def test_the_tulip_convention_declines_msda_with_two_classes():
    X, y = sample(p=6)
    with pytest.raises(InputError, match="3 classes or more"):
        certify("msda", X, y, 0.1, right("dsda", X, y, 0.1), convention="tulip")

    def solve(X, y, lam):
        return right("msda" if y.max() > 1 else "dsda", X, y, lam)

    report = audit("msda", solve, convention="tulip", **FEW)
    assert (report.ok, "solves another problem" in str(report)) == (True, True)


def test_an_error_on_two_classes_is_one_cause():
    """As in msda."""

    def solve(X, y, lam):
        if y.max() == 1:
            raise ValueError("it raises an error on a problem with two classes")
        return right("msda", X, y, lam)

    (cause,) = audit("msda", solve, **FEW | {"patience": 8}).causes
    assert (cause.kind, cause.counterexample.y.max()) == ("raised", 1)


def test_an_error_where_no_feature_is_selected_is_found_at_a_large_lambda():
    """As in sparseLDA."""

    def solve(X, y, lam):
        coef = right("sos", X, y, lam)
        np.linalg.cholesky(coef[:1] @ coef[:1].T)
        return coef

    (cause,) = audit("sos", solve, families=["unequal", "large_lam"], cases=6).causes
    assert (cause.kind, list(cause.families)) == ("raised", ["large_lam"])


def published_plda(X, y, lam, rounds, settles_at=1e-6):
    """The first direction, ending as penalizedLDA does once the objective has settled."""
    means = np.array([X[y == k].mean(axis=0) for k in range(y.max() + 1)])
    s = (X - means[y]).std(axis=0)
    A = np.sqrt(np.bincount(y) / len(y))[:, None] * (means - X.mean(axis=0)) / s
    _, values, directions = np.linalg.svd(A, full_matrices=False)
    beta, e = directions[0], values[0] ** 2
    objectives = [e - lam * e * abs(beta).sum()]
    for _ in range(rounds):
        beta = soft(A.T @ (A @ beta), e * lam / 2)
        beta = beta / (np.linalg.norm(beta) or 1)
        objectives.append(np.sum((A @ beta) ** 2) - lam * e * abs(beta).sum())
        if len(objectives) > 3 and abs(objectives[-1] - objectives[-2]) <= settles_at * max(
            objectives[-1], 1e-3
        ):
            break
    return (beta / s)[None]


@pytest.mark.parametrize(("settles_at", "ok"), [(0, True), (1e-6, True), (1e-2, False)])
def test_the_published_iteration_may_end_once_it_has_settled(settles_at, ok):
    def solve(X, y, lam):
        return published_plda(X, y, lam, 20, settles_at)

    assert audit("plda", solve, rounds=20, directions=1, **FEW | {"cases": 20}).ok == ok


def test_the_published_iteration_can_end_worse_than_zero():
    X, y = sample()
    lam = 1.05 * fast.plda.lambda_max(X, y)
    assert "no worse than 0" in certify("plda", X, y, lam, published_plda(X, y, lam, 20)).violations


def test_nearest_centroid_has_pams_centroids_but_not_its_rule():
    X, y = sample((20, 20, 20), p=30)
    X *= np.geomspace(0.1, 10, 30)
    model = NearestCentroid(shrink_threshold=0.5, priors="empirical").fit(X, y)
    assert certify("pam", X, y, 0.5, model.deviations_).ok
    claims = {"predictions": model.predict(X), "probabilities": model.predict_proba(X)}
    assert list(certify("pam", X, y, 0.5, {"coef": model.deviations_, **claims}).violations) == list(claims)
