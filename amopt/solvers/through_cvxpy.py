"""Every solver that cvxpy has installed.

They run in worker processes. Some print to standard output, swallow Ctrl-C or overrun their time
limit, and a process can be silenced and ended whatever it runs.
"""

from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from functools import cache, partial
from typing import Any

import numpy as np

from amopt.programs.blocks import Block
from amopt.programs.program import Program
from amopt.runtime.budget import WORK_PER_SECOND, Budget
from amopt.runtime.processes import process_pool
from amopt.runtime.threads import workers
from amopt.solvers.batch import Allowance, answer, solve_blocks
from amopt.solvers.contract import Answer, Solution
from amopt.solvers.highs import work_of

CALL_WORK = 0.015  # what cvxpy takes to compile a small program
# The least-norm step is sensitive to the margin that it is given, so the defaults are too loose.
ACCURACY: dict[str, dict[str, Any]] = {
    "CLARABEL": {"tol_gap_abs": 1e-10, "tol_gap_rel": 1e-10, "tol_feas": 1e-10},
    "HIGHS": {"mip_rel_gap": 1e-6},
    "OSQP": {"eps_abs": 1e-9, "eps_rel": 1e-9, "max_iter": 30_000},
    "SCS": {"eps_abs": 1e-9, "eps_rel": 1e-9, "max_iters": 30_000},
}
# Each solver's own option for a time limit in seconds. One without it is ended from outside.
TIME_LIMIT: dict[str, Callable[[float], dict[str, Any]]] = {
    "CBC": lambda seconds: {"maximumSeconds": seconds},
    "CLARABEL": lambda seconds: {"time_limit": seconds},
    "COPT": lambda seconds: {"TimeLimit": seconds},
    "CPLEX": lambda seconds: {"cplex_params": {"timelimit": seconds}},
    "GLOP": lambda seconds: {"time_limit_sec": seconds},
    "GUROBI": lambda seconds: {"TimeLimit": seconds},
    "HIGHS": lambda seconds: {"time_limit": seconds},
    "MOSEK": lambda seconds: {"mosek_params": {"MSK_DPAR_OPTIMIZER_MAX_TIME": seconds}},
    "OSQP": lambda seconds: {"time_limit": seconds},
    "PDLP": lambda seconds: {"time_limit_sec": seconds},
    "SCIP": lambda seconds: {"scip_params": {"limits/time": seconds}},
    "SCIPY": lambda seconds: {"scipy_options": {"method": "highs", "time_limit": seconds}},
    "SCS": lambda seconds: {"time_limit_secs": seconds},
}


@cache
def installed() -> dict[str, bool]:
    """Each solver, and whether it takes integers. Asking a worker spares us cvxpy's import."""
    return process_pool(workers()).submit(_installed).result()


def solve(name: str, program: Program, budget: Budget) -> Solution:
    pool = process_pool(workers())
    finished = False
    try:
        solution = solve_blocks(program, budget, partial(pool.submit, _work, name))
        finished = "limit" not in solution.stops or not budget.timed_out
        return solution
    except BrokenExecutor:
        return Solution.nothing(program)._replace(stops=np.full(program.parts, "failed"))
    finally:
        if not finished:
            pool.shutdown(kill_workers=True)


def solve_block(name: str, block: Block, allowance: Allowance) -> Answer:
    import cvxpy as cp

    if not (seconds := allowance.seconds):
        return Answer("limit")
    whole = (np.flatnonzero(block.integer),) if block.integer.any() else False
    x = cp.Variable(len(block.cost), bounds=[block.lower, block.upper], integer=whole)
    objective = block.cost @ x
    if block.curvature.any():
        objective += cp.sum(cp.multiply(block.curvature / 2, cp.square(x)))
    rows = block.matrix @ x >= block.row_lower
    rules, equal = [rows, *(block.custom(x) if block.custom else ())], np.isfinite(block.row_upper)
    rules += [block.matrix[equal] @ x <= block.row_upper[equal]] if equal.any() else []
    problem = cp.Problem(cp.Minimize(objective), rules)
    options = ACCURACY.get(name, {})
    if block.integer.any() and np.isfinite(allowance.work):
        if name == "HIGHS":
            per_node = work_of(len(block.value), looks=102) - work_of(len(block.value), looks=100)
            options = options | {"mip_max_nodes": 1 + int(min(allowance.work / per_node, 1e9))}
        else:  # its work cannot be counted, so its own clock must do
            seconds = min(seconds, allowance.work / WORK_PER_SECOND)
    if name in TIME_LIMIT and np.isfinite(seconds):
        options = options | TIME_LIMIT[name](max(seconds, 1e-3))
    end = Budget.of(seconds)
    try:
        problem.solve(solver=name, **options)
    except Exception:  # each solver has errors of its own, such as a missing licence
        return Answer("limit" if end.timed_out else "failed")
    if problem.status == cp.INFEASIBLE:
        return Answer("infeasible")
    is_judged = (
        not (block.custom or block.integer.any())
        and x.value is not None
        and rows.dual_value is not None
    )
    # A solver may call a good answer inaccurate, or a poor one optimal.
    is_solved = problem.status == cp.OPTIMAL
    if is_judged:
        is_solved = block.error(x.value, rows.dual_value) <= allowance.tolerance
    if is_solved:
        # cvxpy gives no dual bound, and MILP solvers stop within a gap of their own.
        gap = ACCURACY.get(name, {}).get("mip_rel_gap", 1e-4) * block.integer.any()
        claim = problem.value - gap * abs(problem.value)
        return answer(block, "solved", x.value, rows.dual_value, claim)
    stopped = end.timed_out or (
        block.integer.any() and problem.status in (cp.USER_LIMIT, cp.OPTIMAL_INACCURATE)
    )
    return Answer("limit" if stopped else "failed", x.value, rows.dual_value)


def _installed() -> dict[str, bool]:
    import cvxpy as cp
    from cvxpy.reductions.solvers.defines import INSTALLED_MI_SOLVERS

    return {name: name in INSTALLED_MI_SOLVERS for name in cp.installed_solvers()}


def _work(name: str, blocks: list[Block], allowance: Allowance) -> list[Answer]:
    answers = []
    for block in blocks:
        found = solve_block(name, block, allowance)
        usual = CALL_WORK + work_of(
            len(block.value), interior=15, looks=20 if block.integer.any() else 0
        )
        cut_short = found.stop == "limit" and np.isfinite(allowance.work)
        answers.append(found._replace(work=allowance.work if cut_short else usual))
    return answers
