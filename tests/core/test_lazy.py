import sys
from dataclasses import replace
from importlib import import_module
from types import ModuleType

import pytest

from sparseda.core.formulations import FORMULATIONS


@pytest.mark.parametrize("kind", ["fast", "reference"])
def test_a_row_added_later_is_exported_from_its_own_home(kind, monkeypatch):
    package, toy = import_module(f"sparseda.{kind}"), ModuleType("toy")
    assert not hasattr(package, "toy")
    monkeypatch.setitem(sys.modules, f"elsewhere.{kind}.toy", toy)
    monkeypatch.setitem(FORMULATIONS, "toy", replace(FORMULATIONS["pam"], name="toy", home="elsewhere"))
    assert package.toy is toy
    assert "toy" in dir(package)
