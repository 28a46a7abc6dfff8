"""How often `fast` is proved optimal on SOS with three classes, and how often four fixed starts fall short.

python benchmarks/global_scores.py
"""

from collections import Counter
from itertools import cycle, islice

import numpy as np

from sparseda import fast, validation
from sparseda.validation import strategies

PROBLEMS = 500


def main() -> None:
    """The problems come in turn from each of the audit's families that has three classes."""
    families = [key for key in strategies.applicable("sos") if strategies.FAMILIES[key].classes[0] <= 3]
    series = [
        (case for case in strategies.series("sos", key, seed=1) if case.y.max() == 2) for key in families
    ]
    verdicts, sizes, missed = Counter[str](), [], 0
    for case in map(next, islice(cycle(series), PROBLEMS)):
        X, y, lam = case.X, case.y, case.lam
        solution = fast.sos.solve(X, y, lam)
        verdicts[validation.certify("sos", X, y, lam, solution.coef).verdict] += 1
        sizes.append(len(fast.sos.best_known(X, y, lam)["proof"]))
        means = np.array([X[y == k].mean(axis=0) for k in range(3)]) - X.mean(axis=0)
        starts = np.vstack([means[:, (np.bincount(y) @ means**2).argmax()], np.eye(3)])
        missed += bool(
            validation.certify("sos", X, y, lam, fast.sos.solve(X, y, lam, starts=starts)).above_best
        )
    print(f"{len(families)} families: {dict(verdicts)}; the standard starts missed the minimum on {missed}")
    print(f"scores in a proof: median {np.median(sizes):g}, at most {max(sizes)}")


if __name__ == "__main__":
    main()
