"""The data as the solvers see it: chosen rows, centred and perhaps standardised, and copied only if small."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from sparseda.core.data import MAX_MAGNITUDE, Array, Data, check_classes, refuse_constant, scan, unscanned
from sparseda.fast.jit import ordered_kernel

_BLOCK = 2**20  # cells of X in one step of a pass, which bounds both the memory and the wait for Ctrl-C
_HELD = 24 * 10**6  # cells of X of which a float32 copy may be kept: 96 MB
Whole = tuple[Array, Array, Array]  # a design's rows, scale and scatter, which travel without X


class Design:
    """Class statistics from one pass over X, and access to the columns of (X − center)·scale.

    - `rows`, `y`, `counts`, `priors`: the rows in use, their class codes, n_k and n_k/n.
    - `center`: the column means, in the caller's units.
    - `scale`: 1, or 1/SD (ddof 1) when standardising; 0 for a constant column.
    - `means`: μ_k − x̄, (K, p), scaled.
    - `rough`: the relative error of `products` in float32, or infinity if X is out of its range.
    - `held`: whether X is at hand in float32.
    - `within`: the within-class sums of squares, scaled; exactly 0 if no class varies.
    """

    def __init__(
        self, data: Data, name: str, rows: Array | None = None, standardize: bool = False,
        whole: Whole | None = None,
    ) -> None:  # fmt: skip
        self.data, self.X, self.classes, self._whole = data, data.X, data.classes, whole
        self.rows = np.arange(len(data.y)) if rows is None else np.asarray(rows, dtype=np.intp)
        self.y = data.y[self.rows]
        self.n, self.p, self.n_classes = len(self.rows), data.X.shape[1], len(data.classes)
        self.counts = np.bincount(self.y, minlength=self.n_classes)
        if rows is not None:
            check_classes(self.classes[self.counts > 0], self.counts, name)
        self.priors = self.counts / self.n
        self._repeats = rows is not None and np.bincount(self.rows).max() > 1  # as in a bootstrap sample

        self.means, self.within = np.zeros((self.n_classes, self.p)), np.zeros(self.p)
        self._origin, self._offset, total = np.empty((3, self.p))
        grouped = self.rows[np.argsort(self.y, kind="stable")]
        width = max(64, 16 * _BLOCK // self.n)
        for start in range(0, self.p, width):
            _moments(
                self.X, grouped, self.counts, start, min(start + width, self.p),
                self._origin, self._offset, self.means, self.within, total,
            )  # fmt: skip
        self.center = self._origin + self._offset
        largest = np.sqrt(total.max()) + np.abs(self.center).max()
        if not largest <= MAX_MAGNITUDE:
            scan(self.X, data.column_names)
        varies = total > 0
        if not varies.any():
            refuse_constant()
        # A product with raw X loses the digits by which a column's mean exceeds its spread.
        lengths = np.where(varies, total, np.inf)
        excess = self.n * float((self.center**2 / lengths).max())
        self._far = excess > 1e3
        fits = lengths.min() > 1e-40 and largest < 1e20
        self.rough = (self.n + 4) * 2.0**-24 * (1 if self._far else (1 + excess) ** 0.5) if fits else np.inf
        self._single, self.held = self.X, self.X.dtype == np.float32
        self.scale = varies.astype(np.float64)
        if standardize:
            np.divide(np.sqrt(self.n - 1), np.sqrt(total), out=self.scale, where=varies)
            self.means *= self.scale
            self.within *= self.scale
            self.within *= self.scale

    @cached_property
    def delta(self) -> Array:
        """δ = μ₂ − μ₁."""
        return self.means[1] - self.means[0]

    def norms(self, between: float = 1.0) -> Array:
        """The length of each of `columns`."""
        return np.sqrt(self.within + between**2 * (self.counts @ self.means**2))

    @property
    def tall(self) -> bool:
        """Whether a p × p matrix is small beside X."""
        return self.n >= 8 * self.p

    @cached_property
    def scatter(self) -> Array:
        """WᵀW, for a tall design, by the first of three routes that loses no more than a digit or so.

        A fold's is that of the `whole` less the rows left out; all of X's is XᵀX less the class means'.
        """
        if self._whole is not None:
            rows, scale, scatter = self._whole
            ratio = np.divide(self.scale, scale, out=np.zeros(self.p), where=scale > 0)
            scatter, left = scatter * ratio * ratio[:, None], rows[np.isin(rows, self.rows, invert=True)]
            if len(left) == len(rows) - self.n < self.n and (scatter.diagonal() <= 16 * self.within).all():
                squares, sums = self._squares(left)
                counts = np.bincount(self.data.y[rows])
                return scatter - squares + (sums / counts) @ sums.T
        if self.n == len(self.X) and self.X.dtype == np.float64 and self.X.size * self.p <= 2**35:
            means = self.means + self.center * self.scale
            if (self.counts @ means**2 <= 16 * self.within).all() and (np.diff(self.rows) == 1).all():
                return self.X.T @ self.X * self.scale * self.scale[:, None] - (means.T * self.counts) @ means
        return self._squares(self.rows)[0]

    def whole(self) -> Whole | None:
        """What the designs of this one's folds can start from."""
        return (self.rows, self.scale, self.scatter) if "scatter" in vars(self) else None

    def spread(self, features: Array, values: Array) -> Array:
        """βᵀWᵀWβ, (L, q, q), for L sets of q directions on `features`."""
        flat = values.reshape(values.shape[0] * values.shape[1], -1)
        if self.tall:
            return (flat @ self.scatter[np.ix_(features, features)]).reshape(values.shape) @ values.mT
        fitted, width = np.zeros((len(flat), self.n)), max(16, _BLOCK // self.n)
        for start in range(0, len(features), width):
            fitted += flat[:, start : start + width] @ self.columns(features[start : start + width], 0)
        fitted = fitted.reshape(*values.shape[:2], -1)
        return np.vecdot(fitted[:, None], fitted[:, :, None])

    def columns(self, features: Array, between: float = 1.0, rows: Array | None = None) -> Array:
        """Some columns, as the rows of a float64 array, with the class means shrunk by `between`.

        `between` = 1 gives centred X, and 0 gives W, which has each row's class mean removed.
        `rows` are any rows of X, in place of those in use.
        """
        rows, scale = self.rows if rows is None else rows, self.scale[features]
        out = np.empty((len(features), len(rows)))
        shift = self._offset[features, None] * scale[:, None] + (1 - between) * self.means.T[features]
        _gather(self.X, rows, self.data.y[rows], features, self._origin[features], scale, shift, out)
        return out

    def hold(self) -> None:
        """Many float32 products are coming, so convert X once, if the copy is small."""
        if not self.held and self.X.size <= _HELD and self.rough < np.inf and not self._far:
            self._single, self.held = self.X.astype(np.float32), True

    def products(
        self, vectors: Array, between: float = 1.0, dtype: type = np.float64
    ) -> Iterator[tuple[slice, Array]]:
        """`vectors @ columns(all, between).T` for `vectors` of shape (m, n), in blocks of features.

        The blocks are not yet scaled: the caller multiplies by `scale[features]`, as `dot` does.
        In float32, an entry is off by at most `rough` times the lengths of its vector and centred column.
        """
        if between != 1:
            member = np.eye(self.n_classes)[self.y]
            vectors = vectors - (1 - between) * (vectors @ member / self.counts) @ member.T
        padded: Array = np.zeros((len(vectors), len(self.X)), dtype)
        vectors = vectors - vectors.sum(axis=1, keepdims=True) / self.n
        if self._repeats:
            np.add.at(padded.T, self.rows, vectors.T)
        else:
            padded[:, self.rows] = vectors
        X = self._single if self.held and dtype is np.float32 else self.X
        direct = not self._far and X.dtype == dtype and X.itemsize in X.strides
        width = max(64, min(_BLOCK // 4 // len(padded), (64 if direct else 1) * _BLOCK // len(self.X)))
        for start in range(0, self.p, width):
            features = slice(start, start + width)
            block = X[:, features] - self.center[features] if self._far else X[:, features]
            yield features, padded @ (block if direct else block.astype(dtype))

    def dot(self, vectors: Array, between: float = 1.0) -> Array:
        """`vectors @ columns(all, between).T`, of shape (m, p)."""
        out = np.empty((len(vectors), self.p))
        for features, block in self.products(vectors, between):
            np.multiply(block, self.scale[features], out=out[:, features])
        return out

    def _squares(self, rows: Array) -> tuple[Array, Array]:
        """The outer products, and the sums by class, of some rows less their class means."""
        squares, sums = np.zeros((self.p, self.p)), np.zeros((self.p, self.n_classes))
        height = max(1024, _BLOCK // 2 // self.p)
        for start in range(0, len(rows), height):
            part = rows[start : start + height]
            block = self.columns(np.arange(self.p), 0, part)
            squares += block @ block.T
            if rows is not self.rows:
                sums += block @ np.eye(self.n_classes)[self.data.y[part]]
        return squares, sums


def prepare(X: Any, y: Any, name: str) -> Design:
    """The design of (X, y) for the formulation `name`. X may be a `Design` already, and y is then unused."""
    return X if isinstance(X, Design) else Design(unscanned(X, y, name), name)


@ordered_kernel
def _moments(
    X: Array, grouped: Array, counts: Array, start: int, stop: int,
    origin: Array, offset: Array, means: Array, within: Array, total: Array,
) -> None:  # fmt: skip
    """Sums start from each class's first row, so equal values cancel exactly and offsets cost nothing."""
    tile = 1024 if X.strides[1] <= X.strides[0] else 32
    base, sums, squares = np.empty(tile), np.empty(tile), np.empty(tile)
    for a in range(start, stop, tile):
        b = min(a + tile, stop)
        for j in range(a, b):
            origin[j], offset[j] = X[grouped[0], j], 0.0
        first = 0
        for k in range(len(counts)):
            if counts[k] == 0:
                continue
            row = X[grouped[first], a:b]
            for j in range(b - a):
                base[j], sums[j], squares[j] = row[j], 0.0, 0.0
            for i in range(first, first + counts[k]):
                row = X[grouped[i], a:b]
                for j in range(b - a):
                    step = row[j] - base[j]
                    sums[j] += step
                    squares[j] += step * step
            for j in range(b - a):
                mean = sums[j] / counts[k]
                within[a + j] += squares[j] - mean * sums[j]
                means[k, a + j] = (base[j] - origin[a + j]) + mean
                offset[a + j] += means[k, a + j] * (counts[k] / len(grouped))
            first += counts[k]
        for j in range(a, b):
            total[j] = within[j]
            for k in range(len(counts)):
                means[k, j] -= offset[j]
                total[j] += counts[k] * means[k, j] ** 2


@ordered_kernel
def _gather(
    X: Array, rows: Array, y: Array, features: Array, origin: Array, scale: Array, shift: Array, out: Array
) -> None:
    for a in range(0, len(rows), 32):
        for m in range(len(features)):
            j, zero, unit = np.uint64(features[m]), origin[m], scale[m]
            for i in range(np.uint64(a), np.uint64(min(a + 32, len(rows)))):
                out[m, i] = (X[np.uint64(rows[i]), j] - zero) * unit - shift[m, np.uint64(y[i])]
