"""Reading and rewriting the expression trees of a cvxpy problem."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import cvxpy as cp
import numpy as np

# An expression, a constraint or an objective. Each has its children in `args`.
Node = Any

# What to make of some nodes, by their `id`. Each function gets its node with the children already rewritten.
Changes = Mapping[int, Callable[[Node], Node]]

# cvxpy does not export the classes of these nodes, so each is taken from an example.
_VECTOR = cp.Constant(np.ones(2))
_HUBER = type(cp.huber(_VECTOR))
_INDEXING = (type(_VECTOR[:1]), type(_VECTOR[[0]]))
_PRODUCTS = (type(_VECTOR @ _VECTOR), cp.multiply)


def rewritten(node: Node, changes: Changes) -> Node:
    """A copy of the tree with the changes made."""
    copy = node.copy([rewritten(child, changes) for child in node.args]) if node.args else node
    return changes[id(node)](copy) if id(node) in changes else copy


def descendants(node: Node) -> Iterator[Node]:
    """The node and all below it, each before its children."""
    yield node
    for child in node.args:
        yield from descendants(child)


def is_nonlinear(node: Node) -> bool:
    """Whether the node is a function of the variables such as a norm or a loss, not a sum or a product."""
    is_atom = isinstance(node, cp.Expression) and bool(node.args)
    return is_atom and not node.is_atom_affine() and bool(node.variables())


def is_product(node: Node) -> bool:
    """Whether the node multiplies its children, as matrices or entry by entry."""
    return isinstance(node, _PRODUCTS)


def terms(node: Node) -> Iterator[Node]:
    """The outermost nonlinear functions in the tree."""
    if is_nonlinear(node):
        yield node
    else:
        for child in node.args:
            yield from terms(child)


def function_name(atom: Node) -> str:
    """The name by which a statement calls the function, which is not always that of cvxpy's class."""
    if isinstance(atom, cp.Pnorm):
        return f"norm{float(atom.p):g}"
    if isinstance(atom, cp.Power):
        return "square" if atom.p.value == 2 else "power"
    if isinstance(atom, cp.maximum) and atom.args[1].is_zero():
        return "pos"
    names = {cp.quad_over_lin: "sum_squares", cp.QuadForm: "quad_form", _HUBER: "huber"}
    return names.get(type(atom), type(atom).__name__)


def label(node: Node) -> str:
    """Short words for an expression that are the same for any data, such as "sum_squares(pos(…))"."""
    if isinstance(node, cp.Variable):
        has_name = node.name() != f"var{node.id}"
        return node.name() if has_name else "x"
    if isinstance(node, _INDEXING) and isinstance(node.args[0], cp.Variable):
        return f"{label(node.args[0])}[…]"
    if is_nonlinear(node):
        return f"{function_name(node)}({label(node.args[0])})"
    return next(map(label, terms(node)), "…")
