"""A kit for an R package's own tests: small cases with proved answers, and a helper that needs no Python.

It is three plain files for `tests/testthat`. The helper and the cases are ours to replace. The test file
calls the package, so it is written only once.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

import numpy as np

from sparseda.core.errors import InputError
from sparseda.core.formulations import Name
from sparseda.core.options import count
from sparseda.io.atomic import atomic
from sparseda.validation.auditing.judge import Judge
from sparseda.validation.auditing.r_source import r_arguments, r_numbers, r_scalar
from sparseda.validation.auditing.workers import case_of
from sparseda.validation.certificates import certifier
from sparseda.validation.proofs.proof import Proof
from sparseda.validation.proofs.proving import MAX_FEATURES, coverage, prove_exactly
from sparseda.validation.standardizing import column_deviations
from sparseda.validation.strategies import FAMILIES, Case
from sparseda.validation.strategies.drafts import seeded_drafts

CASES = 3  # in each family, by default

_OURS = "# Written by sparseda"  # how a file that we may replace begins
_HELPER = "helper-sparseda.R"
_MOST_NUMBERS = 170  # in a case and its answers, which keeps a default kit under 300 kB
_DRAFTS_PER_CASE = 40  # A family that gives no case in this many drafts for each is left out.
_UNUSED_TOL = 1e-8  # A `Judge` needs one, but no answer is judged here.


class Kit(NamedTuple):
    """The files that were written, the number of cases, and the families that gave none."""

    files: list[Path]
    n_cases: int
    left_out: list[str]


def write(
    folder: Path,
    name: Name,
    families: Iterable[str],
    *,
    cases: int,
    seed: int,
    path: bool,
    any_size: bool,
    convention: str | None,
    options: dict[str, Any],
) -> Kit:
    """Write a kit with up to `cases` cases of each family. They are small, unless `any_size`."""
    judge = Judge(name, _UNUSED_TOL, convention, options)
    formulation = judge.formulation
    if not formulation.has_proof:
        raise InputError(f"a kit holds proved answers, and {coverage()}")
    helper = folder / _HELPER
    data = folder / f"sparseda-{formulation.name}.R"
    test = folder / f"test-sparseda-{formulation.name}.R"
    for file in (helper, data):
        if file.exists() and not file.read_bytes().startswith(_OURS.encode()):
            raise InputError(f"{file} was not written by sparseda, so it will not be overwritten")

    cases = count(cases, "cases", least=1)
    seed = count(seed, "seed", least=0)
    by_family = {family: list(_sources(judge, family, cases, seed, path, any_size)) for family in families}
    sources = [source for some in by_family.values() for source in some]
    if not sources:
        raise InputError("no case of these families could be proved with these options")

    texts = {helper: _packaged(_HELPER), data: _data_file(judge, sources)}
    if not test.exists():
        returns = "a list with the coefficients at each lambda" if path else "the coefficients"
        template = Template(_packaged("test-sparseda.R"))
        texts[test] = template.substitute(
            name=formulation.name, title=formulation.name.upper(), returns=returns
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"could not make the folder {folder}: {error.strerror}") from None
    for file, text in texts.items():
        with atomic(file) as stream:
            stream.write(text.encode())
    return Kit(list(texts), len(sources), [family for family, some in by_family.items() if not some])


def _packaged(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _data_file(judge: Judge, sources: list[str]) -> str:
    about = r_arguments({"convention": judge.convention or "paper", **judge.options})
    header = f"{_OURS}, which replaces this file.\n# {judge.name.upper()} with {', '.join(about)}.\n"
    return header + "list(\n" + ",\n".join(sources) + "\n)\n"


def _sources(judge: Judge, family: str, cases: int, seed: int, path: bool, any_size: bool) -> Iterator[str]:
    """The R source of a family's first cases that are small enough, and whose answers can be compared."""
    if not FAMILIES[family].solvable:
        return
    drafts = islice(seeded_drafts(judge.formulation, family, seed, path), _DRAFTS_PER_CASE * cases)
    n_written = 0
    for draft in drafts:
        n_coefficients = np.prod(judge.formulation.coef_shape(draft.y.max() + 1, draft.X.shape[1]))
        if draft.X.size + len(draft.lams) * n_coefficients > _MOST_NUMBERS and not any_size:
            continue
        case = case_of(judge, draft).case
        proofs = _comparable_proofs(judge, case)
        if proofs is not None:
            n_written += 1
            yield _case_source(judge, case, proofs, title=f"{judge.name.upper()}: {family}, case {n_written}")
        if n_written == cases:
            return


def _comparable_proofs(judge: Judge, case: Case) -> list[Proof] | None:
    """A proof at each λ, or None if one is lacking or another minimiser could have other fitted values."""
    try:
        judge.candidate_lam(case)
    except InputError:  # The convention does not cover this many classes.
        return None
    X = judge.as_solved(case).X
    proofs = []
    for lam in case.lams:
        proof, minimiser = prove_exactly(
            judge.formulation, X, case.y, lam, None, MAX_FEATURES, judge.problem_options
        )
        if minimiser is None or not (proof.unique or minimiser.problem):
            return None
        proofs.append(proof)
    return proofs


def _case_source(judge: Judge, case: Case, proofs: list[Proof], title: str) -> str:
    coefs = [
        np.atleast_2d(judge.candidate_coef(case, proof.coef)) for proof in proofs if proof.coef is not None
    ]
    stand_ins = sorted({j + 1 for proof in proofs for group in proof.stand_ins for j in group})
    units = np.ones(())
    if judge.options.get("standardize"):
        units = column_deviations(case.X, judge.options.get("ddof", 1))
    fields = {
        "title": r_scalar(title),
        "X": r_numbers(case.X),
        "y": r_numbers(case.y),
        "lam": r_numbers(judge.candidate_lam(case)),
        "coef": f"list({', '.join(map(r_numbers, coefs))})",
        "stand_ins": r_numbers(stand_ins),
        "units": r_numbers(units),
        "is_path": r_scalar(case.is_path),
        "is_direction": r_scalar(judge.formulation.family == "direction"),
        "is_rotatable": r_scalar(certifier(judge.formulation).is_rotatable),
        "has_ridge": r_scalar(bool(judge.problem_options.get("ridge"))),
    }
    return "  list(\n" + ",\n".join(f"    {name} = {value}" for name, value in fields.items()) + "\n  )"
