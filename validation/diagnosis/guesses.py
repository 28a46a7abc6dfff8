"""The problems that a solver may have solved by mistake, the simplest first.

Known slips come first, such as a factor of 2 on λ or standardised columns. After them come guesses with a
number that is fitted to the answer: a factor on λ or on the coefficients, or the value of an option.

The fits use the λ that each selected feature *implies*: the one at which its own optimality condition holds.
Under the right guess these all equal the guess's λ. If a certificate cannot give them, the gap itself is
minimised instead. `problem.implied(c)` lists them for c times the answer. It leaves out the features whose
coefficients are mere traces, so its length can vary.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.linalg import lstsq

from sparseda.core.data import Array
from sparseda.core.formulations import FORMULATIONS
from sparseda.validation.certificates.declaration import Neighbour, Neighbours
from sparseda.validation.certificates.evidence import NEAR, Evidence
from sparseda.validation.certificates.verdict import format_distinct, without_numbers
from sparseda.validation.diagnosis.scalings import Scaling, peer_conventions, usual_slips

# A fitted factor on λ that is under this is round-off, and stands for no penalty at all.
_NO_PENALTY = 1e-9

# A search for a factor covers these powers of ten. Each step costs a solve, so it takes few.
_ANY_FACTOR = (-4, 4)
_FACTOR_OVER_1 = (0, 2)
_SEARCH_OPTIONS = {"maxiter": 20, "xatol": 1e-7}

# In that search, distances are capped near this, so that an infinite one still slopes towards a factor of 1.
_CAPPED_DISTANCE = 1e6

# Enough rounds of reweighting for a few outliers to lose their say in a fit.
_REWEIGHTINGS = 8


class Guess(NamedTuple):
    """The claim that the answer is `scaling.coef` times `problem`'s solution at `scaling.lam` times λ."""

    problem: Neighbour
    scaling: Scaling

    @property
    def coef(self) -> Array:
        """The coefficients that would solve the problem."""
        return self.problem.coef / self.scaling.coef

    @property
    def n_fitted(self) -> int:
        """How many of its numbers were fitted to the answer."""
        return self.problem.n_fitted + self.scaling.n_fitted

    @property
    def name(self) -> tuple[object, ...]:
        """What tells this mistake from others, whatever the case and the numbers that were fitted to it."""
        scaling = self.scaling
        reason = without_numbers(scaling.reason) if scaling.n_fitted else scaling.reason
        return _problem_name(self.problem), reason, scaling.lam != 1, scaling.coef != 1, scaling.n_fitted

    def on(self, asked: Neighbour) -> Iterator["Guess"]:
        """The same mistake on another case. Numbers that were fitted keep their values."""
        own = self.problem
        problems = [
            each for each in (asked, *_neighbours(asked)) if _problem_name(each) == _problem_name(own)
        ]
        if own.n_fitted and not problems:  # The fit was of an option, or of a statement's ridge.
            problems = [replace(own, data=asked.data, coef=asked.coef)]
        scalings = [self.scaling]
        if not self.scaling.n_fitted:
            scalings = [Scaling(), *peer_conventions(asked), *usual_slips(asked)]
        candidates = (Guess(problem, scaling) for problem in problems for scaling in scalings)
        return (guess for guess in candidates if guess.name == self.name)


def _problem_name(problem: Neighbour) -> str:
    return without_numbers(problem.text) if problem.n_fitted else problem.text


def guesses(asked: Neighbour, lam: float, tol: float, exact: Array | None) -> Iterator[Guess]:
    """Those with no fitted number come first. `exact` solves the problem asked, if it is not None."""
    neighbours = list(_neighbours(asked))
    yield from _known_slips(asked, neighbours)

    # A fit needs at least as many selected features as it has numbers, and some need one more.
    n_selected = int(np.count_nonzero(asked.effects))  # An effect is a feature's size, free of its units.
    yield from _with_implied_lam(asked, lam, sign=1.0)
    fits = [*_with_other_options(asked, lam, n_selected), *_with_rescaled_coef(asked, lam, exact, n_selected)]
    yield from sorted(fits, key=lambda guess: guess.n_fitted)
    if n_selected > 1:
        yield from _with_implied_lam(asked, lam, sign=-1.0)
        for problem in neighbours:
            yield from _with_implied_lam(problem, lam, sign=1.0)
    if asked.certifier.implied is None:
        yield from _by_minimising_the_gap(asked, lam, tol, n_selected)


def _known_slips(asked: Neighbour, neighbours: list[Neighbour]) -> Iterator[Guess]:
    """Each usual scaling, then each neighbouring problem: alone, and on another package's scale."""
    conventions = peer_conventions(asked)  # the scales that known packages use on purpose
    for scaling in conventions + usual_slips(asked):
        yield Guess(asked, scaling)
    for problem in neighbours:
        yield Guess(problem, Scaling())
        if problem.formulation is asked.formulation:
            for scaling in conventions:
                yield Guess(problem, scaling)


def _neighbours(asked: Neighbour) -> Neighbours:
    """The formulation's own likely mistakes, and then those that any solver can make."""
    for mistake in asked.certifier.mistakes:
        yield from mistake(asked)
    yield from _with_standardised_columns(asked)
    if asked.coef.ndim == 2 and asked.coef.shape[0] == asked.coef.shape[1]:
        yield asked.with_coef("once transposed, so that the features are in columns", asked.coef.T)
    yield from _other_formulations(asked)


def _with_standardised_columns(asked: Neighbour) -> Neighbours:
    data = asked.data  # Its `spread` is each column's standard deviation, with the divisor n.
    factors_on_spread = {"ddof 1": (data.n / (data.n - 1)) ** 0.5, "ddof 0": 1.0, "to length 1": data.n**0.5}
    for how, factor in factors_on_spread.items():
        sd = np.where(data.spread > 0, factor * data.spread, 1.0)
        text = f"for standardised columns ({how})"
        scaled = asked.with_data(
            text, within=data.within / sd, means=data.means / sd, center=data.center / sd
        )
        yield scaled
        if asked.formulation.family == "direction":
            yield scaled.with_coef(f"{text}, with the coefficients put back in X's units", asked.coef * sd)


def _other_formulations(asked: Neighbour) -> Neighbours:
    """Each other formulation that suits the data, and whose answers have as many entries."""
    data = asked.data
    for other in FORMULATIONS.values():
        shape = other.coef_shape(data.n_classes, data.n_features)
        suits_data = data.n_classes == 2 or not other.two_class
        if other is not asked.formulation and suits_data and np.prod(shape) == asked.coef.size:
            text = f"for {other.name.upper()} rather than {asked.formulation.name.upper()}"
            yield Neighbour(other, data, other.defaults, asked.coef.reshape(shape), text)


def _with_implied_lam(problem: Neighbour, lam: float, sign: float) -> Iterator[Guess]:
    """The λ that the answer itself implies, once it is multiplied by `sign`."""
    if lam == 0 or not np.isfinite(problem.coef).all():
        return
    implied = problem.implied(sign)
    if len(implied):
        factor = float(np.median(implied)) / lam
        yield Guess(problem, Scaling(lam=factor if factor > _NO_PENALTY else 0.0, coef=sign, n_fitted=1))


def _with_rescaled_coef(
    asked: Neighbour, lam: float, exact: Array | None, n_selected: int
) -> Iterator[Guess]:
    """A factor on the answer: alone, with its inverse on λ, and with any other factor on λ."""
    for sign in (1, -1):
        if exact is not None and exact.any():
            ratio = float(np.abs(asked.coef).sum() / np.abs(exact).sum())
            yield Guess(asked, Scaling(coef=sign * ratio, n_fitted=1))

        # In most formulations, each feature of c·sign·coef implies λ·(a + c·b). Two values of c give a and b.
        at_1 = asked.implied(sign)
        at_2 = asked.implied(2 * sign)
        if not (lam and len(at_1) == len(at_2) > 0 and np.isfinite([at_1, at_2]).all()):
            continue
        a = (2 * at_1 - at_2) / lam
        b = (at_2 - at_1) / lam

        # Each fit finds the c for which c·sign·coef is a solution, so the answer is sign/c times that one.
        # A fit of c = 0 becomes NaN, which rules its guess out.
        c = _robust_fit(1 - a, b)[0] or np.nan  # a + c·b = 1
        yield Guess(asked, Scaling(coef=sign / c, n_fitted=1))
        if n_selected > 1:
            c = _robust_fit(a, 1 - b)[0] or np.nan  # a + c·b = c
            reason = ""
            regresses_on_coded_classes = asked.certifier.code_distance is not None
            if regresses_on_coded_classes:  # Scaling the codes of y scales both the solution and its λ.
                reason = f"another coding of y, {1 / abs(c):.4g} times as far apart"
            yield Guess(asked, Scaling(lam=c, coef=sign / c, reason=reason, n_fitted=1))
        if n_selected > 2:
            c, factor = _robust_fit(a, -b, np.ones(len(b)))  # a + c·b = factor
            yield Guess(asked, Scaling(lam=factor, coef=sign / (c or np.nan), n_fitted=2))


def _with_other_options(asked: Neighbour, lam: float, n_selected: int) -> Iterator[Guess]:
    """Another value of a numeric option, such as a ridge, in which the implied λ is linear."""
    implied = asked.implied()
    for name, option in asked.formulation.options.items():
        is_one_number = option.flag is float  # `flag` is the type that the command line reads.
        if not is_one_number or asked.options[name] is None or len(implied) < 2:
            continue
        given = float(asked.options[name])
        # The step has the option's natural size. The option is in X's units to the power `units`.
        step = given or float(asked.data.spread.max()) ** option.units
        after_step = asked.with_options("", **{name: given + step}).implied()
        if len(after_step) != len(implied) or not np.isfinite([implied, after_step]).all():
            continue
        slopes = (after_step - implied) / step

        # Fit implied + change·slopes = λ, and then the same with any factor on λ.
        fits = [(_robust_fit(lam - implied, slopes)[0], Scaling())]
        if lam and n_selected > 2:
            change, factor = _robust_fit(implied, -slopes, np.full(len(implied), lam))
            fits.append((change, Scaling(lam=factor, n_fitted=1)))
        for change, scaling in fits:
            value = given + change
            if 0 < value < np.inf:
                text = f"with {name} = {format_distinct(value, given, 3)}, not {given:g}"
                yield Guess(replace(asked.with_options(text, **{name: value}), n_fitted=1), scaling)


def _robust_fit(target: Array, *columns: Array) -> list[float]:
    """The coefficients of `target` on `columns`, with large errors weighted down.

    Plain least squares would not do, since features that an iteration has yet to drop fit nothing.
    """
    design = np.column_stack(columns)
    units = np.abs(design).max(axis=0)
    units = np.where(units > 0, units, 1)
    design = design / units
    weights = np.ones(len(target))
    for _ in range(_REWEIGHTINGS):
        solution = lstsq(design * weights[:, None], target * weights)[0]
        errors = np.abs(target - design @ solution)
        typical = np.median(errors)
        if not typical > 0:
            break
        weights = typical / np.maximum(errors, typical)
    return (solution / units).tolist()


def _by_minimising_the_gap(asked: Neighbour, lam: float, tol: float, n_selected: int) -> Iterator[Guess]:
    """A factor on λ, the same factor on both λ and the answer, and a stray ridge."""
    as_asked = asked.examine(lam, tol)
    if lam:
        factor = _best_factor(lambda f: asked.examine(f * lam, tol), as_asked, _ANY_FACTOR)
        if factor:
            yield Guess(asked, Scaling(lam=factor, n_fitted=1))
    if n_selected < 2:
        return

    factor = _best_factor(lambda f: asked.examine(f * lam, tol, coef=f * asked.coef), as_asked, _ANY_FACTOR)
    if factor:
        reason = "another coding of y, or of the target"
        yield Guess(asked, Scaling(lam=factor, coef=1 / factor, reason=reason, n_fitted=1))

    with_ridge = asked.certifier.with_ridge
    if with_ridge is None:
        return
    # A ridge of unit·(f − 1) makes the answer's objective about f times as large.
    unit = abs(as_asked.objective) / float((asked.coef**2).sum())
    factor = _best_factor(
        lambda f: with_ridge(asked, unit * (f - 1)).examine(lam, tol), as_asked, _FACTOR_OVER_1
    )
    if factor:
        ridge = unit * (factor - 1)
        text = f"with a ridge of {ridge:.3g} added to the objective"
        yield Guess(replace(with_ridge(asked, ridge), text=text, n_fitted=1), Scaling())


def _best_factor(
    examine: Callable[[float], Evidence], at_1: Evidence, exponents: tuple[int, int]
) -> float | None:
    """The factor, between two powers of ten, at which `examine` finds the least distance.

    A distance is the relative gap, or the worst broken condition if that is larger. The factor is None if a
    parabola through the distances near a factor of 1 promises too little for a search.
    """
    from scipy.optimize import minimize_scalar  # slow to load, and a right answer does not need it

    def distance(exponent: float) -> float:
        return min(examine(10**exponent).distance, _CAPPED_DISTANCE + abs(exponent))

    if at_1.distance == np.inf:
        return None
    if at_1.distance < NEAR:  # Such an answer may be merely inexact, and then no factor helps.
        # A gap is about the square of the error in a factor, so two such steps stay short of that error.
        step = at_1.distance**0.5 / 5
        a, b, c = np.polyfit([0, 1, 2], [at_1.distance, distance(step), distance(2 * step)], 2)
        if a > 0:
            gains_under_a_third = b * b / (4 * a) < c / 3
            vertex_is_out_of_range = b > 0 and exponents[0] == 0
            if gains_under_a_third or vertex_is_out_of_range:
                return None
    return 10 ** float(minimize_scalar(distance, bounds=exponents, options=_SEARCH_OPTIONS).x)
