"""The exact answer to a problem, for people and for programs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparseda.core import display
from sparseda.core.data import Array
from sparseda.core.text import printable, table


@dataclass(frozen=True, eq=False, repr=False)
class Proof:
    """The exact minimiser of a problem as the data's floats state it, or the reason why it was not proved.

    `prove` returns one. It is true if `proved`, and `str()` explains it. If it is not proved, every field
    after `reason` is None or empty.

    Parameters
    ----------
    formulation : str
        The name of the problem.
    lam : float
        The penalty λ.
    proved : bool
        Whether a minimiser was proved.
    reason : str, optional
        Why none was.
    unique : bool, optional
        Whether it is the only minimiser.
    support : ndarray of int, optional
        Its features, counting from 0.
    coef : ndarray, optional
        Its coefficients, each rounded to the nearest float64, in the shape of the formulation's `coef`.
    lower, upper : ndarray, optional
        Floats between which each exact coefficient lies. They are equal where it is known to be a float.
    correctly_rounded : bool, optional
        False if some irrational arithmetic ended too near to 0, or to halfway between two floats, to round.
        That entry of `coef` is then only known to lie between `lower` and `upper`, as the exact one does.
    stand_ins : tuple of tuple of int, default ()
        Groups of features that can stand in for each other. Every other coefficient is the same in all
        minimisers.

    Examples
    --------
    >>> from sparseda import validation
    >>> X, y = [[0.0, 0.0], [1.0, 1.0], [2.0, 2.0], [3.0, 3.0]], [0, 0, 1, 1]
    >>> proof = validation.prove("dsda", X, y, 6.0)
    >>> proof.proved, proof.unique, proof.stand_ins
    (True, False, ((0, 1),))
    """

    formulation: str
    lam: float
    proved: bool
    reason: str | None = None
    unique: bool | None = None
    support: Array | None = None
    coef: Array | None = None
    lower: Array | None = None
    upper: Array | None = None
    correctly_rounded: bool | None = None
    stand_ins: tuple[tuple[int, ...], ...] = ()

    def __bool__(self) -> bool:
        return self.proved

    def __repr__(self) -> str:
        if self.support is None:
            return f"Proof({self.formulation!r}, proved=False, reason={self.reason!r})"
        return f"Proof({self.formulation!r}, proved=True, unique={self.unique}, features={len(self.support)})"

    def __str__(self) -> str:
        return self.explain()

    def _repr_html_(self) -> str:
        return display.verdict(str(self), self.proved)

    def explain(self, feature_names: Sequence[str] | None = None) -> str:
        """Write what was proved, with every selected feature's coefficients, for a person to read.

        Parameters
        ----------
        feature_names : sequence of str, optional
            A name for each column of X. Without them, features are numbered from 0.

        Returns
        -------
        str
            A title, any features that can stand in for each other, and a table.

        Examples
        --------
        >>> from sparseda import validation
        >>> X, y = [[0.0], [1.0], [2.0], [3.0]], [0, 0, 1, 1]
        >>> print(validation.prove("dsda", X, y, 5.0).explain(["height"]))
        DSDA at λ = 5.0: proved. The only minimiser has 1 of the 1 features.
        ...
        height    1.1
        """
        title = f"{self.formulation.upper()} at λ = {self.lam!r}"
        if self.support is None or self.coef is None:
            return f"{title}: not proved: {self.reason}"

        def name(feature: int) -> str:
            return str(feature) if feature_names is None else printable(str(feature_names[feature]))

        coef = np.atleast_2d(self.coef)
        which = "The only minimiser" if self.unique else "One of many minimisers"
        lines = [f"{title}: proved. {which} has {len(self.support):,} of the {coef.shape[1]:,} features."]
        for group in self.stand_ins:
            how = "These can stand in for each other" if len(group) > 1 else "This makes no difference"
            lines.append(f"{how}: {', '.join(map(name, group))}")
        if not self.correctly_rounded:
            lines.append(
                "Some coefficient lies too near to 0, or to halfway between two floats, to be rounded."
            )
        if len(self.support):
            headers = ["coef"] if len(coef) == 1 else [f"coef[{k}]" for k in range(len(coef))]
            rows = [[name(j), *map(repr, coef[:, j].tolist())] for j in self.support]
            lines += ["", table([["feature", *headers], *rows], left=1)]
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        """Give the fields as JSON takes them.

        Returns
        -------
        dict
            Each field by name, with lists for arrays and tuples.

        Examples
        --------
        >>> from sparseda import validation
        >>> X, y = [[0.0], [1.0], [2.0], [3.0]], [0, 0, 1, 1]
        >>> validation.prove("dsda", X, y, 5.0).to_dict()["coef"]
        [1.1]
        """
        fields = {
            key: value.tolist() if isinstance(value, np.ndarray) else value
            for key, value in vars(self).items()
        }
        return fields | {"stand_ins": [list(group) for group in self.stand_ins]}
