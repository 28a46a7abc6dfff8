"""The table of formulations, through which the command line, the audits and the shared tests find each one.

A formulation called `name` lives in `reference/name.py`, `fast/name.py`,
`validation/certificates/name.py` and `docs/formulations/name.md`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from sparseda.core.errors import InputError


@dataclass(frozen=True)
class Formulation:
    """What generic code needs to know about a formulation.

    Under X → cX a direction method takes λ → cλ and gives coef/c; a centroid method does not change.
    In a fold, λ becomes λ·(n_fold/n)^a, where a is `fold_exponent(options)`.
    """

    name: str
    title: str
    family: Literal["direction", "centroid"]
    fold_exponent: Callable[[Mapping[str, Any]], float]
    two_class: bool = False
    convex: bool = True
    has_threshold: bool = False  # with a singular covariance, no solution exists for small λ
    defaults: Mapping[str, Any] = field(default_factory=dict)

    def coef_shape(self, n_classes: int, n_features: int) -> tuple[int, ...]:
        """The shape of `coef`."""
        if self.two_class:
            return (n_features,)
        return (n_classes if self.family == "centroid" else n_classes - 1, n_features)

    def options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The given options over the defaults. One that this formulation lacks is an error."""
        if unknown := sorted(set(given) - set(self.defaults)):
            known = ", ".join(self.defaults) or "none"
            raise InputError(f"{self.name.upper()} has no option {unknown[0]!r}; its options are: {known}")
        return {**self.defaults, **given}


def _adaptive(options: Mapping[str, Any]) -> bool:
    return isinstance(options["weights"], str) and options["weights"] == "adaptive"


def _alp_exponent(options: Mapping[str, Any]) -> float:
    return 1 if _adaptive(options) else 0.5


def _ahp_exponent(options: Mapping[str, Any]) -> float:
    if options["lam_gamma"] == 0:
        return 1.5 if _adaptive(options) else 1
    return 2.5 if _adaptive(options) else 1.5


FORMULATIONS = {
    row.name: row
    for row in (
        Formulation("dsda", "Direct sparse discriminant analysis", "direction", lambda _: 1, two_class=True),
        Formulation("fsda", "ℓ₁ Fisher's discriminant analysis", "direction", lambda _: 0, two_class=True),
        Formulation(
            "sos",
            "Sparse optimal scoring",
            "direction",
            lambda _: 1,
            convex=False,
            defaults={"ridge": 0.0, "starts": None},
        ),
        Formulation("pam", "Nearest shrunken centroids", "centroid", lambda _: 0.5),
        Formulation(
            "alp",
            "Shrunken centroids with an adaptive L∞ penalty",
            "centroid",
            _alp_exponent,
            defaults={"weights": "adaptive"},
        ),
        Formulation(
            "ahp",
            "Shrunken centroids with an adaptive hierarchical penalty",
            "centroid",
            _ahp_exponent,
            convex=False,
            defaults={"lam_gamma": 1.0, "weights": "adaptive", "rounds": None},
        ),
        Formulation(
            "msda", "Multi-class sparse discriminant analysis", "direction", lambda _: 0, has_threshold=True
        ),
        Formulation(
            "road",
            "Regularised optimal affine discriminant",
            "direction",
            lambda _: 0,
            two_class=True,
            defaults={"gamma": 10.0},
        ),
        Formulation(
            "lpd",
            "Linear programming discriminant",
            "direction",
            lambda _: 0,
            two_class=True,
            has_threshold=True,
        ),
    )
}


def formulation(name: str) -> Formulation:
    """The row for `name`, in any letter case."""
    try:
        return FORMULATIONS[str(name).lower()]
    except KeyError:
        raise InputError(f"unknown formulation {name!r}; choose from {', '.join(FORMULATIONS)}") from None
