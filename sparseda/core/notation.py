"""The symbols in a formulation's plain-text mathematics, and which entries of the notation they call for."""

import re
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple
from unicodedata import normalize

from sparseda.core.pages import mathematics, statement, theorem

_NOT_SYMBOLS = re.compile(r"'s\b|Σ(?=_)|(?<!\S)[Aa](?= (?!is\b)\w)|\b[a-z]\.[a-z]\.|\b[A-Za-z]-(?=[a-z]{2})")
_NAME = re.compile(r"([A-Za-z]+|[α-ωΑ-Ω])([\u0300-\u036f]?(?:₀|_max|[_^][α-ω])?)(?:_([a-z]{1,2})(?![a-z]))?")
_SUBJECT = re.compile(r"([^\s,]+)(?= (?:=|is|are|holds) )")


class Term(NamedTuple):
    """One row of `pages/notation.md`."""

    symbol: str
    meaning: str
    code: str


def symbols(text: str) -> set[str]:
    """Each letter that stands for something, with its accent. An index is a symbol of its own."""
    found: set[str] = set()
    for letters, marks, indices in _NAME.findall(_NOT_SYMBOLS.sub(" ", normalize("NFD", text))):
        if (
            len(letters) == 1
            or re.fullmatch("[a-z][A-Z]", letters)
            or (len(letters) == 2 and marks + indices)
        ):
            found |= {*letters[:-1], letters[-1] + marks}
        found |= set(indices) if len(letters) < 5 else set()  # a longer word is a name from the code
    return found


def glossary(names: Sequence[str], code: bool = False) -> list[Term]:
    """The terms that these formulations use and do not define, and those that the terms use in turn."""
    wanted = {symbol for name in names for symbol in _borrowed(name, code)}
    while True:
        terms = [term for term in _terms() if _keys(term) & wanted]
        if not (more := {symbol for term in terms for symbol in symbols(term.meaning)} - wanted):
            return terms
        wanted |= more


def undefined(name: str) -> set[str]:
    """The symbols that neither a formulation's page nor the notation defines."""
    used = _borrowed(name, code=True).union(*(symbols(term.meaning) for term in glossary([name], code=True)))
    return used.difference(*map(_keys, _terms()))


def _borrowed(name: str, code: bool) -> set[str]:
    cells = mathematics(name)
    docstrings = re.findall(r'(?s)"""(.*?)"""', statement(name)) if code else []
    clauses = [cells["Where"], *theorem(name).split(" where ")[1:]]
    own = [*_SUBJECT.findall("; ".join(clauses)), cells["coef"].partition(",")[0]]
    defined = {symbol for subject in own for symbol in symbols(subject) - set("jk")} - {"β", "d̂"}
    return symbols(" ; ".join([*cells.values(), theorem(name), *docstrings])) - defined


def _keys(term: Term) -> set[str]:
    return symbols(re.sub(r"_[jk]", "", term.symbol))


def _terms() -> list[Term]:
    page = (files("sparseda") / "pages" / "notation.md").read_text(encoding="utf-8").replace("`", "")
    return [Term(*row) for row in re.findall(r"(?m)^\| (.*?) \| (.*?) \| ?(.*?) \|$", page)[1:]]
