"""Changes of input under which a problem stays the same.

A minimiser need not be unique, and a local one is not, so the two answers are not compared with each other.
Each is certified, which for a convex problem makes their objectives agree.
"""

from dataclasses import replace

import numpy as np

from sparseda.core.formulations import Formulation
from sparseda.validation.strategies import FAMILIES, Case


def variant(row: Formulation, case: Case, number: int) -> tuple[str, Case]:
    """A change, and the changed case. The changes take turns by `number`, from another in each family."""
    X, y, order = case.X, case.y, np.argsort(case.y, kind="stable")
    shift = 2 ** np.ceil(np.log2(np.ptp(X, axis=0).min() or 1))
    # The options stay as they are, since a candidate may have them built in.
    lam = case.lam * row.in_units({}, 1 / 16)[0]
    changes = [
        ("sorting the rows by class", replace(case, X=X[order], y=y[order])),
        ("reversing the columns", replace(case, X=X[:, ::-1].copy())),
        ("adding a constant to X", replace(case, X=X + shift)),
        ("changing the units", replace(case, X=X / 16, lam=lam)),
        ("relabelling the classes", replace(case, y=y.max() - y)),
    ]
    return changes[(number + list(FAMILIES).index(case.family)) % len(changes)]
