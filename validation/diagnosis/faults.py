"""The catalogue of imitations, and a fault as it is carried from one case to another."""

from collections.abc import Iterable, Iterator
from importlib import import_module
from itertools import chain, dropwhile, takewhile
from typing import NamedTuple

import numpy as np

from sparseda.validation.certificates.verdict import without_numbers
from sparseda.validation.diagnosis.answer_faults import answer_faults
from sparseda.validation.diagnosis.centroid_faults import centroid_faults
from sparseda.validation.diagnosis.constant_faults import fitted_options, scale_faults
from sparseda.validation.diagnosis.data_faults import data_faults
from sparseda.validation.diagnosis.exhibit import Exhibit
from sparseda.validation.diagnosis.imitation import Imitation, Imitations, Numbers


class Fault(NamedTuple):
    """The `name` of an imitation that has reproduced an answer with some `numbers`, and a `text` with those.

    A number may depend on the case, as a ridge of 1/√n does. But an early stop can resemble some ridge on
    each case. So the fault `may_refit` its numbers only if the solver is known to be wrong.
    """

    name: str
    numbers: Numbers
    text: str
    may_refit: bool

    @property
    def n_fitted(self) -> int:
        """How many numbers were fitted to the answer."""
        return len(self.numbers)

    def on(self, exhibit: Exhibit) -> "Fault | None":
        """The fault as it shows in another answer, if it reproduces that one too."""
        if not exhibit.differs_clearly:
            return None
        for imitation in _with_name(self.name, exhibit):
            if imitation.reproduces(exhibit, self.numbers):
                return self._replace(text=imitation.text.format(*self.numbers))
            if self.numbers and self.may_refit:
                return next(faults_among([imitation], exhibit, may_refit=True), None)
        return None


def faults_among(imitations: Iterable[Imitation], exhibit: Exhibit, may_refit: bool) -> Iterator[Fault]:
    """The faults of those imitations that reproduce the answer."""
    for imitation in imitations:
        numbers = imitation.fit(exhibit)
        if numbers is not None:
            yield Fault(imitation.name, numbers, imitation.text.format(*numbers), may_refit)


@np.errstate(all="ignore")  # A fault may divide by 0, or overflow.
def fault_named_in(diagnosis: str, exhibit: Exhibit) -> Fault | None:
    """The fault that an earlier diagnosis names, if it reproduces this answer."""

    def is_named(imitation: Imitation) -> bool:
        text = imitation.text.format(*np.ones(imitation.n_fitted))
        return without_numbers(diagnosis).startswith(without_numbers(text))

    if not exhibit.differs_clearly:
        return None
    imitations = chain(simple_imitations(exhibit), further_imitations(exhibit))
    return next(faults_among(filter(is_named, imitations), exhibit, may_refit=True), None)


def simple_imitations(exhibit: Exhibit) -> Imitations:
    """Those that are quick to try: they change λ, the solution, or a step of a closed form."""
    yield from answer_faults(exhibit)
    if exhibit.asked.formulation.family == "centroid":
        yield from centroid_faults(exhibit)
    yield from scale_faults(exhibit)


def further_imitations(exhibit: Exhibit) -> Imitations:
    """Those that change the data or the problem. The ones with numbers to fit come last."""
    yield from data_faults(exhibit)
    # This is imported on use, because it loads cvxpy.
    edits = list(import_module("sparseda.validation.statements.edits").edited_statements(exhibit))
    yield from sorted([*fitted_options(exhibit), *edits], key=lambda imitation: imitation.n_fitted)


def _with_name(name: str, exhibit: Exhibit) -> Imitations:
    """Variants of one fault may share a name, and then they follow one another."""
    imitations = chain(simple_imitations(exhibit), further_imitations(exhibit))
    from_the_first = dropwhile(lambda imitation: imitation.name != name, imitations)
    return takewhile(lambda imitation: imitation.name == name, from_the_first)
