"""An answer beside the exact minimiser: its true error, its wrong features, and its true excess."""

from dataclasses import replace

import numpy as np

from sparseda.core.data import Array
from sparseda.core.types import Labels, Matrix
from sparseda.validation.certificates.declaration import Neighbour
from sparseda.validation.certificates.evidence import NEAR, Evidence
from sparseda.validation.certificates.verdict import Certificate
from sparseda.validation.proofs.checking.minimiser import Minimiser
from sparseda.validation.proofs.checking.numbers import (
    NotProvedError,
    high_precision,
    rational,
    rationals,
    zeros,
)
from sparseda.validation.proofs.checking.quadratic import WorkingSet
from sparseda.validation.proofs.proof import Proof
from sparseda.validation.proofs.proving import prove_exactly

MAX_FEATURES = 200  # A proof then takes about a second, which is as long as a certificate should wait.


def with_proof(
    certificate: Certificate, evidence: Evidence, asked: Neighbour, X: Matrix, y: Labels, *, may_solve: bool
) -> Certificate:
    """The certificate with all that the exact minimiser adds to it, if that can be proved.

    `asked` holds the answer's coefficients. Unless it `may_solve` with `fast`, they are the only hint.
    """
    if not asked.formulation.has_proof or asked.coef.shape != _shape(asked):
        return certificate
    is_good_hint = certificate.ok and not certificate.spurious
    hints: list[Array | None] = [asked.coef] if is_good_hint or not may_solve else []
    if may_solve:
        hints.append(None)
    for hint in hints:
        proof, minimiser = prove_exactly(
            asked.formulation, X, y, certificate.lam, hint, MAX_FEATURES, asked.options
        )
        if proof.proved:
            break
    if minimiser is None or proof.coef is None:
        return certificate

    coef = _aligned(asked.coef, proof.coef) if asked.certifier.is_rotatable else asked.coef
    if certificate.verdict == "inconclusive":
        certificate = _settled(certificate, evidence, coef, minimiser)
    wrongly_in, wrongly_out = _wrong_features(coef, proof)
    return replace(
        certificate,
        proved=True,
        error=_relative_error(coef, proof.coef) if proof.unique else None,
        wrongly_in=wrongly_in,
        wrongly_out=wrongly_out,
    )


def _shape(asked: Neighbour) -> tuple[int, ...]:
    """That of a whole answer. An answer may hold only its first directions."""
    return asked.formulation.coef_shape(asked.data.n_classes, asked.data.n_features)


def _aligned(coef: Array, exact: Array) -> Array:
    """The directions in the basis that brings them closest to the exact ones. For one, that is a sign."""
    if not (coef.any() and exact.any()):
        return coef
    # This is an orthogonal Procrustes problem. The scales do not matter to it, and might overflow.
    left, _, right = np.linalg.svd((exact / np.abs(exact).max()) @ (coef / np.abs(coef).max()).T)
    return left @ right @ coef


def _relative_error(coef: Array, exact: Array) -> float:
    error = np.abs(coef - exact).max()
    return float(error / np.abs(exact).max()) if error else 0.0


def _wrong_features(coef: Array, proof: Proof) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The answer's features that are in no minimiser, and the proof's that it lacks with no stand-in."""
    assert proof.support is not None
    selected = set(np.flatnonzero(np.atleast_2d(coef).any(axis=0)).tolist())
    allowed = set(proof.support.tolist()).union(*proof.stand_ins)
    represented = selected.union(*(group for group in proof.stand_ins if selected.intersection(group)))
    return tuple(sorted(selected - allowed)), tuple(sorted(set(proof.support.tolist()) - represented))


def _settled(certificate: Certificate, evidence: Evidence, coef: Array, minimiser: Minimiser) -> Certificate:
    """The verdict by the true excess objective, where rounding has hidden the duality gap."""
    problem = minimiser.problem
    if problem is None or evidence.scale is None or evidence.condition_unresolved:
        return certificate
    B = np.atleast_2d(coef).T
    features = np.union1d(minimiser.features, np.flatnonzero(B.any(axis=1)))
    features = features[np.isfinite(problem.all_weights[features])]  # The evidence has checked the others.
    best = zeros(len(features), B.shape[1])
    best[np.searchsorted(features, minimiser.features)] = minimiser.values
    lam = rational(certificate.lam)
    with high_precision():
        try:
            working_set = WorkingSet(problem, features)
        except NotProvedError:
            return certificate
        excess = working_set.objective(rationals(B[features]), lam) - working_set.objective(best, lam)
    gap = max(float(excess) / evidence.scale, 0.0)

    ok = gap <= certificate.tol
    return replace(
        certificate,
        verdict="optimal" if ok else "inexact" if gap < NEAR else "wrong",
        ok=ok,
        gap=gap,
        distance=gap,
        allowance=0.0,
        notes=(
            *certificate.notes,
            "rounding hides the duality gap, so this is the excess over the proved minimum",
        ),
    )
