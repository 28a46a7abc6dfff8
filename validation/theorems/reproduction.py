"""The results of Mai & Zou (2012) and of the λ_max supplement, worked out again and checked.

Theorems 1 and 2 say that DSDA's path, once mapped, is the path of FSDA and of SOS. Each figure
shows that in two panels: DSDA mapped, and the other formulation itself. Here a panel's lines come from `fast`
and its markers from `reference`, so the two packages are compared as well. Z is X with standardised columns.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from sparseda import fast, io, reference
from sparseda.core.data import Array, checked
from sparseda.core.errors import InputError, SolverError
from sparseda.core.formulations import formulation
from sparseda.core.solution import Path, Solution, StoredPath, merged
from sparseda.core.types import Labels, Matrix, Progress
from sparseda.validation.certificates import certifier
from sparseda.validation.certificates.maps import Image, Theorem
from sparseda.validation.proofs.path import knots
from sparseda.validation.proofs.proving import prove
from sparseda.validation.standardizing import z_scores

TOLERANCE = 1e-8  # on coefficients, as a share of the largest
MARGIN = 1e-6  # λ_max is tried this far to either side, relatively.
_RANK_TOLERANCE = 1e-10  # A smaller share of the largest singular value is rounding.

N_MARKERS = 10  # the number of λ that `reference` solves in a panel
STEPS = 25  # the steps of the `fast` path from one marker to the next

# The panels span these shares of DSDA's λ_max. At λ_max itself the solution is 0, which Theorem 1 cannot map.
_FIRST_SHARE = 0.9
_LAST_SHARE = 0.02

_KNOTS_DOWN_TO = 0.01  # of DSDA's λ_max, which is where its default grid ends

_LINKED_TO_DSDA = ("fsda", "sos")

# The formulations whose λ_max the supplement derives, and the options at which it does.
SUPPLEMENT: dict[str, dict[str, float]] = {"pam": {}, "alp": {}, "ahp": {"lam_gamma": 0.0}}

# PAM's published result on SRBCT.
_SRBCT_LAM = 4.34
_SRBCT_GENES = 43


class Check(NamedTuple):
    """A claim, what was measured, and whether that bears the claim out."""

    claim: str
    measured: str
    ok: bool


class Panel(NamedTuple):
    """One formulation's `fast` path, and its `reference` solutions at every `STEPS`-th λ of that path."""

    lines: Path
    markers: Path


class PanelPair(NamedTuple):
    """The two panels of a figure."""

    mapped_dsda: Panel
    own: Panel


def standardized(X: Matrix, y: Labels) -> Array:
    """Two-class data as the paper has them: each column with mean 0 and variance 1, or 0 if constant."""
    data = checked(X, y, "sos")  # It takes any number of classes, which leaves the message below to us.
    if len(data.classes) != 2:
        raise InputError(f"the theorems are for two classes, but these data have {len(data.classes)}")
    if reference.dsda.lambda_max(X, y) == 0:
        raise InputError("the two classes have the same mean, so there is no path to draw")
    return z_scores(data.X)


def panels(Z: Array, y: Labels, progress: Progress) -> dict[str, PanelPair]:
    """The panels for "fsda" and for "sos". `progress(done, total)` follows the slow `reference` solves."""
    n_solves = N_MARKERS * (1 + len(_LINKED_TO_DSDA))
    n_done = 0

    def reference_solutions(name: str, lams: Array) -> Iterator[Solution]:
        nonlocal n_done
        for lam in lams:
            yield formulation(name).witness("reference").solve(Z, y, lam)
            n_done += 1
            progress(n_done, n_solves)

    shares = np.geomspace(_FIRST_SHARE, _LAST_SHARE, (N_MARKERS - 1) * STEPS + 1)
    lams = reference.dsda.lambda_max(Z, y) * shares
    dsda_markers = list(reference_solutions("dsda", lams[::STEPS]))
    dsda_lines = fast.dsda.path(Z, y, lams)

    pairs = {}
    for name in _LINKED_TO_DSDA:
        image = _theorem(name).image
        mapped = Panel(
            lines=_as_path(image(Z, y, solution.lam, solution.coef) for solution in dsda_lines),
            markers=_as_path(image(Z, y, solution.lam, solution.coef) for solution in dsda_markers),
        )
        own = Panel(
            lines=_as_path(formulation(name).witness("fast").path(Z, y, mapped.lines.lams)),
            markers=_as_path(reference_solutions(name, mapped.markers.lams)),
        )
        pairs[name] = PanelPair(mapped, own)
    return pairs


def check_theorem(Z: Array, name: str, pair: PanelPair) -> Iterator[Check]:
    """The two panels agree with each other, and each one's markers lie on its lines."""
    claim = f"{_theorem(name).title}: DSDA = {name.upper()} (reference)"
    yield _check_agreement(Z, claim, pair.mapped_dsda.markers, pair.own.markers)
    for label, panel in (("DSDA", pair.mapped_dsda), (name.upper(), pair.own)):
        lines_at_markers = _as_path(panel.lines[::STEPS])
        yield _check_agreement(Z, f"  {label}: reference = fast", panel.markers, lines_at_markers)


def check_theorems_at_knots(Z: Array, y: Labels, progress: Progress) -> Iterator[Check]:
    """At each knot of DSDA's exact path, its image is the exact minimiser of the other formulation.

    That minimiser is proved from the other formulation's own conditions. The image is only its hint.
    """
    points = _exact_dsda_path(Z, y)
    for number, name in enumerate(_LINKED_TO_DSDA):
        claim = f"{_theorem(name).title} at {len(points) - 1:,} knots and the path's end (proved)"
        images = [_theorem(name).image(Z, y, point.lam, point.coef) for point in points]
        minimisers = []
        for image in images:
            proof = prove(name, Z, y, image.lam, hint=image.coef)
            if proof.coef is None:
                yield Check(claim, f"not proved at λ = {image.lam:.6g}: {proof.reason}", ok=False)
                break
            minimisers.append(Image(image.lam, proof.coef))
            progress(number * len(points) + len(minimisers), len(_LINKED_TO_DSDA) * len(points))
        else:
            yield _check_agreement(Z, claim, _as_path(images), _as_path(minimisers))


def _exact_dsda_path(Z: Array, y: Labels) -> Path:
    """DSDA's minimiser at each knot after λ_max, and where the path ends."""
    found = knots("dsda", Z, y, ratio=_KNOTS_DOWN_TO)
    at_knots = StoredPath(found.lams, Z.shape[1], found.features, found.coefs, objective=found.lams * np.nan)
    last_lam = max(found.end, _KNOTS_DOWN_TO * found.lams[0])
    last = prove("dsda", Z, y, last_lam)
    if last.coef is None:
        raise SolverError(f"the end of DSDA's path was not proved: {last.reason}")
    return _as_path([*at_knots[1:], Image(last_lam, last.coef)])


def check_lambda_max(X: Matrix, y: Labels, name: str) -> Check:
    """Just above the supplement's λ_max both packages keep nothing, and just below it both keep something."""
    options = SUPPLEMENT[name]
    reference_solver = formulation(name).witness("reference")
    fast_solver = formulation(name).witness("fast")

    def sizes_at(lam: float) -> list[int]:
        return [len(solver.solve(X, y, lam, **options).support) for solver in (reference_solver, fast_solver)]

    lambda_max = reference_solver.lambda_max(X, y, **options)
    above = max(sizes_at(lambda_max * (1 + MARGIN)))
    below = min(sizes_at(lambda_max * (1 - MARGIN)))
    claim = f"{name.upper()}: λ_max = {lambda_max:.8g}"
    return Check(claim, f"keeps {above} just above, {below} just below", ok=above == 0 and below > 0)


def check_srbct(srbct: io.Dataset) -> Check:
    """PAM's published result: both packages select its number of genes, and no test sample is mistaken."""
    assert srbct.y is not None
    assert srbct.is_test is not None
    is_test = srbct.is_test
    X_train = srbct.X[~is_test]
    y_train = srbct.y[~is_test]
    path = fast.pam.path(X_train, y_train, [_SRBCT_LAM])
    genes = reference.pam.solve(X_train, y_train, _SRBCT_LAM).support

    predictions = path.predict(srbct.X[is_test])[0]
    n_errors = int((predictions != srbct.y[is_test]).sum())
    measured = f"{len(genes)} genes, {n_errors} of {is_test.sum()} test errors"
    ok = len(genes) == _SRBCT_GENES and n_errors == 0 and np.array_equal(genes, path.features)
    return Check(f"PAM on SRBCT at λ = {_SRBCT_LAM}", measured, ok)


def _theorem(name: str) -> Theorem:
    theorem = certifier(formulation(name)).theorem
    assert theorem is not None
    return theorem


def _as_path(answers: Iterable[Solution | Image]) -> Path:
    """One or more answers as a sparse path of vectors. They are read one by one, so none is kept dense."""
    lams = []
    pieces = []
    for answer in answers:
        coef = answer.coef.reshape(1, -1)
        features = np.flatnonzero(coef)
        lams.append(answer.lam)
        pieces.append((features, coef[:, features]))
    return StoredPath(np.array(lams), coef.size, *merged(pieces), objective=np.full(len(lams), np.nan))


def _check_agreement(Z: Array, claim: str, first: Path, second: Path) -> Check:
    """Compare two paths at every λ and in every feature."""
    features = np.union1d(first.features, second.features)
    columns = Z[:, features]
    errors = []
    note = ""
    for one, other in zip(first.coefs(features), second.coefs(features), strict=True):
        in_use = (one != 0) | (other != 0)
        if np.linalg.matrix_rank(columns[:, in_use], rtol=_RANK_TOLERANCE) < in_use.sum():
            # Where the columns in use are dependent, only Zβ and ‖β‖₁ are unique.
            one = np.append(columns @ one, np.abs(one).sum())
            other = np.append(columns @ other, np.abs(other).sum())
            note = " (in Xβ and ‖β‖₁ where β is not unique)"
        errors.append(np.abs(one - other).max() / np.abs(one).max())
    worst = np.max(errors)
    return Check(claim, f"differ by {worst:.1e}{note}", ok=bool(worst <= TOLERANCE))
