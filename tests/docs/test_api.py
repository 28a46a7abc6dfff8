"""docs/api.md names everything that is public, and what it says of each name is true of the code."""

import ast
import inspect
import re
from functools import reduce
from pathlib import Path

import pytest

import sparseda
from sparseda import classifiers, io, plots, validation
from sparseda.core.formulations import FORMULATIONS

PAGE = (Path(__file__).parents[2] / "docs" / "api.md").read_text(encoding="utf-8")
ROWS = [line.strip("| ").split(" | ") for line in PAGE.splitlines() if line.startswith("| ")]
ENTRIES = [entry for row in ROWS for entry in re.findall("`(.*?)`", row[0])]


def member(owner, name):
    fields = getattr(owner, "__annotations__", {})
    return fields[name] if name in fields and not hasattr(owner, name) else getattr(owner, name)


def resolve(dotted):
    return reduce(member, dotted.split("."), sparseda)


def arguments(call):
    """The positional names, and the keywords with their defaults."""
    node = ast.parse(call, mode="eval").body
    return [arg.id for arg in node.args], {k.arg: ast.literal_eval(k.value) for k in node.keywords if k.arg}


def test_each_entry_exists_and_leaves_its_signature_to_the_docstring():
    for entry in {entry.replace("NAME.", f"{name}.") for entry in ENTRIES for name in FORMULATIONS}:
        assert "(" not in entry
        resolve(entry)


def test_listed_attributes_exist():
    lists = [row for row in ROWS if re.fullmatch(r"(`[\w()]+`(, |$))+", row[1]) and "." in row[0]]
    assert lists
    for owner, names in lists:
        for name in re.findall(r"`(\w+)", names):
            resolve(f"{owner.strip('`')}.{name}")


def test_the_options_are_those_of_the_table():
    listed = {}
    for names, options, *_ in ROWS:
        if set(names.split(", ")) <= set(FORMULATIONS):
            defaults = {} if options == "none" else arguments(f"f({options.strip('`')})")[1]
            listed |= dict.fromkeys(names.split(", "), defaults)
    assert listed == {name: row.defaults for name, row in FORMULATIONS.items()}


@pytest.mark.parametrize(
    "module",
    [sparseda, classifiers, io, plots, validation, validation.strategies, validation.theorems],
    ids=lambda module: module.__name__,
)
def test_every_public_name_is_listed(module):
    own = [k for k, f in inspect.getmembers(module, inspect.isfunction) if f.__module__ == module.__name__]
    public = {name for name in getattr(module, "__all__", own) if not name.startswith("_")}
    listed = {part for name in re.findall(r"`([\w.]+)", PAGE) for part in name.split(".")}
    assert not public - listed
