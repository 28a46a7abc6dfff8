"""A formulation is its row and its own files, and generic code finds it through the table alone."""

import ast
import os
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = {
    ".".join(("sparseda", *file.relative_to(ROOT).with_suffix("").parts)).replace(
        "sparseda.sparseda", "sparseda"
    ): file
    for folder in ("fast", "reference", "validation", "sparseda")
    for file in (ROOT / folder).rglob("*.py")
    if file == file.resolve()
}


def with_toy(*words, cwd):
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT / "tests"), *sys.path])}
    done = subprocess.run([sys.executable, *words], cwd=cwd, env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_commands_pick_up_a_new_row(tmp_path):
    program = """
import toy
from click.testing import CliRunner
from sparseda import fast, load_model, validation
from sparseda.cli import main

def run(words):
    result = CliRunner().invoke(main, words.split())
    assert result.exit_code == 0, result.output
    return result.output

assert "TOY: the factor on each variance (2.0 by" in " ".join(run("fit --help").split())
assert "stiffness * variance" in run("show toy")
assert "TOY" in run("compare --method toy --stiffness 3")
run("fit breast_cancer --method toy --stiffness 3 --folds 2 --outer-folds 0 --out model")
assert load_model("model").stiffness == 3
run("predict model breast_cancer")
run("explore -m toy -m pam --feature 1 --feature 2 --out page.html")
assert '"toy":{"solutions":[{' in open("page.html", encoding="utf-8").read()
assert validation.audit("toy", fast.toy.solve, cases=2).ok
report = validation.audit("toy", lambda X, y, lam: fast.toy.solve(X, y, 2 * lam).coef, patience=0)
assert "2 times the λ given" in str(report), report
"""
    with_toy("-c", program, cwd=tmp_path)


@pytest.mark.slow
def test_the_shared_tests_pick_up_a_new_row():
    shared = ["witnesses/test_invariance.py", "witnesses/test_grid.py", "cli/test_fit.py", "cli/test_show.py"]
    words = ["-m", "pytest", "-p", "toy", "-k", "toy", "-v", *(f"tests/{file}" for file in shared)]
    passed = re.findall(r"tests/(\S+)::\S*toy\S* PASSED", with_toy(*words, cwd=ROOT))
    assert set(passed) == set(shared)


@pytest.mark.parametrize("name", ["road", "lpd"])
def test_only_the_table_and_the_classifier_name_a_formulation(name):
    word = re.compile(rf"(?i)(?<![a-z]){name}(?![a-z])")
    others = {
        file.name for file in SOURCES.values() if file.stem != name and word.search(file.read_text("utf-8"))
    }
    assert others == {"formulations.py", "estimators.py"}


def test_there_is_no_import_cycle():
    modules = {name.removesuffix(".__init__"): file for name, file in SOURCES.items()}
    graph = {name: set() for name in modules}
    for name, file in modules.items():
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and name != "sparseda":  # the top package only lends names
                targets = (f"{node.module}.{alias.name}" for alias in node.names)
                graph[name] |= {target if target in modules else node.module for target in targets}
    assert sum(map(len, graph.values())) > len(modules)
    TopologicalSorter(graph).prepare()  # raises CycleError, which lists one
