"""What the solvers return: the answer at one λ, and the answers along a path of them."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
from numpy.typing import DTypeLike

from sparseda.core import display
from sparseda.core.data import Array


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """The answer at one λ.

    Each parameter is also an attribute. Those after `objective` are None unless the formulation has them,
    and then its page defines them. As an array, a solution is its `coef`.

    Parameters
    ----------
    coef : ndarray of shape (p,), (K − 1, p) or (K, p)
        One direction, a direction in each row, or the shrunken contrasts of the classes in sorted order.
    lam : float
        The tuning parameter λ.
    objective : float
        The value that was minimised. For a formulation that states a maximum, it is minus that maximum.
    intercept : float, optional
        A regression's β₀.
    multiplier : float, optional
        The Lagrange multiplier of a single constraint.
    theta : ndarray, optional
        One block of an alternation: class scores with a row per direction, or factors shaped like `coef`.
    gamma : ndarray of shape (p,), optional
        Each feature's factor in a hierarchical penalty.
    objectives : ndarray of shape (K − 1,), optional
        The objective of each direction, where they are found one at a time. `objective` is their sum.
    dual : ndarray of shape (p,), optional
        The multipliers of a constraint on each feature.
    gap : float, optional
        The relative duality gap that the solver reached.

    Attributes
    ----------
    support : ndarray of int
        The indices of the selected features.

    Examples
    --------
    >>> from sparseda import fast
    >>> X = [[0, 1], [1, 3], [4, 2], [5, 3]]
    >>> solution = fast.pam.solve(X, ["a", "a", "b", "b"], 1.0)
    >>> solution.coef.shape
    (2, 2)
    >>> solution.support.tolist()
    [0]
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

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.coef, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        selected = f"{len(self.support)} of {self.coef.shape[-1]} features"
        return f"Solution(lam={self.lam:.6g}, objective={self.objective:.10g}, {selected})"

    def _repr_html_(self) -> str:
        """For a notebook, the features with the largest coefficients."""
        coef = np.atleast_2d(self.coef)
        support = self.support
        title = (
            f"Solution at λ = {self.lam:.6g}: {len(support):,} of {coef.shape[1]:,} features, "
            f"objective {self.objective:.10g}"
        )
        if self.gap is not None:
            title += f", gap {self.gap:.2g}"
        headers = ["coef"] if self.coef.ndim == 1 else [f"coef[{k}]" for k in range(len(coef))]
        sizes = np.abs(coef[:, support]).max(axis=0)
        largest_first = support[np.argsort(-sizes, kind="stable")]
        rows = [[j, *coef[:, j]] for j in largest_first[: display.ROWS]]
        return display.table(title, ["feature", *headers], rows, len(support))


class Path(Sequence[Solution]):
    """The solutions at several values of λ, as a sequence of `Solution`.

    A solver's `path` returns one. Each dense `coef` is built only when its solution is asked for.

    Attributes
    ----------
    lams : ndarray of shape (len(path),)
        The values of λ, in the path's order.
    sizes : ndarray of shape (len(path),)
        The number of selected features at each λ.
    features : ndarray of int
        The sorted indices of the features that are selected anywhere on the path.

    Examples
    --------
    >>> from sparseda import fast
    >>> X = [[0, 1], [1, 3], [4, 2], [5, 3]]
    >>> path = fast.pam.path(X, ["a", "a", "b", "b"], [5.0, 1.0, 0.1])
    >>> path.sizes.tolist()
    [0, 1, 2]
    >>> path[-1].lam
    0.1
    """

    lams: Array

    @abstractmethod
    def _solution(self, i: int) -> Solution:
        """The solution at `lams[i]`, for i from 0."""

    @abstractmethod
    def coefs(self, features: Array | Sequence[int]) -> Array:
        """Return some features' coefficients along the path, without building the dense solutions.

        Parameters
        ----------
        features : array of int
            The indices of m features, selected or not.

        Returns
        -------
        ndarray of shape (len(path), m) or (len(path), rows of coef, m)
            For each λ, `coef[..., features]`.

        Examples
        --------
        >>> from sparseda import fast
        >>> X = [[0, 1], [1, 3], [4, 2], [5, 3]]
        >>> path = fast.pam.path(X, ["a", "a", "b", "b"], [5.0, 1.0, 0.1])
        >>> path.coefs([0]).shape
        (3, 2, 1)
        """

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
        positions = range(len(self))  # Indexing this resolves a negative index, and refuses one out of range.
        if isinstance(i, slice):
            return [self._solution(position) for position in positions[i]]
        return self._solution(positions[i])

    def __repr__(self) -> str:
        return f"Path({len(self)} values of lam from {self.lams[0]:.6g} to {self.lams[-1]:.6g})"

    def _repr_html_(self) -> str:
        """For a notebook, evenly spaced steps of the path."""
        title = f"Path of {len(self):,} solutions, which use {len(self.features):,} features in all"
        steps = np.linspace(0, len(self) - 1, min(len(self), display.ROWS)).astype(int)
        sizes = self.sizes
        rows = [[i, self.lams[i], sizes[i]] for i in steps]
        return display.table(title, ["index", "λ", "features"], rows, len(self))


class JoinedPath(Path):
    """Several paths of one problem, one after another."""

    def __init__(self, pieces: Sequence[Path]) -> None:
        self.lams = np.concatenate([piece.lams for piece in pieces])
        self._pieces = pieces
        self._places = [(piece, place) for piece in pieces for place in range(len(piece))]

    def _solution(self, i: int) -> Solution:
        piece, place = self._places[i]
        return piece[place]

    def coefs(self, features: Array | Sequence[int]) -> Array:
        return np.concatenate([piece.coefs(features) for piece in self._pieces])

    @property
    def features(self) -> Array:
        return np.unique(np.concatenate([piece.features for piece in self._pieces]))

    @property
    def sizes(self) -> Array:
        return np.concatenate([piece.sizes for piece in self._pieces])


class PathHead(Path):
    """The first `length` solutions of a path."""

    def __init__(self, path: Path, length: int) -> None:
        self.lams = path.lams[:length]
        self._path = path

    def _solution(self, i: int) -> Solution:
        return self._path[i]

    def coefs(self, features: Array | Sequence[int]) -> Array:
        return self._path.coefs(features)[: len(self)]

    @property
    def features(self) -> Array:
        candidates = self._path.features
        coefs = self.coefs(candidates)
        return candidates[coefs.any(axis=tuple(range(coefs.ndim - 1)))]

    @property
    def sizes(self) -> Array:
        return self._path.sizes[: len(self)]


def merged(pieces: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
    """Sparse solutions on one sorted list of features, as (features, values).

    Each piece is (features, values) with values of shape (m, ..., len(features)), for m solutions.
    They are joined in order along the first axis.
    """
    all_features = np.unique(np.concatenate([features for features, _ in pieces]))
    n_solutions = sum(len(values) for _, values in pieces)
    _, first_values = pieces[0]
    all_values = np.zeros((n_solutions, *first_values.shape[1:-1], len(all_features)))
    start = 0
    for features, values in pieces:
        end = start + len(values)
        all_values[start:end, ..., np.searchsorted(all_features, features)] = values
        start = end
    return all_features, all_values


class StoredPath(Path):
    """A path that stores only the features which it selects somewhere.

    `values` has shape (len(lams), ..., len(features)), for `features` in any order. Each of `parts` is a
    field of `Solution`, with one entry for each λ. A sparse one may itself be a path, whose `coef` is taken.
    """

    def __init__(self, lams: Array, n_features: int, features: Array, values: Array, **parts: Any) -> None:
        all_but_feature_axis = tuple(range(values.ndim - 1))
        kept = np.flatnonzero(values.any(axis=all_but_feature_axis))
        kept = kept[np.argsort(features[kept])]
        self.lams = lams
        self._n_features = n_features
        self._features = features[kept]
        self._values = values[..., kept]
        self._parts = parts

    def _solution(self, i: int) -> Solution:
        coef = np.zeros((*self._values.shape[1:-1], self._n_features))
        coef[..., self._features] = self._values[i]
        fields: dict[str, Any] = {}
        for name, part in self._parts.items():
            entry = np.array(part[i])
            fields[name] = entry if entry.ndim else float(entry)
        return Solution(coef, float(self.lams[i]), **fields)

    def coefs(self, features: Array | Sequence[int]) -> Array:
        if features is self._features:
            return self._values.copy()
        wanted = np.asarray(features)
        is_stored = np.isin(wanted, self._features)
        coefs = np.zeros((*self._values.shape[:-1], len(wanted)))
        coefs[..., is_stored] = self._values[..., np.searchsorted(self._features, wanted[is_stored])]
        return coefs

    @property
    def features(self) -> Array:
        return self._features

    @property
    def sizes(self) -> Array:
        inner_axes = tuple(range(1, self._values.ndim - 1))
        is_selected = self._values.any(axis=inner_axes)
        return is_selected.sum(axis=1)


class PathWithScatters(StoredPath):
    """A stored path whose solver also found how the samples scatter about their class means on its axes.

    For the q directions B at each λ, `scatters` holds the q × q within-class sums of squares and products of
    XBᵀ. A classifier needs them, and would otherwise have to read the selected columns again.
    """

    def __init__(
        self, lams: Array, n_features: int, features: Array, values: Array, scatters: Array, **parts: Any
    ) -> None:
        super().__init__(lams, n_features, features, values, **parts)
        self.scatters = scatters
