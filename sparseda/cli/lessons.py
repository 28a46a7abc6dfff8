"""`sparseda lessons`: copy the course out of the package."""

import os
from pathlib import Path

import click
import nbformat

from sparseda import lessons
from sparseda.cli.output import check_outputs
from sparseda.io.atomic import atomic, together


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def command(folder: Path) -> None:
    """Write the lessons to DIR as Jupyter notebooks, and their solutions to DIR/solutions.

    A file that is there already is kept as it is. Delete one to get a fresh copy.
    """
    notebooks = {folder / name: notebook for name, notebook in lessons.notebooks().items()}
    new = [path for path in notebooks if not os.path.lexists(path)]
    check_outputs(new, [], folder / "solutions")
    (folder / "solutions").mkdir(parents=True, exist_ok=True)
    with together():
        for path in new:
            with atomic(path) as file:
                file.write(nbformat.writes(notebooks[path]).encode())
    for path in sorted(notebooks):
        click.echo(f"{'Wrote' if path in new else 'Kept '} {click.format_filename(path)}")
    click.echo("Open them in Jupyter: pip install jupyterlab, and then jupyter lab.")
