"""Judge a whole solver: search for an input on which it fails, and make that input small.

`search` draws the cases, and `judge` certifies the solver's answer to each. `groups` gathers the failures,
`conclusion` finds their causes, and `shrink` makes a case of each small. `report` holds the result.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from numbers import Integral
from typing import Any

from sparseda.core.data import Data, checked
from sparseda.core.errors import InputError
from sparseda.core.formulations import Formulation, Name
from sparseda.core.options import count, nonnegative
from sparseda.core.types import Labels, Matrix
from sparseda.validation.auditing.causes import Cause
from sparseda.validation.auditing.conclusion import conclude
from sparseda.validation.auditing.counterexample import Counterexample
from sparseda.validation.auditing.judge import Candidate, Judge
from sparseda.validation.auditing.report import Report
from sparseda.validation.auditing.search import Search
from sparseda.validation.auditing.tally import Tally
from sparseda.validation.auditing.tightening import check_parameters
from sparseda.validation.auditing.workers import case_of
from sparseda.validation.strategies import FAMILIES, Case, applicable
from sparseda.validation.strategies.drafts import seeded_drafts
from sparseda.validation.strategies.families import OWN

__all__ = ["Cause", "Counterexample", "Report", "audit", "audit_path"]

# After a serious failure, this share of the patience goes to more cases, and the rest to shrinking.
_SEARCH_SHARE = 0.6

# Fresh cases come from the seed plus this, which no other audit is likely to use.
_FRESH_SEEDS = 2**40


def audit(
    name: Name,
    solve: Candidate,
    *,
    seed: int = 0,
    families: Iterable[str] | None = None,
    data: Iterable[tuple[Matrix, Labels]] = (),
    cases: int | None = None,
    tol: float = 1e-8,
    convention: str | None = None,
    tolerance: str | None = None,
    settings: Mapping[str, float | str | bool] | None = None,
    exact_zeros: bool = False,
    by_size: bool = False,
    patience: float | None = None,
    n_jobs: int | None = None,
    progress: Callable[[Report], object] | None = None,
    **options: Any,
) -> Report:
    """Certify a solver's answers on many kinds of input, and on variants of them.

    Parameters
    ----------
    name : str, Statement or callable
        The formulation, or your own statement of one in cvxpy.
    solve : callable or Command
        The solver, called as `solve(X, y, lam)` with the classes coded from 0. It returns an array, a mapping
        with "coef" or a `Solution`. A mapping with "lam" is judged at that λ. The solver declines an input by
        raising `NotImplementedError`.
    seed : int, default=0
        The same seed gives the same cases.
    families : iterable of str, optional
        The kinds of input, from `strategies.FAMILIES`. By default, all that suit the formulation.
    data : iterable of (X, y), default=()
        Your own data sets. Each gets `cases` draws of λ, in the family "own_data".
    cases : int, optional
        The number of cases in each family. By default 20, or 10 for a statement.
    tol : float, default=1e-8
        The largest relative duality gap that passes.
    convention : str, optional
        The package whose scale the solver uses for λ and the coefficients, such as "glmnet".
    tolerance : str, optional
        The solver's parameter for its own tolerance, if that is not `tol`. After a failure the solver is
        called again with a tighter value, which tells an early stop from a mistake.
    settings : mapping, optional
        Further arguments for the solver, each one number or word. They are no part of the problem.
    exact_zeros : bool, default=False
        Whether to fail an answer that is not exactly 0 where the solution is.
    by_size : bool, default=False
        Whether the solver takes a number of features in place of λ. Its answer must then hold "lam", and
        have that many features, unless a change of 10% in that λ would reach the number.
    patience : float, optional
        The seconds to go on for once the solver is worse than inexact, apart from a case in progress.
        By default 8, or 30 for a statement.
    n_jobs : int, optional
        The number of joblib workers. By default all runs in this process, unless a `parallel_config` says
        otherwise.
    progress : callable, optional
        Called with the unfinished report after each case.
    **options
        The formulation's options, each one number or word. The solver is passed those that it takes. Also
        `stationary`, `directions`, `standardize` and `ddof`, which are as for `certify`.

    Returns
    -------
    Report
        The verdict, the results in each family and, for each distinct failure, a small counterexample.

    Raises
    ------
    InputError
        If a setting or a data set cannot be used. Nothing that the solver raises is passed on.

    Examples
    --------
    >>> from sparseda import fast, validation
    >>> validation.audit("pam", fast.pam.solve, families=["balanced", "wide"], cases=2)
    PAM audit PASSED: passes at tol=1e-08
    >>> def doubles_lam(X, y, lam):
    ...     return fast.pam.solve(X, y, 2 * lam).coef
    >>> validation.audit("pam", doubles_lam, families=["balanced"], cases=2, patience=0).finding
    'wrong'
    """
    options |= _switched_on(exact_zeros=exact_zeros, by_size=by_size)
    judge = Judge(name, tol, convention, options, tolerance, settings)
    return _audit(judge, solve, seed, families, data, cases, patience, n_jobs, progress, is_path=False)


def audit_path(
    name: Name,
    path: Candidate,
    *,
    seed: int = 0,
    families: Iterable[str] | None = None,
    data: Iterable[tuple[Matrix, Labels]] = (),
    cases: int | None = None,
    tol: float = 1e-8,
    convention: str | None = None,
    tolerance: str | None = None,
    settings: Mapping[str, float | str | bool] | None = None,
    exact_zeros: bool = False,
    patience: float | None = None,
    n_jobs: int | None = None,
    progress: Callable[[Report], object] | None = None,
    **options: Any,
) -> Report:
    """Certify every answer along a solver's paths, on many kinds of input and on variants of them.

    Parameters
    ----------
    name : str, Statement or callable
        The formulation, or your own statement of one in cvxpy.
    path : callable or Command
        The solver, called as `path(X, y, lams)` with the classes coded from 0. It returns an answer for each
        λ, in the order given, or any number of mappings that each hold "coef" and "lam". It declines an
        input by raising `NotImplementedError`.
    seed : int, default=0
        The same seed gives the same cases.
    families : iterable of str, optional
        The kinds of input, from `strategies.FAMILIES`. By default, all that suit the formulation.
    data : iterable of (X, y), default=()
        Your own data sets. Each gets `cases` draws of λ, in the family "own_data".
    cases : int, optional
        The number of cases in each family. By default 10, or 3 for a statement.
    tol : float, default=1e-8
        The largest relative duality gap that passes.
    convention : str, optional
        The package whose scale the solver uses for λ and the coefficients, such as "glmnet".
    tolerance : str, optional
        The solver's parameter for its own tolerance, if that is not `tol`. After a failure the solver is
        called again with a tighter value, which tells an early stop from a mistake.
    settings : mapping, optional
        Further arguments for the solver, each one number or word. They are no part of the problem.
    exact_zeros : bool, default=False
        Whether to fail an answer that is not exactly 0 where the solution is.
    patience : float, optional
        The seconds to go on for once the solver is worse than inexact, apart from a case in progress.
        By default 8, or 30 for a statement.
    n_jobs : int, optional
        The number of joblib workers. By default all runs in this process, unless a `parallel_config` says
        otherwise.
    progress : callable, optional
        Called with the unfinished report after each case.
    **options
        The formulation's options, each one number or word. The solver is passed those that it takes. Also
        `stationary`, `directions`, `standardize` and `ddof`, which are as for `certify`.

    Returns
    -------
    Report
        The verdict, the results in each family and, for each distinct failure, a small counterexample.

    Raises
    ------
    InputError
        If a setting or a data set cannot be used. Nothing that the solver raises is passed on.

    Examples
    --------
    >>> from sparseda import fast, validation
    >>> validation.audit_path("pam", fast.pam.path, families=["unsorted_lams"], cases=2)
    PAM path audit PASSED: passes at tol=1e-08
    """
    if options.get("by_size"):
        raise InputError("a path is asked for at values of λ, and cannot be by_size")
    judge = Judge(name, tol, convention, options | _switched_on(exact_zeros=exact_zeros), tolerance, settings)
    return _audit(judge, path, seed, families, data, cases, patience, n_jobs, progress, is_path=True)


def _switched_on(**switches: bool) -> dict[str, bool]:
    """Only those that are true join the options, which a counterexample's file records."""
    return {name: True for name, is_on in switches.items() if is_on}


def _audit(
    judge: Judge,
    candidate: Candidate,
    seed: int,
    families: Iterable[str] | None,
    data: Iterable[tuple[Matrix, Labels]],
    cases: int | None,
    patience: float | None,
    n_jobs: int | None,
    progress: Callable[[Report], object] | None,
    is_path: bool,
) -> Report:
    formulation = judge.formulation
    own_data = _checked_data(formulation, data)
    names = applicable(formulation, families, path=is_path, own=bool(own_data), **judge.problem_options)
    if judge.options.get("by_size"):  # Where there is no solution, there is no size to ask for.
        names = [family for family in names if not FAMILIES[family].may_refuse]
    seed = count(seed, "seed", 0)
    cases = count(_default_cases(formulation, is_path) if cases is None else cases, "cases")
    patience = nonnegative(_default_patience(formulation) if patience is None else patience, "patience")
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be a number of workers, or -1 for one on each core, not {n_jobs!r}")
    check_parameters(candidate, [*judge.settings, *filter(None, [judge.tolerance_name])])

    report = Report(judge, is_path, seed, {family: Tally() for family in names})
    search = Search(
        report,
        candidate,
        drafts={family: seeded_drafts(formulation, family, seed, is_path, own_data) for family in names},
        round_sizes={family: cases * len(own_data) if family == OWN else cases for family in names},
        seconds=_SEARCH_SHARE * patience,
        n_jobs=n_jobs,
        progress=progress,
    )
    search.run()

    def fresh_cases(family: str) -> Iterator[Case]:
        drafts = seeded_drafts(formulation, family, seed + _FRESH_SEEDS, is_path, own_data)
        return (case_of(judge, draft).case for draft in drafts)

    if search.groups:
        groups = list(search.groups.values())
        conclude(report, candidate, groups, fresh_cases, seconds=(1 - _SEARCH_SHARE) * patience)
    return report


def _default_cases(formulation: Formulation, is_path: bool) -> int:
    """A path holds many answers, and a costly certificate solves each problem itself, so both get fewer."""
    if formulation.costly:
        return 3 if is_path else 10
    return 10 if is_path else 20


def _default_patience(formulation: Formulation) -> float:
    return 30.0 if formulation.costly else 8.0


def _checked_data(formulation: Formulation, data: Iterable[tuple[Matrix, Labels]]) -> list[Data]:
    pairs = list(data)
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise InputError("data must be a list of pairs, as in data=[(X, y)]")
    return [checked(X, y, formulation) for X, y in pairs]
