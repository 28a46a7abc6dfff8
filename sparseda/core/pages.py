"""What a formulation's page and its reference file say about it, read as text with no solver loaded."""

import ast
import inspect
import re
import textwrap
from importlib.resources import files

from sparseda.core.formulations import Name, formulation


def mathematics(name: Name) -> dict[str, str]:
    """The rows of the table that opens a formulation's page, as plain text."""
    rows = re.findall(r"^\| (\S.*?) \| (.*) \|$", _opening(name), re.MULTILINE)
    return {label.strip("`"): cell.replace(r"\|", "|") for label, cell in rows}


def latex(name: Name) -> str:
    """The `math` block in the first section of a formulation's page, or "" if it has none.

    Each of its lines is LaTeX that can stand alone, so that a narrow column may break between them.
    """
    block = re.search(r"^```math\n(.*?)\n```$", _opening(name), re.MULTILINE | re.DOTALL)
    return block[1] if block else ""


def statement(name: Name) -> str:
    """The source of a formulation's cvxpy problem, or of the steps that it alternates."""
    if function := (row := formulation(name)).function:
        try:
            return textwrap.dedent(inspect.getsource(getattr(function, "func", function))).rstrip()
        except (OSError, TypeError):
            return "# Python has no source for this function."
    source = (files(row.home) / "reference" / f"{row.name}.py").read_text(encoding="utf-8")
    lines = source.splitlines()
    return "\n\n\n".join(
        "\n".join(lines[node.lineno - 1 : node.end_lineno])
        for node in ast.parse(source).body
        if isinstance(node, ast.FunctionDef) and re.fullmatch(r"problem|[a-z]+_step", node.name)
    )


def _opening(name: Name) -> str:
    if (row := formulation(name)).function:
        return ""
    page = (files(row.home) / "pages" / f"{row.name}.md").read_text(encoding="utf-8")
    return page.split("\n## ")[1]
