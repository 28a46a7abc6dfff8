"""The kit in a small R package, which is checked with no Python on its path."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from commands import run

from sparseda import FORMULATIONS

LASSO = """
lasso <- function(X, y, alpha, fault = Sys.getenv("FAULT")) {
  n <- length(y)
  codes <- if (fault == "codes of -1 and 1") c(-1, 1) else n / tabulate(y + 1) * c(-1, 1)
  if (fault != "no intercept") X <- sweep(X, 2, X[1, ])
  if (fault != "no intercept") X <- scale(X, scale = FALSE)
  if (fault == "lambda off by 1%") alpha <- 1.01 * alpha
  gram <- crossprod(X) / n
  pull <- drop(crossprod(X, codes[y + 1])) / n
  columns <- if (fault == "NaN for a constant column") seq_len(ncol(X)) else which(diag(gram) > 0)
  beta <- numeric(ncol(X))
  for (sweep in seq_len(if (fault == "five sweeps") 5 else 1e5)) {
    before <- beta
    for (j in columns) {
      partial <- pull[j] - sum(gram[j, ] * beta) + gram[j, j] * beta[j]
      beta[j] <- sign(partial) * max(abs(partial) - alpha, 0) / gram[j, j]
    }
    if (!isTRUE(max(abs(beta - before) * sqrt(diag(gram))) > 1e-10)) break
  }
  beta
}
"""
FAULTS = ["codes of -1 and 1", "no intercept", "lambda off by 1%", "NaN for a constant column", "five sweeps"]


def in_r(rscript, code, folder, **variables):
    """Run R with only the few programs that it needs on its path."""
    tools = folder / "tools"
    tools.mkdir(exist_ok=True)
    for name in ("sh", "sed", "uname", "rm", "which", "grep", "expr", "dirname", "cat", "mkdir", "cp", "mv"):
        if not (tools / name).exists():
            (tools / name).symlink_to(shutil.which(name))
    environment = {"PATH": str(tools), "HOME": str(folder), "LANG": "C.UTF-8", **variables}
    code = f'stopifnot(Sys.which(c("python", "python3", "sparseda")) == ""); {code}'
    return subprocess.run([rscript, "-e", code], cwd=folder, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit")
    (folder / "tiny/R").mkdir(parents=True)
    (folder / "tiny/R/lasso.R").write_text(LASSO)
    (folder / "tiny/NAMESPACE").write_text("export(lasso)\n")
    (folder / "tiny/DESCRIPTION").write_text("Package: tiny\nVersion: 0.1\nSuggests: testthat\n")
    run(f"vectors dsda --kit r --convention glmnet --out {folder}/tiny/tests/testthat")
    test = folder / "tiny/tests/testthat/test-sparseda-dsda.R"
    test.write_text(test.read_text().replace('stop("call your package here")', "lasso(X, y, lam)"))
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["none", *FAULTS])
def test_a_package_passes_only_with_a_right_solver(package, fault, rscript):
    result = in_r(rscript, 'testthat::test_local("tiny", reporter = "check")', package, FAULT=fault)
    assert (result.returncode == 0) == (fault == "none"), result.stdout + result.stderr
    assert "PASS" in result.stdout
    assert ("At lambda = " in result.stdout) == (fault != "none")


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["", "--path --standardize --skip wide"])
@pytest.mark.parametrize("name", [name for name, row in FORMULATIONS.items() if row.has_proof])
def test_each_kit_is_small_and_tells_its_own_answers_from_others(name, flags, rscript, tmp_path):
    run(f"vectors {name} --kit r --out {tmp_path}/kit {flags}")
    assert sum(file.stat().st_size for file in (tmp_path / "kit").iterdir()) < 300_000
    code = f"""
    source("kit/helper-sparseda.R"); cases <- dget("kit/sparseda-{name}.R")
    passes <- function(case, factor) {{
      answer <- lapply(case$coef, function(coef) factor * t(coef))
      if (!case$is_path) answer <- answer[[1]]
      tryCatch({{ expect_optimal(answer, case); TRUE }}, error = function(e) FALSE)
    }}
    cat(length(cases), sapply(c(1, 1.01, -1), function(factor) mean(sapply(cases, passes, factor))))
    """
    n_cases, right, scaled, negated = map(float, in_r(rscript, code, tmp_path).stdout.split())
    assert n_cases >= 35
    assert (right, scaled < 0.2) == (1, True)
    assert (negated == 1) == (name in ("sos", "mgsda"))


@pytest.mark.slow
def test_a_kit_for_glmnet_as_it_standardises(rscript, tmp_path):
    flags = "--convention glmnet --standardize --ddof 0 --path --family unequal,wide,mixed_scales"
    run(f"vectors dsda --kit r --out {tmp_path} {flags}")
    code = """
    source("helper-sparseda.R")
    for (case in dget("sparseda-dsda.R")) {
      codes <- length(case$y) / tabulate(case$y + 1) * c(-1, 1)
      control <- list(thresh = 1e-20, maxit = 1e7)
      fit <- glmnet::glmnet(case$X, codes[case$y + 1], lambda = case$lam, control = control)
      expect_optimal(fit$beta, case)
    }
    """
    result = in_r(rscript, code, tmp_path)
    assert result.returncode == 0, result.stderr


def test_only_our_own_files_are_replaced(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    line = "vectors pam --kit r --out kit --family wide --cases 1"
    run(line)
    Path("kit/test-sparseda-pam.R").write_text("mine")
    run(f"{line} --seed 1")
    assert Path("kit/test-sparseda-pam.R").read_text() == "mine"
    Path("kit/helper-sparseda.R").write_text("mine too")
    before = {file: file.read_bytes() for file in Path("kit").iterdir()}
    assert "will not be overwritten" in run(line, code=2).stderr
    assert {file: file.read_bytes() for file in Path("kit").iterdir()} == before


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("fair --kit r", "proofs cover only"),
        ("sos --kit r --family many_classes --cases 1", "could be proved"),
        ("dsda --standardize", "need --kit"),
    ],
)
def test_what_cannot_be_a_kit_writes_nothing(words, cause, tmp_path):
    assert cause in run(f"vectors {words} --out {tmp_path}/kit", code=2).stderr
    assert os.listdir(tmp_path) == []
