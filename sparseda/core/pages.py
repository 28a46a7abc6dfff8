"""What a formulation's page and its reference file say about it, read as text with no solver loaded."""

import ast
import inspect
import re
import textwrap
from collections.abc import Sequence
from importlib.resources import files

from sparseda.core.formulations import FORMULATIONS, Name, formulation


def mathematics(name: Name) -> dict[str, str]:
    """The rows of the table that opens a formulation's page, as plain text, but for its theorem."""
    return {label: cell for label, cell in _rows(name).items() if label != "Theorem"}


def theorem(name: Name) -> str:
    """The statement that links a formulation to another, or "" if its page has none."""
    return _rows(name).get("Theorem", "")


def theorems(names: Sequence[str]) -> dict[str, str]:
    """The theorems on the way from one of these formulations to another, by the page that states each."""
    ways = [_way(name) for name in names]
    links = (name for a in ways for b in ways if a[-1] == b[-1] for name in a if name not in b)
    return {name: theorem(name) for name in links}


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


def _way(name: str) -> list[str]:
    """A formulation, the first other one that its theorem names, and so on."""
    named = map(str.lower, re.findall(r"\b[A-Z]{2,}\b", theorem(name)))
    source = next((other for other in named if other in FORMULATIONS and other != name), None)
    return [name, *(_way(source) if source else [])]


def _rows(name: Name) -> dict[str, str]:
    rows = re.findall(r"^\| (\S.*?) \| (.*) \|$", _opening(name), re.MULTILINE)
    return {label.strip("`"): cell.replace(r"\|", "|") for label, cell in rows}


def _opening(name: Name) -> str:
    if (row := formulation(name)).function:
        return ""
    page = (files(row.home) / "pages" / f"{row.name}.md").read_text(encoding="utf-8")
    return page.split("\n## ")[1]
