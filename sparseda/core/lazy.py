"""Exports imported on first use, so that no one pays for a library that they do not call."""

import sys
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from typing import Any

from sparseda.core.declaration import Witness
from sparseda.core.formulations import FORMULATIONS


def exports(
    package: str, submodules: Iterable[str], names: Mapping[str, Iterable[str]]
) -> tuple[Callable[[str], Any], Callable[[], list[str]], list[str]]:
    """A package's `__getattr__`, `__dir__` and `__all__`. `names` maps a submodule to the names it lends."""
    homes = {name: home for home, lent in names.items() for name in lent}
    public = sorted({*submodules, *homes})

    def get(name: str) -> Any:
        if name not in public:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = import_module(f"{package}.{homes.get(name, name)}")
        value = getattr(module, name) if name in homes else module
        setattr(sys.modules[package], name, value)
        return value

    return get, public.copy, public


def witnesses(
    kind: Witness, names: Mapping[str, Iterable[str]]
) -> tuple[Callable[[str], Any], Callable[[], list[str]], list[str]]:
    """As `exports`, for a package with a module for each row of the table, even a row that is added later."""
    lent, _, public = exports(f"sparseda.{kind}", (), names)

    def get(name: str) -> Any:
        return FORMULATIONS[name].witness(kind) if name in FORMULATIONS else lent(name)

    def listed() -> list[str]:
        return sorted({*FORMULATIONS, *public})

    return get, listed, listed()
