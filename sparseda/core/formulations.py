"""The table of formulations, through which all generic code finds each one.

A formulation called `name` is its entry here, `reference/name.py`, `fast/name.py`,
`validation/certificates/name.py`, `sparseda/pages/name.md` and a class in `classifiers/estimators`.
`Formulation` explains the fields.

The exponent `fold` says how λ grows with the number of rows n. It is 1 if the loss sums over the rows, 0 if
it averages, and ½ if λ is compared with a t-like statistic, which grows as √n.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from sparseda.core import declared_options as declared
from sparseda.core.declaration import Formulation as Formulation
from sparseda.core.declaration import Option as Option
from sparseda.core.declaration import Options
from sparseda.core.errors import InputError
from sparseda.core.pictures import ContoursOnLine, FeasibleSet, LossContours

# What may stand for a formulation: its name in the table, its declaration, or a statement in cvxpy.
Name = str | Formulation | Callable[..., Any]

_DATA_SYMBOLS = ("X", "n", "p", "K", "λ", "μ_k")
_CENTROID_SYMBOLS = (*_DATA_SYMBOLS, "x̄", "s_j", "s₀", "m_k", "d̂")

# A regression's Hessian is a multiple of the total scatter, (n − 2)·Σ̂ + n₁n₂/n·δδᵀ.
_LEAST_SQUARES_CONTOURS = LossContours(between_weight=lambda n1, n2: n1 * n2 / ((n1 + n2) * (n1 + n2 - 2)))


def _is_adaptive(options: Options) -> bool:
    return isinstance(options["weights"], str) and options["weights"] == "adaptive"


def _alp_fold(options: Options) -> float:
    """The contrasts d grow as √n, and λw is compared with them. An adaptive weight w is 1/d."""
    return 1 if _is_adaptive(options) else 0.5


def _ahp_fold(options: Options) -> float:
    """The penalty is in effect √(λ·λ_γ·w^γ·w^θ·d), against a loss of d², and d grows as √n.

    So λ grows as d³, or as d⁵ if both weights are adaptive, which makes each 1/d. With λ_γ = 0 the
    exponents are those of d² and d³.
    """
    if options["lam_gamma"] == 0:
        return 1.5 if _is_adaptive(options) else 1
    return 2.5 if _is_adaptive(options) else 1.5


_TABLE = (
    Formulation(
        name="dsda",
        title="Direct sparse discriminant analysis",
        family="direction",
        fold=1,
        two_class=True,
        options={"weights": declared.PENALTY_WEIGHTS, "ridge": declared.RIDGE_OF_SUM},
        symbols=(*_DATA_SYMBOLS, "β", "β₀"),
        plane=_LEAST_SQUARES_CONTOURS,
        has_follower=True,
        has_proof=True,
        has_knots=True,
    ),
    Formulation(
        name="fsda",
        title="ℓ₁ Fisher's discriminant analysis",
        family="direction",
        two_class=True,
        options={"weights": declared.PENALTY_WEIGHTS, "ridge": declared.RIDGE_OF_MEAN},
        symbols=(*_DATA_SYMBOLS, "λ_max", "β", "W", "Σ̂"),
        linked_to="dsda",
        plane=ContoursOnLine(),
        has_follower=True,
        has_proof=True,
        has_knots=True,
    ),
    Formulation(
        name="sos",
        title="Sparse optimal scoring",
        family="direction",
        fold=1,
        convex=False,
        options={
            "weights": declared.PENALTY_WEIGHTS,
            "ridge": declared.RIDGE_OF_SUM,
            "starts": declared.STARTS,
        },
        symbols=(*_DATA_SYMBOLS, "π_k", "β", "x̄"),
        linked_to="dsda",
        plane=_LEAST_SQUARES_CONTOURS,
        has_score_circle=True,
        has_follower=True,
        has_proof=True,
    ),
    Formulation(
        name="pam",
        title="Nearest shrunken centroids",
        family="centroid",
        fold=0.5,
        options={"threshold_scale": declared.THRESHOLD_SCALE},
        symbols=_CENTROID_SYMBOLS,
        has_fdr=True,
        has_proof=True,
    ),
    Formulation(
        name="alp",
        title="Shrunken centroids with an adaptive L∞ penalty",
        family="centroid",
        fold=_alp_fold,
        options={"weights": declared.ADAPTIVE_WEIGHTS},
        symbols=_CENTROID_SYMBOLS,
        linked_to="pam",
        has_proof=True,
    ),
    Formulation(
        name="ahp",
        title="Shrunken centroids with an adaptive hierarchical penalty",
        family="centroid",
        fold=_ahp_fold,
        convex=False,
        options={
            "lam_gamma": declared.LAM_GAMMA,
            "weights": declared.PAIRED_WEIGHTS,
            "rounds": declared.ROUNDS,
        },
        symbols=_CENTROID_SYMBOLS,
        linked_to="pam",
        has_proof=True,
    ),
    Formulation(
        name="msda",
        title="Multi-class sparse discriminant analysis",
        family="direction",
        has_threshold=True,
        options={"ridge": declared.RIDGE_OF_COVARIANCE},
        symbols=(*_DATA_SYMBOLS, "π_k", "β", "I", "W"),
        linked_to="dsda",
        plane=LossContours(between_weight=lambda n1, n2: 0.0),
        has_follower=True,
        has_proof=True,
    ),
    Formulation(
        name="mgsda",
        title="Multi-group sparse discriminant analysis",
        family="direction",
        fold=1,
        options={"weights": declared.PENALTY_WEIGHTS, "ridge": declared.RIDGE_OF_SUM},
        symbols=(*_DATA_SYMBOLS, "π_k", "I", "x̄", "X̃"),
        linked_to="sos",
        plane=_LEAST_SQUARES_CONTOURS,
        has_follower=True,
        has_proof=True,
    ),
    Formulation(
        name="road",
        title="Regularised optimal affine discriminant",
        family="direction",
        two_class=True,
        options={
            "gamma": declared.CONSTRAINT_WEIGHT,
            "weights": declared.PENALTY_WEIGHTS,
            "ridge": declared.RIDGE_OF_MEAN,
        },
        symbols=(*_DATA_SYMBOLS, "π_k", "β", "W"),
        linked_to="dsda",
        plane=LossContours(between_weight=lambda n1, n2: declared.CONSTRAINT_WEIGHT.default / 4),
        has_follower=True,
        has_proof=True,
    ),
    Formulation(
        name="lpd",
        title="Linear programming discriminant",
        family="direction",
        two_class=True,
        has_threshold=True,
        options={"ridge": declared.RIDGE_OF_COVARIANCE},
        symbols=(*_DATA_SYMBOLS, "β", "I", "W"),
        plane=FeasibleSet(),
        has_follower=True,
        has_proof=True,
    ),
    Formulation(
        name="dalass",
        title="Fisher's direction in an ℓ₁ ball",
        family="direction",
        two_class=True,
        sense="maximise",
        symbols=(*_DATA_SYMBOLS, "β", "W"),
        linked_to="fsda",
        has_follower=True,
    ),
    Formulation(
        name="fair",
        title="Features annealed independence rule",
        family="direction",
        fold=0.5,
        two_class=True,
        convex=False,
        units=0,
        symbols=(*_DATA_SYMBOLS, "β"),
    ),
    Formulation(
        name="plda",
        title="Penalised Fisher's linear discriminant",
        family="direction",
        convex=False,
        units=0,
        options={"rounds": declared.ROUNDS},
        sense="maximise",
        symbols=(*_DATA_SYMBOLS, "π_k", "β", "x̄", "W"),
        has_follower=True,
    ),
    Formulation(
        name="tlda",
        title="Thresholded linear discriminant analysis",
        family="direction",
        two_class=True,
        options={"cut": declared.COVARIANCE_CUT},
        symbols=(*_DATA_SYMBOLS, "β", "W", "Σ̂"),
        has_follower=True,
    ),
)

FORMULATIONS = {entry.name: entry for entry in _TABLE}


def formulation(name: Name) -> Formulation:
    """The formulation called `name`, in any letter case. A function is declared as a user's own statement."""
    if isinstance(name, Formulation):
        return name
    if callable(name):
        # This is imported on use, as a formulation's witnesses are, because it loads cvxpy.
        return import_module("sparseda.validation.statements").Statement(name)
    try:
        return FORMULATIONS[str(name).lower()]
    except KeyError:
        raise InputError(f"unknown formulation {name!r}; choose from {', '.join(FORMULATIONS)}") from None
