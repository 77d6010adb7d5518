"""A program's independent parts, shared among the workers of a cluster."""

import time

import numpy as np

from amopt.programs.program import Program
from amopt.runtime.budget import TICKS, Budget, spend, work_done
from amopt.runtime.processes import in_parallel
from amopt.runtime.progress import report
from amopt.solvers.contract import Solution, Solver, merged

SHARES = 16  # fixed, so that the result does not depend on the number of workers


def spread(solver: Solver, program: Program, budget: Budget) -> Solution:
    parts = np.unique(program.rows.part)
    shares = [np.isin(np.arange(program.parts), s) for s in np.array_split(parts, SHARES) if len(s)]
    if len(shares) < 2 or np.isfinite(budget.work_left):  # a search counts its work in one place
        return solver(program, budget)
    end = time.time() + budget.seconds_left  # machines share only the calendar's clock
    jobs = [(solver, program.within(share), end) for share in shares]
    solution = Solution.nothing(program)
    for done, (k, (found, ticks)) in enumerate(in_parallel(_solve, jobs), 1):
        spend(ticks / TICKS)
        report(program.name, done, len(shares))
        solution = merged(program, solution, shares[k], found)
    return solution


def _solve(solver: Solver, program: Program, end: float) -> tuple[Solution, int]:
    """Also the work that it took, on which later steps plan."""
    started = work_done()
    found = solver(program, Budget(deadline=time.monotonic() + end - time.time()))
    return found, work_done() - started
