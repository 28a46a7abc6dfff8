"""Writing results: paths that are checked first, CSV that is safe to open, and tables for the terminal."""

import csv
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import click

from sparseda.core.errors import InputError
from sparseda.io.atomic import atomic
from sparseda.io.cells import members
from sparseda.io.files import locate

Rows = Sequence[Sequence[Any]]

_FORMULA = re.compile(r"(?![+-]?[0-9.]+$)\s*[=+@-]")


def check_outputs(outputs: Sequence[Path], inputs: Sequence[str | None], folder: Path | None = None) -> None:
    """Refuse outputs that cannot be written, or that would replace an input or each other.

    `folder` need not exist yet.
    """
    sources = [file for source in inputs if source and os.path.isfile(file := locate(source)[0])]
    sources += [
        str(file) for source in inputs if source and os.path.isdir(source) for file in members(source)
    ]
    targets = [path.resolve() for path in outputs]
    folders = [folder.resolve(), *folder.resolve().parents] if folder else []
    for path, target in zip(outputs, targets, strict=True):
        if path.exists() and any(path.samefile(source) for source in sources):
            raise InputError(f"{path} is an input, and will not be overwritten; choose another name")
        if path.is_dir() or target in folders or targets.count(target) > 1:
            raise InputError(f"cannot write {path}: it is a folder, or the name of another output")
        if path.exists() and not path.is_file():  # a pipe or a device
            continue
        home = next(up for up in target.parents if up.exists() or up not in folders)
        try:
            tempfile.TemporaryFile(dir=home).close()
        except OSError as error:
            raise InputError(f"cannot write {path}: {home}: {error.strerror}") from None


def write_csv(rows: Rows, path: Path | None = None) -> None:
    """UTF-8 CSV, to a file or standard output. Text that a spreadsheet would run gets a leading '."""
    lines: list[str] = []
    # The writer quotes a cell for a line break only if that is in its own line ending, which is CR LF.
    csv.writer(SimpleNamespace(write=lines.append)).writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row]
        for row in rows
    )
    text = "".join(line.removesuffix("\r\n") + "\n" for line in lines).encode()
    if path is None:
        click.echo(text, nl=False)
    else:
        with atomic(path) as file:
            file.write(text)


def table(rows: Rows, left: int = 1) -> str:
    """Aligned columns, the first `left` of them flush left. Control characters are spelt out."""
    cells = [[f"{cell:.4g}" if isinstance(cell, float) else printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join((cell.ljust if j < left else cell.rjust)(widths[j]) for j, cell in enumerate(row)).rstrip()
        for row in cells
    )


def printable(value: Any) -> str:
    """Text that cannot steer a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(value))


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on standard error, and the `progress(done, total)` that moves it."""
    with click.progressbar(length=100, label=label, file=sys.stderr, show_eta=False) as bar:
        yield lambda done, total: bar.update(100 * done // total - bar.pos)
        bar.update(100 - bar.pos)
