"""How other packages scale λ and the coefficients, and the conversions to and from the papers' scale.

n is the number of rows, and the *balance* is π₁π₂, the product of the two classes' shares.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from sparseda.core.data import Array, labels
from sparseda.core.errors import InputError
from sparseda.core.formulations import FORMULATIONS, Formulation, formulation
from sparseda.core.types import Labels


def _same_scale(n: int, balance: float) -> tuple[float, float]:
    return 1.0, 1.0


@dataclass(frozen=True)
class Convention:
    """The scale on which a package takes λ and gives its coefficients.

    `convention` finds those of known packages. Pass one of your own to `certify` or to an audit.

    Parameters
    ----------
    name : str
        The package's name, for messages.
    factors : callable, optional
        `factors(n, balance)` returns two numbers, for n rows in classes whose shares multiply to `balance`.
        The papers' λ is the package's times the first, and their coefficients are its times the second.
        By default both are 1.
    fewest_classes : int, default 2
        With fewer, the package solves another problem.

    Examples
    --------
    >>> from sparseda import validation
    >>> mean_loss = validation.conventions.Convention("mine", lambda n, balance: (n, 1))
    >>> X, y = [[0.0], [1.0], [2.0], [3.0]], [0, 0, 1, 1]
    >>> validation.certify("dsda", X, y, 1.5, [1.0], convention=mean_loss).verdict
    'optimal'
    """

    name: str
    factors: Callable[[int, float], tuple[float, float]] = field(default_factory=lambda: _same_scale)
    fewest_classes: int = 2

    def to_paper_lam(self, lam: ArrayLike, y: Labels) -> Array:
        """Put the package's λ on the papers' scale.

        Parameters
        ----------
        lam : float or array-like
            One or more values of λ, as the package takes them.
        y : array-like of shape (n,)
            The class labels, whose counts decide the factor.

        Returns
        -------
        float or ndarray
            The same penalties on the papers' scale.

        Raises
        ------
        InputError
            If the convention is for two classes, and y has more.

        Examples
        --------
        >>> from sparseda.validation.conventions import convention
        >>> float(convention("glmnet", "dsda").to_paper_lam(0.75, [0, 0, 1, 1]))
        6.0
        """
        lam_factor, _ = self._factors_for(y)
        return np.multiply(lam, lam_factor)

    def from_paper_lam(self, lam: ArrayLike, y: Labels) -> Array:
        """Put the papers' λ on the package's scale.

        Parameters
        ----------
        lam : float or array-like
            One or more values of λ, on the papers' scale.
        y : array-like of shape (n,)
            The class labels, whose counts decide the factor.

        Returns
        -------
        float or ndarray
            The same penalties as the package takes them.

        Raises
        ------
        InputError
            If the convention is for two classes, and y has more.

        Examples
        --------
        >>> from sparseda.validation.conventions import convention
        >>> float(convention("glmnet", "dsda").from_paper_lam(6.0, [0, 0, 1, 1]))
        0.75
        """
        lam_factor, _ = self._factors_for(y)
        return np.divide(lam, lam_factor)

    def to_paper_coef(self, coef: ArrayLike, y: Labels) -> Array:
        """Put the package's coefficients on the papers' scale.

        Parameters
        ----------
        coef : float or array-like
            Coefficients of any shape, as the package gives them.
        y : array-like of shape (n,)
            The class labels, whose counts decide the factor.

        Returns
        -------
        ndarray
            The same coefficients on the papers' scale.

        Raises
        ------
        InputError
            If the convention is for two classes, and y has more.

        Examples
        --------
        >>> from sparseda.validation.conventions import convention
        >>> convention("tulip", "dsda").to_paper_coef([0.25], [0, 0, 1, 1]).tolist()
        [1.0]
        """
        _, coef_factor = self._factors_for(y)
        return np.multiply(coef, coef_factor)

    def from_paper_coef(self, coef: ArrayLike, y: Labels) -> Array:
        """Put the papers' coefficients on the package's scale.

        Parameters
        ----------
        coef : float or array-like
            Coefficients of any shape, on the papers' scale.
        y : array-like of shape (n,)
            The class labels, whose counts decide the factor.

        Returns
        -------
        ndarray
            The same coefficients as the package gives them.

        Raises
        ------
        InputError
            If the convention is for two classes, and y has more.

        Examples
        --------
        >>> from sparseda.validation.conventions import convention
        >>> convention("tulip", "dsda").from_paper_coef([1.0], [0, 0, 1, 1]).tolist()
        [0.25]
        """
        _, coef_factor = self._factors_for(y)
        return np.divide(coef, coef_factor)

    def _factors_for(self, y: Labels) -> tuple[float, float]:
        _, _, counts = labels(y)
        depends_on_balance = self.factors(1, 0.25) != self.factors(1, 0.125)  # any two balances would do
        if depends_on_balance and len(counts) != 2:
            raise InputError(f"the {self.name} convention is for two classes, but y has {len(counts)}")
        if len(counts) < self.fewest_classes:
            raise InputError(
                f"the {self.name} convention is for {self.fewest_classes} classes or more: "
                f"with {len(counts)}, that package solves another problem"
            )
        n = int(counts.sum())
        return self.factors(n, float(np.prod(counts / n)))


_PAPER = Convention("paper")

# glmnet minimises RSS/(2n) + α‖β‖₁, and so do the packages that follow it.
_GLMNET = Convention("glmnet", lambda n, balance: (2 * n, 1))
_LIKE_GLMNET = {"dsda": _GLMNET, "sos": _GLMNET, "mgsda": _GLMNET}

# TULIP runs glmnet on y ∈ {1, 2}. For FSDA it normalises that direction to meet the constraint.
_TULIP_LASSO = Convention("TULIP", lambda n, balance: (2 * n / balance, 1 / balance))
_TULIP_NORMALISED = Convention("TULIP", lambda n, balance: (n, 1))

# By package, and then by formulation.
CONVENTIONS: dict[str, dict[str, Convention]] = {
    "paper": dict.fromkeys(FORMULATIONS, _PAPER),
    "glmnet": _LIKE_GLMNET,
    "celer": _LIKE_GLMNET,
    "skglm": _LIKE_GLMNET,
    "adelie": _LIKE_GLMNET,
    "sklearn": {**_LIKE_GLMNET, "pam": Convention("scikit-learn")},
    "tulip": {
        "dsda": _TULIP_LASSO,
        "sos": _TULIP_LASSO,
        "fsda": _TULIP_NORMALISED,
        "msda": Convention("TULIP", fewest_classes=3),  # With two, it calls its own `dsda`.
    },
    "sparselda": {"sos": Convention("sparseLDA")},
    "accsda": {"sos": Convention("accSDA", lambda n, balance: (n, 1))},
    "mgsda": {"mgsda": _GLMNET},
    "penalizedlda": {"plda": Convention("penalizedLDA")},
    "pamr": {"pam": Convention("pamr")},
    "msda": {"msda": Convention("msda")},
}


def convention(peer: str, name: str | Formulation) -> Convention:
    """Find the scale on which a package poses a formulation.

    Parameters
    ----------
    peer : str
        A package in `CONVENTIONS`, such as "glmnet", or "paper". Letter case does not matter.
    name : str or Statement
        The formulation, such as "dsda".

    Returns
    -------
    Convention
        The conversions between that package's scale and the papers'.

    Raises
    ------
    InputError
        If the formulation is unknown, or the package has no convention for it.

    Examples
    --------
    >>> from sparseda.validation.conventions import convention
    >>> convention("scikit-learn", "dsda").name
    'glmnet'
    """
    name = formulation(name).name
    known = {"paper": _PAPER}  # even for a formulation that is not in the table
    for package, covered in CONVENTIONS.items():
        if name in covered:
            known[package] = covered[name]
    package = str(peer).lower().replace("scikit-learn", "sklearn")
    if package not in known:
        raise InputError(f"{name.upper()} has no convention {peer!r}; choose from {', '.join(known)}")
    return known[package]
