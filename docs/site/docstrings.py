"""A page for each class and module that docs/api.md lists, from the signatures and docstrings.

A docstring has NumPy's sections, but the text in them is Markdown, which autodoc would read as
reStructuredText. So each section is turned into Markdown here, and put into the page as text.
"""

import inspect
import re
import textwrap
from collections.abc import Callable, Mapping
from functools import cached_property
from types import FunctionType

import sparseda
from sparseda.core.formulations import FORMULATIONS

# A section's title is underlined with hyphens.
SECTION_TITLE = re.compile(r"^(\w[\w ]*)\n-{3,}$", re.MULTILINE)

# In these sections, each entry is one line such as "name : type" and then an indented description.
LIST_SECTIONS = {"Parameters", "Other Parameters", "Attributes", "Returns", "Yields", "Raises", "Warns"}

# A fence must be longer than any inside it. A class holds methods, and those hold examples.
FUNCTION_FENCE = "`" * 4
CLASS_FENCE = "`" * 5


def pages(api_page: str) -> dict[str, str]:
    """MyST Markdown by the name of each class, and of each module with functions."""
    objects = _listed_objects(api_page)
    classes = {each: name for name, each in objects.items() if inspect.isclass(each)}
    entries: dict[str, list[str]] = {}
    for name, listed in sorted(objects.items()):
        if inspect.isclass(listed):
            entries[name] = [_class_entry(name, listed, classes)]
        else:
            entry = _directive("function", name + _signature(listed), _docstring(listed))
            entries.setdefault(name.rpartition(".")[0], []).append(entry)
    return {title: "\n\n".join([f"# {title}", *parts]) + "\n" for title, parts in entries.items()}


def with_links(api_page: str) -> str:
    """The page, with each name in a first column as a link. DSDA stands for any formulation."""

    def link(name: re.Match[str]) -> str:
        return f"{{py:obj}}`{name[1]} <sparseda.{name[1].replace('NAME.', 'dsda.')}>`"

    return re.sub(r"(?m)^\| `.*? \|", lambda cell: re.sub(r"`([\w.]+)`", link, cell[0]), api_page)


def _listed_objects(page: str) -> dict[str, Callable[..., object]]:
    """Each function and class by its full name. A class's member stands for the class."""
    first_cells = re.findall(r"(?m)^\| (`.*?) \|", page)
    listed = [name for cell in first_cells for name in re.findall(r"`([\w.]+)[(`]", cell)]
    names = {name.replace("NAME.", f"{formulation}.") for name in listed for formulation in FORMULATIONS}
    objects = {}
    for name in names:
        found = sparseda
        full_name = "sparseda"
        for part in name.split("."):
            found = getattr(found, part)
            full_name += f".{part}"
            if inspect.isclass(found) or inspect.isroutine(found):
                objects[full_name] = found
                break
    return objects


def _class_entry(name: str, cls: type, listed_classes: Mapping[type, str]) -> str:
    """A member of a listed base class gets its first line here, and a link to the rest."""
    parts = [_docstring(cls)]
    for key, (owner, member) in _members(cls).items():
        body = _docstring(member)
        bases = [base for base in cls.__mro__[1:] if base in listed_classes and issubclass(base, owner)]
        if bases:
            body = f"{body.splitlines()[0]} See {{py:obj}}`{listed_classes[bases[0]]}.{key}`."
        if isinstance(member, property | cached_property):
            parts.append(_directive("property", key, body))
        elif isinstance(member, FunctionType | classmethod):
            parts.append(_directive("method", key + _signature(member), body))
    signature = _signature(cls.__init__) if inspect.isfunction(cls.__init__) else ""
    return _directive("class", name + signature, "\n\n".join(parts), CLASS_FENCE)


def _members(cls: type) -> dict[str, tuple[type, object]]:
    """Our documented public members, inherited or not, each with the class that defines it."""
    members: dict[str, tuple[type, object]] = {}
    for owner in cls.__mro__:
        if not owner.__module__.startswith("sparseda"):
            continue
        for key, member in vars(owner).items():
            if not key.startswith("_") and member.__doc__:
                members.setdefault(key, (owner, member))
    return members


def _directive(kind: str, head: str, body: str, fence: str = FUNCTION_FENCE) -> str:
    return f"{fence}{{py:{kind}}} {head}\n\n{body}\n{fence}"


def _signature(function: Callable[..., object] | classmethod) -> str:
    """The signature without its annotations, since the list of parameters gives the types in words."""
    if isinstance(function, classmethod):
        function = function.__func__
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name not in ("self", "cls")
    ]
    # A default such as a function prints as <function ...>, which Sphinx cannot parse.
    return re.sub(r"<[^>]*>+", "...", str(inspect.Signature(parameters)))


def _docstring(documented: object) -> str:
    return markdown(inspect.getdoc(documented) or "")


def markdown(docstring: str) -> str:
    """A NumPy-style docstring as Markdown, with definition lists and with its examples as code."""
    opening, *titles_and_bodies = SECTION_TITLE.split(docstring)
    parts = [_prose_and_examples(opening)]
    for title, body in zip(titles_and_bodies[::2], titles_and_bodies[1::2], strict=True):
        parts.append(f"```{{rubric}} {title}\n```")
        parts.append(_definition_list(body) if title in LIST_SECTIONS else _prose_and_examples(body))
    return "\n\n".join(parts)


def _prose_and_examples(text: str) -> str:
    """An example runs from >>> to the next blank line."""
    paragraphs = text.strip("\n").split("\n\n")
    return "\n\n".join(f"```pycon\n{each}\n```" if each.startswith(">>>") else each for each in paragraphs)


def _definition_list(text: str) -> str:
    entries = []
    for entry in re.split(r"\n(?=\S)", text.strip("\n")):
        head, _, description = entry.partition("\n")
        name, _, kind = head.partition(" : ")
        term = f"**{_literal(name)}**"
        if kind:
            term += f" ({_literal(kind)})"
        description = textwrap.indent(textwrap.dedent(description), "  ").strip()
        entries.append(f"{term}\n: {description}" if description else term)
    return "\n\n".join(entries)


def _literal(text: str) -> str:
    """Text such as **options or lam_, in which Markdown must see no emphasis."""
    return re.sub(r"([*_<\[])", r"\\\1", text)
