"""The results of Mai & Zou (2012) and of the λ_max supplement, worked out again and checked."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from sparseda import fast, io, reference
from sparseda.core.data import Array, checked
from sparseda.core.errors import InputError
from sparseda.validation import theorems

TOLERANCE = 1e-8  # on coefficients, as a share of the largest
MARGIN = 1e-6  # λ_max is tried this far to either side, relatively
N_MARKERS, STEPS = 10, 25  # the λ that `reference` solves, and the steps of the `fast` path between two
SUPPLEMENT: dict[str, dict[str, float]] = {"pam": {}, "alp": {}, "ahp": {"lam_gamma": 0.0}}


class Check(NamedTuple):
    """A claim, what was measured, and whether that bears the claim out."""

    claim: str
    measured: str
    ok: bool


class Curves(NamedTuple):
    """Coefficients, a row for each of `lams`, on the `features` that any row uses."""

    lams: Array
    features: Array
    values: Array

    def of(self, features: Array) -> Array:
        """The curves of any features, as columns."""
        stored = np.isin(features, self.features)
        out = np.zeros((len(self.lams), len(features)))
        out[:, stored] = self.values[:, np.searchsorted(self.features, features[stored])]
        return out


class Panel(NamedTuple):
    """One formulation's `fast` path, and its own `reference` solves."""

    lines: Curves
    markers: Curves


def standardized(X: Any, y: Any) -> Array:
    """Two-class data as the paper has them: each column with mean 0 and variance 1, or 0 if constant."""
    data = checked(X, y, "sos")
    if len(data.classes) != 2:
        raise InputError(f"the theorems are for two classes, but these data have {len(data.classes)}")
    if reference.dsda.lambda_max(X, y) == 0:
        raise InputError("the two classes have the same mean, so there is no path to draw")
    shifted = data.X - data.X[0]
    spread = shifted.std(axis=0, ddof=1)
    return (shifted - shifted.mean(axis=0)) / np.where(spread > 0, spread, 1)


def panels(Z: Array, y: Any, advance: Callable[[], None]) -> dict[str, tuple[Panel, Panel]]:
    """For "fsda" and "sos", DSDA mapped by the theorem, and then the formulation itself.

    `advance` is called after each of the 3·N_MARKERS `reference` solves.
    """

    def solved(name: str, lam: float) -> Any:
        solution = getattr(reference, name).solve(Z, y, lam)
        advance()
        return solution

    lams = reference.dsda.lambda_max(Z, y) * np.geomspace(0.9, 0.02, (N_MARKERS - 1) * STEPS + 1)
    markers, lines = [solved("dsda", lam) for lam in lams[::STEPS]], fast.dsda.path(Z, y, lams)
    pairs = {}
    for name in ("fsda", "sos"):
        to_other = theorems.FROM_DSDA[name][0]
        mapped = Panel(*(_curves(to_other(Z, y, s.lam, s.coef) for s in part) for part in (lines, markers)))
        path = getattr(fast, name).path(Z, y, mapped.lines.lams)
        pairs[name] = mapped, Panel(_curves(path), _curves(solved(name, lam) for lam in mapped.markers.lams))
    return pairs


def check_theorem(Z: Array, name: str, pair: tuple[Panel, Panel]) -> Iterator[Check]:
    """The two panels agree with each other, and each one's markers lie on its lines."""
    title, labels = theorems.FROM_DSDA[name][1], ("DSDA", name.upper())
    yield _agreement(Z, f"{title}: DSDA = {labels[1]} (reference)", *(p.markers for p in pair))
    for label, (lines, markers) in zip(labels, pair, strict=True):
        under = Curves(lines.lams[::STEPS], lines.features, lines.values[::STEPS])
        yield _agreement(Z, f"  {label}: reference = fast", markers, under)


def check_lambda_max(X: Any, y: Any, name: str) -> Check:
    """Just above the supplement's λ_max both packages keep nothing, and just below it both keep something."""
    options, modules = SUPPLEMENT[name], (getattr(reference, name), getattr(fast, name))
    top = modules[0].lambda_max(X, y, **options)
    above, below = (
        [len(module.solve(X, y, top * factor, **options).support) for module in modules]
        for factor in (1 + MARGIN, 1 - MARGIN)
    )
    measured = f"keeps {max(above)} just above, {min(below)} just below"
    return Check(f"{name.upper()}: λ_max = {top:.8g}", measured, not any(above) and all(below))


def check_srbct(srbct: io.Dataset) -> Check:
    """PAM's published result: at λ = 4.34, 43 genes and no error on the test samples."""
    assert srbct.y is not None
    assert srbct.is_test is not None
    X, y, test = srbct.X, srbct.y, srbct.is_test
    path, genes = (
        fast.pam.path(X[~test], y[~test], [4.34]),
        reference.pam.solve(X[~test], y[~test], 4.34).support,
    )
    errors = int((path.predict(X[test])[0] != y[test]).sum())
    ok = len(genes) == 43 and errors == 0 and np.array_equal(genes, path.features)
    return Check("PAM on SRBCT at λ = 4.34", f"{len(genes)} genes, {errors} of {test.sum()} test errors", ok)


def _curves(answers: Any) -> Curves:
    """From anything with `lam` and `coef`, one at a time, so that no dense path is ever held."""
    rows = [(one.lam, used := np.flatnonzero(one.coef), one.coef.ravel()[used]) for one in answers]
    features = np.unique(np.concatenate([row[1] for row in rows]))
    values = np.zeros((len(rows), len(features)))
    for i, (_, used, coef) in enumerate(rows):
        values[i, np.searchsorted(features, used)] = coef
    return Curves(np.array([row[0] for row in rows]), features, values)


def _agreement(Z: Array, claim: str, first: Curves, second: Curves) -> Check:
    """Over every feature. Where the columns in use are dependent, only Zβ and ‖β‖₁ are unique."""
    features, errors, note = np.union1d(first.features, second.features), [], ""
    for a, b in zip(first.of(features), second.of(features), strict=True):
        used = (a != 0) | (b != 0)
        if np.linalg.matrix_rank(Z[:, features[used]], rtol=1e-10) < used.sum():
            a, b = (np.append(Z[:, features] @ beta, np.abs(beta).sum()) for beta in (a, b))
            note = " (in Xβ and ‖β‖₁ where β is not unique)"
        errors.append(np.abs(a - b).max() / np.abs(a).max())
    return Check(claim, f"differ by {np.max(errors):.1e}{note}", bool(np.max(errors) <= TOLERANCE))
