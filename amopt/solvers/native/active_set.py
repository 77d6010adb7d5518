"""Programs of single neurons, by DAQP's active-set method."""

from collections.abc import Callable
from functools import partial

import numpy as np

from amopt.programs.arrays import best_gains
from amopt.programs.program import Program
from amopt.runtime.budget import TICKS, Budget, spend, uncounted, work_done
from amopt.runtime.progress import report
from amopt.runtime.threads import on_threads
from amopt.solvers.contract import Solution
from amopt.solvers.native.newton import batches
from amopt.typedefs import Array

NONE = 1e30  # DAQP's infinity
LONGEST = 1100  # terms in a row of an LP; DAQP pays for their cube, and cannot be interrupted
WIDE = 200, 5  # HiGHS is faster on an LP with over so many columns, and so many more for each row


def finish(
    program: Program, parts: Array, values: Array, duals: Array, tolerance: float, budget: Budget
) -> Array:
    """Improve `values` and `duals` of a least-norm program in place, in the parts of a mask.

    No row may fall short. Returns the parts that it solved.
    """
    import daqp

    def solve(rows: Array, at: Array, matrix: Array) -> bool:
        lower = np.append(program.lower[at].clip(min=-NONE), program.row_lower[rows])
        upper = np.append(program.upper[at].clip(max=NONE), np.full(len(rows), NONE))
        problem = np.diag(program.curvature[at]), program.cost[at], matrix, upper, lower
        start = np.append(np.zeros(len(at)), -duals[rows])
        x, _, flag, info = daqp.solve(*problem, primal_tol=tolerance, dual_start=start)
        spend(8e-5 + 2e-9 * len(at) ** 2 + matrix.size * (8e-9 + 2e-10 * info["iterations"]))
        if flag == 1:
            values[at], duals[rows] = (
                x.clip(program.lower[at], program.upper[at]),
                -info["lam"][len(at) :],
            )
        return bool(flag == 1)

    return each_part(program, parts, solve, budget)


def largest_margins(program: Program, budget: Budget) -> Solution:
    """A part counts as solved only if its duals prove it. Parts with limits are left open."""
    found = Solution.nothing(program)

    def solve(rows: Array, at: Array, matrix: Array) -> bool:
        if len(at) > WIDE[0] + WIDE[1] * len(rows):
            return False
        lower, upper = program.lower[at], program.upper[at]
        x, y = found.values[at], found.duals[rows] = largest_margin(matrix, lower, upper)
        bound = best_gains(y @ matrix, lower, upper).sum()
        return bool(bound - (matrix @ x).min() <= 1e-10 * (1 + abs(bound)))

    is_plain = not (program.limits or program.row_lower.any())
    if is_plain and program.rows.lengths.max(initial=0) <= LONGEST:
        found.stops[each_part(program, found.stops == "limit", solve, budget)] = "solved"
    return found


def each_part(
    program: Program, parts: Array, solve: Callable[[Array, Array, Array], bool], budget: Budget
) -> Array:
    """Call `solve` with the rows, variables and matrix of each part, and note where it succeeds."""

    def job(table: Array) -> tuple[list[int], int]:
        started, solved = work_done(), []
        for rows, matrix, variables, used in zip(
            table, *program.rows.stacked(np.where(table < 0, table[:, :1], table)), strict=True
        ):
            own = np.ascontiguousarray(matrix[rows >= 0][:, used])
            if used.any() and not budget.timed_out and solve(rows[rows >= 0], variables[used], own):
                solved.append(program.rows.part[rows[0]])
        return solved, work_done() - started

    done, tables = np.zeros(program.parts, bool), batches(program, parts[program.rows.part])
    for solved, ticks in on_threads(partial(uncounted, job), () if budget.exhausted else tables):
        spend(ticks / TICKS)
        done[solved] = True
        report(program.name, done.sum(), parts.sum())
    return done


def largest_margin(matrix: Array, lower: Array, upper: Array) -> tuple[Array, Array]:
    """Values that maximize the least row of a small dense matrix, and duals that add up to 1.

    DAQP takes a third of HiGHS's time on these. If it fails, both are poor but still valid.
    """
    import daqp

    (height, width), cost = matrix.shape, np.append(np.zeros(matrix.shape[1]), -1)
    ends = np.r_[upper, np.full(height + 1, NONE)], np.r_[lower, -NONE, np.zeros(height)]
    x, _, _, info = daqp.solve(None, cost, np.c_[matrix, -np.ones(height)], *ends, primal_tol=1e-9)
    spend(8e-5 + 2e-9 * width**2 + info["iterations"] * 3e-10 * width * min(height, width))
    duals = np.nan_to_num(-info["lam"][width + 1 :], posinf=0).clip(min=0) + 1e-300
    return np.nan_to_num(x[:width]).clip(lower, upper), duals / duals.sum()
