"""Held-out accuracy and log-loss of tuned classifiers, beside multinomial cv.glmnet on the same outer folds.

`python -m benchmarks.held_out [NAME ...]`. It needs SPARSEDA_TEST_DATA and SPARSEDA_RSCRIPT.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.model_selection import StratifiedKFold

from benchmarks.shapes import real
from sparseda.classifiers import CLASSIFIERS
from sparseda.core.data import Array

SETS = ("srbct", "su", "sorlie", "gds1615", "christensen", "penicillium", "nakayama")
FOLDS, FEWEST = 5, 6  # a class with fewer rows is dropped
Predict = Callable[[Array, Array, Array], Array]

_GLMNET = """
input <- function(name) readBin(name, "double", file.size(name) / 8)
y <- input("y"); X <- matrix(input("X"), length(y)); new <- matrix(input("new"), ncol = ncol(X))
set.seed(0)
fit <- suppressWarnings(glmnet::cv.glmnet(X, y, family = "multinomial"))
writeBin(as.vector(predict(fit, new, s = "lambda.min", type = "response")), "answer")
"""


def glmnet(X: Array, y: Array, new: Array) -> Array:
    """The probabilities at `lambda.min`: the least cross-validated deviance."""
    with TemporaryDirectory() as folder:
        for name, values in {"X": X, "y": y, "new": new}.items():
            Path(folder, name).write_bytes(np.asarray(values, np.float64).tobytes(order="F"))
        subprocess.run([os.environ["SPARSEDA_RSCRIPT"], "-e", _GLMNET], cwd=folder, check=True)
        return np.fromfile(Path(folder, "answer")).reshape(-1, len(new)).T


def ours(name: str, X: Array, y: Array, new: Array) -> Array:
    return CLASSIFIERS[name]().fit(X, y).predict_proba(new)


def scores(predict: Predict, name: str, seed: int) -> tuple[float, float]:
    """The accuracy and the log-loss over all the outer folds of one set."""
    problem = real(name)
    kept = np.bincount(problem.y)[problem.y] >= FEWEST
    X, y = problem.X[kept], np.unique(problem.y[kept], return_inverse=True)[1]
    proba = np.empty((len(y), y.max() + 1))
    for train, test in StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(X, y):
        proba[test] = predict(X[train], y[train], X[test])
    return float((proba.argmax(axis=1) == y).mean()), float(-np.log(proba[np.arange(len(y)), y]).mean())


if __name__ == "__main__":
    methods = {name.upper(): partial(ours, name) for name in sys.argv[1:] or ["mgsda"]}
    print("| |", " | ".join(SETS), "| mean |\n" + "|---" * (len(SETS) + 2) + "|")
    for title, predict in {**methods, "`cv.glmnet`": glmnet}.items():
        table = [scores(predict, name, seed=0) for name in SETS]
        cells = [f"{a:.2f}, {b:.2f}" for a, b in table] + ["{:.3f}, {:.3f}".format(*np.mean(table, axis=0))]
        print(f"| {title} |", " | ".join(cells), "|", flush=True)
