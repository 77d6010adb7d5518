"""Every solver that cvxpy has installed.

They run in worker processes. Some print to standard output, swallow Ctrl-C or overrun their time
limit, and a process can be silenced and ended whatever it runs.
"""

import multiprocessing
import os
import signal
import warnings
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
from loky import get_reusable_executor

from amopt.core.progress import Deadline
from amopt.programs.blocks import Block
from amopt.programs.program import Program
from amopt.solvers.batch import answer, solve_blocks
from amopt.solvers.contract import Answer, Budget, Solution

# The least-norm step is sensitive to the margin that it is given, so the defaults are too loose.
ACCURACY: dict[str, dict[str, Any]] = {
    "CLARABEL": {"tol_gap_abs": 1e-10, "tol_gap_rel": 1e-10, "tol_feas": 1e-10},
    "HIGHS": {"mip_rel_gap": 1e-6},
    "OSQP": {"eps_abs": 1e-9, "eps_rel": 1e-9, "max_iter": 30_000},
    "SCS": {"eps_abs": 1e-9, "eps_rel": 1e-9, "max_iters": 30_000},
}
TIME_LIMIT = {
    "CLARABEL": "time_limit",
    "OSQP": "time_limit",
    "HIGHS": "time_limit",
    "SCS": "time_limit_secs",
}


@cache
def installed() -> tuple[str, ...]:
    """The solvers' names. Asking a worker spares this process the import of cvxpy."""
    return tuple(_workers(Budget()).submit(_installed).result())


def solve(name: str, program: Program, budget: Budget) -> Solution:
    pool = _workers(budget)
    finished = False
    try:
        solution = solve_blocks(
            program, budget, lambda blocks: pool.submit(_work, name, blocks, budget)
        )
        finished = "limit" not in solution.stops
        return solution
    except BrokenExecutor:
        return Solution.nothing(program)._replace(stops=np.full(program.parts, "failed"))
    finally:
        if not finished:
            pool.shutdown(kill_workers=True)


def solve_block(name: str, block: Block, deadline: Deadline) -> Answer:
    import cvxpy as cp

    if deadline.passed:
        return Answer("limit")
    whole = (np.flatnonzero(block.integer),) if block.integer.any() else False
    x = cp.Variable(len(block.cost), bounds=[block.lower, block.upper], integer=whole)
    objective = block.cost @ x
    if block.curvature.any():
        objective += cp.sum(cp.multiply(block.curvature / 2, cp.square(x)))
    rows = block.matrix @ x >= block.floor
    rules, equal = [rows, *(block.custom(x) if block.custom else ())], np.isfinite(block.ceiling)
    rules += [block.matrix[equal] @ x <= block.ceiling[equal]] if equal.any() else []
    problem = cp.Problem(cp.Minimize(objective), rules)
    options = ACCURACY.get(name, {})
    if name in TIME_LIMIT and np.isfinite(deadline.left):
        options = options | {TIME_LIMIT[name]: max(deadline.left, 1e-3)}
    try:
        problem.solve(solver=name, **options)
    except cp.SolverError:
        return Answer("failed")
    if problem.status == cp.INFEASIBLE:
        return Answer("infeasible")
    if problem.status == cp.OPTIMAL:
        # cvxpy gives no dual bound, and MILP solvers stop within a gap of their own.
        gap = ACCURACY.get(name, {}).get("mip_rel_gap", 1e-4) * block.integer.any()
        claim = problem.value - gap * abs(problem.value)
        return answer(block, "solved", x.value, rows.dual_value, claim)
    return Answer("limit" if deadline.passed else "failed", x.value, rows.dual_value)


class _Threads(ThreadPoolExecutor):
    def shutdown(self, *_: Any, **__: Any) -> None:
        super().shutdown(wait=False, cancel_futures=True)


def _workers(budget: Budget) -> Any:
    if multiprocessing.current_process().daemon:  # such as a Dask worker, which may start none
        return _Threads(1)
    return get_reusable_executor(budget.workers, timeout=60, initializer=_silence)


def _silence() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.simplefilter("ignore")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def _installed() -> list[str]:
    import cvxpy as cp

    return cp.installed_solvers()


def _work(name: str, blocks: list[Block], budget: Budget) -> list[Answer]:
    return [solve_block(name, block, budget.deadline.within(budget.each)) for block in blocks]
