"""Every classifier at its defaults, beside MGSDA, on data that are large in one way or another.

`python -m benchmarks.defaults` shows what the noise in the first class's mean costs MSDA.
"""

from functools import partial

from benchmarks.counts import counts
from benchmarks.jobs import Results
from benchmarks.shapes import Problem, many_classes, shifts
from benchmarks.timing import Check, forked_once
from sparseda.classifiers import CLASSIFIERS, Classifier

SHAPES = (
    "1000x6000-2",
    "1000x6000-4",
    "100x60000-2",
    "100x60000-4",
    "150x1000-30",
    "5000x8000-2-sparse",
    "5000x8000-10-sparse",
)
MOST_OVER_MGSDA = 5
PATIENCE = 12.0  # seconds; a fit gets longer only if that is needed to settle its target
NEW_ROWS = 600


def fits(shape: str, limit: float) -> Results:
    """One fit of each classifier that takes so many classes, with its accuracy on new rows."""
    size, k, *is_sparse = shape.split("-")
    n, p = map(int, size.split("x"))
    make = counts if is_sparse else many_classes
    train = make(n, p, int(k))
    test = make(NEW_ROWS, p, int(k), seed=1)
    warm_ups = [make(rows, columns, min(int(k), 4)) for rows, columns in ((60, 900), (600, 300))]
    names = [name for name, kind in CLASSIFIERS.items() if k == "2" or not kind.formulation.two_class]
    mgsda_seconds = 0.0
    for name in sorted(names, key=lambda name: name != "mgsda"):
        for small in warm_ups:  # These compile.
            CLASSIFIERS[name](cv=2, n_lams=12, ratio=0.4).fit(small.X, small.y)
        patience = max(PATIENCE, 1.1 * MOST_OVER_MGSDA * mgsda_seconds) if mgsda_seconds else 10 * PATIENCE
        fit = partial(CLASSIFIERS[name]().fit, train.X, train.y)
        timing = forked_once(f"sparseda {name.upper()}", fit, patience, partial(_accuracy, test))
        yield timing
        if name == "mgsda":
            mgsda_seconds = timing.seconds or 0
        elif timing.seconds and mgsda_seconds:
            ratio = timing.seconds / mgsda_seconds
            yield Check(f"{name.upper()} over MGSDA", ratio, "×", MOST_OVER_MGSDA, True, timing.stopped)


def _accuracy(test: Problem, model: Classifier) -> str:
    return f"accuracy {model.score(test.X, test.y):.2f}"


def first_class() -> None:
    """MSDA with 300 features: at three ridges, and with one class's sample mean moved to its true one."""
    train, test = many_classes(200, 10_000, 5), many_classes(1000, 10_000, 5, seed=1)
    for ridge, k in ((0.1, None), (1, None), (100, None), (1, 0), (1, 1)):
        X, rows = train.X.copy(), train.y == k
        if k is not None:
            X[rows] += shifts(10_000, 5)[k] - X[rows].mean(axis=0)
        model = CLASSIFIERS["msda"](n_features=300, ridge=ridge, calibrate=False).fit(X, train.y)
        print(f"ridge {ridge}, true mean for class {k}: {model.score(test.X, test.y):.2f}", flush=True)


if __name__ == "__main__":
    first_class()
