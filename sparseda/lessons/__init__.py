"""The lessons, which are Markdown files here, as Jupyter notebooks. Each `python` block is a cell."""

from importlib.resources import files

import jupytext
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook

_KERNEL = {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}}


def names() -> list[str]:
    """The lessons, in the order of the course."""
    return sorted(file.name[:-3] for file in files(__name__).iterdir() if file.name.endswith(".md"))


def cells(name: str) -> list[NotebookNode]:
    """Those of a lesson or, for `solutions/NAME`, of its solutions."""
    return jupytext.reads((files(__name__) / f"{name}.md").read_text(encoding="utf-8"), "md").cells


def notebooks() -> dict[str, NotebookNode]:
    """Each notebook by its file's name. One of solutions starts with its lesson, so that it runs alone."""
    found = {}
    for name in names():
        found[f"{name}.ipynb"] = [*cells(name), new_code_cell()]
        found[f"solutions/{name}.ipynb"] = cells(name) + cells(f"solutions/{name}")
    return {file: new_notebook(cells=content, metadata=_KERNEL) for file, content in found.items()}
