"""Rewrite the generated parts of the manual: `python docs/refresh.py`.

They are each formulation's symbols and cvxpy statement, and the tables that have a row for every formulation.
"""

import re
from pathlib import Path

from sparseda.core.formulations import FORMULATIONS
from sparseda.core.notation import glossary
from sparseda.core.pages import mathematics, objective, statement
from sparseda.validation.certificates import certifier

DOCS = Path(__file__).parent
COLUMNS = ["Problem", "Classes", "Assumes", "Equals", "Use it for"]


def table() -> str:
    rows = [["", *COLUMNS], ["---"] * (1 + len(COLUMNS))]
    for name, formulation in sorted(FORMULATIONS.items(), key=lambda item: item[1].family != "direction"):
        cells = mathematics(name)
        cells["Problem"] = f"{formulation.sense} {objective(name)}"
        if cells["Subject to"] != "nothing":
            cells["Problem"] += f", subject to {cells['Subject to']}"
        link = f"[{name.upper()}](../sparseda/pages/{name}.md)"
        rows.append([link, *(cells[column].replace("|", r"\|") for column in COLUMNS)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def options() -> str:
    names: dict[str, list[str]] = {}
    for name, row in FORMULATIONS.items():
        listed = ", ".join(f"{option}={default!r}" for option, default in row.defaults.items())
        names.setdefault(f"`{listed}`".replace("'", '"') if listed else "none", []).append(name)
    rows = [f"| {', '.join(owners)} | {listed} |" for listed, owners in names.items()]
    return "\n".join(["| formulation | options, with their defaults |", "|---|---|", *rows])


def checked_parts() -> str:
    rows = [
        "| | `coef` | other parts that an answer may hold | its minimiser can be proved |",
        "|---|---|---|---|",
    ]
    for name, row in FORMULATIONS.items():
        shape = "(p,)" if row.two_class else "(K, p)" if row.family == "centroid" else "(K − 1, p)"
        parts = ", ".join(f"`{part}`" for part in certifier(row).parts(3, 1))
        rows.append(f"| {name.upper()} | {shape} | {parts} | {'yes' if row.has_proof else 'no'} |")
    return "\n".join(rows)


def fold_exponents() -> str:
    names: dict[float, list[str]] = {}
    for name, row in FORMULATIONS.items():
        names.setdefault(row.fold(row.defaults) if callable(row.fold) else row.fold, []).append(name.upper())
    rows = [f"| {exponent:g} | {', '.join(names[exponent])} |" for exponent in sorted(names)]
    return "\n".join(["| a | formulations |", "|---|---|", *rows])


def symbols(name: str) -> str:
    opening = (
        "These symbols are from [the notation](notation.md), which also defines the norms and other terms:"
    )
    return "\n".join([opening, "", *(f"- {term.symbol}: {term.meaning}" for term in glossary([name]))])


def refreshed() -> dict[Path, str]:
    """What each page that has a generated part should hold."""
    parts = {
        DOCS / "side-by-side.md": table(),
        DOCS / "api.md": options(),
        DOCS / "appendix" / "certificates.md": checked_parts(),
        DOCS / "appendix" / "fitting.md": fold_exponents(),
    }
    for name in FORMULATIONS:
        link = f"This is the problem in cvxpy, from [`reference/{name}.py`](../../reference/{name}.py):"
        parts[DOCS.parent / "sparseda" / "pages" / f"{name}.md"] = (
            f"{symbols(name)}\n\n{link}\n\n<!-- generated -->\n```python\n{statement(name)}\n```"
        )
    pages = {}
    for page, part in parts.items():
        before, after = re.split(r"(?s)<!-- begin: .*<!-- end -->", page.read_text(encoding="utf-8"))
        pages[page] = f"{before}<!-- begin: written by docs/refresh.py -->\n\n{part}\n\n<!-- end -->{after}"
    return pages


if __name__ == "__main__":
    for page, text in refreshed().items():
        page.write_text(text, encoding="utf-8", newline="\n")
