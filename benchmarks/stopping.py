"""What stopping early costs: a default fit beside one that tunes over the whole default grid.

`python -m benchmarks.stopping` prints the table in docs/appendix/accuracy.md. It needs SPARSEDA_TEST_DATA.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from benchmarks.accuracy import MANY_CLASS_SETS, TWO_CLASS_SETS, Split, real_splits
from benchmarks.shapes import noise
from sparseda import MGSDA
from sparseda.fast._common.grid import N_LAMS

SIMULATED_SETS = 200
NEW_ROWS = 600


def simulated_splits() -> Iterator[Split]:
    """Sets of many shapes and strengths, with AR(ρ) columns of which some are shifted in each later class."""
    rng = np.random.default_rng(2)
    for _ in range(SIMULATED_SETS):
        n = rng.choice([60, 100, 150, 250])
        p = rng.choice([200, 1000, 3000])
        n_classes = rng.choice([2, 2, 3, 4])
        n_shifted = rng.choice([3, 10, 30])
        shift = rng.choice([0.4, 0.7, 1.0, 1.5])
        y = np.arange(n + NEW_ROWS) % n_classes
        X = noise(len(y), p, rng.choice([0, 0.5, 0.9]), rng)
        for k in range(1, n_classes):
            X[np.ix_(y == k, rng.choice(p, n_shifted, replace=False))] += shift
        yield Split(X[:n], y[:n], X[n:], y[n:])


def row(title: str, splits: Iterable[Split]) -> str:
    """The number of fits, the shares that agree or go further, the values solved, and both accuracies."""
    results = []
    for split in splits:
        lazy = MGSDA().fit(split.X, split.y)
        whole = MGSDA(n_lams=N_LAMS).fit(split.X, split.y)
        is_further = lazy.lam_ < whole.path_.lams[-1]
        accuracies = [model.score(split.X_new, split.y_new) for model in (lazy, whole)]
        results.append([lazy.lam_ == whole.lam_, is_further, len(lazy.path_), *accuracies])
    same, further, n_solved, lazy_accuracy, whole_accuracy = np.mean(results, axis=0)
    choices = f"{same:.1%} | {further:.1%} | {n_solved:.0f}"
    return f"| {title} | {len(results)} | {choices} | {lazy_accuracy:.4f} | {whole_accuracy:.4f} |"


def main() -> None:
    print("| sets | fits | the same λ | a λ past the grid | values solved | accuracy | with the whole grid |")
    print("|---" * 7 + "|")
    real = (split for name in TWO_CLASS_SETS + MANY_CLASS_SETS for split in real_splits(name))
    print(row("real", real), flush=True)
    print(row("simulated", simulated_splits()))


if __name__ == "__main__":
    main()
