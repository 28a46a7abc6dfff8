"""What a study needs beyond one fit."""

from functools import partial

from benchmarks.jobs import Results, allow, in_r
from benchmarks.shapes import real
from benchmarks.timing import faster, here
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
