"""Penalised Fisher's LDA: max ‖Aβ‖² − λ·e·‖β‖₁ subject to ‖β‖₂ ≤ 1, one direction at a time.

s_j is column j's within-class standard deviation (divisor n), row k of A is √π_k·(μ_k − x̄)/s, and e is the
square of A's top singular value. For each later direction, A's columns are first projected off the Aβ of
the earlier ones. This file forms A and puts the answers in X's units. `_nonconvex/ascent.py` finds them.
"""

import numpy as np

from sparseda.core import options
from sparseda.core.data import Array
from sparseda.core.solution import Path, Solution, StoredPath, merged
from sparseda.core.types import Labels, Matrix, Numbers
from sparseda.fast._common.cached import cached_property
from sparseda.fast._common.follower import Follower
from sparseda.fast._common.grid import N_LAMS, RATIO
from sparseda.fast._data.design import Design, prepare
from sparseda.fast._nonconvex.ascent import SETTLED, Ascent

_BATCH_CELLS = 2**18  # values of λ times features in one ascent, whose working arrays then take 2 MB each


def solve(X: Matrix, y: Labels, lam: float, *, rounds: int | None = None) -> Solution:
    """Find K − 1 penalised Fisher directions: max ‖Aβ‖² − λ·e·‖β‖₁ subject to ‖β‖₂ ≤ 1.

    Row k of A is √π_k·(μ_k − x̄)/s, where s holds the within-class standard deviations, and e is the square
    of A's top singular value. Later directions project A off the earlier ones. The maximum is global with
    two classes. With more it is a local one, and never worse than β = 0.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n, p)
        The samples. They are not standardised.
    y : array of shape (n,)
        Their labels, of K classes, which are taken in sorted order.
    lam : float
        The penalty λ, which is 0 or more.
    rounds : int, optional
        Take this many rounds of the published iteration for each direction, in place of the search.

    Returns
    -------
    Solution
        Its `coef` has the rows β/s, of shape (K − 1, p). Its `objectives` are each λ·e·‖β‖₁ − ‖Aβ‖².

    Raises
    ------
    InputError
        If the data or a setting is not valid.
    SolverError
        If an ascent does not settle.

    Examples
    --------
    >>> from sparseda import fast, io
    >>> wine = io.load("wine")
    >>> fast.plda.solve(wine.X, wine.y, lam=0.25).coef.shape
    (2, 13)
    """
    return path(X, y, [options.nonnegative(lam)], rounds=rounds)[0]


def path(
    X: Matrix,
    y: Labels,
    lams: Numbers | None = None,
    *,
    n_lams: int = N_LAMS,
    ratio: float = RATIO,
    rounds: int | None = None,
) -> Path:
    """Solve PLDA at many values of λ. See `solve` for the problem.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n, p)
        The samples. They are not standardised.
    y : array of shape (n,)
        Their labels, of K classes, which are taken in sorted order.
    lams : array of shape (L,), optional
        The values of λ, in any order. By default they fall geometrically from λ_max.
    n_lams : int, default 100
        The length of the default grid.
    ratio : float, default 0.01
        The default grid's last λ, as a share of λ_max.
    rounds : int, optional
        Take this many rounds of the published iteration for each direction, in place of the search.

    Returns
    -------
    Path
        The solutions, in the order of `lams`.

    Raises
    ------
    InputError
        If the data or a setting is not valid.
    SolverError
        If an ascent does not settle.

    Examples
    --------
    >>> from sparseda import fast, io
    >>> wine = io.load("wine")
    >>> fast.plda.path(wine.X, wine.y, n_lams=5).sizes.tolist()
    [0, 13, 13, 13, 13]
    """
    return PathFollower(prepare(X, y, "plda"), rounds).path(lams, n_lams, ratio)


def lambda_max(X: Matrix, y: Labels, *, rounds: int | None = None) -> float:
    """Find the smallest λ at which no direction is found to beat β = 0.

    It is the largest ‖Aβ‖²/(e·‖β‖₁) over ‖β‖₂ = 1, in the notation of `solve`.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n, p)
        The samples. They are not standardised.
    y : array of shape (n,)
        Their labels, of K classes, which are taken in sorted order.
    rounds : int, optional
        As for `solve`. It is checked, but does not change the result.

    Returns
    -------
    float
        λ_max, which starts the default path.

    Raises
    ------
    InputError
        If the data or a setting is not valid.

    Examples
    --------
    >>> from sparseda import fast, io
    >>> wine = io.load("wine")
    >>> round(fast.plda.lambda_max(wine.X, wine.y), 2)
    0.38
    """
    return PathFollower(prepare(X, y, "plda"), rounds).lambda_max


class PathFollower(Follower):
    """Follows the path a stretch of λ at a time, keeping A and what is known of it in between.

    No λ starts from another's answer, since the local maximum would then depend on the grid. An ascent ends
    once it moves by under `settled`·‖A‖.
    """

    def __init__(self, design: Design, rounds: int | None = None, settled: float = SETTLED) -> None:
        self._rounds = design.checked_options("plda", {"rounds": rounds})["rounds"]
        self._deviations = np.sqrt(design.floored_variances(design.within / design.size))
        A = np.sqrt(design.priors)[:, None] * design.means / self._deviations
        self._ascent = Ascent(A, settled)

    @cached_property
    def lambda_max(self) -> float:
        """The smallest λ at which no direction is found to beat β = 0."""
        return self._ascent.lambda_max()

    def advance(self, lams: Array) -> Path:
        """Solve at the next values of λ."""
        n_features = len(self._deviations)
        pieces = []
        batch_objectives = []
        n_batches = min(len(lams), 1 + len(lams) * n_features // _BATCH_CELLS)
        for batch in np.array_split(lams, n_batches):
            betas, objectives = self._ascent.directions(batch, self._rounds)
            selected = np.flatnonzero(betas.any(axis=(0, 1)))
            pieces.append((selected, betas.take(selected, axis=2) / self._deviations[selected]))
            batch_objectives.append(objectives)

        features, coefs = merged(pieces)
        objectives = np.concatenate(batch_objectives)
        return StoredPath(
            lams, n_features, features, coefs, objective=objectives.sum(axis=1), objectives=objectives
        )
