"""Certified test cases, for a suite that cannot call Python."""

import json
from collections.abc import Iterable
from itertools import islice
from typing import Any

from sparseda.core.errors import InputError, SolverError
from sparseda.core.formulations import Name
from sparseda.core.options import count
from sparseda.io.atomic import atomic
from sparseda.validation import strategies
from sparseda.validation.auditing.judge import Judge
from sparseda.validation.certificates import can_judge
from sparseda.validation.certificates.answers import layout
from sparseda.validation.certificates.moments import moments
from sparseda.validation.oracle import certify
from sparseda.validation.protocol.call import parts

_TOL = 1e-10


def write(
    path: str, name: Name, families: Iterable[str] | None, cases: int, seed: int, options: dict[str, Any]
) -> int:
    """Write up to `cases` solved problems of each family as JSON, one to a line, and return their number."""
    row = Judge(name, _TOL, None, options).row
    seed, cases, number = count(seed, "seed", 0), count(cases, "cases"), 0
    keys = [key for key in strategies.applicable(row, families) if strategies.FAMILIES[key].solvable]
    if not keys:
        raise InputError("test vectors need a family that has solutions")
    header = {"format": "sparseda-vectors", "version": 1, "formulation": row.name, "options": options}
    with atomic(path) as file:
        file.write(f'{json.dumps(header)[:-1]}, "cases": ['.encode())
        for case in (c for key in keys for c in islice(strategies.series(row, key, seed, **options), cases)):
            if not can_judge(row, case.X, case.y, case.lam, **options):
                continue
            solution = row.witness("fast").solve(case.X, case.y, case.lam, **options)
            proof = certify(row, case.X, case.y, case.lam, solution, tol=_TOL, diagnose=False, **options)
            if proof.verdict == "inconclusive":  # rounding hides it, so it is no use as a test
                continue
            if not proof.ok:
                raise SolverError(f"a solution in the family {case.family!r} failed its certificate: {proof}")
            fields = {"family": case.family, "lam": case.lam, "verdict": proof.verdict, "gap": proof.gap}
            fields |= {"objective": solution.objective, **parts(solution), "y": case.y, "X": case.X}
            if layout(row, moments(case.X, case.y, row), case.lam, options)[1]:
                fields["coef"] = solution.coef.T
            line = json.dumps(fields, allow_nan=False, default=lambda array: array.tolist())
            file.write(f"{',' * bool(number)}\n{line}".encode())
            number += 1
        file.write(b"\n]}\n")
    return number
