"""Which method gets which part of a program."""

from dataclasses import replace
from functools import partial

import numpy as np

from amopt.programs.program import Program
from amopt.runtime.budget import Budget
from amopt.solvers import highs
from amopt.solvers.contract import Solution, Solver, merged
from amopt.solvers.native import coupled, newton, single
from amopt.solvers.native.alike import once_each
from amopt.solvers.native.first_order import first_order
from amopt.typedefs import Array

QUICK_ROUNDS, QUICK_STEPS = 15, 4  # of a first attempt at the inequalities


def solve(program: Program, budget: Budget) -> Solution:
    solution = Solution.nothing(program)
    if budget.exhausted:
        return solution
    todo = solution.stops == "limit"
    tied = todo & (np.bincount(program.rows.variables.part) > 1)
    if program.maximizes_margin and all(program.norm_rows):
        if not program.limits:
            solution = _on(tied, program, solution, budget, coupled.largest_margin)
        solution = _on(
            todo & ~tied, program, solution, budget, partial(once_each, single.largest_margin)
        )
    elif program.curvature.all() and newton.takes(program):
        if not program.limits:
            solution = _on(tied, program, solution, budget, coupled.least_norm)
        solution = _on(
            todo & ~tied, program, solution, budget, partial(once_each, single.least_norm)
        )
    left = solution.stops == "limit"
    if program.curvature.all() and not program.limits and len(program.rows) > coupled.SMALL:
        left &= ~tied  # HiGHS would take minutes, and the caller can mend what is nearly there
    if (
        program.maximizes_margin
        and not program.limits
        and program.rows.lengths.sum() > coupled.HIGHS_TERMS
    ):
        left &= ~tied  # the bound says how near it came
    if left.any() and not budget.exhausted:
        solution = merged(program, solution, left, highs.solve(program.within(left), budget))
    return solution


def quick_values(program: Program, budget: Budget) -> Array:
    """A quick attempt at the inequalities alone: least-norm weights, far from converged.

    They recall much better than an LP's vertex. Parts left without a margin need a real solver.
    """
    rows = program.rows
    method = first_order(replace(program, curvature=rows.variables.copies))
    for _ in range(QUICK_ROUNDS):
        values = method.advance(QUICK_STEPS, budget, program.cost, program.row_lower)[0]
        short = rows.apply(values) < program.row_lower / 2
        if budget.timed_out or _share(program, rows.part[short]) < single.FEW / 4:
            break
    return values


def _on(
    parts: Array, program: Program, so_far: Solution, budget: Budget, method: Solver
) -> Solution:
    if not parts.any():
        return so_far
    return merged(program, so_far, parts, method(program.within(parts), budget))


def _share(program: Program, parts: Array) -> float:
    """The share of the rows that lie in these parts, which may be given more than once."""
    chosen = np.zeros(program.parts, bool)
    chosen[parts] = True
    return float(chosen[program.rows.part].mean())
