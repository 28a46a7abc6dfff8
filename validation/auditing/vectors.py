"""Test vectors: problems with certified solutions, for a test suite that cannot call Python.

The problems are those of an audit's families. `fast` solves each, the exact minimiser takes the place of its
coefficients wherever that can be proved, and the certificate must then accept the answer.
The file is one JSON object, whose "cases" are written one to a line so that only one is ever in memory.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from sparseda.core.errors import InputError, SolverError
from sparseda.core.formulations import Formulation, Name
from sparseda.core.options import count
from sparseda.io.atomic import atomic
from sparseda.validation.auditing.judge import Judge
from sparseda.validation.certificates import can_judge
from sparseda.validation.certificates.answers import layout
from sparseda.validation.certificates.moments import moments
from sparseda.validation.oracle import certify
from sparseda.validation.proofs.proving import prove
from sparseda.validation.protocol.call import parts
from sparseda.validation.strategies import FAMILIES, Case, applicable, series

_TOL = 1e-10  # a hundred times tighter than the relative gap that an audit asks of a solver


def write(
    path: str, name: Name, families: Iterable[str] | None, cases: int, seed: int, options: dict[str, Any]
) -> int:
    """Write up to `cases` solved problems of each family, and return how many were written.

    `families` of None means all that apply to the formulation.
    """
    judge = Judge(name, _TOL, convention=None, options=options)  # It refuses options that cannot be used.
    formulation = judge.formulation
    seed = count(seed, "seed", least=0)
    cases = count(cases, "cases", least=1)
    solvable = [family for family in applicable(formulation, families) if FAMILIES[family].solvable]
    if not solvable:
        raise InputError("test vectors need a family that has solutions")

    header = {"format": "sparseda-vectors", "version": 1, "formulation": formulation.name, "options": options}
    opening = json.dumps(header).removesuffix("}") + ', "cases": ['
    n_written = 0
    with atomic(path) as file:
        file.write(opening.encode())
        for vector in _vectors(formulation, solvable, cases, seed, options):
            separator = ",\n" if n_written else "\n"
            line = json.dumps(vector, allow_nan=False, default=lambda array: array.tolist())
            file.write((separator + line).encode())
            n_written += 1
        file.write(b"\n]}\n")
    return n_written


def _vectors(
    formulation: Formulation, families: list[str], cases: int, seed: int, options: dict[str, Any]
) -> Iterator[dict[str, Any]]:
    for family in families:
        endless_cases = series(formulation, family, seed, **options)
        for case in islice(endless_cases, cases):
            vector = _solve_and_certify(formulation, case, options)
            if vector is not None:
                yield vector


def _solve_and_certify(
    formulation: Formulation, case: Case, options: dict[str, Any]
) -> dict[str, Any] | None:
    """The case's fields in the file, or None if no verdict is possible, which makes it no use as a test."""
    lam = float(case.lam)
    if not can_judge(formulation, case.X, case.y, lam, **options):  # It may have no solution.
        return None
    fast_solver = formulation.witness("fast")
    solution = fast_solver.solve(case.X, case.y, lam, **options)
    proof = prove(
        formulation, case.X, case.y, lam, hint=solution if formulation.has_proof else None, **options
    )
    if proof.coef is not None:
        solution = replace(solution, coef=proof.coef)
    certificate = certify(formulation, case.X, case.y, lam, solution, tol=_TOL, diagnose=False, **options)
    if certificate.verdict == "inconclusive":  # Rounding hides whether the solution is right.
        return None
    if not certificate.ok:
        raise SolverError(f"a solution in the family {case.family!r} failed its certificate: {certificate}")

    vector = {
        "family": case.family,
        "lam": lam,
        "verdict": certificate.verdict,
        "proved": proof.proved,
        "unique": proof.unique,
        "gap": certificate.gap,
        "objective": solution.objective,
        **parts(solution),  # `coef`, and any other array that it has, such as `intercept` or `theta`
        "y": case.y,
        "X": case.X,
    }
    # `coef` has a column for each feature. A problem that a user has stated in cvxpy may have a row for each
    # instead, and its solver then gives that shape.
    if layout(formulation, moments(case.X, case.y, formulation), lam, options).transposed:
        vector["coef"] = solution.coef.T
    return vector
