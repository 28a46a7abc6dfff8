"""Results as HTML, for a notebook. All text is escaped, and the notebook's theme gives the colours."""

from collections.abc import Sequence
from html import escape
from typing import Any

ROWS = 12


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[Any]], total: int) -> str:
    """A title over `rows`, which are some of `total`."""
    head = "".join(f"<th>{escape(cell)}</th>" for cell in header)
    cells = [[f"{cell + 0:.4g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
    body = "".join(f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>" for row in cells)
    grid = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>" if rows else ""
    more = f"<small>{len(rows)} of {total:,} rows</small>" if total > len(rows) else ""
    return f"<div><b>{escape(title)}</b>{grid}{more}</div>"


def verdict(text: str, ok: bool) -> str:
    """A report whose first line is its verdict, beside a coloured bar."""
    title, _, rest = text.partition("\n")
    bar = f"border-left: 4px solid {'#009e73' if ok else '#d55e00'}; padding-left: 0.8em"
    body = f'<pre style="overflow-x: auto; margin: 0.3em 0">\n{escape(rest)}</pre>'
    return f'<div style="{bar}"><b>{escape(title)}</b>{body}</div>'
