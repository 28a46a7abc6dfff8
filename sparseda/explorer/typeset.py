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

    formulation: Formulation
    problem: list[Markup]
    where: list[Markup]
    code: list[Markup]


def statement(formulation: Formulation) -> Statement:
    """All that a column says before any data are seen."""
    problem = [mathml(line) for line in pages.latex(formulation).splitlines()]
    if not problem:
        problem = [_plain_mathematics(f"{formulation.sense} {pages.objective(formulation)}")]
    definitions = pages.mathematics(formulation).get("Where", "")
    where = [_plain_mathematics(clause) for clause in re.split(r"(?<=;) ", definitions)]
    code = highlight(pages.statement(formulation), PythonLexer(), HtmlFormatter(nowrap=True))
    return Statement(formulation, problem, where, [Markup(line) for line in code.splitlines()])


def mathml(latex: str) -> Markup:
    """The LaTeX as MathML, set as TeX would set it.

    Left alone, a browser would put the variable of min or max to its side, and stretch each ‖ and | to the
    height of the line.
    """
    with_limits_below = re.sub(r"\\(min|max)_", r"\\\1\\limits_", latex)
    markup = convert(with_limits_below, display="block")
    any_bar = r"<mo[^>]*>(&#x02016;|&#x0007C;)</mo>"
    tight_bar = r'<mo stretchy="false" lspace="0" rspace="0">\1</mo>'
    return Markup(re.sub(any_bar, tight_bar, markup))


def _plain_mathematics(text: str) -> Markup:
    """A cell of a page's table as HTML. What stands between backticks is code."""
    pieces = []
    for position, piece in enumerate(text.split("`")):
        is_code = position % 2 == 1
        pieces.append(Markup("<code>{}</code>").format(piece) if is_code else _with_scripts(piece))
    return Markup().join(pieces)


def _with_scripts(text: str) -> Markup:
    """Plain mathematics, such as w^θ_kj, with its superscripts and subscripts in place."""
    html = str(escape(text))
    html = re.sub(r"\^([^\W_])", r"<sup>\1</sup>", html)
    html = re.sub(r"_([a-zγ0-9]+)", r"<sub>\1</sub>", html)
    return Markup(html)
