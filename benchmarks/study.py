"""What a study needs beyond one fit."""

import subprocess
import sys
import tempfile
from functools import partial

import numpy as np

import sparseda
from benchmarks.jobs import Results, allow, in_r
from benchmarks.shapes import real
from benchmarks.timing import Check, faster, here
from sparseda import fast


def fdr(shape: str, limit: float) -> Results:
    """100 permutations, at 30 thresholds as in pamr's default fit. Only our time includes the fit."""
    problem = real(shape)
    X, y = problem.X, problem.y
    lams = fast.pam.path(X, y, n_lams=30).lams
    yield (mine := here("sparseda PAM FDR", partial(fast.pam.fdr, X, y, lams)))
    inputs, limit = {"X": X, "y": y, "lams": lams}, allow(mine, 20, limit)
    yield (pamr := in_r("pamr.fdr", inputs=inputs, judge=lambda _: None, limit=limit))
    yield faster("PAM's FDR against pamr.fdr", mine, [pamr], 20)


def subsamples(shape: str, limit: float) -> Results:
    """100 fits of DSDA to four fifths of the rows, each tuned as in a report; then the whole command."""
    if not hasattr(sparseda, "assess"):  # an older checkout
        return
    problem = real(shape)
    run = partial(sparseda.assess, X=problem.X, y=problem.y, repeats=20)
    lam = sparseda.DSDA().fit(problem.X, problem.y).lam_
    for what, model in (("at one λ", sparseda.DSDA(lam)), ("each tuned", sparseda.DSDA(cv=4))):
        yield (mine := here(f"sparseda DSDA, 100 subsamples {what}", partial(run, model)))
        yield Check(f"100 subsamples of DSDA, {what}", mine.seconds, "s", 2, at_most=True)
    with tempfile.TemporaryDirectory() as folder:
        np.savez(data := f"{folder}/data.npz", X=problem.X, y=problem.y)
        for method in ("pam", "dsda"):
            words = [sys.executable, "-m", "sparseda", "fit", data, "--method", method, "--report", folder]
            call = partial(subprocess.run, words, check=True, capture_output=True)
            yield (mine := here(f"sparseda fit --report, {method.upper()}", call))
            yield Check(f"The whole report, {method.upper()}", mine.seconds, "s", 15, at_most=True)
