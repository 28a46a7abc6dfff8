"""Faults in a number: in λ, in the scale of the answer, in an option, or in a centroid method's s₀."""

from functools import partial

import numpy as np

from sparseda.core.data import Array
from sparseda.validation.certificates.centroids import deviations
from sparseda.validation.diagnosis.exhibit import Exhibit
from sparseda.validation.diagnosis.imitation import Imitation, Imitations

_STARTS = (0.01, 0.1, 0.5, 2, 10)  # A fit starts from one of these multiples of a number's natural size.


def scale_faults(exhibit: Exhibit) -> Imitations:
    """A factor that follows the case by a formula, which says more than a fitted value does."""
    lam = exhibit.lam
    for name, factor in _formulas(exhibit).items():
        for words, value in ((f"{name} times", factor), (f"1/[{name}] times", 1 / factor)):
            yield Imitation(f"optimal at {words} the λ given", partial(exhibit.solve, lam=value * lam))
            yield Imitation(f"it is {words} the solution", partial(np.multiply, value, exhibit.exact))

    def at_share_of_lambda_max() -> Array:
        asked = exhibit.asked
        return exhibit.solve(lam=lam * asked.certifier.lambda_max(asked.data, **asked.checked_options))

    yield Imitation("optimal at λ², the square of the λ given", partial(exhibit.solve, lam=lam**2))
    yield Imitation("optimal at √λ, the root of the λ given", partial(exhibit.solve, lam=lam**0.5))
    yield Imitation(
        "optimal at 1/λ, the inverse of the λ given", partial(exhibit.solve, lam=np.divide(1, lam))
    )
    yield Imitation("optimal at λ·λ_max: it takes the λ given as a share of λ_max", at_share_of_lambda_max)


def _formulas(exhibit: Exhibit) -> dict[str, float]:
    n, p = exhibit.X.shape
    K = exhibit.asked.data.n_classes
    formulas = {
        "(n − 1)/n": (n - 1) / n,
        "(n − K)/n": (n - K) / n,
        "(n − 1)": n - 1,
        "(n − K)": n - K,
        "p": p,
        "√p": p**0.5,
    }
    if exhibit.coef.ndim == 2:  # With two classes these are constants, which the guesses cover.
        formulas |= {"K": K, "√K": K**0.5, "(K − 1)": K - 1, "√(K − 1)": (K - 1) ** 0.5}
    return formulas


def fitted_constants(exhibit: Exhibit) -> Imitations:
    """Any other value of a numeric option, and of s₀."""
    asked = exhibit.asked

    def with_option(name: str, value: float) -> Array:
        return exhibit.solve(**{name: value})

    for name, option in asked.formulation.options.items():
        given = asked.options[name]
        if option.flag is float and given is not None:  # `flag` is the type that the command line reads.
            natural_size = given or float(asked.data.spread.mean()) ** option.units
            starts = [(factor * natural_size,) for factor in _STARTS]
            text = f"optimal with {name} = {{:.3g}}, not {given:g}"
            yield Imitation(text, partial(with_option, name), starts)

    if asked.formulation.family == "centroid":
        s, s0 = deviations(asked.data)

        def with_s0(value: float) -> Array:
            """Another denominator is the same as a factor on the class means."""
            return exhibit.solve(exhibit.X + asked.data.means[exhibit.y] * ((s + s0) / (s + value) - 1))

        text = f"optimal with s₀ = {{:.3g}}, where the median of the s_j is {s0:.3g}"
        yield Imitation(text, with_s0, [(factor * s0,) for factor in _STARTS], alias="another s₀")
