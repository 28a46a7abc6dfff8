"""Imitations that make one edit to a cvxpy statement: a user's own, or that of one of our formulations.

An edit drops or rescales a term, puts another function or another constant in it, changes what is penalised
or how the rows are weighted, or drops or adds a constraint. Terms with the same label, such as the norms of
a group lasso, are edited together.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import combinations, permutations, product
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import InputError, SolverError
from sparseda.validation.diagnosis.exhibit import Exhibit
from sparseda.validation.diagnosis.imitation import Imitation, Imitations
from sparseda.validation.statements import Statement
from sparseda.validation.statements.expressions import (
    Changes,
    Node,
    descendants,
    function_name,
    is_nonlinear,
    is_product,
    label,
    rewritten,
    terms,
)
from sparseda.validation.statements.solver import Solver, run_or_raise
from sparseda.validation.statements.stated import Stated
from sparseda.validation.statements.substitutes import substitutes

_MOST_CELLS = 20_000  # On a larger X, each edit would take Clarabel a good part of a second.
_MOST_DIALS_IN_PAIRS = 3  # With more, the pairs are too many to fit.
_STARTS = (0.4, 2.5)  # A fit starts from one of these multiples of the number that was stated.


class _Dial(NamedTuple):
    """A number in the statement that a solver may have wrong. `turn(value, node)` sets it in a node."""

    text: str
    alias: str
    stated_value: float
    nodes: list[Node]
    turn: Callable[[float, Node], Node]


def edited_statements(exhibit: Exhibit) -> Imitations:
    """Every edit of the exhibit's problem, if that has a convex statement."""
    formulation = exhibit.asked.formulation
    if not formulation.convex or exhibit.X.size > _MOST_CELLS:
        return
    if not isinstance(formulation, Statement):
        formulation = Statement(formulation.witness("reference").problem)
    solver = formulation.witness("reference")
    assert isinstance(solver, Solver)
    try:
        stated = solver.stated(exhibit.X, exhibit.y, exhibit.lam, exhibit.asked.options)
    except (InputError, SolverError):
        return
    editor = _Editor(stated, exhibit)
    yield from editor.constraints()
    yield from editor.what_is_penalised()
    yield from editor.functions()
    yield from editor.sizes_of_terms()
    yield from editor.arrays()
    yield from editor.row_weights()
    yield from editor.numbers()


class _Editor:
    """Makes the edits of one problem."""

    def __init__(self, stated: Stated, exhibit: Exhibit) -> None:
        self.stated = stated
        self.exhibit = exhibit
        self.problem = stated.problem
        roots = [self.problem.objective, *self.problem.constraints]
        self.nodes = [node for root in roots for node in descendants(root)]
        self.terms = _by_label(terms(self.problem.objective))
        self.atoms = _by_label(filter(is_nonlinear, self.nodes))

    def constraints(self) -> Imitations:
        """One constraint fewer or more, or an equation that holds on one side only."""
        answer = self.stated.answer
        stated = self.problem.constraints
        alternatives = {
            "with no coefficient allowed below 0, as by a one-sided threshold": [*stated, answer >= 0],
            "with no coefficient allowed above 0, as by a one-sided threshold": [*stated, answer <= 0],
        }
        for number, constraint in enumerate(stated):
            others = [each for each in stated if each is not constraint]
            alternatives[f"without constraint {number} (counting from 0)"] = others
            if isinstance(constraint, cp.constraints.Equality):
                alternatives[f"with ≤ for = in constraint {number}"] = [*others, constraint.expr <= 0]
                alternatives[f"with ≥ for = in constraint {number}"] = [*others, constraint.expr >= 0]
        if len(stated) > 1:
            alternatives["without any of the constraints"] = []
        for text, constraints in alternatives.items():
            yield Imitation(f"optimal {text}", partial(self._solve, self.problem.objective, constraints))

        free = cp.Variable(answer.shape, name=answer.name())
        has_sign = answer.is_nonneg() or answer.is_nonpos()
        if has_sign:
            yield self._edit(f"with no limit on the sign of {label(answer)}", [answer], lambda _: free)

        def projected() -> Array:
            self._solve(rewritten(self.problem.objective, {id(answer): lambda _: free}), [])
            return self._solve(cp.Minimize(cp.sum_squares(answer - free.value)), stated)

        if stated or has_sign:
            text = "it solves without the constraints, and then clips or projects the answer to meet them"
            yield Imitation(text, projected)

    def what_is_penalised(self) -> Imitations:
        """The intercept as well, or not the first or the last feature."""
        answer = self.stated.answer
        self.stated.assign([np.zeros(variable.shape) for variable in self.stated.variables])
        penalties = [
            node
            for node in filter(is_nonlinear, self.nodes)
            if node.args[0].shape == answer.shape and len(node.variables()) == 1
            if not np.any(node.args[0].value)  # A loss may have that shape too, but is not 0 at 0.
        ]
        intercept = self.stated.others_by_name.get("intercept")
        if intercept is not None:
            text = "with the intercept penalised like a coefficient"
            yield self._edit(text, penalties, partial(_with_intercept, intercept))
            for name, like_terms in _by_label(penalties).items():
                yield self._edit(f"{text} in {name}", like_terms, partial(_with_intercept, intercept))

        for name, feature in (("first", 0), ("last", -1)):
            is_penalised = np.ones(self.stated.coef_shape)
            is_penalised[..., feature] = 0
            mask = is_penalised.T if self.stated.features_first else is_penalised
            yield self._edit(f"with the {name} feature left unpenalised", penalties, partial(_inside, mask))

    def functions(self) -> Imitations:
        """Another norm or another loss."""
        for name, atoms in self.atoms.items():
            for text, substitute in substitutes(atoms[0]).items():
                other = text.format(label(atoms[0].args[0]))
                yield self._edit(f"with {other} in place of {name}", atoms, substitute)

    def sizes_of_terms(self) -> Imitations:
        """A term is dropped, or has one of the usual factors."""
        n = len(self.exhibit.X)
        lam = self.exhibit.lam or 1.0
        factors = {
            "left out": 0,
            "doubled": 2,
            "halved": 1 / 2,
            "multiplied by n, as by a sum for a mean": n,
            "divided by n, as by a mean for a sum": 1 / n,
            "multiplied by λ": lam,
            "divided by λ": 1 / lam,
        }
        for (name, like_terms), (text, factor) in product(self.terms.items(), factors.items()):
            yield self._edit(f"with the term in {name} {text}", like_terms, partial(cp.multiply, factor))

    def arrays(self) -> Imitations:
        """Other codes for two classes, and other weights."""
        y = self.exhibit.y
        constants = [node for node in self.nodes if isinstance(node, cp.Constant) and node.ndim == 1]
        codings = {"−1 and 1": 2.0 * y - 1, "0 and 1": 1.0 * y, "1 and 2": y + 1.0}
        for (stated_name, stated_codes), (name, codes) in permutations(codings.items(), 2):
            coded = [node for node in constants if np.array_equal(node.value, stated_codes)]
            if coded:
                text = f"with the classes coded as {name} in place of {stated_name}"
                yield self._edit(text, coded, partial(_constant, codes))

        factors = [child for node in self.nodes if is_product(node) for child in node.args]
        weights = [
            node for node in constants if (node.value > 0).all() and any(node is each for each in factors)
        ]
        if weights:
            powers = {"ignored": 0, "inverted": -1, "squared": 2, "replaced by their roots": 0.5}
            for text, power in powers.items():
                yield self._edit(f"with the weights {text}", weights, partial(_to_the_power, power))

    def row_weights(self) -> Imitations:
        """Each class has the same weight in the loss, whatever its size."""
        y = self.exhibit.y
        counts = np.bincount(y)
        losses = [term for term in terms(self.problem.objective) if term.args[0].shape[:1] == y.shape]
        if losses:
            text = "with each row weighted by n/(K·n_k), so that the classes count equally"
            yield self._edit(text, losses, partial(_with_row_weights, len(y) / (len(counts) * counts[y])))

    def numbers(self) -> Imitations:
        """A constant that is lost, negated or swapped, and then any value of one number or of two."""
        constants = list(self._constant_dials())
        for dial in constants:
            for words, value in (("0", 0), ("the other sign", -dial.stated_value)):
                text = dial.text.replace("{:.4g}", words)
                imitation = self._edit(f"with {text}", dial.nodes, partial(dial.turn, value))
                yield imitation._replace(alias=f"{words} for {dial.alias}")

        if len(constants) <= _MOST_DIALS_IN_PAIRS:
            for first, second in combinations(constants, 2):
                text = f"optimal with {first.text.format(second.stated_value)}, and the reverse"
                answer = partial(self._solve_turned, (first, second), second.stated_value, first.stated_value)
                yield Imitation(text, answer, alias=f"{first.alias} for {second.alias}")

        factors = [
            _Dial(f"the term in {name} multiplied by {{:.4g}}", name, 1.0, like_terms, cp.multiply)
            for name, like_terms in self.terms.items()
        ]
        for dial in (*constants, *reversed(factors)):  # A factor is more often on a penalty than on the loss.
            yield self._fitted([dial])
        dials = [*constants, *factors[1:]]  # One factor is spare, since the objective's scale is free.
        if len(dials) <= _MOST_DIALS_IN_PAIRS:
            yield from map(self._fitted, combinations(dials, 2))

    def _constant_dials(self) -> Iterator[_Dial]:
        """The constants in a term or a constraint. Equal ones in the same place are taken to be one."""
        places = self.terms | {f"constraint {k}": [each] for k, each in enumerate(self.problem.constraints)}
        for place, roots in places.items():
            by_value: dict[float, list[Node]] = defaultdict(list)
            for node in (node for root in roots for node in descendants(root)):
                for constant, holder in _scalars_of(node):
                    by_value[constant].append(holder)
            for number, (value, holders) in enumerate(by_value.items()):
                text = f"{{:.4g}} in place of the {abs(value):.4g} in {place}"
                yield _Dial(text, f"constant {number} of {place}", abs(value), holders, _with_scalar)

    def _fitted(self, dials: Sequence[_Dial]) -> Imitation:
        starts = list(product(*([factor * dial.stated_value for factor in _STARTS] for dial in dials)))
        text = "optimal with " + ", and ".join(dial.text for dial in dials)
        alias = " and ".join(dial.alias for dial in dials)
        return Imitation(text, partial(self._solve_turned, dials), starts, alias)

    def _solve_turned(self, dials: Sequence[_Dial], *values: float) -> Array:
        changes: dict[int, Callable[[Node], Node]] = {}
        for dial, value in zip(dials, values, strict=True):
            changes |= {id(node): partial(dial.turn, value) for node in dial.nodes}
        return self._solve_with(changes)

    def _edit(self, text: str, nodes: list[Node], change: Callable[[Node], Node]) -> Imitation:
        return Imitation(f"optimal {text}", partial(self._solve_with, {id(node): change for node in nodes}))

    def _solve_with(self, changes: Changes) -> Array:
        constraints = [rewritten(constraint, changes) for constraint in self.problem.constraints]
        return self._solve(rewritten(self.problem.objective, changes), constraints)

    def _solve(self, objective: Node, constraints: list[Node]) -> Array:
        """The answer variable is found by its name, since an edit may have replaced it."""
        problem = run_or_raise(cp.Problem(objective, constraints))
        answer = problem.var_dict.get(self.stated.answer.name())
        if answer is None:
            raise SolverError("the edit leaves the answer out of the problem")
        coef = np.array(answer.value)
        return coef.T if self.stated.features_first else coef


def _by_label(nodes: Iterable[Node]) -> dict[str, list[Node]]:
    groups = defaultdict(list)
    for node in nodes:
        groups[label(node)].append(node)
    return dict(groups)


def _scalars_of(node: Node) -> Iterator[tuple[float, Node]]:
    """The node's own numbers other than 0, each with the node that `_with_scalar` takes to change it."""
    name = function_name(node)
    if name == "huber":
        yield float(node.M.value), node
    elif name != "sum_squares":  # Its only number is a denominator of 1, which no statement wrote.
        for child in node.args:
            if isinstance(child, cp.Constant) and child.ndim == 0 and child.value != 0:
                yield float(child.value), child


def _with_scalar(size: float, node: Node) -> Node:
    if isinstance(node, cp.Constant):
        return cp.Constant(size * np.sign(node.value))
    if size <= 0:
        raise InputError("the threshold of Huber's loss must be positive")
    return cp.huber(node.args[0], size)


def _constant(values: Array, _: Node) -> Node:
    return cp.Constant(values)


def _to_the_power(power: float, constant: Node) -> Node:
    return cp.Constant(constant.value**power)


def _inside(factors: Array, atom: Node) -> Node:
    """The atom with a factor on each entry of its argument."""
    return atom.copy([cp.multiply(factors, atom.args[0]), *atom.args[1:]])


def _with_intercept(intercept: cp.Variable, penalty: Node) -> Node:
    """The penalty plus its value on the intercept, shared out over the entries that the statement sums."""
    is_squared = function_name(penalty) in ("sum_squares", "square")
    on_intercept = cp.sum_squares(intercept) if is_squared else cp.norm1(intercept)
    return penalty + on_intercept / penalty.size


def _with_row_weights(weights: Array, loss: Node) -> Node:
    name = function_name(loss)
    weighted = loss if loss.ndim else loss.args[0]
    if weighted.shape[:1] != weights.shape:
        raise InputError("the loss has no entry for each row")
    factors = np.broadcast_to(weights, weighted.shape[::-1]).T
    if loss.ndim:
        return cp.multiply(factors, loss)
    return _inside(factors**0.5 if name in ("sum_squares", "norm2") else factors, loss)
