"""Thresholded LDA: solve S̃β = δ̃, for the thresholded covariance and mean difference.

δ̃ keeps the entries of δ = μ₂ − μ₁ whose size is above λ. S̃ keeps the diagonal of the pooled covariance Σ̂,
and the other entries whose size is above `cut`. With D the diagonal matrix of standard deviations, the system
is solved as (D⁻¹S̃D⁻¹)·(Dβ) = D⁻¹δ̃. That matrix is the identity except on the "linked" features, which have
an entry off the diagonal. It does not depend on λ, so one factorisation serves the whole path.
"""

import numpy as np

from sparseda.core import options
from sparseda.core.data import MARGIN, Array
from sparseda.core.solution import Path, Solution, StoredPath
from sparseda.core.types import Labels, Matrix, Numbers
from sparseda.fast._common.cached import cached_property
from sparseda.fast._common.follower import Follower
from sparseda.fast._common.grid import N_LAMS, RATIO
from sparseda.fast._data import thresholded
from sparseda.fast._data.design import Design, prepare


def solve(X: Matrix, y: Labels, lam: float, *, cut: float | None = None) -> Solution:
    """Solve S̃β = δ̃, which is LDA on a thresholded covariance and mean difference.

    δ̃ keeps the entries of δ = μ₂ − μ₁ whose size is above λ. S̃ keeps the diagonal of the pooled covariance,
    and the other entries whose size is above `cut`.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n, p)
        The samples. They are not standardised.
    y : array of shape (n,)
        Their labels, of two classes, which are taken in sorted order.
    lam : float
        The threshold λ, which is 0 or more.
    cut : float, optional
        The size that a covariance must exceed. By default it is 4√(log p/n) times the mean variance.

    Returns
    -------
    Solution
        Its `coef` is β, of shape (p,), and its `objective` is ‖β‖².

    Raises
    ------
    InputError
        If the data or a setting is not valid, or if `cut` keeps too many entries to hold in memory.
    NotUniqueError
        If S̃ is singular.

    Examples
    --------
    >>> from sparseda import fast, io
    >>> wine = io.load("wine")
    >>> X = wine.X[:130]  # The first two classes.
    >>> y = wine.y[:130]
    >>> fast.tlda.solve(X, y, lam=2).support.tolist()
    [3, 4, 9, 12]
    """
    return path(X, y, [options.nonnegative(lam)], cut=cut)[0]


def path(
    X: Matrix,
    y: Labels,
    lams: Numbers | None = None,
    *,
    n_lams: int = N_LAMS,
    ratio: float = RATIO,
    cut: float | None = None,
) -> Path:
    """Solve TLDA at many values of λ. See `solve` for the problem.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n, p)
        The samples. They are not standardised.
    y : array of shape (n,)
        Their labels, of two classes, which are taken in sorted order.
    lams : array of shape (L,), optional
        The values of λ, in any order. By default they fall geometrically from λ_max.
    n_lams : int, default 100
        The length of the default grid.
    ratio : float, default 0.01
        The default grid's last λ, as a share of λ_max.
    cut : float, optional
        The size that a covariance must exceed. By default it is 4√(log p/n) times the mean variance.

    Returns
    -------
    Path
        The solutions, in the order of `lams`.

    Raises
    ------
    InputError
        If the data or a setting is not valid, or if `cut` keeps too many entries to hold in memory.
    NotUniqueError
        If S̃ is singular.

    Examples
    --------
    >>> from sparseda import fast, io
    >>> wine = io.load("wine")
    >>> X = wine.X[:130]  # The first two classes.
    >>> y = wine.y[:130]
    >>> fast.tlda.path(X, y, n_lams=5).sizes.tolist()
    [0, 1, 1, 1, 2]
    """
    return PathFollower(prepare(X, y, "tlda"), cut).path(lams, n_lams, ratio)


def lambda_max(X: Matrix, y: Labels, *, cut: float | None = None) -> float:
    """Find the smallest λ at which β = 0, which is max|δ_j|.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n, p)
        The samples. They are not standardised.
    y : array of shape (n,)
        Their labels, of two classes, which are taken in sorted order.
    cut : float, optional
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
    >>> X = wine.X[:130]  # The first two classes.
    >>> y = wine.y[:130]
    >>> round(fast.tlda.lambda_max(X, y), 2)
    596.2
    """
    return PathFollower(prepare(X, y, "tlda"), cut).lambda_max


class PathFollower(Follower):
    """Follows the path a stretch of λ at a time, keeping S̃ and its factors in between."""

    def __init__(self, design: Design, cut: float | None = None) -> None:
        self._design = design
        self._cut = design.checked_options("tlda", {"cut": cut})["cut"]

    @property
    def lambda_max(self) -> float:
        """The smallest λ at which β = 0."""
        return float(np.abs(self._design.delta).max())

    @cached_property
    def covariance(self) -> thresholded.Thresholded:
        """S̃, which is formed when it is first needed."""
        return thresholded.at_cut(self._design, self._cut)

    def advance(self, lams: Array) -> Path:
        """Solve at the next values of λ."""
        design = self._design
        linked = self.covariance.linked
        # A feature that is not linked can be selected only by its own δ_j.
        features = np.union1d(linked, np.flatnonzero(np.abs(design.delta) > lams.min()))
        delta = design.delta[features]
        deviations = self.covariance.deviations[features]
        is_kept = np.abs(delta) > MARGIN * lams[:, None]  # With this margin, rounding decides no tie.
        scaled = np.where(is_kept, delta / deviations, 0.0)  # D⁻¹δ̃ at each λ, and then Dβ
        if len(linked):
            places = np.searchsorted(features, linked)
            scaled[:, places] = self.covariance.solve_linked(scaled[:, places].T).T
        betas = scaled / deviations + 0.0  # Adding 0 turns −0 into 0.
        return StoredPath(lams, design.p, features, betas, objective=np.vecdot(betas, betas))


class SafeCutFollower(PathFollower):
    """The path at a cut that is raised from the default until S̃ is safely positive definite."""

    def __init__(self, design: Design) -> None:
        super().__init__(design)

    @cached_property
    def covariance(self) -> thresholded.Thresholded:
        """S̃, whose `cut` is the one that was chosen."""
        return thresholded.at_safe_cut(self._design)
