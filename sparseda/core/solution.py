"""What the solvers return."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from sparseda.core import display
from sparseda.core.data import Array


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """The answer at one λ. The last axis of `coef` runs over features, and classes are in sorted order.

    `gap` is the relative duality gap that the solver reached, or None where there is none.
    The other optional parts belong to some formulations only, whose pages define them:

    - `intercept`: a regression's β₀.
    - `multiplier`, `dual`: the multiplier of one constraint, or those of a constraint on each feature.
    - `theta`, `gamma`: the blocks of an alternation, such as class scores with a row per direction.
    - `objectives`: the objective of each direction, where they come one at a time; `objective` is their sum.
    """

    coef: Array
    lam: float
    objective: float
    intercept: float | None = None
    multiplier: float | None = None
    theta: Array | None = None
    gamma: Array | None = None
    objectives: Array | None = None
    dual: Array | None = None
    gap: float | None = None

    @property
    def support(self) -> Array:
        """The indices of the selected features: those with a non-zero coefficient."""
        return np.flatnonzero(np.atleast_2d(self.coef).any(axis=0))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.coef, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        selected = f"{len(self.support)} of {self.coef.shape[-1]} features"
        return f"Solution(lam={self.lam:.6g}, objective={self.objective:.10g}, {selected})"

    def _repr_html_(self) -> str:
        coef, support = np.atleast_2d(self.coef), self.support
        largest = support[np.argsort(-np.abs(coef[:, support]).max(axis=0), kind="stable")]
        gap = "" if self.gap is None else f", gap {self.gap:.2g}"
        return display.table(
            f"Solution at λ = {self.lam:.6g}: {len(support):,} of {coef.shape[1]:,} features, "
            f"objective {self.objective:.10g}{gap}",
            ["feature", *(["coef"] if self.coef.ndim == 1 else (f"coef[{k}]" for k in range(len(coef))))],
            [[j, *coef[:, j]] for j in largest[: display.ROWS]],
            len(support),
        )


class Path(Sequence[Solution]):
    """The solutions at `lams`, in that order. Each dense `coef` is built only when it is asked for."""

    lams: Array

    @abstractmethod
    def _solution(self, i: int) -> Solution: ...

    @abstractmethod
    def coefs(self, features: Any) -> Array:
        """The coefficients of some features along the path: (len(path), ..., len(features))."""

    @property
    @abstractmethod
    def features(self) -> Array:
        """The sorted indices of the features that are selected anywhere on the path."""

    @property
    @abstractmethod
    def sizes(self) -> Array:
        """The number of selected features at each λ."""

    def __len__(self) -> int:
        return len(self.lams)

    @overload
    def __getitem__(self, i: int) -> Solution: ...
    @overload
    def __getitem__(self, i: slice) -> list[Solution]: ...
    def __getitem__(self, i: int | slice) -> Solution | list[Solution]:
        chosen = range(len(self))[i]
        return [self._solution(k) for k in chosen] if isinstance(chosen, range) else self._solution(chosen)

    def __repr__(self) -> str:
        return f"Path({len(self)} values of lam from {self.lams[0]:.6g} to {self.lams[-1]:.6g})"

    def _repr_html_(self) -> str:
        steps, sizes = np.linspace(0, len(self) - 1, min(len(self), display.ROWS)).astype(int), self.sizes
        return display.table(
            f"Path of {len(self):,} solutions, which use {len(self.features):,} features in all",
            ["index", "λ", "features"],
            [[i, self.lams[i], sizes[i]] for i in steps],
            len(self),
        )


def merged(pieces: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
    """Sparse solutions on one sorted list of features, as (features, values).

    Each piece is (features, values) with values of shape (m, ..., len(features)), for m solutions.
    They are joined in order along the first axis.
    """
    features = np.unique(np.concatenate([used for used, _ in pieces]))
    ends = np.cumsum([len(part) for _, part in pieces])
    values = np.zeros((ends[-1], *pieces[0][1].shape[1:-1], len(features)))
    for end, (used, part) in zip(ends, pieces, strict=True):
        values[end - len(part) : end, ..., np.searchsorted(features, used)] = part
    return features, values


class StoredPath(Path):
    """A path that stores only the features which it selects somewhere.

    `values` is (len(lams), ..., len(features)), for `features` in any order. Each of `parts` is a
    field of `Solution`, with one entry per λ. A sparse one may itself be a path, whose `coef` is taken.
    """

    def __init__(self, lams: Array, n_features: int, features: Array, values: Array, **parts: Any) -> None:
        used = np.flatnonzero(values.any(axis=tuple(range(values.ndim - 1))))
        used = used[np.argsort(features[used])]
        self.lams = lams
        self._n_features = n_features
        self._features = features[used]
        self._values = values[..., used]
        self._parts = parts

    def _solution(self, i: int) -> Solution:
        coef = np.zeros((*self._values.shape[1:-1], self._n_features))
        coef[..., self._features] = self._values[i]
        parts: dict[str, Any] = {
            name: np.array(part[i]) if np.ndim(part[i]) else float(part[i])
            for name, part in self._parts.items()
        }
        return Solution(coef, float(self.lams[i]), **parts)

    def coefs(self, features: Any) -> Array:
        if features is self._features:
            return self._values.copy()
        stored = np.isin(features, self._features)
        out = np.zeros((*self._values.shape[:-1], len(stored)))
        out[..., stored] = self._values[..., np.searchsorted(self._features, np.asarray(features)[stored])]
        return out

    @property
    def features(self) -> Array:
        return self._features

    @property
    def sizes(self) -> Array:
        return self._values.any(axis=tuple(range(1, self._values.ndim - 1))).sum(axis=1)
