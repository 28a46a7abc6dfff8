"""LaTeX as MathML, and the subscripts and superscripts of the mathematics in running text."""

import re

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.writers.html5 import HTML5Translator

from sparseda.explorer.typeset import mathml

BREAKS = r"\\qquad|\n(?=\{\}|\\quad|\\;)"  # where a narrow screen may start a new line
# After one letter, an operator such as max, or a superscript; but not inside a name such as n_features.
SCRIPT = re.compile(
    r"(?:(?<![A-Za-z_][A-Za-z])(?<=[^\s\d_(])|(?<=max)|(?<=min)|(?<=mean)|(?<=\dn))"
    r"(_(?:max|min|[A-Z]{1,4}|[a-z][A-Za-z]?|[α-ω]|\d[a-z]?)|\^[^\W_])(?![A-Za-z])"
)


def setup(app: Sphinx) -> None:
    app.add_html_math_renderer("mathml", (_inline, None), (_block, None))
    app.connect("doctree-resolved", _scripts)


def _inline(writer: HTML5Translator, node: nodes.math) -> None:
    writer.body.append(str(mathml(node.astext())).replace('display="block"', 'display="inline"'))
    raise nodes.SkipNode


def _block(writer: HTML5Translator, node: nodes.math_block) -> None:
    pieces = [mathml(piece) for piece in re.split(BREAKS, node.astext()) if piece.strip()]
    spaces = [" wide" * (gap == r"\qquad") for gap in re.findall(BREAKS, node.astext())] + [""]
    spans = (
        f'<span class="piece{space}">{piece}</span>' for piece, space in zip(pieces, spaces, strict=False)
    )
    writer.body.append(f'<div class="equation">{"".join(spans)}</div>')
    raise nodes.SkipNode


def _scripts(app: Sphinx, tree: nodes.document, name: str) -> None:
    for text in list(tree.findall(nodes.Text)):
        if isinstance(text.parent, nodes.paragraph | nodes.strong | nodes.title | nodes.reference):
            first, *rest = SCRIPT.split(text.astext())
            parts: list[nodes.Node] = [nodes.Text(first)]
            for script, after in zip(rest[::2], rest[1::2], strict=True):
                kind = nodes.subscript if script[0] == "_" else nodes.superscript
                parts += [kind(text=script[1:]), nodes.Text(after)]
            if rest:
                text.parent.replace(text, parts)
