"""The proof for any `Quadratic`: search from the hint, and then check what was found."""

from flint import fmpq

from sparseda.validation.proofs.checking import group, lasso
from sparseda.validation.proofs.checking.minimiser import Minimiser
from sparseda.validation.proofs.checking.numbers import ends
from sparseda.validation.proofs.checking.quadratic import Quadratic
from sparseda.validation.proofs.searching import group as group_search
from sparseda.validation.proofs.searching import lasso as lasso_search
from sparseda.validation.proofs.searching.hint import Hint


def minimiser(problem: Quadratic, lam: fmpq, hint: Hint) -> Minimiser:
    """One direction is proved in rationals, and several in balls."""
    if len(problem.scales) > 1:
        return group.check(lam, group_search.minimise(problem, lam, hint))
    least, greatest = ends(problem.scales[0])
    low = lasso_search.minimise(*lasso_search.start(problem, hint), lam, least)
    high = low if least == greatest else lasso_search.minimise(low.working_set, low.beta, lam, greatest)
    return lasso.check(lam, low, high)
