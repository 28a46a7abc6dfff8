"""Faults in a number: in λ, in the scale of the answer, or in an option."""

from functools import partial

import numpy as np

from sparseda.core.data import Array
from sparseda.validation.diagnosis.exhibit import Exhibit
from sparseda.validation.diagnosis.imitation import STARTS, Imitation, Imitations

_FLOORS = (0.01, 0.05, 0.1)  # the shares of λ_max at which authors end a path


def scale_faults(exhibit: Exhibit) -> Imitations:
    """A factor that follows the case by a formula, which says more than a fitted value does."""
    lam = exhibit.lam
    for name, factor in _formulas(exhibit).items():
        for words, value in ((f"{name} times", factor), (f"1/[{name}] times", 1 / factor)):
            yield Imitation(f"optimal at {words} the λ given", partial(exhibit.solve, lam=value * lam))
            yield Imitation(f"it is {words} the solution", partial(np.multiply, value, exhibit.exact))

    for text, other_lam in _other_lams(exhibit).items():
        yield Imitation(f"optimal at {text}", partial(exhibit.solve, lam=other_lam))


def _other_lams(exhibit: Exhibit) -> dict[str, float]:
    lam = exhibit.lam
    lams = {
        "λ², the square of the λ given": lam**2,
        "√λ, the root of the λ given": lam**0.5,
        "1/λ, the inverse of the λ given": np.divide(1, lam),
        "the λ given cut to a whole number": np.trunc(lam),
    }
    if not exhibit.asked.formulation.costly:  # A statement's λ_max would take a search.
        asked = exhibit.asked
        lambda_max = asked.certifier.lambda_max(asked.data, **asked.checked_options)
        lams["λ·λ_max: it takes the λ given as a share of λ_max"] = lam * lambda_max
        for share in _FLOORS:
            lams[f"{share:g}·λ_max, wherever the λ given is smaller"] = max(lam, share * lambda_max)
    return lams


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


def fitted_options(exhibit: Exhibit) -> Imitations:
    """Any other value of a numeric option."""
    asked = exhibit.asked

    def with_option(name: str, value: float) -> Array:
        return exhibit.solve(exhibit.X, exhibit.y, exhibit.lam, **{name: value})

    for name, option in asked.formulation.options.items():
        given = asked.options[name]
        if option.flag is float and given is not None:  # `flag` is the type that the command line reads.
            natural_size = given or float(asked.data.spread.mean()) ** option.units
            starts = [(factor * natural_size,) for factor in STARTS]
            text = f"optimal with {name} = {{:.3g}}, not {given:g}"
            yield Imitation(text, partial(with_option, name), starts)
