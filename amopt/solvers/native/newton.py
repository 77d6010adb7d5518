"""The least-norm programs of many single neurons at once, by Newton's method on their duals.

Once it has the right rows and bounds active, one step lands on the exact optimum.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from amopt.programs.program import Program
from amopt.runtime.budget import Budget, product_work, spend
from amopt.runtime.progress import report
from amopt.solvers.native.ascent import residuals
from amopt.typedefs import Array

STEPS = 30
TERMS = 400_000  # in one stack, which should stay in the cache


class Stack(NamedTuple):
    """Programs with equally many rows. The first axis runs over them; spare columns are zero."""

    matrix: Array
    row_lower: Array
    price: Array
    lower: Array
    upper: Array
    cost: Array
    softness: Array

    def take(self, chosen: Array) -> "Stack":
        return Stack(*(array[chosen] for array in self))

    def evaluate(self, duals: Array) -> tuple[Array, Array, Array]:
        """The best values for these duals, their shortfalls, and the dual objective."""
        pull = (duals[:, None] @ self.matrix)[:, 0] - self.cost
        values = np.maximum(np.minimum(pull * self.softness, self.upper), self.lower)
        shortfall = self.row_lower - (self.matrix @ values[..., None])[..., 0]
        primal = np.einsum("bk,bk->b", values, values / (2 * self.softness) - pull)
        return values, shortfall, np.einsum("br,br->b", duals, self.row_lower) + primal


def finish(
    program: Program,
    parts: Array,
    values: Array,
    duals: Array,
    tolerance: float,
    budget: Budget,
) -> Array:
    """Improve `values` and `duals` in place for the parts in a mask. Returns those now solved."""
    solved = np.zeros(program.parts, bool)
    for rows in batches(program, parts):
        report(program.name, solved.sum(), parts.sum())
        if budget.exhausted:
            break
        stack, variables, used = _stack(program, rows)
        found, duals[rows], solved[program.rows.part[rows[:, 0]]] = _solve(
            stack, duals[rows].clip(0, stack.price), tolerance
        )
        values[variables[used]] = found[used]
    return solved


def batches(program: Program, parts: Array) -> Iterator[Array]:
    """Tables of row numbers, with a line for each part."""
    part = program.rows.part
    order = np.flatnonzero(parts[part])
    order = order[np.argsort(part[order], kind="stable")]
    sizes = np.bincount(part[order])[part[order]]
    lengths = program.rows.lengths
    for size in np.unique(sizes):
        table = order[sizes == size].reshape(-1, size)
        table = table[np.argsort(-lengths[table[:, 0]], kind="stable")]
        while len(table):
            fit = max(1, TERMS // (size * max(size, lengths[table[0, 0]])))
            yield table[:fit]
            table = table[fit:]


def _stack(program: Program, rows: Array) -> tuple[Stack, Array, Array]:
    matrix, variables, used = program.rows.stacked(rows)
    lower, upper, cost = (used * a[variables] for a in (program.lower, program.upper, program.cost))
    softness = 1 / program.curvature[variables]
    stack = Stack(
        matrix, program.row_lower[rows], program.price[rows], lower, upper, cost, softness
    )
    return stack, variables, used


def _solve(stack: Stack, duals: Array, tolerance: float) -> tuple[Array, Array, Array]:
    """Damped steps: the damping falls after a step that gains, and rises after one that loses."""
    values, shortfall, height = stack.evaluate(duals)
    found, found_duals, solved = values.copy(), duals.copy(), np.zeros(len(duals), bool)
    running, damping = np.arange(len(duals)), np.full(len(duals), 1e-2)
    for _ in range(STEPS):
        found[running], found_duals[running] = values, duals
        going = residuals(duals, shortfall, stack.price).max(axis=1) > tolerance
        solved[running[~going]] = True
        if not going.any():
            break
        if not going.all():
            stack, running, damping = stack.take(going), running[going], damping[going]
            duals, values, shortfall, height = (
                a[going] for a in (duals, values, shortfall, height)
            )
        trial = duals
        with suppress(np.linalg.LinAlgError):
            trial = _step(stack, duals, values, shortfall, damping)
        new_values, new_shortfall, new_height = stack.evaluate(trial)
        gains = new_height >= height - 1e-13 * abs(height)
        duals[gains], values[gains] = trial[gains], new_values[gains]
        shortfall[gains], height[gains] = new_shortfall[gains], new_height[gains]
        damping = np.where(gains, damping / 100, np.maximum(30 * damping, 1e-3)).clip(min=1e-9)
    return found, found_duals, solved


def _step(stack: Stack, duals: Array, values: Array, shortfall: Array, damping: Array) -> Array:
    count, height, width = stack.matrix.shape
    spend(
        2e-4
        + product_work(count * height**2 * (width + height))
        + 5e-9 * stack.matrix.size
        + 3e-6 * count
    )
    moves = np.where(shortfall > 0, duals < stack.price, duals > 0)
    inside = (stack.lower < values) & (values < stack.upper)
    hessian = (stack.matrix * (inside * stack.softness)[:, None]) @ stack.matrix.transpose(0, 2, 1)
    diagonal = np.einsum("brr->br", hessian)
    # A row whose dual a plain gradient step would send to zero is not worth solving for.
    leaves = duals * diagonal + shortfall < 0
    moves &= ~leaves
    drop = np.where(leaves, -duals, 0) / (1 + damping[:, None])
    wanted = np.where(moves, shortfall - (hessian @ drop[..., None])[..., 0], 0)
    hessian *= moves[:, :, None] & moves[:, None]
    diagonal += damping[:, None]
    step = np.linalg.solve(hessian, wanted[..., None])[..., 0]
    return np.where(leaves & (damping[:, None] < 1), 0, duals + step + drop).clip(0, stack.price)
