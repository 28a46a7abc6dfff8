"""The functions that authors write in place of the one that a statement has."""

from collections.abc import Callable

import cvxpy as cp
import numpy as np

from sparseda.validation.statements.expressions import Node, function_name

# By its description, each function that makes a substitute from an atom. Braces stand for the argument.
Substitutes = dict[str, Callable[[Node], Node]]

_NORMS = ("norm1", "norm2", "norm_inf", "sum_squares")
_ELEMENTWISE = ("abs", "square", "huber", "pos")


def substitutes(atom: Node) -> Substitutes:
    """Other penalties or losses of the same argument, each with the atom's shape."""
    name = function_name(atom)
    found: Substitutes = {}
    if name in _NORMS:
        found |= _other_norms()
    if name in _ELEMENTWISE:
        found |= _other_elementwise_functions()
    if name == "logistic":
        found |= _other_losses_of_a_margin()
    if name == "pos":  # Its argument is 1 less the margin.
        found["the logistic loss"] = lambda atom: cp.logistic(atom.args[0] - 1)
        found["its argument, with no cut at 0"] = lambda atom: atom.args[0]
    if name in (*_NORMS, "abs") and atom.args[0].ndim == 2:
        found["a group penalty on each column"] = lambda atom: _by_groups(atom, axis=0)
        found["a group penalty on each row"] = lambda atom: _by_groups(atom, axis=1)
    return found


def _other_norms() -> Substitutes:
    def sum_of_squares(atom: Node) -> Node:
        return cp.sum(cp.square(atom.args[0]), axis=atom.axis)

    def root_of_size(atom: Node) -> float:
        return (atom.args[0].size / atom.size) ** 0.5

    return {
        "norm1({}), the sum of the sizes,": lambda atom: cp.norm1(atom.args[0], axis=atom.axis),
        "norm2({}), the Euclidean norm,": lambda atom: cp.pnorm(atom.args[0], 2, axis=atom.axis),
        "norm_inf({}), the largest size,": lambda atom: cp.norm_inf(atom.args[0], axis=atom.axis),
        "sum_squares({})": sum_of_squares,
        "sum_squares({})/2": lambda atom: sum_of_squares(atom) / 2,
        "sum_squares({})/√n, as by a mean square for its root,": lambda atom: (
            sum_of_squares(atom) / root_of_size(atom)
        ),
        "2·norm1({})": lambda atom: 2 * cp.norm1(atom.args[0], axis=atom.axis),
        "the square of the norm": cp.square,
        "the norm times the root of its group's size": lambda atom: atom * root_of_size(atom),
        "the norm over the root of its group's size": lambda atom: atom / root_of_size(atom),
    }


def _other_elementwise_functions() -> Substitutes:
    return {
        "abs({})": lambda atom: cp.abs(atom.args[0]),
        "square({})": lambda atom: cp.square(atom.args[0]),
        "square({})/2": lambda atom: cp.square(atom.args[0]) / 2,
        "pos({})": lambda atom: cp.pos(atom.args[0]),
        "square(pos({}))": lambda atom: cp.square(cp.pos(atom.args[0])),
    }


def _other_losses_of_a_margin() -> Substitutes:
    """The argument of the logistic loss is minus the margin."""
    return {
        "the hinge loss": lambda atom: cp.pos(1 + atom.args[0]),
        "the squared hinge loss": lambda atom: cp.square(cp.pos(1 + atom.args[0])),
        "least squares": lambda atom: cp.square(1 + atom.args[0]),
        "half of least squares": lambda atom: cp.square(1 + atom.args[0]) / 2,
        "the exponential loss": lambda atom: cp.exp(atom.args[0]),
    }


def _by_groups(atom: Node, axis: int) -> Node:
    """The sum of the groups' norms, shared out over the atom's entries, which the statement then sums."""
    total = cp.sum(cp.pnorm(atom.args[0], 2, axis=axis))
    return total * np.full(atom.shape, 1 / atom.size)
