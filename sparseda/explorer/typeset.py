"""A formulation's mathematics and code, from its own page and reference file, as HTML."""

import re
from typing import NamedTuple

from latex2mathml.converter import convert
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from sparseda.core import pages
from sparseda.core.formulations import Formulation


class Statement(NamedTuple):
    """`problem` and `where` are in pieces, between which a line may break, and `code` is in lines."""

    row: Formulation
    problem: list[Markup]
    where: list[Markup]
    code: list[Markup]


def statement(row: Formulation) -> Statement:
    """All that a column says before any data are seen."""
    table, latex = pages.mathematics(row.name), pages.latex(row.name).splitlines()
    problem = [mathml(line) for line in latex]
    code = highlight(pages.statement(row.name), PythonLexer(), HtmlFormatter(nowrap=True))
    return Statement(
        row,
        problem or [_scripted(table["Minimise"])],
        [_scripted(clause) for clause in re.split(r"(?<=;) ", table.get("Where", ""))],
        [Markup(line) for line in code.splitlines()],
    )


def mathml(latex: str) -> Markup:
    """As TeX sets it: a browser would stretch each bar to the line's height, and put a limit to the side."""
    markup = convert(re.sub(r"\\(min|max)_", r"\\\1\\limits_", latex), display="block")
    bar = r'<mo stretchy="false" lspace="0" rspace="0">\1</mo>'
    return Markup(re.sub(r"<mo[^>]*>(&#x02016;|&#x0007C;)</mo>", bar, markup))


def _scripted(text: str) -> Markup:
    """Plain mathematics, such as w^θ_kj, with its superscripts and subscripts in place."""
    raised = re.sub(r"\^([^\W_])", r"<sup>\1</sup>", str(escape(text)))
    return Markup(re.sub(r"_([a-zγ]+)", r"<sub>\1</sub>", raised))
