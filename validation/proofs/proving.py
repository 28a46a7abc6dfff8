"""The steps of `prove`: check the input, have the formulation prove its minimiser, and round that."""

from typing import Any

import numpy as np

from sparseda.core.data import Array, Data, refuse_constant, scan, unscanned
from sparseda.core.errors import InputError, NoSolutionError, SolverError
from sparseda.core.formulations import FORMULATIONS, Formulation, Name, formulation
from sparseda.core.options import count, nonnegative
from sparseda.core.solution import Solution
from sparseda.core.types import Labels, Matrix, Numbers
from sparseda.validation.certificates import options_by_position
from sparseda.validation.proofs.checking.data import ExactData, column_ranges
from sparseda.validation.proofs.checking.minimiser import Minimiser
from sparseda.validation.proofs.checking.numbers import (
    NotProvedError,
    ends,
    float_above,
    float_below,
    high_precision,
    nearest_float,
    rational,
    require,
)
from sparseda.validation.proofs.proof import Proof
from sparseda.validation.proofs.searching.hint import Hint

MAX_FEATURES = 300  # The time grows as the fourth power of the support, and is a few seconds here.


def prove(
    name: Name,
    X: Matrix,
    y: Labels,
    lam: float,
    *,
    hint: Solution | Matrix | Numbers | None = None,
    max_features: int = MAX_FEATURES,
    **options: Any,
) -> Proof:
    """Find the exact minimiser of a formulation, and prove it.

    Every float64 is a rational number, so the data, λ and the options state a problem with an exact answer.
    That answer is verified in rationals, or in intervals that are guaranteed to hold the true values.

    Parameters
    ----------
    name : str
        DSDA, FSDA, two-class SOS, PAM, ALP, AHP, ROAD, LPD, MSDA or MGSDA. Any other is not proved.
    X : array-like or sparse matrix of shape (n, p)
        The samples. They are not standardised.
    y : array-like of shape (n,)
        Their class labels.
    lam : float
        The penalty λ, on the papers' scale.
    hint : array-like or Solution, optional
        Approximate coefficients to start from, of which nothing is trusted. By default, those of `fast`.
    max_features : int, default 300
        A direction method whose support is larger is not proved. The time grows as its fourth power.
    **options
        The formulation's own options, such as `ridge` or `weights`.

    Returns
    -------
    Proof
        The support, the coefficients and whether they are unique; or else why nothing was proved.

    Raises
    ------
    InputError
        If the data, λ, an option or the hint is not valid.

    Examples
    --------
    >>> from sparseda import validation
    >>> X, y = [[0.0, 1.0], [1.0, 0.0], [2.0, 1.0], [4.0, 1.0]], [0, 0, 1, 1]
    >>> proof = validation.prove("dsda", X, y, 6.0)
    >>> proof.proved, proof.unique, proof.coef.tolist()
    (True, True, [0.8, 0.0])
    """
    return prove_exactly(formulation(name), X, y, lam, hint, max_features, options)[0]


@np.errstate(all="ignore")  # A bound that overflows clears no feature, and that is all that it does.
def prove_exactly(
    problem: Formulation,
    X: Matrix,
    y: Labels,
    lam: float,
    hint: object,
    max_features: int,
    options: dict[str, Any],
) -> tuple[Proof, Minimiser | None]:
    """The proof, and the minimiser before it was rounded."""
    lam = nonnegative(lam)
    data = checked_data(X, y, problem)
    options = options_by_position(problem, options, X, y)
    checked_options = problem.checked(options, len(data.counts), data.X.shape[1])
    exact = ExactData(data, count(max_features, "max_features"))
    shape = problem.coef_shape(exact.n_classes, exact.p)
    given = None if hint is None else _as_hint(hint, shape)

    def find_hint() -> Hint:
        return given or _as_hint(_solve_with_fast(problem, data, lam, options), shape)

    try:
        require(problem.has_proof, coverage())
        with high_precision():
            statement = problem.witness("validation.proofs")
            minimiser = statement.minimiser(exact, rational(lam), find_hint, **checked_options)
            return _rounded(problem.name, lam, minimiser, shape), minimiser
    except NotProvedError as error:
        return Proof(problem.name, lam, proved=False, reason=str(error)), None


def coverage() -> str:
    """Which formulations can be proved, in words for a message."""
    covered = ", ".join(each.name.upper() for each in FORMULATIONS.values() if each.has_proof)
    return f"proofs cover only {covered}"


def checked_data(X: Matrix, y: Labels, problem: Formulation) -> Data:
    """The data, dense or sparse as they came, or an `InputError` that says why they cannot be used."""
    data = unscanned(X, y, problem)
    scan(data.X, data.column_names)
    if np.array_equal(*column_ranges(data.X)):
        refuse_constant()
    return data


def _solve_with_fast(problem: Formulation, data: Data, lam: float, options: dict[str, Any]) -> Solution:
    try:
        return problem.witness("fast").solve(data.X, data.y, lam, **options)
    except (NoSolutionError, SolverError) as error:
        raise NotProvedError(f"the solver gave no answer to start from: {error}") from None


def _as_hint(answer: object, shape: tuple[int, ...]) -> Hint:
    try:
        coef = np.asarray(answer, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"the hint must be numbers or a Solution, not {answer!r:.100}") from None
    if np.atleast_2d(coef).shape != (1, *shape)[-2:] or not np.isfinite(coef).all():
        raise InputError(f"the hint must be finite numbers of shape {shape}, and has shape {coef.shape}")
    return Hint(np.atleast_2d(coef).T, answer.dual if isinstance(answer, Solution) else None)


def _rounded(name: str, lam: float, minimiser: Minimiser, shape: tuple[int, ...]) -> Proof:
    """The minimiser in floats. A value is rounded correctly if both ends of its ball round alike."""
    coef: Array
    coef, lower, upper = np.zeros((3, minimiser.values.shape[1], shape[-1]))
    correctly_rounded = True
    for (row, k), value in np.ndenumerate(minimiser.values):
        least, greatest = ends(value)
        place = (k, minimiser.features[row])
        lower[place] = float_below(least)
        upper[place] = float_above(greatest)
        coef[place] = 0.0 if least <= 0 <= greatest else nearest_float(least)
        correctly_rounded &= nearest_float(least) == nearest_float(greatest)
    return Proof(
        formulation=name,
        lam=lam,
        proved=True,
        unique=not minimiser.stand_ins,
        support=minimiser.features,
        coef=coef.reshape(shape),
        lower=lower.reshape(shape),
        upper=upper.reshape(shape),
        correctly_rounded=correctly_rounded,
        stand_ins=minimiser.stand_ins,
    )
