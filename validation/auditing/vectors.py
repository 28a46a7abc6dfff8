"""Certified test cases, for a suite that cannot call Python."""

import json
import os
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from sparseda.core.errors import InputError, SolverError
from sparseda.core.options import count
from sparseda.io.atomic import atomic
from sparseda.validation import strategies
from sparseda.validation.auditing.judge import Judge
from sparseda.validation.oracle import certify
from sparseda.validation.protocol.call import parts

_TOL = 1e-10


def vectors(
    name: str, families: Iterable[str] | None = None, cases: int = 5, seed: int = 0, **options: Any
) -> Iterator[dict[str, Any]]:
    """Up to `cases` problems of each family, each with a solution. One that rounding hides is left out."""
    row = Judge(name, _TOL, None, options).row
    seed, cases = count(seed, "seed", 0), count(cases, "cases")
    keys = [key for key in strategies.applicable(row, families) if strategies.FAMILIES[key].solvable]
    if not keys:
        raise InputError("test vectors need a family that has solutions")
    for case in (
        case for key in keys for case in islice(strategies.series(row, key, seed, **options), cases)
    ):
        solution = row.witness("fast").solve(case.X, case.y, case.lam, **options)
        proof = certify(row, case.X, case.y, case.lam, solution, tol=_TOL, diagnose=False, **options)
        if proof.verdict == "inconclusive":
            continue
        if not proof.ok:
            raise SolverError(f"a solution in the family {case.family!r} failed its certificate: {proof}")
        arrays = {"objective": solution.objective, **parts(solution), "y": case.y, "X": case.X}
        lists = {key: np.asarray(value).tolist() for key, value in arrays.items()}
        yield {"family": case.family, "lam": case.lam, "verdict": proof.verdict, "gap": proof.gap, **lists}


def write(path: str | os.PathLike[str], name: str, cases: Iterable[dict[str, Any]], **options: Any) -> int:
    """Write `cases` as JSON, one to a line, and return their number."""
    header = {"format": "sparseda-vectors", "version": 1, "formulation": name, "options": options}
    number = 0
    with atomic(path) as file:
        file.write(f'{json.dumps(header)[:-1]}, "cases": ['.encode())
        for number, case in enumerate(cases, 1):
            file.write(f"{',' * (number > 1)}\n{json.dumps(case, allow_nan=False)}".encode())
        file.write(b"\n]}\n")
    return number
