"""A program's independent parts, shared among the workers of a cluster."""

import time
from dataclasses import replace

import numpy as np

from amopt.core.parallel import in_parallel
from amopt.core.progress import Deadline, report
from amopt.programs.program import Program
from amopt.solvers.contract import Budget, Solution, Solver, merged

SHARES = 16  # fixed, so that the result does not depend on the number of workers


def spread(solver: Solver, program: Program, budget: Budget, cluster: str) -> Solution:
    parts = np.unique(program.rows.part)
    shares = [np.isin(np.arange(program.parts), s) for s in np.array_split(parts, SHARES) if len(s)]
    if len(shares) < 2:
        return solver(program, budget)
    end = time.time() + budget.deadline.left  # machines share only the calendar's clock
    jobs = [(solver, program.within(share), budget, end) for share in shares]
    solution = Solution.nothing(program)
    for done, (k, found) in enumerate(in_parallel(_solve, jobs, None, cluster), 1):
        report(program.name, done, len(shares))
        solution = merged(program, solution, shares[k], found)
    return solution


def _solve(solver: Solver, program: Program, budget: Budget, end: float) -> Solution:
    return solver(program, replace(budget, deadline=Deadline.after(end - time.time()), jobs=1))
