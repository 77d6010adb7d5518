"""HiGHS, through highspy."""

from threading import Event
from typing import Any

import highspy
import numpy as np

from amopt.programs.blocks import Block
from amopt.programs.program import Program
from amopt.runtime.budget import Budget
from amopt.runtime.threads import thread_pool
from amopt.solvers.batch import Allowance, answer, solve_blocks
from amopt.solvers.contract import Answer, Solution, Stop

SMALL = 400  # rows up to which simplex and active-set methods beat interior points
WATCHED = 50_000  # terms above which an LP can be interrupted; callbacks slow short solves down
ROOT_LOOKS, ROOT_TERMS = 30, 25_000  # a MILP looks at its limits more often in a larger program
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
    cancelled = Event()

    def work(blocks: list[Block], allowance: Allowance) -> list[Answer]:
        return [solve_block(block, allowance, cancelled, method) for block in blocks]

    with thread_pool() as pool:
        try:
            return solve_blocks(program, budget, lambda *job: pool.submit(work, *job))
        finally:
            cancelled.set()


def solve_block(block: Block, allowance: Allowance, cancelled: Event, method: str) -> Answer:
    """Try the methods in turn, until one does not fail."""
    found = Answer("limit")
    for options in _methods(block, method):
        if not allowance.seconds or cancelled.is_set():
            break
        found = _run(block, options | {"time_limit": allowance.seconds}, allowance.work, cancelled)
        if found.stop != "failed":
            break
    return found


def work_of(terms: int, simplex: int = 0, interior: int = 0, looks: int = 0) -> float:
    """The cost of some iterations, or of a MILP that has looked at its limits that often.

    The first looks come between rounds of cuts and heuristics at the root, the rest between nodes.
    """
    root, tree = min(looks, ROOT_LOOKS), max(looks - ROOT_LOOKS, 0)
    milp = root * (1e-3 + 6e-6 * min(terms, ROOT_TERMS)) + tree * (4e-4 + 6e-8 * terms)
    return 4e-4 + 2e-7 * terms + simplex * (4e-6 + 3e-9 * terms) + interior * 2e-7 * terms + milp


def _methods(block: Block, method: str) -> list[dict[str, Any]]:
    small = max(len(block.row_lower), len(block.cost) / 2) <= SMALL and len(block.value) <= 100_000
    if block.integer.any():
        return [{"mip_rel_gap": 1e-6, "mip_abs_gap": 1e-8, "mip_feasibility_tolerance": 1e-7}]
    if block.curvature.any():
        # The active-set method can cycle for ever, and it cannot be interrupted.
        active_set = {
            "solver": "qpasm",
            "qp_iteration_limit": 20 * (len(block.row_lower) + len(block.cost)),
            "qp_regularization_value": 1e-10,
        }
        interior = {"solver": "hipo", "ipm_optimality_tolerance": 1e-10, "ipm_iteration_limit": 100}
        return [active_set, interior] if small else [interior]
    if method:
        return [METHODS[method]]
    simplex, interior = {"solver": "simplex", "presolve": "off"}, {"solver": "ipx"}
    return [simplex, interior] if small else [interior, simplex]


def _run(block: Block, options: dict[str, Any], work: float, cancelled: Event) -> Answer:
    # A new object for each solve: on a reused one, an LP's time limit counts from its first run.
    # One thread can be asked for only here, on a thread that no other caller of HiGHS has used.
    highs, terms, looks = highspy.Highs(), len(block.value), 0
    for name, value in {"output_flag": False, "threads": 1, **options}.items():
        _check(highs.setOptionValue(name, value), name)
    load(highs, block)

    def look(event: Any) -> None:
        nonlocal looks
        looks += is_milp
        simplex, interior = (
            event.data_out.simplex_iteration_count,
            event.data_out.ipm_iteration_count,
        )
        counts = (0, 0, looks) if is_milp else (max(simplex, 0), max(interior, 0), 0)
        event.interrupt(cancelled.is_set() or work_of(terms, *counts) > work)

    if is_milp := bool(block.integer.any()):
        highs.cbMipInterrupt.subscribe(look)
    elif terms > WATCHED:
        for callback in (highs.cbSimplexInterrupt, highs.cbIpmInterrupt, highs.cbPdlpInterrupt):
            callback.subscribe(look)
    highs.run()
    stop, found, info = (
        STOPS.get(highs.getModelStatus(), "failed"),
        highs.getSolution(),
        highs.getInfo(),
    )
    x = np.array(found.col_value) if found.value_valid else None
    duals = np.array(found.row_dual) if found.dual_valid else None
    claim = info.mip_dual_bound if stop in ("solved", "limit") else -np.inf
    pivots = max(info.simplex_iteration_count, 0) + 3 * max(info.qp_iteration_count, 0)
    counts = (0, 0, looks + 1) if is_milp else (pivots, max(info.ipm_iteration_count, 0), 0)
    return answer(block, stop, x, duals, claim)._replace(work=work_of(terms, *counts))


def load(highs: Any, block: Block) -> None:
    columns, rows = len(block.cost), len(block.row_lower)
    no_terms = np.zeros(0, np.int32)
    bounds = (block.cost, block.lower, block.upper)
    _check(highs.addCols(columns, *bounds, 0, no_terms, no_terms, np.zeros(0)), "columns")
    terms = (len(block.value), block.ends, block.column, block.value)
    _check(highs.addRows(rows, block.row_lower, block.row_upper, *terms), "rows")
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
