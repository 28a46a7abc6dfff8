"""`sparseda show`: the mathematics of each formulation's page, and the code of its reference file."""

import textwrap

import click
from rich import box
from rich.console import Console
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from sparseda.cli.options import named
from sparseda.core.errors import InputError
from sparseda.core.formulations import FORMULATIONS, Formulation
from sparseda.core.notation import glossary
from sparseda.core.pages import latex, mathematics, statement, theorems

LABEL_WIDTH, MATH_WIDTH, CODE_WIDTH = 12, 22, 40  # the least that a column needs, with its padding


@click.command()
@click.argument("names", nargs=-1, metavar="[FORMULATION]...")
@click.option("--code/--no-code", default=True, help="Print the cvxpy statements too.  [default: code]")
@click.option("--latex", "as_latex", is_flag=True, help="Print the problems as LaTeX, for amsmath.")
def command(names: tuple[str, ...], code: bool, as_latex: bool) -> None:
    """Print formulations side by side: the mathematics, the theorems that link them, and the cvxpy code.

    With no name, print all of them. Those that do not fit across the terminal follow below.
    A statement of your own is file.py:function.
    """
    chosen = list({row.function or row.name: row for row in map(named, names or FORMULATIONS)}.values())
    ours = [row.name for row in chosen if not row.function]
    if as_latex:
        if len(ours) < len(chosen):
            raise InputError("a statement of your own has only its code, and no LaTeX")
        click.echo(_latex(ours))
        return
    console = Console()
    for group in _groups(chosen, (console.width - LABEL_WIDTH) // MATH_WIDTH):
        table = _table()
        table.add_column(style="bold", width=LABEL_WIDTH - 2)
        for row in group:
            table.add_column(row.name.upper(), ratio=1, overflow="fold")
        table.add_row("", *(Text(row.title) for row in group))
        columns = [mathematics(row) for row in group]
        for label in max(columns, key=len):
            table.add_row(label, *(Text(column.get(label, "")) for column in columns))
        console.print(table)
    linked = [(name.upper(), theorem) for name, theorem in theorems(ours).items()]
    terms = [(t.symbol, t.meaning + f" [{t.code}]" * bool(code and t.code)) for t in glossary(ours, code)]
    for title, entries in {"Theorems": linked, "Symbols" + " [in the code]" * code: terms}.items():
        if entries:
            table = _table(lines=False)
            table.add_column(style="bold", width=LABEL_WIDTH - 2)
            table.add_column(Text(title), ratio=1, overflow="fold")
            for entry in entries:
                table.add_row(*map(Text, entry))
            console.print(table)
    # Cramped code is worth it only if everything then stands side by side.
    across = console.width // (CODE_WIDTH if console.width >= CODE_WIDTH * len(chosen) else 2 * CODE_WIDTH)
    for group in _groups(chosen if code else [], across):
        table, width = _table(), (console.width + 3) // len(group) - 3
        for row in group:
            table.add_column(
                row.name if row.function else f"reference/{row.name}.py", width=width, overflow="fold"
            )
        table.add_row(*(_highlighted(statement(row), width) for row in group))
        console.print(table)


def _latex(names: list[str]) -> str:
    """One `align*`, and then what its symbols mean as comments, which need no Unicode font."""
    problems = " \\\\\n".join(rf"&\text{{{name.upper()}}} && {latex(name)}" for name in names)
    notes = [f"{name.upper()}: {mathematics(name)['Where']}" for name in names]
    notes += [*theorems(names).values(), *(f"{term.symbol}: {term.meaning}" for term in glossary(names))]
    return "\n".join([r"\begin{align*}", problems, r"\end{align*}", *(f"% {note}" for note in notes)])


def _groups(names: list[Formulation], most: int) -> list[list[Formulation]]:
    most = max(most, 1)
    return [names[i : i + most] for i in range(0, len(names), most)]


def _table(lines: bool = True) -> Table:
    return Table(box=box.MINIMAL, expand=True, show_edge=False, show_lines=lines, pad_edge=False, caption=" ")


def _highlighted(code: str, width: int) -> Text:
    """The code with each long line continued under itself, coloured before it is broken."""
    out = []
    for line in Syntax("", "python", theme="ansi_dark").highlight(code).split():
        indent, start = " " * 6, 0
        pieces = textwrap.wrap(line.plain, max(width, 12), subsequent_indent=indent, break_on_hyphens=False)
        for i, piece in enumerate(pieces or [""]):
            piece = piece.removeprefix(indent) if i else piece
            start = line.plain.index(piece, start)
            out.append(Text(indent if i else "") + line[start : (start := start + len(piece))])
    return Text("\n").join(out)
