"""The peers, run for real. Each test holds a finding in docs/peers.md."""

import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest

from sparseda.validation import audit, peers
from sparseda.validation.peers import sklearn

PLAIN = {"families": ["unequal", "wide"], "cases": 10, "patience": 1e6}


def run(peer, name, **settings):
    command, convention = peers.adapter(peer, name, timeout=300)
    with command:
        return audit(name, command, convention=convention, **{**PLAIN, **settings})


@pytest.fixture
def peer(request, missing):
    if request.param in ("glmnet", "pamr"):
        request.getfixturevalue("rscript")
    elif not find_spec(request.param):
        missing(f"{request.param} is not installed")
    return request.param


@pytest.mark.parametrize(
    "peer",
    ["sklearn", *(pytest.param(peer, marks=pytest.mark.slow) for peer in ("celer", "skglm", "glmnet"))],
    indirect=True,
)
@pytest.mark.slow
def test_a_lasso_stops_early_by_default_and_is_exact_on_request(peer):
    assert "stopped early" in run(peer, "dsda").counterexample.outcome.message
    tight = run(f"{peer}-tight", "dsda")
    assert tight.families["unequal"].status == "passed"
    # With p > n skglm can reach its iteration limit first, as its own stopping criterion shows.
    assert set(tight.families["wide"].failures) <= ({"inexact"} if peer == "skglm" else set())


@pytest.mark.slow
@pytest.mark.parametrize("peer", ["sklearn", "glmnet"], indirect=True)
def test_a_multi_response_lasso_solves_mgsda_on_request(peer):
    assert "stopped early" in run(peer, "mgsda", patience=0).counterexample.outcome.message
    assert run(f"{peer}-tight", "mgsda", families=["unequal", "many_classes"]).ok


@pytest.mark.parametrize("peer", ["sklearn", pytest.param("pamr", marks=pytest.mark.slow)], indirect=True)
def test_centroids_are_exact_unless_most_columns_are_constant(peer):
    report = run(peer, "pam", families=["unequal", "wide", "many_classes", "constant"], cases=20)
    assert [key for key, tally in report.families.items() if tally.failed] == ["constant"]


@pytest.mark.parametrize(
    ("formals", "thresh"),
    [("thresh = 1e-7, ...", "thresh"), ("thresh = 1e-7, control = list(), ...", "control$thresh")],
    ids=["glmnet 4", "glmnet 5"],
)
def test_the_tight_tolerance_reaches_glmnet(rscript, formals, thresh):
    code = (
        f"library <- function(...) NULL; glmnet <- function(x, y, {formals}) list(jerr = 0, beta = {thresh});"
        "source(commandArgs(TRUE)); cat(tight(diag(2), 0:1, 1)$coef)"
    )
    line = [rscript, "-e", code, Path(peers.__file__).with_name("glmnet.R")]
    assert subprocess.check_output(line, text=True) == "1e-24"


@pytest.mark.slow
def test_every_r_adapter_parses_and_defines_its_function(rscript):
    for found in {
        found for adapters in peers.PEERS.values() for found in adapters.values() if ".R:" in found
    }:
        file, function = found.split(":")
        code = (
            "library <- function(...) NULL; a <- commandArgs(TRUE); source(a[1]); cat(names(formals(a[2])))"
        )
        line = [rscript, "-e", code, Path(peers.__file__).with_name(file), function]
        assert subprocess.check_output(line, text=True).startswith("X y lam")


@pytest.mark.slow
@pytest.mark.parametrize("peer", ["glmnet"], indirect=True)
@pytest.mark.parametrize(("seed", "cases"), [(0, 20), (1, 20), (3, 20), (0, 4)])
def test_glmnet_at_its_default_is_only_inexact(peer, seed, cases):
    assert run(peer, "dsda", families=None, seed=seed, cases=cases, patience=1).finding == "inexact"


@pytest.mark.parametrize("seed", range(6))
def test_a_lasso_with_no_tolerance_to_tighten_is_only_inexact(seed):
    def solve(X, y, alpha):
        return sklearn.default(X, y, alpha)

    families = ["unequal", "small_lam", "large_lam", "ties"]
    report = audit("dsda", solve, convention="sklearn", seed=seed, families=families, cases=6, patience=0)
    assert report.finding == "inexact", str(report)


@pytest.mark.slow
def test_the_msda_adapter_says_plainly_that_two_classes_fail(rscript):
    code = (
        "library <- function(...) NULL; msda <- function(...) stop('invalid class dgCMatrix');"
        "source(commandArgs(TRUE)); default(diag(2), 0:1, 1)"
    )
    line = [rscript, "-e", code, Path(peers.__file__).with_name("msda.R")]
    assert "with two classes" in subprocess.run(line, capture_output=True, text=True).stderr
