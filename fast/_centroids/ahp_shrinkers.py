"""AHP's three kinds of answer. For one feature with contrasts d, where d̂_k = γ·θ_k and γ ≥ 0, it states

    min ½‖d − γ·θ‖² + cost·γ + λ·Σ_k w_k·|θ_k|,    with cost = λ_γ·w^γ and w = w^θ.

The adaptive weights are w_k = 1/|d_k| and w^γ = 1/max_k|d_k|. The published iteration starts from
θ = sign(d), and each round takes the exact step in γ and then the one in θ:

    γ ← (⟨θ, d⟩ − cost)₊/‖θ‖²,        |d̂_k| ← (|d_k| − λ·w_k/γ)₊.

The answer is the global minimum, or its limit when λ_γ = 0, or the iteration after some rounds.
"""

from typing import NamedTuple

import numpy as np

from sparseda.core.data import Array
from sparseda.fast._centroids.hierarchy import minimise
from sparseda.fast._centroids.shrinker import CACHED_CELLS, Penalty, Shrinker, largest_finite
from sparseda.fast._common import grid
from sparseda.fast._common.cached import cached_property

_LEAST_CONTRAST = 1e-100  # The adaptive weight of a contrast of 0 is its inverse, whose square is finite.
_WORKING_ARRAYS = 8  # about as many arrays of a block's size as are in use at once
_FIRST_DESCENT = 2**20  # A search for λ_max divides by this until it finds a λ that keeps something.


class Terms(NamedTuple):
    """The data of m features' problems. An entry that an infinite weight removes has a target of 0."""

    target: Array  # |d|, of shape (K, m)
    cost: Array  # λ_γ·w^γ, of shape (m,), and finite
    w: Array  # w^θ, of shape (K, m), and finite


class HierarchicalShrinker(Shrinker):
    """What the three answers share. By default an entry's critical λ is that of the first round."""

    @property
    def critical(self) -> Array:
        critical, _ = self._critical_and_lambda_max
        return critical

    def lambda_max(self) -> float:
        _, lambda_max = self._critical_and_lambda_max
        return lambda_max

    @cached_property
    def _critical_and_lambda_max(self) -> tuple[Array, float]:
        """Both come from the entries' critical λ, since a feature with an unpenalised entry never leaves."""
        n_features = self.d.shape[1]
        critical = np.empty(n_features)
        lambda_max = 0.0
        n_blocks = 1 + _WORKING_ARRAYS * self.d.size // CACHED_CELLS
        for features in np.array_split(np.arange(n_features), n_blocks):
            by_entry = self._critical_by_entry(features)
            critical[features] = by_entry.max(axis=0)
            lambda_max = max(lambda_max, self._last_change(by_entry))
        return critical, lambda_max

    def _last_change(self, critical_by_entry: Array) -> float:
        """The largest λ at which the answer on a block of features changes."""
        return largest_finite(critical_by_entry)

    def _critical_by_entry(self, features: Array) -> Array:
        """The λ from which each entry is 0. After the first round, that is |d_k|·γ/w_k."""
        target, cost, w = self._terms(features)
        products = target * self._first_gamma(features, cost)
        with np.errstate(divide="ignore", over="ignore"):
            return np.divide(products, w, out=products, where=products > 0)

    def _first_gamma(self, features: Array, cost: Array) -> Array:
        """γ after the first step, from θ = ±1 in every class."""
        return np.maximum(np.abs(self.d[:, features]).sum(axis=0) - cost, 0) / len(self.d)

    def _terms(self, features: Array) -> Terms:
        target = np.abs(self.d.take(features, axis=1))
        lam_gamma = self.options["lam_gamma"]
        if self.options["weights"] is None:  # They are adaptive.
            w_theta = 1 / np.maximum(target, _LEAST_CONTRAST)
            return Terms(target, lam_gamma * w_theta.min(axis=0), w_theta)
        w_gamma, w_theta = (weights.take(features, axis=-1) for weights in self.options["weights"])
        target[np.isinf(w_gamma) | np.isinf(w_theta)] = 0
        return Terms(target, lam_gamma * np.nan_to_num(w_gamma, posinf=1), np.nan_to_num(w_theta, posinf=1))

    def _factored_penalty(self, value: float, features: Array, gamma: Array, theta: Array) -> Penalty:
        """The penalty with γ and θ over all features, given γ and |θ| on some."""
        all_gamma = np.zeros(self.d.shape[1])
        all_gamma[features] = gamma
        all_theta = np.zeros(self.d.shape)
        all_theta[:, features] = self.signed(features, theta)
        return Penalty(value, all_gamma, all_theta)


class GlobalMinimum(HierarchicalShrinker):
    """For a given d̂ the penalty is cost·γ + P/γ, with P = λ·Σ_k w_k|d̂_k|. Its least value is 2√(cost·P).

    That leaves a problem in d̂ alone, which `hierarchy.minimise` solves.
    """

    def _critical_by_entry(self, features: Array) -> Array:
        """Each penalised entry gets the λ from which all of its feature's penalised entries are 0."""
        target, cost, w = self._terms(features)
        _, critical = minimise(target, cost, w, np.empty(0))
        return np.where(target > 0, np.where(w > 0, critical, np.inf), 0)

    def shrink(self, features: Array, lams: Array) -> Array:
        target, cost, w = self._terms(features)
        # The copy is contiguous and writable whatever `lams` is, so one compiled version serves.
        magnitudes, _ = minimise(target, cost, w, lams.copy())
        return magnitudes

    def penalty(self, features: Array, magnitudes: Array, lam: float) -> Penalty:
        _, cost, w = self._terms(features)
        P = lam * (w * magnitudes).sum(axis=0)
        value = 2 * np.sqrt(cost) @ np.sqrt(P)
        if not (cost.all() and P.all()):  # Some γ goes to 0 or to infinity, so there are no factors.
            return Penalty(value)
        gamma = np.sqrt(P / cost)
        return self._factored_penalty(value, features, gamma, magnitudes / gamma)


class Limit(HierarchicalShrinker):
    """With λ_γ = 0, γ grows without bound, so a feature that outlasts the first round ends unshrunk."""

    def _last_change(self, critical_by_entry: Array) -> float:
        """Features leave whole, so one with an unpenalised entry never changes."""
        return largest_finite(critical_by_entry.max(axis=0))

    def shrink(self, features: Array, lams: Array) -> Array:
        is_kept = lams[:, None] < self.critical[features]
        return self._terms(features).target[:, None] * is_kept

    def penalty(self, features: Array, magnitudes: Array, lam: float) -> Penalty:
        return Penalty(0.0)


class FixedRounds(HierarchicalShrinker):
    """The published iteration. Later rounds drop more than the first, so `critical` is an upper bound."""

    def _iterate(self, features: Array, lams: Array) -> tuple[Array, Array]:
        """γ, of shape (L, m), and |d̂|, of shape (K, L, m), after the rounds.

        The steps are written in d̂ = γθ, which stays in range as γ grows. Once a feature is dropped they
        give NaN, which `np.fmax` turns into 0.
        """
        target, cost, w = self._terms(features)
        gamma = np.broadcast_to(self._first_gamma(features, cost), (len(lams), len(features)))
        target = target[:, None]
        thresholds = lams[:, None] * w[:, None]
        # This mask makes the first round agree with the critical values, however they are rounded.
        outlasts_first_round = lams[:, None] < self._critical_by_entry(features)[:, None]
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            magnitudes = np.fmax(target - thresholds / gamma, 0) * outlasts_first_round
            for _ in range(self.options["rounds"] - 1):
                overlap = (magnitudes * target).sum(axis=0)
                gamma = gamma * np.fmax((overlap - cost * gamma) / (magnitudes**2).sum(axis=0), 0)
                magnitudes = np.fmax(target - thresholds / gamma, 0)
        return gamma, magnitudes

    def shrink(self, features: Array, lams: Array) -> Array:
        _, magnitudes = self._iterate(features, lams)
        return magnitudes

    def penalty(self, features: Array, magnitudes: Array, lam: float) -> Penalty:
        # A dropped feature can still be paying for its last γ, so all the features are needed.
        all_features = np.arange(len(self.critical))
        gammas, all_magnitudes = self._iterate(all_features, np.array([lam]))
        gamma = gammas[0]
        theta = all_magnitudes[:, 0]
        np.divide(theta, gamma, out=theta, where=gamma > 0)
        _, cost, w = self._terms(all_features)
        value = cost @ gamma + lam * (w * theta).sum()
        return self._factored_penalty(value, all_features, gamma, theta)

    def sizes(self, lams: Array) -> Array:
        lams, given_order = grid.descending(lams)
        sizes = np.zeros(len(lams), dtype=np.intp)
        for _, magnitudes in self.blocks(lams):
            n_covered = magnitudes.shape[1]  # A block covers the last values of λ.
            sizes[len(lams) - n_covered :] += magnitudes.any(axis=0).sum(axis=1)
        return sizes[given_order]

    def lambda_max(self) -> float:
        """Bisect to neighbouring floats, on the features that keep a penalised entry at the lower end."""
        low = 0.0
        high = super().lambda_max()
        features = np.flatnonzero(self.critical > 0)
        while True:
            middle = (low + high) / 2 if low > 0 else high / _FIRST_DESCENT
            if not low < middle < high:
                return high if low > 0 else 0.0
            magnitudes = self.shrink(features, np.array([middle]))[:, 0]
            is_penalised = (magnitudes * self._terms(features).w).any(axis=0)
            if is_penalised.any():
                low = middle
                features = features[is_penalised]
            else:
                high = middle
