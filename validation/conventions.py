"""How other packages scale λ and the coefficients, and the conversions to and from the papers' scale."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparseda.core.data import Array, labels
from sparseda.core.errors import InputError
from sparseda.core.formulations import FORMULATIONS, Formulation, formulation


@dataclass(frozen=True)
class Convention:
    """The papers' λ and coefficients are the peer's times `factors(n, π₁π₂)`. The methods take the labels."""

    name: str
    factors: Callable[[int, float], tuple[float, float]] = lambda n, pp: (1.0, 1.0)

    def to_paper_lam(self, lam: Any, y: Any) -> Any:
        return np.multiply(lam, self._factors(y)[0])

    def from_paper_lam(self, lam: Any, y: Any) -> Any:
        return np.divide(lam, self._factors(y)[0])

    def to_paper_coef(self, coef: Any, y: Any) -> Array:
        return np.multiply(coef, self._factors(y)[1])

    def from_paper_coef(self, coef: Any, y: Any) -> Array:
        return np.divide(coef, self._factors(y)[1])

    def _factors(self, y: Any) -> tuple[float, float]:
        counts = labels(y)[2]
        if len(counts) != 2 and self.factors(1, 0.25) != self.factors(1, 0.125):
            raise InputError(f"the {self.name} convention is for two classes, but y has {len(counts)}")
        return self.factors(int(counts.sum()), float(np.prod(counts / counts.sum())))


_PAPER = Convention("paper")
_GLMNET = Convention("glmnet", lambda n, pp: (2 * n, 1))  # it minimises RSS/(2n) + α‖β‖₁
_TULIP = Convention("TULIP", lambda n, pp: (2 * n / pp, 1 / pp))  # glmnet on y ∈ {1, 2}
_LASSO = {"dsda": _GLMNET, "sos": _GLMNET, "mgsda": _GLMNET}

CONVENTIONS: dict[str, dict[str, Convention]] = {
    "paper": dict.fromkeys(FORMULATIONS, _PAPER),
    **dict.fromkeys(["glmnet", "celer", "skglm", "adelie"], _LASSO),
    "sklearn": {**_LASSO, "pam": Convention("scikit-learn")},
    "tulip": {
        "dsda": _TULIP,
        "sos": _TULIP,
        "fsda": Convention(
            "TULIP", lambda n, pp: (n, 1)
        ),  # its lasso direction, normalised to meet the constraint
        "msda": Convention("TULIP"),
    },
    "sparselda": {"sos": Convention("sparseLDA")},
    "pamr": {"pam": Convention("pamr")},
    "msda": {"msda": Convention("msda")},
}


def convention(peer: str, name: str | Formulation) -> Convention:
    """The convention of the package `peer` for the formulation `name`, both in any letter case."""
    name, key = formulation(name).name, str(peer).lower().replace("scikit-learn", "sklearn")
    known = {peer: covered[name] for peer, covered in CONVENTIONS.items() if name in covered}
    known = {"paper": _PAPER, **known}  # also for a row that was added later
    if key not in known:
        raise InputError(f"{name.upper()} has no convention {peer!r}; choose from {', '.join(known)}")
    return known[key]
