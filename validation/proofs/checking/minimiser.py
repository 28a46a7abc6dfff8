"""What a checker has established."""

from typing import NamedTuple

from sparseda.core.data import Array
from sparseda.validation.proofs.checking.quadratic import Quadratic

# Groups of features whose coefficients differ from one minimiser to another.
StandIns = tuple[tuple[int, ...], ...]


class Minimiser(NamedTuple):
    """The selected `features`, with a row of `values` for each, in rationals or balls.

    It is the only minimiser unless there are `stand_ins`. `problem` is there if it has that form.
    """

    features: Array
    values: Array
    stand_ins: StandIns = ()
    problem: Quadratic | None = None
