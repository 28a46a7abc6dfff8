"""The problems that a solver may have solved by mistake. `PARTICULAR` lists those of each formulation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparseda.core.data import Array
from sparseda.core.formulations import FORMULATIONS
from sparseda.validation.certificates import centroids
from sparseda.validation.certificates.moments import Moments


@dataclass(frozen=True, eq=False)
class Neighbour:
    """A problem, and the answer in its terms. `text` says how it differs from the one that was asked."""

    name: str
    data: Moments
    options: dict[str, Any]
    coef: Array
    text: str = ""

    def but(self, text: str, coef: Array | None = None, **moments: Array) -> "Neighbour":
        data = replace(self.data, **moments) if moments else self.data
        return replace(self, text=text, data=data, coef=self.coef if coef is None else coef)

    def using(self, text: str, **options: Any) -> "Neighbour":
        return replace(self, text=text, options={**self.options, **options})


Neighbours = Iterator[Neighbour]


def neighbours(asked: Neighbour) -> Neighbours:
    for mistake in (*PARTICULAR.get(asked.name, ()), _standardised, _transposed, _other_formulations):
        yield from mistake(asked)


def _standardised(asked: Neighbour) -> Neighbours:
    data, n = asked.data, asked.data.n
    for how, factor in (("ddof 1", (n / (n - 1)) ** 0.5), ("ddof 0", 1.0), ("to length 1", n**0.5)):
        sd = np.where(data.spread > 0, factor * data.spread, 1.0)
        text = f"for standardised columns ({how})"
        yield (
            other := asked.but(text, within=data.within / sd, means=data.means / sd, center=data.center / sd)
        )
        if FORMULATIONS[asked.name].family == "direction":
            yield other.but(f"{text}, with the coefficients put back in X's units", asked.coef * sd)


def _transposed(asked: Neighbour) -> Neighbours:
    if asked.coef.ndim == 2 and asked.coef.shape[0] == asked.coef.shape[1]:
        yield asked.but("once transposed, so that the features are in columns", asked.coef.T)


def _other_formulations(asked: Neighbour) -> Neighbours:
    k, p = asked.data.means.shape
    for row in FORMULATIONS.values():
        shape = row.coef_shape(k, p)
        if row.name != asked.name and (k == 2 or not row.two_class) and np.prod(shape) == asked.coef.size:
            text = f"for {row.name.upper()} rather than {asked.name.upper()}"
            yield Neighbour(row.name, asked.data, row.filled({}), asked.coef.reshape(shape), text)


def _no_intercept(asked: Neighbour) -> Neighbours:
    means, center = asked.data.means, asked.data.center
    yield asked.but(
        "for a model with no intercept (X is not centred)", means=means + center, center=0 * center
    )


def _divisor(asked: Neighbour) -> Neighbours:
    data = asked.data
    for name, divisor in (("n", data.n), ("n − 1", data.n - 1)):
        text = f"with the covariance divisor {name} in place of n − K"
        yield asked.but(text, within=data.within * (data.dof / divisor) ** 0.5)


def _total_covariance(asked: Neighbour) -> Neighbours:
    data = asked.data
    centred = data.within + np.repeat(data.means, data.counts, axis=0)
    for name, divisor in (("n − K", data.dof), ("n − 1", data.n - 1), ("n", data.n)):
        text = f"with the total covariance (divisor {name}) in place of the within-class one"
        yield asked.but(text, within=centred * (data.dof / divisor) ** 0.5)


def _fsda(asked: Neighbour) -> Neighbours:
    data = asked.data
    for name, divisor in (("n − 2", data.dof), ("n − 1", data.n - 1)):
        text = f"with the covariance divisor {name} in place of n"
        yield asked.but(text, within=data.within * (data.n / divisor) ** 0.5)
    if abs((level := data.delta @ asked.coef) - 1) > 1e-12:
        yield asked.but(f"once rescaled so that δᵀβ is 1, not {level:.6g}", asked.coef / level)


def _sos(asked: Neighbour) -> Neighbours:
    if ridge := asked.options["ridge"]:
        yield asked.using("with no ridge", ridge=0.0)
        for name, factor in (("half", 0.5), ("twice", 2), ("n times", asked.data.n)):
            yield asked.using(f"with {name} the ridge given", ridge=factor * ridge)
        yield asked.but("once divided by 1 + ridge, the elastic net's rescaling", asked.coef / (1 + ridge))
    else:
        yield asked.using("with a ridge of 1e-6, which is sparseLDA's default", ridge=1e-6)


def _road(asked: Neighbour) -> Neighbours:
    yield asked.but("with wᵀδ in place of wᵀδ/2", means=2 * asked.data.means)
    for gamma in sorted({asked.options["gamma"] * 2, asked.options["gamma"] / 2, 10.0, 1.0}):
        yield asked.using(f"with γ = {gamma:g}", gamma=gamma)


def _scores(asked: Neighbour) -> Neighbours:
    """d is the class means over m_k·(s_j + s₀), so another denominator is the same as other means."""
    data, (s, s0) = asked.data, centroids.deviations(asked.data)
    share = (data.counts / data.n)[:, None]
    for text, factor in (
        ("with a plus sign in m_k = √(1/n_k − 1/n)", np.sqrt((1 - share) / (1 + share))),
        ("with m_k = √(1/n_k), which lacks the − 1/n", np.sqrt(1 - share)),
        ("with no s₀ added to s_j", np.where(s > 0, (s + s0) / s, 1.0)),
        ("with s₀ as the mean of the s_j, not their median", (s + s0) / (s + s.mean())),
        ("with s₀ as the lower of the two middle s_j", (s + s0) / (s + np.quantile(s, 0.5, method="lower"))),
        ("with s₀ as the upper of the two middle s_j", (s + s0) / (s + np.quantile(s, 0.5, method="higher"))),
    ):
        yield asked.but(text, means=data.means * factor)
    unit = centroids.units(data)
    yield asked.but("as shrunken centroids, where d̂ is expected", (asked.coef - data.center) / unit)
    yield asked.but("as offsets from the overall centroid, where d̂ is expected", asked.coef / unit)


def _weights(asked: Neighbour) -> Neighbours:
    for weights in ("unit", "adaptive"):
        yield asked.using(f"with {weights} weights", weights=weights)


def _ahp(asked: Neighbour) -> Neighbours:
    if asked.options["rounds"] is not None:
        yield asked.using("as the global minimum or the limit, not after a number of rounds", rounds=None)
    for lam_gamma in (0.0, 1.0):
        yield asked.using(f"with λ_γ = {lam_gamma:g}", lam_gamma=lam_gamma)
    for rounds in (1, 2, 3, 5, 10, 20):
        yield asked.using(f"as the published iteration, stopped early after round {rounds}", rounds=rounds)


PARTICULAR: dict[str, tuple[Callable[[Neighbour], Neighbours], ...]] = {
    "dsda": (_no_intercept,),
    "fsda": (_fsda,),
    "sos": (_no_intercept, _sos),
    "pam": (_scores, _divisor),
    "alp": (_scores, _divisor, _weights),
    "ahp": (_scores, _divisor, _weights, _ahp),
    "msda": (_divisor, _total_covariance),
    "road": (_divisor, _total_covariance, _road),
    "lpd": (_divisor, _total_covariance),
}
