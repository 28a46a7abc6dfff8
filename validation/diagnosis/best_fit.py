"""Which neighbouring problem explains an answer best, and whether chance could explain that.

A *guess* is a problem with a likely mistake in it, and perhaps a factor on λ or on the answer. The guess's
own certificate measures the answer's *distance* from solving it. What counts is the *share*: that distance
over the distance from solving the problem that was asked.

The rival explanation is that the solver stopped early. Its error is then one number for each selected
feature. A guess with k fitted numbers can absorb k of them, and the m that are left are *spare*. It takes
those to a share r of their size by a chance of about r^m. So the fewer features an answer has, the better a
guess must fit before we are *sure* of it.

All that is for one answer alone. An audit has better evidence: it asks whether the guess *predicts* the
solver's answers to fresh cases.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.linalg import svd

from sparseda.core.data import Array
from sparseda.validation.certificates.declaration import Neighbour
from sparseda.validation.certificates.evidence import NEAR, NEGLIGIBLE_CHANGE, Evidence
from sparseda.validation.certificates.verdict import format_distinct
from sparseda.validation.diagnosis.guesses import Guess, guesses
from sparseda.validation.diagnosis.scalings import describe

# The chance that we accept of blaming a mistake for an answer that is only inexact.
_CHANCE = 1e-4

# A solver on its way passes through problems whose λ and solution are this close to those asked.
_ON_THE_WAY = 0.03

# A guess is not worth a certificate if the λ that the features imply is off by more than this share.
_MAX_MISFIT = 0.1

# The problem asked is far off if the λ that the features imply is off by more than this share.
_FAR_MISFIT = 0.5

# A guess must leave no more than this share to be mentioned at all.
_SHARE_TO_MENTION = 1 / 10

# However many features are spare, a guess must leave less than these shares to be sure. One with fitted
# numbers is held to more, since an early stop shrinks the answer along slow directions much as a ridge does.
_SHARE_TO_BE_SURE = 1 / 25
_SHARE_TO_BE_SURE_IF_FITTED = 1 / 100

# If the answer is wrong in any case, only the cause is in doubt. An error this many times smaller will do.
_GAIN_IF_WRONG = 30

# A feature, or a combination of features, carries weight if it has this share of the largest effect.
_CARRIES_WEIGHT = 0.01


class Failed(NamedTuple):
    """An answer whose coefficients fail, with the `evidence` on them in the problem `asked`.

    `exact` is that problem's true solution, if one is known. The answer `is_wrong` if it is far from the
    minimum, whatever the cause.
    """

    asked: Neighbour
    evidence: Evidence
    lam: float
    tol: float
    exact: Array | None
    is_wrong: bool

    @property
    def has_constraint(self) -> bool:
        """Whether the problem has a constraint that rules out an answer of all zeros."""
        return bool(self.asked.examine(self.lam, self.tol, coef=0 * self.asked.coef).broken)


class Fit(NamedTuple):
    """A `guess` that fits the answer. It is `sure` if stopping early could hardly have produced that.

    A guess from another case `is_refitted` if its numbers had to be changed for this one.
    """

    text: str
    distance: float
    sure: bool
    guess: Guess
    is_refitted: bool = False


def best_fit(failed: Failed) -> Fit | None:
    """The simplest guess that fits far better than the problem asked."""
    return _Search(failed).best(guesses(failed.asked, failed.lam, failed.tol, failed.exact))


def predicted_fit(failed: Failed, mistake: Guess) -> Fit | None:
    """The fit of a mistake that was found on another case, if it explains this answer too.

    A fitted number may depend on the case, as (n − 1)/n does. So if it does not serve as it is, it is fitted
    again, provided that enough features are left to bear that out.
    """
    asked, _, lam, tol, exact, _ = failed
    search = _Search(failed)
    share_allowed = _SHARE_TO_MENTION**search.power
    for guess in mistake.on(asked):
        evidence = guess.problem.examine(guess.scaling.lam * lam, tol, coef=guess.coef)
        is_far_nearer = evidence.distance < min(share_allowed * failed.evidence.distance, NEAR)
        if evidence.passes(tol) or (is_far_nearer and not search.fits_other_answers_too(guess, evidence)):
            text = describe(guess.scaling, guess.problem, lam, evidence, tol)
            return Fit(text, evidence.distance, sure=True, guess=mistake)

    if not 0 < mistake.n_fitted < search.n_features:
        return None
    refitted = (guess for guess in guesses(asked, lam, tol, exact) if guess.name == mistake.name)
    fit = search.best(guess for guess in refitted if search.count_spare(guess) > 0)
    return fit._replace(guess=mistake, is_refitted=True) if fit and fit.sure else None


def describe_zero(failed: Failed) -> str | None:
    """What can be said of an answer of all zeros, which solves every guess that has a large enough λ."""
    asked = failed.asked
    lambda_max = asked.certifier.lambda_max(asked.data, **asked.checked_options)
    if not lambda_max > failed.lam:
        return None
    evidence = asked.examine(lambda_max, failed.tol)
    if not evidence.passes(failed.tol):
        return None
    text = f"every coefficient is 0, which is {evidence.quality} only from λ = {lambda_max:.6g}"
    if failed.lam:
        text += f", or {format_distinct(lambda_max / failed.lam, 1, 4)} times the λ given"
    if failed.evidence.cause:
        text += f"; it may be {failed.evidence.cause}"
    return text


class _Search:
    """The tests that a guess must pass, for one failing answer."""

    def __init__(self, failed: Failed) -> None:
        self.asked, self.failed, self.lam, self.tol, self.exact, self.is_wrong = failed
        asked = self.asked
        self.n_features = count_independent_features(asked)

        # Without `implied`, or with one feature, a gap may be the square of an error.
        is_first_order = asked.certifier.implied is not None and self.n_features > 1
        self.power = 1 if is_first_order else 2

        # At a small λ every gap is small, and it is the implied λ that shows the problem asked to be far off.
        self.is_far_off = _misfit(asked, 1, self.lam) > _FAR_MISFIT
        self.has_constraint = failed.has_constraint

    def best(self, candidates: Iterable[Guess]) -> Fit | None:
        """The best of some guesses, which come with the simplest first."""
        best = None
        for guess in candidates:
            evidence = self.examine(guess)
            if evidence is None:
                continue
            sure = self.is_sure(guess, evidence)
            if best is not None and not self.improves_on(best, guess, evidence, sure):
                continue
            if self.fits_other_answers_too(guess, evidence):
                continue
            text = describe(guess.scaling, guess.problem, self.lam, evidence, self.tol)
            best = Fit(text, evidence.distance, sure, guess)
            if sure and evidence.passes(self.tol) and evidence.distance / self.failed.distance <= _CHANCE:
                break
        return best

    def examine(self, guess: Guess) -> Evidence | None:
        """The evidence on the answer under this guess, or None if the guess is not worth a mention."""
        coef = guess.coef
        lam = guess.scaling.lam * self.lam
        if not (np.isfinite(coef).all() and coef.any() and 0 <= lam < np.inf):
            return None
        if self._change(guess) < NEGLIGIBLE_CHANGE:
            return None
        if _misfit(guess.problem, 1 / guess.scaling.coef, lam) > _MAX_MISFIT:
            return None
        evidence = guess.problem.examine(lam, self.tol, coef=coef)
        max_share = 1 if self._is_obvious(guess) else _SHARE_TO_MENTION
        if evidence.distance >= NEAR or evidence.distance / self.failed.distance > max_share:
            return None
        return evidence

    def is_sure(self, guess: Guess, evidence: Evidence) -> bool:
        """Whether an early stop could hardly fit the guess so well."""
        if self._is_obvious(guess):
            return True
        share = evidence.distance / self.failed.distance
        is_on_the_way = self._change(guess) < _ON_THE_WAY
        n_spare = self.count_spare(guess)
        if is_on_the_way:  # the features' errors are then not independent
            n_spare = min(n_spare, 1)
        if share < _share_needed(n_spare, guess.n_fitted) ** self.power:
            return True
        if not self.is_wrong:
            return False
        if evidence.passes(self.tol) and not is_on_the_way:
            return True
        return self.n_features > guess.n_fitted and share < _GAIN_IF_WRONG**-self.power

    def improves_on(self, best: Fit, guess: Guess, evidence: Evidence, sure: bool) -> bool:
        """Whether to prefer this guess. Simpler guesses come first, so a later one must be clearly better."""
        if sure != best.sure:
            return sure
        if guess.n_fitted > best.guess.n_fitted:
            share = _share_needed(self.count_spare(guess), guess.n_fitted)
        elif guess.n_fitted:
            share = _SHARE_TO_MENTION
        else:
            share = 1 / 2
        return evidence.distance < share * best.distance

    def fits_other_answers_too(self, guess: Guess, evidence: Evidence) -> bool:
        """Whether zeros fit the guess as well, or the right answer does. The fit then shows nothing."""
        coef = guess.coef
        others = [0 * coef]
        if self.exact is not None and np.array_equal(coef.ravel(), self.asked.coef.ravel()):
            others.append(self.exact.reshape(coef.shape))
        about_as_near = max(3 * evidence.distance, self.tol / 10)
        lam = guess.scaling.lam * self.lam
        return any(
            guess.problem.examine(lam, self.tol, coef=other).distance <= about_as_near for other in others
        )

    def _is_obvious(self, guess: Guess) -> bool:
        """Whether the problem asked is far off, and the guess is a known slip in it with nothing fitted."""
        return self.is_far_off and not guess.n_fitted and guess.problem.formulation is self.asked.formulation

    def count_spare(self, guess: Guess) -> int:
        """A constraint that a solver meets exactly takes up a feature, unless only the scale is fitted."""
        n_spare = self.n_features - guess.n_fitted
        scale_only = guess.scaling.lam == 1 and guess.problem.options is self.asked.options
        if self.has_constraint and guess.n_fitted > 0 and not scale_only:
            return n_spare - 1
        return n_spare

    def _change(self, guess: Guess) -> float:
        """The guess's relative change to λ and the answer; infinity if it differs in some other way."""
        if guess.problem.data is not self.asked.data or guess.problem.options is not self.asked.options:
            return np.inf
        coef_change = float(np.abs(guess.coef - self.asked.coef).max() / np.abs(guess.coef).max())
        return max(abs(guess.scaling.lam - 1), coef_change)


def _share_needed(n_spare: int, n_fitted: int) -> float:
    """The share of the distance that a guess may leave, if `n_spare` features bear it out."""
    if n_spare <= 0:
        return 0.0
    most = _SHARE_TO_BE_SURE_IF_FITTED if n_fitted else _SHARE_TO_BE_SURE
    return min(_CHANCE ** (1 / n_spare), most)


def count_independent_features(asked: Neighbour) -> int:
    """How many features carry weight in the answer, with copies counted once."""
    data = asked.data
    effects = asked.effects
    used = effects > _CARRIES_WEIGHT * effects.max()
    if asked.formulation.family == "centroid" or not used.any():
        return int(used.sum())
    # These have the same inner products as the centred columns of X.
    columns = np.vstack([data.within[:, used], np.sqrt(data.counts)[:, None] * data.means[:, used]])
    values = svd(columns * (effects[used] / effects.max() / data.spread[used]), compute_uv=False)
    return int((values > _CARRIES_WEIGHT * values[0]).sum())


def _misfit(problem: Neighbour, factor: float, lam: float) -> float:
    """How far from `lam`, relatively, is the λ that most features of `factor`·coef imply; 0 if too few do."""
    implied = problem.implied(factor)
    if lam == 0 or len(implied) < 2:
        return 0.0
    return float(np.median(np.abs(implied / lam - 1)))
