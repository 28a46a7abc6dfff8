import inspect
import subprocess
import sys

import pytest
from click.testing import CliRunner
from rich.cells import cell_len

from sparseda import reference
from sparseda.cli import main
from sparseda.core.formulations import FORMULATIONS
from sparseda.core.pages import mathematics, statement


def show(*args, width=150):
    return CliRunner().invoke(main, ["show", *args], env={"COLUMNS": str(width)})


def squeezed(text):
    return "".join(text.split())


@pytest.mark.parametrize("name", FORMULATIONS)
def test_each_formulation_has_all_its_mathematics_and_its_live_code(name):
    assert list(mathematics(name)) == list(mathematics("dsda"))
    assert mathematics(name)["Convex"].startswith("yes") == FORMULATIONS[name].convex
    assert (mathematics(name)["Classes"] == "two") == FORMULATIONS[name].two_class
    functions = inspect.getmembers(getattr(reference, name), inspect.isfunction)
    problems = [f for key, f in functions if key[0] != "_" and f.__module__.endswith(name)]
    problems = [f for f in problems if "return cp.Problem" in inspect.getsource(f)]
    assert problems
    assert all(inspect.getsource(f).removeprefix("@checked").strip() in statement(name) for f in problems)


def test_three_stand_side_by_side():
    lines = show("dsda", "FSDA", "sos").output.splitlines()
    names = ["dsda", "fsda", "sos"]
    assert any(all(mathematics(name)["Minimise"] in line for name in names) for line in lines)
    assert any(all(f"reference/{name}.py" in line for name in names) for line in lines)


@pytest.mark.parametrize("width", [24, 40, 80, 120, 200])
def test_any_width_loses_nothing(width):
    output = show(width=width).output
    assert max(map(cell_len, output.splitlines())) <= width
    columns = [[line.split("│")[i] for line in output.splitlines() if line.count("│") >= i] for i in range(9)]
    text = [squeezed("".join(column)) for column in columns]
    for name in FORMULATIONS:
        for part in [*mathematics(name).values(), statement(name)]:
            assert any(squeezed(part) in column for column in text), (name, part)


def test_no_code():
    assert "cp.Problem" not in show("pam", "--no-code").output


def test_an_unknown_name_lists_the_known():
    result = show("lasso")
    assert result.exit_code == 2
    assert "choose from dsda, fsda" in result.output


def test_no_solver_is_loaded():
    code = "import sys, sparseda.cli.show as s; s.statement('sos'); assert 'cvxpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
