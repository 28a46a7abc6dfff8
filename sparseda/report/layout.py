"""The page's tables: how narrow each column may get, and the parts in which a wide table is printed.

The page has no script that could measure its text, so widths are estimated here. They are in ems.
"""

from dataclasses import dataclass, replace
from functools import cached_property

from sparseda.core.data import Array
from sparseda.core.text import display_width
from sparseda.report import tables
from sparseda.report.study import Study

# These are for DejaVu Sans, which is among the widest fonts that a browser may choose.
_CHARACTER = 0.64
_CAPITAL = 0.8

# With the margins, type size and padding that page.css sets for print, A4 is 61.8 ems wide.
_PRINTED_WIDTH = 60
_PADDING = 0.7

# A word as long as a versioned Ensembl identifier is never broken.
_WIDEST_WORD = 13
# A column is wide enough to hold its text in about this many lines, up to a width at which two fit a page.
_LINES_IN_A_CELL = 3
_WIDEST_COLUMN = 26

# Classes' names head the confusion table's columns if each is as short as a count, or all fit half a page.
_SHORT_HEADER = 4
_ALL_HEADERS = _PRINTED_WIDTH / 2


@dataclass(frozen=True)
class Column:
    """A header and its cells. In a confusion table, `diagonal_row` has the right predictions."""

    header: str
    cells: list[str]
    is_text: bool
    names_rows: bool = False
    diagonal_row: int | None = None

    @cached_property
    def width(self) -> float:
        """The least width at which the column reads well."""
        widest_cell = max(map(_width, self.cells), default=0)
        for_words = max([width for width in self._word_widths if width <= _WIDEST_WORD], default=_WIDEST_WORD)
        for_lines = min(widest_cell / _LINES_IN_A_CELL, _WIDEST_COLUMN)
        return round(max(for_words, for_lines), 1)

    @cached_property
    def css(self) -> str:
        """The classes in page.css that apply to the whole column."""
        has_long_word = max(self._word_widths) > _WIDEST_WORD
        applies = {"text": self.is_text, "name": self.names_rows, "long": has_long_word}
        return " ".join(name for name, holds in applies.items() if holds)

    def cell_css(self, row: int) -> str:
        """The classes in page.css that apply to one cell."""
        if row == self.diagonal_row:
            return "right"
        if not self.is_text and not self.names_rows and self.cells[row] == "0":
            return "none"
        return self.css

    @cached_property
    def _word_widths(self) -> set[float]:
        words = {word for text in [self.header, *self.cells] for word in text.split(" ")}
        return {_width(word) for word in words}


@dataclass(frozen=True)
class Table:
    """Columns, of which one names the rows."""

    columns: list[Column]

    @property
    def printed_parts(self) -> list[list[Column]]:
        """The columns in parts that fit the paper. Each part starts with those up to the rows' names."""
        n_repeated = 1 + [column.names_rows for column in self.columns].index(True)
        repeated = self.columns[:n_repeated]
        parts = [list(repeated)]
        for column in self.columns[n_repeated:]:
            width_with_it = sum(each.width + _PADDING for each in [*parts[-1], column])
            if width_with_it > _PRINTED_WIDTH:
                parts.append(list(repeated))
            parts[-1].append(column)
        return parts


def page_tables(study: Study, made: dict[str, tables.Rows], numbers_classes: bool) -> dict[str, Table]:
    """The tables that the page shows, from those that were `made` for the CSV files."""
    # A feature is named by its second column, which follows its rank.
    laid_out = {"features": Table(_columns(tables.features(study, brief=True), name_column=1))}
    if study.assessment:
        laid_out["performance"] = _performance(study, made["performance"])
        laid_out["sensitivity"] = Table(_columns(made["sensitivity"]))
        laid_out["confusion"] = _confusion(made["confusion"], numbers_classes)
        laid_out["misclassified"] = _misclassified(made["misclassified"], len(study.assessment.proba))
    return laid_out


def too_wide_for_headers(classes: Array) -> bool:
    """Whether the confusion table's columns should have numbers in place of the classes' names."""
    widths = [_width(str(label)) for label in classes]
    return max(widths) > _SHORT_HEADER and sum(widths) > _ALL_HEADERS


def _performance(study: Study, rows: tables.Rows) -> Table:
    """It says which row is the page's own method, and that a size from folds is a median."""
    methods, *figures = _columns(rows)
    own_method, *rivals = methods.cells
    if rivals:
        methods = replace(methods, cells=[f"{own_method} (this\N{NO-BREAK SPACE}page)", *rivals])
    columns = [methods]
    for column in figures:
        is_median = column.header == "features" and study.test is None
        columns.append(replace(column, header="median features") if is_median else column)
    return Table(columns)


def _misclassified(rows: tables.Rows, n_repeats: int) -> Table:
    """The number of repeats is the same in every row, so it goes into a header."""
    samples, times, _, *others = _columns(rows)
    return Table([samples, replace(times, header=f"times out of {n_repeats}"), *others])


def _confusion(rows: tables.Rows, numbers_classes: bool) -> Table:
    true_classes, *predicted, accuracy = _columns(rows)
    row_of_class = {label: row for row, label in enumerate(true_classes.cells)}
    predicted = [replace(column, diagonal_row=row_of_class.get(column.header)) for column in predicted]
    if numbers_classes:
        numbers = {column.header: str(number) for number, column in enumerate(predicted, start=1)}
        numbered_rows = [f"{numbers[label]}: {label}" for label in true_classes.cells]
        true_classes = replace(true_classes, cells=numbered_rows)
        predicted = [replace(column, header=numbers[column.header]) for column in predicted]
    return Table([true_classes, *predicted, accuracy])


def _columns(rows: tables.Rows, name_column: int = 0) -> list[Column]:
    headers, *texts = tables.shown(rows)
    columns = []
    for position, header in enumerate(headers):
        is_text = all(isinstance(row[position], str) for row in rows[1:])
        cells = [row[position] for row in texts]
        columns.append(Column(header, cells, is_text, names_rows=position == name_column))
    return columns


def _width(text: str) -> float:
    n_capitals = sum(char.isupper() for char in text)
    return _CAPITAL * n_capitals + _CHARACTER * (display_width(text) - n_capitals)
