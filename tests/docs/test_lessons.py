"""`sparseda lessons` writes notebooks that run, and never replaces a file."""

import re
from pathlib import Path

import nbformat
import pytest
from click.testing import CliRunner
from nbclient import NotebookClient

from sparseda import lessons
from sparseda.cli import main


def copy_to(folder):
    return CliRunner().invoke(main, ["lessons", str(folder)])


def prose(name):
    return "\n".join(cell.source for cell in lessons.cells(name) if cell.cell_type == "markdown")


@pytest.mark.parametrize("name", lessons.names())
def test_each_exercise_has_a_solution_and_the_manual_lists_both(name):
    exercises = re.findall(r"(?m)^(\d+)\. ", prose(name).split("## Exercises")[1])
    assert exercises
    assert re.findall(r"(?m)^## Exercise (\d+)", prose(f"solutions/{name}")) == exercises
    assert "](" not in prose(name) + prose(f"solutions/{name}"), "a link would break in the copy"
    page = (Path(__file__).parents[2] / "docs" / "lessons.md").read_text(encoding="utf-8")
    assert f"lessons/{name}.md" in page
    assert f"solutions/{name}.md" in page


def test_a_second_copy_keeps_the_students_work_and_restores_what_is_missing(tmp_path):
    folder = tmp_path / "new" / "course"
    assert copy_to(folder).exit_code == 0
    assert len(list(folder.rglob("*.ipynb"))) == 2 * len(lessons.names())
    edited, deleted, linked, *_ = sorted(folder.glob("*.ipynb"))
    edited.write_text("my work")
    deleted.unlink()
    linked.unlink()
    linked.symlink_to(tmp_path / "elsewhere")

    result = copy_to(folder)
    assert (result.exit_code, result.output.count("Wrote")) == (0, 1)
    assert edited.read_text() == "my work"
    assert not (tmp_path / "elsewhere").exists()
    notebook = nbformat.read(deleted, 4)
    nbformat.validate(notebook)
    assert not any("# Solutions" in cell.source for cell in notebook.cells)


def test_a_file_in_the_way_is_an_error_and_nothing_is_written(tmp_path):
    (tmp_path / "solutions").write_text("mine")
    assert copy_to(tmp_path).exit_code == copy_to(tmp_path / "solutions").exit_code == 2
    assert [path.name for path in tmp_path.iterdir()] == ["solutions"]


@pytest.mark.slow
@pytest.mark.parametrize("name", lessons.names())
def test_a_lesson_and_its_solutions_run_in_jupyter(name, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND")  # so that the figures come inline
    copy_to(tmp_path)
    lesson, solved = (nbformat.read(tmp_path / sub / f"{name}.ipynb", 4) for sub in ("", "solutions"))
    sources = [cell.source for cell in lesson.cells if cell.source]
    assert [cell.source for cell in solved.cells[: len(sources)]] == sources
    NotebookClient(solved, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    for cell in solved.cells:
        if "plt.show()" in cell.source:
            assert any("image/png" in output.get("data", {}) for output in cell.outputs)
