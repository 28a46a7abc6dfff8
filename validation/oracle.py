"""Judge one answer, or a path of them.

`certify` checks the input, puts the answer on the papers' scale, and has the formulation's certificate
examine it. The verdict rests on that certificate, which calls none of our solvers. They come in only
afterwards: to find a failing answer's true excess and its cause, to give the proof of the exact minimiser a
hint, and to rank a stationary point against the best that is known.
"""

from typing import Any

import numpy as np

from sparseda.core.errors import InputError
from sparseda.core.formulations import Formulation, Name, formulation
from sparseda.core.options import count, grid, nonnegative
from sparseda.core.types import Labels, Matrix, Numbers
from sparseda.validation import conventions
from sparseda.validation.certificates import certifier, options_by_position
from sparseda.validation.certificates.claims import PaperScale
from sparseda.validation.certificates.moments import moments
from sparseda.validation.certificates.verdict import Certificate
from sparseda.validation.judging import Effort, Question, certify_answer, certify_path
from sparseda.validation.standardizing import standardized


@np.errstate(all="ignore")  # an answer may be large enough to overflow, and that is a verdict too
def certify(
    name: Name,
    X: Matrix,
    y: Labels,
    lam: float | Numbers,
    answer: object,
    *,
    tol: float = 1e-8,
    convention: str | conventions.Convention | None = None,
    diagnose: bool = True,
    prove: bool | None = None,
    stationary: bool = False,
    standardize: bool = False,
    ddof: int = 1,
    directions: int | None = None,
    X_new: Matrix | None = None,
    **options: Any,
) -> Certificate:
    """Say whether an answer solves a formulation at λ, and if not, why.

    The verdict rests on a bound on how far the answer's objective is above the minimum, and never on its
    distance from another solver's answer. A bad answer gives a verdict, and not an error.

    Parameters
    ----------
    name : str, Statement or callable
        A formulation, such as "dsda", or a function that returns a convex cvxpy problem: see `Statement`.
    X : array-like or sparse matrix of shape (n, p)
        The samples.
    y : array-like of shape (n,)
        Their class labels.
    lam : float or array-like of shape (n_lams,)
        The penalty λ, or several values of it.
    answer : array-like, Solution or mapping
        The coefficients, a `Solution`, or a mapping with "coef". A mapping may also hold the formulation's
        other parts, "objective", "lambda_max", "decision_intercept", "predictions" and "probabilities". If it
        holds "lam", it is judged at that λ. For several values of `lam`, it is a sequence with one answer for
        each, or with any number that each hold "lam".
    tol : float, default 1e-8
        The relative gap that passes.
    convention : str or Convention, optional
        The package on whose scale both `lam` and `answer` are, such as "glmnet", if not the papers'.
    diagnose : bool, default True
        Whether to look for the cause of a failure, and to prove or rank a stationary point.
    prove : bool, optional
        Whether to prove the exact minimiser, which gives the answer's `error` and its wrong features. By
        default it is as `diagnose`. Only these two may call a solver.
    stationary : bool, default False
        Whether to accept a local minimum where a lower one is known.
    standardize : bool, default False
        Whether the solver divides each column by its standard deviation. `lam` and the options are then for
        those columns, and the coefficients are in X's own units.
    ddof : {0, 1}, default 1
        With `standardize`, a variance has the divisor n − `ddof`.
    directions : int, optional
        How many directions to judge, where they come one at a time. By default, all of them.
    X_new : array-like of shape (m, p), optional
        The rows that the predictions and probabilities are for. By default, those of X.
    **options
        The formulation's own options, such as `ridge` or `weights`.

    Returns
    -------
    Certificate
        The verdict, which is true if the answer passes. For several λ it is that of the worst answer, and its
        `path` holds them all.

    Raises
    ------
    InputError
        If the data, λ or an option is not valid, or a mapping has a key that looks like a misspelt part.

    Examples
    --------
    >>> from sparseda import validation
    >>> X, y = [[0.0], [1.0], [2.0], [3.0]], [0, 0, 1, 1]
    >>> validation.certify("dsda", X, y, 6.0, [1.0]).verdict
    'optimal'
    >>> print(validation.certify("dsda", X, y, 3.0, [1.0]).diagnosis)
    optimal at λ = 6, which is 2 times the λ given: the loss is halved, or the penalty doubled
    """
    is_path = np.iterable(lam) and not isinstance(lam, str)
    lams = grid(lam) if is_path else np.array([nonnegative(lam)])
    question = ask(
        name,
        X,
        y,
        tol=tol,
        convention=convention,
        stationary=stationary,
        standardize=standardize,
        ddof=ddof,
        directions=directions,
        X_new=X_new,
        **options,
    )
    prove = diagnose if prove is None else prove
    effort = Effort(excess=diagnose or prove, prove=prove, diagnose=diagnose)
    if is_path:
        return certify_path(question, lams, answer, effort)
    return certify_answer(question, float(lams[0]), answer, effort)


@np.errstate(all="ignore")
def ask(
    name: Name,
    X: Matrix,
    y: Labels,
    *,
    tol: float,
    convention: str | conventions.Convention | None,
    stationary: bool = False,
    standardize: bool = False,
    ddof: int = 1,
    directions: int | None = None,
    X_new: Matrix | None = None,
    **options: Any,
) -> Question:
    """Check all that `certify` is given but λ and the answer. One question serves any number of answers."""
    problem = formulation(name)
    _check_directions(problem, directions)
    options = problem.filled(options_by_position(problem, options, X, y))
    tol = nonnegative(tol, "tol", positive=True)
    if standardize:
        X, data, sd = standardized(problem, X, y, ddof)
    else:
        data = moments(X, y, problem)
        sd = np.ones(())
    return Question(
        formulation=problem,
        X=X,
        y=y,
        data=data,
        sd=sd,
        options=options,
        scale=_paper_scale(convention, problem, y),
        tol=tol,
        accept_stationary=stationary,
        directions=directions,
        X_new=X_new,
    )


def assert_optimal(
    name: Name, X: Matrix, y: Labels, lam: float | Numbers, answer: object, **settings: Any
) -> Certificate:
    """Certify an answer in a test, and fail the test if the answer does not pass.

    Parameters
    ----------
    name : str, Statement or callable
        A formulation, such as "dsda", or a function that returns a convex cvxpy problem: see `Statement`.
    X : array-like or sparse matrix of shape (n, p)
        The samples.
    y : array-like of shape (n,)
        Their class labels.
    lam : float or array-like of shape (n_lams,)
        The penalty λ, or several values of it.
    answer : array-like, Solution or mapping
        The answer, or one for each λ, in any form that `certify` takes.
    **settings
        Any keyword of `certify`, such as `tol` or `convention`, and the formulation's own options. A test
        needs only the verdict, so `prove` is False unless it is given.

    Returns
    -------
    Certificate
        The verdict, which is a pass.

    Raises
    ------
    AssertionError
        If the answer does not pass. The message is the certificate's whole report.
    InputError
        If the data, λ or a setting is not valid.

    Examples
    --------
    >>> from sparseda import validation
    >>> X, y = [[0.0], [1.0], [2.0], [3.0]], [0, 0, 1, 1]
    >>> validation.assert_optimal("dsda", X, y, 6.0, [1.0]).verdict
    'optimal'
    >>> validation.assert_optimal("dsda", X, y, 6.0, [-1.0])
    Traceback (most recent call last):
    AssertionError: DSDA at λ = 6: wrong (not a solution)...
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    certificate = certify(name, X, y, lam, answer, **{"prove": False, **settings})
    if not certificate.ok:
        raise AssertionError(str(certificate))
    return certificate


def _check_directions(problem: Formulation, directions: int | None) -> None:
    if directions is None:
        return
    count(directions, "directions")
    if not certifier(problem).by_direction:
        title = problem.name.upper()
        raise InputError(f"{title} finds its directions all at once, so none can be judged alone")


def _paper_scale(
    convention: str | conventions.Convention | None, problem: Formulation, y: Labels
) -> PaperScale:
    if convention is None:
        return PaperScale()
    if not isinstance(convention, conventions.Convention):
        convention = conventions.convention(convention, problem.name)
    return PaperScale(float(convention.to_paper_lam(1.0, y)), float(convention.to_paper_coef(1.0, y)))
