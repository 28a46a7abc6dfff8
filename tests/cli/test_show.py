import inspect
import subprocess
import sys

import click
import pytest
from click.testing import CliRunner
from page_symbols import symbols, undefined

from sparseda import reference
from sparseda.cli import main
from sparseda.core.formulations import FORMULATIONS
from sparseda.core.notation import glossary, notation
from sparseda.core.pages import latex, mathematics, statement, theorem, theorems
from sparseda.core.text import display_width
from sparseda.validation.certificates import certifier


def show(*args, width=150):
    return CliRunner().invoke(main, ["show", *args], env={"COLUMNS": str(width)})


def squeezed(text):
    return "".join(text.split())


@pytest.mark.parametrize("name", FORMULATIONS)
def test_each_formulation_has_all_its_mathematics_and_its_live_code(name):
    rows = [FORMULATIONS[name].sense.capitalize(), *list(mathematics("dsda"))[1:]]
    assert list(mathematics(name)) == rows, f"the table that opens pages/{name}.md needs the rows {rows}"
    assert latex(name).startswith(r"\max") == (FORMULATIONS[name].sense == "maximise")
    assert mathematics(name)["Convex"].startswith("yes") == FORMULATIONS[name].convex
    assert (mathematics(name)["Classes"] == "two") == FORMULATIONS[name].two_class
    assert "return cp.Problem" in statement(name)
    assert statement(name) in inspect.getsource(getattr(reference, name))


def test_three_stand_side_by_side():
    lines = show("dsda", "FSDA", "sos").output.splitlines()
    names = ["dsda", "fsda", "sos"]
    assert any(all(mathematics(name)["Minimise"] in line for name in names) for line in lines)
    assert any(all(f"reference/{name}.py" in line for name in names) for line in lines)


@pytest.mark.parametrize("width", [24, 40, 80, 120, 200])
def test_any_width_loses_nothing(width):
    output = show(width=width).output
    whole_lines_of_code = {line for name in FORMULATIONS for line in statement(name).splitlines()}
    assert max(map(display_width, set(output.splitlines()) - whole_lines_of_code)) <= width
    columns = [[line.split("│")[i] for line in output.splitlines() if line.count("│") >= i] for i in range(9)]
    text = [squeezed("".join(column)) for column in columns]
    for name in FORMULATIONS:
        for part in [*mathematics(name).values(), statement(name)]:
            assert any(squeezed(part) in column for column in text), (name, part)


@pytest.mark.parametrize("name", FORMULATIONS)
def test_code_that_stands_alone_can_be_pasted(name):
    assert statement(name).strip() in show(name, width=80).output


@pytest.mark.parametrize("name", FORMULATIONS)
def test_every_symbol_is_defined(name):
    assert not undefined(name), (
        f"define {undefined(name)} in the row Where of pages/{name}.md, as 'x = ...', 'x is ...' or "
        "'x holds ...', or add it from pages/notation.md to the formulation's `symbols`"
    )
    known = {symbol for term in notation() for symbol in term.symbol.split(", ")}
    assert set(FORMULATIONS[name].symbols) <= known
    output = squeezed(show(name, width=400).output)
    assert all(squeezed(term.meaning) in output for term in glossary([name]))


def test_an_undefined_symbol_is_found(monkeypatch):
    cells = mathematics("pam") | {"Minimise": "‖ζ − Qd̂‖² + u_j·q̃", "Where": "d = 2r; Q is a matrix; t = 1"}
    monkeypatch.setattr("page_symbols.mathematics", lambda name: cells)
    assert undefined("pam") == {"ζ", "u", "q̃", "r"}
    assert symbols("a sum Σ_k of PAM's s₀·Σ̂, to λ_max") == {"k", "s₀", "Σ̂", "λ_max"}


def test_the_symbols_are_those_in_use_and_those_in_their_definitions():
    listed = {term.symbol for term in glossary(["pam"])}
    assert {"m_k", "s_j", "s₀", "n, n_k"} <= listed
    assert not {"W", "δ", "β"} & listed


@pytest.mark.parametrize(
    ("names", "linked"),
    [("dsda fsda pam", "fsda"), ("fsda sos", "fsda sos"), ("fsda", ""), ("sos alp", ""), ("alp pam", "alp")],
)
def test_the_theorems_are_those_that_link_the_formulations_shown(names, linked):
    assert set(theorems(names.split())) == set(linked.split())
    output = show(*names.split(), width=400).output
    assert ("Theorems" in output) == bool(linked)
    assert all(theorem in output for theorem in theorems(names.split()).values())


@pytest.mark.parametrize("name", FORMULATIONS)
def test_a_page_states_the_theorem_that_its_certificate_declares(name):
    linked_to = FORMULATIONS[name].linked_to
    declared = certifier(FORMULATIONS[name]).theorem
    if declared:
        assert name in theorems([name, declared.source])
    if linked_to:
        assert linked_to.upper() in theorem(name), f"pages/{name}.md needs a row Theorem about {linked_to}"
    else:
        assert not theorem(name)


def test_a_maximum_is_shown_as_one():
    lines = [squeezed(line) for line in show("dalass", "lpd").output.splitlines()]
    assert "Maximise│δᵀa│" in lines
    assert "Minimise││‖β‖₁" in lines


def test_colour_changes_no_text():
    colored = CliRunner().invoke(main, ["show", "sos"], env={"COLUMNS": "50", "NO_COLOR": ""}, color=True)
    assert click.style("def", fg="bright_blue") in colored.output
    assert click.unstyle(colored.output) == show("sos", width=50).output


def test_latex_is_ascii_but_for_its_comments():
    body, notes = show("--latex").output.split("\\end{align*}\n")
    assert body.startswith("\\begin{align*}\n")
    assert body.isascii()
    assert body.count("{") == body.count("}")
    assert all(latex(name) and latex(name) in body for name in FORMULATIONS)
    assert all(line.startswith("% ") for line in notes.splitlines())
    assert "% m_k: " in notes


def test_no_code():
    assert "cp.Problem" not in show("pam", "--no-code").output


def test_an_unknown_name_lists_the_known():
    result = show("lasso")
    assert result.exit_code == 2
    assert "choose from dsda, fsda" in result.output


def test_no_solver_is_loaded():
    code = "import sys, sparseda.cli.show as s; s.statement('sos'); assert 'cvxpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_list_of_commands_loads_no_numpy():
    code = "import sys, sparseda.cli as c; c.main(['--help'], standalone_mode=False)"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'numpy' not in sys.modules"], check=True)
