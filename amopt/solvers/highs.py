"""HiGHS, through highspy."""

import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import highspy
import numpy as np

from amopt.core.progress import Deadline
from amopt.programs.blocks import Block
from amopt.programs.program import Program
from amopt.solvers.batch import answer, solve_blocks
from amopt.solvers.contract import Answer, Budget, Solution, Stop

SMALL = 400  # rows up to which simplex and active-set methods beat interior points
# The older "pdlp" prints to standard output and cannot be interrupted.
METHODS: dict[str, dict[str, Any]] = {
    "simplex": {"solver": "simplex"},
    "ipm": {"solver": "ipx"},
    "pdlp": {"solver": "hipdlp", "kkt_tolerance": 1e-9, "pdlp_iteration_limit": 200_000},
}
STOPS: dict[Any, Stop] = {
    highspy.HighsModelStatus.kOptimal: "solved",
    highspy.HighsModelStatus.kInfeasible: "infeasible",
    highspy.HighsModelStatus.kUnboundedOrInfeasible: "infeasible",
    highspy.HighsModelStatus.kTimeLimit: "limit",
    highspy.HighsModelStatus.kInterrupt: "limit",
}


def solve(program: Program, budget: Budget, method: str = "") -> Solution:
    """Solve the parts on threads: HiGHS releases the GIL. `method` names one for the LPs."""
    cancelled = threading.Event()
    pool = ThreadPoolExecutor(budget.workers)

    def work(blocks: list[Block]) -> list[Answer]:
        return [
            solve_block(block, budget.deadline.within(budget.each), cancelled, method)
            for block in blocks
        ]

    try:
        return solve_blocks(program, budget, lambda blocks: pool.submit(work, blocks))
    finally:
        cancelled.set()
        pool.shutdown(wait=False, cancel_futures=True)


def solve_block(
    block: Block, deadline: Deadline, cancelled: threading.Event, method: str
) -> Answer:
    """Try the methods in turn, until one does not fail."""
    found = Answer("limit")
    for options in _methods(block, method):
        if deadline.passed or cancelled.is_set():
            break
        found = _run(block, options | {"time_limit": deadline.left}, cancelled)
        if found.stop != "failed":
            break
    return found


def _methods(block: Block, method: str) -> list[dict[str, Any]]:
    small = max(len(block.floor), len(block.cost) / 2) <= SMALL and len(block.value) <= 100_000
    if block.integer.any():
        return [{"mip_rel_gap": 1e-6, "mip_abs_gap": 1e-8, "mip_feasibility_tolerance": 1e-7}]
    if block.curvature.any():
        # The active-set method can cycle for ever, and it cannot be interrupted.
        active_set = {
            "solver": "qpasm",
            "qp_iteration_limit": 20 * (len(block.floor) + len(block.cost)),
            "qp_regularization_value": 1e-10,
        }
        interior = {"solver": "hipo", "ipm_optimality_tolerance": 1e-10, "ipm_iteration_limit": 100}
        return [active_set, interior] if small else [interior]
    if method:
        return [METHODS[method]]
    simplex, interior = {"solver": "simplex", "presolve": "off"}, {"solver": "ipx"}
    return [simplex, interior] if small else [interior, simplex]


def _run(block: Block, options: dict[str, Any], cancelled: threading.Event) -> Answer:
    # A new object for each solve: on a reused one, an LP's time limit counts from its first run.
    highs = highspy.Highs()
    for name, value in {"output_flag": False, **options}.items():
        _check(highs.setOptionValue(name, value), name)
    load(highs, block)
    # A callback on each iteration would slow short solves down.
    if len(block.value) > 50_000 or block.integer.any():
        for callback in (
            highs.cbSimplexInterrupt,
            highs.cbIpmInterrupt,
            highs.cbMipInterrupt,
            highs.cbPdlpInterrupt,
        ):
            callback.subscribe(lambda event: event.interrupt(cancelled.is_set()))
    highs.run()
    stop = STOPS.get(highs.getModelStatus(), "failed")
    found = highs.getSolution()
    x = np.array(found.col_value) if found.value_valid else None
    duals = np.array(found.row_dual) if found.dual_valid else None
    claim = highs.getInfo().mip_dual_bound if stop in ("solved", "limit") else -np.inf
    return answer(block, stop, x, duals, claim)


def load(highs: Any, block: Block) -> None:
    columns, rows = len(block.cost), len(block.floor)
    no_terms = np.zeros(0, np.int32)
    bounds = (block.cost, block.lower, block.upper)
    _check(highs.addCols(columns, *bounds, 0, no_terms, no_terms, np.zeros(0)), "columns")
    terms = (len(block.value), block.ends, block.column, block.value)
    _check(highs.addRows(rows, block.floor, block.ceiling, *terms), "rows")
    if block.curvature.any():
        diagonal = (np.arange(columns + 1), np.arange(columns), block.curvature)
        triangular = highspy.HessianFormat.kTriangular
        _check(highs.passHessian(columns, columns, triangular, *diagonal), "Hessian")
    if len(whole := np.flatnonzero(block.integer)):
        kinds = np.full(len(whole), highspy.HighsVarType.kInteger)
        _check(highs.changeColsIntegrality(len(whole), whole, kinds), "integers")
        # Last, since any later change discards it. HiGHS works out the real columns.
        highs.setSolution(len(whole), whole, block.start.clip(block.lower, block.upper)[whole])


def _check(status: Any, what: str) -> None:
    """highspy returns a status where other libraries raise."""
    if status == highspy.HighsStatus.kError:
        raise RuntimeError(f"HiGHS refused the {what}")
