"""What the lasso's kernels are given, and what they keep from one call to the next.

On a working set of m features, with Gram matrix G = XᵀX + ridge·I and c = Xᵀt for a target t, they solve

    min ½βᵀGβ − ν·cᵀβ + μ·Σ_j w_j|β_j|.

ν is 1; or, if the problem is *constrained*, the multiplier that keeps cᵀβ at its starting value. What the
code calls the gradient is g = ν·c − Gβ, the columns' products with the residual r = ν·t − Xβ. It is minus the
gradient of the smooth part. Features are numbered by their *slots*, 0 to m − 1, in the working set.

A *round* computes g afresh, checks the optimality conditions, and takes one step. After a fixed amount of
work a kernel *pauses*: it returns, so that Python can see a Ctrl-C, and the next call goes on from there.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sparseda.core.data import Array
from sparseda.fast._common.vectors import EPS

# The most features that enter the support in one step. More would mostly leave again.
MAX_ENTERING = 32

# The rows of `State.right_sides`.
SLOPE_ROW = 0  # g_j − μ·w_j·sign(β_j) on the support, which Newton's step brings to 0
NORMAL_ROW = 1  # c on the support, which is the normal of the constraint
FIRST_ENTERING_ROW = 2  # from here, each entering feature's column of G

# The objective is reported to this relative accuracy, a digit beyond the default tolerance.
OBJECTIVE_ACCURACY = 1e-11

CACHE_LINE = 64  # bytes

# A large matrix is written this many cells at a time, which is 32 MB, so that Ctrl-C is seen in between.
MAX_CELLS_AT_ONCE = 2**22

# The numbers that describe one solve. A kernel cannot change a tuple's fields, but it can change a record's.
STATUS = np.dtype(
    [
        ("support_size", "i8"),
        ("support_changes", "i8"),  # how often a feature has entered or left, ever
        ("rounds", "i8"),  # spent on this problem so far
        ("work", "f8"),  # multiplications since the kernel last paused
        ("descent_work", "f8"),  # multiplications of coordinate descent on this problem
        ("nu", "f8"),  # the multiplier ν
        ("rounding", "f8"),  # the rounding error of g_j, for a column of length 1
        ("l1", "f8"),  # Σ_j w_j|β_j|
        ("quadratic", "f8"),  # βᵀGβ
        ("gap", "f8"),  # the duality gap, over the objective at β = 0. A constrained one is over its own.
        ("is_prediction", "?"),  # β and g were extrapolated from earlier solutions, and no step has followed
        ("is_ill_conditioned", "?"),  # Σ‖x_j‖·|β_j| so exceeds ‖Xβ‖ that G's rounding could show in the gap
        ("penalty_is_tiny", "?"),  # μ·w_j is hardly above the rounding error of a selected feature's g_j
    ],
    align=True,
)

# One record of STATUS. Kernels read its fields as attributes, and Python as items; no type says both.
Status: TypeAlias = Any


class Problem(NamedTuple):
    """The part of the problem that changes from one solve to the next."""

    c: Array  # (m,)
    target_norm: float  # ‖t‖
    mu: float


class State(NamedTuple):
    """The working set's Gram matrix, and the point reached. Every array has room to spare at its end."""

    gram: Array
    norms: Array  # √G_jj
    weights: Array  # w_j
    beta: Array
    gradient: Array
    violations: Array  # by how much each feature misses its KKT condition, beyond `tol` and rounding
    support: Array  # the slots of the selected features, in `factor`'s order; then those about to enter
    signs: Array  # of the coefficients in `support`
    factor: Array  # the upper-triangular U for which UᵀU is the support's block of G
    right_sides: Array  # rows that are solved against U together
    scratch: Array  # holds nothing from one function to the next
    status: Status
    m: int
    tol: float  # the largest `gap` that is accepted
    constrained: bool


class Stretch(NamedTuple):
    """Solutions on the working set, with a row for each of some falling values of μ."""

    mus: Array
    betas: Array
    gradients: Array
    statuses: Array

    def rows(self, start: int, stop: int) -> "Stretch":
        """Make a view of some of the solutions."""
        part = slice(start, stop)
        return Stretch(self.mus[part], self.betas[part], self.gradients[part], self.statuses[part])


def empty_state(tol: float, constrained: bool) -> State:
    """Make the state of a working set with no features."""
    vector = np.empty(0)
    matrix = np.empty((0, 0))
    return State(
        gram=matrix,
        norms=vector,
        weights=vector,
        beta=vector,
        gradient=vector,
        violations=vector,
        support=np.empty(0, dtype=np.intp),
        signs=vector,
        factor=matrix,
        right_sides=matrix,
        scratch=vector,
        status=np.zeros(1, STATUS)[0],
        m=0,
        tol=tol,
        constrained=constrained,
    )


def enlarged_state(state: State, capacity: int, max_support: int) -> State:
    """Copy the point into arrays with room for `capacity` features. New ones start at β_j = 0.

    The caller sets the norms and the weights, and the next round computes the gradient.
    """
    m = state.m
    size = state.status["support_size"]
    beta = np.zeros(capacity)
    beta[:m] = state.beta[:m]
    # Violators are listed after the support, with one more place for a violator that is pushed off the list.
    list_length = capacity + MAX_ENTERING + 1
    return state._replace(
        gram=enlarged(state.gram[:m, :m], capacity, capacity),
        norms=np.empty(capacity),
        weights=np.empty(capacity),
        beta=beta,
        gradient=np.empty(capacity),
        violations=np.empty(capacity),
        support=enlarged(state.support, list_length),
        signs=enlarged(state.signs, capacity),
        factor=enlarged(state.factor[:size, :size], max_support, max_support),
        right_sides=np.zeros((FIRST_ENTERING_ROW + MAX_ENTERING, max_support)),
        scratch=np.empty(list_length),
    )


def enlarged(array: Array, *shape: int) -> Array:
    """Make a larger array that begins with this one. It starts on a cache line, which vector loads prefer."""
    size = math.prod(shape)
    flat = np.empty(size + CACHE_LINE // array.itemsize, dtype=array.dtype)
    start = (-flat.ctypes.data % CACHE_LINE) // array.itemsize
    larger = flat[start : start + size].reshape(shape)
    if array.size:
        corner = larger[tuple(map(slice, array.shape))]
        n_rows = max(1, MAX_CELLS_AT_ONCE // array[0].size)
        for first in range(0, len(array), n_rows):
            corner[first : first + n_rows] = array[first : first + n_rows]
    return larger


def quadratic_is_inaccurate(rounding: Array, objective: Array) -> Array:
    """Say whether the error of `quadratic` would show in an objective of this size.

    With S = Σ‖x_j‖·|β_j| + ‖t‖, the field `rounding` is EPS·S, and βᵀGβ is off by about EPS·S².
    """
    return rounding**2 > OBJECTIVE_ACCURACY * EPS * objective
