"""The lessons with their output, as a notebook would show it."""

import ast
import base64
import io
from contextlib import redirect_stdout
from functools import cache
from typing import Any
from unittest.mock import patch

import matplotlib.pyplot as plt

from sparseda import lessons


@cache
def pages(name: str) -> dict[str, str]:
    """The Markdown of a lesson and of its solutions, which go on from the lesson's variables."""
    found, namespace = {}, {"__name__": "lesson"}
    for page in name, f"solutions/{name}":
        found[page] = "\n\n".join(
            f"```python\n{cell.source}\n```\n\n{_output(cell.source, namespace)}"
            if cell.cell_type == "code"
            else cell.source
            for cell in lessons.cells(page)
        )
    return found


def _output(code: str, namespace: dict[str, Any]) -> str:
    """What a cell prints, then its figures, then the value of its last expression."""
    tree, printed, shown = ast.parse(code), io.StringIO(), []
    last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else ast.Constant(None)
    with redirect_stdout(printed), patch.object(plt, "show", lambda: shown.append(_figure())):
        exec(compile(tree, "<cell>", "exec"), namespace)
        value = eval(ast.unparse(last), namespace)
    if value is not None:
        shown.append(value._repr_html_())
    text = f"```{{code-block}} text\n:class: output\n{printed.getvalue()}```" if printed.getvalue() else ""
    return "\n\n".join([text, *(f'```{{raw}} html\n<div class="output">{html}</div>\n```' for html in shown)])


def _figure() -> str:
    figure, svg = plt.gcf(), io.BytesIO()
    figure.savefig(svg, format="svg")
    plt.close(figure)
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return f'<img alt="The figure that this code draws" src="{source}">'
