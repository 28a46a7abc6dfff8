"""`sparseda show`: the mathematics of each formulation's page, and the code of its reference file."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence

import click

from sparseda.cli import side_by_side
from sparseda.cli.options import named
from sparseda.cli.side_by_side import SEPARATOR
from sparseda.core.errors import InputError
from sparseda.core.formulations import FORMULATIONS, Formulation
from sparseda.core.notation import glossary
from sparseda.core.pages import latex, mathematics, statement, theorems

LABEL_WIDTH = 10  # That of the longest label, "Subject to".

# The fewest characters across, with the separator, in which mathematics and code can still be read.
MATH_WIDTH = 22
CRAMPED_CODE_WIDTH = 40
CODE_WIDTH = 80


@click.command()
@click.argument("names", nargs=-1, metavar="[FORMULATION]...")
@click.option("--code/--no-code", default=True, help="Print the cvxpy statements too.  [default: code]")
@click.option("--latex", "as_latex", is_flag=True, help="Print the problems as LaTeX, for amsmath.")
def command(names: tuple[str, ...], code: bool, as_latex: bool) -> None:
    """Print formulations side by side: the mathematics, the theorems that link them, and the cvxpy code.

    With no name, print all of them. Those that do not fit across the terminal follow below.
    A statement of your own is file.py:function.
    """
    distinct = {each.function or each.name: each for each in map(named, names or FORMULATIONS)}
    formulations = list(distinct.values())
    with_pages = [each.name for each in formulations if not each.function]
    if as_latex:
        if len(with_pages) < len(formulations):
            raise InputError("a statement of your own has only its code, and no LaTeX")
        click.echo(_latex(with_pages))
        return

    width = shutil.get_terminal_size().columns
    tables = [*_mathematics_tables(formulations, width), *_theorem_and_symbol_tables(with_pages, width)]
    if code:
        tables += _code_tables(formulations, width)
    click.echo("\n\n".join(tables), color=False if os.environ.get("NO_COLOR") else None)


def _latex(names: list[str]) -> str:
    """One `align*`, and then what its symbols mean as comments, which need no Unicode font."""
    problems = " \\\\\n".join(rf"&\text{{{name.upper()}}} && {latex(name)}" for name in names)
    notes = [f"{name.upper()}: {mathematics(name)['Where']}" for name in names]
    notes += theorems(names).values()
    notes += [f"{term.symbol}: {term.meaning}" for term in glossary(names)]
    comments = [f"% {note}" for note in notes]
    return "\n".join([r"\begin{align*}", problems, r"\end{align*}", *comments])


def _mathematics_tables(formulations: list[Formulation], width: int) -> Iterator[str]:
    for group in _groups(formulations, (width - LABEL_WIDTH) // MATH_WIDTH):
        columns = [mathematics(each) for each in group]
        # Each page opens with Minimise or Maximise, so those come first whichever is met first.
        labels = [label for column in columns for label in list(column)[:1]]
        labels += [label for column in columns for label in column]
        rows = [["", *(each.name.upper() for each in group)], ["", *(each.title for each in group)]]
        for label in dict.fromkeys(labels):
            rows.append([label, *(column.get(label, "") for column in columns)])
        yield _labelled_table(rows, width, rule_every_row=True)


def _theorem_and_symbol_tables(names: list[str], width: int) -> Iterator[str]:
    links = [(name.upper(), theorem) for name, theorem in theorems(names).items()]
    if links:
        yield _labelled_table([("", "Theorems"), *links], width)
    terms = glossary(names)
    if terms:
        yield _labelled_table([("", "Symbols"), *terms], width)


def _labelled_table(rows: Sequence[Sequence[str]], width: int, rule_every_row: bool = False) -> str:
    """A column of labels, and equal columns in the rest of the width. The first row is the header."""
    n_columns = len(rows[0]) - 1
    column_width = max((width - LABEL_WIDTH) // n_columns - len(SEPARATOR), 1)
    widths = [LABEL_WIDTH] + [column_width] * n_columns
    cells = []
    for i, (label, *texts) in enumerate(rows):
        wrapped = [side_by_side.prose(text, column_width, bold=i == 0) for text in texts]
        cells.append([side_by_side.prose(label, LABEL_WIDTH, bold=True), *wrapped])
    return side_by_side.ruled_table(cells, widths, rule_every_row)


def _code_tables(formulations: list[Formulation], width: int) -> Iterator[str]:
    # Cramped code is worth it only if everything then stands side by side.
    all_fit = width >= CRAMPED_CODE_WIDTH * len(formulations)
    for group in _groups(formulations, len(formulations) if all_fit else width // CODE_WIDTH):
        column_width = (width + len(SEPARATOR)) // len(group) - len(SEPARATOR)
        titles = [each.name if each.function else f"reference/{each.name}.py" for each in group]
        header = [side_by_side.prose(title, column_width, bold=True) for title in titles]
        # Code that stands alone is left for the terminal to fold, so that it still runs when it is pasted.
        code_width = column_width if len(group) > 1 else sys.maxsize
        body = [side_by_side.code(statement(each), code_width) for each in group]
        yield side_by_side.ruled_table([header, body], [column_width] * len(group))


def _groups(formulations: list[Formulation], size: int) -> list[list[Formulation]]:
    """The formulations in order, `size` at a time, and at least one at a time."""
    size = max(size, 1)
    return [formulations[start : start + size] for start in range(0, len(formulations), size)]
