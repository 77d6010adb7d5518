"""The programs of a template: few weights, and rows that repeat wherever an image does."""

import numpy as np

from amopt.programs.arrays import ODD, hashed
from amopt.programs.program import Program
from amopt.runtime.budget import Budget, spend
from amopt.solvers.contract import Solution
from amopt.solvers.native.interior import Tall
from amopt.typedefs import Array

MOST_WEIGHTS, FEWEST_ROWS = 200, 1000
NEAR = 1e-5


def suits(program: Program) -> bool:
    variables = program.rows.variables
    is_bounded = np.isfinite(program.lower).all() and np.isfinite(program.upper).all()
    is_large = variables.problem.spec.template and len(program.rows) >= FEWEST_ROWS
    return bool(
        is_large and is_bounded and program.parts == 1 and (~_is_own(program)).sum() <= MOST_WEIGHTS
    )


def solve(program: Program, budget: Budget) -> Solution:
    """Neurons with the same rows can share a bias, so one stands for all. So does an equal row."""
    rows, variables, is_own = program.rows, program.rows.variables, _is_own(program)
    kept, copies, like = _distinct(program, is_own)
    # A neuron's own variables are its last ones, in the same order for all.
    model = np.arange(len(variables))
    own = np.flatnonzero(is_own[variables.variable])
    ends = variables.start[1:]
    model[variables.variable[own]] = variables.variable[
        own - ends[variables.neuron[own]] + ends[like[variables.neuron[own]]]
    ]
    weight, is_free = np.bincount(model, minlength=len(model)), program.lower < program.upper
    shared, short = (np.flatnonzero(is_free & (weight > 0) & kind) for kind in (~is_own, is_own))
    matrix, stuck = rows.take(kept).matrix(), program.lower * ~is_free
    at, dense = np.append(shared, short), matrix[:, shared].toarray()
    columns = [
        program.lower[at],
        program.upper[at],
        (weight * program.cost)[at],
        (weight * program.curvature)[at],
    ]
    if first := int(program.maximizes_margin):
        reach = 1 + (abs(matrix) @ np.maximum(program.upper, -program.lower)).min()
        dense = np.column_stack([-np.ones(len(kept)), dense])
        lowest = reach + abs(matrix @ np.clip(0, program.lower, program.upper)).max()
        columns = [
            np.append(x, rest) for x, rest in zip((-lowest, reach, -1, 0), columns, strict=True)
        ]
    row_lower, price = program.row_lower[kept] - matrix @ stuck, program.price[kept] * copies
    found, tall = (
        Solution.nothing(program),
        Tall(dense, matrix[:, short] if len(short) else None, row_lower, price, *columns),
    )
    x, found.duals[kept], is_solved = tall.solve(budget)
    stuck[at] = x[first:]
    found.values[:] = _snapped(program, stuck[model].clip(program.lower, program.upper))
    found.stops[:] = "solved" if is_solved else "limit"
    return found


def _snapped(program: Program, values: Array) -> Array:
    """An interior point only nears the zeros and bounds of the optimum, so try them exactly."""
    snapped = values.copy()
    for anchor in (np.clip(0, program.lower, program.upper), program.lower, program.upper):
        np.copyto(snapped, anchor, where=abs(values - anchor) < NEAR)
    needed = min(program.slack(values).min(), np.inf if program.maximizes_margin else 0)
    return snapped if program.slack(snapped).min() >= needed - 1e-13 else values


def _is_own(program: Program) -> Array:
    """The biases and spacings that belong to one neuron."""
    variables = program.rows.variables
    return ~(variables.is_link | variables.is_loop) & (variables.copies == 1)


def _distinct(program: Program, is_own: Array) -> tuple[Array, Array, Array]:
    """The rows to keep, and how many each stands for; and for each neuron, the one that does.

    Equal hashes count as equal rows. A collision could only spoil an answer that is checked anyway.
    """
    rows, variables = program.rows, program.rows.variables
    spend(3e-7 * len(rows))
    noise = (
        np.random.default_rng(0).integers(1, 2**32, len(variables) + variables.width).astype(float)
    )
    column = np.zeros(len(variables), int)
    column[variables.variable] = variables.source
    terms = rows.apply(np.where(is_own, noise[len(variables) + column], noise[: len(variables)]))
    keys = hashed(terms, program.row_lower, program.price)
    kinds = np.zeros(variables.n, np.uint64)
    if is_own.any():
        np.add.at(kinds, rows.neuron, keys)
        np.add.at(
            kinds,
            variables.owner[is_own],
            hashed(program.cost, program.lower, program.upper, column)[is_own],
        )
    _, first, kind = np.unique(kinds, return_index=True, return_inverse=True)
    # Rows come by neuron, so the first copy of each is that of the first neuron of its kind.
    _, kept, copies = np.unique(
        keys + ODD * kinds[rows.neuron], return_index=True, return_counts=True
    )
    return kept, copies, first[kind]
