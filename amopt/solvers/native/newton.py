"""The least-norm programs of many single neurons at once, by Newton's method on their duals.

Once it has the right rows and bounds active, one step lands on the exact optimum. From a good
first-order answer, that is often the first step.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from amopt.programs.limits.l1_budget import L1Budget
from amopt.programs.program import Program
from amopt.runtime.budget import Budget, product_work, spend
from amopt.runtime.progress import report
from amopt.runtime.threads import on_threads
from amopt.solvers.native.ascent import residuals
from amopt.typedefs import Array

BOLD_STEPS, STEPS = 3, 30
MANY_ROWS = 24  # beyond which DAQP is quicker than damped steps, where it can take the program
TERMS = 200_000  # in one stack, which should stay in the cache
PADDING = 1.15  # the most rows in a stack, beside those of its shortest program
LEAST_DAMPING = 1e-11


class Stack(NamedTuple):
    """Programs of one size. The first axis runs over them; spare columns have no room to move.

    Under an L1 budget, the last row is zero and stands for −Σ |v| over the `taxed` columns.
    """

    matrix: Array
    row_lower: Array
    price: Array
    lower: Array
    upper: Array
    cost: Array
    softness: Array
    taxed: Array

    def take(self, chosen: Array) -> "Stack":
        return Stack(*(array[chosen] for array in self))

    def evaluate(self, duals: Array) -> tuple[Array, Array, Array]:
        """The best values for these duals, their shortfalls, and the dual objective."""
        pull = (duals[:, None] @ self.matrix)[:, 0] - self.cost
        if self.taxed.size:
            pull -= pull.clip(-duals[:, -1:], duals[:, -1:]) * self.taxed
        values = np.maximum(np.minimum(pull * self.softness, self.upper), self.lower)
        shortfall = self.row_lower - (self.matrix @ values[..., None])[..., 0]
        if self.taxed.size:
            shortfall[:, -1] += (abs(values) * self.taxed).sum(axis=1)
        primal = np.einsum("bk,bk->b", values, values / (2 * self.softness) - pull)
        return values, shortfall, np.einsum("br,br->b", duals, self.row_lower) + primal


def takes(program: Program) -> bool:
    """Whether it knows the program's limits."""
    return all(type(limit) is L1Budget for limit in program.limits) and len(program.limits) < 2


def finish(
    program: Program, rows: Array, values: Array, duals: Array, tolerance: float, budget: Budget
) -> Array:
    """Solve the parts that have some of the `rows` in a mask, as if those were all.

    `values` and `duals`, which are a `System`'s, change in place. Returns the parts that it solved.
    """

    def solve(table: Array) -> tuple[Array, float]:
        if budget.timed_out:
            return np.zeros(0, int), 0.0
        stack, variables, used, at = _stack(program, table)
        found, own, is_solved, work = _solve(
            stack, np.where(at < 0, 0, duals[at]).clip(0, stack.price), tolerance
        )
        values[variables[used]], duals[at[at >= 0]] = found[used], own[at >= 0]
        return program.rows.part[table[is_solved, 0]], work

    solved, todo = np.zeros(program.parts, bool), len(np.unique(program.rows.part[rows]))
    tables = [] if budget.exhausted else list(batches(program, rows))
    for parts, work in on_threads(solve, tables):
        spend(work)
        solved[parts] = True
        report(program.name, solved.sum(), todo)
    return solved


def batches(program: Program, rows: Array) -> Iterator[Array]:
    """Tables of the row numbers in a mask, with a line for each part, padded with -1."""
    order = np.flatnonzero(rows)
    order = order[np.argsort(program.rows.part[order], kind="stable")]
    firsts, sizes = np.unique(program.rows.part[order], return_index=True, return_counts=True)[1:]
    lengths = program.rows.lengths[order[firsts]]
    rank = np.lexsort((-lengths, -sizes))
    firsts, sizes, lengths, done = firsts[rank], sizes[rank], lengths[rank], 0
    while done < len(sizes):
        height = sizes[done]
        stop = min(done + max(1, TERMS // (height * max(height, lengths[done]))), len(sizes))
        own = slice(done, done := done + int((PADDING * sizes[done:stop] + 2 >= height).sum()))
        at = firsts[own, None] + np.arange(height)
        yield np.where(np.arange(height) < sizes[own, None], order[at.clip(max=len(order) - 1)], -1)


def _stack(program: Program, table: Array) -> tuple[Stack, Array, Array, Array]:
    """Also its variables, those that are no padding, and its rows' places among the duals."""
    rows, is_row = np.where(table < 0, table[:, :1], table), table >= 0
    matrix, variables, used = program.rows.stacked(rows, compact=False)
    lower, upper, cost = (used * a[variables] for a in (program.lower, program.upper, program.cost))
    row_lower, price = program.row_lower[rows], np.where(is_row, program.price[rows], 0)
    taxed: Array = np.zeros((len(table), 0), bool)
    for limit in program.limits:
        assert isinstance(limit, L1Budget)
        taxed, more = used & limit.variables.is_link[variables], ((0, 0), (0, 1))
        matrix = np.pad(matrix, (*more, (0, 0)))
        row_lower = np.pad(row_lower, more, constant_values=-limit.most)
        price = np.pad(price, more, constant_values=np.inf)
        table = np.column_stack([table, len(program.rows) + program.rows.neuron[table[:, 0]]])
    stack = Stack(
        matrix, row_lower, price, lower, upper, cost, 1 / program.curvature[variables], taxed
    )
    return stack, variables, used, table


def _solve(stack: Stack, start: Array, tolerance: float) -> tuple[Array, Array, Array, float]:
    """Returns the values, the duals, which programs are solved, and the work.

    From a warm start, the first steps are those of the primal-dual active-set method: undamped, and
    free to leave the duals' bounds. That is quick, but may cycle. The later ones must gain, and
    their damping falls after a step that does, and rises after one that does not.
    """
    duals, bold = start.copy(), BOLD_STEPS * bool(start.any())
    values, shortfall, height = stack.evaluate(duals)
    found, found_duals, solved = values.copy(), duals.copy(), np.zeros(len(duals), bool)
    running, work = np.arange(len(duals)), 3e-4 + 4e-9 * stack.matrix.size
    damping = np.full(len(duals), LEAST_DAMPING)
    is_for_daqp = bold and stack.matrix.shape[1] > MANY_ROWS and not stack.taxed.size
    is_for_daqp = is_for_daqp and not (np.isfinite(stack.price) & (stack.price > 0)).any()
    last = bold if is_for_daqp else bold + STEPS
    for count in range(last + 1):
        going = residuals(duals, shortfall, stack.price).max(axis=1) > tolerance
        found[running], found_duals[running], solved[running[~going]] = values, duals, True
        if not going.any() or count == last:
            break
        if not going.all():
            stack, running, damping = stack.take(going), running[going], damping[going]
            duals, values, shortfall, height = (
                a[going] for a in (duals, values, shortfall, height)
            )
        if count == bold:
            duals, damping[:] = start[running], 1e-2
            values, shortfall, height = stack.evaluate(duals)
        trial, (size, rows, width) = duals, stack.matrix.shape
        work += (
            2e-4
            + product_work(size * rows**2 * (width / 2 + rows))
            + 3e-9 * stack.matrix.size
            + 3e-6 * size
        )
        with suppress(np.linalg.LinAlgError):
            trial = _step(stack, duals, values, shortfall, damping)
        if count < bold:
            values, shortfall, height = stack.evaluate(duals := trial)
            continue
        new_values, new_shortfall, new_height = stack.evaluate(trial := trial.clip(0, stack.price))
        gains = new_height >= height - 1e-13 * abs(height)
        duals[gains], values[gains] = trial[gains], new_values[gains]
        shortfall[gains], height[gains] = new_shortfall[gains], new_height[gains]
        damping = np.where(gains, damping / 100, np.maximum(30 * damping, 1e-3)).clip(min=1e-9)
    return found, np.where(solved[:, None], found_duals, start), solved, work


def _step(stack: Stack, duals: Array, values: Array, shortfall: Array, damping: Array) -> Array:
    inside = (stack.lower < values) & (values < stack.upper)
    if stack.taxed.size:
        inside &= (values != 0) | ~stack.taxed
    scale = inside * np.sqrt(stack.softness)
    root = stack.matrix * scale[:, None]
    if stack.taxed.size:
        root[:, -1] = -np.sign(values) * stack.taxed * scale
    hessian = root @ root.transpose(0, 2, 1)
    diagonal = np.einsum("brr->br", hessian)
    # A dual that a plain gradient step would take past a bound is not worth solving for.
    guess = duals + shortfall / diagonal.clip(min=1e-12)
    moves, ends = (guess > 0) & (guess < stack.price), np.where(guess > 0, stack.price, 0)
    drop = np.subtract(ends, duals, out=np.zeros_like(duals), where=~moves) / (1 + damping[:, None])
    wanted = np.where(moves, shortfall - (hessian @ drop[..., None])[..., 0], 0)
    hessian[~moves] = 0
    diagonal += damping[:, None] + ~moves
    step = np.linalg.solve(hessian, wanted[..., None])[..., 0]
    return np.where(~moves & (damping[:, None] < 1), ends, duals + step + drop)
