"""Changes of input under which a problem stays the same.

A minimiser need not be unique, and SOS may stop at another local minimum, so the two answers are not
compared with each other. Each is certified, which for a convex problem makes their objectives agree.
"""

from dataclasses import replace

import numpy as np

from sparseda.core.formulations import formulation
from sparseda.validation.strategies import Case


def _sort_rows(name: str, case: Case) -> Case:
    order = np.argsort(case.y, kind="stable")
    return replace(case, X=case.X[order], y=case.y[order])


def _reverse_columns(name: str, case: Case) -> Case:
    return replace(case, X=case.X[:, ::-1].copy())


def _shift(name: str, case: Case) -> Case:
    return replace(case, X=case.X + 2 ** np.ceil(np.log2(np.ptp(case.X, axis=0).min() or 1)))


def _change_units(name: str, case: Case) -> Case:
    return replace(case, X=case.X / 16, lam=case.lam / (16 if formulation(name).family == "direction" else 1))


def _relabel(name: str, case: Case) -> Case:
    return replace(case, y=case.y.max() - case.y)


VARIANTS = {
    "sorting the rows by class": _sort_rows,
    "reversing the columns": _reverse_columns,
    "adding a constant to X": _shift,
    "changing the units": _change_units,
    "relabelling the classes": _relabel,
}
