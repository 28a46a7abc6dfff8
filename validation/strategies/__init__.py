"""Labelled problems of each family, as hypothesis strategies and as the seeded series that an audit runs.

`families` lists the kinds of input. `drafts` draws the data, with λ as a share of its range, and `placement`
turns that share into a λ for one formulation.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from hypothesis import strategies as st

from sparseda.core import formulations
from sparseda.core.errors import InputError
from sparseda.core.formulations import Formulation, Name
from sparseda.validation.strategies.case import Case
from sparseda.validation.strategies.drafts import draw_draft, seeded_drafts, with_first_columns
from sparseda.validation.strategies.families import FAMILIES, OWN, Family
from sparseda.validation.strategies.placement import make_well_posed, place_lam

__all__ = ["FAMILIES", "Case", "applicable", "paths", "problems"]

# A limit on the columns is drawn from up to this many. It seldom binds, but lets a failure shrink below its
# family's least width.
_MOST_COLUMNS = 2**20


def problems(name: Name, families: Iterable[str] | None = None, **options: Any) -> st.SearchStrategy[Case]:
    """A hypothesis strategy for problems with one λ.

    Parameters
    ----------
    name : str, Statement or callable
        The formulation, or your own statement of one in cvxpy.
    families : iterable of str, optional
        The kinds of input to draw, from `FAMILIES`. By default, all that suit the formulation and have a
        solution at a positive λ, so "zero_lam" and "no_solution" must be asked for.
    **options
        The formulation's options. λ is placed along the path that they give.

    Returns
    -------
    hypothesis.strategies.SearchStrategy
        A strategy that draws a `Case`.

    Raises
    ------
    InputError
        If a family or an option is unknown, or none of the families suits the formulation.

    Examples
    --------
    >>> from hypothesis import given, settings
    >>> from sparseda import fast, validation
    >>> @given(validation.strategies.problems("pam", families=["balanced", "wide"]))
    ... @settings(max_examples=3, deadline=None)
    ... def test_pam(case):
    ...     answer = fast.pam.solve(case.X, case.y, case.lam)
    ...     validation.assert_optimal("pam", case.X, case.y, case.lam, answer)
    >>> test_pam()
    """
    return _strategy(name, families, options, path=False)


def paths(name: Name, families: Iterable[str] | None = None, **options: Any) -> st.SearchStrategy[Case]:
    """A hypothesis strategy for problems with several values of λ, which are each case's `lams`.

    Parameters
    ----------
    name : str, Statement or callable
        The formulation, or your own statement of one in cvxpy.
    families : iterable of str, optional
        The kinds of input to draw, as for `problems`. Some have λ out of order, or repeated.
    **options
        The formulation's options. λ is placed along the path that they give.

    Returns
    -------
    hypothesis.strategies.SearchStrategy
        A strategy that draws a `Case`.

    Raises
    ------
    InputError
        If a family or an option is unknown, or none of the families suits the formulation.

    Examples
    --------
    >>> from hypothesis import given, settings
    >>> from sparseda import fast, validation
    >>> @given(validation.strategies.paths("pam", families=["unsorted_lams"]))
    ... @settings(max_examples=3, deadline=None)
    ... def test_pam_path(case):
    ...     assert list(fast.pam.path(case.X, case.y, case.lams).lams) == list(case.lams)
    >>> test_pam_path()
    """
    return _strategy(name, families, options, path=True)


def applicable(
    name: Name,
    families: Iterable[str] | None = None,
    *,
    path: bool = False,
    own: bool = False,
    **options: Any,
) -> list[str]:
    """The families of input that suit a formulation.

    Parameters
    ----------
    name : str, Statement or callable
        The formulation, or your own statement of one in cvxpy.
    families : iterable of str, optional
        The families to choose from. By default, all of `FAMILIES`.
    path : bool, default=False
        Whether to include the families that are about the order of a path's λ.
    own : bool, default=False
        Whether to add "own_data", the family of the data that you give to an audit.
    **options
        The formulation's options. With a ridge, for one, there is always a solution.

    Returns
    -------
    list of str
        The families' names, in the order of `FAMILIES`.

    Raises
    ------
    InputError
        If a family is unknown, or none suits the formulation.

    Examples
    --------
    >>> from sparseda.validation import strategies
    >>> strategies.applicable("dsda", ["wide", "many_classes", "balanced"])
    ['balanced', 'wide']
    """
    formulation = formulations.formulation(name)
    asked = _known_families(families)

    def suits(family: Family) -> bool:
        return (
            family.classes[0] <= formulation.classes[1]
            and (family.solvable or formulation.may_lack_solution(options))
            and (family.order == "falling" or path)
        )

    suitable = [key for key, family in FAMILIES.items() if key in asked and key != OWN and suits(family)]
    if own:
        suitable.append(OWN)
    if not suitable:
        subject = f"{formulation.name.upper()} paths" if path else formulation.name.upper()
        raise InputError(f"none of the families {asked} applies to {subject}")
    return suitable


def series(name: Name, family: str, seed: int, path: bool = False, **options: Any) -> Iterator[Case]:
    """The endless cases of one family, which depend on nothing but the arguments."""
    formulation = formulations.formulation(name)
    return (_finish(formulation, draft, options) for draft in seeded_drafts(formulation, family, seed, path))


def _known_families(families: Iterable[str] | None) -> list[str]:
    if families is None:
        return list(FAMILIES)
    names = [families] if isinstance(families, str) else list(families)
    for name in names:
        if name not in FAMILIES:
            raise InputError(f"unknown family {name!r}; choose from {', '.join(FAMILIES)}")
    return names


def _strategy(
    name: Name, families: Iterable[str] | None, options: Mapping[str, Any], path: bool
) -> st.SearchStrategy[Case]:
    formulation = formulations.formulation(name)
    formulation.filled(options)  # An unknown option is refused now, and not at the first draw.
    names = applicable(formulation, families, path=path, **options)
    if families is None:
        names = [family for family in names if not FAMILIES[family].may_refuse]

    @st.composite
    def cases(draw: st.DrawFn) -> Case:
        family = draw(st.sampled_from(names))
        draft = draw_draft(lambda n: draw(st.integers(0, n - 1)), formulation, family, path)
        if families is None:  # Named families keep their shapes.
            draft = with_first_columns(draft, draw(st.integers(1, _MOST_COLUMNS)))
        return _finish(formulation, draft, options)

    return cases()


def _finish(formulation: Formulation, draft: Case, options: Mapping[str, Any]) -> Case:
    return place_lam(formulation, make_well_posed(formulation, draft, options), options).case
