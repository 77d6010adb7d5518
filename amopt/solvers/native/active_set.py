"""Programs of single neurons, by DAQP's active-set method."""

import numpy as np

from amopt.programs.program import Program
from amopt.runtime.budget import Budget, spend
from amopt.runtime.progress import report
from amopt.runtime.threads import on_threads
from amopt.solvers.native.newton import batches
from amopt.typedefs import Array

NONE = 1e30  # DAQP's infinity


def finish(
    program: Program, parts: Array, values: Array, duals: Array, tolerance: float, budget: Budget
) -> Array:
    """As `newton.finish`, for parts in which no row may fall short."""
    import daqp

    def solve(rows: Array) -> list[tuple[Array, Array, Array, Array | None, int]]:
        found = []
        for own, matrix, variables, used in zip(rows, *program.rows.stacked(rows), strict=True):
            at = variables[used]
            lower = np.append(program.lower[at].clip(min=-NONE), program.row_lower[own])
            upper = np.append(program.upper[at].clip(max=NONE), np.full(len(own), NONE))
            start = np.append(np.zeros(len(at)), -duals[own])
            problem = (
                np.diag(program.curvature[at]),
                program.cost[at],
                np.ascontiguousarray(matrix[:, used]),
            )
            x, _, flag, info = daqp.solve(
                *problem, upper, lower, primal_tol=tolerance, dual_start=start
            )
            found.append(
                (own, at, x, -info["lam"][len(at) :] if flag == 1 else None, info["iterations"])
            )
        return found

    solved = np.zeros(program.parts, bool)
    todo = [] if budget.exhausted else list(batches(program, parts))
    for found in on_threads(solve, todo):
        for own, at, x, y, iterations in found:
            spend(8e-5 + 2e-9 * len(at) ** 2 + len(own) * len(at) * (8e-9 + 2e-10 * iterations))
            if y is not None:
                values[at], duals[own] = x.clip(program.lower[at], program.upper[at]), y
                solved[program.rows.part[own[0]]] = True
        report(program.name, solved.sum(), parts.sum())
        if budget.exhausted:
            break
    return solved


def largest_margin(matrix: Array, lower: Array, upper: Array) -> tuple[Array, Array]:
    """Values that maximize the least row of a small dense matrix, and duals that add up to 1.

    DAQP takes a third of HiGHS's time on these. If it fails, both are poor but still valid.
    """
    import daqp

    (height, width), cost = matrix.shape, np.append(np.zeros(matrix.shape[1]), -1)
    ends = np.r_[upper, np.full(height + 1, NONE)], np.r_[lower, -NONE, np.zeros(height)]
    x, _, _, info = daqp.solve(None, cost, np.c_[matrix, -np.ones(height)], *ends, primal_tol=1e-9)
    spend(8e-5 + 2e-9 * width**2 * (height + width))
    duals = np.nan_to_num(-info["lam"][width + 1 :], posinf=0).clip(min=0) + 1e-300
    return np.nan_to_num(x[:width]).clip(lower, upper), duals / duals.sum()
