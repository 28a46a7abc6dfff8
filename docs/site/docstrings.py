"""The signature and docstring of each function and class that docs/api.md lists.

Docstrings are Markdown, which autodoc would read as reStructuredText, so they are put into the page as text.
"""

import inspect
import re
from functools import reduce
from itertools import groupby
from types import FunctionType
from typing import Any

import sparseda
from sparseda.core.formulations import FORMULATIONS


def section(page: str) -> str:
    """The Markdown for the names in the first column of the page's tables, by package."""
    cells = re.findall(r"(?m)^\| (`.*?) \|", page)
    listed = [name for cell in cells for name in re.findall(r"`([\w.]+)[(`]", cell)]
    things = {}
    for name in dict.fromkeys(name.replace("NAME.", f"{row}.") for name in listed for row in FORMULATIONS):
        owner = reduce(lambda thing, part: getattr(thing, part, None), name.split(".")[:-1], sparseda)
        thing = owner if inspect.isclass(owner) else getattr(owner, name.rpartition(".")[2])
        if inspect.isclass(thing) or inspect.isroutine(thing):
            things[f"sparseda.{name.rpartition('.')[0] if thing is owner else name}"] = thing
    parts = ["\n## Docstrings"]
    for package, names in groupby(sorted(things, key=lambda name: (_package(name), name)), _package):
        parts += [f"### {package}", *(_entry(name, things[name]) for name in names)]
    return "\n\n".join(parts) + "\n"


def _package(name: str) -> str:
    return ".".join(name.split(".")[:-1][:2])


def _entry(name: str, thing: Any) -> str:
    if not inspect.isclass(thing):
        return _directive("function", name + _signature(thing), inspect.getdoc(thing) or "")
    members = [
        _directive("property", key, inspect.getdoc(member))
        if isinstance(member, property)
        else _directive("method", key + _signature(member), inspect.getdoc(member))
        for key, member in vars(thing).items()
        if key[0] != "_" and isinstance(member, property | FunctionType | classmethod) and member.__doc__
    ]
    signature = _signature(thing.__init__) if inspect.isfunction(thing.__init__) else ""
    return _directive(
        "class", name + signature, "\n\n".join([inspect.getdoc(thing) or "", *members]), "`" * 5
    )


def _directive(kind: str, head: str, body: str, fence: str = "`" * 4) -> str:
    return f"{fence}{{py:{kind}}} {head}\n\n{body}\n{fence}"


def _signature(function: Any) -> str:
    """Without the annotations, most of which are `Any` or an array."""
    parameters = inspect.signature(getattr(function, "__func__", function)).parameters.values()
    kept = [one.replace(annotation=one.empty) for one in parameters if one.name not in ("self", "cls")]
    return re.sub(r"<[^>]*>+", "...", str(inspect.Signature(kept)))
