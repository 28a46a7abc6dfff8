"""Simulations behind the manual's accuracy.md and docs/studies.md: `python -m benchmarks.honesty`."""

from dataclasses import replace
from itertools import product

import numpy as np
from sklearn.base import clone

from benchmarks.shapes import noise
from sparseda import DSDA, PAM, assess
from sparseda.core.data import Array

DRAWS = 100
SETTINGS = {  # rows, classes, the shift of each class's ten features, rows to a patient
    "no signal": (60, 2, 0.0, 1),
    "weak": (60, 2, 0.5, 1),
    "strong": (60, 2, 1.0, 1),
    "200 rows": (200, 2, 0.4, 1),
    "three rows a patient": (90, 2, 0.8, 3),
    "four classes": (80, 4, 1.0, 1),
}


def draw(n: int, k: int, shift: float, each: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """300 AR(0.5) features, and the patients, who account for half of the variance."""
    patients = np.arange(n) // each
    X, y = (noise(n, 300, 0.5, rng) + noise(n, 300, 0.5, rng)[patients]) / np.sqrt(2), patients % k
    X[np.arange(n)[:, None], 30 * np.arange(10) + 7 * y[:, None]] += shift
    return X, y, patients


def coverage() -> None:
    """How often the interval holds the error, on 2,000 new rows, of the model fitted to all the rows."""
    for (name, (n, k, shift, each)), kind in product(SETTINGS.items(), (PAM, DSDA)):
        if k > 2 and kind.formulation.two_class:
            continue
        rng, held = np.random.default_rng(2), []
        new, truth, _ = draw(2000, k, shift, 1, rng)
        for _ in range(DRAWS):
            X, y, patients = draw(n, k, shift, each, rng)
            groups = patients if each > 1 else None
            error = 1 - kind(n_lams=30).fit(X, y, groups=groups).score(new, truth)
            found = assess(kind(cv=4, n_lams=30), X, y, groups=groups)
            intervals = replace(found, log_proba=found.log_proba[:1]).interval, found.interval
            held.append([error, *(low <= error <= high for low, high in intervals), np.ptp(found.interval)])
        print(
            name,
            kind.__name__,
            "error, coverage once and with repeats, width:",
            np.mean(held, axis=0),
            flush=True,
        )


def confounding() -> None:
    """The error on new rows when four fifths of each class are in a batch of its own, and no gene differs."""
    effects = np.random.default_rng(0).standard_normal(2000)

    def batched(n: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        y = np.arange(n) % 2
        batch = y ^ (np.arange(n) // 2 % 5 == 0)
        return rng.standard_normal((n, 2000)) + np.outer(batch, effects), y, batch

    for model in (PAM(), DSDA()):
        rng, errors = np.random.default_rng(1), []
        for _ in range(30):
            (X, y, batch), (new, truth, new_batch) = batched(80, rng), batched(400, rng)
            alpha = np.linalg.lstsq(np.c_[batch, y, 1 - y], X)[0][0]
            plain = clone(model).fit(X, y).score(new, truth)
            regressed = clone(model).fit(X - np.outer(batch, alpha), y)
            adjusted = clone(model).fit(X, y, covariates=batch).score(new, truth, covariates=new_batch)
            errors.append([plain, regressed.score(new - np.outer(new_batch, alpha), truth), adjusted])
        print(type(model).__name__, "unadjusted, X − Zα alone, adjusted:", 1 - np.mean(errors, axis=0))


if __name__ == "__main__":
    confounding()
    coverage()
